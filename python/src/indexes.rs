//! Indexed layers that outlive a run, so that a worker indexes an overlay once for all its partitions.

use std::sync::Arc;

use pyo3::prelude::*;

#[pyclass(frozen, module = "ogrcut._native")]
pub struct Indexes(pub Arc<ogrcut::cli::Indexes>);

#[pymethods]
impl Indexes {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }
}
