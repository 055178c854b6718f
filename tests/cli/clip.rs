//! `clip`: its modes, columns and issues.

use crate::support::{Lab, assert_near, assert_says, square};

/// Two districts side by side, and wards that lie in the first, mostly in the second, and outside both.
fn districts() -> Lab {
    let lab = Lab::new();
    lab.layer_in(
        "districts.gpkg",
        Some(3857),
        &[square(0.0, 0.0, 10.0, 10.0), square(10.0, 0.0, 20.0, 10.0)],
        &["west", "east"],
    );
    let wards = [
        square(1.0, 1.0, 3.0, 3.0),
        square(9.0, 1.0, 13.0, 2.0),
        square(14.0, 8.0, 16.0, 12.0),
        square(30.0, 0.0, 31.0, 1.0),
        square(4.0, 4.0, 5.0, 5.0),
    ];
    lab.layer_in("wards.gpkg", Some(3857), &wards, &["west", "west", "north", "east", "west"]);
    lab
}

#[test]
fn each_mode_clips_to_what_it_says() {
    let lab = districts();
    let outcome = |flags: &str| {
        let result = lab.result(&format!("clip wards.gpkg districts.gpkg {flags}"));
        (result.text("id").join(" "), result.areas(), lab.issues().rows(&["kind", "unit_a"]).join(", "))
    };
    assert_eq!(outcome("--assign one"), ("1 2 5".into(), vec![4.0, 1.0, 1.0], "clip-empty 3, clip-empty 4".into()));
    assert_eq!(outcome("--assign many"), ("1 2 3 5".into(), vec![4.0, 3.0, 4.0, 1.0], "unassigned 4".into()));
    assert_eq!(outcome("--assign all"), ("1 2 2 3 5".into(), vec![4.0, 1.0, 3.0, 4.0, 1.0], String::new()));
    assert_eq!(outcome("--assign union"), ("1 2 3 5".into(), vec![4.0, 4.0, 4.0, 1.0], String::new()));
    assert_eq!(outcome(""), outcome("--assign mask"));
    assert_eq!(outcome("--erase"), ("3 4".into(), vec![4.0, 1.0], String::new()));
}

#[test]
fn a_newcomer_is_told_why_the_vote_dropped_features() {
    let said = districts().run("edge-clip wards.gpkg districts.gpkg");
    assert_says(
        &said,
        &[
            "drops 1 feature that",
            "--assign mask",
            "largest",
            "5 features in, 3 rows out (1 cut, 2 dropped, 0 repaired): wards_clipped.gpkg",
            "layer issues",
        ],
    );
}

#[test]
fn codes_decide_for_each_feature_in_many() {
    let lab = districts();
    let result = lab
        .result("clip wards.gpkg districts.gpkg --assign many --input-match-column code --overlay-match-column CODE");
    assert_eq!(result.areas(), [4.0, 1.0, 4.0, 1.0]);
    assert_eq!(
        lab.issues().rows(&["key", "unit_a", "overlay_fid"]),
        ["code-mismatch-1 2 1", "code-fallback-1 3 2", "unassigned-1 4 null"]
    );
    lab.refuses(
        1,
        "clip wards.gpkg districts.gpkg o.gpkg --match-column iso",
        &["districts.gpkg", "no column \"iso\"", "id, code"],
    );
}

#[test]
fn overlay_columns_are_carried_and_values_shared() {
    let lab = districts();
    let result =
        lab.result("clip wards.gpkg districts.gpkg --assign all --fields id --carry-column code --share id --measure");
    assert_eq!(result.rows(&["id", "code"]), ["1.0 west", "0.5 west", "1.5 east", "1.5 east", "5.0 west"]);
    // Web Mercator is drawn on a sphere, and at the equator a metre north of it is 0.9933 on the ellipsoid.
    assert_near(result.numbers("area_m2")[0], 4.0 * 0.993_305_6, 1e-6);
    lab.refuses(2, "clip wards.gpkg districts.gpkg o.gpkg --carry-column code", &["--carry-column code", "wards.gpkg"]);
}

