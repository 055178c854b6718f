//! How much of each cell polygons cover, with no pieces built.
//!
//! Each step of a ring within a cell leaves what it adds to that cell, and to all later cells of its row. A sweep along
//! the row sums those up, and the cells between boundary cells come as one run.

use std::ops::Range;

use super::grid::{AffineGrid, nearest_whole};
use super::marks::{DenseMarks, Mark, Marks, Place, RowSink, SparseMarks, added};
use super::walk::add_crossings_in_cells;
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

/// Finds how much of each cell is covered, and where the centre of that is.
pub type CoverWalker = Walker<3>;
/// Finds only how much, which is quicker.
pub type FractionWalker = Walker<1>;

/// Finds covered cells, with buffers that it reuses.
#[derive(Default)]
pub struct Walker<const MOMENTS: usize> {
    dense: DenseMarks<MOMENTS>,
    sparse: SparseMarks<MOMENTS>,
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
        found: impl FnMut(Covered),
    ) {
        let rings = shape.parts_of(Kind::Polygon).flat_map(|part| {
            let rings = shape.paths_of(part);
            rings.clone().map(move |ring| {
                let is_forward =
                    (winding::is_counter_clockwise(model.path(ring)) == own.keeps_winding()) == (ring == rings.start);
                (shape.path(ring), if is_forward { 1.0 } else { -1.0 })
            })
        });
        let sweep = &mut Sweep { width: lattice.size[0], found };
        match self.dense.within(&lattice.cell_bounds(&shape.bounds().corners())) {
            Some(dense) => mark_rings(dense, &mut self.nodes, lattice, rings).drain(sweep),
            None => mark_rings(&mut self.sparse, &mut self.nodes, lattice, rings).drain(sweep),
        }
    }
}

/// Each ring comes with its sense: 1 if the interior is on its left in cell space, and otherwise -1. `nodes` is scratch.
fn mark_rings<'a, 'm, const MOMENTS: usize, M: Marks<MOMENTS>>(
    marks: &'m mut M,
    nodes: &mut Vec<Xy>,
    lattice: &AffineGrid,
    rings: impl Iterator<Item = (&'a [Xy], f64)>,
) -> &'m mut M {
    /// An edge has few steps, and a loop over those of many is quicker.
    const EDGES_AT_ONCE: usize = 64;
    for (ring, sense) in rings {
        let mut start = lattice.to_cells(ring[0]);
        for ends in ring[1..].chunks(EDGES_AT_ONCE) {
            nodes.clear();
            nodes.push(start);
            for end in ends.iter().map(|&xy| lattice.to_cells(xy)) {
                add_crossings_in_cells(lattice, start, end, nodes);
                nodes.push(end);
                start = end;
            }
            for (place, mark) in nodes.array_windows().filter_map(|&step| mark_of(step, sense, lattice.size)) {
                marks.add(place, mark);
            }
        }
    }
    marks
}

/// What a step within one cell adds. `None` if that is nothing, on a grid of that `size`.
#[inline]
fn mark_of<const MOMENTS: usize>([from, to]: [Xy; 2], sense: f64, size: [i64; 2]) -> Option<(Place, Mark<MOMENTS>)> {
    let [across, down] = [0, 1].map(|axis| (from[axis] + to[axis]) / 2.0);
    if !(down >= 0.0 && down < size[1] as f64 && across < size[0] as f64) {
        return None;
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
    Some((place, Mark { own, later }))
}

/// Sums up marks along the rows of a grid.
struct Sweep<F> {
    width: i64,
    found: F,
}

impl<F: FnMut(Covered)> Sweep<F> {
    /// No boundary passes through the cells between marks, so each is covered a whole number of times.
    #[inline]
    fn between_marks(&mut self, row: i64, columns: Range<i64>, carried: f64) {
        if carried > 0.5 && !columns.is_empty() {
            (self.found)(Covered { row, columns, fraction: nearest_whole(carried), centre: [0.5; 2] });
        }
    }
}

impl<const MOMENTS: usize, F: FnMut(Covered)> RowSink<MOMENTS> for Sweep<F> {
    #[inline]
    fn row(&mut self, row: i64, marks: impl Iterator<Item = (i64, Mark<MOMENTS>)>) {
        let (mut carried, mut next) = ([0.0; MOMENTS], 0);
        for (column, mark) in marks {
            self.between_marks(row, next..column, carried[0]);
            let own = added(carried, mark.own);
            let fraction = own[0];
            if column >= 0 && fraction > ROUNDING {
                let centre = [1, 2].map(|at| own.get(at).map_or(0.5, |moment| (moment / fraction).clamp(0.0, 1.0)));
                (self.found)(Covered { row, columns: column..column + 1, fraction, centre });
            }
            (carried, next) = (added(carried, mark.later), column + 1);
        }
        self.between_marks(row, next..self.width, carried[0]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{polygon, shape, star};
    use crate::{Rect, measure};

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
    fn a_small_shape_covers_the_same_cells_beside_a_part_that_is_far_off() {
        let turned = AffineGrid::new([0.8, 0.6, 0.0, -0.6, 0.8, 0.0], [70, 70]).unwrap();
        let (lattices, mut walker) =
            ([AffineGrid::new([1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [70, 70]).unwrap(), turned], CoverWalker::default());
        for seed in 0..600 {
            let (rng, lattice) = (&mut fastrand::Rng::with_seed(seed), &lattices[seed as usize % 2]);
            let (centre, radius) = ([0; 2].map(|_| 110.0 * rng.f64() - 20.0), 34.0 * rng.f64());
            let mut corners = star(rng, centre, radius, 0.5, 12);
            if seed % 3 == 0 {
                corners = Rect::around(&corners).corners().map(|corner| corner.map(|at| at.round().next_up())).into();
            }
            let mut shape = polygon(&corners.into_iter().map(|corner| lattice.to_world(corner)).collect::<Vec<_>>());
            let (mut small, mut wide) = (Vec::new(), Vec::new());
            walker.walk(lattice, &shape, |cells| small.push(cells));
            shape.append(&polygon(&star(rng, [9000.0; 2], 1.0, 0.0, 4)));
            walker.walk(lattice, &shape, |cells| wide.push(cells));
            assert_eq!(small.len(), wide.len(), "seed {seed}");
            for (small, wide) in small.into_iter().zip(wide) {
                assert!((small.fraction - wide.fraction).abs() < ROUNDING, "seed {seed}");
                assert_eq!((small.row, small.columns), (wide.row, wide.columns), "seed {seed}");
            }
        }
    }

    #[test]
    fn cells_that_are_only_touched_are_left_out() {
        let [triangle] = &covered("POLYGON ((1 0, 1 1, 2 0, 1 0))")[..] else { panic!("more than one cell") };
        assert_eq!((triangle.columns.clone(), triangle.fraction), (1..2, 0.5));
        assert!(triangle.centre.iter().all(|ordinate| (ordinate - 1.0 / 3.0).abs() < 1e-15));
    }
}
