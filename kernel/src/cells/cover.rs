//! How much of each cell polygons cover, with no pieces built.
//!
//! Each step of a ring within a cell leaves what it adds to that cell, and to all later cells of its row. A sweep along
//! the row sums those up, and the cells between boundary cells come as one run.

use std::ops::Range;

use super::grid::{AffineGrid, floor};
use super::walk::{Node, crossings};
use crate::grouping::grouped;
use crate::{Kind, Shape, Xy, winding};

/// A cell that seems covered by less than this is only touched.
const ROUNDING: f64 = 1e-14;

/// More marks than this are grouped by row before they are sorted.
const FEW_MARKS: usize = 256;

/// Cells of one row that are all covered alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Covered {
    pub row: i64,
    pub columns: Range<i64>,
    pub fraction: f64,
    /// The centre of what is covered, within each cell.
    pub centre: Xy,
}

/// What the steps in one cell add.
#[derive(Clone, Copy)]
struct Mark {
    /// Row, then column. Column -1 is all that lies before the grid.
    place: (i64, i64),
    /// To that cell: the area, and its moments across and down.
    own: [f64; 3],
    /// To each later cell: the area, and its moment down.
    later: [f64; 2],
}

/// Finds covered cells, with buffers that it reuses.
#[derive(Default)]
pub struct CoverWalker {
    marks: Vec<Mark>,
    crossings: Vec<(Node, f64)>,
}

impl CoverWalker {
    /// Passes on the cells under the polygons of `shape`, row by row.
    pub fn walk(&mut self, lattice: &AffineGrid, shape: &Shape, found: impl FnMut(Covered)) {
        self.walk_like(lattice, shape, shape, lattice, found);
    }

    /// [`Self::walk`] for a `shape` that is a `model` stretched and flattened. Its rings wind as that one's do on its `own` lattice.
    #[inline]
    pub fn walk_like(
        &mut self,
        lattice: &AffineGrid,
        shape: &Shape,
        model: &Shape,
        own: &AffineGrid,
        mut found: impl FnMut(Covered),
    ) {
        self.marks.clear();
        for part in shape.parts_of(Kind::Polygon) {
            let rings = shape.paths_of(part);
            for ring in rings.clone() {
                let path = shape.path(ring);
                let is_forward =
                    (winding::is_counter_clockwise(model.path(ring)) == own.keeps_winding()) == (ring == rings.start);
                self.mark_ring(lattice, path, if is_forward { 1.0 } else { -1.0 });
            }
        }
        if self.marks.len() <= FEW_MARKS {
            self.marks.sort_by_key(|mark| mark.place);
            let rows = self.marks.chunk_by(|a, b| a.place.0 == b.place.0);
            return rows.for_each(|in_row| sweep(in_row, lattice.size[0], &mut found));
        }
        let (marks, mut in_row) = (&self.marks, Vec::new());
        let (first, last) =
            marks.iter().fold((i64::MAX, 0), |(first, last), mark| (mark.place.0.min(first), mark.place.0.max(last)));
        let all: Vec<u32> = (0..marks.len() as u32).collect();
        let (mut order, starts) =
            grouped(&all, (last - first + 1) as usize, |at| (marks[at as usize].place.0 - first) as u32);
        for row in starts.windows(2).filter(|row| row[0] < row[1]) {
            let own = &mut order[row[0] as usize..row[1] as usize];
            own.sort_by_cached_key(|&at| marks[at as usize].place.1);
            in_row.clear();
            in_row.extend(own.iter().map(|&at| marks[at as usize]));
            sweep(&in_row, lattice.size[0], &mut found);
        }
    }

    /// `sense` is 1 if the interior is on the ring's left in cell space, and otherwise -1.
    fn mark_ring(&mut self, lattice: &AffineGrid, ring: &[Xy], sense: f64) {
        let mut last = Node::at(lattice, ring[0]);
        for next in ring[1..].iter().map(|&xy| Node::at(lattice, xy)) {
            crossings(lattice, last, next, &mut self.crossings);
            let mut from = last.uv;
            for to in self.crossings.iter().map(|(node, _)| node.uv).chain([next.uv]) {
                mark_step(&mut self.marks, lattice.size, from, to, sense);
                from = to;
            }
            last = next;
        }
    }
}

