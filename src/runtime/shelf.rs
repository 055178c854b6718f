//! Where a run keeps what it must read again: in memory while there is room, and then in a scratch file.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::Lazy;
use crate::error::{Context, Result};
use crate::flag::TMP_DIR;

/// How messages name a scratch file.
pub fn scratch_label(folder: &Path) -> String {
    format!("a work file in {} ({TMP_DIR} chooses the folder)", folder.display())
}

#[derive(Clone)]
pub struct Shelf(Arc<Inner>);

struct Inner {
    /// The bytes of memory that are left.
    room: AtomicUsize,
    folder: PathBuf,
    /// It has no name, so it vanishes however the process ends.
    file: Lazy<Result<File>>,
    file_size: AtomicU64,
}

/// Some of a shelf's memory, which it gets back when this is dropped.
pub struct Room(Shelf, usize);

impl Room {
    /// False if the shelf has not that much more.
    pub fn grow(&mut self, bytes: usize) -> bool {
        self.0.room_for(bytes).map(|mut more| self.1 += std::mem::take(&mut more.1)).is_some()
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.0.0.room.fetch_add(self.1, Ordering::Relaxed);
    }
}

pub enum Shelved {
    Held(Vec<u8>, #[allow(dead_code, reason = "it is held to be dropped")] Option<Room>),
    /// At this range of the scratch file.
    Spilled(Shelf, Range<u64>),
}

impl Shelf {
    pub fn new(room: usize, folder: PathBuf) -> Self {
        Self(Arc::new(Inner { room: room.into(), folder, file: Lazy::default(), file_size: 0.into() }))
    }

    pub fn room_for(&self, bytes: usize) -> Option<Room> {
        let taken = self.0.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(bytes));
        taken.ok().map(|_| Room(self.clone(), bytes))
    }

    pub fn keep(&self, mut bytes: Vec<u8>) -> Result<Shelved> {
        let Some(room) = self.room_for(bytes.len()) else { return self.spill(&bytes) };
        bytes.shrink_to_fit();
        Ok(Shelved::Held(bytes, Some(room)))
    }

    pub fn spill(&self, bytes: &[u8]) -> Result<Shelved> {
        let start = self.0.file_size.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file()?.write_all_at(bytes, start).writing(scratch_label(&self.0.folder))?;
        Ok(Shelved::Spilled(self.clone(), start..start + bytes.len() as u64))
    }

    fn file(&self) -> Result<&File> {
        let create = || tempfile::tempfile_in(&self.0.folder).writing(scratch_label(&self.0.folder));
        self.0.file.get(create).as_ref().map_err(Clone::clone)
    }
}

impl Shelved {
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
            Self::Spilled(shelf, range) => {
                let mut bytes = vec![0; wanted.len()];
                let outcome = shelf.file()?.read_exact_at(&mut bytes, range.start + wanted.start as u64);
                outcome.or_else(|cause| Err(cause).reading(scratch_label(&shelf.0.folder)))?;
                Ok(Cow::Owned(bytes))
            }
        }
    }
}
