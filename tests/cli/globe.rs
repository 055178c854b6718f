//! Longitude wraps, and the poles are places like any other.

use fastrand::Rng;
use geos::Geom;

use crate::support::random::{between, seeds, total_area};
use crate::support::{Lab, assert_near, square};

fn world(lab: &Lab, name: &str, west: f64) {
    lab.raster(name, 4326, [west, 10.0, 0.0, 90.0, 0.0, -10.0], [36, 18, 1], |_, column, _| {
        (west + 10.0 * column as f64).rem_euclid(360.0)
    });
}

#[test]
fn a_raster_gives_the_same_values_on_either_turn_and_features_keep_their_coordinates() {
    let lab = Lab::new();
    world(&lab, "atlantic.tif", -180.0);
    world(&lab, "pacific.tif", 0.0);
    for seed in seeds(2) {
        let rng = &mut Rng::with_seed(seed);
        let mut plot = |_| {
            let [x, y] = [between(rng, -200.0, 350.0), between(rng, -80.0, 60.0)];
            square(x, y, x + 25.0, y + 8.0)
        };
        let mut shapes: Vec<String> = (0..30).map(&mut plot).collect();
        shapes.extend(["LINESTRING (-15 1, 15 2)", "LINESTRING (170 1, 195 2)", "POINT (180 0)"].map(String::from));
        lab.layer_in("plots.gpkg", Some(4326), &shapes, &[]);
        let pieces = lab.result("grid plots.gpkg -r atlantic.tif -r pacific.tif --attribute");
        assert_eq!(pieces.numbers("atlantic"), pieces.numbers("pacific"));
        for (piece, value) in pieces.shapes().iter().zip(pieces.numbers("pacific")) {
            let x = piece.get_centroid().unwrap().get_x().unwrap();
            assert_eq!(((x / 10.0).floor() * 10.0).rem_euclid(360.0), value);
        }
        assert_near(pieces.areas().iter().sum(), 30.0 * 200.0, 1e-12);
        let zones = lab.result("zonal plots.gpkg -r atlantic.tif -r pacific.tif --stat sum");
        for (a, b) in zones.numbers("atlantic_sum").into_iter().zip(zones.numbers("pacific_sum")) {
            assert_near(a, b, 1e-9);
        }
    }
}

#[test]
fn overlays_and_blades_are_found_on_another_turn() {
    let lab = Lab::new();
    lab.layer_in("plot.gpkg", Some(4326), &[square(170.0, 0.0, 200.0, 10.0)], &[]);
    let halves =
        "MULTIPOLYGON (((175 -5, 180 -5, 180 15, 175 15, 175 -5)), ((-180 -5, -170 -5, -170 15, -180 15, -180 -5)))";
    lab.layer_in("fiji.gpkg", Some(4326), &[halves], &[]);
    for command in ["clip", "overlay"] {
        let inside = lab.result(&format!("{command} plot.gpkg fiji.gpkg")).shapes();
        assert!(inside[0].equals(&crate::support::wkt(&square(175.0, 0.0, 190.0, 10.0))).unwrap());
    }
    assert_eq!(lab.result("clip plot.gpkg fiji.gpkg --erase").areas(), [150.0]);
    assert_eq!(lab.result("split plot.gpkg fiji.gpkg").areas(), [50.0, 50.0, 100.0, 100.0]);
}

#[test]
fn planar_data_that_is_labelled_as_degrees_does_not_wrap() {
    let lab = Lab::new();
    lab.layer_in("plot.gpkg", Some(4326), &[square(0.0, 0.0, 500.0, 500.0)], &[]);
    lab.layer_in("zone.gpkg", Some(4326), &[square(10.0, 10.0, 20.0, 20.0)], &[]);
    assert_eq!(lab.result("clip plot.gpkg zone.gpkg").areas(), [100.0]);
}

#[test]
fn pieces_on_a_polar_raster_sum_to_their_polygon_and_lie_in_their_cells() {
    let lab = Lab::new();
    lab.raster("ice.tif", 3031, [-3e6, 1e6, 0.0, 3e6, 0.0, -1e6], [6, 6, 1], |_, _, _| 1_u8);
    for seed in seeds(2) {
        let rng = &mut Rng::with_seed(seed);
        let mut sector = |_| {
            let west = between(rng, -180.0, 100.0);
            square(
                west,
                [-90.0, -89.9, -80.0][rng.usize(0..3)],
                west + between(rng, 1.0, 80.0),
                between(rng, -78.0, -55.0),
            )
        };
        let mut shapes: Vec<String> = (0..4).map(&mut sector).collect();
        shapes.push(square(-180.0, -90.0, 180.0, -70.0));
        lab.layer_in("sectors.gpkg", Some(4326), &shapes, &[]);
        let pieces = lab.result("grid sectors.gpkg -r ice.tif");
        for (own, shape) in pieces.by_id(shapes.len()).iter().zip(&shapes) {
            assert_near(total_area(own), crate::support::wkt(shape).area().unwrap(), 1e-8);
        }
        // East of Greenwich is the right half of this map.
        for (piece, column) in pieces.shapes().iter().zip(pieces.numbers("index_i")) {
            let is_east = piece.point_on_surface().unwrap().get_x().unwrap() > 0.0;
            assert!(column < 0.0 || piece.area().unwrap() < 1e-4 || is_east == (column >= 3.0), "seed {seed}");
        }
    }
}

#[test]
fn a_projected_polygon_around_the_pole_is_cut_on_meridians() {
    let lab = Lab::new();
    world(&lab, "world.tif", -180.0);
    lab.layer_in("cap.gpkg", Some(3031), &[square(-5e5, -5e5, 5e5, 5e5)], &[]);
    let pieces = lab.result("grid cap.gpkg -r world.tif");
    assert_near(pieces.areas().iter().sum(), 1e12, 1e-9);
    assert_eq!(pieces.areas().iter().filter(|&&area| area > 1.0).count(), 36);
}

#[test]
fn a_polar_cap_has_no_crack_along_the_antimeridian() {
    let lab = Lab::new();
    lab.layer_in(
        "cap.gpkg",
        Some(4326),
        &["POLYGON ((-180 -90, 180 -90, 180 -81.3, 180 -70, -180 -70, -180 -90))"],
        &[],
    );
    lab.layer_in(
        "points.gpkg",
        Some(3031),
        &["POINT (0 -50000)", "POINT (0 -1500000)", "POINT (0 0)", "POINT (9e5 9e5)"],
        &[],
    );
    assert_eq!(lab.result("clip points.gpkg cap.gpkg --assign union").len(), 4);
}

#[test]
fn an_overlay_in_another_crs_gains_only_the_vertices_that_its_curvature_needs() {
    let lab = Lab::new();
    lab.layer_in("zone.gpkg", Some(4326), &[square(2.9, 45.0, 3.1, 45.1)], &[]);
    lab.layer_in("mercator.gpkg", Some(3857), &[square(0.0, 5e6, 1e6, 6e6)], &[]);
    lab.layer_in("utm.gpkg", Some(32631), &[square(4e5, 4.9e6, 6e5, 5.1e6)], &[]);
    let vertices =
        |input: &str| lab.result(&format!("clip {input} zone.gpkg")).shapes()[0].get_num_coordinates().unwrap();
    assert_eq!(vertices("mercator.gpkg"), 5);
    assert!((100..300).contains(&vertices("utm.gpkg")));
}
