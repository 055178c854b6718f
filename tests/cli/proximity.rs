//! `buffer`, `join`, catchments, `clip --within`, `convert` and `info`, against geodesics by brute force.

use std::collections::BTreeSet;

use fastrand::Rng;
use geographiclib_rs::{DirectGeodesic, Geodesic, InverseGeodesic};
use geos::{Geom, Geometry};

use crate::support::judge::{coverage, rings};
use crate::support::random::{between, blocky, holed_star, on_halves, seeds, spell, star, total_area, union};
use crate::support::{Lab, assert_near, assert_says, square, wkt};

type Xy = [f64; 2];

/// The middle latitudes, 180°, the far north and the south pole.
const PLACES: [Xy; 4] = [[24.0, 60.0], [179.99, -17.0], [-40.0, 84.0], [10.0, -89.6]];

fn metres(a: Xy, b: Xy) -> f64 {
    thread_local!(static EARTH: Geodesic = Geodesic::wgs84());
    EARTH.with(|earth| earth.inverse(a[1], a[0], b[1], b[0]))
}

/// To a path whose edges are straight in degrees, by a scan and then a ternary search of each.
fn metres_to(path: &[Xy], point: Xy) -> f64 {
    let to_edge = |edge: &[Xy]| {
        let at = |t: f64| metres([0, 1].map(|axis| edge[0][axis] + t * (edge[1][axis] - edge[0][axis])), point);
        let best = (0..=8).map(|step| f64::from(step) / 8.0).min_by(|a, b| at(*a).total_cmp(&at(*b))).unwrap();
        let (mut low, mut high) = ((best - 0.125).max(0.0), (best + 0.125).min(1.0));
        for _ in 0..36 {
            let third = (high - low) / 3.0;
            if at(low + third) < at(high - third) { high -= third } else { low += third }
        }
        at(low).min(at(high))
    };
    path.windows(2).map(to_edge).fold(metres(path[0], point), f64::min)
}

/// A point, an open line or a closed track, within `size` metres of a place. Its longitudes run on past 180°.
fn path_near(rng: &mut Rng, place: Xy, size: f64, kind: usize) -> Vec<Xy> {
    let vertex = |_| {
        let (y, x): (f64, f64) = Geodesic::wgs84().direct(place[1], place[0], rng.f64() * 360.0, rng.f64() * size);
        [x + ((place[0] - x) / 360.0).round() * 360.0, y]
    };
    let mut path: Vec<Xy> = (0..[1, 4, 3][kind % 3]).map(vertex).collect();
    path.extend((kind % 3 == 2).then_some(path[0]));
    path
}

fn wkt_of(path: &[Xy]) -> String {
    format!("{} ({})", if path.len() == 1 { "POINT" } else { "LINESTRING" }, spell(path.iter().copied()))
}

fn in_degrees(lab: &Lab, name: &str, paths: &[Vec<Xy>]) {
    lab.layer_in(name, Some(4326), &paths.iter().map(|path| wkt_of(path)).collect::<Vec<_>>(), &[]);
}

#[test]
fn a_buffer_is_true_at_any_distance_and_place() {
    let lab = Lab::new();
    for seed in seeds(8) {
        let (rng, place) = (&mut Rng::with_seed(seed), PLACES[seed as usize % 4]);
        let paths: Vec<_> = (0..3).map(|kind| path_near(rng, place, 20_000.0, kind)).collect();
        in_degrees(&lab, "a.gpkg", &paths);
        let distance = [30.0, 2500.0, 90_000.0, 1.5e6][(seed as usize / 4 + seed as usize) % 4];
        for (path, buffer) in paths.iter().zip(lab.result(&format!("buffer a.gpkg --distance {distance}m")).shapes()) {
            assert!(buffer.is_valid().unwrap(), "seed {seed}");
            let rings = rings(&buffer);
            let middles = rings
                .iter()
                .flat_map(|ring| ring.windows(2))
                .map(|it| [0, 1].map(|axis| (it[0][axis] + it[1][axis]) / 2.0));
            let outline: Vec<Xy> = middles.filter(|[x, y]| x % 180.0 != 0.0 && y.abs() != 90.0).collect();
            for point in outline.iter().step_by(outline.len().div_ceil(25)) {
                assert!((metres_to(path, *point) / distance - 1.0).abs() < 0.005, "seed {seed} at {point:?}");
            }
        }
    }
}

