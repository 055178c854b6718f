//! Cutting features on raster grids, attaching cell values, and summarising those under each feature.

mod carving;
mod cutter;
mod foreign;
mod gridder;
mod options;
mod placed;
mod plan;
mod rasters;
mod reproject;
mod values;
pub mod zonal;

pub use gridder::Gridder;
pub use options::{Grid, GridOptions};
pub use placed::PlacedGrid;
pub use plan::GridPlan;
pub use rasters::{RasterChoice, SampledRaster};
