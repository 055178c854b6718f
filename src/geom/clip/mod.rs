//! Cutting shapes with other shapes.

pub mod faces;
pub mod overlay;
pub mod path;
mod window;
