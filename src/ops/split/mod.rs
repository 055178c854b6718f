//! Cutting features with a blade layer, or finding where they meet it.

mod cut;
mod options;
mod points;
mod splitter;

pub use options::{Extract, SplitOptions};
pub use splitter::Splitter;
