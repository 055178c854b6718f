//! What a raster's cells mean, and rasters that are many, deep or changing.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::{Lab, assert_says, square};

const DEGREES: [f64; 6] = [10.0, 1.0, 0.0, 11.0, 0.0, -1.0];

/// A point in each of three cells, and a zone over them all.
fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer_in("points.gpkg", Some(4326), &["POINT (10.5 10.5)", "POINT (11.5 10.5)", "POINT (12.5 10.5)"], &[]);
    lab.layer_in("zone.gpkg", Some(4326), &[square(10.0, 10.0, 13.0, 11.0)], &[]);
    lab
}

fn row<T: gdal::raster::GdalType + Copy>(lab: &Lab, name: &str, bands: &[[T; 3]]) {
    lab.raster(name, 4326, DEGREES, [3, 1, bands.len()], |band, column, _| bands[band - 1][column]);
}

#[track_caller]
fn assert_cells(lab: &Lab, raster: &str, wanted: [Option<f64>; 3]) {
    for (command, column) in [("grid", "v"), ("zonal", "v_mean")] {
        let values = lab.result(&format!("{command} points.gpkg -r {raster} --band 1 --column v"));
        let values: Vec<Option<f64>> = values.text(column).iter().map(|text| text.parse().ok()).collect();
        assert_eq!(values, wanted, "{command} {raster}");
    }
}

#[test]
fn every_mark_of_a_missing_cell_counts_beside_the_others() {
    let lab = lab();
    row(&lab, "r.tif", &[[4_i16, -9999, 6], [255, 255, 0]]);
    lab.shell(
        "gdal_translate -q -b 1 -mask 2 -a_nodata -9999 r.tif masked.tif
         gdal_translate -q -colorinterp_2 alpha -a_nodata -9999 r.tif alpha.tif
         gdal_translate -q -b 1 -of VRT r.tif ranges.vrt
         sed -i 's|<SimpleSource>|<Metadata><MDI key=\"NODATA_RANGES\">-9999:-9999 5:inf</MDI></Metadata>&|' ranges.vrt",
    );
    for raster in ["masked.tif", "alpha.tif", "ranges.vrt"] {
        assert_cells(&lab, raster, [Some(4.0), None, None]);
    }
    row(&lab, "wide.tif", &[[i64::MAX - 1, i64::MAX, 6]]);
    lab.shell(&format!("gdal_translate -q -a_nodata {} wide.tif exact.tif", i64::MAX));
    assert_cells(&lab, "exact.tif", [Some(i64::MAX as f64), None, Some(6.0)]);
}

#[test]
fn signed_bytes_have_their_nodata() {
    let lab = lab();
    lab.write("r.bil", [4, 128, 250]);
    lab.write(
        "r.hdr",
        "nrows 1\nncols 3\nnbits 8\npixeltype signedint\nulxmap 10.5\nulymap 10.5\nxdim 1\nydim 1\nnodata -128\n",
    );
    assert_cells(&lab, "r.bil", [Some(4.0), None, Some(-6.0)]);
}

#[test]
fn a_threshold_means_the_same_on_a_scaled_band() {
    let lab = lab();
    row(&lab, "whole.tif", &[[2_i16, 3, 4]]);
    row(&lab, "single.tif", &[[0.2_f32, 0.3, 0.4]]);
    for (raster, scale, offset, middle) in [
        ("whole", 0.1, 0.0, 0.3),
        ("whole", 0.7, -1.0, 1.1),
        ("whole", f64::from(0.01_f32), f64::from(273.15_f32), 273.18),
        ("single", 10.0, 0.0, 3.0),
    ] {
        lab.shell(&format!("gdal_translate -q -a_scale {scale} -a_offset {offset} {raster}.tif r.tif"));
        let points = lab.result(&format!("zonal points.gpkg -r r.tif --above {middle} --equal {middle}"));
        let sizes: Vec<&str> = points.names.iter().rev().take(2).map(String::as_str).collect();
        assert_eq!(points.rows(&sizes), ["0.0 0.0", "1.0 0.0", "0.0 1.0"], "{raster} {scale}");
    }
}

