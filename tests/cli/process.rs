//! `process` and its manifests.

use crate::support::Lab;

const JOB: &str = "process --features features.csv --rasters rasters.csv --directory in --overwrite";

fn lab() -> Lab {
    let lab = Lab::new();
    lab.layer("road.gpkg", &["LINESTRING (0.5 0.5, 3.5 0.5)"]);
    lab.shell("mkdir in; mv road.gpkg in");
    lab.raster("in/a.tif", 3857, [0.0, 2.0, 0.0, 2.0, 0.0, -2.0], [2, 1, 3], |band, i, _| (10 * band + i) as u8);
    lab.raster("in/b.tif", 3857, [0.0, 3.0, 0.0, 3.0, 0.0, -3.0], [2, 1, 1], |_, i, _| i as u8);
    lab.write("features.csv", "path,layer,output_path\nroad.gpkg,,\nroad.gpkg,road,other.gpkg\n");
    lab
}

#[test]
fn each_layer_gets_every_grid_and_key() {
    let lab = lab();
    let saved_as = [
        "path,bands,rp,hazard\na.tif,\"1,3\",100,flood\nb.tif,,5,wind\n",
        "\u{feff}Path;Bands;rp;hazard\r\n a.tif ;1,3;100;flood\r\n;;;\r\n\r\nb.tif;1.0;5;wind\r\n",
        "Hazards, second try\n\npath\tbands\trp\thazard\t\na.tif\t1, 3\t100\tflood\t\nb.tif\t\t5\twind",
    ];
    for manifest in saved_as {
        lab.write("rasters.csv", manifest);
        lab.run(JOB);
        let columns =
            ["i_0", "j_0", "i_1", "j_1", "hazard:flood|rp:100_1", "hazard:flood|rp:100_3", "hazard:wind|rp:5"];
        for output in ["in/road.gpkg.processed.parquet", "in/other.gpkg"] {
            assert_eq!(lab.read(output).rows(&columns), ["0 0 0 0 10 30 0", "1 0 0 0 11 31 0", "1 0 1 0 11 31 1"]);
        }
    }
    lab.write("rasters.csv", "path,key\nb.tif,\nb.tif,gust\n");
    lab.run(JOB);
    assert_eq!(lab.read("in/other.gpkg").names[4..], ["i_0", "j_0", "b.tif", "gust"]);
}

#[test]
fn every_path_is_checked_before_any_work() {
    let lab = lab();
    lab.write("rasters.csv", "path\na.tif\nmissing.tif\n");
    lab.refuses(1, JOB, &["rasters.csv, line 3", "missing.tif"]);
    lab.write("rasters.csv", "path,bands\na.tif,1,2\n");
    lab.refuses(1, JOB, &["rasters.csv, line 2", "quotes"]);
    lab.write("rasters.csv", "file\na.tif\n");
    lab.refuses(1, JOB, &["no column named path"]);
    lab.write("rasters.csv", "path\na.tif\n");
    lab.write("features.csv", "path\nroad.gpkg\nmissing.gpkg\n");
    lab.refuses(1, JOB, &["features.csv, line 3", "missing.gpkg"]);
    lab.write("features.csv", "path\nroad.gpkg\nroad.gpkg\n");
    lab.refuses(1, JOB, &["its own output_path"]);
    assert!(!lab.has("in/road.gpkg.processed.parquet"));
}
