//! GeoPackages that were made or changed with plain SQL: loose types, odd keys, views, links and WAL mode.

use crate::support::{Lab, assert_says, square};

const UNCUT: &str = "--cell-size 9000";

/// Layer `t` of `t.gpkg` has three points with `id` 1, 2 and 3, and no index.
fn lab(change: &str) -> Lab {
    let lab = Lab::new();
    lab.layer("points.gpkg", &["POINT (1 1)", "POINT (2 2)", "POINT (3 3)"]);
    lab.shell("ogr2ogr t.gpkg points.gpkg -nln t -select id -lco SPATIAL_INDEX=NO");
    lab.sqlite("t.gpkg").execute_batch(change).unwrap();
    lab
}

fn view(name: &str, query: &str) -> String {
    format!(
        "CREATE VIEW {name} AS {query};
         INSERT INTO gpkg_contents (table_name, data_type, srs_id) VALUES ('{name}', 'features', 3857);
         INSERT INTO gpkg_geometry_columns VALUES ('{name}', 'geom', 'GEOMETRY', 3857, 0, 0);"
    )
}

#[test]
fn a_cell_that_is_not_of_its_columns_type_is_refused_where_it_is_read() {
    for (declared, stored) in [
        ("REAL", "'n/a'"),
        ("FLOAT", "1e300"),
        ("INTEGER", "1.5"),
        ("INTEGER", "''"),
        ("MEDIUMINT", "5000000000"),
        ("SMALLINT", "70000"),
        ("BOOLEAN", "'true'"),
        ("TEXT", "CAST(x'610062' AS TEXT)"),
        ("DATE", "'unknown'"),
        ("DATE", "'2020-01-01 12:30'"),
        ("DATETIME", "1600000000"),
    ] {
        let lab = lab(&format!("ALTER TABLE t ADD COLUMN b {declared}; UPDATE t SET b = {stored} WHERE fid = 2"));
        for flags in ["", "--where 'id = 2 OR id = 3'", "--bbox 0,0,9,9"] {
            lab.refuses(1, &format!("grid t.gpkg o.parquet {UNCUT} {flags}"), &["layer t", "feature 2", "column b"]);
        }
        assert_eq!(lab.result(&format!("grid t.gpkg {UNCUT} --fields id")).text("id"), ["1", "2", "3"]);
        assert_eq!(lab.result(&format!("grid t.gpkg {UNCUT} --where 'id != 2'")).text("id"), ["1", "3"]);
    }
}

#[test]
fn columns_of_other_sql_types_have_the_type_of_their_values() {
    let lab = lab(&format!(
        "ALTER TABLE t ADD COLUMN name VARCHAR(20); ALTER TABLE t ADD COLUMN big BIGINT; ALTER TABLE t ADD COLUMN mixed;
         UPDATE t SET name = 'x' || id, big = 9007199254740993, mixed = iif(id = 1, 'a', 0.5) WHERE id < 3; {} {}",
        view("keyed", "SELECT fid, geom, name, id / 3.0 AS third FROM t"),
        view("keyless", "SELECT geom, name, id * 1 AS number FROM t"),
    ));
    for flags in ["", "--where 1=1"] {
        let rows = lab.result(&format!("grid t.gpkg -l t {UNCUT} {flags}"));
        assert_eq!(rows.names[..4], ["id", "name", "big", "mixed"]);
        assert_eq!(
            rows.rows(&["name", "big", "mixed"]),
            ["x1 9007199254740993 a", "x2 9007199254740993 0.5", "null null null"]
        );
    }
    assert_eq!(lab.result(&format!("grid t.gpkg -l keyed {UNCUT}")).numbers("third"), [1.0 / 3.0, 2.0 / 3.0, 1.0]);
    assert_eq!(
        lab.result(&format!("grid t.gpkg -l keyless {UNCUT} --fields number")).numbers("number"),
        [1.0, 2.0, 3.0]
    );
}

/// A view `v` of `shapes`, whose key is 7 in every row.
fn with_one_key(lab: &Lab, shapes: &[impl AsRef<str>]) {
    lab.layer("shapes.gpkg", shapes);
    lab.shell("ogr2ogr v.gpkg shapes.gpkg -nln t -select id -lco SPATIAL_INDEX=NO");
    let keys = "CREATE TABLE keys (fid INTEGER PRIMARY KEY); INSERT INTO keys VALUES (7);";
    let joined = view("v", "SELECT keys.fid, geom, id FROM t CROSS JOIN keys");
    lab.sqlite("v.gpkg").execute_batch(&format!("{keys} {joined}")).unwrap();
}

