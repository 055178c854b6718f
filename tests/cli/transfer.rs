//! `transfer`.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::random::{between, cells, holed_star, polygons_of, seeds, star};
use crate::support::{Lab, assert_near, assert_says, square};

fn lab() -> Lab {
    let lab = Lab::new();
    let [large, small] = [square(0.0, 0.0, 4.0, 1.0), square(4.0, 0.0, 5.0, 1.0)];
    lab.write("census.csv", format!("name,people,rate,WKT\nA,100,1,\"{large}\"\nB,7,4,\"{small}\"\nC,,,\"{small}\"\n"));
    lab.layer("wards.gpkg", &[square(0.0, 0.0, 2.0, 1.0), square(2.0, 0.0, 6.0, 1.0), square(9.0, 9.0, 10.0, 10.0)]);
    lab
}

#[test]
fn sums_are_shared_and_means_averaged_onto_whole_targets() {
    let wards = lab().result("transfer census.csv wards.gpkg --sum people --mean rate --measure");
    assert_eq!(wards.rows(&["id", "people", "rate", "count"]), ["1 50.0 1.0 1.0", "2 57.0 2.0 3.0", "3 0.0 null 0.0"]);
    assert_eq!(wards.areas(), [2.0, 4.0, 1.0]);
    assert_near(wards.numbers("area_m2")[1], 4.0, 0.01);
}

