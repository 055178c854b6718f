//! Layers as operations take and give them: prepared streams, layers in memory, and sinks for pieces.

mod import;
mod indexed;
mod input_set;
mod memory;
mod prepare;
mod sink;

pub use import::{Import, shared_crs};
pub use indexed::IndexedLayer;
pub use input_set::{Features, InputSet};
pub use memory::{FeatureId, Layer, LayerSink};
pub use prepare::{Parsed, Preparer, Role, extent_of};
pub use sink::{Collector, Parents, PieceBuffer, Sink, Tallied};
