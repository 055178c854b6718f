//! `match` and `mosaic`.

use std::collections::HashMap;

use geos::Geom;

use crate::support::judge::coverage;
use crate::support::random::{total_area, union};
use crate::support::{Lab, assert_near, assert_says, square};

fn with(units: &[String], parents: &[String]) -> Lab {
    let lab = Lab::new();
    lab.layer_in("units.gpkg", Some(3857), units, &["u"; 9]);
    lab.layer_in("parents.gpkg", Some(3857), parents, &["a", "b", "c"]);
    lab
}

fn columns() -> Vec<String> {
    [0.0, 10.0, 20.0].map(|x| square(x, 0.0, x + 10.0, 10.0)).into()
}

fn kinds(lab: &Lab) -> Vec<String> {
    lab.issues().rows(&["kind", "unit_a", "overlay_fid"])
}

#[test]
fn match_grows_and_trims_and_reports_what_changed_much() {
    let lab = with(&[square(0.2, 0.0, 10.0, 10.5), square(10.0, 1.0, 19.0, 9.0)], &[square(0.0, 0.0, 20.0, 10.0)]);
    assert_says(
        &lab.run("match units.gpkg parents.gpkg"),
        &["units_matched.gpkg", "2 features in, 2 rows out (2 fitted"],
    );
    assert_near(total_area(&coverage(&lab.result("match units.gpkg parents.gpkg"))), 200.0, 1e-12);
    assert_eq!(kinds(&lab), ["area-change 2 1"]);
    assert_says(lab.issues().text("reason")[0], &["from 71.", "to 98."]);
}

#[test]
fn auto_scatters_a_file_that_lies_in_many_and_says_which_stay_empty() {
    let lab =
        with(&[square(1.0, 1.0, 11.0, 9.0), square(11.0, 1.0, 21.0, 5.0), square(11.0, 5.0, 21.0, 9.0)], &columns());
    let result = lab.result("match units.gpkg parents.gpkg --fields id --carry-column code --nearness plane");
    coverage(&result);
    assert_eq!(result.text("code"), ["a", "b", "b"]);
    assert_eq!(result.areas().iter().map(|area| (area * 1e6).round() / 1e6).collect::<Vec<_>>(), [100.0, 50.0, 50.0]);
    lab.result("match units.gpkg parents.gpkg --assign many");
    assert!(kinds(&lab).contains(&"empty-overlay null 3".into()));
    assert_near(total_area(&lab.result("edge-match units.gpkg parents.gpkg --assign one").shapes()), 100.0, 1e-12);
}

#[test]
fn codes_decide_among_overlapping_pairs() {
    let lab = with(&[], &columns());
    lab.layer_in("units.gpkg", Some(3857), &[square(1.0, 1.0, 11.0, 9.0)], &["b"]);
    assert_says(&lab.result("match units.gpkg parents.gpkg --match-column code").wkt()[0], &["20 10"]);
    assert_eq!(kinds(&lab)[0], "code-mismatch 1 2");
}

#[test]
fn overlay_features_that_overlap_are_stitched_first() {
    let lab = with(
        &[square(1.0, 1.0, 8.0, 9.0), square(13.0, 1.0, 19.0, 9.0)],
        &[square(0.0, 0.0, 11.0, 10.0), square(10.0, 0.0, 20.0, 10.0)],
    );
    let result = lab.result("match units.gpkg parents.gpkg --overlaps smallest --assign many");
    coverage(&result);
    assert_eq!(result.areas(), [100.0, 100.0]);
    assert_eq!(lab.issues().rows(&["kind", "source_file"])[0], "overlap parents.gpkg");
}

#[test]
fn merge_keeps_what_has_no_partner() {
    let lab = with(&[square(1.0, 1.0, 9.0, 9.0), square(50.0, 0.0, 55.0, 5.0)], &columns()[..2]);
    let merge = "match units.gpkg parents.gpkg --assign many --merge";
    lab.refuses(2, merge, &["id, code", "--prefer"]);
    let result = lab.result(&format!("{merge} --prefer overlay"));
    assert_eq!(
        (result.rows(&["id", "code"]), result.areas()),
        (["1 a", "null null", "2 b"].map(String::from).into(), vec![100.0, 25.0, 100.0])
    );
    assert_eq!(kinds(&lab)[..2], ["passthrough 2 null", "gap-fill null 2"]);
    assert_eq!(
        lab.result(&format!("{merge} --overlay-include code --input-exclude code")).rows(&["id", "code"]),
        ["1 a", "2 null", "null b"]
    );
    assert_eq!(lab.result("match units.gpkg parents.gpkg --assign many").len(), 2);
    assert_eq!(lab.result("match units.gpkg parents.gpkg --assign many --drop-unassigned").len(), 1);
    assert_eq!(kinds(&lab)[0], "unassigned 2 null");
}

