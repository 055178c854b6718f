"""Partitions that stay WKB give the frames and the files that decoded ones do."""

import json
from pathlib import Path

import dask_geopandas
import geopandas as gpd
import numpy as np
import pyarrow.parquet as pq
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal
from samples import scratch  # noqa: F401
from test_dask import ZONES, cluster, in_this_process, layer  # noqa: F401

import ogrcut
from ogrcut import _wkb

pytestmark = pytest.mark.filterwarnings("ignore::ogrcut.OgrcutWarning")


def touched(frame):
    """The same rows, in a frame that takes no shortcut."""
    return frame.map_partitions(lambda part: part, meta=frame._meta)


def chain(frame, between=lambda frame: frame):
    near = ogrcut.clip(between(frame), ZONES.union_all(), keep_whole=True)
    return between(ogrcut.zonal(between(near), raster="r.tif", stat="sum"))


def dirty(seed):
    random = np.random.default_rng(seed)
    frame = layer(["polygons", "lines", "points"][seed % 3])
    frame.loc[random.choice(frame.index, 5), "geometry"] = None
    frame.loc[random.choice(frame.index, 2), "geometry"] = shapely.Polygon()
    frame.loc[random.choice(frame.index, 2), "geometry"] = shapely.MultiPoint([(1, 41), (2, 42)])
    frame["use"] = frame["use"].astype("category")
    if seed % 2:
        frame = frame.set_geometry(frame.force_3d(7.0)).rename_geometry("shape").rename_axis("code")
    return frame[list(random.permutation(frame.columns))]


def write_parts(frame, **keywords):
    Path("in").mkdir()
    for at in range(4):
        frame[at * 15 : at * 15 + 15].to_parquet(f"in/part.{at}.parquet", index=True, **keywords)


def assert_same_files(found, wanted):
    names = sorted(path.relative_to(wanted) for path in Path(wanted).rglob("*.parquet"))
    assert names and names == sorted(path.relative_to(found) for path in Path(found).rglob("*.parquet"))
    for name in names:
        ours, theirs = (pq.ParquetFile(folder / name).read() for folder in (Path(found), Path(wanted)))
        assert ours.to_pandas().equals(theirs.to_pandas()) and ours.schema == theirs.schema
        for key in (b"geo", b"pandas"):
            assert json.loads(ours.schema.metadata[key]) == json.loads(theirs.schema.metadata[key])


@pytest.mark.parametrize("seed", range(6))
def test_a_chain_from_files_to_files_is_that_of_decoded_frames(seed):
    write_parts(dirty(seed))
    frame = dask_geopandas.read_parquet("in", filters=[("people", ">", 9)] if seed > 3 else None)
    assert_geodataframe_equal(chain(frame).compute(), chain(frame, touched).compute())
    for at, keywords in enumerate([{}, {"write_index": False, "compression": "zstd"}, {"partition_on": "floor"}]):
        chain(frame).to_parquet(f"quick{at}", **keywords)
        chain(frame, touched).to_parquet(f"plain{at}", **keywords)
        assert_same_files(f"quick{at}", f"plain{at}")
    ogrcut.convert(frame).to_parquet("quick")
    touched(ogrcut.convert(touched(frame))).to_parquet("plain")
    assert_same_files("quick", "plain")


@pytest.mark.parametrize("seed", range(6))
def test_parents_count_on_through_files_whose_columns_are_not_read(seed):
    write_parts(dirty(seed), row_group_size=4)
    filters = [None, [("people", ">", 9)], [("floor", "!=", 1), ("people", ">", 20)]][seed // 2]
    frame = dask_geopandas.read_parquet("in", filters=filters, split_row_groups=seed == 1)
    quick, plain = (ogrcut.overlay(parts, ZONES, how="identity").compute() for parts in (frame, touched(frame)))
    assert_geodataframe_equal(quick, plain)
    assert quick["parent"].max() > 15


def test_no_shape_is_made_between_files_and_files(monkeypatch):
    write_parts(layer())
    made, from_wkb = [], shapely.from_wkb
    result = chain(dask_geopandas.read_parquet("in"))
    monkeypatch.setattr(shapely, "from_wkb", lambda wkb, **more: made.extend(wkb) or from_wkb(wkb, **more))
    result.to_parquet("out")
    assert not any(made)
    assert len(result.compute()) == sum(map(bool, made)) > 0


def test_a_result_that_was_edited_is_written_as_it_is_now():
    write_parts(layer())
    result = chain(dask_geopandas.read_parquet("in"))
    result["people"] = -1
    result.to_parquet("out")
    assert set(gpd.read_parquet("out")["people"]) == set(ogrcut.convert(result).compute()["people"]) == {-1}


def test_other_encodings_and_further_geometries_are_read():
    frame = layer("points").assign(zone=ZONES.geometry.iloc[0]).astype({"zone": "geometry"})
    frame["zone"] = frame["zone"].set_crs(4326)
    write_parts(frame, geometry_encoding="geoarrow")
    frame.to_parquet("two.parquet")
    for source in ("in", "two.parquet"):
        parts = dask_geopandas.read_parquet(source)
        assert_geodataframe_equal(chain(parts).compute(), chain(parts, touched).compute())


def test_workers_hand_wkb_to_each_other():
    write_parts(layer())
    frame = dask_geopandas.read_parquet("in")
    touched(ogrcut.overlay(touched(frame), ZONES)).to_parquet("plain")
    with cluster():
        ogrcut.overlay(frame, ZONES).to_parquet("quick")
        assert _wkb.COLUMN not in ogrcut.overlay(frame, ZONES).persist().compute()
    assert_same_files("quick", "plain")
