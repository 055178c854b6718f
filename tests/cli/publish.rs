//! `dissolve`, `simplify`, `borders`, `labels` and `change`, and the flags for slivers and totals.

use geos::Geom;

use crate::support::judge::coverage;
use crate::support::{Lab, assert_near, assert_says, square};

fn wards() -> Lab {
    let lab = Lab::new();
    let rows = [
        ("b", "Bay", "10", 0.0, 1.0),
        ("a", "Ash", "7", 4.0, 6.0),
        ("b", "Bay", "30", 1.0, 4.0),
        ("", "", "", 9.0, 10.0),
    ];
    let row = |(code, name, people, from, to)| format!("{code},{name},{people},\"{}\"\n", square(from, 0.0, to, 2.0));
    lab.write("wards.csv", format!("code,name,people,WKT\n{}", rows.map(row).concat()));
    lab.shell("ogr2ogr wards.gpkg wards.csv -oo AUTODETECT_TYPE=YES -oo EMPTY_STRING_AS_NULL=YES -oo KEEP_GEOM_COLUMNS=NO -a_srs EPSG:32631");
    lab
}

#[test]
fn a_group_has_its_sums_and_what_its_features_agree_on() {
    let lab = wards();
    let groups = lab.result("dissolve wards.gpkg --group-by code --sum people");
    assert_eq!(groups.rows(&["code", "name", "features", "people"]), ["a Ash 1 7", "b Bay 2 40", "null null 1 null"]);
    assert_eq!(groups.areas(), [4.0, 8.0, 2.0]);
    assert_near(
        lab.result("dissolve wards.gpkg --mean people --where 'code = '\\''b'\\'").numbers("people")[0],
        25.0,
        1e-6,
    );
    assert_says(&lab.run("dissolve wards.gpkg"), &["left out: code, name, people", "wards_dissolved.gpkg"]);
    lab.refuses(2, "dissolve wards.gpkg o.gpkg --group-by none", &["none", "its columns are"]);
    lab.refuses(1, "dissolve wards.gpkg o.gpkg --where 'people > 99'", &["no features", "--allow-empty"]);
    assert_eq!(lab.result("dissolve wards.gpkg --where 'people > 99' --allow-empty").len(), 0);
}

#[test]
fn lines_are_joined_and_points_gathered_with_their_heights() {
    let lab = Lab::new();
    let shapes = ["LINESTRING Z (0 0 1, 1 0 2)", "LINESTRING Z (1 0 2, 2 0 3)", "POINT Z (5 5 5)", "POINT Z (6 6 6)"];
    lab.layer_in("a.gpkg", Some(3857), &shapes, &["road", "road", "well", "well"]);
    let wanted = ["MULTILINESTRING Z ((0 0 1,1 0 2,2 0 3))", "MULTIPOINT Z ((5 5 5),(6 6 6))"];
    assert_eq!(lab.result("dissolve a.gpkg --group-by code").wkt(), wanted);
}

#[test]
fn each_border_comes_once_even_where_its_vertices_differ() {
    let lab = wards();
    let borders = lab.result("borders wards.gpkg --levels code --fields name");
    let wanted = [
        "1 3 unit Bay",
        "1 null outer null",
        "2 3 code Bay",
        "2 null outer null",
        "3 null outer null",
        "4 null outer null",
    ];
    assert_eq!(borders.rows(&["parent_a", "parent_b", "level", "name_b"]), wanted);
    assert_eq!(borders.lengths(), [2.0, 4.0, 2.0, 6.0, 6.0, 6.0]);
    lab.layer("tee.gpkg", &[square(0.0, 0.0, 1.0, 4.0), square(1.0, 1.0, 2.0, 2.0)]);
    assert_eq!(lab.result("borders tee.gpkg").lengths(), [1.0, 9.0, 3.0]);
    lab.layer("overlap.gpkg", &[square(0.0, 0.0, 2.0, 2.0), square(1.0, 1.0, 3.0, 3.0)]);
    assert_eq!(lab.result("borders overlap.gpkg").lengths(), [2.0, 6.0, 6.0]);
    assert_eq!(lab.issues().text("kind"), ["overlap"]);
}

