//! PostGIS and HTTP, each against a real server on loopback.

use std::net::TcpListener;

use geos::Geom;

use crate::formats::{CUT, assert_is_the_cut, lab};
use crate::support::http::serve;
use crate::support::{Lab, assert_says};

#[test]
fn urls_are_read_in_place() {
    let lab = lab();
    lab.shell("ogrcut grid roads.gpkg roads.parquet --cell-size 90 --fields code; ogr2ogr roads.geojson roads.gpkg; ogr2ogr roads.shp.zip roads.gpkg -lco ENCODING=UTF-8");
    let ranged = serve(&lab, true);
    let plain = serve(&lab, false);
    for name in ["gpkg", "parquet", "geojson", "shp.zip", "parquet?token=1"] {
        assert_is_the_cut(&lab, &format!("'{ranged}/roads.{name}' --fields code"), "code");
    }
    assert_is_the_cut(&lab, &format!("{plain}/roads.geojson"), "code");
    lab.refuses(1, &format!("grid {ranged}/missing.gpkg o.gpkg {CUT}"), &["cannot read", "missing.gpkg"]);
}

struct Postgres<'a> {
    lab: &'a Lab,
    /// Runs a server program, as another user if we are root.
    prefix: String,
    connection: String,
}

impl<'a> Postgres<'a> {
    fn start(lab: &'a Lab) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let programs = lab.shell(
            "dirname \"$(ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null | tail -1 | grep . || command -v initdb)\"",
        );
        let user = if lab.shell("id -u").trim() == "0" { "runuser -u nobody -- " } else { "" };
        let prefix = format!("{user}{}", programs.trim());
        lab.shell(&format!(
            "chmod 755 .; mkdir -m 777 pg; {prefix}/initdb -A trust -U tester -E UTF8 --no-sync pg/data
             {prefix}/pg_ctl -w -D pg/data -l pg/log -o \"-p {port} -h 127.0.0.1 -k '' -F\" start"
        ));
        let server = Self {
            lab,
            prefix,
            connection: format!("'PG:host=127.0.0.1 port={port} user=tester dbname=postgres password=secret'"),
        };
        lab.shell(&format!("ogrinfo -q {} -sql 'CREATE EXTENSION postgis'", server.connection));
        server
    }
}

impl Drop for Postgres<'_> {
    fn drop(&mut self) {
        self.lab.shell(&format!("{}/pg_ctl -D pg/data -m immediate stop || true", self.prefix));
    }
}

#[test]
fn postgis_is_read_and_written() {
    let lab = lab();
    let server = Postgres::start(&lab);
    let database = &server.connection;
    lab.shell(&format!("ogr2ogr {database} roads.gpkg"));
    assert_is_the_cut(&lab, database, "code");

    lab.layer_in(
        "dirty.gpkg",
        Some(4326),
        &["LINESTRING (10.25 50.5, 11.75 50.5)", "", "LINESTRING (10.125 50.25, 10.5 50.75)"],
        &["Straße é", "", "=1+1"],
    );
    let write = format!("grid dirty.gpkg {database} --output-layer cut --cell-size 90");
    let said = lab.run(&write);
    assert!(said.contains("layer cut_issues") && !said.contains("secret"), "{said}");
    assert_is_the_cut(&lab, &format!("{database} -l cut --fields code"), "code");
    assert_says(&lab.exits(1, &format!("ogrcut {write}")), &["table cut exists"]);
    assert_says(
        &lab.exits(1, &format!("ogrcut grid {database} -l cut {database} --output-layer cut {CUT} --overwrite")),
        &["is an input"],
    );

    // The new table is refused only after the old one is dropped, which must be undone.
    lab.exits(1, &format!("ogrcut {write} --overwrite --lco COLUMN_TYPES=code=integer"));
    assert_is_the_cut(&lab, &format!("{database} -l cut --fields code"), "code");
    lab.run(&format!("{write} --overwrite --where 'id = 1'"));
    assert!(!lab.shell(&format!("ogrinfo -q {database}")).contains("cut_issues"));
}

