//! Columns of an overlay that are copied to the pieces that it cuts.

use arrow_array::{ArrayRef, UInt32Array};

use super::Attributes;
use crate::error::Result;

pub struct Carried {
    attributes: Attributes,
    places: Vec<usize>,
}

impl Carried {
    pub fn new(attributes: &Attributes, places: impl IntoIterator<Item = usize>) -> Self {
        Self { attributes: attributes.clone(), places: places.into_iter().collect() }
    }

    /// About what one copy of an overlay feature's values takes.
    #[inline]
    pub fn bytes_of(&self, number: usize) -> usize {
        if self.places.is_empty() { 0 } else { self.attributes.bytes_of(number) }
    }

    /// The values of the overlay features of those `numbers`; nulls where there is none.
    pub fn take(&self, numbers: impl Into<UInt32Array>) -> Result<Vec<ArrayRef>> {
        self.attributes.take(&self.places, &numbers.into())
    }
}
