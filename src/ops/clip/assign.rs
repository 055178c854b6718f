//! The `assign` stage: which overlay features each input feature is clipped to.
//!
//! A feature that no overlay edge meets is settled here, and so are lines and points, which need no GEOS.
//! The rest become jobs for the shards.

use std::sync::Arc;

use super::choice::{Choice, Chooser, Votes};
use super::clearings::Clearings;
use super::codes::Matching;
use super::features::{self, Columns};
use super::folder::PLACEMENTS;
use super::placements::{self, Outcome, Placement};
use super::shards::{Jobs, Sharder};
use super::survey::{self, Met, Surveyed, Surveyor};
use super::{Assign, WorkFolder};
use crate::error::{Result, Stream, counted, listed};
use crate::geom::clip::subject::Subject;
use crate::geom::clip::{Keep, overlay};
use crate::geom::relate::Relation;
use crate::geom::{Kind, Shape, wkb};
use crate::io::table::spool::SpoolWriter;
use crate::issues::{IssueKind, IssueLog, Tally};
use crate::layer::{FeatureId, Features};
use crate::runtime::{Run, ordered};

pub struct Assigner {
    pub mode: Assign,
    /// Whether a feature that overlaps counts as one that is inside.
    pub keeps_whole: bool,
    pub chooser: Chooser,
    pub clearings: Option<Clearings>,
    /// The overlay feature of each row, if that is settled already.
    pub given: Option<Arc<[usize]>>,
    /// The name of each input.
    pub names: Vec<Arc<str>>,
    pub log: IssueLog,
    /// The number of input features.
    pub rows: u64,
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
        let votes = if this.mode == Assign::One && this.given.is_none() { this.vote(folder, run)? } else { Vec::new() };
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
        this.log.add(this.chooser.overlay.issues())?;
        if elsewhere > 0 {
            let winners =
                listed(votes.iter().filter_map(|vote| vote.winner()).map(|number| this.chooser.overlay.fid(number)));
            run.report.warn(format!(
                "the vote of --assign one went to overlay FID {winners}, which drops {} that other overlay features hold. To keep all, \
                 give --assign mask (the ordinary clip), largest (each to its own overlay feature) or all (a row for each overlap)",
                 counted(elsewhere, "feature")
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
        let columns = if self.chooser.matching.is_some() { Columns::All } else { Columns::GeometryOnly };
        let groups = survey::groups(features::read(folder, columns)?, max_rows, run.share_bytes() / 2);
        let surveyed = ordered::ordered(run, survey::MAX_BATCHES, groups, move |group, emit| {
            let surveyor = Surveyor {
                overlay: &this.chooser.overlay,
                clearings: this.clearings.as_ref(),
                settles: this.mode.fits() || this.keeps_whole,
                given: this.given.as_deref(),
                names: &this.names,
            };
            surveyor.survey(group)?.into_iter().try_for_each(emit)
        });
        Ok(ordered::map(run, surveyed, work))
    }

    /// The choice of each input file.
    fn vote(self: &Arc<Self>, folder: &WorkFolder, run: &Run) -> Result<Vec<Choice>> {
        let this = self.clone();
        let advance = run.stage("vote", Some(self.rows));
        let count = move |surveyed: Surveyed| {
            advance(surveyed.features.fids.len() as u64);
            Ok((surveyed.features.file, this.chooser.votes(&surveyed)?))
        };
        let mut votes = vec![Votes::default(); self.names.len()];
        for counted in self.survey(folder, run, count)? {
            let (file, more) = counted?;
            votes[file].add(more);
        }
        Ok(votes.iter().map(|votes| self.chooser.winner(votes)).collect())
    }

    /// Narrows what a feature has `met` to its one overlay feature, and reports it if that leaves nothing.
    fn fit<'a>(
        &self,
        id: &FeatureId,
        subject: &Subject,
        met: &'a [Met],
        vote: Option<Choice>,
        has_code: impl Fn(usize) -> bool,
        out: &mut Decisions,
    ) -> Result<&'a [Met]> {
        let chooser = &self.chooser;
        let choice = match vote {
            Some(choice) => choice,
            None => chooser.overlaps(subject, met, &has_code, id)?.choice(&has_code),
        };
        out.tally.issues.extend(chooser.code_issue(id, choice, subject.shape));
        if let Some(chosen) = met.iter().find(|met| Some(met.0) == choice.winner()) {
            return Ok(std::slice::from_ref(chosen));
        }
        out.elsewhere += u64::from(!met.is_empty());
        let (kind, reason) = match (choice.winner(), vote) {
            (Some(_), _) => {
                (IssueKind::ClipEmpty, "it does not overlap the overlay feature that its file is assigned to")
            }
            (None, Some(_)) => (IssueKind::Unassigned, "its file overlaps no overlay feature"),
            (None, None) => (IssueKind::Unassigned, "it overlaps no overlay feature"),
        };
        out.tally.issues.push(chooser.issue(id, choice, kind, reason, subject.shape));
        Ok(&[])
    }

    fn decide(&self, surveyed: &Surveyed, vote: Option<Choice>) -> Result<Decisions> {
        let features = &surveyed.features;
        let has_code = Matching::matcher(self.chooser.matching.as_ref(), &features.attributes)?;
        let mut shape = Shape::default();
        let mut out = Decisions::default();
        let mut id = FeatureId { source_file: self.names[features.file].clone(), fid: 0 };
        for row in features.rows() {
            let mut met = surveyed.met(row);
            if let (Assign::All, &[(overlay, Relation::Inside)]) = (self.mode, met) {
                out.placements.push(Placement { row, overlay, outcome: Outcome::Whole });
                continue;
            }
            features.shape(row, &mut shape)?;
            let subject = Subject::new(&shape);
            if self.mode.fits() && self.given.is_none() {
                id.fid = features.fids.value(row);
                met = self.fit(&id, &subject, met, vote, |number| has_code(row, number), &mut out)?;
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
            let outcome = if relation == Relation::Inside || self.keeps_whole {
                Outcome::Whole
            } else if subject.shape.has(Kind::Polygon) {
                sharded.push(overlay);
                Outcome::Sharded
            } else {
                Outcome::Clipped(wkb::to_bytes(&overlay::clip_points_and_lines(
                    subject.shape,
                    &[self.chooser.overlay.get(overlay)?],
                    Keep::Inside,
                )))
            };
            out.placements.push(Placement { row, overlay, outcome });
        }
        if sharded.is_empty() {
            Ok(())
        } else {
            out.jobs.add(features, row, subject, &sharded, None, &self.chooser.overlay)
        }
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
        let is_inside = met.iter().any(|met| met.1 == Relation::Inside || self.keeps_whole);
        let numbers = || met.iter().map(|met| met.0);
        let outcome = if is_inside || met.is_empty() {
            if is_inside != (keep == Keep::Inside) {
                return Ok(());
            }
            Outcome::Whole
        } else if subject.shape.has(Kind::Polygon) {
            out.jobs.add(
                features,
                row,
                subject,
                &numbers().collect::<Vec<_>>(),
                Some(met[0].0),
                &self.chooser.overlay,
            )?;
            Outcome::Sharded
        } else {
            let overlays = numbers().map(|number| self.chooser.overlay.get(number)).collect::<Result<Vec<_>>>()?;
            Outcome::Clipped(wkb::to_bytes(&overlay::clip_points_and_lines(subject.shape, &overlays, keep)))
        };
        out.placements.push(Placement { row, overlay: numbers().next().unwrap_or(0), outcome });
        Ok(())
    }
}
