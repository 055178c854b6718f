//! No row is missing, and no cell misread, in a run that succeeds: folders, stores, statistics, tiles and CRSs.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::random::seeds;
use crate::support::{Lab, assert_near, assert_says, square};

const UNCUT: &str = "--cell-size 1e7";

/// A Parquet file of points whose `code` is their longitude.
fn points(lab: &Lab, name: &str, longitudes: &[i32]) {
    let codes: Vec<String> = longitudes.iter().map(i32::to_string).collect();
    let shapes: Vec<String> = codes.iter().map(|x| format!("POINT ({x} 1)")).collect();
    lab.layer_in("points.gpkg", Some(4326), &shapes, &codes.iter().map(String::as_str).collect::<Vec<_>>());
    lab.shell(&format!(
        "mkdir -p \"$(dirname '{name}')\"; ogrcut simplify points.gpkg '{name}' --tolerance 1m --overwrite"
    ));
}

/// Serves the files of `lab` as the bucket `lake`, with two keys to a page. It answers 503 to a request that `is_busy`, by
/// its target. Returns the flags that point a run at it.
fn serve_bucket(lab: &Lab, mut is_busy: impl FnMut(&str) -> bool + Send + 'static) -> String {
    let (listener, root) = (TcpListener::bind("127.0.0.1:0").unwrap(), lab.path(""));
    let options = [
        &format!("AWS_S3_ENDPOINT={}", listener.local_addr().unwrap()),
        "AWS_NO_SIGN_REQUEST=YES",
        "CPL_AWS_AUTODETECT_EC2=NO",
        "AWS_HTTPS=NO",
        "AWS_VIRTUAL_HOSTING=FALSE",
        "GDAL_HTTP_RETRY_DELAY=0.01",
    ];
    let flags = options.map(|option| format!("--config {option}")).join(" ");
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map_while(Result::ok) {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let target = target.replace("%2F", "/");
            let parameter = |name: &str| {
                target.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)).unwrap_or("").to_string()
            };
            let range = head.iter().find_map(|line| line.strip_prefix("Range: bytes=")?.split_once('-'));
            let (status, mut body) = match std::fs::read(root.join(target.trim_start_matches("/lake/"))) {
                _ if is_busy(&target) => {
                    ("503 Busy".into(), b"<?xml version=\"1.0\"?><Error><Code>SlowDown</Code></Error>".to_vec())
                }
                _ if target.contains('?') => {
                    ("200 OK".into(), page(&root, &parameter("prefix="), &parameter("marker=")).into())
                }
                Err(_) => ("404 Not Found".into(), Vec::new()),
                Ok(file) if let Some((from, to)) = range => {
                    let (from, to): (usize, usize) =
                        (from.parse().unwrap(), to.parse::<usize>().unwrap().min(file.len() - 1));
                    (
                        format!("206 Partial\r\nContent-Range: bytes {from}-{to}/{}", file.len()),
                        file[from..=to].to_vec(),
                    )
                }
                Ok(file) => ("200 OK".into(), file),
            };
            let reply = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            if head[0].starts_with("HEAD") {
                body.clear();
            }
            let _ = stream.write_all(&[reply.as_bytes(), &body].concat());
        }
    });
    flags
}

fn page(root: &std::path::Path, prefix: &str, marker: &str) -> String {
    let files = glob::glob(&format!("{}{prefix}*", root.display())).unwrap().flatten().filter(|file| file.is_file());
    let key_of = |file: &std::path::Path| file.strip_prefix(root).unwrap().display().to_string().replace('\\', "/");
    let keys = files.map(|file| (key_of(&file), file.metadata().unwrap().len()));
    let keys: Vec<_> = keys.filter(|(key, _)| key.as_str() > marker).collect();
    let entry = |(key, size): &(String, u64)| format!("<Contents><Key>{key}</Key><Size>{size}</Size></Contents>");
    let more = keys
        .get(2)
        .map_or(String::new(), |_| format!("<IsTruncated>true</IsTruncated><NextMarker>{}</NextMarker>", keys[1].0));
    let entries: String = keys.iter().take(2).map(entry).collect();
    format!("<?xml version=\"1.0\"?><ListBucketResult><Prefix>{prefix}</Prefix>{more}{entries}</ListBucketResult>")
}

