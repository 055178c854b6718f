"""Files as other programs really write them are read whole, once each, and as they are."""

import datetime as dt
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import duckdb
import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
import shapely
from conftest import column, points, run, table, uncut


def in_parts(source, *flags):
    for part in "123":
        uncut(source, "parts", "--part", f"{part}/3", "--overwrite", *flags)
    return column("a", "parts")


@pytest.mark.parametrize("extension", ["gpkg", "gdb", "shp", "fgb", "geojson", "geojsonl", "sqlite", "gml", "tab"])
def test_parts_are_a_partition(extension):
    near, past = shapely.LineString([(0.1, 0.1), (0.2, 0.2)]), shapely.LineString([(0, 5), (5, 0)])
    gpd.GeoDataFrame({"a": np.arange(10, dtype="i4")}, geometry=[near, past] * 5, crs=4326).to_file(
        "all.gpkg", layer="a"
    )
    name = f"in.{extension}"
    run(
        "ogr2ogr",
        name,
        "all.gpkg",
        *{"gdb": ["-f", "OpenFileGDB"], "fgb": ["-lco", "SPATIAL_INDEX=NO"]}.get(extension, []),
    )
    assert in_parts(name) == list(range(10))
    assert in_parts(name, "--where", "a > 4") == [5, 6, 7, 8, 9]
    assert in_parts(name, "--bbox", 0, 0, 1, 1) == [0, 2, 4, 6, 8]


def test_parts_pass_over_deleted_records_and_a_stale_count():
    points(a=range(10)).to_file("in.shp")
    records = bytearray(Path("in.dbf").read_bytes())
    start, size = (int.from_bytes(records[at : at + 2], "little") for at in (8, 10))
    for record in 1, 2, 6:
        records[start + record * size] = ord("*")
    Path("in.dbf").write_bytes(records)
    assert in_parts("in.shp") == [0, 3, 4, 5, 7, 8, 9]
    points(a=range(10)).to_file("in.gpkg")
    for count in 6, 60:
        with sqlite3.connect("in.gpkg") as database:
            database.execute("UPDATE gpkg_ogr_contents SET feature_count = ?", [count])
        assert in_parts("in.gpkg") == in_parts("in.gpkg", "--oo", "LIST_ALL_TABLES=NO") == list(range(10))


def test_a_sequence_that_is_cut_off_anywhere_fails():
    gpd.GeoDataFrame(geometry=[shapely.Point(at, 1).buffer(0.4) for at in range(3)], crs=4326).to_file("in.geojsonl")
    first, middle, last = Path("in.geojsonl").read_text().splitlines()
    for end in range(200, 226):
        for lines in [first, middle[:end]], [first, middle[:end], last]:
            Path("in.geojsonl").write_text("\n".join(lines))
            assert "cannot read" in uncut("in.geojsonl", "out.parquet", status=1)


