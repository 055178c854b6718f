"""Timing a command, watching its memory, and checking its answer."""

from __future__ import annotations

import math
import shlex
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil
import pyarrow.parquet as pq
import rasterio
import shapely

OUTPUT = "ours.parquet"
RASTER_OUTPUT = "ours.tif"


@dataclass
class Answer:
    """The sum of `area`, `length`, a column or a raster's `cells`, and the number of rows, each with its slack."""

    measure: str
    total: float
    rows: int | None = None
    total_slack: float = 1e-9
    row_slack: float = 0
    is_coverage: bool = False

    def times(self, copies: int) -> Answer:
        rows = self.rows and self.rows * copies
        return Answer(self.measure, self.total * copies, rows, self.total_slack, self.row_slack)

    def check(self, path: str = OUTPUT) -> None:
        if self.measure == "cells":
            with rasterio.open(RASTER_OUTPUT) as raster:
                cells = raster.read(1, masked=True)
            self.require(cells.count(), cells.sum(dtype="int64"))
            return
        rows, total = 0, 0.0
        file = pq.ParquetFile(path)
        if self.measure in file.schema_arrow.names:
            column = file.read([self.measure])[self.measure]
            self.require(len(column), column.to_pandas().sum())
            return
        values = [name for name in file.schema_arrow.names if name in ("world_30s", "conus_1m")]
        for batch in file.iter_batches(columns=["geometry", *(["index_i", "index_j", *values] if values else [])]):
            shapes = shapely.from_wkb(batch["geometry"].to_numpy(zero_copy_only=False))
            rows, total = rows + len(shapes), total + getattr(shapely, self.measure)(shapes).sum()
            for name in values:
                cells = batch.drop_columns("geometry").drop_null().to_pandas()
                if (cells[name] != (7 * cells.index_i + 13 * cells.index_j) % 250).any():
                    sys.exit(f"WRONG: a value of {name} is not its cell's")
        self.require(rows, total)
        if self.is_coverage:
            shapes = shapely.from_wkb(file.read(["geometry"])["geometry"].to_numpy())
            if not (shapely.is_valid(shapes).all() and shapely.coverage_is_valid(shapes)):
                sys.exit("WRONG: no valid coverage")

    def require(self, rows: int, total: float) -> None:
        if self.rows and not math.isclose(rows, self.rows, rel_tol=self.row_slack):
            sys.exit(f"WRONG: {rows} rows, expected {self.rows}")
        if not math.isclose(total, self.total, rel_tol=self.total_slack):
            sys.exit(f"WRONG: {self.measure} {total}, expected {self.total}")


def ours(arguments: str) -> str:
    output = RASTER_OUTPUT if arguments.startswith("rasterize") else OUTPUT
    return f"ogrcut {arguments} --output {output} --overwrite --quiet"


def seconds(command: str, runs: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run(shlex.split(command), capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed: {done.stderr[-400:]}")
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def bytes_held(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in family(process))
    return 0


def watched(command: str) -> tuple[float, int]:
    """The wall time, and the most megabytes that a command and its children held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(shlex.split(command))
    while process.poll() is None:
        peak = max(peak, bytes_held(process))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, peak >> 20


@dataclass
class PeerRun:
    seconds: float
    unfinished: str | None = None
    """Why there is no result."""


def run_peer(command: str, limit: float) -> PeerRun:
    """One run, stopped after `limit` seconds, or before it takes the machine's memory."""
    start, most_bytes = time.perf_counter(), psutil.virtual_memory().total // 2
    process = psutil.Popen(shlex.split(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    while True:
        with suppress(subprocess.TimeoutExpired):
            said = process.communicate(timeout=0.2)[0]
            break
        taken, is_too_large = time.perf_counter() - start, bytes_held(process) > most_bytes
        if is_too_large or taken > limit:
            for each in family(process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()
            return PeerRun(taken, f"stopped at {most_bytes >> 30} GB" if is_too_large else "stopped")
    if process.returncode:
        print(f"{command} failed: {said[-400:]}", file=sys.stderr)
    return PeerRun(time.perf_counter() - start, "failed" if process.returncode else None)
