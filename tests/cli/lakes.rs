//! Folders of Parquet, what is read of remote files, and runs in parts.

use std::sync::{Arc, Mutex};

use crate::support::http::{Reply, serve_through};
use crate::support::{Lab, assert_says, square};

/// 90,000 cells row by row, in row groups of 1,000; and a region that holds a hundredth of them.
fn lake() -> Lab {
    let lab = Lab::new();
    lab.layer("area.gpkg", &[square(0.0, 0.0, 300.0, 300.0)]);
    lab.run("grid area.gpkg cells.parquet --cell-size 1 --lco ROW_GROUP_SIZE=1000 --lco COMPRESSION=NONE");
    lab.layer("region.gpkg", &[square(0.5, 100.5, 299.5, 102.5)]);
    lab
}

#[test]
fn only_the_row_groups_that_matter_are_fetched() {
    let lab = lake();
    let sizes = Arc::new(Mutex::new(Vec::new()));
    let seen = sizes.clone();
    let server = serve_through(&lab, true, move |reply| seen.lock().unwrap().push(reply.length));
    for command in ["clip {} region.gpkg", "overlay {} region.gpkg", "labels {} --bbox 0.5 100.5 299.5 102.5"] {
        let remote = lab.result(&command.replace("{}", &format!("{server}/cells.parquet")));
        let sent = std::mem::take(&mut *sizes.lock().unwrap());
        assert!(remote.len() == 900 && remote == lab.result(&command.replace("{}", "cells.parquet")));
        assert!(
            sent.len() < 40 && sent.iter().sum::<usize>() < lab.bytes("cells.parquet").len() * 15 / 100,
            "{sent:?}"
        );
    }
}

#[test]
fn a_server_that_falters_gives_the_right_answer_or_a_clear_error() {
    let lab = lake();
    let clip = |server: String| format!("clip {server}/cells.parquet region.gpkg");
    let mut count = 0;
    let busy_at_times = move |reply: &mut Reply| {
        count += 1;
        if count % 3 == 0 {
            *reply = Reply { status: "503 Service Unavailable".into(), body: Vec::new(), length: 0 };
        }
    };
    assert_eq!(lab.result(&clip(serve_through(&lab, true, busy_at_times))).len(), 900);

    let cut_short = |reply: &mut Reply| reply.body.truncate(if reply.length > 100_000 { 5000 } else { usize::MAX });
    lab.refuses(
        1,
        &format!("{} o.parquet", clip(serve_through(&lab, true, cut_short))),
        &["cannot read", "cells.parquet"],
    );

    lab.run("grid area.gpkg other.parquet --cell-size 1 --lco ROW_GROUP_SIZE=1000 --lco COMPRESSION=NONE --measure");
    let (from, to, size) = (lab.path("other.parquet"), lab.path("cells.parquet"), lab.bytes("cells.parquet").len());
    let replace_once_rows_are_read = move |reply: &mut Reply| {
        let start: usize = reply.status.split([' ', '-']).rev().nth(1).unwrap().parse().unwrap_or(0);
        if (size / 4..size * 3 / 4).contains(&start) {
            let _only_the_first_time = std::fs::rename(&from, &to);
        }
    };
    let said =
        lab.exits(1, &format!("ogrcut {} o.parquet", clip(serve_through(&lab, true, replace_once_rows_are_read))));
    assert_says(&said, &["changed while it was being read"]);
}

#[test]
fn a_tree_of_folders_is_written_and_read_back_as_one_layer() {
    let lab = Lab::new();
    let shapes = [0.0, 2.0, 4.0].map(|x| square(x, 0.0, x + 1.0, 1.0));
    lab.layer_in("a.gpkg", Some(3857), &shapes, &["São/Paulo", "b", "b"]);
    lab.run("stitch a.gpkg 'lake/code={code}/part.parquet' --split-by code");
    assert_eq!(lab.read("lake/code=b/part.parquet").names, ["id"]);
    lab.shell("mv lake/code=b/part.parquet lake/code=b/000_abc; touch lake/_SUCCESS lake/notes");
    for name in ["lake", "'lake/*/*'"] {
        assert_eq!(lab.result(&format!("labels {name}")).rows(&["id", "code"]), ["1 São/Paulo", "2 b", "3 b"]);
        assert_eq!(lab.result(&format!("dissolve {name} --group-by code")).text("features"), ["1", "2"]);
    }
    lab.refuses(2, "stitch a.gpkg 'new/{code}/part.parquet' --split-by code --lco NO=1", &["NO"]);
}

#[test]
fn parts_give_the_rows_of_one_run() {
    let lab = Lab::new();
    lab.layer("a.gpkg", &(0..20).map(|x| square(x.into(), 0.0, f64::from(x) + 0.9, 1.0)).collect::<Vec<_>>());
    lab.layer("zone.gpkg", &[square(0.5, 0.0, 9.5, 0.5)]);
    lab.raster("r.tif", 3857, [0.0, 1.0, 0.0, 1.0, 0.0, -1.0], [20, 1, 1], |_, column, _| column as u8);
    for command in
        ["clip a.gpkg zone.gpkg", "overlay a.gpkg zone.gpkg", "zonal a.gpkg -r r.tif --equal all", "labels a.gpkg"]
    {
        let whole = lab.result(command);
        let parts = (1..=3).map(|part| {
            lab.run(&format!("{command} -o parts --part {part}/3 --overwrite"));
            lab.read(&format!("parts/part-{part}.parquet"))
        });
        let names: Vec<&str> = whole.names.iter().map(String::as_str).collect();
        let rows: Vec<_> = parts.flat_map(|part| part.rows(&names).into_iter().zip(part.wkb)).collect();
        assert_eq!(rows, whole.rows(&names).into_iter().zip(whole.wkb.clone()).collect::<Vec<_>>(), "{command}");
    }
    lab.refuses(2, "overlay a.gpkg zone.gpkg o --how union --part 1/2", &["--part"]);
}

#[test]
fn a_glob_reads_what_its_folder_does_and_no_value_hides_its_file() {
    let lab = Lab::new();
    let points = [0, 1, 2, 3].map(|x| format!("POINT ({x} 0)"));
    lab.layer_in("wells.gpkg", Some(3857), &points, &["<1m", "1-2m", ">2m", ""]);
    lab.run("labels wells.gpkg 'new/lake/{code}.parquet' --split-by code");
    lab.shell("cd new/lake && cp 1-2m.parquet _old.parquet && mkdir _temporary && cp 1-2m.parquet _temporary/ && touch _SUCCESS");
    for name in ["new/lake", "'new/lake/*.parquet'", "'new/lake/**/*.parquet'", "'new/lake/*'"] {
        assert_eq!(lab.result(&format!("dissolve {name}")).text("features"), ["4"], "{name}");
    }
    assert_eq!(lab.result("dissolve 'new/lake/**/_*.parquet'").text("features"), ["1"]);
}
