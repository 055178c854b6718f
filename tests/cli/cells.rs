//! `polygonize`, `rasterize` and `tessellate`.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::{coverage, point};
use crate::support::random::{holed_star, seeds, star, total_area, union};
use crate::support::{Lab, assert_near, assert_says, square, wkt};

/// The cells of a raster as GDAL reads them, with NaN for the missing.
fn cells(lab: &Lab, name: &str) -> Vec<f64> {
    let dataset = gdal::Dataset::open(lab.path(name)).unwrap();
    let band = dataset.rasterband(1).unwrap();
    let all = band.read_band_as::<f64>().unwrap();
    all.data().iter().map(|&cell| if Some(cell) == band.no_data_value() { f64::NAN } else { cell }).collect()
}

#[test]
fn rasterizing_the_polygons_of_a_raster_gives_it_back() {
    const GRIDS: [(u32, [f64; 6]); 4] = [
        (32633, [5e5, 10.0, 0.0, 6e6, 0.0, -10.0]),
        (32633, [5e5, 3.0, -4.0, 6e6, 4.0, 3.0]),
        (4326, [150.0, 0.7, 0.0, -30.0, 0.0, 0.1]),
        (4326, [-0.3, 0.1, 0.0, 51.7, 0.0, -0.1]),
    ];
    for seed in seeds(8) {
        let (lab, (epsg, transform)) = (Lab::new(), GRIDS[seed as usize / 2 % 4]);
        let value = |_, column: usize, row: usize| match seed % 4 {
            0 => Rng::with_seed(seed ^ (row * 1000 + column) as u64).i16(0..3),
            1 => ((column + row) % 2) as i16,
            2 => (column.abs_diff(140).max(row.abs_diff(20)) % 3) as i16,
            _ => i16::from(Rng::with_seed(seed ^ (row * 1000 + column) as u64).u8(..) < 90) * -300,
        };
        lab.raster("a.tif", epsg, transform, [290, 41, 1], value);
        coverage(&lab.result("polygonize a.tif"));
        let polygons = lab.read("out.parquet").wkt();
        assert_eq!(lab.result("polygonize a.tif --threads 1 --memory 1M").wkt(), polygons, "seed {seed}");
        for flags in ["", "--all-touched --threads 3 --memory 1M"] {
            lab.run(&format!("rasterize out.parquet b.tif --like a.tif --value value --overwrite {flags}"));
            assert_eq!(cells(&lab, "b.tif"), cells(&lab, "a.tif"), "seed {seed} {flags}");
        }
    }
}

#[test]
fn classes_go_by_scaled_values_and_leave_masked_cells_out() {
    let lab = Lab::new();
    lab.raster("raw.tif", 32633, [5e5, 10.0, 0.0, 0.0, 0.0, -10.0], [6, 1, 1], |_, column, _| {
        [0_u8, 1, 3, 3, 4, 9][column]
    });
    lab.shell("gdal_translate -q -a_scale 0.1 -mask 1 raw.tif a.tif");
    assert_eq!(lab.result("polygonize a.tif").numbers("value"), [0.1, 0.3, 0.4, 0.9]);
    let classes = lab.result("polygonize a.tif --breaks 0.3,0.5");
    assert_eq!(classes.rows(&["value", "label"]), ["0 up to 0.3", "1 over 0.3, up to 0.5", "2 over 0.5"]);
    assert_eq!(classes.areas(), [300.0, 100.0, 100.0]);
    lab.layer_in("area.gpkg", Some(32633), &[square(500_045.0, -5.0, 500_100.0, 0.0)], &[]);
    assert_eq!(lab.result("polygonize a.tif --above 0.3 --clip area.gpkg").areas(), [75.0]);
    lab.refuses(1, "polygonize a.tif o.gpkg --above 5", &["no cell", "--allow-empty"]);
}

#[test]
fn a_sieve_leaves_no_small_patch_and_tiles_are_one_raster() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("tiles")).unwrap();
    let value = |column: usize, row: usize| Rng::with_seed((row * 100 + column) as u64).u8(0..4);
    lab.raster("a.tif", 32633, [5e5, 1.0, 0.0, 0.0, 0.0, -1.0], [60, 40, 1], |_, column, row| value(column, row));
    for first in [0, 30] {
        let transform = [5e5 + first as f64, 1.0, 0.0, 0.0, 0.0, -1.0];
        lab.raster(&format!("tiles/{first}.tif"), 32633, transform, [30, 40, 1], |_, column, row| {
            value(first + column, row)
        });
    }
    let sieved = lab.result("polygonize a.tif --min-area 12");
    assert!(sieved.areas().iter().all(|&area| area >= 12.0) && sieved.len() > 20);
    assert_eq!(total_area(&coverage(&sieved)), 2400.0);
    assert_eq!(lab.result("polygonize tiles --min-area 12").wkt(), sieved.wkt());
}