#[test]
fn in_the_plane_a_buffer_is_what_geos_gives() {
    let lab = Lab::new();
    for seed in seeds(5) {
        let rng = &mut Rng::with_seed(seed);
        let scribble = spell((0..400).map(|_| [between(rng, 0.0, 9.0), between(rng, 0.0, 9.0)]));
        let shapes = [blocky(rng, 8), star(rng, [0.0; 2], 9.0, 0.3, 900), wkt(&format!("LINESTRING ({scribble})"))];
        lab.layer_of("a.gpkg", &shapes);
        for distance in [0.2_f64, 4.0, 300.0, -0.2] {
            let ours = lab.result(&format!("buffer a.gpkg --distance={distance}")).shapes();
            let wanted =
                shapes.iter().map(|shape| shape.buffer(distance, 64).unwrap()).filter(|it| !it.is_empty().unwrap());
            for (ours, theirs) in ours.iter().zip(wanted) {
                let apart = ours.sym_difference(&theirs).unwrap().area().unwrap();
                assert!(apart < 0.005 * distance.abs() * theirs.length().unwrap(), "seed {seed} by {distance}");
            }
        }
    }
}

#[test]
fn shrinking_leaves_no_seam_at_180() {
    let lab = Lab::new();
    let island = "MULTIPOLYGON (((179 0, 180 0, 180 1, 179 1, 179 0)), ((-180 0, -179 0, -179 1, -180 1, -180 0)))";
    lab.layer_in("a.gpkg", Some(4326), &[island], &[]);
    let core = lab.result("buffer a.gpkg --distance -10km").shapes().remove(0);
    assert!(["POINT (179.999 0.5)", "POINT (-179.999 0.5)"].iter().all(|point| core.contains(&wkt(point)).unwrap()));
    assert_near(core.area().unwrap(), (2.0 - 0.1797) * (1.0 - 0.1809), 1e-3);
}

#[test]
fn merged_rings_are_a_coverage_of_the_union() {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(1));
    let points: Vec<Geometry> =
        (0..600).map(|_| wkt(&wkt_of(&[[between(rng, 0.0, 60.0), between(rng, 0.0, 30.0)]]))).collect();
    lab.layer_of("a.gpkg", &points);
    let result = lab.result("buffer a.gpkg --distance 3,1 --merge --sum id");
    assert_eq!(result.rows(&["features", "id", "distance_m"]), ["600 180300 1.0", "600 180300 3.0"]);
    let united = |distance| union(&points.iter().map(|point| point.buffer(distance, 11).unwrap()).collect::<Vec<_>>());
    let shapes = coverage(&result);
    assert_near(shapes[0].area().unwrap(), united(1.0).area().unwrap(), 1e-3);
    assert_near(total_area(&shapes), united(3.0).area().unwrap(), 1e-3);
}

#[test]
fn a_missing_or_absurd_distance_is_told() {
    let lab = Lab::new();
    lab.write("a.csv", "lon,lat,noise\n24,60,100\n25,60,\n26,60,-5\n");
    assert_eq!(lab.result("buffer a.csv --distance-column noise").len(), 1);
    assert_eq!(lab.issues().rows(&["kind", "unit_a"]), ["empty-buffer 2", "empty-buffer 3"]);
    lab.refuses(2, "buffer a.csv o.gpkg --distance 500", &["write 500m"]);
    lab.refuses(2, "buffer a.csv o.gpkg --distance 9000km", &["limit of 5000 km"]);
    lab.refuses(2, "buffer a.csv o.gpkg --distance-column width", &["width", "its columns are"]);
}

