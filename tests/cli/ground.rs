//! Distances, nearness and sizes are true on the ellipsoid, wherever shapes are and whatever their CRS. geographiclib judges.

use fastrand::Rng;
use gdal::spatial_ref::{AxisMappingStrategy, CoordTransform, SpatialRef};
use geographiclib_rs::{DirectGeodesic, Geodesic, InverseGeodesic};
use geos::{Geom, Geometry};

use crate::support::judge::{coverage, point};
use crate::support::random::{between, polygon, seeds};
use crate::support::{Lab, assert_near, assert_says, square};

/// The place at that distance and bearing from another.
fn ahead([longitude, latitude]: [f64; 2], bearing: f64, metres: f64) -> [f64; 2] {
    let (latitude, longitude) = Geodesic::wgs84().direct(latitude, longitude, bearing, metres);
    [longitude, latitude]
}

fn apart(a: [f64; 2], b: [f64; 2]) -> f64 {
    Geodesic::wgs84().inverse(a[1], a[0], b[1], b[0])
}

fn in_crs(crs: &str, [x, y]: [f64; 2]) -> [f64; 2] {
    let [from, to] = ["EPSG:4326", crs].map(|definition| {
        let mut crs = SpatialRef::from_definition(definition).unwrap();
        crs.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
        crs
    });
    let (mut x, mut y) = ([x], [y]);
    CoordTransform::new(&from, &to).unwrap().transform_coords(&mut x, &mut y, &mut []).unwrap();
    [x[0], y[0]]
}

const ROTATED_POLE: &str = "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=20 +lon_0=10 +datum=WGS84";

/// Places where the plane is most wrong, each with a CRS.
const PLACES: [(&str, [f64; 2]); 11] = [
    ("EPSG:4326", [10.0, 0.0]),
    ("EPSG:4326", [-50.0, 78.0]),
    ("EPSG:4326", [179.95, -45.0]),
    ("EPSG:4326", [30.0, 89.93]),
    ("EPSG:3857", [15.0, 70.0]),
    ("EPSG:32633", [17.0, 60.0]),
    ("EPSG:3031", [0.0, -89.99]),
    // With axes that make a mirror image, with both turned about, and in feet.
    ("EPSG:5513", [15.0, 50.0]),
    ("EPSG:2053", [29.5, -26.0]),
    ("EPSG:2263", [-73.5, 40.8]),
    (ROTATED_POLE, [15.0, 70.0]),
];

#[test]
fn waters_are_as_wide_as_asked_and_go_to_the_nearest_islet() {
    const WIDTH: f64 = 22_224.0;
    for (seed, (crs, centre)) in seeds(PLACES.len() as u64).zip(PLACES.into_iter().cycle()) {
        let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
        let islets: Vec<_> =
            (0..3).map(|at| ahead(centre, 120.0 * f64::from(at) + between(rng, 5.0, 60.0), 15_000.0)).collect();
        let outline =
            |&islet: &[f64; 2]| polygon([0.0, 120.0, 240.0].map(|turn| in_crs(crs, ahead(islet, turn, 10.0))).into());
        let shapes: Vec<_> = islets.iter().map(|islet| hex::encode(outline(islet).to_wkb().unwrap())).collect();
        lab.layer_in("islets.gpkg", None, &shapes, &[]);
        let waters =
            coverage(&lab.result(&format!("extend islets.gpkg --input-crs '{crs}' --distance 12nmi --precision 10m")));
        for probe in (0..150).map(|_| ahead(centre, between(rng, 0.0, 360.0), between(rng, 0.0, 42_000.0))) {
            let mut distances: Vec<_> = islets.iter().map(|&islet| apart(islet, probe)).zip(0..).collect();
            distances.sort_by(|a, b| a.0.total_cmp(&b.0));
            let [(nearest, own), (second, _), _] = distances[..] else { unreachable!() };
            if (nearest / WIDTH - 1.0).abs() > 0.005 && second - nearest > 200.0 {
                let place = point(in_crs(crs, probe));
                let owner = waters.iter().position(|shape| shape.intersects(&place).unwrap());
                assert_eq!(owner, (nearest < WIDTH).then_some(own), "{crs}, seed {seed}, at {probe:?}");
            }
        }
    }
}

