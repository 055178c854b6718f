//! Coordinate reference systems, reprojection and true measures.

mod definition;
mod distance;
mod geodesic;
mod reprojection;

pub use definition::Crs;
pub use distance::Distance;
pub use geodesic::Geodesic;
pub use reprojection::{Reprojected, Reprojection};
