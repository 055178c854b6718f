"""A Dask frame gives the rows of a single run."""

import contextlib
import os
import warnings
from pathlib import Path

import dask
import dask_geopandas
import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import shapely
import xarray
from distributed import Client
from samples import COUNTIES, scratch, write_raster  # noqa: F401

import ogrcut

pytestmark = pytest.mark.filterwarnings("ignore::ogrcut.OgrcutWarning")
ZONES = gpd.GeoDataFrame(
    {"zone": ["west", "east", "far"], "code": [7, 8, 9]},
    geometry=[shapely.box(0, 40, 2.5, 45), shapely.box(2.5, 40, 5, 43.5), shapely.box(20, 20, 21, 21)],
    crs=4326,
    index=[30, 10, 20],
)


@pytest.fixture(autouse=True)
def in_this_process(scratch):  # noqa: F811
    write_raster("r.tif", np.arange(100).reshape(10, 10) % 13, west=0, north=45, size=0.45)
    write_raster("people.tif", np.arange(36).reshape(6, 6), west=0, north=46)
    with dask.config.set(scheduler="sync"):
        yield


@contextlib.contextmanager
def cluster():
    with (
        dask.config.set(scheduler=None),
        Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client,
    ):
        yield client


def layer(kind="polygons", crs=4326):
    """Sixty features in rows of six, some off the zones and the raster, with nulls in keys and numbers."""
    x, y = np.arange(60) % 6, 40 + np.arange(60) // 6 * 0.5
    shapes = {
        "polygons": shapely.box(x, y, x + 1, y + 0.5),
        "lines": shapely.linestrings(np.stack([x, y, x + 1, y + 0.5 * (x % 2)], axis=1).reshape(-1, 2, 2)),
        "points": shapely.points(x * 0.5, y + 0.1),
    }
    random = np.random.default_rng(4)
    columns = {
        "use": pd.array(random.choice(["farm", "shop", "home", None], 60), "str"),
        "row": np.arange(60) // 6,
        "floor": np.arange(60) // 12,
        "people": random.integers(0, 99, 60),
        "rate": np.where((x > 2) & (y < 43), np.nan, random.random(60)),
    }
    return gpd.GeoDataFrame(columns, geometry=shapes[kind], crs=crs, index=np.arange(60) + 100)


def in_parts(frame):
    """Thirteen partitions, so that a tree has two levels. The first and two others are empty."""
    padded = pd.concat([frame.iloc[:5].set_axis(pd.Index(range(5), name=frame.index.name)), frame])
    whole = dask_geopandas.from_geopandas(padded, chunksize=5)
    return whole.map_partitions(lambda part: part[is_kept(part)])


def is_kept(frame):
    return (frame.index >= 100) & ((frame.index < 120) | (frame.index >= 130))


def assert_same(found, wanted, *, keeps_index=True, exact_shapes=True):
    if not keeps_index:
        found, wanted = found.reset_index(drop=True), wanted.reset_index(drop=True)
    assert type(found) is type(wanted) and list(found.columns) == list(wanted.columns)
    if isinstance(wanted, gpd.GeoDataFrame):
        assert found.crs == wanted.crs
        ours, theirs = (each.geometry if exact_shapes else each.normalize() for each in (found, wanted))
        assert list(ours.to_wkb()) == list(theirs.to_wkb())
        found, wanted = (pd.DataFrame(each.drop(columns="geometry")) for each in (found, wanted))
    pd.testing.assert_frame_equal(found, wanted, rtol=1e-9, atol=1e-9, check_index_type=False)


def both(command, frame, *layers, **keywords):
    lazy = command(in_parts(frame), *layers, **keywords)
    found = lazy.compute()
    assert list(lazy.columns) == list(found.columns)
    return found, command(in_parts(frame).compute(), *layers, **keywords).to_geopandas()


