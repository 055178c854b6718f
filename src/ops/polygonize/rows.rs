//! A raster's band as runs of equal classes, row by row.

use std::sync::Arc;

use ogrcut_kernel::cells::grid::AffineGrid;
use ogrcut_kernel::cells::patches::{CellRun, extend_row};

use crate::error::{Result, Stream};
use crate::io::raster::band::Band;
use crate::io::raster::blocks::BlockCache;
use crate::io::raster::dataset::Raster;
use crate::layer::IndexedLayer;
use crate::runtime::{Run, ordered};

/// The least rows of one unit of work.
const STRIP_ROWS: usize = 32;

pub struct RowReader {
    pub raster: Arc<Raster>,
    pub band: Band,
    pub grid: AffineGrid,
    /// Ascending, as the band reads them. With any, a cell's class is the number of those below it.
    pub breaks: Vec<f64>,
    /// Blocks that are farther than so many cells from these polygons are missing.
    pub wanted: Option<(Arc<IndexedLayer>, f64)>,
    pub cache: BlockCache,
}

/// Adds the places in a row of stored cells at which a run starts.
fn add_starts<const N: usize>(cells: &[u8], starts: &mut Vec<usize>) {
    const STRIDE: usize = 16;
    let (cells, mut at) = (cells.as_chunks::<N>().0, 1);
    while at < cells.len() {
        if let Some(next) = cells[at..].first_chunk::<STRIDE>()
            && Some(next) == cells[at - 1..].first_chunk()
        {
            at += STRIDE;
            continue;
        }
        let end = cells.len().min(at + STRIDE);
        starts.extend((at..end).filter(|&at| cells[at] != cells[at - 1]));
        at = end;
    }
}

impl RowReader {
    /// All rows in order, some at a time.
    pub fn rows(self: &Arc<Self>, stage: &'static str, run: &Run) -> Stream<Vec<Vec<CellRun>>> {
        let (this, height) = (self.clone(), self.raster.size[1]);
        let (step, advance) =
            (STRIP_ROWS.next_multiple_of(self.band.block_size[1]), run.stage(stage, Some(height as u64)));
        let strips = ordered::map(run, (0..height).step_by(step).map(Ok), move |first| {
            let mut rows = vec![Vec::new(); step.min(height - first)];
            let block_rows = this.band.block_size[1];
            for (rows, block_row) in rows.chunks_mut(block_rows).zip(first / block_rows..) {
                let blocks = 0..this.raster.size[0].div_ceil(this.band.block_size[0]);
                blocks.into_iter().try_for_each(|column| this.add_block([column, block_row], rows))?;
            }
            advance(rows.len() as u64);
            Ok(rows)
        });
        Raster::unless_changed(&[&self.raster], strips)
    }

    /// Lengthens each of `rows` by its cells in one block. Only the first cell of each run is decoded.
    fn add_block(&self, place: [usize; 2], rows: &mut [Vec<CellRun>]) -> Result<()> {
        let Self { raster, band, cache, .. } = self;
        let origin = [0, 1].map(|axis| place[axis] * band.block_size[axis]);
        let (width, size) = (band.block_size[0].min(raster.size[0] - origin[0]), band.cell_bytes());
        let is_far = |(overlay, margin): &(Arc<IndexedLayer>, f64)| {
            !overlay.meets(&self.grid.window(origin, [width, rows.len()]).surroundings(*margin).bounds())
        };
        if self.wanted.as_ref().is_some_and(is_far) {
            rows.iter_mut().for_each(|row| extend_row(row, (origin[0] + width) as u32, f64::NAN));
            return Ok(());
        }
        let (block, mask) = (
            raster.values(band, place, cache)?,
            band.mask.map(|mask| raster.mask(band, mask, place, cache)).transpose()?,
        );
        let (cells, mask) = (block.all()?, mask.as_ref().map(|mask| mask.all()).transpose()?);
        let (mut starts, mut firsts, mut marks, mut values) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (number, (row, cells)) in rows.iter_mut().zip(cells.chunks(width * size)).enumerate() {
            starts.clear();
            starts.push(0);
            [add_starts::<1>, add_starts::<2>, add_starts::<4>, add_starts::<8>][size.ilog2() as usize](
                cells,
                &mut starts,
            );
            marks.clear();
            if let Some(mask) = mask.as_ref().and_then(|mask| mask.get(number * width..(number + 1) * width)) {
                add_starts::<1>(mask, &mut starts);
                starts.sort_unstable();
                starts.dedup();
                marks.extend(starts.iter().map(|&at| mask[at]));
            }
            firsts.clear();
            starts.iter().for_each(|&at| firsts.extend_from_slice(&cells[at * size..][..size]));
            values.clear();
            let decode =
                if self.breaks.is_empty() && band.scaling.is_some() { Band::decode_exactly } else { Band::decode };
            decode(band, &firsts, Some(&marks), &mut values);
            for (&value, end) in values.iter().zip(starts[1..].iter().chain([&width])) {
                let is_plain = self.breaks.is_empty() || value.is_nan();
                let class = if is_plain { value } else { self.breaks.partition_point(|&it| it < value) as f64 };
                extend_row(row, (origin[0] + end) as u32, class);
            }
        }
        Ok(())
    }
}
