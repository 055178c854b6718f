//! Cutting shapes on a grid.

pub mod lattice;
pub mod polygon;
pub mod walk;

mod hairline;

pub mod cover;
