//! Seeded shapes, and GEOS helpers to judge results by.

use std::f64::consts::TAU;

use fastrand::Rng;
use geos::{Geom, Geometry, GeometryTypes};

use super::{square, wkt};

pub fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + rng.f64() * (high - low)
}

pub fn spell(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    points.into_iter().map(|[x, y]| format!("{x} {y}")).collect::<Vec<_>>().join(", ")
}

pub fn polygon(mut ring: Vec<[f64; 2]>) -> Geometry {
    ring.push(ring[0]);
    wkt(&format!("POLYGON (({}))", spell(ring)))
}

/// A ragged polygon around `centre`.
pub fn star(rng: &mut Rng, [x, y]: [f64; 2], radius: f64, raggedness: f64, vertices: usize) -> Geometry {
    let vertex = |step| {
        let angle = TAU * step as f64 / vertices as f64;
        let reach = radius * (1.0 - raggedness * rng.f64());
        [x + reach * angle.cos(), y + reach * angle.sin()]
    };
    polygon((0..vertices).map(vertex).collect())
}

/// A star with holes, somewhere between 0 and `span`.
pub fn holed_star(rng: &mut Rng, span: f64, radius: f64) -> Geometry {
    let centre = [between(rng, 0.0, span), between(rng, 0.0, span)];
    let vertices = rng.usize(4..40);
    (0..rng.usize(0..3)).fold(star(rng, centre, radius, 0.6, vertices), |shape, _| {
        let near = centre.map(|ordinate| ordinate + between(rng, -0.3, 0.3) * radius);
        shape.difference(&star(rng, near, radius * 0.15, 0.5, 6)).unwrap()
    })
}

/// A point of the lattice of halves, from 0 to `span`.
pub fn on_halves(rng: &mut Rng, span: u32) -> [f64; 2] {
    [0, 1].map(|_| f64::from(rng.u32(0..=2 * span)) / 2.0)
}

/// Boxes and right triangles on the lattice of halves, added and taken away: full of shared edges and touching corners.
pub fn blocky(rng: &mut Rng, span: u32) -> Geometry {
    let tile = |rng: &mut Rng| {
        let [x, y] = on_halves(rng, span);
        let side = f64::from(rng.u32(1..7)) / 2.0;
        match rng.u8(0..4) {
            0 => polygon(vec![[x, y], [x + side, y], [x, y + side]]),
            1 => polygon(vec![[x - side / 2.0, y], [x, y - side / 2.0], [x + side / 2.0, y], [x, y + side / 2.0]]),
            _ => wkt(&square(x, y, x + side, y + f64::from(rng.u32(1..9)) / 2.0)),
        }
    };
    let added = (0..rng.usize(0..9)).fold(tile(rng), |shape, _| shape.union(&tile(rng)).unwrap());
    (0..rng.usize(0..4)).fold(added, |shape, _| {
        Some(shape.difference(&tile(rng)).unwrap()).filter(|rest| !rest.is_empty().unwrap()).unwrap_or(shape)
    })
}

/// Thin teeth on a slanted back.
pub fn comb(rng: &mut Rng, span: f64) -> Geometry {
    let mut ring = vec![[span, between(rng, -1.0, 0.0)], [0.0, between(rng, -1.0, 0.0)]];
    let mut x = 0.0;
    while x < span - 0.5 {
        let width = between(rng, 0.01, 0.2);
        let height = between(rng, 1.0, span);
        ring.extend([[x, height], [x + width, height], [x + width, 0.3], [x + 2.0 * width, 0.3]]);
        x += 2.0 * width;
    }
    polygon(ring)
}

/// A line that may cross and retrace itself.
pub fn wander(rng: &mut Rng, mut point: impl FnMut(&mut Rng) -> [f64; 2]) -> Geometry {
    let mut points: Vec<_> = (0..rng.usize(2..8)).map(|_| point(rng)).collect();
    points.push([points[0][0] + 1.0, points[0][1]]);
    wkt(&format!("LINESTRING ({})", spell(points)))
}

/// The polygons of any geometry, as a MultiPolygon in GEOS's normal form.
pub fn polygons_of(shape: &Geometry) -> Geometry {
    let members =
        (0..shape.get_num_geometries().unwrap()).map(|at| Geom::clone(&shape.get_geometry_n(at).unwrap()).unwrap());
    let is_polygon =
        |member: &Geometry| member.geometry_type().unwrap() == GeometryTypes::Polygon && !member.is_empty().unwrap();
    let mut polygons = Geometry::create_multipolygon(members.filter(is_polygon).collect()).unwrap();
    polygons.normalize().unwrap();
    polygons
}