#[test]
fn a_label_is_at_the_deepest_point_or_halfway_along() {
    let lab = Lab::new();
    let shapes = [
        "POLYGON ((0 0, 40 0, 40 10, 100 10, 100 12, 40 12, 40 40, 0 40, 0 0))",
        "MULTILINESTRING ((0 0, 1 0), (0 5, 8 5))",
    ];
    lab.layer_in("a.gpkg", Some(32631), &shapes, &[]);
    let labels = lab.result("labels a.gpkg");
    let places: Vec<_> =
        labels.shapes().iter().map(|at| [at.get_x(), at.get_y()].map(|it| it.unwrap().round())).collect();
    assert_eq!((places, labels.text("radius_m")[1]), (vec![[20.0, 20.0], [4.0, 5.0]], "null"));
}

#[test]
fn each_kind_of_change_is_named() {
    let lab = Lab::new();
    let edition = |name, units: &[(&str, f64, f64)]| {
        let (codes, shapes): (Vec<_>, Vec<_>) =
            units.iter().map(|&(code, from, to)| (code, square(from, 0.0, to, 9.0))).unzip();
        lab.layer_in(name, Some(3857), &shapes, &codes);
    };
    edition(
        "old.gpkg",
        &[
            ("a", 0., 9.),
            ("b", 9., 19.),
            ("c", 20., 30.),
            ("d", 30., 35.),
            ("e", 35., 40.),
            ("f", 40., 49.),
            ("g", 60., 70.),
            ("h", 80., 90.),
        ],
    );
    edition(
        "new.gpkg",
        &[
            ("a", 0., 9.),
            ("z", 9., 19.),
            ("c", 20., 24.),
            ("y", 24., 30.),
            ("d", 30., 40.),
            ("f", 40., 50.),
            ("g", 65., 75.),
            ("x", 95., 99.),
        ],
    );
    let rows =
        lab.result("change old.gpkg new.gpkg --code-column code").rows(&["cluster", "change", "code_old", "code_new"]);
    let wanted = "1 unchanged a a, 2 renamed b z, 3 split c c, 3 split c y, 4 merge d d, 4 merge e d, 5 modified f f, \
                  6 relocated g g, 7 removed h null, 8 created null x";
    assert_eq!(rows.join(", "), wanted);
    assert_says(&lab.run("change old.gpkg new.gpkg --preview c.svg"), &["new_changes.gpkg", "2 merge", "2 split"]);
    assert_says(&String::from_utf8(lab.bytes("c.svg")).unwrap(), &["removed", "modified"]);
}

#[test]
fn topojson_has_each_arc_once_and_reads_back() {
    let lab = wards();
    lab.run("stitch wards.gpkg wards.topojson");
    let back = lab.read("wards.topojson");
    assert_eq!((back.areas(), back.text("people")), (vec![2.0, 4.0, 6.0, 2.0], vec!["10", "7", "30", "null"]));
    let topology: serde_json::Value = serde_json::from_slice(&lab.bytes("wards.topojson")).unwrap();
    assert_eq!(topology["arcs"].as_array().unwrap().len(), 7);
    let [ours, theirs] = ["topojson", "gpkg"].map(|kind| lab.result(&format!("dissolve wards.{kind} --measure")));
    assert_eq!(ours.numbers("area_m2"), theirs.numbers("area_m2"));

    lab.layer("mixed.gpkg", &["POINT (0 0)", "GEOMETRYCOLLECTION (POINT (1 1), LINESTRING (2 2, 3 3))"]);
    lab.run("simplify mixed.gpkg mixed.topojson --tolerance 0.1");
    let back = lab.result("simplify mixed.topojson --tolerance 0.1").wkt();
    assert_eq!(back, ["POINT (0 0)", "GEOMETRYCOLLECTION (POINT (1 1),LINESTRING (2 2,3 3))"]);
}

#[test]
fn zero_is_one_key_whatever_its_sign() {
    let lab = Lab::new();
    lab.write("rounded.csv", "level,x,y\n0.0,1,1\n-0.0,2,2\n");
    lab.write("rounded.csvt", "Real,CoordX,CoordY");
    assert_eq!(lab.result("dissolve rounded.csv --group-by level").text("features"), ["2"]);
}

