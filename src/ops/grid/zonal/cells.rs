//! Reading the values of strips of cells, block by block.

use std::ops::Range;

use super::footprint::Strip;
use crate::error::Result;
use crate::io::raster::blocks::{Block, BlockCache};
use crate::ops::grid::values::ValueColumn;
use crate::runtime::Shelved;

const AHEAD_BYTES: usize = 1 << 13;

/// Reads one band, and keeps the block in hand.
pub struct CellReader<'a> {
    column: &'a ValueColumn,
    cache: &'a BlockCache,
    /// The block in hand, by column and row, with its values and any mask.
    held: Option<([usize; 2], Block, Option<Block>)>,
    /// Some bytes of its values, and where they start.
    ahead: (usize, Vec<u8>),
}

impl<'a> CellReader<'a> {
    pub fn new(column: &'a ValueColumn, cache: &'a BlockCache) -> Self {
        Self { column, cache, held: None, ahead: Default::default() }
    }

    /// Visits the stretches of `strips` that each lie in one block, block by block.
    pub fn each_stretch(
        block_size: [usize; 2],
        strips: &[Strip],
        mut visit: impl FnMut(&Strip, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let [width, height] = block_size;
        let mut stretches = Vec::new();
        for band in strips.chunk_by(|a, b| a.row / height == b.row / height) {
            if let [strip] = band
                && strip.columns.len() == 1
            {
                visit(strip, strip.columns.clone())?;
                continue;
            }
            stretches.clear();
            for strip in band {
                stretches.extend(
                    (strip.columns.start / width..strip.columns.end.div_ceil(width)).map(|block| (block, strip)),
                );
            }
            stretches.sort_by_key(|&(block, _)| block);
            for &(block, strip) in &stretches {
                visit(strip, strip.columns.start.max(block * width)..strip.columns.end.min((block + 1) * width))?;
            }
        }
        Ok(())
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
                    self.ahead.1.clear();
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
            let wanted = cells.start * bytes..cells.end * bytes;
            if let Shelved::Held(all, _) = &**values {
                band.decode(&all[wanted], mask.as_deref(), out);
                continue;
            }
            // A block in a scratch file is read some rows ahead.
            let (start, ahead) = &mut self.ahead;
            if wanted.start < *start || wanted.end > *start + ahead.len() {
                let end = values.len().min(wanted.end.max(wanted.start + AHEAD_BYTES));
                (*start, *ahead) = (wanted.start, values.bytes(wanted.start..end)?.into_owned());
            }
            band.decode(&ahead[wanted.start - *start..wanted.end - *start], mask.as_deref(), out);
        }
        if let Some(curve) = &self.column.curve {
            out.iter_mut().for_each(|value| *value = curve.at(*value));
        }
        Ok(())
    }
}
