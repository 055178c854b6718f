//! Asking a run to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::cleanup;
use crate::error::end_run;
use crate::error::{Error, Result};

/// Stops the runs that were given a clone of it. They remove their temporary files, leave every output as it was, and
/// return [`Error::Cancelled`].
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// May be called from any thread, and returns at once.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether this token was set, or the process is ending.
    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed) || cleanup::is_exiting()
    }

    /// Makes this the token that the kernel's checkpoints look at on this thread, until the result is dropped. They unwind, and
    /// `guarded` returns the error.
    pub(super) fn heed(&self) -> impl Drop + use<> {
        let token = self.clone();
        ogrcut_kernel::parallel::at_checkpoints(Box::new(move || token.check().unwrap_or_else(|error| end_run(error))))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_set() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
