//! GeoPackage as we read and write it through SQLite.

use crate::support::{Lab, assert_near, assert_says, square};

const EVERY_TYPE: &str = "WKT,small,medium,big,single,real,flag,text,day,moment
\"POINT Z (1 2 3)\",-32768,2147483647,9007199254740993,0.1,0.1,1,Straße,2024-02-29,2024-02-29T23:59:58.125Z
\"LINESTRING (0 0,1 1)\",,,,,,,,,
\"CIRCULARSTRING (0 0,1 1,2 0)\",1,2,3,1e30,-1e300,0,'); drop table x,0001-01-01,1969-12-31T23:59:59Z
";
const TYPES: &str = "WKT,Integer(Int16),Integer,Integer64,Real(Float32),Real,Integer(Boolean),String,Date,DateTime";

/// The batches of a layer as Arrow IPC, straight from SQLite and through GDAL.
fn both_ways(lab: &Lab, name: &str) -> [Vec<u8>; 2] {
    ["", "--where 1=1"].map(|through_gdal| {
        lab.run(&format!("grid {name} out.arrows --overwrite --cell-size 9000 {through_gdal}"));
        lab.bytes("out.arrows")
    })
}

fn with_every_type(condition: &str) -> Lab {
    let lab = Lab::new();
    lab.write("types.csv", EVERY_TYPE);
    lab.write("types.csvt", TYPES);
    lab.shell(&format!("ogr2ogr types.gpkg types.csv -oo KEEP_GEOM_COLUMNS=NO -a_srs EPSG:3857 -lco SPATIAL_INDEX=NO -where '{condition}'"));
    lab.sqlite("types.gpkg")
        .execute_batch("ALTER TABLE types ADD COLUMN bytes BLOB; UPDATE types SET bytes = x'00ff' WHERE flag")
        .unwrap();
    lab
}

#[test]
fn both_ways_of_reading_give_the_same_batches() {
    let lab = with_every_type("small IS NULL OR small < 0");
    let [direct, through_gdal] = both_ways(&lab, "types.gpkg");
    assert_eq!(direct, through_gdal);
    // GDAL opens the file to tell its columns, and again only if it must read the rows.
    let opens = |flags: &str| {
        let said = lab.run(&format!(
            "grid types.gpkg o.arrow --overwrite --cell-size 9 --extent 0,0,9,9 --config CPL_DEBUG=ON {flags}"
        ));
        said.matches("GDALOpen(types.gpkg").count()
    };
    assert_eq!([opens(""), opens("--where 1=1")], [1, 2]);
}

#[test]
fn unusual_values_are_read_as_gdal_reads_them() {
    for change in [
        "flag = flag",
        "medium = 'many'",
        "small = 70000",
        "text = CAST(x'610062' AS TEXT)",
        "real = x'00'",
        "day = '2024/02/29'",
        "moment = '2024-02-29 12:00:00Z'",
    ] {
        let lab = with_every_type("1=1");
        lab.sqlite("types.gpkg").execute(&format!("UPDATE types SET {change} WHERE fid = 2"), []).unwrap();
        let outcome = |flags: &str| {
            let run = lab
                .command(&format!("ogrcut grid types.gpkg out.parquet --overwrite --cell-size 9000 {flags}"))
                .output();
            run.unwrap().status.success().then(|| lab.read("out.parquet"))
        };
        assert_eq!(outcome(""), outcome("--where 1=1"), "{change}");
    }
}

#[test]
fn every_type_is_written_soundly_and_comes_back() {
    let lab = with_every_type("1=1");
    lab.run("grid types.gpkg copy.gpkg --cell-size 9000 --extent -99,-99,99,99");
    lab.assert_is_sound("copy.gpkg");
    let columns = ["small", "medium", "big", "single", "real", "flag", "text", "day", "moment", "bytes"];
    assert_eq!(lab.read("copy.gpkg").rows(&columns), lab.read("types.gpkg").rows(&columns));
    assert_eq!(lab.read("copy.gpkg").wkt()[..2], ["POINT Z (1 2 3)", "LINESTRING (0 0,1 1)"]);
}

#[test]
fn date_times_are_written_in_utc() {
    let lab = Lab::new();
    lab.write("times.csv", "WKT,one,several\nPOINT (0 0),2020-01-01T04:00:00+01,2020-01-01T04:00:00+01\nPOINT (0 0),,2020-01-01T01:00:00-02\n");
    lab.write("times.csvt", "WKT,DateTime,DateTime");
    assert_says(&lab.run("grid times.csv times.gpkg --cell-size 9"), &["column one keeps its instants"]);
    assert_eq!(lab.query("times.gpkg", "SELECT one FROM times"), ["2020-01-01T03:00:00.000Z", "null"]);
    assert_eq!(lab.query("times.gpkg", "SELECT several FROM times"), ["2020-01-01T03:00:00.000Z"; 2]);
}

