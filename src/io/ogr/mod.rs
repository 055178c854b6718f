//! Every other vector format, through GDAL.

mod columns;
pub mod condition;
mod csv_file;
mod fields;
pub mod read;
pub mod write;
