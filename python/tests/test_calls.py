"""Layers in, rows out: the functions give what the command line gives, and keep what a frame had."""

import inspect
import json
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path

import duckdb
import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from samples import COUNTIES, EXTENDED, LAND, OUTLINE, ROOT, roads, scratch, write_raster  # noqa: F401

import ogrcut

pytestmark = pytest.mark.filterwarnings("error::ogrcut.OgrcutWarning")

CALLS = {
    "match": ([COUNTIES, OUTLINE], {}, []),
    "stitch": ([COUNTIES], {"gap_width": "50m"}, ["--gap-width", "50m"]),
    "extend": ([COUNTIES], {"extent": (-72, 42, -66, 48)}, ["--extent=-72,42,-66,48"]),
    "mosaic": ([EXTENDED, OUTLINE], {"original": COUNTIES}, ["--original", COUNTIES]),
    "clip": ([COUNTIES, LAND], {"measure": True}, ["--measure"]),
    "dissolve": ([COUNTIES], {"group_by": "state"}, ["--group-by", "state"]),
    "simplify": ([COUNTIES], {"keep": 0.1}, ["--keep", "10%"]),
    "borders": ([COUNTIES], {"fields": ["name"]}, ["--fields", "name"]),
    "labels": ([COUNTIES], {}, []),
    "change": ([COUNTIES, EXTENDED], {"code_column": "fips"}, ["--code-column", "fips"]),
    "grid": ([COUNTIES], {"cell_size": 0.5, "fields": ["name"]}, ["--cell-size", "0.5", "--fields", "name"]),
    "split": ([EXTENDED, COUNTIES], {"extract": "points"}, ["--extract", "points"]),
    "zonal": ([COUNTIES], {"raster": "r.tif", "stat": "min,max"}, ["--raster", "r.tif", "--stat", "min,max"]),
    "transfer": ([COUNTIES, EXTENDED], {"measure": True}, ["--measure"]),
    "overlay": ([COUNTIES, LAND], {"how": "identity"}, ["--how", "identity"]),
    "flatten": ([EXTENDED], {"keep": "first"}, ["--keep", "first"]),
}


def command(*words):
    return subprocess.run([sys.executable, "-m", "ogrcut", *words], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", CALLS)
def test_paths_and_frames_give_what_the_command_line_gives(name):
    layers, keywords, flags = CALLS[name]
    write_raster("r.tif", np.arange(36).reshape(6, 6), west=-72, north=48)
    account = json.loads(command(name, *layers, "out.parquet", *flags, "--json"))
    wanted = gpd.read_parquet("out.parquet")
    result = getattr(ogrcut, name)(*layers, **keywords)
    assert pa.table(result).to_pylist() == pq.read_table("out.parquet").drop_columns("bbox").to_pylist()
    assert (result.summary.rows_out, result.summary.issues) == (len(wanted), account["issues"])
    assert result.issues.kind.value_counts().to_dict() == account["issues"]

    framed = getattr(ogrcut, name)(*map(gpd.read_file, layers), **keywords).to_geopandas()
    assert list(framed.columns) == list(wanted.columns) and framed.crs == wanted.crs
    assert list(framed.geometry.to_wkb()) == list(wanted.geometry.to_wkb())


def test_every_flag_is_a_keyword_with_its_help():
    commands = re.findall(r"^  ([a-z]+) ", command("--help").split("Options:")[0], re.MULTILINE)
    for name in set(commands) - {"formats", "completions", "man", "help"}:
        flags = set(re.findall(r"^ +(?:-\w, )?--([a-z0-9-]+)", command(name, "--help"), re.MULTILINE))
        function = getattr(ogrcut, name)
        keywords = set(inspect.signature(function).parameters)
        missing = {flag.replace("-", "_") for flag in flags} - keywords
        assert flags == {"help", "json", "layer"} if name == "info" else len(flags) > 8, name
        assert missing <= {"help", "quiet", "json", "plan", "features"}, name
        assert all(f"\n{keyword}\n    " in inspect.getdoc(function) for keyword in keywords), name
        assert not re.search("--[a-z]", function.__doc__), name
    assert inspect.signature(ogrcut.overlay).parameters["how"].default == "intersection"


def test_the_stubs_are_current():
    stubs = runpy.run_path(str(ROOT / "python/make_stubs.py"))["stubs"]()
    assert (ROOT / "python/ogrcut/__init__.pyi").read_text() == stubs + "\n", "run python/make_stubs.py into it"


def test_any_arrow_or_shapely_thing_is_a_layer():
    frame = roads()
    table = pa.table(frame.to_arrow())
    wkb = pa.array(frame.geometry.to_wkb())
    layers = [
        *(frame, frame.geometry, list(frame.geometry), frame.geometry.to_numpy()),
        *(table, table.to_batches()[0], table.to_reader(), frame.to_arrow(geometry_encoding="geoarrow")),
        *(wkb, pa.chunked_array([wkb]), frame.geometry.to_arrow(geometry_encoding="geoarrow")),
        *(duckdb.from_arrow(pa.table({"geometry": wkb})), ogrcut.grid(frame, cell_size=9)),
    ]
    for layer in layers:
        assert list(ogrcut.clip(layer, shapely.box(0, 0, 1, 2)).to_geopandas().length.round(9)) == [0.5, 0.2], layer
    assert ogrcut.clip([frame, table], shapely.box(0, 0, 1, 2)).summary.rows_out == 4
    with pytest.raises(ValueError, match="^overlay: give a path.*not a dict"):
        ogrcut.clip(frame, {})


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(2),
        pd.RangeIndex(100, 102, name="site"),
        pd.Index(["x", "x"]),
        pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["name", "number"]),
    ],
    ids=repr,
)
def test_a_frame_keeps_its_index_and_types(index):
    frame = roads().assign(
        kind=pd.Categorical(["minor", None], ["minor", "unused", "major"], ordered=True),
        big=pd.array([2**62 + 1, None], "Int64"),
        flag=pd.array([None, True], "boolean"),
        whole=pd.array([1, 2], "UInt8"),
        text=pd.array(["é", None], "string"),
        when=pd.to_datetime(["2020-01-01 03:00", None]).tz_localize("Europe/Paris"),
        centre=lambda frame: frame.geometry.representative_point(),
    )
    frame[2020] = [1.5, np.nan]
    frame = frame.set_axis(index).rename_geometry("shape")
    result = ogrcut.grid(frame, cell_size=1)
    pieces = result.to_geopandas()
    others = frame.columns.drop("shape")
    pd.testing.assert_frame_equal(pd.DataFrame(pieces[others]), pd.DataFrame(frame.take([0, 0, 0, 1])[others]))
    assert pieces.geometry.name == "shape" and pieces.crs == frame.crs
    assert [name for name in pa.table(result).column_names if name.startswith("_")] == []
    assert ogrcut.grid(frame, cell_size=1, fields=[]).to_geopandas().index.equals(pieces.index)


