//! `zonal`, and what it shares with `grid`: missing cells, globs and the names of bands.

use fastrand::Rng;

use crate::support::random::{between, holed_star, seeds, wander};
use crate::support::{Lab, assert_near, assert_says, square};

/// Metre cells on the central meridian of a UTM zone, where a metre is this long on the ground.
const GROUND: f64 = 1.0 / 0.9996;
const UTM: u32 = 32631;
const METRE_CELLS: [f64; 6] = [500_000.0, 1.0, 0.0, 2.0, 0.0, -1.0];

fn lab() -> Lab {
    let lab = Lab::new();
    lab.raster("v.tif", UTM, METRE_CELLS, [3, 2, 1], |_, column, row| {
        [[1.0, 2.0, 2.0], [4.0, 8.0, f64::NAN]][row][column]
    });
    let zones = [square(500_000.5, 0.0, 500_003.0, 2.0), square(9.0, 9.0, 10.0, 10.0)];
    lab.layer_in("zones.gpkg", Some(UTM), &zones, &[]);
    let roads = [
        "LINESTRING (500000 1.5, 500003 1.5)",
        "LINESTRING (500000.5 0.5, 500003 0.5)",
        "LINESTRING (500000 1.2, 500001 1.2)",
    ];
    lab.layer_in("roads.gpkg", Some(UTM), &roads, &["b", "a", "b"]);
    lab
}

#[test]
fn cells_count_by_their_cover_and_missing_ones_do_not() {
    let lab = lab();
    let zones = lab.result(
        "zonal zones.gpkg -r v.tif --stat count,sum,mean,min,max,median,p90,majority,variety --above 2 --equal 2",
    );
    let names = ["v_count", "v_sum", "v_mean", "v_min", "v_max", "v_median", "v_p90", "v_majority", "v_variety"];
    assert_eq!(
        zones.rows(&names),
        ["4.0 14.5 3.625 1.0 8.0 2.0 8.0 2.0 4", "0.0 null null null null null null null null"]
    );
    let size = |column: &str| zones.text(column)[0].parse::<f64>().unwrap();
    assert_near(size("v_above_2"), 1.5 * GROUND * GROUND, 1e-8);
    assert_near(size("v_equal_2"), 2.0 * GROUND * GROUND, 1e-8);
    assert_eq!(zones.rows(&["v_above_2", "v_equal_2"])[1], "null null");
    assert_eq!(zones.areas(), [5.0, 1.0]);
}

#[test]
fn groups_make_a_table_with_no_geometry_in_each_format() {
    let lab = lab();
    for name in ["t.csv", "t.gpkg", "roads.gpkg --output-layer t", "t.xlsx", "t.ods", "t.gdb", "t.geojson"] {
        lab.run(&format!("zonal roads.gpkg {name} -r v.tif --above 1.5 --group-by code --layer roads"));
        let table = lab.read(if name.contains(' ') { "roads.gpkg:t" } else { name });
        assert_eq!(table.rows(&["code", "features", "v_above_1_5_features"]), ["a 1 1", "b 2 1"], "{name}");
        assert_near(table.numbers("v_above_1_5")[1], 2.0 * GROUND, 1e-6);
        assert_eq!(table.names.len(), 5, "{name}");
    }
    lab.assert_is_sound("t.gpkg");
    lab.assert_is_sound("roads.gpkg");
    for output in ["t.shp", "t.fgb", "u.csv --preview u.png"] {
        lab.refuses(2, &format!("zonal zones.gpkg {output} -r v.tif --group-by code"), &["no geometry"]);
    }
}

#[test]
fn weights_multiply_on_any_grid() {
    let lab = lab();
    lab.raster("people.tif", UTM, METRE_CELLS, [3, 2, 1], |_, column, row| [[2_u8, 1, 0], [0, 0, 9]][row][column]);
    let zones = lab.result("zonal zones.gpkg -r v.tif --weights people.tif --stat sum,mean,max,stdev");
    assert_eq!(zones.rows(&["v_sum", "v_mean", "v_max", "v_stdev"])[0], "3.0 1.5 2.0 0.5");
    lab.raster("other.tif", UTM, METRE_CELLS, [4, 2, 1], |_, _, _| 1_u8);
    assert_eq!(lab.result("zonal zones.gpkg -r v.tif --weights other.tif --stat sum").text("v_sum")[0], "14.5");
    lab.refuses(2, "zonal zones.gpkg o.csv -r v.tif --stat average", &["average", "mean"]);
    lab.refuses(1, "zonal zones.gpkg o.csv -r v.tif --group-by county", &["county", "code"]);
}

#[test]
fn it_agrees_with_the_pieces_of_grid_on_turned_rasters_in_any_crs() {
    for seed in seeds(4) {
        let rng = &mut Rng::with_seed(seed);
        let lab = Lab::new();
        let mut shapes: Vec<_> = (0..12).map(|_| holed_star(rng, 3000.0, 700.0)).collect();
        shapes.extend((0..12).map(|_| wander(rng, |rng| [between(rng, -200.0, 3000.0), between(rng, 0.0, 3000.0)])));
        lab.layer_of("shapes.gpkg", &shapes);
        let (epsg, unit) = if seed % 2 == 0 { (3857, 1.0) } else { (4326, 1.0 / 111_319.5) };
        let (sin, cos) = between(rng, 0.0, 0.5).sin_cos();
        let transform = [-300.0, 80.0 * cos, 80.0 * sin, 2800.0, 80.0 * sin, -80.0 * cos].map(|term| term * unit);
        lab.raster("v.tif", epsg, transform, [40, 40, 1], |_, column, row| ((7 * column + 13 * row) % 10) as i16);
        let pieces = lab.result("grid shapes.gpkg -r v.tif --attribute --measure --drop-outside");
        let mut wanted = vec![0.0; shapes.len()];
        for (row, (id, value)) in pieces.numbers("id").into_iter().zip(pieces.numbers("v")).enumerate() {
            let size =
                ["area_m2", "length_m"].iter().find_map(|name| pieces.text(name)[row].parse::<f64>().ok()).unwrap();
            wanted[id as usize - 1] += if value > 4.0 { size } else { 0.0 };
        }
        for (got, wanted) in
            lab.result("zonal shapes.gpkg -r v.tif --above 4").numbers("v_above_4").into_iter().zip(wanted)
        {
            assert_near(got, wanted, 1e-5);
        }
    }
}

