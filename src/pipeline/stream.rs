//! A result as a lazy stream of record batches, for programs.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::deliver::recorded;
use super::shaping::Shaping;
use super::{Output, Run};
use crate::error::{Result, Stream};
use crate::io::arrow_write::ArrowLayout;
use crate::io::rows::Rows;
use crate::issues::IssueTable;
use crate::summary::Summary;

/// Pieces as record batches, with a `geometry` column of `geoarrow.wkb`.
///
/// Nothing is read or cut until the first batch is asked for, and then only a bounded number ahead.
pub struct Pieces {
    rows: Stream<Rows>,
    layout: ArrowLayout,
    shaping: Arc<Shaping>,
    run: Run,
}

impl Pieces {
    pub(crate) fn new(shaping: Arc<Shaping>, outputs: Stream<Output>, run: Run) -> Result<Self> {
        let layout = ArrowLayout::new(&shaping.schema, "geometry", shaping.crs.as_ref(), None, false, &run.report)?;
        Ok(Self { rows: recorded(&shaping, outputs, &run), layout, shaping, run })
    }

    /// The account of the batches read so far.
    pub fn summary(&self) -> Summary {
        self.run.report.edit().clone()
    }

    /// The issue rows of the batches read so far.
    pub fn issues(&self) -> Result<Vec<RecordBatch>> {
        let layout = ArrowLayout::new(
            &IssueTable::schema(),
            "geometry",
            self.shaping.crs.as_ref(),
            None,
            false,
            &self.run.report,
        )?;
        self.shaping.log.read()?.map(|batch| layout.batch(&Rows::from_batch(batch?)?)).collect()
    }
}

impl Iterator for Pieces {
    type Item = std::result::Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(
            self.rows
                .next()?
                .and_then(|rows| self.layout.batch(&rows))
                .map_err(|error| ArrowError::ExternalError(error.into())),
        )
    }
}

impl RecordBatchReader for Pieces {
    fn schema(&self) -> SchemaRef {
        self.layout.schema.clone()
    }
}

impl std::fmt::Debug for Pieces {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Pieces").field("schema", &self.layout.schema).finish_non_exhaustive()
    }
}
