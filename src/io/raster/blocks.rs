//! A bounded cache of raster blocks.
//!
//! Features in no spatial order come back to a block long after it has left memory. A block that is needed for the
//! second time is therefore copied, decompressed, to a scratch file, and so none is decompressed more than twice.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::band::Mask;
use crate::error::{Context, Result};
use crate::io::table::spool::scratch_label;
use crate::runtime::{Lazy, locked};

/// The raster's id, what is read of it, and the block's column and row.
pub type BlockKey = (usize, Plane, [usize; 2]);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Plane {
    /// Of the band of that number.
    Values(usize),
    /// In blocks of that size.
    Mask(Mask, [usize; 2]),
}

/// The bytes of one block, row by row.
#[derive(Clone)]
pub enum Block {
    Held(Arc<Vec<u8>>),
    /// At this offset of the scratch file.
    Copied(Arc<File>, u64),
}

#[derive(Default)]
struct State {
    /// `None` for a block that has been read once, and has left memory.
    blocks: HashMap<BlockKey, Option<Block>>,
    held: VecDeque<(BlockKey, usize)>,
    held_bytes: usize,
    copied_bytes: u64,
}

pub struct BlockCache {
    state: Mutex<State>,
    max_bytes: usize,
    folder: PathBuf,
    scratch: Lazy<Result<Arc<File>>>,
}

impl BlockCache {
    pub fn new(max_bytes: usize, folder: PathBuf) -> Self {
        Self { state: Mutex::default(), max_bytes, folder, scratch: Lazy::default() }
    }

    /// The block, from `decode` if it is not at hand.
    pub fn get(&self, key: BlockKey, decode: impl FnOnce() -> Result<Vec<u8>>) -> Result<Block> {
        let known = locked(&self.state).blocks.get(&key).cloned();
        known.flatten().map_or_else(|| self.put(key, decode()?), Ok)
    }

    /// Keeps a block that has been decoded, unless it is at hand.
    pub fn put(&self, key: BlockKey, bytes: Vec<u8>) -> Result<Block> {
        let bytes = Arc::new(bytes);
        let mut state = locked(&self.state);
        if let Some(None) = state.blocks.get(&key) {
            let label = scratch_label(&self.folder);
            let offset = state.copied_bytes;
            let file =
                self.scratch.get(|| tempfile::tempfile_in(&self.folder).map(Arc::new).writing(&label)).clone()?;
            file.write_all_at(&bytes, offset).writing(&label)?;
            state.copied_bytes += bytes.len() as u64;
            state.blocks.insert(key, Some(Block::Copied(file, offset)));
        } else if !state.blocks.contains_key(&key) {
            state.blocks.insert(key, Some(Block::Held(bytes.clone())));
            state.held.push_back((key, bytes.len()));
            state.held_bytes += bytes.len();
            while state.held_bytes > self.max_bytes
                && let Some((oldest, size)) = state.held.pop_front()
            {
                state.blocks.insert(oldest, None);
                state.held_bytes -= size;
            }
        }
        Ok(Block::Held(bytes))
    }

    /// Some bytes of a block.
    pub fn bytes<'a>(&self, block: &'a Block, range: Range<usize>) -> Result<Cow<'a, [u8]>> {
        match block {
            Block::Held(bytes) => Ok(Cow::Borrowed(&bytes[range])),
            Block::Copied(file, start) => {
                let mut bytes = vec![0; range.len()];
                file.read_exact_at(&mut bytes, start + range.start as u64).reading(scratch_label(&self.folder))?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Copies the bytes at each of `offsets` in a block to consecutive values of `width` bytes in `out`.
    pub fn gather(&self, block: &Block, offsets: &[usize], width: usize, out: &mut [u8]) -> Result<()> {
        let (first, last) =
            offsets.iter().fold((usize::MAX, 0), |(first, last), &offset| (first.min(offset), last.max(offset)));
        let bytes = self.bytes(block, first..last + width)?;
        for (value, offset) in out.chunks_exact_mut(width).zip(offsets) {
            value.copy_from_slice(&bytes[offset - first..][..width]);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_block_is_decoded_more_than_twice() {
        let cache = BlockCache::new(40, std::env::temp_dir());
        let mut decoded = [0; 50];
        for number in (0..1000).map(|turn| turn * 7 % 50) {
            let decode = || {
                decoded[number] += 1;
                Ok((0..10).map(|cell| (number + cell) as u8).collect())
            };
            let block = cache.get((0, Plane::Values(1), [number, 0]), decode).unwrap();
            let mut values = [0; 2];
            cache.gather(&block, &[7, 2], 1, &mut values).unwrap();
            assert_eq!(values.map(usize::from), [number + 7, number + 2]);
        }
        let last_four_read_stay_in_memory = [22, 29, 36, 43];
        for (number, count) in decoded.into_iter().enumerate() {
            assert_eq!(count, if last_four_read_stay_in_memory.contains(&number) { 1 } else { 2 }, "block {number}");
        }
    }
}
