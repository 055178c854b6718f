//! The publishing commands on layers as they really come: nearly coverages, heaped, and cut at 180°.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::{self, rings};
use crate::support::random::{between, blocky, jittered, polygon, seeds, spell, star, total_area, union};
use crate::support::{Lab, assert_near, assert_says, square, wkt};

fn in_degrees(lab: &Lab, shapes: &[&str]) {
    lab.layer_in("a.gpkg", Some(4326), shapes, &[]);
}

fn position(point: &Geometry) -> [f64; 2] {
    [point.get_x().unwrap(), point.get_y().unwrap()]
}

const ISLAND: &str =
    "((179 -17, 180 -17, 180 -15, 179 -15, 179 -17)), ((-180 -17, -179 -17, -179 -15, -180 -15, -180 -17))";

#[test]
fn cells_that_nearly_match_are_a_coverage_to_each_command() {
    let lab = Lab::new();
    for seed in seeds(6) {
        let cells = jittered(&mut Rng::with_seed(seed), 5, [0.0, 2e-4][seed as usize % 2]);
        lab.layer_of("a.gpkg", &cells);
        let all = lab.result("dissolve a.gpkg").shapes();
        assert_eq!(rings(&all[0]).len(), 1, "seed {seed}");
        assert_near(total_area(&all), total_area(&cells), 1e-4);
        judge::coverage(&lab.result("dissolve a.gpkg --group-by id"));
        judge::coverage(&lab.result("simplify a.gpkg --tolerance 1"));
        assert_eq!(
            lab.result("borders a.gpkg").text("level").iter().filter(|level| **level == "unit").count(),
            40,
            "seed {seed}"
        );
    }
}

#[test]
fn a_dissolved_heap_is_what_geos_unites() {
    let lab = Lab::new();
    for seed in seeds(4) {
        let rng = &mut Rng::with_seed(seed);
        let disc = |at| {
            let centre = [0; 2].map(|_| between(rng, 0.0, if at % 3 == 0 { 9000.0 } else { 300.0 }));
            star(rng, centre, 100.0, [0.0, 0.7][seed as usize % 2], 60)
        };
        let heap: Vec<Geometry> = (0..1200).map(disc).collect();
        lab.layer_of("a.gpkg", &heap);
        let (ours, theirs) = (lab.result("dissolve a.gpkg").shapes().remove(0), union(&heap));
        assert_near(ours.area().unwrap(), theirs.area().unwrap(), 1e-6);
        let parts = lab.result("dissolve a.gpkg --explode --sum id");
        assert_eq!(parts.numbers("id").iter().sum::<f64>(), 1200.0 * 1201.0 / 2.0);
        assert_eq!(parts.len(), theirs.get_num_geometries().unwrap());
    }
}

#[test]
fn a_part_has_the_sums_of_what_lies_in_it() {
    let lab = Lab::new();
    let both = "MULTIPOLYGON (((0 10, 10 10, 10 20, 0 20, 0 10)), ((50 10, 70 10, 70 20, 50 20, 50 10)))";
    lab.layer("a.gpkg", &[&square(0.0, 0.0, 10.0, 10.0), &square(50.0, 0.0, 60.0, 10.0), both]);
    assert_eq!(lab.result("dissolve a.gpkg --explode --sum id").rows(&["features", "id"]), ["2 2", "2 4"]);
    lab.layer("a.gpkg", &["LINESTRING (0 5, 9 0)", "LINESTRING (20 7, 9 0)", "LINESTRING (0 9, 0 5)"]);
    let lines = lab.result("dissolve a.gpkg --explode --sum id");
    assert_eq!(
        (lines.text("id"), lines.wkt()),
        (vec!["4", "2"], vec!["LINESTRING (0 9,0 5,9 0)".into(), "LINESTRING (20 7,9 0)".into()])
    );
}

