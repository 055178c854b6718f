//! GeoParquet and Arrow IPC, which we read and write ourselves.

pub mod host_write;
pub mod ipc_read;
pub mod ipc_write;
pub mod output_schema;
pub mod parquet_read;
pub mod parquet_write;
