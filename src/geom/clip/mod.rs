//! Cutting shapes with other shapes.

mod chains;
pub mod checked;
mod common_area;
pub mod faces;
mod keep;
pub mod mask;
pub mod overlay;
pub mod passes;
pub mod path;
pub mod subject;
pub mod tolerance;
mod window;

pub use keep::Keep;