#[test]
fn the_packed_index_finds_what_a_scan_does_also_after_edits() {
    let lab = Lab::new();
    lab.layer("area.gpkg", &["POLYGON ((0.1 0.1, 90.3 0.7, 50.9 99.1, 0.1 0.1))"]);
    lab.shell("ogr2ogr merged.gpkg area.gpkg");
    // Little memory makes several chunks, and 3 rows need no more than the root.
    for (file, flags) in [
        ("new.gpkg", "--cell-size 0.7 --memory 1M"),
        ("merged.gpkg", "--cell-size 0.7"),
        ("few.gpkg", "--cell-size 70"),
    ] {
        lab.run(&format!("grid area.gpkg {file} --output-layer cells {flags}"));
        let edits = [
            "SELECT 1",
            "DELETE FROM cells WHERE fid % 7 = 0",
            "UPDATE cells SET geom = (SELECT geom FROM cells WHERE fid = 2) WHERE fid % 5 = 0",
            "UPDATE cells SET fid = fid + 100000 WHERE fid % 3 = 0",
            "INSERT INTO cells (geom) SELECT geom FROM cells WHERE fid % 11 = 1",
        ];
        for edit in edits {
            lab.shell(&format!("ogrinfo {file} -sql '{edit}'"));
            let found = |query: &str| {
                lab.shell(&format!("ogrinfo -q -ro {file} -sql 'SELECT count(*) n, sum(id) s FROM ({query})'"))
            };
            assert_eq!(
                found(
                    "SELECT id FROM rtree_cells_geom WHERE maxx >= 20.2 AND minx <= 61.3 AND maxy >= 9.9 AND miny <= 40.1"
                ),
                found(
                    "SELECT fid id FROM cells WHERE ST_MaxX(geom) >= 20.2 AND ST_MinX(geom) <= 61.3 AND ST_MaxY(geom) >= 9.9 AND ST_MinY(geom) <= 40.1"
                ),
            );
        }
        lab.assert_is_sound(file);
        assert_eq!(
            lab.query(file, "SELECT feature_count FROM gpkg_ogr_contents WHERE table_name = 'cells'"),
            lab.query(file, "SELECT count(*) FROM rtree_cells_geom"),
        );
    }
}

#[test]
fn domains_and_aliases_survive_also_by_way_of_parquet() {
    let lab = Lab::new();
    lab.layer("input.gpkg", &[square(0.0, 0.0, 1.0, 1.0)]);
    let describe = "
        CREATE TABLE gpkg_data_columns (table_name, column_name, name, title, description, mime_type, constraint_name);
        CREATE TABLE gpkg_data_column_constraints
            (constraint_name, constraint_type, value, min, min_is_inclusive, max, max_is_inclusive, description);
        INSERT INTO gpkg_data_columns VALUES ('input', 'id', 'Number', NULL, NULL, NULL, 'few'),
            ('input', 'code', 'Land use', NULL, 'As surveyed', NULL, 'uses');
        INSERT INTO gpkg_data_column_constraints VALUES ('uses', 'enum', 'f', NULL, NULL, NULL, NULL, 'farm'),
            ('few', 'range', NULL, 0, 1, 9.5, 0, NULL)";
    lab.sqlite("input.gpkg").execute_batch(describe).unwrap();
    lab.shell("ogrcut grid input.gpkg step.parquet --cell-size 9; ogrcut grid input.gpkg out.gpkg --cell-size 9");
    lab.run("grid step.parquet out.gpkg --cell-size 9 --output-layer second");
    lab.assert_is_sound("out.gpkg");
    for layer in ["out", "second"] {
        assert_says(&lab.shell(&format!("ogrinfo -so out.gpkg {layer}")), &["domain name=uses", "domain name=few"]);
        let aliases = format!("SELECT name FROM gpkg_data_columns WHERE table_name = '{layer}' ORDER BY 1");
        assert_eq!(lab.query("out.gpkg", &aliases), ["Land use", "Number"]);
    }
    assert_eq!(
        lab.query("out.gpkg", "SELECT coalesce(description, max) FROM gpkg_data_column_constraints ORDER BY 1"),
        ["9.5", "farm"]
    );
}

