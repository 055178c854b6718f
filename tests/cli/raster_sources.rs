//! Rasters as they arrive: tiles, weights on other grids, classes, long tables and curves.

use fastrand::Rng;
use geos::Geom;

use crate::support::random::{between, holed_star, seeds};
use crate::support::{Lab, assert_near, square, wkt};

fn cells(size: f64, west: f64, north: f64) -> [f64; 6] {
    [west, size, 0.0, north, 0.0, -size]
}

#[test]
fn tiles_a_glob_and_a_vrt_give_what_one_file_gives() {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(1));
    let value = |column: usize, row: usize| ((column * 7 + row * 13) % 50) as i16;
    lab.raster("v.tif", 3857, cells(1.0, 0.0, 90.0), [120, 90, 1], |_, column, row| value(column, row));
    lab.shell("mkdir v");
    for (left, top) in (0..108).map(|at| (at % 12 * 10, at / 12 * 10)) {
        let transform = cells(1.0, left as f64, 90.0 - top as f64);
        lab.raster(&format!("v/{left}_{top}.tif"), 3857, transform, [10, 10, 1], |_, column, row| {
            value(left + column, top + row)
        });
    }
    lab.layer_of("zones.gpkg", &(0..30).map(|_| holed_star(rng, 100.0, 20.0)).collect::<Vec<_>>());
    lab.shell("gdalbuildvrt -q v.vrt v/*.tif");
    let zonal = "zonal zones.gpkg --stat sum,max,median,coverage --above 9 --raster";
    let whole = lab.result(&format!("{zonal} v.tif"));
    for raster in ["v", "'v/*.tif' --mosaic", "v.vrt"] {
        let few_files = if cfg!(unix) { "ulimit -n 100; " } else { "" };
        lab.shell(&format!("{few_files}ogrcut {zonal} {raster} -o tiled.parquet --overwrite"));
        let tiled = lab.read("tiled.parquet");
        assert_eq!(tiled.rows(&["v_max", "v_median"]), whole.rows(&["v_max", "v_median"]), "{raster}");
        for column in ["v_sum", "v_coverage", "v_above_9"] {
            assert!(tiled.text(column).into_iter().zip(whole.text(column)).all(|(a, b)| {
                a == b || (a.parse::<f64>().unwrap() / b.parse::<f64>().unwrap() - 1.0).abs() < 1e-9
            }));
        }
    }
}

#[test]
fn tiles_that_leave_gaps_overlap_or_differ_have_a_rule_or_an_error() {
    let lab = Lab::new();
    lab.shell("mkdir t");
    lab.raster("t/a.tif", 3857, cells(1.0, 0.0, 1.0), [2, 1, 1], |_, _, _| 1_u8);
    lab.raster("t/b.tif", 3857, cells(1.0, 0.0, 1.0), [2, 1, 1], |_, column, _| [f32::NAN, 5.0][column]);
    lab.raster("t/c.tif", 3857, cells(1.0, 6.0, 1.0), [2, 1, 1], |_, _, _| 9_u8);
    lab.layer("zones.gpkg", &[square(0.0, 0.0, 8.0, 1.0), square(3.0, 0.0, 5.0, 1.0)]);
    lab.refuses(1, "zonal zones.gpkg o.gpkg -r t", &["cover the same cells", "--mosaic"]);
    assert_eq!(lab.result("zonal zones.gpkg -r t --mosaic --stat sum").text("t_sum"), ["24.0", "null"]);
    for (code, transform, cause) in [
        (3857, cells(2.0, 8.0, 1.0), "cell size"),
        (3857, cells(1.0, 8.5, 1.0), "line up"),
        (32631, cells(1.0, 8.0, 1.0), "CRS"),
    ] {
        lab.raster("t/d.tif", code, transform, [2, 1, 1], |_, _, _| 1_u8);
        lab.refuses(1, "zonal zones.gpkg o.gpkg -r t --mosaic", &["t/d.tif", cause, "gdalwarp"]);
    }
}

