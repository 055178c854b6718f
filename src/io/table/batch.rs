//! Features as they are read.

use arrow_array::{Int64Array, RecordBatch};

use super::column::GeometryColumn;

/// Consecutive features of a layer.
#[derive(Clone)]
pub struct Batch {
    pub fids: Int64Array,
    pub attributes: RecordBatch,
    pub geometry: GeometryColumn,
}

impl Batch {
    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.fids.len()
    }
}