fn with_wards() -> Lab {
    let lab = Lab::new();
    lab.layer("clean.gpkg", &[square(1.0, 1.0, 12.0, 2.0)]);
    lab.layer("dirty.gpkg", &[square(1.0, 1.0, 12.0, 2.0), "POINT (40 1)".into()]);
    lab.layer("mask.gpkg", &[square(0.0, 0.0, 10.0, 10.0)]);
    lab
}

fn owners(lab: &Lab, name: &str) -> Vec<String> {
    lab.query(name, "SELECT output_layer FROM issues ORDER BY fid")
}

#[test]
fn each_layer_keeps_its_own_issues_in_the_crs_of_the_table() {
    let lab = with_wards();
    lab.run("edge-clip dirty.gpkg mask.gpkg out.gpkg --output-layer roads");
    lab.run("edge-clip dirty.gpkg mask.gpkg out.gpkg --output-layer \"it's \\\"odd\\\"\" --output-crs EPSG:4326");
    assert_eq!(owners(&lab, "out.gpkg"), ["roads", "it's \"odd\""]);
    assert_eq!(lab.read("out.gpkg:issues").wkt(), ["POINT (40 1)"; 2]);
    assert_near(lab.read("out.gpkg:it's \"odd\"").areas()[0] * 1e10, 7.262_733, 1e-5);
    lab.run("edge-clip clean.gpkg mask.gpkg out.gpkg --output-layer ROADS --overwrite");
    assert_eq!(owners(&lab, "out.gpkg"), ["it's \"odd\""]);
}

#[test]
fn a_layer_joins_the_file_of_its_input_whatever_id_its_crs_has_there() {
    let lab = with_wards();
    for (layer, longitude) in [("east", 10), ("west", -10), ("again", 10)] {
        lab.run(&format!("clip dirty.gpkg -l dirty mask.gpkg dirty.gpkg --output-layer {layer} --output-crs '+proj=laea +lon_0={longitude} +datum=WGS84'"));
    }
    lab.assert_is_sound("dirty.gpkg");
    assert_says(&lab.shell("ogrinfo -so dirty.gpkg west"), &["origin\",-10"]);
    assert_eq!(lab.query("dirty.gpkg", "SELECT count(DISTINCT srs_id) FROM gpkg_contents"), ["3"]);
}

#[test]
fn an_issues_table_of_format_2_is_migrated() {
    let lab = with_wards();
    lab.shell("cp data/format-2/wards.gpkg old.gpkg");
    let (wards, old) = (lab.read("old.gpkg:wards"), lab.read("old.gpkg:issues"));
    lab.run("edge-clip dirty.gpkg mask.gpkg old.gpkg --output-layer added");
    assert_eq!(owners(&lab, "old.gpkg"), ["wards", "added"]);
    let new = lab.read("old.gpkg:issues");
    let columns: Vec<&str> = old.names.iter().map(String::as_str).collect();
    assert_eq!((&new.rows(&columns)[0], &new.wkb[0]), (&old.rows(&columns)[0], &old.wkb[0]));
    assert_eq!(new.rows(&["source_file_b", "change_ratio"])[0], "null null");
    assert!(lab.read("old.gpkg:wards").wkb == wards.wkb);
    lab.assert_is_sound("old.gpkg");
}

#[test]
fn an_issues_table_of_format_1_is_migrated() {
    let lab = with_wards();
    lab.shell("cp data/format-1/wards.gpkg one.gpkg; cp one.gpkg two.gpkg; ogr2ogr -update two.gpkg mask.gpkg");
    let old = lab.read("one.gpkg:issues");
    lab.run("edge-clip dirty.gpkg mask.gpkg one.gpkg --output-layer added");
    assert_eq!(owners(&lab, "one.gpkg"), ["wards", "added"]);
    let new = lab.read("one.gpkg:issues");
    let columns: Vec<&str> = old.names.iter().map(String::as_str).collect();
    assert_eq!((&new.rows(&columns)[0], &new.wkb[0]), (&old.rows(&columns)[0], &old.wkb[0]));
    lab.assert_is_sound("one.gpkg");
    lab.run("edge-clip clean.gpkg mask.gpkg one.gpkg --output-layer wards --overwrite");
    assert_eq!(owners(&lab, "one.gpkg"), ["added"]);

    lab.run("edge-clip dirty.gpkg mask.gpkg two.gpkg --output-layer wards --overwrite");
    assert_eq!(owners(&lab, "two.gpkg"), ["null", "wards"]);
    lab.assert_is_sound("two.gpkg");
}
