"""How time and memory grow, in the data folder: scale.py [SECTION ...]. The last lines name the sections."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas as gpd
import pyogrio
import shapely
import shapes
from cadastre import write_outline, write_parcels
from compare import PEERS, workloads
from measure import OUTPUT, Answer, ours, seconds, watched

HARD: dict[str, tuple[Callable[[int], tuple[str, Answer]], int]] = {
    "overlay of one polygon, vertices": (shapes.long_coast, 5_000_000),
    "overlay of one polygon, holes": (shapes.many_holes, 100_000),
    "mask, polygons": (shapes.large_mask, 100_000),
    "`many`, overlay FIDs": (shapes.many_fids, 50_000),
    **{
        f"`{job}` of one feature, vertices": (partial(shapes.large_feature, job), 1_000_000)
        for job in ("clip", "grid", "split")
    },
    "`grid` of one polygon, cells": (shapes.many_cells, 50_000_000),
    "`stitch`, vertices": (partial(shapes.dense_wards, "stitch"), 8_000_000),
    "`match`, vertices": (partial(shapes.dense_wards, "match"), 8_000_000),
    "`match`, groups": (shapes.many_groups, 50_000),
    "`match`, islands of one feature": (shapes.many_islands, 100_000),
}


def checked(arguments: str, answer: Answer) -> tuple[float, int]:
    figures = watched(ours(arguments))
    answer.check()
    return figures


def show_growth(name: str, small: tuple[float, int], large: tuple[float, int]) -> None:
    time, memory = (f"{large[at] / small[at]:.2f}x" for at in (0, 1))
    print(f"| {name} | {large[0]:.1f} s | {time} | {large[1]} MB | {memory} |", flush=True)


def hard() -> None:
    """Each shape, against the same at a tenth of the size."""
    for name, (make, size) in HARD.items():
        show_growth(f"{name}: {size:,}", checked(*make(size // 10)), checked(*make(size)))


def tenfold() -> None:
    for name in "clip-many", "clip-lines", "grid-lines", "split-lines":
        work = workloads()[name]
        source = work.arguments.split()[1]
        larger = work.arguments.replace(source, shapes.copies(Path(source).stem, 10))
        show_growth(
            f"`{name}`",
            sorted(watched(ours(work.arguments)) for _ in range(3))[1],
            checked(larger, work.answer.times(10)),
        )


def answers() -> None:
    """The streaming commands on the buildings and on ten times as many; and many rasters of one grid."""
    inside = workloads()["clip-many"].answer
    for command, rest, answer in [
        (
            "zonal",
            "-r conus_1m.tif -c v --stat count",
            Answer("v_count", shapes.cells_under_buildings(), 1_000_000, 1e-6),
        ),
        ("transfer", "counties.parquet --measure", Answer("count", inside.rows or 0)),
        ("overlay", "counties.parquet", inside),
    ]:
        small = checked(f"{command} buildings.parquet {rest}", answer)
        print(f"| `{command}` of 1M buildings | {small[0]:.1f} s | | {small[1]} MB | |")
        show_growth("of 10M", small, checked(f"{command} {shapes.copies('buildings', 10)} {rest}", answer.times(10)))
    cells = Answer("v_0_count", workloads()["grid-polygons"].answer.total * 3600)
    one, fifty = (checked(f"zonal counties.parquet {shapes.rasters(count)} --stat count", cells) for count in (1, 50))
    show_growth("`zonal` of the counties on 50 rasters, against one", one, fifty)


def huge() -> None:
    source, clip = shapes.copies("buildings", 50), workloads()["clip-many"].answer.times(50)
    whole = Answer("area", 50 * pyogrio.read_dataframe("buildings.gpkg").set_crs(3857, allow_override=True).area.sum())
    for command, rest, answer in [
        ("clip", "counties.parquet --assign all", clip),
        ("grid", "-r conus_1m.tif -a", whole),
        ("split", "rivers.parquet", whole),
    ]:
        time, memory = checked(f"{command} {source} {rest} --memory 512M", answer)
        print(f"| `{command}` of {Path(source).stat().st_size / 1e9:.1f} GB | {time:.0f} s | {memory} MB |", flush=True)


def threads() -> None:
    for name in "clip-coast", "grid-polygons":
        work, times = workloads()[name], []
        for count in 1, 2:
            times.append(seconds(ours(f"{work.arguments} --threads {count}"), runs=5))
            work.answer.check()
        one, two = times
        print(f"| `{name}` | one thread {one:.2f} s | two {two:.2f} s | {one / two:.2f}x |", flush=True)


def cadastre() -> None:
    """Ten times the parcels, which is 100M vertices, in 1 GB."""
    side, large = 2214, Path("large")
    large.mkdir(exist_ok=True)
    for name in "parcels", "fields", "surveyed":
        if not (large / f"{name}.parquet").exists():
            write_parcels(large, name, side)
    write_outline(Path(), 700)
    write_outline(large, side)
    for job in [
        "match {0}/parcels.parquet {0}/square.parquet",
        "stitch {0}/surveyed.parquet --gap-width 2m",
        "dissolve {0}/parcels.parquet --group-by district",
        "simplify {0}/parcels.parquet --tolerance 10",
        "overlay {0}/parcels.parquet {0}/fields.parquet --how identity",
    ]:
        usual, tenfold = (
            checked(f"{job.format(folder)} --memory 1G", Answer("area", count**2 * 1e4, total_slack=1e-4))
            for folder, count in [(".", 700), (large, side)]
        )
        show_growth(f"`{job.split()[0]}` of 100M vertices, `--memory 1G`", usual, tenfold)


def waters() -> None:
    """Around all countries. The result must be a valid coverage, and hold the land."""
    land = shapely.point_on_surface(gpd.read_parquet("countries.parquet").geometry.to_numpy())
    for distance in "12nmi", "200nmi":
        time, memory = watched(ours(f"extend countries.parquet --distance {distance}"))
        result = gpd.read_parquet(OUTPUT).geometry.to_numpy()
        holds_the_land = len(set(shapely.STRtree(land).query(result, predicate="intersects")[1])) == len(land)
        if not (holds_the_land and shapely.is_valid(result).all() and shapely.coverage_is_valid(result)):
            sys.exit("WRONG: no valid coverage of the land")
        print(f"| `extend` 250 countries by {distance} | {time:.1f} s | | {memory} MB | |", flush=True)


def formats() -> None:
    """`clip-many` in other formats, against a plain copy."""
    for kind in "gpkg", "geojson":
        out, copy = Path(f"out.{kind}"), Path(f"copy.{kind}")
        command = f"ogrcut clip buildings.{kind} counties.gpkg {out} --assign all --quiet"
        out.unlink(missing_ok=True)
        copy.unlink(missing_ok=True)
        memory = watched(command)[1]
        out.unlink()
        time, peer = seconds(command), seconds(f"{PEERS} gdal_copy buildings.{kind} - {copy}")
        areas = shapely.area(pyogrio.read_dataframe(out, layer="out").geometry.to_numpy())
        workloads()["clip-many"].answer.require(len(areas), areas.sum())
        print(f"| `clip-{kind}` | {time:.2f} s | {memory} MB | GDAL's plain copy {peer:.1f} s ({peer / time:.1f}x) |")


def small() -> None:
    maine = Path(__file__).parents[2] / "data/maine"
    sample = f"ogrcut match '{maine}/original.gpkg' '{maine}/outline.gpkg' maine.gpkg --overwrite"
    print(f"| the Maine sample | {seconds(sample, runs=9):.2f} s |", flush=True)


if __name__ == "__main__":
    for section in hard, tenfold, answers, huge, cadastre, waters, threads, formats, small:
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            print(f"\n{section.__name__}", flush=True)
            section()
