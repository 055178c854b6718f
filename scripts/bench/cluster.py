"""Times `overlay` and `zonal` of many buildings on two Dask workers, beside the command and dask-geopandas.

Run it in the data folder. It exits with 1 if an answer is wrong, or if a target is missed.
"""

from __future__ import annotations

import argparse
import importlib
import math
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask_geopandas
import geopandas as gpd
import ogrcut
import pyarrow.dataset
import pyarrow.parquet as pq
import shapely
from distributed import Client
from exactextract import exact_extract
from measure import seconds

# From files to files, and as a lazy frame.
MOST_TIMES_THE_COMMAND = [1.5, 2.5]
MOST_MEGABYTES = 600
# With five times the rows.
MOST_MEMORY_GROWTH = 1.25
# The peers are timed on this many files, one for each worker.
PEER_FILES = 2
COUNTIES, RASTER = (str(Path(name).absolute()) for name in ("counties.parquet", "conus_1m.tif"))


@dataclass
class Workload:
    name: str
    words: str
    ours: Callable[..., Any]
    peer: Callable[[Any], Any]
    # The column whose sum tells a right answer. The geometry's is its area.
    column: str


def intersected(part: Any, counties: Any) -> Any:
    return part.overlay(counties, keep_geom_type=True)


def peer_overlay(frame: Any) -> Any:
    counties = gpd.read_parquet(COUNTIES)
    return frame.map_partitions(intersected, counties, meta=intersected(frame._meta, counties), align_dataframes=False)


def extracted(part: Any) -> Any:
    return part.assign(conus_1m_sum=exact_extract(RASTER, part, "sum", output="pandas")["sum"].to_numpy())


WORKLOADS = [
    Workload(
        "overlay",
        COUNTIES,
        lambda frame, **more: ogrcut.overlay(frame, COUNTIES, **more),
        peer_overlay,
        "geometry",
    ),
    Workload(
        "zonal",
        f"--raster {RASTER} --stat sum",
        lambda frame, **more: ogrcut.zonal(frame, raster=RASTER, stat="sum", **more),
        lambda frame: frame.map_partitions(extracted, meta=frame._meta.assign(conus_1m_sum=0.0)),
        "conus_1m_sum",
    ),
]


def write_buildings(folder: Path, files: int, rows: int) -> Path:
    """The benchmark's buildings, over and over."""
    buildings = pq.read_table("buildings.parquet")
    folder.mkdir()
    for number in range(files):
        some = buildings.slice(number % (len(buildings) // rows) * rows, rows)
        pq.write_table(some, folder / f"part-{number:04}.parquet", row_group_size=65536)
    return folder


def totals(result: Path, column: str) -> tuple[int, float, int]:
    """The rows, the column's sum, and the sum of any ids."""
    dataset = pyarrow.dataset.dataset(result)
    rows, total, ids = 0, 0.0, 0
    for batch in dataset.to_batches(columns=[name for name in (column, "parent") if name in dataset.schema.names]):
        values = batch.to_pandas()
        total += shapely.area(shapely.from_wkb(values[column])).sum() if column == "geometry" else values[column].sum()
        rows, ids = rows + len(batch), ids + int(values["parent"].sum() if "parent" in values else 0)
    return rows, total, ids


def peak_megabytes() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10


def warm_up() -> None:
    """Imports are not timed, as a cluster outlives a job."""
    importlib.import_module("ogrcut._dask")


def on_cluster(write: Callable[[Any, Path], Any], source: Path, output: Path, runs: int) -> tuple[float, int]:
    """The median time, and the most that one worker held."""
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        client.run(warm_up)
        times = []
        for _ in range(runs):
            shutil.rmtree(output, ignore_errors=True)
            start = time.perf_counter()
            write(dask_geopandas.read_parquet(source), output)
            times.append(time.perf_counter() - start)
        return sorted(times)[runs // 2], max(client.run(peak_megabytes).values())


def compare(workload: Workload, whole: Path, fifth: Path, few: Path, runs: int) -> bool:
    """Prints a row for each way. Returns whether the targets hold."""
    single, output = whole.with_name("single.parquet"), whole.with_name("result")

    def command(source: Path, runs: int) -> float:
        return seconds(f"ogrcut {workload.name} {source} {workload.words} -o {single} --threads 2 --overwrite -q", runs)

    base = command(whole, runs)
    wanted = totals(single, workload.column)
    print(f"| `{workload.name}` | The command, on two threads | {base:.1f} s | 1.0x | |", flush=True)
    ways: dict[str, Callable[[Any, Path], Any]] = {
        "Dask, with `output=`": lambda frame, folder: workload.ours(frame, output=folder),
        "Dask, a lazy frame and `to_parquet`": lambda frame, folder: workload.ours(frame).to_parquet(folder),
    }
    holds: list[bool] = []
    for (way, write), most_times in zip(ways.items(), MOST_TIMES_THE_COMMAND, strict=True):
        _, least = on_cluster(write, fifth, output, 1)
        taken, most = on_cluster(write, whole, output, runs)
        found = totals(output, workload.column)
        if found[::2] != wanted[::2] or not math.isclose(found[1], wanted[1], rel_tol=1e-9):
            sys.exit(f"WRONG: {workload.name}, {way}: {found}, and the command {wanted}")
        print(f"| | {way} | {taken:.1f} s | {taken / base:.1f}x | {most} MB ({least} at a fifth) |", flush=True)
        holds.append(taken <= most_times * base and most <= min(MOST_MEGABYTES, MOST_MEMORY_GROWTH * least))

    taken, most = on_cluster(lambda frame, folder: workload.peer(frame).to_parquet(folder), few, output, 1)
    command(few, 1)
    theirs, ours = (totals(result, workload.column)[1] for result in (output, single))
    if not math.isclose(theirs, ours, rel_tol=1e-6):
        sys.exit(f"WRONG: {workload.name} gives {ours}, and dask-geopandas {theirs}")
    taken *= len(list(whole.iterdir())) / PEER_FILES
    print(f"| | dask-geopandas, scaled from {PEER_FILES} files | {taken:.0f} s | {taken / base:.0f}x | {most} MB |")
    return all(holds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="overlay or zonal [default: both]")
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--rows", type=int, default=250_000, help="in each file")
    parser.add_argument("--runs", type=int, default=3)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as scratch:
        counts = {"whole": asked.files, "fifth": max(2, asked.files // 5), "few": PEER_FILES}
        whole, fifth, few = (write_buildings(Path(scratch, name), count, asked.rows) for name, count in counts.items())
        print(f"| {asked.files * asked.rows:,} buildings | Way | Time | Of the command's | Peak of a worker |")
        print("|---|---|---|---|---|")
        chosen = [workload for workload in WORKLOADS if workload.name in (asked.names or [workload.name])]
        missed = [workload.name for workload in chosen if not compare(workload, whole, fifth, few, asked.runs)]
    if missed:
        sys.exit(f"MISSED: {', '.join(missed)}")


if __name__ == "__main__":
    main()
