//! A result's batches, on their way to whoever reads an Arrow stream.

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

use crate::{capsules, interpreter};

#[pyclass(frozen, module = "ogrcut._native")]
pub struct Batch(pub RecordBatch);

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.num_rows()
    }
}

#[pyclass(frozen, eq, module = "ogrcut._native")]
#[derive(PartialEq)]
pub struct Schema(pub SchemaRef);

#[pymethods]
impl Schema {
    #[getter]
    fn names(&self) -> Vec<String> {
        self.0.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// A stream capsule of some `columns` of `batches`, which are asked for one by one as the stream is read.
    fn export<'py>(&self, batches: Bound<'py, PyIterator>, columns: Vec<usize>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = self.0.project(&columns).map_err(|error| crate::Error::new_err(error.to_string()))?.into();
        let py = batches.py();
        capsules::export_stream(py, Pulled { schema, columns, batches: Some(batches.unbind()) })
    }
}

/// Its reader may call from any thread, with the GIL or without.
struct Pulled {
    schema: SchemaRef,
    columns: Vec<usize>,
    batches: Option<Py<PyIterator>>,
}

impl Pulled {
    fn pull(&self, py: Python) -> PyResult<Option<RecordBatch>> {
        let next = self.batches.as_ref().and_then(|batches| batches.bind(py).clone().next());
        next.map(|batch| Ok(batch?.cast_into::<Batch>()?.get().0.clone())).transpose()
    }
}

/// A stream can fail only with a message, so Ctrl-C is raised again once its reader is back in Python.
fn message_of(error: &PyErr, py: Python) -> String {
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        drop(py.import("_thread").and_then(|module| module.call_method0("interrupt_main")));
        return "the run was interrupted".into();
    }
    // The message becomes a C string.
    error.to_string().replace('\0', " ")
}

impl Iterator for Pulled {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let pulled = interpreter::enter(|py| self.pull(py).map_err(|error| message_of(&error, py)));
        match pulled.unwrap_or_else(|| Err("Python is ending".into())) {
            Ok(batch) => batch.map(|batch| batch.project(&self.columns)),
            Err(message) => Some(Err(ArrowError::ExternalError(message.into()))),
        }
    }
}

impl RecordBatchReader for Pulled {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Drop for Pulled {
    /// The iterator goes now, and not when Python next calls us, so that its run stops.
    fn drop(&mut self) {
        interpreter::enter(|_| drop(self.batches.take()));
    }
}
