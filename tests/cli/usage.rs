//! Help, reports, and command lines that are wrong.

use crate::support::{Lab, assert_says};

#[test]
fn an_ogr2ogr_word_gets_our_flag() {
    let lab = Lab::new();
    for (theirs, ours) in
        [("-nln", "--output-layer"), ("-t_srs", "--output-crs"), ("-clipsrc", "OVERLAY"), ("-where", "--where")]
    {
        lab.refuses(2, &format!("clip a.gpkg b.gpkg {theirs} x"), &[theirs, ours]);
    }
}

#[test]
fn options_that_cannot_work_are_bad_usage() {
    let lab = Lab::new();
    let clip = "clip data/maine/extended.gpkg data/maine/overlay.gpkg";
    lab.refuses(2, &format!("{clip} o.gpkg --erase --assign all"), &["--erase"]);
    lab.refuses(2, &format!("{clip} o.gpkg --memory 512"), &["give a unit"]);
    lab.refuses(2, &format!("{clip} o.gpkg --threads 0"), &["--threads"]);
    lab.refuses(2, &format!("{clip} o.gpkg --bbox 5 0 1 1"), &["XMIN YMIN XMAX YMAX"]);
    lab.refuses(2, &format!("{clip} o.gpkg --output-crs EPSG:1"), &["EPSG:1"]);
    lab.refuses(2, &format!("{clip} o.gpkg --share name"), &["--share needs numbers"]);
    lab.refuses(2, &format!("{clip} o.unknown"), &["give -f"]);
    lab.refuses(2, "split a.gpkg b.gpkg --part 4/3", &["K from 1 to N"]);
}

#[test]
fn scripts_get_progress_and_the_summary_as_json() {
    let lab = Lab::new();
    lab.run(
        "edge-clip data/maine/extended.gpkg data/maine/overlay.gpkg out.gpkg --json --progress json > summary 2> progress",
    );
    let summary: serde_json::Value = serde_json::from_slice(&lab.bytes("summary")).unwrap();
    assert_eq!(
        format!("{} {} {}", summary["rows_out"], summary["output"], summary["issues_layer"]),
        r#"16 "out.gpkg" "issues""#
    );
    let progress: Vec<serde_json::Value> =
        serde_json::Deserializer::from_slice(&lab.bytes("progress")).into_iter().map(Result::unwrap).collect();
    assert!(progress.contains(&serde_json::json!({"stage": "inputs", "done": 16, "total": 16})));
    assert_eq!(lab.run("clip data/maine/extended.gpkg data/maine/overlay.gpkg out.gpkg --overwrite -q"), "");
}

#[test]
fn the_program_describes_itself() {
    let lab = Lab::new();
    assert_says(&lab.run("--version"), &["GDAL 3.", "GEOS 3.", "PROJ "]);
    assert_says(&lab.run("formats"), &["Parquet", "GPKG"]);
    assert_says(&lab.run("completions bash"), &["--carry-column"]);
    assert_says(&lab.shell("ogrcut man pages; cat pages/ogrcut-grid.1"), &[".TH", "raster"]);
    for command in ["clip", "grid", "split", "process", "worker"] {
        assert_says(&lab.run(&format!("{command} --help")), &["Resources:", "Examples:"]);
    }
}

#[test]
fn the_verbs_of_other_tools_get_our_whole_command() {
    let lab = Lab::new();
    for (theirs, ours) in [
        ("clean", "ogrcut stitch"),
        ("erase", "--erase"),
        ("Intersect", "ogrcut overlay"),
        ("sjoin", "ogrcut join"),
        ("transfer --count", "ogrcut join"),
    ] {
        lab.refuses(2, &format!("{theirs} a.gpkg b.gpkg"), &[ours]);
    }
    assert_says(&lab.exits(1, "ogrcut dissolve data/valley/depth.tif o.gpkg"), &["is a raster", "polygonize"]);
}

#[test]
fn the_plan_says_how_work_may_be_divided() {
    let lab = Lab::new();
    for (line, execution) in [
        ("overlay a b", "streams"),
        ("overlay a b --how symmetric_difference", "whole"),
        ("clip a b --assign one", "whole"),
        ("labels a --preview a.png", "whole"),
        ("dissolve a", "reduces"),
    ] {
        let plan: serde_json::Value = serde_json::from_str(&lab.run(&format!("{line} -o c.gpkg --plan"))).unwrap();
        assert_eq!(plan["execution"], execution, "{line}");
    }
}
