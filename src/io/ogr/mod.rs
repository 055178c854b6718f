//! Every other vector format, through GDAL.

pub mod columns;
pub mod condition;
pub mod csv_file;
pub mod fields;

mod limits;
mod misfits;
pub mod open;
pub mod periods;
pub mod read;
pub mod values;
pub mod write;
