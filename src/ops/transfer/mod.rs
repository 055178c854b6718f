//! Moving numbers from the features of one layer onto the polygons of another, by size.

mod totals;

use std::sync::Arc;

use arrow_array::Float64Array;
use totals::{Gift, Gifts, Misplaced};

use crate::crs::{Reprojected, Reprojection};
use crate::error::Result;
use crate::geom::clip::subject::Subject;
use crate::geom::{Kind, Several, measure};
use crate::io::table::numbers::NumberColumn;
use crate::issues::{IssueLog, Tally};
use crate::layer::{Feature, FeatureStream, Features, IndexedLayer, polygons_of, rest_of, share_on_borders};
use crate::runtime::Run;

pub use totals::{Totals, TransferPlan};

/// Reads all of `source`, and adds up what falls on each feature of `target`. Both are in the CRS of the source, and
/// `to_log` leads from there to that of the `log`.
pub fn add_up(
    source: FeatureStream,
    target: &Arc<IndexedLayer>,
    plan: TransferPlan,
    to_log: Option<Reprojection>,
    log: &IssueLog,
    run: &Run,
) -> Result<Totals> {
    let plan = Arc::new(plan);
    let giver = Giver { target: target.clone(), plan: plan.clone(), to_log };
    let mut totals = Totals::new(plan, target);
    // Feature by feature, so that no bit depends on threads or batches.
    for gifts in source.tallied("transfer", log, run, move |features| giver.give_all(features)) {
        totals.add(&gifts?);
    }
    Ok(totals)
}

struct Giver {
    target: Arc<IndexedLayer>,
    plan: Arc<TransferPlan>,
    to_log: Option<Reprojection>,
}

impl Giver {
    fn give_all(&self, features: &Features) -> Result<(Gifts, Tally)> {
        let read = |columns: &[NumberColumn]| -> Result<Vec<Float64Array>> {
            columns.iter().map(|column| column.of_features(features.attributes.columns(), &features.fids)).collect()
        };
        let mut all = Gifts {
            sums: read(&self.plan.sums)?,
            means: read(&self.plan.means)?,
            gifts: Vec::new(),
            misplaced: Vec::new(),
        };
        let mut tally = Tally::default();
        let mut buffer = Default::default();
        for row in features.rows.clone() {
            let known = tally.rows_in;
            match features.read(row, &mut buffer, &mut tally)? {
                Some(feature) => self
                    .give(&feature, &mut all, &mut tally)
                    .map_err(|error| error.blaming(features.label(), feature.fid))?,
                // A feature that a filter leaves out is not read at all.
                None => all.misplaced.extend((tally.rows_in > known).then_some(Misplaced {
                    row,
                    on_none: 1.0,
                    on_several: 0.0,
                })),
            }
        }
        if let Some(to_log) = &self.to_log {
            for issue in &mut tally.issues {
                issue.shape.take_if(|shape| to_log.shape(shape) == Reprojected::Failed);
            }
        }
        Ok((all, tally))
    }

    fn give(&self, feature: &Feature, all: &mut Gifts, tally: &mut Tally) -> Result<()> {
        let Feature { shape, row, .. } = *feature;
        let ground = &self.plan.ground;
        let whole = ground.whole(shape);
        let size = ground.size(shape, whole.kind).unwrap_or_else(|| measure::size(shape, whole.kind));
        let subject = Subject::new(shape, feature.bounds);
        let met = self.target.met_by(&subject)?;
        let sharing = if whole.kind == Kind::Polygon { Vec::new() } else { polygons_of(&met) };
        let sharing = Several::new(&sharing);
        let first = all.gifts.len();
        for met in &met {
            let piece = if met.holds_it() { shape } else { &subject.clip(met.polygons)? };
            if piece.has(whole.kind) {
                let on_it = if met.holds_it() { 1.0 } else { whole.share(piece) };
                let share = on_it - share_on_borders(&whole, piece, piece.parts(), met.polygons, &sharing);
                let count = if whole.kind == Kind::Point { share / on_it } else { 1.0 };
                all.gifts.push(Gift { row, target: met.number, share, count, kind: whole.kind, size: share * size });
            }
        }
        let own = &all.gifts[first..];
        let given: f64 = own.iter().map(|gift| gift.share).sum();
        let placed = if own.len() > 1 && !self.plan.sums.is_empty() && size > 0.0 {
            1.0 - whole.share(&rest_of(shape, &met)?)
        } else {
            given
        };
        tally.dropped += u64::from(own.is_empty());
        tally.cut += u64::from(!own.is_empty() && met.iter().any(|met| !met.holds_it()));
        all.misplaced.push(Misplaced { row, on_none: 1.0 - placed, on_several: given - placed });
        Ok(())
    }
}
