//! Columns of an overlay that are copied to the pieces that it cuts.

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};

use crate::error::{Context, Result};
use crate::io::table::schema;

pub struct Carried {
    columns: RecordBatch,
    row_bytes: Vec<usize>,
}

impl Carried {
    pub fn new(columns: RecordBatch) -> Self {
        let row_bytes = schema::text_bytes(&columns).into_iter().map(|text| text + 8 * columns.num_columns()).collect();
        Self { columns, row_bytes }
    }

    /// About what one copy of an overlay feature's values takes.
    #[inline]
    pub fn bytes_of(&self, number: usize) -> usize {
        self.row_bytes.get(number).copied().unwrap_or(0)
    }

    /// The values of the overlay features of those `numbers`; nulls where there is none.
    pub fn take(&self, numbers: impl Into<UInt32Array>) -> Result<Vec<ArrayRef>> {
        schema::take_rows(&self.columns, &numbers.into()).or_fail()
    }
}
