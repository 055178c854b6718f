"""As `snail.intersection`: cutting GeoDataFrames on a grid. Features must already be in the grid's CRS.

What lies outside the grid is left whole, whatever `bounded` says.
"""

import json
import math
import os
from dataclasses import dataclass
from typing import Any

import geopandas
import numpy
import pandas
import pyarrow
import pyproj
import shapely

from .. import _frames, _native
from .._commands import perform
from .._definition import COMMANDS
from .._layers import ArrowStream, Path
from .core import intersections


@dataclass(frozen=True)
class GridDefinition:
    """A raster's grid. With `transform` as a to f, x = a*column + b*row + c and y = d*column + e*row + f."""

    crs: Any
    width: int
    height: int
    transform: tuple[float, ...]

    @classmethod
    def from_raster(cls, fname: Path) -> "GridDefinition":
        """The grid of any raster that GDAL reads."""
        facts = json.loads(_native.raster_grid(os.fsdecode(fname)))
        crs = pyproj.CRS.from_json(facts["crs"]) if facts["crs"] else None
        return cls(crs, facts["width"], facts["height"], tuple(facts["transform"]))

    @classmethod
    def from_rasterio_dataset(cls, dataset: Any) -> "GridDefinition":
        """The grid of an open raster."""
        crs = pyproj.CRS.from_user_input(dataset.crs) if dataset.crs else None
        return cls(crs, dataset.width, dataset.height, tuple(dataset.transform)[:6])

    @classmethod
    def from_extent(
        cls, xmin: float, ymin: float, xmax: float, ymax: float, cell_width: float, cell_height: float, crs: Any
    ) -> "GridDefinition":
        """The grid that covers a box, with its first row at the bottom."""
        width = math.ceil((xmax - xmin) / cell_width)
        height = math.ceil((ymax - ymin) / cell_height)
        return cls(crs, width, height, (cell_width, 0.0, xmin, 0.0, cell_height, ymin))


def read_split_stream(stream: ArrowStream) -> tuple[Any, Any]:
    """All the pieces of a stream as an array of shapely geometries, and an array of their parents' rows."""
    pieces = _frames.to_frame(stream, None)
    return pieces.geometry.to_numpy(), pieces["parent"].to_numpy()


def split_geometries(
    features: geopandas.GeoDataFrame, grid: GridDefinition, bounded: bool = False
) -> geopandas.GeoDataFrame:
    """A row for each piece, with its feature's index and columns, and its number among that feature's in `split`."""
    shapes = features.geometry.to_numpy()
    pieces, parents = read_split_stream(intersections.split_geometries(shapes, grid.height, grid.width, grid.transform))
    # A feature with no geometry keeps its row.
    uncut = numpy.setdiff1d(numpy.arange(len(features)), parents)
    parents = numpy.concatenate([parents, uncut])
    order = numpy.argsort(parents, kind="stable")
    parents = parents[order]
    result = features.take(parents)
    in_order = numpy.concatenate([pieces, shapes[uncut]])[order]
    result[features.active_geometry_name] = geopandas.array.from_shapely(in_order, crs=grid.crs or features.crs)
    result["split"] = numpy.arange(len(parents)) - numpy.searchsorted(parents, parents)
    return result


def prepare_linestrings(features: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """A row for each single line, once the parts of a feature are joined end to end."""
    shapes = features.geometry.to_numpy().copy()
    is_multiple = shapely.get_type_id(shapes) == shapely.GeometryType.MULTILINESTRING
    shapes[is_multiple] = shapely.line_merge(shapes[is_multiple])
    joined = features.copy()
    joined[features.active_geometry_name] = geopandas.array.from_shapely(shapes, crs=features.crs)
    return joined.explode(ignore_index=True)


def prepare_polygons(features: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """A row for each single part."""
    return features.explode(ignore_index=True)


prepare_points = prepare_polygons


def split_linestrings(
    linestring_features: geopandas.GeoDataFrame, grid: GridDefinition, bounded: bool = False
) -> geopandas.GeoDataFrame:
    """`split_geometries`, for lines."""
    return split_geometries(linestring_features, grid)


def split_polygons(polygon_features: geopandas.GeoDataFrame, grid: GridDefinition) -> geopandas.GeoDataFrame:
    """`split_geometries`, for polygons."""
    return split_geometries(polygon_features, grid)


def apply_indices(
    features: geopandas.GeoDataFrame, grid: GridDefinition, index_i: str = "index_i", index_j: str = "index_j"
) -> geopandas.GeoDataFrame:
    """Adds the column and row of the cell that holds the middle of each piece; both are -1 outside the grid."""
    shapes = features.geometry.to_numpy()
    middles = shapely.point_on_surface(shapes)
    is_line = (shapely.get_dimensions(shapes) == 1) & ~shapely.is_empty(shapes)
    middles[is_line] = shapely.line_interpolate_point(shapes[is_line], 0.5, normalized=True)
    indices = numpy.full((2, len(features)), -1, "int64")
    if len(features):
        given = {"input": middles, "transform": grid.transform, "width": grid.width, "height": grid.height}
        cells = pyarrow.table(perform(COMMANDS["grid"], given))
        indices[:, cells["parent"].to_numpy()] = cells["index_i"].to_numpy(), cells["index_j"].to_numpy()
    return features.assign(**{index_i: indices[0], index_j: indices[1]})


def get_raster_values_for_splits(
    splits: pandas.DataFrame, data: Any, index_i: str = "index_i", index_j: str = "index_j"
) -> pandas.Series:
    """The value of each piece's cell in an array of rows by columns, nodata as it is stored; NaN outside the grid."""
    cells = numpy.asarray(data)
    if cells.ndim != 2:
        raise ValueError(f"data must have rows and columns only, and has {cells.ndim} axes; choose one band")
    columns, rows = (splits[name].to_numpy("int64") for name in (index_i, index_j))
    if (columns >= cells.shape[1]).any() or (rows >= cells.shape[0]).any():
        raise ValueError(f"{index_i} and {index_j} reach beyond data of shape {cells.shape}; they are of another grid")
    is_inside = (columns >= 0) & (rows >= 0)
    values = pandas.Series(cells[rows * is_inside, columns * is_inside], index=splits.index)
    return values.where(is_inside)
