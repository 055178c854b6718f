//! `flatten`.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::{coverage, rings};
use crate::support::random::{blocky, holed_star, nudged, polygon, seeds, total_area, union};
use crate::support::{Lab, assert_near, square};

fn lab() -> Lab {
    let lab = Lab::new();
    let [left, right] = [square(0.0, 0.0, 3.0, 1.0), square(2.0, 0.0, 6.0, 1.0)];
    lab.write("parks.csv", format!("year,WKT\n2001,\"{left}\"\n990,\"{right}\"\n,\"{left}\"\n"));
    lab
}

#[test]
fn each_piece_has_a_row_for_each_feature_that_covers_it() {
    let pieces = lab().result("flatten parks.csv");
    assert_eq!(pieces.rows(&["parent", "piece_id", "count"]), ["1 0 2", "1 1 3", "2 1 3", "2 2 1", "3 0 2", "3 1 3"]);
    assert_eq!(pieces.areas(), [2.0, 1.0, 1.0, 3.0, 2.0, 1.0]);
}

#[test]
fn keep_leaves_one_row_for_each_piece_and_reports_who_has_none() {
    let lab = lab();
    for (rule, wanted) in [
        ("first", ["1 0", "1 1", "2 2"]),
        ("last", ["2 2", "3 0", "3 1"]),
        ("min:year", ["1 0", "2 1", "2 2"]),
        ("max:year", ["1 0", "1 1", "2 2"]),
    ] {
        assert_eq!(
            lab.result(&format!("flatten parks.csv --keep {rule}")).rows(&["parent", "piece_id"]),
            wanted,
            "{rule}"
        );
        assert_eq!(lab.issues().text("kind"), ["absorbed"]);
    }
    lab.refuses(2, "flatten parks.csv o.gpkg --keep min:age", &["age", "year"]);
}

#[test]
fn it_snaps_only_when_asked() {
    let lab = Lab::new();
    lab.layer("plots.gpkg", &[square(0.0, 0.0, 1.0001, 1.0), square(1.0, 0.0, 2.0, 1.0)]);
    assert_eq!(lab.result("flatten plots.gpkg").len(), 4);
    assert_eq!(lab.result("flatten plots.gpkg --snap 0.01").len(), 2);
}

#[test]
fn pieces_are_a_coverage_and_sum_to_each_feature() {
    for seed in seeds(4) {
        let rng = &mut Rng::with_seed(seed);
        let mut shapes: Vec<Geometry> =
            (0..25).map(|at| if at % 2 == 0 { blocky(rng, 30) } else { holed_star(rng, 30.0, 4.0) }).collect();
        let whole = union(&shapes).area().unwrap();
        let twin = polygon(rings(&shapes[1]).remove(0)[1..].iter().map(|&corner| nudged(rng, corner)).collect());
        let has_twin = shapes[1].get_num_geometries().unwrap() == 1 && rings(&shapes[1]).len() == 1;
        shapes.extend(has_twin.then_some(twin));
        let lab = Lab::new();
        lab.layer_of("shapes.gpkg", &shapes);
        let pieces = lab.result("flatten shapes.gpkg --threads 1");
        assert!(pieces == lab.result("flatten shapes.gpkg --threads 3"));
        for (own, shape) in pieces.by_id(shapes.len()).iter().zip(&shapes) {
            assert_near(total_area(own), shape.area().unwrap(), 1e-9);
        }
        assert_near(total_area(&coverage(&lab.result("flatten shapes.gpkg --keep first"))), whole, 1e-9);
    }
}
