//! The connected components of the unmarked cells of a grid, found run by run. They take two bits a cell, so that a fine grid
//! stays in the processor's cache. None reaches beyond its block of the grid.

use crate::disjoint_sets::DisjointSets;

/// A block is one word wide. It has at most 256 runs, so a byte can number its components.
pub const WORD: usize = u64::BITS as usize;
const BLOCK_ROWS: usize = 32;
const MAX_RUNS: usize = 8;

/// A column and a row.
type Cell = [usize; 2];

/// A bit for each cell of a grid.
pub struct CellMask {
    words: Vec<u64>,
    /// The words in a row.
    stride: usize,
}

/// The words of the cells from `first` to `last`, and their bits in each.
#[inline]
fn words_of(first: Cell, last: Cell, stride: usize) -> impl Iterator<Item = (usize, u64)> {
    (first[0] / WORD..last[0] / WORD + 1).flat_map(move |word| {
        let [before, after] = [first[0].saturating_sub(word * WORD), (word * WORD + WORD - 1).saturating_sub(last[0])];
        (first[1]..last[1] + 1).map(move |row| (row * stride + word, u64::MAX << before & u64::MAX >> after))
    })
}

impl CellMask {
    /// With that many columns and rows, and none of them marked.
    pub fn new([columns, rows]: [usize; 2]) -> Self {
        let stride = columns / WORD + 1;
        let mut mask = Self { words: vec![0; stride * rows], stride };
        mask.mark([columns, 0], [stride * WORD - 1, rows - 1]);
        mask
    }

    /// Marks the cells from `first` to `last`.
    #[inline]
    pub fn mark(&mut self, first: Cell, last: Cell) {
        words_of(first, last, self.stride).for_each(|(word, bits)| self.words[word] |= bits);
    }
}

/// One row of a block.
#[derive(Clone, Copy, Default)]
struct Strip {
    /// The cells of its first runs. Any others count as marked.
    cells: u64,
    /// For each run, the number of its component within the block.
    components: [u8; MAX_RUNS],
}

pub struct Components {
    strips: Vec<Strip>,
    stride: usize,
    /// The number of each block's first component.
    firsts: Vec<u32>,
    first_cells: Vec<Cell>,
}

/// The first runs of set bits in a word, each as a word of its own.
fn runs(mut bits: u64) -> impl Iterator<Item = u64> {
    let next = move || {
        let run = bits & !bits.wrapping_add(bits & bits.wrapping_neg());
        bits ^= run;
        (run != 0).then_some(run)
    };
    std::iter::from_fn(next).take(MAX_RUNS)
}

impl Components {
    /// Cells are connected through their sides.
    pub fn of_unmarked(mask: &CellMask) -> Self {
        let (strips, rows) = (vec![Strip::default(); mask.words.len()], mask.words.len() / mask.stride);
        let mut this = Self { strips, stride: mask.stride, firsts: Vec::new(), first_cells: Vec::new() };
        for first_row in (0..rows).step_by(BLOCK_ROWS) {
            (0..mask.stride).for_each(|word| this.add_block(mask, word, first_row..rows.min(first_row + BLOCK_ROWS)));
        }
        this
    }

    fn add_block(&mut self, mask: &CellMask, word: usize, rows: std::ops::Range<usize>) {
        // Each run with its row, and its place in that.
        let mut all: Vec<(u64, usize, usize)> = Vec::with_capacity(BLOCK_ROWS * MAX_RUNS);
        let (mut sets, mut below) = (DisjointSets::new(BLOCK_ROWS * MAX_RUNS), 0..0);
        for row in rows {
            for (place, run) in runs(!mask.words[row * self.stride + word]).enumerate() {
                for other in below.clone().filter(|&other| all[other].0 & run != 0) {
                    sets.join(other as u32, all.len() as u32);
                }
                all.push((run, row, place));
            }
            below = below.end..all.len();
        }
        let first = self.first_cells.len();
        self.firsts.push(first as u32);
        let mut numbers = [0; BLOCK_ROWS * MAX_RUNS];
        for (at, (run, row, place)) in all.into_iter().enumerate() {
            // A root is the first of its set.
            let root = sets.root(at as u32) as usize;
            if root == at {
                numbers[root] = (self.first_cells.len() - first) as u8;
                self.first_cells.push([word * WORD + run.trailing_zeros() as usize, row]);
            }
            let strip = &mut self.strips[row * self.stride + word];
            strip.cells |= run;
            strip.components[place] = numbers[root];
        }
    }

