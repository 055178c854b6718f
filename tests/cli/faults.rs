//! Damage, full disks and kills. Each ends with a message, and leaves an earlier output as it was.

use std::process::{Child, Stdio};

use crate::support::{Lab, assert_says, wait_for};

fn lab() -> Lab {
    let lab = Lab::new();
    let lines: Vec<_> = (0..3000).map(|at| format!("LINESTRING ({at} 0.5, {at}.25 0.75, {at}.5 0.5)")).collect();
    lab.layer_in("lines.gpkg", Some(3857), &lines, &["some text"; 3000]);
    lab.run("grid lines.gpkg out.parquet --cell-size 9000");
    lab
}

#[test]
fn a_file_cut_short_fails_the_run() {
    let lab = lab();
    lab.shell(
        "for name in a.shp b.shp c.gpkg d.fgb e.geojsonl f.geojson; do ogr2ogr $name lines.gpkg -nlt LINESTRING; done
         ogrcut grid lines.gpkg g.parquet --cell-size 9000; ogrcut grid lines.gpkg h.arrows --cell-size 9000",
    );
    for damaged in ["a.shp", "b.dbf", "c.gpkg", "d.fgb", "e.geojsonl", "f.geojson", "g.parquet", "h.arrows"] {
        let bytes = lab.bytes(damaged);
        let name = damaged.replace("dbf", "shp");
        lab.write(damaged, &bytes[..bytes.len() * 3 / 4 + 7]);
        for command in [
            format!("grid {name} --cell-size 9000"),
            format!("clip {name} data/maine/overlay.gpkg"),
            format!("split lines.gpkg {name}"),
        ] {
            lab.refuses(1, &format!("{command} -o out.parquet --overwrite"), &["cannot read", &name]);
        }
    }
    assert_says(&lab.exits(1, "ogrcut grid - o.gpkg --cell-size 9000 < h.arrows"), &["standard input"]);
}