#[test]
fn a_huge_feature_gives_the_same_bits_on_any_threads_and_an_exact_median_of_distinct_values() {
    let lab = Lab::new();
    let side = 1100;
    let value = |_, column: usize, row: usize| ((row * side + column) * 7919 % (side * side)) as f64 / 3.0 - 5e4;
    lab.raster("v.tif", 3857, [0.0, 1.0, 0.0, side as f64, 0.0, -1.0], [side, side, 1], value);
    lab.layer("all.gpkg", &[square(-1.0, -1.0, 2000.0, 2000.0)]);
    let command = "zonal all.gpkg -r v.tif --stat sum,stdev,median,p100";
    let one = lab.result(&format!("{command} --threads 1"));
    assert!(one == lab.result(&format!("{command} --threads 3 --memory 4M")));
    assert_eq!(one.numbers("v_median"), [(side * side / 2 - 1) as f64 / 3.0 - 5e4]);
    assert_eq!(one.numbers("v_p100"), [(side * side - 1) as f64 / 3.0 - 5e4]);
    lab.refuses(1, "zonal all.gpkg o.csv -r v.tif --stat variety", &["1000000 distinct values", "v.tif"]);
}

#[test]
fn a_cell_is_missing_when_its_mask_says_so_or_it_is_nan() {
    let lab = lab();
    lab.layer_in(
        "points.gpkg",
        Some(UTM),
        &["POINT (500000.5 1.5)", "POINT (500001.5 1.5)", "POINT (500002.5 0.5)"],
        &[],
    );
    lab.raster("near.tif", UTM, METRE_CELLS, [3, 2, 1], |_, column, _| [f32::MIN, 2.0, f32::NAN][column]);
    lab.shell("gdal_translate -q -a_nodata -3.4028230607370965e38 near.tif rounded.tif");
    lab.raster("bands.tif", UTM, METRE_CELLS, [3, 2, 2], |band, column, _| {
        [[0_u8, 0], [0, 7], [0, 0]][column][band - 1]
    });
    lab.shell("gdal_translate -q -mo 'NODATA_VALUES=0 0' bands.tif together.tif");
    for (raster, wanted) in [("rounded.tif", 2.0), ("together.tif", 0.0)] {
        for (command, column) in [("grid", "v"), ("zonal", "v_mean")] {
            let values = lab.result(&format!("{command} points.gpkg -r {raster} --band 1 --column v"));
            let values: Vec<Option<f64>> = values.text(column).iter().map(|text| text.parse().ok()).collect();
            assert_eq!(values, [None, Some(wanted), None], "{command} {raster}");
        }
    }
}

#[test]
fn a_glob_names_many_rasters_and_each_that_is_missed_gets_a_warning() {
    let lab = lab();
    lab.raster("flood_a.tif", UTM, METRE_CELLS, [3, 2, 1], |_, _, _| 1_u8);
    lab.raster("flood_b.tif", UTM, [7e5, 1.0, 0.0, 2.0, 0.0, -1.0], [3, 2, 1], |_, _, _| 1_u8);
    for (command, columns) in [("zonal", ["flood_a_mean", "flood_b_mean"]), ("grid -a", ["flood_a", "flood_b"])] {
        let said = lab.run(&format!("{command} roads.gpkg o.parquet -r 'flood_*.tif' --overwrite"));
        assert_says(&said, &["no feature lies on the grid of flood_b.tif"]);
        assert!(!said.contains("flood_a.tif") && lab.read("o.parquet").rows(&columns)[0].ends_with(" null"), "{said}");
    }
    lab.raster("mislabelled.tif", 3857, METRE_CELLS, [3, 2, 1], |_, _, _| 5_u8);
    assert_eq!(lab.result("zonal roads.gpkg -r mislabelled.tif --raster-crs EPSG:32631 -c v").text("v_mean")[2], "5.0");
}

#[test]
fn a_netcdf_in_degrees_needs_no_crs_and_its_bands_go_by_their_time() {
    let lab = lab();
    lab.write(
        "rain.vrt",
        r#"<VRTDataset rasterXSize="1" rasterYSize="1"><GeoTransform>0,9,0,5,0,-9</GeoTransform>
        <Metadata><MDI key="lon#units">degrees_east</MDI><MDI key="time#units">days since 2020-1-1 00:00:00</MDI></Metadata>
        <VRTRasterBand dataType="Byte" band="1"><Metadata><MDI key="NETCDF_DIM_time">45</MDI></Metadata></VRTRasterBand>
        <VRTRasterBand dataType="Byte" band="2"><Description>wet season</Description></VRTRasterBand></VRTDataset>"#,
    );
    let roads = lab.result("zonal roads.gpkg -r rain.vrt --band-names");
    assert_eq!(roads.rows(&["rain_2020_02_15_mean", "rain_wet_season_mean"])[0], "0.0 0.0");
}
