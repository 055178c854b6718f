//! Which overlay features each input feature is cut to, whether that is then done at once or by a worker.

use crate::layer::Rule;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Assign;
use crate::error::{Result, counted, listed};
use crate::flag::{ASSIGN_MASK, ASSIGN_ONE};
use crate::issues::{Issue, IssueKind};
use crate::layer::{BatchCodes, Candidate, Choice, Chooser, Feature, lies_within};
use crate::runtime::Report;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::relate::Relation;
use ogrcut_kernel::{GeometryError, Indexed, Shape};

/// What has been settled before the features are planned.
pub enum Settled {
    Nothing,
    /// The vote of each file, and whether a feature that lies elsewhere stops the run.
    Votes(Vec<Choice>, bool),
    /// The overlay feature of each input feature. Those that then give nothing are the caller's to report.
    Given(Vec<Option<usize>>),
}

pub struct Planner {
    pub mode: Assign,
    /// Whether a feature that overlaps counts as one that is inside.
    pub keeps_whole: bool,
    pub chooser: Arc<Chooser>,
    pub settled: Settled,
    /// The dropped features that overlap another overlay feature than the winner.
    pub elsewhere: AtomicU64,
}

/// One row that a feature may give.
pub struct Cut<'a> {
    /// The overlay feature that the row is of; under a mask, the first that is met.
    pub number: usize,
    /// What it is cut with. It is whole if there are none.
    pub blades: &'a [Candidate<'a>],
}

/// What a `mode` leaves of a feature, with those overlay features.
pub fn cut(mode: Assign, subject: &Subject, overlays: &[&Indexed]) -> Result<Shape, GeometryError> {
    match (mode, overlays) {
        (Assign::Erase, _) => overlay::masked(subject.shape, overlays, Keep::Outside),
        (Assign::Union, _) | (_, [] | [_, _, ..]) => overlay::masked(subject.shape, overlays, Keep::Inside),
        (_, [only]) => subject.clip(only),
    }
}

impl Planner {
    /// The overlay features that count for a feature. If it is to have one and has none, that is among the `issues`.
    #[inline]
    pub fn targets(
        &self,
        codes: &BatchCodes,
        feature: &Feature,
        subject: &Subject,
        issues: &mut Vec<Issue>,
    ) -> Result<Vec<Candidate<'_>>> {
        let chooser = &self.chooser;
        if let Settled::Given(given) = &self.settled {
            let met = |number| chooser.overlay.get(number).map(|polygons| Candidate::new(subject, number, polygons));
            return Ok(Vec::from_iter(
                given[feature.place()].map(met).transpose()?.filter(|met| met.relation != Relation::Outside),
            ));
        }
        let settles = self.mode.fits() || self.keeps_whole;
        let mut met =
            if settles { chooser.overlay.overlapped_by(subject)? } else { chooser.overlay.candidates_for(subject)? };
        if !self.mode.fits() {
            return Ok(met);
        }
        let rule = match &self.settled {
            Settled::Votes(votes, is_strict) => Rule::AllTo { vote: votes[feature.batch.file], is_strict: *is_strict },
            _ => Rule::Any,
        };
        let choice = chooser.choose(&rule, codes, feature, subject, &met)?;
        issues.extend(chooser.code_issue(feature, choice));
        let overlaps_any = !met.is_empty();
        met.retain(|met| Some(met.number) == choice.winner());
        if met.is_empty() {
            self.elsewhere.fetch_add(overlaps_any.into(), Ordering::Relaxed);
            let (kind, reason) = match (choice.winner(), &self.settled) {
                (Some(_), _) => {
                    (IssueKind::ClipEmpty, "it does not overlap the overlay feature that its file is assigned to")
                }
                (None, Settled::Votes(..)) => (IssueKind::Unassigned, "its file overlaps no overlay feature"),
                (None, _) => (IssueKind::Unassigned, "it overlaps no overlay feature"),
            };
            issues.push(chooser.issue(feature, choice, kind, reason));
        }
        Ok(met)
    }

    /// The rows that a feature may give, with its `targets`.
    #[inline]
    pub fn cuts<'a>(&self, feature: &Shape, targets: &'a [Candidate<'a>]) -> Vec<Cut<'a>> {
        if !self.mode.is_whole_overlay() {
            let is_whole = |met: &Candidate| self.keeps_whole || met.holds_it();
            let cut = |met: &'a Candidate<'a>| Cut {
                number: met.number,
                blades: if is_whole(met) { &[] } else { std::slice::from_ref(met) },
            };
            return targets.iter().map(cut).collect();
        }
        let number = targets.first().map_or(0, |met| met.number);
        match if self.keeps_whole { Some(!targets.is_empty()) } else { lies_within(feature, targets) } {
            Some(is_inside) if is_inside == (self.mode == Assign::Erase) => Vec::new(),
            Some(_) => vec![Cut { number, blades: &[] }],
            None => vec![Cut { number, blades: targets }],
        }
    }

    /// Call it once every feature is planned.
    pub fn warn_of_the_vote(&self, report: &Report) {
        let (Settled::Votes(votes, _), count @ 1..) = (&self.settled, self.elsewhere.load(Ordering::Relaxed)) else {
            return;
        };
        let winners =
            listed(votes.iter().filter_map(|vote| vote.winner()).map(|number| self.chooser.overlay.fid(number)));
        report.warn(format!(
            "the vote of {ASSIGN_ONE} went to overlay FID {winners}, which drops {} that other overlay features hold. To keep all, \
             give {ASSIGN_MASK} (the ordinary clip), largest (each to its own overlay feature) or all (a row for each overlap)",
            counted(count, "feature")
        ));
    }
}
