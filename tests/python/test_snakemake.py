"""The workflow gives what a single run gives, also when a job is killed and tried again."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from conftest import ROOT, run

UNITS, COUNTIES = "data/maine/extended.gpkg", "data/maine/original.gpkg"
# Stands in for ogrcut, and kills the first job of a kind just after it starts.
KILLER = """#!/usr/bin/env bash
if [[ "$*" == *{words}* ]] && mkdir killed 2>/dev/null; then
  ogrcut "$@" & sleep 0.15; kill -KILL $! $$
fi
exec ogrcut "$@"
"""


def workflow(kill, **config):
    Path("killer").write_text(KILLER.format(words=kill))
    Path("killer").chmod(0o755)
    Path("job.json").write_text(json.dumps({**config, "ogrcut": "./killer", "jobs": 3}))
    log = run(
        "snakemake", "-s", ROOT / "scripts/snakemake/Snakefile", "-c", 2, "--retries", 1, "--configfile", "job.json"
    )
    assert Path("killed").exists() and "Trying to restart" in log


def test_clip_by_groups_of_shards():
    options = ["--assign", "all", "--isolate", "--where", "name <> '{x} $HOME'"]
    run("ogrcut", "clip", UNITS, COUNTIES, "single.parquet", *options)
    workflow("-fid-", command="clip", input=UNITS, overlay=COUNTIES, output="many.parquet", options=options)
    assert pq.read_table("many.parquet").equals(pq.read_table("single.parquet"))


def test_clip_by_a_vote():
    land = "data/maine/overlay.gpkg"
    run("ogrcut", "clip", UNITS, land, "single.parquet", "--assign=one")
    snakemake(command="clip", input=UNITS, overlay=land, output="many.parquet", options="--assign=one")
    assert pq.read_table("many.parquet").equals(pq.read_table("single.parquet"))


@pytest.mark.parametrize(
    "config",
    [
        {"command": "grid", "options": "--cell-size 0.02"},
        {"command": "split", "blade": COUNTIES},
        {"command": "clip", "overlay": COUNTIES},
        {"command": "overlay", "overlay": COUNTIES, "options": "--how identity"},
        {"command": "zonal", "options": "--raster r.tif"},
        {"command": "labels"},
    ],
    ids=lambda config: config["command"],
)
def test_by_parts(config):
    run("gdal_create", "-outsize", 9, 9, "-burn", 7, "-a_srs", "EPSG:4326", "-a_ullr", -72, 48, -66, 42, "r.tif")
    more = [config[layer] for layer in ("blade", "overlay") if layer in config] + config.get("options", "").split()
    run("ogrcut", config["command"], UNITS, *more, "-o", "single.parquet")
    workflow("2/3", input=UNITS, output="parts", **config)
    assert pq.read_table("parts").equals(pq.read_table("single.parquet"))


def snakemake(**config):
    Path("job.json").write_text(json.dumps({**config, "jobs": 1}))
    return run("snakemake", "-s", ROOT / "scripts/snakemake/Snakefile", "-c", 1, "--configfile", "job.json")


def test_a_changed_raster_is_seen():
    for value in 7, 9:
        run(
            "gdal_create", "-outsize", 2, 2, "-burn", value, "-a_srs", "EPSG:4326", "-a_ullr", -72, 48, -66, 42, "r.tif"
        )
        snakemake(command="grid", input=COUNTIES, output="cells", options="--raster=r*.tif --attribute")
        assert set(pq.read_table("cells")["r"].to_pylist()) == {value}


@pytest.mark.parametrize("options", ["", "--isolate"])
def test_a_deleted_output_is_made_again_and_one_that_is_there_is_not(options):
    config = {"command": "clip", "input": UNITS, "overlay": COUNTIES, "output": "out.parquet", "options": options}
    snakemake(**config)
    Path("out.parquet").unlink()
    snakemake(**config)
    assert Path("out.parquet").is_file() and "Nothing to be done" in snakemake(**config)
