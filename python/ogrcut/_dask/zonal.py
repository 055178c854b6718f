"""`zonal` with `group_by`. Statistics that add up go by a tree; for the others, each group is brought together."""

import re
from typing import Any

import geopandas
import numpy
import pandas

from . import wkb_frames
from .columns import can_measure, flat, label_of
from .graph import Graph
from .job import Job, run

POOLED = ["count", "sum", "min", "max", "mean", "stdev"]
# The size above this is the size on cells with values, which is what a mean is weighed by.
LOWEST = -1e308
BAND_LABELS = 3
BAND = "__band__"


def by_group(job: Job, frame: Any) -> Any:
    model = job.model(frame._meta)
    graph = Graph(job.name)
    held = graph.hold(job)
    if set(statistics_of(job)) <= set(POOLED):
        is_by_count = "weights" in job.given or job.given.get("cell_weight") == "fraction"
        is_by_size = not is_by_count and can_measure(job, frame._meta, measure=False, above=[LOWEST])
        partitions = wkb_frames.partitions_of(frame, graph)
        leaves = [graph.add(sample, held, partition, is_by_size) for partition in partitions]
        table = graph.add(as_asked, held, graph.tree(pool, leaves, held))
    else:
        frame = frame.map_partitions(flat)
        keys = [label_of(frame, name) for name in job.values("group_by")]
        groups = graph.partitions_of(frame.shuffle(keys, shuffle_method="tasks"))
        table = graph.tree(stack, [graph.add(of_whole_groups, held, partition) for partition in groups])
    return graph.frame([graph.add(in_order, held, table, graph.hold(model))], model)


def statistics_of(job: Job) -> list[str]:
    return list(dict.fromkeys(name.strip().lower() for name in job.values("stat"))) or ["mean"]


def of_whole_groups(job: Job, partition: Any) -> Any:
    return job.rows(partition)


def stack(*tables: Any) -> Any:
    return pandas.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def group_numbers(table: Any, keys: list[Any]) -> Any:
    return table.groupby(keys, dropna=False, observed=True, sort=False).ngroup().to_numpy()


def labels_in(job: Job) -> int:
    """The number of columns before `features`."""
    return len(job.values("group_by")) + BAND_LABELS * bool(job.given.get("long"))


def sample(job: Job, partition: Any, is_by_size: bool) -> Any:
    """A table whose columns are known by their band, from 1, and their statistic. Band 0 has those before the first."""
    above = [LOWEST] * is_by_size + [float(value) for value in job.values("above")]
    table = job.rows(partition, stat=POOLED, above=above)
    first = labels_in(job) + 1
    names = [str(name) for name in table.columns[first:]]
    starts = [at for at, name in enumerate(names) if re.search(r"(^|_)count(_\d+)?$", name)]
    width = len(names) // len(starts)
    sizes = [f"size {at}" for at in range(width - len(POOLED))]
    if is_by_size:
        sizes[:2] = "weight", "weighed features"
    of_bands = [f"{band + 1}:{name}" for band in range(len(starts)) for name in [*POOLED, *sizes]]
    table.columns = [*(f"0:{at}" for at in range(first)), *of_bands]
    keys = list(table.columns[: len(job.values("group_by"))])
    return table.assign(**{BAND: table.groupby(group_numbers(table, keys)).cumcount()})


def pool(job: Job, *tables: Any) -> Any:
    table = stack(*tables)
    groups = group_numbers(table, [*table.columns[: len(job.values("group_by"))], BAND])
    labels = [*table.columns[: labels_in(job)], BAND]
    grouped = table.drop(columns=labels).groupby(groups)
    pooled = dict(grouped.sum(min_count=1).items())
    for band in {name.partition(":")[0] for name in pooled} - {"0"}:
        least, most, mean, stdev = (f"{band}:{name}" for name in ("min", "max", "mean", "stdev"))
        weights = table.get(f"{band}:weight", table[f"{band}:count"]).where(table[mean].notna())

        def averaged(values: Any, weights: Any = weights) -> Any:
            return (values * weights).groupby(groups).sum(min_count=1) / weights.groupby(groups).sum()

        pooled |= {least: grouped[least].min(), most: grouped[most].max(), mean: averaged(table[mean])}
        pooled[stdev] = averaged(table[stdev] ** 2 + (table[mean] - pooled[mean].to_numpy()[groups]) ** 2) ** 0.5
    firsts = table[labels].take(numpy.unique(groups, return_index=True)[1]).reset_index(drop=True)
    return pandas.concat([firsts, pandas.DataFrame(pooled)], axis=1)[table.columns]


def as_asked(job: Job, table: Any) -> Any:
    bands: dict[str, list[str]] = {}
    for name in table.columns.drop(BAND):
        band, _, what = name.partition(":")
        own = bands.setdefault(band, [] if band == "0" else [f"{band}:{asked}" for asked in statistics_of(job)])
        own += [name] if band == "0" or what.startswith("size") else []
    return table.sort_values(BAND, kind="stable")[[name for names in bands.values() for name in names]]


def in_order(job: Job, table: Any, model: Any) -> Any:
    """Sorted by key as a single run sorts, which `dissolve` does alike."""
    table = table.set_axis(model.columns, axis=1).reset_index(drop=True)
    keys = list(table.columns[: len(job.values("group_by"))])
    if not len(table):
        return model
    groups, origins = group_numbers(table, keys), geopandas.points_from_xy([0] * len(table), [0] * len(table))
    numbered = table[keys].set_axis([f"key {at}" for at in range(len(keys))], axis=1)
    points = geopandas.GeoDataFrame(numbered.assign(group=groups), geometry=origins)
    order = run("dissolve", {**job.only([]), "input": points, "group_by": list(numbered.columns)})["group"].to_numpy()
    return table.take(numpy.argsort(numpy.argsort(order)[groups], kind="stable")).reset_index(drop=True)
