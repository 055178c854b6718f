//! `stitch` and `extend`, and distances with units.

use geos::Geom;

use crate::support::judge::{assert_nearest, coverage, outer_edges};
use crate::support::random::total_area;
use crate::support::{Lab, assert_near, assert_says, square};

const FRAME: &str = "POLYGON ((-10 -10, 40 -10, 40 30, -10 30, -10 -10), (0 0, 30 0, 30 21, 0 21, 0 0))";

fn with(shapes: &[impl AsRef<str>]) -> Lab {
    let lab = Lab::new();
    lab.layer("input.gpkg", shapes);
    lab
}

#[test]
fn a_feature_with_no_defect_comes_out_bit_for_bit() {
    let odd = "POLYGON Z ((50 50 1,50 58 2,50 58 2,58 58 3,58 50 4,50 50 1),(50 54 0,52 53 0,52 55 0,50 54 0))";
    let lab = with(&[square(0.0, 0.0, 12.0, 10.0), square(10.0, 0.0, 20.0, 10.0), odd.into()]);
    let result = lab.result("stitch input.gpkg");
    assert_eq!(result.wkt()[2], format!("MULTIPOLYGON Z ({})", &odd["POLYGON Z ".len()..]));
    assert_eq!(
        lab.issues().rows(&["kind", "unit_a", "unit_b", "fixed"]),
        ["overlap 1 2 true", "gap 3 null false", "area-change 2 null false"]
    );
}

#[test]
fn each_rule_gives_an_overlap_to_one_feature() {
    let lab = with(&[square(10.0, 2.0, 30.0, 8.0), square(0.0, 0.0, 12.0, 11.0)]);
    for (rule, areas) in [
        ("first", [120.0, 120.0]),
        ("largest", [108.0, 132.0]),
        ("smallest", [120.0, 120.0]),
        ("longest-border", [108.0, 132.0]),
    ] {
        let result = lab.result(&format!("stitch input.gpkg --overlaps {rule}"));
        coverage(&result);
        assert_eq!(result.areas(), areas, "{rule}");
    }
}

#[test]
fn a_gap_is_reported_and_closed_by_its_width_with_no_spikes() {
    let north = [0.0, 10.0, 20.0].map(|x| square(x, 11.0, x + 10.0, 21.0));
    let lab = with(&[&north[..], &[square(0.0, 0.0, 30.0, 10.0), FRAME.into()]].concat());
    assert_eq!(total_area(&coverage(&lab.result("stitch input.gpkg --gap-width 0.9"))), 1970.0);
    assert_eq!(lab.issues().rows(&["kind", "fixed"]), ["gap false"]);
    for width in ["1.1", "0.002km", "all"] {
        let shapes = coverage(&lab.result(&format!("stitch input.gpkg --gap-width {width}")));
        assert_near(total_area(&shapes), 2000.0, 1e-12);
        assert_near(shapes[1].area().unwrap(), 105.0, 1e-3);
        assert_eq!(lab.issues().rows(&["kind", "fixed"]), ["gap true"]);
    }
}

#[test]
fn what_vanishes_or_is_no_polygon_is_reported() {
    let lab = with(&[square(0.0, 0.0, 9.0, 9.0), square(0.0, 0.0, 9.0, 9.0), "LINESTRING (0 0, 1 1)".into()]);
    assert_says(&lab.run("stitch input.gpkg"), &["3 features in, 1 row out", "2 dropped", "input_stitched.gpkg"]);
    assert_eq!(lab.read("input_stitched.gpkg:issues").rows(&["kind", "unit_a"]), ["invalid-geometry 3", "duplicate 2"]);
    lab.refuses(1, "stitch input.gpkg o.gpkg --invalid fail", &["feature 3", "not a polygon"]);
    lab.refuses(1, "stitch input.gpkg o.gpkg --where 'id = 3'", &["no polygons"]);
}

#[test]
fn check_writes_only_issues_and_exits_with_3() {
    let whole = square(0.0, 0.0, 10.0, 10.0);
    for (other, kinds) in [
        (square(10.0, 0.0, 20.0, 10.0), &[][..]),
        (square(9.0, 0.0, 20.0, 10.0), &["overlap false"]),
        (square(10.0, 0.0, 20.0, 5.0), &["unmatched-edge false"]),
        (square(10.0001, 0.0, 20.0, 10.0), &["unmatched-edge false"]),
        ("POLYGON ((10 5, 20 0, 20 10, 10 5))".into(), &["unmatched-edge false"]),
        ("POLYGON ((10 0, 20 5, 10 10, 10.1 5, 10 0))".into(), &["gap false"]),
    ] {
        let lab = with(&[&whole, &other]);
        lab.exits(if kinds.is_empty() { 0 } else { 3 }, "ogrcut stitch input.gpkg out.parquet --check --gap-width 1");
        assert_eq!(lab.issues().rows(&["kind", "fixed"]), kinds, "{other}");
        assert!(!lab.has("out.parquet"));
    }
}

#[test]
fn a_new_vertex_takes_the_height_of_its_own_nearest_edge() {
    let lab = with(&[
        "POLYGON ZM ((0 0 0 1, 10 0 0 1, 10 10 8 3, 0 10 8 3, 0 0 0 1))",
        "POLYGON Z ((10 0 1, 20 0 1, 10 5 1, 10 0 1))",
    ]);
    lab.run("stitch input.gpkg stitched.gpkg");
    assert_says(&lab.read("stitched.gpkg").wkt()[0], &["10 5 4 2"]);
    lab.run("extend input.gpkg extended.gpkg --extent -5 -5 25 15");
    assert_says(&lab.read("extended.gpkg").wkt()[0], &["-5 15 8 3", "-5 -5 0 1"]);
}