#[test]
fn centres_and_shares_are_those_of_geos() {
    let lab = Lab::new();
    for seed in seeds(3) {
        let rng = &mut Rng::with_seed(seed);
        let shapes = [holed_star(rng, 20.0, 9.0), holed_star(rng, 20.0, 9.0), star(rng, [18.0, 4.0], 7.0, 0.1, 3000)];
        lab.layer_of("a.gpkg", &shapes);
        let (all, grid) = (union(&shapes), "--cell-size 1 --extent 0 0 20 20 --overwrite");
        lab.run(&format!("rasterize a.gpkg centres.tif --value id {grid}"));
        lab.run(&format!("rasterize a.gpkg shares.tif --coverage {grid}"));
        for (at, (id, share)) in cells(&lab, "centres.tif").into_iter().zip(cells(&lab, "shares.tif")).enumerate() {
            let [x, y] = [(at % 20) as f64, (19 - at / 20) as f64];
            let last = shapes.iter().rposition(|shape| shape.contains(&point([x + 0.5, y + 0.5])).unwrap());
            assert_eq!(last, (!id.is_nan()).then(|| id as usize - 1), "seed {seed}");
            assert!(
                (share - all.intersection(&wkt(&square(x, y, x + 1.0, y + 1.0))).unwrap().area().unwrap()).abs() < 1e-6,
                "seed {seed}"
            );
        }
        let printed = lab.run(&format!("rasterize a.gpkg sums.tif --sum id --json {grid}"));
        let summary: serde_json::Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();
        assert_near(cells(&lab, "sums.tif").iter().sum::<f64>() + summary["outside"].as_f64().unwrap(), 6.0, 1e-9);
    }
}

#[test]
fn text_becomes_categories_on_a_grid_from_0_to_360() {
    let lab = Lab::new();
    let shapes = [square(-100.0, -10.0, 100.0, 10.0), "LINESTRING (130 0, 140 0)".into(), "POINT (-140 5)".into()];
    lab.layer_in("a.gpkg", Some(4326), &shapes, &["wood", "road", "<well>"]);
    lab.raster("like.tif", 4326, [0.0, 90.0, 0.0, 45.0, 0.0, -90.0], [4, 1, 1], |_, _, _| 0_u8);
    lab.run("rasterize a.gpkg b.tif --like like.tif --value code");
    assert_eq!(lab.result("polygonize b.tif").rows(&["value", "label"]), ["3 wood", "2 road", "1 <well>", "3 wood"]);
    lab.refuses(1, "rasterize a.gpkg like.tif --like like.tif --overwrite", &["is an input"]);
    lab.refuses(2, "rasterize a.gpkg c.tif --cell-size 0.00001", &["at most 2e11 cells"]);
    lab.refuses(2, "rasterize a.gpkg c.tif --like like.tif --sum code", &["needs numbers"]);
}

#[test]
fn patches_on_either_side_of_a_rasters_seam_match_in_another_crs() {
    for (west, crs) in [(0.0, "EPSG:3857"), (0.0, "ESRI:54009"), (-5.0, "EPSG:8857"), (-180.0, "EPSG:8859")] {
        let lab = Lab::new();
        let class = |_, column: usize, row: usize| if column < 18 { row / 3 } else { 9 + row / 5 } as u8;
        lab.raster("a.tif", 4326, [west, 10.0, 0.0, 60.0, 0.0, -10.0], [36, 12, 1], class);
        let land = union(&coverage(&lab.result(&format!("polygonize a.tif --output-crs {crs}"))));
        assert_eq!((land.get_num_geometries().unwrap(), land.get_num_interior_rings().unwrap()), (1, 0), "{crs}");
    }
}

#[test]
fn a_float_band_of_many_values_needs_classes() {
    let lab = Lab::new();
    lab.raster("a.tif", 32633, [5e5, 1.0, 0.0, 0.0, 0.0, -1.0], [110, 110, 1], |_, column, row| {
        (row * 110 + column) as f32
    });
    lab.refuses(2, "polygonize a.tif", &["10000 distinct", "--above or --breaks"]);
    assert_says(&lab.run("polygonize a.tif --above 5"), &["a_polygons.gpkg"]);
}

