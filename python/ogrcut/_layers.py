"""Whatever a user gives as a layer, as a dataset's name or a native table."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from . import _native

if TYPE_CHECKING:
    from ._frames import Pattern


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class Shapes(Protocol):
    """A GeoDataFrame, a GeoSeries or a shapely geometry."""

    @property
    def __geo_interface__(self) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Layer: TypeAlias = Path | ArrowStream | ArrowArray | Shapes | Sequence[Shapes]


class Rereadable:
    """A source that gives its rows anew for each stream, though it has no length."""


def is_from(value: object, package: str) -> bool:
    """It asks without importing the package, which may not be there."""
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def is_shapes(value: Any) -> bool:
    """Whether it is a list or an array of shapely geometries."""
    is_array = isinstance(value, list | tuple) or (is_from(value, "numpy") and value.ndim == 1)
    return is_array and all(item is None or is_from(item, "shapely") for item in value)


def to_table(layer: Any, position_column: str | None) -> tuple[_native.Table, "Pattern | None"]:
    if is_from(layer, "shapely"):
        layer = [layer]
    if (is_from(layer, "geopandas") and hasattr(type(layer), "crs")) or is_shapes(layer):
        from . import _frames

        table, pattern = _frames.to_table(_frames.as_frame(layer), position_column)
        return _native.Table.of_stream(table, is_one_shot=False), pattern
    if is_from(layer, "pyarrow") and hasattr(layer, "chunks"):
        import pyarrow

        layer = pyarrow.table({"geometry": layer})
    if hasattr(layer, "__arrow_c_array__"):
        return _native.Table.of_array(layer), None
    if hasattr(layer, "__arrow_c_stream__"):
        is_table = isinstance(layer, Rereadable) or (hasattr(layer, "__len__") and not hasattr(layer, "__next__"))
        return _native.Table.of_stream(layer, is_one_shot=not is_table), None
    raise ValueError(f"give a path, a GeoDataFrame, a shapely geometry or Arrow data, not a {type(layer).__name__}")
