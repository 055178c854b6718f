//! Seeded coverages with ragged borders, enclaves and lakes with islands, taken on to publication.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::{coverage, point, rings};
use crate::support::random::{jittered, ragged_coverage, seeds, total_area, total_length, wander};
use crate::support::{Lab, assert_near};

fn vertices(shape: &Geometry) -> BTreeSet<[u64; 2]> {
    rings(shape).concat().into_iter().map(|xy| xy.map(f64::to_bits)).collect()
}

/// The pairs of places of the shapes that have an edge in common.
fn neighbours(shapes: &[Geometry]) -> BTreeSet<[usize; 2]> {
    let mut owners = BTreeMap::<_, Vec<usize>>::new();
    for (place, shape) in shapes.iter().enumerate() {
        for edge in rings(shape).iter().flat_map(|ring| ring.windows(2)) {
            let [a, b] = [edge[0], edge[1]].map(|xy| xy.map(f64::to_bits));
            owners.entry([a.min(b), a.max(b)]).or_default().push(place);
        }
    }
    owners.into_values().filter_map(|pair| pair.try_into().ok()).collect()
}

fn with_coverage(seed: u64, side: usize) -> (Lab, Vec<Geometry>) {
    println!("seed {seed}");
    let (lab, shapes) = (Lab::new(), ragged_coverage(&mut Rng::with_seed(seed), side));
    let codes: Vec<String> =
        shapes.iter().map(|shape| format!("{}", (shape.get_x_max().unwrap() / 25.0).floor())).collect();
    let texts: Vec<_> = shapes.iter().map(|shape| hex::encode(shape.to_wkb().unwrap())).collect();
    lab.layer_in("input.gpkg", Some(3857), &texts, &codes.iter().map(String::as_str).collect::<Vec<_>>());
    (lab, shapes)
}

#[test]
fn a_simplified_coverage_is_one_with_the_same_neighbours_and_parts() {
    for seed in seeds(10) {
        // The first is large enough to be worked on in several tiles.
        let (lab, before) = with_coverage(seed, if seed == 0 { 42 } else { 5 });
        let tolerance = [1.5, 0.3, 4.0, 50.0][seed as usize % 4];
        let result = lab.result(&format!("simplify input.gpkg --tolerance {tolerance} --threads 3"));
        assert!(lab.result(&format!("simplify input.gpkg --tolerance {tolerance} --threads 1")) == result);
        let after = coverage(&result);
        assert_eq!(neighbours(&after), neighbours(&before));
        for (new, old) in after.iter().zip(&before) {
            assert!(vertices(new).is_subset(&vertices(old)) && rings(new).len() == rings(old).len());
            let outline = new.boundary().unwrap();
            assert!(
                rings(old).concat().into_iter().all(|xy| outline.distance(&point(xy)).unwrap() <= tolerance + 1e-9)
            );
        }
        let count =
            |shapes: &[Geometry]| shapes.iter().map(|shape| shape.get_num_coordinates().unwrap() as f64).sum::<f64>();
        assert_near(count(&coverage(&lab.result("simplify input.gpkg --keep 50%"))) / count(&before), 0.5, 0.1);
    }
}

#[test]
fn a_rounded_coverage_is_one_on_the_lattice() {
    for seed in seeds(10) {
        let (lab, before) = with_coverage(seed, 4);
        if seed % 3 == 2 {
            lab.layer_of("loose.gpkg", &jittered(&mut Rng::with_seed(seed), 4, 0.0));
            lab.run("stitch loose.gpkg input.gpkg --overwrite");
        }
        let (step, detail) = [(1.0, ""), (0.1, "--tolerance 1"), (4.0, ""), (0.5, "--keep 40%")][seed as usize % 4];
        let after = coverage(&lab.result(&format!("simplify input.gpkg --round {step} {detail}")));
        let mut ordinates = after.iter().flat_map(rings).flatten().flatten();
        assert!(ordinates.all(|ordinate| (ordinate / step - (ordinate / step).round()).abs() < 1e-9));
        assert_near(total_area(&after), total_area(&before), 0.2);
    }
}

