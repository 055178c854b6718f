//! The same data in any format gives the same result, and attributes come through exactly.

use crate::support::{Lab, assert_near, assert_says, square};

/// A line in longitude and latitude with a name, and a command that cuts any file in two at 11° E.
pub fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer_in(
        "roads.gpkg",
        Some(4326),
        &["LINESTRING (10.25 50.5, 11.75 50.5)", "LINESTRING (10.125 50.25, 10.5 50.75)"],
        &["Straße é", "=1+1"],
    );
    lab
}

pub const CUT: &str = "--cell-size 1 --extent 10,50,12,51";

#[track_caller]
pub fn assert_is_the_cut(lab: &Lab, arguments: &str, column: &str) {
    let result = lab.result(&format!("grid {arguments} {CUT}"));
    assert_eq!(result.rows(&[column, "index_i"]), ["Straße é 0", "Straße é 1", "=1+1 0"], "{arguments}");
    assert_eq!(result.lengths(), [0.75, 0.75, 0.625], "{arguments}");
}

#[test]
fn every_format_reads_the_same() {
    let lab = lab();
    lab.shell(
        "for extension in shp geojson geojsonl; do ogr2ogr roads.$extension roads.gpkg -nlt LINESTRING; done
         ogr2ogr roads.fgb roads.gpkg -nlt LINESTRING -lco SPATIAL_INDEX=NO
         ogr2ogr -f GML roads.gml roads.gpkg -nlt LINESTRING
         ogr2ogr -f OpenFileGDB roads.gdb roads.gpkg -nlt MULTILINESTRING -lco XYSCALE=1048576
         ogr2ogr -f KML roads.kml roads.gpkg -dsco NameField=code
         ogr2ogr roads.csv roads.gpkg -lco GEOMETRY=AS_WKT -lco SEPARATOR=SEMICOLON -lco WRITE_BOM=YES
         ogr2ogr roads.shp.zip roads.gpkg -lco ENCODING=UTF-8
         cp roads.shp.zip plain.zip
         ogr2ogr latin.shp roads.gpkg -lco ENCODING=ISO-8859-1; rm latin.prj
         for part in shp shx dbf prj; do cp roads.$part UPPER.$(echo $part | tr a-z A-Z); done
         gzip -k roads.geojson",
    );
    for name in ["shp", "fgb", "geojson", "geojsonl", "gml", "gdb", "csv", "shp.zip", "geojson.gz"] {
        assert_is_the_cut(&lab, &format!("roads.{name}"), "code");
    }
    for name in ["plain.zip", "latin.shp", "UPPER.SHP"].into_iter() {
        assert_is_the_cut(&lab, name, "code");
    }
    assert_is_the_cut(&lab, "roads.kml", "Name");
}

#[test]
fn every_format_written_reads_back_the_same() {
    let lab = lab();
    for name in [
        "gpkg",
        "shp",
        "fgb",
        "geojson",
        "geojsonl",
        "gml",
        "csv",
        "sqlite",
        "parquet",
        "arrow",
        "arrows",
        "x -f GeoJSON",
    ] {
        lab.run(&format!("grid roads.gpkg --cell-size 90 -o copy.{name}"));
        let file = format!("copy.{}", name.split(' ').next().unwrap());
        assert_is_the_cut(&lab, &format!("{file} --fields code"), "code");
    }
    for name in ["native.parquet", "native.arrow"] {
        lab.run(&format!("grid roads.gpkg {name} --cell-size 90 --geometry-encoding geoarrow"));
        assert_is_the_cut(&lab, &format!("{name} --fields code"), "code");
    }
    lab.layer("europe.gpkg", &[square(0.0, 5e6, 3e6, 8e6)]);
    lab.shell("ogrcut grid roads.gpkg - --cell-size 90 | ogrcut split - europe.gpkg - | ogrcut clip - europe.gpkg --fields code > piped.arrows");
    assert_is_the_cut(&lab, "piped.arrows", "code");
    lab.layer("mixed.gpkg", &["POINT (0 0)", "LINESTRING (0 0, 1 1)"]);
    lab.refuses(
        1,
        "grid mixed.gpkg o.parquet --cell-size 9 --geometry-encoding geoarrow",
        &["mixed", "Point, LineString"],
    );
    lab.refuses(1, "grid mixed.gpkg o.shp --cell-size 9", &["cannot write o.shp"]);
}

