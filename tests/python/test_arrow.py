"""GeoParquet and GeoArrow, to and from geopandas, pyarrow, DuckDB and GDAL."""

import datetime
import decimal
import json
import re
from pathlib import Path

import duckdb
import duckdb_extensions
import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from conftest import ROOT, run

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

LINES = ["LINESTRING (0.5 0.5, 1.5 0.5)", "LINESTRING (0.25 0.25, 0.75 0.25)"]
PIECES = ["LINESTRING (0.5 0.5, 1 0.5)", "LINESTRING (1 0.5, 1.5 0.5)", LINES[1]]


def frame(shapes=LINES, crs=4326):
    return gpd.GeoDataFrame({"name": ["a", "b"][: len(shapes)]}, geometry=shapely.from_wkt(shapes), crs=crs)


def cut(name, *flags):
    run("ogrcut", "grid", name, "out.parquet", "--cell-size", 1, "--overwrite", *flags)
    return gpd.read_parquet("out.parquet")


def assert_is_the_cut(name, crs="EPSG:4326"):
    result = cut(name)
    assert (list(result.name), list(result.geometry.to_wkt())) == (["a", "a", "b"], PIECES)
    assert result.crs is None if crs is None else result.crs.equals(crs, ignore_axis_order=True)


def write_stream(table, name):
    with pa.ipc.new_stream(name, table.schema) as writer:
        writer.write_table(table)


@pytest.fixture
def database():
    duckdb_extensions.import_extension("spatial")
    connection = duckdb.connect()
    connection.sql("LOAD spatial")
    return connection


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": codec} for codec in [None, "snappy", "gzip", "brotli", "lz4", "zstd"]),
        {"schema_version": "1.0.0"},
        {"write_covering_bbox": True, "row_group_size": 1},
        {"geometry_encoding": "geoarrow"},
    ],
    ids=str,
)
def test_geoparquet_from_geopandas(options):
    frame().to_parquet("in.parquet", **options)
    assert_is_the_cut("in.parquet")


