//! Cutting a polygon on a grid, with no overlay.
//!
//! Each ring is walked once, with the interior on its left in cell space, and leaves marks in the cells that it
//! passes. A sweep along each row then stitches the marks of boundary cells into rings. It also keeps count of how
//! much of the row is covered, which fills the cells between and gives each boundary cell's area to check against.
//! A cell that fails the check is clipped as an overlay would be.

use std::ops::Range;

use super::grid::{AffineGrid, Cell, OUTSIDE, floor};
use super::hairline;
use super::walk::{Node, OnPiece, crossings};
use crate::box_edge::{self, ChainLinker, Leg};
use crate::clip::{Keep, overlay};
use crate::heights::Heights;
use crate::tolerances::CELL_AREA;
use crate::{Dims, GeometryError, Indexed, Kind, Rect, Shape, Xy, measure, valid, winding};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trace {
    /// From side to side through the cell.
    Chain,
    /// A whole ring that does not touch the edge of the box.
    Ring,
    /// A step along the edge of the box, with the cell on its left.
    BoxEdge,
}

/// What a ring left in one cell.
struct Mark {
    /// Row, then column. Column -1 is all that lies before the grid.
    place: (i64, i64),
    trace: Trace,
    nodes: Range<usize>,
}

/// Cuts polygons, with buffers that it reuses.
#[derive(Default)]
pub struct PolygonCutter {
    nodes: Vec<Node>,
    marks: Vec<Mark>,
    crossings: Vec<(Node, f64)>,
    linker: ChainLinker,
    /// A cell's chains, and the vertices on its sides by position.
    chains: Vec<Range<usize>>,
    on_box_edge: Vec<(f64, Xy)>,
    rings: Shape,
    pieces: Shape,
}

/// Finishes pieces of one polygon and passes them on.
struct Emitter<'a, E> {
    heights: Option<Heights<'a>>,
    on_piece: OnPiece<'a, E>,
    count: usize,
}

impl<E> Emitter<'_, E> {
    #[inline]
    fn pass(&mut self, cell: Cell, pieces: &mut Shape) -> Result<(), E> {
        if let Some(heights) = &self.heights {
            heights.apply(pieces);
        }
        self.count += pieces.parts().len();
        match pieces.parts().len() {
            1 => (self.on_piece)(cell, pieces),
            _ => pieces.parts().try_for_each(|part| (self.on_piece)(cell, &pieces.part(part))),
        }
    }
}

impl PolygonCutter {
    /// `polygon` is one valid part. Pieces come row by row, then what lies outside, all wound as it is.
    pub fn cut<E: From<GeometryError>>(
        &mut self,
        lattice: &AffineGrid,
        polygon: &Shape,
        on_piece: OnPiece<E>,
    ) -> Result<(), E> {
        let reach = lattice.cell_bounds(polygon.outline(0));
        let grid = lattice.bounds();
        let first = reach.min.map(floor);
        if (0..2).any(|axis| reach.min[axis] >= grid.max[axis] || reach.max[axis] < 0.0) {
            return on_piece(OUTSIDE, polygon);
        }
        if (0..2).all(|axis| reach.max[axis] <= first[axis] + 1.0) {
            return on_piece(lattice.cell_at(first), polygon);
        }
        if hairline::is_hairline(lattice, polygon, &reach) {
            let pieces = hairline::pieces(lattice, polygon)?;
            if !pieces.is_empty() {
                return pieces.iter().try_for_each(|(cell, piece)| on_piece(*cell, piece));
            }
        }
        self.nodes.clear();
        self.marks.clear();
        for ring in polygon.paths() {
            let forward = (winding::is_counter_clockwise(polygon.path(ring)) == lattice.keeps_winding()) == (ring == 0);
            self.walk(lattice, polygon.path(ring), forward);
        }
        self.marks.sort_unstable_by_key(|mark| (mark.place, mark.nodes.start));
        let mut emitter = Emitter { heights: Heights::of(polygon), on_piece, count: 0 };
        self.sweep(lattice, polygon, &mut emitter)?;
        if emitter.count == 0 {
            // It misses the grid, or no piece of it would have any width.
            let cell = lattice.cell_at(lattice.to_cells(measure::part_interior_point(polygon, 0)));
            return (emitter.on_piece)(cell, polygon);
        }
        if grid.covers(&reach) { Ok(()) } else { emitter.pass(OUTSIDE, &mut outside(lattice, polygon, &reach)?) }
    }

