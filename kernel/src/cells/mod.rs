//! Cutting shapes on a regular grid, and measuring how much of each cell they cover. Each ring or line is walked once
//! across the grid's lines, and the cells between are filled by a sweep, so the cost follows the boundary and not the
//! area.

pub mod components;
pub mod cover;
pub mod grid;
mod hairline;
mod marks;
pub mod patches;
pub mod polygon;
pub mod scanline;
pub mod sieve;
pub mod walk;
