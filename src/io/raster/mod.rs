//! Rasters, through GDAL.

mod axes;
pub mod band;
pub mod band_title;
pub mod blocks;
mod calendar;
pub mod curve;
pub mod dataset;
pub mod geotiff;
mod handle;
mod missing;
pub mod tile_files;
mod tile_set;
mod tiles;
mod vrt;
