//! The `assign` stage: which overlay features each input feature is clipped to.
//!
//! A feature that no overlay edge meets is settled here, and so are lines and points, which need no GEOS.
//! The rest become jobs for the shards.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::codes::Matching;
use super::features::{self, Columns};
use super::folder::PLACEMENTS;
use super::placements::{self, Outcome, Placement};
use super::shards::{Jobs, Sharder};
use super::subject::Subject;
use super::survey::{self, Met, Surveyed};
use super::{Assign, WorkFolder};
use crate::crs::Geodesic;
use crate::error::{Context, Result, Stream, listed};
use crate::geom::clip::overlay::{self, Keep};
use crate::geom::densify::densify;
use crate::geom::relate::Relation;
use crate::geom::{Kind, Shape, measure, wkb};
use crate::io::table::spool::SpoolWriter;
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::layer::{Features, IndexedLayer};
use crate::runtime::{Run, ordered};

/// Sizes within this share of each other are a tie. Measures on the ellipsoid are no finer for small shapes.
const TIE: f64 = 1e-7;
/// A polygon of fewer vertices is clipped as fast as a box is measured.
const WORTH_BOUNDING: usize = 32;

pub struct Assigner {
    pub mode: Assign,
    pub overlay: Arc<IndexedLayer>,
    pub matching: Option<Matching>,
    /// Needed for `many` only.
    pub geodesic: Option<Geodesic>,
    /// The name of each input.
    pub names: Vec<Arc<str>>,
    pub log: IssueLog,
    /// The number of input features.
    pub rows: u64,
}

/// An overlay feature as chosen by place alone, and among those with an equal code.
#[derive(Clone, Copy, Default)]
struct Choice {
    spatial: Option<usize>,
    coded: Option<usize>,
}

impl Choice {
    fn winner(self) -> Option<usize> {
        self.coded.or(self.spatial)
    }
}

/// The feature to name in an error or issue.
#[derive(Clone, Copy)]
struct Blame<'a> {
    source_file: &'a Arc<str>,
    fid: i64,
}

/// How many of a file's features overlap an overlay feature, and how many of those have its code.
#[derive(Clone, Copy, Default)]
struct Votes {
    spatial: u64,
    coded: u64,
}

/// What was decided for one batch.
#[derive(Default)]
struct Decisions {
    placements: Vec<Placement>,
    jobs: Jobs,
    tally: Tally,
    /// Dropped features that overlap another overlay feature than the winner.
    elsewhere: u64,
}

