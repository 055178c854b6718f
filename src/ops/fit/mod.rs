//! Fitting polygons into those of an overlay: which goes where, what they are to fill, and what became of each.
//! Growing and clipping them, which come between, are operations of their own.

mod assign;
mod frames;
mod land;
mod result;

pub use assign::{Assignments, Choosing, assign};
pub use frames::Frames;
pub use result::{Fitted, Fitting, Unpartnered};