#[test]
fn simplified_lines_cross_only_where_they_did() {
    for seed in seeds(10) {
        let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
        let mut before: Vec<Geometry> = Vec::new();
        for _ in 0..200 {
            let mut at = [rng.f64() * 30.0, rng.f64() * 30.0];
            let line = wander(rng, |rng| {
                at = at.map(|ordinate| ordinate + rng.f64() * 4.0 - 1.5);
                at
            });
            // A line that ends within a millimetre of another touches it, and so it does itself.
            let [start, last] =
                [0, line.get_num_points().unwrap() - 2].map(|at| line.get_point_n(at).unwrap().get_y().unwrap());
            if line.is_simple().unwrap()
                && (start - last).abs() > 0.01
                && before.iter().all(|other| other.distance(&line).unwrap() > 0.001)
            {
                before.push(line);
            }
        }
        lab.layer_of("lines.gpkg", &before);
        let after = lab.result("simplify lines.gpkg --tolerance 9").shapes();
        assert!(total_length(&after) < total_length(&before));
        for (at, line) in after.iter().enumerate() {
            assert!(
                line.is_simple().unwrap() && after[..at].iter().all(|other| other.disjoint(line).unwrap()),
                "seed {seed}: {:?} became {:?}",
                before[at].to_wkt(),
                line.to_wkt()
            );
        }
    }
}

#[test]
fn levels_nest_and_borders_add_up() {
    for seed in seeds(5) {
        let (lab, units) = with_coverage(seed, if seed == 0 { 42 } else { 6 });
        let all: BTreeSet<_> = units.iter().flat_map(vertices).collect();
        let regions = coverage(&lab.result("dissolve input.gpkg --group-by code"));
        assert_near(total_area(&regions), total_area(&units), 1e-12);
        assert!(regions.iter().all(|region| vertices(region).is_subset(&all)));
        lab.shell("mv out.parquet regions.parquet");
        let [by_regions, at_once] =
            ["regions.parquet", "input.gpkg"].map(|name| lab.result(&format!("dissolve {name}")).shapes());
        assert_eq!(vertices(&by_regions[0]), vertices(&at_once[0]));

        let borders = lab.result("borders input.gpkg");
        let pair = |row: &String| {
            row.split(' ').map(|id| Some(id.parse::<usize>().ok()? - 1)).collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        let pairs: Vec<Option<[usize; 2]>> = borders.rows(&["parent_a", "parent_b"]).iter().map(pair).collect();
        assert_eq!(pairs.iter().flatten().copied().collect::<Vec<_>>(), Vec::from_iter(neighbours(&units)));
        let twice_if_inner =
            borders.lengths().into_iter().zip(pairs).map(|(length, pair)| length * (1.0 + f64::from(pair.is_some())));
        assert_near(twice_if_inner.sum(), total_length(&units), 1e-12);
    }
}

#[test]
fn each_unit_of_two_editions_is_in_one_cluster() {
    for seed in seeds(6) {
        let (lab, old) = with_coverage(seed, 5);
        let new = jittered(&mut Rng::with_seed(seed), 4 + seed as usize % 3, 0.0);
        lab.layer_of("new.gpkg", &new);
        let rows = lab.result(&format!("change input.gpkg new.gpkg --min-share {}", [0.8, 0.3][seed as usize % 2]));
        for (column, count) in [("parent_old", old.len()), ("parent_new", new.len())] {
            let memberships: BTreeSet<_> =
                rows.text(column).into_iter().zip(rows.text("cluster")).filter(|it| it.0 != "null").collect();
            assert_eq!(
                [memberships.len(), memberships.iter().map(|it| it.0).collect::<BTreeSet<_>>().len()],
                [count; 2]
            );
        }
    }
}
