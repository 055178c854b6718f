//! Shapes by number, packed as WKB in blocks that are in memory or in the spill store. A newer store can be laid over
//! an older, which is how changed outlines replace the old.

use std::sync::Arc;

use super::features::HeldShapes;
use crate::error::{Context, Result};
use crate::runtime::{Run, StoredBytes};
use ogrcut_kernel::{Shape, wkb};

const NO_SLOT: [u32; 2] = [u32::MAX; 2];

/// Some shapes that are kept together.
pub enum Block {
    Shapes(Vec<Shape>),
    /// As WKB, with where each starts and the last ends.
    Packed(StoredBytes, Vec<usize>),
    /// Each is made from its place whenever it is asked for.
    Computed(Box<dyn Fn(usize) -> Result<Shape> + Send + Sync>),
}

/// Makes a [`Block`].
pub struct Packer {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Default for Packer {
    fn default() -> Self {
        Self { bytes: Vec::new(), starts: vec![0] }
    }
}

impl Packer {
    #[inline]
    pub fn push(&mut self, shape: &Shape) {
        if !shape.is_empty() {
            wkb::write(shape, shape.parts(), shape.form, &mut self.bytes);
        }
        self.starts.push(self.bytes.len());
    }

    pub fn finish(self, run: &Run) -> Result<Block> {
        // A copy has no spare room. The allocator would not take that back from a buffer that shrinks.
        Ok(Block::Packed(run.spill_store.keep(self.bytes.as_slice().to_vec())?, self.starts))
    }
}

/// A number need not have a shape.
#[derive(Clone, Default)]
pub struct ShapeStore {
    blocks: Vec<Arc<Block>>,
    /// For each number, its block and its place there.
    slots: Vec<[u32; 2]>,
}

impl ShapeStore {
    pub fn with_capacity(numbers: usize) -> Self {
        Self { blocks: Vec::new(), slots: Vec::with_capacity(numbers) }
    }

    /// Of shapes that stay in memory.
    pub fn of(numbered: impl IntoIterator<Item = (usize, Shape)>) -> Self {
        let (numbers, shapes): (Vec<_>, Vec<_>) = numbered.into_iter().unzip();
        Self::of_blocks([(numbers, Block::Shapes(shapes))])
    }

    /// Of the first `count` numbers, whose shapes are quicker made again than kept.
    pub fn computed(count: usize, make: impl Fn(usize) -> Result<Shape> + Send + Sync + 'static) -> Self {
        let mut store = Self::with_capacity(count);
        store.put(0..count, Block::Computed(Box::new(make)));
        store
    }

    /// Packs numbered shapes for [`Self::of_blocks`].
    pub fn block_of(numbered: impl IntoIterator<Item = (usize, Shape)>, run: &Run) -> Result<(Vec<usize>, Block)> {
        // They will be read by number.
        let numbered: Vec<_> = numbered.into_iter().collect();
        let mut sorted: Vec<(usize, &Shape)> = numbered.iter().map(|(number, shape)| (*number, shape)).collect();
        sorted.sort_unstable_by_key(|(number, _)| *number);
        let mut packer = Packer::default();
        sorted.iter().for_each(|(_, shape)| packer.push(shape));
        Ok((sorted.into_iter().map(|(number, _)| number).collect(), packer.finish(run)?))
    }

    pub fn of_blocks(blocks: impl IntoIterator<Item = (Vec<usize>, Block)>) -> Self {
        let mut store = Self::default();
        blocks.into_iter().for_each(|(numbers, block)| store.put(numbers, block));
        store
    }

    /// Gives the shapes of a block those `numbers`, in place of any that they had.
    pub fn put(&mut self, numbers: impl IntoIterator<Item = usize>, block: Block) {
        for (number, place) in numbers.into_iter().zip(0..) {
            self.assign(number, [self.blocks.len() as u32, place]);
        }
        self.blocks.push(block.into());
    }

