//! The library's error type.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::secrets::without_password;

/// Why a run stopped. The message names the dataset, layer and feature where they are known.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options contradict each other, or name something that cannot exist.
    #[error("{}", without_password(.0))]
    Usage(String),
    /// A dataset could not be opened or read to its end.
    #[error("cannot read {dataset}: {cause}")]
    #[non_exhaustive]
    Read {
        /// The dataset, and its layer if it has one.
        dataset: String,
        /// What went wrong, and what to do.
        cause: String,
        /// The error behind it.
        source: Underlying,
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
        /// The error behind it.
        source: Underlying,
    },
    /// An output or a work file could not be written.
    #[error("cannot write {dataset}: {cause}")]
    #[non_exhaustive]
    Write {
        /// The file or folder.
        dataset: String,
        /// What went wrong, and what to do.
        cause: String,
        /// The error behind it.
        source: Underlying,
    },
    /// A step of the work failed, on data that had been read.
    #[error("{cause}")]
    #[non_exhaustive]
    Step {
        /// What went wrong, and what to do.
        cause: String,
        /// The error behind it.
        source: Underlying,
    },
    /// Any other reason, such as a failed worker or layers that do not meet.
    #[error("{}", without_password(.0))]
    Failed(String),
    /// The reader of the output stopped reading.
    #[error("the output was closed by its reader")]
    Closed,
    /// The run's [`crate::Cancel`] token was set.
    #[error("the run was cancelled")]
    Cancelled,
}

/// An error of a library or of the system. It dereferences to that error, which [`std::error::Error::source`] gives too.
#[derive(Debug)]
pub struct Underlying(AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>);

impl Underlying {
    /// GDAL quotes names in its errors. One that shows a secret is replaced, sources and all.
    fn new(cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        let said = cause.to_string();
        let hidden = without_password(&said);
        Self(AssertUnwindSafe(if hidden == said { cause } else { hidden.into() }.into()))
    }
}

impl Clone for Underlying {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(self.0.0.clone()))
    }
}

impl std::ops::Deref for Underlying {
    type Target = dyn std::error::Error + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0.0
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Values that come one by one, until the first error.
pub(crate) type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Why a step failed, before it is known which dataset to name. [`Context`] makes it an [`Error`].
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Fallible<T> = Result<T, Cause>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Explained {
    message: String,
    source: Cause,
}

/// A cause in our words, which keeps the error behind it as its source.
pub(crate) fn explained(message: String, source: impl Into<Cause>) -> Cause {
    Box::new(Explained { message, source: source.into() })
}

/// `source`, with the place in a dataset that it is about put before it.
pub(crate) fn within(place: impl Display, source: impl Into<Cause>) -> Cause {
    let source = source.into();
    explained(format!("{place}: {source}"), source)
}

impl Error {
    pub(crate) fn read(dataset: impl Display, cause: impl Into<Cause>) -> Self {
        let source = Underlying::new(cause);
        Self::Read { dataset: without_password(&dataset.to_string()), cause: source.to_string(), source }
    }

    pub(crate) fn write(dataset: impl Display, cause: impl Into<Cause>) -> Self {
        let source = Underlying::new(cause);
        Self::Write { dataset: without_password(&dataset.to_string()), cause: source.to_string(), source }
    }

    pub(crate) fn feature(dataset: impl Display, fid: i64, cause: impl Into<Cause>) -> Self {
        let source = Underlying::new(cause);
        Self::Feature { dataset: without_password(&dataset.to_string()), fid, cause: source.to_string(), source }
    }

    pub(crate) fn step(cause: impl Into<Cause>) -> Self {
        let source = Underlying::new(cause);
        Self::Step { cause: source.to_string(), source }
    }

    /// Names the feature that a step failed on. Any other error stays as it is.
    pub(crate) fn blaming(self, dataset: impl Display, fid: i64) -> Self {
        match self {
            Self::Step { cause, source } => Self::Feature { dataset: dataset.to_string(), fid, cause, source },
            other => other,
        }
    }

    pub(crate) fn usage(cause: impl Display) -> Self {
        Self::Usage(cause.to_string())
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

impl<T, E: Into<Cause>> Context<T> for Result<T, E> {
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
        self.map_err(Error::step)
    }
}

/// Runs `work`, and turns a panic into its message. Decoders of other crates panic on some damaged files.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).map_err(|panic| message_of(&*panic))
}

fn message_of(panic: &dyn std::any::Any) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    text.unwrap_or("unknown fault").to_string()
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

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Leaves work that cannot return an error. It unwinds, and [`guarded`] returns this one.
#[cold]
pub(crate) fn end_run(error: Error) -> ! {
    std::panic::resume_unwind(Box::new(error))
}

/// Runs `work`, which may leave by [`end_run`]. Any other panic would be a fault of ours.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| match panic.downcast::<Error>() {
        Ok(error) => Err(*error),
        Err(panic) => Err(Error::Failed(format!("internal error: {}", message_of(&*panic)))),
    })
}

impl From<ogrcut_kernel::GeometryError> for Error {
    fn from(error: ogrcut_kernel::GeometryError) -> Self {
        Self::step(error)
    }
}
