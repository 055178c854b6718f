//! Lines that are cut to connect: at junctions, at stations, and into lengths.

use std::collections::HashSet;

use geos::{Geom, Geometry};

use crate::support::random::seeds;
use crate::support::{Lab, Table, assert_near};

fn line(points: &[[f64; 2]]) -> Geometry {
    Geometry::create_line_string(geos::CoordSeq::new_from_vec(points).unwrap()).unwrap()
}

/// The bits of both ends of each piece of feature `id`.
fn nodes(result: &Table, id: f64) -> HashSet<[u64; 2]> {
    let pieces = result.numbers("id").into_iter().zip(result.shapes()).filter(|piece| piece.0 == id);
    let ends = |(_, shape): (f64, Geometry)| {
        let path = shape.get_geometry_n(0).unwrap().get_coord_seq().unwrap();
        [0, path.size().unwrap() - 1]
            .map(|at| [path.get_x(at), path.get_y(at)].map(|ordinate| ordinate.unwrap().to_bits()))
    };
    pieces.flat_map(ends).collect()
}

#[test]
fn spurs_connect_at_their_own_ends_whether_they_stop_short_or_overshoot() {
    let lab = Lab::new();
    for seed in seeds(6) {
        let mut random = fastrand::Rng::with_seed(seed);
        let origin = [0.0, 472_000.3, -3e7][seed as usize % 3];
        let road = [[origin, origin + 0.7], [origin + 500.9, origin + 377.1], [origin + 1001.3, origin + 401.7]];
        for (miss, flag) in [(0.0, ""), (0.3, "--tolerance 1"), (0.3, "--tolerance 1 --threads 1")] {
            let end = |spur: usize| {
                let ([a, b], t) = ([road[spur % 2], road[spur % 2 + 1]], (spur as f64 + 1.0 + random.f64()) / 45.0);
                [a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]) + miss * (2.0 * random.f64() - 1.0)]
            };
            let ends: Vec<_> = (0..40).map(end).collect();
            let spurs = ends.iter().map(|&end| line(&[[end[0] - 4.0, end[1] + 50.0], end]));
            lab.layer_of("network.gpkg", &[line(&road)].into_iter().chain(spurs).collect::<Vec<_>>());
            let result = lab.result(&format!("split network.gpkg network.gpkg {flag}"));
            let wanted: HashSet<_> = ends.iter().chain([&road[0], &road[2]]).map(|end| end.map(f64::to_bits)).collect();
            assert_eq!((result.len(), nodes(&result, 1.0)), (81, wanted), "seed {seed} {flag}");
        }
    }
}

#[test]
fn a_tolerance_leaves_true_crossings_and_distant_ends_as_they_are() {
    let lab = Lab::new();
    let lines =
        ["LINESTRING (0 0, 5 0, 10 0)", "LINESTRING (2 3, 2 -3)", "LINESTRING (5 3, 5 0.5)", "LINESTRING (8 3, 8 1.5)"];
    lab.layer("network.gpkg", &lines);
    let wanted = [
        "(0 0,2 0)",
        "(2 0,5 0,5.0 0.5)",
        "(5.0 0.5,10 0)",
        "(2 3,2 0)",
        "(2 0,2 -3)",
        "(5 3,5.0 0.5)",
        "(8 3,8.0 1.5)",
    ];
    assert_eq!(
        lab.result("split network.gpkg network.gpkg --tolerance 1 --explode").wkt(),
        wanted.map(|path| format!("LINESTRING {path}"))
    );
}

#[test]
fn a_point_cuts_its_nearest_line_and_one_that_cuts_nothing_is_an_issue() {
    let lab = Lab::new();
    lab.layer_in("lines.gpkg", Some(4326), &["LINESTRING (0 0.0003, 1 0.0003)", "LINESTRING (0 0, 1 0)"], &[]);
    lab.layer_in(
        "stops.gpkg",
        Some(4326),
        &["MULTIPOINT (0.5 0.0001, 0.7 0.01)", "POINT (1 0)", "POINT (0.2 -0.0004)"],
        &[],
    );
    for (flag, wanted) in [("", vec!["1", "1", "2", "2", "2"]), ("--nearest", vec!["1", "2", "2", "2"])] {
        assert_eq!(lab.result(&format!("split lines.gpkg stops.gpkg --tolerance 50m {flag}")).text("id"), wanted);
        let issues = lab.issues();
        assert_eq!(issues.rows(&["kind", "overlay_fid"]), ["blade-unused 1", "blade-unused 2"]);
        assert_eq!(issues.wkt()[0], "POINT (0.7 0.01)");
    }
    lab.refuses(2, "split lines.gpkg stops.gpkg parts --nearest --part 1/2", &["twice"]);
    lab.refuses(2, "split - stops.gpkg o.gpkg --nearest", &["twice"]);
}

#[test]
fn lengths_in_metres_are_true_in_any_crs() {
    let lab = Lab::new();
    for (epsg, wkt) in
        [(4326, "LINESTRING (10 60, 10.3 60.2, 10.31 60.2, 11 59)"), (3857, "LINESTRING (0 8e6, 3e5 8.2e6)")]
    {
        lab.layer_in("road.gpkg", Some(epsg), &[wkt], &[]);
        let lengths = lab.result("split road.gpkg --max-length 10km --measure").numbers("length_m");
        let (last, whole) = lengths.split_last().unwrap();
        assert!(whole.len() > 10 && *last <= 10_000.0);
        whole.iter().for_each(|&length| assert_near(length, 10_000.0, 1e-9));
    }
    lab.layer("road.gpkg", &["LINESTRING (0 0, 7 0)"]);
    assert_eq!(lab.result("split road.gpkg 'POINT (3 0)' --max-length 2").lengths(), [2.0, 1.0, 2.0, 2.0]);
    lab.refuses(1, "split road.gpkg --max-length 1e-9 -o o.gpkg", &["feature 1", "greater length"]);
    lab.refuses(2, "split road.gpkg --max-length 0 -o o.gpkg", &["more than 0"]);
}
