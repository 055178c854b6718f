"""What the reductions need to know of a partition's rows."""

from typing import Any

import geopandas
import numpy
import pandas
import shapely

from .. import _frames
from .job import Job, run


def sample_of(job: Job, frame: Any) -> Any:
    """Rows that give a result the right columns. Those of `measure` depend on the kinds of geometry."""
    for partition in frame.partitions if job.given.get("measure") else ():
        rows = partition.map_partitions(one_of_each_type, meta=frame._meta).compute()
        if len(rows):
            return rows
    return frame._meta


def one_of_each_type(partition: Any) -> Any:
    types, places = numpy.unique(shapely.get_type_id(partition.geometry.to_numpy()), return_index=True)
    return partition.take(places[types >= 0])


def flat(partition: Any) -> Any:
    """A copy with its named index levels as columns, as a command sees them."""
    levels = _frames.named_levels(partition)
    return (partition.reset_index(levels) if levels else partition).reset_index(drop=True)


def label_of(partition: Any, name: str) -> Any:
    """The column that a command takes a name to mean."""
    labels = sorted(partition.columns, key=lambda label: str(label) != name)
    return next(label for label in labels if str(label) == name or str(label).strip().lower() == name.lower())


def own_spelling(frame: Any, name: str) -> str:
    """A name as the frame spells it. One that it lacks is left for the command to refuse."""
    try:
        return str(label_of(flat(frame._meta), name))
    except StopIteration:
        return name


def as_numbers(values: Any) -> Any:
    if pandas.api.types.is_numeric_dtype(values):
        return values
    try:
        return pandas.to_numeric(values.astype(object)).astype("float64")
    except (ValueError, TypeError) as error:
        raise ValueError(f"column {values.name} must hold numbers: {error}") from error


def floats_in(partition: Any, name: str) -> Any:
    return as_numbers(partition[label_of(partition, name)]).to_numpy("float64", na_value=numpy.nan)


def uncut(job: Job, partition: Any, keywords: list[str], **more: Any) -> Any:
    """The rows that a command would read, repaired, with their index."""
    nothing = geopandas.GeoSeries([], crs=partition.crs)
    return run("clip", {**job.only(keywords), "input": partition, "overlay": nothing, "erase": True, **more})


def planar_sizes(shapes: Any) -> Any:
    """Each one's area, length or number of points, by its highest dimension."""
    measures = [shapely.get_num_coordinates(shapes), shapely.length(shapes), shapely.area(shapes)]
    return numpy.choose(shapely.get_dimensions(shapes).clip(0), measures)


def sizes_of(job: Job, partition: Any, *, is_on_earth: bool) -> Any:
    """The same on the ground, if it is on the Earth. The partition's index counts its rows."""
    shapes = partition[[partition.active_geometry_name]]
    rows = uncut(job, shapes, ["input_crs", "invalid"], measure=is_on_earth)
    sizes = pandas.Series(planar_sizes(rows.geometry.to_numpy()), index=rows.index)
    dimensions = shapely.get_dimensions(rows.geometry.to_numpy())
    for dimension, name in (1, "length_m"), (2, "area_m2"):
        if name in rows:
            sizes = sizes.mask(dimensions == dimension, rows[name])
    return sizes.reindex(partition.index, fill_value=0.0).to_numpy("float64")


def can_measure(job: Job, sample: Any, **changes: Any) -> bool:
    """Whether the job's CRS is on the Earth."""
    try:
        job.model(sample, **{"measure": True, **changes})
    except ValueError:
        return False
    return True
