//! `split`, by small cases and seeded properties.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::random::{between, blocky, holed_star, on_halves, total_area, total_length, union, wander};
use crate::support::{Lab, assert_near, assert_says, square};

fn scene(seed: u64) -> (Lab, Vec<Geometry>, Vec<Geometry>) {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(seed);
    let point = |rng: &mut Rng| {
        if seed.is_multiple_of(2) { on_halves(rng, 12) } else { [0, 1].map(|_| between(rng, 0.0, 12.0)) }
    };
    let area = |rng: &mut Rng| if seed.is_multiple_of(2) { blocky(rng, 10) } else { holed_star(rng, 12.0, 4.0) };
    let inputs: Vec<_> = (0..80).map(|at| if at < 40 { area(rng) } else { wander(rng, point) }).collect();
    let blades: Vec<_> = (0..6).map(|at| if at < 2 { area(rng) } else { wander(rng, point) }).collect();
    lab.layer_of("input.gpkg", &inputs);
    lab.layer_of("blade.gpkg", &blades);
    (lab, inputs, blades)
}

#[test]
fn pieces_sum_to_the_parent_and_do_not_overlap() {
    for seed in 0..6 {
        let (lab, inputs, _) = scene(seed);
        let pieces = lab.result("split input.gpkg blade.gpkg").by_id(inputs.len());
        assert!(pieces.iter().map(Vec::len).sum::<usize>() > 3 * inputs.len());
        for (at, (input, pieces)) in inputs.iter().zip(pieces).enumerate() {
            if at < 40 {
                assert_near(total_area(&pieces), input.area().unwrap(), 1e-9);
                assert_near(union(&pieces).area().unwrap(), input.area().unwrap(), 1e-9);
            } else {
                assert_near(total_length(&pieces), input.length().unwrap(), 1e-12);
            }
        }
    }
}

#[test]
fn shuffling_reversing_or_doubling_the_blade_changes_nothing() {
    for seed in 0..4 {
        let (lab, _, blades) = scene(seed);
        let outcome =
            || ["", "--extract points"].map(|flags| lab.result(&format!("split input.gpkg blade.gpkg {flags}")));
        let plain = outcome();
        let mut changed: Vec<_> = blades.iter().map(|blade| blade.reverse().unwrap()).collect();
        Rng::with_seed(seed).shuffle(&mut changed);
        lab.layer_of("blade.gpkg", &changed);
        assert!(outcome() == plain, "seed {seed}");
        changed.extend(blades);
        lab.layer_of("blade.gpkg", &changed);
        assert!(outcome() == plain, "seed {seed}");
        assert!(lab.result("split input.gpkg blade.gpkg --threads 8 --batch-rows 3 --memory 1M") == plain[0]);
    }
}

#[test]
fn a_network_split_by_itself_is_noded_at_its_junctions() {
    let lab = Lab::new();
    lab.layer(
        "roads.gpkg",
        &[
            "LINESTRING (0 0, 2 0, 9 0.7)",
            "LINESTRING (5 -3, 5.3 3)",
            "LINESTRING (2 0, 2 4)",
            "LINESTRING (20 0, 21 1, 22 0)",
        ],
    );
    let result = lab.result("split roads.gpkg roads.gpkg");
    assert_eq!(result.rows(&["parent", "split"]), ["1 0", "1 1", "1 2", "2 0", "2 1", "3 0", "4 0"]);
    let junction = |row: usize| result.wkt()[row].rsplit(',').next().unwrap().to_string();
    assert_eq!(junction(1), junction(3));
}

#[test]
fn point_blades_cut_lines_within_the_tolerance() {
    let lab = Lab::new();
    lab.layer("line.gpkg", &["LINESTRING M (0 0 0, 10 0 100)"]);
    lab.layer("stops.gpkg", &["POINT (2 0)", "POINT (6 0.4)", "POINT (8 3)"]);
    assert_eq!(lab.result("split line.gpkg stops.gpkg").lengths(), [2.0, 8.0]);
    lab.run("split line.gpkg stops.gpkg near.gpkg --tolerance 0.5 --explode");
    assert_eq!(
        lab.read("near.gpkg").wkt(),
        ["LINESTRING M (0 0 0,2 0 20)", "LINESTRING M (2 0 20,6 0 60)", "LINESTRING M (6 0 60,10 0 100)"]
    );
}

