//! Asking a run to stop.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::cleanup;
use crate::error::end_run;
use crate::error::{Error, Result};

thread_local! {
    static HEEDED: RefCell<Option<Cancel>> = const { RefCell::new(None) };
}

/// Leaves a long computation if this thread's run was cancelled. It unwinds, and `guarded` returns the error.
#[inline]
pub fn checkpoint() {
    if HEEDED.with_borrow(|cancel| cancel.as_ref().is_some_and(Cancel::is_set)) {
        end_run(Error::Cancelled);
    }
}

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

    /// Makes this the token that [`checkpoint`] looks at on this thread, until the result is dropped.
    pub(super) fn heed(&self) -> impl Drop + use<> {
        struct Restore(Option<Cancel>);
        impl Drop for Restore {
            fn drop(&mut self) {
                HEEDED.set(self.0.take());
            }
        }
        Restore(HEEDED.replace(Some(self.clone())))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_set() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
