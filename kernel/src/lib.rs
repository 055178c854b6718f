#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

mod bits;
mod box_edge;
pub mod buffer;
pub mod cells;
pub mod clip;
pub mod contact;
pub mod coverage;
pub mod densify;
mod disjoint_sets;
pub mod engine;
mod error;
mod geometry_type;
mod geos_crossing;
mod grouping;
pub mod hausdorff;
pub mod heights;
pub mod index;
mod indexed_set;
pub mod inscribed;
mod invalidity;
pub mod lengths;
pub mod lines;
pub mod measure;
mod metric;
mod packed_tree;
mod packing;
pub mod parallel;
mod period;
mod positions;
pub mod predicate;
pub mod proximity;
mod rect;
pub mod relate;
mod rings;
pub mod segment;
mod shape;
pub mod space;
pub mod spikes;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod tolerances;
pub mod topology;
pub mod valid;
pub mod winding;
pub mod wkb;

pub use coverage::{Boundary, Coverage, verify};
pub use error::GeometryError;
pub use geometry_type::{BaseType, GeometryType, TypeSet};
pub use index::{Edge, Indexed, Location};
pub use indexed_set::IndexedSet;
pub use metric::{Metric, Scale, Tolerance};
pub use packed_tree::{PackedIndex, clusters};
pub use period::{LongitudePeriod, OVERSHOOT};
pub use rect::{BoxTree, Rect, Xy};
pub use shape::{Dims, Form, Kind, Shape};
