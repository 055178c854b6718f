"""Times the Python package beside geopandas, frame to frame and conversion included, in the data folder."""

import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import geopandas as gpd
import ogrcut
import shapely


def timed(work: Callable[[], Any], runs: int) -> tuple[float, Any]:
    """The median time, and the result."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def compare(name: str, ours: Callable[[], ogrcut.Result], theirs: Callable[[], Any], runs: tuple[int, int]) -> None:
    our_time, our_frame = timed(lambda: ours().to_geopandas(), runs[0])
    their_time, their_frame = timed(theirs, runs[1])
    found, wanted = (shapely.area(frame.geometry.to_numpy()).sum() for frame in (our_frame, their_frame))
    if not math.isclose(found, wanted, rel_tol=1e-9):
        sys.exit(f"WRONG: {name} has the area {found}, and geopandas {wanted}")
    print(f"| {name} | {our_time:.3f} s | {their_time:.3f} s ({their_time / our_time:.1f}x) |", flush=True)


def main() -> None:
    counties, usa, hexagons = (gpd.read_parquet(f"{name}.parquet") for name in ("counties", "usa", "hexagons"))
    ten, around = counties[:10], shapely.box(*counties[:10].total_bounds + (-1, -1, 1, 1))
    compare(
        "`clip` the counties to the coast",
        lambda: ogrcut.clip(counties, usa, assign="mask"),
        lambda: gpd.clip(counties, usa),
        (5, 1),
    )
    hows: list[Literal["intersection", "union"]] = ["intersection", "union"]
    for how in hows:
        compare(
            f"`overlay` them with hexagons, {how}",
            partial(ogrcut.overlay, counties, hexagons, how=how),
            partial(counties.overlay, hexagons, how, keep_geom_type=True),
            (5, 1),
        )
    compare(
        "`clip` ten counties, with no worker", lambda: ogrcut.clip(ten, around), lambda: gpd.clip(ten, around), (50, 50)
    )
    compare(
        "`overlay` ten counties",
        lambda: ogrcut.overlay(ten, ten),
        lambda: ten.overlay(ten, keep_geom_type=True),
        (50, 50),
    )


if __name__ == "__main__":
    main()
