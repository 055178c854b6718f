"""Columns with awkward names and types."""

import dask
import dask_geopandas
import polars
import pyarrow as pa
import pytest
import shapely
from samples import roads, scratch  # noqa: F401

import ogrcut

NAME = "people, 2020"
ZONE = shapely.box(0, 0, 3, 2)


@pytest.mark.parametrize("name", [NAME, [NAME], NAME.upper()])
def test_a_name_with_a_comma(name):
    frame = roads().assign(**{NAME: [4.0, 1.0]})
    frame.to_file("in.gpkg")
    for layer in frame, "in.gpkg", pa.table(frame.to_arrow()), ogrcut.clip(frame, ZONE):
        cells = ogrcut.grid(layer, cell_size=1, share=name, fields=name).to_geopandas()
        assert list(cells[NAME]) == pytest.approx([1, 2, 1, 1]) and "name" not in cells
    assert list(ogrcut.clip([ZONE], frame.set_geometry([ZONE] * 2), carry_column=name).to_geopandas()[NAME]) == [4, 1]
    with dask.config.set(scheduler="sync"):
        parts = dask_geopandas.from_geopandas(frame, npartitions=2)
        assert list(ogrcut.dissolve(parts, sum=name).compute()[NAME]) == [5]
        assert list(ogrcut.transfer(parts, ZONE, sum=name).compute()[NAME]) == pytest.approx([5])


def test_commas_part_names_that_are_not_one_column():
    frame = roads().assign(a=1, b=2)
    frame.to_file("in.gpkg")
    for layer in frame, "in.gpkg":
        assert list(ogrcut.dissolve(layer, sum="a,b").to_geopandas().loc[0, ["a", "b"]]) == [2, 4]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (["a", None], polars.List(polars.String)),
        ([b"a"], polars.List(polars.Binary)),
        ([["a"]], polars.List(polars.List(polars.String))),
        (["a"], polars.Array(polars.String, 1)),
        (["a"], polars.List(polars.Categorical)),
        (["a"], polars.List(polars.Enum(["b", "a"]))),
        ({"tags": ["a"]}, polars.Struct({"tags": polars.List(polars.String)})),
        ([{"tags": ["a"]}], polars.List(polars.Struct({"tags": polars.List(polars.String)}))),
    ],
)
def test_nested_text_from_polars_reaches_pandas(value, dtype):
    layer = polars.DataFrame({"it": polars.Series([value, None], dtype=dtype), "geometry": [ZONE.centroid.wkb] * 2})
    column = ogrcut.grid(layer, cell_size=90).to_geopandas()["it"]
    assert pa.array(column, from_pandas=True).to_pylist() == [value, None]