#[test]
fn rounding_many_small_sources_favours_no_target() {
    let lab = Lab::new();
    lab.layer("halves.gpkg", &[square(0.0, 0.0, 50.0, 100.0), square(50.0, 0.0, 100.0, 100.0)]);
    let strips: Vec<_> = (0..100).map(|y| square(10.0, y.into(), 70.0, f64::from(y) + 1.0)).collect();
    lab.layer_in("homes.gpkg", Some(3857), &strips, &["1"; 100]);
    assert_eq!(lab.result("transfer homes.gpkg halves.gpkg --sum code --round --fields id").text("code"), ["67", "33"]);
    lab.refuses(2, "overlay halves.gpkg homes.gpkg --fields id --share code --min-width 2", &["--min-width", "add up"]);
}

#[test]
fn simplify_says_what_it_needs_and_what_it_loses() {
    let lab = Lab::new();
    lab.layer("a.gpkg", &[square(0.0, 0.0, 9.0, 9.0), square(9.0, 0.0, 9.2, 9.0)]);
    lab.refuses(2, "simplify a.gpkg", &["--tolerance", "--keep", "--round"]);
    lab.refuses(2, "simplify a.gpkg --keep 30", &["percent sign"]);
    assert_eq!(lab.result("simplify a.gpkg --round 1").areas(), [81.0]);
    assert_eq!(lab.issues().rows(&["kind", "unit_a"]), ["absorbed 2"]);
}

#[test]
fn simplify_works_in_the_crs_of_its_output() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(32633), &[square(400_000.0, 5_000_000.0, 500_000.0, 5_100_000.0)], &[]);
    let web = lab.result("simplify a.gpkg --tolerance 1km --round 0.25 --output-crs EPSG:4326");
    assert_eq!(web.wkt()[0].matches(',').count(), 4);
    assert_eq!(web.areas()[0] * 32.0 % 1.0, 0.0);
}

#[test]
fn simplify_keeps_the_corners_at_a_pole() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(4326), &[square(0.0, -90.0, 40.0, -70.0), square(-180.0, 80.0, 180.0, 90.0)], &[]);
    assert_eq!(lab.result("simplify a.gpkg --tolerance 1km").areas(), [800.0, 3600.0]);
    lab.refuses(1, "simplify a.gpkg o.gpkg --round 1000deg", &["nothing is left", "--allow-empty"]);
}

#[test]
fn a_label_is_deepest_where_meridians_converge() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(4326), &[square(5.0, 55.0, 15.0, 70.0)], &[]);
    // The circle touches both meridians and the southern parallel, at 57.7° north.
    assert_near(lab.result("labels a.gpkg").numbers("radius_m")[0], 298_000.0, 5e-3);
}

#[test]
fn a_near_copy_of_a_fixed_feature_keeps_the_rest_of_its_land() {
    let lab = Lab::new();
    lab.layer("a.gpkg", &[square(0.0, 0.0, 100.0, 100.0)]);
    lab.layer("fixed.gpkg", &[square(0.0, 0.0, 96.0, 100.0)]);
    assert_eq!(lab.result("stitch a.gpkg --fixed fixed.gpkg").areas(), [400.0, 9600.0]);
}

#[test]
fn slivers_go_to_their_neighbours_and_totals_are_kept() {
    let lab = Lab::new();
    lab.layer(
        "a.gpkg",
        &[square(0.0, 0.0, 50.0, 100.0), square(50.0, 0.0, 51.0, 100.0), square(51.0, 0.0, 100.0, 60.0)],
    );
    let merged = lab.result("stitch a.gpkg --min-area 200m2");
    assert_eq!((coverage(&merged).len(), merged.areas()), (2, vec![5100.0, 2940.0]));
    assert_eq!(lab.issues().rows(&["kind", "unit_a", "unit_b"]), ["absorbed 2 1"]);
    lab.exits(3, "ogrcut stitch out.parquet --check --min-area 1ha");

    lab.layer("plot.gpkg", &[square(20.0, 0.0, 80.0, 70.0)]);
    assert_eq!(lab.result("overlay plot.gpkg a.gpkg --min-width 2m").areas(), [2170.0, 1740.0]);
    lab.write("people.csv", format!("people,WKT\n101,\"{}\"\n", square(20.0, 0.0, 110.0, 10.0)));
    let given = lab.result("transfer people.csv a.gpkg --sum people --min-share 5% --preserve-total --round");
    assert_eq!(given.text("people"), ["38", "0", "63"]);
}
