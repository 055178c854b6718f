//! Arrow data in place of a dataset, as the source or the destination of any command.

use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use crate::error::Result;
use crate::host::{HostBatches, HostTable, Hosted, Receiver};
use crate::io::table::spooled::spooled;
use crate::options::{Destination, Source};
use crate::runtime::locked;

struct Batches(SchemaRef, Vec<RecordBatch>);

impl HostTable for std::panic::AssertUnwindSafe<Batches> {
    fn schema(&self) -> SchemaRef {
        self.0.0.clone()
    }

    fn batches(&self) -> HostBatches {
        Box::new(self.0.1.clone().into_iter().map(Ok))
    }

    fn keep(&self) -> Result<(), ArrowError> {
        Ok(())
    }
}

impl Source {
    /// Record batches in memory. Geometry is in a column marked as GeoArrow, or named `geometry` and holding WKB or WKT.
    pub fn of_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self::of_table(Arc::new(std::panic::AssertUnwindSafe(Batches(schema, batches))))
    }

    /// [`Self::of_batches`] for a stream of any size. It is copied at once to a scratch file in `folder`, so that it can be read again.
    pub fn of_reader(reader: impl RecordBatchReader, folder: &std::path::Path) -> Result<Self> {
        spooled(reader, folder).map(Self::of_table)
    }

    fn of_table(table: Arc<dyn HostTable>) -> Self {
        Self { table: Some(Hosted(table)), ..Self::new("the Arrow table") }
    }
}

/// Takes the rows and the issues of a run, as record batches with a column of `geoarrow.wkb`.
///
/// ```
/// use ogrcut::{ArrowResult, DissolveOptions, LabelsOptions, Settings, Source};
///
/// let (state, label, settings) = (ArrowResult::default(), ArrowResult::default(), Settings::default());
/// ogrcut::dissolve(&[Source::new("data/maine/original.gpkg")], &state.destination(), &DissolveOptions::default(), &settings)?;
/// let rows = state.take_rows();
/// ogrcut::labels(&Source::of_batches(rows[0].schema(), rows), &label.destination(), &LabelsOptions::default(), &settings)?;
/// assert_eq!(label.take_rows()[0].num_rows(), 1);
/// # Ok::<(), ogrcut::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ArrowResult(Arc<Mutex<[Vec<RecordBatch>; 2]>>);

impl ArrowResult {
    /// The destination that leads here.
    pub fn destination(&self) -> Destination {
        Destination { receiver: Some(Hosted(Arc::new(self.clone()))), ..Destination::default() }
    }

    /// The rows so far. A result with none gives one empty batch, which has its columns.
    pub fn take_rows(&self) -> Vec<RecordBatch> {
        std::mem::take(&mut locked(&self.0)[0])
    }

    /// The issues so far.
    pub fn take_issues(&self) -> Vec<RecordBatch> {
        std::mem::take(&mut locked(&self.0)[1])
    }
}

impl Receiver for ArrowResult {
    fn rows(&self, schema: SchemaRef, batches: &mut dyn Iterator<Item = Result<RecordBatch>>) -> Result<()> {
        let mut batches = batches.collect::<Result<Vec<_>>>()?;
        batches.extend(batches.is_empty().then(|| RecordBatch::new_empty(schema)));
        locked(&self.0)[0].extend(batches);
        Ok(())
    }

    fn issues(&self, _: SchemaRef, batches: Vec<RecordBatch>) {
        locked(&self.0)[1].extend(batches);
    }

    fn geometry_type(&self) -> Option<&str> {
        None
    }
}
