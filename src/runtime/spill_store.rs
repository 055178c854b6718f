//! Where a run keeps what it must read again: in memory while there is room, and then in scratch files.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::locked;
use super::scratch_file::ScratchFile;
use crate::error::Result;

#[derive(Clone)]
pub struct SpillStore(Arc<Inner>);

struct Inner {
    /// The bytes of memory that are left.
    reservation: AtomicUsize,
    folder: PathBuf,
    /// Those that no thread is writing to. The system would make two writers of one file take turns.
    idle_files: Mutex<Vec<Arc<ScratchFile>>>,
}

/// Some of a spill store's memory, which it gets back when this is dropped.
pub struct Reservation(SpillStore, usize);

impl Reservation {
    /// False if the spill store has not that much more.
    pub fn grow(&mut self, bytes: usize) -> bool {
        self.0.reserve(bytes).map(|mut more| self.1 += std::mem::take(&mut more.1)).is_some()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.0.reservation.fetch_add(self.1, Ordering::Relaxed);
    }
}

pub enum StoredBytes {
    Held(Vec<u8>, #[allow(dead_code, reason = "it is held to be dropped")] Option<Reservation>),
    Spilled(Arc<ScratchFile>, Range<u64>),
}

impl SpillStore {
    pub fn new(reservation: usize, folder: PathBuf) -> Self {
        Self(Arc::new(Inner { reservation: reservation.into(), folder, idle_files: Mutex::default() }))
    }

    pub fn reserve(&self, bytes: usize) -> Option<Reservation> {
        let taken = self
            .0
            .reservation
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |reservation| reservation.checked_sub(bytes));
        taken.ok().map(|_| Reservation(self.clone(), bytes))
    }

    /// Gives up to that much of its room to something else, for good.
    pub fn forfeit(&self, bytes: usize) {
        _ = self
            .0
            .reservation
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |reservation| Some(reservation.saturating_sub(bytes)));
    }

    pub fn keep(&self, mut bytes: Vec<u8>) -> Result<StoredBytes> {
        let Some(reservation) = self.reserve(bytes.len()) else { return self.spill(&bytes) };
        bytes.shrink_to_fit();
        Ok(StoredBytes::Held(bytes, Some(reservation)))
    }

    pub fn spill(&self, bytes: &[u8]) -> Result<StoredBytes> {
        let idle = locked(&self.0.idle_files).pop();
        let file = idle.map_or_else(|| ScratchFile::create(&self.0.folder).map(Arc::new), Ok)?;
        let range = file.append(bytes)?;
        locked(&self.0.idle_files).push(file.clone());
        Ok(StoredBytes::Spilled(file, range))
    }
}

impl StoredBytes {
    pub fn len(&self) -> usize {
        match self {
            Self::Held(bytes, _) => bytes.len(),
            Self::Spilled(_, range) => (range.end - range.start) as usize,
        }
    }

    pub fn all(&self) -> Result<Cow<'_, [u8]>> {
        self.bytes(0..self.len())
    }

    #[inline]
    pub fn bytes(&self, wanted: Range<usize>) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Held(bytes, _) => Ok(Cow::Borrowed(&bytes[wanted])),
            Self::Spilled(file, range) => {
                file.read(range.start + wanted.start as u64..range.start + wanted.end as u64, range.end).map(Cow::Owned)
            }
        }
    }
}
