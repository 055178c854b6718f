//! Setting two layers over each other: a piece for each pair of features that overlap, and for what is left of each.

mod options;
mod overlayer;
mod slivers;

pub use options::{How, OverlayOptions};
pub use overlayer::{OverlayRests, Overlayer};
