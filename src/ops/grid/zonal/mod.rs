//! Statistics of the raster cells under each feature. No pieces are built for polygons, and the input streams.

mod cells;
mod columns;
mod footprint;
mod groups;
mod options;
mod sample;
mod sampler;
mod weights;
mod zoner;

pub use options::{CellWeight, Statistic, ZonalOptions};
pub use zoner::Zoner;
