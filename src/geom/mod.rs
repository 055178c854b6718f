//! Planar geometry: shapes in, shapes out. Nothing here knows of files or datasets.
//!
//! Decisions (which side, whether two edges meet) use exact orientation tests; only the coordinates of new vertices
//! are rounded.

mod bits;
pub mod cells;
pub mod clip;
pub mod contact;
pub mod coverage;
pub mod densify;
pub mod engine;
mod fault;
mod geometry_type;
mod geos_crossing;
mod grouping;
pub mod heights;
pub mod index;
pub mod inscribed;
mod invalidity;
pub mod lengths;
pub mod lines;
pub mod measure;
mod packed_tree;
mod reach;
mod rect;
pub mod relate;
mod rim;
mod rings;
pub mod segment;
mod several;
mod shape;
pub mod space;
pub mod spikes;
#[cfg(test)]
pub mod testing;
pub mod tolerances;
pub mod topology;
mod turns;
pub mod valid;
pub mod winding;
pub mod wkb;

pub use coverage::{Coverage, Rim, verify};
pub use fault::Fault;
pub use geometry_type::{BaseType, GeometryType, TypeSet};
pub use index::{Edge, Indexed, Location};
pub use packed_tree::{PackedIndex, clusters};
pub use reach::{Metric, Reach, Scale};
pub use rect::{BoxTree, Rect, Xy};
pub use several::Several;
pub use shape::{Dims, Form, Kind, Shape};
pub use turns::{OVERSHOOT, Turns};
