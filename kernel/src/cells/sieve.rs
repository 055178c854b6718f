//! Sieving a raster: each patch under some area goes, smallest first, to the neighbour with which it has the longest border.
//!
//! The raster is read twice. The first time gives each patch's area and borders, from which its last value is worked out. The
//! second time, the same runs get the same labels, and so those values. Memory follows the number of patches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::patches::{CellRun, contacts, extend_row};
use crate::disjoint_sets::DisjointSets;
use crate::segment;

const NO_LABEL: u32 = u32::MAX;

/// Gives each run the label of the first equal run above it, or else a new one.
#[derive(Default)]
struct Labeller {
    runs: Vec<CellRun>,
    labels: Vec<u32>,
    count: u32,
}

impl Labeller {
    /// Takes the next row, and returns the one before with its labels.
    fn push(&mut self, runs: &[CellRun]) -> (Vec<CellRun>, Vec<u32>) {
        let mut labels = vec![NO_LABEL; runs.len()];
        for (up, down, _) in contacts(&self.runs, runs) {
            if labels[down] == NO_LABEL && self.runs[up].value == runs[down].value {
                labels[down] = self.labels[up];
            }
        }
        for (label, _) in labels.iter_mut().zip(runs).filter(|(label, run)| **label == NO_LABEL && !run.value.is_nan())
        {
            *label = self.count;
            self.count += 1;
        }
        (std::mem::replace(&mut self.runs, runs.to_vec()), std::mem::replace(&mut self.labels, labels))
    }
}

/// The first reading.
#[derive(Default)]
pub struct Survey {
    labeller: Labeller,
    /// By label. A patch is known by its least.
    sets: DisjointSets,
    values: Vec<f64>,
    areas: Vec<f64>,
    borders: HashMap<(u32, u32), f64>,
}

impl Survey {
    /// Takes the next row. `sides` are the lengths of a cell's top and of its side, and `area_of` measures some of its columns.
    pub fn push(&mut self, runs: &[CellRun], sides: [f64; 2], area_of: impl Fn(u32, u32) -> f64) {
        let (above, upper) = self.labeller.push(runs);
        let lower = self.labeller.labels.clone();
        for (at, (run, &label)) in runs.iter().zip(&lower).enumerate().filter(|(_, (_, label))| **label != NO_LABEL) {
            if label as usize == self.sets.count() {
                self.sets.push();
                self.values.push(run.value);
                self.areas.push(0.0);
            }
            self.areas[label as usize] += area_of(at.checked_sub(1).map_or(0, |before| runs[before].end), run.end);
        }
        lower.array_windows().for_each(|&[left, right]| self.add_border(left, right, sides[1]));
        for (up, down, columns) in contacts(&above, runs) {
            if above[up].value == runs[down].value {
                self.sets.join(upper[up], lower[down]);
            } else {
                self.add_border(upper[up], lower[down], sides[0] * columns.len() as f64);
            }
        }
    }

    fn add_border(&mut self, a: u32, b: u32, length: f64) {
        if a != NO_LABEL && b != NO_LABEL {
            *self.borders.entry(segment::sorted(a, b)).or_default() += length;
        }
    }

