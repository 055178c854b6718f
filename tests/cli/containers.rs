//! Datasets other than GeoPackage that hold more than our layer, and the permissions of what is replaced.

use crate::support::{Lab, square};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer("area.gpkg", &[square(0.0, 0.0, 10.0, 10.0), String::new()]);
    lab
}

#[test]
fn other_layers_stay_and_a_new_one_needs_no_overwrite() {
    for (name, theirs, ours, issues) in [
        ("project.sqlite", "-dsco SPATIALITE=YES", "", "project_issues.sqlite"),
        ("project.gdb", "-f OpenFileGDB", "", "project_issues.gpkg"),
        ("project", "-f 'ESRI Shapefile'", "-f 'ESRI Shapefile'", "project_issues.gpkg"),
    ] {
        let lab = lab();
        lab.shell(&format!("ogr2ogr {name} area.gpkg {theirs} -nln mine -nlt MULTIPOLYGON -where 'id = 1'"));
        let add = format!("grid area.gpkg {name} {ours} --output-layer");
        lab.shell(&format!("ogrcut {add} a --cell-size 5; ogrcut {add} b --cell-size 5"));
        lab.refuses(1, &format!("{add} a --cell-size 5"), &["exists", "--overwrite"]);
        lab.run(&format!("{add} a --cell-size 10 --overwrite"));
        let areas = ["mine", "a", "b"].map(|layer| {
            lab.read(&format!("{name}:{layer}")).areas().iter().map(|area| area.round()).collect::<Vec<_>>()
        });
        assert_eq!(areas, [vec![100.0], vec![100.0], vec![25.0; 4]], "{name}");
        let owners = lab.shell(&format!("ogrinfo -al -q {issues} | grep output_layer | cut -d= -f2 | sort | xargs"));
        assert_eq!(owners, "a b\n", "{name}");
    }
}

#[test]
fn what_cannot_be_changed_safely_is_refused() {
    let lab = lab();
    lab.shell("ogr2ogr -f OpenFileGDB open.gdb area.gpkg -nlt MULTIPOLYGON; touch open.gdb/area.host.1.sr.lock");
    lab.shell(
        "ogr2ogr book.xlsx area.gpkg -nln one; ogr2ogr -update book.xlsx area.gpkg -nln two; echo notes > notes.sqlite",
    );
    for (name, cause) in
        [("open.gdb", "has it open"), ("book.xlsx", "lose its layers one, two"), ("notes.sqlite", "left as it was")]
    {
        lab.refuses(1, &format!("grid area.gpkg {name} --cell-size 5 --overwrite"), &[name, cause]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs chmod")]
fn an_overwritten_file_keeps_its_permissions() {
    let lab = lab();
    for name in ["a.parquet", "b.gpkg", "c.shp", "d.geojson", "e.arrow", "f.sqlite"] {
        let write = format!("ogrcut grid area.gpkg {name} --cell-size 5 --overwrite -q --preview {name}.png");
        let files = format!("{}[._]*", &name[..1]);
        let modes = lab.shell(&format!("{write}; chmod 600 {files}; {write}; stat -c %a {files} | sort -u"));
        assert_eq!(modes, "600\n", "{name}");
    }
}
