"""A result has the rows that its call was given, in the types of pandas and Polars, whatever happens later."""

import os

import geopandas as gpd
import pandas as pd
import polars
import pyarrow as pa
import pytest
import shapely
from samples import roads, scratch  # noqa: F401

import ogrcut

UNCUT = {"cell_size": 1e7, "extent": (0, 0, 1e7, 1e7)}
POINT = shapely.Point(1, 1).wkb


def test_later_edits_of_a_frame_are_not_seen():
    frames = [roads().assign(n=[1, 2]), pd.DataFrame({"n": [1, 2], "geometry": [POINT] * 2})]
    frames.append(polars.DataFrame({"n": [1, 2], "geometry": [POINT] * 2}))
    for frame in frames:
        cells = ogrcut.grid(frame, **UNCUT)
        getattr(frame, "loc", frame)[0, "n"] = 9
        assert [pa.table(cells)["n"].to_pylist() for _ in range(2)] == [[1, 2]] * 2


@pytest.mark.parametrize("name", ["in.gpkg", "in.geojson"])
@pytest.mark.parametrize("was_read", [False, True])
def test_a_layer_that_was_replaced_since_the_call_is_refused(name, was_read):
    roads().to_file(name)
    cells = ogrcut.grid(name, **UNCUT)
    if was_read:
        cells.to_geopandas()
    roads().to_crs(3857).to_file(name)
    with pytest.raises(ogrcut.Error, match="changed"):
        cells.to_geopandas()


def test_another_layer_in_the_file_does_no_harm_but_another_working_folder_does():
    os.mkdir("other")
    for name in "in.gpkg", "other/in.gpkg":
        roads().to_file(name, layer="a")
    cells = ogrcut.grid("in.gpkg", layer="a", **UNCUT)
    roads().to_file("in.gpkg", layer="b")
    assert len(cells.to_geopandas()) == 2
    os.chdir("other")
    with pytest.raises(ogrcut.Error, match="working folder"):
        cells.to_geopandas()


def test_classes_of_intervals_come_back_and_are_text_in_files():
    frame = roads().assign(size=pd.cut([5, 99], [0, 3, 10]))
    pd.testing.assert_series_equal(ogrcut.grid(frame, **UNCUT).to_geopandas()["size"], frame["size"])
    ogrcut.grid(frame, "out.gpkg", **UNCUT)
    assert gpd.read_file("out.gpkg")["size"][0] == "(3, 10]"


def test_periods_are_written_as_pandas_shows_them():
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "s"]
    times = pd.DatetimeIndex(["1969-08-05 10:20:30", "2020-12-31"])
    frame = roads().assign(**{each: times.to_period(each) for each in frequencies})
    ogrcut.grid(frame, "out.gpkg", **UNCUT)
    assert gpd.read_file("out.gpkg")[frequencies].to_dict() == frame[frequencies].astype(str).to_dict()
    with pytest.raises(ogrcut.Error, match="column fine: its periods of ms"):
        ogrcut.grid(roads().assign(fine=times.to_period("ms")), "fine.gpkg", **UNCUT)


def test_polars_columns_of_no_type():
    frame = polars.DataFrame({"note": [None], "notes": [[None]], "parts": [{"a": None}], "geometry": [POINT]})
    rows = pa.table(ogrcut.grid(frame, **UNCUT)).select(["note", "notes", "parts"]).to_pylist()
    assert rows == [{"note": None, "notes": [None], "parts": {"a": None}}]
