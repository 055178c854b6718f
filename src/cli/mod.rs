//! From a command line to the library's options, and from its outcome to messages and an exit code.

mod buffer;
mod cells;
mod change;
mod clip;
mod common;
mod coverage;
mod definition;
pub mod embedded;
mod fit;
mod flatten;
#[cfg(fuzzing)]
pub mod fuzz;
mod grid;
mod host;
mod info;
mod job;
mod join;
mod overlay;
mod overlay_layer;
mod publish;
mod report;
mod signals;
mod split;
mod terminal;
mod transfer;
mod words;
mod zonal;

pub use host::Host;
pub use terminal::{main, silence_panics, use_bundled_data};

pub use crate::host::{HostBatches, HostTable, Indexes, Receiver};
pub use crate::io::table::spooled::spooled;
