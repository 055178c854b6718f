"""Frames whose geometry is still WKB, since making shapely objects of rows takes longer than cutting them.

Such a frame is a GeoDataFrame with the right CRS, index and columns. Its active geometry is null in every row, and
`COLUMN`, which comes last, holds the WKB in Arrow's memory. Users never see one.
"""

from typing import Any

import geopandas
import numpy
import pandas
import pyarrow
import pyarrow.compute

COLUMN = "__ogrcut_wkb__"
TYPE_NAMES = {
    1: "Point",
    2: "LineString",
    3: "Polygon",
    4: "MultiPoint",
    5: "MultiLineString",
    6: "MultiPolygon",
    7: "GeometryCollection",
}
# A byte for the order of bytes, and four for the type.
HEADER_BYTES = 5
# ISO adds 1000 to a type for Z, 2000 for M and 3000 for both. PostGIS sets high bits instead.
ISO_STEP = 1000
LOW_BITS = 0xFFFF


def null_geometry(rows: int, crs: Any) -> Any:
    return geopandas.array.GeometryArray(numpy.full(rows, None, object), crs=crs)


def attached(frame: Any, wkb: Any) -> Any:
    """The frame, whose geometry must be null, with that Arrow array in its place."""
    return frame.assign(**{COLUMN: pandas.arrays.ArrowExtensionArray(wkb.cast(pyarrow.large_binary()))})


def array_of(frame: Any) -> Any:
    return pyarrow.array(frame[COLUMN].array)


def decoded(frame: Any) -> Any:
    """An ordinary frame. One that is so already is given back."""
    if COLUMN not in frame.columns:
        return frame
    plain = frame.drop(columns=COLUMN)
    wkb = array_of(frame).to_numpy(zero_copy_only=False)
    plain[frame.active_geometry_name] = geopandas.array.from_wkb(wkb, crs=frame.crs)
    return plain


def types_in(wkb: Any) -> set[tuple[str, bool]]:
    """The name of each geometry type, and whether its ISO code has Z. It is empty if one is not a simple feature."""
    headers = pyarrow.compute.binary_slice(wkb, 0, HEADER_BYTES).drop_null().unique().to_pylist()
    codes = [int.from_bytes(header[1:], "little" if any(header[:1]) else "big") & LOW_BITS for header in headers]
    if any(code % ISO_STEP not in TYPE_NAMES for code in codes):
        return set()
    return {(TYPE_NAMES[code % ISO_STEP], code // ISO_STEP in (1, 3)) for code in codes}
