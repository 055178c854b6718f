//! Chores that take one command: boxes, all layers, a file for each value, tags, tables and labels.

use crate::support::{Lab, assert_says, square};

/// A square of 4, and two districts that divide it into 4 and 12.
fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer("plot.gpkg", &[square(0.0, 0.0, 4.0, 4.0)]);
    let districts = [square(0.0, 0.0, 1.0, 4.0), square(1.0, 0.0, 4.0, 4.0)];
    lab.layer_in("districts.gpkg", Some(3857), &districts, &["west", "../east"]);
    lab
}

#[test]
fn a_box_or_wkt_clips_as_a_mask() {
    let lab = lab();
    for overlay in ["--box -1 1 9 3", "--box=-1,1,9,3", "'polygon((-1 1, 9 1, 9 3, -1 3, -1 1))'"] {
        assert_eq!(lab.result(&format!("clip districts.gpkg {overlay}")).areas(), [2.0, 6.0]);
    }
    assert_eq!(lab.result("clip plot.gpkg --box 0 0 2 2 --erase").areas(), [12.0]);
    assert_eq!(lab.result("clip plot.gpkg --box -1 -1 1 1 --overlay-crs EPSG:4326").areas(), [16.0]);
    assert_eq!(lab.result("split plot.gpkg 'LINESTRING (1 -1, 1 5)'").len(), 2);
    lab.run("clip plot.gpkg second.gpkg --box 0 0 2 2");
    assert_eq!(lab.read("second.gpkg").areas(), [4.0]);
    lab.refuses(2, "clip plot.gpkg districts.gpkg o.gpkg --box 0 0 2 2", &["--box"]);
    lab.refuses(2, "clip plot.gpkg o.gpkg --box 0 0 0 2", &["must have an area"]);
    lab.refuses(1, "clip plot.gpkg 'POLYGON ((0 0, 1))' o.gpkg", &["the given shape", "not WKT"]);
}

#[test]
fn mask_and_largest_are_union_and_many() {
    let lab = lab();
    for (plain, old) in [("mask", "union"), ("largest", "many")] {
        let [a, b] = [plain, old].map(|mode| lab.result(&format!("clip plot.gpkg districts.gpkg --assign {mode}")));
        assert_eq!(a, b);
    }
}

#[test]
fn features_are_tagged_and_chosen_whole() {
    let lab = lab();
    lab.layer("mixed.gpkg", &[&square(0.5, 0.0, 9.0, 1.0), &square(4.0, 0.0, 5.0, 1.0), "LINESTRING (0.5 2, -9 2)"]);
    for (flags, wanted) in [
        ("--assign largest --carry-column code:at", vec!["1 ../east", "3 west"]),
        ("--assign all --carry-column code:at", vec!["1 west", "1 ../east", "3 west"]),
    ] {
        let result = lab.result(&format!("clip mixed.gpkg districts.gpkg --keep-whole {flags}"));
        assert_eq!(
            (result.rows(&["id", "at"]), result.areas()[0]),
            (wanted.iter().map(|row| row.to_string()).collect(), 8.5)
        );
    }
    assert_eq!(lab.result("clip mixed.gpkg districts.gpkg --keep-whole --assign mask").text("id"), ["1", "3"]);
    assert_eq!(lab.result("clip mixed.gpkg districts.gpkg --keep-whole --erase").text("id"), ["2"]);
    lab.refuses(2, "clip plot.gpkg districts.gpkg o.gpkg --keep-whole --share id", &["cuts nothing"]);
}

#[test]
fn columns_are_carried_all_at_once_or_under_another_name() {
    let lab = lab();
    lab.shell(
        r#"ogr2ogr named.gpkg districts.gpkg -sql 'SELECT geom, id, code AS "name:en", id AS name FROM districts'"#,
    );
    for command in ["clip", "match"] {
        let names = |carried: &str| {
            lab.result(&format!("{command} plot.gpkg named.gpkg --assign many --carry-column {carried}")).names
        };
        assert_eq!(names("'*'"), ["id", "code", "id_1", "name:en", "name"]);
        assert_eq!(names("'*,id:zone'"), ["id", "code", "zone", "name:en", "name"]);
        assert_eq!(names("name:en,name:en:english,name:n"), ["id", "code", "name:en", "english", "n"]);
    }
    lab.refuses(2, "clip plot.gpkg named.gpkg o.gpkg --carry-column id", &["id:overlay_id"]);
    lab.refuses(2, "clip plot.gpkg named.gpkg o.gpkg --carry-column id:x,name:x", &["two columns x"]);
    lab.refuses(1, "clip plot.gpkg named.gpkg o.gpkg --carry-column nothing:x", &["no column", "name:en"]);
}