def test_output_is_written_at_once_and_can_be_read():
    frame = roads().set_axis(pd.Index([7, 8], name="site"))
    result = ogrcut.grid(frame, Path("cells.parquet"), cell_size=1, lco={"COMPRESSION": "ZSTD"}, output_crs=3857)
    assert pq.read_table("cells.parquet")["site"].to_pylist() == [7, 7, 7, 8]
    assert result.summary.output == "cells.parquet" and result.to_geopandas().crs.to_epsg() == 3857
    with pytest.raises(ogrcut.Error, match="exists; add overwrite=True"):
        ogrcut.grid(frame, "cells.parquet", cell_size=1)


def test_a_name_in_a_list_may_hold_a_comma():
    frame = roads().assign(**{"a,b": [3.0, 1.0]})
    assert list(ogrcut.grid(frame, cell_size=1, share=["a,b"]).to_geopandas()["a,b"].round(9)) == [0.75, 1.5, 0.75, 1]


def test_a_box_a_file_for_each_value_and_every_layer():
    assert list(ogrcut.clip(roads(), box=(0, 0, 1, 2)).to_geopandas().length.round(9)) == [0.5, 0.2]
    ogrcut.grid(roads(), "road_{name}.parquet", cell_size=1, split_by="name")
    assert [len(gpd.read_parquet(f"road_{name}.parquet")) for name in roads().name] == [3, 1]
    for layer in "main", "minor":
        roads().to_file("roads.gpkg", layer=layer)
    ogrcut.clip("roads.gpkg", box=(0, 0, 1, 2), output="near.gpkg", all_layers=True)
    assert [len(gpd.read_file("near.gpkg", layer=layer)) for layer in ("main", "minor")] == [2, 2]


def test_groups_are_a_plain_table():
    write_raster("r.tif", np.array([[1, 2, 3], [4, 5, 6]]), west=0, north=2)
    table = ogrcut.zonal(roads(), raster="r.tif", stat="max", group_by="name").to_geopandas()
    assert type(table) is pd.DataFrame and list(table.r_max) == [6, 1]


def test_a_check_has_issues_and_no_rows():
    result = ogrcut.stitch([shapely.box(0, 0, 2, 2), shapely.box(1, 0, 3, 2)], check=True)
    assert result.summary.defects == 1 and list(result.issues.kind) == ["overlap"]
    with pytest.raises(ogrcut.Error, match="no single table"):
        result.to_geopandas()


