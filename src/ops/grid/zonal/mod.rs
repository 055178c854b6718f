//! Statistics of the raster cells under each feature. No pieces are built for polygons, and the input streams.

mod cells;
mod classes;
mod columns;
mod footprint;
mod groups;
mod options;
mod sample;
mod sampler;
mod spread;
mod weights;
mod zoner;

pub use classes::classes_under;
pub use options::{CellWeight, Statistic, ZonalOptions};
pub use zoner::Zoner;
