"""`dissolve` by a tree. Polygons unite at each level; lines and points wait for the top, where all ends are known."""

from typing import Any

import numpy
import pandas
import shapely

from .columns import as_numbers, can_measure, flat, floats_in, label_of, sample_of, sizes_of, uncut
from .graph import Graph
from .job import Job, run, tell

COUNT = "__count__"
DIMENSIONS = range(3)
POLYGONS = [shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON]
READING = ["input_crs", "invalid"]
FINISHING = ["measure", "explode", "no_geometry", "output_crs", "output_geometry_column"]


def by_tree(job: Job, frame: Any) -> Any:
    sample = sample_of(job, frame)
    model = job.model(sample)
    graph = Graph(job.name)
    held, is_on_earth = graph.hold(job), can_measure(job, sample)
    leaves = [graph.add(begin, held, partition, is_on_earth) for partition in graph.partitions_of(frame)]
    result = graph.add(finish, held, graph.tree(merge, leaves, held))
    if other_columns(job, flat(sample)):
        # Whether such a column stays depends on every row, so the work cannot be put off.
        model = graph.compute(result)
        graph = Graph(job.name)
        result = graph.hold(model)
    return graph.frame([result], model)


def labels_of(job: Job, rows: Any, *keywords: str) -> list[Any]:
    return [label_of(rows, name) for keyword in keywords for name in job.values(keyword)]


def other_columns(job: Job, rows: Any) -> list[Any]:
    """Those that stay if they are constant within every group."""
    asked = [name for name in job.values("fields") if name]
    wanted = [label_of(rows, name) for name in asked] if "fields" in job.given else rows.columns
    used = [*labels_of(job, rows, "group_by", "sum", "mean"), rows.active_geometry_name]
    return [label for label in wanted if label not in used]


def helpers_of(job: Job) -> list[str]:
    """The sums from which `features` and the means follow. A mean is by the highest dimension in its group."""
    of_means = [f"__{what}_{at}" for at in range(len(job.values("mean"))) for what in ("amount", "size")]
    names = ["__rows", *of_means] if of_means else []
    return [COUNT, *(f"{name}_{dimension}__" for name in names for dimension in DIMENSIONS)]


def begin(job: Job, partition: Any, is_on_earth: bool) -> Any:
    rows = flat(partition)
    if {"where", "bbox"} & job.given.keys():
        rows = rows.take(uncut(job, rows, [*READING, "where", "bbox"]).index)
    helpers = {COUNT: numpy.ones(len(rows), "int64")}
    if means := job.values("mean"):
        dimensions = shapely.get_dimensions(rows.geometry.to_numpy())
        sizes = sizes_of(job, rows, is_on_earth=is_on_earth)
        for dimension in DIMENSIONS:
            helpers[f"__rows_{dimension}__"] = (dimensions == dimension).astype("int64")
            for at, name in enumerate(means):
                values = floats_in(rows, name)
                known = numpy.where(numpy.isnan(values) | (dimensions != dimension), 0.0, sizes)
                helpers[f"__amount_{at}_{dimension}__"] = numpy.nan_to_num(values) * known
                helpers[f"__size_{at}_{dimension}__"] = known
    for label in labels_of(job, rows, "sum"):
        rows[label] = as_numbers(rows[label])
    kept = [*labels_of(job, rows, "group_by", "sum"), *other_columns(job, rows), rows.active_geometry_name]
    return merge(job, rows[list(dict.fromkeys(kept))].assign(**helpers))


def dissolved(job: Job, rows: Any, keywords: list[str], **more: Any) -> tuple[Any, Any]:
    """The groups, and the name of their own count of rows."""
    given = {**job.only([*READING, "group_by", *keywords]), "sum": [*helpers_of(job), *job.values("sum")], **more}
    groups = run("dissolve", {**given, "input": rows}, tell)
    return groups, groups.columns[groups.columns.get_loc(COUNT) - 1]


def stacked(frames: list[Any]) -> Any:
    """With the columns that all have. One that is missing has been found to differ within a group."""
    return pandas.concat([frame for frame in frames if len(frame)] or frames[:1], join="inner", ignore_index=True)


def merge(job: Job, *parts: Any) -> Any:
    rows = stacked(list(parts))
    is_polygon = numpy.isin(shapely.get_type_id(rows.geometry.to_numpy()), POLYGONS)
    if not is_polygon.any():
        return rows
    groups, own_count = dissolved(job, rows[is_polygon], [])
    groups = groups.drop(columns=own_count)
    if crs := rows.crs:
        groups = groups.set_crs(crs, allow_override=True)
    return stacked([groups, rows[~is_polygon]])


def finish(job: Job, rows: Any) -> Any:
    sums, means, helpers = job.all_values("sum"), job.all_values("mean"), helpers_of(job)
    # Stand-ins give the means their names and places.
    present = {str(label).lower() for label in rows.columns}
    rows = rows.assign(**{name: 0.0 for name in means if name.lower() not in present})
    groups, own_count = dissolved(job, rows, FINISHING, sum=[*helpers, *sums], mean=means)
    groups[own_count] = groups[COUNT]
    first = groups.columns.get_loc(COUNT) + len(helpers) + len(sums)
    for name, label in zip(means, groups.columns[first:], strict=False):
        at = job.values("mean").index(name)
        groups[label] = numpy.nan
        for dimension in DIMENSIONS:
            mean = groups[f"__amount_{at}_{dimension}__"] / groups[f"__size_{at}_{dimension}__"]
            groups[label] = groups[label].mask(groups[f"__rows_{dimension}__"] > 0, mean)
    return groups.drop(columns=helpers)
