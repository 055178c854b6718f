"""`transfer` by a tree. Each partition says what it gives to each target, in numbers that add up."""

from typing import Any, TypeAlias

import numpy
import pandas
import shapely

from .._messages import warn
from .columns import can_measure, flat, floats_in, label_of, planar_sizes, sample_of, uncut
from .graph import Graph
from .job import HAS_ISSUES, Job, ignore, tell

# For each quantity, what the targets that get any of it get, by their place in the result. A quantity is known by its
# kind, its column and its category.
Totals: TypeAlias = dict[tuple[str, str, Any], Any]

# Sizes that differ by less than this share are equal, and a smaller share of a sum is rounding.
TIE = 1e-7
NOTHING = 1e-8
CATEGORIES_IN_A_RUN = 64
MEASURES = ["count", "length_m", "area_m2"]
AS_A_TABLE = {"no_geometry": True, "output_crs": None, "output_geometry_column": None, "majority": None}
BY_SIZE_ALONE = {"weights": None, "weights_layer": None, "preserve_total": False, "round": False}


def by_tree(job: Job, frame: Any, target: Any) -> Any:
    sample = sample_of(job, frame)
    if job.given.get("round") and frame.npartitions > 1:
        warn("round carries remainders from each source to the next, so all partitions go to one task")
        frame = frame.repartition(npartitions=1)
    # A frame gives the result its index. A stream has been read by now.
    is_frame = hasattr(type(target), "crs")
    model = job.model(sample, **({"target": target} if is_frame else {}))
    graph = Graph(job.name)
    held, is_on_earth = graph.hold(job), can_measure(job, sample)
    leaves = [graph.add(totals_of, held, partition, is_on_earth) for partition in graph.partitions_of(frame)]
    return graph.frame([graph.add(finish, held, graph.hold(model), graph.tree(merge, leaves))], model)


def moved(job: Job, rows: Any, sums: list[Any], means: list[Any], on_warning: Any = ignore, **changes: Any) -> Any:
    """A column for each of those arrays, and then any measures."""
    names = [f"__moved_{at}__" for at in range(len(sums) + len(means))]
    source = rows.assign(**dict(zip(names, [*sums, *means], strict=True)))
    asked = {"sum": names[: len(sums)], "mean": names[len(sums) :], "measure": False, **AS_A_TABLE}
    table = job.rows(source, on_warning, **{**asked, **({} if sums else {"weights": None}), **changes})
    return table.loc[:, names[0] :].astype("float64").fillna(0).reset_index(drop=True)


def tell_of_issues(message: str) -> None:
    """The other warnings are about totals, which one partition does not know."""
    if message.startswith(HAS_ISSUES):
        tell(message)


def totals_of(job: Job, partition: Any, is_on_earth: bool) -> Totals:
    if not len(partition):
        return {}
    rows = flat(partition)
    sums, means = ({name: floats_in(rows, name) for name in job.values(keyword)} for keyword in ("sum", "mean"))
    # The mean of one of these, times the size on a target, is a sum by size.
    by_size = {("known", name): ~numpy.isnan(values) for name, values in (sums | means).items()}
    by_size |= {("amount", name): numpy.nan_to_num(values) for name, values in means.items()}
    by_size["size", ""] = numpy.ones(len(rows))
    filled = [numpy.nan_to_num(values) for values in sums.values()]
    factors = [values.astype("float64") for values in by_size.values()]
    table = moved(job, rows, filled, factors, tell_of_issues, measure=is_on_earth)

    columns = iter(table.items())
    totals: Totals = {("sum", name, None): next(columns)[1] for name in sums}
    averages = {(kind, name, None): next(columns)[1] for kind, name in by_size}
    measures = {name: values for label, values in columns for name in MEASURES if label.startswith(name)}
    sizes = sizes_on_targets(job, rows, measures)
    totals |= {key: values * sizes for key, values in averages.items()}
    totals |= {("measure", name, None): values for name, values in measures.items()}
    totals = {key: values[values != 0] for key, values in totals.items()}
    for name in job.values("majority"):
        totals |= category_sizes(job, rows, name, sizes)
    is_filtered = {"where", "bbox"} & job.given.keys()
    read = uncut(job, rows, ["where", "bbox", "input_crs"]).index if is_filtered else rows.index
    for name, values in zip(sums, filled, strict=True):
        totals["source", name, None] = pandas.Series([values[read].sum(), abs(values[read]).sum()], ["sum", "all"])
    return totals