#[test]
fn several_inputs_vote_apart_and_merge_by_name() {
    let lab = districts();
    lab.layer("in_a.gpkg", &[square(8.0, 1.0, 11.0, 2.0), square(1.0, 1.0, 2.0, 2.0)]);
    lab.layer("in_c.gpkg", &[square(50.0, 1.0, 51.0, 2.0)]);
    lab.shell("ogr2ogr in_b.gpkg wards.gpkg -t_srs EPSG:4326 -sql 'SELECT id * 0.5 AS ID, 7 AS extra, geom FROM wards WHERE id = 3'");
    let result = lab.result("edge-clip 'in_*.gpkg' districts.gpkg");
    assert_eq!(
        result.rows(&["id", "extra", "source_file"]),
        ["1.0 null in_a.gpkg", "2.0 null in_a.gpkg", "1.5 7 in_b.gpkg"]
    );
    assert_near(result.areas()[2], 4.0, 1e-6);
    assert_eq!(lab.issues().rows(&["kind", "unit_a", "source_file"]), ["unassigned 1 in_c.gpkg"]);
    assert!(lab.result("edge-clip in_a.gpkg districts.gpkg --input in_b.gpkg --input in_c.gpkg") == result);
    lab.refuses(1, "edge-clip 'none_*.gpkg' districts.gpkg o.gpkg", &["no file matches"]);
}

#[test]
fn every_dimension_is_kept_with_its_z_and_m() {
    let lab = districts();
    let shapes = [
        "POINT (0 5)",
        "MULTIPOINT ((1 1), (-1 1))",
        "LINESTRING ZM (5 5 0 100, 5 15 10 200, 6 15 10 200, 6 5 20 300)",
        "LINESTRING (-5 5, 0 5)",
        "POLYGON M ((-2 0 -2, 2 0 2, 2 2 2, -2 0 -2))",
        "GEOMETRYCOLLECTION (POINT (1 1), LINESTRING (-1 1, 1 1), POINT (-1 -1))",
        "CIRCULARSTRING (2 2, 3 3, 4 2)",
    ];
    lab.layer("mixed.gpkg", &shapes);
    assert_says(&lab.run("clip mixed.gpkg districts.gpkg out.gpkg --assign union"), &["curves are replaced"]);
    let result = lab.read("out.gpkg").wkt();
    assert_eq!(
        result[..3],
        ["POINT (0 5)", "MULTIPOINT ((1 1))", "MULTILINESTRING ZM ((5 5 0 100,5 10 5 150),(6 10 15 250,6 5 20 300))"]
    );
    assert_says(&result[3], &["MULTIPOLYGON M", "0 0 0", "0 1 0", "2 2 2"]);
    assert_eq!((result[4].as_str(), result.len()), ("GEOMETRYCOLLECTION (POINT (1 1),LINESTRING (0 1,1 1))", 6));
    assert_says(&lab.run("clip mixed.gpkg districts.gpkg out.parquet --assign union --explode"), &["cannot hold M"]);
    assert_eq!(lab.read("out.parquet").text("id"), ["1", "2", "3", "3", "5", "6", "6", "7"]);
}

