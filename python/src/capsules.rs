//! Arrow's PyCapsule interface. Each unsafe block relies on what that interface says a capsule of its name holds.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{ArrayRef, RecordBatchReader, make_array};
use arrow_schema::{ArrowError, Field};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

fn unusable(error: ArrowError) -> PyErr {
    PyValueError::new_err(format!("its Arrow data is not a table or a column of geometry ({error})"))
}

pub fn import_stream(exporter: &Bound<PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = exporter.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: the capsule is alive and holds an ArrowArrayStream, which a consumer may move out of it.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    // The exporter's callbacks may wait for threads of their own that need the interpreter.
    exporter.py().detach(|| RecordBatchStreamReader::try_new(stream)).map_err(unusable)
}

pub fn import_array(exporter: &Bound<PyAny>) -> PyResult<(Field, ArrayRef)> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) =
        exporter.call_method0("__arrow_c_array__")?.extract()?;
    let schema_pointer = schema.pointer_checked(Some(c"arrow_schema"))?;
    let array_pointer = array.pointer_checked(Some(c"arrow_array"))?;
    // SAFETY: both capsules are alive. They hold an ArrowSchema, and an ArrowArray of it that a consumer may move out.
    let (field, data) = unsafe {
        let schema = schema_pointer.cast::<FFI_ArrowSchema>().as_ref();
        (Field::try_from(schema), from_ffi(FFI_ArrowArray::from_raw(array_pointer.as_ptr().cast()), schema))
    };
    Ok((field.map_err(unusable)?, make_array(data.map_err(unusable)?)))
}

pub fn export_stream(py: Python, reader: impl RecordBatchReader + Send + 'static) -> PyResult<Bound<PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), c"arrow_array_stream")
}