@pytest.mark.parametrize("kind", ["polygons", "lines", "points"])
@pytest.mark.parametrize(
    ("command", "layers", "keywords"),
    [
        ("clip", [ZONES], {"measure": True}),
        ("clip", [shapely.box(0, 44, 2, 46)], {}),
        ("clip", [ZONES[1:]], {"erase": True, "where": "people > 20"}),
        ("clip", [ZONES], {"carry_column": "zone", "keep_whole": True}),
        ("overlay", [ZONES], {"share": "people"}),
        ("overlay", [ZONES.to_crs(3857)], {"how": "identity"}),
        ("split", [ZONES], {}),
        ("grid", [], {"cell_size": 0.4}),
        ("grid", [], {"raster": "r.tif", "attribute": True, "measure": True}),
        ("zonal", [], {"raster": "r.tif", "stat": ["mean", "median"], "above": 3}),
        ("zonal", [], {"raster": ["r.tif", "people.tif"], "long": True}),
        ("labels", [], {}),
    ],
)
def test_commands_that_stream(kind, command, layers, keywords):
    found, wanted = both(getattr(ogrcut, command), layer(kind), *layers, **keywords)
    assert len(wanted)
    assert_same(found, wanted, keeps_index=command != "overlay" and "long" not in keywords)


@pytest.mark.parametrize("kind", ["polygons", "lines", "points"])
@pytest.mark.parametrize(
    "keywords",
    [
        {"sum": ["people", "rate"], "mean": ["rate", "row"], "majority": ["use", "floor"], "measure": True},
        {"sum": "people", "mean": "rate", "round": True, "preserve_total": True, "min_share": 0.1},
        {"sum": "people", "weights": "people.tif", "where": "row > 2"},
        {"mean": "people"},
    ],
)
def test_transfer(kind, keywords):
    assert_same(*both(ogrcut.transfer, layer(kind), ZONES, **keywords))


@pytest.mark.parametrize("kind", ["polygons", "lines", "points"])
@pytest.mark.parametrize(
    "keywords",
    [
        {"group_by": "row", "sum": ["people", "rate"], "mean": "rate", "measure": True},
        {"group_by": ["use", "floor"], "mean": "people", "fields": [], "where": "people > 9"},
        {"sum": "people", "output_crs": 3857},
    ],
)
def test_dissolve(kind, keywords):
    assert_same(*both(ogrcut.dissolve, layer(kind), **keywords), exact_shapes=False)


@pytest.mark.parametrize("kind", ["polygons", "lines", "points"])
@pytest.mark.parametrize(
    "keywords",
    [
        {"group_by": "use", "stat": ["stdev", "mean", "count", "sum", "min", "max"], "above": [3, 9], "equal": 2},
        {"group_by": ["use", "floor"], "weights": "people.tif", "above": 3},
        {"group_by": "floor", "raster": ["r.tif", "people.tif"], "long": True, "cell_weight": "fraction"},
        {"group_by": "row", "raster": ["r.tif", "people.tif"]},
        {"group_by": "use", "stat": ["median", "majority", "coverage", "mean"]},
    ],
)
def test_zonal_by_group(kind, keywords):
    assert_same(*both(ogrcut.zonal, layer(kind), **{"raster": "r.tif", **keywords}))


def test_categories_reach_the_result():
    found, wanted = both(ogrcut.transfer, layer().astype({"use": "category"}), ZONES, majority="use")
    assert list(found.use[:2]) == list(wanted.use[:2]) and list(found.use.isna()) == [False, False, True]
    found, wanted = both(ogrcut.overlay, layer(), ZONES.astype({"zone": "category"}))
    assert list(found.zone) == list(wanted.zone) and found.zone.dtype == "category"


def test_missing_and_invalid_shapes_and_a_named_index():
    frame = layer().rename_axis("key").assign(parent=5, features=1)
    frame.loc[[101, 133], "geometry"] = None
    frame.loc[140, "geometry"] = shapely.Polygon([(0, 41), (1, 42), (1, 41), (0, 42)])
    assert_same(*both(ogrcut.grid, frame, cell_size=0.7))
    assert_same(*both(ogrcut.transfer, frame, ZONES, sum="people", mean="rate"))
    assert_same(*both(ogrcut.dissolve, frame, group_by="use", sum="people", mean="rate"), exact_shapes=False)