def sizes_on_targets(job: Job, rows: Any, measures: dict[str, Any]) -> Any:
    """Of all that lies on each. Points, and whatever is not on the Earth, take a second run."""
    shapes = rows.geometry.to_numpy()
    sizes = measures.get("length_m", 0) + measures.get("area_m2", 0)
    is_unmeasured = shapely.get_dimensions(shapes) == 0 if measures else numpy.ones(len(rows), bool)
    if not is_unmeasured.any():
        return sizes
    planar = numpy.where(is_unmeasured, planar_sizes(shapely.make_valid(shapes, method="structure")), 0.0)
    return sizes + moved(job, rows, [planar], [], **BY_SIZE_ALONE).iloc[:, 0]


def category_sizes(job: Job, rows: Any, name: str, sizes: Any) -> Totals:
    codes, categories = pandas.factorize(rows[label_of(rows, name)])
    totals: Totals = {}
    for first in range(0, len(categories), CATEGORIES_IN_A_RUN):
        some = range(first, min(first + CATEGORIES_IN_A_RUN, len(categories)))
        # Sums go along, since what is ignored as a sliver depends on whether their total is kept.
        sums = [numpy.zeros(len(rows))] if job.values("sum") else []
        shares = moved(job, rows, sums, [(codes == code).astype("float64") for code in some]).iloc[:, len(sums) :]
        for code, (_, share) in zip(some, shares.items(), strict=True):
            totals["category", name, categories[code]] = (share * sizes)[share != 0]
    return totals


def merge(*parts: Totals) -> Totals:
    merged: Totals = {}
    for totals in parts:
        for key, values in totals.items():
            merged[key] = merged[key].add(values, fill_value=0) if key in merged else values
    return merged


def majority(totals: Totals, name: str, sizes: Any) -> Any:
    """Of categories that tie, the least wins. There is none where most of the source has none."""
    own = {key[2]: values for key, values in totals.items() if key[:2] == ("category", name)}
    most, known, winners = numpy.zeros(len(sizes)), numpy.zeros(len(sizes)), numpy.full(len(sizes), None, object)
    for values in own.values():
        most[values.index] = numpy.maximum(most[values.index], values)
        known[values.index] += values
    for category in sorted(own, reverse=True):
        values = own[category]
        winners[values.index[values >= most[values.index] * (1 - TIE)]] = category
    winners[2 * known * (1 + TIE) < sizes] = None
    return winners


def in_type_of(values: Any, model: Any) -> Any:
    """Whole numbers with a null among them are of pandas's nullable type, as in a single run."""
    column = pandas.Series(values, index=model.index)
    if isinstance(model.dtype, pandas.CategoricalDtype):
        return column.infer_objects().astype("category")
    if model.dtype.kind not in "iub":
        return column.astype(model.dtype)
    plain = numpy.dtype(getattr(model.dtype, "numpy_dtype", model.dtype))
    column = column.round() if column.dtype.kind == "f" else column
    return column.astype(pandas.array(numpy.empty(0, plain)).dtype if column.isna().any() else plain)


def finish(job: Job, model: Any, totals: Totals) -> Any:
    def total(kind: str, name: str = "") -> Any:
        values = totals.get((kind, name, None), pandas.Series([], dtype="float64"))
        return values.reindex(range(len(model)), fill_value=0.0).to_numpy()

    def if_mostly_known(name: str, values: Any) -> Any:
        known = total("known", name)
        return numpy.where(total("size") - known <= known * (1 + TIE), values, numpy.nan)

    columns = [if_mostly_known(name, total("sum", name)) for name in job.all_values("sum")]
    for name, sums in zip(job.all_values("sum"), columns, strict=True):
        account_for(name, total("sum", name).sum(), totals.get(("source", name, None)), numpy.isnan(sums).sum())
    with numpy.errstate(invalid="ignore"):
        columns += [
            if_mostly_known(name, total("amount", name) / total("known", name)) for name in job.all_values("mean")
        ]
    columns += [majority(totals, name, total("size")) for name in job.all_values("majority")]
    labels = [label for label in model.columns if model[label].dtype.name != "geometry"]
    if job.given.get("measure"):
        first = max(at for at, label in enumerate(labels) if str(label).startswith("count"))
        shown = [name for label in labels[first:] for name in MEASURES if label.startswith(name)]
        if hidden := [name for name in MEASURES if name not in shown and total("measure", name).any()]:
            raise ValueError(f"a partition gives {hidden[0]}, and the first does not; measure lines and polygons apart")
        columns += [total("measure", name) for name in shown]
    result = model.copy()
    for label, values in zip(labels[-len(columns) :], columns, strict=True):
        result[label] = in_type_of(values, model[label])
    return result


def account_for(name: str, given: float, source: Any, unknown_targets: int) -> None:
    if source is not None and abs(given - source["sum"]) > NOTHING * source["all"]:
        tell(f"the targets get {given:.10g} of {name}, of {source['sum']:.10g}: some fell on no target, or on several")
    if unknown_targets:
        tell(f"{name} is null in {unknown_targets:,} of the targets, where most of the source has no value")
