"""Buffers, joins and cells from Python, and on Dask."""

import dask_geopandas
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import xarray
from geopandas.testing import assert_geodataframe_equal

import ogrcut

SPOTS = gpd.GeoDataFrame(
    {"code": list("abcdef"), "staff": range(6)},
    geometry=shapely.points([24.0, 24.01, 24.03, 24.07, 24.15, 24.31], 60),
    index=list("uvwxyz"),
    crs=4326,
)


def test_a_frame_is_not_its_own_nearest_and_keeps_its_index():
    nearest = ogrcut.join(SPOTS, SPOTS, nearest=True).to_geopandas()
    assert nearest.code_2.to_dict() == dict(zip("uvwxyz", "babcde", strict=True))


def test_a_plain_table_joins_by_its_key():
    joined = ogrcut.join(SPOTS, pd.DataFrame({"code": ["b", "q"], "beds": [7, 8]}), on="code")
    assert list(joined.to_geopandas().beds.fillna(0)) == [0, 7, 0, 0, 0, 0]
    assert joined.summary.without_partner == {"input": 5, "other": 1}


@pytest.mark.parametrize(
    "call",
    [
        lambda frame: ogrcut.buffer(frame, distance=["100m", "300m"]),
        lambda frame: ogrcut.join(frame, SPOTS.iloc[::2], nearest=True, k=2),
        lambda frame: ogrcut.join(frame, SPOTS, within="2km", sum="staff"),
        ogrcut.convert,
    ],
)
def test_dask_gives_the_rows_of_one_run(call):
    whole = call(SPOTS).to_geopandas()
    assert_geodataframe_equal(
        call(dask_geopandas.from_geopandas(SPOTS, 3)).compute(), whole, check_dtype=False, check_index_type=False
    )


def test_an_array_becomes_polygons_and_gives_its_grid(tmp_path):
    cells = np.array([[1, 1, 2], [3, 1, 2]], "int16")
    array = xarray.DataArray(cells, coords={"lat": [1.5, 0.5], "lon": [0.5, 1.5, 2.5]}, name="cover")
    polygons = ogrcut.polygonize(array).to_geopandas()
    assert list(polygons.value) == [1, 2, 3]
    assert ogrcut.rasterize(polygons, tmp_path / "back.tif", like=array, value="value").summary.cells == [3, 2]
    with rasterio.open(tmp_path / "back.tif") as back:
        assert (back.read(1) == cells).all()
    assert ogrcut.info(tmp_path / "back.tif")["raster"]["width"] == 3
    assert ogrcut.tessellate(SPOTS, h3=3, count=True).to_geopandas()["count"].sum() == 6
