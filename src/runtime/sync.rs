//! Locks.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A thread that panicked has already failed the run, so a poisoned lock needs no handling of its own.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
