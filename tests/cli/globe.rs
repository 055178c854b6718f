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

/// Maps of the world, each with a meridian along which it is torn, and a latitude where it is.
const TORN_MAPS: [(&str, f64, f64); 4] = [
    ("EPSG:3857", 180.0, -17.0),
    ("ESRI:54009", 180.0, 40.0),
    ("+proj=moll +lon_0=150 +datum=WGS84", -30.0, 5.0),
    ("+proj=igh +datum=WGS84", -40.0, 62.0),
];

#[test]
fn nothing_is_lost_or_gained_at_the_tear_of_a_world_map() {
    let lab = Lab::new();
    lab.raster("one.tif", 3857, [-2.1e7, 2e5, 0.0, 1e7, 0.0, -2e5], [210, 100, 1], |_, _, _| 1_u8);
    for (crs, tear, y) in TORN_MAPS {
        let across = |half: f64| square(tear - half, y, tear + half, y + half);
        let line = format!("LINESTRING ({} {y}, {} {})", tear - 1.0, tear + 0.7, y + 0.5);
        let shapes = [across(0.0003), across(0.05), across(0.8), square(tear, y, tear + 0.1, y + 0.1)];
        lab.layer_in("zones.gpkg", Some(4326), &shapes, &[]);
        let rows = lab.result(&format!("zonal zones.gpkg -r one.tif --raster-crs '{crs}' --above 0 --measure"));
        for (found, whole) in rows.numbers("one_above_0").into_iter().zip(rows.numbers("area_m2")) {
            assert_near(found, whole, 1e-4);
        }
        let pieces = lab.result(&format!("grid zones.gpkg -r one.tif --raster-crs '{crs}' --attribute"));
        assert_near(pieces.areas().iter().sum(), total_area(&lab.read("zones.gpkg").shapes()), 1e-9);
        for piece in pieces.shapes() {
            assert!(piece.get_x_min().unwrap() >= tear || piece.get_x_max().unwrap() <= tear, "{crs}");
        }
        assert!(pieces.text("one").iter().all(|&value| value == "1"), "{crs}");

        lab.layer_in("road.gpkg", Some(4326), &[line], &[]);
        let pieces = lab.result(&format!("grid road.gpkg -r one.tif --raster-crs '{crs}' --attribute"));
        assert!(pieces.len() > 1 && pieces.text("one").iter().all(|&value| value == "1"), "{crs}");
        assert_near(pieces.lengths().iter().sum(), 1.7_f64.hypot(0.5), 1e-9);
    }
}

#[test]
fn weights_count_in_full_at_the_rim_of_a_map_and_around_a_pole() {
    let lab = Lab::new();
    lab.raster("heat.tif", 4326, [0.0, 10.0, 0.0, 90.0, 0.0, -10.0], [36, 18, 1], |_, _, _| 1_u8);
    lab.raster("oval.tif", 3857, [-181e5, 1e5, 0.0, 91e5, 0.0, -1e5], [362, 182, 1], |_, _, _| 1_u8);
    lab.shell("gdal_translate -q -a_srs ESRI:54009 oval.tif world.tif");
    lab.raster("arctic.tif", 3413, [-1.5e6, 3e4, 0.0, 1.5e6, 0.0, -3e4], [100, 100, 1], |_, _, _| 1_u8);
    for (people, zone) in [("world", square(170.0, 0.0, 180.0, 10.0)), ("arctic", square(-180.0, 80.0, 180.0, 90.0))] {
        lab.layer_in("zone.gpkg", Some(4326), &[zone], &[]);
        let all = lab.result(&format!("zonal zone.gpkg -r {people}.tif -c v --stat sum")).numbers("v_sum")[0];
        let weighted = lab.result(&format!("zonal zone.gpkg -r heat.tif --weights {people}.tif --stat sum"));
        assert_near(weighted.numbers("heat_sum")[0], all, 1e-4);
    }
}

#[test]
fn a_belt_round_the_world_has_one_area_in_degrees_and_on_a_map() {
    let lab = Lab::new();
    for (code, south, north) in [(3857, 0.0, 23.5), (6933, -60.0, 60.0), (4087, -90.0, 90.0), (4087, 10.0, 10.001)] {
        lab.layer_in("belt.gpkg", Some(4326), &[square(-180.0, south, 180.0, north)], &[]);
        lab.shell(&format!("ogr2ogr -overwrite -t_srs EPSG:{code} map.gpkg belt.gpkg"));
        let [wanted, found] =
            ["belt", "map"].map(|name| lab.result(&format!("dissolve {name}.gpkg --measure")).numbers("area_m2")[0]);
        assert_near(found, wanted, 1e-6);
    }
}

