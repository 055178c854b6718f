//! Every other vector format, through GDAL.

pub mod columns;
pub mod condition;
mod csv_file;
pub mod fields;
pub mod read;
pub mod write;
