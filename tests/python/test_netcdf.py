"""netCDF is here and not in the Rust suite, which also runs on builds of GDAL that package its driver apart."""

from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely
from conftest import run


def test_a_variable_of_a_netcdf_file_gives_its_cells_values():
    header = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n"
    for name, values in ("low", "1 2 3\n4 5 6\n"), ("high", "10 20 30\n40 50 60\n"):
        with open(f"{name}.asc", "w") as raster:
            raster.write(header + values)
    run("gdalbuildvrt", "-separate", "-a_srs", "EPSG:4326", "both.vrt", "low.asc", "high.asc")
    run("gdal_translate", "both.vrt", "both.nc")
    gpd.GeoDataFrame(geometry=[shapely.LineString([(0.5, 1.5), (2.5, 1.5)])], crs=4326).to_parquet("road.parquet")

    run("ogrcut", "grid", "road.parquet", "out.parquet", "--raster", "NETCDF:both.nc:Band2", "--attribute")
    assert list(gpd.read_parquet("out.parquet").Band2) == [10, 20, 30]
    refusal = run("ogrcut", "grid", "road.parquet", "other.parquet", "--raster", "both.nc", status=1)
    assert "subdatasets" in refusal and "Band2" in refusal


def test_a_file_with_no_crs_is_in_degrees_east_and_its_times_name_the_columns():
    axes = {
        "time": ("days since 2020-01-01", 0, 31),
        "lat": ("degrees_north", 40, 10),
        "lon": ("degrees_east", 285, 10),
    }
    dimensions = "".join(f'<Dimension name="{axis}" size="2" indexingVariable="{axis}"/>' for axis in axes)
    arrays = "".join(
        f'<Array name="{axis}"><DataType>Float64</DataType><DimensionRef ref="{axis}"/><Unit>{unit}</Unit>'
        f'<RegularlySpacedValues start="{start}" increment="{step}"/></Array>'
        for axis, (unit, start, step) in axes.items()
    )
    shape = "".join(f'<DimensionRef ref="{axis}"/>' for axis in axes)
    rain = f'<Array name="rain"><DataType>Float32</DataType>{shape}<ConstantValue>7</ConstantValue></Array>'
    Path("rain.vrt").write_text(f'<VRTDataset><Group name="/">{dimensions}{arrays}{rain}</Group></VRTDataset>')
    run("gdalmdimtranslate", "rain.vrt", "rain.nc")
    farms = gpd.GeoDataFrame({"crop": ["rye"]}, geometry=[shapely.box(4e5, 4.9e6, 5e5, 5e6)], crs=26919)
    farms.to_parquet("farms.parquet")

    for name, read in ("out.parquet", pd.read_parquet), ("out.arrow", pd.read_feather):
        run("ogrcut", "zonal", "farms.parquet", name, "--raster", "rain.nc", "--band-names", "--group-by", "crop")
        wanted = {"crop": "rye", "features": 1, "rain_2020_01_01_mean": 7, "rain_2020_02_01_mean": 7}
        assert read(name).round(9).to_dict("records") == [wanted]
