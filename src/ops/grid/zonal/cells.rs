//! Reading the values of strips of cells, block by block.

use std::ops::Range;

use super::footprint::Strip;
use crate::error::Result;
use crate::io::raster::blocks::{Block, BlockCache};
use crate::ops::grid::values::ValueColumn;

/// Cells that follow each other in one row of one block, and so are read at once.
pub struct Stretch<'a> {
    pub row: usize,
    pub columns: Range<usize>,
    strips: &'a [Strip],
}

impl<'a> Stretch<'a> {
    /// Visits the stretches of `strips`, which are in the order of their rows, block by block.
    #[inline]
    pub fn each_of(
        strips: &'a [Strip],
        [width, height]: [usize; 2],
        mut visit: impl FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        if let [strip] = strips
            && strip.columns.len() == 1
        {
            return visit(&Self { row: strip.row, columns: strip.columns.clone(), strips });
        }
        let (mut stretches, mut rest) = (Vec::with_capacity(strips.len().min(height)), strips);
        while let Some(first) = rest.first() {
            let next_block = (first.row / height + 1) * height;
            let (band, later) = rest.split_at(rest.partition_point(|strip| strip.row < next_block));
            for joined in band.chunk_by(|a, b| a.row == b.row && a.columns.end == b.columns.start) {
                let columns = joined[0].columns.start..joined[joined.len() - 1].columns.end;
                let whole = Self { row: joined[0].row, columns: columns.clone(), strips: joined };
                let blocks = columns.start / width..columns.end.div_ceil(width);
                stretches.extend(blocks.map(|block| (block, whole.within(block * width..(block + 1) * width))));
            }
            stretches.sort_by_key(|&(block, _)| block);
            stretches.drain(..).try_for_each(|(_, stretch)| visit(&stretch))?;
            rest = later;
        }
        Ok(())
    }

    /// Its part in some `columns` that it meets.
    #[inline]
    fn within(&self, columns: Range<usize>) -> Self {
        let columns = common(&self.columns, &columns);
        let mut strips = self.strips;
        if columns != self.columns {
            strips = &strips[strips.partition_point(|strip| strip.columns.end <= columns.start)..];
            strips = &strips[..strips.partition_point(|strip| strip.columns.start < columns.end)];
        }
        Self { row: self.row, columns, strips }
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
    /// The block in hand, by column and row, with its values and any mask.
    held: Option<([usize; 2], Block, Option<Block>)>,
}

impl<'a> CellReader<'a> {
    pub fn new(column: &'a ValueColumn, cache: &'a BlockCache) -> Self {
        Self { column, cache, held: None }
    }

    /// Puts the values of some cells into `out`, scaled, and NaN where they are missing.
    pub fn read(&mut self, row: usize, columns: Range<usize>, out: &mut Vec<f64>) -> Result<()> {
        let ValueColumn { raster, band, .. } = self.column;
        let [width, height] = band.block_size;
        out.clear();
        while out.len() < columns.len() {
            let first = columns.start + out.len();
            let place = [first / width, row / height];
            let held = match self.held.take() {
                Some(held) if held.0 == place => held,
                _ => {
                    let mask = band.mask.map(|mask| raster.mask(band, mask, place, self.cache));
                    (place, raster.values(band, place, self.cache)?, mask.transpose()?)
                }
            };
            let (_, values, mask) = &*self.held.insert(held);
            let stride = width.min(raster.size[0] - place[0] * width);
            let start = (row - place[1] * height) * stride + first - place[0] * width;
            let cells = start..start + columns.end.min((place[0] + 1) * width) - first;
            let bytes = band.cell_bytes();
            let mask = mask.as_ref().map(|mask| mask.bytes(cells.clone())).transpose()?;
            band.decode(&values.bytes(cells.start * bytes..cells.end * bytes)?, mask.as_deref(), out);
        }
        if let Some(curve) = &self.column.curve {
            out.iter_mut().for_each(|value| *value = curve.at(*value));
        }
        Ok(())
    }
}
