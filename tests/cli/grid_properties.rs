//! Seeded properties of `grid`: each cell against GEOS's own intersection.

use std::collections::HashMap;

use fastrand::Rng;
use geos::{Geom, Geometry};

use crate::support::random::{between, blocky, comb, holed_star, on_halves, polygon, total_length, union, wander};
use crate::support::{Lab, assert_near};

const SIZE: i32 = 8;
/// Upright, south-up, cells of a tenth, origin in the millions, rotated, and rotated far from the origin.
const GRIDS: [[f64; 6]; 6] = [
    [1.0, 0.0, 0.0, 0.0, -1.0, 8.0],
    [2.0, 0.0, -3.0, 0.0, 0.5, 1.0],
    [0.1, 0.0, 0.3, 0.0, -0.1, 0.7],
    [30.0, 0.0, 4_321_987.3, 0.0, -30.0, 7_654_321.9],
    [0.8, -0.6, 1.0, 0.6, 0.8, 2.0],
    [8.7, 5.0, 2_500_000.1, 5.0, -8.7, 6_000_000.7],
];

/// From cell space, shifted so that shapes also reach outside the grid, to the world.
fn placed(shape: &Geometry, [a, b, c, d, e, f]: [f64; 6], shift: f64) -> Geometry {
    shape
        .transform_xy(|u, v| {
            Ok::<_, geos::Error>((a * (u - shift) + b * (v - shift) + c, d * (u - shift) + e * (v - shift) + f))
        })
        .unwrap()
}

fn cell(i: i32, j: i32) -> Geometry {
    polygon([[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]].map(|corner| corner.map(f64::from)).to_vec())
}

/// The pieces of each feature in each cell.
fn cut(lab: &Lab, shapes: &[Geometry], grid: [f64; 6]) -> HashMap<(usize, i32, i32), Vec<Geometry>> {
    lab.layer_of("input.gpkg", &shapes.iter().map(|shape| placed(shape, grid, 1.0)).collect::<Vec<_>>());
    let result = lab.result(&format!(
        "grid input.gpkg --width {SIZE} --height {SIZE} --transform {}",
        grid.map(|term| term.to_string()).join(" ")
    ));
    let [ids, columns, rows] = ["id", "index_i", "index_j"].map(|column| result.numbers(column));
    let mut pieces = HashMap::<_, Vec<_>>::new();
    for (at, piece) in result.shapes().into_iter().enumerate() {
        assert_eq!(piece.get_num_geometries().unwrap(), 1);
        pieces.entry((ids[at] as usize - 1, columns[at] as i32, rows[at] as i32)).or_default().push(piece);
    }
    pieces
}

#[test]
fn each_cell_of_a_polygon_is_what_geos_gives() {
    for (grid, seed) in GRIDS.into_iter().zip(0..) {
        let lab = Lab::new();
        let rng = &mut Rng::with_seed(seed);
        let cell_area = (grid[0] * grid[4] - grid[1] * grid[3]).abs();
        let shape = |at| match at % 8 {
            0 => comb(rng, 10.0),
            1 | 2 => holed_star(rng, 10.0, 4.0),
            3 => holed_star(rng, 10.0, 0.7),
            _ => blocky(rng, 8),
        };
        let shapes: Vec<_> = (0..96).map(shape).collect();
        let pieces = cut(&lab, &shapes, grid);
        for (at, shape) in shapes.iter().enumerate() {
            let mut inside = 0.0;
            for (i, j) in (0..SIZE * SIZE).map(|number| (number % SIZE, number / SIZE)) {
                // In cell space the shapes are exact, so that GEOS leaves no slivers of its own.
                let wanted = crate::support::random::polygons_of(&shape.intersection(&cell(i + 1, j + 1)).unwrap());
                let ours = pieces.get(&(at, i, j)).map_or(&[][..], Vec::as_slice);
                let area: f64 = ours.iter().map(|piece| piece.area().unwrap() / cell_area).sum();
                let place = format!("grid {seed}, cell {i} {j} of {}", shape.to_wkt().unwrap());
                assert!((area - wanted.area().unwrap()).abs() < 1e-8, "{place}");
                assert_eq!(ours.is_empty(), wanted.is_empty().unwrap(), "{place}");
                assert!(seed > 1 || ours.len() == wanted.get_num_geometries().unwrap(), "{place}");
                assert!(
                    ours.iter().all(|piece| placed(&wanted.buffer(1e-7, 1).unwrap(), grid, 1.0).covers(piece).unwrap()),
                    "{place}"
                );
                inside += area;
            }
            let outside = pieces.get(&(at, -1, -1)).map_or(0.0, |pieces| union(pieces).area().unwrap() / cell_area);
            assert_near(inside + outside, shape.area().unwrap(), 1e-8);
        }
    }
}

#[test]
fn each_piece_of_a_line_is_in_its_cell_and_they_sum_to_it() {
    for (grid, seed) in GRIDS.into_iter().zip(10..) {
        let lab = Lab::new();
        let rng = &mut Rng::with_seed(seed);
        let shapes: Vec<_> = (0..200)
            .map(|at| {
                wander(
                    rng,
                    |rng| if at % 2 == 0 { on_halves(rng, 10) } else { [0, 1].map(|_| between(rng, 0.0, 10.0)) },
                )
            })
            .collect();
        let pieces = cut(&lab, &shapes, grid);
        let mut lengths = vec![0.0; shapes.len()];
        for (&(at, i, j), pieces) in &pieces {
            lengths[at] += total_length(pieces);
            assert!(pieces.iter().all(|piece| piece.length().unwrap() > 1e-6 * grid[0]));
            assert!(
                i < 0
                    || pieces
                        .iter()
                        .all(|piece| placed(&cell(i, j).buffer(1e-8, 1).unwrap(), grid, 0.0).covers(piece).unwrap())
            );
            if at % 2 == 1 && i >= 0 {
                assert_near(
                    total_length(pieces),
                    placed(&shapes[at].intersection(&cell(i + 1, j + 1)).unwrap(), grid, 1.0).length().unwrap(),
                    1e-6,
                );
            }
        }
        for (shape, length) in shapes.iter().zip(lengths) {
            assert_near(length, placed(shape, grid, 1.0).length().unwrap(), 1e-9);
        }
    }
}

#[test]
fn output_is_the_same_however_the_work_is_divided() {
    let lab = Lab::new();
    let rng = &mut Rng::with_seed(20);
    lab.layer_of("input.gpkg", &(0..60).map(|_| holed_star(rng, 50.0, 9.0)).collect::<Vec<_>>());
    let plain = lab.result("grid input.gpkg --cell-size 0.5 --threads 1");
    assert!(lab.result("grid input.gpkg --cell-size 0.5 --threads 8 --batch-rows 3 --memory 1M") == plain);
    lab.shell("for k in 1 2 3; do ogrcut grid input.gpkg parts --cell-size 0.5 --part $k/3; done");
    let parts = [1, 2, 3].map(|number| lab.read(&format!("parts/part-{number}.parquet")));
    let columns = ["id", "parent", "split", "index_i", "index_j"];
    assert_eq!(parts.iter().flat_map(|part| part.rows(&columns)).collect::<Vec<_>>(), plain.rows(&columns));
    assert!(parts.iter().flat_map(|part| &part.wkb).eq(&plain.wkb));
}
