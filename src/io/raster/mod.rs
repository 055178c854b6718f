//! Rasters, through GDAL.

mod band_title;
pub mod blocks;
pub mod dataset;
pub mod geotiff;
