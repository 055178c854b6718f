//! Where results and issues go, what they may replace, and their pictures.

use crate::support::{Lab, assert_says, square};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer("clean.gpkg", &[square(1.0, 1.0, 12.0, 2.0)]);
    lab.layer("dirty.gpkg", &[square(1.0, 1.0, 12.0, 2.0), String::new(), square(40.0, 1.0, 41.0, 2.0)]);
    lab.layer("mask.gpkg", &[square(0.0, 0.0, 10.0, 10.0)]);
    lab
}

#[test]
fn our_geopackage_opens_cleanly_and_chains() {
    let lab = lab();
    lab.run("clip dirty.gpkg mask.gpkg out.gpkg");
    let info = lab.shell("ogrinfo -al -so out.gpkg");
    assert_says(&info, &["Layer name: out", "Geometry: Multi Polygon", "Layer name: issues", "Pseudo-Mercator"]);
    assert!(!info.contains("Warning") && !info.contains("ERROR"), "{info}");
    assert_eq!(
        lab.read("out.gpkg:issues").names.join(" "),
        "key kind unit_a unit_b overlay_fid reason area_m2 max_width_m thinness_ratio fixed source_file output_layer \
         source_file_b change_ratio"
    );
    assert_eq!(lab.result("grid out.gpkg --cell-size 5").areas(), [4.0, 5.0]);
}

#[test]
fn overwriting_a_geopackage_keeps_other_layers() {
    let lab = lab();
    lab.shell("ogr2ogr project.gpkg mask.gpkg -nln mine; ogr2ogr -update project.gpkg mask.gpkg -nln issues");
    lab.refuses(1, "clip project.gpkg mask.gpkg o.gpkg", &["several layers", "mine, issues", "--layer"]);
    let layers = || lab.shell("ogrinfo -q project.gpkg | cut -d' ' -f2 | sort | xargs");
    lab.run("clip dirty.gpkg mask.gpkg project.gpkg");
    lab.refuses(1, "clip dirty.gpkg mask.gpkg project.gpkg", &["layer project exists", "--overwrite"]);
    lab.refuses(1, "clip dirty.gpkg mask.gpkg project.gpkg --overwrite=false", &["--overwrite"]);
    lab.run("clip dirty.gpkg mask.gpkg project.gpkg --overwrite true");
    assert_eq!(layers(), "issues issues_1 mine project\n");
    lab.run("clip clean.gpkg mask.gpkg project.gpkg --overwrite");
    assert_eq!(layers(), "issues mine project\n");
    assert_eq!([lab.read("project.gpkg:project").areas(), lab.read("project.gpkg:issues").areas()], [[9.0], [100.0]]);
}

#[test]
fn issues_go_beside_the_output_and_stale_ones_are_removed() {
    let lab = lab();
    for (output, issues, flags) in [
        ("a.geojson", "a_issues.geojson", ""),
        ("b.shp", "b_issues.gpkg", ""),
        ("c.gpkg", "log.parquet", "--issues-file log.parquet"),
    ] {
        lab.run(&format!("edge-clip dirty.gpkg mask.gpkg {output} {flags}"));
        assert_eq!(lab.read(issues).text("kind"), ["no-geometry", "clip-empty"]);
        lab.run(&format!("clip clean.gpkg mask.gpkg {output} {flags} --overwrite"));
        assert!(!lab.has(issues));
    }
    lab.shell("ogrcut clip dirty.gpkg mask.gpkg d.parquet; rm d.parquet; ogrcut clip dirty.gpkg mask.gpkg d.parquet");
    lab.run("clip clean.gpkg mask.gpkg e_issues.parquet");
    lab.refuses(1, "clip dirty.gpkg mask.gpkg e.parquet", &["e_issues.parquet", "--overwrite"]);
    lab.run("clip clean.gpkg mask.gpkg e.parquet --overwrite");
    assert_eq!(lab.read("e_issues.parquet").areas(), [9.0]);
}

#[test]
fn an_output_that_is_an_input_is_refused() {
    let lab = lab();
    lab.shell("ln -s mask.gpkg soft.gpkg; ln dirty.gpkg hard.gpkg; ogr2ogr x_issues.geojson mask.gpkg; ogr2ogr shape.shp clean.gpkg");
    for arguments in [
        "clip dirty.gpkg mask.gpkg dirty.gpkg",
        "clip dirty.gpkg mask.gpkg soft.gpkg --output-layer mask",
        "split dirty.gpkg mask.gpkg hard.gpkg --output-layer DIRTY",
        "clip dirty.gpkg x_issues.geojson o.parquet --issues-file ./x_issues.geojson",
        "clip dirty.gpkg x_issues.geojson x.geojson",
        "clip dirty.gpkg mask.gpkg clean.gpkg --original clean.gpkg",
        "grid shape.dbf shape.shp --cell-size 5",
    ] {
        lab.refuses(1, &format!("{arguments} --overwrite"), &["is an input"]);
    }
}

#[test]
fn only_parquet_columns_that_repeat_have_a_dictionary() {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    let lab = Lab::new();
    let rows: String = (0..1500).map(|row| format!("n{row},k{},POINT ({row} 1)\n", row % 900)).collect();
    lab.write("in.csv", format!("name,kind,WKT\n{rows}"));
    lab.run("convert in.csv out.parquet --batch-rows 100");
    let file = SerializedFileReader::new(std::fs::File::open(lab.path("out.parquet")).unwrap()).unwrap();
    let columns = file.metadata().row_group(0).columns().iter();
    let with_dictionary = columns.filter(|column| column.dictionary_page_offset().is_some());
    assert_eq!(with_dictionary.map(|column| column.column_path().string()).collect::<Vec<_>>(), ["kind"]);
    assert_eq!(lab.read("out.parquet").rows(&["name", "kind"])[1499], "n1499 k599");
}

#[test]
fn geoparquet_metadata_is_exact() {
    let lab = lab();
    let geo = lab.result("clip clean.gpkg mask.gpkg --lco COMPRESSION=ZSTD").geo;
    let column = &geo["columns"]["geometry"];
    assert_eq!(
        (&geo["version"], &column["encoding"], &column["crs"]["id"]["code"]),
        (&"1.1.0".into(), &"WKB".into(), &3857.into())
    );
    assert_eq!(
        format!("{} {} {}", column["geometry_types"], column["bbox"], column["covering"]["bbox"]["ymax"]),
        r#"["MultiPolygon"] [1.0,1.0,10.0,2.0] ["bbox","ymax"]"#
    );
}

#[test]
fn a_preview_shows_the_result_and_stays_small() {
    let lab = lab();
    lab.run("edge-clip dirty.gpkg mask.gpkg a.gpkg --preview a.svg");
    assert_says(
        &String::from_utf8(lab.bytes("a.svg")).unwrap(),
        &["<path", "result (1 row)", ">overlay<", "clip-empty (1)"],
    );
    lab.run("split mask.gpkg clean.gpkg b.parquet --preview b.png");
    let picture = tiny_skia::Pixmap::load_png(lab.path("b.png")).unwrap();
    assert!(picture.pixel(300, 300).unwrap().red() < 250 && picture.pixel(2, 2).unwrap().red() == 255);
    lab.run("grid mask.gpkg c.parquet --cell-size 0.025 --preview c.svg");
    assert!(lab.bytes("c.svg").len() < 5 << 20);
    assert_says(&String::from_utf8(lab.bytes("c.svg")).unwrap(), &["<image", "result (160000 rows)"]);
    lab.refuses(2, "grid mask.gpkg d.parquet --cell-size 1 --preview d.jpg", &[".png or .svg"]);
}
