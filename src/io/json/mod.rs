//! GeoJSON and TopoJSON without GDAL, which is many times slower at the one and cannot write the other.

mod collection;
pub mod geojson_read;
pub mod geojson_write;
mod members;
pub mod topojson;
pub mod topojson_outline;
