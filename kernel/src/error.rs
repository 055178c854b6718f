//! Why a geometry operation failed. The caller adds the dataset and feature.

use std::sync::Arc;

#[derive(Clone, Debug, thiserror::Error)]
pub enum GeometryError {
    #[error(transparent)]
    Geos(Arc<geos::Error>),
    /// A result failed a check of our own.
    #[error("{0}")]
    Check(String),
    /// A Voronoi partition would need more than this many sites to be as precise as was asked.
    #[error("that precision takes over {0} points on the borders")]
    TooPrecise(usize),
    /// By their places among the features.
    #[error("two fixed features overlap")]
    FixedOverlap([usize; 2]),
}

impl From<geos::Error> for GeometryError {
    fn from(error: geos::Error) -> Self {
        Self::Geos(Arc::new(error))
    }
}
