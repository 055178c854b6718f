//! The topology kernel: edges that know the features on each side, and the faces between them.
//!
//! Rings go into a [`Linework`], which is snapped and noded into a [`Subdivision`]. Each edge carries how crossing it
//! changes each feature's winding number. Rings stay closed however snapping bends them, so every face knows its
//! features without a point test. Once faces have owners, a feature is the outline of its faces.

mod arcs;
mod boundary_edge;
mod buried;
mod claims;
mod covers;
mod cracks;
mod defects;
mod edge_index;
mod extend;
mod linework;
mod near_edge;
mod nearness;
mod noding;
mod outline;
mod owners;
mod partition;
mod pass;
mod regions;
mod rules;
mod slant_tree;
mod snapping;
mod split_edges;
mod stitch;
mod subdivision;
mod union;

pub use defects::{Defect, DefectKind};
pub use extend::extend;
pub use nearness::{Globe, Growth, Projection};
pub use partition::{Faces, partition};
pub use regions::{carve, differences, enclosed, enclosed_on_each_side, has_rings_apart, holes, region, uncovered};
pub use rules::{OverlapRule, StitchRules, Tier};
pub use stitch::{inspect, stitch, stitch_closing_cracks};
pub use union::{merged, unary_union, union, within};
