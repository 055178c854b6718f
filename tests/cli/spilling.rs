//! Layers that do not fit in `--memory`, and the patches that spare the kernel most of a layer.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::judge::coverage;
use crate::support::random::{between, polygon, ragged_coverage, seeds, star, total_area, union};
use crate::support::{Lab, assert_near, assert_says, square, wkt};

/// A coverage in no order, in which a few features are out of place; and another that is moved against it.
fn layers(seed: u64) -> (Lab, Vec<Geometry>) {
    let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
    let moved =
        |shape: &Geometry, by: f64| shape.transform_xy(|x, y| Ok::<_, geos::Error>((x + by, y + by / 3.0))).unwrap();
    let mut parcels = ragged_coverage(rng, 44);
    rng.shuffle(&mut parcels);
    for parcel in &mut parcels[..8] {
        *parcel = moved(parcel, 0.2);
    }
    parcels
        .extend([Clone::clone(&parcels[99]), star(rng, [200.0, 200.0], [2.0, 14.0, 70.0][seed as usize % 3], 0.3, 20)]);
    lab.layer_of("parcels.gpkg", &parcels);
    lab.layer_of("fields.gpkg", &ragged_coverage(rng, 44).iter().map(|field| moved(field, 13.0)).collect::<Vec<_>>());
    lab.layer_of("regions.gpkg", &regions());
    (lab, parcels)
}

/// Two that share a slanting border. They reach past the parcels on two sides, and stop short on the others.
fn regions() -> [Geometry; 2] {
    [
        "POLYGON ((-9 -9, 190.5 -9, 261.5 425.5, -9 425.5, -9 -9))",
        "POLYGON ((190.5 -9, 433.5 -9, 433.5 425.5, 261.5 425.5, 190.5 -9))",
    ]
    .map(wkt)
}

#[test]
fn the_least_memory_gives_the_same_bits() {
    for seed in seeds(1) {
        let (lab, _) = layers(seed);
        for command in [
            "stitch parcels.gpkg --gap-width 1",
            "flatten parcels.gpkg",
            "extend fields.gpkg --distance 5",
            "match parcels.gpkg regions.gpkg --carry-column id:region",
            "dissolve parcels.gpkg --group-by code --sum id",
            "simplify fields.gpkg --tolerance 1 --round 0.01",
            "borders fields.gpkg --fields id",
            "change parcels.gpkg fields.gpkg --code-column id",
            "overlay parcels.gpkg fields.gpkg --how union",
            "clip parcels.gpkg fields.gpkg",
            "transfer parcels.gpkg fields.gpkg --sum id",
            "split parcels.gpkg fields.gpkg --where 'id < 300'",
        ] {
            let (roomy, issues) = (lab.result(&format!("{command} --memory 2G")), lab.issues());
            assert!(
                lab.result(&format!("{command} --memory 1M --threads 3")) == roomy && lab.issues() == issues,
                "{command}"
            );
        }
    }
}

#[test]
fn a_patch_finds_every_defect_however_far_it_reaches() {
    for seed in seeds(3) {
        let (lab, parcels) = layers(seed);
        let land = union(&parcels).area().unwrap();
        assert_near(total_area(&coverage(&lab.result("stitch parcels.gpkg --snap 0 --gap-width 0"))), land, 1e-11);
        lab.run("stitch out.parquet --check --overwrite --snap 0 --gap-width 0");
        let pieces = lab.result("flatten parcels.gpkg --keep first");
        assert_near(pieces.areas().iter().sum(), land, 1e-11);
        assert_eq!(pieces.numbers("piece_id"), (0..pieces.len()).map(|id| id as f64).collect::<Vec<_>>());
    }
}

#[test]
fn fitting_a_large_layer_fills_each_region_and_spares_its_inner_features() {
    for seed in seeds(2) {
        let (lab, parcels) = layers(seed);
        let rows = lab.result("match parcels.gpkg regions.gpkg --assign many");
        let fitted = coverage(&rows);
        for region in regions() {
            let is_in = |shape: &&Geometry| region.contains(&shape.point_on_surface().unwrap()).unwrap();
            let own: Vec<Geometry> = fitted.iter().filter(is_in).map(Clone::clone).collect();
            assert_near(total_area(&own), region.area().unwrap(), 1e-11);
        }
        let before = rows.numbers("id").into_iter().map(|id| &parcels[id as usize - 1]);
        let spared = before.zip(&fitted).filter(|(before, after)| before.equals(*after).unwrap()).count();
        assert!(2 * spared > parcels.len(), "{spared}");
    }
}

