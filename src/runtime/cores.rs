//! The permits that bound how many threads work at once.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::locked;

/// The right to keep a core busy. All stages of a run share these, and none holds one while it waits.
#[derive(Clone)]
pub struct Cores(Arc<(Mutex<usize>, Condvar)>);

impl Cores {
    pub fn new(count: usize) -> Self {
        Self(Arc::new((Mutex::new(count), Condvar::new())))
    }

    pub fn take(&self) {
        let (idle, freed) = &*self.0;
        *freed.wait_while(locked(idle), |idle| *idle == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
    }

    pub fn free(&self) {
        let (idle, freed) = &*self.0;
        *locked(idle) += 1;
        freed.notify_one();
    }
}
