//! A command with no flags loses nothing: each feature, and all its land, is in the result or in an issue.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::coverage;
use crate::support::random::{between, holed_star, jittered, polygon, seeds, star, total_area, union};
use crate::support::{Lab, assert_near, square, wkt};

/// The features that have no row must be just those that an issue says were dropped.
#[track_caller]
fn assert_all_are_accounted_for(lab: &Lab, ids: &[f64], count: usize) {
    let issues = lab.issues();
    let dropped: Vec<String> = if issues.len() == 0 { Vec::new() } else { issues.rows(&["unit_a", "reason"]) };
    for id in 1..=count {
        let is_reported = dropped.iter().any(|row| row.starts_with(&format!("{id} dropped")));
        assert!(ids.contains(&(id as f64)) != is_reported, "feature {id}: {dropped:?}");
    }
}

#[test]
fn every_feature_and_all_its_land_is_accounted_for() {
    for seed in seeds(6) {
        println!("seed {seed}");
        let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
        let mut units = jittered(rng, 5, if seed % 2 == 0 { 0.0 } else { 0.3 });
        units.extend([
            Clone::clone(&units[7]),
            star(rng, [25.0, 15.0], 1.0, 0.3, 9),
            star(rng, [90.0, 90.0], 3.0, 0.3, 9),
        ]);
        let divide = between(rng, 19.0, 21.0);
        let zones = [square(-4.0, -4.0, divide, 54.0), square(divide, -4.0, 54.0, 54.0)].map(|text| wkt(&text));
        let (land, frame) = (union(&units), union(&zones));
        let within: f64 = units.iter().map(|unit| unit.intersection(&frame).unwrap().area().unwrap()).sum();
        lab.layer_of("units.gpkg", &units);
        lab.layer_of("zones.gpkg", &zones);

        for command in ["clip", "overlay"] {
            assert_near(lab.result(&format!("{command} units.gpkg zones.gpkg")).areas().iter().sum(), within, 1e-9);
        }
        let erased: f64 = lab.result("clip units.gpkg zones.gpkg --erase").areas().iter().sum();
        assert_near(within + erased, total_area(&units), 1e-9);
        for command in ["flatten units.gpkg", "split units.gpkg zones.gpkg"] {
            assert_near(lab.result(command).areas().iter().sum(), total_area(&units), 1e-9);
        }
        assert_near(lab.result("dissolve units.gpkg").areas()[0], land.area().unwrap(), 1e-4);
        let given: f64 =
            lab.result("transfer units.gpkg units.gpkg --where 'id = 28' --sum id").numbers("id_1").iter().sum();
        assert_near(given, 28.0, 1e-9);

        let stitched = lab.result("stitch units.gpkg");
        assert_near(total_area(&coverage(&stitched)), land.area().unwrap(), 1e-4);
        assert_eq!(stitched.len(), units.len() - 1, "only the duplicate goes");
        assert_all_are_accounted_for(&lab, &stitched.numbers("id"), units.len());

        let matched = lab.result("match units.gpkg zones.gpkg");
        assert_near(total_area(&coverage(&matched)), frame.area().unwrap() + units[27].area().unwrap(), 1e-9);
        assert_all_are_accounted_for(&lab, &matched.numbers("id"), units.len());
    }
}

#[test]
fn match_leaves_far_land_bare_and_reports_the_holes_that_it_fills() {
    let lab = Lab::new();
    lab.layer("units.gpkg", &["POLYGON ((0 0, 100 0, 100 100, 0 100, 0 0), (40 40, 60 40, 60 60, 40 60, 40 40))"]);
    lab.layer(
        "land.gpkg",
        &["MULTIPOLYGON (((0 0, 100 0, 100 100, 0 100, 0 0)), ((500 0, 540 0, 540 40, 500 40, 500 0)))"],
    );
    assert_eq!(lab.result("match units.gpkg land.gpkg").areas(), [10_000.0]);
    assert_eq!(lab.issues().rows(&["kind", "fixed"]), ["gap false", "gap true"]);
    assert_eq!(lab.result("match units.gpkg land.gpkg --gap-width 5").areas(), [9600.0]);
    assert_eq!(lab.result("match units.gpkg land.gpkg --max-distance all").areas(), [11_600.0]);
    assert!(lab.issues().text("kind").contains(&"land-gained"));
}

