//! Cutting each feature on the grids, and giving its pieces their cells and values.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};

use super::cutter::{PartCutter, cut_on_all};
use super::values::ValueColumn;
use super::{GridOptions, GridPlan};
use crate::crs::Crs;
use crate::error::{Error, Result, Stream};
use crate::flag::MAX_PIECES;
use crate::io::raster::blocks::BlockCache;
use crate::io::table::rows::Rows;
use crate::issues::IssueKind;
use crate::layer::{Feature, FeatureStream, Features, Operation, Outlet};
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};
use ogrcut_kernel::cells::grid::{Cell, OUTSIDE};
use ogrcut_kernel::{Form, Shape};

/// About what a piece takes in memory, beside its attributes.
const PIECE_BYTES: usize = 200;

/// Its added columns are [`GridPlan::fields`].
pub struct Gridder {
    pub plan: GridPlan,
    cache: BlockCache,
    max_pieces: u64,
    drops_outside: bool,
}

impl Gridder {
    pub fn new(plan: GridPlan, options: &GridOptions, run: &Run) -> Arc<Self> {
        let cache = BlockCache::new(run.memory / 8, run.tmp_dir.clone());
        Arc::new(Self { plan, cache, max_pieces: options.max_pieces, drops_outside: options.drop_outside })
    }

    /// The same features in runs that give about a batch of pieces each, so that all cores have work.
    pub fn apportion(self: &Arc<Self>, features: FeatureStream, run: &Run) -> FeatureStream {
        let (this, max_pieces) = (self.clone(), run.share_bytes() / 8 / PIECE_BYTES);
        let batches =
            ordered::ordered(run, 64, features.batches, move |features, emit| this.divide(&features, max_pieces, emit));
        FeatureStream { batches, count: features.count }
    }

    fn divide(&self, features: &Features, max_pieces: usize, emit: Emit<Features>) -> Result<()> {
        let mut shape = Shape::default();
        let mut first = features.rows.start;
        let mut pieces = 0.0;
        let mut portions = Vec::new();
        for row in features.rows.clone() {
            if features.glance_at(row, &mut shape) {
                let (estimate, limit) =
                    (self.plan.grids.iter().map(|grid| grid.estimate(&shape)).sum::<f64>(), self.max_pieces);
                if estimate > limit as f64 {
                    let cause = format!(
                        "it would give about {estimate:.0} pieces, and the limit is {limit}; check that the cell size is in the layer's units, or raise {MAX_PIECES}"
                    );
                    return Err(Error::feature(features.label(), features.fids.value(row), cause));
                }
                pieces += estimate;
            }
            if pieces > max_pieces as f64 || row + 1 == features.rows.end {
                portions.push(first..row + 1);
                (first, pieces) = (row + 1, 0.0);
            }
        }
        portions.into_iter().try_for_each(|rows| emit(Features { rows, ..features.clone() }))
    }
}

impl Operation for Gridder {
    const STAGE: &'static str = "grid";
    /// A piece has one for each grid.
    type Tag = Cell;
    type Scratch = (Vec<PartCutter>, Vec<Cell>);

    fn scratch(&self, _: &Features) -> Result<Self::Scratch> {
        Ok((self.plan.grids.iter().map(|_| PartCutter::default()).collect(), Vec::new()))
    }

    fn apply(&self, feature: &Feature, (cutters, cells): &mut Self::Scratch, out: &mut Outlet<Cell>) -> Result<bool> {
        let grids = &self.plan.grids;
        let mut count = 0;
        cut_on_all(grids, cutters, cells, feature.shape, &mut |cells: &[Cell], piece| {
            count += 1;
            let is_kept = !self.drops_outside || cells.iter().any(|cell| *cell != OUTSIDE);
            if is_kept { out.push(piece, Form::Single, cells) } else { Ok(()) }
        })?;
        for (cutter, grid) in cutters.iter_mut().zip(grids) {
            if std::mem::take(&mut cutter.was_unplaced) {
                let reason =
                    format!("not cut: it cannot be reprojected to the raster's {}", Crs::describe(grid.crs.as_ref()));
                out.report(feature.issue(IssueKind::InvalidGeometry, reason));
            }
        }
        Ok(count > feature.shape.parts().len())
    }

    fn guard(&self, rows: Stream<Rows>) -> Stream<Rows> {
        ValueColumn::unless_changed(&self.plan.values, rows)
    }

    fn columns(&self, cells: &[Cell]) -> Result<Vec<ArrayRef>> {
        let grids = &self.plan.grids;
        let index = |at: usize| cells.as_flattened().iter().copied().skip(at).step_by(2 * grids.len()).collect();
        let indices: Vec<Vec<i64>> = (0..2 * grids.len()).map(index).collect();
        for (grid, columns) in grids.iter().zip(indices.iter().step_by(2)) {
            if columns.iter().any(|&column| column >= 0) {
                grid.mark_met();
            }
        }
        let values = self
            .plan
            .values
            .iter()
            .map(|column| column.read([&indices[2 * column.grid], &indices[2 * column.grid + 1]], &self.cache));
        let values = values.collect::<Result<Vec<_>>>()?;
        Ok(indices.into_iter().map(|column| Arc::new(Int64Array::from(column)) as ArrayRef).chain(values).collect())
    }
}
