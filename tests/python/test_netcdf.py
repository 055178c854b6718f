"""netCDF is here and not in the Rust suite, which also runs on builds of GDAL that package its driver apart."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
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


def write_netcdf(values, attributes=None, **axes):
    """r.nc, with one variable. Each axis is its unit and its coordinates."""

    def array(name, dimensions, numbers, more):
        shape = "".join(f'<DimensionRef ref="{axis}"/>' for axis in dimensions)
        cells = f"<InlineValues>{' '.join(map(str, np.ravel(numbers)))}</InlineValues>"
        return f'<Array name="{name}"><DataType>Float64</DataType>{shape}{more}{cells}</Array>'

    group = "".join(f'<Dimension name="{name}" size="{len(places)}"/>' for name, (_, places) in axes.items())
    group += "".join(array(name, [name], places, f"<Unit>{unit}</Unit>") for name, (unit, places) in axes.items())
    marks = "".join(
        f'<Attribute name="{name}"><DataType>Float64</DataType>'
        + "".join(f"<Value>{number}</Value>" for number in numbers)
        + "</Attribute>"
        for name, numbers in (attributes or {}).items()
    )
    group += array("v", axes, values, marks)
    Path("r.vrt").write_text(f'<VRTDataset><Group name="/">{group}</Group></VRTDataset>')
    run("gdalmdimtranslate", "r.vrt", "r.nc")


def zonal(places, *flags, raster="r.nc", status=0):
    """The table of the values at some points, or the refusal."""
    gpd.GeoDataFrame(geometry=shapely.points(places), crs=4326).to_parquet("points.parquet")
    said = run("ogrcut", "zonal", "points.parquet", "out.parquet", "--raster", raster, *flags, status=status)
    return said if status else pd.read_parquet("out.parquet").filter(like="_mean")


@pytest.mark.parametrize("lon", [[10, 11, 12], [12, 11, 10], [179, -180, -179], [359, 0, 1], [270, 280, 290]])
@pytest.mark.parametrize("lat", [[40, 41], [41, 40]])
@pytest.mark.parametrize("is_longitude_first", [False, True])
def test_cells_are_where_their_axes_say(lon, lat, is_longitude_first):
    axes = {"lat": ("degrees_north", lat), "lon": ("degrees_east", lon)}
    values = np.arange(6).reshape(2, 3)
    write_netcdf(values.T, **dict(reversed(axes.items()))) if is_longitude_first else write_netcdf(values, **axes)
    assert list(zonal([((x + 180.1) % 360 - 180, y) for y in lat for x in lon]).r_mean) == list(range(6))


@pytest.mark.parametrize("raster", ["r.zarr", 'ZARR:"r.zarr":/v'])
def test_a_zarr_variable_may_have_longitude_first(raster):
    write_netcdf(np.arange(6), lon=("degrees_east", [10, 11, 12]), lat=("degrees_north", [40, 41]))
    run("gdalmdimtranslate", "-of", "Zarr", "r.nc", "r.zarr")
    places = [(x, y) for x in (10, 11, 12) for y in (40, 41)]
    assert list(zonal(places, "--raster-crs", "EPSG:4326", raster=raster).iloc[:, 0]) == list(range(6))


@pytest.mark.parametrize("is_longitude_first", [False, True])
def test_a_vrt_is_refused_if_it_has_taken_over_a_wrong_place(is_longitude_first):
    axes = {"lat": ("degrees_north", [40, 41]), "lon": ("degrees_east", [10, 11, 12])}
    write_netcdf(np.ones(6), **(dict(reversed(axes.items())) if is_longitude_first else axes))
    run("gdal_translate", "-of", "VRT", "-a_srs", "EPSG:4326", "r.nc", "v.vrt")
    if is_longitude_first:
        assert "r.nc elsewhere than their axes say" in zonal([(10, 40)], raster="v.vrt", status=1)
    else:
        assert list(zonal([(10, 40)], raster="v.vrt").v_mean) == [1]


def test_axes_that_make_no_grid_are_refused():
    lon = ("degrees_east", [0.45, 0.5, 0.55])
    write_netcdf(np.zeros(12), lat=("degrees_north", [0.02, 0.05, 0.1, 0.18]), lon=lon)
    assert "axis lat is not evenly spaced" in zonal([(0.5, 0.1)], status=1)
    write_netcdf(np.zeros(12), lat=("degrees_north", [0, 1]), lon=lon, time=("days since 2020-01-01", [0, 1]))
    assert "in the order lat, lon, time" in zonal([(0.5, 0.1)], status=1)


def test_every_mark_of_a_missing_value_counts():
    marks = {"_FillValue": [1e20], "missing_value": [-9, -8], "valid_max": [100]}
    write_netcdf([[4, -9, -8, 101, 1e20]] * 2, marks, lat=("degrees_north", [0, 1]), lon=("degrees_east", range(5)))
    assert list(zonal([(x, 0) for x in range(5)]).r_mean.fillna(0)) == [4, 0, 0, 0, 0]


def test_a_band_is_named_by_its_date_and_its_level():
    place = {"lat": ("degrees_north", [0, 1]), "lon": ("degrees_east", [0, 1])}
    write_netcdf(np.zeros(8), time=("hours since 1-1-1 00:00:0.0", [17067072]), level=("hPa", [850, 500]), **place)
    assert list(zonal([(0, 0)], "--band-names")) == ["r_1948_01_01_level_850_mean", "r_1948_01_01_level_500_mean"]


def test_files_of_different_times_are_no_tiles_and_hours_are_timestamps():
    lat, lon = ("degrees_north", [10.5, 11.5]), ("degrees_east", [10.5, 11.5])
    gpd.GeoDataFrame(geometry=[shapely.box(10, 10, 12, 12)], crs=4326).to_parquet("zone.parquet")
    Path("days").mkdir()
    for hour in 0, 6.5:
        write_netcdf([hour] * 4, time=("hours since 2020-01-01", [hour]), lat=lat, lon=lon)
        Path("r.nc").rename(f"days/{hour}.nc")
    zonal = "ogrcut", "zonal", "zone.parquet", "out.parquet", "--long", "--raster"
    assert "different times" in run(*zonal, "days", "--mosaic", status=1)
    run(*zonal, "days/*.nc")
    assert list(pd.read_parquet("out.parquet").time) == [pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-01 06:30")]