def test_a_missing_crs_is_longitude_and_latitude_and_null_is_unknown():
    frame(crs=None).to_parquet("null.parquet")
    assert_is_the_cut("null.parquet", None)
    table = pq.read_table("null.parquet")
    geo = {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    plain = pa.table({"name": table["name"], "geometry": table["geometry"].cast(pa.binary())})
    pq.write_table(plain.replace_schema_metadata({"geo": json.dumps(geo)}), "missing.parquet")
    assert_is_the_cut("missing.parquet")
    pq.write_table(plain, "plain.parquet")
    assert_is_the_cut("plain.parquet", None)


@pytest.mark.parametrize("crs", [None, "EPSG:3857"])
@pytest.mark.parametrize("encoding", ["geoarrow.linestring", "geoarrow.wkb"])
def test_arrow_as_gdal_marks_it(encoding, crs):
    table = pa.table(frame(crs=None).to_arrow(geometry_encoding="WKB" if "wkb" in encoding else "geoarrow"))
    column = {"encoding": encoding} | ({"crs": pyproj.CRS(crs).to_wkt()} if crs else {})
    geo = {"schema_version": "0.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    write_stream(table.replace_schema_metadata({"geo": json.dumps(geo)}), "in.arrows")
    assert_is_the_cut("in.arrows", crs)


@pytest.mark.parametrize("version", ["V1", "V2", "BOTH", "NONE"])
def test_geoparquet_from_duckdb(database, version):
    rows = f"SELECT * FROM (VALUES ('a', '{LINES[0]}'::GEOMETRY), ('b', '{LINES[1]}'::GEOMETRY)) t(name, geometry)"
    database.sql(f"COPY ({rows}) TO 'in.parquet' (GEOPARQUET_VERSION '{version}')")
    assert_is_the_cut("in.parquet")


def test_several_geometry_columns_and_a_folder_of_files():
    both = frame().assign(other=gpd.GeoSeries.from_wkt(["POINT (1 2)", "POINT (3 4)"], crs=3857))
    Path("folder").mkdir()
    both[:1].to_parquet("folder/part-2.parquet")
    both[1:].to_parquet("folder/part-10.parquet")
    assert_is_the_cut("folder")
    result = cut("folder")
    assert (list(result.other.x), result.other.crs.to_epsg(), list(result.parent)) == ([1, 1, 3], 3857, [0, 0, 1])
    result = cut("folder", "--geometry-column", "other")
    assert (result.crs.to_epsg(), list(result["geometry"].to_wkt())) == (3857, LINES)


NATIVE_SHAPES = [
    "POINT (0.5 0.5)",
    "LINESTRING Z (0.1 0.1 1, 0.2 0.2 2)",
    "POLYGON ((0.1 0.1, 0.9 0.1, 0.9 0.9, 0.1 0.1), (0.6 0.2, 0.8 0.4, 0.8 0.2, 0.6 0.2))",
    "MULTIPOINT Z ((0.1 0.1 7))",
    "MULTILINESTRING ((0.1 0.1, 0.2 0.2))",
    "MULTIPOLYGON Z (((0.1 0.1 1, 0.9 0.1 2, 0.9 0.9 3, 0.1 0.1 1)))",
]


@pytest.mark.parametrize("interleaved", [True, False])
@pytest.mark.parametrize("shape", NATIVE_SHAPES)
def test_native_geoarrow_both_ways(shape, interleaved):
    write_stream(pa.table(frame([shape]).to_arrow(geometry_encoding="geoarrow", interleaved=interleaved)), "in.arrows")
    frame(["LINESTRING (5 5, 6 6)"]).to_parquet("blade.parquet")
    run("ogrcut", "split", "in.arrows", "blade.parquet", "out.arrows", "--geometry-encoding", "geoarrow")
    run("ogrcut", "split", "out.arrows", "blade.parquet", "out.parquet", "--geometry-encoding", "geoarrow")
    for result in (
        gpd.GeoDataFrame.from_arrow(pa.ipc.open_stream("out.arrows").read_all()),
        gpd.read_parquet("out.parquet"),
    ):
        assert (result.geometry[0].wkt, result.crs.to_epsg()) == (shape, 4326)


@pytest.mark.parametrize("shape", NATIVE_SHAPES)
def test_native_geoarrow_keeps_rows_with_no_geometry(shape):
    shapes = [None, shape, "POINT EMPTY", None, shape, None]
    gpd.GeoDataFrame(geometry=shapely.from_wkt(shapes), crs=4326).to_parquet("in.parquet")
    run("ogrcut", "convert", "in.parquet", "out.arrows", "--geometry-encoding", "geoarrow", "--batch-rows", "4")
    run("ogrcut", "convert", "out.arrows", "out.parquet", "--geometry-encoding", "geoarrow")
    for result in (
        gpd.GeoDataFrame.from_arrow(pa.ipc.open_stream("out.arrows").read_all()),
        gpd.read_parquet("out.parquet"),
    ):
        assert list(shapely.to_wkt(result.geometry.values)) == [None, shape, None, None, shape, None]


def test_four_dimensions_and_every_binary_layout():
    vertices = pa.list_(pa.list_(pa.field("xyzm", pa.float64()), 4))
    field = pa.field("geometry", vertices, metadata={"ARROW:extension:name": "geoarrow.linestring"})
    write_stream(pa.table([[[[0.5, 0.5, 0, 8], [1.5, 0.5, 2, 0]]]], pa.schema([field])), "zm.arrows")
    run("ogrcut", "grid", "zm.arrows", "out.arrows", "--cell-size", 1)
    first = pa.ipc.open_stream("out.arrows").read_all()["geometry"][0].as_py()
    assert shapely.from_wkb(first).wkt == "LINESTRING ZM (0.5 0.5 0 8, 1 0.5 1 4)"
    for layout in pa.large_binary(), pa.binary_view():
        write_stream(
            pa.table({"name": ["a", "b"], "geometry": pa.array(frame().geometry.to_wkb(), layout)}), "in.arrows"
        )
        assert_is_the_cut("in.arrows", None)


def test_arrow_types_come_through_exactly():
    columns = {
        "money": pa.array([decimal.Decimal("12345678901234567890.12"), None], pa.decimal128(30, 2)),
        "bytes": pa.array([b"\x00\xff", b""]),
        "unsigned": pa.array([2**64 - 1, 0], pa.uint64()),
        "moment": pa.array([datetime.datetime(2024, 1, 1, 12, 0, 0, 123456), None], pa.timestamp("us", "Asia/Kolkata")),
        "lists": pa.array([["x", None], []]),
        "record": pa.array([{"a": 1.5}, None]),
        "category": pa.array(["x", "y"]).dictionary_encode(),
        "geometry": pa.array(frame().geometry.to_wkb()),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    cut("in.parquet")
    names = list(columns)[:-1]
    ours, theirs = (
        pq.read_table("out.parquet", columns=names),
        pq.read_table("in.parquet", columns=names).take([0, 0, 1]),
    )
    assert (ours.to_pylist(), ours.schema.types) == (theirs.to_pylist(), theirs.schema.types)
    assert "column unsigned" in run("ogrcut", "grid", "in.parquet", "copy.gpkg", "--cell-size", 1, status=1)
    run("ogrcut", "grid", "in.parquet", "copy.gpkg", "--cell-size", 1, "--fields", "money,bytes")
    back = cut("copy.gpkg")
    assert str(back["money"][0]) == "12345678901234567890.12"
    assert list(back["bytes"]) == [b"\x00\xff", b"\x00\xff", b""]


def test_ours_meets_geoparquet_1_1_and_opens_in_duckdb(database):
    run("ogrcut", "clip", "data/maine/extended.gpkg", "data/maine/overlay.gpkg", "out.parquet", "--assign=one")
    for name in "out.parquet", "out_issues.parquet":
        table, shapes = pq.read_table(name), gpd.read_parquet(name)
        geo = json.loads(table.schema.metadata[b"geo"])
        column = geo["columns"][geo["primary_column"]]
        assert geo["version"] == "1.1.0" and set(column) == {"encoding", "geometry_types", "crs", "bbox", "covering"}
        assert (column["geometry_types"], column["bbox"]) == (list(set(shapes.geom_type)), list(shapes.total_bounds))
        assert pyproj.CRS.from_json_dict(column["crs"]).to_epsg() == 4326
        assert [list(box.values()) for box in table["bbox"].to_pylist()] == shapes.bounds.values.tolist()
        area = database.sql(f"SELECT sum(ST_Area(geometry)) FROM '{name}'").fetchone()[0]
        assert area == pytest.approx(shapely.area(shapes.geometry.values).sum())


def test_the_python_examples_of_the_docs():
    blocks = [
        block
        for page in (ROOT / "docs").glob("*.md")
        if page.name != "python.md"  # The package's own tests run that page.
        for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
    ]
    assert blocks
    for block in blocks:
        exec(block, {})


def rings(seed, count, digits):
    """Neighbours that share vertices, between nulls, other kinds of geometry, and a ring that is longer than a page."""
    random = np.random.default_rng(seed)
    corners = np.stack(np.meshgrid(np.arange(2), np.arange(count + 1)), -1) * 50 + (5e5, 4e6)
    corners = (corners + random.uniform(0, 20, corners.shape)).round(digits)
    shapes = shapely.polygons(np.stack([corners[:-1, 0], corners[:-1, 1], corners[1:, 1], corners[1:, 0]], 1))
    others = [
        None,
        shapely.Point(5e5, 4e6),
        shapely.from_wkt("GEOMETRYCOLLECTION (LINESTRING (1 2, 3 4), POINT (1 2))"),
    ]
    for row in random.integers(1000, count, 300):
        shapes[row : row + random.integers(1, 9)] = others[row % 3]
    shapes[count // 2] = shapely.Point(5e5, 4e6).buffer(1000, quad_segs=10_000)
    return shapes


@pytest.mark.parametrize("kind", ["shared", "rounded", "apart", "heights", "repeats", "nulls"])
def test_snappy_pages_hold_what_uncompressed_pages_hold(database, kind):
    shapes = rings(len(kind), 30_000, 2 if kind == "rounded" else 9)
    # These suit the encoder that goes by vertices, and what follows them does not.
    x, y = np.arange(1000) % 200 * 10.1 + 5e5, np.arange(1000) // 200 * 10.1 + 4e6
    boxes = shapely.box(*np.round([x, y, x + 10.1, y + 10.1], 1))
    shapes = {
        "shared": [*boxes, *shapes],
        "apart": shapes[::2],
        "heights": [*boxes, *shapely.force_3d(shapes, 7)],
        "repeats": [*boxes, *np.repeat(shapely.buffer(shapes[:500], 3), 40)],
        "nulls": [shapes[0]] + [None] * 200_000,
    }.get(kind, shapes)
    gpd.GeoDataFrame(geometry=list(shapes), crs=32633).to_parquet("in.parquet")
    run("ogrcut", "convert", "in.parquet", "snappy.parquet")
    run("ogrcut", "convert", "in.parquet", "plain.parquet", "--lco", "COMPRESSION=NONE")
    wanted = pq.read_table("plain.parquet")
    assert len(wanted) == len(shapes) and pq.read_table("snappy.parquet").equals(wanted)
    read = [database.sql(f"SELECT ST_AsWKB(geometry) FROM '{name}.parquet'").fetchall() for name in ("snappy", "plain")]
    assert read[0] == read[1]
    pq.write_table(wanted, "theirs.parquet", use_dictionary=False)
    assert Path("snappy.parquet").stat().st_size < 1.05 * Path("theirs.parquet").stat().st_size