#[test]
fn points_come_from_longitude_and_latitude_columns() {
    let lab = lab();
    lab.write("places.csv", "Name;LON;Lat\r\na;10,5;50,5\r\n;;\r\nb; 11.5 ;50.5\r\nc;east;50\r\n");
    let result = lab.result(&format!("grid places.csv {CUT}"));
    assert_eq!(
        (result.rows(&["Name", "index_i"]), result.wkt()),
        (vec!["a 0".into(), "b 1".into()], vec!["POINT (10.5 50.5)".into(), "POINT (11.5 50.5)".into()])
    );
    assert_eq!(lab.issues().rows(&["kind", "unit_a"]), ["invalid-geometry 4"]);
}

#[test]
fn a_csv_file_as_people_save_it_is_read_or_refused_by_its_cause() {
    let lab = lab();
    let rows = "code,WKT\nStraße é,\"LINESTRING (10.25 50.5, 11.75 50.5)\"\n\n  \n,\n=1+1,\"LINESTRING (10.125 50.25, 10.5 50.75)\"\n";
    for title in ["", "Roads, second survey\n\n", "sep=,\r\n", "\u{feff}# source; date\n"] {
        lab.write("roads.csv", format!("{title}{rows}"));
        assert_is_the_cut(&lab, "roads.csv", "code");
    }
    lab.write("bare.csv", "WKT\n\"POLYGON ((0 0, 2 0, 2 3, 0 0))\"\n");
    // Later releases of GDAL read it.
    if gdal::Dataset::open(lab.path("bare.csv")).is_ok() {
        assert_eq!(lab.result("convert bare.csv").areas(), [3.0]);
    } else {
        lab.refuses(1, "convert bare.csv o.gpkg", &["bare.csv", "of one column"]);
    }
    lab.write("roads.csvt", "String,WKT");
    lab.refuses(1, &format!("grid roads.csv o.gpkg {CUT}"), &["roads.csv", "above its header"]);
    for (rows, cause) in [("1,2,a\0b\n", "NUL"), ("1,2,a,b\n", "more cells")] {
        lab.write("bad.csv", format!("lon,lat,name\n{rows}"));
        lab.refuses(1, &format!("grid bad.csv o.gpkg {CUT}"), &["bad.csv", cause]);
    }
    // GDAL 3.6 runs these rows together; later releases take the quotes as text.
    lab.write("quotes.csv", "lon,lat,name\n1,2,5\" pipe\n1,2,b\n1,2,3\" pipe\n");
    if lab.shell("ogrinfo -so -al quotes.csv").contains("Feature Count: 3") {
        assert_eq!(lab.result(&format!("grid quotes.csv {CUT}")).text("name"), ["5\" pipe", "b", "3\" pipe"]);
    } else {
        lab.refuses(1, &format!("grid quotes.csv o.gpkg {CUT}"), &["quotes.csv", "stray quote"]);
    }
    lab.write("latin.csv", b"lon,lat,name\n1,2,\xe9cole\n");
    lab.refuses(1, &format!("grid latin.csv o.gpkg {CUT}"), &["latin.csv", "UTF-8"]);
}

#[test]
fn a_word_for_no_value_is_a_blank_position() {
    let lab = Lab::new();
    lab.write("points.csv", "lon,lat,name\n1,2,a\nNA,NA,b\n#N/A,,c\n");
    lab.write("shapes.csv", "wkt,name\nPOINT (1 2),a\nNA,b\nnull,c\n");
    for name in ["points.csv", "shapes.csv"] {
        assert_eq!(lab.result(&format!("convert {name}")).wkt(), ["POINT (1 2)", "null", "null"]);
    }
}

#[test]
fn filters_work_on_every_kind_of_source() {
    let lab = lab();
    lab.run("grid roads.gpkg roads.parquet --cell-size 90 --fields id,code");
    for name in ["roads.gpkg", "roads.parquet"] {
        let codes = |flags: &str| {
            lab.result(&format!("grid {name} --cell-size 90 --fields code {flags}")).text("code").join(" ")
        };
        assert_eq!(codes("--where \"id > 1 AND code LIKE '=%'\""), "=1+1");
        // The second line's box meets this one, and the line does not.
        assert_eq!(codes("--bbox 10.4 50.2 10.6 50.55"), "Straße é");
        lab.refuses(1, &format!("grid {name} o.gpkg --cell-size 90 --where 'size > 1'"), &["size", "id, code"]);
    }
}