#[test]
fn every_layer_of_a_dataset_or_a_folder_is_done() {
    let lab = lab();
    lab.layer("far.gpkg", &["POINT (90 90)"]);
    lab.write("notes.csv", "a,b\nx,y\n");
    lab.shell(
        "for name in plot.gpkg districts.gpkg far.gpkg notes.csv; do ogr2ogr -append project.gpkg $name; done
         mkdir folder; ogr2ogr folder/plot.shp plot.gpkg; cp notes.csv folder; touch folder/README.txt
         ogrcut clip districts.gpkg folder/districts.parquet --box 0 0 9 9",
    );
    let said = lab.run("clip project.gpkg out.gpkg --box 0 0 2 2 --all-layers");
    assert_says(&said, &["no geometry, and are left out: notes", "layer far: the result has no rows"]);
    assert_eq!(["plot", "districts", "far"].map(|name| lab.read(&format!("out.gpkg:{name}")).len()), [1, 2, 0]);
    lab.refuses(1, "clip project.gpkg out.gpkg --box 0 0 2 2 --all-layers", &["layer plot exists"]);
    lab.refuses(1, "clip project.gpkg project.gpkg --box 0 0 2 2 --all-layers --overwrite", &["is an input"]);

    assert_says(
        &lab.run("grid folder cells --cell-size 2 --all-layers --json"),
        &["\"layers\":[", "\"rows_out\":10", "notes"],
    );
    assert_eq!((lab.read("cells/plot.shp").len(), lab.read("cells/districts.parquet").len()), (4, 6));
    lab.refuses(2, "grid folder o.parquet --cell-size 2 --all-layers", &["holds one layer"]);
    lab.refuses(2, "grid project.gpkg o.gpkg --cell-size 2 --all-layers -l plot", &["--layer"]);
}