#[test]
fn weights_on_another_grid_are_shared_exactly() {
    for seed in seeds(6) {
        let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
        let (size, west) = ([0.7, 3.1, 1.0][seed as usize % 3], between(rng, -22.0, -20.0));
        lab.raster("depth.tif", 3857, cells(1.0, -20.0, 60.0), [80, 80, 1], |_, column, _| f32::from(column >= 35));
        lab.raster("people.tif", 3857, cells(size, west, 61.3), [130, 130, 1], |_, _, _| 10_f32);
        let zones: Vec<_> = (0..8).map(|_| holed_star(rng, 30.0, 8.0)).collect();
        lab.layer_of("zones.gpkg", &zones);
        let rows = lab.result("zonal zones.gpkg -r depth.tif --weights people.tif --stat count --above 0.5");
        for (at, zone) in zones.iter().enumerate() {
            let deep = zone.intersection(&wkt(&square(15.0, -99.0, 99.0, 99.0))).unwrap();
            for (column, land) in [("depth_count", zone), ("depth_above_0_5_weighted", &deep)] {
                assert_near(1.0 + rows.numbers(column)[at], 1.0 + land.area().unwrap() * 10.0 / size / size, 1e-9);
            }
        }
    }
}

#[test]
fn weights_in_another_crs_keep_their_total() {
    let lab = Lab::new();
    lab.layer_in("zone.gpkg", Some(4326), &[square(8.1, 45.2, 8.9, 46.8)], &[]);
    for (size, count) in [(1000.0, 200), (25_000.0, 8)] {
        lab.raster("people.tif", 32632, cells(size, 400_000.0, 5_190_000.0), [count, count, 1], |_, i, j| {
            (1 + (i * 3 + j) % 7) as f32
        });
        lab.raster("heat.tif", 4326, cells(0.05, 8.0, 47.0), [20, 40, 1], |_, _, row| f32::from(row < 20));
        let row = lab.result("zonal zone.gpkg -r heat.tif --weights people.tif --stat count --above 0.5");
        let all = lab.result("zonal zone.gpkg -r people.tif --stat sum").numbers("people_sum")[0];
        lab.run("clip zone.gpkg north.gpkg --box 0 46 20 50 --overwrite");
        assert_near(row.numbers("heat_count")[0], all, 1e-6);
        let north = lab.result("zonal north.gpkg -r people.tif --stat sum").numbers("people_sum")[0];
        assert_near(row.numbers("heat_above_0_5_weighted")[0], north, 5e-3);
    }
}

#[test]
fn weights_in_another_crs_stay_in_their_place_under_small_features() {
    let lab = Lab::new();
    lab.raster(
        "v.tif",
        32631,
        cells(10.0, 500_000.0, 1000.0),
        [40, 40, 1],
        |_, column, _| if column < 20 { 1_u8 } else { 3 },
    );
    lab.raster("people.tif", 4326, cells(0.0007, 2.99, 0.02), [40, 40, 1], |_, _, _| 10_u8);
    let plots = [3.0, 10.0, 25.0, 50.0, 120.0]
        .map(|half| square(500_200.0 - half, 800.0 - half, 500_200.0 + half, 800.0 + half));
    lab.layer_in("plots.gpkg", Some(32631), &plots, &[]);
    for mean in lab.result("zonal plots.gpkg -r v.tif --weights people.tif").numbers("v_mean") {
        assert_near(mean, 2.0, 3e-3);
    }
}