const ODD_ATTRIBUTES: &str = r#"{"type": "FeatureCollection", "features": [
{"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[0.5, 0.5], [1.5, 0.5]]}, "properties": {"fid": 7, "geom": "", "parent": 0,
 "big": 9007199254740993, "flag": true, "real": 0.1, "day": "2024-02-29", "clock": "23:59:58.125", "moment": "2024-02-29T12:00:00.123+05:30", "größe \"x\"": "it's", "list": [1, 2]}},
{"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[0.5, 0.5], [0.6, 0.5]]}, "properties": {"fid": 7, "geom": null, "parent": null,
 "big": null, "flag": false, "real": null, "day": null, "clock": null, "moment": null, "größe \"x\"": null, "list": []}}]}"#;

#[test]
fn attributes_come_through_exactly() {
    let lab = Lab::new();
    lab.write("odd.geojson", ODD_ATTRIBUTES);
    let columns = ["fid", "geom", "parent", "big", "flag", "real", "day", "moment", "größe \"x\""];
    let first = "7  0 9007199254740993 true 0.1 2024-02-29 2024-02-29T12:00:00.123+05:30 it's";
    let wanted = [first, first, "7 null null null false null null null null"];
    assert_says(&lab.run("grid odd.geojson cut.parquet --cell-size 1"), &["the added one is named parent_1"]);
    assert_eq!(lab.read("cut.parquet").rows(&columns), wanted);
    assert_eq!(lab.read("cut.parquet").rows(&["clock", "list"])[1..], ["23:59:58.125 [1, 2]", "null []"]);
    for name in ["cut.gpkg", "cut.geojson", "cut.arrow"] {
        lab.run(&format!("grid cut.parquet {name} --cell-size 1"));
        // GeoPackage holds the same instant in UTC.
        let moment = if name == "cut.gpkg" { "06:30:00.123Z" } else { "12:00:00.123+05:30" };
        let wanted = wanted.map(|row| row.replace("12:00:00.123+05:30", moment));
        assert_eq!(lab.result(&format!("grid {name} --cell-size 1")).rows(&columns), wanted, "{name}");
    }
}

#[test]
fn what_a_format_cannot_hold_gets_one_warning() {
    let lab = Lab::new();
    lab.write("odd.geojson", ODD_ATTRIBUTES.replace("\"real\"", "\"a_very_long_name\""));
    let said = lab.run("grid odd.geojson cut.shp --cell-size 1");
    assert_eq!([said.matches("a_very_long_name").count(), said.matches("list").count().min(1)], [1, 1], "{said}");
}

#[test]
fn the_output_can_be_reprojected() {
    let lab = lab();
    let result = lab.result(&format!("grid roads.gpkg {CUT} --output-crs EPSG:3857 --measure"));
    assert_near(result.lengths()[0], 0.75 * 111_319.490_793_273_57, 1e-12);
    assert_near(result.numbers("length_m")[0], 53_211.9, 1e-5);
    lab.layer_in("bare.gpkg", None, &[square(0.0, 0.0, 1.0, 1.0)], &[]);
    assert!(lab.result("grid bare.gpkg --cell-size 1").geo["columns"]["geometry"].get("crs").unwrap().is_null());
    lab.refuses(2, "grid bare.gpkg o.gpkg --cell-size 1 --output-crs EPSG:3857", &["--input-crs"]);
}

#[test]
fn a_crs_with_no_wkt1_is_kept_or_refused() {
    let lab = lab();
    lab.layer_in("land.gpkg", Some(4326), &[square(10.0, 50.0, 11.0, 51.0)], &[]);
    lab.shell("ogr2ogr theirs.gpkg roads.gpkg");
    for name in ["new.gpkg", "theirs.gpkg", "o.fgb", "o.shp", "o.gdb", "o.sqlite"] {
        lab.run(&format!("convert land.gpkg {name} --output-layer o --output-crs EPSG:8857"));
        assert_says(&lab.shell(&format!("ogrinfo -so {name} o")), &["Equal Earth"]);
    }
    lab.run("match new.gpkg new.gpkg matched.gpkg");
    assert_says(&lab.shell("ogrinfo -so matched.gpkg matched"), &["Equal Earth", "Feature Count: 1"]);
    ["new.gpkg", "theirs.gpkg", "matched.gpkg"].into_iter().for_each(|name| lab.assert_is_sound(name));
    for name in ["o.tab", "o.mif"] {
        lab.refuses(1, &format!("convert new.gpkg {name}"), &["cannot name the CRS EPSG:8857", "--output-crs"]);
        lab.run(&format!("convert new.gpkg {name} --output-crs EPSG:32632"));
    }
}

