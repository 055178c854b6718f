"""The plugin, installed from its zip, through QGIS's own qgis_process and Python."""

import json
import os
import shutil
import sqlite3
import zipfile
from pathlib import Path

import geopandas as gpd
import pytest
from conftest import ROOT, run
from shapely import LineString, box

# Debian's wrapper passes a flag that its own program rejects.
QGIS_PROCESS = shutil.which("qgis_process.bin") or "qgis_process"
PROFILE = "home/.local/share/QGIS/QGIS3/profiles/default"
UNITS, LAND, COUNTIES = (f"data/maine/{name}.gpkg" for name in ("extended", "overlay", "original"))


@pytest.fixture
def qgis():
    """The environment of a QGIS with the plugin, whose own Python comes first on PATH."""
    zipfile.ZipFile(run(ROOT / "scripts/qgis/build-zip", "plugin.zip").strip()).extractall(f"{PROFILE}/python/plugins")
    Path("runtime").mkdir(mode=0o700)
    here, programs = Path.cwd(), Path(shutil.which("ogrcut")).parent
    environment = {"HOME": f"{here}/home", "XDG_RUNTIME_DIR": f"{here}/runtime", "QT_QPA_PLATFORM": "offscreen"}
    environment |= {"PATH": f"{programs}:{Path(shutil.which(QGIS_PROCESS)).parent}:{os.defpath}", "LANG": "C.UTF-8"}
    run(QGIS_PROCESS, "plugins", "enable", "ogrcut_qgis", env=environment)
    return environment


def process(qgis, algorithm, status=0, **parameters):
    words = [f"{name}={value}" for name, value in parameters.items()]
    return run(QGIS_PROCESS, "run", f"ogrcut:{algorithm}", "--", *words, env=qgis, status=status)


def test_each_algorithm(qgis):
    log = process(qgis, "clip", INPUT=UNITS, OVERLAY=LAND, ORIGINAL=COUNTIES, ASSIGN=0, OUTPUT="fit $it's.gpkg")
    assert "16 features in, 16 rows out" in log and "detached-part" in log and "100" in log
    assert gpd.read_file("fit $it's.gpkg", layer="issues").fixed.any()

    run("gdal_create", "-outsize", 8, 8, "-burn", 7, "-a_srs", "EPSG:4326", "-a_ullr", -72, 48, -66, 42, "depth.tif")
    process(qgis, "grid", INPUT=COUNTIES, RASTER="depth.tif", MEASURE="true", OUTPUT="cells.gpkg")
    cells = gpd.read_file("cells.gpkg")
    assert len(cells) > 16 and set(cells.depth) == {7} and cells.area_m2.min() > 0

    process(qgis, "split", INPUT=f"{UNITS}|subset=fid < 3", BLADE=LAND, TOLERANCE=0, OUTPUT="pieces.gpkg")
    assert gpd.read_file("pieces.gpkg").fips.nunique() == 2
    process(qgis, "crossingpoints", INPUT=UNITS, BLADE=LAND, TOLERANCE=0, OUTPUT="points.geojson")
    assert set(gpd.read_file("points.geojson").geom_type) == {"MultiPoint"}


def test_the_boundary_algorithms(qgis):
    outline = "data/maine/outline.gpkg"
    process(qgis, "match", INPUT=COUNTIES, OVERLAY=outline, LABEL="name", OUTPUT="fit.gpkg|layername=counties")
    assert len(gpd.read_file("fit.gpkg", layer="counties")) == 16
    assert "Knox" in set(gpd.read_file("fit.gpkg", layer="issues").label_a)
    process(qgis, "mosaic", INPUT=UNITS, OVERLAY=outline, ORIGINAL=COUNTIES, OUTPUT="mosaic.gpkg")
    assert gpd.read_file("mosaic.gpkg", layer="mosaic").union_all().area == pytest.approx(
        gpd.read_file(outline).union_all().area
    )

    gpd.GeoDataFrame(geometry=[box(0, 0, 2, 2), box(1, 0, 3, 2)], crs=3857).to_file("two.gpkg")
    assert "1 overlap" in process(qgis, "check", INPUT="two.gpkg", OUTPUT="check.gpkg")
    assert list(gpd.list_layers("check.gpkg").name) == ["issues"]
    for algorithm, parameters, areas in [
        ("stitch", {"OVERLAPS": 3}, [4, 2]),
        ("extend", {"OVERLAPS": 3}, [40, 32]),
        ("flatten", {"KEEP": 1}, [2, 2, 2]),
        ("overlay", {"OVERLAY": "two.gpkg", "HOW": 0}, [4, 2, 2, 4]),
    ]:
        process(qgis, algorithm, INPUT="two.gpkg", **parameters, OUTPUT=f"{algorithm}.gpkg")
        assert list(gpd.read_file(f"{algorithm}.gpkg", layer=algorithm).area) == pytest.approx(areas)