#[test]
fn damage_in_the_middle_fails_the_run() {
    let lab = lab();
    lab.shell("cp lines.gpkg a.gpkg; cp out.parquet b.parquet");
    lab.raster("c.tif", 3857, [0.0, 1.0, 0.0, 16.0, 0.0, -1.0], [3000, 16, 1], |_, i, j| (i * j) as u16);
    for (name, command) in [
        ("a.gpkg", "a.gpkg --cell-size 9000"),
        ("b.parquet", "b.parquet --cell-size 9000"),
        ("c.tif", "lines.gpkg -r c.tif -a"),
    ] {
        let mut bytes = lab.bytes(name);
        let length = bytes.len();
        bytes[length / 4..length * 3 / 4].fill(0xa7);
        lab.write(name, bytes);
        lab.refuses(1, &format!("grid {command} -o out.parquet --overwrite"), &["cannot read", name]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs ulimit")]
fn a_file_size_limit_fails_the_run_wherever_it_strikes() {
    let lab = lab();
    lab.shell("ogrcut grid lines.gpkg old.gpkg --cell-size 9000; ogrcut grid lines.gpkg old.geojson --cell-size 9000");
    let before = lab.listing();
    for (kilobytes, command, place) in [
        (100, "edge-clip data/maine/extended.gpkg data/maine/overlay.gpkg out.parquet", "work file"),
        (100, "grid lines.gpkg out.parquet --cell-size 0.1", "cannot write out.parquet"),
        (100, "grid lines.gpkg new.fgb --cell-size 0.1", "work file"),
        (100, "grid lines.gpkg old.gpkg --cell-size 0.1", "cannot write old.gpkg"),
        (450, "grid lines.gpkg old.gpkg --cell-size 9000", "cannot write old.gpkg"),
        (250, "grid lines.gpkg old.geojson --cell-size 9000", "cannot write old.geojson"),
        (450, "grid lines.gpkg new.geojsonl --cell-size 9000", "cannot write new.geojsonl"),
        (450, "grid lines.gpkg new.gml --cell-size 9000", "cannot write new.gml"),
        (450, "grid lines.gpkg new.kml --cell-size 9000", "cannot write new.kml"),
        (450, "grid lines.gpkg new.shp --cell-size 9000", "cannot write new.shp"),
    ] {
        assert_says(&lab.exits(1, &format!("ulimit -f {kilobytes}; ogrcut {command} --overwrite")), &[place]);
        assert_eq!(lab.listing(), before);
    }
    assert_says(
        &lab.exits(1, "ogrcut grid lines.gpkg - --cell-size 1 > /dev/full"),
        &["standard output", "No space left"],
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs /proc")]
fn a_folder_that_cannot_be_written_is_named() {
    let lab = lab();
    lab.refuses(1, "grid lines.gpkg missing/out.gpkg --cell-size 1", &["missing/out.gpkg", "its folder"]);
    // Not even root can make files here.
    lab.refuses(1, "grid lines.gpkg /proc/out.gpkg --cell-size 1", &["cannot write /proc/out.gpkg"]);
    lab.refuses(1, "edge-clip lines.gpkg data/maine/overlay.gpkg o.gpkg --tmp-dir /proc", &["/proc", "--tmp-dir"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    assert_eq!(
        lab().shell("ogrcut grid lines.gpkg - --cell-size 0.001 --extent 0,0,3000,1 | head -c 100 | wc -c").trim(),
        "100"
    );
}

#[test]
fn a_caller_stops_the_run_by_closing_its_input() {
    let lab = lab();
    let before = lab.listing();
    let mut job = lab.command("exec ogrcut grid lines.gpkg out.gpkg --cell-size 0.0002 --extent 0,0,3000,1");
    let mut run = job.env("OGRCUT_FOLLOW_STDIN", "1").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the output to be begun", || (lab.listing() != before).then_some(()));
    drop(run.stdin.take());
    assert_eq!((run.wait().unwrap().code(), lab.listing()), (Some(130), before));
}

/// A run over an earlier `out.parquet`, and one of its workers, stopped so that the run cannot end by itself.
fn caught_in_the_act(lab: &Lab) -> (Child, String) {
    caught_under(lab, "")
}

fn caught_under(lab: &Lab, wrapper: &str) -> (Child, String) {
    let job = "ogrcut clip data/virginia/extended.gpkg data/virginia/original.gpkg out.parquet --overwrite --assign all --isolate";
    let run = lab.command(&format!("exec {wrapper} {job}")).stderr(Stdio::piped()).spawn().unwrap();
    let stop = format!(
        "p=$(pgrep -P {} -f 'ogrcut worker' | head -1); kill -STOP $p; sleep 0.2; ps -o stat= -p $p | grep -q T; echo $p",
        run.id()
    );
    let worker =
        wait_for("a worker", || Some(lab.command(&stop).output().unwrap()).filter(|output| output.status.success()));
    (run, String::from_utf8(worker.stdout).unwrap().trim().into())
}

fn is_alive(lab: &Lab, process: &str) -> bool {
    lab.command(&format!("ps -o stat= -p {process} | grep -qv Z")).status().unwrap().success()
}

#[test]
#[cfg_attr(windows, ignore = "needs kill")]
fn a_killed_worker_aborts_the_run() {
    let lab = lab();
    let before = lab.listing();
    let (run, worker) = caught_in_the_act(&lab);
    lab.shell(&format!("kill -KILL {worker}"));
    let outcome = run.wait_with_output().unwrap();
    assert_says(&String::from_utf8_lossy(&outcome.stderr), &["overlay FID", "SIGKILL"]);
    assert_eq!((outcome.status.code(), lab.listing()), (Some(1), before));
}

#[test]
#[cfg_attr(windows, ignore = "needs kill")]
fn an_interrupt_leaves_no_workers_and_no_files() {
    // Under nohup the runs would inherit an ignored SIGHUP. A handled one is reset for them.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    for signal in ["INT", "TERM", "HUP"] {
        let lab = lab();
        let before = lab.listing();
        let (run, worker) = caught_in_the_act(&lab);
        lab.shell(&format!("kill -{signal} {}", run.id()));
        assert_eq!((run.wait_with_output().unwrap().status.code(), lab.listing()), (Some(130), before));
        assert!(!is_alive(&lab, &worker));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs kill")]
fn an_interrupt_that_comes_too_late_says_that_the_output_is_in_place() {
    let lab = Lab::new();
    // The summary waits behind a full pipe, so the run cannot end by itself.
    let job = "head -c 65536 /dev/zero; exec ogrcut convert data/maine/original.gpkg late.parquet --json";
    let mut run = lab.command(job).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for("the output", || lab.has("late.parquet").then_some(()));
    lab.shell(&format!("kill -TERM {}", run.id()));
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_says(&std::io::read_to_string(run.stderr.unwrap()).unwrap(), &["interrupted", "is in place"]);
    assert_eq!(lab.read("late.parquet").len(), 16);
}

#[test]
#[cfg_attr(windows, ignore = "needs kill")]
fn under_nohup_a_closed_terminal_does_not_end_the_run() {
    let lab = lab();
    let before = lab.bytes("out.parquet");
    let (run, worker) = caught_under(&lab, "nohup");
    lab.shell(&format!("kill -HUP {} {worker}; kill -CONT {worker}", run.id()));
    assert!(run.wait_with_output().unwrap().status.success());
    assert_ne!(lab.bytes("out.parquet"), before);
}

#[test]
#[cfg_attr(windows, ignore = "needs kill")]
fn workers_end_when_their_parent_is_killed() {
    let lab = lab();
    let before = lab.bytes("out.parquet");
    let (mut run, worker) = caught_in_the_act(&lab);
    run.kill().and_then(|()| run.wait()).unwrap();
    lab.shell(&format!("kill -CONT {worker} 2>/dev/null || true"));
    wait_for("the worker to end", || (!is_alive(&lab, &worker)).then_some(()));
    assert_eq!(lab.bytes("out.parquet"), before);
}