#[test]
fn mosaic_reports_bare_land_and_clip_names_match() {
    let lab = with(&[square(-1.0, -1.0, 5.0, 11.0), square(5.0, -1.0, 9.0, 11.0)], &columns()[..1]);
    assert_eq!(lab.result("mosaic units.gpkg parents.gpkg").areas(), [50.0, 40.0]);
    assert_eq!((kinds(&lab), lab.issues().areas()), (vec!["gap null 1".to_string()], vec![10.0]));
    assert_says(&lab.run("edge-clip units.gpkg parents.gpkg a.gpkg"), &["10.0% of overlay FID 1", "ogrcut match"]);
    assert!(!lab.run("edge-clip units.gpkg parents.gpkg b.gpkg --where 'id = 1'").contains("ogrcut match"));
}

#[test]
fn an_overlay_in_another_crs_is_filled_far_beyond_the_input() {
    let lab = Lab::new();
    lab.layer("units.gpkg", &[square(1000.0, 1000.0, 2000.0, 2000.0)]);
    lab.layer_in("parents.gpkg", Some(4326), &[square(0.0, 0.0, 1.0, 1.0)], &[]);
    lab.refuses(1, "match units.gpkg parents.gpkg", &["only a part of it", "--max-distance"]);
    assert_near(
        lab.result("match units.gpkg parents.gpkg --max-distance all").areas()[0],
        111_319.490_793 * 111_325.142_866,
        1e-9,
    );
}

#[test]
fn real_counties_fill_their_outline_as_topo_tools_fills_it() {
    for state in ["maine", "maryland", "virginia"] {
        let lab = Lab::new();
        let expected = lab.read(&format!("data/{state}/expected.parquet"));
        let theirs: HashMap<_, _> = expected.text("fips").into_iter().zip(expected.shapes()).collect();
        let mosaic = format!("mosaic data/{state}/extended.gpkg --original data/{state}/original.gpkg");
        for (command, slack) in [(format!("edge-match data/{state}/original.gpkg"), 4e-3), (mosaic, 1e-7)] {
            let result = lab.result(&format!("{command} data/{state}/overlay.gpkg"));
            let shapes = coverage(&result);
            let differences =
                shapes.iter().zip(result.text("fips")).map(|(ours, fips)| ours.sym_difference(&theirs[fips]).unwrap());
            let apart = total_area(&differences.collect::<Vec<_>>());
            assert!(shapes.len() == expected.len() && apart < slack * total_area(&shapes), "{command}: {apart}");
        }
    }
    let lab = Lab::new();
    let fitted = union(&coverage(&lab.result("match data/maine/original.gpkg data/maine/outline.gpkg")));
    assert!(fitted.sym_difference(&lab.read("data/maine/outline.gpkg").shapes()[0]).unwrap().area().unwrap() < 1e-10);
}

#[test]
fn a_light_fit_gives_what_workers_give() {
    let lab = Lab::new();
    for fit in [
        "match data/virginia/original.gpkg data/virginia/overlay.gpkg",
        "mosaic data/maine/extended.gpkg data/maine/outline.gpkg --original data/maine/original.gpkg",
        // Most of the overlay's islands are far from these features, and so in no shard.
        "mosaic data/maine/extended.gpkg data/maine/outline.gpkg --where \"fips < '23006'\"",
    ] {
        let here = (lab.result(fit), lab.issues());
        assert!((lab.result(&format!("{fit} --isolate")), lab.issues()) == here, "{fit}");
    }
}

#[test]
fn match_takes_the_whole_layer_where_its_inner_features_overlap() {
    let corner = |at: u32| [at % 40, at / 40].map(|index| 10.0 * f64::from(index));
    let mut units: Vec<String> = (0..1600).map(corner).map(|[x, y]| square(x, y, x + 10.0, y + 10.0)).collect();
    // The same cells again, shifted. No edge of the middle ones is unmatched, so only the whole layer shows their overlaps.
    let is_inner = |at: &[f64; 2]| at.iter().all(|ordinate| (150.0..220.0).contains(ordinate));
    units.extend((0..1600).map(corner).filter(is_inner).map(|[x, y]| square(x + 4.0, y + 4.0, x + 14.0, y + 14.0)));
    let lab = Lab::new();
    lab.layer("units.gpkg", &units);
    lab.layer("parents.gpkg", &[square(-1.0, 2.0, 399.0, 402.0)]);
    assert_near(total_area(&coverage(&lab.result("match units.gpkg parents.gpkg"))), 160_000.0, 1e-9);
}
