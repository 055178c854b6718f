//! What a run did, and what the user should know of it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

/// The account of a finished run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Features read, after filters.
    pub rows_in: u64,
    /// Rows written.
    pub rows_out: u64,
    /// Features that were cut.
    pub cut: u64,
    /// Features that gave no row.
    pub dropped: u64,
    /// Input features that were repaired.
    pub repaired: u64,
    /// The number of issue rows of each kind.
    pub issues: BTreeMap<String, u64>,
    /// The dataset written, if any.
    pub output: Option<String>,
    /// The layer written, in a format that has layers.
    pub output_layer: Option<String>,
    /// The dataset that holds the issues, if there are any.
    pub issues_output: Option<String>,
    /// The layer that holds the issues, in a format that has layers.
    pub issues_layer: Option<String>,
    /// The work folder, if it was kept.
    pub work_folder: Option<String>,
    /// Choices made on the user's behalf.
    pub notes: Vec<String>,
    /// Things that may make the result other than the user meant.
    pub warnings: Vec<String>,
}

/// The summary of a run in progress, shared by its threads.
#[derive(Clone, Default)]
pub(crate) struct Report(Arc<Mutex<Summary>>);

impl Report {
    /// A driver may warn once for each feature.
    const MAX_REMARKS: usize = 20;

    pub fn edit(&self) -> MutexGuard<'_, Summary> {
        locked(&self.0)
    }

    pub fn note(&self, text: impl Into<String>) {
        Self::remark(&mut self.edit().notes, text.into());
    }

    pub fn warn(&self, text: impl Into<String>) {
        Self::remark(&mut self.edit().warnings, text.into());
    }

    fn remark(remarks: &mut Vec<String>, text: String) {
        if remarks.len() < Self::MAX_REMARKS && !remarks.contains(&text) {
            remarks.push(text);
        }
    }
}

/// A thread that panicked has already failed the run, so a poisoned lock needs no handling of its own.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
