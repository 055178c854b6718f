//! Assigning a feature, or a whole file, to one overlay feature: the one that it overlaps most, by true size, or the
//! one with an equal code. Ties go to the lowest FID.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::codes::{Codes, Matching};
use super::{Candidate, Feature, FeatureStream, Features, IndexedLayer};
use crate::crs::Geodesy;
use crate::error::{Error, Result};
use crate::flag::{ASSIGN_LARGEST, ASSIGN_ONE};
use crate::issues::{Issue, IssueKind};
use crate::runtime::Run;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::tolerances::TIE;
use ogrcut_kernel::{Kind, Shape, measure};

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

/// Two sums for each of some overlay features, by their number.
pub type Amounts = BTreeMap<usize, [f64; 2]>;

/// What is settled for all the features of one file.
#[derive(Clone)]
pub enum Rule {
    /// Each goes to the overlay feature that it overlaps most.
    Any,
    /// The same, among these. One that lies nearly wholly in others goes nowhere.
    Among(BTreeSet<usize>),
    /// All go to the winner of a vote. If that `is_strict`, one that lies only in other overlay features stops the run.
    AllTo { vote: Choice, is_strict: bool },
}

impl Rule {
    pub fn admits(&self, number: usize) -> bool {
        !matches!(self, Self::Among(claimed) if !claimed.contains(&number))
    }
}

pub struct Chooser {
    pub overlay: Arc<IndexedLayer>,
    pub matching: Option<Matching>,
    pub geodesy: Geodesy,
}

/// Tells whether a feature of one batch has the code of an overlay feature.
pub struct BatchCodes(Option<Codes>);

impl Chooser {
    pub fn codes_of(&self, features: &Features) -> Result<BatchCodes> {
        let codes = self.matching.as_ref().map(|matching| Codes::new(features.attributes.column(matching.column)));
        codes.transpose().map(BatchCodes)
    }

    pub fn has_code(&self, codes: &BatchCodes, feature: &Feature, number: usize) -> bool {
        let ours = codes.0.as_ref().and_then(|codes| codes.get(feature.row));
        ours.is_some() && ours == self.matching.as_ref().and_then(|matching| matching.overlay.get(number))
    }

    /// On the ground, where it has a place there.
    pub fn size(&self, shape: &Shape, kind: Kind) -> f64 {
        self.geodesy.size(shape, kind).unwrap_or_else(|| measure::size(shape, kind))
    }

    /// The size of what a feature has in common with an overlay feature.
    pub fn overlap(&self, subject: &Subject, met: &Candidate) -> Result<f64> {
        let kind = subject.shape.top_kind().unwrap_or(Kind::Point);
        Ok(if met.holds_it() { self.size(subject.shape, kind) } else { self.size(&met.piece_of(subject)?, kind) })
    }

    /// For each of the `files`, the sums of the `amounts` that its features give each overlay feature that they overlap.
    /// Those are also told whether the two have an equal code.
    pub fn add_up(
        self: &Arc<Self>,
        stage: &'static str,
        features: FeatureStream,
        files: usize,
        run: &Run,
        amounts: impl Fn(&Self, &Feature, &Subject, &Candidate, bool) -> Result<[f64; 2]> + Send + Sync + 'static,
    ) -> Result<Vec<Amounts>> {
        let this = self.clone();
        let batches = features.scan(stage, run, move |features, emit| {
            let codes = this.codes_of(&features)?;
            let mut given = Vec::new();
            features.each(|feature, _| {
                let subject = Subject::new(feature.shape, feature.bounds);
                for met in this.overlay.overlapped_by(&subject)? {
                    given.push((
                        met.number,
                        amounts(&this, feature, &subject, &met, this.has_code(&codes, feature, met.number))?,
                    ));
                }
                Ok(())
            })?;
            emit((features.file, given))
        });
        let mut sums = vec![Amounts::new(); files];
        for batch in batches {
            let (file, given) = batch?;
            for (number, [any, coded]) in given {
                let sum = sums[file].entry(number).or_default();
                *sum = [sum[0] + any, sum[1] + coded];
            }
        }
        Ok(sums)
    }

