"""Inputs for the scale benchmark: many copies of a layer, and hard shapes of any size with known answers."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pyarrow.parquet as pq
import shapely
from measure import Answer
from workloads import CONUS

SPAN = 1e5


def copies(name: str, count: int) -> str:
    path = f"{name}_x{count}.parquet"
    if not Path(path).exists():
        table = pq.read_table(f"{name}.parquet")
        with pq.ParquetWriter("unfinished.parquet", table.schema) as writer:
            for _ in range(count):
                writer.write_table(table, row_group_size=65536)
        Path("unfinished.parquet").rename(path)
    return path


def save(name: str, shapes: Any) -> str:
    gpd.GeoDataFrame(geometry=list(shapes), crs=3857).to_parquet(f"{name}.parquet", row_group_size=65536)
    return f"{name}.parquet"


def squares(count: int, start: float = 0, end: float = 1) -> Any:
    """About `count` boxes, each from `start` to `end` of its cell in a grid over the whole span."""
    across = round(count**0.5)
    i, j = (index.ravel() for index in np.mgrid[:across, :across])
    return shapely.box(*(SPAN / across * (index + share) for share in (start, end) for index in (i, j)))


def island(vertices: int) -> shapely.Polygon:
    """A coast with bays at three scales."""
    angle = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    radius = SPAN * (0.4 + 0.05 * np.sin(7 * angle) + 0.01 * np.sin(131 * angle) + 0.001 * np.sin(2003 * angle))
    return shapely.Polygon(SPAN / 2 + np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1))


def long_coast(size: int) -> tuple[str, Answer]:
    land = island(size)
    return f"clip {save('a', squares(10_000))} {save('b', [land])} --assign all", Answer("area", land.area)


def many_holes(size: int) -> tuple[str, Answer]:
    land = shapely.Polygon(shapely.box(0, 0, SPAN, SPAN).exterior, shapely.boundary(squares(size, 0.21, 0.73)))
    return f"clip {save('a', squares(10_000))} {save('b', [land])}", Answer("area", land.area)


def large_mask(size: int) -> tuple[str, Answer]:
    """Pairs of boxes that overlap, under a few large features."""
    mask = [*squares(size // 2, 0.1, 0.5), *squares(size // 2, 0.3, 0.7)]
    return f"clip {save('a', squares(9))} {save('b', mask)} --assign union", Answer("area", 0.28 * SPAN**2)


def many_fids(size: int) -> tuple[str, Answer]:
    """Each feature lies mostly in one overlay feature, and partly in three others."""
    wards, districts = squares(size, 0.25, 1.25), squares(size)
    return f"clip {save('a', wards)} {save('b', districts)} --assign many", Answer(
        "area", 0.75**2 * SPAN**2, len(wards)
    )


def large_feature(command: str, size: int) -> tuple[str, Answer]:
    land, cells = island(size), save("b", squares(2500))
    rest = {"clip": f"{cells} --assign all", "grid": "--cell-size 200", "split": cells}[command]
    return f"{command} {save('a', [land])} {rest}", Answer("area", land.area)


def many_cells(size: int) -> tuple[str, Answer]:
    land = island(1000)
    return f"grid {save('a', [land])} --cell-size {(land.area / size) ** 0.5}", Answer("area", land.area)


def dense_wards(command: str, size: int) -> tuple[str, Answer]:
    """Wards of 400 vertices with wavy borders, which `match` fits to a square that they miss by a little."""
    count = size // 400
    side = SPAN / round(count**0.5)
    wards = shapely.segmentize(squares(count), side / 99.5)
    wards = shapely.transform(wards, lambda xy: xy.round(6) + 0.01 * side * np.sin(xy.round(6)[:, ::-1] * 40 / side))
    if command == "stitch":
        return f"stitch {save('a', wards)}", Answer("area", shapely.area(wards).sum(), len(wards), is_coverage=True)
    return f"match {save('a', wards)} {save('b', squares(1))}", Answer("area", SPAN**2, len(wards), is_coverage=True)


def many_groups(size: int) -> tuple[str, Answer]:
    """Two small wards in each district."""
    wards = [*squares(size, 0.1, 0.4), *squares(size, 0.5, 0.8)]
    answer = Answer("area", SPAN**2, len(wards), is_coverage=True)
    return f"match {save('a', wards)} {save('b', squares(size))} --assign many --max-distance all", answer


def many_islands(size: int) -> tuple[str, Answer]:
    """An archipelago, and a neighbour beside it, fitted to a square around both."""
    wards = [shapely.multipolygons(squares(size, 0.2, 0.7)), shapely.box(1.01 * SPAN, 0, 1.1 * SPAN, SPAN)]
    land = shapely.box(0, 0, 1.2 * SPAN, SPAN)
    answer = Answer("area", land.area, 2, is_coverage=True)
    return f"match {save('a', wards)} {save('b', [land])} --max-distance all", answer


def cells_under_buildings() -> float:
    """How many cells of conus_1m.tif the buildings cover."""
    buildings = gpd.read_parquet("buildings.parquet").geometry.to_numpy()
    return float(shapely.area(shapely.clip_by_rect(buildings, *CONUS)).sum()) * 3600


def rasters(count: int) -> str:
    """The flags for that many copies of conus_1m.tif."""
    for number in range(count):
        shutil.copyfile("conus_1m.tif", f"v_{number}.tif")
    return " ".join(f"-r v_{number}.tif" for number in range(count))
