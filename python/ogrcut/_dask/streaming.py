"""Commands that stream: each partition is a run of its own."""

import itertools
import math
from typing import Any

import numpy

from . import wkb_frames
from .columns import sample_of
from .graph import Graph
from .job import Job, ignore
from .memory import release_freed_memory

# As near as this share of a cell, a coordinate is on a grid line.
ON_GRID_LINE = 1e-9

# The rows of a result, and how many rows of the input gave them.
Counted = tuple[Any, int]


def by_partition(job: Job, frame: Any) -> Any:
    if "cell_size" in job.given and "extent" not in job.given:
        job.given["extent"] = aligned_extent(job, frame)
    model = job.wkb_rows(sample_of(job, frame), ignore).iloc[:0]
    parent = parent_column(job, model)
    graph = Graph(job.name)
    held, held_model = graph.hold(job), graph.hold(model)
    results = []
    if sources := wkb_frames.sources_of(frame):
        # One task reads, cuts and numbers. Between several, Dask would start on other partitions, and hold them all.
        lengths = [graph.add(wkb_frames.length, *source) for source in sources] if parent else []
        all_offsets = graph.add(sums_before, *lengths)
        for number, source in enumerate(sources):
            # The first partition waits for no count, so that `head` opens only its file.
            offsets = all_offsets if number else graph.hold([0])
            results.append(graph.add(read_and_cut, held, held_model, parent, offsets, number, *source))
    else:
        first_row = graph.hold(0)
        for partition in wkb_frames.partitions_of(frame, graph):
            counted = graph.add(cut, held, partition, held_model)
            if parent:
                # This small step waits for the cuts before it. If partitions were counted apart from their cuts, Dask
                # would make them all first, and hold them.
                counted = graph.add(renumber, counted, parent, first_row)
                first_row = graph.add(count_of, counted)
            results.append(graph.add(rows_of, counted))
    return wkb_frames.result_of(graph, results, model)


def parent_column(job: Job, model: Any) -> str | None:
    """The column that counts the input's rows. It has a suffix if the input has a `parent` of its own."""
    gives_pairs = job.name == "join" and not any(job.given.get(it) for it in ("count", "sum", "mean", "min", "max"))
    if not gives_pairs and (job.name not in ("grid", "split", "overlay") or job.given.get("how") == "difference"):
        return None
    is_numbered = model.columns.astype(str).str.fullmatch(r"parent(_\d+)*")
    return str(model.columns[is_numbered][-1])


def cut(job: Job, partition: Any, model: Any) -> Counted:
    if not len(partition):
        return model, 0
    release_freed_memory()
    rows = job.wkb_rows(partition)
    if extra := [name for name in rows.columns if name not in model.columns and rows[name].notna().any()]:
        raise ValueError(
            f"a partition gives {extra[0]}, and the first does not; "
            "measure lines and polygons apart, or have some of both in the first partition"
        )
    return rows.reindex(columns=model.columns) if len(rows) else model, len(partition)


def sums_before(*lengths: int) -> list[int]:
    return list(itertools.accumulate(lengths, initial=0))


def read_and_cut(job: Job, model: Any, parent: str | None, offsets: list[int], number: int, *source: Any) -> Any:
    counted = cut(job, wkb_frames.read(*source), model)
    return rows_of(renumber(counted, parent, offsets[number]) if parent else counted)


def renumber(counted: Counted, parent: str, first_row: int) -> Counted:
    """The count that it gives takes in the earlier partitions."""
    rows, count = counted
    return rows.assign(**{parent: rows[parent] + first_row}), first_row + count


def rows_of(counted: Counted) -> Any:
    return counted[0]


def count_of(counted: Counted) -> int:
    return counted[1]


def aligned_extent(job: Job, frame: Any) -> list[float]:
    """The box that a single run's cells would cover. It reads the frame."""
    advice = "on a Dask frame, this cell_size needs an extent, so that all partitions number cells alike"
    try:
        side = float(job.given["cell_size"])
    except ValueError:
        raise ValueError(advice) from None
    if {"grid_crs", "where", "bbox"} & job.given.keys():
        raise ValueError(advice)
    if not 0 < side < math.inf:
        raise ValueError(f"cell_size must be above 0, and is {side}")
    left, bottom, right, top = numpy.nan_to_num(frame.total_bounds.compute())
    left, top = math.floor(left / side + ON_GRID_LINE) * side, math.ceil(top / side - ON_GRID_LINE) * side
    width, height = ((math.floor(span / side + 2 * ON_GRID_LINE) + 1) * side for span in (right - left, top - bottom))
    return [left, top - height, left + width, top]
