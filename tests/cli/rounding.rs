//! Seeded shapes that meet to within rounding. GEOS can be wrong on them, so they are judged by identities.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::{point, rings};
use crate::support::random::{between, nudged, polygon, seeds, spell, star, total_area, total_length};
use crate::support::{Lab, assert_near, square, wkt};

const CASES: usize = 150;

/// Each case has a place of its own.
fn origin(case: usize) -> [f64; 2] {
    [20.0 * (case % 15) as f64 + 0.1, 20.0 * (case / 15) as f64 + 0.3]
}

fn along([a, b]: [[f64; 2]; 2], t: f64) -> [f64; 2] {
    [0, 1].map(|axis| a[axis] + t * (b[axis] - a[axis]))
}

fn corners(shape: &Geometry) -> Vec<[f64; 2]> {
    rings(shape).remove(0)[1..].to_vec()
}

#[test]
fn a_line_along_an_edge_is_shared_by_clip_and_erase_and_nothing_sticks_out() {
    for seed in seeds(3) {
        let rng = &mut Rng::with_seed(seed);
        let zones: Vec<Geometry> = (0..CASES).map(|case| star(rng, origin(case), 3.0, 0.7, 7)).collect();
        let mut line = |zone: &Geometry| {
            let ring = corners(zone);
            let edge = [ring[0], ring[1]];
            let mut points = vec![along(edge, [0.0, -0.9, 0.3][rng.usize(0..3)]), along(edge, between(rng, 1.0, 1.9))];
            if rng.bool() {
                points.splice(1..1, [nudged(rng, along(edge, 0.5))]);
            }
            wkt(&format!("LINESTRING ({})", spell(points)))
        };
        let lines: Vec<Geometry> = zones.iter().map(&mut line).collect();
        let lab = Lab::new();
        lab.layer_of("lines.gpkg", &lines);
        lab.layer_of("zones.gpkg", &zones);
        let [inside, outside] = ["--assign all", "--erase"]
            .map(|mode| lab.result(&format!("clip lines.gpkg zones.gpkg {mode}")).by_id(CASES));
        for (case, (line, zone)) in lines.iter().zip(&zones).enumerate() {
            assert_near(total_length(&inside[case]) + total_length(&outside[case]), line.length().unwrap(), 1e-9);
            for step in 0..20 {
                let probe = line.interpolate_normalized(f64::from(step) / 19.0).unwrap();
                if zone.boundary().unwrap().distance(&probe).unwrap() > 1e-9 {
                    let side = if zone.contains(&probe).unwrap() { &inside[case] } else { &outside[case] };
                    assert!(side.iter().any(|arc| arc.distance(&probe).unwrap() < 1e-9), "seed {seed}, case {case}");
                }
            }
        }
    }
}

/// Stars, and for each a polygon that has some of its corners and a point of an edge, all an ulp or two off.
fn near_twins(rng: &mut Rng) -> (Vec<Geometry>, Vec<Geometry>) {
    let mut pair = |case| loop {
        let ward = star(rng, origin(case), 3.0, 0.3, 8);
        let ring = corners(&ward);
        let mut twin: Vec<[f64; 2]> = ring[..rng.usize(2..6)].to_vec();
        twin.extend([along([ring[5], ring[6]], rng.f64()), along([origin(case), ring[7]], between(rng, 0.5, 2.0))]);
        let twin = polygon(twin.into_iter().map(|corner| nudged(rng, corner)).collect());
        if twin.is_valid().unwrap() {
            return (ward, twin);
        }
    };
    (0..CASES).map(&mut pair).unzip()
}

#[test]
fn corners_an_ulp_apart_lose_no_land_in_any_command() {
    for seed in seeds(3) {
        let rng = &mut Rng::with_seed(seed);
        let (wards, twins) = near_twins(rng);
        let lab = Lab::new();
        lab.layer_of("wards.gpkg", &wards);
        lab.layer_of("twins.gpkg", &twins);
        let pieces =
            |command: &str, flags: &str| lab.result(&format!("{command} wards.gpkg twins.gpkg {flags}")).by_id(CASES);
        let [inside, outside, faces, rests] =
            [("clip", "--assign all"), ("clip", "--erase"), ("split", ""), ("overlay", "--how difference")]
                .map(|(command, flags)| pieces(command, flags));
        for (case, (ward, twin)) in wards.iter().zip(&twins).enumerate() {
            let area = ward.area().unwrap();
            assert_near(total_area(&inside[case]) + total_area(&outside[case]), area, 1e-9);
            assert_near(total_area(&inside[case]) + total_area(&rests[case]), area, 1e-9);
            assert_near(total_area(&faces[case]), area, 1e-9);
            for _ in 0..10 {
                let probe = point(origin(case).map(|ordinate| ordinate + between(rng, -3.0, 3.0)));
                let is_in = |shape: &Geometry| shape.contains(&probe).unwrap();
                assert_eq!(inside[case].iter().any(is_in), is_in(ward) && is_in(twin), "seed {seed}, case {case}");
            }
        }
    }
}

#[test]
fn a_hairline_is_cut_at_every_cell_that_it_passes() {
    for seed in seeds(3) {
        let rng = &mut Rng::with_seed(seed);
        let mut hairline = |_| {
            let start = [0, 1].map(|_| f64::from(rng.u8(1..20)));
            let [east, north] = [[8.0, 0.0], [0.0, 8.0], [7.0, 7.0], [5.0, -3.3]][rng.usize(0..4)];
            let width = 10_f64.powf(between(rng, -13.0, -10.0));
            let end = [start[0] + east, start[1] + north];
            polygon(vec![start, end, [end[0] - width * north, end[1] + width * east]])
        };
        let hairlines: Vec<Geometry> = (0..40).map(&mut hairline).collect();
        let lab = Lab::new();
        lab.layer_of("hairlines.gpkg", &hairlines);
        for pieces in lab.result("grid hairlines.gpkg --cell-size 1").by_id(hairlines.len()) {
            assert!(pieces.len() > 3, "seed {seed}: {} pieces", pieces.len());
            assert!(pieces.iter().all(|piece| piece.length().unwrap() < 3.0), "seed {seed}");
        }
    }
}

#[test]
fn a_deep_mask_gives_what_its_union_gives() {
    let rng = &mut Rng::with_seed(1);
    let mut disc = |_| {
        let centre = [between(rng, -1.0, 1.0), between(rng, -1.0, 1.0)];
        star(rng, centre, 5.0, 0.05, 16)
    };
    let discs: Vec<Geometry> = (0..200).map(&mut disc).collect();
    let lab = Lab::new();
    lab.layer_of("discs.gpkg", &discs);
    lab.layer("plot.gpkg", &[square(4.0, -1.0, 7.0, 1.0)]);
    let wanted = crate::support::random::union(&discs).intersection(&wkt(&square(4.0, -1.0, 7.0, 1.0))).unwrap();
    assert_near(lab.result("clip plot.gpkg discs.gpkg --assign union").areas()[0], wanted.area().unwrap(), 1e-12);
}