#[test]
fn each_band_has_its_own_weights_or_all_have_one() {
    let lab = lab();
    row(&lab, "r.tif", &[[1_u8, 2, 3]; 2]);
    row(&lab, "one.tif", &[[0_u8, 0, 1]]);
    row(&lab, "two.tif", &[[1_u8, 0, 0], [0, 1, 0]]);
    row(&lab, "three.tif", &[[1_u8, 1, 1]; 3]);
    let zonal = |flags: &str| lab.result(&format!("zonal zone.gpkg -r r.tif --weights {flags}"));
    assert_eq!(zonal("one.tif").rows(&["r_1_mean", "r_2_mean"]), ["3.0 3.0"]);
    assert_eq!(zonal("two.tif").rows(&["r_1_mean", "r_2_mean"]), ["1.0 2.0"]);
    assert_eq!(zonal("two.tif --band 2").text("r_mean"), ["2.0"]);
    lab.refuses(2, "zonal zone.gpkg o.csv -r r.tif --weights three.tif", &["three.tif has 3 bands", "r.tif has 2"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs /proc")]
fn bands_stored_by_pixel_are_decompressed_together() {
    let lab = Lab::new();
    lab.raster("r.tif", 3857, [0.0, 1.0, 0.0, 64.0, 0.0, -1.0], [64, 64, 200], |band, i, j| {
        (band * 100 + i + j) as f32
    });
    lab.layer("zone.gpkg", &[square(0.0, 0.0, 64.0, 64.0)]);
    for memory in ["1G", "4M"] {
        let command = format!("zonal zone.gpkg -r r.tif --cell-weight fraction --memory {memory}");
        let means = lab.result(&command);
        assert!((1..=200).all(|band| means.numbers(&format!("r_{band}_mean")) == [band as f64 * 100.0 + 63.0]));
        if cfg!(target_os = "linux") {
            // A process's count of bytes read includes those of its children.
            let bytes_read = |flags: &str| -> usize {
                let count =
                    format!("ogrcut {command} {flags} o.parquet -q --overwrite; sed -n 's/rchar: //p' /proc/$$/io; :");
                lab.shell(&count).trim().parse().unwrap()
            };
            let decompressed = 64 * 64 * 200 * size_of::<f32>();
            assert!(bytes_read("") < bytes_read("--band 1") + 3 * lab.bytes("r.tif").len() + 2 * decompressed);
        }
    }
}

#[test]
fn a_raster_that_is_overwritten_during_a_run_fails_it() {
    let lab = lab();
    lab.run("grid points.gpkg points.arrows --cell-size 90");
    let stream = lab.bytes("points.arrows");
    let (rows, end_marker) = stream.split_at(stream.len() - 8);
    let overwrite = || lab.write("r.tif", lab.bytes("new.tif"));
    // The connection stays open, as a viewer's does, so the change stays in the log.
    let viewer = std::cell::OnceCell::new();
    let erase_tiles = || viewer.get_or_init(|| lab.sqlite("r.gpkg")).execute_batch("DELETE FROM r").unwrap();
    row(&lab, "new.tif", &[[2_u8; 3]]);
    lab.shell("gdal_translate new.tif r.gpkg");
    lab.sqlite("r.gpkg").pragma_update(None, "journal_mode", "WAL").unwrap();
    let cases: [(_, _, &dyn Fn()); 3] =
        [("zonal", "r.tif", &overwrite), ("grid --attribute", "r.tif", &overwrite), ("zonal", "r.gpkg", &erase_tiles)];
    for (command, raster, change) in cases {
        row(&lab, "r.tif", &[[1_u8; 3]]);
        let mut run = lab.command(&format!("ogrcut {command} - o.parquet -r {raster} --progress json"));
        let mut run = run.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut input = run.stdin.take().unwrap();
        input.write_all(rows).unwrap();
        let mut said = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
        said.find(|line| line.contains("stage")).unwrap();
        change();
        input.write_all(end_marker).unwrap();
        drop(input);
        assert_says(&said.collect::<String>(), &[&format!("{raster} changed while it was being read")]);
        assert!(!run.wait().unwrap().success() && !lab.has("o.parquet"));
    }
}
