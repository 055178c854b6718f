//! A file for each command: it opens the datasets, chains the operations and publishes the result.

mod carry;
mod clip;
mod extend;
mod fit;
mod flatten;
mod grid;
mod layers;
pub mod manifest;
mod overlay;
mod overlay_input;
mod process;
mod split;
mod stitch;
mod transfer;
mod whole_layer;
mod worker;
mod zonal;

pub use clip::clip;
pub use extend::{ExtendOptions, extend};
pub use fit::{FitOptions, Merge, Prefer, fit, mosaic};
pub use flatten::{FlattenOptions, flatten};
pub use grid::{grid, grid_stream};
pub use layers::each_layer;
pub use overlay::overlay;
pub use process::{ProcessOptions, process};
pub use split::{split, split_stream};
pub use stitch::{StitchOptions, stitch};
pub use transfer::{TransferOptions, transfer};
pub use worker::{clip_shard, serve_as_worker};
pub use zonal::zonal;