#[test]
fn a_view_with_no_key_may_give_its_rows_in_any_order() {
    let lab = Lab::new();
    let server = Postgres::start(&lab);
    let database = &server.connection;
    let squares = "SELECT n, 10 * n AS people, ST_MakeEnvelope(n, 0, n + 1, 1, 3857)::geometry(Polygon, 3857) AS geom \
                   FROM generate_series(1, 40) n ORDER BY random()";
    lab.shell(&format!("ogrinfo -q {database} -sql 'CREATE VIEW shuffled AS {squares}'"));
    lab.run(&format!("convert {database} -l shuffled squares.gpkg"));
    lab.run(&format!(
        "transfer squares.gpkg {database} sums.csv --target-layer shuffled --fields n --sum people --no-geometry"
    ));
    let sums = lab.shell("tail -n +2 sums.csv");
    let rows: Vec<Vec<f64>> =
        sums.lines().map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    assert_eq!(rows.len(), 40);
    assert!(rows.iter().all(|row| (row[1] - 10.0 * row[0]).abs() < 1e-6), "{sums}");

    // Each bow tie has an issue, whose place tells which it is.
    let bows = "SELECT n, ST_Translate('SRID=3857;POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))', n, 0)::geometry(Polygon, 3857) AS geom \
                FROM generate_series(1, 40) n ORDER BY random()";
    lab.write("bows.sql", format!("CREATE VIEW bows AS {bows}"));
    lab.shell(&format!("ogrinfo -q {database} -sql @bows.sql"));
    lab.result(&format!("labels {database} -l bows --label-column n"));
    let issues = lab.issues();
    let places: Vec<f64> = issues.shapes().iter().map(|bow| bow.get_x_min().unwrap()).collect();
    assert_eq!((places.len(), issues.numbers("label_a")), (40, places));
    // A column that is not read is not copied either, and this one has 38 MB.
    lab.shell(&format!(
        "ogrinfo -q {database} -sql 'CREATE VIEW wide AS SELECT *, repeat(md5(n::text), 30000) AS text FROM shuffled'"
    ));
    lab.shell(&format!(
        "ulimit -f 4000; ogrcut convert {database} -l wide --fields n --label-column n -o narrow.parquet"
    ));
    let join = format!("join {database} {database} -l shuffled --other-layer shuffled --nearest -o o.gpkg");
    lab.refuses(1, &join, &["its order changes"]);
}

#[test]
fn the_secrets_of_urls_reach_no_message_and_no_file() {
    let lab = lab();
    lab.layer("bow.gpkg", &["POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))"]);
    lab.shell("ogr2ogr bow.geojson bow.gpkg; ogr2ogr bare.shp bow.gpkg; rm bare.dbf");
    lab.raster("r.tif", 3857, [50.0, 1.0, 0.0, 1.0, 0.0, -1.0], [1, 1, 1], |_, _, _| 1_u8);
    let server = serve(&lab, true).replace("//", "//me:hunter2@");
    let url = |file: &str| format!("'{server}/{file}?X-Sig=a.hunter2'");
    for (code, arguments) in [
        (0, format!("grid {} o.gpkg --cell-size 9 --label-column id", url("bow.geojson"))),
        (0, format!("grid {} o.gpkg --cell-size 9 --all-layers", url("bow.geojson"))),
        (0, format!("grid '{server}/bare.shp' o.gpkg --cell-size 9")),
        (0, format!("clip {} o.gpkg --input bow.gpkg --box 0,0,9,9", url("bow.geojson"))),
        (0, format!("zonal bow.gpkg o.gpkg -r {}", url("r.tif"))),
        (1, format!("zonal bow.gpkg o.gpkg -r {}", url("none.tif"))),
        (1, format!("zonal bow.gpkg o.gpkg -r {}", url("bow.geojson"))),
        (1, format!("grid {} o.gpkg --cell-size 9", url("none.parquet"))),
        (2, format!("grid bow.gpkg {} --cell-size 9", url("o.gpkg"))),
        (2, format!("grid bow.gpkg o.gpkg {} --cell-size 9", url("spare.gpkg"))),
        (2, format!("grid bow.gpkg o.gpkg --cell-size {}", url("r.tif"))),
        (2, url("bow.geojson")),
    ] {
        let said = lab.exits(code, &format!("rm -f o.gpkg; ogrcut {arguments} --json; cat o.gpkg"));
        assert!(!said.contains("hunter2"), "{arguments}");
    }
}
