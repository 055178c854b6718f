"""Times ogrcut beside its peers, in the data folder: compare.py [NAME ...]. Draws the fastest in peers.svg."""

from __future__ import annotations

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from measure import OUTPUT, Answer, PeerRun, ours, run_peer, seconds, watched

PEER_LIMIT = 180
PEERS = f"python {shlex.quote(str(Path(__file__).with_name('peers.py')))}"


@dataclass
class Workload:
    arguments: str
    answer: Answer
    peers: dict[str, str]
    peer_limit: float = PEER_LIMIT


def as_shapefile(name: str) -> None:
    if not Path(f"{name}.shp").exists():
        seconds(f"ogr2ogr {name}.shp {name}.gpkg")


def clip_to_one(source: str, country: str, answer: Answer) -> Workload:
    """Only topo-tools votes; the others are handed the winning country."""
    as_shapefile(source)
    as_shapefile(country)
    peers = {
        "topo-tools": f"topo-tools edge-clip {source}.parquet countries.parquet peer.parquet",
        "mapshaper": f"mapshaper {source}.shp -clip {country}.shp -o force peer.shp",
        "shapely": f"{PEERS} shapely_all {source}.parquet {country}.parquet peer.parquet",
    }
    return Workload(f"edge-clip {source}.parquet countries.parquet", answer, peers)


def against(arguments: str, answer: Answer, **peers: str) -> Workload:
    datasets = [word for word in arguments.split() if word.endswith((".parquet", ".tif"))]
    source, other = datasets[0], datasets[-1]
    commands = {
        name: f"{PEERS} {job} {OUTPUT if job == 'rewrite' else source} {other} peer.parquet"
        for name, job in peers.items()
    }
    return Workload(arguments, answer, commands)


def add_mapshaper(work: Workload, commands: str, *layers: str) -> None:
    """It reads and writes Shapefiles, its fastest format."""
    for name in layers:
        as_shapefile(name)
    files = " ".join(f"{name}.shp" for name in layers)
    work.peers["mapshaper"] = f"mapshaper-xl -i {files} combine-files {commands} -o force peer.shp"


def against_topo_tools(arguments: str, rows: int, area: float) -> Workload:
    peers = {"topo-tools": f"topo-tools edge-{arguments.removeprefix('edge-')} peer.parquet"}
    return Workload(arguments, Answer("area", area, rows, is_coverage=True), peers, peer_limit=1200)


def of_parcels() -> dict[str, Workload]:
    """SedonaDB's part is always the intersection, which is the least of these jobs."""
    shared, whole, both = 4783499100.391396, 4900049451.073401, "parcels.parquet fields.parquet"
    pairs = {
        "overlay": (f"overlay {both}", Answer("area", shared, 2072952, row_slack=1e-4)),
        "union": (f"overlay {both} --how union", Answer("area", 5016599801.499308, 2097798, row_slack=1e-4)),
        "mask": (f"clip {both}", Answer("area", shared, 479118)),
        "transfer": (f"transfer {both} --sum people --fields id", Answer("people", 11719520.14238511, 490000, 1e-6)),
    }
    jobs = {name: against(*job, SedonaDB="sedona_all") for name, job in pairs.items()}
    jobs["stitch"] = against("stitch surveyed.parquet --gap-width 2m", Answer("area", whole, 490000), rewrite="rewrite")
    jobs["dissolve"] = against("dissolve parcels.parquet --group-by district --sum people", Answer("area", whole, 784))
    jobs["simplify"] = against("simplify parcels.parquet --tolerance 10", Answer("area", whole, 490000, 1e-4))
    add_mapshaper(jobs["dissolve"], "-dissolve district sum-fields=people", "parcels")
    add_mapshaper(jobs["simplify"], "-simplify dp interval=10", "parcels")
    return {f"{name}-parcels": job for name, job in jobs.items()}


def of_proximity_and_cells() -> dict[str, Workload]:
    grid = "--transform 5 0 464990 0 -5 4535010 --width 14004 --height 14004"
    return {
        "buffer-rivers": against(
            "buffer rivers.parquet --distance 500m", Answer("area", 136.8489, 23402, 1e-2), shapely="shapely_buffer"
        ),
        "buffer-merge": against(
            "buffer stops.parquet --distance 800m --merge", Answer("area", 5.61124, 1, 1e-2), shapely="shapely_merged"
        ),
        "join-nearest": against(
            "join buildings.parquet rivers.parquet --nearest",
            Answer("distance_m", 3.23819e10, 1_000_000, 5e-3),
            geopandas="geopandas_nearest",
        ),
        "join-count": against(
            "join counties.parquet buildings.parquet --count", Answer("count", 997525, 3109), SedonaDB="sedona_count"
        ),
        "polygonize": against("polygonize land_cover.tif", Answer("area", 5.76e10, 112920), rasterio="gdal_polygonize"),
        "rasterize": against(
            f"rasterize parcels.parquet --value people {grid}",
            Answer("cells", 4802057632, 196002206, 1e-5, 1e-5),
            rasterio="gdal_rasterize",
        ),
    }


