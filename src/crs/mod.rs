//! Coordinate reference systems, reprojection and true measures.

mod course;
mod definition;
mod distance;
mod geodesic;
mod reprojection;
mod seam;
mod small_area;

pub use course::Course;
pub use definition::Crs;
pub use distance::Distance;
pub use geodesic::Geodesic;
pub use reprojection::{Reprojected, Reprojection};
pub use seam::close_seam;