#[test]
fn targets_of_one_key_each_get_their_own_sum() {
    let lab = lab("");
    let two = "MULTIPOLYGON (((0 0, 1.5 0, 1.5 1.5, 0 1.5, 0 0)), ((8 8, 9 8, 9 9, 8 8)))";
    with_one_key(&lab, &[two.into(), square(1.5, 1.5, 4.0, 4.0), square(5.0, 5.0, 6.0, 6.0)]);
    let transfer = "transfer t.gpkg v.gpkg --target-layer v --sum id";
    assert_eq!(lab.result(transfer).numbers("id_1"), [1.0, 5.0, 0.0]);
    assert_eq!(lab.result(&format!("{transfer} --explode")).numbers("id_1"), [1.0, 0.0, 5.0, 0.0]);
}

#[test]
fn an_issue_does_not_get_the_label_of_another_feature_of_its_key() {
    let lab = Lab::new();
    with_one_key(&lab, &["POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))".into(), square(5.0, 5.0, 6.0, 6.0)]);
    for (layer, label) in [("t", "1"), ("v", "null")] {
        lab.result(&format!("grid v.gpkg -l {layer} {UNCUT} --label-column id"));
        assert_eq!(lab.issues().rows(&["label_a"]), [label]);
    }
}

#[test]
fn of_lines_with_one_key_a_point_cuts_only_the_nearest() {
    let lab = Lab::new();
    lab.layer("stop.gpkg", &["POINT (5 2)"]);
    with_one_key(&lab, &["LINESTRING (0 0, 9 0)", "LINESTRING (0 3, 9 3)"]);
    assert_eq!(lab.result("split v.gpkg stop.gpkg -l v --tolerance 4 --nearest").text("id"), ["1", "2", "2"]);
}

#[test]
fn a_layer_is_joined_to_itself_only_if_its_ids_tell_its_features_apart() {
    let twice = "SELECT t.fid, t.geom, t.id FROM t CROSS JOIN t AS copies WHERE copies.id < 3 AND t.id < 3";
    let keyless = "SELECT geom, id, 'POINT (9 ' || id || ')' AS goal FROM t WHERE id < 3";
    let lab = lab(&format!("{} {}", view("keyless", keyless), view("twice", twice)));
    let join = |layer: &str| format!("join t.gpkg t.gpkg -l {layer} --other-layer {layer} --nearest");
    assert_eq!(lab.result(&join("keyless")).rows(&["id_1", "id_2"]), ["1 2", "2 1"]);
    assert_eq!(lab.result(&join("twice")).rows(&["id_1", "id_2"]), ["1 2", "1 2", "2 1", "2 1"]);
    assert_eq!(lab.result(&format!("{} --where 'id = 1'", join("t"))).rows(&["id_1", "id_2"]), ["1 2"]);
    for filter in ["--where 'id = 2'", "--other-where 'id = 2'", "--bbox 1.5,1.5,9,9"] {
        lab.refuses(1, &format!("{} {filter} -o o.gpkg", join("keyless")), &["layer keyless", "the id 0", "convert"]);
    }
    let from_goals = format!("{} --geometry-column goal", join("keyless"));
    assert_eq!(lab.result(&from_goals).rows(&["id_1", "id_2"]), ["1 2", "2 1"]);
    lab.refuses(1, &format!("{from_goals} --where 'id = 2' -o o.gpkg"), &["layer keyless", "the id 0"]);
    with_one_key(&lab, &["POINT (1 1)", "POINT (2 2)"]);
    lab.refuses(1, "join v.gpkg v.gpkg o.gpkg -l v --other-layer v --nearest", &["layer v", "the id 7"]);
}

#[test]
fn a_key_is_a_column_if_it_is_the_users_or_is_asked_for() {
    for definition in [
        "(fid_own INTEGER PRIMARY KEY DESC, geom POINT, seen DATETIME)",
        "(fid_own INTEGER PRIMARY KEY, geom POINT, seen DATETIME) WITHOUT ROWID",
    ] {
        let lab = lab(&format!(
            "CREATE TABLE n {definition}; INSERT INTO n SELECT 10 - fid, geom, iif(fid = 2, '2020-01-01 10:00:00', NULL) FROM t;
             DROP TABLE t; ALTER TABLE n RENAME TO t"
        ));
        let mut keys = lab.result(&format!("grid t.gpkg {UNCUT}")).numbers("fid_own");
        keys.sort_by(f64::total_cmp);
        assert_eq!(keys, [7.0, 8.0, 9.0], "{definition}");
    }
    let lab = lab("DELETE FROM t WHERE fid = 1");
    assert_eq!(lab.result(&format!("grid t.gpkg {UNCUT} --fields fid")).text("fid"), ["2", "3"]);
}