#[test]
fn the_nearest_are_those_of_brute_force() {
    let lab = Lab::new();
    for seed in seeds(6) {
        let (rng, place) = (&mut Rng::with_seed(seed), PLACES[seed as usize % 4]);
        let spread = if seed < 4 { 30_000.0 } else { 9e6 };
        let mut scatter = |count: usize| -> Vec<Vec<Xy>> {
            let one = |kind| {
                let [x, y] = path_near(rng, place, spread, 0)[0];
                path_near(
                    rng,
                    [(x + 540.0) % 360.0 - 180.0, y],
                    spread / 400.0 * if seed < 4 { 20.0 } else { 1.0 },
                    kind,
                )
            };
            (0..count).map(one).collect()
        };
        let (ours, theirs) = (scatter(6), scatter(9));
        in_degrees(&lab, "a.gpkg", &ours);
        in_degrees(&lab, "b.gpkg", &theirs);
        let apart = |a: &[Xy], b: &[Xy]| {
            let one_way =
                |a: &[Xy], b: &[Xy]| a.iter().map(|&vertex| metres_to(b, vertex)).fold(f64::INFINITY, f64::min);
            let shifted = |by: f64| wkt(&wkt_of(&b.iter().map(|[x, y]| [x + by, *y]).collect::<Vec<_>>()));
            let meets = [-360.0, 0.0, 360.0].into_iter().any(|by| wkt(&wkt_of(a)).intersects(&shifted(by)).unwrap());
            if meets { 0.0 } else { one_way(a, b).min(one_way(b, a)) }
        };
        let (mut wanted, mut within) = (Vec::new(), Vec::new());
        for own in &ours {
            let mut all: Vec<(f64, f64)> =
                theirs.iter().zip(1..).map(|(other, fid)| (apart(own, other), f64::from(fid))).collect();
            all.sort_by(|a, b| a.partial_cmp(b).unwrap());
            within.push(all.iter().filter(|(distance, _)| *distance <= spread).count() as f64);
            wanted.extend(all.into_iter().take(3));
        }
        let found = lab.result("join a.gpkg b.gpkg --nearest --k 3");
        assert_eq!(found.numbers("other_fid"), wanted.iter().map(|it| it.1).collect::<Vec<_>>(), "seed {seed}");
        for (got, (wanted, _)) in found.numbers("distance_m").into_iter().zip(wanted) {
            assert!((got - wanted).abs() <= (1e-6 * wanted).max(1e-3), "seed {seed}: {got} for {wanted}");
        }
        assert_eq!(
            lab.result(&format!("join a.gpkg b.gpkg --within {spread}m --count")).numbers("count"),
            within,
            "seed {seed}"
        );
    }
}

#[test]
fn the_nearest_from_across_the_world_is_that_of_brute_force() {
    let lab = Lab::new();
    for seed in seeds(4) {
        let (rng, place) = (&mut Rng::with_seed(seed), PLACES[seed as usize % 4]);
        let mut scatter = |count: usize, size: f64| -> Vec<Vec<Xy>> {
            let wrapped = |[x, y]: Xy| vec![[(x + 540.0) % 360.0 - 180.0, y]];
            (0..count).map(|_| wrapped(path_near(rng, place, size, 0)[0])).collect()
        };
        let (ours, theirs) = (scatter(100, 2e7), scatter(600, 200_000.0));
        in_degrees(&lab, "a.gpkg", &ours);
        in_degrees(&lab, "b.gpkg", &theirs);
        let nearest = |own: &Vec<Xy>| {
            let all = theirs.iter().zip(1..).map(|(other, fid)| (metres(own[0], other[0]), f64::from(fid)));
            all.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
        };
        let found = lab.result("join a.gpkg b.gpkg --nearest");
        assert_eq!(found.numbers("other_fid"), ours.iter().map(nearest).collect::<Vec<_>>(), "seed {seed}");
    }
}

#[test]
fn what_lies_within_a_polygon_is_at_no_distance_in_any_crs() {
    let lab = Lab::new();
    lab.layer_in("zones.gpkg", Some(4326), &[square(14.0, 59.0, 16.0, 61.0), square(-170.0, -10.0, -160.0, 0.0)], &[]);
    lab.layer_in("spots.gpkg", Some(32633), &["POINT (500000 6650000)"], &[]);
    let found = lab.result("join spots.gpkg zones.gpkg --nearest --k 5");
    assert_eq!((found.numbers("other_fid"), found.numbers("distance_m")[0]), (vec![1.0, 2.0], 0.0));
    assert_eq!(lab.result("join zones.gpkg spots.gpkg --within 1m --count").numbers("count"), [1.0, 0.0]);
    assert_eq!(lab.result("join zones.gpkg zones.gpkg --nearest").numbers("other_fid"), [2.0, 1.0]);
}