#[test]
fn an_empty_result_has_its_input_s_type_where_a_layer_needs_one() {
    let lab = lab();
    lab.shell("ogr2ogr lines.gpkg roads.gpkg -nlt LINESTRING");
    for name in ["gdb", "shp"] {
        lab.run(&format!("convert lines.gpkg lines.{name} --where 'id < 0'"));
        assert_says(&lab.shell(&format!("ogrinfo -so -al lines.{name}")), &["Line String", "Feature Count: 0"]);
        lab.run(&format!("buffer lines.gpkg zones.{name} --distance 5m --where 'id < 0'"));
        assert_says(&lab.shell(&format!("ogrinfo -so -al zones.{name}")), &["Polygon", "Feature Count: 0"]);
    }
}

#[test]
fn one_geojson_feature_may_be_over_200_megabytes() {
    let lab = Lab::new();
    let properties: String = (0..30).map(|number| format!(r#""text{number}": "{}", "#, "x".repeat(7 << 20))).collect();
    let line = r#"{"type": "LineString", "coordinates": [[0, 0.5], [2, 0.5]]}"#;
    let feature = format!(r#"{{"type": "Feature", "properties": {{{properties}"id": 1}}, "geometry": {line}}}"#);
    lab.write("large.geojson", format!(r#"{{"type": "FeatureCollection", "features": [{feature}]}}"#));
    assert_eq!(lab.result("grid large.geojson --cell-size 1 --fields id").lengths(), [1.0, 1.0]);
}

/// A GeoJSON file of unit squares in a row, with those properties.  A `padding` of 1 MB gives each a chunk of its own.
fn squares_with(lab: &Lab, name: &str, properties: &[&str], padding: usize) {
    let feature = |(x, properties): (usize, &&str)| {
        let ring = format!("[[[{x},0],[{0},0],[{0},1],[{x},1],[{x},0]]]", x + 1);
        let spaces = " ".repeat(padding);
        format!(
            r#"{{"type":"Feature",{spaces}"properties":{{{properties}}},"geometry":{{"type":"Polygon","coordinates":{ring}}}}}"#
        )
    };
    let features: Vec<String> = properties.iter().enumerate().map(feature).collect();
    lab.write(name, format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, features.join(",")));
}

#[test]
fn geojson_features_that_repeat_an_id_stay_apart() {
    let lab = Lab::new();
    squares_with(&lab, "people.geojson", &[r#""v":10"#, r#""v":20"#, r#""v":30"#], 0);
    squares_with(&lab, "zones.geojson", &[r#""id":7"#, r#""id":7"#, r#""id":3"#], 0);
    let moved = lab.result("transfer people.geojson zones.geojson --sum v");
    assert_eq!(moved.rows(&["id", "v"]), ["7 10.0", "7 20.0", "3 30.0"]);
}

#[test]
fn text_among_numbers_goes_from_geojson_to_geojson_whole() {
    let lab = Lab::new();
    for beside in ["", r#","day":"2020-01-02""#] {
        let properties = [r#""a":{"b":1}"#, r#""a":"12 Main St""#].map(|own| format!("{own}{beside}"));
        squares_with(&lab, "mixed.geojson", &properties.each_ref().map(String::as_str), 0);
        lab.run("labels mixed.geojson out.geojson --overwrite");
        let written: serde_json::Value = serde_json::from_slice(&lab.bytes("out.geojson")).unwrap();
        let values = [0, 1].map(|row| written["features"][row]["properties"]["a"].to_string());
        assert_eq!(values, [r#"{"b":1}"#, r#""12 Main St""#]);
    }
}

#[test]
fn a_condition_on_ids_or_geometry_is_right_in_the_formats_that_we_read() {
    let lab = Lab::new();
    squares_with(&lab, "large.geojson", &[r#""v":0"#, r#""v":1"#, r#""v":2"#], 1 << 20);
    assert_eq!(lab.result("labels large.geojson --where 'FID = 2'").text("v"), ["2"]);
    assert_eq!(lab.result("labels large.geojson --where 'OGR_GEOM_AREA > 0.5'").len(), 3);
    lab.run("dissolve large.geojson rows.parquet --group-by v");
    assert_eq!(lab.result("labels rows.parquet --where 'OGR_GEOM_AREA > 0.5 AND v > 0'").text("v"), ["1", "2"]);
    assert_eq!(lab.result("labels rows.parquet --where 'OGR_GEOM_AREA > 1.5'").len(), 0);
}