/// One row of whole degrees, from 10° north.
fn tile<T: gdal::raster::GdalType + Copy>(lab: &Lab, name: &str, west: f64, values: &[T]) {
    std::fs::create_dir_all(lab.path(name).parent().unwrap()).unwrap();
    lab.raster(name, 4326, [west, 1.0, 0.0, 11.0, 0.0, -1.0], [values.len(), 1, 1], |_, column, _| values[column]);
}

fn with_zone() -> Lab {
    let lab = Lab::new();
    lab.layer_in("zone.gpkg", Some(4326), &[square(10.0, 10.0, 20.0, 11.0)], &[]);
    lab
}

fn sum(lab: &Lab, raster: &str) -> f64 {
    lab.result(&format!("zonal zone.gpkg --stat sum --column r --raster {raster}")).numbers("r_sum")[0]
}

#[test]
fn a_listing_is_asked_for_again_and_is_whole_or_fails() {
    let lab = Lab::new();
    (1..=4).for_each(|x| points(&lab, &format!("table/part-{x}.parquet"), &[x]));
    let mut failures = 0..2;
    let busy_twice = serve_bucket(&lab, move |target| target.contains("marker=") && failures.next().is_some());
    assert_eq!(lab.result(&format!("grid s3://lake/table/ {UNCUT} {busy_twice}")).text("code"), ["1", "2", "3", "4"]);
    let broken = serve_bucket(&lab, |target| target.contains("marker="));
    for name in ["s3://lake/table", "'s3://lake/table/*.parquet'"] {
        lab.refuses(1, &format!("grid {name} o.gpkg {UNCUT} {broken}"), &["did not list all its files"]);
    }
}

#[test]
fn a_sidecar_that_the_server_fails_to_give_is_not_absent() {
    let lab = with_zone();
    tile(&lab, "r.tif", 10.0, &[4_i16, -9999]);
    lab.write(
        "r.tif.aux.xml",
        r#"<PAMDataset><PAMRasterBand band="1"><NoDataValue>-9999</NoDataValue></PAMRasterBand></PAMDataset>"#,
    );
    lab.shell("ogr2ogr zone.shp zone.gpkg");
    let no_second_page = serve_bucket(&lab, |target| target.contains("marker="));
    assert_eq!(sum(&lab, &format!("s3://lake/r.tif {no_second_page}")), 4.0);
    let broken = serve_bucket(&lab, |target| target.ends_with(".aux.xml") || target.ends_with(".prj"));
    lab.refuses(1, &format!("zonal zone.gpkg o.gpkg --raster s3://lake/r.tif {broken}"), &["503"]);
    lab.refuses(1, &format!("labels s3://lake/zone.shp o.gpkg {broken}"), &["503"]);
}

