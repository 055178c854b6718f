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
    let lab = Lab::new();
    let expect = &case["expect"];
    let grid = &case["grid"];
    for role in ["input", "overlay", "original", "blade"].into_iter().filter(|role| case[role].is_array()) {
        lab.layer_in(&format!("{role}.gpkg"), Some(3857), &texts(&case[role]), &texts(&case[format!("{role}_code")]));
    }
    let original = if lab.has("original.gpkg") { "--original original.gpkg" } else { "" };
    let result = lab.result(&match case["job"].as_str().unwrap() {
        "clip" => format!("edge-clip input.gpkg overlay.gpkg {original} {}", texts(&case["args"]).join(" ")),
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

fn all_cases() -> Vec<Value> {
    serde_json::from_str(include_str!("cases.json")).unwrap()
}

fn test_name(case: &Value) -> String {
    case["name"].as_str().unwrap().replace('-', "_")
}

/// A test for each case, and one that fails if `cases.json` has any other.
macro_rules! cases {
    ($($name:ident,)*) => {
        $(
            #[test]
            fn $name() {
                check(all_cases().iter().find(|case| test_name(case) == stringify!($name)).unwrap());
            }
        )*

        #[test]
        fn every_case_has_a_test() {
            assert_eq!(all_cases().iter().map(test_name).collect::<Vec<_>>(), [$(stringify!($name)),*]);
        }
    };
}

cases! {
    clip_touching_only_dropped,
    clip_inside_envelope_outside_shape,
    clip_one_polygon_becomes_two_parts,
    clip_overlapping_overlays,
    clip_lines_on_seam_and_rim,
    clip_out_and_back_route,
    clip_bow_tie_input,
    clip_geometry_collection_input,
    split_blades_cross_only_together,
    split_blades_end_inside_and_in_hole,
    split_blade_runs_along_boundary,
    split_overlapping_and_enclosed_polygon_blades,
    split_z_polygon_blade_ends_on_boundary,
    split_self_crossing_line,
    split_out_and_back_line,
    split_closed_ring_cut_at_its_start,
    split_blade_overlaps_line,
    split_multiline_with_touching_blades,
    points_shared_vertex_counted_once,
    points_touch_without_crossing,
    grid_line_along_cell_edges,
    grid_lines_on_outer_rim,
    grid_vertex_touches_grid_line,
    grid_turn_along_grid_lines,
    grid_out_and_back_line,
    grid_tenth_size_cells,
    grid_hole_touches_one_cell_border,
    grid_rotated_cells,
    grid_polygon_surrounds_grid,
    grid_bow_tie_crossing_inside_cell,
    split_uncrossed_multipart_stays_one_row,
    clip_z_comes_from_the_input,
    fit_tip_without_original,
    fit_tip_is_extension_fill,
    fit_tip_cut_across_original_land,
    fit_lobe_drawn_by_original,
    fit_tip_too_large,
    fit_tip_without_neighbour,
    fit_own_island_is_not_detached,
    vote_counts_features_not_area,
    vote_tie_takes_the_larger_overlap,
    vote_ignores_touching,
    code_beats_vote,
    code_without_overlap_falls_back,
}

#[test]
fn real_coastlines_give_what_topo_tools_gives() {
    for state in ["maine", "maryland", "virginia"] {
        let lab = Lab::new();
        let place = format!("data/{state}");
        let result =
            lab.result(&format!("clip {place}/extended.gpkg {place}/overlay.gpkg --original {place}/original.gpkg"));
        let expected = lab.read(&format!("{place}/expected.parquet"));
        assert_eq!(result.text("fips"), expected.text("fips"));
        for (ours, theirs) in result.shapes().iter().zip(expected.shapes()) {
            assert!(ours.sym_difference(&theirs).unwrap().area().unwrap() < 1e-11);
        }
        let issues = lab.issues();
        let wanted = lab.read(&format!("{place}/expected_issues.parquet"));
        assert_eq!(issue_rows(&issues), issue_rows(&wanted));
        let reasons = |issues: &Table| {
            let mut rows = issues.rows(&["unit_a", "unit_b", "reason"]);
            rows.sort();
            rows
        };
        assert_eq!(reasons(&issues), reasons(&wanted));
    }
}
