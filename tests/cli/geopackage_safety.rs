//! An existing GeoPackage among other programs, other runs and kills.

use std::process::Stdio;
use std::time::Instant;

use crate::support::{Lab, assert_says, square};

const ADD: &str = "grid area.gpkg project.gpkg --cell-size 5 --output-layer";

fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer("area.gpkg", &[square(0.0, 0.0, 10.0, 10.0)]);
    lab.shell("ogr2ogr project.gpkg area.gpkg -nln mine");
    lab
}

fn layers(lab: &Lab) -> Vec<String> {
    lab.query("project.gpkg", "SELECT table_name FROM gpkg_contents ORDER BY 1")
}

#[test]
fn a_file_held_open_in_wal_mode_is_changed_in_place() {
    let lab = lab();
    lab.shell("chmod 640 project.gpkg");
    let identity = || lab.shell("ls -li project.gpkg | awk '{print $1, $2}'");
    let before = identity();
    let editor = lab.sqlite("project.gpkg");
    editor
        .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE notes (line TEXT); INSERT INTO notes VALUES ('before')")
        .unwrap();
    lab.run(&format!("{ADD} added"));
    editor.execute_batch("INSERT INTO notes SELECT count(*) FROM added").unwrap();
    drop(editor);
    assert_eq!(lab.query("project.gpkg", "SELECT line FROM notes"), ["before", "4"]);
    assert_eq!(identity(), before);
    lab.assert_is_sound("project.gpkg");
}

#[test]
fn a_lock_is_waited_for_and_then_fails_the_run() {
    let lab = lab();
    let holder = lab.sqlite("project.gpkg");
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    lab.refuses(1, &format!("{ADD} mine --overwrite --config SQLITE_BUSY_TIMEOUT=200"), &["project.gpkg", "locked"]);
    let mut patient = lab.command(&format!("exec ogrcut {ADD} added -q")).spawn().unwrap();
    if cfg!(target_os = "linux") {
        lab.shell(&format!("until ls -l /proc/{}/fd | grep project.gpkg; do sleep 0.02; done", patient.id()));
    }
    std::thread::sleep(std::time::Duration::from_millis(if cfg!(target_os = "linux") { 200 } else { 3000 }));
    assert!(patient.try_wait().unwrap().is_none(), "it did not wait for the lock");
    holder.execute_batch("COMMIT").unwrap();
    assert!(patient.wait().unwrap().success());
    assert_eq!(layers(&lab), ["added", "mine"]);
}

#[test]
fn runs_at_once_each_add_their_layer_even_to_a_new_file() {
    let lab = lab();
    let together = format!(
        "for name in a b c; do ogrcut {ADD} $name & jobs+=($!); done; for job in ${{jobs[@]}}; do wait $job; done"
    );
    lab.shell(&together);
    assert_eq!(layers(&lab), ["a", "b", "c", "mine"]);
    lab.shell(&format!("rm project.gpkg; {together}"));
    assert_eq!(layers(&lab), ["a", "b", "c"]);
    lab.shell(&format!(": > project.gpkg; {together}"));
    assert_eq!(layers(&lab), ["a", "b", "c"]);
    lab.assert_is_sound("project.gpkg");
}

#[test]
fn tiles_styles_and_metadata_stay() {
    let lab = lab();
    lab.raster("map.tif", 3857, [0.0, 1.0, 0.0, 16.0, 0.0, -1.0], [16, 16, 1], |_, i, j| (i * j) as u8);
    lab.shell("gdal_translate -q map.tif project.gpkg -co APPEND_SUBDATASET=YES -co RASTER_TABLE=map -mo MAKER=us");
    lab.sqlite("project.gpkg")
        .execute_batch("CREATE TABLE layer_styles (f_table_name TEXT); INSERT INTO layer_styles VALUES ('mine')")
        .unwrap();
    let others = || {
        let query = "SELECT hex(tile_data) FROM map UNION ALL SELECT metadata FROM gpkg_metadata UNION ALL
                     SELECT table_name FROM gpkg_metadata_reference UNION ALL SELECT * FROM layer_styles";
        lab.query("project.gpkg", query)
    };
    let before = others();
    lab.run(&format!("{ADD} mine --overwrite"));
    assert_eq!((others(), lab.read("project.gpkg:mine").len()), (before, 4));
    lab.refuses(1, &format!("{ADD} map --overwrite"), &["map is not a vector layer"]);
}

#[test]
fn a_file_that_is_not_understood_is_left_alone() {
    let lab = lab();
    lab.write("project.gpkg", "my notes, under the wrong name");
    lab.refuses(1, &format!("{ADD} added --overwrite"), &["project.gpkg", "not a GeoPackage"]);
    lab.shell("rm project.gpkg");
    lab.sqlite("project.gpkg").execute_batch("CREATE TABLE accounts (sum)").unwrap();
    lab.refuses(1, &format!("{ADD} added --overwrite"), &["no table gpkg_contents"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs ulimit")]
fn a_full_disk_within_the_transaction_changes_nothing() {
    let lab = lab();
    lab.sqlite("project.gpkg").execute_batch("CREATE TABLE bulk AS SELECT zeroblob(2000000)").unwrap();
    let before = lab.bytes("project.gpkg");
    let limit = before.len() / 1024 + 50;
    let replace = "ogrcut grid area.gpkg project.gpkg --cell-size 0.2 --output-layer mine --overwrite";
    assert_says(&lab.exits(1, &format!("ulimit -f {limit}; {replace}")), &["cannot write project.gpkg"]);
    assert!(lab.bytes("project.gpkg") == before && !lab.has("project.gpkg-journal"));
}

#[test]
#[cfg_attr(windows, ignore = "needs kill")]
fn a_run_killed_at_any_moment_leaves_the_old_layer_or_the_new() {
    let lab = lab();
    let replace = "exec ogrcut grid area.gpkg project.gpkg --cell-size 0.04 --output-layer mine --overwrite";
    let old = lab.bytes("project.gpkg");
    let start = Instant::now();
    lab.shell(replace);
    let whole_run = start.elapsed();
    let mut rng = fastrand::Rng::with_seed(12);
    let mut struck_within = 0;
    for (turn, signal) in ["KILL", "INT"].into_iter().cycle().take(12).enumerate() {
        lab.write("project.gpkg", &old);
        let mut run = lab.command(replace).stderr(Stdio::null()).spawn().unwrap();
        // Most turns aim at the transaction itself, which starts when its journal appears.
        while turn > 3 && !lab.has("project.gpkg-journal") && run.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(whole_run.mul_f64(rng.f64() * if turn > 3 { 0.1 } else { 1.0 }));
        if run.try_wait().unwrap().is_none() {
            struck_within += usize::from(lab.has("project.gpkg-journal"));
            lab.shell(&format!("kill -{signal} {}", run.id()));
        }
        run.wait().unwrap();
        assert!(signal == "KILL" || !lab.has("project.gpkg-journal"), "an interrupted run did not roll back");
        let counts =
            lab.query("project.gpkg", "SELECT count(*) FROM mine UNION ALL SELECT count(*) FROM rtree_mine_geom");
        assert!(counts == ["1"; 2] || counts == ["62500"; 2], "{counts:?}");
        assert_eq!(lab.query("project.gpkg", "SELECT * FROM pragma_integrity_check"), ["ok"]);
        lab.shell("rm -f project.gpkg-journal");
    }
    assert!(struck_within > 0, "no signal came within the transaction");
}
