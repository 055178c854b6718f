//! `match` and `mosaic`: fitting the polygons of one layer into those of another.

mod chain;
mod columns;
mod fitter;
mod options;

pub use chain::{fit, mosaic};
pub use options::{FitOptions, Merge, Prefer};
