//! Coordinate reference systems, reprojection and true measures.

mod area;
mod atlas;
mod course;
mod datum_check;
mod definition;
mod distance;
mod edges;
mod ellipsoid;
mod ground;
mod placing;
mod projected;
mod reprojection;
mod seam;
mod shreds;
mod tear;
mod vicinity;

pub use area::Area;
pub use atlas::Atlas;
pub use course::Course;
pub use definition::Crs;
pub use distance::Distance;
pub use edges::Edges;
pub use ground::{Ground, Whole};
pub use reprojection::{Reprojected, Reprojection};
pub use seam::close_seam;
pub use shreds::{LONGEST_TORN_EDGE, Shred};
pub use vicinity::Vicinity;
