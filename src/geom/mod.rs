//! Planar geometry: shapes, an edge index, windows, path cutting, GEOS calls and measures.
//!
//! Nothing here knows of files or datasets. Decisions (which side, whether two edges meet) use
//! exact orientation tests; only the coordinates of new vertices are rounded.

pub mod contact;
pub mod densify;
pub mod engine;
pub mod faces;
pub mod heights;
pub mod index;
pub mod measure;
pub mod overlay;
pub mod path;
mod rect;
pub mod relate;
pub mod rim;
mod rings;
pub mod segment;
mod shape;
pub mod valid;
pub mod window;
pub mod wkb;

pub use index::{Indexed, Place};
pub use rect::{BoxTree, Rect};
pub use shape::{Dims, Form, Kind, Shape};

/// A position in the plane.
pub type Xy = [f64; 2];

/// Why a geometry operation failed. The caller adds the dataset and feature.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

impl From<geos::Error> for Fault {
    fn from(error: geos::Error) -> Self {
        Self(error.to_string())
    }
}
