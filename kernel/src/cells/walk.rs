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

/// Puts into `out` the places, in order, where the edge crosses a line of the grid, each with its fraction of the edge.
/// An edge gives the same places in either direction, so neighbours agree.
#[inline]
pub fn crossings(lattice: &AffineGrid, a: Node, b: Node, out: &mut Vec<(Node, f64)>) {
    out.clear();
    if !are_in_one_cell(a.uv, b.uv) {
        cross_lines(lattice, a, b, out);
    }
}

// Most edges cross nothing, and their loop is quicker without this in it.
#[inline(never)]
fn cross_lines(lattice: &AffineGrid, a: Node, b: Node, out: &mut Vec<(Node, f64)>) {
    let is_forward = a.uv <= b.uv;
    let [from, to] = if is_forward { [a, b] } else { [b, a] };
    Traversal::new(lattice, from.uv, to.uv).each(|Crossing { uv, fraction, axis }| {
        let xy = match axis {
            Some(axis) => lattice.settle(segment::along(from.xy, to.xy, fraction), axis, uv[axis]),
            None => lattice.to_world(uv),
        };
        out.push((Node { uv, xy }, if is_forward { fraction } else { 1.0 - fraction }));
    });
    if !is_forward {
        out.reverse();
    }
}

/// Appends the [`crossings`], in cell space alone.
#[inline]
pub fn add_crossings_in_cells(lattice: &AffineGrid, a: Xy, b: Xy, out: &mut Vec<Xy>) {
    if are_in_one_cell(a, b) {
        return;
    }
    let (is_forward, first) = (a <= b, out.len());
    let [from, to] = if is_forward { [a, b] } else { [b, a] };
    Traversal::new(lattice, from, to).each(|crossing| out.push(crossing.uv));
    if !is_forward {
        out[first..].reverse();
    }
}

#[inline]
fn are_in_one_cell(a: Xy, b: Xy) -> bool {
    floor(a[0]) == floor(b[0]) && floor(a[1]) == floor(b[1])
}

/// A place where an edge crosses a line of the grid.
struct Crossing {
    uv: Xy,
    fraction: f64,
    /// That of the line. `None` at a corner.
    axis: Option<usize>,
}

/// The way of one edge through cell space, from line to line (Amanatides and Woo).
struct Traversal {
    start: Xy,
    span: Xy,
    snap: f64,
    /// On each axis, the least and the greatest line strictly between the ends.
    between: [(f64, f64); 2],
}

impl Traversal {
    #[inline]
    fn new(lattice: &AffineGrid, start: Xy, end: Xy) -> Self {
        let between = |axis: usize| {
            let (low, high) = segment::sorted(start[axis], end[axis]);
            ((floor(low) + 1.0).max(0.0), (-floor(-high) - 1.0).min(lattice.size[axis] as f64))
        };
        // `array::map` is not inlined here.
        Self { start, span: segment::step(start, end), snap: lattice.snap, between: [between(0), between(1)] }
    }

    /// Visits the crossings in order, and a corner once.
    #[inline]
    fn each(&self, mut visit: impl FnMut(Crossing)) {
        let (mut column, mut row) = (self.first::<0>(), self.first::<1>());
        let mut last = [f64::NAN; 2];
        loop {
            let crossing = if row.1 < column.1 {
                self.cross::<1>(&mut row)
            } else if column.1.is_finite() {
                self.cross::<0>(&mut column)
            } else {
                return;
            };
            if crossing.uv != last {
                last = crossing.uv;
                visit(crossing);
            }
        }
    }

    /// The first line of an axis, with its [`Self::fraction`].
    #[inline]
    fn first<const AXIS: usize>(&self) -> (f64, f64) {
        let (least, greatest) = self.between[AXIS];
        let line = if self.span[AXIS] > 0.0 { least } else { greatest };
        (line, self.fraction(AXIS, line))
    }

    /// How far along the edge a line is. Infinite if the edge does not cross it.
    #[inline]
    fn fraction(&self, axis: usize, line: f64) -> f64 {
        let (least, greatest) = self.between[axis];
        if least <= line && line <= greatest { (line - self.start[axis]) / self.span[axis] } else { f64::INFINITY }
    }

    /// The crossing of the `next` line of an axis, which then becomes the one after it.
    #[inline]
    fn cross<const AXIS: usize>(&self, next: &mut (f64, f64)) -> Crossing {
        let (line, fraction) = *next;
        let following = line + 1_f64.copysign(self.span[AXIS]);
        *next = (following, self.fraction(AXIS, following));
        let ordinate_at = |axis: usize, fraction: f64| self.start[axis] + fraction * self.span[axis];
        let place = ordinate_at(1 - AXIS, fraction);
        let nearest = nearest_whole(place);
        // An edge that passes within reach of a corner, seen along either line, goes through it. Only an edge that
        // is within twice that, which allows for rounding, needs the division.
        let off = (place - nearest).abs();
        let is_near_corner =
            (off - 2.0 * self.snap) * self.span[AXIS].abs() <= 4.0 * self.snap * self.span[1 - AXIS].abs();
        let is_at_corner = is_near_corner
            && (off <= self.snap || (ordinate_at(AXIS, self.fraction(1 - AXIS, nearest)) - line).abs() <= self.snap);
        let across = if is_at_corner { nearest } else { place };
        let uv = if AXIS == 0 { [line, across] } else { [across, line] };
        Crossing { uv, fraction, axis: (!is_at_corner).then_some(AXIS) }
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
