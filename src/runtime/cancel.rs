//! Asking a run to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::cleanup;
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

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_set() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
