//! Cutting shapes on a grid.

pub mod cover;
mod hairline;
pub mod lattice;
pub mod polygon;
pub mod walk;
