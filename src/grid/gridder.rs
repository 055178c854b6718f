//! From batches of features to batches of pieces.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{ArrayRef, Int64Array};

use super::blocks::BlockCache;
use super::cutter::{PartCutter, cut_on_all};
use super::lattice::{Cell, OUTSIDE};
use super::options::GridOptions;
use super::plan::Plan;
use crate::error::{Error, Result, Stream};
use crate::geom::{Form, Shape};
use crate::io::crs::Crs;
use crate::io::input::{Batch, Input};
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::pipeline::clean::{Cleaner, Found};
use crate::pipeline::ordered::{Emit, ordered};
use crate::pipeline::shaping::{Finish, Origin, RowBuilder, Shaping};
use crate::pipeline::{Output, Run};

/// About what a piece takes in memory, beside its attributes.
const PIECE_BYTES: usize = 200;

pub struct Gridder {
    pub plan: Plan,
    pub shaping: Arc<Shaping>,
    /// Whether any piece lay within a grid.
    pub met: AtomicBool,
    cleaner: Cleaner,
    cache: BlockCache,
    options: GridOptions,
    /// The size of a batch of pieces.
    max_bytes: usize,
}

impl Gridder {
    pub fn new(input: &Input, plan: Plan, options: &GridOptions, finish: &Finish, run: &Run) -> Result<Arc<Self>> {
        let origin = Origin { label: &input.name, schema: &input.schema, crs: plan.crs.as_ref(), kind: input.kind };
        let log = IssueLog::new(plan.crs.as_ref(), &run.tmp_dir, &run.report);
        Ok(Arc::new(Self {
            shaping: Arc::new(Shaping::new(&origin, true, plan.fields(), &options.measures, finish, log, &run.report)?),
            plan,
            met: AtomicBool::new(false),
            cleaner: Cleaner::new(input, run),
            cache: BlockCache::new(run.memory / 8, run.tmp_dir.clone()),
            options: options.clone(),
            max_bytes: run.share_bytes() / 8,
        }))
    }

    pub fn outputs(self: &Arc<Self>, input: &Input, run: &Run) -> Result<Stream<Output>> {
        let (this, part) = (self.clone(), self.options.part);
        let portions =
            ordered(run, 64, run.read(input, part)?, move |batch, emit| this.apportion(&Arc::new(batch), emit));
        let (this, advance) = (self.clone(), run.stage("grid", input.rows_of(part)));
        Ok(ordered(run, 2, portions, move |(batch, rows), emit| {
            this.cut(&batch, rows.clone(), emit).map(|()| advance(rows.len() as u64))
        }))
    }

    /// Divides a batch into runs of features that give about a batch of pieces each, so that all cores have work.
    fn apportion(&self, batch: &Arc<Batch>, emit: Emit<(Arc<Batch>, Range<usize>)>) -> Result<()> {
        let (mut shape, mut first, mut pieces, mut portions) = (Shape::default(), 0, 0.0, Vec::new());
        for row in batch.rows() {
            if let Found::Shape(_) = self.cleaner.parse(batch, row, &mut shape) {
                let (estimate, limit) =
                    (self.plan.grids.iter().map(|grid| grid.estimate(&shape)).sum::<f64>(), self.options.max_pieces);
                if estimate > limit as f64 {
                    let cause = format!(
                        "it would give about {estimate:.0} pieces, and the limit is {limit}; check that the cell size is in the layer's units, or raise --max-pieces"
                    );
                    return Err(Error::feature(&self.cleaner.label, batch.fids.value(row), cause));
                }
                pieces += estimate;
            }
            if pieces > (self.max_bytes / PIECE_BYTES) as f64 || row + 1 == batch.fids.len() {
                portions.push(first..row + 1);
                (first, pieces) = (row + 1, 0.0);
            }
        }
        portions.into_iter().try_for_each(|rows| emit((batch.clone(), rows)))
    }

    fn cut(&self, batch: &Batch, features: Range<usize>, emit: Emit<Output>) -> Result<()> {
        let (grids, source_file) = (&self.plan.grids, &self.cleaner.source_file);
        let mut rows = RowBuilder::new(&self.shaping, batch, source_file);
        let mut cutters: Vec<PartCutter> = grids.iter().map(|_| PartCutter::default()).collect();
        let (mut shape, mut scratch, mut indices) = (Shape::default(), Vec::new(), vec![Vec::new(); 2 * grids.len()]);
        for row in features {
            if self.cleaner.read(batch, row, &mut shape, &mut rows.tally)?.is_none() {
                continue;
            }
            rows.start(row, &shape);
            let (fid, mut count) = (batch.fids.value(row), 0);
            let outcome = cut_on_all(grids, &mut cutters, &mut scratch, &shape, &mut |cells: &[Cell], piece| {
                count += 1;
                if !self.options.drop_outside || cells.iter().any(|cell| *cell != OUTSIDE) {
                    rows.push(piece, 0..1, Form::Single);
                    indices
                        .iter_mut()
                        .zip(cells.as_flattened())
                        .for_each(|(column, &index)| column.resize(rows.len(), index));
                }
                if rows.byte_count() > 2 * self.max_bytes {
                    emit(self.finish(&mut rows, &mut indices)?)
                } else {
                    Ok(())
                }
            });
            outcome.map_err(|error| {
                if let Error::Failed(cause) = error { Error::feature(&self.cleaner.label, fid, cause) } else { error }
            })?;
            for (cutter, grid) in cutters.iter_mut().zip(grids) {
                if std::mem::take(&mut cutter.was_unplaced) {
                    let reason = format!(
                        "not cut: it cannot be reprojected to the raster's {}",
                        Crs::describe(grid.crs.as_ref())
                    );
                    rows.tally.issues.push(Issue::new(
                        IssueKind::InvalidGeometry,
                        source_file,
                        fid,
                        reason,
                        Some(&shape),
                    ));
                }
            }
            rows.end(count > shape.parts().len());
        }
        emit(self.finish(&mut rows, &mut indices)?)
    }

    fn finish(&self, rows: &mut RowBuilder, indices: &mut [Vec<i64>]) -> Result<Output> {
        self.met.fetch_or(indices.iter().flatten().any(|&index| index >= 0), Ordering::Relaxed);
        let values = self.plan.values.iter().enumerate();
        let values = values.map(|(number, column)| {
            column.read(number, [&indices[2 * column.grid], &indices[2 * column.grid + 1]], &self.cache)
        });
        let values = values.collect::<Result<Vec<_>>>()?;
        rows.finish(
            indices
                .iter_mut()
                .map(|column| Arc::new(Int64Array::from(std::mem::take(column))) as ArrayRef)
                .chain(values)
                .collect(),
        )
    }
}
