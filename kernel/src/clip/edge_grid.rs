//! An edge index for one short ring that is tested against many others.
//!
//! A grid is laid over the ring's box. Each column and each row holds, as bits, the edges that start by it and those that reach
//! it. The edges whose cells meet those of another edge are then four lookups away, with no search and no branch.

use crate::{Rect, Xy};

/// The most edges of a ring, which are the bits of half a word.
pub const MAX_EDGES: usize = 32;

/// The columns, and the rows. The first and the last stand for all that is outside the box.
const CELLS: usize = 32;

pub struct EdgeGrid<'a> {
    pub ring: &'a [Xy],
    pub bounds: Rect,
    cells_per_unit: Xy,
    /// By axis and by cell. The lower half has the edges with an end there or before, and the upper those with one there or after.
    edges: [[u64; CELLS]; 2],
}

impl<'a> EdgeGrid<'a> {
    /// Of a `ring` of up to [`MAX_EDGES`] edges, within those `bounds`.
    #[inline]
    pub fn new(ring: &'a [Xy], bounds: Rect) -> Self {
        let cells_per_unit = [bounds.width(), bounds.height()].map(|side| (CELLS - 3) as f64 / side);
        let mut grid = Self { ring, bounds, cells_per_unit, edges: [[0; CELLS]; 2] };
        let all = (1 << (ring.len() - 1)) - 1;
        for (number, &vertex) in ring.iter().enumerate() {
            let [column, row] = grid.cell_of(vertex);
            let beside: u64 = (0b11 << number >> 1) & all;
            grid.edges[0][column] |= beside;
            grid.edges[1][row] |= beside;
        }
        for edges in &mut grid.edges {
            let (mut after, mut before) = (0, 0);
            for cell in edges.iter_mut().rev() {
                after |= *cell << MAX_EDGES;
                *cell |= after;
            }
            for cell in edges {
                before |= *cell & all;
                *cell |= before;
            }
        }
        grid
    }

    /// The column and the row of a point. Rounding may shift them, but never against the order of two points.
    #[inline]
    fn cell_of(&self, point: Xy) -> [usize; 2] {
        /// Adding this leaves the nearest whole number in a float's lowest bits, which is quicker than a cast.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        const LAST: f64 = (CELLS - 1) as f64;
        [0, 1].map(|axis| {
            let place = (point[axis] - self.bounds.min[axis]) * self.cells_per_unit[axis] + 1.0;
            let place = if place > 0.0 { place } else { 0.0 };
            ((if place < LAST { place } else { LAST }) + WHOLE).to_bits() as usize % CELLS
        })
    }

    /// For each edge of a `path`, a bit for each of the ring's edges whose box meets its own, and for a few more.
    #[inline]
    pub fn edges_along(&self, path: &[Xy]) -> impl Iterator<Item = u32> {
        let at = |point: Xy| {
            let [column, row] = self.cell_of(point);
            [self.edges[0][column], self.edges[1][row]]
        };
        let mut from = at(path[0]);
        path[1..].iter().map(move |&point| {
            let to = at(point);
            let halves = (from[0] | to[0]) & (from[1] | to[1]);
            from = to;
            (halves & halves >> MAX_EDGES) as u32
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::Bits;
    use crate::testing::shape;

    #[test]
    fn an_edge_finds_the_sides_that_it_comes_to() {
        let square = shape("POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))");
        let path = shape("LINESTRING (1 1, 2 2, 9 2, 9 4, 4 4)");
        let grid = EdgeGrid::new(&square.xy, square.bounds());
        assert_eq!(Vec::from_iter(grid.edges_along(&path.xy)), [0b0000, 0b0010, 0b0000, 0b0110]);
    }

    #[test]
    fn no_pair_of_boxes_that_meet_is_missed_at_any_scale() {
        let scales = [(0.0, 1.0), (4e6, 4e6 * f64::EPSILON), (0.0, 5e-324), (-1e308, 2e307), (0.3, 0.1)];
        for seed in 0..5000 {
            let (rng, (origin, step)) = (&mut fastrand::Rng::with_seed(seed), scales[seed as usize % scales.len()]);
            let [ring, path] = [(); 2].map(|()| {
                let steps = [rng.u32(1..9), rng.u32(1..9)];
                let point = |rng: &mut fastrand::Rng| steps.map(|most| origin + step * f64::from(rng.u32(..most)));
                (0..=rng.usize(1..=MAX_EDGES)).map(|_| point(rng)).collect::<Vec<Xy>>()
            });
            for (theirs, found) in path.windows(2).zip(EdgeGrid::new(&ring, Rect::around(&ring)).edges_along(&path)) {
                let meeting = Bits::of(ring.windows(2).map(|ours| Rect::around(ours).meets(&Rect::around(theirs))));
                assert_eq!(meeting.0 & !u64::from(found), 0, "seed {seed}");
                assert_eq!(u64::from(found) >> (ring.len() - 1), 0, "seed {seed}");
            }
        }
    }
}
