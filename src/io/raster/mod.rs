//! Rasters, through GDAL.

pub mod blocks;
pub mod dataset;
pub mod geotiff;

mod band_title;