#[test]
fn invalid_geometry_is_repaired_skipped_or_fails() {
    let lab = districts();
    lab.layer(
        "bad.gpkg",
        &[
            "POLYGON ((1 1, 5 5, 5 1, 1 5, 1 1))",
            "",
            "POLYGON EMPTY",
            &square(1.0, 1.0, 2.0, 2.0),
            "POLYGON ((1 1, 2 2, 3 3, 1 1))",
        ],
    );
    assert_eq!(lab.result("clip bad.gpkg districts.gpkg").areas(), [8.0, 1.0]);
    assert_eq!(
        lab.issues().rows(&["kind", "unit_a", "fixed"]),
        ["invalid-geometry 1 true", "no-geometry 2 false", "no-geometry 3 false", "invalid-geometry 5 false"]
    );
    assert_eq!(lab.result("clip bad.gpkg districts.gpkg --invalid skip").areas(), [1.0]);
    lab.refuses(
        1,
        "clip bad.gpkg districts.gpkg o.gpkg --invalid fail",
        &["bad.gpkg, layer bad, feature 1", "Self-intersection"],
    );

    lab.layer("bow.gpkg", &["POLYGON ((0 0, 8 8, 8 0, 0 8, 0 0))", "POLYGON ((90 0, 98 8, 98 0, 90 8, 90 0))"]);
    lab.layer("all.gpkg", &[square(0.0, 0.0, 8.0, 8.0)]);
    assert_eq!(lab.result("clip all.gpkg bow.gpkg").areas(), [32.0]);
    assert_eq!(
        (lab.issues().rows(&["kind", "overlay_fid", "fixed"]), lab.issues().wkt()),
        (vec!["invalid-overlay 1 true".into()], vec!["POINT (4 4)".into()])
    );
}

#[test]
fn a_sliver_joins_what_it_touches_or_is_dropped() {
    let lab = Lab::new();
    let with_sliver = |y: f64| {
        format!(
            "MULTIPOLYGON (((0 {y}, 1 {y}, 1 {0}, 0 {0}, 0 {y})), ((9.9995 {y}, 12 {y}, 12 {0}, 9.9995 {0}, 9.9995 {y})))",
            y + 1.0
        )
    };
    lab.layer("units.gpkg", &[with_sliver(1.0), square(5.0, 1.0, 9.9995, 2.0), with_sliver(5.0)]);
    lab.layer("land.gpkg", &[square(0.0, 0.0, 10.0, 10.0)]);
    let areas = lab.result("edge-clip units.gpkg land.gpkg").areas();
    for (&got, wanted) in areas.iter().zip([1.0, 5.0, 1.0]) {
        assert_near(got, wanted, 1e-12);
    }
    let issues = lab.issues();
    assert_eq!(
        issues.rows(&["kind", "unit_a", "unit_b", "overlay_fid", "fixed"]),
        ["micro-polygon 1 2 1 true", "micro-polygon 3 null 1 true"]
    );
    assert_near(issues.numbers("max_width_m")[0], 0.0005, 0.01);
    assert_near(issues.numbers("area_m2")[0], 0.0005 * 0.9933, 1e-3);
    assert_near(issues.numbers("thinness_ratio")[0], std::f64::consts::PI * 0.0005 / 0.9933, 0.01);
}

#[test]
fn a_world_overlay_works_with_a_local_projection() {
    let lab = Lab::new();
    lab.layer_in("input.gpkg", Some(32633), &[square(499_000.0, 5_538_000.0, 501_000.0, 5_539_000.0)], &[]);
    lab.layer_in(
        "south.gpkg",
        Some(4326),
        &[square(-180.0, -90.0, 180.0, 50.0), square(100.0, 60.0, 120.0, 90.0)],
        &[],
    );
    let result = lab.result("clip input.gpkg south.gpkg");
    assert_near(result.areas()[0], 2000.0 * 630.734, 1e-6);
    assert_says(&result.wkt()[0], &["499000 5538000"]);
    assert_eq!(result.geo["columns"]["geometry"]["crs"]["id"]["code"], 32633);
}

#[test]
fn no_rows_is_an_error_that_shows_both_layers() {
    let lab = districts();
    lab.layer_in("far.gpkg", None, &[square(100.0, 100.0, 101.0, 101.0)], &[]);
    lab.refuses(
        1,
        "clip far.gpkg districts.gpkg o.gpkg",
        &["(100, 100) to (101, 101)", "(0, 0) to (20, 10)", "EPSG:3857", "--allow-empty"],
    );
    assert_eq!(lab.result("clip far.gpkg districts.gpkg --allow-empty").names, ["id", "code"]);
    lab.layer("lines.gpkg", &["LINESTRING (0 0, 9 9)"]);
    lab.refuses(1, "clip wards.gpkg lines.gpkg o.gpkg", &["no polygons", "ogrcut split"]);
}