#[test]
fn features_that_lie_apart_are_mended_patch_by_patch() {
    let lab = Lab::new();
    let disc = |x: f64, y: f64| {
        let angles = (0..4000).map(|step| f64::from(step) * std::f64::consts::TAU / 4000.0);
        polygon(angles.map(|angle| [x + angle.cos(), y + angle.sin()]).collect())
    };
    // Pairs that overlap, discs that are alone, and an island that is far from the four walls around it.
    let mut shapes: Vec<Geometry> =
        (0..120).map(|at| disc(f64::from(at / 3 * 9) + [0.0, 1.0, 5.0][at as usize % 3], 0.0)).collect();
    let walls = [[0, 10, 30, 11], [0, 39, 30, 40], [0, 11, 1, 39], [29, 11, 30, 39], [14, 24, 16, 26]];
    shapes.extend(
        walls.map(|wall| wall.map(f64::from)).map(|[left, low, right, high]| wkt(&square(left, low, right, high))),
    );
    lab.layer_of("apart.gpkg", &shapes);
    let land = 40.0 * (union(&shapes[..3]).area().unwrap()) + 120.0;
    assert_near(lab.result("flatten apart.gpkg --keep first").areas().iter().sum(), land, 1e-9);
    assert_near(
        lab.result("stitch apart.gpkg --gap-width all --snap 0").areas().iter().sum(),
        land + 28.0 * 28.0 - 4.0,
        1e-9,
    );
    assert_eq!(lab.issues().text("kind").iter().filter(|kind| **kind == "overlap").count(), 40);
}

#[test]
#[cfg_attr(windows, ignore = "needs ulimit")]
fn a_full_disk_while_spilling_leaves_nothing_behind() {
    let (lab, _) = layers(0);
    let before = lab.listing();
    assert_says(
        &lab.exits(1, "ulimit -f 300; ogrcut stitch parcels.gpkg o.parquet --memory 1M"),
        &["work file", "--tmp-dir"],
    );
    assert_eq!(lab.listing(), before);
}

#[test]
fn a_large_geojson_file_is_read_as_gdal_reads_it() {
    let (lab, _) = layers(0);
    for (name, key) in [("keyed", "id * 3 AS id"), ("plain", "id AS n")] {
        let columns =
            format!("{key}, id / 8.0 AS r, CASE WHEN id % 2 THEN 'é\\\"' || id END AS t, id * 9000000000 AS big, geom");
        lab.shell(&format!("ogr2ogr {name}.geojson parcels.gpkg -sql \"SELECT {columns} FROM parcels\""));
        lab.shell(&format!("ogr2ogr {name}.gpkg {name}.geojson -preserve_fid -lco FID=own_fid"));
        let options = format!("--cell-size 999 --where 'r > 1' --fields {},r,t,big", &key[key.len() - 2..].trim());
        assert!(
            lab.result(&format!("grid {name}.geojson {options}")) == lab.result(&format!("grid {name}.gpkg {options}")),
            "{name}"
        );
    }
}

#[test]
fn a_stored_overlay_covers_what_geos_says_on_either_side_of_its_holes() {
    for seed in seeds(2) {
        let (lab, rng) = (Lab::new(), &mut Rng::with_seed(seed));
        let mut fields = ragged_coverage(rng, 44);
        fields.retain(|field| {
            let middle = field.get_centroid().unwrap();
            (middle.get_x().unwrap() - 200.0).hypot(middle.get_y().unwrap() - 200.0) > 60.0
        });
        let mut place = [100.0, 200.0];
        let step = |number| {
            let stride = if number % 9 == 0 { 150.0 } else { 8.0 };
            place = place.map(|ordinate| (ordinate + between(rng, -stride, stride)).clamp(-40.0, 480.0));
            star(rng, place, 1.0, 0.3, 5)
        };
        let (huts, land): (Vec<Geometry>, _) = ((0..600).map(step).collect(), union(&fields));
        lab.layer_of("fields.gpkg", &fields);
        lab.layer_of("huts.gpkg", &huts);
        let wanted = huts.iter().map(|hut| hut.difference(&land).unwrap().area().unwrap());
        let wanted: Vec<f64> = wanted.filter(|&area| area > 1e-12).collect();
        let rests = lab.result("overlay huts.gpkg fields.gpkg --how difference --memory 1M").areas();
        assert_eq!(rests.len(), wanted.len(), "seed {seed}");
        rests.into_iter().zip(wanted).for_each(|(got, wanted)| assert_near(got, wanted, 1e-6));
    }
}