#[test]
fn predicates_are_those_of_geos_whatever_is_stored() {
    let lab = Lab::new();
    for seed in seeds(3) {
        let rng = &mut Rng::with_seed(seed);
        let [ours, theirs] = [20, 900].map(|count| {
            let one = |at: u32| {
                if at.is_multiple_of(2) {
                    blocky(rng, 12)
                } else {
                    star(rng, [f64::from(at % 13), f64::from(at % 11)], 0.7, 0.5, 5)
                }
            };
            (0..count).map(one).collect::<Vec<_>>()
        });
        lab.layer_of("a.gpkg", &ours);
        lab.layer_of("b.gpkg", &theirs);
        type Test = fn(&Geometry, &Geometry) -> geos::GResult<bool>;
        let tests: [(&str, Test); 5] = [
            ("intersects", Geom::intersects),
            ("within", Geom::within),
            ("contains", Geom::contains),
            ("touches", Geom::touches),
            ("overlaps", Geom::overlaps),
        ];
        for (name, test) in tests {
            let count = |own: &Geometry| theirs.iter().filter(|other| test(own, other).unwrap()).count() as f64;
            let found = lab.result(&format!("join a.gpkg b.gpkg --predicate {name} --count --memory 1M"));
            assert_eq!(found.numbers("count"), ours.iter().map(count).collect::<Vec<_>>(), "seed {seed}, {name}");
        }
    }
}

#[test]
fn features_meet_across_the_side_of_the_world() {
    let lab = Lab::new();
    let zones = [square(170.0, 0.0, 180.0, 10.0), square(0.0, 0.0, 10.0, 10.0)];
    lab.layer_in("zones.gpkg", Some(4326), &zones, &[]);
    let cases: [(&[&str], _, _); 4] = [
        (&["POINT (-180 5)", "POINT (175 5)"], [2.0, 0.0], [1.0, 0.0]),
        (&["POINT (360 5)", "POINT (5 5)"], [0.0, 2.0], [0.0, 1.0]),
        (&["LINESTRING (180 5, 190 5)", "LINESTRING (-185 5, -180 5)"], [2.0, 0.0], [1.0, 0.0]),
        (&["MULTIPOINT (-180 5, 175 5)", &square(-180.0, 0.0, -170.0, 10.0)], [2.0, 0.0], [1.0, 0.0]),
    ];
    for (others, meeting, touching) in cases {
        lab.layer_in("others.gpkg", Some(4326), others, &[]);
        let counts = |flags| lab.result(&format!("join zones.gpkg others.gpkg --count {flags}")).numbers("count");
        assert_eq!([counts(""), counts("--within 1m"), counts("--predicate touches")], [meeting, meeting, touching]);
    }
    for points in [["POINT (-180 5)", "POINT (175 5)"], ["POINT (360 5)", "POINT (5 5)"]] {
        lab.layer_in("points.gpkg", Some(4326), &[points[0], points[1], "POINT (-180 50)"], &[]);
        for command in ["clip", "clip --assign all", "clip --assign many", "clip --assign all --isolate", "overlay"] {
            assert_eq!(lab.result(&format!("{command} points.gpkg zones.gpkg")).wkt(), points, "{command}");
        }
        let moved = lab.result("transfer points.gpkg zones.gpkg --sum id --fields code").numbers("id");
        assert_eq!(moved.iter().sum::<f64>(), 3.0);
    }
}

#[test]
fn what_lies_along_the_side_of_the_world_is_cut_by_both_sides() {
    let lab = Lab::new();
    lab.layer_in("zones.gpkg", Some(4326), &[square(170.0, 0.0, 180.0, 10.0), square(-180.0, 0.0, -170.0, 4.0)], &[]);
    for (whole, inside, outside) in [
        ("MULTIPOINT (-180 5, -175 2, -180 50)", "MULTIPOINT (-180 5, -175 2)", "POINT (-180 50)"),
        ("LINESTRING (-180 2, -180 20)", "LINESTRING (-180 2, -180 10)", "LINESTRING (-180 10, -180 20)"),
    ] {
        lab.layer_in("a.gpkg", Some(4326), &[whole], &[]);
        for (flag, expected) in [("--assign mask", inside), ("--erase", outside)] {
            let result = lab.result(&format!("clip a.gpkg zones.gpkg {flag}"));
            assert!(result.shapes()[0].equals(&wkt(expected)).unwrap(), "{whole} {flag}: {:?}", result.wkt());
        }
    }
}