@pytest.mark.parametrize(
    "keywords, message",
    [
        ({"assign": "sideways"}, "'sideways' for 'assign'.*mask, largest"),
        ({"assign": "all", "erase": True}, 'erase=True removes.*assign="mask"'),
        ({"bbox": (1, 2, 3)}, "'bbox': give 4 numbers"),
        ({"threads": -1}, "'threads'"),
        ({"original_layer": "x"}, "not provided: original$"),
        ({"measure": "yes"}, "measure is True or False"),
        ({"format": "GPKG"}, "format is for a result that is written"),
    ],
    ids=str,
)
def test_bad_arguments_name_the_keyword(keywords, message):
    with pytest.raises(ValueError, match=message) as caught:
        ogrcut.clip(COUNTIES, LAND, **keywords)
    assert "--" not in str(caught.value)


def test_a_lazy_command_refuses_at_the_call():
    with pytest.raises(ValueError, match="no column"):
        ogrcut.grid(roads(), cell_size=1, share="people")
    with pytest.raises(TypeError, match="grid.. got an unexpected keyword argument 'size'"):
        ogrcut.grid(roads(), size=1)


def test_a_decoders_panic_is_an_error():
    pq.write_table(pa.table(roads().to_arrow()), "in.parquet", compression="none", store_schema=False)
    whole = Path("in.parquet").read_bytes()
    failures = 0
    for place in range(4, 300, 3):
        Path("in.parquet").write_bytes(whole[:place] + b"\xff\xff" + whole[place + 2 :])
        try:
            ogrcut.grid("in.parquet", transform=(1, 0, 0, 0, -1, 2), width=3, height=2).to_geopandas()
        except ogrcut.Error:
            failures += 1
    assert failures > 10


def test_warnings_come_once_and_point_at_the_caller():
    result = ogrcut.split(roads(), shapely.LineString([(50, 50), (51, 51)]))
    with pytest.warns(ogrcut.OgrcutWarning, match="do not meet") as caught:
        result.to_geopandas()
    assert [warning.filename for warning in caught] == [__file__]
    assert len(result.to_geopandas()) == 2


def test_functions_errors_and_summaries_pickle():
    with pytest.raises(ogrcut.Error) as caught:
        ogrcut.stitch("nothing.gpkg")
    summary = ogrcut.stitch(COUNTIES).summary
    error, function, copy = pickle.loads(pickle.dumps([caught.value, ogrcut.grid, summary]))
    assert (type(error), str(error), function, copy) == (ogrcut.Error, str(caught.value), ogrcut.grid, summary)


def test_progress_and_pictures(capsys):
    result = ogrcut.match(COUNTIES, OUTLINE, progress=True)
    assert capsys.readouterr().err.startswith("\r")
    assert result._repr_png_().startswith(b"\x89PNG") and "rows 16" in repr(result)


def test_process_worker_and_formats():
    write_raster("r.tif", np.array([[1, 2, 3], [4, 5, 6]]), west=0, north=2)
    roads().to_parquet("roads.parquet")
    Path("f.csv").write_text("path,output_path\nroads.parquet,cut.parquet\n")
    Path("r.csv").write_text("path,key\nr.tif,depth\n")
    assert [summary.rows_out for summary in ogrcut.process(features="f.csv", rasters="r.csv")] == [4]
    for step in "inputs", "assign":
        ogrcut.clip(EXTENDED, LAND, step=step, tmp_dir="work", name="job")
    ogrcut.worker("work/ogrcut-job", ogrcut.worker("work/ogrcut-job", list=True))
    assert len(ogrcut.clip(EXTENDED, LAND, step="outputs", tmp_dir="work", name="job").to_geopandas()) == 16
    assert any(each["name"] == "GPKG" and each["write"] for each in ogrcut.formats())


@pytest.mark.parametrize(("page", "count"), [("python", 4), ("clusters", 1)])
def test_the_examples_in_the_docs(page, count):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert len(blocks) >= count
    Path("examples.py").write_text('if __name__ == "__main__":\n' + re.sub(r"(?m)^(?=.)", "    ", "\n".join(blocks)))
    subprocess.run([sys.executable, "examples.py"], check=True, timeout=300)


def test_decimals_and_categories_are_numbers_and_codes():
    def squares(values):
        geometry = shapely.to_wkb([shapely.box(0, 0, 1, 1), shapely.box(1, 0, 2, 1)])
        field = pa.field("geometry", pa.binary(), metadata={"ARROW:extension:name": "geoarrow.wkb"})
        return pa.table([values, geometry], pa.schema([("x", values.type), field]))

    def column(result, name):
        return pa.table(result)[name].to_pylist()

    whole, cents = squares(pa.array([1, 2])), squares(pa.array([1, 2], pa.decimal128(9, 2)))
    assert column(ogrcut.change(whole, cents, code_column="x"), "change") == ["unchanged"] * 2
    assert column(ogrcut.dissolve([whole, cents], group_by="x"), "features") == [2, 2]
    assert column(ogrcut.dissolve(squares(pa.array([2**53 + 1, 0], pa.decimal128(18))), sum="x"), "x") == [2**53 + 1]
    assert column(ogrcut.dissolve(squares(pa.array([10, 20]).dictionary_encode()), sum="x"), "x") == [30]
