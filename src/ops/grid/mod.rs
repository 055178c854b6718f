//! Cutting features on raster grids, and attaching cell values.

mod cutter;
mod gridder;
mod options;
mod plan;
mod values;

pub use cutter::PlacedGrid;
pub use gridder::Gridder;
pub use options::{Grid, GridOptions};
pub use plan::{GridPlan, SampledRaster};