#[test]
fn a_border_shares_alike_on_the_antimeridian_and_elsewhere() {
    let lab = Lab::new();
    for seed in seeds(6) {
        let mut rng = Rng::with_seed(seed);
        // Each x is counted from the border, and has a side, which tells how it is written on the antimeridian.
        let mut place = || ([-2.0, -0.0, 0.0, 2.0][rng.usize(..4)], f64::from(rng.u8(..12)));
        let places: Vec<[(f64, f64); 3]> = (0..24).map(|_| [place(), place(), place()]).collect();
        let shares = |west: f64, east: f64| {
            let spelled = |(x, y): (f64, f64)| format!("{} {y}", x + if x.is_sign_negative() { west } else { east });
            let feature = |(number, places): (usize, &[(f64, f64); 3])| match number % 3 {
                0 => format!("POINT ({})", spelled(places[0])),
                1 => format!("MULTIPOINT ({})", places.map(spelled).join(", ")),
                _ => {
                    let stretch = |(x, y): (f64, f64)| format!("({}, {})", spelled((x, y)), spelled((x, y + 1.5)));
                    format!("MULTILINESTRING ({})", places.map(stretch).join(", "))
                }
            };
            let features: Vec<_> = places.iter().enumerate().map(feature).collect();
            let zones = [square(west - 5.0, 0.0, west, 10.0), square(east, 2.0, east + 5.0, 8.0)];
            lab.layer_in("zones.gpkg", Some(4326), &zones, &[]);
            lab.layer_in("a.gpkg", Some(4326), &features, &[]);
            lab.layer_in("source.gpkg", Some(4326), &[square(west - 5.0, 0.0, west + 5.0, 10.0)], &[]);
            [
                "clip a.gpkg zones.gpkg --assign all --share id",
                "overlay a.gpkg zones.gpkg --how identity --share id --overlay-fields code",
                "transfer a.gpkg zones.gpkg --sum id --fields code",
                "transfer source.gpkg zones.gpkg --sum id --fields code --weights a.gpkg",
            ]
            .map(|command| lab.result(command).numbers("id"))
        };
        for (found, wanted) in shares(180.0, -180.0).into_iter().zip(shares(100.0, 100.0)) {
            assert_eq!(found.len(), wanted.len(), "seed {seed}");
            found.into_iter().zip(wanted).for_each(|(found, wanted)| assert_near(found, wanted, 1e-9));
        }
    }
}

#[test]
fn what_is_a_hair_from_a_border_keeps_its_whole_share() {
    let lab = Lab::new();
    lab.layer_in("zones.gpkg", Some(4326), &[square(90.0, 0.0, 100.0, 10.0), square(100.0, 0.0, 110.0, 10.0)], &[]);
    for x in [100_f64.next_down(), 100.0, 100_f64.next_up()] {
        for feature in [
            format!("MULTIPOINT ({x} 5, 105 5, 95 5)"),
            format!("MULTILINESTRING (({x} 5, {x} 6), (105 5, 105 6))"),
            format!("MULTILINESTRING Z (({x} 5 0, {x} 5 9), (105 5 0, 105 5 9), (95 5 0, 95 5 9))"),
        ] {
            lab.layer_in("a.gpkg", Some(4326), &[&feature], &[]);
            for command in ["clip --assign all --share id", "transfer --sum id --fields code"] {
                let total: f64 = lab.result(&format!("{command} a.gpkg zones.gpkg")).numbers("id").iter().sum();
                assert!((total - 1.0).abs() < 1e-9, "{command} of {feature}: {total}");
            }
        }
    }
}

#[test]
fn an_empty_input_and_a_size_that_cannot_be_measured_are_warned_of() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(4326), &[square(0.0, 0.0, 500.0, 500.0)], &[]);
    assert_says(&lab.run("convert a.gpkg b.gpkg --measure"), &["no place on the Earth"]);
    assert_says(&lab.run("convert a.gpkg c.gpkg --where 'id = 9'"), &["has no features"]);
}

#[test]
fn a_great_many_small_features_find_the_partners_that_they_find_in_smaller_lots() {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(2));
    let mut zones: Vec<String> = (0..8).map(|_| holed_star(rng, 50.0, 12.0).to_wkt().unwrap()).collect();
    zones.extend([square(10.0, 10.0, 20.0, 20.0), square(172.0, 0.0, 188.0, 30.0), "POINT (5 5)".into()]);
    zones.extend(
        ["POLYGON ((55 0, 65 9, 65 0, 55 9, 55 0))", "POLYGON EMPTY", "LINESTRING (0 0, 60 60)"].map(String::from),
    );
    lab.layer_in("zones.gpkg", Some(4326), &zones, &[]);
    let row = |at: usize| {
        let [x, y] = if at.is_multiple_of(9) { on_halves(rng, 70) } else { [0, 1].map(|_| between(rng, 0.0, 70.0)) };
        let x = x + [0.0, 0.0, 0.0, 110.0, -180.0][at % 5];
        let shape = match at % 1001 {
            0 => format!("POLYGON (({}))", spell([[x, y], [x + 0.1, y + 0.1], [x + 0.1, y], [x, y + 0.1], [x, y]])),
            rest if rest.is_multiple_of(2) => format!("POINT ({x} {y})"),
            _ => square(x, y, x + 0.1, y + 0.05),
        };
        format!("{},{at},\"{shape}\"\n", at % 2)
    };
    lab.write("bits.csv", format!("lot,v,WKT\n{}", (0..60_000).map(row).collect::<String>()));
    lab.run("convert bits.csv bits.parquet");
    for predicate in ["intersects", "contains", "touches"] {
        let pairs = |flags: &str| {
            let line = format!("join zones.gpkg bits.parquet --inner --predicate {predicate} {flags}");
            BTreeSet::from_iter(lab.result(&line).rows(&["parent", "v"]))
        };
        let in_lots = &pairs("--other-where \"lot = '0'\"") | &pairs("--other-where \"lot = '1'\"");
        assert!(in_lots.len() > 10 && pairs("") == in_lots && pairs("--memory 1M") == in_lots, "{predicate}");
    }
}

