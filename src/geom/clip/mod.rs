//! Cutting shapes with other shapes.

pub mod borderline;
mod chains;
pub mod checked;
pub mod common_area;
pub mod faces;
mod keep;
pub mod mask;
pub mod overlay;
pub mod passes;
pub mod path;
pub mod subject;
mod window;
pub mod wrap;

pub use keep::Keep;
