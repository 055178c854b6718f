//! Cutting a polygon that is thinner than the distance within which positions snap to the grid's lines. Snapping would
//! collapse it, so it is clipped to one strip of cells after another, and gives a piece in every cell that it passes.

use std::collections::BTreeMap;

use super::grid::{AffineGrid, Cell, floor};
use super::walk::{Node, crossings};
use crate::clip::{Keep, overlay};
use crate::heights::Heights;
use crate::{GeometryError, Indexed, Kind, Rect, Shape, Xy, measure, segment};

/// `reach` is its box in cell space.
pub fn is_hairline(lattice: &AffineGrid, polygon: &Shape, reach: &Rect) -> bool {
    let least_perimeter = measure::area(polygon) / lattice.signed_cell_area().abs() / (2.0 * lattice.snap);
    if least_perimeter > polygon.xy.len() as f64 * (reach.width() + reach.height()) {
        return false;
    }
    let mut in_cells = polygon.flat();
    for vertex in &mut in_cells.xy {
        *vertex = lattice.to_cells(*vertex);
    }
    least_perimeter <= measure::perimeter(&in_cells)
}

/// Its pieces, row by row. It is cut across its length only, so that no cut runs along it.
pub fn pieces(lattice: &AffineGrid, polygon: &Shape) -> Result<Vec<(Cell, Shape)>, GeometryError> {
    let mut pieces = Vec::new();
    for in_row in strips(lattice, polygon, 1)? {
        for piece in strips(lattice, &in_row, 0)? {
            pieces.push((lattice.cell_at(lattice.cell_bounds(&piece.xy).centre()), piece));
        }
    }
    let kept: f64 = pieces.iter().map(|(_, piece)| measure::perimeter(piece)).sum();
    Ok(if kept < 0.99 * measure::perimeter(polygon) { splinters(lattice, polygon) } else { pieces })
}

/// For one that has no width at all in some cells: in each cell, the thinnest triangle on its longest stretch of outline.
fn splinters(lattice: &AffineGrid, polygon: &Shape) -> Vec<(Cell, Shape)> {
    let mut longest = BTreeMap::<Cell, [Xy; 2]>::new();
    let mut found = Vec::new();
    for edge in polygon.outline(0).windows(2) {
        crossings(lattice, Node::at(lattice, edge[0]), Node::at(lattice, edge[1]), &mut found);
        let stops: Vec<Xy> = [edge[0]].into_iter().chain(found.iter().map(|stop| stop.0.xy)).chain([edge[1]]).collect();
        for stretch in stops.windows(2).filter(|stretch| stretch[0] != stretch[1]) {
            let [column, row] = lattice.cell_at(lattice.cell_bounds(stretch).centre());
            let known = longest.entry([row, column]).or_insert([stretch[0], stretch[1]]);
            if measure::path_length(stretch) > measure::path_length(known) {
                *known = [stretch[0], stretch[1]];
            }
        }
    }
    let splinter = |([row, column], [a, b]): (Cell, [Xy; 2])| {
        let [x, y] = segment::along(a, b, 0.5);
        let mut tips = [[x, y], [x.next_up(), y], [x, y.next_up()]].into_iter();
        let mut piece = Shape::default();
        piece.push_path(&[a, tips.find(|&tip| segment::orient(a, b, tip) != 0.0)?, b, a]);
        piece.end_part(Kind::Polygon);
        piece.orient_like(polygon);
        Heights::restore_from_edges(polygon, &mut piece);
        Some(([column, row], piece))
    };
    longest.into_iter().filter_map(splinter).collect()
}

/// The parts between the grid lines of one `axis`.
fn strips(lattice: &AffineGrid, polygon: &Shape, axis: usize) -> Result<Vec<Shape>, GeometryError> {
    let reach = lattice.cell_bounds(&polygon.xy);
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
        let pieces = overlay::clip_polygons(&Indexed::of(polygon), &[&strip], Keep::Inside)?;
        parts.extend(pieces.parts().map(|part| pieces.part(part)));
    }
    Ok(parts)
}
