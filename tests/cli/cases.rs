//! The small cases of `cases.json`, and three real coastlines, against answers from other tools.

use geos::Geom;
use serde_json::Value;

use crate::support::{Lab, Table, assert_near};

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn issue_rows(issues: &Table) -> Vec<String> {
    let mut rows = issues.rows(&["kind", "unit_a", "unit_b", "fixed"]);
    rows.sort();
    rows
}

fn check(case: &Value) {
    println!("{}: {}", case["name"], case["why"]);
    let (lab, expect, grid) = (Lab::new(), &case["expect"], &case["grid"]);
    for role in ["input", "overlay", "original", "blade"].into_iter().filter(|role| case[role].is_array()) {
        lab.layer_in(&format!("{role}.gpkg"), Some(3857), &texts(&case[role]), &texts(&case[format!("{role}_code")]));
    }
    let original = if lab.has("original.gpkg") { "--original original.gpkg" } else { "" };
    let result = lab.result(&match case["job"].as_str().unwrap() {
        "clip" => format!("clip input.gpkg overlay.gpkg {original} {}", texts(&case["args"]).join(" ")),
        "grid" => format!(
            "grid input.gpkg --width {} --height {} --transform {}",
            grid["width"],
            grid["height"],
            grid["transform"].to_string().trim_matches(['[', ']'])
        ),
        "split" => "split input.gpkg blade.gpkg".into(),
        _ => "split input.gpkg blade.gpkg --extract points".into(),
    });
    assert_eq!(result.len(), expect["rows"]);
    let points = result.shapes().iter().map(|shape| shape.get_num_coordinates().unwrap() as f64).collect();
    for (measure, sizes) in [("area", result.areas()), ("length", result.lengths()), ("points", points)] {
        expect[measure].as_f64().inspect(|&wanted| assert_near(sizes.iter().sum(), wanted, 1e-9));
    }
    for (id, area) in expect["areas"].as_object().into_iter().flatten() {
        assert_near(
            result.areas()[result.text("id").iter().position(|own| own == id).unwrap()],
            area.as_f64().unwrap(),
            1e-9,
        );
    }
    if let Some(issues) = expect["issues"].as_array() {
        let mut wanted: Vec<_> =
            issues.iter().map(|row| format!("{} {} {} {}", row[0].as_str().unwrap(), row[1], row[2], row[3])).collect();
        wanted.sort();
        assert_eq!(issue_rows(&lab.issues()), wanted);
    }
    if expect["z_equals_x"] == true {
        for vertex in result.wkt().iter().flat_map(|wkt| wkt.split_once('(').unwrap().1.split(',')) {
            let ordinates: Vec<f64> =
                vertex.trim_matches(['(', ')']).split(' ').map(|ordinate| ordinate.parse().unwrap()).collect();
            assert_near(ordinates[2], ordinates[0], 1e-12);
        }
    }
}

fn check_all(prefixes: &[&str], count: usize) {
    let cases: Vec<Value> = serde_json::from_str(include_str!("cases.json")).unwrap();
    let chosen: Vec<_> = cases
        .iter()
        .filter(|case| prefixes.iter().any(|prefix| case["name"].as_str().unwrap().starts_with(prefix)))
        .collect();
    assert_eq!((chosen.len(), cases.len()), (count, 44));
    chosen.into_iter().for_each(check);
}

#[test]
fn clip_cases() {
    check_all(&["clip", "vote", "code", "fit"], 21);
}

#[test]
fn grid_cases() {
    check_all(&["grid"], 10);
}

#[test]
fn split_cases() {
    check_all(&["split", "points"], 13);
}

#[test]
fn real_coastlines_give_what_topo_tools_gives() {
    for state in ["maine", "maryland", "virginia"] {
        let (lab, place) = (Lab::new(), format!("data/{state}"));
        let result =
            lab.result(&format!("clip {place}/extended.gpkg {place}/overlay.gpkg --original {place}/original.gpkg"));
        let expected = lab.read(&format!("{place}/expected.parquet"));
        assert_eq!(result.text("fips"), expected.text("fips"));
        for (ours, theirs) in result.shapes().iter().zip(expected.shapes()) {
            assert!(ours.sym_difference(&theirs).unwrap().area().unwrap() < 1e-11);
        }
        let (issues, wanted) = (lab.issues(), lab.read(&format!("{place}/expected_issues.parquet")));
        assert_eq!(issue_rows(&issues), issue_rows(&wanted));
        let reasons = |issues: &Table| {
            let mut rows = issues.rows(&["unit_a", "unit_b", "reason"]);
            rows.sort();
            rows
        };
        assert_eq!(reasons(&issues), reasons(&wanted));
    }
}