#[test]
fn land_goes_to_the_nearest_islet_in_a_yard_and_in_a_town() {
    for (seed, (crs, centre)) in seeds(PLACES.len() as u64).zip(PLACES.into_iter().cycle()) {
        for size in [30.0, 1500.0] {
            let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
            let islets: Vec<_> =
                (0..3).map(|at| ahead(centre, 120.0 * f64::from(at) + between(rng, 5.0, 60.0), size)).collect();
            let corner = |islet, turn| in_crs(crs, ahead(islet, turn, size / 1000.0));
            let outline = |&islet: &[f64; 2]| polygon([0.0, 120.0, 240.0].map(|turn| corner(islet, turn)).into());
            let shapes: Vec<_> = islets.iter().map(|islet| hex::encode(outline(islet).to_wkb().unwrap())).collect();
            lab.layer_in("islets.gpkg", None, &shapes, &[]);
            let grown = coverage(&lab.result(&format!("extend islets.gpkg --input-crs '{crs}'")));
            for probe in (0..60).map(|_| ahead(centre, between(rng, 0.0, 360.0), between(rng, 0.0, size))) {
                let place = point(in_crs(crs, probe));
                let owner = grown.iter().position(|shape| shape.intersects(&place).unwrap()).unwrap();
                let nearest = islets.iter().map(|&islet| apart(islet, probe)).fold(f64::INFINITY, f64::min);
                assert!(apart(islets[owner], probe) - nearest < size / 100.0, "{crs}, seed {seed}, {size} m");
            }
        }
    }
}

#[test]
fn a_disc_has_the_same_area_and_radius_everywhere() {
    const RADIUS: f64 = 3000.0;
    for (crs, centre) in PLACES {
        let lab = Lab::new();
        let disc: Geometry =
            polygon((0..720).map(|turn| in_crs(crs, ahead(centre, f64::from(turn) / 2.0, RADIUS))).collect());
        lab.layer_in("disc.gpkg", None, &[hex::encode(disc.to_wkb().unwrap())], &[]);
        let input = format!("disc.gpkg --input-crs '{crs}'");
        let area = std::f64::consts::PI * RADIUS * RADIUS;
        assert_near(lab.result(&format!("dissolve {input} --measure")).numbers("area_m2")[0], area, 1e-4);
        assert_near(
            lab.result(&format!("labels {input}")).numbers("radius_m")[0],
            RADIUS,
            if centre[1] > 89.0 { 0.2 } else { 5e-3 },
        );
        lab.run(&format!("dissolve {input} -o degrees.parquet --output-crs EPSG:4326"));
        assert_near(lab.result("dissolve degrees.parquet --measure").numbers("area_m2")[0], area, 1e-4);
    }
}

#[test]
fn a_mean_weighs_cells_by_their_true_area() {
    let lab = Lab::new();
    lab.raster(
        "t.tif",
        4326,
        [0.0, 10.0, 0.0, 90.0, 0.0, -30.0],
        [1, 3, 1],
        |_, _, row| if row == 2 { 1.0_f32 } else { 0.0 },
    );
    lab.layer_in("zone.gpkg", Some(4326), &[square(0.0, 0.0, 10.0, 90.0)], &[]);
    let row = lab.result("zonal zone.gpkg -r t.tif --above 0.5 --measure");
    assert_near(row.numbers("t_mean")[0], 0.5, 5e-3);
    assert_near(row.numbers("t_above_0_5")[0] / row.numbers("area_m2")[0], row.numbers("t_mean")[0], 1e-3);
    assert_near(lab.result("zonal zone.gpkg -r t.tif --cell-weight fraction").numbers("t_mean")[0], 1.0 / 3.0, 1e-12);
}

#[test]
fn cells_about_a_rotated_pole_have_their_true_area() {
    let lab = Lab::new();
    lab.raster("t.tif", 4326, [-20.0, 0.5, 0.0, 20.0, 0.0, -0.5], [80, 80, 1], |_, _, _| 1.0_f32);
    lab.layer_in("zones.gpkg", Some(4326), &[square(0.0, 55.0, 30.0, 75.0), square(12.0, 66.0, 12.1, 66.1)], &[]);
    let rows = lab.result(&format!("zonal zones.gpkg -r t.tif --raster-crs '{ROTATED_POLE}' --above 0 --measure"));
    for (wet, whole) in rows.numbers("t_above_0").into_iter().zip(rows.numbers("area_m2")) {
        assert_near(wet, whole, 1e-4);
    }
}

#[test]
fn a_footprint_across_the_antimeridian_is_split_and_joined_again() {
    let lab = Lab::new();
    lab.layer_in("scene.gpkg", Some(4326), &["POLYGON ((179 -17, -179 -17, -179 -16, 179 -16, 179 -17))"], &[]);
    assert_eq!(lab.result("stitch scene.gpkg").areas(), [2.0]);
    assert_eq!(coverage(&lab.result("stitch scene.gpkg --output-crs EPSG:3460"))[0].get_num_geometries().unwrap(), 1);
}