#[test]
fn a_result_of_snapping_passes_its_own_check() {
    for seed in seeds(12) {
        let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
        let mut shapes: Vec<Geometry> = (0..5).map(|_| holed_star(rng, 30.0, 5.0)).collect();
        shapes.extend([
            polygon(vec![[110.0, 56.0], [112.0, 57.0], [116.0, 54.0]]),
            polygon(vec![[114.0, 50.0], [114.0, 53.0], [118.0, 53.0], [118.0, 48.0]]),
        ]);
        lab.layer_of("input.gpkg", &shapes);
        let flags = format!("--snap {}", [5.0, 1.0, 0.3][seed as usize % 3]);
        let once = lab.result(&format!("stitch input.gpkg {flags}"));
        lab.shell(&format!(
            "mv out.parquet once.parquet; ogrcut stitch once.parquet --check {flags} --overwrite # seed {seed}"
        ));
        assert!(lab.result(&format!("stitch once.parquet {flags}")).wkb == once.wkb, "seed {seed}");
    }
}

#[test]
fn a_point_or_a_road_on_a_border_counts_half_on_each_side() {
    let lab = Lab::new();
    lab.layer("things.gpkg", &["POINT (1 0.5)", "LINESTRING (1 0, 1 1)"]);
    lab.layer("wards.gpkg", &[square(0.0, 0.0, 1.0, 1.0), square(1.0, 0.0, 2.0, 1.0)]);
    assert_eq!(lab.result("transfer things.gpkg wards.gpkg --sum id").numbers("id_1"), [1.5, 1.5]);
}

#[test]
fn a_plot_across_a_hair_thin_hole_keeps_its_area_from_any_start_and_in_any_winding() {
    let turned = |ring: &[[f64; 2]], start: usize, is_reversed: bool| {
        let mut ring = ring.to_vec();
        ring.rotate_left(start % 3);
        if is_reversed {
            ring.reverse();
        }
        ring.push(ring[0]);
        crate::support::random::spell(ring.iter().map(|[x, y]| [500_000.0 + x, 4_000_000.0 + y]))
    };
    let lab = Lab::new();
    let plot = [[40.0, 40.0], [60.0, 40.0], [60.0, 60.0], [40.0, 60.0]];
    let plots: Vec<_> = (0..6).map(|turn| format!("POLYGON (({}))", turned(&plot, turn, turn > 2))).collect();
    let (shell, hair) = (
        [[0.0, 0.0], [100.0, 0.0], [100.0, 100.0], [0.0, 100.0]],
        [[10.0, 20.0], [90.0, 77.0], [90.0, 77.000_000_000_5]],
    );
    let lands = (0..12)
        .map(|turn| format!("POLYGON (({}), ({}))", turned(&shell, 0, turn > 5), turned(&hair, turn, turn % 6 > 2)));
    lab.layer("plots.gpkg", &plots);
    lab.layer("lands.gpkg", &lands.collect::<Vec<_>>());
    for command in ["overlay plots.gpkg lands.gpkg", "overlay lands.gpkg plots.gpkg"] {
        let areas = lab.result(command).areas();
        assert!(areas.len() == 72 && areas.iter().all(|area| (area - 400.0).abs() < 1e-6), "{areas:?}");
    }
}

#[test]
fn features_no_wider_than_rounding_are_matched_and_cut() {
    let lab = Lab::new();
    let hair = "POLYGON ((134.7 -2.6, 134.55 -2.46, 134.7 -2.5999999999999996, 134.7 -2.6))";
    lab.layer_in("units.gpkg", Some(4326), &[&square(133.0, -3.0, 134.0, -2.0), hair], &[]);
    lab.layer_in("land.gpkg", Some(4326), &[square(133.0, -3.0, 135.0, -2.0)], &[]);
    assert_near(total_area(&coverage(&lab.result("match units.gpkg land.gpkg"))), 2.0, 1e-9);
    let splinter = [[66697.40120137333, 185279.95469107336], [66698.375, 185273.625], [66697.375, 185280.125]];
    lab.layer_of("splinter.gpkg", &[polygon(splinter.into())]);
    let pieces = lab.result("grid splinter.gpkg --cell-size 1").shapes();
    assert!(
        pieces.len() > 6 && pieces.iter().all(|piece| piece.get_y_max().unwrap() - piece.get_y_min().unwrap() < 1.001)
    );
}

#[test]
fn match_fills_its_overlay_feature_though_a_larger_one_holds_that_too() {
    let lab = Lab::new();
    lab.layer("wards.gpkg", &[square(0.0, 0.0, 5.0, 10.0), square(5.0, 0.0, 10.0, 10.0)]);
    lab.layer("levels.gpkg", &[square(0.0, 0.0, 10.0, 10.0), square(-10.0, -10.0, 30.0, 30.0)]);
    assert_eq!(lab.result("match wards.gpkg levels.gpkg").areas(), [50.0, 50.0]);
}
