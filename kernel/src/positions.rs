//! Numbering distinct positions, in the order in which they come.

use std::hash::BuildHasher;
use std::ops::Deref;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Xy, segment};

/// As a slice, it is the position of each number.
#[derive(Default)]
pub struct Positions {
    points: Vec<Xy>,
    numbers: HashTable<u32>,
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
        Self { points: Vec::with_capacity(count), numbers: HashTable::with_capacity(count), ..Self::default() }
    }

    /// The number of a position, which is the next if it is new.
    #[inline]
    pub fn add(&mut self, point: Xy) -> u32 {
        let Self { points, numbers, hasher } = self;
        let is_it = |&known: &u32| segment::are_same(points[known as usize], point);
        let entry = numbers.entry(hash_of(point, hasher), is_it, |&known| hash_of(points[known as usize], hasher));
        let add = || {
            points.push(point);
            points.len() as u32 - 1
        };
        *entry.or_insert_with(add).get()
    }

    #[inline]
    pub fn find(&self, point: Xy) -> Option<u32> {
        let is_it = |&known: &u32| segment::are_same(self.points[known as usize], point);
        self.numbers.find(hash_of(point, &self.hasher), is_it).copied()
    }

    /// Frees what only adding and finding need.
    pub fn freeze(&mut self) {
        self.numbers = HashTable::new();
    }
}

#[inline]
fn hash_of(point: Xy, hasher: &RandomState) -> u64 {
    let [x, y] = segment::bits(point);
    hasher.hash_one((x, y))
}