#[test]
fn a_layer_that_is_indexed_in_blocks_gives_the_same_rows() {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(1));
    // Whole steps make ties, and heaps of points at one place.
    let point = |at| format!("{},{},{at}\n", f64::from(rng.u8(..90)) / 100.0, f64::from(rng.u8(..90)) / 100.0);
    lab.write("b.csv", format!("lon,lat,v\n{}", (0..45_000).map(point).collect::<String>()));
    lab.run("convert b.csv b.parquet");
    let shapes = [square(0.1, 0.1, 0.15, 0.13), "POINT (0.5 0.5)".into(), "LINESTRING (2 2, 3 2)".into()];
    lab.layer_in("a.gpkg", Some(4326), &shapes, &[]);
    for flags in ["", "--within 2km", "--nearest --k 3", "--nearest --k 40"] {
        let rows = |memory| lab.result(&format!("join a.gpkg b.parquet {flags} {memory}")).rows(&["parent", "v"]);
        assert_eq!(rows("--memory 1M --batch-rows 2"), rows(""), "{flags}");
    }
    let first_three =
        |flags| lab.result(&format!("join a.gpkg b.parquet --where 'id = 2' {flags}")).numbers("v")[..3].to_vec();
    assert_eq!(first_three("--nearest --k 3"), first_three("--within 2km"));
}

#[test]
fn a_track_that_jitters_on_the_spot_has_the_buffer_of_its_hull() {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(1));
    let track = wkt(&wkt_of(&Vec::from_iter((0..400).map(|_| [between(rng, 0.0, 9.0), between(rng, 0.0, 9.0)]))));
    let wanted = track.convex_hull().unwrap().buffer(1000.0, 64).unwrap().area().unwrap();
    lab.layer_of("a.gpkg", &[track]);
    assert_near(lab.result("buffer a.gpkg --distance 1000").areas()[0], wanted, 0.005);
}

#[test]
fn a_sheet_of_text_has_a_header_and_a_column_may_be_named_geometry() {
    let lab = Lab::new();
    lab.write("a.csv", "wkt,code\nPOINT (0 0),x\n");
    lab.write("b.csv", "code,geometry\nx,round\n");
    lab.shell("ogr2ogr b.xlsx b.csv");
    for table in ["b.csv", "b.xlsx"] {
        lab.run(&format!("join a.csv {table} o.gpkg --on code --overwrite"));
        assert_eq!(lab.read("o.gpkg:o").text("geometry"), ["round"], "{table}");
    }
    lab.write("titled.csv", "Shapes,Field2\ncode,shape\n");
    lab.shell("ogr2ogr titled.xlsx titled.csv");
    lab.refuses(1, "join a.csv titled.xlsx p.gpkg --on code", &["seems to be a title"]);
}

