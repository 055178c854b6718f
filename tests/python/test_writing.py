"""Outputs say truly where they are, and nothing old beside them says otherwise."""

import json
from pathlib import Path

import geopandas as gpd
import pyarrow.parquet as pq
import pytest
import rasterio
import shapely
from conftest import points, run, uncut


@pytest.mark.parametrize("crs", ["+proj=laea +lat_0=45 +lon_0=-69 +datum=WGS84", "ESRI:102003"])
def test_geojson_in_a_crs_with_no_epsg_code_is_in_degrees(crs):
    frame = points(a=[1]).set_crs(crs, allow_override=True)
    frame.to_parquet("in.parquet")
    assert "written in EPSG:4326" in uncut("in.parquet", "out.geojson")
    assert gpd.read_file("out.geojson").geometry[0].distance(frame.to_crs(4326).geometry[0]) < 1e-4


@pytest.mark.parametrize("crs", ["EPSG:26918+5703", "EPSG:2263+5703"])
def test_heights_are_converted(crs):
    gpd.GeoDataFrame(geometry=[shapely.Point(1e6, 2e5, 100)], crs="EPSG:2263+6360").to_parquet("feet.parquet")
    assert "warning" not in uncut("feet.parquet", "out.parquet", "--output-crs", crs)
    assert gpd.read_parquet("out.parquet").geometry[0].z == pytest.approx(100 * 1200 / 3937)


def test_heights_that_proj_cannot_convert_are_warned_of():
    gpd.GeoDataFrame(geometry=[shapely.Point(-70, 44, 100)], crs="EPSG:4326+5701").to_parquet("in.parquet")
    assert "lacks the grid" in uncut("in.parquet", "out.parquet", "--output-crs", "EPSG:4326+5711")


def test_an_epoch_is_used_and_kept():
    Path("in.csv").write_text('id,WKT\n1,"POINT (145 -37)"\n')
    run("ogr2ogr", "in.gpkg", "in.csv", "-a_srs", "EPSG:9000", "-a_coord_epoch", 2000)
    run("ogr2ogr", "theirs.gpkg", "in.gpkg", "-t_srs", "EPSG:7855")
    uncut("in.gpkg", "copy.parquet")
    assert json.loads(pq.read_schema("copy.parquet").metadata[b"geo"])["columns"]["geometry"]["epoch"] == 2000
    run("ogrcut", "clip", "copy.parquet", "data/maine/outline.gpkg", "copy.gpkg", "--erase")
    assert "Coordinate epoch: 2000" in run("ogrinfo", "-so", "copy.gpkg", "copy")
    for words in ["copy.gpkg"], ["in.csv", "--input-crs", "EPSG:9000@2000"]:
        uncut(words[0], "out.parquet", *words[1:], "--output-crs", "EPSG:7855", "--overwrite")
        assert gpd.read_parquet("out.parquet").geometry[0].distance(gpd.read_file("theirs.gpkg").geometry[0]) < 1e-3


def test_overwriting_removes_what_described_the_old_output():
    for value in 1.0, 100.0:
        gpd.GeoDataFrame({"v": [value]}, geometry=[shapely.box(0, 0, 4, 4)], crs=4326).to_parquet("in.parquet")
        run(
            "ogrcut",
            "grid",
            "in.parquet",
            "o.csv",
            "--cell-size=1",
            "--sum-raster=s.tif",
            "--sum-column=v",
            "--overwrite",
        )
        if value == 1:
            run("gdaladdo", "-ro", "s.tif", 2)
            run("gdalinfo", "-stats", "s.tif")
    with rasterio.open("s.tif") as raster:
        assert round(raster.read(1, out_shape=(2, 2)).max(), 1) == 6.3 and not Path("s.tif.aux.xml").exists()

    points(a=[1]).set_crs(None, allow_override=True).to_parquet("nowhere.parquet")
    Path("o.qml").write_text("a style of the user's")
    uncut("nowhere.parquet", "o.csv", "--overwrite")
    assert not Path("o.prj").exists() and Path("o.qml").exists()
    uncut("in.parquet", "o.shp")
    uncut("nowhere.parquet", "o.csv", "--overwrite")
    assert gpd.read_file("o.shp").crs == 4326

    Path("new.shp.aux.xml").write_text("<PAMDataset/>")
    assert "new.shp.aux.xml is from before" in uncut("in.parquet", "new.shp") and Path("new.shp.aux.xml").exists()


def test_two_outputs_never_share_a_file():
    points(a=[1]).to_parquet("in.parquet")
    sums = ["--sum-column", "a", "--sum-raster"]
    for output, *flags in [
        ["o.gpkg", *sums, "./o.gpkg"],
        ["o.parquet", *sums, "o_issues.parquet"],
        ["o.gpkg", *sums, "p.png", "--preview", "p.png"],
        ["p.png", "-f", "CSV", "--preview", "p.png"],
    ]:
        assert "a file of its own" in uncut("in.parquet", output, *flags, status=2)
    assert "two outputs of this run" in uncut("in.parquet", "o.shp", *sums, "o.dbf", status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["data", "in.parquet"]


def test_shapefile_names_are_cut_between_letters_and_stay_apart():
    points(**{"Straßenhöhe": [1], "Straßenhöhe2": [2], "人口密度合計": [3]}).to_parquet("in.parquet")
    assert "Straßenhöhe to Straßenh," in uncut("in.parquet", "out.shp")
    assert gpd.read_file("out.shp").iloc[0, :3].to_dict() == {"Straßenh": 1, "Straßen_1": 2, "人口密": 3}


def test_kml_takes_no_column_for_a_setting():
    points(heading=[90.5], model=["T"], end=["north"], visibility=[2.5]).to_parquet("in.parquet")
    assert "end to end_1, visibility to visibility_1" in uncut("in.parquet", "out.kml")
    shown = run("ogrinfo", "-al", "-q", "out.kml")
    assert all(text in shown for text in ["heading (Real) = 90.5", "= T\n", "= north", "= 2.5", "POINT"]), shown


def test_csv_numbers_keep_every_digit_and_their_type():
    values = [2 / 3, 1e-300, -1e22, 5.0]
    points(name=list("abcd"), v=values).to_parquet("in.parquet")
    assert "warning" not in uncut("in.parquet", "out.csv")
    assert list(gpd.read_file("out.csv").v) == values and ",a,0.6666666666666666," in Path("out.csv").read_text()
