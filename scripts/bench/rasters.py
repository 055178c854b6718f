"""Rasters as they arrive, each beside the plainest form of the same job, in the data folder: rasters.py [NAME ...]."""

from __future__ import annotations

import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from compare import PEERS, describe
from measure import OUTPUT, Answer, ours, run_peer, seconds, watched
from rasterio.windows import Window

STORAGE = {"tiled": True, "compress": "deflate"}


def show(name: str, arguments: str, answer: Answer, plain: float | None, peer: str | None) -> float:
    time, memory = seconds(ours(arguments), runs=3), watched(ours(arguments))[1]
    answer.check()
    beside = describe("exactextract", run_peer(f"{PEERS} {peer} peer.parquet", 180), time) if peer else ""
    print(f"| {name} | {time:.2f} s | {f'{time / plain:.2f}x' if plain else ''} | {memory} MB | {beside} |", flush=True)
    return time


def write_tiles() -> None:
    """The world raster as 40 by 25 files, and a VRT of them."""
    Path("world").mkdir(exist_ok=True)
    with rasterio.open("world_30s.tif") as whole:
        width, height = whole.width // 40, whole.height // 25
        for column, row in np.ndindex(40, 25):
            window = Window(column * width, row * height, width, height)
            profile = whole.profile | {"width": width, "height": height, "transform": whole.window_transform(window)}
            with rasterio.open(f"world/{row:02}_{column:02}.tif", "w", **profile) as tile:
                tile.write(whole.read(window=window))
    seconds(f"gdalbuildvrt -q world.vrt {' '.join(sorted(map(str, Path('world').glob('*.tif'))))}")


def tiles() -> None:
    if not Path("world.vrt").exists():
        write_tiles()
    zonal, answer = "zonal countries.parquet -c v --stat sum,mean,max -r", Answer("v_sum", 36461543055.74432, 250, 1e-6)
    plain = show("One file", f"{zonal} world_30s.tif", answer, None, None)
    show("A folder of 1,000 tiles", f"{zonal} world", answer, plain, None)
    show("A VRT of them", f"{zonal} world.vrt", answer, plain, "exactextract_zonal countries.parquet world.vrt")


def write_like_people(name: str, values: np.ndarray, crs: int, transform: rasterio.Affine) -> None:
    shape = {"height": values.shape[0], "width": values.shape[1], "count": 1, "dtype": values.dtype}
    with rasterio.open(name, "w", crs=crs, transform=transform, **shape, **STORAGE) as out:
        out.write(values, 1)


def weights() -> None:
    """Every value is 1, so the weighted sum is the people in the counties, whatever the values' grid."""
    with rasterio.open("people_1km.tif") as people:
        same = people.transform
    grids = {
        "Weights on the same grid": ((3200, 4800), 5070, same, 1e-9),
        "On another grid": ((3450, 5200), 5070, rasterio.Affine(930, 0, -2_410_300, 0, -930, 3_304_700), 1e-6),
        "In another CRS": ((2808, 6372), 4326, rasterio.Affine(1 / 108, 0, -125, 0, -1 / 108, 50), 1e-3),
    }
    seconds(ours("zonal counties.parquet -r people_1km.tif -c v --stat sum"))
    total, plain = pd.read_parquet(OUTPUT, columns=["v_sum"]).v_sum.sum(), None
    for name, (shape, crs, transform, slack) in grids.items():
        write_like_people("ones.tif", np.ones(shape, "float32"), crs, transform)
        arguments = "zonal counties.parquet -r ones.tif -c v --stat sum --weights people_1km.tif"
        peer = None if plain else "exactextract_weighted counties.parquet ones.tif"
        time = show(name, arguments, Answer("v_sum", total, 3109, slack), plain, peer)
        plain = plain or time


def days() -> None:
    """3,000 zones of nine cells each; a cell's value is its day's number."""
    count, (height, width) = 3650, (150, 180)
    if not Path("days.tif").exists():
        shape = {"height": height, "width": width, "count": count, "dtype": "float32", "interleave": "band"}
        transform = rasterio.Affine(0.1, 0, 0, 0, -0.1, 55)
        with rasterio.open("days.tif", "w", crs=4326, transform=transform, **shape, **STORAGE) as out:
            for day in range(1, count + 1):
                out.write(np.full((height, width), day, "float32"), day)
    row, column = np.divmod(np.arange(3000), 60)
    zones = shapely.box(0.3 * column, 54.7 - 0.3 * row, 0.3 * column + 0.3, 55 - 0.3 * row)
    gpd.GeoDataFrame({"id": np.arange(3000)}, geometry=zones, crs=4326).to_parquet("zones.parquet")
    answer = Answer("mean", 3000 * count * (count + 1) / 2, 3000 * count)
    arguments, peer = "zonal zones.parquet -r days.tif --long", "exactextract_means zones.parquet days.tif"
    show("`--long`, 3,000 zones by 3,650 days", arguments, answer, None, peer)


if __name__ == "__main__":
    for section in tiles, weights, days:
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