def test_layers_with_no_crs_and_frames_with_no_rows():
    zones = ZONES.set_crs(None, allow_override=True)
    assert_same(*both(ogrcut.transfer, layer(crs=None), zones, sum="rate", mean="people", majority="use"))
    assert_same(*both(ogrcut.dissolve, layer(crs=None), group_by="use", mean="rate"), exact_shapes=False)
    empty = in_parts(layer()).query("people < 0")
    assert len(ogrcut.overlay(empty, ZONES).compute()) == len(ogrcut.dissolve(empty, group_by="use").compute()) == 0
    assert len(ogrcut.zonal(empty, raster="r.tif", group_by="use").compute()) == 0
    assert list(ogrcut.transfer(empty, ZONES, sum="people").compute().people) == [0, 0, 0]


def test_a_call_reads_nothing():
    def unreadable(part):
        raise OSError("read too soon")

    parts = in_parts(layer())
    parts = parts.map_partitions(unreadable, meta=parts._meta)
    for lazy in (
        ogrcut.overlay(parts, ZONES),
        ogrcut.transfer(parts, ZONES, sum="people"),
        ogrcut.dissolve(parts, group_by="use", fields=[]),
        ogrcut.zonal(parts, raster="r.tif", group_by="use"),
    ):
        with pytest.raises(OSError, match="read too soon"):
            lazy.compute()


def test_what_cannot_be_spread_says_so():
    parts = in_parts(layer())
    for call in (
        lambda: ogrcut.stitch(parts),
        lambda: ogrcut.change(parts, ZONES),
        lambda: ogrcut.clip(parts, ZONES, assign="one"),
        lambda: ogrcut.overlay(parts, ZONES, how="union"),
        lambda: ogrcut.zonal(parts, raster="r.tif", equal="all"),
        lambda: ogrcut.split(parts, ZONES, nearest=True),
    ):
        with pytest.raises(ValueError, match="cannot be spread over a Dask frame"):
            call()
    for first in parts, ZONES:
        with pytest.raises(ValueError, match=r"overlay.*call compute\(\)"):
            ogrcut.clip(first, parts)
    with pytest.raises(ValueError, match="needs an extent"):
        ogrcut.grid(parts, cell_size="1km")
    with pytest.raises(ogrcut.Error, match="nothing.tif"):
        ogrcut.zonal(parts, raster="nothing.tif")


@pytest.mark.parametrize(
    ("command", "layers", "keywords"),
    [
        *(("overlay", [ZONES], {"how": how}) for how in ("symmetric_difference", "SymDiff", "Union", ["union"])),
        ("clip", [ZONES], {"assign": "ONE"}),
        ("labels", [], {"where": "FID < 3"}),
        ("zonal", [], {"raster": "r.tif", "equal": ["3", "All"]}),
        ("zonal", [], {"raster": "r.tif", "equal": iter(["all"])}),
    ],
)
def test_what_cannot_be_spread_is_refused_in_any_spelling(command, layers, keywords):
    with pytest.raises(ValueError, match="cannot be spread over a Dask frame"):
        getattr(ogrcut, command)(in_parts(layer()), *layers, **keywords)


@pytest.mark.parametrize(
    ("command", "layers", "keywords"),
    [
        ("overlay", [ZONES], {"how": "Difference"}),
        ("overlay", [ZONES], {"how": "IDENTITY"}),
        ("clip", [ZONES], {"assign": "Many"}),
        ("clip", [ZONES], {"assign": "Union", "isolate": False}),
        ("split", [ZONES], {"extract": "Points"}),
        ("zonal", [], {"raster": "r.tif", "group_by": "USE", "cell_weight": "Fraction", "stat": "Mean, STDEV"}),
        ("dissolve", [], {"group_by": "Row", "sum": "PEOPLE", "mean": "Rate", "explode": False}),
        ("dissolve", [], {"group_by": ["row", "ROW"], "sum": ["people", "People"], "mean": ["rate", "RATE"]}),
        ("transfer", [ZONES], {"sum": "people,people", "mean": "rate,rate", "majority": "use,use"}),
        ("labels", [], {"where": "use <> 'fid'"}),
        ("transfer", [ZONES], {"sum": "People", "majority": "USE"}),
        ("transfer", [ZONES], {"sum": ["people", "People"], "mean": ["rate", "RATE"]}),
        ("zonal", [], {"raster": "r.tif", "group_by": ["use", "USE"], "above": [3, 3.0]}),
    ],
)
def test_any_spelling_gives_the_rows_of_one_run(command, layers, keywords):
    frame = layer().assign(parent=5) if command == "overlay" else layer()
    assert_same(*both(getattr(ogrcut, command), frame, *layers, **keywords), keeps_index=False, exact_shapes=False)