    /// The choice of each of the `files`: the overlay feature that most of its features overlap. A tie goes to the larger
    /// overlap, and then to the lowest FID. `features` reads all from the start.
    pub fn vote(
        self: &Arc<Self>,
        features: &dyn Fn() -> Result<FeatureStream>,
        files: usize,
        run: &Run,
    ) -> Result<Vec<Choice>> {
        let votes = self.add_up("vote", features()?, files, run, |_, _, _, _, has_code| Ok([1.0, has_code.into()]))?;
        let leaders: Arc<[[Vec<usize>; 2]]> =
            votes.iter().map(|votes| [0, 1].map(|which| leaders(votes, which))).collect();
        let mut overlaps = vec![Amounts::new(); files];
        if leaders.iter().flatten().any(|tied| tied.len() > 1) {
            let leaders = leaders.clone();
            overlaps = self.add_up("tie", features()?, files, run, move |this, feature, subject, met, has_code| {
                let is_tied = leaders[feature.batch.file].iter().any(|tied| tied.binary_search(&met.number).is_ok());
                let size = if is_tied { this.overlap(subject, met)? } else { 0.0 };
                Ok([size, if has_code { size } else { 0.0 }])
            })?;
        }
        let choice = |(leaders, overlaps): (&[Vec<usize>; 2], &Amounts)| {
            let size = |which: usize, number| overlaps.get(&number).map_or(0.0, |sizes: &[f64; 2]| sizes[which]);
            let [spatial, coded] =
                [0, 1].map(|which| self.best(leaders[which].iter().map(|&number| (number, size(which, number)))));
            Choice { spatial, coded }
        };
        Ok(leaders.iter().zip(&overlaps).map(choice).collect())
    }

    /// The overlay feature of the greatest size, and of those the one of the lowest FID.
    fn best(&self, sizes: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
        let mut sizes: Vec<_> = sizes.collect();
        sizes.sort_by_key(|&(number, _)| (self.overlay.fid(number), number));
        sizes
            .into_iter()
            .reduce(|best, next| if next.1 > best.1 * (1.0 + TIE) { next } else { best })
            .map(|best| best.0)
    }