    fn walk(&mut self, lattice: &AffineGrid, ring: &[Xy], forward: bool) {
        let Self { nodes, marks, crossings: found, .. } = self;
        let start = nodes.len();
        let vertex = |number: usize| ring[if forward { number } else { ring.len() - 1 - number }];
        let mut last = Node::at(lattice, vertex(0));
        nodes.push(last);
        for next in (1..ring.len()).map(|number| Node::at(lattice, vertex(number))) {
            if next.xy != last.xy {
                crossings(lattice, last, next, found);
                nodes.extend(found.iter().map(|crossing| crossing.0).chain([next]));
            }
            last = next;
        }
        let mut mark = |nodes: &[Node], range: Range<usize>, trace| {
            let from = nodes[range.start].uv;
            let to = nodes[range.start + 1].uv;
            // On a grid line, the cell to the left of the step.
            let leans_back = [to[1] > from[1], to[0] < from[0]];
            let [column, row] = [0, 1].map(|axis| {
                let middle = (from[axis] + to[axis]) / 2.0;
                floor(middle) - f64::from(from[axis] == to[axis] && floor(middle) == middle && leans_back[axis])
            });
            if row >= 0.0 && row < lattice.size[1] as f64 && column < lattice.size[0] as f64 {
                marks.push(Mark { place: (row as i64, column.max(-1.0) as i64), trace, nodes: range });
            }
        };
        let Some(turn) = nodes[start..].iter().position(Node::is_on_a_line) else {
            return mark(nodes, start..nodes.len(), Trace::Ring);
        };
        // Start again from a node on a line, so that no chain is in two halves.
        nodes.extend_from_within(start + 1..start + turn + 1);
        let mut from = start + turn;
        for to in (from + 1..nodes.len()).filter(|&to| nodes[to].is_on_a_line()) {
            let a = nodes[from].uv;
            let b = nodes[to].uv;
            if to > from + 1 || !(0..2).any(|axis| a[axis] == b[axis] && floor(a[axis]) == a[axis]) {
                mark(nodes, from..to + 1, Trace::Chain);
            } else if a != b {
                mark(nodes, from..to + 1, Trace::BoxEdge);
            }
            from = to;
        }
    }

    fn sweep<E: From<GeometryError>>(
        &mut self,
        lattice: &AffineGrid,
        polygon: &Shape,
        emitter: &mut Emitter<E>,
    ) -> Result<(), E> {
        let marks = std::mem::take(&mut self.marks);
        let counter_clockwise = winding::is_counter_clockwise(polygon.outline(0));
        let mut index = None;
        for in_row in marks.chunk_by(|a, b| a.place.0 == b.place.0) {
            let row = in_row[0].place.0;
            let mut cover = 0.0;
            let mut next_column = 0;
            for in_cell in in_row.chunk_by(|a, b| a.place == b.place) {
                let column = in_cell[0].place.1;
                if cover > 0.5 {
                    self.fill(lattice, next_column..column, row, counter_clockwise, emitter)?;
                }
                let mut area = cover;
                for step in in_cell.iter().flat_map(|mark| self.nodes[mark.nodes.clone()].windows(2)) {
                    let [u0, v0] = step[0].uv;
                    let [u1, v1] = step[1].uv;
                    cover += v0 - v1;
                    area += (v0 - v1) * (1.0 - ((u0 - column as f64) + (u1 - column as f64)) / 2.0);
                }
                next_column = column + 1;
                if column < 0 {
                    continue;
                }
                let frame = Rect::from_sides([column, row, column + 1, row + 1].map(|line| line as f64));
                if !self.stitch(lattice, &frame, in_cell, area)? {
                    let cell = Shape::quadrilateral(frame.corners().map(|corner| lattice.to_world(corner)));
                    self.pieces = overlay::clip_polygons(
                        &Indexed::owning(cell),
                        &[index.get_or_insert_with(|| Indexed::of(polygon))],
                        Keep::Inside,
                    )?;
                }
                self.pieces.orient(counter_clockwise);
                emitter.pass([column, row], &mut self.pieces)?;
            }
            if cover > 0.5 {
                self.fill(lattice, next_column..lattice.size[0], row, counter_clockwise, emitter)?;
            }
        }
        self.marks = marks;
        Ok(())
    }

