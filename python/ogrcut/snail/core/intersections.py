"""As `snail.core.intersections`: from Arrow geometry to a lazy stream of `geometry` and `parent`.

What lies outside the grid is left whole, whatever `bounded` says. Pieces are single parts.
"""

from collections.abc import Sequence
from typing import Any

from ..._call import Call
from ..._definition import COMMANDS
from ..._layers import Layer, Rereadable
from ..._result import Result


class SplitStream(Rereadable):
    """The pieces. `parent` counts the input's rows from 0."""

    def __init__(
        self, geometries: Layer, nrows: int, ncols: int, transform: Sequence[float], geometry_type: str | None
    ) -> None:
        grid = {"transform": transform, "width": ncols, "height": nrows}
        call = Call(COMMANDS["grid"], {"input": geometries, "fields": [], "explode": True, **grid}, geometry_type)
        self._pieces = Result(call)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        schema, batches = self._pieces._rows()
        return schema.export(batches, [len(schema.names) - 1, schema.names.index("parent")])


def split_linestrings(
    geometries: Layer, nrows: int, ncols: int, transform: Sequence[float], bounded: bool = False
) -> SplitStream:
    """Lines, cut at cell edges, as native GeoArrow in two dimensions."""
    return SplitStream(geometries, nrows, ncols, transform, "LineString")


def split_polygons(geometries: Layer, nrows: int, ncols: int, transform: Sequence[float]) -> SplitStream:
    """Polygons, cut at cell edges, as native GeoArrow in two dimensions."""
    return SplitStream(geometries, nrows, ncols, transform, "Polygon")


def split_geometries(
    geometries: Layer, nrows: int, ncols: int, transform: Sequence[float], bounded: bool = False
) -> SplitStream:
    """Geometry of any type, cut at cell edges, as WKB."""
    return SplitStream(geometries, nrows, ncols, transform, None)