def workloads() -> dict[str, Workload]:
    # Rows may differ a little where tools have other rules for touching and rounding.
    rivers, counties = 13250.064911678865, 819.8467640116908
    all_of_them = {
        "clip-coast": clip_to_one("units", "canada", Answer("area", 1696.482005446351, 4392)),
        "clip-counties": clip_to_one("counties", "usa", Answer("area", 818.1545682786079, 3109)),
        "clip-many": against(
            "clip buildings.parquet counties.parquet --assign all",
            Answer("area", 2.4666537819984784, 997525),
            DuckDB="duckdb_all",
            shapely="shapely_all",
        ),
        "clip-lines": against(
            "clip rivers.parquet countries.parquet --assign all",
            Answer("length", 13244.521125878357, 24994, 1e-5, 2e-4),
            shapely="shapely_all",
        ),
        "grid-lines": against(
            "grid rivers.parquet --raster world_30s.tif --attribute",
            Answer("length", rivers, 2005366, row_slack=2e-3),
            rewrite="rewrite",
        ),
        "grid-polygons": against(
            "grid counties.parquet --raster conus_1m.tif --attribute",
            Answer("area", counties, 3199742, row_slack=2e-3),
            rewrite="rewrite",
        ),
        "split-polygons": against(
            "split counties.parquet rivers.parquet",
            Answer("area", counties, 10001, row_slack=5e-3),
            shapely="shapely_split",
        ),
        "split-lines": against(
            "split rivers.parquet countries.parquet",
            Answer("length", rivers, 40740, row_slack=5e-3),
            shapely="shapely_split",
        ),
        "match-state": against_topo_tools("edge-match virginia.gpkg virginia_overlay.gpkg", 134, 28.946317395731718),
        "match-nation": against_topo_tools("match counties.parquet mainland.parquet", 3109, 836.5995184347686),
        "match-many": against(
            "match counties.parquet states.parquet --assign many",
            Answer("area", 819.8312057434277, 3109, is_coverage=True),
            rewrite="rewrite",
        ),
        "stitch-counties": against_topo_tools("stitch counties.parquet", 3109, counties),
        "stitch-ragged": against(
            "stitch ragged.parquet --gap-width 0.01",
            Answer("area", 819.8591122948642, 3109, 1e-5, is_coverage=True),
            GEOS="geos_clean",
        ),
        "grid-measure": against(
            "grid counties.parquet --raster conus_1m.tif --attribute --measure",
            Answer("area_m2", 7806094772831.387, 3199742, 1e-6, 2e-3),
            rewrite="rewrite",
        ),
        "overlay-union": against(
            "overlay counties.parquet hexagons.parquet --how union",
            Answer("area", 1545.699461182542, 87238, row_slack=2e-3),
            geopandas="geopandas_union",
        ),
        "flatten": against(
            "flatten ranges.parquet",
            Answer("area", 3809.8200315778795, 591940, row_slack=1e-4),
            shapely="shapely_partition",
        ),
        "zonal": against(
            "zonal countries.parquet --raster world_30s.tif --column v --stat sum,mean,max",
            Answer("v_sum", 36461543055.74432, 250, 1e-6),
            exactextract="exactextract_zonal",
        ),
        "zonal-foreign": against(
            "zonal hexagons.parquet --raster people_1km.tif --column v --stat sum",
            Answer("v_sum", 416186182.7917516, 59494, 1e-5),
            exactextract="exactextract_zonal",
        ),
        "extend-coast": against(
            "extend norway.parquet --distance 12nmi",
            Answer("area", 97.15262934046577, 1, 2e-3),
            shapely="shapely_waters",
        ),
        "change-counties": Workload(
            "change counties.parquet ragged.parquet",
            Answer("area", 818.6489399409559, 3109),
            {"topo-tools": "topo-tools change counties.parquet ragged.parquet peer.parquet"},
        ),
        **of_parcels(),
        **of_proximity_and_cells(),
    }
    add_mapshaper(all_of_them["stitch-counties"], "-clean", "counties")
    add_mapshaper(all_of_them["stitch-ragged"], "-clean", "ragged")
    add_mapshaper(all_of_them["overlay-union"], "-union", "counties", "hexagons")
    add_mapshaper(all_of_them["flatten"], "-mosaic", "ranges")
    return all_of_them


def draw(times: dict[str, dict[str, float]]) -> None:
    bars = [
        (f"{name}: {tool}", time, tool == "ogrcut") for name, tools in times.items() for tool, time in tools.items()
    ]
    figure = Figure(figsize=(8, 0.8 + 0.22 * len(bars)), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f78b4" if is_ours else "#b8bec6" for _, _, is_ours in bars]
    lengths = [time for _, time, _ in bars]
    drawn = axes.barh([bar[0] for bar in bars], lengths, color=colours)
    axes.bar_label(drawn, [f" {time:.2f}" for time in lengths])
    axes.set(xscale="log", xlim=(0.1, 3 * max(lengths)), ylim=(len(bars) - 0.4, -0.6), xlabel="seconds (log scale)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig("peers.svg", metadata={"Date": None})


def describe(peer: str, run: PeerRun, our_seconds: float) -> str:
    if run.unfinished:
        return f"{peer} {run.unfinished} after {run.seconds:.0f} s"
    return f"{peer} {run.seconds:.1f} s ({run.seconds / our_seconds:.1f}x)"


def main(names: list[str]) -> None:
    times = {}
    known: dict[str, PeerRun] = {}
    for name, work in workloads().items():
        if names and name not in names:
            continue
        time, memory = seconds(ours(work.arguments), runs=5), watched(ours(work.arguments))[1]
        work.answer.check()
        theirs = {}
        for peer, command in work.peers.items():
            Path("peer.parquet").unlink(missing_ok=True)
            if peer == "rewrite" or command not in known:
                known[command] = run_peer(command, work.peer_limit)
            theirs[peer] = known[command]
        told = ", ".join(describe(peer, run, time) for peer, run in theirs.items())
        print(f"| `{name}` | {time:.2f} s | {memory} MB | {told} |", flush=True)
        times[name] = {"ogrcut": time}
        finished = {peer: run.seconds for peer, run in theirs.items() if not run.unfinished}
        times[name].update(sorted(finished.items(), key=lambda each: each[1])[:1])
    draw(times)


if __name__ == "__main__":
    main(sys.argv[1:])
