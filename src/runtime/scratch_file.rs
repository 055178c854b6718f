//! A file that bytes are appended to and read back from, by any thread, with reading ahead.

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Context, Result};
use crate::flag::TMP_DIR;
use crate::system::FileExt;

/// The most that is read at once from a file that is being read onwards.
const AHEAD_BYTES: u64 = 1 << 16;

/// A thread reads onwards from several places in turn, such as the rows of a layer that one feature lies on.
const PLACES: usize = 8;

static FILES: AtomicU64 = AtomicU64::new(0);

/// Some bytes that a thread has read. They never change in their file.
#[derive(Default)]
struct Stretch {
    file: u64,
    start: u64,
    bytes: Vec<u8>,
}

impl Stretch {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn holds(&self, file: u64, wanted: &Range<u64>) -> bool {
        self.file == file && self.start <= wanted.start && wanted.end <= self.end()
    }

    fn leads_to(&self, file: u64, wanted: &Range<u64>) -> bool {
        self.file == file && (self.start..self.end() + AHEAD_BYTES / 16).contains(&wanted.start)
    }

    fn copy_of(&self, wanted: Range<u64>) -> Vec<u8> {
        self.bytes[(wanted.start - self.start) as usize..(wanted.end - self.start) as usize].to_vec()
    }
}

thread_local! {
    /// The one that was filled last comes first.
    static STRETCHES: RefCell<[Stretch; PLACES]> = RefCell::default();
}

/// How messages name a scratch file.
pub fn scratch_label(folder: &Path) -> String {
    format!("a work file in {} ({TMP_DIR} chooses the folder)", folder.display())
}

pub struct ScratchFile {
    /// Never 0, which a stretch has until it is filled.
    id: u64,
    folder: PathBuf,
    /// It has no name, so it vanishes however the process ends.
    file: File,
    size: AtomicU64,
}

impl ScratchFile {
    pub fn create(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).writing(scratch_label(folder))?;
        Ok(Self { id: FILES.fetch_add(1, Ordering::Relaxed) + 1, folder: folder.into(), file, size: 0.into() })
    }

    /// Returns where they lie.
    pub fn append(&self, bytes: &[u8]) -> Result<Range<u64>> {
        let start = self.size.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, start).writing(scratch_label(&self.folder))?;
        Ok(start..start + bytes.len() as u64)
    }

    /// Some of its bytes, of which all up to `end` have been written.
    pub fn read(&self, wanted: Range<u64>, end: u64) -> Result<Vec<u8>> {
        if wanted.end - wanted.start >= AHEAD_BYTES {
            return self.read_exactly(wanted);
        }
        STRETCHES.with_borrow_mut(|stretches| {
            if let Some(known) = stretches.iter().find(|stretch| stretch.holds(self.id, &wanted)) {
                return Ok(known.copy_of(wanted));
            }
            let before = stretches.iter().find(|stretch| stretch.leads_to(self.id, &wanted));
            let ahead = before.map_or(0, |before| (4 * (wanted.end - before.start)).min(AHEAD_BYTES));
            let bytes = self.read_exactly(wanted.start..(wanted.start + ahead).clamp(wanted.end, end))?;
            stretches.rotate_right(1);
            stretches[0] = Stretch { file: self.id, start: wanted.start, bytes };
            Ok(stretches[0].copy_of(wanted))
        })
    }

    fn read_exactly(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let outcome = self.file.read_exact_at(&mut bytes, range.start);
        outcome.map(|()| bytes).or_else(|cause| Err(cause).reading(scratch_label(&self.folder)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_from_many_places_in_turn_give_what_was_written() {
        let (rng, folder) = (&mut fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
        let files = [(); 2].map(|()| {
            let (file, bytes) =
                (ScratchFile::create(folder.path()).unwrap(), Vec::from_iter((0..300_000).map(|_| rng.u8(..))));
            assert_eq!(file.append(&bytes).unwrap(), 0..300_000);
            (file, bytes)
        });
        let mut places = [(); 12].map(|()| rng.usize(..200_000));
        for _ in 0..20_000 {
            let (place, (file, bytes)) = (&mut places[rng.usize(..12)], &files[usize::from(rng.u8(..9) == 0)]);
            *place = (*place + rng.usize(..900)).saturating_sub(300) % 200_000;
            let end = *place + if rng.u8(..) == 0 { 70_000 } else { rng.usize(..400) };
            assert_eq!(file.read(*place as u64..end as u64, 300_000).unwrap(), bytes[*place..end]);
        }
    }
}
