//! What the steps of some rings add to each cell, gathered so that it can be read back in the order of the cells.

use super::grid::floor;
use crate::Rect;
use crate::bits::Bits;
use crate::grouping::grouped;

/// What the steps in one cell add, as the first `MOMENTS` of these: the area, and its moments across and down.
#[derive(Clone, Copy)]
pub struct Mark<const MOMENTS: usize> {
    /// To that cell.
    pub own: [f64; MOMENTS],
    /// To each later cell of its row.
    pub later: [f64; MOMENTS],
}

impl<const MOMENTS: usize> Mark<MOMENTS> {
    const NOTHING: Self = Self { own: [0.0; MOMENTS], later: [0.0; MOMENTS] };

    #[inline]
    fn plus(self, other: Self) -> Self {
        Self { own: added(self.own, other.own), later: added(self.later, other.later) }
    }
}

#[inline]
pub fn added<const N: usize>(a: [f64; N], b: [f64; N]) -> [f64; N] {
    std::array::from_fn(|at| a[at] + b[at])
}

/// Row, then column. Column -1 is all that lies before the grid.
pub type Place = (i64, i64);

/// Is given the marked cells of one row after another.
pub trait RowSink<const MOMENTS: usize> {
    /// They come by ascending column.
    fn row(&mut self, row: i64, marks: impl Iterator<Item = (i64, Mark<MOMENTS>)>);
}

pub trait Marks<const MOMENTS: usize> {
    fn add(&mut self, place: Place, mark: Mark<MOMENTS>);

    /// Passes on the sum for each cell that has any, and forgets it.
    fn drain(&mut self, sink: &mut impl RowSink<MOMENTS>);
}

/// A list, for marks that lie anywhere.
#[derive(Default)]
pub struct SparseMarks<const MOMENTS: usize>(Vec<(Place, Mark<MOMENTS>)>);

impl<const MOMENTS: usize> SparseMarks<MOMENTS> {
    /// The places of the marks by row and then by column, with those of one cell in the order that they have.
    fn in_cell_order(&self) -> Vec<u32> {
        let place = |at: u32| self.0[at as usize].0;
        let mut order: Vec<u32> = (0..self.0.len() as u32).collect();
        let rows = self.0.iter().map(|((row, _), _)| *row);
        let (first, last) = rows.fold((i64::MAX, 0), |(first, last), row| (row.min(first), row.max(last)));
        if self.0.len() < 2 || last - first > 4 * self.0.len() as i64 {
            order.sort_by_key(|&at| place(at));
            return order;
        }
        let (mut order, starts) = grouped(&order, (last - first + 1) as usize, |at| (place(at).0 - first) as u32);
        for &[start, end] in starts.array_windows() {
            order[start as usize..end as usize].sort_by_key(|&at| place(at).1);
        }
        order
    }
}

impl<const MOMENTS: usize> Marks<MOMENTS> for SparseMarks<MOMENTS> {
    #[inline]
    fn add(&mut self, place: Place, mark: Mark<MOMENTS>) {
        match self.0.last_mut() {
            Some((last, sum)) if *last == place => *sum = sum.plus(mark),
            _ => self.0.push((place, mark)),
        }
    }

    #[inline]
    fn drain(&mut self, sink: &mut impl RowSink<MOMENTS>) {
        let (place, mark) = (|at: &u32| self.0[*at as usize].0, |at: &u32| self.0[*at as usize].1);
        for in_row in self.in_cell_order().chunk_by(|a, b| place(a).0 == place(b).0) {
            let sum =
                |in_cell: &[u32]| (place(&in_cell[0]).1, in_cell.iter().map(mark).fold(Mark::NOTHING, Mark::plus));
            sink.row(place(&in_row[0]).0, in_row.chunk_by(|a, b| place(a).1 == place(b).1).map(sum));
        }
        self.0.clear();
    }
}

/// The most columns and rows of [`DenseMarks`].
const SIDE: usize = u64::BITS as usize;

/// A table, for marks that lie within a few cells. They need no sorting.
#[derive(Default)]
pub struct DenseMarks<const MOMENTS: usize> {
    origin: Place,
    /// For each row, a bit for each cell that has a mark.
    marked: Vec<u64>,
    /// The cells of each row. There may be more rows than are in use.
    rows: Vec<[Mark<MOMENTS>; SIDE]>,
}

impl<const MOMENTS: usize> DenseMarks<MOMENTS> {
    /// Itself, ready for the marks within some `bounds` in cell space, if it has room for them.
    #[inline]
    pub fn within(&mut self, bounds: &Rect) -> Option<&mut Self> {
        // Rounding can put a step just outside the bounds.
        let [left, top] = bounds.min.map(|least| floor(least) - 1.0);
        let [right, bottom] = bounds.max.map(|greatest| floor(greatest) + 2.0);
        (right - left <= SIDE as f64 && bottom - top <= SIDE as f64).then(|| {
            self.origin = (top as i64, left.max(-1.0) as i64);
            self.marked.resize((bottom - top) as usize, 0);
            self.rows.resize(self.rows.len().max(self.marked.len()), [Mark::NOTHING; SIDE]);
            self
        })
    }
}

impl<const MOMENTS: usize> Marks<MOMENTS> for DenseMarks<MOMENTS> {
    #[inline]
    fn add(&mut self, (row, column): Place, mark: Mark<MOMENTS>) {
        let (row, column) = ((row - self.origin.0) as usize, (column - self.origin.1) as usize);
        self.rows[row][column] = self.rows[row][column].plus(mark);
        self.marked[row] |= 1 << column;
    }

    #[inline]
    fn drain(&mut self, sink: &mut impl RowSink<MOMENTS>) {
        let (top, left) = self.origin;
        for ((marked, cells), row) in self.marked.drain(..).zip(&mut self.rows).zip(top..) {
            let take = |column: usize| (left + column as i64, std::mem::replace(&mut cells[column], Mark::NOTHING));
            sink.row(row, Bits(marked).map(take));
        }
    }
}