#[test]
fn targets_get_their_own_sums_whatever_the_order_of_their_fids() {
    let lab = lab();
    let ring = |from: f64, to: f64| format!("[[[{from},0],[{to},0],[{to},1],[{from},1],[{from},0]]]");
    let two = format!(r#"{{"type":"MultiPolygon","coordinates":[{},{}]}}"#, ring(0.0, 0.5), ring(3.0, 4.0));
    let one = |from, to| format!(r#"{{"type":"Polygon","coordinates":{}}}"#, ring(from, to));
    let features = [(9, one(1.0, 3.0)), (2, two), (7, "null".into()), (5, one(4.0, 5.0))]
        .map(|(id, geometry)| format!(r#"{{"type":"Feature","id":{id},"properties":{{}},"geometry":{geometry}}}"#));
    lab.write("wards.geojson", format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, features.join(",")));
    let people = |more: &str| {
        let wards = lab.result(&format!("transfer census.csv wards.geojson --input-crs EPSG:4326 --sum people {more}"));
        wards
            .numbers("people")
            .into_iter()
            .map(|sum| (10.0 * sum).round() / 10.0)
            .filter(|&sum| sum > 0.0)
            .collect::<Vec<_>>()
    };
    assert_eq!(people(""), [50.0, 37.5, 7.0]);
    assert_eq!(people("--explode"), [50.0, 12.5, 25.0, 7.0]);
}

#[test]
fn a_sum_too_large_to_round_is_refused() {
    let lab = lab();
    lab.write("census.csv", format!("people,WKT\n1e30,\"{}\"\n", square(0.0, 0.0, 4.0, 1.0)));
    lab.refuses(1, "transfer census.csv wards.gpkg o.gpkg --sum people --round", &["too large", "leave out --round"]);
}

#[test]
fn it_says_what_fell_on_no_target_and_on_several() {
    let lab = lab();
    lab.write("census.csv", format!("people,WKT\n100,\"{}\"\n", square(0.0, 0.0, 10.0, 1.0)));
    lab.layer("wards.gpkg", &[square(0.0, 0.0, 4.0, 1.0), square(3.0, 0.0, 7.5, 1.0)]);
    assert_says(
        &lab.run("transfer census.csv wards.gpkg --sum people"),
        &["25% of people fell on no target, and 10% on several"],
    );
    assert_eq!(lab.read("wards_transferred.gpkg").numbers("people"), [40.0, 45.0]);
}

#[test]
fn targets_stay_in_their_own_crs() {
    let lab = Lab::new();
    lab.layer_in("wells.gpkg", Some(32631), &["POINT (499000 100)", "POINT (501000 100)", "POINT (502000 100)"], &[]);
    lab.layer_in("wards.gpkg", Some(4326), &[square(2.0, -1.0, 3.0, 1.0), square(3.0, -1.0, 4.0, 1.0)], &[]);
    let wards = lab.result("transfer wells.gpkg wards.gpkg --sum id --measure");
    assert_eq!(wards.rows(&["id_1", "count"]), ["1.0 1.0", "5.0 2.0"]);
    assert!(wards.wkb == lab.read("wards.gpkg").wkb);
}

#[test]
fn a_point_among_decimal_commas_is_not_taken_for_a_decimal_point() {
    let lab = Lab::new();
    lab.layer_in("wards.gpkg", Some(4326), &[square(0.0, 0.0, 2.0, 1.0)], &[]);
    lab.write("points.csv", "people;cost;longitude;latitude\n1.200;1,500;0.5;0.5\n");
    assert_eq!(lab.result("transfer points.csv wards.gpkg --sum people").numbers("people")[0], 1.2);
    lab.write("commas.csv", "people;longitude;latitude\n35;0,5;0,5\n1.200;0,5;0,5\n");
    for job in
        ["transfer commas.csv wards.gpkg o.gpkg --sum people", "grid commas.csv o.gpkg --cell-size 1 --share people"]
    {
        lab.refuses(2, job, &["\"1.200\" for feature 2", "may be thousands"]);
    }
}

#[test]
fn what_cannot_be_summed_is_refused() {
    let lab = lab();
    lab.layer_in("coded.gpkg", Some(3857), &[square(0.0, 0.0, 1.0, 1.0)], &["W1"]);
    lab.refuses(2, "transfer coded.gpkg census.csv o.gpkg --sum code", &["coded.gpkg", "code", "needs numbers"]);
    lab.refuses(2, "transfer census.csv wards.gpkg o.gpkg --sum name", &["census.csv", "\"A\"", "feature 1"]);
    lab.refuses(2, "transfer census.csv wards.gpkg o.gpkg", &["--sum"]);
}

#[test]
fn a_coverage_of_targets_keeps_the_total_in_the_same_bits_on_any_threads() {
    for seed in seeds(2) {
        let rng = &mut Rng::with_seed(seed);
        let lab = Lab::new();
        lab.layer_of("stars.gpkg", &(0..100).map(|_| holed_star(rng, 20.0, 4.0)).collect::<Vec<_>>());
        let tile = |at: u32| [at % 5, at / 5].map(|index| 6.0 * f64::from(index) - 5.0);
        lab.layer("tiles.gpkg", &(0..25).map(tile).map(|[x, y]| square(x, y, x + 6.0, y + 6.0)).collect::<Vec<_>>());
        let tiles = lab.result("transfer stars.gpkg tiles.gpkg --sum id --threads 1");
        assert!(tiles == lab.result("transfer stars.gpkg tiles.gpkg --sum id --threads 3 --batch-rows 7"));
        assert_near(tiles.numbers("id_1").iter().sum(), 5050.0, 1e-12);
    }
}

#[test]
fn a_great_many_targets_get_what_geos_gives_them_and_come_out_whole() {
    for seed in seeds(1) {
        let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
        let mut targets: Vec<String> = cells(rng, 143, |_, xy| xy).iter().map(|cell| cell.to_wkt().unwrap()).collect();
        let odd = [
            "POLYGON Z ((0 0 1, 30 0 2, 30 30 3, 0 0 1))",
            "POLYGON ((0 0, 40 40, 40 0, 0 40, 0 0))",
            "LINESTRING (0 0, 50 50)",
            "GEOMETRYCOLLECTION (POINT (9 9), POLYGON ((50 0, 90 0, 90 40, 50 0)))",
            &star(rng, [50.0, 50.0], 30.0, 0.3, 400).to_wkt().unwrap(),
            "",
        ];
        odd.into_iter().for_each(|text| targets.insert(rng.usize(..2000), text.into()));
        lab.layer("targets.gpkg", &targets);
        let source = |_| {
            let (centre, corners) = ([0; 2].map(|_| between(rng, -10.0, 100.0)), rng.usize(3..40));
            star(rng, centre, 9.0, 0.6, corners)
        };
        let sources: Vec<Geometry> = (0..150).map(source).collect();
        lab.layer_of("sources.gpkg", &sources);

        let got = lab.result("transfer sources.gpkg targets.gpkg --sum id");
        assert_eq!(lab.issues().len(), 2, "seed {seed}");
        assert!(got == lab.result("transfer sources.gpkg targets.gpkg --sum id --memory 1M"), "seed {seed}");
        let mut as_read = lab.result("convert targets.gpkg").wkt();
        as_read.retain(|text| text.contains('('));
        assert_eq!(got.wkt(), as_read, "seed {seed}");
        for (target, got) in got.shapes().iter().map(polygons_of).zip(got.numbers("id_1")) {
            let share =
                |source: &Geometry| source.intersection(&target).unwrap().area().unwrap() / source.area().unwrap();
            let met = sources.iter().zip(1..).filter(|(source, _)| source.intersects(&target).unwrap());
            let wanted: f64 = met.map(|(source, id)| f64::from(id) * share(source)).sum();
            assert!((got - wanted).abs() < 1e-6, "seed {seed}: {got} and {wanted}");
        }
    }
}

#[test]
fn two_layers_of_one_file_keep_their_own_labels() {
    let lab = Lab::new();
    let bow = ["POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))"];
    lab.layer_in("blocks.gpkg", Some(3857), &bow, &["block"]);
    lab.layer_in("wards.gpkg", Some(3857), &bow, &["ward"]);
    lab.shell("ogr2ogr both.gpkg blocks.gpkg; ogr2ogr -update both.gpkg wards.gpkg");
    for command in [
        "transfer both.gpkg both.gpkg --target-layer wards --sum id",
        "change both.gpkg both.gpkg --new-layer wards",
        "stitch both.gpkg --fixed both.gpkg --fixed-layer wards",
    ] {
        lab.result(&format!("{command} -l blocks --label-column code"));
        let mut issues = lab.issues().rows(&["kind", "label_a", "source_file"]);
        issues.retain(|row| row.starts_with("invalid-geometry"));
        issues.sort();
        let wanted = ["invalid-geometry block both.gpkg", "invalid-geometry ward both.gpkg, layer wards"];
        assert_eq!(issues, wanted, "{command}");
    }
    lab.refuses(1, "transfer blocks.gpkg wards.gpkg o.gpkg --sum id --target-where 'id = 2'", &["--target-where"]);
}