pub fn union(shapes: &[Geometry]) -> Geometry {
    Geometry::create_geometry_collection(shapes.iter().map(|shape| Geom::clone(shape).unwrap()).collect())
        .unwrap()
        .unary_union()
        .unwrap()
}

pub fn total_area(shapes: &[Geometry]) -> f64 {
    shapes.iter().map(|shape| shape.area().unwrap()).sum()
}

pub fn total_length(shapes: &[Geometry]) -> f64 {
    shapes.iter().map(|shape| shape.length().unwrap()).sum()
}

/// A position moved by up to two units in the last place on each axis.
pub fn nudged(rng: &mut Rng, position: [f64; 2]) -> [f64; 2] {
    position.map(|ordinate| ordinate + f64::from(rng.i32(-2..=2)) * f64::EPSILON * ordinate.abs().max(1.0))
}

/// The seeds of each test. `OGRCUT_SEEDS=1000` makes a longer search.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("OGRCUT_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// A warped lattice of cells ten units wide, with vertices along their sides. `shift` then moves each vertex of each cell.
pub fn cells(rng: &mut Rng, side: usize, mut shift: impl FnMut(&mut Rng, [f64; 2]) -> [f64; 2]) -> Vec<Geometry> {
    let warp = if rng.bool() { 3.0 } else { 0.0 };
    let mut corner = |i: usize, j: usize| [i, j].map(|index| 10.0 * index as f64 + between(rng, -warp, warp));
    let corners: Vec<Vec<[f64; 2]>> = (0..=side).map(|i| (0..=side).map(|j| corner(i, j)).collect()).collect();
    let mut cells = Vec::new();
    for (i, j) in (0..side * side).map(|at| (at / side, at % side)) {
        let around = [corners[i][j], corners[i + 1][j], corners[i + 1][j + 1], corners[i][j + 1], corners[i][j]];
        let mut ring = Vec::new();
        for edge in around.windows(2) {
            let steps = rng.u32(1..4);
            for t in (0..steps).map(|step| f64::from(step) / f64::from(steps)) {
                ring.push(shift(rng, [0, 1].map(|axis| edge[0][axis] + t * (edge[1][axis] - edge[0][axis]))));
            }
        }
        cells.push(polygon(ring));
    }
    cells
}

pub fn jittered(rng: &mut Rng, side: usize, jitter: f64) -> Vec<Geometry> {
    cells(rng, side, |rng, xy| {
        if jitter == 0.0 { nudged(rng, xy) } else { xy.map(|ordinate| ordinate + between(rng, -jitter, jitter)) }
    })
}

/// A coverage of cells ten units wide with ragged borders. Some have an enclave, and some a lake with an island in it.
pub fn ragged_coverage(rng: &mut Rng, side: usize) -> Vec<Geometry> {
    const STEPS: usize = 10;
    let seed = rng.u64(..);
    let place = |i: usize, j: usize| {
        let rng = &mut Rng::with_seed(seed ^ (i * 100_003 + j) as u64);
        let across = |along: usize| {
            if along.is_multiple_of(STEPS) {
                0.0
            } else {
                0.9 * (along % STEPS).min(STEPS - along % STEPS).min(2) as f64
            }
        };
        [i as f64 + across(j) * between(rng, -1.0, 1.0), j as f64 + across(i) * between(rng, -1.0, 1.0)]
    };
    let mut shapes = Vec::new();
    for (i, j) in (0..side * side).map(|at| (at / side * STEPS, at % side * STEPS)) {
        let sides: [&dyn Fn(usize) -> [f64; 2]; 4] = [
            &|step| place(i + step, j),
            &|step| place(i + STEPS, j + step),
            &|step| place(i + STEPS - step, j + STEPS),
            &|step| place(i, j + STEPS - step),
        ];
        let mut ring: Vec<_> = sides.iter().flat_map(|side| (0..STEPS).map(side)).collect();
        ring.rotate_left(rng.usize(..4 * STEPS));
        if rng.bool() {
            ring.reverse();
        }
        let (cell, middle) = (polygon(ring), [i as f64 + 5.0, j as f64 + 5.0]);
        let hole = star(rng, middle, 2.0, 0.3, 12);
        match rng.u8(0..6) {
            0 => shapes.extend([cell.difference(&hole).unwrap(), hole]),
            1 => shapes.extend([cell.difference(&hole).unwrap(), star(rng, middle, 0.8, 0.3, 7)]),
            _ => shapes.push(cell),
        }
    }
    shapes
}