#[test]
fn no_format_loses_a_row_a_height_or_its_old_layer_unsaid() {
    let lab = Lab::new();
    lab.write("a.csv", "wkt,n\nPOINT Z (1 2 3),a\n\"MULTIPOINT ((0 0), (3 5))\",b\n");
    for name in ["o.fgb", "o.shp", "o.gdb --output-layer 'my stops'", "o.gdb --output-layer 'my stops'"] {
        lab.run(&format!("convert a.csv {name} --overwrite"));
        let listing = lab.shell(&format!("ogrinfo -al {}", &name[..5]));
        assert!(listing.contains("1 2 3") && listing.matches("Feature Count: 2").count() == 1, "{listing}");
    }
    lab.write("bare.geojson", r#"{"type": "Feature", "properties": {"n": "kept"}, "geometry": null}"#);
    lab.run("convert bare.geojson bare.gdb");
    assert_says(&lab.shell("ogrinfo -al bare.gdb"), &["Feature Count: 1", "kept"]);
    lab.write("nulls.csv", "wkt,n\nPOINT (1 2),a\n,b\n");
    lab.shell("ogr2ogr -lco SPATIAL_INDEX=NO theirs.fgb nulls.csv");
    if lab.shell("ogrinfo -so -al theirs.fgb").contains("Feature Count: 2") {
        lab.run("convert nulls.csv nulls.fgb");
        assert_says(&lab.shell("ogrinfo -so -al nulls.fgb"), &["Feature Count: 2"]);
    } else {
        lab.refuses(1, "convert nulls.csv nulls.fgb", &["rows with no geometry"]);
    }
}

#[test]
fn a_key_joins_a_table_as_people_save_it() {
    let lab = Lab::new();
    lab.write("a.csv", "wkt,fips\nPOINT (0 0),01001\n,01003\nPOINT (2 0),01005\n");
    lab.write("b.csv", "Births\n\nCode;births\n1001;12\n;\n1003;7\n1003;1\n9999;1\n");
    let said = lab.run("join a.csv b.csv o.gpkg --on fips:code");
    assert_says(&said, &["repeats 1 key", "with no partner: 1 feature of the input, and 1 of the other"]);
    assert_eq!(lab.read("o.gpkg:o").rows(&["fips", "births"]), ["01001 12", "01003 7", "01003 1", "01005 null"]);
    assert_eq!(lab.read("o.gpkg:issues").text("kind"), ["no-geometry", "unmatched", "unmatched"]);
    assert_eq!(
        lab.result("join a.csv b.csv --on fips:code --sum births --max births").numbers("births_sum"),
        [12.0, 8.0, 0.0]
    );
    lab.refuses(2, "join a.csv b.csv p.gpkg --on name", &["name", "its columns are"]);
    lab.refuses(1, "join a.csv b.csv p.gpkg --on fips", &["b.csv", "fips"]);
    lab.refuses(1, "join a.csv a.csv p.gpkg --other-where \"fips = 'x'\"", &["no rows", "--allow-empty"]);
}

#[test]
fn points_and_lines_get_the_land_that_is_nearest() {
    let lab = Lab::new();
    let shapes = [
        "POINT (100 100)",
        "POINT (300 100)",
        "POINT (100 100)",
        "LINESTRING (600 0, 600 200)",
        "LINESTRING (600 100, 800 100)",
    ];
    lab.layer_in("a.gpkg", Some(3857), &shapes, &[]);
    let areas = lab.result("extend a.gpkg --extent 0 0 800 200 --nearness plane --precision 0.1").areas();
    assert_eq!(lab.issues().rows(&["kind", "unit_a", "unit_b"]), ["shared-cell 3 1"]);
    // Between the point and the line is a parabola.
    let bulge = 2.0 * 100_f64.powi(3) / 1800.0;
    for (area, wanted) in areas.into_iter().zip([40_000.0, 50_000.0 - bulge, 40_000.0, 40_000.0 + bulge, 30_000.0]) {
        assert_near(area, wanted, 2e-3);
    }
    lab.layer_in("a.gpkg", Some(32631), &["POINT (500000 0)"], &[]);
    assert_near(lab.result("extend a.gpkg --distance 100m").areas()[0], 31_390.0, 0.01);
    lab.refuses(2, "extend a.gpkg o.gpkg", &["--extent or --distance"]);
}

#[test]
fn a_clip_within_a_distance_takes_lines_in_another_crs() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(32631), &[square(499_000.0, 0.0, 501_000.0, 1000.0)], &[]);
    lab.layer_in("b.gpkg", Some(4326), &["LINESTRING (3 -1, 3 1)"], &[]);
    assert_near(lab.result("clip a.gpkg b.gpkg --within 100m").areas()[0], 199_920.0, 3e-3);
    assert_near(lab.result("clip a.gpkg b.gpkg --within 100m --erase").areas()[0], 1_800_080.0, 1e-3);
}