#[test]
fn a_box_finds_what_crosses_the_antimeridian_in_any_format() {
    let lab = Lab::new();
    lab.layer_in(
        "road.gpkg",
        Some(4326),
        &["LINESTRING (178 0, 179 0, -179 4, -178 4)", "LINESTRING (170 1, 171 1)"],
        &[],
    );
    lab.shell("ogr2ogr road.shp road.gpkg && ogr2ogr road.geojson road.gpkg");
    for name in ["road.gpkg", "road.shp", "road.geojson"] {
        assert_eq!(lab.result(&format!("labels {name} --bbox 179.2 0.5 179.8 1.5")).text("id"), ["1"], "{name}");
    }
}

#[test]
fn editions_and_tiles_may_count_longitude_from_elsewhere() {
    let lab = Lab::new();
    for (name, west) in [("old.gpkg", 180.0), ("new.gpkg", -180.0)] {
        lab.layer_in(name, Some(4326), &[square(170.0, 0.0, 180.0, 2.0), square(west, 0.0, west + 10.0, 2.0)], &[]);
    }
    for editions in ["old.gpkg new.gpkg", "new.gpkg old.gpkg"] {
        assert_eq!(lab.result(&format!("change {editions}")).text("change"), ["unchanged"; 2]);
    }
    lab.shell("mkdir tiles");
    lab.raster("tiles/a.tif", 4326, [-180.0, 1.0, 0.0, 1.0, 0.0, -1.0], [2, 1, 1], |_, _, _| 1_u8);
    lab.raster("tiles/_b.tif", 4326, [180.0, 1.0, 0.0, 2.0, 0.0, -1.0], [2, 1, 1], |_, _, _| 10_u8);
    assert_eq!(lab.result("zonal new.gpkg -r tiles --stat sum").text("tiles_sum"), ["null", "22.0"]);
}

#[test]
fn land_on_the_rim_of_a_world_map_is_measured_and_comes_back_whole() {
    let lab = Lab::new();
    let land =
        [square(150.0, 60.0, 180.0, 80.0), square(-180.0, 60.0, -150.0, 80.0), square(-180.0, -85.0, 180.0, -70.0)];
    lab.layer_in("land.gpkg", Some(4326), &land, &[]);
    let wanted = lab.result("dissolve land.gpkg --group-by id --measure");
    for crs in ["ESRI:54009", "EPSG:8859"] {
        lab.run(&format!("dissolve land.gpkg map.parquet --group-by id --output-crs {crs} --overwrite"));
        let on_map = lab.result("dissolve map.parquet --group-by id --measure").numbers("area_m2");
        let back = lab.result("dissolve map.parquet --group-by id --output-crs EPSG:4326");
        assert_eq!(back.len(), 3, "{crs}");
        for (at, area) in back.areas().into_iter().enumerate() {
            assert_near(area, wanted.areas()[at], 1e-5);
            assert_near(on_map[at], wanted.numbers("area_m2")[at], 1e-5);
        }
    }
}

#[test]
fn a_pole_is_no_tear() {
    let lab = Lab::new();
    lab.layer_in("cap.gpkg", Some(4326), &[square(-180.0, -90.0, 180.0, -70.0)], &[]);
    for crs in ["ESRI:54009", "EPSG:3031", "EPSG:8857"] {
        let placed = lab.result(&format!("dissolve cap.gpkg --output-crs {crs}")).shapes();
        assert_eq!(placed.iter().map(|cap| cap.get_num_geometries().unwrap()).collect::<Vec<_>>(), [1], "{crs}");
    }
}

#[test]
fn land_across_several_lobes_keeps_its_area_on_an_interrupted_map() {
    let lab = Lab::new();
    lab.layer_in("land.gpkg", Some(4326), &[square(-50.0, -10.0, -10.0, 10.0)], &[]);
    let on_map = lab.result("dissolve land.gpkg --output-crs '+proj=igh +datum=WGS84'").areas();
    let on_sphere = 6_378_137_f64.powi(2) * 40_f64.to_radians() * 2.0 * 10_f64.to_radians().sin();
    assert_near(on_map[0], on_sphere, 1e-6);
}
