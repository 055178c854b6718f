//! Judging a coverage by brute force and GEOS, with nothing from ogrcut's kernel.

use std::collections::HashMap;

use geos::{Geom, Geometry};

use super::Table;

type Xy = [f64; 2];

/// Each ring of a geometry, with its inside on the left.
pub fn rings(shape: &Geometry) -> Vec<Vec<Xy>> {
    let mut rings = Vec::new();
    for part in (0..shape.get_num_geometries().unwrap()).map(|at| shape.get_geometry_n(at).unwrap()) {
        let holes = (0..part.get_num_interior_rings().unwrap()).map(|at| part.get_interior_ring_n(at).unwrap());
        for (at, ring) in [part.get_exterior_ring().unwrap()].into_iter().chain(holes).enumerate() {
            let sequence = ring.get_coord_seq().unwrap();
            let mut points: Vec<Xy> = sequence.as_buffer(Some(geos::CoordType::XY)).unwrap().as_chunks().0.to_vec();
            points.dedup();
            if sequence.is_ccw().unwrap() != (at == 0) {
                points.reverse();
            }
            rings.push(points);
        }
    }
    rings
}

fn side(a: Xy, b: Xy, c: Xy) -> f64 {
    let coord = |[x, y]: Xy| robust::Coord { x, y };
    robust::orient2d(coord(a), coord(b), coord(c))
}

/// Whether two edges have a point in common that is not an end of both.
fn clash([a, b]: [Xy; 2], [c, d]: [Xy; 2]) -> bool {
    let is_within = |[from, to]: [Xy; 2], point: Xy| {
        side(from, to, point) == 0.0 && ((from < point && point < to) || (to < point && point < from))
    };
    let straddles = |p: f64, q: f64| (p < 0.0 && q > 0.0) || (p > 0.0 && q < 0.0);
    (straddles(side(a, b, c), side(a, b, d)) && straddles(side(c, d, a), side(c, d, b)))
        || [c, d].iter().any(|&end| is_within([a, b], end))
        || [a, b].iter().any(|&end| is_within([c, d], end))
}

/// The shapes of a result, which must be valid, share their borders vertex for vertex, and not overlap.
#[track_caller]
pub fn coverage(result: &Table) -> Vec<Geometry> {
    let shapes = result.shapes();
    let mut edges: Vec<([Xy; 2], usize)> = Vec::new();
    let mut owners = HashMap::new();
    for (row, shape) in shapes.iter().enumerate() {
        for ring in rings(shape) {
            for edge in ring.windows(2).map(|edge| [edge[0], edge[1]]) {
                let other = owners.insert(edge.map(|end| end.map(|ordinate| (ordinate + 0.0).to_bits())), row);
                assert_eq!(other, None, "row {row} and another are on the same side of {edge:?}");
                edges.push((if edge[0] < edge[1] { edge } else { [edge[1], edge[0]] }, row));
            }
        }
    }
    edges.sort_by(|a, b| a.0[0][0].total_cmp(&b.0[0][0]));
    for (at, &(edge, row)) in edges.iter().enumerate() {
        for &(other, other_row) in edges[at + 1..].iter().take_while(|(other, _)| other[0][0] <= edge[1][0]) {
            assert!(
                row == other_row || !clash(edge, other),
                "rows {row} and {other_row} meet within {edge:?} or {other:?}"
            );
        }
    }
    // With no edges crossing, an overlap has a vertex of one shape inside another.
    for (row, shape) in shapes.iter().enumerate() {
        let prepared = shape.to_prepared_geom().unwrap();
        for other in shapes.iter().filter(|other| !std::ptr::eq(*other, shape) && prepared.intersects(*other).unwrap())
        {
            assert!(
                !rings(other).concat().iter().any(|&xy| prepared.contains(&point(xy)).unwrap()),
                "row {row} is overlapped"
            );
        }
    }
    shapes
}

pub fn point([x, y]: Xy) -> Geometry {
    Geometry::create_point(geos::CoordSeq::new_from_vec(&[[x, y]]).unwrap()).unwrap()
}

/// The edges of a coverage that have no twin. They outline its union.
pub fn outer_edges(shapes: &[Geometry]) -> Vec<[Xy; 2]> {
    let edges: Vec<[Xy; 2]> = shapes
        .iter()
        .flat_map(rings)
        .flat_map(|ring| ring.windows(2).map(|edge| [edge[0], edge[1]]).collect::<Vec<_>>())
        .collect();
    let key = |edge: [Xy; 2]| edge.map(|end| end.map(|ordinate| (ordinate + 0.0).to_bits()));
    let all: std::collections::HashSet<_> = edges.iter().map(|&edge| key(edge)).collect();
    edges.into_iter().filter(|&[from, to]| !all.contains(&key([to, from]))).collect()
}

/// Checks that no vertex of a grown shape, or middle of an edge, is nearer another original by more than `precision`.
#[track_caller]
pub fn assert_nearest(grown: &[Geometry], originals: &[Geometry], precision: f64) {
    for (row, shape) in grown.iter().enumerate() {
        let points = rings(shape).concat();
        for edge in points.windows(2).step_by(points.len().div_ceil(150)) {
            let middle = [0, 1].map(|axis| (edge[0][axis] + edge[1][axis]) / 2.0);
            for probe in
                [point(edge[0]), point(middle)].iter().filter(|probe| shape.distance(*probe).unwrap() < precision / 1e3)
            {
                let own = originals[row].distance(probe).unwrap();
                if own > precision {
                    let least = originals.iter().map(|original| original.distance(probe).unwrap()).fold(own, f64::min);
                    assert!(
                        own - least <= precision,
                        "row {row} has {edge:?}, which is {} nearer another",
                        own - least
                    );
                }
            }
        }
    }
}
