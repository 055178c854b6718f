//! GeoParquet and Arrow IPC, which we read and write ourselves.

mod chunks;
pub mod host_write;
pub mod ipc_read;
pub mod ipc_write;
pub mod output_schema;
mod parquet_boxes;
pub mod parquet_folder;
mod parquet_geometry;
pub mod parquet_read;
mod parquet_types;
pub mod parquet_write;
mod range_index;
mod snappy;
mod wkb_compressor;
