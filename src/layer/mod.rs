//! Layers as operations take them: streams of features, layers in memory and their indexes; and the two kinds of operation.

mod attributes;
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
mod operation;
mod patch;
mod prepare;
mod reshape;
mod resident;
mod stock;
mod store;
mod whole;

pub use attributes::Attributes;
pub use carried::Carried;
pub use choice::{BatchCodes, Choice, Chooser};
pub use codes::Matching;
pub use coverage::{CheckedRules, CoverageRules, Handling, Nearness, cannot_stitch, checked_snap, mending_issues};
pub use features::{Feature, FeatureStream, Features, HeldShapes, Shapes};
pub use import::{Import, shared_crs};
pub use indexed::{IndexedLayer, Polygons};
pub use input_set::InputSet;
pub use meeting::{Met, lies_within, polygons_of, rest_of, share_on_borders};
pub use operation::{Collector, Operation, Outlet, Piece, Pipeline, Sink};
pub use patch::Patch;
pub use prepare::{Parsed, Preparer, Role, extent_of, surroundings_of};
pub use reshape::{Reshape, Reshaped, verified};
pub use stock::{Packing, Stock, Tile};
pub use store::{Packer, ShapeStore};
pub use whole::{FeatureId, HeldLayer, Holding, Layer, rows_of};
