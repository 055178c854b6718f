//! GeoPackage, through SQLite itself. GDAL makes the schema, and reads whatever is unusual.

mod blob;
mod catalogue;
mod copy;
pub mod descriptions;
mod issues;
mod links;
mod loose;
pub mod merge;
pub mod read;
mod rtree;
mod sql;
mod values;
pub mod write;

pub use catalogue::{Catalogue, TableRole};
pub use links::views_over;
