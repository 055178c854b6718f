//! Finding the polygons of a heap that others cover, so that a union need not node them.
//!
//! The plane is divided into small cells. Each polygon is drawn as bits: the cells that it may touch, and those that it fills for
//! certain. One that touches only cells which other polygons fill adds nothing to the union. The test errs only towards keeping.

use foldhash::HashMap;

use crate::{Form, Kind, Rect, Shape, Xy};

/// A polygon of the usual size is this many cells across.
const CELLS_ACROSS: f64 = 40.0;
/// One that is larger than this is always kept.
const MAX_CELLS: usize = u64::BITS as usize;
/// The words of this many rows are numbered together.
const BLOCK_ROWS: usize = 16;

/// The cells of one polygon, with a bit for each column.
struct Footprint {
    /// Its first column and row.
    corner: [usize; 2],
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Default)]
struct Row {
    touched: u64,
    filled: u64,
}

impl Footprint {
    /// `to_cells` gives positions of at least 1. `None` if the shape is too large, or more than polygons.
    fn of(shape: &Shape, bounds: &Rect, to_cells: impl Fn(Xy) -> Xy) -> Option<Self> {
        /// An edge counts as passing through the cells that it comes this near, which is far more than rounding.
        const MARGIN: f64 = 0.01;
        let [corner, last] = [(bounds.min, -MARGIN), (bounds.max, MARGIN)]
            .map(|(point, margin)| to_cells(point).map(|place| (place + margin) as usize));
        let is_small = (0..2).all(|axis| last[axis] - corner[axis] < MAX_CELLS);
        if !is_small || shape.form == Form::Collection || !shape.has(Kind::Polygon) {
            return None;
        }
        // At first a row has the cells of its edges, and those whose lower left corner is inside.
        let mut rows = vec![Row::default(); last[1] - corner[1] + 1];
        let local = |point: Xy| {
            let [u, v] = to_cells(point);
            [u - corner[0] as f64, v - corner[1] as f64]
        };
        let from_column = |column: usize| u64::MAX.checked_shl(column as u32).unwrap_or(0);
        for edge in shape.paths().flat_map(|ring| shape.path(ring).array_windows()) {
            let [a, b] = edge.map(local);
            let near = Rect::spanning(a, b).grown(MARGIN);
            let columns = from_column(near.min[0] as usize) & !from_column(near.max[0] as usize + 1);
            for (row, cells) in rows.iter_mut().enumerate().take(near.max[1] as usize + 1).skip(near.min[1] as usize) {
                cells.touched |= columns;
                // Cells within the edge's own box are touched anyway, so it does not matter where in that box it crosses.
                if (a[1] > row as f64) != (b[1] > row as f64) {
                    cells.filled ^= from_column(near.max[0] as usize + 1);
                }
            }
        }
        for row in &mut rows {
            *row = Row { touched: row.touched | row.filled, filled: row.filled & !row.touched };
        }
        Some(Self { corner, rows })
    }

    /// Its cells as they fall in the words of a whole grid. `number_of` numbers the blocks of those, from their column and row.
    fn words(&self, mut number_of: impl FnMut([usize; 2]) -> usize) -> Vec<Word> {
        let (first, shift) = (self.corner[0] / MAX_CELLS, self.corner[0] % MAX_CELLS);
        let mut words = Vec::with_capacity(2 * self.rows.len());
        for half in 0..2 {
            let mut block = None;
            for (cells, row) in self.rows.iter().zip(self.corner[1]..) {
                let [touched, filled] =
                    [cells.touched, cells.filled].map(|bits| (u128::from(bits) << shift >> (half * MAX_CELLS)) as u64);
                block = block.filter(|_| row % BLOCK_ROWS > 0);
                if touched != 0 {
                    let block = *block.get_or_insert_with(|| number_of([first + half, row / BLOCK_ROWS]));
                    words.push(Word { number: block * BLOCK_ROWS + row % BLOCK_ROWS, touched, filled, filled_last: 0 });
                }
            }
        }
        words
    }
}

/// What one polygon has of 64 cells in a row.
struct Word {
    number: usize,
    touched: u64,
    filled: u64,
    /// Those that no later polygon fills.
    filled_last: u64,
}

/// Those of the valid `shapes`, in order, whose union is that of all.
pub fn unburied<'a>(shapes: &[&'a Shape]) -> Vec<&'a Shape> {
    let boxes: Vec<Rect> = shapes.iter().map(|shape| shape.bounds()).collect();
    let extent = boxes.iter().fold(Rect::EMPTY, |all, bounds| all.union(bounds));
    let mut sizes: Vec<f64> = boxes.iter().map(Rect::longest_side).collect();
    let side = *sizes.select_nth_unstable_by(shapes.len() / 2, f64::total_cmp).1 / CELLS_ACROSS;
    if side <= 1e4 * extent.rounding() {
        return shapes.to_vec();
    }
    let to_cells = |point: Xy| [0, 1].map(|axis| (point[axis] - extent.min[axis]) / side + 1.0);
    let mut numbers = HashMap::<[usize; 2], usize>::default();
    let mut number_of = |place| {
        let next = numbers.len();
        *numbers.entry(place).or_insert(next)
    };
    let words_of = |(shape, bounds): (&&Shape, _)| Some(Footprint::of(shape, bounds, to_cells)?.words(&mut number_of));
    let mut footprints: Vec<Option<Vec<Word>>> = shapes.iter().zip(&boxes).map(words_of).collect();

    // Each polygon is judged against those that were kept before it and all that come after it, so no two excuse each other.
    let [mut before, mut after] = [(); 2].map(|()| vec![0; numbers.len() * BLOCK_ROWS]);
    for word in footprints.iter_mut().rev().flatten().flatten() {
        word.filled_last = word.filled & !after[word.number];
        after[word.number] |= word.filled;
    }
    let mut is_needed = |words: &Vec<Word>| {
        words.iter().for_each(|word| after[word.number] &= !word.filled_last);
        let is_needed = words.iter().any(|word| word.touched & !(before[word.number] | after[word.number]) != 0);
        if is_needed {
            words.iter().for_each(|word| before[word.number] |= word.filled);
        }
        is_needed
    };
    let kept = shapes.iter().zip(&footprints).filter(|(_, words)| words.as_ref().is_none_or(&mut is_needed));
    kept.map(|(&shape, _)| shape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{shape, wkt_of};

    #[test]
    fn a_polygon_under_others_goes_and_one_over_a_hole_stays() {
        let shapes = [
            "POLYGON ((4 1, 7 1, 7 3, 4 3, 4 1))",
            "POLYGON ((0 0, 6 0, 6 9, 0 9, 0 0), (2 6, 2.001 6, 2 6.001, 2 6))",
            "POLYGON ((5 0, 11 0, 11 9, 5 9, 5 0))",
            "POLYGON ((1 5, 3 5, 3 7, 1 7, 1 5))",
            "POLYGON ((5 0, 11 0, 11 9, 5 9, 5 0))",
        ]
        .map(shape);
        let kept: Vec<String> = unburied(&shapes.each_ref()).into_iter().map(wkt_of).collect();
        assert_eq!(kept, shapes[1..].iter().map(wkt_of).collect::<Vec<_>>());
    }
}
