"""snail's functions, under ogrcut's name."""

import itertools
import pickle

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pytest
import shapely
from samples import roads, scratch, write_raster  # noqa: F401

from ogrcut.snail import intersection
from ogrcut.snail.core import intersections

GRID = intersection.GridDefinition("EPSG:4326", 3, 2, (1, 0, 0, 0, -1, 2))


def test_grids():
    write_raster("r.tif", np.zeros((2, 3)), west=0, north=2)
    assert intersection.GridDefinition.from_raster("r.tif") == GRID == pickle.loads(pickle.dumps(GRID))
    grid = intersection.GridDefinition.from_extent(0, 1, 2.5, 2, 1, 0.5, 4326)
    assert (grid.width, grid.height, grid.transform) == (3, 2, (1, 0, 0, 0, 0.5, 1))


def test_frames_are_split_and_indexed():
    frame = roads().set_axis([5, 9])
    frame.loc[7] = ["none", None]
    frame.loc[8] = ["around", shapely.LineString([(-1, 1), (-1, 3), (4, 3), (4, -1)])]
    pieces = intersection.apply_indices(intersection.split_linestrings(frame, GRID), GRID)
    assert list(zip(pieces.index, pieces.split, pieces.index_i, pieces.index_j, strict=True)) == [
        *[(5, 0, 0, 1), (5, 1, 1, 1), (5, 2, 2, 1)],
        *[(9, 0, 0, 0), (7, 0, -1, -1), (8, 0, -1, -1)],
    ]
    squares = intersection.split_polygons(gpd.GeoDataFrame(geometry=[shapely.box(0.5, 0.5, 1.5, 1)]), GRID)
    assert list(shapely.area(squares.geometry.to_numpy())) == [0.25, 0.25] and squares.crs == GRID.crs
    assert len(intersection.apply_indices(intersection.split_geometries(frame.iloc[:0], GRID), GRID)) == 0


def test_typed_streams_are_lazy_and_native():
    batch = pa.table(roads().to_arrow()).to_batches()[0]
    endless = pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch))
    with pa.RecordBatchReader.from_stream(intersections.split_linestrings(endless, 2, 3, GRID.transform)) as reader:
        assert reader.schema.names == ["geometry", "parent"]
        assert reader.schema[0].metadata[b"ARROW:extension:name"] == b"geoarrow.linestring"
        assert reader.read_next_batch()["parent"].to_pylist() == [0, 0, 0, 1]
    with pytest.raises(Exception, match="every row must be a Polygon"):
        pa.table(intersections.split_polygons(batch, 2, 3, GRID.transform))


def test_streams_are_read_into_arrays():
    shapes = [shapely.Point(1, 1), shapely.box(0.5, 0.5, 1.5, 1)]
    pieces, parents = intersection.read_split_stream(intersections.split_geometries(shapes, 2, 3, GRID.transform))
    assert list(parents) == [0, 1, 1] and list(shapely.area(pieces)) == [0, 0.25, 0.25]
    pieces, _ = intersection.read_split_stream(intersections.split_polygons(shapes[1:], 2, 3, GRID.transform))
    assert list(shapely.area(pieces)) == [0.25, 0.25]