    fn fill<E>(
        &mut self,
        lattice: &AffineGrid,
        columns: Range<i64>,
        row: i64,
        counter_clockwise: bool,
        emitter: &mut Emitter<E>,
    ) -> Result<(), E> {
        let piece = &mut self.pieces;
        piece.reset(Dims::default());
        piece.push_path(&[[0.0; 2]; 5]);
        piece.end_part(Kind::Polygon);
        let order = if counter_clockwise == lattice.keeps_winding() { [0, 1, 2, 3, 0] } else { [0, 3, 2, 1, 0] };
        for column in columns {
            let corners = Rect::from_sides([column, row, column + 1, row + 1].map(|line| line as f64))
                .corners()
                .map(|corner| lattice.to_world(corner));
            piece.xy.copy_from_slice(&order.map(|corner| corners[corner]));
            emitter.pass([column, row], piece)?;
        }
        Ok(())
    }

    /// Builds the valid pieces of one cell, of which `area` is covered. False if they do not come to that.
    fn stitch(&mut self, lattice: &AffineGrid, frame: &Rect, marks: &[Mark], area: f64) -> Result<bool, GeometryError> {
        let Self { nodes, linker, chains, on_box_edge, rings, pieces, .. } = self;
        linker.clear();
        chains.clear();
        on_box_edge.clear();
        rings.reset(Dims::default());
        let mut enclosed = 0.0;
        for mark in marks {
            let path = &nodes[mark.nodes.clone()];
            match mark.trace {
                Trace::Chain => {
                    linker.add(frame, [path[0].uv, path[1].uv], [path[path.len() - 2].uv, path[path.len() - 1].uv]);
                    chains.push(mark.nodes.clone());
                }
                Trace::Ring => {
                    rings.xy.extend(path.iter().map(|node| node.xy));
                    enclosed += winding::signed_area(rings.open_path()) / lattice.signed_cell_area();
                    rings.end_path();
                }
                Trace::BoxEdge => {
                    on_box_edge.extend(path.iter().map(|node| (box_edge::position(frame, node.uv), node.xy)))
                }
            }
        }
        // The polygon's own vertices come first, so that one at a corner stands for it.
        let has_vertices = !on_box_edge.is_empty();
        on_box_edge.extend(
            frame.corners().iter().zip(0..).map(|(&corner, position)| (f64::from(position), lattice.to_world(corner))),
        );
        if has_vertices {
            on_box_edge.sort_by(|a, b| a.0.total_cmp(&b.0));
            on_box_edge.dedup_by_key(|vertex| vertex.0);
        }
        let close = |rings: &mut Shape| {
            let ring = rings.open_path();
            rings.xy.extend(ring.first().filter(|&first| Some(first) != ring.last()).copied());
            rings.end_path();
        };
        let traced = linker.trace(|leg| match leg {
            Leg::Chain(chain) => {
                let path = &nodes[chains[chain].clone()];
                let is_joined = rings.open_path().last() == Some(&path[0].xy);
                rings.xy.extend(path[usize::from(is_joined)..].iter().map(|node| node.xy));
            }
            Leg::BoxEdge(from, to) => {
                for lap in [0.0, 4.0] {
                    rings.xy.extend(
                        on_box_edge
                            .iter()
                            .filter(|vertex| from < vertex.0 + lap && vertex.0 + lap < to)
                            .map(|vertex| vertex.1),
                    );
                }
            }
            Leg::Close => close(rings),
        });
        if chains.is_empty() && area - enclosed > 0.5 {
            rings.xy.extend(on_box_edge.iter().map(|vertex| vertex.1));
            close(rings);
        }
        pieces.reset(Dims::default());
        if rings.paths().len() == 1 {
            pieces.push_path(&rings.xy);
            pieces.end_part(Kind::Polygon);
        } else {
            if !lattice.keeps_winding() {
                for ring in rings.paths() {
                    rings.reverse_path(ring);
                }
            }
            box_edge::assemble(rings, pieces);
        }
        // A hole that touches the edge of the box has become a notch in the shell, which the repair makes a hole again.
        if traced && valid::problem(pieces)?.is_some() {
            *pieces = valid::repair(pieces)?;
        }
        Ok(traced
            && (measure::area(pieces) / lattice.signed_cell_area().abs() - area).abs()
                <= CELL_AREA + 8.0 * lattice.snap)
    }
}