#[test]
fn an_overlap_goes_by_borders_and_areas_on_the_ground() {
    let lab = Lab::new();
    // The upright borders the corner for 0.03° of longitude, and the arm for 0.02° of latitude, which is twice as far.
    let (upright, arm) = (square(0.0, 69.9, 0.03, 70.02), square(0.0, 70.0, 0.1, 70.02));
    lab.layer_in("ell.gpkg", Some(4326), &[upright, arm], &[]);
    let keeper = |layer: &str, flags: &str| {
        lab.result(&format!("stitch {layer} {flags}"));
        lab.issues().text("reason").concat()
    };
    let north = square(0.0, 59.0, 1.0, 80.0);
    let south = square(0.0, 42.0, 1.0, 60.0);
    lab.layer_in("strips.gpkg", Some(4326), &[north, south], &[]);
    for (layer, rule, on_ground, in_plane) in [("ell.gpkg", "longest-border", 2, 1), ("strips.gpkg", "largest", 2, 1)] {
        assert_says(&keeper(layer, &format!("--overlaps {rule}")), &[&format!("{on_ground} keeps it")]);
        assert_says(&keeper(layer, &format!("--overlaps {rule} --nearness plane")), &[&format!("{in_plane} keeps it")]);
    }
}

#[test]
fn a_square_about_the_pole_lies_on_every_column_of_a_world_raster() {
    let lab = Lab::new();
    lab.layer_in("cap.gpkg", Some(3031), &[square(-1e4, -1e4, 1e4, 1e4)], &["cap"]);
    lab.layer_in("pole.gpkg", Some(3031), &["POINT (0 0)"], &["pole"]);
    // The last has its cells centred on the poles, as climate models do.
    for (west, north, rows) in [(-180.0, 90.0, 180), (0.0, 90.0, 180), (-0.5, 90.5, 181)] {
        lab.raster("world.tif", 4326, [west, 1.0, 0.0, north, 0.0, -1.0], [360, rows, 1], |_, column, _| column as f32);
        let pieces = lab.result("grid cap.gpkg --raster world.tif --attribute");
        let columns: std::collections::HashSet<_> = pieces.text("index_i").into_iter().collect();
        assert_eq!(columns.len(), 360, "from {west}");
        assert_near(pieces.areas().into_iter().sum(), 4e8, 1e-9);
        assert_near(lab.result("zonal cap.gpkg --raster world.tif").numbers("world_mean")[0], 179.5, 0.005);
        assert_eq!(lab.result("zonal pole.gpkg --raster world.tif --stat count").numbers("world_count"), [1.0]);
    }
}

#[test]
fn polygons_at_a_pole_keep_their_area_on_a_world_map() {
    let lab = Lab::new();
    let tiles = [square(-1e5, -1e5, 0.0, 0.0), square(-1e5, -2e5, 1e5, -1e5), square(-5e5, -5e5, 6e5, 6e5)];
    lab.layer_in("tiles.gpkg", Some(3031), &tiles, &["t"; 3]);
    let true_areas = lab.result("convert tiles.gpkg --measure").numbers("area_m2");
    for equal_area in ["EPSG:8857", "EPSG:6933"] {
        let areas = lab.result(&format!("convert tiles.gpkg --output-crs {equal_area}")).areas();
        assert_eq!(areas.len(), 3);
        areas.into_iter().zip(&true_areas).for_each(|(area, &wanted)| assert_near(area, wanted, 1e-4));
    }
}

#[test]
fn a_polygon_at_a_pole_has_its_heights_converted_on_a_world_map() {
    let lab = Lab::new();
    lab.layer_in(
        "cap.gpkg",
        Some(3031),
        &["POLYGON Z ((-1e5 -1e5 3937, 0 -1e5 3937, 0 0 3937, -1e5 0 3937, -1e5 -1e5 3937))"],
        &[],
    );
    let true_area = lab.result("convert cap.gpkg --measure").numbers("area_m2")[0];
    let result = lab.result("convert cap.gpkg --input-crs EPSG:3031+6360 --output-crs EPSG:8857+5703");
    assert_near(result.areas()[0], true_area, 1e-4);
    let vertices = result.wkt()[0].split(',').map(|vertex| vertex.trim_end_matches(')').to_owned()).collect::<Vec<_>>();
    vertices.iter().for_each(|vertex| assert_near(vertex.rsplit(' ').next().unwrap().parse().unwrap(), 1200.0, 1e-9));
}