#[test]
fn meeting_points_of_a_polygon_are_on_its_boundary() {
    let lab = Lab::new();
    lab.layer("input.gpkg", &[square(0.0, 0.0, 4.0, 4.0), square(10.0, 0.0, 14.0, 4.0), "POINT (12 2)".into()]);
    lab.layer("blade.gpkg", &["LINESTRING (0 1, 0 0, 2 0)", "LINESTRING (9 2, 15 2)"]);
    assert_eq!(
        lab.result("split input.gpkg blade.gpkg --extract points").wkt(),
        ["MULTIPOINT ((2 0),(0 1))", "MULTIPOINT ((14 2),(10 2))", "MULTIPOINT ((12 2))"]
    );
}

#[test]
fn the_type_is_single_only_for_a_layer_known_to_be() {
    let lab = Lab::new();
    lab.layer("any.gpkg", &[square(0.0, 0.0, 4.0, 4.0)]);
    lab.layer("blade.gpkg", &["LINESTRING (1 -1, 1 5)"]);
    lab.shell("ogr2ogr single.gpkg any.gpkg -nlt POLYGON");
    let types = |arguments: &str| lab.result(arguments).geo["columns"]["geometry"]["geometry_types"].to_string();
    assert_eq!(types("split single.gpkg blade.gpkg"), r#"["Polygon"]"#);
    assert_eq!(types("split any.gpkg blade.gpkg"), r#"["MultiPolygon"]"#);
    assert_eq!(types("split any.gpkg blade.gpkg --explode"), r#"["Polygon"]"#);
    assert_eq!(lab.result("split any.gpkg blade.gpkg --share id").numbers("id"), [0.25, 0.75]);
}

#[test]
fn geometry_may_be_text_in_a_table() {
    let lab = Lab::new();
    let hex = hex::encode(crate::support::wkt("LINESTRING (0 1, 4 1)").to_wkb().unwrap());
    lab.write("table.csv", format!("name,shape\na,\"LINESTRING (0 0, 4 0)\"\nb,{hex}\nc,LINESTRIN (0 0)\nd,\n"));
    lab.write("blade.csv", "WKT,n\n\"LINESTRING (1 -1, 1 5)\",1\n");
    let said = lab.run("split table.csv blade.csv out.parquet --geometry-column shape --input-crs EPSG:32633 --output-geometry-column cut");
    assert_says(&said, &["blade.csv has no CRS"]);
    let result = lab.read("out.parquet");
    assert_eq!((result.text("name"), result.lengths()), (vec!["a", "a", "b", "b"], vec![1.0, 3.0, 1.0, 3.0]));
    assert_eq!(result.geo["columns"]["cut"]["crs"]["id"]["code"], 32633);
    assert_eq!(lab.issues().rows(&["kind", "unit_a"]), ["invalid-geometry 3", "no-geometry 4"]);
    lab.refuses(
        1,
        "split table.csv blade.csv o.gpkg --geometry-column shape --invalid fail",
        &["table.csv, feature 3", "LINESTRIN"],
    );
    lab.refuses(1, "split table.csv blade.csv o.gpkg", &["--geometry-column", "\"shape\""]);
}

#[test]
fn a_blade_in_another_crs_keeps_its_course() {
    let lab = Lab::new();
    lab.layer_in("input.gpkg", Some(32633), &["LINESTRING (500000 5500000, 500000 5600000)"], &[]);
    lab.layer_in("parallel.gpkg", Some(4326), &["LINESTRING (-180 50, 180 50)"], &[]);
    // 50° N crosses the zone's central meridian at this northing.
    assert_near(lab.result("split input.gpkg parallel.gpkg").lengths()[0], 38_630.703, 1e-7);
    lab.layer_in("far.gpkg", Some(4326), &["LINESTRING (100 0, 101 0)"], &[]);
    assert_says(
        &lab.run("split input.gpkg far.gpkg far.parquet"),
        &["do not meet", "EPSG:32633", "EPSG:4326", "(100, 0) to (101, 0)"],
    );
}
