//! Moving numbers from the features of one layer onto the polygons of another, by size.

mod areal_weights;
mod majority;
mod rounding;
mod totals;
mod weights;

use std::sync::Arc;

use areal_weights::{ArealWeight, BatchWeights, Misplaced};
use arrow_array::Float64Array;

use crate::crs::{Reprojected, Reprojection, Whole};
use crate::error::Result;
use crate::io::table::numbers::NumberColumn;
use crate::issues::{IssueLog, Tally};
use crate::layer::{Feature, FeatureStream, Features, IndexedLayer, LastPoint, on_borders, polygons_of, rest_of};
use crate::runtime::Run;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::relate::Relation;
use ogrcut_kernel::tolerances::TIE;
use ogrcut_kernel::{IndexedSet, Kind, Shape};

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
    let interpolator = Interpolator { target: target.clone(), plan: plan.clone(), to_log };
    let mut totals = Totals::new(plan, target.len())?;
    // Feature by feature, so that no bit depends on threads or batches.
    for areal_weights in source.tallied("transfer", log, run, move |features| interpolator.give_all(features)) {
        totals.add(&areal_weights?)?;
    }
    totals.settled()
}

struct Interpolator {
    target: Arc<IndexedLayer>,
    plan: Arc<TransferPlan>,
    to_log: Option<Reprojection>,
}

impl Interpolator {
    fn give_all(&self, features: &Features) -> Result<(BatchWeights, Tally)> {
        let read = |columns: &[NumberColumn]| -> Result<Vec<Float64Array>> {
            columns.iter().map(|column| column.of_features(features.attributes.columns(), &features.fids)).collect()
        };
        let mut all = BatchWeights {
            sums: read(&self.plan.sums)?,
            means: read(&self.plan.means)?,
            categories: self
                .plan
                .majorities
                .iter()
                .map(|(place, _)| features.attributes.column(*place).clone())
                .collect(),
            areal_weights: Vec::new(),
            misplaced: Vec::new(),
        };
        let mut tally = Tally::default();
        let (mut buffer, mut last) = (Shape::default(), LastPoint::default());
        for row in features.rows.clone() {
            let known = tally.rows_in;
            match features.read(row, &mut buffer, &mut tally)? {
                Some(feature) => self
                    .give(&feature, &mut last, &mut all, &mut tally)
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

    fn give(&self, feature: &Feature, last: &mut LastPoint, all: &mut BatchWeights, tally: &mut Tally) -> Result<()> {
        let Feature { shape, row, .. } = *feature;
        let geodesy = &self.plan.geodesy;
        let whole = geodesy.whole(shape);
        let size = geodesy.top_size(shape).1;
        let weight = self.weight_of(shape)?;
        let subject = Subject::new(shape, feature.bounds);
        let met = self.target.candidates_for(&subject)?;
        let sharing = if whole.kind == Kind::Polygon { Vec::new() } else { polygons_of(&met) };
        let sharing = IndexedSet::new(&sharing);
        let first = all.areal_weights.len();
        for met in &met {
            if let Some(area) = whole.planar_area().filter(|_| weight == 0.0 && met.relation == Relation::Overlaps)
                && let Some(share) = met.common_area(&subject).map(|common| common / area)
                && share > TIE
            {
                all.areal_weights.push(ArealWeight {
                    row,
                    target: met.number,
                    share,
                    count: 1.0,
                    kind: whole.kind,
                    size: share * size,
                });
                continue;
            }
            let piece = if met.holds_it() { shape } else { &met.piece_of(&subject)? };
            if piece.has(whole.kind) {
                let on_it = if met.holds_it() { 1.0 } else { whole.share(piece) };
                let shared: Vec<_> = on_borders(whole.kind, piece, piece.parts(), &met.polygons, &sharing).collect();
                let share = on_it - shared.iter().map(|(stretch, lost)| whole.share(stretch) * lost).sum::<f64>();
                let count = if whole.kind == Kind::Point { share / on_it } else { 1.0 };
                let size = share * size;
                let share = if weight > 0.0 && on_it > 0.0 {
                    let mut own = if met.holds_it() { weight } else { self.weight_of(piece)? };
                    for (stretch, lost) in shared {
                        own -= lost * self.weight_on_border(&whole, stretch)?;
                    }
                    own / weight
                } else {
                    share
                };
                all.areal_weights.push(ArealWeight { row, target: met.number, share, count, kind: whole.kind, size });
            }
        }
        let given: f64 = all.areal_weights[first..].iter().map(|areal_weight| areal_weight.share).sum();
        let placed = match all.areal_weights.len() - first {
            count if count < 2 || self.plan.sums.is_empty() || size == 0.0 => given,
            _ if self.target.covers(feature, last)? => 1.0,
            _ if weight > 0.0 => 1.0 - self.weight_of(&rest_of(shape, &met)?)? / weight,
            _ => 1.0 - whole.share(&rest_of(shape, &met)?),
        };
        let mut misplaced = Misplaced { row, on_none: 1.0 - placed, on_several: given - placed };
        if self.plan.min_share > 0.0 || self.plan.preserves_total {
            let kept = self.without_slivers(&mut all.areal_weights, first, size);
            let on_several =
                if self.plan.preserves_total { 0.0 } else { misplaced.on_several.min((kept - 1.0).max(0.0)) };
            misplaced = Misplaced { row, on_none: 1.0 - kept + on_several, on_several };
        }
        let has_given = all.areal_weights.len() > first;
        tally.dropped += u64::from(!has_given);
        tally.cut += u64::from(has_given && met.iter().any(|met| !met.holds_it()));
        all.misplaced.push(misplaced);
        Ok(())
    }

    fn weight_of(&self, shape: &Shape) -> Result<f64> {
        self.plan.weigher.as_ref().filter(|_| !shape.is_empty()).map_or(Ok(0.0), |weigh| weigh(shape))
    }

    /// A vertical line is a stretch of no length. It weighs as a point does, unless the `whole` has lines with a length.
    fn weight_on_border(&self, whole: &Whole, stretch: Shape) -> Result<f64> {
        if whole.share(&stretch) == 0.0 {
            return Ok(0.0);
        }
        self.weight_of(&stretch.only_place(0).map_or(stretch, Shape::point))
    }

    /// Applies `--min-share` and `--preserve-total` to the weights from the `first` on, which are of a source of that `size`.
    /// Returns the share that is then given.
    fn without_slivers(&self, areal_weights: &mut Vec<ArealWeight>, first: usize, size: f64) -> f64 {
        let mut own = areal_weights.split_off(first);
        let mut least = self.plan.min_share * size * (1.0 - TIE);
        if self.plan.preserves_total {
            least = least.min(own.iter().map(|areal_weight| areal_weight.size).fold(0.0, f64::max));
        }
        own.retain(|areal_weight| areal_weight.size >= least);
        let sum = |of: fn(&ArealWeight) -> f64| own.iter().map(of).sum::<f64>();
        let (given, sizes, count) =
            (sum(|areal_weight| areal_weight.share), sum(|areal_weight| areal_weight.size), own.len() as f64);
        for areal_weight in own.iter_mut().filter(|_| self.plan.preserves_total) {
            let by_size = if sizes > 0.0 { areal_weight.size / sizes } else { 1.0 / count };
            areal_weight.share = if given > 0.0 { areal_weight.share / given } else { by_size };
        }
        areal_weights.extend(own);
        areal_weights[first..].iter().map(|areal_weight| areal_weight.share).sum()
    }
}
