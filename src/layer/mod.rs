//! Layers as operations take them. An input streams as `Features`, or is stored whole as a `Layer`; a second layer that
//! it is set against is an `IndexedLayer`. Every feature is valid and in the run's CRS by then. An `Operation` gives
//! pieces for each feature, and a `Reshape` new outlines for a whole layer.

mod attributes;
mod carried;
mod choice;
mod codes;
mod contents;
mod coverage;
mod feature_id;
mod features;
mod geometries;
mod grid_locator;
mod import;
mod in_memory;
mod indexed;
mod input_set;
mod matching;
mod meeting;
mod operation;
mod outer_features;
mod patch;
mod prepare;
mod recent;
mod reshape;
mod store;
mod whole;

pub use attributes::Attributes;
pub use attributes::fingerprint;
pub use carried::Carried;
pub use choice::{BatchCodes, Choice, Chooser, Rule};
pub use codes::{Codes, Matching};
pub use coverage::{CheckedRules, CoverageRules, Handling, Nearness, cannot_stitch, checked_snap, mending_issues};
pub use feature_id::FeatureId;
pub use features::{Feature, FeatureStream, Features, HeldShapes, Identity, Shapes};
pub use geometries::{GeometryStore, Packing, Tile};
pub use import::{Import, shared_crs};
pub use indexed::{IndexedLayer, LastPoint, Polygons};
pub use input_set::InputSet;
pub use meeting::{Candidate, lies_within, on_borders, polygons_of, rest_of, share_on_borders};
pub use operation::{Collector, Operation, Outlet, Piece, Pipeline, Sink};
pub use outer_features::OuterFeatures;
pub use patch::Patch;
pub use prepare::{Parsed, Preparer, Role, extent_of, surroundings_of};
pub use reshape::{Reshape, Reshaped, verified};
pub use store::{Block, Packer, ShapeStore};
pub use whole::{Holding, Layer, rows_of};
