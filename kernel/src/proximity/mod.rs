//! Finding the nearest points of shapes in space.
//!
//! On the Earth, chords rank places almost as geodesics do, and boxes in three dimensions have no seam and no pole. So a
//! search goes by chords, and only the pairs that are left are measured along the ground.

mod limit;
mod linework;
mod tree;

pub use limit::{Flat, Gauge, Limit};
pub use linework::SpaceLinework;
pub use tree::{SpaceBox, SpaceBoxes, SpaceTree};
