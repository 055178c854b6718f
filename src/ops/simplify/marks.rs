//! A bit for each vertex of a layer, which any thread can read. One thread at a time sets those of a feature.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::layer::GeometryStore;

pub struct Marks {
    words: Vec<AtomicU32>,
    /// Each feature's first word.
    starts: Vec<u32>,
}

impl Marks {
    pub fn new(geometries: &GeometryStore) -> Self {
        let mut end = 0;
        let starts = geometries.sizes.iter().map(|size| size.vertices.div_ceil(u32::BITS)).map(|words| {
            end += words;
            end - words
        });
        let starts = starts.collect();
        Self { words: (0..end).map(|_| AtomicU32::new(0)).collect(), starts }
    }

    #[inline]
    fn place(&self, row: usize, vertex: usize) -> (&AtomicU32, u32) {
        (&self.words[self.starts[row] as usize + vertex / 32], 1 << (vertex % 32))
    }

    #[inline]
    pub fn set(&self, row: usize, vertex: usize) {
        let (word, bit) = self.place(row, vertex);
        word.store(word.load(Ordering::Relaxed) | bit, Ordering::Relaxed);
    }

    /// How many are set.
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.load(Ordering::Relaxed).count_ones() as usize).sum()
    }

    #[inline]
    pub fn has(&self, row: usize, vertex: usize) -> bool {
        let (word, bit) = self.place(row, vertex);
        word.load(Ordering::Relaxed) & bit != 0
    }
}