#[test]
fn only_a_zarr_chunk_that_is_absent_reads_as_missing() {
    let lab = with_zone();
    lab.raster("r.tif", 4326, [10.0, 1.0, 0.0, 11.0, 0.0, -1.0], [3, 2, 1], |_, column, _| [1.0, 2.0, 4.0][column]);
    lab.shell("gdal_translate -q -of Zarr -a_nodata -9 -co BLOCKSIZE=1,1 r.tif r.zarr");
    std::fs::remove_file(lab.path("r.zarr/r/0.0")).unwrap();
    let mut failures = 0..2;
    let busy_twice = serve_bucket(&lab, move |target| target.ends_with("r/0.1") && failures.next().is_some());
    let name = r#"'ZARR:"/vsis3/lake/r.zarr":/r'"#;
    assert_eq!(sum(&lab, &format!("{name} {busy_twice}")), 6.0);
    for chunk in ["r/0.1", "X/0"] {
        let broken = serve_bucket(&lab, move |target| target.ends_with(chunk));
        lab.refuses(1, &format!("zonal zone.gpkg o.gpkg --raster {name} {broken}"), &["503"]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs ln -s")]
fn links_are_followed_and_no_file_counts_twice() {
    let lab = Lab::new();
    points(&lab, "table/year=2020/0.parquet", &[1]);
    points(&lab, "archive/0.parquet", &[2]);
    lab.shell("ln -s ../archive table/year=2021; ln -s year=2020 table/latest; ln -s .. table/year=2020/up");
    assert_eq!(lab.result(&format!("grid table {UNCUT}")).rows(&["code", "year"]), ["1 2020", "2 2021"]);
    lab.shell("ln -s ../unmounted table/year=2022");
    lab.refuses(1, &format!("grid table o.gpkg {UNCUT}"), &["year=2022"]);
}

#[test]
fn a_table_with_a_log_is_refused_under_any_of_its_names() {
    for (log, format) in
        [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")]
    {
        let lab = Lab::new();
        points(&lab, "lake/table/data/k=1/0.parquet", &[1]);
        lab.shell(&format!("cd lake/table; mkdir $(dirname {log}); touch {log}"));
        for name in
            ["lake", "lake/table", "lake/table/data/k=1", "'lake/table/data/*/*.parquet'", "'lake/**/*.parquet'"]
        {
            lab.refuses(1, &format!("clip {name} o.gpkg --box 0,0,9,9"), &[format]);
        }
    }
}

#[test]
fn partitions_are_text_beside_quotes_and_a_glob_may_hold_a_colon() {
    let lab = Lab::new();
    points(&lab, "run_12:00/release=1.1/year=9/0.parquet", &[1]);
    points(&lab, "run_12:00/release=1.10/year=10/0.parquet", &[2]);
    for (condition, codes) in
        [("release = '1.10'", &["2"][..]), ("release = 1.1", &["1", "2"]), ("release = '1.10' AND year > 9", &["2"])]
    {
        assert_eq!(
            lab.result(&format!("grid 'run_12:00/*/*/*.parquet' {UNCUT} --where \"{condition}\"")).text("code"),
            codes
        );
    }
}

#[test]
fn a_box_finds_longitudes_that_are_stored_past_180() {
    let lab = Lab::new();
    points(&lab, "in.parquet", &[175, 185, -175, 260, -190, 180, 0]);
    for extension in ["shp", "fgb", "geojson", "sqlite"] {
        lab.run(&format!("convert points.gpkg in.{extension}"));
    }
    for input in ["in.parquet", "points.gpkg", "in.shp", "in.fgb", "in.geojson", "in.sqlite"] {
        let found = |bbox: &str| {
            let mut longitudes = lab.result(&format!("labels {input} --bbox {bbox}")).numbers("code");
            longitudes.sort_by(f64::total_cmp);
            longitudes
        };
        assert_eq!(found("-180,0,-170,2"), [-175.0, 185.0], "{input}");
        assert_eq!(found("-110,0,5,2"), [0.0, 260.0], "{input}");
        assert_eq!(found("160,0,176,2"), [-190.0, 175.0], "{input}");
    }
}

#[test]
fn a_box_repeats_in_longitude() {
    let lab = Lab::new();
    points(&lab, "in.parquet", &[175, -175, 0]);
    for input in ["in.parquet", "points.gpkg"] {
        assert_eq!(lab.result(&format!("clip {input} --box 170,0,190,2")).text("code"), ["175", "-175"]);
        assert_eq!(lab.result(&format!("labels {input} --bbox 170,0,190,2")).text("code"), ["175", "-175"]);
    }
}

#[test]
fn passing_over_row_groups_changes_no_result() {
    let lab = Lab::new();
    for seed in seeds(3) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut starts: Vec<i32> = (0..60).map(|_| rng.i32(-180..180)).collect();
        starts.sort_unstable();
        let line = |&x: &i32| format!("LINESTRING ({x} 1, {} 2, {} 3)", (x + 182) % 360 - 180, (x + 189) % 360 - 180);
        lab.layer_in("in.gpkg", Some(4326), &starts.iter().map(line).collect::<Vec<_>>(), &[]);
        lab.run("simplify in.gpkg in.parquet --round 1e-9 --lco ROW_GROUP_SIZE=4 --overwrite");
        lab.run("simplify in.gpkg in.arrow --round 1e-9 --overwrite");
        for west in [-185, -178, rng.i32(-170..170), 176] {
            let [pruned, plain] = ["parquet", "arrow"]
                .map(|kind| lab.result(&format!("clip in.{kind} --box {west},0,{},9 --allow-empty", west + 9)));
            assert_eq!(pruned.wkb, plain.wkb, "seed {seed}, from {west}");
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs ln -s")]
fn a_vrt_is_read_as_gdal_reads_it() {
    let lab = with_zone();
    for seed in seeds(4) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        lab.shell("rm -rf real link.vrt plain.tif");
        for (name, west) in [("a", 10.0), ("b", 13.0), ("c", 17.0)] {
            tile(&lab, &format!("real/{name}.tif"), west, &[0; 3].map(|_| rng.i32(0..4)));
            tile(&lab, &format!("{name}.tif"), west, &[99; 3]);
        }
        let options = ["", "-vrtnodata 2", "-srcnodata 2", "-srcnodata 2 -hidenodata"][seed as usize % 4];
        lab.shell(&format!("cd real; gdalbuildvrt -q {options} r.vrt ?.tif; ln -s real/r.vrt ../link.vrt"));
        if rng.bool() {
            tile(&lab, "real/b.tif", 13.0, &[3_f32, 1.0, 3.0]);
        }
        lab.shell("gdal_translate -q link.vrt plain.tif");
        assert_eq!(sum(&lab, "link.vrt"), sum(&lab, "plain.tif"), "seed {seed}");
    }
}

#[test]
fn a_folder_has_all_its_tiles_and_no_series() {
    let lab = with_zone();
    for (name, west, value) in [("tiles/a", 10.0, 1_u8), ("tiles/b", 11.0, 2), ("c", 12.0, 4), ("d", 13.0, 8)] {
        tile(&lab, &format!("{name}.tif"), west, &[value]);
    }
    lab.shell(
        "gzip tiles/b.tif; gdal_translate -q c.tif tiles/c.vrt; gdal_translate -q -ot Int16 d.tif tiles/d.gpkg
         cp zone.gpkg tiles/index.gpkg; echo hello > tiles/README; gdalbuildvrt -q tiles/z.vrt tiles/a.tif",
    );
    assert_eq!(sum(&lab, "tiles"), 15.0);
    tile(&lab, "days/1.tif", 10.0, &[1_u8]);
    tile(&lab, "days/2.tif", 10.0, &[9_u8]);
    lab.refuses(1, "zonal zone.gpkg o.gpkg --raster days", &["same cells", "--mosaic", "glob"]);
    assert_eq!(sum(&lab, "days --mosaic"), 9.0);
}

#[test]
fn scaled_tiles_keep_their_thresholds_and_raw_values() {
    let lab = with_zone();
    lab.layer_in("spots.gpkg", Some(4326), &["POINT (10.5 10.5)", "POINT (13.5 10.5)"], &[]);
    for (name, west, value, scale) in
        [("a", 10.0, 3_i16, 0.1), ("b", 11.0, 3, 0.1), ("c", 16.0, 3, 0.1), ("d", 18.0, 30, 0.01)]
    {
        tile(&lab, "stored.tif", west, &[value; 2]);
        lab.shell(&format!("mkdir -p tiles; gdal_translate -q -a_scale {scale} stored.tif tiles/{name}.tif"));
        let sizes = lab.result("zonal zone.gpkg --raster tiles --above 0.3 --equal 0.3");
        assert!(sizes.numbers("tiles_above_0_3") == [0.0] && sizes.numbers("tiles_equal_0_3")[0] > 0.0, "{name}");
        let raw = "grid spots.gpkg --raster tiles --attribute --raw-values";
        match name {
            "d" => lab.refuses(2, &format!("{raw} -o o.gpkg"), &["differ in scale"]),
            _ => assert_eq!(lab.result(raw).text("tiles"), ["3", "null"]),
        }
    }
}

#[test]
fn the_lowest_float_is_missing_however_few_digits_name_it() {
    let lab = with_zone();
    lab.write("v.flt", [f32::MIN, 4.0].map(f32::to_le_bytes).concat());
    lab.write(
        "v.hdr",
        "ncols 2\nnrows 1\nxllcorner 10\nyllcorner 10\ncellsize 1\nNODATA_value -3.40e+38\nbyteorder LSBFIRST\n",
    );
    assert_eq!(sum(&lab, "v.flt"), 4.0);
}

#[test]
fn a_point_on_either_side_of_the_antimeridian_is_on_a_map_of_the_world() {
    let lab = Lab::new();
    let half = 6_378_137.0 * std::f64::consts::PI;
    lab.raster("r.tif", 3857, [-half, half / 2.0, 0.0, half, 0.0, -half / 2.0], [4, 4, 1], |_, _, _| 7_u8);
    lab.layer_in("in.gpkg", Some(4326), &["POINT (180 10)", "POINT (-180 10)"], &[]);
    assert_eq!(lab.result("grid in.gpkg --raster r.tif --attribute").text("r"), ["7", "7"]);
    assert_eq!(lab.result("zonal in.gpkg --raster r.tif").numbers("r_mean"), [7.0, 7.0]);
}

#[test]
fn a_crs_that_proj_cannot_use_fails_a_run_that_needs_it() {
    let lab = Lab::new();
    lab.layer("in.gpkg", &[square(0.0, 0.0, 9.0, 9.0)]);
    let wkt = gdal::spatial_ref::SpatialRef::from_proj4("+proj=laea +lat_0=60 +datum=WGS84").unwrap().to_wkt().unwrap();
    let crs = format!("--input-crs '{}'", wkt.replace("Lambert_Azimuthal_Equal_Area", "Of_A_Later_Version"));
    for command in ["dissolve in.gpkg o.gpkg --output-crs EPSG:4326", "grid in.gpkg o.gpkg --cell-size 5 --measure"] {
        lab.refuses(1, &format!("{command} {crs}"), &["cannot use the CRS"]);
    }
    assert_eq!(lab.result(&format!("grid in.gpkg --cell-size 5 {crs}")).len(), 4);
}

#[test]
fn a_run_that_drops_every_feature_fails_and_a_missing_datum_shift_is_told_of() {
    let lab = Lab::new();
    lab.layer("nulls.gpkg", &["", ""]);
    lab.refuses(1, "labels nulls.gpkg o.gpkg", &["no rows", "2 no-geometry", "--allow-empty"]);
    assert_eq!(lab.result("labels nulls.gpkg --allow-empty").len(), 0);
    for (x, is_told) in [(-1.0, false), (3.0, true)] {
        lab.layer_in("in.gpkg", Some(4277), &[format!("POINT ({x} 53)")], &[]);
        let said = lab.run("labels in.gpkg o.gpkg --output-crs EPSG:4326 --overwrite");
        let is_shifted = (geos::Geom::get_x(&lab.read("o.gpkg").shapes()[0]).unwrap() - x).abs() > 1e-4;
        assert!(said.contains("datum shift") != is_shifted && (is_told || is_shifted), "{x}: {said}");
    }
}

#[test]
fn a_sum_raster_shares_a_column_of_the_input_among_cells() {
    let lab = Lab::new();
    lab.layer_in(
        "in.gpkg",
        Some(3857),
        &[square(0.0, 0.0, 100.0, 100.0), "LINESTRING (0 5, 30 5)".into()],
        &["100", "30"],
    );
    for flags in ["", "--share code"] {
        lab.result(&format!("grid in.gpkg --cell-size 10 --sum-raster r.tif --sum-column code {flags}"));
        assert_near(lab.result("zonal in.gpkg --raster r.tif --stat sum").numbers("r_sum")[0], 130.0, 1e-9);
    }
}

#[test]
fn keys_in_another_normal_form_are_one_and_near_twins_are_named() {
    let lab = Lab::new();
    let shapes = [0.0, 2.0, 4.0, 6.0].map(|x| square(x, 0.0, x + 1.0, 1.0));
    lab.layer_in("in.gpkg", Some(3857), &shapes, &["Gen\u{e8}ve", "Gene\u{300}ve", "Bern", "bern "]);
    lab.raster("r.tif", 3857, [0.0, 1.0, 0.0, 1.0, 0.0, -1.0], [8, 1, 1], |_, _, _| 1_u8);
    for command in ["dissolve in.gpkg", "zonal in.gpkg --raster r.tif"] {
        assert_says(
            &lab.run(&format!("{command} --group-by code -o o.parquet --overwrite")),
            &[r#""Bern" and "bern ""#],
        );
        assert_eq!(lab.read("o.parquet").numbers("features"), [1.0, 2.0, 1.0]);
    }
    let split = "labels in.gpkg 'issues/tree/code={code}/part.parquet' --split-by code --overwrite";
    lab.run(split);
    assert_eq!(lab.read("issues/tree/code=Gen%C3%A8ve/part.parquet").len(), 2);
    assert_says(&lab.run(&format!("{split} --where 'id < 4'")), &["from before", "code=bern%20"]);
}

#[test]
fn a_curve_may_have_further_columns() {
    let lab = with_zone();
    tile(&lab, "r.tif", 10.0, &[1_u8]);
    lab.write("curve.csv", "note,depth,2020,2050\ndry,0,0,0\nwet,2,1,4\n");
    assert_eq!(sum(&lab, "r.tif --curve curve.csv --curve-columns depth,2050"), 2.0);
    lab.write("curve.csv", "note,depth,homes,roads\ndry,0,0,0\nwet,2,1,4\n");
    assert_eq!(
        [sum(&lab, "r.tif --curve curve.csv"), sum(&lab, "r.tif --curve curve.csv --curve-columns 2,4")],
        [0.5, 2.0]
    );
    assert_says(&lab.run("zonal zone.gpkg o.gpkg --raster r.tif --curve curve.csv"), &["column depth to column homes"]);
}