    /// Takes all the shapes of a `newer` store, in place of its own.
    pub fn update(&mut self, newer: &Self) {
        for number in newer.numbers() {
            let [block, place] = newer.slots[number];
            self.assign(number, [block + self.blocks.len() as u32, place]);
        }
        self.blocks.extend(newer.blocks.iter().cloned());
    }

    /// The shapes of some `numbers`, numbered from `first` on.
    pub fn renumbered(&self, numbers: std::ops::Range<usize>, first: usize) -> Self {
        let own = numbers.map(|number| *self.slots.get(number).unwrap_or(&NO_SLOT));
        Self { blocks: self.blocks.clone(), slots: std::iter::repeat_n(NO_SLOT, first).chain(own).collect() }
    }

    fn assign(&mut self, number: usize, slot: [u32; 2]) {
        self.slots.resize(self.slots.len().max(number + 1), NO_SLOT);
        self.slots[number] = slot;
    }

    #[inline]
    pub fn has(&self, number: usize) -> bool {
        self.slots.get(number).is_some_and(|slot| *slot != NO_SLOT)
    }

    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&number| self.has(number))
    }

    /// A copy.
    #[inline]
    pub fn get(&self, number: usize) -> Result<Shape> {
        let mut buffer = Shape::default();
        Ok(self.held_or_decoded(number, &mut buffer)?.cloned().unwrap_or(buffer))
    }

    /// Copies shapes, by ascending number, to their places among empty `shapes`. Those that were stored side by side are read at once.
    pub fn read_all(&self, numbers_and_places: &[(u32, u32)], shapes: &mut [Shape]) -> Result<()> {
        const MAX_SKIPPED: usize = 4;
        let slot = |number: u32| self.slots.get(number as usize).unwrap_or(&NO_SLOT).map(|at| at as usize);
        let follows = |a: &(u32, u32), b: &(u32, u32)| {
            let ([block, place], [next_block, next_place]) = (slot(a.0), slot(b.0));
            block == next_block && (place..=place + MAX_SKIPPED).contains(&next_place)
        };
        for run in numbers_and_places.chunk_by(follows) {
            let ([block, first], [_, last]) = (slot(run[0].0), slot(run[run.len() - 1].0));
            let Some(Block::Packed(bytes, starts)) = self.blocks.get(block).map(|block| &**block) else {
                run.iter()
                    .try_for_each(|&(number, to)| self.get(number as usize).map(|shape| shapes[to as usize] = shape))?;
                continue;
            };
            let bytes = bytes.bytes(starts[first]..starts[last + 1])?;
            for &(number, to) in run {
                let [_, place] = slot(number);
                let own = &bytes[starts[place] - starts[first]..starts[place + 1] - starts[first]];
                if !own.is_empty() {
                    wkb::read(own, &mut shapes[to as usize]).or_fail()?;
                }
            }
        }
        Ok(())
    }

    /// `None` if the shape is in `buffer`. It is empty if there is none.
    #[inline]
    fn held_or_decoded(&self, number: usize, buffer: &mut Shape) -> Result<Option<&Shape>> {
        let [block, place] = self.slots.get(number).unwrap_or(&NO_SLOT).map(|at| at as usize);
        match self.blocks.get(block).map(|block| &**block) {
            Some(Block::Shapes(shapes)) => return Ok(Some(&shapes[place])),
            Some(Block::Packed(bytes, starts)) if starts[place] < starts[place + 1] => {
                wkb::read(&bytes.bytes(starts[place]..starts[place + 1])?, buffer).or_fail()?;
            }
            Some(Block::Computed(make)) => *buffer = make(place)?,
            _ => buffer.reset(Default::default()),
        }
        Ok(None)
    }
}

impl HeldShapes for ShapeStore {
    #[inline]
    fn shape<'a>(&'a self, number: usize, buffer: &'a mut Shape) -> Result<&'a Shape> {
        Ok(self.held_or_decoded(number, buffer)?.unwrap_or(buffer))
    }
}