#[test]
fn each_value_gets_a_file_and_all_share_their_issues() {
    let lab = lab();
    lab.layer("plots.gpkg", &[&square(0.0, 0.0, 4.0, 4.0), ""]);
    let split = "clip plots.gpkg districts.gpkg 'in_{code}.shp' --assign all --fields id --split-by code";
    assert_says(&lab.run(split), &["2 files named in_{code}.shp"]);
    assert_eq!([lab.read("in_west.shp").areas(), lab.read("in__.._east.shp").areas()], [[4.0], [12.0]]);
    assert_eq!(lab.read("in_issues.gpkg").text("kind"), ["no-geometry"]);
    lab.shell("rm in_west.*");
    lab.refuses(1, split, &["in__.._east.shp", "exists"]);
    lab.refuses(2, "grid plot.gpkg o.gpkg --cell-size 1 --split-by code", &["{code} in the output's name"]);
    lab.refuses(2, "grid plot.gpkg '{x}.gpkg' --cell-size 1 --split-by x", &["no column", "index_i"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs ulimit")]
fn five_thousand_files_need_few_open_at_once() {
    let lab = Lab::new();
    let rows: String = (0..15_000).map(|row| format!("{},{row},1,1\n", row % 5000)).collect();
    lab.write("many.csv", format!("zone,row,x,y\n{rows}"));
    lab.shell(
        "mkdir out; ulimit -n 64; ogrcut grid many.csv 'out/{zone}.parquet' --cell-size 9 --split-by zone --memory 2M",
    );
    assert_eq!(lab.shell("ls -A out | wc -l").trim(), "5000");
    assert_eq!(lab.read("out/4321.parquet").text("row"), ["4321", "9321", "14321"]);
}

#[test]
fn results_and_issues_can_be_plain_tables_with_labels() {
    let lab = lab();
    for name in ["t.csv", "t.xlsx", "t.gpkg"] {
        lab.run(&format!("grid districts.gpkg {name} --cell-size 4 --no-geometry"));
        let table = lab.read(name);
        assert_eq!(
            (table.text("code"), table.names.len(), &table.wkb[0]),
            (vec!["west", "../east"], 6, &None),
            "{name}"
        );
    }
    lab.refuses(2, "grid plot.gpkg t.shp --cell-size 4 --no-geometry", &["cannot hold"]);

    lab.layer_in("a.gpkg", Some(3857), &[square(0.0, 0.0, 2.0, 2.0)], &["=1+1"]);
    lab.layer_in("b.gpkg", Some(3857), &[square(1.0, 0.0, 3.0, 2.0)], &["007"]);
    let stitch = "stitch a.gpkg --input b.gpkg --overlaps first --fields id --label-column code";
    for (name, first) in [("review.csv", "'=1+1"), ("review.xlsx", "=1+1")] {
        assert_eq!(lab.result(&format!("{stitch} --no-geometry --issues-file {name}")).areas(), [4.0, 2.0]);
        let review = lab.read(name);
        assert_eq!(
            review
                .rows(&["kind", "label_a", "label_b", "x", "y"])
                .iter()
                .map(|row| row.replace("null", ""))
                .collect::<Vec<_>>(),
            [format!("overlap {first} 007 1.5 1"), "area-change 007  2.5 1".into()]
        );
        assert!(!review.names.contains(&"WKT".into()));
    }
    lab.run(
        "clip a.gpkg shared.gpkg --box 0 0 1 1 --output-layer first; ogrcut stitch a.gpkg --input b.gpkg shared.gpkg",
    );
    lab.run(&format!("{stitch} shared.gpkg --output-layer labelled"));
    assert_eq!(
        lab.read("shared.gpkg:issues").rows(&["output_layer", "label_b"]),
        ["shared null", "shared null", "labelled 007", "labelled null"]
    );
    lab.refuses(2, "stitch a.gpkg o.gpkg --label-column name", &["--label-column", "its columns are"]);
}

#[test]
fn a_preview_is_coloured_by_a_column_whose_text_stays_text() {
    let lab = lab();
    lab.layer_in("odd.gpkg", Some(3857), &[square(0.0, 0.0, 9.0, 4.0)], &["<b>&"]);
    lab.result("grid odd.gpkg --cell-size 1 --preview p.svg --preview-column code");
    assert_says(&String::from_utf8(lab.bytes("p.svg")).unwrap(), &[">code</text>", ">&lt;b&gt;&amp;</text>"]);
    lab.result("grid odd.gpkg --cell-size 1 --preview p.svg --preview-column index_i");
    assert_says(&String::from_utf8(lab.bytes("p.svg")).unwrap(), &[">0</text>", ">8</text>"]);
    lab.result("grid odd.gpkg --cell-size 0.53 --preview p.svg --preview-column index_i");
    assert_says(&String::from_utf8(lab.bytes("p.svg")).unwrap(), &[">0 to 3</text>", ">13 to 16</text>"]);
    lab.refuses(2, "grid odd.gpkg o.gpkg --cell-size 1 --preview q.png --preview-column x", &["no column"]);
}

#[test]
fn sizes_that_would_mislead_are_warned_of() {
    let lab = lab();
    lab.run("grid plot.gpkg sized.gpkg --cell-size 9 --measure");
    assert_says(&lab.run("grid sized.gpkg again.gpkg --cell-size 1 --measure"), &["warning:", "are in area_m2_1"]);
    assert!(!lab.run("clip plot.gpkg districts.gpkg a.gpkg --assign all --share id").contains("warning"));
    lab.layer("twice.gpkg", &[square(0.0, 0.0, 3.0, 4.0), square(1.0, 0.0, 4.0, 4.0)]);
    for command in ["clip plot.gpkg twice.gpkg b.gpkg --assign all", "overlay plot.gpkg twice.gpkg c.gpkg"] {
        assert_says(&lab.run(&format!("{command} --share id")), &["add up to more"]);
    }
}

#[test]
fn a_flag_that_has_no_effect_is_named() {
    let lab = lab();
    lab.shell("ogrcut grid plot.gpkg plot.parquet --cell-size 9; ogr2ogr -nlt POLYGON polygons.gpkg plot.gpkg");
    for (command, flag) in [
        ("grid plot.parquet --cell-size 1 -o o.gpkg", "--layer x"),
        ("grid plot.parquet --cell-size 1 -o o.gpkg", "--oo A=B"),
        ("grid plot.gpkg --cell-size 1 -o o.parquet", "--output-layer x"),
        ("grid plot.gpkg --cell-size 1 -o o.shp", "--output-geometry-column x"),
        ("grid plot.gpkg --cell-size 1 -o o.gpkg", "--raw-values"),
        ("clip plot.gpkg districts.gpkg -o o.gpkg", "--name x"),
        ("split polygons.gpkg districts.gpkg -o o.gpkg", "--tolerance 1"),
        ("split polygons.gpkg districts.gpkg -o o.gpkg", "--nearest"),
        ("split polygons.gpkg -o o.gpkg", "--max-length 1"),
        ("stitch plot.gpkg --check", "--measure"),
    ] {
        let name = flag.split(' ').next().unwrap();
        assert_says(&lab.run(&format!("{command} {flag} --overwrite")), &[&format!("warning: {name} has no effect")]);
    }
}
