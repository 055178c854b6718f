//! The library's error type.

use std::fmt::Display;

/// Why a run stopped. The message names the dataset, layer and feature where they are known.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options contradict each other, or name something that cannot exist.
    #[error("{0}")]
    Usage(String),
    /// A dataset could not be opened or read to its end.
    #[error("cannot read {dataset}: {cause}")]
    #[non_exhaustive]
    Read {
        /// The dataset, and its layer if it has one.
        dataset: String,
        /// What went wrong, and what to do.
        cause: String,
    },
    /// One feature stopped the run.
    #[error("{dataset}, feature {fid}: {cause}")]
    #[non_exhaustive]
    Feature {
        /// The dataset, and its layer if it has one.
        dataset: String,
        /// The feature's id in that dataset.
        fid: i64,
        /// What went wrong, and what to do.
        cause: String,
    },
    /// An output or a work file could not be written.
    #[error("cannot write {dataset}: {cause}")]
    #[non_exhaustive]
    Write {
        /// The file or folder.
        dataset: String,
        /// What went wrong, and what to do.
        cause: String,
    },
    /// Any other reason, such as a failed worker or layers that do not meet.
    #[error("{0}")]
    Failed(String),
    /// The reader of the output stopped reading.
    #[error("the output was closed by its reader")]
    Closed,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Values that come one by one, until the first error.
pub(crate) type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

impl Error {
    pub(crate) fn read(dataset: impl Display, cause: impl Display) -> Self {
        Self::Read { dataset: dataset.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn write(dataset: impl Display, cause: impl Display) -> Self {
        Self::Write { dataset: dataset.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn feature(dataset: impl Display, fid: i64, cause: impl Display) -> Self {
        Self::Feature { dataset: dataset.to_string(), fid, cause: cause.to_string() }
    }
}

/// Names the dataset that a lower-level error is about.
pub(crate) trait Context<T> {
    fn reading(self, dataset: impl Display) -> Result<T>;
    fn writing(self, dataset: impl Display) -> Result<T>;
    fn at_feature(self, dataset: impl Display, fid: i64) -> Result<T>;
    /// For work on data already in memory.
    fn or_fail(self) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn reading(self, dataset: impl Display) -> Result<T> {
        self.map_err(|cause| Error::read(dataset, cause))
    }

    fn writing(self, dataset: impl Display) -> Result<T> {
        self.map_err(|cause| Error::write(dataset, cause))
    }

    fn at_feature(self, dataset: impl Display, fid: i64) -> Result<T> {
        self.map_err(|cause| Error::feature(dataset, fid, cause))
    }

    fn or_fail(self) -> Result<T> {
        self.map_err(|cause| Error::Failed(cause.to_string()))
    }
}

/// Runs `work`, and turns a panic into its message. Decoders of other crates panic on some damaged files.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        text.unwrap_or("unknown fault").to_string()
    })
}

/// Lists the first few names, and counts the rest.
pub(crate) fn listed<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 20;
    let mut names = names.into_iter();
    let shown = names.by_ref().take(SHOWN).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
