//! Moving numbers from the features of one layer onto the polygons of another, by size.

mod totals;

use std::sync::Arc;

use arrow_array::Float64Array;
use totals::{Gift, Gifts, Misplaced};

use crate::crs::{Reprojected, Reprojection};
use crate::error::{Context, Result, Stream};
use crate::geom::clip::subject::Subject;
use crate::geom::{Kind, Shape, measure};
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::io::table::numbers::NumberColumn;
use crate::issues::{IssueLog, Tally};
use crate::layer::{IndexedLayer, Parents, PieceBuffer, Preparer, Role, Sink, Tallied, rest_of};
use crate::runtime::{Run, ordered};

pub use totals::{Totals, TransferPlan};

/// Reads all of `source`, and adds up what falls on each feature of `target`. Both are in the CRS of the source, and
/// `to_log` leads from there to that of the `log`.
pub fn add_up(
    source: &Input,
    target: &Arc<IndexedLayer>,
    plan: TransferPlan,
    to_log: Option<Reprojection>,
    log: &IssueLog,
    run: &Run,
) -> Result<Totals> {
    let plan = Arc::new(plan);
    let giver = Giver {
        preparer: Preparer::new(source, Role::Input, run),
        target: target.clone(),
        plan: plan.clone(),
        to_log,
        log: log.clone(),
    };
    let advance = run.stage("transfer", source.rows);
    let given = ordered::map(run, source.batches(None, run)?, move |batch| {
        giver.give(&batch).inspect(|_| advance(batch.fids.len() as u64))
    });
    let mut totals = Totals::new(plan, target);
    // Feature by feature, so that no bit depends on threads or batches.
    for gifts in log.recording(given) {
        totals.add(&gifts?);
    }
    Ok(totals)
}

/// Each feature of `target`, whole and lazily, with its totals as added columns.
pub fn attach<S: Sink>(
    target: &Input,
    totals: Totals,
    sink: Arc<S>,
    log: &IssueLog,
    run: &Run,
) -> Result<Stream<S::Output>> {
    let preparer = Preparer::new(target, Role::Input, run);
    let shared = log.clone();
    Ok(log.recording(ordered::map(run, target.batches(None, run)?, move |batch| {
        let mut buffer = PieceBuffer::new(sink.collector(Parents::of(&batch, &preparer.source_file)), &shared);
        let mut shape = Shape::default();
        let mut fids = Vec::new();
        for row in batch.rows() {
            if preparer.read(&batch, row, &mut shape, &mut buffer.tally)?.is_some() {
                buffer.start(row, &shape);
                buffer.push(&shape, shape.parts(), shape.form);
                buffer.end(false);
                fids.resize(buffer.len(), batch.fids.value(row));
            }
        }
        // The features that count as read are the source's.
        buffer.tally.rows_in = 0;
        buffer.finish(totals.columns(&fids))
    })))
}

struct Giver {
    preparer: Preparer,
    target: Arc<IndexedLayer>,
    plan: Arc<TransferPlan>,
    to_log: Option<Reprojection>,
    log: IssueLog,
}

impl Giver {
    fn give(&self, batch: &Batch) -> Result<Tallied<Gifts>> {
        let Self { preparer, plan, .. } = self;
        let read = |columns: &[NumberColumn]| -> Result<Vec<Float64Array>> {
            columns.iter().map(|column| column.of_features(batch.attributes.columns(), &batch.fids)).collect()
        };
        let mut all =
            Gifts { sums: read(&plan.sums)?, means: read(&plan.means)?, gifts: Vec::new(), misplaced: Vec::new() };
        let mut tally = Tally::default();
        let mut shape = Shape::default();
        for row in batch.rows() {
            let known = tally.rows_in;
            let Some(kind) = preparer.read(batch, row, &mut shape, &mut tally)?.and_then(|_| shape.top_kind()) else {
                // A feature that a filter leaves out is not read at all.
                all.misplaced.extend((tally.rows_in > known).then_some(Misplaced {
                    row,
                    on_none: 1.0,
                    on_several: 0.0,
                }));
                continue;
            };
            let fid = batch.fids.value(row);
            let size_of = |shape: &Shape| measure::additive_size(shape, shape.parts(), kind, plan.radians_per_unit);
            let whole = size_of(&shape);
            let share_of = |size: f64| if whole > 0.0 { size / whole } else { 1.0 };
            let subject = Subject::new(&shape);
            let met = self.target.met_by(&subject)?;
            let first = all.gifts.len();
            for met in &met {
                let piece =
                    if met.holds_it { &shape } else { &subject.clip(met.polygons).at_feature(&preparer.label, fid)? };
                if piece.has(kind) {
                    let size = if met.holds_it { whole } else { size_of(piece) };
                    let true_size = plan
                        .geodesic
                        .as_ref()
                        .filter(|_| kind != Kind::Point)
                        .and_then(|geodesic| geodesic.size(piece, kind));
                    all.gifts.push(Gift {
                        row,
                        target: met.number,
                        share: share_of(size),
                        size,
                        true_size: (kind, true_size.unwrap_or(0.0)),
                    });
                }
            }
            let own = &all.gifts[first..];
            let given: f64 = own.iter().map(|gift| gift.share).sum();
            let placed = if own.len() > 1 && !plan.sums.is_empty() {
                1.0 - size_of(&rest_of(&shape, &met).at_feature(&preparer.label, fid)?) / whole.max(f64::MIN_POSITIVE)
            } else {
                given
            };
            tally.dropped += u64::from(own.is_empty());
            tally.cut += u64::from(!own.is_empty() && met.iter().any(|met| !met.holds_it));
            all.misplaced.push(Misplaced { row, on_none: 1.0 - placed, on_several: given - placed });
        }
        if let Some(to_log) = &self.to_log {
            for issue in &mut tally.issues {
                issue.shape.take_if(|shape| to_log.shape(shape) == Reprojected::Failed);
            }
        }
        Ok((all, self.log.measure(tally)?))
    }
}
