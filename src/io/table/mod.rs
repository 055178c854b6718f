//! Features as Arrow columns, whatever format they come from or go to.

pub mod batch;
pub mod column;
pub mod description;
pub mod geo_metadata;
pub mod keys;
pub mod layout;
pub mod native;
pub mod numbers;
pub mod rows;
pub mod schema;
pub mod spool;
pub mod spooled;
