//! Which vertices of a layer stay.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::layer::GeometryStore;
use ogrcut_kernel::Shape;
use ogrcut_kernel::coverage::simplify::with_only;

/// The vertices of a layer that stay.
pub struct Kept {
    /// `None` if all do.
    pub marks: Option<Marks>,
    /// How many the shapes then have.
    pub vertices: usize,
}

impl Kept {
    /// What stays of the `shape` of a row.
    pub fn of(&self, row: usize, shape: &Shape) -> Shape {
        self.marks.as_ref().map_or_else(|| shape.clone(), |marks| with_only(shape, |vertex| marks.has(row, vertex)))
    }
}

/// A bit for each vertex of a layer, which any thread can read. One thread at a time sets those of a feature.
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
