"""Invented parcels in UTM: a coverage of hectares with 20 corners each, of any size."""

import json
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyarrow.parquet as pq
import shapely


def parcels(side: int, columns: range, turn: float, is_faulty: bool) -> gpd.GeoDataFrame:
    """Some columns of side² parcels. If faulty, one in 97 has a corner out of place."""
    step = np.arange(5)
    across, up = np.r_[step, [5] * 5, 5 - step, [0] * 6], np.r_[[0] * 5, step, [5] * 5, 5 - step, 0]
    number = np.arange(columns.start * side, columns.stop * side)
    i, j = np.divmod(number, side)
    x, y = 5 * i[:, None] + across, 5 * j[:, None] + up
    noise = [(x * x * 7919 + y * y * 104729 + x * y * 1009) % 601, (x * x * 6101 + y * y * 7207 + x * y * 3571) % 599]
    xy = 20.0 * np.stack([x, y], axis=-1) + (np.stack(noise, axis=-1) - 300) / 50
    if is_faulty:
        faulty = (number % 97 == 0) & (j > 0)
        xy[faulty, 2, 1] += np.where(number % 3, 0.5, -0.5)[faulty]
    turning = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    shapes = shapely.polygons(((xy - 50 * side) @ turning + (500_000, 4_500_000)).round(3))
    attributes = {"id": number + 1, "district": i // 25 * 1000 + j // 25, "people": number % 50}
    return gpd.GeoDataFrame(attributes, geometry=shapes, crs=32618)


def write_parcels(folder: Path, name: str, side: int) -> None:
    """`parcels`; `fields`, which are those turned a little; or `surveyed`, which have faults. A strip at a time."""
    path, strip = folder / f"{name}.parquet", folder / f"{name}.part"
    writer = None
    for start in range(0, side, 100):
        columns = range(start, min(start + 100, side))
        parcels(side, columns, 0.05 * (name == "fields"), name == "surveyed").to_parquet(strip, index=False)
        table = pq.read_table(strip)
        geo = json.loads(table.schema.metadata[b"geo"])
        del geo["columns"]["geometry"]["bbox"]
        writer = writer or pq.ParquetWriter(path, table.schema.with_metadata({"geo": json.dumps(geo)}))
        writer.write_table(table, row_group_size=65536)
    if writer:
        writer.close()
    strip.unlink()


def write_outline(folder: Path, side: int) -> None:
    """The square that side² parcels nearly fill."""
    square = shapely.Point(500_000, 4_500_000).buffer(50 * side, cap_style="square")
    gpd.GeoDataFrame(geometry=[square], crs=32618).to_parquet(folder / "square.parquet")
