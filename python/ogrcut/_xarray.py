"""The cells of an xarray DataArray. Its axes may be in any order, and each step along the others is a band."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy

from ._geotiff import Band, Cells

BLOCK_CELLS = 1 << 24
# What an axis is known by: its name, or one of its attributes.
IN_DEGREES = {
    "x": {"lon", "long", "longitude", "degrees_east", "degree_east"},
    "y": {"lat", "latitude", "degrees_north", "degree_north"},
}
IN_ANY_UNIT = {"x": {"x", "easting", "projection_x_coordinate"}, "y": {"y", "northing", "projection_y_coordinate"}}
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


def grid_mapping(array: Any) -> dict[str, Any]:
    """The attributes in which CF and rioxarray keep a CRS."""
    names = array.attrs.get("grid_mapping"), array.encoding.get("grid_mapping"), "spatial_ref", "crs"
    return next((dict(array.coords[name].attrs) for name in names if name in array.coords), {})


def crs_of(array: Any, x: Any, y: Any) -> str | None:
    mapping = grid_mapping(array)
    crs = mapping.get("crs_wkt") or mapping.get("spatial_ref") or array.attrs.get("crs")
    if not crs and "grid_mapping_name" in mapping:
        import pyproj

        crs = pyproj.CRS.from_cf(mapping)
    if not crs:
        return "EPSG:4326" if marks_of(array, x) & IN_DEGREES["x"] and marks_of(array, y) & IN_DEGREES["y"] else None
    if isinstance(crs, int | numpy.integer):
        return f"EPSG:{crs}"
    return str(crs.to_wkt() if hasattr(crs, "to_wkt") else crs)


def is_time(values: Any) -> bool:
    return bool(values.dtype.kind == "M" or (values.size and hasattr(values.flat[0], "calendar")))


def steps_of(array: Any, axis: Any) -> tuple[list[str], dict[str, str]]:
    """The places along an axis, and what is said of the axis, as GDAL gives them for netCDF."""
    values = array[axis].to_numpy()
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


def cells_of(array: Any) -> Cells:
    if hasattr(type(array), "data_vars"):
        raise ValueError(f"it is a Dataset; choose one of its variables: {', '.join(map(str, array.data_vars))}")
    x, y = find_axis(array, "x"), find_axis(array, "y")
    if "time" in array.coords and array["time"].ndim == 0:
        array = array.expand_dims("time")
    others = sorted((axis for axis in array.dims if axis not in (x, y)), key=lambda a: not is_time(array[a].to_numpy()))
    array = array.transpose(*others, y, x)

    stated = [float(number) for number in str(grid_mapping(array).get("GeoTransform", "0 0 0 0 0 0")).split()]
    (left, width), (top, height) = edge_and_step(array[x], stated[1]), edge_and_step(array[y], stated[5])
    places = []
    metadata: dict[str, str] = {}
    for axis in others:
        steps, facts = steps_of(array, axis)
        places.append([(f"NETCDF_DIM_{axis}", step) for step in steps])
        metadata |= facts
    nodata = next((array.attrs[key] for key in ("_FillValue", "missing_value", "nodata") if key in array.attrs), None)
    scaling = array.attrs.get("scale_factor", 1.0), array.attrs.get("add_offset", 0.0)
    bands = [
        Band(" ".join(step for _, step in place) or None, nodata, *scaling, dict(place))
        for place in itertools.product(*places)
    ]

    def blocks() -> Iterator[Any]:
        """So that an array on disk is not loaded whole."""
        step = max(1, BLOCK_CELLS * len(array) // array.size)
        return (array[start : start + step].to_numpy() for start in range(0, len(array), step))

    transform, name = (width, 0, left, 0, height, top), str(array.name or "raster")
    cells = blocks() if array.size else iter(())
    rows, columns = array.shape[-2:]
    return Cells(name, rows, columns, array.dtype, transform, crs_of(array, x, y), bands, cells, metadata)
