//! Seeded layers for `stitch`, `extend` and `match`, from the tidy to the nearly degenerate.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::{assert_nearest, coverage, point, rings};
use crate::support::random::{between, blocky, cells, holed_star, jittered, nudged, polygon, seeds, total_area, union};
use crate::support::{Lab, assert_near};

/// Stitches `input.gpkg`, and checks that the result is a coverage that threads and a second run do not change.
fn stitched(lab: &Lab, flags: &str) -> (Vec<f64>, Vec<Geometry>) {
    let result = lab.result(&format!("stitch input.gpkg {flags} --threads 3"));
    let issues = lab.issues();
    assert!(lab.result(&format!("stitch input.gpkg {flags} --threads 1")) == result && lab.issues() == issues);
    lab.shell("mv out.parquet once.parquet");
    assert!(lab.result(&format!("stitch once.parquet {flags}")).wkb == result.wkb, "a second run changed it");
    (result.numbers("id"), coverage(&result))
}

/// Land that only one feature has, farther than `margin` from every boundary, must stay that feature's.
fn assert_keeps_owners(
    rng: &mut Rng,
    before: &[Geometry],
    (ids, after): &(Vec<f64>, Vec<Geometry>),
    span: f64,
    margin: f64,
) {
    for probe in (0..200).map(|_| point([between(rng, 0.0, span), between(rng, 0.0, span)])) {
        if before.iter().any(|shape| shape.boundary().unwrap().distance(&probe).unwrap() < margin) {
            continue;
        }
        let claimants: Vec<f64> =
            (0..before.len()).filter(|&at| before[at].contains(&probe).unwrap()).map(|at| at as f64 + 1.0).collect();
        let owner = after.iter().zip(ids).find(|(shape, _)| shape.intersects(&probe).unwrap()).map(|(_, id)| id);
        assert!(
            claimants.is_empty() || owner.is_some_and(|id| claimants.contains(id)),
            "{} went to {owner:?}",
            probe.to_wkt().unwrap()
        );
    }
}

#[test]
fn jitter_from_an_ulp_to_metres_is_stitched_with_no_gap_left() {
    for seed in seeds(14) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let jitter = [0.0, 1e-12, 1e-9, 1e-4, 1e-3, 0.02, 0.7][seed as usize % 7];
        let before = jittered(&mut rng, 6, jitter);
        let lab = Lab::new();
        lab.layer_of("input.gpkg", &before);
        let after =
            stitched(&lab, ["--gap-width 3", "--gap-width 3 --snap 0", "--gap-width 3 --snap 0.5"][seed as usize % 3]);
        assert_eq!(after.1.len(), before.len());
        assert_keeps_owners(&mut rng, &before, &after, 60.0, 2.0);
        let land = union(&after.1);
        assert_eq!(rings(&land).len(), land.get_num_geometries().unwrap(), "a gap is left");
    }
}

#[test]
fn heaps_of_duplicates_nests_and_hairlines_keep_their_area() {
    for seed in seeds(12) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let mut before = Vec::new();
        for _ in 0..rng.usize(2..9) {
            let [a, b] = [(); 2].map(|()| [(); 2].map(|()| f64::from(rng.u32(0..120)) / 10.0));
            let shape = match rng.u8(0..4) {
                0 => blocky(&mut rng, 10),
                1 => holed_star(&mut rng, 10.0, 4.0),
                2 => polygon(vec![a, b, nudged(&mut rng, b)]),
                _ => polygon(vec![a, b, [a[0], b[1]]]),
            };
            for _ in 0..rng.usize(1..4) {
                let copy = shape.transform_xy(|x, y| {
                    Ok::<_, geos::Error>(
                        nudged(&mut Rng::with_seed(x.to_bits() ^ y.to_bits() ^ before.len() as u64), [x, y]).into(),
                    )
                });
                before.push(if rng.bool() { Geom::clone(&shape).unwrap() } else { copy.unwrap() });
            }
        }
        before.retain(|shape| shape.is_valid().unwrap());
        before.push(polygon(vec![[-9.0, -9.0], [-8.0, -9.0], [-8.0, -8.0]]));
        let lab = Lab::new();
        lab.layer_of("input.gpkg", &before);
        let rule = ["longest-border", "first", "smallest"][seed as usize % 3];
        let after = stitched(&lab, &format!("--snap 0 --gap-width 0 --overlaps {rule}"));
        assert_keeps_owners(&mut rng, &before, &after, 12.0, 1e-9);
        assert_near(total_area(&after.1), area_of_union(&before), 1e-7);
    }
}

/// On a fine grid, where GEOS is always right.
fn area_of_union(shapes: &[Geometry]) -> f64 {
    let copies = shapes.iter().map(|shape| Geom::clone(shape).unwrap()).collect();
    Geometry::create_geometry_collection(copies).unwrap().unary_union_prec(1e-9).unwrap().area().unwrap()
}

