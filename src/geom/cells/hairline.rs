//! Cutting a polygon that is thinner than the distance within which positions snap to the grid's lines.

use super::lattice::{Cell, Lattice, floor};
use crate::geom::clip::{Keep, overlay};
use crate::geom::{Fault, Indexed, Rect, Shape, measure};

pub fn is_hairline(lattice: &Lattice, polygon: &Shape) -> bool {
    let mut in_cells = polygon.flat();
    for vertex in &mut in_cells.xy {
        *vertex = lattice.to_cells(*vertex);
    }
    measure::area(polygon) / lattice.signed_cell_area().abs() <= 2.0 * lattice.snap * measure::perimeter(&in_cells)
}

/// Its pieces, row by row. It is cut across its length only, so that no cut runs along it.
pub fn pieces(lattice: &Lattice, polygon: &Shape) -> Result<Vec<(Cell, Shape)>, Fault> {
    let mut pieces = Vec::new();
    for in_row in strips(lattice, polygon, 1)? {
        for piece in strips(lattice, &in_row, 0)? {
            pieces.push((lattice.cell_at(lattice.reach(&piece.xy).centre()), piece));
        }
    }
    Ok(pieces)
}

/// The parts between the grid lines of one `axis`.
fn strips(lattice: &Lattice, polygon: &Shape, axis: usize) -> Result<Vec<Shape>, Fault> {
    let reach = lattice.reach(&polygon.xy);
    let first = (floor(reach.min[axis]) as i64 + 1).max(0);
    let last = (-floor(-reach.max[axis]) as i64 - 1).min(lattice.size[axis]);
    let around = reach.grown(1.0);
    let inner = (first..=last).map(|line| line as f64);
    let lines: Vec<f64> = [around.min[axis]].into_iter().chain(inner).chain([around.max[axis]]).collect();
    if lines.len() == 2 {
        return Ok(vec![polygon.clone()]);
    }
    let mut parts = Vec::new();
    for between in lines.windows(2) {
        let mut strip: Rect = around;
        (strip.min[axis], strip.max[axis]) = (between[0], between[1]);
        let strip = Indexed::owning(Shape::quadrilateral(strip.corners().map(|corner| lattice.to_world(corner))));
        let pieces = overlay::clip_polygons(polygon, &[&strip], Keep::Inside)?;
        parts.extend(pieces.parts().map(|part| pieces.part(part)));
    }
    Ok(parts)
}
