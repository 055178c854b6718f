//! The resources of a run, and its handling of bad geometry.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::Cancel;

/// What to do with an invalid geometry. It is always reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Invalid {
    /// Repair it, keeping every lobe.
    #[default]
    Repair,
    /// Leave the feature out.
    Skip,
    /// Stop the run.
    Fail,
}

/// How far a stage has come.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The stage's name.
    pub stage: &'static str,
    /// Features done so far.
    pub done: u64,
    /// Features in all, when that is known.
    pub total: Option<u64>,
}

/// Resources, and the handling of bad geometry.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// How many threads cut at once; one for each core by default. Files are read and written beside them.
    pub threads: Option<usize>,
    /// The bytes of memory to work in. What does not fit goes to `tmp_dir`.
    pub memory: Option<u64>,
    /// The most rows in a batch.
    pub batch_rows: Option<usize>,
    /// Where work files go; the system's temporary folder by default.
    pub tmp_dir: Option<PathBuf>,
    /// GDAL configuration options. They hold on the threads of this run alone, and only while it lasts.
    pub config: Vec<(String, String)>,
    /// What to do with an invalid geometry.
    pub invalid: Invalid,
    /// Called from any thread as work advances.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// Stops the run when it is set.
    pub cancel: Cancel,
}

impl fmt::Debug for Settings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Settings")
            .field("threads", &self.threads)
            .field("memory", &self.memory)
            .finish_non_exhaustive()
    }
}