#[test]
fn huge_and_tiny_coordinates_give_the_same_coverage() {
    let mut at_a_plain_scale = None;
    for (scale, offset) in [(1.0, 0.0), (1e90, 0.0), (1e-90, 0.0), (1.0, 1e9), (1e-6, 5e6)] {
        let mut rng = Rng::with_seed(5);
        let plain = jittered(&mut rng, 4, 0.3);
        let moved = plain.iter().map(|shape| {
            shape.transform_xy(|x, y| Ok::<_, geos::Error>((x * scale + offset, y * scale + offset))).unwrap()
        });
        let lab = Lab::new();
        lab.layer_of("input.gpkg", &moved.collect::<Vec<_>>());
        let flags = format!("--snap 0 --gap-width {:e}", 3.0 * scale);
        let (_, after) = stitched(&lab, &flags);
        let area = total_area(&after) / scale / scale;
        assert_near(area, *at_a_plain_scale.get_or_insert(area), 0.005);
        assert_eq!(coverage(&lab.result(&format!("extend input.gpkg {flags}"))).len(), 16);
    }
}

#[test]
fn lattices_with_holes_are_extended_to_the_nearest() {
    for seed in seeds(10) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let mut before = if seed % 2 == 0 { cells(&mut rng, 5, |_, xy| xy) } else { jittered(&mut rng, 5, 0.0) };
        before.retain(|_| rng.u8(0..3) > 0);
        let precision = [0.3, 0.01, 0.001][seed as usize % 3];
        let lab = Lab::new();
        lab.layer_of("input.gpkg", &before);
        let extend = format!("extend input.gpkg --extent -40 -40 90 90 --precision {precision} --nearness plane");
        let result = lab.result(&format!("{extend} --threads 1"));
        assert!(lab.result(&format!("{extend} --threads 3")) == result);
        let grown = coverage(&result);
        assert_near(total_area(&grown), 130.0 * 130.0, 1e-12);
        assert_nearest(&grown, &before, precision);
        assert_keeps_owners(&mut rng, &before, &(result.numbers("id"), grown), 50.0, 1e-6);
    }
}

#[test]
fn ragged_units_fill_ragged_parents_exactly() {
    for seed in seeds(6) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let lab = Lab::new();
        let mut units = jittered(&mut rng, 6, [0.0, 1e-4, 0.5][seed as usize % 3]);
        units.retain(|_| rng.u8(0..8) > 0);
        lab.layer_of("units.gpkg", &units);
        let parents = cells(&mut rng, 2, |rng, xy| nudged(rng, xy.map(|ordinate| 3.0 * ordinate)));
        lab.layer_of("parents.gpkg", &parents);
        let fit = "match units.gpkg parents.gpkg --assign many --fields code --carry-column id";
        let result = lab.result(&format!("{fit} --threads 1"));
        assert!(lab.result(&format!("{fit} --threads 3 --isolate")) == result);
        coverage(&result);
        for (parent, group) in parents.iter().zip(result.by_id(parents.len())) {
            assert!((total_area(&group) - parent.area().unwrap()).abs() < 0.0011 * parent.length().unwrap());
        }
    }
}

/// Features grow only from their borders with empty land, so the nearest such border may face away from a point.
#[test]
fn land_beyond_fixed_features_goes_to_the_nearest_open_border() {
    for seed in seeds(10) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let mut units = if seed % 2 == 0 { cells(&mut rng, 5, |_, xy| xy) } else { jittered(&mut rng, 5, 0.0) };
        units.retain(|_| rng.u8(0..3) > 0);
        let (fixed, growing): (Vec<_>, Vec<_>) = units.into_iter().partition(|_| rng.u8(0..3) == 0);
        let precision = [0.3, 0.01, 0.001][seed as usize % 3];
        let lab = Lab::new();
        lab.layer_of("input.gpkg", &growing);
        lab.layer_of("fixed.gpkg", &fixed);
        let flags = format!("--fixed fixed.gpkg --extent -40 -40 90 90 --precision {precision} --nearness plane");
        let all = coverage(&lab.result(&format!("extend input.gpkg {flags}")));
        assert_near(total_area(&all), 130.0 * 130.0, 1e-12);
        let (grown, kept) = all.split_at(growing.len());
        assert_near(total_area(kept), total_area(&fixed), 1e-12);
        // The cells' sides only nearly match, which GEOS would take for open borders.
        let stitched = coverage(&lab.result("stitch input.gpkg --fixed fixed.gpkg --gap-width 0"));
        let outline = union(&stitched).boundary().unwrap();
        let (mut gains, mut open_borders) = (Vec::new(), Vec::new());
        for (after, before) in grown.iter().zip(&stitched) {
            let shared = before.boundary().unwrap().intersection(&outline).unwrap();
            let parts = (0..shared.get_num_geometries().unwrap()).map(|at| shared.get_geometry_n(at).unwrap());
            let lines = parts.filter(|part| part.length().unwrap() > 0.0).map(|line| Geom::clone(&line).unwrap());
            let (lines, gain) = (lines.collect::<Vec<_>>(), after.difference(before).unwrap());
            assert_eq!(lines.is_empty(), gain.is_empty().unwrap());
            if !lines.is_empty() {
                gains.push(gain);
                open_borders.push(union(&lines));
            }
        }
        assert_nearest(&gains, &open_borders, precision);
    }
}
