//! Numbering distinct positions, in the order in which they come.

use std::hash::BuildHasher;
use std::ops::Deref;

use foldhash::fast::RandomState;

use crate::id_table::IdTable;
use crate::{Xy, segment};

/// As a slice, it is the position of each number.
#[derive(Default)]
pub struct Positions {
    points: Vec<Xy>,
    numbers: IdTable,
    hasher: RandomState,
}

impl Deref for Positions {
    type Target = [Xy];

    #[inline]
    fn deref(&self) -> &[Xy] {
        &self.points
    }
}

impl Positions {
    pub fn with_capacity(count: usize) -> Self {
        Self { points: Vec::with_capacity(count), numbers: IdTable::with_capacity(count), ..Self::default() }
    }

    #[inline]
    fn hash_of(&self, point: Xy) -> u64 {
        let [x, y] = segment::bits(point);
        self.hasher.hash_one((x, y))
    }

    /// Makes [`Self::add`] quicker for a batch of points.
    #[inline]
    pub fn expect(&self, points: impl Iterator<Item = Xy>) {
        self.numbers.make_ready(points.map(|point| self.hash_of(point)));
    }

    /// The number of a position, which is the next if it is new.
    #[inline]
    pub fn add(&mut self, point: Xy) -> u32 {
        let (hash, new) = (self.hash_of(point), self.points.len() as u32);
        let number = self.numbers.find_or_add(hash, new, |known| segment::are_same(self.points[known as usize], point));
        if number == new {
            self.points.push(point);
        }
        number
    }

    #[inline]
    pub fn find(&self, point: Xy) -> Option<u32> {
        self.numbers.find(self.hash_of(point), |known| segment::are_same(self.points[known as usize], point))
    }

    /// Frees what only adding and finding need.
    pub fn freeze(&mut self) {
        self.numbers = IdTable::default();
    }
}
