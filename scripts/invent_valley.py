"""Writes the invented layers of data/valley, which the recipes use. It needs geopandas and rasterio."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio
import rasterio.io
import rasterio.shutil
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


def write_raster(path: Path, values: Any, cell: int, left: int = 0, top: int = HEIGHT) -> None:
    place = {"crs": CRS, "transform": rasterio.Affine(cell, 0, WEST + left, 0, -cell, SOUTH + top)}
    size = {"width": values.shape[1], "height": values.shape[0], "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", compress="deflate", **place, **size) as raster:
        raster.write(values, 1)


def write_depths() -> None:
    """As one file, and as four tiles."""
    x, y = np.meshgrid(np.arange(0, WIDTH, CELL) + CELL / 2, np.arange(HEIGHT, 0, -CELL) - CELL / 2)
    depths = np.clip(3 - np.abs(y - river_at(x)) / (650 + 250 * np.sin(x / 3000)), 0, None).round(1)
    write_raster(FOLDER / "depth.tif", depths, CELL)
    (FOLDER / "flood").mkdir(exist_ok=True)
    for row, half in enumerate(np.vsplit(depths, 2)):
        for column, tile in enumerate(np.hsplit(half, 2)):
            left, top = column * WIDTH // 2, HEIGHT - row * HEIGHT // 2
            write_raster(FOLDER / f"flood/{row}_{column}.tif", tile, CELL, left, top)
    (FOLDER / "damage.csv").write_text("depth,damage\n0,0\n0.5,0.25\n1,0.4\n2,0.6\n3,0.75\n")


def write_people(buildings: gpd.GeoDataFrame) -> None:
    """A hundred for each building, on a grid of its own."""
    x, y = (shapely.get_coordinates(buildings.geometry.to_numpy()) - (WEST, SOUTH)).T
    counts = np.histogram2d(HEIGHT - y, x, bins=(HEIGHT // 400, WIDTH // 400), range=[(0, HEIGHT), (0, WIDTH)])[0]
    write_raster(FOLDER / "people.tif", 100 * counts, 400)


def write_heat() -> None:
    """The highest temperature on each day of a week, in longitude and latitude."""
    days = np.array([27, 29, 32, 34, 33, 30, 26])
    values = days[:, None, None] + np.linspace(2, -2, 16) + np.linspace(-1, 1, 10)[:, None]
    place = {"crs": 4326, "transform": rasterio.Affine(0.05, 0, -70.35, 0, -0.05, 44.45)}
    size = {"width": 16, "height": 10, "count": len(days), "dtype": "float32"}
    time = {"NETCDF_DIM_EXTRA": "{time}", "NETCDF_DIM_time_DEF": "{7,4}", "NETCDF_DIM_time_VALUES": "{0,1,2,3,4,5,6}"}
    with rasterio.io.MemoryFile() as memory, memory.open(driver="GTiff", **place, **size) as raster:
        raster.write(values.round(1))
        raster.update_tags(**time, **{"time#units": "days since 2024-07-01"})
        for band in raster.indexes:
            raster.update_tags(band, NETCDF_VARNAME="tmax")
        rasterio.shutil.copy(raster, FOLDER / "heat.nc", driver="netCDF", WRITE_GDAL_HISTORY="NO")


def write_wards(tracts: gpd.GeoDataFrame) -> None:
    """The tracts with the levels above them, an earlier edition, and an outline from another source."""
    middle = shapely.get_coordinates(tracts.centroid.to_numpy()) - (WEST, SOUTH)
    column, is_north = (middle[:, 0] // (WIDTH / 4)).astype(int), middle[:, 1] > river_at(middle[:, 0])
    district = np.where(column < 2, "Upper", "Lower")
    town = [f"{'North' if north else 'South'} {at + 1}" for at, north in zip(column, is_north, strict=True)]
    wards = tracts.assign(code=[f"W{at + 1:02}" for at in range(len(tracts))], town=town, district=district)
    wards.to_parquet(FOLDER / "wards.parquet")
    earlier = wards[["code", "geometry"]].copy()
    earlier.loc[wards.town == "South 1", "code"] = "W00"
    earlier.loc[wards.town == "North 4", "code"] += "a"
    earlier["people_2020"] = (0.96 * wards.people).round().astype(int)
    earlier.dissolve("code", as_index=False, aggfunc="sum").to_parquet(FOLDER / "wards_2020.parquet")
    frame = shapely.box(0, 0, WIDTH, HEIGHT).segmentize(200)
    outline = shapely.transform(frame, lambda xy: xy + 250 * np.sin(xy[:, ::-1] / 900))
    placed([outline]).to_parquet(FOLDER / "outline.parquet")


def write_river_and_clinics() -> None:
    along = np.arange(0, WIDTH + 1, 500)
    river = placed([shapely.linestrings(along, river_at(along))])
    x = np.array([7000, 16_000, 22_000, 31_000, 42_000])
    places = shapely.points(x, river_at(x) + np.array([1500, -5000, 4000, 1000, -2500]))
    clinics = placed(places, clinic=["West", "South", "North", "Central", "East"])
    for name, layer in ("river", river), ("clinics", clinics):
        layer.to_crs(4326).to_file(FOLDER / f"{name}.geojson", COORDINATE_PRECISION=5)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "valley.gpkg").unlink(missing_ok=True)
    layers = {"roads": roads(), "buildings": placed(shapely.points(near_towns(1500))), "census": census()}
    for name, layer in layers.items():
        layer.to_file(FOLDER / "valley.gpkg", layer=name, SPATIAL_INDEX="NO", VERSION="1.2")
    hexagons().to_parquet(FOLDER / "hexagons.parquet")
    area = shapely.Point(22_000, 18_000).buffer(13_000, quad_segs=3)
    placed([area]).to_crs(4326).to_file(FOLDER / "study_area.geojson", COORDINATE_PRECISION=5)
    write_river_and_clinics()
    write_depths()
    write_people(layers["buildings"])
    write_heat()
    write_wards(layers["census"])


if __name__ == "__main__":
    main()
