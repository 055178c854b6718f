//! A shortcut for a great many small features that are set against a few large ones, such as points that are counted in
//! districts. Most lie plainly within one of the few, or clear of all. Only that is kept of them, and not their shapes.

use ogrcut_kernel::{Rect, grouped};

use crate::error::Result;

/// Gives the one large feature that holds a box, or none if it meets none. `None` if that is not plain.
pub type HolderOf = Box<dyn Fn(&Rect) -> Result<Option<Option<usize>>> + Send + Sync>;

/// For each of the few features, the numbers of those that lie plainly within it.
#[derive(Default)]
pub struct Contents {
    numbers: Vec<u32>,
    /// Where those of each start, and those of the last end.
    starts: Vec<u32>,
}

impl Contents {
    /// From the holder, if any, of each small feature.
    pub fn new(holders: &[Option<u32>]) -> Self {
        let count = holders.iter().flatten().max().map_or(0, |&last| last as usize + 1);
        let held: Vec<u32> = (0..holders.len() as u32).filter(|&number| holders[number as usize].is_some()).collect();
        let (numbers, starts) = grouped(&held, count, |number| holders[number as usize].unwrap_or_default());
        Self { numbers, starts }
    }

    /// Ascending.
    pub fn of(&self, holder: usize) -> impl Iterator<Item = usize> {
        let range = self.starts.get(holder..holder + 2).map_or(0..0, |ends| ends[0] as usize..ends[1] as usize);
        self.numbers[range].iter().map(|&number| number as usize)
    }
}
