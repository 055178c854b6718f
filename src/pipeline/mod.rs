//! What every operation shares: batches are read, cleaned, worked on in parallel and delivered, in order.

pub mod clean;
pub mod deliver;
pub mod ordered;
mod preview;
pub mod reproject;
pub mod resident;
mod run;
pub mod shaping;
pub mod stream;
mod targets;
mod write;

pub use preview::Backdrop;
pub use run::Run;

use crate::io::rows::Rows;
use crate::issues::Entry;

/// What an operation made of some features.
pub struct Output {
    pub rows: Rows,
    pub entry: Entry,
}
