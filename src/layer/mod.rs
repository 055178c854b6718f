//! Layers as operations take and give them: prepared streams, layers in memory, and sinks for pieces.

mod carried;
mod coverage;
mod import;
mod indexed;
mod input_set;
mod meeting;
mod memory;
mod memory_sink;
mod memory_table;
mod prepare;
mod sink;

pub use carried::Carried;
pub use coverage::{CoverageRules, Handling, keep_polygons, restore, settle_outlines};
pub use import::{Import, shared_crs};
pub use indexed::IndexedLayer;
pub use input_set::{Features, InputSet, datasets_of};
pub use meeting::rest_of;
pub use memory::{FeatureId, Layer};
pub use memory_sink::LayerSink;
pub use prepare::{Parsed, Preparer, Role, extent_of};
pub use sink::{Collector, Parents, PieceBuffer, Sink, Tallied};
