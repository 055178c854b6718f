"""The commands that go from fitted boundaries to published ones, and the layers that keywords take."""

import geopandas as gpd
import pyarrow as pa
import pytest
import shapely
from samples import scratch  # noqa: F401

import ogrcut


def wards():
    columns = {"name": ["a", "b", "c"], "district": ["x", "x", "y"], "people": [1, 2, 4]}
    shapes = [shapely.box(100 * at, 0, 100 * at + 100, 100) for at in range(3)]
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=32631, index=[7, 5, 3])


def test_rows_of_several_features_get_a_new_index():
    districts = ogrcut.dissolve(wards(), group_by="district", sum="people").to_geopandas()
    assert districts.drop(columns="geometry").to_dict("index") == {
        0: {"district": "x", "features": 2, "people": 3},
        1: {"district": "y", "features": 1, "people": 4},
    }
    each = ogrcut.dissolve(wards(), group_by="name").to_geopandas()
    assert list(each.index) == [0, 1, 2] and list(each) == ["name", "district", "people", "features", "geometry"]
    borders = ogrcut.borders(wards(), levels="district", fields="name").to_geopandas()
    inner = borders.dropna(subset="parent_b")
    assert list(zip(inner.name_a, inner.name_b, inner.level, strict=True)) == [
        ("a", "b", "unit"),
        ("b", "c", "district"),
    ]
    assert not any("__" in name for name in borders)


def test_rows_of_one_feature_keep_its_index():
    labels = ogrcut.labels(wards())
    assert "not read yet" in repr(labels)
    assert list(labels.to_geopandas().index) == [7, 5, 3]
    assert list(labels.to_geopandas().geometry.x) == pytest.approx([50, 150, 250], abs=0.1)
    simple = ogrcut.simplify(wards().set_geometry(wards().segmentize(10)), tolerance="1m").to_geopandas()
    assert list(simple.index) == [7, 5, 3] and simple.geom_equals(wards()).all()
    assert list(simple.count_coordinates()) == [6, 5, 6]


def test_change_counts_its_classes():
    new = ogrcut.dissolve(wards(), group_by="district")
    result = ogrcut.change(wards(), new, min_share=0.9)
    assert result.summary.changes == {"merge": 2, "unchanged": 1}
    assert list(result.to_geopandas().parent_old) == [0, 1, 2]


def test_fixed_features_and_weights_may_be_frames():
    lake = gpd.GeoDataFrame({"name": ["lake"]}, geometry=[shapely.box(250, 0, 400, 100)], crs=32631)
    stitched = ogrcut.stitch(wards(), fixed=lake).to_geopandas()
    assert list(stitched.name) == ["a", "b", "c", "lake"] and list(stitched.area) == [1e4, 1e4, 5e3, 15e3]
    whole = ogrcut.dissolve(wards(), sum="people")
    houses = gpd.GeoSeries(shapely.points([10, 20, 30, 40, 50, 60, 210], 50), crs=32631)
    moved = ogrcut.transfer(whole, wards()[["geometry"]], sum="people", weights=houses).to_geopandas()
    assert moved.people.to_dict() == pytest.approx({7: 6, 5: 0, 3: 1})


def test_clip_is_lazy_unless_it_works_in_stages():
    batch, area = pa.table(wards().to_arrow()).to_batches()[0], shapely.box(0, 0, 150, 100)
    endless = pa.RecordBatchReader.from_batches(batch.schema, iter(lambda: batch, None))
    with pa.RecordBatchReader.from_stream(ogrcut.clip(endless, area)) as reader:
        assert reader.read_next_batch()["name"].to_pylist()[:2] == ["a", "b"]
    for keywords in {"erase": True}, {"assign": "all"}, {"assign": "largest"}:
        assert "not read yet" in repr(ogrcut.clip(wards(), area, **keywords))
    for keywords in {"assign": "one"}, {"isolate": True}, {"original": wards()}:
        assert "rows 2" in repr(ogrcut.clip(wards(), area, **keywords))
