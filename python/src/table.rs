//! Python's Arrow data, as a table that a run can read from any thread.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use ogrcut::cli::{HostBatches, HostTable, spooled};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::{capsules, locked, raised};

const USED_UP: &str = "it is a stream that can be read once, and has been; give a table, or keep the first result";

enum Content {
    Held(Vec<RecordBatch>),
    /// An object that gives a new stream whenever it is asked.
    Exporter(Arc<Py<PyAny>>),
    Spooled(Arc<dyn HostTable>),
    Unread(RecordBatchStreamReader),
    UsedUp,
}

#[derive(Clone)]
struct Shared {
    schema: SchemaRef,
    content: Arc<Mutex<Content>>,
}

#[pyclass(frozen, module = "ogrcut._native")]
pub struct Table(Shared);

impl Table {
    fn new(schema: SchemaRef, content: Content) -> Self {
        Self(Shared { schema, content: Arc::new(content.into()) })
    }

    pub fn shared(&self) -> Arc<dyn HostTable> {
        Arc::new(self.0.clone())
    }
}

#[pymethods]
impl Table {
    /// The stream of `exporter`, of which nothing is read yet.
    #[staticmethod]
    fn of_stream(exporter: Bound<PyAny>, is_one_shot: bool) -> PyResult<Self> {
        let reader = capsules::import_stream(&exporter)?;
        let schema = reader.schema();
        let content = if is_one_shot { Content::Unread(reader) } else { Content::Exporter(exporter.unbind().into()) };
        Ok(Self::new(schema, content))
    }

    /// A record batch, or one column of geometry.
    #[staticmethod]
    fn of_array(exporter: Bound<PyAny>) -> PyResult<Self> {
        let (field, array) = capsules::import_array(&exporter)?;
        let batch = match array.as_struct_opt().filter(|_| field.extension_type_name().is_none()) {
            Some(columns) => {
                let schema = Schema::new(columns.fields().clone()).with_metadata(field.metadata().clone());
                RecordBatch::try_new(schema.into(), columns.columns().to_vec())
            }
            None => {
                let schema = Schema::new(vec![field.with_name("geometry").with_nullable(true)]);
                RecordBatch::try_new(schema.into(), vec![array])
            }
        };
        let batch = batch.map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(Self::new(batch.schema(), Content::Held(vec![batch])))
    }

    /// Whether reading it would leave nothing, or has.
    #[getter]
    fn is_one_shot(&self) -> bool {
        matches!(*locked(&self.0.content), Content::Unread(_) | Content::UsedUp)
    }

    /// Reads a one-shot stream into memory.
    fn keep(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.keep()).map_err(|error| crate::Error::new_err(error.to_string()))
    }

    /// Reads a one-shot stream into a scratch file in `folder`.
    fn spool(&self, py: Python, folder: PathBuf) -> PyResult<()> {
        if !self.is_one_shot() {
            return Ok(());
        }
        let mut signals = Ok(());
        let table = py.detach(|| {
            let batches = self.0.batches().take_while(|_| {
                signals = Python::attach(|py| py.check_signals());
                signals.is_ok()
            });
            spooled(RecordBatchIterator::new(batches, self.0.schema()), &folder)
        });
        signals?;
        *locked(&self.0.content) = Content::Spooled(table.map_err(raised)?);
        Ok(())
    }
}

impl Shared {
    /// No lock is held while Python runs, since a thread with the GIL may be waiting for it.
    fn open(&self) -> Result<HostBatches, ArrowError> {
        let mut content = locked(&self.content);
        let exporter = match &*content {
            Content::Held(batches) => return Ok(Box::new(batches.clone().into_iter().map(Ok))),
            Content::Spooled(table) => return Ok(table.batches()),
            Content::Exporter(exporter) => exporter.clone(),
            _ => match std::mem::replace(&mut *content, Content::UsedUp) {
                Content::Unread(reader) => return Ok(Box::new(reader)),
                _ => return Err(ArrowError::ExternalError(USED_UP.into())),
            },
        };
        drop(content);
        let reader = Python::attach(|py| capsules::import_stream(exporter.bind(py)).map_err(|error| error.to_string()));
        Ok(Box::new(reader.map_err(|message| ArrowError::ExternalError(message.into()))?))
    }
}

impl HostTable for Shared {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// A one-shot stream is used up only when its first batch is asked for.
    fn batches(&self) -> HostBatches {
        let this = self.clone();
        let open = move || this.open().unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        Box::new(std::iter::once_with(open).flatten())
    }

    fn keep(&self) -> Result<(), ArrowError> {
        if matches!(*locked(&self.content), Content::Unread(_)) {
            let batches = self.open()?.collect::<Result<_, _>>()?;
            *locked(&self.content) = Content::Held(batches);
        }
        Ok(())
    }
}
