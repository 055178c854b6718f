//! Where a run keeps what it must read again: in memory while there is room, and then in a scratch file.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::Lazy;
use crate::error::{Context, Result};
use crate::flag::TMP_DIR;
use crate::system::FileExt;

/// The most that is read at once from a scratch file that is being read onwards.
const AHEAD_BYTES: u64 = 1 << 16;

static STORES: AtomicU64 = AtomicU64::new(0);

/// What a thread read last: the spill store's id, the place in its file, and the bytes. They never change there.
#[derive(Default)]
struct LastRead(u64, u64, Vec<u8>);

impl LastRead {
    fn end(&self) -> u64 {
        self.1 + self.2.len() as u64
    }

    /// Whether a read of that spill store's file at `start` goes on from this one.
    fn leads_to(&self, spill_store: u64, start: u64) -> bool {
        self.0 == spill_store && (self.1..self.end() + AHEAD_BYTES / 16).contains(&start)
    }
}

thread_local! {
    /// The latest first. There are two, as features and their new outlines are read in turn.
    static LAST_READS: RefCell<[LastRead; 2]> = RefCell::default();
}

/// How messages name a scratch file.
pub fn scratch_label(folder: &Path) -> String {
    format!("a work file in {} ({TMP_DIR} chooses the folder)", folder.display())
}

#[derive(Clone)]
pub struct SpillStore(Arc<Inner>);

struct Inner {
    id: u64,
    /// The bytes of memory that are left.
    reservation: AtomicUsize,
    folder: PathBuf,
    /// It has no name, so it vanishes however the process ends.
    file: Lazy<Result<File>>,
    file_size: AtomicU64,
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
    /// At this range of the scratch file.
    Spilled(SpillStore, Range<u64>),
}

impl SpillStore {
    pub fn new(reservation: usize, folder: PathBuf) -> Self {
        let id = STORES.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Inner {
            id,
            reservation: reservation.into(),
            folder,
            file: Lazy::default(),
            file_size: 0.into(),
        }))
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
        let start = self.0.file_size.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file()?.write_all_at(bytes, start).writing(scratch_label(&self.0.folder))?;
        Ok(StoredBytes::Spilled(self.clone(), start..start + bytes.len() as u64))
    }

    /// Some bytes of its file, of which all up to `end` have been written.
    fn read(&self, wanted: Range<u64>, end: u64) -> Result<Vec<u8>> {
        let read = |range: Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            let outcome = self.file()?.read_exact_at(&mut bytes, range.start);
            outcome.map(|()| bytes).or_else(|cause| Err(cause).reading(scratch_label(&self.0.folder)))
        };
        if wanted.end - wanted.start >= AHEAD_BYTES {
            return read(wanted);
        }
        LAST_READS.with_borrow_mut(|reads| {
            if !reads[0].leads_to(self.0.id, wanted.start) {
                reads.swap(0, 1);
            }
            let last = &mut reads[0];
            let goes_on = last.leads_to(self.0.id, wanted.start);
            if !goes_on || wanted.end > last.end() {
                let ahead = if goes_on { (4 * (wanted.end - last.1)).min(AHEAD_BYTES) } else { 0 };
                let end = (wanted.start + ahead).clamp(wanted.end, end);
                *last = LastRead(self.0.id, wanted.start, read(wanted.start..end)?);
            }
            Ok(last.2[(wanted.start - last.1) as usize..(wanted.end - last.1) as usize].to_vec())
        })
    }

    fn file(&self) -> Result<&File> {
        let create = || tempfile::tempfile_in(&self.0.folder).writing(scratch_label(&self.0.folder));
        self.0.file.get(create).as_ref().map_err(Clone::clone)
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
            Self::Spilled(spill_store, range) => spill_store
                .read(range.start + wanted.start as u64..range.start + wanted.end as u64, range.end)
                .map(Cow::Owned),
        }
    }
}
