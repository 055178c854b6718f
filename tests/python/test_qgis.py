"""The plugin, installed from its zip, through QGIS's own qgis_process and Python."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import geopandas as gpd
import pytest
from conftest import ROOT, run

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


def test_errors_reach_the_log(qgis):
    log = process(qgis, "clip", 1, INPUT=UNITS, OVERLAY="data/virginia/original.gpkg", ASSIGN=3, OUTPUT="none.gpkg")
    assert "the result has no rows" in log
    without = {**qgis, "PATH": qgis["PATH"].split(":", 1)[1]}
    assert "Cannot find ogrcut" in process(without, "grid", 1, INPUT=UNITS, CELL_SIZE=1, OUTPUT="cells.gpkg")


def test_selections_memory_layers_styles_and_cancelling(qgis):
    environment = {**qgis, "PATH": qgis["PATH"].split(":", 1)[1], "PYTHONPATH": f"{PROFILE}/python/plugins"}
    run("python3", Path(__file__).with_name("within_qgis.py"), shutil.which("ogrcut"), env=environment)
    assert json.loads(Path("report.json").read_text()) == {
        "selected": 2,
        "memory": 2,
        "loaded": {"Result": [], "Issues (areas)": ["clip-empty"], "Issues (points)": ["clip-empty"]},
        "cancelled": {"outputs": {}, "files": []},
    }