#[test]
fn the_two_sides_of_the_antimeridian_are_one_place() {
    let lab = Lab::new();
    in_degrees(
        &lab,
        &[
            &format!("MULTIPOLYGON ({ISLAND}, ((176 -19, 177.4 -19, 177.4 -17.6, 176 -17.6, 176 -19)))"),
            "MULTIPOINT ((177 52), (179 52), (-179 52), (-177 52), (-175 52))",
            "MULTILINESTRING ((170 0, 180 0), (-180 0, -172 0))",
            "POLYGON ((-103 36.5, -100 36.5, -100 37, -103 37, -103 36.5))",
        ],
    );
    for (label, wanted) in lab.result("labels a.gpkg").shapes().iter().zip([180.0, 179.0, 179.0, 101.5]) {
        assert_near(position(label)[0].abs(), wanted, 1e-3);
    }

    in_degrees(
        &lab,
        &[&format!("MULTIPOLYGON ({ISLAND})"), &square(179.0, 0.0, 180.0, 2.0), &square(-180.0, 1.0, -179.0, 4.0)],
    );
    let borders = lab.result("borders a.gpkg");
    assert_eq!(borders.rows(&["parent_a", "parent_b"]), ["1 null", "2 3", "2 null", "3 null"]);
    assert_eq!(borders.lengths(), [8.0, 1.0, 5.0, 7.0]);

    in_degrees(&lab, &["POLYGON ((179 -17, 180 -17, 180 -16.05, 179.95 -16, 179 -16, 179 -17))"]);
    assert!(rings(&lab.result("simplify a.gpkg --tolerance 10km").shapes()[0])[0].contains(&[180.0, -16.05]));
}

#[test]
fn borders_settles_overlaps_and_tells_of_near_misses() {
    let lab = Lab::new();
    lab.layer(
        "a.gpkg",
        &[square(0.0, 0.0, 1000.0, 1000.0), square(999.99, 0.0, 2000.0, 1000.0), square(2000.02, 0.0, 3000.0, 1000.0)],
    );
    assert_says(&lab.run("borders a.gpkg b.gpkg"), &["1 overlap", "features 2 and 3", "--gap-width 0.03m"]);
    assert_says(&lab.run("simplify a.gpkg c.gpkg --tolerance 5m"), &["--gap-width 0.03m"]);
    assert_eq!(lab.result("borders a.gpkg --gap-width 0.03m").text("parent_b"), ["2", "null", "3", "null", "null"]);
    judge::coverage(&lab.result("simplify a.gpkg --tolerance 5m --gap-width 0.03m"));
}

#[test]
fn the_tolerance_holds_on_staircases_spirals_and_great_arcs() {
    let lab = Lab::new();
    let stairs = (0..6000).map(|step| [f64::from(step / 2), f64::from((step + 1) / 2)]);
    let spiral = (0..6000)
        .map(f64::from)
        .map(|step| [(step / 9.0).cos(), (step / 9.0).sin()].map(|unit| unit * (step + 50.0) - 9000.0));
    let paths: [Vec<[f64; 2]>; 2] = [stairs.collect(), spiral.collect()];
    lab.layer("a.gpkg", &paths.each_ref().map(|path| format!("LINESTRING ({})", spell(path.clone()))));
    for tolerance in [0.5, 30.0] {
        for (path, simple) in paths.iter().zip(lab.result(&format!("simplify a.gpkg --tolerance {tolerance}")).shapes())
        {
            assert!(path.iter().step_by(7).all(|&vertex| simple.distance(&judge::point(vertex)).unwrap() <= tolerance));
        }
    }

    for latitude in [0.0, 20.0, 49.0, 80.0] {
        let parallel = (-1700..=1700).map(|tenths| [f64::from(tenths) / 10.0, latitude]);
        in_degrees(&lab, &[&format!("POLYGON (({}, 0 88, -170 {latitude}))", spell(parallel))]);
        let ring = rings(&lab.result("simplify a.gpkg --tolerance 1km").shapes()[0]).remove(0);
        for edge in ring.windows(2).filter(|edge| edge[0][1] == edge[1][1]) {
            let half = (edge[1][0] - edge[0][0]).abs() / 2.0;
            let top = (latitude.to_radians().tan() / half.to_radians().cos()).atan().to_degrees();
            assert!(half <= 45.0 && (top - latitude) * 111.7 <= 1.0, "{edge:?}");
        }
        assert!(ring.len() < 200);
    }
}

