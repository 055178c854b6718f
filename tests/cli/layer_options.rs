//! The flags that choose and describe a second layer, and those that reach GDAL.

use crate::support::{Lab, assert_near, assert_says, square};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer("input.gpkg", &[square(0.0, 0.0, 10.0, 1.0)]);
    lab.layer_in("zones.gpkg", Some(3857), &[square(0.0, 0.0, 2.0, 2.0), square(5.0, 0.0, 8.0, 2.0)], &["a", "b"]);
    lab
}

#[test]
fn overlay_layer_and_where_choose_what_cuts() {
    let lab = lab();
    assert_eq!(lab.result("clip input.gpkg zones.gpkg --overlay-where \"code = 'b'\"").areas(), [3.0]);
    lab.shell("ogr2ogr -update zones.gpkg zones.gpkg zones -nln west -where 'id = 1'");
    lab.refuses(1, "clip input.gpkg zones.gpkg o.gpkg", &["zones, west", "--overlay-layer"]);
    assert_eq!(lab.result("clip input.gpkg zones.gpkg --assign all --overlay-layer west").areas(), [2.0]);
    assert_eq!(lab.result("clip input.gpkg zones.gpkg --assign all --overlay-layer zones").areas(), [2.0, 3.0]);
}

#[test]
fn overlay_crs_says_where_a_bare_overlay_is() {
    let lab = lab();
    lab.write("zone.csv", format!("id,WKT\n1,\"{}\"\n", square(-1.0, -1.0, 0.00005, 1.0)));
    assert_near(lab.result("clip input.gpkg zone.csv --assign all").areas()[0], 0.00005, 1e-9);
    assert_near(lab.result("clip input.gpkg zone.csv --overlay-crs EPSG:4326").areas()[0], 5.565_974_539_663_679, 1e-9);
    lab.write("table.csv", "name,outline\nfirst,unknown\n");
    lab.refuses(1, "clip input.gpkg table.csv o.gpkg", &["--overlay-geometry-column"]);
}

#[test]
fn open_options_and_config_reach_gdal() {
    let lab = lab();
    lab.write("points.csv", "count,WKT\n+7,POINT (1 1)\n");
    assert_eq!(lab.result("clip points.csv zones.gpkg").text("count"), ["+7"]);
    assert_eq!(lab.result("clip points.csv zones.gpkg --oo AUTODETECT_TYPE=YES").text("count"), ["7"]);

    lab.shell("ogr2ogr shape.shp input.gpkg; rm shape.shx");
    lab.refuses(1, "clip shape.shp zones.gpkg o.gpkg", &["shape.shx"]);
    assert_eq!(lab.result("edge-clip shape.shp zones.gpkg --config SHAPE_RESTORE_SHX=YES").areas(), [3.0]);
}

const FIT: &str = "clip data/maine/extended.gpkg data/maine/overlay.gpkg --original";

#[test]
fn an_original_in_another_crs_decides_the_same() {
    let lab = Lab::new();
    lab.shell("ogr2ogr utm.gpkg data/maine/original.gpkg -t_srs EPSG:32619");
    let decisions = |original: &str| {
        lab.result(&format!("{FIT} {original}"));
        lab.issues().rows(&["unit_a", "unit_b", "reason"])
    };
    let plain = decisions("data/maine/original.gpkg");
    assert!(plain.iter().any(|row| row.contains("merged")));
    assert_eq!(decisions("utm.gpkg"), plain);
}

#[test]
fn an_invalid_or_unreadable_original_is_reported() {
    let lab = Lab::new();
    lab.write("bad.csv", "id,WKT\n1,\"POLYGON ((-70 44, -68 45, -68 44, -70 45, -70 44))\"\n2,POLYGON (oops)\n");
    lab.result(&format!("{FIT} bad.csv"));
    let rows = lab.issues().rows(&["kind", "source_file", "unit_a", "reason"]).join("\n");
    assert_says(
        &rows,
        &["invalid-geometry bad.csv 1 repaired: Self-intersection", "invalid-geometry bad.csv 2 dropped"],
    );
    lab.write("bad.csv", "id,WKT\n2,POLYGON (oops)\n");
    lab.refuses(1, &format!("{FIT} bad.csv o.gpkg --invalid fail"), &["bad.csv, feature 1", "is not WKT"]);
}