    /// Merges the patches that are under `min_area`. One with no neighbour stays, unless it `drops_islands`.
    pub fn sieve(mut self, min_area: f64, drops_islands: bool) -> Sieve {
        let count = self.sets.count() as u32;
        for label in 0..count {
            let (root, area) = (self.sets.root(label), std::mem::take(&mut self.areas[label as usize]));
            self.areas[root as usize] += area;
        }
        // A patch that is large enough stays so, and needs no list of its borders.
        let is_small = |area: f64| area < min_area * (1.0 - 1e-9);
        let mut borders_of = vec![Vec::new(); count as usize];
        let mut borders: Vec<_> = std::mem::take(&mut self.borders).into_iter().collect();
        borders.sort_unstable_by_key(|border| border.0);
        for ((a, b), length) in borders {
            let (a, b) = (self.sets.root(a), self.sets.root(b));
            for (own, other) in [(a, b), (b, a)].into_iter().filter(|&(own, _)| is_small(self.areas[own as usize])) {
                borders_of[own as usize].push((other, length));
            }
        }
        let small = (0..count).filter(|&label| self.sets.is_root(label) && is_small(self.areas[label as usize]));
        let mut waiting: BinaryHeap<_> =
            small.map(|label| Reverse((self.areas[label as usize].to_bits(), label))).collect();
        while let Some(Reverse((area, own))) = waiting.pop() {
            if !self.sets.is_root(own) || self.areas[own as usize].to_bits() != area {
                continue;
            }
            let neighbours = self.neighbours(own, std::mem::take(&mut borders_of[own as usize]));
            let Some(&(taker, _)) = neighbours.iter().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0))) else {
                self.values[own as usize] = if drops_islands { f64::NAN } else { self.values[own as usize] };
                continue;
            };
            // Its other neighbours of the taker's value now touch the taker.
            let value = self.values[taker as usize];
            let joined = neighbours
                .iter()
                .map(|it| it.0)
                .filter(|&other| other != taker && self.values[other as usize] == value);
            borders_of[own as usize].clone_from(&neighbours);
            for other in joined.chain([own]) {
                self.sets.attach(other, taker);
                self.areas[taker as usize] += self.areas[other as usize];
                let mut more = std::mem::take(&mut borders_of[other as usize]);
                if is_small(self.areas[taker as usize]) {
                    borders_of[taker as usize].append(&mut more);
                }
            }
            waiting.extend(
                is_small(self.areas[taker as usize]).then(|| Reverse((self.areas[taker as usize].to_bits(), taker))),
            );
        }
        let roots: Vec<u32> = (0..count).map(|label| self.sets.root(label)).collect();
        Sieve {
            labeller: Labeller::default(),
            values: roots.into_iter().map(|root| self.values[root as usize]).collect(),
        }
    }

    /// The patches that those `borders` of one are now with, each once with its length.
    fn neighbours(&mut self, own: u32, mut borders: Vec<(u32, f64)>) -> Vec<(u32, f64)> {
        borders.iter_mut().for_each(|border| border.0 = self.sets.root(border.0));
        borders.retain(|border| border.0 != own);
        borders.sort_by_key(|border| border.0);
        borders
            .chunk_by(|a, b| a.0 == b.0)
            .map(|alike| (alike[0].0, alike.iter().map(|border| border.1).sum()))
            .collect()
    }
}

/// The second reading.
pub struct Sieve {
    labeller: Labeller,
    values: Vec<f64>,
}

impl Sieve {
    /// The next row, as it is once sieved.
    pub fn sieved(&mut self, runs: &[CellRun]) -> Vec<CellRun> {
        self.labeller.push(runs);
        let mut sieved = Vec::with_capacity(runs.len());
        for (run, &label) in runs.iter().zip(&self.labeller.labels) {
            extend_row(&mut sieved, run.end, self.values.get(label as usize).copied().unwrap_or(f64::NAN));
        }
        sieved
    }
}

#[cfg(test)]
mod tests {
    use super::super::patches::tests::runs_of;
    use super::*;

    #[test]
    fn small_patches_go_to_the_longest_border_smallest_first() {
        let rows = ["111222.5", "13344222", "11144222"].map(runs_of);
        let mut survey = Survey::default();
        rows.iter().for_each(|row| survey.push(row, [1.0; 2], |start, end| f64::from(end - start)));
        let mut sieve = survey.sieve(5.0, false);
        let wanted = ["111222.2", "11122222", "11122222"].map(runs_of);
        assert_eq!(format!("{:?}", rows.map(|row| sieve.sieved(&row))), format!("{wanted:?}"));
    }
}