    pub fn count(&self) -> usize {
        self.first_cells.len()
    }

    pub fn first_cell(&self, component: usize) -> Cell {
        self.first_cells[component]
    }

    /// If the box from the `first` cell to the `last` is clear of marks, the component of the first.
    #[inline]
    pub fn of_clear_box(&self, first @ [column, row]: Cell, last: Cell) -> Option<usize> {
        if words_of(first, last, self.stride).any(|(word, bits)| self.strips[word].cells & bits != bits) {
            return None;
        }
        let Strip { cells, components } = &self.strips[row * self.stride + column / WORD];
        // A cell's run is the last that starts at or before it.
        let run = ((cells & !(cells << 1)) << (WORD - 1 - column % WORD)).count_ones() as usize - 1;
        Some(self.firsts[row / BLOCK_ROWS * self.stride + column / WORD] as usize + usize::from(components[run]))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_component_goes_round_a_wall_and_not_through_a_corner() {
        let mut mask = CellMask::new([4, 4]);
        for [first, last] in [[[1, 0], [1, 1]], [[3, 0], [3, 2]], [[0, 3], [2, 3]]] {
            mask.mark(first, last);
        }
        let components = Components::of_unmarked(&mask);
        let found = [[0, 0], [2, 0], [1, 1], [3, 3]].map(|cell| components.of_clear_box(cell, cell));
        assert_eq!(found, [Some(0), Some(0), None, Some(1)]);
        assert_eq!(components.of_clear_box([0, 1], [2, 2]), None);
        assert_eq!((components.count(), components.first_cell(1)), (2, [3, 3]));
    }

    #[test]
    fn a_flood_reaches_each_cell_from_the_first_of_its_component() {
        for seed in 0..40 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let size = [[64, 128, 150, 1][seed as usize % 4], rng.usize(1..80)];
            let cells = || (0..size[1]).flat_map(|row| (0..size[0]).map(move |column| [column, row]));
            let (mut mask, mut open) = (CellMask::new(size), cells().collect::<HashSet<_>>());
            let walls = rng.usize(..200);
            for _ in 0..walls {
                let (first, axis) = (size.map(|count| rng.usize(..count)), rng.usize(..2));
                let mut last = first;
                last[axis] = (first[axis] + rng.usize(..40)).min(size[axis] - 1);
                mask.mark(first, last);
                open.retain(|cell| (0..2).any(|axis| !(first[axis]..=last[axis]).contains(&cell[axis])));
            }
            let mut floods = std::collections::HashMap::new();
            for start in cells() {
                let mut waiting = vec![start];
                while let Some(cell @ [column, row]) = waiting.pop() {
                    if open.remove(&cell) {
                        floods.insert(cell, start);
                        waiting.extend([[column + 1, row], [column, row + 1]]);
                        waiting.extend([[column.saturating_sub(1), row], [column, row.saturating_sub(1)]]);
                    }
                }
            }
            let components = Components::of_unmarked(&mask);
            for cell @ [column, row] in cells() {
                match components.of_clear_box(cell, cell) {
                    Some(own) => assert_eq!(floods[&cell], floods[&components.first_cell(own)], "seed {seed}"),
                    None => assert!(!floods.contains_key(&cell) || walls >= MAX_RUNS, "seed {seed}"),
                }
                let last = [(column + 2).min(size[0] - 1), (row + 1).min(size[1] - 1)];
                let mut within = (column..=last[0]).flat_map(|column| (row..=last[1]).map(move |row| [column, row]));
                let are_open = within.all(|cell| components.of_clear_box(cell, cell).is_some());
                assert_eq!(components.of_clear_box(cell, last).is_some(), are_open, "seed {seed}");
            }
        }
    }
}
