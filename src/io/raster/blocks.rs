//! A bounded cache of raster blocks.
//!
//! Features in spatial order pass over the raster once, so few blocks are held until one is needed again. Features in no order
//! come back to a block long after it has left memory. A block that is needed for the second time is therefore kept for good,
//! decompressed, if need be in a scratch file. So none is decompressed more than twice.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use foldhash::HashMap;

use super::band::Mask;
use crate::error::{Result, guarded};
use crate::runtime::{SpillStore, StoredBytes, locked};

/// What is held until a block is needed again.
const ONE_PASS_BYTES: usize = 16 << 20;

/// The raster's id, what is read of it, and the block's column and row.
pub type BlockKey = (usize, Plane, [usize; 2]);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Plane {
    /// Of the band of that number.
    Values(usize),
    /// Of the band of that number, or 0 if bands can share it; in blocks of that size.
    Mask(Mask, usize, [usize; 2]),
}

/// The bytes of one block, row by row.
pub type Block = Arc<StoredBytes>;

#[derive(Default)]
struct State {
    /// `None` for a block that has been read once, and has left memory.
    blocks: HashMap<BlockKey, Option<Block>>,
    /// Those that may leave memory, oldest first.
    held: VecDeque<(BlockKey, usize)>,
    /// Of those, and of the ones that stay.
    held_bytes: usize,
    has_read_twice: bool,
    /// Those that a thread is decoding.
    under_way: Vec<BlockKey>,
}

pub struct BlockCache {
    state: Mutex<State>,
    max_bytes: usize,
    scratch: SpillStore,
    keeps_all: bool,
    decoded: Condvar,
}

impl BlockCache {
    pub fn new(max_bytes: usize, folder: PathBuf) -> Self {
        Self {
            state: Mutex::default(),
            max_bytes,
            scratch: SpillStore::new(max_bytes, folder),
            keeps_all: false,
            decoded: Condvar::new(),
        }
    }

    /// For blocks that are all needed again and again. What memory has no room for goes to the scratch file at once.
    pub fn keeping_all(self, keeps_all: bool) -> Self {
        Self { keeps_all, ..self }
    }

    /// The block, from `decode` if it is not at hand.
    pub fn get(&self, key: BlockKey, decode: impl FnOnce() -> Result<Vec<u8>>) -> Result<Block> {
        let is_awaited = |state: &mut State| self.keeps_all && state.under_way.contains(&key);
        let mut state =
            self.decoded.wait_while(locked(&self.state), is_awaited).unwrap_or_else(PoisonError::into_inner);
        if let Some(Some(block)) = state.blocks.get(&key) {
            return Ok(block.clone());
        }
        state.under_way.push(key);
        drop(state);
        let block = guarded(|| self.put(key, decode()?));
        locked(&self.state).under_way.retain(|other| *other != key);
        self.decoded.notify_all();
        block
    }

    /// Keeps a block that has been decoded, unless it is at hand.
    pub fn put(&self, key: BlockKey, bytes: Vec<u8>) -> Result<Block> {
        if self.keeps_all {
            let block = Arc::new(self.scratch.keep(bytes)?);
            locked(&self.state).blocks.insert(key, Some(block.clone()));
            return Ok(block);
        }
        let size = bytes.len();
        let block = Arc::new(StoredBytes::Held(bytes, None));
        let mut state = locked(&self.state);
        if let Some(None) = state.blocks.get(&key) {
            let has_room = state.held_bytes + size <= self.max_bytes;
            let kept = if has_room { block.clone() } else { self.scratch.spill(&block.all()?)?.into() };
            state.blocks.insert(key, Some(kept));
            state.held_bytes += if has_room { size } else { 0 };
            state.has_read_twice = true;
        } else if !state.blocks.contains_key(&key) {
            state.blocks.insert(key, Some(block.clone()));
            state.held.push_back((key, size));
            state.held_bytes += size;
            let room = if state.has_read_twice { self.max_bytes } else { self.max_bytes.min(ONE_PASS_BYTES) };
            while state.held_bytes > room
                && let Some((oldest, size)) = state.held.pop_front()
            {
                state.blocks.insert(oldest, None);
                state.held_bytes -= size;
            }
        }
        Ok(block)
    }

    /// Copies the bytes at each of `offsets` in a block to consecutive values of `width` bytes in `out`.
    pub fn gather(&self, block: &Block, offsets: &[usize], width: usize, out: &mut [u8]) -> Result<()> {
        let (first, last) =
            offsets.iter().fold((usize::MAX, 0), |(first, last), &offset| (first.min(offset), last.max(offset)));
        let bytes = block.bytes(first..last + width)?;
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
    fn one_pass_holds_little_and_a_second_keeps_all() {
        const BLOCK: usize = ONE_PASS_BYTES / 4;
        let (cache, mut decoded) = (BlockCache::new(100 * BLOCK, std::env::temp_dir()), 0);
        let mut pass = || {
            for number in 0..10 {
                let decode = || {
                    decoded += 1;
                    Ok(vec![0; BLOCK])
                };
                cache.get((0, Plane::Values(1), [number, 0]), decode).unwrap();
            }
            (decoded, locked(&cache.state).held_bytes / BLOCK)
        };
        assert_eq!([pass(), pass(), pass()], [(10, 4), (16, 10), (16, 10)]);
    }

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
