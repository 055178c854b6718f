//! How much of each cell polygons cover, with no pieces built.
//!
//! Each step of a ring within a cell leaves what it adds to that cell, and to all later cells of its row. A sweep along
//! the row sums those up, and the cells between boundary cells come as one run.

use std::ops::Range;

use super::grid::{AffineGrid, nearest_whole};
use super::walk::add_crossings_in_cells;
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
    /// The centre of what is covered, within each cell. A [`FractionWalker`] gives that of the cell.
    pub centre: Xy,
}

/// What the steps in one cell add, as the first `MOMENTS` of these: the area, and its moments across and down.
#[derive(Clone, Copy)]
struct Mark<const MOMENTS: usize> {
    /// Row, then column. Column -1 is all that lies before the grid.
    place: (i64, i64),
    /// To that cell.
    own: [f64; MOMENTS],
    /// To each later cell.
    later: [f64; MOMENTS],
}

/// Finds how much of each cell is covered, and where the centre of that is.
pub type CoverWalker = Walker<3>;
/// Finds only how much, which is quicker.
pub type FractionWalker = Walker<1>;

/// Finds covered cells, with buffers that it reuses.
#[derive(Default)]
pub struct Walker<const MOMENTS: usize> {
    marks: Vec<Mark<MOMENTS>>,
    /// The vertices and the crossings of a stretch of a ring, in cell space.
    nodes: Vec<Xy>,
}

impl<const MOMENTS: usize> Walker<MOMENTS> {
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
        /// An edge has few steps, and a loop over those of many is quicker.
        const EDGES_AT_ONCE: usize = 64;
        let mut start = lattice.to_cells(ring[0]);
        for ends in ring[1..].chunks(EDGES_AT_ONCE) {
            self.nodes.clear();
            self.nodes.push(start);
            for end in ends.iter().map(|&xy| lattice.to_cells(xy)) {
                add_crossings_in_cells(lattice, start, end, &mut self.nodes);
                self.nodes.push(end);
                start = end;
            }
            for &[from, to] in self.nodes.array_windows() {
                mark_step(&mut self.marks, lattice.size, from, to, sense);
            }
        }
    }
}

/// The places of marks by row and then by column, with those of one cell in the order that they have.
fn in_cell_order<const MOMENTS: usize>(marks: &[Mark<MOMENTS>]) -> Vec<u32> {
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
fn mark_step<const MOMENTS: usize>(marks: &mut Vec<Mark<MOMENTS>>, size: [i64; 2], from: Xy, to: Xy, sense: f64) {
    let [across, down] = [0, 1].map(|axis| (from[axis] + to[axis]) / 2.0);
    if down < 0.0 || down >= size[1] as f64 || across >= size[0] as f64 {
        return;
    }
    let place = (down as i64, if across < 0.0 { -1 } else { across as i64 });
    let [[u0, v0], [u1, v1]] = [from, to].map(|[u, v]| [u - place.1 as f64, v - place.0 as f64]);
    let height = sense * (v0 - v1);
    let later = [height, height / 2.0, height * (v0 + v1) / 2.0];
    let own = [
        height * (1.0 - (u0 + u1) / 2.0),
        height * (0.5 - (u0 * u0 + u0 * u1 + u1 * u1) / 6.0),
        later[2] - height * (u0 * (2.0 * v0 + v1) + u1 * (v0 + 2.0 * v1)) / 6.0,
    ];
    let [own, later] = [own, later].map(|moments| std::array::from_fn(|at| moments[at]));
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
fn sweep<'a, const MOMENTS: usize>(
    marks: impl Iterator<Item = &'a Mark<MOMENTS>>,
    width: i64,
    found: &mut impl FnMut(Covered),
) {
    let mut marks = marks.peekable();
    let mut carried = [0.0; MOMENTS];
    while let Some(mark) = marks.next() {
        let (row, column) = mark.place;
        let mut own = added(carried, mark.own);
        carried = added(carried, mark.later);
        while let Some(other) = marks.next_if(|other| other.place == mark.place) {
            own = added(own, other.own);
            carried = added(carried, other.later);
        }
        let fraction = own[0];
        if column >= 0 && fraction > ROUNDING {
            let centre = [1, 2].map(|at| own.get(at).map_or(0.5, |moment| (moment / fraction).clamp(0.0, 1.0)));
            found(Covered { row, columns: column..column + 1, fraction, centre });
        }
        // No boundary passes through the cells between marks, so each is covered a whole number of times.
        let next_in_row = marks.peek().filter(|next| next.place.0 == row).map(|next| next.place.1);
        let columns = column + 1..next_in_row.unwrap_or(width);
        if carried[0] > 0.5 && !columns.is_empty() {
            found(Covered { row, columns, fraction: nearest_whole(carried[0]), centre: [0.5; 2] });
        }
        if next_in_row.is_none() {
            carried = [0.0; MOMENTS];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure;
    use crate::testing::{polygon, shape, star};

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
    fn fractions_alone_are_the_same_and_add_up_to_the_area() {
        let lattice = AffineGrid::new([1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [20, 20]).unwrap();
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (centre, vertices) = ([rng.f64(), rng.f64()].map(|share| 20.0 * share), rng.usize(3..200));
            let star = polygon(&star(rng, centre, 6.0, 0.8, vertices));
            let (mut alone, mut with_centres) = (Vec::new(), Vec::new());
            FractionWalker::default().walk(&lattice, &star, |cells| alone.push(cells));
            CoverWalker::default()
                .walk(&lattice, &star, |cells| with_centres.push(Covered { centre: [0.5; 2], ..cells }));
            assert_eq!(alone, with_centres, "seed {seed}");
            let on_grid = crate::topology::region(&[&star, &lattice.footprint()], |cover| cover.len() == 2).unwrap();
            let area: f64 = alone.iter().map(|cells| cells.fraction * cells.columns.clone().count() as f64).sum();
            assert!((area - measure::area(&on_grid)).abs() < 1e-9, "seed {seed}");
        }
    }

    #[test]
    fn cells_that_are_only_touched_are_left_out() {
        let [triangle] = &covered("POLYGON ((1 0, 1 1, 2 0, 1 0))")[..] else { panic!("more than one cell") };
        assert_eq!((triangle.columns.clone(), triangle.fraction), (1..2, 0.5));
        assert!(triangle.centre.iter().all(|ordinate| (ordinate - 1.0 / 3.0).abs() < 1e-15));
    }
}