#[test]
fn convert_keeps_every_row_and_info_tells_of_them() {
    let lab = Lab::new();
    lab.write("a.csv", "wkt,name\nPOINT (1 2),a\n,b\n\"LINESTRING (0 0, 3 5)\",c\n");
    for name in ["o.gpkg", "o.parquet", "o.geojson"] {
        lab.run(&format!("convert a.csv {name} --input-crs EPSG:4326"));
        let info: serde_json::Value = serde_json::from_str(&lab.run(&format!("info {name} --json"))).unwrap();
        let layer = &info["layers"][0];
        let told = format!("{} {} {}", layer["rows"], layer["extent"], layer["geometry_types"]);
        assert_eq!(told, r#"3 [0.0,0.0,3.0,5.0] ["Point","LineString"]"#, "{name}");
    }
    assert_says(&lab.run("info data/valley/depth.tif"), &["raster: ", "CRS: EPSG:", "missing value: "]);
    assert_says(&lab.run("info data/valley/damage.csv"), &["no geometry", "columns:"]);
}

#[test]
fn a_borehole_stays_a_line_and_counts_as_its_place() {
    let lab = Lab::new();
    let holes = ["LINESTRING Z (10.5 50.5 0,10.5 50.5 -100)", "LINESTRING Z (11.5 50.5 0,11.5 50.5 -5,11.5 50.5 0)"];
    lab.layer_in("holes.gpkg", Some(4326), &holes, &["h"; 2]);
    lab.layer_in("land.gpkg", Some(4326), &[square(10.0, 50.0, 12.0, 51.0)], &["l"]);
    lab.raster("rock.tif", 4326, [10.0, 1.0, 0.0, 51.0, 0.0, -1.0], [2, 1, 1], |_, column, _| 7 + column as u8);
    assert_eq!(lab.result("convert holes.gpkg").wkt(), holes);
    for command in [
        "clip holes.gpkg land.gpkg",
        "simplify holes.gpkg --tolerance 1km",
        "simplify holes.gpkg --round 0.2",
        "convert holes.gpkg --output-crs EPSG:3857",
    ] {
        assert_eq!((lab.result(command).len(), lab.issues().len()), (2, 0), "{command}");
    }
    assert_near(lab.result("buffer holes.gpkg --distance 100m --measure").numbers("area_m2")[1], 31_416.0, 0.01);
    assert_eq!(lab.result("join land.gpkg holes.gpkg --count").numbers("count"), [2.0]);
    assert_eq!(lab.result("zonal holes.gpkg --raster rock.tif").numbers("rock_mean"), [7.0, 8.0]);
    assert_eq!(lab.result("tessellate holes.gpkg --squares 5km --count").numbers("count"), [1.0, 1.0]);

    let halves = [square(10.0, 50.0, 10.5, 51.0), square(10.5, 50.0, 12.0, 51.0)];
    lab.layer_in("halves.gpkg", Some(4326), &halves, &[]);
    let pair = "MULTILINESTRING Z ((10.2 50.5 0,10.2 50.5 -9),(11 50.5 0,11 50.5 -9))";
    for hole in [holes[0], pair] {
        lab.layer_in("one.gpkg", Some(4326), &[hole], &[]);
        let clip = "clip one.gpkg halves.gpkg --assign all --share id";
        for command in [clip, "overlay one.gpkg halves.gpkg --share id --overlay-fields code"] {
            assert_eq!(lab.result(command).numbers("id"), [0.5; 2], "{command} of {hole}");
        }
    }
}

#[test]
fn columns_that_both_layers_have_get_names_of_their_own() {
    let lab = Lab::new();
    lab.write("a.csv", "name,name_1,WKT\na,b,POINT (1 1)\n");
    lab.write("b.csv", "name,name_1,WKT\nc,d,POINT (1 1)\n");
    let joined = lab.result("join a.csv b.csv");
    assert_eq!(joined.rows(&["name_1_1", "name_1_1_1", "name_2", "name_1_2"]), ["a b c d"]);
}

#[test]
fn exploding_never_repeats_a_total() {
    let lab = Lab::new();
    lab.layer_in("fiji.gpkg", Some(4326), &["POINT (179.999 -17)"], &["f"]);
    lab.refuses(2, "buffer fiji.gpkg out.gpkg --distance 1km,2km --merge --explode", &["repeat on each part"]);
    lab.refuses(2, "tessellate fiji.gpkg out.gpkg --h3 5 --count --explode", &["both sides of the map"]);
    assert_eq!(lab.result("tessellate fiji.gpkg --h3 5 --explode").len(), 2);
}

#[test]
fn info_reads_a_stream() {
    let said = Lab::new().shell("ogrcut convert data/maine/original.gpkg - | ogrcut info -");
    assert_says(&said, &["standard input: 16 rows", "fips"]);
}
