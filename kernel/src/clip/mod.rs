//! Intersection and difference of one feature with overlay polygons, and cutting with lines and points. Input must be
//! valid, and the result is. `overlay` is the entry: it tries `chains`, and else gives GEOS a `window` of the overlay
//! and has the answer `checked`.

pub mod borderline;
mod chains;
pub mod checked;
pub mod common_area;
mod crossing;
mod edge_grid;
pub mod faces;
mod keep;
pub mod mask;
pub mod overlay;
pub mod passes;
pub mod path;
pub mod prepared;
pub mod small_rings;
pub mod subject;
mod window;
pub mod wrap;

pub use keep::Keep;
