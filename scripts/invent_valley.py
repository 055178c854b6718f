"""Writes the invented layers of data/valley, which the recipes use. It needs geopandas and rasterio."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio
import shapely

FOLDER = Path(__file__).parents[1] / "data/valley"
CRS = "EPSG:26919"
WEST, SOUTH, WIDTH, HEIGHT = 400_000, 4_875_000, 48_000, 36_000
CELL = 150
RANDOM = np.random.default_rng(3)


def placed(shapes: Any, **columns: Any) -> gpd.GeoDataFrame:
    moved = shapely.transform(np.array(shapes), lambda xy: (xy + (WEST, SOUTH)).round(2))
    return gpd.GeoDataFrame(columns, geometry=moved, crs=CRS)


def river_at(x: Any) -> Any:
    return 30_000 - 0.5 * x + 3500 * np.sin(x / 5000)


def roads() -> gpd.GeoDataFrame:
    """Long roads that cross each other, and lanes that end within half a metre of one."""
    along = np.linspace(0, 1, 25)
    bend = [900 * np.sin(along * 9 + phase) for phase in range(12)]
    east = [np.c_[along * WIDTH, HEIGHT * (row + 0.5) / 5 + bend[row]] for row in range(5)]
    north = [np.c_[WIDTH * (column + 0.5) / 6 + bend[column + 5], along * HEIGHT] for column in range(6)]
    main = [shapely.LineString(path) for path in east + north]
    lanes = []
    for number in range(60):
        end = shapely.get_coordinates(main[number % 5].interpolate((number // 5 + 0.5) / 12, normalized=True))[0]
        start = end + (RANDOM.uniform(-500, 500), RANDOM.choice([-1, 1]) * RANDOM.uniform(1000, 2200))
        lanes.append(shapely.LineString([start, end + (0, RANDOM.uniform(-0.5, 0.5))]))
    return placed(main + lanes, kind=["main"] * len(main) + ["lane"] * len(lanes))


def near_towns(count: int) -> Any:
    towns = np.array([(x, river_at(x) + 1200) for x in (7000, 19_000, 31_000, 42_000)])
    spread = RANDOM.choice([1500, 7000], (count, 1))
    xy = towns[RANDOM.integers(len(towns), size=count)] + RANDOM.normal(size=(count, 2)) * spread
    return xy[((xy > 0) & (xy < (WIDTH, HEIGHT))).all(axis=1)]


def census() -> gpd.GeoDataFrame:
    frame = shapely.box(0, 0, WIDTH, HEIGHT)
    tracts = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(near_towns(90)), extend_to=frame)) & frame
    return placed(tracts, people=RANDOM.integers(800, 2400, len(tracts)))


def hexagons() -> gpd.GeoDataFrame:
    corners = np.array([(2, 0), (1, 1), (-1, 1), (-2, 0), (-1, -1), (1, -1), (2, 0)])
    centres = np.array([(3 * column, 2 * row + column % 2) for column in range(17) for row in range(12)])
    return placed(shapely.polygons((centres[:, None] + corners - (0, 1)) * (1000, 1732)))


def write_depths() -> None:
    x, y = np.meshgrid(np.arange(0, WIDTH, CELL) + CELL / 2, np.arange(HEIGHT, 0, -CELL) - CELL / 2)
    depths = np.clip(3 - np.abs(y - river_at(x)) / (650 + 250 * np.sin(x / 3000)), 0, None).round(1)
    place = {"crs": CRS, "transform": rasterio.Affine(CELL, 0, WEST, 0, -CELL, SOUTH + HEIGHT)}
    size = {"width": WIDTH // CELL, "height": HEIGHT // CELL, "count": 1, "dtype": "float32"}
    with rasterio.open(FOLDER / "depth.tif", "w", compress="deflate", **place, **size) as raster:
        raster.write(depths, 1)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "valley.gpkg").unlink(missing_ok=True)
    layers = {"roads": roads(), "buildings": placed(shapely.points(near_towns(1500))), "census": census()}
    for name, layer in layers.items():
        layer.to_file(FOLDER / "valley.gpkg", layer=name, SPATIAL_INDEX="NO", VERSION="1.2")
    hexagons().to_parquet(FOLDER / "hexagons.parquet")
    area = shapely.Point(22_000, 18_000).buffer(13_000, quad_segs=3)
    placed([area]).to_crs(4326).to_file(FOLDER / "study_area.geojson", COORDINATE_PRECISION=5)
    write_depths()


if __name__ == "__main__":
    main()
