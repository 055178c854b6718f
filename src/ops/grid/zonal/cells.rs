//! Reading the values of strips of cells, block by block.

use std::ops::Range;

use super::footprint::Strip;
use crate::error::Result;
use crate::io::raster::blocks::{Block, BlockCache};
use crate::ops::grid::values::ValueColumn;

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
