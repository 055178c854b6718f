//! Why a geometry operation failed. The caller adds the dataset and feature.

use std::sync::Arc;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Geos(Arc<geos::Error>),
    /// A result failed a check of our own.
    #[error("{0}")]
    Check(String),
    /// By their places among the features.
    #[error("two fixed features overlap")]
    FixedOverlap([usize; 2]),
}

impl From<geos::Error> for Fault {
    fn from(error: geos::Error) -> Self {
        Self::Geos(Arc::new(error))
    }
}

impl From<Fault> for crate::error::Error {
    fn from(fault: Fault) -> Self {
        Self::step(fault)
    }
}
