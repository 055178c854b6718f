//! Finding where an edge crosses the lines of a grid, and with that, cutting lines into one piece for each cell. An
//! edge gives the same points in either direction, so neighbours agree.

use super::grid::{AffineGrid, Cell, floor, nearest_whole};
use crate::{Kind, Shape, Xy, segment};

/// Takes each piece: its cell, and a shape of that one part.
pub type OnPiece<'a, E> = &'a mut dyn FnMut(Cell, &Shape) -> Result<(), E>;

/// A vertex, or a place where an edge crosses a grid line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    /// In cell space.
    pub uv: Xy,
    pub xy: Xy,
}

impl Node {
    #[inline]
    pub fn at(lattice: &AffineGrid, xy: Xy) -> Self {
        Self { uv: lattice.to_cells(xy), xy }
    }

    #[inline]
    pub fn is_on_a_line(&self) -> bool {
        self.uv.iter().any(|&ordinate| nearest_whole(ordinate) == ordinate)
    }
}

/// Appends the places, in order, where the edge crosses a line of the grid, each with its fraction of the edge.
/// An edge gives the same places in either direction, so neighbours agree.
#[inline]
pub fn crossings(lattice: &AffineGrid, a: Node, b: Node, out: &mut Vec<(Node, f64)>) {
    out.clear();
    if floor(a.uv[0]) != floor(b.uv[0]) || floor(a.uv[1]) != floor(b.uv[1]) {
        let forward = a.uv <= b.uv;
        cross_lines(lattice, if forward { [a, b] } else { [b, a] }, out);
        if !forward {
            out.reverse();
            for crossing in out.iter_mut() {
                crossing.1 = 1.0 - crossing.1;
            }
        }
    }
}

fn cross_lines(lattice: &AffineGrid, [a, b]: [Node; 2], out: &mut Vec<(Node, f64)>) {
    let span = [b.uv[0] - a.uv[0], b.uv[1] - a.uv[1]];
    // The lines strictly between the ends, on each axis.
    let between = [0, 1].map(|axis| {
        let (low, high) = segment::sorted(a.uv[axis], b.uv[axis]);
        ((floor(low) + 1.0).max(0.0), (-floor(-high) - 1.0).min(lattice.size[axis] as f64))
    });
    let fraction = |axis: usize, line: f64| (line - a.uv[axis]) / span[axis];
    let across = |axis: usize, line: f64| a.uv[1 - axis] + fraction(axis, line) * span[1 - axis];
    let is_crossed = |axis: usize, line: f64| between[axis].0 <= line && line <= between[axis].1;
    let mut next = [0, 1].map(|axis| if span[axis] > 0.0 { between[axis].0 } else { between[axis].1 });
    loop {
        let ahead =
            [0, 1].map(|axis| if is_crossed(axis, next[axis]) { fraction(axis, next[axis]) } else { f64::INFINITY });
        let axis = usize::from(ahead[1] < ahead[0]);
        let line = next[axis];
        let t = ahead[axis];
        let other = 1 - axis;
        if t.is_infinite() {
            return;
        }
        next[axis] += span[axis].signum();
        let mut uv = [line; 2];
        let place = across(axis, line);
        let nearest = nearest_whole(place);
        // An edge that passes within reach of a corner, seen along either line, goes through it.
        let at_corner = (place - nearest).abs() <= lattice.snap
            || (is_crossed(other, nearest) && (across(other, nearest) - line).abs() <= lattice.snap);
        uv[other] = if at_corner { nearest } else { place };
        let xy =
            if at_corner { lattice.to_world(uv) } else { lattice.settle(segment::along(a.xy, b.xy, t), axis, line) };
        if out.last().is_none_or(|last| last.0.uv != uv) {
            out.push((Node { uv, xy }, t));
        }
    }
}

/// Cuts lines, with buffers that it reuses.
#[derive(Default)]
pub struct LineCutter {
    piece: Shape,
    crossings: Vec<(Node, f64)>,
}

impl LineCutter {
    /// A line is cut only where it goes on for some length in another cell.
    pub fn cut<E>(&mut self, lattice: &AffineGrid, shape: &Shape, part: usize, on_piece: OnPiece<E>) -> Result<(), E> {
        let Self { piece, crossings: found } = self;
        let vertices = shape.vertices_of(shape.paths_of(part).start);
        let mut last = (Node::at(lattice, shape.xy[vertices.start]), shape.zm_at(vertices.start));
        let mut cell = None;
        let mut end_piece = |piece: &mut Shape, cell| {
            piece.end_path();
            piece.end_part(Kind::Line);
            on_piece(cell, piece).map(|()| piece.reset(shape.dims))
        };
        piece.reset(shape.dims);
        piece.push(last.0.xy, last.1);
        for vertex in vertices.start..vertices.end - 1 {
            let end = Node::at(lattice, shape.xy[vertex + 1]);
            crossings(lattice, last.0, end, found);
            for (step, &(node, t)) in found.iter().chain([&(end, 1.0)]).enumerate() {
                let here = lattice.cell_at(segment::along(last.0.uv, node.uv, 0.5));
                if node.uv != last.0.uv
                    && let Some(left) = cell.replace(here).filter(|&left| left != here)
                {
                    if step > 0 {
                        piece.push(last.0.xy, last.1);
                    }
                    end_piece(piece, left)?;
                    piece.push(last.0.xy, last.1);
                }
                last = (node, shape.zm_along(vertex, t));
            }
            piece.push(end.xy, last.1);
        }
        end_piece(piece, cell.unwrap_or(lattice.cell_at(last.0.uv)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{shape, wkt_of};

    fn pieces(line: &str) -> Vec<String> {
        let lattice = AffineGrid::new([1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [2, 2]).unwrap();
        let mut pieces = Vec::new();
        let mut keep = |cell: Cell, piece: &Shape| {
            pieces.push(format!("{cell:?} {}", wkt_of(&piece.part(0))));
            Ok(())
        };
        LineCutter::default().cut::<crate::GeometryError>(&lattice, &shape(line), 0, &mut keep).unwrap();
        pieces
    }

    #[test]
    fn a_line_through_a_corner_skips_the_cells_that_it_only_touches() {
        assert_eq!(
            pieces("LINESTRING (0.5 0.5, 2.5 2.5)"),
            ["[0, 0] LINESTRING (0.5 0.5,1 1)", "[1, 1] LINESTRING (1 1,2 2)", "[-1, -1] LINESTRING (2 2,2.5 2.5)"]
        );
    }

    #[test]
    fn a_line_that_glances_off_or_runs_along_a_grid_line_stays_whole() {
        assert_eq!(pieces("LINESTRING (0.5 0.25, 1 0.5, 0.5 0.75)"), ["[0, 0] LINESTRING (0.5 0.25,1 0.5,0.5 0.75)"]);
        assert_eq!(pieces("LINESTRING (1 0, 1 1)"), ["[1, 0] LINESTRING (1 0,1 1)"]);
    }
}
