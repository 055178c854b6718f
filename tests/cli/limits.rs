//! Coordinates and bytes that are past a limit, and the edges of the map.

use crate::support::{Lab, assert_near, assert_says, square};

#[test]
fn unusable_values_are_reported_for_each_feature() {
    let lab = Lab::new();
    let point = |x: f64| format!("0101000000{}{}", hex::encode(x.to_le_bytes()), hex::encode(1_f64.to_le_bytes()));
    let nested = |depth: usize| "010700000001000000".repeat(depth) + &point(1.0);
    let values = [
        point(f64::NAN),
        point(f64::INFINITY),
        nested(33),
        "0102000000ffffffff".into(),
        "0103000000ffffff7f04000000".into(),
        nested(32),
        "GEOMETRYCOLLECTION (".repeat(50_000),
    ];
    lab.write(
        "bad.csv",
        format!(
            "id,geometry\n{}",
            values.iter().zip(1..).map(|(value, id)| format!("{id},{value}\n")).collect::<String>()
        ),
    );
    assert_eq!(lab.result("grid bad.csv --cell-size 1").text("id"), ["6"]);
    let issues = lab.issues();
    assert_eq!(issues.text("unit_a"), ["1", "2", "3", "4", "5", "7"]);
    let causes =
        ["NaN", "infinite", "more than 32 deep", "more than its bytes hold", "more than its bytes hold", "not WKT"];
    for (reason, cause) in issues.text("reason").iter().zip(causes) {
        assert_says(reason, &[cause]);
    }
}

#[test]
fn a_point_with_no_place_in_the_output_crs_is_reported() {
    let lab = Lab::new();
    lab.layer_in("points.gpkg", Some(4326), &["POINT (10 50)", "POINT (10 95)"], &[]);
    assert_says(
        &lab.run("grid points.gpkg out.parquet --cell-size 1 --output-crs EPSG:3857"),
        &["1 row out", "1 dropped"],
    );
    assert_eq!(lab.issues().rows(&["unit_a", "reason"]), ["2 dropped: it cannot be reprojected to EPSG:3857"]);
}

#[test]
fn nothing_is_smeared_across_the_world() {
    let lab = Lab::new();
    lab.layer_in("jump.gpkg", Some(4326), &[square(179.0, 0.0, -179.0, 1.0)], &[]);
    assert_eq!(lab.result("grid jump.gpkg --cell-size 90").areas(), [1.0, 1.0]);

    // Zone 60 ends at 180°, and this box runs 100 km past it.
    lab.layer_in("fiji.gpkg", Some(32760), &[square(700_000.0, 8_000_000.0, 920_000.0, 8_100_000.0)], &[]);
    let moved = lab.result("split fiji.gpkg fiji.gpkg --output-crs EPSG:4326");
    assert!(moved.wkt()[0].matches("((").count() == 2 && moved.areas()[0] < 2.0);
    lab.layer_in(
        "halves.gpkg",
        Some(4326),
        &[square(170.0, -30.0, 180.0, 0.0), square(-180.0, -30.0, -170.0, 0.0)],
        &[],
    );
    let areas = lab.result("clip fiji.gpkg halves.gpkg --assign all").areas();
    assert_near(areas[0] + areas[1], 2.2e10, 1e-8);

    lab.layer_in("pole.gpkg", Some(3031), &[square(-1e5, -1e5, 1e5, 1e5)], &[]);
    lab.run("split pole.gpkg pole.gpkg cap.gpkg --output-crs EPSG:4326");
    let area = |name: &str| lab.result(&format!("dissolve {name} --measure")).numbers("area_m2")[0];
    assert_near(area("cap.gpkg"), area("pole.gpkg"), 1e-6);
}