/// What lies beyond the grid. `reach` is the polygon's extent in cell space.
fn outside(lattice: &AffineGrid, polygon: &Shape, reach: &Rect) -> Result<Shape, GeometryError> {
    // Sides that the polygon does not pass are moved clear of it, so that rounding leaves no hairline along them.
    let mut grid = lattice.bounds();
    let around = reach.grown(1.0);
    for axis in 0..2 {
        if reach.min[axis] >= grid.min[axis] {
            grid.min[axis] = floor(around.min[axis]);
        }
        if reach.max[axis] <= grid.max[axis] {
            grid.max[axis] = floor(around.max[axis]) + 1.0;
        }
    }
    let footprint = Indexed::owning(Shape::quadrilateral(grid.corners().map(|corner| lattice.to_world(corner))));
    let rest = overlay::clip_polygons(&Indexed::owning(polygon.flat()), &[&footprint], Keep::Outside)?;
    let is_beyond = |&part: &usize| rest.outline(part).iter().any(|&xy| !grid.holds(lattice.to_cells(xy)));
    Ok(rest.select(rest.parts().filter(is_beyond)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, shape, without_geos};

    #[track_caller]
    fn assert_pieces(polygon: &str, wanted: &[(Cell, &str)]) {
        let lattice = AffineGrid::new([2.0, 0.0, 0.0, 0.0, 2.0, 0.0], [9, 9]).unwrap();
        let mut pieces = Vec::new();
        let mut keep = |cell: Cell, piece: &Shape| {
            pieces.push((cell, piece.clone()));
            Ok(())
        };
        without_geos(|| PolygonCutter::default().cut::<GeometryError>(&lattice, &shape(polygon), &mut keep)).unwrap();
        assert_eq!(pieces.len(), wanted.len());
        for ((cell, piece), (wanted_cell, wkt)) in pieces.iter().zip(wanted) {
            assert_eq!(cell, wanted_cell);
            assert_same(piece, wkt);
        }
    }

    #[test]
    fn boundary_cells_are_stitched_and_those_between_are_filled() {
        assert_pieces(
            "POLYGON ((1 0, 5 0, 5 2, 1 2, 1 0))",
            &[
                ([0, 0], "POLYGON ((1 0, 2 0, 2 2, 1 2, 1 0))"),
                ([1, 0], "POLYGON ((2 0, 4 0, 4 2, 2 2, 2 0))"),
                ([2, 0], "POLYGON ((4 0, 5 0, 5 2, 4 2, 4 0))"),
            ],
        );
    }

    #[test]
    fn a_hole_within_a_cell_stays_a_hole() {
        assert_pieces(
            "POLYGON ((0 0, 3 0, 3 2, 0 2, 0 0), (0.5 0.5, 1 0.5, 1 1, 0.5 0.5))",
            &[
                ([0, 0], "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0), (0.5 0.5, 1 0.5, 1 1, 0.5 0.5))"),
                ([1, 0], "POLYGON ((2 0, 3 0, 3 2, 2 2, 2 0))"),
            ],
        );
    }
}
