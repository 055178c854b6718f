//! Layers as operations take them: streams of features, layers in memory and their indexes; and the two kinds of operation.

mod carried;
mod choice;
mod clearings;
mod codes;
mod coverage;
mod features;
mod import;
mod indexed;
mod input_set;
mod meeting;
mod memory;
mod operation;
mod prepare;
mod reshape;

pub use carried::Carried;
pub use choice::{BatchCodes, Choice, Chooser};
pub use codes::Matching;
pub use coverage::{CheckedRules, CoverageRules, Handling, Nearness, cannot_stitch, checked_snap, mending_issues};
pub use features::{Feature, FeatureStream, Features, Shapes};
pub use import::{Import, shared_crs};
pub use indexed::IndexedLayer;
pub use input_set::{InputSet, datasets_of};
pub use meeting::{Met, lies_within, polygons_of, rest_of, share_on_borders};
pub use memory::{FeatureId, Holding, Layer, rows_of};
pub use operation::{Collector, Operation, Outlet, Piece, Pipeline, Sink};
pub use prepare::{Parsed, Preparer, Role, extent_of};
pub use reshape::{Outlines, Reshape, Reshaped, verified};
