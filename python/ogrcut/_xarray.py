"""The cells of an xarray DataArray. Its axes may be in any order, and each step along the others is a band."""

import datetime
import itertools
from collections.abc import Iterator
from typing import Any

import numpy
import pandas

from . import _cf
from ._geotiff import Band, Cells

BLOCK_CELLS = 1 << 24
# What an axis is known by: its name, or one of its attributes.
IN_DEGREES = {
    "x": {"lon", "long", "longitude", "degrees_east", "degree_east"},
    "y": {"lat", "latitude", "degrees_north", "degree_north"},
}
ROTATED = {"x": {"rlon", "grid_longitude"}, "y": {"rlat", "grid_latitude"}}
IN_ANY_UNIT = {
    "x": {"x", "easting", "projection_x_coordinate", *ROTATED["x"]},
    "y": {"y", "northing", "projection_y_coordinate", *ROTATED["y"]},
}
# Centres may be off a regular grid by this share of a cell, beside their own rounding.
UNEVENNESS = 0.01


def marks_of(array: Any, axis: Any) -> set[str]:
    attributes = (array[axis].attrs.get(name, "") for name in ("axis", "standard_name", "units"))
    return {str(mark).lower() for mark in (axis, *attributes)}


def find_axis(array: Any, letter: str) -> Any:
    found = [axis for axis in array.dims if marks_of(array, axis) & (IN_DEGREES[letter] | IN_ANY_UNIT[letter])]
    if len(found) != 1:
        raise ValueError(f"cannot tell which of its axes {array.dims} is {letter}; rename that one to {letter}")
    if found[0] not in array.coords:
        raise ValueError(f"its axis {found[0]} has no coordinates")
    return found[0]


def edge_and_step(axis: Any, stated_step: float | None) -> tuple[float, float]:
    """Where the first cell starts, and the signed size of each."""
    centres = axis.to_numpy().astype("float64")
    if len(centres) < 2:
        if not (len(centres) and stated_step):
            raise ValueError(f"its axis {axis.name} has under two cells, so their size is unknown")
        return centres[0] - stated_step / 2, stated_step
    step = (centres[-1] - centres[0]) / (len(centres) - 1)
    rounding = numpy.finfo(axis.dtype).eps * abs(centres).max() if axis.dtype.kind == "f" else 0
    farthest = abs(centres - (centres[0] + step * numpy.arange(len(centres)))).max()
    if not (step and farthest <= UNEVENNESS * abs(step) + rounding):
        raise ValueError(f"its axis {axis.name} is not evenly spaced; sort it, or interpolate onto a regular grid")
    return centres[0] - step / 2, step


def crs_of(array: Any, x: Any, y: Any) -> str | None:
    name, mapping = _cf.grid_mapping(array, x, y)
    crs = _cf.crs_in(mapping, array[x], array[y]) or array.attrs.get("crs")
    if crs:
        return crs_text(crs)
    advice = "or state its CRS with raster_crs or a crs attribute"
    if name in array.coords:
        raise ValueError(f"its grid mapping {name} defines no CRS; give that a crs_wkt attribute, {advice}")
    if name:
        raise ValueError(
            f"its grid mapping {name} is not among its coordinates, so its CRS is unknown; "
            f'open the dataset with decode_coords="all", {advice}'
        )
    if marks_of(array, x) & ROTATED["x"] or marks_of(array, y) & ROTATED["y"]:
        raise ValueError(
            f"its axes are about a rotated pole, which it does not state; give it a grid mapping, {advice}"
        )
    return "EPSG:4326" if marks_of(array, x) & IN_DEGREES["x"] and marks_of(array, y) & IN_DEGREES["y"] else None


def crs_text(crs: Any) -> str:
    if isinstance(crs, int | numpy.integer):
        return f"EPSG:{crs}"
    return str(crs.to_wkt() if hasattr(crs, "to_wkt") else crs)