def test_the_algorithms_that_give_numbers(qgis):
    run("gdal_create", "-outsize", 8, 8, "-burn", 7, "-a_srs", "EPSG:4326", "-a_ullr", -72, 48, -66, 42, "depth.tif")
    process(qgis, "zonal", INPUT=COUNTIES, RASTERS="depth.tif", STATISTICS="min, max", GROUP_BY="name", OUTPUT="z.csv")
    assert list(gpd.read_file("z.csv").depth_max) == [7] * 16

    gpd.GeoDataFrame({"people": [10]}, geometry=[LineString([(0, 1), (5, 1)])], crs=3857).to_file("line.gpkg")
    gpd.GeoDataFrame(geometry=[box(0, 0, 2, 2)], crs=3857).to_file("zone.gpkg")
    process(qgis, "transfer", INPUT="line.gpkg", TARGET="zone.gpkg", SUM="people", OUTPUT="moved.gpkg")
    assert list(gpd.read_file("moved.gpkg").people) == pytest.approx([4])
    process(qgis, "splitbylength", INPUT="line.gpkg", LENGTH="2", OUTPUT="lengths.gpkg")
    assert list(gpd.read_file("lengths.gpkg").length) == pytest.approx([2, 2, 1])

    Path("layers.csv").write_text(f"path,output_path\n{COUNTIES},cells.gpkg\n")
    Path("rasters.csv").write_text("path,key\ndepth.tif,depth\n")
    process(qgis, "process", FEATURES="layers.csv", RASTERS="rasters.csv", DIRECTORY=".")
    assert set(gpd.read_file("cells.gpkg").depth) == {7}


def result(qgis, algorithm, **parameters):
    process(qgis, algorithm, **parameters, OUTPUT=f"{algorithm}.gpkg")
    return gpd.read_file(f"{algorithm}.gpkg", layer=algorithm)


def write_wards():
    columns = {"name": ["a", "b", "c"], "district": ["x", "x", "y"], "people": [1, 2, 4]}
    shapes = [box(100 * at, 0, 100 * at + 100, 100).segmentize(10) for at in range(3)]
    gpd.GeoDataFrame(columns, geometry=shapes, crs=32631).to_file("wards.gpkg")


def test_the_algorithms_that_publish(qgis):
    write_wards()
    assert list(result(qgis, "dissolve", INPUT="wards.gpkg", GROUP_BY="district", SUM="people").people) == [3, 4]
    assert list(result(qgis, "simplify", INPUT="wards.gpkg", TOLERANCE="1m").count_coordinates()) == [6, 5, 6]
    borders = result(qgis, "borders", INPUT="wards.gpkg", LEVELS="district", FIELDS="name")
    assert sorted(borders.level) == ["district", "outer", "outer", "outer", "unit"] and "name_b" in borders
    assert list(result(qgis, "labels", INPUT="wards.gpkg").geometry.x) == pytest.approx([50, 150, 250], abs=0.1)
    changes = result(qgis, "change", INPUT="wards.gpkg", NEW="dissolve.gpkg", OLD_NAME="name", NEW_NAME="district")
    assert list(changes.change) == ["merge", "merge", "renamed"]


def test_defaults_lose_nothing_and_flags_arrive(qgis):
    write_wards()
    gpd.GeoDataFrame(geometry=[box(0, 0, 150, 100), box(150, 0, 250, 100)], crs=32631).to_file("zones.gpkg")
    assert list(result(qgis, "clip", INPUT="wards.gpkg", OVERLAY="zones.gpkg").area) == [1e4, 1e4, 5e3]
    gpd.GeoDataFrame(geometry=[box(0, 0, 9, 9), box(1, 1, 2, 2)], crs=32631).to_file("enclave.gpkg")
    assert list(result(qgis, "stitch", INPUT="enclave.gpkg").area) == [80, 1]
    assert list(result(qgis, "stitch", INPUT="wards.gpkg", FIXED="enclave.gpkg|subset=fid = 1").area)[::3] == [9919, 81]
    for drops, rows in ("false", 3), ("true", 2):
        overlay = "zones.gpkg|subset=fid = 1"
        assert len(result(qgis, "match", INPUT="wards.gpkg", OVERLAY=overlay, DROP_UNASSIGNED=drops)) == rows
    moved = result(
        qgis, "transfer", INPUT="wards.gpkg", TARGET="zones.gpkg", SUM="people", MAJORITY="name", PRESERVE_TOTAL="true"
    )
    assert list(moved.people) == pytest.approx([2, 5]) and moved.name[0] == "a"

    Path("tiles").mkdir()
    run("gdal_create", "-outsize", 3, 1, "-burn", 2, "-a_srs", "EPSG:32631", "-a_ullr", 0, 100, 300, 0, "tiles/a.tif")
    Path("curve.csv").write_text("depth,damage\n0,0\n4,1\n")
    table = result(
        qgis, "zonal", INPUT="wards.gpkg", TILES="tiles", WEIGHTS="tiles/a.tif", CURVE="curve.csv", LONG="true"
    )
    assert list(table["mean"]) == [0.5] * 3 and set(table.raster) == {"tiles"}


