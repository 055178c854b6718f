//! The cells that a shape takes when it is rasterized.
//!
//! A polygon takes those whose centres it holds, by the even-odd rule along each row of centres. A centre on an edge belongs to
//! the side of the later columns or rows, so the polygons of a coverage take each cell once. A line takes the cells that it runs
//! through, and a point the one that it is in.

use std::ops::Range;

use super::grid::{AffineGrid, OUTSIDE, floor};
use super::walk::{Node, crossings};
use crate::{Shape, Xy, segment};

/// Finds those cells, with buffers that it reuses. They are passed on as a row and some of its columns.
#[derive(Default)]
pub struct Scanner {
    /// For each row, the columns at which it enters or leaves the polygon.
    toggles: Vec<Vec<u32>>,
    crossings: Vec<(Node, f64)>,
}

impl Scanner {
    /// Those of one polygon. The grid must be small enough for a list of its rows.
    #[inline]
    pub fn polygon(
        &mut self,
        grid: &AffineGrid,
        shape: &Shape,
        part: usize,
        mut found: impl FnMut(usize, Range<usize>),
    ) {
        self.toggles.resize(self.toggles.len().max(grid.size[1] as usize), Vec::new());
        let [width, height] = grid.size.map(|cells| cells as f64);
        // The first row or column whose centre is not before a place.
        let first_from = |place: f64, count: f64| -floor(0.5 + grid.snap - place.clamp(0.0, count)) as usize;
        let (mut top, mut bottom) = (usize::MAX, 0);
        for ring in shape.paths_of(part).map(|ring| shape.path(ring)) {
            let vertex = |at: Xy| {
                let uv = grid.to_cells(at);
                (first_from(uv[1], height), uv)
            };
            let mut last = vertex(ring[0]);
            for b in ring[1..].iter().map(|&at| vertex(at)) {
                let a = std::mem::replace(&mut last, b);
                let ((first, from), (end, to)) = if a.0 <= b.0 { (a, b) } else { (b, a) };
                if first < end {
                    let slope = (to[0] - from[0]) / (to[1] - from[1]);
                    (top, bottom) = (top.min(first), bottom.max(end));
                    for (toggles, row) in self.toggles[first..end].iter_mut().zip(first as u32..) {
                        let down = (f64::from(row) + 0.5).max(from[1]) - from[1];
                        toggles.push(first_from(from[0] + down * slope, width) as u32);
                    }
                }
            }
        }
        for row in top..bottom {
            let toggles = &mut self.toggles[row];
            toggles.sort_unstable();
            toggles.as_chunks().0.iter().for_each(|&[start, end]| found(row, start as usize..end as usize));
            toggles.clear();
        }
    }

    /// Those of an edge, or of a point if its ends are the same.
    pub fn edge(&mut self, grid: &AffineGrid, a: Xy, b: Xy, mut found: impl FnMut(usize, Range<usize>)) {
        let [start, end] = [a, b].map(|end| Node::at(grid, end));
        crossings(grid, start, end, &mut self.crossings);
        let mut from = start.uv;
        for to in self.crossings.iter().map(|(node, _)| node.uv).chain([end.uv]) {
            let cell = grid.cell_at(segment::along(from, to, 0.5));
            if cell != OUTSIDE && (from != to || a == b) {
                found(cell[1] as usize, cell[0] as usize..cell[0] as usize + 1);
            }
            from = to;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shape;

    #[test]
    fn centres_on_a_border_go_to_one_side() {
        let (grid, mut counts) = (AffineGrid::new([1.0, 0.0, 0.0, 0.0, -1.0, 3.0], [3, 3]).unwrap(), [[0; 3]; 3]);
        for half in ["POLYGON ((-9 -9, 9 -9, 9 9, 1.5 1.5, -9 -9))", "POLYGON ((-9 -9, 9 9, -9 9, -9 -9))"] {
            Scanner::default()
                .polygon(&grid, &shape(half), 0, |row, columns| columns.for_each(|column| counts[row][column] += 1));
        }
        assert_eq!(counts, [[1; 3]; 3]);
    }
}