def test_an_iterator_serves_every_partition():
    found = ogrcut.overlay(in_parts(layer()), ZONES, share=iter(["people"])).compute()
    assert_same(found, both(ogrcut.overlay, layer(), ZONES, share="people")[1], keeps_index=False)


def files_in(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture(params=["from files", "from a frame"])
def stored(request):
    """A frame whose second partition of four has an invalid polygon."""
    frame = layer().reset_index(drop=True)
    frame.loc[20, "geometry"] = shapely.Polygon([(0, 41), (1, 42), (1, 41), (0, 42)])
    dask_geopandas.from_geopandas(frame, npartitions=4).to_parquet("in")
    parts = dask_geopandas.read_parquet("in")
    return parts if request.param == "from files" else parts.map_partitions(lambda part: part)


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
def test_a_run_that_fails_keeps_the_old_output(stored, scheduler):
    ogrcut.clip(dask_geopandas.read_parquet("in"), ZONES, "out")
    Path("out/notes.txt").write_text("not a part")
    old, far = files_in("out"), shapely.box(50, 50, 51, 51)
    assert "_part-2_issues.parquet" in old
    for output in "out", "new/out":
        with dask.config.set(scheduler=scheduler), pytest.raises(ogrcut.Error, match="invalid"):
            ogrcut.clip(stored, ZONES, output, overwrite=True, invalid="fail")
        with pytest.raises(ogrcut.Error, match="no rows.*allow_empty=True"):
            ogrcut.clip(stored, far, output, overwrite=True)
        with pytest.raises(ValueError, match="overwrite is True or False"):
            ogrcut.clip(stored, ZONES, output, overwrite="no")
    assert files_in("out") == old and not Path("new").exists()
    assert len(ogrcut.clip(stored, far, "out", overwrite=True, allow_empty=True, where="row > 5")) == 0
    assert set(files_in("out")) >= {"notes.txt"} and "_part-2_issues.parquet" not in files_in("out")


def test_an_exchange_that_fails_puts_the_old_output_back(stored, monkeypatch):
    ogrcut.labels(dask_geopandas.read_parquet("in"), "out")
    old, rename = files_in("out"), Path.rename

    def refuse_one_new_part(source, target):
        if source.parent.name.startswith("_draft") and source.name == "part-3.parquet":
            raise PermissionError("in use")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", refuse_one_new_part)
    with pytest.raises(PermissionError, match="in use"):
        ogrcut.clip(stored, ZONES, "out", overwrite=True)
    assert files_in("out") == old


def test_a_failure_on_a_worker_reaches_the_caller(stored):
    with cluster(), pytest.raises(ogrcut.Error, match="invalid"):
        ogrcut.clip(stored, ZONES, "out", invalid="fail")
    assert not Path("out").exists()


def test_issues_and_lost_totals_are_warnings():
    frame = layer()
    frame.loc[140, "geometry"] = shapely.Polygon([(0, 41), (1, 42), (1, 41), (0, 42)])
    with pytest.warns(ogrcut.OgrcutWarning) as caught:
        ogrcut.transfer(in_parts(frame), ZONES, sum="people").compute()
    assert any("1 invalid-geometry" in str(each.message) for each in caught)
    assert any("fell on no target" in str(each.message) for each in caught)
    with warnings.catch_warnings():
        warnings.simplefilter("error", ogrcut.OgrcutWarning)
        ogrcut.clip(in_parts(layer()), shapely.box(0, 44, 2, 46)).compute()


def test_an_overlay_is_indexed_once():
    ZONES.to_parquet("zones.parquet")
    lazy = ogrcut.overlay(in_parts(layer()), "zones.parquet")
    wanted = lazy.compute()
    # Were it read again, this would show.
    ZONES.assign(code=0).to_parquet("zones.parquet")
    assert_same(lazy.compute(), wanted)
    assert set(wanted.code) == {7, 8}


def test_folders_are_written_from_files_and_from_frames():
    frame = layer().reset_index(drop=True)
    dask_geopandas.from_geopandas(frame, npartitions=12).to_parquet("in")
    wanted = ogrcut.overlay(frame, ZONES).to_geopandas()
    stored = dask_geopandas.read_parquet("in")
    for name, parts in ("direct", stored), ("through", stored.map_partitions(lambda part: part)):
        for overwrite in False, True:
            found = ogrcut.overlay(parts, ZONES, name, overwrite=overwrite).compute()
            assert_same(found.astype(wanted.dtypes), wanted, keeps_index=False)
        assert len(os.listdir(name)) == 12
        assert (b"pandas" in pq.read_schema(f"{name}/part-1.parquet").metadata) == (name == "through")
        with pytest.raises(ogrcut.Error, match="overwrite=True"):
            ogrcut.overlay(parts, ZONES, name)
    again = ogrcut.labels(dask_geopandas.read_parquet("direct"), "again").compute()
    assert list(again.parent) == list(wanted.parent) and "bbox" not in again
    some = dask_geopandas.read_parquet("in", filters=[("row", "==", 1)])
    assert set(ogrcut.labels(some, "some").compute().row) == {1}
    with pytest.raises(ValueError, match="holds the input"):
        ogrcut.labels(stored, "in", overwrite=True)


def test_a_named_index_is_written_as_a_column():
    parts = dask_geopandas.from_geopandas(layer().rename_axis("key"), npartitions=3)
    parts.to_parquet("in")
    for name, frame in ("direct", dask_geopandas.read_parquet("in")), ("through", parts):
        assert list(ogrcut.labels(frame, name).compute().key) == list(range(100, 160))
    assert ogrcut.zonal(parts, "table", raster="r.tif", group_by="floor").compute().features.sum() == 60


def test_workers_get_the_overlay_and_a_raster_in_memory_once():
    counties = gpd.read_file(COUNTIES)
    cells = ogrcut.grid(counties, cell_size=0.3, fields=[]).to_geopandas().reset_index(drop=True)
    axes = {"lat": np.arange(42.5, 48), "lon": np.arange(-71.5, -66)}
    heat = xarray.DataArray(np.arange(36.0).reshape(6, 6), axes, name="heat")
    with cluster() as client:
        parts = dask_geopandas.from_geopandas(cells, npartitions=10)
        found = ogrcut.zonal(ogrcut.overlay(parts, counties), raster=heat).compute()
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log)).values()
    for log in logs:
        fetched = [key for entry in log for key in entry["keys"] if "-data-" in str(key)]
        assert len(fetched) == len(set(fetched))
    wanted = ogrcut.zonal(ogrcut.overlay(cells, counties), raster=heat).to_geopandas()
    assert_same(found, wanted, keeps_index=False)


def test_a_run_survives_the_loss_of_a_worker():
    mark = Path("killed").absolute()

    def dies_once(part):
        if 145 in part.index and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), 9)
        return part

    frame, parts = layer(), in_parts(layer())
    parts = parts.map_partitions(dies_once, meta=parts._meta)
    with cluster():
        for command, keywords in (ogrcut.overlay, {}), (ogrcut.transfer, {"sum": "people", "mean": "rate"}):
            found = command(parts, ZONES, **keywords).compute()
            mark.unlink()
            assert_same(found, command(in_parts(frame).compute(), ZONES, **keywords).to_geopandas(), keeps_index=False)
