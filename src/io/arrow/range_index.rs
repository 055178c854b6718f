//! The index of a pandas frame that has a name and counts evenly. pandas stores it as metadata, not as a column.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use serde::Deserialize;
use serde_json::Value;

use crate::io::table::schema;

#[derive(Clone, Deserialize)]
pub struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    pub fn of(stored: &Schema) -> Option<Self> {
        let pandas: Value = serde_json::from_str(stored.metadata().get("pandas")?).ok()?;
        Self::deserialize(&pandas["index_columns"][0]).ok().filter(|index| stored.index_of(&index.name).is_err())
    }

    /// A table that was filtered keeps its metadata, which then no longer fits.
    pub fn fits(&self, rows: u64) -> bool {
        self.step != 0 && self.stop.abs_diff(self.start).div_ceil(self.step.unsigned_abs()) == rows
    }

    pub fn field(&self) -> Field {
        Field::new(&self.name, DataType::Int64, true)
    }

    /// Adds the column to a batch that starts at row `first` of the table.
    pub fn add_to(&self, batch: RecordBatch, first: u64) -> Result<RecordBatch, ArrowError> {
        let labels =
            (first as i64..).take(batch.num_rows()).map(|row| self.start.wrapping_add(row.wrapping_mul(self.step)));
        schema::with_column(batch, &self.name, Arc::new(Int64Array::from_iter_values(labels)))
    }
}
