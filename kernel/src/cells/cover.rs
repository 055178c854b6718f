//! How much of each cell polygons cover, with no pieces built.
//!
//! Each step of a ring within a cell leaves what it adds to that cell, and to all later cells of its row. A sweep along
//! the row sums those up, and the cells between boundary cells come as one run.

use std::ops::Range;

use super::grid::{AffineGrid, floor, nearest_whole};
use super::walk::crossings_in_cells;
use crate::grouping::grouped;
use crate::{Kind, Shape, Xy, winding};

/// A cell that seems covered by less than this is only touched.
const ROUNDING: f64 = 1e-14;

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
    crossings: Vec<Xy>,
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
        let order = in_cell_order(&self.marks);
        let marks = order.iter().map(|&at| &self.marks[at as usize]);
        sweep(marks, lattice.size[0], &mut found);
    }

    /// `sense` is 1 if the interior is on the ring's left in cell space, and otherwise -1.
    fn mark_ring(&mut self, lattice: &AffineGrid, ring: &[Xy], sense: f64) {
        let mut from = lattice.to_cells(ring[0]);
        for end in ring[1..].iter().map(|&xy| lattice.to_cells(xy)) {
            crossings_in_cells(lattice, from, end, &mut self.crossings);
            self.crossings.push(end);
            for &to in &self.crossings {
                mark_step(&mut self.marks, lattice.size, from, to, sense);
                from = to;
            }
        }
    }
}

/// The places of marks by row and then by column, with those of one cell in the order that they have.
fn in_cell_order(marks: &[Mark]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..marks.len() as u32).collect();
    let rows = marks.iter().map(|mark| mark.place.0);
    let (first, last) = rows.fold((i64::MAX, 0), |(first, last), row| (row.min(first), row.max(last)));
    if marks.len() < 2 || last - first > 4 * marks.len() as i64 {
        order.sort_by_key(|&at| marks[at as usize].place);
        return order;
    }
    let (mut order, starts) =
        grouped(&order, (last - first + 1) as usize, |at| (marks[at as usize].place.0 - first) as u32);
    for &[start, end] in starts.array_windows() {
        order[start as usize..end as usize].sort_by_key(|&at| marks[at as usize].place.1);
    }
    order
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

/// Sums up marks that come by row and then by column.
#[inline]
fn sweep<'a>(marks: impl Iterator<Item = &'a Mark>, width: i64, found: &mut impl FnMut(Covered)) {
    let mut marks = marks.peekable();
    let mut carried = [0.0; 2];
    while let Some(mark) = marks.next() {
        let (row, column) = mark.place;
        let mut own = added([carried[0], carried[0] / 2.0, carried[1]], mark.own);
        carried = added(carried, mark.later);
        while let Some(other) = marks.next_if(|other| other.place == mark.place) {
            own = added(own, other.own);
            carried = added(carried, other.later);
        }
        let [fraction, across, down] = own;
        if column >= 0 && fraction > ROUNDING {
            let centre = [across, down].map(|moment| (moment / fraction).clamp(0.0, 1.0));
            found(Covered { row, columns: column..column + 1, fraction, centre });
        }
        // No boundary passes through the cells between marks, so each is covered a whole number of times.
        let next_in_row = marks.peek().filter(|next| next.place.0 == row).map(|next| next.place.1);
        let columns = column + 1..next_in_row.unwrap_or(width);
        if carried[0] > 0.5 && !columns.is_empty() {
            found(Covered { row, columns, fraction: nearest_whole(carried[0]), centre: [0.5; 2] });
        }
        if next_in_row.is_none() {
            carried = [0.0; 2];
        }
    }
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