#[test]
fn islets_use_up_no_mainland_and_can_be_left_out() {
    let lab = Lab::new();
    let mainland = star(&mut Rng::with_seed(0), [0.0; 2], 20000.0, 0.0, 200)
        .difference(&wkt(&square(0.0, 0.0, 9.0, 9.0)))
        .unwrap();
    let islets =
        (0..100).map(|at| 30000.0 + 90.0 * f64::from(at)).map(|x| polygon(vec![[x, 0.0], [x + 50.0, 0.0], [x, 50.0]]));
    let land = union(&islets.chain([mainland]).collect::<Vec<_>>());
    lab.layer_of("a.gpkg", &[Geom::clone(&land).unwrap(), wkt(&square(0.0, 50000.0, 5.0, 50005.0))]);
    assert_says(&lab.run("simplify a.gpkg b.gpkg --keep 20%"), &["--keep is out of reach"]);
    assert_near(lab.read("b.gpkg").areas()[0], land.area().unwrap(), 0.02);
    let shapes = lab.result("simplify a.gpkg --min-area 1ha").shapes();
    assert_eq!((rings(&shapes[0]).len(), shapes.len(), lab.issues().len()), (1, 2, 101));
}

#[test]
fn rounding_keeps_heights_and_tells_what_collapses() {
    let lab = Lab::new();
    lab.layer("a.gpkg", &["LINESTRING Z (0 0 1, 100.6 0 2, 101.6 0 80, 200 0 81)"]);
    assert_eq!(lab.result("simplify a.gpkg --round 1").wkt(), ["LINESTRING Z (0 0 1,101 0 2,102 0 80,200 0 81)"]);
    lab.layer("a.gpkg", &["POLYGON ((200 0, 210 0, 210 10.1, 900 10.1, 900 10.4, 200 10.4, 200 0))"]);
    lab.result("simplify a.gpkg --round 1");
    assert_eq!(lab.issues().lengths(), [690.0]);
}

#[test]
fn change_pairs_equals_first_and_calls_redrawn_land_complex() {
    let lab = Lab::new();
    lab.layer("a.gpkg", &[square(0.0, 0.0, 900.0, 900.0), square(400.0, 400.0, 500.0, 500.0)]);
    assert_eq!(lab.result("change a.gpkg a.gpkg").text("change"), ["unchanged"; 2]);
    lab.layer("a.gpkg", &[square(0.0, 0.0, 10.0, 21.0), square(10.0, 0.0, 20.0, 21.0)]);
    lab.layer("b.gpkg", &[0.0, 7.0, 14.0].map(|y| square(0.0, y, 20.0, y + 7.0)));
    assert_eq!(lab.result("change a.gpkg b.gpkg").text("change"), ["complex"; 6]);
}

#[test]
fn weights_on_borders_and_corners_count_once() {
    let lab = Lab::new();
    lab.layer("a.gpkg", &[square(0.0, 0.0, 10.0, 10.0)]);
    lab.layer("b.gpkg", &[[0.0, 0.0], [5.0, 0.0], [0.0, 5.0], [5.0, 5.0]].map(|[x, y]| square(x, y, x + 5.0, y + 5.0)));
    for weight in ["LINESTRING (5 1, 5 9)", "POINT (5 5)"] {
        lab.layer("w.gpkg", &[weight]);
        let shares = lab.result("transfer a.gpkg b.gpkg --sum id --weights w.gpkg --fields code").numbers("id");
        shares.into_iter().for_each(|share| assert_near(share, 0.25, 1e-6));
    }
}