def test_a_file_that_is_replaced_during_the_run_fails_it():
    for name, value in ("in.parquet", 0), ("new.parquet", 1):
        pq.write_table(table(a=np.full(200_000, value)), name, row_group_size=1000, compression="none")
    words = ["ogrcut", "grid", "in.parquet", "-", "--transform=9,0,0,0,9,0", "--width=1", "--height=1", "--memory=1M"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # It gets only a little ahead of its reader.
        process.stdout.read(10_000)
        os.replace("new.parquet", "in.parquet")
        said = process.communicate()[1].decode()
    assert process.returncode == 1 and "in.parquet changed while it was being read" in said


def test_hive_values_are_decoded_and_compare_as_they_look():
    rows = table(state=["New York", "São Paulo", "a/b"], fips=["01", "12", "13"], year=[999, 2019, 2020])
    pq.write_to_dataset(rows, "in", partition_cols=["state", "fips", "year"])
    for condition, wanted in [
        ("year < 2020", ["New York", "São Paulo"]),
        ("year = '2020'", ["a/b"]),
        ("year LIKE '20%'", ["São Paulo", "a/b"]),
        ("fips = '01' AND year IN (999, 1)", ["New York"]),
    ]:
        uncut("in", "out.parquet", "--where", condition, "--overwrite")
        assert column("state") == wanted, condition
    assert (column("fips"), column("year")) == (["01"], ["999"])


def test_a_folder_keeps_the_users_issues_and_passes_over_ours():
    os.mkdir("in")
    points(a=[1, 2]).to_parquet("in/water_issues.parquet")
    pq.write_table(table(a=[3, 4], geometry=[shapely.Point(1, 1).wkb, None]), "dirty.parquet")
    uncut("dirty.parquet", "in/z.parquet")
    assert Path("in/z_issues.parquet").exists()
    uncut("in", "out.parquet")
    assert column("a") == [1, 2, 3]


def test_int96_is_read_in_a_unit_that_holds_it():
    os.mkdir("in")
    times = [dt.datetime(2020, 1, 1), dt.datetime(9999, 12, 31)]
    for name, when in zip("ab", times):
        rows = table(until=pa.array([when], pa.timestamp("us")), nested=pa.array([[when]]))
        pq.write_table(rows, f"in/{name}.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    uncut("in", "out.parquet")
    assert (column("until"), column("nested")) == (times, [[when] for when in times])


def test_duckdbs_types_are_kept_or_refused():
    def write(value):
        duckdb.sql(f"COPY (SELECT {value} AS v, 1.0 AS lon, 1.0 AS lat) TO 'in.parquet'")

    for value in "uuid()", "INTERVAL 3 DAY", "'{}'::JSON", "'infinity'::DATE":
        write(value)
        uncut("in.parquet", "out.parquet", "--overwrite")
        given, kept = (
            duckdb.sql(f"SELECT typeof(v), v::TEXT FROM '{name}.parquet'").fetchall() for name in ("in", "out")
        )
        assert given == kept
    for name in "out.geojsonl", "out.gpkg", "out.csv":
        assert "other dates are null in column v" in uncut("in.parquet", name)
        assert gpd.read_file(name).v.isna().all()
    write("INTERVAL 14 MONTH")
    assert "column v holds intervals with months" in uncut("in.parquet", "new.parquet", status=1)
    uncut("in.parquet", "new.parquet", "--fields", "lon")


def test_a_named_range_index_is_a_column():
    frame = points(a=range(5)).set_axis(pd.RangeIndex(100, 110, 2, name="site"))
    frame.to_parquet("in.parquet", row_group_size=2)
    frame.to_feather("in.feather", chunksize=2)
    for name in "in.parquet", "in.feather":
        in_parts(name, "--where", "site > 100")
        assert column("site", "parts") == [102, 104, 106, 108]
    feather.write_feather(feather.read_table("in.feather").slice(1), "stale.feather")
    uncut("stale.feather", "out.parquet")
    assert "site" not in pq.read_schema("out.parquet").names


def test_an_undeclared_bbox_column_is_renewed():
    pq.write_table(table(bbox=[{"xmin": 0.0, "xmax": 9.0, "ymin": 0.0, "ymax": 9.0}]), "in.parquet")
    uncut("in.parquet", "out.parquet")
    assert "bbox_1" not in pq.read_schema("out.parquet").names and set(column("bbox")[0].values()) == {1}


def write_geojson(name, *features):
    point = {"type": "Point", "coordinates": [1, 1]}
    features = [{"type": "Feature", "geometry": point, "properties": {}, **feature} for feature in features]
    whole = json.dumps({"type": "FeatureCollection", "features": features})
    Path(name).write_text(whole if name.endswith("json") else "\n".join(map(json.dumps, features)) + "\n")


@pytest.mark.parametrize("name", ["in.geojson", "in.geojsonl"])
def test_geojson_text_stays_text_and_ids_stay(name):
    for texts in (
        ["12-05-06", "13-01-02"],
        ["2021-02-30", "2021-02-01"],
        ["10:30", "11:15"],
        ["2020-01-02T03:04:05.678901"] * 2,
    ):
        write_geojson(name, *({"id": 23001 + at, "properties": {"lot": text}} for at, text in enumerate(texts)))
        uncut(name, "out.parquet", "--overwrite")
        assert (column("lot"), column("id")) == (texts, [23001, 23002])
    write_geojson(name, *[{"properties": {"day": "2020-02-29"}}] * 2)
    uncut(name, "out.parquet", "--overwrite")
    assert column("day") == [dt.date(2020, 2, 29)] * 2 and "id" not in pq.read_schema("out.parquet").names
    write_geojson(name, {"id": 5, "properties": {"id": 5}}, {"id": 7, "properties": {"id": 7}})
    uncut(name, "out.parquet", "--overwrite")
    assert column("id") == [5, 7] and "id_1" not in pq.read_schema("out.parquet").names


def test_csv_headers_and_blank_rows():
    Path("in.csv").write_text("name,decimalLongitude,decimalLatitude,2020\na,1,2,5\n")
    uncut("in.csv", "ours.csv")
    uncut("ours.csv", "out.parquet")
    assert column("2020") == ["5"] and gpd.read_parquet("out.parquet").geometry[0].y == 2
    Path("in.csv").write_text('WKT,name\n"POINT (1 1)",\n,\n"POINT (2 2)",b\n')
    for flags in [], ["--oo", "KEEP_GEOM_COLUMNS=NO"]:
        uncut("in.csv", "out.parquet", "--overwrite", *flags)
        assert column("name") == ["", "b"]
    Path("in.csv").write_text("ost,nord\n1,2\n")
    assert "--oo X_POSSIBLE_NAMES" in uncut("in.csv", "new.parquet", status=1)
    uncut("in.csv", "new.parquet", "--oo", "X_POSSIBLE_NAMES=ost", "--oo", "Y_POSSIBLE_NAMES=nord")


def test_the_lines_of_an_osm_file_with_many_points():
    node = '<node id="{0}" lat="1.{0:06}" lon="1"><tag k="natural" v="tree"/></node>'
    way = '<way id="1"><nd ref="1"/><nd ref="500"/><tag k="highway" v="path"/></way>'
    Path("in.osm").write_text(f'<osm version="0.6">{"".join(map(node.format, range(1, 120_000)))}{way}</osm>')
    uncut("in.osm", "out.parquet", "--layer", "lines")
    assert column("highway") == ["path"]


def test_statistics_that_do_not_hold_every_row_prune_none():
    def at(*longitudes):
        return gpd.GeoDataFrame({"n": longitudes}, geometry=[shapely.Point(x, 1) for x in longitudes], crs=4326)

    def found(name, *sides):
        uncut(name, "out.parquet", "--overwrite", "--bbox", *sides)
        return column("n")

    at(1).to_parquet("boxed.parquet", write_covering_bbox=True)
    at(50).to_parquet("bare.parquet")
    boxed, bare = pq.read_table("boxed.parquet"), pq.read_table("bare.parquet")
    pq.write_table(pa.concat_tables([boxed, bare], promote_options="default"), "null_box.parquet")
    assert found("null_box.parquet", 40, 0, 60, 2) == [50]

    Path("stale").mkdir()
    for name in "ab":
        pq.write_table(bare.replace_schema_metadata(boxed.schema.metadata), f"stale/{name}.parquet")
    assert found("stale", 40, 0, 60, 2) == [50, 50]

    at(-175, 30, 100).to_parquet("wrapped.parquet", write_covering_bbox=True)
    rows = pq.read_table("wrapped.parquet")
    boxes = rows["bbox"].to_pylist()
    boxes[2] |= {"xmin": 19.0, "xmax": -169.0}
    pq.write_table(rows.drop(["bbox"]).append_column("bbox", pa.array(boxes)), "wrapped.parquet")
    assert found("wrapped.parquet", 90, 0, 110, 2) == [100]


@pytest.mark.parametrize(
    "first, second, merged",
    [
        (["a, b"], [], []),
        ({"height": 1, "roof": "flat"}, {"height": 2.5, "roof": None}, {"height": 2.5, "roof": None}),
        ([{"a": 1}], [{"b": "x"}], [{"a": None, "b": "x"}]),
    ],
)
def test_nested_columns_of_a_folder_merge_member_by_member(first, second, merged):
    Path("folder").mkdir()
    for name, value in ("a", first), ("b", second):
        pq.write_table(table(v=pa.array([value])), f"folder/{name}.parquet")
    uncut("folder", "out.parquet")
    assert column("v")[1] == merged
