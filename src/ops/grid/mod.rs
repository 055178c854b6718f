//! Cutting features on raster grids, and attaching cell values.

mod carving;
mod cutter;
mod foreign;
mod gridder;
mod options;
mod placed;
mod plan;
mod values;

pub use gridder::Gridder;
pub use options::{Grid, GridOptions};
pub use placed::PlacedGrid;
pub use plan::{GridPlan, SampledRaster};