#[test]
fn land_within_a_distance_goes_to_the_nearest() {
    let lab = Lab::new();
    for seed in seeds(12) {
        let rng = &mut Rng::with_seed(seed);
        let mut shapes = vec![blocky(rng, 20)];
        for _ in 0..3 {
            let rest = blocky(rng, 20).difference(&union(&shapes).buffer(0.3, 1).unwrap()).unwrap();
            shapes.extend((!rest.is_empty().unwrap()).then_some(rest));
        }
        lab.layer_of("a.gpkg", &shapes);
        let distance = [0.5, 1.5, 4.0][seed as usize % 3];
        let grown = lab.result(&format!("extend a.gpkg --distance {distance} --precision 0.01 --nearness plane"));
        judge::assert_nearest(&judge::coverage(&grown), &shapes, 0.01);
    }
}

#[test]
fn what_stitch_gives_passes_its_check() {
    let lab = Lab::new();
    lab.layer(
        "a.gpkg",
        &[
            "POLYGON ((0 0, 1000 0, 1000 1000, 0 1000, 0 500.000001, -2000 600, 0 500, 0 0))",
            "POLYGON ((1000 0, 2000 0, 2000 1000, 1020 1000, 1020 600, 1000 300, 1000 0))",
            &square(5000.0, 0.0, 5010.0, 10.0),
        ],
    );
    let flags = "--gap-width 50m --min-area 1ha";
    lab.exits(3, &format!("ogrcut stitch a.gpkg --check {flags}"));
    assert_near(
        judge::coverage(&lab.result(&format!("stitch a.gpkg {flags}")))[..2]
            .iter()
            .map(|shape| shape.area().unwrap())
            .sum(),
        2e6,
        1e-4,
    );
    assert_eq!(lab.issues().rows(&["kind", "fixed"]), ["spike true", "gap true", "micro-polygon false"]);
    lab.run(&format!("stitch out.parquet --check {flags}"));
    for seed in seeds(6) {
        lab.layer_of("a.gpkg", &jittered(&mut Rng::with_seed(seed), 4, 0.4));
        lab.result("stitch a.gpkg --gap-width 1");
        lab.run("stitch out.parquet --check --gap-width 1 --overwrite");
    }
}

#[test]
fn a_coverage_stays_one_past_180_and_at_the_end_of_a_tear() {
    let lab = Lab::new();
    in_degrees(&lab, &[&square(179.0, 40.0, 180.6, 41.0), &square(180.6, 40.0, 182.0, 41.0)]);
    judge::coverage(&lab.result("dissolve a.gpkg --group-by id --output-crs EPSG:3857"));
    in_degrees(
        &lab,
        &[
            "POLYGON ((-41 -1, -39 -1, -39 0.9, -41 -0.3, -41 -1))",
            "POLYGON ((-41 -0.3, -39 0.9, -39 2, -41 2, -41 -0.3))",
        ],
    );
    judge::coverage(&lab.result("dissolve a.gpkg --group-by id --output-crs ESRI:54052"));
}

#[test]
fn more_rasters_than_file_handles_are_read() {
    let lab = Lab::new();
    lab.raster("r.tif", 3857, [0.0, 1.0, 0.0, 10.0, 0.0, -1.0], [10, 10, 1], |_, _, _| 1.0_f32);
    (0..300).for_each(|day| lab.write(&format!("day{day}.tif"), lab.bytes("r.tif")));
    lab.layer("a.gpkg", &[square(0.0, 0.0, 5.0, 5.0)]);
    lab.shell("ulimit -Sn 256; ogrcut zonal a.gpkg out.parquet --raster 'day*.tif' --long");
    assert_eq!(lab.read("out.parquet").len(), 300);
}
