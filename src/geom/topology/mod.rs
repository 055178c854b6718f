//! The topology kernel: edges that know the features on each side, and the faces between them.
//!
//! Rings go into a [`Linework`], which is snapped and noded into a [`Subdivision`]. Each edge carries how crossing it
//! changes each feature's winding number. Rings stay closed however snapping bends them, so every face knows its
//! features without a point test. Once faces have owners, a feature is the outline of its faces.

mod borders;
mod covers;
mod defects;
mod divides;
mod edge_index;
mod extend;
mod linework;
mod noding;
mod outline;
mod owners;
mod packed_tree;
mod parallel;
mod regions;
mod share;
mod sites;
mod snapping;
mod stitch;
mod subdivision;

pub use defects::{Defect, DefectKind, uncovered};
pub use extend::{Growth, extend};
pub use owners::OverlapRule;
pub use regions::{carve, partition, region};
pub use stitch::{StitchRules, Stitched, inspect, stitch};