    /// Of those that a feature has `met`, the one that it overlaps most.
    pub fn largest<'a>(
        &self,
        subject: &Subject,
        met: impl Iterator<Item = &'a Candidate<'a>>,
    ) -> Result<Option<usize>> {
        let met: Vec<&Candidate> = met.collect();
        if met.len() < 2 {
            return Ok(met.first().map(|met| met.number));
        }
        if let Some(number) = self.plainly_largest(subject, &met) {
            return Ok(Some(number));
        }
        // An overlap is no larger than the box that the two have in common.
        let at_most = |met: &Candidate| {
            if subject.shape.top_kind() != Some(Kind::Polygon) || subject.shape.xy.len() < WORTH_BOUNDING {
                return f64::INFINITY;
            }
            let common = Shape::quadrilateral(subject.common_box(&met.polygons).corners());
            self.geodesy.size(&common, Kind::Polygon).map_or(f64::INFINITY, |size| size * (1.0 + 2.0 * TIE))
        };
        let mut bounded: Vec<(f64, &Candidate)> = met.into_iter().map(|met| (at_most(met), met)).collect();
        bounded.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut sizes = Vec::new();
        let mut largest = 0.0_f64;
        for (bound, met) in bounded {
            if bound >= largest {
                sizes.push((met.number, self.overlap(subject, met)?));
                largest = largest.max(sizes[sizes.len() - 1].1);
            }
        }
        Ok(self.best(sizes.into_iter()))
    }

    /// The one that has by far the most of a polygon in the plane, if that can be told with no cut.
    fn plainly_largest(&self, subject: &Subject, met: &[&Candidate]) -> Option<usize> {
        let area = |met: &&Candidate| Some((met.common_area(subject)?, met.number));
        let mut areas = met.iter().map(area).collect::<Option<Vec<_>>>()?;
        areas.sort_by(|a, b| b.0.total_cmp(&a.0));
        let slack = subject.bounds.hairline() * measure::perimeter(subject.shape);
        let margin = self.geodesy.unevenness(&subject.bounds, &subject.bounds);
        (areas[0].0 - slack > margin * (areas[1].0 + slack)).then_some(areas[0].1)
    }

    /// The one overlay feature for a feature, among those that it has `met`. `clip`, `mosaic` and `match` all assign by this.
    pub fn choose(
        &self,
        rule: &Rule,
        codes: &BatchCodes,
        feature: &Feature,
        subject: &Subject,
        met: &[Candidate],
    ) -> Result<Choice> {
        /// A feature with over this share in overlay features that are not admitted belongs to them.
        const FOREIGN: f64 = 0.9;
        if let Rule::AllTo { vote, is_strict } = *rule {
            return if is_strict { self.refuse_stray(feature, vote, met).map(|()| vote) } else { Ok(vote) };
        }
        let admitted = |is_admitted: bool| met.iter().filter(move |met| rule.admits(met.number) == is_admitted);
        let overlap = |is_admitted| admitted(is_admitted).map(|met| self.overlap(subject, met)).sum::<Result<f64>>();
        // Overlay features may overlap, and land that is in an admitted one too is not foreign.
        let is_foreign = admitted(false).next().is_some() && admitted(true).next().is_some() && {
            let size = self.size(feature.shape, Kind::Polygon);
            overlap(false)? > FOREIGN * size && overlap(true)? < (1.0 - FOREIGN) * size
        };
        Ok(Choice {
            spatial: if is_foreign { None } else { self.largest(subject, admitted(true))? },
            coded: self.largest(subject, met.iter().filter(|met| self.has_code(codes, feature, met.number)))?,
        })
    }

    /// An issue about a feature and the overlay feature of its `choice`.
    pub fn issue(&self, feature: &Feature, choice: Choice, kind: IssueKind, reason: &str) -> Issue {
        feature.issue(kind, reason).within(choice.winner().map(|number| self.overlay.fid(number)))
    }

    /// The issue for a choice that codes changed, or could not make.
    pub fn code_issue(&self, feature: &Feature, choice: Choice) -> Option<Issue> {
        self.matching.as_ref()?;
        let spatial = choice.spatial?;
        let Some(coded) = choice.coded else {
            let reason = "no overlapping overlay feature has an equal code, so the spatial choice stands";
            return Some(self.issue(feature, choice, IssueKind::CodeFallback, reason));
        };
        let [by_code, by_place] = [coded, spatial].map(|number| self.overlay.fid(number));
        (coded != spatial).then(|| {
            let reason = format!("the code chooses overlay FID {by_code}, and overlap FID {by_place}");
            self.issue(feature, choice, IssueKind::CodeMismatch, &reason)
        })
    }

    /// Fails if a vote that nobody asked for would lose a feature, which has `met` only other overlay features.
    fn refuse_stray(&self, feature: &Feature, vote: Choice, met: &[Candidate]) -> Result<()> {
        let Some((winner, first)) =
            vote.winner().zip(met.first()).filter(|(winner, _)| met.iter().all(|met| met.number != *winner))
        else {
            return Ok(());
        };
        let [winner, elsewhere] = [winner, first.number].map(|number| self.overlay.fid(number));
        let cause = format!(
            "it lies in overlay FID {elsewhere}, and its file as a whole in overlay FID {winner}. Give {ASSIGN_LARGEST} to \
             fit each feature into its own overlay feature, or {ASSIGN_ONE} to fit only those of FID {winner}"
        );
        Err(Error::feature(feature.batch.label(), feature.fid, cause))
    }
}

/// The overlay features that have the most of one of the two amounts, ascending.
fn leaders(amounts: &Amounts, which: usize) -> Vec<usize> {
    let most = amounts.values().map(|amounts| amounts[which]).fold(0.0, f64::max);
    amounts.iter().filter(|(_, amounts)| amounts[which] == most && most > 0.0).map(|(&number, _)| number).collect()
}
