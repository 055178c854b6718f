//! What every run needs: its threads and memory, cancelling, clean-up and reporting.

mod cancel;
pub mod cleanup;
mod cores;
pub mod ordered;
mod thread_pool;

mod report;
mod run;
mod scratch_file;
mod settings;
mod spill_store;
mod sync;

pub use cancel::Cancel;
pub use ogrcut_kernel::parallel::{self, Lazy, checkpoint};
pub use report::Report;
pub use run::{Run, ThreadSetup};
pub use scratch_file::scratch_label;
pub use settings::{Invalid, Progress, Settings};
pub use spill_store::{Reservation, SpillStore, StoredBytes};
pub use sync::locked;
