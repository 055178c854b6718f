"""snail's functions, under ogrcut's name."""

import itertools
import pickle

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely
from samples import roads, scratch, write_raster  # noqa: F401

from ogrcut.snail import damages, intersection, io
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


def test_values_are_attached_as_in_the_tutorials():
    write_raster("r.tif", np.array([[1, 2, 3], [4, 5, 6]]), west=0, north=2)
    write_raster("coarse.tif", np.array([[9]]), west=0, north=2, size=2)
    roads().to_file("roads.gpkg")
    lines = intersection.prepare_linestrings(io.read_features("roads.gpkg"))
    pieces = intersection.apply_indices(intersection.split_linestrings(lines, GRID), GRID)
    values = intersection.get_raster_values_for_splits(pieces, io.read_raster_band_data("r.tif"))
    assert list(values) == [4, 5, 6, 1] and values.index.equals(pieces.index)
    with pytest.raises(ValueError, match="another grid"):
        intersection.get_raster_values_for_splits(pieces, np.zeros((1, 1)))

    listed = pd.DataFrame({"path": ["r.tif", "coarse.tif", "r.tif"], "key": ["fine", "coarse", "again"]})
    rasters, grids = io.extend_rasters_metadata(listed)
    assert list(rasters.grid_id) == [0, 1, 0] and grids[0] == GRID
    for number, grid in enumerate(grids):
        pieces = intersection.apply_indices(pieces, grid, f"i_{number}", f"j_{number}")
    pieces = io.associate_raster_files(pieces, rasters)
    assert list(pieces.fine) == list(pieces.again) == [4, 5, 6, 1] and list(pieces.coarse.fillna(-1)) == [9, 9, -1, 9]


def test_damage_curves():
    Curve = damages.PiecewiseLinearDamageCurve
    table = pd.DataFrame({"depth": [0, 1, 3], "damage_ratio": [0, 0.2, 0.8]})
    with open("curve.csv", "w") as file:
        file.write("# Paved roads\n" + table.to_csv(index=False))
    table.to_excel("curve.xlsx", index=False)
    curve = Curve.from_csv("curve.csv", intensity_col="depth")
    assert curve == Curve.from_excel("curve.xlsx", intensity_col="depth") != curve.scale_x(2)
    assert list(curve.damage_fraction([-1, 0.5, 2, 9])) == pytest.approx([0, 0.1, 0.5, 0.8])
    assert np.isnan(curve.damage_fraction(np.nan))
    assert list(curve.scale_y(2).damage_fraction([1.5, 2, 2.5])) == pytest.approx([0.7, 1, 1])
    assert list(curve.translate_y(-0.1).damage_fraction([0.25, 0.75])) == pytest.approx([0, 0.05])
    assert Curve.interpolate(curve, curve.translate_x(1), 0.25).damage_fraction(1) == pytest.approx(0.15)
    with pytest.raises(ValueError, match="no column intensity"):
        Curve.from_csv("curve.csv")
    with pytest.raises(ValueError, match="damage in row 2"):
        Curve(pd.DataFrame({"intensity": [0, 1], "damage": [0, "much"]}))
