"""Run by the checks of installs, in an environment that has the wheel, pyogrio and rasterio, and no other GDAL."""

import os
import re
import sys
import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import ogrcut
import rasterio

warnings.simplefilter("ignore", ogrcut.OgrcutWarning)
manual = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
Path("cells.parquet").unlink(missing_ok=True)
exec(manual.split("```python\n")[1].split("```")[0])
assert len(gpd.read_parquet("cells.parquet")) > 16

counties = gpd.read_file("data/maine/original.gpkg", engine="pyogrio")
assert ogrcut.match(counties, "data/maine/outline.gpkg").summary.rows_out == 16

# PROJ's database, in this process and in the workers.
assert gpd.read_file(ogrcut.labels(counties, "utm.gpkg", output_crs=32619, overwrite=True).summary.output).crs == 32619
land = gpd.read_file("data/maine/outline.gpkg").to_crs(32619)
assert ogrcut.clip(counties, land, assign="one", isolate=True).summary.rows_out == 16

# The header of a DXF file comes from GDAL's data.
assert ogrcut.labels(counties[["geometry"]], "labels.dxf", overwrite=True).summary.rows_out == 16

place = {"crs": 3857, "transform": rasterio.Affine(1e6, 0, -8.2e6, 0, -1e6, 6.2e6)}
with rasterio.open("depth.tif", "w", width=1, height=1, count=1, dtype="uint8", **place) as raster:
    raster.write(np.full((1, 1), 7, "uint8"), 1)
with rasterio.open("depth.tif") as raster:
    assert set(ogrcut.zonal(counties, raster=raster, stat="max").to_geopandas().depth_max) == {7}

assert not {"PROJ_DATA", "GDAL_DATA"} & {name for name, value in os.environ.items() if "ogrcut" in Path(value).parts}
if sys.platform == "linux":
    loaded = set(re.findall(r"/.*/lib(?:gdal|geos|proj)\S*", Path("/proc/self/maps").read_text()))
    assert all(path.startswith(sys.prefix) for path in loaded), loaded
    assert {"ogrcut.libs", "pyogrio.libs", "rasterio.libs"} <= {Path(path).parent.name for path in loaded}, loaded
