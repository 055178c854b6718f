//! GeoJSON, its sequences and TopoJSON: what goes in comes out, value for value.

use serde_json::{Value, json};

use crate::support::random::{holed_star, seeds};
use crate::support::{Lab, assert_says};

/// One huge cell, so that nothing is cut.
const UNCUT: &str = "--cell-size 1e7";

/// Each of `features` has its own members, as text so that it need not be strict JSON.
fn write_features(lab: &Lab, name: &str, features: &[&str]) {
    let feature = |members: &&str| {
        let geometry =
            if members.contains("geometry") { "" } else { r#","geometry":{"type":"Point","coordinates":[1,1]}"# };
        format!(r#"{{"type":"Feature",{members}{geometry}}}"#)
    };
    let features: Vec<String> = features.iter().map(feature).collect();
    let collection = || format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, features.join(","));
    lab.write(name, if name.ends_with("geojsonl") { features.join("\n") } else { collection() });
}

fn features_of(lab: &Lab, name: &str) -> Vec<Value> {
    let bytes = lab.bytes(name);
    let values: Vec<Value> = serde_json::Deserializer::from_slice(&bytes).into_iter().map(Result::unwrap).collect();
    let listed = values[0]["features"].as_array().or(values[0]["objects"]["out"]["geometries"].as_array());
    listed.cloned().unwrap_or(values)
}

#[test]
fn ids_and_properties_come_out_as_they_went_in() {
    let lab = Lab::new();
    let features = [
        r#""id":5,"properties":{"id":"p","note":"[1]","day":"2020-01-02","big":9223372036854775813,"mix":0.1,"tags":["a"]}"#,
        r#""properties":{"id":"q","note":"a\u0000b","day":null,"big":1,"mix":"x","tags":[]}"#,
        r#""id":"way/7","properties":{"id":"r","note":"12-05-06","day":"2021-03-04","big":null,"mix":{"a":[1]},"tags":null}"#,
    ];
    for input in ["in.geojson", "in.geojsonl"] {
        write_features(&lab, input, &features);
        for output in ["out.geojson", "out.geojsonl", "out.topojson"] {
            lab.run(&format!("simplify {input} middle.parquet --tolerance 1m --overwrite"));
            lab.run(&format!("simplify middle.parquet {output} --tolerance 1m --overwrite"));
            for (got, wanted) in features_of(&lab, output).iter().zip(features_of(&lab, input)) {
                assert_eq!(
                    [got.get("id"), got.get("properties")],
                    [wanted.get("id"), wanted.get("properties")],
                    "{output}"
                );
            }
            let back = lab.result(&format!("grid {output} {UNCUT}"));
            assert_eq!(back.rows(&["id_1", "id", "mix"]), ["5 p 0.1", "null q x", r#"way/7 r {"a":[1]}"#]);
        }
    }
}

#[test]
fn the_id_of_an_overlay_feature_stays_a_property() {
    let lab = Lab::new();
    write_features(&lab, "in.geojson", &[r#""properties":{}"#]);
    let square = r#""id":"zone","geometry":{"type":"Polygon","coordinates":[[[0,0],[2,0],[2,2],[0,2],[0,0]]]}"#;
    write_features(&lab, "zones.geojson", &[square]);
    for command in ["clip in.geojson zones.geojson --carry-column id", "overlay in.geojson zones.geojson"] {
        lab.run(&format!("{command} -o out.geojson --overwrite"));
        let feature = &features_of(&lab, "out.geojson")[0];
        assert_eq!((feature.get("id"), &feature["properties"]["id"]), (None, &json!("zone")), "{command}");
    }
}

#[test]
fn what_is_nearly_json_is_read_and_a_broken_geometry_is_an_issue() {
    let lab = Lab::new();
    let features = [
        r#""properties":{"v":NaN,"t":"a\ud83d"}"#,
        r#""properties":{"v":-Infinity,"t":"b",},"geometry":{"type":"Point","coordinates":[1,2,3]}"#,
        r#""properties":[],"geometry":{"type":"LineString","coordinates":[[1,1],[2,null]]}"#,
        r#""properties":null,"geometry":{"type":"Polygon","coordinates":[[1,1],[2,2]]}"#,
    ];
    write_features(&lab, "in.geojson", &features);
    lab.shell("gzip -k in.geojson; python3 -m zipfile -c in.zip in.geojson; cp in.geojson in.txt");
    assert_eq!(lab.result(&format!("grid in.geojson {UNCUT}")).rows(&["v", "t"]), ["NaN a\u{fffd}", "-inf b"]);
    assert_eq!(lab.issues().rows(&["kind", "unit_a"]), ["invalid-geometry 2", "invalid-geometry 3"]);
    let whole = lab.read("out.parquet");
    for name in ["in.geojson.gz", "in.zip", "in.txt"] {
        assert_eq!(lab.result(&format!("grid {name} {UNCUT}")), whole, "{name}");
    }
    lab.write("other.json", r#"{"rows": [1]}"#);
    lab.refuses(1, &format!("grid other.json o.gpkg {UNCUT}"), &["no GeoJSON features"]);
}

#[test]
fn the_options_of_gdals_driver_mean_the_same() {
    let lab = Lab::new();
    write_features(
        &lab,
        "in.geojson",
        &[
            r#""properties":{"a":{"b":1},"day":"2020-01-02","code":7},"geometry":{"type":"Point","coordinates":[1.23456,1]}"#,
        ],
    );
    let opened =
        lab.result(&format!("grid in.geojson {UNCUT} --oo FLATTEN_NESTED_ATTRIBUTES=YES --oo DATE_AS_STRING=YES"));
    assert_eq!(opened.rows(&["a_b", "day"]), ["1 2020-01-02"]);
    let said = lab.run(
        "labels in.geojson out.geojson --lco COORDINATE_PRECISION=2 --lco ID_FIELD=code --lco RFC7946=YES --lco ODD=1",
    );
    let feature = &features_of(&lab, "out.geojson")[0];
    assert_eq!((&feature["id"], &feature["geometry"]["coordinates"]), (&json!(7), &json!([1.23, 1.0])));
    assert_says(&said, &["--lco ODD has no effect"]);
}

#[test]
fn a_topology_is_read_by_its_specification() {
    let lab = Lab::new();
    let lines = json!([
        {"type": "LineString", "arcs": [0, -2], "id": 3, "properties": {"lot": "12-05-06"}},
        {"type": null, "id": 4},
        {"type": "GeometryCollection", "id": 9, "geometries": [{"type": "Point", "coordinates": [4, 6]}]},
    ]);
    let objects = json!({"a": {"type": "GeometryCollection", "geometries": lines}, "b": {"type": "GeometryCollection", "geometries": []}});
    let (arcs, transform) =
        (json!([[[0, 0], [2, 0]], [[4, 4], [-2, -4]]]), json!({"scale": [0.5, 0.5], "translate": [10, 40]}));
    lab.write(
        "in.topojson",
        json!({"type": "Topology", "objects": objects, "arcs": arcs, "transform": transform}).to_string(),
    );
    lab.refuses(1, "simplify in.topojson o.gpkg --tolerance 1m", &["several layers (a, b)"]);
    let result = lab.result("simplify in.topojson --layer a --round 0.5");
    assert_eq!(result.wkt(), ["LINESTRING (10 40,11 40,12 42)", "GEOMETRYCOLLECTION (POINT (12 43))"]);
    assert_eq!(result.rows(&["id", "lot"]), ["3 12-05-06", "9 null"]);
    assert_eq!(lab.issues().rows(&["kind", "unit_a"]), ["no-geometry 4"]);
    assert_eq!(result.geo["columns"]["geometry"]["crs"]["id"]["code"], 4326);
}

#[test]
fn topojson_keeps_the_heights_on_each_side_of_a_border() {
    let lab = Lab::new();
    let shapes = [
        "POLYGON Z ((0 0 1,0 1 2,1 1 3,1 0 4,0 0 1))",
        "POLYGON Z ((1 0 9,1 1 8,2 1 7,2 0 6,1 0 9))",
        "LINESTRING (5 5,6 6)",
    ];
    lab.layer("in.gpkg", &shapes);
    lab.run(&format!("grid in.gpkg out.topojson {UNCUT}"));
    let sorted = |wkt: &str| std::collections::BTreeSet::from_iter(wkt.split(['(', ')', ',']).map(String::from));
    for (got, wanted) in lab.result(&format!("grid out.topojson {UNCUT}")).wkt().iter().zip(shapes) {
        assert_eq!(sorted(got), sorted(wanted));
    }
}

#[test]
fn random_shapes_are_read_as_gdal_reads_them() {
    let lab = Lab::new();
    for seed in seeds(2) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        lab.layer_of("in.gpkg", &(0..50).map(|_| holed_star(rng, 100.0, 20.0)).collect::<Vec<_>>());
        for name in ["out.geojson", "out.topojson"] {
            lab.run(&format!("grid in.gpkg {name} {UNCUT} --overwrite"));
            assert_eq!(lab.result(&format!("grid {name} {UNCUT}")).wkb, lab.read(name).wkb, "{name}, seed {seed}");
        }
    }
}