#[test]
fn classes_bands_and_curves() {
    let lab = Lab::new();
    lab.raster("v.tif", 32631, cells(1.0, 0.0, 1.0), [3, 1, 2], |band, column, _| {
        [0.3_f32, 2.0, 7.0][column] * band as f32
    });
    lab.layer_in("zones.gpkg", Some(32631), &[square(0.0, 0.0, 2.0, 1.0), square(1.0, 0.0, 2.0, 1.0)], &["a", "a"]);
    let classes = lab.result("zonal zones.gpkg -r v.tif --band 1 --equal all --fields id");
    assert_eq!(
        (classes.names.join(" "), classes.text("v_equal_0_3")[1]),
        ("id v_mean v_equal_0_3 v_equal_2".into(), "0.0")
    );
    let long = lab.result("zonal zones.gpkg -r v.tif --stat max --long");
    assert_eq!(
        long.rows(&["id", "raster", "band", "time", "max"]),
        ["1 v 1 null 2.0", "1 v 2 null 4.0", "2 v 1 null 2.0", "2 v 2 null 4.0"]
    );
    let pooled = lab.result("zonal zones.gpkg -r v.tif --stat max --long --group-by code");
    assert_eq!(pooled.rows(&["code", "band", "features", "max"]), ["a 1 2 2.0", "a 2 2 4.0"]);

    lab.shell("mkdir low high && cp v.tif low && cp v.tif high");
    let scenarios = lab.result("zonal zones.gpkg -r '*/v.tif' --band 1 --long --group-by code");
    assert_eq!(scenarios.text("raster"), ["high/v.tif", "low/v.tif"]);

    lab.write("curve.csv", "Depth;Damage\r\n1;0\r\n3;0,5\r\n");
    assert_eq!(lab.result("zonal zones.gpkg -r v.tif --curve curve.csv --stat sum").numbers("v_2_sum"), [0.5, 0.5]);
    assert_eq!(lab.result("grid zones.gpkg -r v.tif --band 1 --curve curve.csv").numbers("v"), [0.0, 0.25, 0.25]);
    for (curve, limit, column) in [("0.3,0\n9,1", "0", "v_above_0"), ("0,0\n10,20", "0.6", "v_above_0_6")] {
        lab.write("curve.csv", curve);
        let sizes = lab.result(&format!("zonal zones.gpkg -r v.tif --band 1 --curve curve.csv --above {limit}"));
        assert_near(sizes.numbers(column)[0], sizes.numbers(column)[1], 1e-6);
    }
    lab.write("curve.csv", "3,1\n1,0\n");
    lab.refuses(1, "zonal zones.gpkg o.gpkg -r v.tif --curve curve.csv", &["curve.csv", "row 2"]);
    lab.raster("many.tif", 32631, cells(0.01, 0.0, 1.0), [100, 100, 1], |_, column, row| (column * 100 + row) as u16);
    lab.refuses(1, "zonal zones.gpkg o.gpkg -r many.tif --equal all", &["1000 classes", "many.tif"]);
}

#[test]
fn transfer_shares_by_weights_and_finds_the_commonest_category() {
    let lab = Lab::new();
    lab.layer_in(
        "tracts.gpkg",
        Some(32631),
        &[square(0.0, 0.0, 2.0, 1.0), square(2.0, 0.0, 5.0, 1.0)],
        &["wood", "farm"],
    );
    lab.layer_in("zones.gpkg", Some(32631), &[square(0.0, 0.0, 1.0, 1.0), square(1.0, 0.0, 5.0, 1.0)], &[]);
    lab.raster("people.tif", 32631, cells(1.0, 0.0, 1.0), [2, 1, 1], |_, column, _| [3_u8, 1][column]);
    lab.layer_in("homes.gpkg", Some(32631), &["POINT (0.5 0.5)", "POINT (1 0.5)"], &[]);
    for weights in ["people.tif", "homes.gpkg"] {
        let given =
            lab.result(&format!("transfer tracts.gpkg zones.gpkg --sum id --majority code --weights {weights}"));
        assert_eq!(given.rows(&["id_1", "code_1"]), ["0.75 wood", "2.25 farm"]);
    }
}

#[test]
fn what_lies_on_a_border_gives_half_of_its_own_weight_to_each_side() {
    let lab = Lab::new();
    lab.layer_in("zones.gpkg", Some(3857), &[square(0.0, 0.0, 100.0, 100.0), square(100.0, 0.0, 200.0, 100.0)], &[]);
    lab.raster("w.tif", 3857, [0.0, 90.0, 0.0, 100.0, 0.0, -100.0], [2, 1, 1], |_, column, _| [1_u8, 3][column]);
    for (source, west) in [
        ("MULTIPOINT (100 50, 50 50)", 2.5 / 4.0),
        ("MULTILINESTRING ((100 10, 100 90), (10 10, 10 90))", 2.5 / 4.0),
        ("MULTILINESTRING Z ((100 50 0, 100 50 9), (50 50 0, 50 50 9))", 2.5 / 4.0),
        ("MULTIPOINT (100 50, 50 50, 150 50)", 2.5 / 7.0),
    ] {
        lab.layer_in("a.gpkg", Some(3857), &[source], &[]);
        let shares = lab.result("transfer a.gpkg zones.gpkg --sum id --fields code --weights w.tif").numbers("id");
        assert_near(shares[0], west, 1e-6);
        assert_near(shares[1], 1.0 - west, 1e-6);
    }
}
