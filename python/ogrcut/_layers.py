"""Whatever a user gives as a layer, as a dataset's name or a native table."""

import os
import sys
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


class DaskFrame(Protocol):
    def __dask_graph__(self) -> Any: ...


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


def is_query(value: object) -> bool:
    """Whether it is a relation of DuckDB's, whose stream ends when its connection runs anything else."""
    return is_from(value, "duckdb") or is_from(value, "_duckdb")


def without_null_types(frame: Any) -> Any:
    """Polars exports a column of no type in a way that Arrow's standard does not allow, so it becomes one of text."""
    polars = sys.modules["polars"]

    def typed(dtype: Any) -> Any:
        if isinstance(dtype, polars.Struct):
            return polars.Struct({field.name: typed(field.dtype) for field in dtype.fields})
        if isinstance(dtype, polars.List):
            return polars.List(typed(dtype.inner))
        if isinstance(dtype, polars.Array):
            return polars.Array(typed(dtype.inner), dtype.size)
        return polars.String if dtype == polars.Null else dtype

    return frame.cast({name: typed(dtype) for name, dtype in frame.schema.items() if typed(dtype) != dtype})


def of_stream(layer: Any) -> _native.Table:
    """A table in memory is taken as it is now, whatever is done to it later."""
    if isinstance(layer, Rereadable):
        return _native.Table.of_stream(layer, is_one_shot=False)
    if is_from(layer, "pandas"):
        layer = layer.copy()
    if is_from(layer, "polars") and hasattr(type(layer), "columns") and hasattr(layer, "__len__"):
        layer = without_null_types(layer)
    table = _native.Table.of_stream(layer, is_one_shot=True)
    if hasattr(layer, "__len__") and not hasattr(layer, "__next__") and not is_query(layer):
        table.keep()
    return table


def is_frame(layer: Any) -> bool:
    """Whether geopandas can hold it."""
    return (is_from(layer, "geopandas") and hasattr(type(layer), "crs")) or is_shapes(layer)


def to_table(layer: Any, position_column: str | None) -> tuple[_native.Table, "Pattern | None"]:
    if is_from(layer, "dask"):
        raise ValueError("only a command's first layer may be a Dask frame, and only alone; call compute() on this one")
    if is_from(layer, "shapely"):
        layer = [layer]
    if is_frame(layer):
        from . import _frames

        table, pattern = _frames.to_table(_frames.as_frame(layer), position_column)
        return _native.Table.of_stream(table, is_one_shot=False), pattern
    if is_from(layer, "pyarrow") and hasattr(layer, "chunks"):
        import pyarrow

        layer = pyarrow.table({"geometry": layer})
    if hasattr(layer, "__arrow_c_array__"):
        return _native.Table.of_array(layer), None
    if hasattr(layer, "__arrow_c_stream__"):
        return of_stream(layer), None
    raise ValueError(f"give a path, a GeoDataFrame, a shapely geometry or Arrow data, not a {type(layer).__name__}")