#[test]
fn the_cells_are_just_those_that_overlap_and_they_keep_the_total() {
    let lab = Lab::new();
    for seed in seeds(4) {
        let rng = &mut Rng::with_seed(seed);
        let shapes = [
            holed_star(rng, 20.0, 9.0),
            wkt("LINESTRING (0 0, 30 0, 40 17)"),
            wkt("MULTIPOINT ((-7.3 2.1), (50.2 50.3))"),
        ];
        lab.layer_of("a.gpkg", &shapes);
        let result =
            lab.result(&format!("tessellate a.gpkg --{} 2 --sum id", ["hexagons", "squares"][seed as usize % 2]));
        let tiles: Vec<Geometry> = coverage(&result);
        assert!(
            shapes.iter().all(|shape| union(&tiles).buffer(1e-9, 1).unwrap().covers(shape).unwrap()),
            "seed {seed}"
        );
        assert!(tiles.iter().all(|tile| shapes.iter().any(|shape| shape.intersects(tile).unwrap())), "seed {seed}");
        assert_near(result.numbers("id").iter().sum(), 6.0, 1e-9);
    }
}

#[test]
fn cells_cross_180_and_hold_a_pole() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(4326), &[square(178.0, 60.0, 180.0, 62.0), square(-180.0, 60.0, -178.0, 62.0)], &[]);
    let hexagons = lab.result("tessellate a.gpkg --hexagons 50km --measure");
    coverage(&hexagons);
    hexagons.numbers("area_m2").into_iter().for_each(|area| assert_near(area, 2.5e9 * 0.75_f64.sqrt(), 1e-4));
    lab.layer_in("a.gpkg", Some(4326), &[square(-180.0, -90.0, 180.0, 90.0)], &[]);
    let world = coverage(&lab.result("tessellate a.gpkg --h3 0"));
    assert_eq!(world.len(), 122);
    assert_near(total_area(&world), 360.0 * 180.0, 1e-9);
    lab.refuses(2, "tessellate a.gpkg o.gpkg --h3 12", &["over 50000000 cells"]);
}

#[test]
fn hexagons_follow_the_layers_longitudes_and_refuse_the_whole_world() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(4326), &[square(170.0, 0.0, 200.0, 9.0)], &[]);
    let cells = union(&coverage(&lab.result("tessellate a.gpkg --hexagons 300km")));
    assert!(cells.covers(&wkt(&square(170.0, 0.0, 200.0, 9.0))).unwrap());
    lab.layer_in("a.gpkg", Some(3857), &[square(19.5e6, 7.5e6, 20_037_508.0, 8.5e6)], &[]);
    coverage(&lab.result("tessellate a.gpkg --squares 300km"));
    for world in [square(-180.0, -90.0, 180.0, 90.0), square(-180.0, -60.0, 180.0, 75.0)] {
        lab.layer_in("a.gpkg", Some(4326), &[world], &[]);
        lab.refuses(1, "tessellate a.gpkg o.gpkg --hexagons 1000km", &["too much of the Earth"]);
    }
}

#[test]
fn cells_that_pass_a_pole_end_there_and_come_back() {
    let lab = Lab::new();
    lab.raster("a.tif", 4326, [-180.0, 2.0, 0.0, 91.0, 0.0, -2.0], [180, 91, 1], |_, _, row| row.div_ceil(45) as u8);
    assert_near(lab.result("polygonize a.tif --measure").numbers("area_m2").iter().sum(), 5.100_656_217e14, 1e-8);
    lab.run("rasterize out.parquet b.tif --like a.tif --value value");
    assert_eq!(cells(&lab, "b.tif"), cells(&lab, "a.tif"));
    lab.run("rasterize out.parquet c.tif --cell-size 10 --coverage");
    assert_eq!(cells(&lab, "c.tif"), [1.0; 36 * 18]);
    lab.raster("d.tif", 4326, [-5.0, 10.0, 0.0, 95.0, 0.0, -10.0], [36, 19, 1], |_, _, row| row as u8);
    assert_near(lab.result("polygonize d.tif --measure").numbers("area_m2").iter().sum(), 5.100_656_217e14, 1e-8);
}

#[test]
fn patches_stay_a_coverage_within_polygons_that_overlap() {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(3));
    let value = |_, column: usize, row: usize| Rng::with_seed((row * 100 + column) as u64).u8(0..3);
    lab.raster("a.tif", 3857, [0.0, 0.7, 0.0, 28.0, 0.0, -0.7], [40, 40, 1], value);
    let areas = [9.0, 13.0, 17.0].map(|x| star(rng, [x, 14.0], 8.0, 0.3, 5));
    lab.layer_of("areas.gpkg", &areas);
    let patches = coverage(&lab.result("polygonize a.tif --clip areas.gpkg"));
    assert_near(total_area(&patches), union(&areas).area().unwrap(), 1e-9);
}