#[test]
fn a_column_can_be_the_key_of_the_result() {
    let lab = lab("UPDATE t SET id = 300 - 100 * id");
    lab.shell("ogr2ogr other.gpkg t.gpkg -a_srs '+proj=laea +lon_0=10 +datum=WGS84'");
    for file in ["new.gpkg", "other.gpkg"] {
        lab.run(&format!(
            "grid t.gpkg {file} --output-layer o {UNCUT} --lco FID=id --input-crs '+proj=laea +datum=WGS84'"
        ));
        let indexed = "SELECT id || ' ' || parent || ' ' || minx FROM o JOIN rtree_o_geom USING (id) ORDER BY id";
        assert_eq!(lab.query(file, indexed), ["0 3 3.0", "100 2 2.0", "200 1 1.0"]);
        lab.assert_is_sound(file);
    }
    lab.refuses(1, &format!("grid t.gpkg o.gpkg {UNCUT} --lco FID=split"), &["column split", "--lco FID"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs chmod")]
fn a_file_in_wal_mode_is_read_without_a_trace_even_in_a_read_only_folder() {
    let lab = lab("PRAGMA journal_mode = WAL");
    lab.shell("mkdir in; mkdir -m 777 out; mv t.gpkg in; cp $(command -v ogrcut) program; chmod 755 .; chmod 777 tmp");
    let user = if lab.shell("id -u").trim() == "0" { "runuser -u nobody --" } else { "" };
    for (folder, file) in [(777, 666), (777, 444), (555, 444)] {
        for flags in ["", "--where 1=1"] {
            lab.shell(&format!("chmod {file} in/t.gpkg; chmod {folder} in"));
            let said = lab.shell(&format!("{user} ./program grid in/t.gpkg out/o.parquet --overwrite {UNCUT} {flags}"));
            assert!(!said.contains("warning"), "{said}");
            assert_eq!(lab.shell("chmod 755 in; ls in"), "t.gpkg\n", "{folder} {file} {flags}");
            assert_eq!(lab.read("out/o.parquet").len(), 3);
        }
    }
}

#[test]
fn a_table_that_an_input_view_shows_is_not_replaced() {
    let lab = lab(&format!(
        "CREATE VIEW inner AS SELECT * FROM \"T\" WHERE id = 1; {}",
        view("v", "SELECT * FROM \"inner\"")
    ));
    lab.refuses(1, &format!("grid t.gpkg t.gpkg -l v --output-layer t --overwrite {UNCUT}"), &["view v is an input"]);
    for _ in 0..2 {
        lab.run(&format!("grid t.gpkg t.gpkg -l v --output-layer inn --overwrite {UNCUT}"));
    }
}

#[test]
fn a_layer_whose_rows_are_known_by_id_is_not_replaced_while_links_remain() {
    for links in [
        "CREATE TABLE links (base_id INTEGER REFERENCES t)",
        "CREATE TABLE links (base_id INTEGER, related_id INTEGER);
         CREATE TABLE gpkgext_relations AS SELECT 't' base_table_name, 'fid' base_primary_column, 'notes' related_table_name,
            'id' related_primary_column, 'links' mapping_table_name",
    ] {
        let lab = lab(&format!("{links}; INSERT INTO links (base_id) VALUES (2)"));
        let replace = format!("grid points.gpkg t.gpkg --overwrite {UNCUT}");
        lab.refuses(1, &replace, &["table links", "layer t"]);
        lab.sqlite("t.gpkg").execute_batch("DELETE FROM links").unwrap();
        lab.run(&replace);
    }
}

#[test]
fn a_json_column_keeps_its_alias() {
    let lab = lab(
        "ALTER TABLE t ADD COLUMN j TEXT; UPDATE t SET j = '{}';
         CREATE TABLE gpkg_data_columns (table_name, column_name, name, title, description, mime_type, constraint_name);
         INSERT INTO gpkg_data_columns (table_name, column_name, name, mime_type) VALUES ('t', 'j', 'Tags', 'application/json')",
    );
    lab.run(&format!("grid t.gpkg o.gpkg {UNCUT}"));
    assert_eq!(
        lab.query("o.gpkg", "SELECT name || ' ' || mime_type FROM gpkg_data_columns"),
        ["Tags application/json"]
    );
}

#[test]
fn a_file_stays_sound_as_its_table_of_crss_gains_columns() {
    let lab = lab("");
    for (layer, crs) in [("high", "EPSG:4979"), ("dated", "EPSG:9000@2020.5"), ("plain", "EPSG:32631")] {
        lab.run(&format!("grid t.gpkg t.gpkg -l t --output-layer {layer} --output-crs {crs} {UNCUT}"));
        lab.assert_is_sound("t.gpkg");
    }
    assert_says(&lab.shell("ogrinfo -so t.gpkg dated"), &["2020.5"]);
    assert_says(&lab.shell("ogrinfo -so t.gpkg t"), &["\"EPSG\",3857"]);
}
