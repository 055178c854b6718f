//! GeoJSON (RFC 7946), sequences of it (RFC 8142) and TopoJSON. GDAL has no part in reading or writing them.

mod arcs;
mod columns;
mod coordinates;
mod features;
pub mod geojson_write;
mod members;
mod object;
pub mod read;
mod scan;
mod text;
pub mod topojson_write;
