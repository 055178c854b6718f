"""Layers for the package's tests, and a scratch folder for each."""

from pathlib import Path

import geopandas as gpd
import pytest
import rasterio
import shapely

ROOT = Path(__file__).resolve().parents[2]
COUNTIES, EXTENDED, LAND, OUTLINE = (
    f"data/maine/{name}.gpkg" for name in ("original", "extended", "overlay", "outline")
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)


def roads():
    lines = shapely.from_wkt(["LINESTRING (0.5 0.5, 2.5 0.5)", "LINESTRING (0.5 1.5, 0.7 1.5)"])
    return gpd.GeoDataFrame({"name": ["a", "b"]}, geometry=lines, crs=4326)


def write_raster(name, values, west, north, size=1):
    assert Path.cwd() != ROOT, "a fixture that writes files must ask for `scratch`, so that it runs after that"
    height, width = values.shape
    place = {"crs": 4326, "transform": rasterio.Affine(size, 0, west, 0, -size, north)}
    with rasterio.open(name, "w", width=width, height=height, count=1, dtype="float32", **place) as raster:
        raster.write(values.astype("float32"), 1)
