//! What a release of boundaries needs: nested levels, one TopoJSON file, a crosswalk and a report.

use fastrand::Rng;
use geos::Geom;

use crate::support::judge::coverage;
use crate::support::random::{ragged_coverage, seeds, spell, total_length, union};
use crate::support::{Lab, assert_near, assert_says, square};

/// `levels.gpkg`, with units, the regions that they make, and the borders of the units.
fn levels(lab: &Lab, seed: u64) {
    let units = ragged_coverage(&mut Rng::with_seed(seed), 4);
    let regions: Vec<&str> = (0..units.len()).map(|at| ["north", "south", "west"][3 * at / units.len()]).collect();
    lab.layer_in("a.gpkg", Some(3857), &units.iter().map(|unit| unit.to_wkt().unwrap()).collect::<Vec<_>>(), &regions);
    for (command, layer) in [("convert", "units"), ("dissolve --group-by code", "regions"), ("borders", "lines")] {
        lab.run(&format!("{command} a.gpkg levels.gpkg --output-layer {layer} --overwrite"));
    }
}

#[test]
fn levels_still_nest_once_simplified() {
    for seed in seeds(3) {
        let lab = Lab::new();
        levels(&lab, seed);
        for (output, flags) in [("light.gpkg", "--tolerance 1.5"), ("light.topojson", "--keep 40% --round 0.25")] {
            assert_says(&lab.run(&format!("simplify levels.gpkg {output} --all-layers {flags}")), &[" simplified, "]);
            let [units, regions, lines] =
                ["units", "regions", "lines"].map(|layer| lab.result(&format!("convert {output} -l {layer}")));
            let shapes = coverage(&units);
            for (name, region) in regions.text("code").into_iter().zip(coverage(&regions)) {
                let own = shapes.iter().zip(units.text("code")).filter(|(_, code)| *code == name);
                let own: Vec<_> = own.map(|(shape, _)| Geom::clone(shape).unwrap()).collect();
                assert!(union(&own).equals(&region).unwrap(), "seed {seed}, {output}");
            }
            let edges = union(&shapes.iter().map(|shape| shape.boundary().unwrap()).collect::<Vec<_>>());
            assert!(edges.equals(&union(&lines.shapes())).unwrap(), "seed {seed}, {output}");
            assert!(total_length(&lines.shapes()) < total_length(&lab.read("levels.gpkg:lines").shapes()));
        }
        let topology: serde_json::Value = serde_json::from_slice(&lab.bytes("light.topojson")).unwrap();
        assert_eq!(topology["transform"]["scale"], serde_json::json!([0.25, 0.25]));
        lab.run("convert light.topojson alone.topojson -l units");
        let alone: serde_json::Value = serde_json::from_slice(&lab.bytes("alone.topojson")).unwrap();
        let edges = |topology: &serde_json::Value| -> usize {
            topology["arcs"].as_array().unwrap().iter().map(|arc| arc.as_array().unwrap().len() - 1).sum()
        };
        assert_eq!(edges(&topology), edges(&alone), "the other layers add no edge");
        assert_eq!(lab.read("light.topojson:units").areas(), lab.result("convert alone.topojson").areas());
    }
}

#[test]
fn a_redrawn_border_is_no_change_and_weights_add_up() {
    let lab = Lab::new();
    let old = [square(0.0, 0.0, 0.001, 0.001), square(0.01, 0.0, 0.1, 0.1), square(1.0, 0.0, 2.0, 1.0)];
    let new = [
        square(0.0, 0.0, 0.0014, 0.001),
        square(0.01, 0.0, 0.1005, 0.1),
        square(1.0, 0.0, 1.2, 1.0),
        square(1.2, 0.0, 1.8, 1.0),
    ];
    lab.layer_in("old.gpkg", Some(4326), &old, &["a", "b", "c"]);
    lab.layer_in("new.gpkg", Some(4326), &new, &["", "b", "d", "e"]);
    let links = lab.result("change old.gpkg new.gpkg --name-column code --tolerance 50m");
    assert_eq!(links.text("change"), ["unchanged", "modified", "split", "split"]);
    links
        .numbers("weight")
        .into_iter()
        .zip([1.0, 1.0, 0.25, 0.75])
        .for_each(|(got, wanted)| assert_near(got, wanted, 1e-9));
}

#[test]
fn the_summary_gives_the_land_gained_and_lost() {
    let lab = Lab::new();
    lab.layer_in("units.gpkg", Some(32631), &[square(680_000.0, 0.0, 682_000.0, 2000.0)], &[]);
    lab.layer_in("outline.gpkg", Some(32631), &[square(680_100.0, 0.0, 682_200.0, 2000.0)], &[]);
    assert_says(&lab.run("match units.gpkg outline.gpkg"), &["1 fitted", "0.400 km² gained, 0.200 km² lost"]);
}

#[test]
fn a_report_stays_small_and_says_what_it_leaves_out() {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(1));
    let line = |_| {
        format!(
            "\"LINESTRING ({})\",{}\n",
            spell((0..30).map(|_| [rng.u16(..).into(), rng.u16(..).into()])),
            "<>".repeat(150)
        )
    };
    lab.write("a.csv", format!("wkt,code\n{}", (0..16_000).map(line).collect::<String>()));
    lab.write("b.csv", "code,value\nx,1\n");
    lab.run("join a.csv b.csv o.parquet --on code --label-column code --report page.html");
    let page = String::from_utf8(lab.bytes("page.html")).unwrap();
    assert!(page.len() < 10_000_000 && !page.contains("<><>"));
    assert_says(
        &page.replace(|letter: char| letter.is_ascii_digit(), ""),
        &["the map leaves out the last", "most important of , rows"],
    );
    lab.refuses(1, "convert a.csv p.parquet --report page.html", &["page.html", "--overwrite"]);
}

#[test]
fn lines_go_where_rounding_takes_their_polygon_and_no_layer_is_lost() {
    let lab = Lab::new();
    lab.layer_in("a.gpkg", Some(3857), &["POLYGON ((0 0, 9 0, 9 4, 30 4, 30 4.2, 9 4.2, 9 9, 0 9, 0 0))"], &[]);
    lab.run("convert a.gpkg levels.gpkg --output-layer units");
    lab.run("borders a.gpkg levels.gpkg --output-layer lines");
    lab.run("simplify levels.gpkg web.topojson --all-layers --round 1");
    assert_eq!(total_length(&lab.result("convert web.topojson -l lines").shapes()), 36.0);
    lab.refuses(1, "convert a.gpkg web.topojson --overwrite", &["would lose its layers"]);
    lab.run("simplify levels.gpkg web.topojson --all-layers --round 1 --overwrite");
}