#[inline]
fn mark_step(marks: &mut Vec<Mark>, size: [i64; 2], from: Xy, to: Xy, sense: f64) {
    let [column, row] = [0, 1].map(|axis| floor((from[axis] + to[axis]) / 2.0));
    if row < 0.0 || row >= size[1] as f64 || column >= size[0] as f64 {
        return;
    }
    let [[u0, v0], [u1, v1]] = [from, to].map(|[u, v]| [u - column, v - row]);
    let height = sense * (v0 - v1);
    let later = [height, height * (v0 + v1) / 2.0];
    let own = [
        height * (1.0 - (u0 + u1) / 2.0),
        height * (0.5 - (u0 * u0 + u0 * u1 + u1 * u1) / 6.0),
        later[1] - height * (u0 * (2.0 * v0 + v1) + u1 * (v0 + 2.0 * v1)) / 6.0,
    ];
    let place = (row as i64, column.max(-1.0) as i64);
    match marks.last_mut() {
        Some(mark) if mark.place == place => {
            mark.own = added(mark.own, own);
            mark.later = added(mark.later, later);
        }
        _ => marks.push(Mark { place, own, later }),
    }
}

#[inline]
fn added<const N: usize>(a: [f64; N], b: [f64; N]) -> [f64; N] {
    std::array::from_fn(|at| a[at] + b[at])
}

fn sweep(marks: &[Mark], width: i64, found: &mut impl FnMut(Covered)) {
    let row = marks[0].place.0;
    // No boundary passes through the cells between marks, so each is covered a whole number of times.
    let between = |columns: Range<i64>, area: f64| {
        (area > 0.5 && !columns.is_empty()).then(|| Covered { row, columns, fraction: area.round(), centre: [0.5; 2] })
    };
    let mut carried = [0.0; 2];
    let mut next_column = 0;
    for in_cell in marks.chunk_by(|a, b| a.place == b.place) {
        let column = in_cell[0].place.1;
        between(next_column..column, carried[0]).into_iter().for_each(&mut *found);
        let mut own = [carried[0], carried[0] / 2.0, carried[1]];
        for mark in in_cell {
            own = added(own, mark.own);
            carried = added(carried, mark.later);
        }
        let [fraction, across, down] = own;
        if column >= 0 && fraction > ROUNDING {
            let centre = [across, down].map(|moment| (moment / fraction).clamp(0.0, 1.0));
            found(Covered { row, columns: column..column + 1, fraction, centre });
        }
        next_column = column + 1;
    }
    between(next_column..width, carried[0]).into_iter().for_each(found);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shape;

    fn covered(wkt: &str) -> Vec<Covered> {
        let mut all = Vec::new();
        let lattice = AffineGrid::new([1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [6, 2]).unwrap();
        CoverWalker::default().walk(&lattice, &shape(wkt), |cells| all.push(cells));
        all
    }

    #[test]
    fn cells_between_boundaries_come_as_one_run() {
        let cells = |columns, fraction, centre| Covered { row: 1, columns, fraction, centre };
        assert_eq!(
            covered("POLYGON ((0.5 -3, 9 -3, 9 9, 0.5 9, 0.5 -3))")[2..],
            [cells(0..1, 0.5, [0.75, 0.5]), cells(1..6, 1.0, [0.5, 0.5])]
        );
    }

    #[test]
    fn cells_that_are_only_touched_are_left_out() {
        let [triangle] = &covered("POLYGON ((1 0, 1 1, 2 0, 1 0))")[..] else { panic!("more than one cell") };
        assert_eq!((triangle.columns.clone(), triangle.fraction), (1..2, 0.5));
        assert!(triangle.centre.iter().all(|ordinate| (ordinate - 1.0 / 3.0).abs() < 1e-15));
    }
}