#[test]
fn several_inputs_and_the_flags_of_topo_tools() {
    let lab = with(&[square(0.0, 0.0, 12.0, 10.0)]);
    lab.layer("b.gpkg", &[square(10.0, 0.0, 20.0, 10.0)]);
    lab.layer("c.gpkg", &[square(20.0, 0.0, 30.0, 5.0)]);
    let result = lab.result("edge-stitch input.gpkg --input b.gpkg --input c.gpkg --threads 1 --overlaps first");
    assert_eq!(
        (result.text("source_file"), result.areas()),
        (vec!["input.gpkg", "b.gpkg", "c.gpkg"], vec![120.0, 80.0, 50.0])
    );
    lab.refuses(2, "edge-extend input.gpkg --step lines", &["--step", "topo-tools"]);
    lab.refuses(2, "edge-match input.gpkg b.gpkg --fill-schema", &["--fill-schema", "topo-tools"]);
}

#[test]
fn features_meet_halfway_with_no_more_vertices_than_a_line_needs() {
    let lab = with(&[square(0.0, 0.0, 10.0, 10.0), square(20.0, 0.0, 30.0, 10.0)]);
    let shapes = coverage(&lab.result("extend input.gpkg --extent -10 -10 50 20 --precision 0.01 --nearness plane"));
    assert_near(shapes[0].area().unwrap(), 750.0, 1e-9);
    assert_eq!(outer_edges(&shapes).len(), 6);
    assert_eq!(shapes[0].get_num_coordinates().unwrap(), 5);
}

#[test]
fn a_shared_corner_is_divided_by_its_bisector() {
    let lab = with(&["POLYGON ((0 0, 0 10, -10 0, 0 0))", "POLYGON ((0 0, 10 0, 0 10, 0 0))"]);
    let result = lab.result("extend input.gpkg --extent -50 -50 50 50");
    assert_near(result.areas()[0], 5000.0, 1e-9);
    assert_says(&result.wkt()[0], &["0 0,0 10"]);
}

#[test]
fn growth_stops_at_a_distance_and_within_the_world() {
    let lab = with(&[square(0.0, 0.0, 10.0, 10.0), square(12.0, 0.0, 22.0, 10.0)]);
    let originals = lab.read("input.gpkg").shapes();
    let shapes = coverage(&lab.result("extend input.gpkg --distance 50 --nearness plane --precision 0.01"));
    assert_near(
        total_area(&shapes),
        originals[0].union(&originals[1]).unwrap().buffer(50.0, 256).unwrap().area().unwrap(),
        5e-4,
    );
    assert_nearest(&shapes, &originals, 0.01);

    lab.layer_in("wide.gpkg", Some(4326), &[square(-100.0, 0.0, 100.0, 10.0)], &[]);
    assert_eq!(lab.result("extend wide.gpkg").areas(), [360.0 * 180.0]);
}

#[test]
fn real_counties_are_extended_to_the_nearest() {
    for state in ["maine", "maryland", "virginia"] {
        let lab = Lab::new();
        let grown = coverage(&lab.result(&format!("edge-extend data/{state}/original.gpkg")));
        assert_nearest(&grown, &lab.read(&format!("data/{state}/original.gpkg")).shapes(), 1e-4);
    }
}

#[test]
fn distances_in_metres_are_converted_and_bare_degrees_are_refused() {
    let lab = Lab::new();
    lab.layer_in("feet.gpkg", Some(2263), &[square(0.0, 0.0, 6000.0, 3000.0)], &[]);
    assert_eq!(lab.result("grid feet.gpkg --cell-size 1km").len(), 2);
    lab.layer_in("degrees.gpkg", Some(4326), &[square(0.0, 0.0, 1.0, 1.0)], &[]);
    lab.refuses(2, "stitch degrees.gpkg --gap-width 50", &["--gap-width", "in degrees", "50m", "50deg"]);
    lab.run("stitch degrees.gpkg --gap-width 50deg");
    lab.refuses(2, "grid degrees.gpkg --cell-size 10km", &["--grid-crs"]);
    lab.layer_in("bare.gpkg", None, &[square(0.0, 0.0, 1.0, 1.0)], &[]);
    lab.refuses(2, "stitch bare.gpkg --snap 1m", &["--snap", "--input-crs"]);
    lab.refuses(2, "stitch bare.gpkg --snap 3miles", &["--snap", "m, km, nmi, mi or ft"]);
    lab.refuses(2, "extend feet.gpkg --distance -1km", &["--distance", "0 or more"]);
}

#[test]
fn a_tolerance_in_metres_is_true_on_the_ground() {
    // At 60° north, 0.0008° of longitude is 44.6 m, and so are 89 units of Web Mercator.
    for (epsg, line, station) in [
        (4326, "LINESTRING (0 59, 0 61)", "POINT (0.0008 60)"),
        (3857, "LINESTRING (0 8e6, 0 9e6)", "POINT (89.06 8399738)"),
    ] {
        let lab = Lab::new();
        lab.layer_in("line.gpkg", Some(epsg), &[line], &[]);
        lab.layer_in("station.gpkg", Some(epsg), &[station], &[]);
        assert_eq!(
            ["44m", "45m"]
                .map(|metres| lab.result(&format!("split line.gpkg station.gpkg --tolerance {metres}")).len()),
            [1, 2]
        );
    }
}
