//! `grid`: rasters, their values, and the added columns.

use crate::support::{Lab, assert_near, assert_says, square};

/// A road across the top row of a 40 by 40 raster of unit cells, and beyond it.
fn road_and_raster() -> Lab {
    let lab = Lab::new();
    lab.layer("road.gpkg", &["LINESTRING (-1 39.5, 2.5 39.5)"]);
    lab.raster("depth.tif", 3857, [0.0, 1.0, 0.0, 40.0, 0.0, -1.0], [40, 40, 2], |band, i, j| {
        (1000 * band + 40 * j + i) as i16
    });
    lab
}

#[test]
fn a_sum_raster_cannot_be_the_output() {
    let arguments = "grid data/maine/original.gpkg o.gpkg --cell-size 1 --sum-raster ./o.gpkg --sum-column split";
    Lab::new().refuses(2, arguments, &["--sum-raster"]);
}

#[test]
fn values_come_from_each_piece_s_own_cell() {
    let lab = road_and_raster();
    lab.layer("all.gpkg", &[square(0.0, 0.0, 40.0, 40.0), "MULTIPOINT ((39.5 0.5), (0 40), (17 3), (40 0))".into()]);
    let result = lab.result("grid all.gpkg --raster depth.tif --attribute --drop-outside --memory 1M");
    assert_eq!(
        (result.len(), &result.names[2..]),
        (1603, &["parent", "split", "index_i", "index_j", "depth_1", "depth_2"].map(String::from)[..])
    );
    let [i, j, values] = ["index_i", "index_j", "depth_2"].map(|column| result.numbers(column));
    assert!((0..result.len()).all(|row| values[row] == 2000.0 + 40.0 * j[row] + i[row]));
    assert_eq!(result.rows(&["split", "index_i", "index_j"])[1600..], ["0 39 39", "1 0 0", "2 17 37"]);
}

#[test]
fn nodata_scale_and_offset_apply_unless_raw() {
    let lab = road_and_raster();
    lab.shell("gdal_translate -q -b 1 -a_nodata 1001 -a_scale 0.5 -a_offset 1 depth.tif scaled.tif; gdalbuildvrt -q both.vrt depth.tif");
    assert_eq!(
        lab.result("grid road.gpkg --raster scaled.tif --attribute").text("scaled"),
        ["null", "501.0", "null", "502.0"]
    );
    assert_eq!(
        lab.result("grid road.gpkg --raster scaled.tif --attribute --raw-values --column raw").text("raw"),
        ["null", "1000", "1001", "1002"]
    );
    assert_eq!(
        lab.result("grid --features road.gpkg --raster both.vrt --attribute --band 2 --lazy-rasters").text("both"),
        ["null", "2000", "2001", "2002"]
    );
    lab.shell("for n in 1 2; do gdal_translate -q -b $n -co RASTER_TABLE=depth$n -co APPEND_SUBDATASET=YES depth.tif both.gpkg; done");
    assert_eq!(
        lab.result("grid road.gpkg --raster GPKG:both.gpkg:depth2 --attribute").text("depth2"),
        ["null", "2000", "2001", "2002"]
    );
    lab.refuses(1, "grid road.gpkg o.gpkg --raster both.gpkg", &["subdatasets", "depth2"]);
    lab.refuses(1, "grid road.gpkg o.gpkg --raster depth.tif --attribute --band 3", &["depth.tif", "band 3"]);
    lab.shell("gdal_create -q -outsize 4 4 plain.tif");
    lab.refuses(1, "grid road.gpkg o.gpkg --raster plain.tif", &["plain.tif", "no georeferencing"]);
}

#[test]
fn rasters_on_one_grid_cost_one_split_and_others_cut_again() {
    let lab = road_and_raster();
    lab.raster("same.tif", 3857, [0.0, 1.0, 0.0, 40.0, 0.0, -1.0], [40, 40, 1], |_, i, _| i as f32 / 2.0);
    lab.raster("shifted.tif", 3857, [0.5, 10.0, 0.0, 30.0, 0.0, 10.0], [2, 2, 1], |_, _, _| 7_u8);
    assert_eq!(
        lab.result("grid road.gpkg -r depth.tif -r same.tif -a").rows(&["index_i", "depth_1", "same"]),
        ["-1 null null", "0 1000 0.0", "1 1001 0.5", "2 1002 1.0"]
    );
    let result = lab.result("grid road.gpkg -r same.tif -r shifted.tif -a");
    assert_eq!(
        result.rows(&["i_0", "i_1", "j_1", "shifted"]),
        ["-1 -1 -1 null", "0 -1 -1 null", "0 0 0 7", "1 0 0 7", "2 0 0 7"]
    );
    assert_eq!(result.lengths(), [1.0, 0.5, 0.5, 1.0, 0.5]);
}

