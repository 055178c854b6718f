//! The native half of the Python package: it runs commands on threads of their own, and moves Arrow data in and out.
#![deny(unsafe_code)]

#[cfg(target_os = "linux")]
mod allocator;
#[allow(unsafe_code)]
mod capsules;
mod export;
mod indexes;
#[allow(unsafe_code)]
mod interpreter;
mod run;
mod table;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ogrcut::cli::{self, Host, embedded};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use table::Table;

pyo3::create_exception!(ogrcut, Error, PyException, "A run failed. The message names the dataset, layer and feature.");

fn raised(error: ogrcut::Error) -> PyErr {
    match error {
        ogrcut::Error::Usage(_) => PyValueError::new_err(error.to_string()),
        _ => Error::new_err(error.to_string()),
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a command line as the `ogrcut` program does, and ends the process.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, worker: Vec<OsString>) {
    py.detach(|| cli::main(arguments, Host { worker, ..Host::default() }))
}

/// Points GDAL and PROJ at the data that a wheel carries in `folder`, if it does.
#[pyfunction]
fn use_bundled_data(folder: PathBuf) -> PyResult<()> {
    cli::use_bundled_data(&folder).map_err(raised)
}

/// The commands and their arguments, as JSON.
#[pyfunction]
fn describe() -> String {
    embedded::describe().to_string()
}

/// How a call may be run, as JSON.
#[pyfunction]
fn plan(command: String, keywords: BTreeMap<String, Vec<String>>) -> PyResult<String> {
    embedded::Call { command, keywords }.plan().map(|facts| facts.to_string()).map_err(raised)
}

/// The vector formats, as JSON.
#[pyfunction]
fn formats() -> String {
    serde_json::json!(ogrcut::formats()).to_string()
}

/// What a dataset holds, as JSON.
#[pyfunction]
fn info(py: Python, dataset: &str, layer: Option<String>) -> PyResult<String> {
    let mut source = ogrcut::Source::new(dataset);
    source.layer = layer;
    py.detach(|| ogrcut::info(&source, &Default::default()))
        .map(|info| serde_json::json!(info).to_string())
        .map_err(raised)
}

/// A raster's CRS, size and transform, as JSON.
#[pyfunction]
fn raster_grid(py: Python, name: &str) -> PyResult<String> {
    py.detach(|| embedded::raster_grid(name)).map(|grid| grid.to_string()).map_err(raised)
}

/// The box around a table's geometries.
#[pyfunction]
fn extent(py: Python, rows: &Table) -> PyResult<Option<[f64; 4]>> {
    let host = Host { tables: [("the table".into(), rows.shared())].into(), ..Host::default() };
    py.detach(|| embedded::extent("the table", &host)).map_err(raised)
}

/// A PNG picture of a result and its issues.
#[pyfunction]
fn picture<'py>(py: Python<'py>, rows: &Table, issues: &Table) -> PyResult<Bound<'py, PyBytes>> {
    let tables = [("the result", rows), ("the issues", issues)].map(|(name, table)| (name.into(), table.shared()));
    let host = Host { tables: tables.into(), ..Host::default() };
    let png = py.detach(|| embedded::picture("the result", "the issues", &host)).map_err(raised)?;
    Ok(PyBytes::new(py, &png))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    cli::silence_panics();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_class::<Table>()?;
    module.add_class::<indexes::Indexes>()?;
    module.add_class::<run::Run>()?;
    module.add_class::<export::Schema>()?;
    module.add_class::<export::Batch>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(use_bundled_data, module)?)?;
    module.add_function(wrap_pyfunction!(describe, module)?)?;
    module.add_function(wrap_pyfunction!(plan, module)?)?;
    module.add_function(wrap_pyfunction!(info, module)?)?;
    module.add_function(wrap_pyfunction!(formats, module)?)?;
    module.add_function(wrap_pyfunction!(raster_grid, module)?)?;
    module.add_function(wrap_pyfunction!(extent, module)?)?;
    module.add_function(wrap_pyfunction!(picture, module)?)
}
