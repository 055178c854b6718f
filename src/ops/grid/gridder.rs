//! From batches of features to batches of pieces.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};

use super::cutter::{PartCutter, cut_on_all};
use super::{GridOptions, GridPlan};
use crate::crs::Crs;
use crate::error::{Error, Result, Stream};
use crate::geom::cells::lattice::{Cell, OUTSIDE};
use crate::geom::{Form, Shape};
use crate::io::input::Input;
use crate::io::raster::blocks::BlockCache;
use crate::io::table::batch::Batch;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{Collector, Parents, Parsed, PieceBuffer, Preparer, Role, Sink, Tallied};
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};

/// About what a piece takes in memory, beside its attributes.
const PIECE_BYTES: usize = 200;

pub struct Gridder {
    pub plan: GridPlan,

    preparer: Preparer,
    log: IssueLog,
    cache: BlockCache,
    options: GridOptions,
    /// The size of a batch of pieces.
    max_bytes: usize,
}

impl Gridder {
    pub fn new(input: &Input, plan: GridPlan, options: &GridOptions, log: &IssueLog, run: &Run) -> Arc<Self> {
        Arc::new(Self {
            plan,

            preparer: Preparer::new(input, Role::Input, run),
            log: log.clone(),
            cache: BlockCache::new(run.memory / 8, run.tmp_dir.clone()),
            options: options.clone(),
            max_bytes: run.share_bytes() / 8,
        })
    }

    /// The pieces of `input`, lazily. Their added columns are [`GridPlan::fields`].
    pub fn pieces<S: Sink>(self: &Arc<Self>, input: &Input, sink: Arc<S>, run: &Run) -> Result<Stream<S::Output>> {
        let part = self.options.part;
        let this = self.clone();
        let apportion = move |batch, emit: Emit<_>| this.apportion(&Arc::new(batch), emit);
        let portions = ordered::ordered(run, 64, input.batches(part, run)?, apportion);
        let this = self.clone();
        let advance = run.stage("grid", input.rows_of(part));
        Ok(self.log.recording(ordered::ordered(run, 2, portions, move |(batch, rows), emit| {
            this.cut(&batch, rows.clone(), &*sink, emit)?;
            advance(rows.len() as u64);
            Ok(())
        })))
    }

    /// Divides a batch into runs of features that give about a batch of pieces each, so that all cores have work.
    fn apportion(&self, batch: &Arc<Batch>, emit: Emit<(Arc<Batch>, Range<usize>)>) -> Result<()> {
        let mut shape = Shape::default();
        let mut first = 0;
        let mut pieces = 0.0;
        let mut portions = Vec::new();
        for row in batch.rows() {
            if let Parsed::Shape(_) = self.preparer.parse(batch, row, &mut shape) {
                let estimate = self.plan.grids.iter().map(|grid| grid.estimate(&shape)).sum::<f64>();
                let limit = self.options.max_pieces;
                if estimate > limit as f64 {
                    let cause = format!(
                        "it would give about {estimate:.0} pieces, and the limit is {limit}; check that the cell size is in the layer's units, or raise --max-pieces"
                    );
                    return Err(Error::feature(&self.preparer.label, batch.fids.value(row), cause));
                }
                pieces += estimate;
            }
            if pieces > (self.max_bytes / PIECE_BYTES) as f64 || row + 1 == batch.fids.len() {
                portions.push(first..row + 1);
                first = row + 1;
                pieces = 0.0;
            }
        }
        portions.into_iter().try_for_each(|rows| emit((batch.clone(), rows)))
    }

    fn cut<S: Sink>(
        &self,
        batch: &Batch,
        features: Range<usize>,
        sink: &S,
        emit: Emit<Tallied<S::Output>>,
    ) -> Result<()> {
        let grids = &self.plan.grids;
        let source_file = &self.preparer.source_file;
        let mut buffer = PieceBuffer::new(sink.collector(Parents::of(batch, source_file)), &self.log);
        let mut cutters: Vec<PartCutter> = grids.iter().map(|_| PartCutter::default()).collect();
        let mut shape = Shape::default();
        let mut scratch = Vec::new();
        let mut indices = vec![Vec::new(); 2 * grids.len()];
        for row in features {
            if self.preparer.read(batch, row, &mut shape, &mut buffer.tally)?.is_none() {
                continue;
            }
            buffer.start(row, &shape);
            let fid = batch.fids.value(row);
            let mut count = 0;
            let outcome = cut_on_all(grids, &mut cutters, &mut scratch, &shape, &mut |cells: &[Cell], piece| {
                count += 1;
                if !self.options.drop_outside || cells.iter().any(|cell| *cell != OUTSIDE) {
                    buffer.push(piece, 0..1, Form::Single);
                    for (column, &index) in indices.iter_mut().zip(cells.as_flattened()) {
                        column.resize(buffer.len(), index);
                    }
                }
                if buffer.byte_count() > 2 * self.max_bytes {
                    emit(self.finish(&mut buffer, &mut indices)?)
                } else {
                    Ok(())
                }
            });
            outcome.map_err(|error| {
                if let Error::Failed(cause) = error { Error::feature(&self.preparer.label, fid, cause) } else { error }
            })?;
            for (cutter, grid) in cutters.iter_mut().zip(grids) {
                if std::mem::take(&mut cutter.was_unplaced) {
                    let reason = format!(
                        "not cut: it cannot be reprojected to the raster's {}",
                        Crs::describe(grid.crs.as_ref())
                    );
                    buffer.tally.issues.push(Issue::new(
                        IssueKind::InvalidGeometry,
                        source_file,
                        fid,
                        reason,
                        Some(&shape),
                    ));
                }
            }
            buffer.end(count > shape.parts().len());
        }
        emit(self.finish(&mut buffer, &mut indices)?)
    }

    fn finish<C: Collector>(
        &self,
        buffer: &mut PieceBuffer<C>,
        indices: &mut [Vec<i64>],
    ) -> Result<Tallied<C::Output>> {
        for (grid, columns) in self.plan.grids.iter().zip(indices.iter().step_by(2)) {
            if columns.iter().any(|&column| column >= 0) {
                grid.mark_met();
            }
        }
        let values = self.plan.values.iter().enumerate();
        let values = values.map(|(number, column)| {
            column.read(number, [&indices[2 * column.grid], &indices[2 * column.grid + 1]], &self.cache)
        });
        let values = values.collect::<Result<Vec<_>>>()?;
        buffer.finish(
            indices
                .iter_mut()
                .map(|column| Arc::new(Int64Array::from(std::mem::take(column))) as ArrayRef)
                .chain(values)
                .collect(),
        )
    }
}
