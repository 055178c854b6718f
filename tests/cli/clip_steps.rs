//! `clip --step` and `worker`.

use crate::support::{Lab, assert_says};

const JOB: &str =
    "clip units.gpkg data/maine/original.gpkg out.parquet --assign many --isolate --tmp-dir work --name job";

fn lab() -> Lab {
    let lab = Lab::new();
    lab.shell("ogr2ogr units.gpkg data/maine/extended.gpkg -limit 4; mkdir work");
    lab
}

#[test]
fn steps_and_workers_give_what_one_run_gives() {
    let lab = lab();
    let whole = (lab.result("clip units.gpkg data/maine/original.gpkg --assign many"), lab.issues());
    lab.shell(&format!("rm out*; ogrcut {JOB} --step inputs; ogrcut {JOB} --step assign"));
    let shards = lab.run("worker work/ogrcut-job --list");
    assert_eq!(shards.lines().count(), 4);
    lab.run(&format!("worker work/ogrcut-job {}", shards.lines().next().unwrap()));
    assert_says(&lab.exits(1, &format!("ogrcut {JOB} --step outputs")), &["--step clip has not finished"]);
    assert_says(&lab.run(&format!("{JOB} --step clip")), &["1 of 4 shards were already done"]);
    assert_says(&lab.run(&format!("{JOB} --step outputs")), &["4 features in, 4 rows out"]);
    assert!((lab.read("out.parquet"), lab.issues()) == whole);
}

#[test]
fn a_step_out_of_turn_or_after_a_change_says_so() {
    let lab = lab();
    let refused = |flags: &str, phrases: &[&str]| assert_says(&lab.exits(1, &format!("ogrcut {JOB} {flags}")), phrases);
    refused("--step assign", &["--step inputs has not finished"]);
    lab.run(&format!("{JOB} --step inputs"));
    refused("--step clip", &["--step assign has not finished"]);
    refused("--step assign --where 'fid > 1'", &["options have changed since --step inputs"]);
    lab.run(&format!("{JOB} --step assign"));
    refused("--step clip --match-column fips", &["options have changed since --step assign"]);
    lab.shell("touch -t 200101010000 units.gpkg");
    refused("--step clip", &["units.gpkg has changed"]);
    lab.write("work/ogrcut-job/manifest.json", r#"{"version": "0.0.1/0"}"#);
    refused("--step clip", &["another version"]);
    lab.refuses(2, "clip units.gpkg units.gpkg o.gpkg --step inputs", &["--tmp-dir"]);
}

#[test]
fn a_damaged_shard_fails_the_run_with_its_fid() {
    let lab = lab();
    lab.shell(&format!("ogrcut {JOB} --step inputs; ogrcut {JOB} --step assign"));
    let shard = lab.run("worker work/ogrcut-job --list").lines().next().unwrap().to_string();
    lab.write(&format!("work/ogrcut-job/shards/{shard}.gpkg"), "not a GeoPackage");
    assert_says(
        &lab.exits(1, &format!("ogrcut {JOB} --step clip")),
        &[&format!("overlay FID {} failed", shard.rsplit('-').next().unwrap()), "cannot read"],
    );
}

#[test]
fn debug_keeps_the_work_folder_and_times_each_stage() {
    let lab = lab();
    let said = lab.run("edge-clip units.gpkg data/maine/overlay.gpkg out.gpkg --debug --tmp-dir work");
    let folder = format!("work folder: work{}ogrcut-units", std::path::MAIN_SEPARATOR);
    assert_says(&said, &["debug: inputs took", "debug: clip took", &folder]);
    assert_eq!(said.matches("debug: clip took").count(), 1, "{said}");
    assert_says(&lab.shell("ogrinfo work/ogrcut-units/shards/*.gpkg"), &["jobs", "overlay"]);
}

#[test]
fn the_manifest_holds_no_password() {
    let lab = lab();
    lab.shell("cp units.gpkg 'a password=first .gpkg'; cp units.gpkg 'b password=second .gpkg'");
    lab.run("clip 'a password=first .gpkg' --input 'b password=second .gpkg' units.gpkg o.gpkg --step inputs --tmp-dir work --name job");
    let manifest: serde_json::Value = serde_json::from_slice(&lab.bytes("work/ogrcut-job/manifest.json")).unwrap();
    let options = manifest["inputs"]["stamp"]["options"].as_str().unwrap();
    assert_eq!(options.matches("password=***").count(), 2, "{options}");
}
