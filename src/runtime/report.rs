//! The summary of a run in progress, shared by its threads.

use std::sync::{Arc, Mutex, MutexGuard};

use super::locked;
use crate::error::counted;
use crate::secrets::without_password;
use crate::summary::Summary;

/// A driver may warn once for each feature, so no more of its warnings than this are kept.
const MAX_RELAYED: usize = 20;

#[derive(Clone, Default)]
pub struct Report {
    summary: Arc<Mutex<Summary>>,
    relayed: Arc<Mutex<Relayed>>,
}

#[derive(Default)]
struct Relayed {
    kept: usize,
    left_out: u64,
}

impl Report {
    pub fn edit(&self) -> MutexGuard<'_, Summary> {
        locked(&self.summary)
    }

    /// The account so far, whose last warning counts those that were left out.
    pub fn summary(&self) -> Summary {
        let mut summary = self.edit().clone();
        match locked(&self.relayed).left_out {
            0 => {}
            count => summary.warnings.push(format!("{} of GDAL's not shown", counted(count, "more warning"))),
        }
        summary
    }

    /// Does `work`, and drops the warnings that it gives.
    pub fn without_warnings<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.edit().warnings.len();
        let result = work();
        self.edit().warnings.truncate(before);
        result
    }

    pub fn note(&self, text: impl Into<String>) {
        add_once(&mut self.edit().notes, text.into());
    }

    /// A warning of our own, which is always shown. Its text must not vary from feature to feature.
    pub fn warn(&self, text: impl Into<String>) {
        add_once(&mut self.edit().warnings, text.into());
    }

    /// Warns of a `flag` that was given in vain.
    pub fn no_effect(&self, flag: impl std::fmt::Display, reason: &str) {
        self.warn(format!("{flag} has no effect here: {reason}"));
    }

    /// A warning from GDAL.
    pub fn relay(&self, text: String) {
        let mut summary = self.edit();
        let mut relayed = locked(&self.relayed);
        if summary.warnings.contains(&text) {
            return;
        }
        if relayed.kept < MAX_RELAYED {
            relayed.kept += 1;
            summary.warnings.push(text);
        } else {
            relayed.left_out += 1;
        }
    }
}

fn add_once(remarks: &mut Vec<String>, text: String) {
    let text = without_password(&text);
    if !remarks.contains(&text) {
        remarks.push(text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_warnings_of_a_driver_are_counted_and_hide_none_of_ours() {
        let report = Report::default();
        for number in 0..25 {
            report.relay(format!("odd value {number}"));
            report.warn(format!("our warning {number}"));
        }
        let warnings = report.summary().warnings;
        assert_eq!(warnings.len(), 46);
        assert_eq!(warnings[44..], ["our warning 24", "5 more warnings of GDAL's not shown"]);
    }
}
