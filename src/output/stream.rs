//! A result as a lazy stream of record batches, for programs.

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, Schema, SchemaRef};

use super::RowSink;
use super::deliver::count_rows;
use crate::error::{Result, Stream};
use crate::io::arrow::output_schema::ArrowLayout;
use crate::io::table::rows::Rows;
use crate::io::writer::LayerPlan;
use crate::issues::{IssueLog, IssueTable};
use crate::options::GeometryEncoding;
use crate::runtime::Run;
use crate::summary::Summary;

/// Pieces as record batches, with a `geometry` column of `geoarrow.wkb`.
///
/// Nothing is read or cut until the first batch is asked for, and then only a bounded number ahead.
pub struct Pieces {
    rows: Stream<Rows>,
    layout: ArrowLayout,
    issues_layout: ArrowLayout,
    log: IssueLog,
    run: Run,
}

impl Pieces {
    pub(crate) fn new(sink: &RowSink, rows: Stream<Rows>, log: IssueLog, run: &Run) -> Result<Self> {
        let layout = |schema: &Schema| {
            let plan = LayerPlan::new("", schema, sink.crs.as_ref());
            ArrowLayout::new(&plan, GeometryEncoding::Wkb, "the stream", &run.report)
        };
        Ok(Self {
            rows: count_rows(rows, &run.report),
            layout: layout(&sink.schema)?,
            issues_layout: layout(&IssueTable::schema())?,
            log,
            run: run.clone(),
        })
    }

    /// The account of the batches read so far.
    pub fn summary(&self) -> Summary {
        self.run.report.summary()
    }

    /// The issue rows of the batches read so far.
    pub fn issues(&self) -> Result<Vec<RecordBatch>> {
        let published = |batch| {
            let rows = Rows::from_batch(batch)?;
            self.issues_layout.batch(&Rows { attributes: IssueTable::published(&rows.attributes, None)?, ..rows })
        };
        self.log.read()?.map(|batch| published(batch?)).collect()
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
