//! A file for each command: it opens the datasets, chains the operations and publishes the result.

mod clip;
mod extend;
mod fit;
mod grid;
pub mod manifest;
mod process;
mod split;
mod stitch;
mod worker;

pub use clip::clip;
pub use extend::{ExtendOptions, extend};
pub use fit::{FitOptions, Merge, Prefer, fit, mosaic};
pub use grid::{grid, grid_stream};
pub use process::{ProcessOptions, process};
pub use split::{split, split_stream};
pub use stitch::{StitchOptions, stitch};
pub use worker::{clip_shard, serve_as_worker};
