"""These tests use ogrcut as other programs do. scripts/test puts it on PATH."""

import json
import subprocess
from pathlib import Path

import geopandas as gpd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)


def run(*words, status=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def uncut(source, output, *flags, status=0):
    """Copies a layer, by cutting it on one huge cell."""
    return run("ogrcut", "grid", source, output, "--cell-size", 1e7, *flags, status=status)


def points(**columns):
    count = len(next(iter(columns.values())))
    return gpd.GeoDataFrame(columns, geometry=[shapely.Point(1 + at / 100, 1) for at in range(count)], crs=4326)


def table(**columns):
    """GeoParquet's metadata, and a point for each row unless `geometry` is given."""
    columns.setdefault("geometry", [shapely.Point(1, 1).wkb] * len(next(iter(columns.values()))))
    geo = {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    return pa.table(columns, metadata={"geo": json.dumps(geo)})


def column(name, dataset="out.parquet"):
    return pq.read_table(dataset)[name].to_pylist()