impl Assigner {
    /// Writes the placements, and returns the jobs.
    pub fn run<'a>(self, folder: &'a WorkFolder, run: &Run) -> Result<Sharder<'a>> {
        let this = Arc::new(self);
        let votes = if this.mode == Assign::One { this.vote(folder, run)? } else { Vec::new() };
        let mut placements = SpoolWriter::create(&folder.file(PLACEMENTS))?;
        let mut sharder = Sharder::new(folder)?;
        let mut elsewhere = 0;
        let shared = this.clone();
        let choices = votes.clone();
        let advance = run.stage("assign", Some(this.rows));
        let decide = move |surveyed: Surveyed| {
            let Decisions { placements, jobs, tally, elsewhere } =
                shared.decide(&surveyed, choices.get(surveyed.features.file).copied())?;
            advance(surveyed.features.fids.len() as u64);
            Ok((placements::to_batch(&placements)?, jobs, shared.log.measure(tally)?, elsewhere))
        };
        for decided in this.survey(folder, run, decide)? {
            let (batch, jobs, entry, more_elsewhere) = decided?;
            placements.write(&batch)?;
            sharder.add(jobs)?;
            this.log.record(entry)?;
            elsewhere += more_elsewhere;
        }
        placements.finish()?;
        this.log.add(this.overlay.issues())?;
        if elsewhere > 0 {
            let winners = listed(votes.iter().filter_map(|vote| vote.winner()).map(|number| this.overlay.fid(number)));
            run.report.warn(format!(
                "{elsewhere} dropped feature(s) overlap other overlay features than FID {winners}, which won the vote of --assign one. To keep \
                 them, give --assign many (each to its own overlay feature), all (a row for each overlap) or union (the overlay as a whole)"
            ));
        }
        Ok(sharder)
    }

    /// What `work` makes of each batch, once it is known which overlay features its features meet.
    fn survey<U: Send + 'static>(
        self: &Arc<Self>,
        folder: &WorkFolder,
        run: &Run,
        work: impl Fn(Surveyed) -> Result<U> + Send + Sync + 'static,
    ) -> Result<Stream<U>> {
        // Groups are also the units of work, so there must be several for each core.
        let this = self.clone();
        let max_rows = self.rows as usize / (4 * run.threads);
        let columns = if self.matching.is_some() { Columns::All } else { Columns::GeometryOnly };
        let groups = survey::groups(features::read(folder, columns)?, max_rows, run.share_bytes() / 2);
        let surveyed = ordered::ordered(run, survey::MAX_BATCHES, groups, move |group, emit| {
            survey::survey(group, &this.overlay, this.mode.fits(), &this.names)?.into_iter().try_for_each(emit)
        });
        Ok(ordered::map(run, surveyed, work))
    }

    /// The choice of each input file: the overlay feature that most of its features overlap.
    fn vote(self: &Arc<Self>, folder: &WorkFolder, run: &Run) -> Result<Vec<Choice>> {
        let this = self.clone();
        let advance = run.stage("vote", Some(self.rows));
        let count = move |surveyed: Surveyed| {
            let features = &surveyed.features;
            let mut ballots = Vec::new();
            let has_code = Matching::matcher(this.matching.as_ref(), &features.attributes)?;
            for row in features.rows() {
                ballots.extend(surveyed.met(row).iter().map(|&(number, _)| (number, has_code(row, number))));
            }
            advance(features.fids.len() as u64);
            Ok((features.file, ballots))
        };
        let mut counts = vec![HashMap::<usize, Votes>::new(); self.names.len()];
        for counted in self.survey(folder, run, count)? {
            let (file, ballots) = counted?;
            for (number, has_code) in ballots {
                let votes = counts[file].entry(number).or_default();
                votes.spatial += 1;
                votes.coded += u64::from(has_code);
            }
        }
        let best = |counts: &HashMap<usize, Votes>, count: fn(&Votes) -> u64| {
            let standing = counts.iter().filter(|(_, votes)| count(votes) > 0);
            let rank = |&(&number, votes): &(&usize, &Votes)| (Reverse(count(votes)), self.overlay.fid(number), number);
            standing.min_by_key(rank).map(|(&number, _)| number)
        };
        let choose =
            |counts| Choice { spatial: best(counts, |votes| votes.spatial), coded: best(counts, |votes| votes.coded) };
        Ok(counts.iter().map(choose).collect())
    }

    /// The choice of one feature: the overlay feature that it overlaps most.
    fn largest_overlap(
        &self,
        subject: &Subject,
        met: &[Met],
        has_code: impl Fn(usize) -> bool,
        blame: Blame,
    ) -> Result<Choice> {
        let kind = subject.shape.top_kind().unwrap_or(Kind::Point);
        let size_of = |shape: &Shape| {
            self.geodesic
                .as_ref()
                .and_then(|geodesic| geodesic.size(shape, kind))
                .unwrap_or_else(|| measure::size(shape, kind))
        };
        // An overlap is no larger than the box that the two have in common. A margin allows for the box's curvature.
        let at_most = |number: usize| {
            if kind != Kind::Polygon || subject.shape.xy.len() < WORTH_BOUNDING || met.len() == 1 {
                return Ok(f64::INFINITY);
            }
            let common = subject.common_box(self.overlay.get(number)?);
            Ok(1.25
                * size_of(&densify(
                    &Shape::quadrilateral(common.corners()),
                    common.longest_side() / 8.0,
                    &common.grown(1.0),
                )))
        };
        let mut bounds = met.iter().map(|met| Ok((at_most(met.0)?, *met))).collect::<Result<Vec<_>>>()?;
        bounds.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut sizes = Vec::new();
        let mut largest = 0.0_f64;
        for (bound, (number, relation)) in bounds {
            let size = match relation {
                _ if met.len() == 1 => 1.0,
                _ if bound < largest && !has_code(number) => continue,
                Relation::Inside => size_of(subject.shape),
                _ => size_of(&subject.clip(self.overlay.get(number)?).at_feature(blame.source_file, blame.fid)?),
            };
            largest = largest.max(size);
            sizes.push((number, size));
        }
        sizes.sort_by_key(|size| (self.overlay.fid(size.0), size.0));
        let best = |coded: bool| {
            let standing = sizes.iter().filter(|size| !coded || has_code(size.0));
            standing.reduce(|best, next| if next.1 > best.1 * (1.0 + TIE) { next } else { best }).map(|best| best.0)
        };
        Ok(Choice { spatial: best(false), coded: best(true) })
    }

    /// The issue for a choice that codes changed, or could not make.
    fn code_issue(&self, choice: Choice) -> Option<(IssueKind, String)> {
        let spatial = choice.spatial.filter(|_| self.matching.is_some())?;
        let fid = |number| self.overlay.fid(number);
        match choice.coded {
            None => Some((
                IssueKind::CodeFallback,
                "no overlapping overlay feature has an equal code, so the spatial choice stands".into(),
            )),
            Some(coded) if coded != spatial => Some((
                IssueKind::CodeMismatch,
                format!("the code chooses overlay FID {}, and overlap FID {}", fid(coded), fid(spatial)),
            )),
            Some(_) => None,
        }
    }

    fn decide(&self, surveyed: &Surveyed, vote: Option<Choice>) -> Result<Decisions> {
        let features = &surveyed.features;
        let has_code = Matching::matcher(self.matching.as_ref(), &features.attributes)?;
        let mut shape = Shape::default();
        let mut out = Decisions::default();
        for row in features.rows() {
            features.shape(row, &mut shape)?;
            let subject = Subject::new(&shape);
            let blame = Blame { source_file: &self.names[features.file], fid: features.fids.value(row) };
            let mut met = surveyed.met(row);
            if self.mode.fits() {
                let choice = vote
                    .map_or_else(|| self.largest_overlap(&subject, met, |number| has_code(row, number), blame), Ok)?;
                let overlaps_any = !met.is_empty();
                met = met.iter().find(|met| Some(met.0) == choice.winner()).map_or(&[], std::slice::from_ref);
                out.elsewhere += u64::from(overlaps_any && met.is_empty());
                let missing = met.is_empty().then(|| match choice.winner() {
                    Some(_) => (
                        IssueKind::ClipEmpty,
                        "it does not overlap the overlay feature that its file is assigned to".into(),
                    ),
                    None => (
                        IssueKind::Unassigned,
                        format!("{} overlaps no overlay feature", if vote.is_some() { "its file" } else { "it" }),
                    ),
                });
                for (kind, reason) in self.code_issue(choice).into_iter().chain(missing) {
                    let issue = Issue::new(kind, blame.source_file, blame.fid, reason, Some(&shape));
                    out.tally
                        .issues
                        .push(Issue { overlay_fid: choice.winner().map(|number| self.overlay.fid(number)), ..issue });
                }
            }
            if self.mode.is_whole_overlay() {
                self.place_against_all(features, row, &subject, met, &mut out)?;
            } else {
                self.place_against_each(features, row, &subject, met, &mut out)?;
            }
        }
        Ok(out)
    }

    #[inline]
    fn place_against_each(
        &self,
        features: &Features,
        row: usize,
        subject: &Subject,
        met: &[Met],
        out: &mut Decisions,
    ) -> Result<()> {
        let mut sharded = Vec::new();
        for &(overlay, relation) in met {
            let outcome = if relation == Relation::Inside {
                Outcome::Whole
            } else if subject.shape.has(Kind::Polygon) {
                sharded.push(overlay);
                Outcome::Sharded
            } else {
                Outcome::Clipped(wkb::to_bytes(&overlay::clip_points_and_lines(
                    subject.shape,
                    &[self.overlay.get(overlay)?],
                    Keep::Inside,
                )))
            };
            out.placements.push(Placement { row, overlay, outcome });
        }
        if sharded.is_empty() { Ok(()) } else { out.jobs.add(features, row, subject, &sharded, None, &self.overlay) }
    }

    /// The job is filed under the lowest FID, and takes the other overlay features with it.
    fn place_against_all(
        &self,
        features: &Features,
        row: usize,
        subject: &Subject,
        met: &[Met],
        out: &mut Decisions,
    ) -> Result<()> {
        let keep = if self.mode == Assign::Erase { Keep::Outside } else { Keep::Inside };
        let is_inside = met.iter().any(|met| met.1 == Relation::Inside);
        let numbers = || met.iter().map(|met| met.0);
        let outcome = if is_inside || met.is_empty() {
            if is_inside != (keep == Keep::Inside) {
                return Ok(());
            }
            Outcome::Whole
        } else if subject.shape.has(Kind::Polygon) {
            out.jobs.add(features, row, subject, &numbers().collect::<Vec<_>>(), Some(met[0].0), &self.overlay)?;
            Outcome::Sharded
        } else {
            let overlays = numbers().map(|number| self.overlay.get(number)).collect::<Result<Vec<_>>>()?;
            Outcome::Clipped(wkb::to_bytes(&overlay::clip_points_and_lines(subject.shape, &overlays, keep)))
        };
        out.placements.push(Placement { row, overlay: numbers().next().unwrap_or(0), outcome });
        Ok(())
    }
}
