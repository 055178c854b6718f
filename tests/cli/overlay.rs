//! `overlay`.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::random::{blocky, holed_star, ragged_coverage, seeds, union};
use crate::support::{Lab, assert_near, square};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(3857), &[square(0.0, 0.0, 2.0, 1.0)], &["a"]);
    lab.layer_in("b.gpkg", Some(3857), &[square(1.0, 0.0, 4.0, 1.0), square(7.0, 0.0, 8.0, 4.0)], &["b", "c"]);
    lab
}

#[test]
fn each_kind_gives_its_pieces_in_order_with_the_columns_of_both() {
    let lab = lab();
    let rows = [("a b 1 1", 1.0), ("a null 1 null", 1.0), ("null b null 1", 2.0), ("null c null 2", 4.0)];
    for (how, wanted) in [("intersection", 0..1), ("identity", 0..2), ("union", 0..4), ("symdiff", 1..4)] {
        let pieces = lab.result(&format!("overlay a.gpkg b.gpkg --how {how}"));
        let (columns, areas): (Vec<&str>, Vec<f64>) = rows[wanted].iter().copied().unzip();
        assert_eq!(pieces.rows(&["code_1", "code_2", "parent", "overlay_fid"]), columns);
        assert_eq!(pieces.areas(), areas);
    }
    assert_eq!(lab.result("overlay a.gpkg b.gpkg --how difference").names, ["id", "code"]);
}

#[test]
fn columns_of_either_layer_are_shared_even_as_text_from_a_csv_file() {
    let lab = lab();
    lab.write("people.csv", format!("people;WKT\n 30 ;{}\n", square(1.0, 0.0, 4.0, 1.0)));
    let pieces = lab.result("overlay a.gpkg people.csv --how union --share id,people");
    assert_eq!(pieces.rows(&["id", "people"]), ["0.5 10.0", "0.5 null", "null 20.0"]);
    lab.write("people.csv", format!("people;WKT\n1,5;{}\n", square(1.0, 0.0, 4.0, 1.0)));
    assert_eq!(lab.result("overlay people.csv a.gpkg --share people").text("people"), ["0.5"]);
    lab.write("people.csv", format!("people;WKT\nmany;{}\n", square(1.0, 0.0, 4.0, 1.0)));
    lab.refuses(
        2,
        "overlay people.csv a.gpkg o.gpkg --share people",
        &["people.csv", "\"many\"", "feature 1", "decimal point"],
    );
}

#[test]
fn lines_keep_their_rest_and_cannot_be_in_a_union() {
    let lab = lab();
    lab.layer("road.gpkg", &["LINESTRING (0 0.5, 9 0.5)"]);
    assert_eq!(lab.result("overlay road.gpkg b.gpkg --how identity").lengths(), [3.0, 1.0, 5.0]);
    lab.refuses(1, "overlay road.gpkg b.gpkg o.gpkg --how union", &["road.gpkg", "not a polygon", "identity"]);
}

#[test]
fn a_layer_over_its_own_grid_pieces_has_no_rest() {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(2);
    lab.layer_of("stars.gpkg", &(0..20).map(|_| holed_star(rng, 100.0, 6.0)).collect::<Vec<_>>());
    lab.run("grid stars.gpkg cells.gpkg --cell-size 2.1");
    assert_eq!(lab.result("overlay stars.gpkg cells.gpkg --how symdiff --allow-empty").len(), 0);
}

#[test]
fn pairs_and_rests_are_what_geos_gives_and_the_same_on_any_threads() {
    for seed in seeds(4) {
        let rng = &mut Rng::with_seed(seed);
        let mut layer = || -> Vec<Geometry> {
            (0..15).map(|_| if seed % 2 == 0 { blocky(rng, 20) } else { holed_star(rng, 20.0, 4.0) }).collect()
        };
        let [ours, theirs] = [layer(), layer()];
        let lab = Lab::new();
        lab.layer_of("a.gpkg", &ours);
        lab.layer_of("b.gpkg", &theirs);
        let pieces = lab.result("overlay a.gpkg b.gpkg --how union --threads 1");
        assert!(pieces == lab.result("overlay a.gpkg b.gpkg --how union --threads 3 --batch-rows 2"));
        let mut wanted = Vec::new();
        for a in &ours {
            wanted.extend(theirs.iter().map(|b| a.intersection(b)).chain([a.difference(&union(&theirs))]));
        }
        wanted.extend(theirs.iter().map(|b| b.difference(&union(&ours))));
        let wanted: Vec<f64> =
            wanted.into_iter().map(|piece| piece.unwrap().area().unwrap()).filter(|&area| area > 1e-12).collect();
        assert_eq!(pieces.len(), wanted.len(), "seed {seed}");
        for (got, wanted) in pieces.areas().into_iter().zip(wanted) {
            assert_near(got, wanted, 1e-9);
        }
    }
}

#[test]
fn many_small_features_keep_just_what_a_coverage_with_gaps_leaves_of_them() {
    for seed in seeds(3) {
        let rng = &mut Rng::with_seed(seed);
        let mut ours = ragged_coverage(rng, 7);
        // Gaps, a repeated feature and one that overlaps others.
        (0..3).for_each(|_| drop(ours.swap_remove(rng.usize(..ours.len()))));
        ours.extend([Clone::clone(&ours[0]), holed_star(rng, 70.0, 8.0)]);
        let theirs: Vec<Geometry> = (0..600).map(|_| holed_star(rng, 75.0, 1.0)).collect();
        let lab = Lab::new();
        lab.layer_of("a.gpkg", &ours);
        lab.layer_of("b.gpkg", &theirs);
        let pieces = lab.result("overlay a.gpkg b.gpkg --how symdiff");
        let mut rests = vec![0.0; theirs.len()];
        for (fid, area) in pieces.text("overlay_fid").into_iter().zip(pieces.areas()) {
            fid.parse().into_iter().for_each(|fid: usize| rests[fid - 1] += area);
        }
        let all = union(&ours);
        for (got, theirs) in rests.into_iter().zip(&theirs) {
            let wanted = theirs.difference(&all).unwrap().area().unwrap();
            assert!((got - wanted).abs() < 1e-9, "seed {seed}: {got} for {wanted}");
        }
    }
}

#[test]
fn coordinates_a_few_ulps_from_zero_are_zero() {
    let lab = Lab::new();
    let holed = |[a, b]: [&str; 2]| {
        format!("POLYGON ((3.5 -0.5, 4.5 -0.5, 4.5 0.5, 3.5 0.5, 3.5 -0.5), (3.7 0, 3.9 {a}, 4.2 {b}, 3.7 0.2, 3.7 0))")
    };
    lab.layer("nudged.gpkg", &[holed(["-2e-323", "1.5e-323"])]);
    lab.layer("plain.gpkg", &[holed(["0", "0"])]);
    assert!(lab.result("convert nudged.gpkg") == lab.result("convert plain.gpkg"));
    let moved = lab.result("transfer nudged.gpkg plain.gpkg --measure").numbers("area_m2");
    assert_near(moved[0], lab.result("convert plain.gpkg --measure").numbers("area_m2")[0], 1e-9);
}
