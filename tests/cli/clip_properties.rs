//! Seeded properties of `clip`.

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::random::{
    between, blocky, holed_star, on_halves, polygon, polygons_of, star, total_area, total_length, union, wander,
};
use crate::support::{Lab, assert_near, square, wkt};

/// A ragged coast with lakes and islands, and a straight border that runs for a very long way.
fn country(rng: &mut Rng) -> Geometry {
    let mut land = star(rng, [50.0, 50.0], 45.0, 0.08, 6000)
        .union(&polygon(vec![[50.0, 40.0], [9e5, 31.7], [50.0, 55.0]]))
        .unwrap();
    for _ in 0..60 {
        land = land.sym_difference(&holed_star(rng, 100.0, 2.0)).unwrap();
    }
    polygons_of(&land)
}

/// With this many features, most are settled by a coarse map of the overlay. Fewer at a time are settled one by one.
#[test]
fn a_great_many_small_features_get_what_they_get_in_smaller_lots() {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(4);
    let mut zones: Vec<Geometry> = (0..12).map(|_| holed_star(rng, 100.0, 25.0)).collect();
    zones.extend([polygon(vec![[-9e5, -9e5], [9e5, 9e5], [9e5, 8.9e5]]), wkt(&square(10.0, 10.0, 30.0, 30.0))]);
    lab.layer_of("zones.gpkg", &zones);
    let mut row = |at: usize| {
        let [x, y] = if at.is_multiple_of(9) { on_halves(rng, 100) } else { [0, 1].map(|_| between(rng, 0.0, 100.0)) };
        format!("{},\"LINESTRING ({x} {y}, {} {})\"\n", at % 2, x + 0.1, y + 0.05)
    };
    lab.write("bits.csv", format!("lot,WKT\n{}", (0..60_000).map(&mut row).collect::<String>()));
    let clipped =
        |filter: &str| lab.result(&format!("clip bits.csv zones.gpkg --assign all --carry-column id {filter}"));
    let all = clipped("");
    let lots = ["0", "1"].map(|lot| clipped(&format!("--where \"lot = '{lot}'\"")));
    for (lot, wanted) in ["0", "1"].into_iter().zip(lots) {
        let rows = all.text("lot").into_iter().zip(all.text("id").into_iter().zip(&all.wkb));
        assert!(
            rows.filter(|(own, _)| *own == lot).map(|(_, row)| row).eq(wanted.text("id").into_iter().zip(&wanted.wkb))
        );
    }
}

#[test]
fn windowed_equals_direct_vertex_for_vertex() {
    for seed in 0..3 {
        let lab = Lab::new();
        let rng = &mut Rng::with_seed(seed);
        let overlay = country(rng);
        let mut inputs: Vec<Geometry> = (0..120).map(|_| holed_star(rng, 110.0, 7.0)).collect();
        // These share stretches of the overlay's own edges, from inside and from outside.
        for at in 0..30 {
            let shape = if at % 2 == 0 { inputs[at].intersection(&overlay) } else { inputs[at].difference(&overlay) };
            inputs.push(polygons_of(&shape.unwrap().union(&holed_star(rng, 100.0, 3.0)).unwrap()));
        }
        lab.layer_of("input.gpkg", &inputs);
        lab.layer_of("overlay.gpkg", std::slice::from_ref(&overlay));
        for (flags, erase) in [("--assign all", false), ("--erase", true)] {
            for (at, pieces) in
                lab.result(&format!("clip input.gpkg overlay.gpkg {flags}")).by_id(inputs.len()).iter().enumerate()
            {
                let mut direct = polygons_of(
                    &if erase { inputs[at].difference(&overlay) } else { inputs[at].intersection(&overlay) }.unwrap(),
                );
                if erase {
                    let parts =
                        (0..direct.get_num_geometries().unwrap()).map(|part| direct.get_geometry_n(part).unwrap());
                    let no_slivers = parts
                        .filter(|part| part.area().unwrap() > 1e-12 * part.length().unwrap())
                        .map(|part| part.clone().unwrap());
                    direct = polygons_of(&Geometry::create_multipolygon(no_slivers.collect()).unwrap());
                }
                let ours = polygons_of(pieces.first().unwrap_or(&wkt("POLYGON EMPTY")));
                assert!(
                    ours.equals_exact(&direct, 0.0).unwrap(),
                    "seed {seed}, {flags}, feature {at}:\n{}\n{}",
                    ours.to_wkt().unwrap(),
                    direct.to_wkt().unwrap()
                );
            }
        }
    }
}

