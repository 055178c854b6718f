//! The one shape of a group.

use crate::error::Result;
use crate::geom::heights::Heights;
use crate::geom::{Dims, Form, Kind, Rim, Shape, inscribed, lines, topology};
use crate::layer::{Stock, Tile};

/// What one tile of a group gives.
struct Share {
    rim: Rim,
    /// Its lines and points; and its polygons along the rim, if they have Z or M.
    loose: Vec<(usize, Shape)>,
}

fn share_of(tile: Tile) -> Result<Share> {
    let rim = Rim::of(tile.shapes, |place| tile.numbers[place]);
    let is_needed =
        |shape: &Shape| !shape.dims.is_flat() || shape.parts().any(|part| shape.kind(part) != Kind::Polygon);
    let loose = tile.numbers.iter().zip(tile.shapes).filter(|(_, shape)| is_needed(shape));
    Ok(Share { rim, loose: loose.map(|(&row, &shape)| (row, shape.clone())).collect() })
}

/// Of `rows` that are in spatial order. Polygons unite, with no hole left that is within the `tolerance`; lines are joined end
/// to end, and points gathered.
pub fn of_group(stock: &Stock, rows: &[usize], tolerance: f64) -> Result<Shape> {
    let first = stock.shapes.get(rows[0])?;
    if rows.len() == 1 && first.form != Form::Collection && !first.has(Kind::Line) {
        return Ok(first.select(first.parts()));
    }
    let (rims, loose): (Vec<Rim>, Vec<_>) =
        stock.tiles(rows, None, &share_of)?.into_iter().map(|it| (it.rim, it.loose)).unzip();
    let mut loose: Vec<(usize, Shape)> = loose.into_iter().flatten().collect();
    loose.sort_unstable_by_key(|(row, _)| *row);
    let has = |dimension: fn(Dims) -> bool| loose.iter().any(|(_, shape)| dimension(shape.dims));
    let mut others = Shape::with_dims(Dims { z: has(|dims| dims.z), m: has(|dims| dims.m) });
    loose.iter().for_each(|(_, shape)| others.append(shape));

    let mut united = without_cracks(topology::enclosed(&Rim::joined(rims).lines)?, tolerance);
    united.orient_like(&first);
    if others.has(Kind::Polygon) {
        Heights::restore_from_edges(&others.polygons(), &mut united);
    }
    let mut shape = Shape::with_dims(others.dims);
    for kind in [united, lines::joined(&others), others.select(others.parts_of(Kind::Point))] {
        shape.append(&kind);
    }
    if shape.parts().any(|part| shape.kind(part) != shape.kind(0)) {
        shape.form = Form::Collection;
    }
    Ok(shape)
}

/// Without the holes that borders leave where they match only to within the `tolerance`.
fn without_cracks(polygons: Shape, tolerance: f64) -> Shape {
    /// A hole is a crack only if it is this much longer than the tolerance, so that a small layer keeps its own.
    const SLENDER: f64 = 1000.0;
    if polygons.paths().len() == polygons.parts().len() {
        return polygons;
    }
    let mut out = Shape::default();
    for part in polygons.parts() {
        let is_crack = |ring: usize| {
            let mut hole = Shape::default();
            hole.push_path(polygons.path(ring));
            hole.end_part(Kind::Polygon);
            let width = tolerance.min(hole.bounds().longest_side() / SLENDER).max(hole.bounds().hairline());
            ring != polygons.paths_of(part).start && inscribed::is_narrower(&hole, 0, width)
        };
        polygons.paths_of(part).filter(|&ring| !is_crack(ring)).for_each(|ring| out.push_path(polygons.path(ring)));
        out.end_part(Kind::Polygon);
    }
    out
}
