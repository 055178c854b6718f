//! Choosing the one overlay feature for a feature, or for a whole file.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::codes::Matching;
use super::survey::{Met, Surveyed};
use crate::crs::Geodesic;
use crate::error::{Context, Result};
use crate::geom::clip::subject::Subject;
use crate::geom::densify::densify;
use crate::geom::relate::Relation;
use crate::geom::{Kind, Shape, measure};
use crate::issues::{Issue, IssueKind};
use crate::layer::{FeatureId, IndexedLayer};

/// Sizes within this share of each other are a tie. Measures on the ellipsoid are no finer for small shapes.
const TIE: f64 = 1e-7;
/// A polygon of fewer vertices is clipped as fast as a box is measured.
const WORTH_BOUNDING: usize = 32;

/// An overlay feature as chosen by place alone, and among those with an equal code.
#[derive(Clone, Copy, Default)]
pub struct Choice {
    pub spatial: Option<usize>,
    pub coded: Option<usize>,
}

impl Choice {
    pub fn winner(self) -> Option<usize> {
        self.coded.or(self.spatial)
    }
}

/// For each overlay feature, how many features overlap it, and how many of those have its code.
#[derive(Clone, Default)]
pub struct Votes {
    spatial: HashMap<usize, u64>,
    coded: HashMap<usize, u64>,
}

impl Votes {
    pub fn add(&mut self, more: Self) {
        for (counts, more) in [(&mut self.spatial, more.spatial), (&mut self.coded, more.coded)] {
            for (number, count) in more {
                *counts.entry(number).or_default() += count;
            }
        }
    }
}

/// How much a feature overlaps each overlay feature that could be its choice, by ascending FID.
pub struct Overlaps(Vec<(usize, f64)>);

impl Overlaps {
    pub fn choice(&self, has_code: impl Fn(usize) -> bool) -> Choice {
        let best = |counts: &dyn Fn(usize) -> bool| {
            let standing = self.0.iter().filter(|(number, _)| counts(*number));
            standing.reduce(|best, next| if next.1 > best.1 * (1.0 + TIE) { next } else { best }).map(|best| best.0)
        };
        Choice { spatial: best(&|_| true), coded: best(&has_code) }
    }

    /// Whether it overlaps some other overlay feature more than this one.
    pub fn prefers_another_to(&self, number: usize) -> bool {
        let own = self.0.iter().find(|overlap| overlap.0 == number).map_or(0.0, |overlap| overlap.1);
        self.0.iter().any(|overlap| overlap.1 > own * (1.0 + TIE))
    }
}

pub struct Chooser {
    pub overlay: Arc<IndexedLayer>,
    pub matching: Option<Matching>,
    /// For weighing overlaps. Without it they are weighed in the plane.
    pub geodesic: Option<Geodesic>,
}

impl Chooser {
    pub fn votes(&self, surveyed: &Surveyed) -> Result<Votes> {
        let has_code = Matching::matcher(self.matching.as_ref(), &surveyed.features.attributes)?;
        let mut votes = Votes::default();
        for row in surveyed.features.rows() {
            for &(number, _) in surveyed.met(row) {
                *votes.spatial.entry(number).or_default() += 1;
                if has_code(row, number) {
                    *votes.coded.entry(number).or_default() += 1;
                }
            }
        }
        Ok(votes)
    }

    /// The choice of a file: the overlay feature that most of its features overlap.
    pub fn winner(&self, votes: &Votes) -> Choice {
        let rank = |&(&number, &count): &(&usize, &u64)| (Reverse(count), self.overlay.fid(number), number);
        let best = |counts: &HashMap<usize, u64>| counts.iter().min_by_key(rank).map(|(&number, _)| number);
        Choice { spatial: best(&votes.spatial), coded: best(&votes.coded) }
    }

    /// Weighs a feature's overlaps with those of `met` that could be the largest, or that have its code.
    pub fn overlaps(
        &self,
        subject: &Subject,
        met: &[Met],
        has_code: impl Fn(usize) -> bool,
        id: &FeatureId,
    ) -> Result<Overlaps> {
        if let [(only, _)] = *met {
            return Ok(Overlaps(vec![(only, 1.0)]));
        }
        let kind = subject.shape.top_kind().unwrap_or(Kind::Point);
        let size_of = |shape: &Shape| {
            self.geodesic
                .as_ref()
                .and_then(|geodesic| geodesic.size(shape, kind))
                .unwrap_or_else(|| measure::size(shape, kind))
        };
        // An overlap is no larger than the box that the two have in common. A margin allows for the box's curvature.
        let at_most = |number: usize| {
            if kind != Kind::Polygon || subject.shape.xy.len() < WORTH_BOUNDING {
                return Ok(f64::INFINITY);
            }
            let common = subject.common_box(self.overlay.get(number)?);
            let outline = Shape::quadrilateral(common.corners());
            Ok(1.25 * size_of(&densify(&outline, common.longest_side() / 8.0, &common.grown(1.0))))
        };
        let mut bounds = met.iter().map(|met| Ok((at_most(met.0)?, *met))).collect::<Result<Vec<_>>>()?;
        bounds.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut sizes = Vec::new();
        let mut largest = 0.0_f64;
        for (bound, (number, relation)) in bounds {
            let size = match relation {
                _ if bound < largest && !has_code(number) => continue,
                Relation::Inside => size_of(subject.shape),
                _ => size_of(&subject.clip(self.overlay.get(number)?).at_feature(&id.source_file, id.fid)?),
            };
            largest = largest.max(size);
            sizes.push((number, size));
        }
        sizes.sort_by_key(|&(number, _)| (self.overlay.fid(number), number));
        Ok(Overlaps(sizes))
    }

    /// An issue about a feature and the overlay feature of its `choice`.
    pub fn issue(&self, id: &FeatureId, choice: Choice, kind: IssueKind, reason: &str, shape: &Shape) -> Issue {
        Issue {
            overlay_fid: choice.winner().map(|number| self.overlay.fid(number)),
            ..id.issue(kind, reason, Some(shape))
        }
    }

    /// The issue for a choice that codes changed, or could not make.
    pub fn code_issue(&self, id: &FeatureId, choice: Choice, shape: &Shape) -> Option<Issue> {
        self.matching.as_ref()?;
        let spatial = choice.spatial?;
        let Some(coded) = choice.coded else {
            let reason = "no overlapping overlay feature has an equal code, so the spatial choice stands";
            return Some(self.issue(id, choice, IssueKind::CodeFallback, reason, shape));
        };
        let [by_code, by_place] = [coded, spatial].map(|number| self.overlay.fid(number));
        (coded != spatial).then(|| {
            let reason = format!("the code chooses overlay FID {by_code}, and overlap FID {by_place}");
            self.issue(id, choice, IssueKind::CodeMismatch, &reason, shape)
        })
    }
}