#[test]
fn union_and_erase_sum_to_the_input() {
    for seed in 0..4 {
        let lab = Lab::new();
        let rng = &mut Rng::with_seed(seed);
        let area = |rng: &mut Rng| if seed % 2 == 0 { blocky(rng, 12) } else { holed_star(rng, 12.0, 3.0) };
        let overlays: Vec<_> = (0..6).map(|_| area(rng)).collect();
        let inputs: Vec<_> =
            (0..160).map(|at| if at < 80 { area(rng) } else { wander(rng, |rng| on_halves(rng, 12)) }).collect();
        lab.layer_of("input.gpkg", &inputs);
        lab.layer_of("overlay.gpkg", &overlays);
        let [inside, outside] = ["--assign union", "--erase"]
            .map(|flags| lab.result(&format!("clip input.gpkg overlay.gpkg {flags}")).by_id(160));
        let mask = union(&overlays);
        for (at, input) in inputs.iter().enumerate() {
            if at < 80 {
                assert_near(total_area(&inside[at]) + total_area(&outside[at]), input.area().unwrap(), 1e-10);
                assert_near(total_area(&inside[at]), input.intersection(&mask).unwrap().area().unwrap(), 1e-9);
            } else {
                assert_near(total_length(&inside[at]) + total_length(&outside[at]), input.length().unwrap(), 1e-10);
                assert!(inside[at].iter().all(|line| mask.buffer(1e-9, 2).unwrap().covers(line).unwrap()));
                assert!(
                    outside[at].iter().all(|line| line
                        .intersection(&mask.buffer(-1e-9, 2).unwrap())
                        .unwrap()
                        .is_empty()
                        .unwrap())
                );
            }
        }
    }
}

#[test]
fn touching_is_told_from_overlapping_as_geos_tells_it() {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(4);
    let [inputs, overlays] = [150, 30].map(|count| (0..count).map(|_| blocky(rng, 9)).collect::<Vec<_>>());
    // Each of these has a whole boundary in common with an overlay feature.
    let rests = overlays.iter().map(|overlay| wkt(&square(-5.0, -5.0, 20.0, 20.0)).difference(overlay).unwrap());
    let inputs: Vec<_> =
        inputs.into_iter().chain(rests).chain(overlays.iter().map(|overlay| overlay.reverse().unwrap())).collect();
    lab.layer_of("input.gpkg", &inputs);
    lab.layer_of("overlay.gpkg", &overlays);
    for (input, pieces) in
        inputs.iter().zip(lab.result("clip input.gpkg overlay.gpkg --assign all").by_id(inputs.len()))
    {
        let wanted = overlays
            .iter()
            .map(|overlay| input.intersection(overlay).unwrap().area().unwrap())
            .filter(|&area| area > 0.0);
        assert_eq!(pieces.len(), wanted.clone().count());
        for (piece, area) in pieces.iter().zip(wanted) {
            assert_near(piece.area().unwrap(), area, 1e-12);
        }
    }
}

