"""netCDF is here and not in the Rust suite, which also runs on builds of GDAL that package its driver apart."""

import geopandas as gpd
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
