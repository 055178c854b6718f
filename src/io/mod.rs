//! Datasets to batches and back. Each format is a [`reader::TableReader`] and a [`writer::LayerWriter`].

pub mod arrow;
pub mod contents;
mod file_state;
pub mod format;
pub mod gpkg;
pub mod input;
pub mod json;
pub mod listing;
pub mod literal;
pub mod names;
pub mod ogr;
pub mod options;
pub mod raster;
pub mod reader;
mod sqlite;
pub mod table;
mod unordered;
pub mod writer;