/// Voronoi cells that cover the box from -10 to 40.
fn coverage(rng: &mut Rng, count: usize) -> Vec<Geometry> {
    let sites: Vec<_> =
        (0..count).map(|_| wkt(&format!("POINT ({} {})", between(rng, 0.0, 30.0), between(rng, 0.0, 30.0)))).collect();
    let cells = Geometry::create_multipoint(sites)
        .unwrap()
        .voronoi(Some(&wkt(&square(-10.0, -10.0, 40.0, 40.0))), 0.0, false)
        .unwrap();
    (0..count).map(|at| Geom::clone(&cells.get_geometry_n(at).unwrap()).unwrap()).collect()
}

#[test]
fn all_over_a_coverage_conserves_area_and_many_takes_the_largest() {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(5);
    let mut inputs: Vec<_> = (0..200).map(|_| holed_star(rng, 30.0, 3.0)).collect();
    // Large enough to change places with the overlay's features.
    inputs.push(star(rng, [15.0, 15.0], 14.0, 0.05, 9000));
    lab.layer_of("input.gpkg", &inputs);
    lab.layer_of("overlay.gpkg", &coverage(rng, 60));
    let [all, many] = ["all", "many"]
        .map(|mode| lab.result(&format!("clip input.gpkg overlay.gpkg --assign {mode}")).by_id(inputs.len()));
    for (at, input) in inputs.iter().enumerate() {
        assert_near(total_area(&all[at]), input.area().unwrap(), 1e-10);
        assert_near(total_area(&many[at]), all[at].iter().map(|piece| piece.area().unwrap()).fold(0.0, f64::max), 1e-6);
    }
}

#[test]
fn output_is_the_same_however_the_work_is_divided() {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(6);
    lab.layer_of("input.gpkg", &coverage(rng, 150));
    lab.layer_of("overlay.gpkg", &(0..6).map(|_| holed_star(rng, 30.0, 12.0)).collect::<Vec<_>>());
    for mode in ["--assign one", "--assign many --original input.gpkg", "--assign all", "--assign union", "--erase"] {
        let outcome = |flags: &str| (lab.result(&format!("clip input.gpkg overlay.gpkg {mode} {flags}")), lab.issues());
        let plain = outcome("--threads 1");
        for flags in ["--threads 8", "--batch-rows 7 --memory 2M", "--isolate"] {
            assert!(outcome(flags) == plain, "{mode} {flags}");
        }
    }
}

#[test]
fn invalid_polygons_are_those_that_geos_finds() {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(7);
    let ring = |rng: &mut Rng| {
        let [x, y] = on_halves(rng, 3);
        let mut corners = (0..rng.usize(3..5)).map(|_| on_halves(rng, 1)).collect::<Vec<_>>();
        corners.push(corners[0]);
        format!(
            "({})",
            crate::support::random::spell(corners.iter().map(|corner| [x + 2.0 * corner[0], y + 2.0 * corner[1]]))
        )
    };
    let shell = "(0 0, 5 0, 5 5, 0 5, 0 0)";
    let shapes: Vec<String> = (0..12_000)
        .map(|at| match at % 4 {
            0 => format!("POLYGON ({shell}, {}, {})", ring(rng), ring(rng)),
            1 => format!("MULTIPOLYGON (({}), ({}))", ring(rng), ring(rng)),
            2 => format!("MULTIPOLYGON (({shell}, (0 2, 3 0, 4.5 3, 2 4.5, 0 2)), ({}))", ring(rng)),
            _ => format!("POLYGON ({shell}, {})", ring(rng)),
        })
        .collect();
    lab.layer("input.gpkg", &shapes);
    lab.layer("overlay.gpkg", &[square(-1.0, -1.0, 9.0, 9.0)]);
    lab.result("clip input.gpkg overlay.gpkg --assign union").shapes();
    let invalid: Vec<f64> = shapes
        .iter()
        .zip(1..)
        .filter(|(shape, _)| !wkt(shape).is_valid().unwrap())
        .map(|(_, id)| f64::from(id))
        .collect();
    assert!((1000..11_000).contains(&invalid.len()));
    assert_eq!(lab.issues().numbers("unit_a"), invalid);
}