def test_fields_with_commas_in_their_names(qgis):
    write_wards()
    people, district = "people, 2020", "district, old"
    wards = gpd.read_file("wards.gpkg").rename(columns={"people": people, "district": district})
    wards.to_file("commas.gpkg")
    assert list(result(qgis, "dissolve", INPUT="commas.gpkg", GROUP_BY=district, SUM=people)[people]) == [3, 4]
    assert result(qgis, "grid", INPUT="commas.gpkg", CELL_SIZE=50, SHARE=people)[people].sum() == pytest.approx(7)
    moved = result(qgis, "transfer", INPUT="commas.gpkg", TARGET="wards.gpkg", MEAN=people, MAJORITY=district)
    assert list(moved[people]) == pytest.approx([1, 2, 4]) and list(moved[district]) == ["x", "x", "y"]
    assert list(result(qgis, "clip", INPUT="wards.gpkg", OVERLAY="commas.gpkg", CARRY=people)[people]) == [1, 2, 4]
    assert district in set(result(qgis, "borders", INPUT="commas.gpkg", LEVELS=district, FIELDS=people).level)


def test_errors_reach_the_log(qgis):
    log = process(qgis, "clip", 1, INPUT=UNITS, OVERLAY="data/virginia/original.gpkg", ASSIGN=3, OUTPUT="none.gpkg")
    assert "the result has no rows" in log
    without = {**qgis, "PATH": qgis["PATH"].split(":", 1)[1]}
    assert "Cannot find ogrcut" in process(without, "grid", 1, INPUT=UNITS, CELL_SIZE=1, OUTPUT="cells.gpkg")


def test_the_zip_that_carries_the_program_needs_no_other():
    archive = run(ROOT / "scripts/build-archive", "linux", "dist", shutil.which("ogrcut")).splitlines()[0]
    plugin = run(ROOT / "scripts/qgis/build-zip", "--archive", archive).strip()
    assert run(ROOT / "scripts/check-portable", archive, plugin).count("ok: ") == 2


def test_selections_memory_layers_styles_and_cancelling(qgis):
    environment = {**qgis, "PATH": qgis["PATH"].split(":", 1)[1], "PYTHONPATH": f"{PROFILE}/python/plugins"}
    run("python3", Path(__file__).with_name("within_qgis.py"), shutil.which("ogrcut"), env=environment)
    assert json.loads(Path("report.json").read_text()) == {
        "selected": 2,
        "memory": 2,
        "as_shown": {"fields": ["virtual", "joined_fips"], "points": 1, "second_layer": 1, "value": 7},
        "first_layer": [len(gpd.read_file(COUNTIES).explode())] * 2,
        "nodata": [0, None, 0.5, None],
        "assigned_crs": [{"r_mean": 7, "tiles_mean": 7}, {"r_mean": 7, "a_mean": 7}, {"r_mean": 7}, {"a_mean": 7}],
        "loaded": {"Result": [], "Issues (areas)": ["clip-empty"], "Issues (points)": ["clip-empty"]},
        "cancelled": {"outputs": {}, "files": []},
    }
    with sqlite3.connect("repeated.gpkg") as repeated, sqlite3.connect("keyed.gpkg") as keyed:
        assert repeated.execute("select fid, geom from repeated").fetchall() == [(7, "text")] * 2
        assert keyed.execute("select min(fid), max(fid), min(fid_1) from keyed").fetchall() == [(1, 16, 1)]


def test_the_algorithms_of_proximity_and_cells(qgis):
    # QGIS writes statistics beside a raster, so it gets a copy.
    clinics, depth = "data/valley/clinics.geojson", shutil.copy("data/valley/depth.tif", "depth.tif")
    process(qgis, "buffer", INPUT=clinics, DISTANCE="1km, 2km", MERGE="true", OUTPUT="rings.gpkg", REPORT="rings.html")
    assert list(gpd.read_file("rings.gpkg").distance_m) == [1000, 2000] and Path("rings.html").exists()
    process(qgis, "join", INPUT=clinics, OTHER=clinics, PARTNERS=6, OUTPUT="next.gpkg")
    assert gpd.read_file("next.gpkg").distance_m.min() > 0
    process(qgis, "polygonize", INPUT=depth, BREAKS="0, 1", OUTPUT="classes.gpkg")
    assert set(gpd.read_file("classes.gpkg").value) == {0, 1, 2}
    process(qgis, "rasterize", INPUT="classes.gpkg", LIKE=depth, VALUE="value", OUTPUT="classes.tif")
    assert "Type=Byte" in run("gdalinfo", "classes.tif")
    process(qgis, "tessellate", INPUT=clinics, SHAPE=2, SIZE=5, COUNT="true", OUTPUT="h3.gpkg")
    assert gpd.read_file("h3.gpkg")["count"].sum() == len(gpd.read_file(clinics))
