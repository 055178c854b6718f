//! Rasters, through GDAL.

pub mod band;
pub mod band_title;
pub mod blocks;
mod calendar;
pub mod curve;
pub mod dataset;
pub mod geotiff;
mod handle;
mod missing;
mod netcdf_axes;
mod tile_set;
mod tiles;
mod vrt;
