//! Reading the values of strips of cells, block by block.

use std::ops::Range;

use super::footprint::Strip;
use crate::error::Result;
use crate::io::raster::blocks::{Block, BlockCache};
use crate::ops::grid::values::ValueColumn;
use crate::runtime::StoredBytes;

/// Cells that follow each other in one row of one block, and so are read at once.
pub struct Stretch<'a> {
    pub row: usize,
    pub columns: Range<usize>,
    /// The column of its block.
    block: usize,
    strips: &'a [Strip],
}

impl<'a> Stretch<'a> {
    /// Visits, block by block, the stretches of `strips`, which are in the order of their rows.
    #[inline]
    pub fn by_block(
        strips: &'a [Strip],
        [width, height]: [usize; 2],
        mut visit: impl FnMut(&[Self]) -> Result<()>,
    ) -> Result<()> {
        if let [strip] = strips
            && strip.columns.len() == 1
        {
            let columns = strip.columns.clone();
            return visit(&[Self { row: strip.row, block: columns.start / width, columns, strips }]);
        }
        let (mut stretches, mut rest) = (Vec::with_capacity(strips.len().min(height)), strips);
        while let Some(first) = rest.first() {
            let next_block = (first.row / height + 1) * height;
            let (band, later) = rest.split_at(rest.partition_point(|strip| strip.row < next_block));
            stretches.clear();
            for joined in band.chunk_by(|a, b| a.row == b.row && a.columns.end == b.columns.start) {
                let columns = joined[0].columns.start..joined[joined.len() - 1].columns.end;
                let blocks = columns.start / width..columns.end.div_ceil(width);
                stretches.extend(blocks.map(|block| Self::in_block(joined, &columns, block, width)));
            }
            stretches.sort_by_key(|stretch| stretch.block);
            stretches.chunk_by(|a, b| a.block == b.block).try_for_each(&mut visit)?;
            rest = later;
        }
        Ok(())
    }

    /// What a `block` of that `width` has of some strips, which together span `all` those columns.
    #[inline]
    fn in_block(mut strips: &'a [Strip], all: &Range<usize>, block: usize, width: usize) -> Self {
        let columns = common(all, &(block * width..(block + 1) * width));
        if columns != *all {
            strips = &strips[strips.partition_point(|strip| strip.columns.end <= columns.start)..];
            strips = &strips[..strips.partition_point(|strip| strip.columns.start < columns.end)];
        }
        Self { row: strips[0].row, columns, block, strips }
    }

    /// Each of its strips, with the places of that one's cells among its own.
    #[inline]
    pub fn strips(&self) -> impl Iterator<Item = (&'a Strip, Range<usize>)> {
        self.strips.iter().map(|strip| {
            let columns = common(&strip.columns, &self.columns);
            (strip, columns.start - self.columns.start..columns.end - self.columns.start)
        })
    }
}

#[inline]
fn common(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Reads one band, and keeps the block in hand.
pub struct CellReader<'a> {
    column: &'a ValueColumn,
    cache: &'a BlockCache,
    held: Option<HeldBlock>,
}

impl<'a> CellReader<'a> {
    pub fn new(column: &'a ValueColumn, cache: &'a BlockCache) -> Self {
        Self { column, cache, held: None }
    }

    /// Has the processor fetch the ends of some stretches of one block all at once. It would otherwise wait for each row.
    pub fn prefetch(&mut self, stretches: &[Stretch]) -> Result<()> {
        let [first, _, ..] = stretches else { return Ok(()) };
        let (cell_bytes, height) = (self.column.band.cell_bytes(), self.column.band.block_size[1]);
        let held = self.hold([first.block, first.row / height])?;
        if let StoredBytes::Held(bytes, _) = &*held.values {
            let ends = |stretch: &Stretch| {
                let cells = held.cells(stretch.row, &stretch.columns);
                bytes[cells.start * cell_bytes] ^ bytes[(cells.end - 1) * cell_bytes]
            };
            std::hint::black_box(stretches.iter().fold(0, |all, stretch| all ^ ends(stretch)));
        }
        Ok(())
    }

    /// Puts the values of some cells into `out`, scaled, and NaN where they are missing.
    pub fn read(&mut self, row: usize, columns: Range<usize>, out: &mut Vec<f64>) -> Result<()> {
        let ValueColumn { band, curve, .. } = self.column;
        let ([width, height], cell_bytes) = (band.block_size, band.cell_bytes());
        out.clear();
        while out.len() < columns.len() {
            let first = columns.start + out.len();
            let block = first / width;
            let held = self.hold([block, row / height])?;
            let cells = held.cells(row, &(first..columns.end.min((block + 1) * width)));
            let mask = held.mask.as_ref().map(|mask| mask.bytes(cells.clone())).transpose()?;
            band.decode(&held.values.bytes(cells.start * cell_bytes..cells.end * cell_bytes)?, mask.as_deref(), out);
        }
        if let Some(curve) = curve {
            out.iter_mut().for_each(|value| *value = curve.at(*value));
        }
        Ok(())
    }

    /// The block in that column and row.
    #[inline]
    fn hold(&mut self, place: [usize; 2]) -> Result<&HeldBlock> {
        self.held.take_if(|held| held.place != place);
        match &mut self.held {
            Some(held) => Ok(held),
            none => Ok(none.insert(HeldBlock::read(self.column, place, self.cache)?)),
        }
    }
}

/// The values of one block, and any mask.
struct HeldBlock {
    place: [usize; 2],
    /// Its first column and row, and its number of columns.
    origin: [usize; 2],
    width: usize,
    values: Block,
    mask: Option<Block>,
}

impl HeldBlock {
    fn read(ValueColumn { raster, band, .. }: &ValueColumn, place: [usize; 2], cache: &BlockCache) -> Result<Self> {
        let [origin, [width, _]] = raster.window(band, place);
        let mask = band.mask.map(|mask| raster.mask(band, mask, place, cache));
        Ok(Self { place, origin, width, values: raster.values(band, place, cache)?, mask: mask.transpose()? })
    }

    /// The places of some of its cells.
    #[inline]
    fn cells(&self, row: usize, columns: &Range<usize>) -> Range<usize> {
        let start = (row - self.origin[1]) * self.width + columns.start - self.origin[0];
        start..start + columns.len()
    }
}
