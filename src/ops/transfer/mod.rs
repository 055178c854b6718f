//! Moving numbers from the features of one layer onto the polygons of another, by size.

mod gifts;
mod majority;
mod rounding;
mod totals;
mod weights;

use std::sync::Arc;

use arrow_array::Float64Array;
use gifts::{Gift, Gifts, Misplaced};

use crate::crs::{Reprojected, Reprojection};
use crate::error::Result;
use crate::geom::clip::subject::Subject;
use crate::geom::relate::Relation;
use crate::geom::tolerances::TIE;
use crate::geom::{Kind, Several, Shape};
use crate::io::table::numbers::NumberColumn;
use crate::issues::{IssueLog, Tally};
use crate::layer::{Feature, FeatureStream, Features, IndexedLayer, polygons_of, rest_of, share_on_borders};
use crate::runtime::Run;

pub use totals::{Totals, TransferPlan};
pub use weights::{Weigher, size_within};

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
    let mut totals = Totals::new(plan, target)?;
    // Feature by feature, so that no bit depends on threads or batches.
    for gifts in source.tallied("transfer", log, run, move |features| giver.give_all(features)) {
        totals.add(&gifts?)?;
    }
    totals.settled()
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
            categories: self
                .plan
                .majorities
                .iter()
                .map(|(place, _)| features.attributes.column(*place).clone())
                .collect(),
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
        let size = ground.top_size(shape).1;
        let weight = self.weight_of(shape)?;
        let subject = Subject::new(shape, feature.bounds);
        let met = self.target.met_by(&subject)?;
        let sharing = if whole.kind == Kind::Polygon { Vec::new() } else { polygons_of(&met) };
        let sharing = Several::new(&sharing);
        let first = all.gifts.len();
        for met in &met {
            if let Some(area) = whole.planar_area().filter(|_| weight == 0.0 && met.relation == Relation::Overlaps)
                && let Some(share) = subject.common_area(&met.polygons).map(|common| common / area)
                && share > TIE
            {
                all.gifts.push(Gift {
                    row,
                    target: met.number,
                    share,
                    count: 1.0,
                    kind: whole.kind,
                    size: share * size,
                });
                continue;
            }
            let piece = if met.holds_it() { shape } else { &subject.clip(&met.polygons)? };
            if piece.has(whole.kind) {
                let on_it = if met.holds_it() { 1.0 } else { whole.share(piece) };
                let share = on_it - share_on_borders(&whole, piece, piece.parts(), &met.polygons, &sharing);
                let count = if whole.kind == Kind::Point { share / on_it } else { 1.0 };
                let size = share * size;
                let by_weight = weight > 0.0 && !met.holds_it();
                let share = if by_weight { self.weight_of(piece)? / weight * share / on_it } else { share };
                all.gifts.push(Gift { row, target: met.number, share, count, kind: whole.kind, size });
            }
        }
        let given: f64 = all.gifts[first..].iter().map(|gift| gift.share).sum();
        let placed = match all.gifts.len() - first {
            count if count < 2 || self.plan.sums.is_empty() || size == 0.0 => given,
            _ if self.target.covers(feature)? => 1.0,
            _ if weight > 0.0 => 1.0 - self.weight_of(&rest_of(shape, &met)?)? / weight,
            _ => 1.0 - whole.share(&rest_of(shape, &met)?),
        };
        let mut misplaced = Misplaced { row, on_none: 1.0 - placed, on_several: given - placed };
        if self.plan.min_share > 0.0 || self.plan.preserves_total {
            let kept = self.without_slivers(&mut all.gifts, first, size);
            let on_several =
                if self.plan.preserves_total { 0.0 } else { misplaced.on_several.min((kept - 1.0).max(0.0)) };
            misplaced = Misplaced { row, on_none: 1.0 - kept + on_several, on_several };
        }
        let has_given = all.gifts.len() > first;
        tally.dropped += u64::from(!has_given);
        tally.cut += u64::from(has_given && met.iter().any(|met| !met.holds_it()));
        all.misplaced.push(misplaced);
        Ok(())
    }

    fn weight_of(&self, shape: &Shape) -> Result<f64> {
        self.plan.weigher.as_ref().filter(|_| !shape.is_empty()).map_or(Ok(0.0), |weigh| weigh(shape))
    }

    /// Applies `--min-share` and `--preserve-total` to the gifts from the `first` on, which are of a source of that `size`.
    /// Returns the share that is then given.
    fn without_slivers(&self, gifts: &mut Vec<Gift>, first: usize, size: f64) -> f64 {
        let mut own = gifts.split_off(first);
        let mut least = self.plan.min_share * size * (1.0 - TIE);
        if self.plan.preserves_total {
            least = least.min(own.iter().map(|gift| gift.size).fold(0.0, f64::max));
        }
        own.retain(|gift| gift.size >= least);
        let sum = |of: fn(&Gift) -> f64| own.iter().map(of).sum::<f64>();
        let (given, sizes, count) = (sum(|gift| gift.share), sum(|gift| gift.size), own.len() as f64);
        for gift in own.iter_mut().filter(|_| self.plan.preserves_total) {
            let by_size = if sizes > 0.0 { gift.size / sizes } else { 1.0 / count };
            gift.share = if given > 0.0 { gift.share / given } else { by_size };
        }
        gifts.extend(own);
        gifts[first..].iter().map(|gift| gift.share).sum()
    }
}