def values_along(array: Any, axis: Any) -> Any:
    """Times that pandas or Python holds as objects, such as those with a zone, become numpy's, in UTC."""
    values = array[axis].to_numpy()
    if values.dtype.kind != "O":
        return values
    if all(isinstance(value, pandas.Period) for value in values):
        return pandas.PeriodIndex(values).to_timestamp().to_numpy()
    if all(isinstance(value, datetime.date) for value in values):
        return pandas.to_datetime(values, utc=True).tz_localize(None).to_numpy()
    return values


def is_time(values: Any) -> bool:
    return bool(values.dtype.kind == "M" or (values.size and hasattr(values.flat[0], "calendar")))


def steps_of(array: Any, axis: Any) -> tuple[list[str], dict[str, str]]:
    """The places along an axis, and what is said of the axis, as GDAL gives them for netCDF."""
    values = values_along(array, axis)
    facts = {f"NETCDF_DIM_{axis}_DEF": f"{{{len(values)},6}}"}
    if not is_time(values):
        return [str(value) for value in values], facts
    if values.dtype.kind == "M":
        start, calendar = "1970-01-01", "proleptic_gregorian"
        seconds = (values - numpy.datetime64(start)) / numpy.timedelta64(1, "s")
    else:
        first = values[0].replace(hour=0, minute=0, second=0, microsecond=0)
        start, calendar = f"{first.year:04}-{first.month:02}-{first.day:02}", first.calendar
        seconds = [(value - first).total_seconds() for value in values]
    facts |= {f"{axis}#units": f"seconds since {start}", f"{axis}#calendar": calendar}
    return [repr(float(count)) for count in seconds], facts


def cells_of(array: Any, assigned_crs: Any) -> Cells:
    """`assigned_crs`, if there is one, takes the place of any that the array has."""
    if hasattr(type(array), "data_vars"):
        raise ValueError(f"it is a Dataset; choose one of its variables: {', '.join(map(str, array.data_vars))}")
    x, y = find_axis(array, "x"), find_axis(array, "y")
    if "time" in array.coords and array["time"].ndim == 0:
        array = array.expand_dims("time")
    others = sorted(
        (axis for axis in array.dims if axis not in (x, y)), key=lambda a: not is_time(values_along(array, a))
    )
    array = array.transpose(*others, y, x)

    crs = crs_text(assigned_crs) if assigned_crs else crs_of(array, x, y)
    _, mapping = _cf.grid_mapping(array, x, y)
    stated = [float(number) for number in str(mapping.get("GeoTransform", "0 0 0 0 0 0")).split()]
    (left, width), (top, height) = (
        numpy.multiply(edge_and_step(axis, step), _cf.to_crs_units(axis, crs, is_assigned=bool(assigned_crs)))
        for axis, step in ((array[x], stated[1]), (array[y], stated[5]))
    )
    places = []
    metadata: dict[str, str] = {}
    for axis in others:
        steps, facts = steps_of(array, axis)
        places.append([(f"NETCDF_DIM_{axis}", step) for step in steps])
        metadata |= facts
    mask = _cf.Mask(array)
    scaling = array.attrs.get("scale_factor", 1.0), array.attrs.get("add_offset", 0.0)
    bands = [
        Band(" ".join(step for _, step in place) or None, mask.nodata, *scaling, dict(place))
        for place in itertools.product(*places)
    ]

    def blocks() -> Iterator[Any]:
        """So that an array on disk is not loaded whole."""
        step = max(1, BLOCK_CELLS * len(array) // array.size)
        return (mask.apply(array[start : start + step].to_numpy()) for start in range(0, len(array), step))

    transform, name = (width, 0, left, 0, height, top), str(array.name or "raster")
    cells = blocks() if array.size else iter(())
    rows, columns = array.shape[-2:]
    return Cells(name, rows, columns, mask.dtype, transform, crs, bands, cells, metadata)
