//! Rasters, through GDAL.

pub mod band;
mod band_title;
pub mod blocks;
mod calendar;
pub mod dataset;
pub mod geotiff;
mod missing;
mod netcdf_axes;
