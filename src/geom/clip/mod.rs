//! Cutting shapes with other shapes.

pub mod faces;
pub mod overlay;
pub mod path;
pub mod tolerance;
mod window;
