//! What is particular to Windows: its paths, files that are held open, and its ways to stop a program.

use std::fs::{self, File};
use std::io::Write;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Stdio};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, CTRL_CLOSE_EVENT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Threading::{
    CreateRemoteThread, GetExitCodeProcess, LPTHREAD_START_ROUTINE, OpenProcess, PROCESS_ALL_ACCESS,
    WaitForSingleObject,
};
use windows_sys::core::{s, w};

use crate::support::{Lab, assert_says, square, wait_for};

const UNCUT: &str = "--cell-size 99";
const FORMATS: [&str; 8] = ["gpkg", "parquet", "shp", "geojson", "fgb", "arrow", "sqlite", "gdb"];

fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer("area.gpkg", &[square(0.0, 0.0, 10.0, 10.0), String::new()]);
    lab.raster("depth.tif", 3857, [0.0, 5.0, 0.0, 10.0, 0.0, -5.0], [2, 2, 1], |_, _, _| 7_u8);
    lab
}

/// Writes each format into `folder`, twice, and reads it back; then uses a raster there, and has workers work there.
#[track_caller]
fn assert_works_in(lab: &Lab, folder: &str) {
    for format in FORMATS {
        let file = format!(r"'{folder}\слой_地図.{format}'");
        lab.run(&format!("grid area.gpkg {file} {UNCUT}"));
        lab.run(&format!("grid area.gpkg {file} --cell-size 5 --overwrite"));
        assert_eq!(lab.result(&format!("dissolve {file}")).text("features"), ["4"], "{file}");
    }
    fs::copy(lab.path("depth.tif"), lab.path(folder).join("глубина.tif")).unwrap();
    let zonal = lab.result(&format!(r"zonal area.gpkg --raster '{folder}\глубина.tif' --stat max"));
    assert_eq!(zonal.text("глубина_max")[0], "7.0");
    let clip = format!(r"clip '{folder}\слой_地図.shp' area.gpkg --assign one --tmp-dir '{folder}'");
    assert_eq!(lab.result(&clip).areas(), [25.0; 4]);
    let names = fs::read_dir(lab.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().display().to_string());
    assert_eq!(names.filter(|name| name.contains("ogrcut")).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_path_may_have_a_drive_backslashes_spaces_and_any_script() {
    let lab = lab();
    let folder = lab.path(r"Мои карты\地図 100% #1");
    fs::create_dir_all(&folder).unwrap();
    assert_eq!(&folder.to_str().unwrap()[1..3], r":\");
    assert_works_in(&lab, folder.to_str().unwrap());
    let input = folder.join("слой_地図.parquet");
    lab.run(&format!("labels '{}'", input.display()));
    assert!(folder.join("слой_地図_labels.parquet").exists());
    lab.refuses(1, &format!(r"labels '{}\absent.gpkg'", folder.display()), &["cannot read", "absent.gpkg"]);
    lab.refuses(2, &format!(r"clip area.gpkg '{}\new.gpkg' --bbox 0 0 1 1", folder.display()), &["--box"]);
}

#[test]
fn a_path_may_have_over_260_characters() {
    let lab = lab();
    let folder = ["a folder with a rather long name"; 9].join(r"\");
    fs::create_dir_all(lab.path(&folder)).unwrap();
    assert!(folder.len() > 260);
    assert_works_in(&lab, &folder);
}

#[test]
fn a_path_may_be_on_a_share_or_verbatim() {
    let lab = lab();
    for name in ["shared", "verbatim"] {
        fs::create_dir(lab.path(name)).unwrap();
    }
    let on_share = format!(r"\\localhost\{}", lab.path("shared").to_str().unwrap().replacen(':', "$", 1));
    for folder in [on_share, format!(r"\\?\{}", lab.path("verbatim").display())] {
        assert_works_in(&lab, &folder);
        assert_eq!(lab.result(&format!(r"dissolve '{folder}\*図.parquet'")).text("features"), ["4"], "{folder}");
    }
}

#[test]
fn patterns_are_expanded_with_no_shell() {
    let lab = lab();
    lab.layer_in("coded.gpkg", Some(3857), &[square(0.0, 0.0, 1.0, 1.0), square(2.0, 0.0, 3.0, 1.0)], &["a", "b"]);
    for output in [r"parts\{code}.shp", r"lake\code={code}\part.parquet"] {
        lab.run(&format!("grid coded.gpkg '{output}' {UNCUT} --split-by code"));
    }
    let whole = |name: &str| lab.path(name).display().to_string();
    for name in [r"parts\*.shp", r".\parts\?.SHP", &whole(r"p*\*.shp"), r"lake\", &whole(r"lake\*\*.parquet")] {
        assert_eq!(lab.result(&format!("dissolve '{name}' --group-by code")).text("code"), ["a", "b"], "{name}");
    }
    fs::rename(lab.path("depth.tif"), lab.path(r"parts\depth.tif")).unwrap();
    let zonal = lab.result(&format!("zonal coded.gpkg --raster '{}' --stat max", whole(r"parts\*.tif")));
    assert_eq!(zonal.numbers("depth_max"), [7.0; 2]);
    lab.refuses(1, r"dissolve 'parts\*.fgb' o.gpkg", &["no file matches"]);
}

#[test]
fn names_that_windows_would_change_are_avoided_or_refused() {
    let lab = lab();
    for name in ["ab:c.geojson", "nul.parquet", "what?.gpkg"] {
        lab.refuses(1, &format!("grid area.gpkg '{name}' {UNCUT}"), &["Windows allows no file of that name"]);
    }
    lab.refuses(1, &format!("grid area.gpkg o.parquet --issues-file O.parquet {UNCUT}"), &["two outputs"]);
    lab.layer_in("coded.gpkg", Some(3857), &vec![square(0.0, 0.0, 1.0, 1.0); 3], &["AUX", "Inc.", "aux"]);
    lab.run(&format!("grid coded.gpkg '{{code}}.parquet' {UNCUT} --split-by code"));
    assert_eq!(["AUX_", "Inc__", "aux__2"].map(|name| lab.read(&format!("{name}.parquet")).len()), [1; 3]);
    for (rows, value) in [("id = 2", "Inc."), ("id <> 2", "aux")] {
        let split = format!("grid coded.gpkg 'code={{code}}/a.parquet' {UNCUT} --split-by code --where '{rows}'");
        lab.refuses(1, &split, &[value, "a folder of its own"]);
    }
}

/// As GDAL opens a file, and so QGIS.
fn held_open(lab: &Lab, name: &str) -> File {
    File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE).open(lab.path(name)).unwrap()
}

#[test]
fn an_output_that_is_held_open_stays_whole() {
    let lab = lab();
    for (output, held) in
        [("a.parquet", "a.parquet"), ("b.shp", "b.dbf"), ("c.geojson", "c_issues.geojson"), ("d.gdb", r"d.gdb\gdb")]
    {
        lab.run(&format!("grid area.gpkg {output} {UNCUT}"));
        let holder = held_open(&lab, held);
        let replace = format!("grid area.gpkg {output} --cell-size 5 --overwrite");
        lab.refuses(1, &replace, &["another program has", held.rsplit('\\').next().unwrap(), "left as it was"]);
        assert_eq!(lab.read(output).len(), 1);
        drop(holder);
        lab.run(&replace);
        assert_eq!(lab.read(output).len(), 4);
    }
}

#[test]
fn a_geopackage_that_is_held_open_takes_a_new_layer() {
    let lab = lab();
    let _viewer = gdal::Dataset::open(lab.path("area.gpkg")).unwrap();
    lab.run("grid area.gpkg area.gpkg --cell-size 5 --output-layer cells");
    assert_eq!(["area", "cells"].map(|layer| lab.read(&format!("area.gpkg:{layer}")).len()), [2, 4]);
}

#[test]
#[ignore = "needs a disk of 256 kB, named by OGRCUT_SMALL_DISK"]
fn a_full_disk_fails_the_run_and_keeps_the_old_output() {
    let (lab, disk) = (lab(), std::env::var("OGRCUT_SMALL_DISK").unwrap());
    for format in ["gpkg", "parquet", "shp", "geojson", "fgb", "arrow", "csv", "gml", "kml"] {
        let folder = tempfile::tempdir_in(&disk).unwrap();
        let output = folder.path().join(format!("out.{format}"));
        let write = format!("ogrcut grid area.gpkg '{}' --where 'id = 1' --overwrite --cell-size", output.display());
        lab.shell(&format!("{write} 99"));
        let state = || (fs::read(&output).unwrap(), fs::read_dir(folder.path()).unwrap().count());
        let before = state();
        assert_says(&lab.exits(1, &format!("{write} 0.05")), &["cannot write", &format!("out.{format}")]);
        assert!(state() == before, "{format}");
    }
}

/// Does what a console does to tell a program of an `event`: it starts a thread there, at `CtrlRoutine`.
fn send(event: u32, run: &Child) {
    // SAFETY: that function takes the event as a thread's argument, and has one address in every process.
    let thread = unsafe {
        let routine = GetProcAddress(GetModuleHandleW(w!("kernel32")), s!("CtrlRoutine"));
        let routine =
            std::mem::transmute::<Option<unsafe extern "system" fn() -> isize>, LPTHREAD_START_ROUTINE>(routine);
        CreateRemoteThread(run.as_raw_handle(), null(), 0, routine, event as usize as _, 0, null_mut())
    };
    assert!(!thread.is_null());
}

fn workers_of(run: &Child) -> Vec<OwnedHandle> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let mut workers = Vec::new();
    // SAFETY: the entry tells its own size, and each handle is new, and is kept only if it is valid.
    unsafe {
        let snapshot = OwnedHandle::from_raw_handle(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
        while Process32NextW(snapshot.as_raw_handle(), &mut entry) != 0 {
            if entry.th32ParentProcessID == run.id() && String::from_utf16_lossy(&entry.szExeFile).starts_with("ogrcut")
            {
                let worker = OpenProcess(PROCESS_ALL_ACCESS, 0, entry.th32ProcessID);
                workers.extend((!worker.is_null()).then(|| OwnedHandle::from_raw_handle(worker)));
            }
        }
    }
    workers
}

#[track_caller]
fn exit_code_of(worker: &OwnedHandle) -> u32 {
    let mut code = 0;
    // SAFETY: the handle is a live one of a process.
    unsafe {
        assert_eq!(WaitForSingleObject(worker.as_raw_handle(), 30_000), 0, "a worker lives on");
        GetExitCodeProcess(worker.as_raw_handle(), &mut code);
    }
    code
}

fn has_folder(lab: &Lab, pattern: &str) -> bool {
    glob::glob(lab.path(pattern).to_str().unwrap()).unwrap().next().is_some()
}

/// A run, and its workers, once one of them has begun to write a result.
fn caught_in_the_act(lab: &Lab) -> (Child, Vec<OwnedHandle>) {
    let job = "ogrcut clip data/virginia/extended.gpkg data/virginia/original.gpkg out.gpkg --assign all --isolate";
    let run = lab.command(job).stderr(Stdio::null()).spawn().unwrap();
    let busy = || Some(workers_of(&run)).filter(|workers| !workers.is_empty() && has_folder(lab, "tmp/*/**/.*/*"));
    let workers = wait_for("a worker", busy);
    (run, workers)
}

#[test]
fn ctrl_c_and_a_closed_console_leave_no_workers_and_no_files() {
    for event in [CTRL_C_EVENT, CTRL_CLOSE_EVENT] {
        let lab = lab();
        let before = lab.listing();
        let (mut run, workers) = caught_in_the_act(&lab);
        send(event, &run);
        assert_eq!((run.wait().unwrap().code(), lab.listing()), (Some(130), before));
        workers.iter().for_each(|worker| _ = exit_code_of(worker));
    }
}

#[test]
fn ctrl_c_removes_an_output_that_a_library_has_open() {
    for format in ["gpkg", "shp", "parquet"] {
        let lab = lab();
        let before = lab.listing();
        let job = format!("ogrcut grid area.gpkg out.{format} --cell-size 0.005");
        let mut run = lab.command(&job).stderr(Stdio::null()).spawn().unwrap();
        wait_for("the output", || has_folder(&lab, &format!(".ogrcut-unfinished-*/out.{format}")).then_some(()));
        send(CTRL_C_EVENT, &run);
        assert_eq!((run.wait().unwrap().code(), lab.listing()), (Some(130), before), "{format}");
    }
}

#[test]
fn ctrl_c_leaves_no_files_while_the_input_stalls() {
    let lab = lab();
    lab.run("grid area.gpkg rows.arrows --cell-size 0.1");
    let (before, rows) = (lab.listing(), lab.bytes("rows.arrows"));
    let mut job = lab.command("ogrcut grid - out.gpkg --cell-size 5 --extent 0,0,10,10");
    let mut run = job.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = run.stdin.take().unwrap();
    input.write_all(&rows[..rows.len() - 8]).unwrap();
    wait_for("the output", || has_folder(&lab, ".ogrcut-unfinished-*/out.gpkg").then_some(()));
    send(CTRL_C_EVENT, &run);
    assert_eq!((run.wait().unwrap().code(), lab.listing()), (Some(130), before));
}

#[test]
fn workers_end_when_their_parent_is_killed() {
    const ORPHANED: u32 = 130;
    // A worker may finish its shard just then, which shows nothing.
    let is_shown = (0..20).any(|_| {
        let lab = lab();
        let (mut run, workers) = caught_in_the_act(&lab);
        run.kill().and_then(|()| run.wait()).unwrap();
        let codes: Vec<u32> = workers.iter().map(exit_code_of).collect();
        assert!(!lab.has("out.gpkg"));
        codes.contains(&ORPHANED)
    });
    assert!(is_shown, "no worker stopped for want of its parent");
}