#[test]
fn a_raster_in_another_crs_is_not_resampled() {
    let lab = Lab::new();
    let shapes = [
        "LINESTRING Z (490000.1 5500000.3 0, 530000.7 5540000.9 40)",
        "POLYGON ((490000.1 5500000.3, 530000 5500000, 520000 5540000, 490000.1 5500000.3))",
    ];
    lab.layer_in("utm.gpkg", Some(32633), &shapes, &[]);
    lab.raster("degrees.tif", 4326, [14.0, 0.1, 0.0, 51.0, 0.0, -0.1], [20, 20, 1], |_, i, j| (100 * i + j) as u16);
    let result = lab.result("grid utm.gpkg --raster degrees.tif --attribute");
    let input = lab.read("utm.gpkg");
    let pieces = result.by_id(2);
    assert_near(crate::support::random::total_length(&pieces[0]), input.lengths()[0], 1e-12);
    assert_near(crate::support::random::total_area(&pieces[1]), input.areas()[1], 1e-12);
    assert!(
        result.wkt()[0].starts_with(&input.wkt()[0][..input.wkt()[0].find(',').unwrap()])
            && result.wkt()[0].matches(',').count() == 1
    );
    lab.shell(
        "ogrcut grid utm.gpkg cut.gpkg -r degrees.tif --attribute; ogr2ogr -t_srs EPSG:4326 corners.gpkg cut.gpkg",
    );
    let degrees = lab.read("corners.gpkg");
    for (piece, value) in degrees.shapes().iter().zip(degrees.numbers("degrees")) {
        let left = 14.0 + (value / 100.0).floor() / 10.0;
        let top = 51.0 - value % 100.0 / 10.0;
        assert!(
            geos::Geom::covers(
                &crate::support::wkt(&square(left - 1e-7, top - 0.100_000_1, left + 0.100_000_1, top + 1e-7)),
                piece
            )
            .unwrap()
        );
    }
}

#[test]
fn z_and_m_are_interpolated_and_collections_go_member_by_member() {
    let lab = Lab::new();
    lab.layer(
        "input.gpkg",
        &[
            "GEOMETRYCOLLECTION ZM (POINT ZM (1 1 1 1), LINESTRING ZM (1 1 0 8, 3 1 4 0))",
            "POLYGON Z ((1 1 2, 3 1 4, 3 3 6, 1 3 4, 1 1 2))",
        ],
    );
    lab.run("grid input.gpkg out.gpkg --cell-size 2 --extent 0 0 4 4");
    let result = lab.read("out.gpkg").wkt();
    assert_eq!(
        result[..3],
        ["POINT ZM (1 1 1 1)", "LINESTRING ZM (1 1 0 8,2 1 2 4)", "LINESTRING ZM (2 1 2 4,3 1 4 0)"]
    );
    assert!(result.len() == 7 && result[3..].iter().all(|piece| piece.contains("2 2 4")), "{result:?}");
}

#[test]
fn shares_and_sums_conserve_a_column() {
    let lab = Lab::new();
    lab.layer_in("input.gpkg", Some(4326), &[square(0.0, 0.0, 30.0, 60.0), "LINESTRING (1 1, 50 59)".into()], &[]);
    let result = lab.result(
        "grid input.gpkg --cell-size 30 --extent 0,0,60,60 --share id --measure --sum-raster sums.tif --sum-column id",
    );
    let shares = result.numbers("id");
    // The band from 30° to 60° is that much smaller than the one below it.
    assert_near(shares[0] / shares[1], 0.735_934_877_2, 1e-9);
    assert_near(shares.iter().sum(), 3.0, 1e-12);
    assert_eq!((result.text("length_m")[0], result.text("area_m2")[2]), ("null", "null"));
    let sums = gdal::Dataset::open(lab.path("sums.tif")).unwrap();
    assert_eq!(sums.geo_transform().unwrap(), [0.0, 30.0, 0.0, 60.0, 0.0, -30.0]);
    let cells = sums.rasterband(1).unwrap().read_band_as::<f64>().unwrap();
    assert_near(cells.data().iter().sum(), 3.0, 1e-12);
    assert_eq!(cells.data()[2..], [shares[1] + shares[2], 0.0]);
}

#[test]
fn sums_that_do_not_fit_in_memory_are_the_same() {
    let lab = Lab::new();
    lab.layer("input.gpkg", &vec![square(0.0, 0.0, 1500.0, 20.0); 2]);
    lab.run("grid input.gpkg o.parquet --cell-size 1 --extent 0,0,1500,20 --sum-raster sums.tif --sum-column id --memory 1M");
    // The two ids add up to 3, which is shared among 30,000 cells.
    assert_says(
        &lab.shell("gdal_translate -q -scale 0 1 0 30000 sums.tif scaled.tif; gdalinfo -mm scaled.tif"),
        &["Min/Max=3.000,3.000"],
    );
}

#[test]
fn a_cell_size_covers_the_input_at_its_multiples() {
    let lab = Lab::new();
    lab.layer("input.gpkg", &["POINT (-15 20)", "POINT (30 -10)"]);
    assert_says(&lab.run("grid input.gpkg --cell-size 10"), &["--transform=10,0,-20,0,-10,20 --width 6 --height 4"]);
    assert_eq!(lab.read("input_gridded.gpkg").rows(&["index_i", "index_j"]), ["0 0", "5 3"]);
}

#[test]
fn too_many_pieces_are_refused_at_once() {
    let lab = Lab::new();
    lab.layer("metres.gpkg", &[square(0.0, 0.0, 5000.0, 5000.0)]);
    lab.refuses(
        1,
        "grid metres.gpkg o.parquet --cell-size 0.01",
        &["metres.gpkg, layer metres, feature 1", "--max-pieces"],
    );
    lab.refuses(1, "grid metres.gpkg o.parquet --cell-size 100 --max-pieces 1000", &["the limit is 1000"]);
    lab.refuses(2, "grid metres.gpkg o.parquet --transform 1 0 0 0 0 0 --width 2 --height 2", &["no area"]);
    assert_says(
        &lab.run("grid metres.gpkg o.parquet --transform -1 0 -10 0 -1 -1e1 --width 2 --height 2"),
        &["no feature lies on the grid", "(-12, -12) to (-10, -10)"],
    );
}
