//! Numbering distinct positions, in the order in which they come.
//!
//! The table is our own, with linear probing, so that a search reads one cache line, which can be fetched ahead.

use std::hash::BuildHasher;
use std::ops::Deref;

use foldhash::fast::RandomState;

use crate::{Xy, segment};

const EMPTY: u32 = u32::MAX;

/// As a slice, it is the position of each number.
#[derive(Default)]
pub struct Positions {
    points: Vec<Xy>,
    /// As many as a power of two, and at most half taken. Each has a number in its low bits, and some of the hash in the rest.
    slots: Vec<u32>,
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
        Self { points: Vec::with_capacity(count), slots: slots_for(count), ..Self::default() }
    }

    /// The number of a position, which is the next if it is new.
    #[inline]
    pub fn add(&mut self, point: Xy) -> u32 {
        if 2 * self.points.len() >= self.slots.len() {
            self.grow();
        }
        self.search(point).unwrap_or_else(|(place, tag)| {
            let number = self.points.len() as u32;
            self.slots[place] = tag | number;
            self.points.push(point);
            number
        })
    }

    #[inline]
    pub fn find(&self, point: Xy) -> Option<u32> {
        if self.slots.is_empty() { None } else { self.search(point).ok() }
    }

    /// Brings into the cache what adding some `points` will read. Those reads then wait for memory together, and not in turn.
    #[inline]
    pub fn prefetch(&self, points: &[Xy]) {
        /// A table of fewer slots stays in the cache.
        const LARGE: usize = 1 << 17;
        if self.slots.len() >= LARGE {
            std::hint::black_box(points.iter().fold(0, |all, &point| all | self.slots[self.home_of(point).0]));
        }
    }

    /// Frees what only adding and finding need.
    pub fn freeze(&mut self) {
        self.slots = Vec::new();
    }

    /// The first slot in which to look for a position, and the bits of its hash that its own slot has.
    #[inline]
    fn home_of(&self, point: Xy) -> (usize, u32) {
        let ([x, y], mask) = (segment::bits(point), self.slots.len() - 1);
        let hash = self.hasher.hash_one((x, y));
        (hash as usize & mask, (hash >> 32) as u32 & !(mask as u32))
    }

    /// The number of a position, or else the empty slot for it, and its bits of the hash.
    #[inline]
    fn search(&self, point: Xy) -> Result<u32, (usize, u32)> {
        let ((mut place, tag), mask) = (self.home_of(point), self.slots.len() - 1);
        while self.slots[place] != EMPTY {
            let number = self.slots[place] ^ tag;
            if self.points.get(number as usize).is_some_and(|&known| segment::are_same(known, point)) {
                return Ok(number);
            }
            place = (place + 1) & mask;
        }
        Err((place, tag))
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = slots_for(2 * self.points.len());
        for (&point, number) in self.points.iter().zip(0..) {
            if let Err((place, tag)) = self.search(point) {
                self.slots[place] = tag | number;
            }
        }
    }
}

fn slots_for(count: usize) -> Vec<u32> {
    vec![EMPTY; (2 * count).next_power_of_two().max(16)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_numbered_as_a_search_of_the_list_numbers_them() {
        for seed in 0..200 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (mut positions, mut list) = (Positions::with_capacity(rng.usize(..100)), Vec::<Xy>::new());
            let spread = rng.i8(1..12);
            for _ in 0..rng.usize(..1000) {
                // The two zeros are one, and neighbouring floats are two.
                let point = [0; 2].map(|_| f64::from(rng.i8(-spread..spread)));
                let point = point.map(|at| [at, -at, (at + 0.5).next_up(), at + 0.5][rng.usize(..4)]);
                let known = list.iter().position(|&known| known == point).map(|number| number as u32);
                assert_eq!(positions.find(point), known, "seed {seed}");
                assert_eq!(positions.add(point), known.unwrap_or(list.len() as u32), "seed {seed}");
                list.extend(known.is_none().then_some(point));
            }
            assert_eq!(*positions, list, "seed {seed}");
        }
    }
}
