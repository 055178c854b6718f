//! What every run needs: its threads and memory, cancelling, clean-up and reporting.

mod cancel;
pub mod cleanup;
mod cores;
mod crew;
pub mod ordered;
pub mod parallel;
mod report;
mod run;
mod settings;
mod shelf;
mod sync;

pub use cancel::{Cancel, checkpoint};
pub use parallel::Lazy;
pub use report::Report;
pub use run::{Run, ThreadSetup};
pub use settings::{Invalid, Progress, Settings};
pub use shelf::{Room, Shelf, Shelved, scratch_label};
pub use sync::locked;
