//! Giving each feature of a layer in memory its one overlay feature, without cutting it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::Choosing;
use super::choice::{Choice, Chooser, Votes};
use super::codes::Matching;
use super::survey::{Met, Surveyed, Surveyor};
use crate::crs::Geodesic;
use crate::error::Result;
use crate::geom::clip::subject::Subject;
use crate::io::table::rows::GeometryBuilder;
use crate::issues::IssueLog;
use crate::layer::{Features, IndexedLayer, Layer};
use crate::runtime::Run;

/// Geometry in one unit of parallel work.
const BATCH_BYTES: usize = 1 << 16;

/// Overlay features are known by their number.
pub struct Assignments {
    pub of_row: Vec<Option<usize>>,
    /// Those that features overlap which chose one by one.
    pub overlapped: BTreeSet<usize>,
}

/// Reports the features whose codes disagree with their place.
pub fn assign_layer(
    layer: &Layer,
    overlay: &Arc<IndexedLayer>,
    choosing: Choosing,
    match_columns: Option<&(String, String)>,
    log: &IssueLog,
    run: &Run,
) -> Result<Assignments> {
    let mut assignments = Assignments { of_row: Vec::new(), overlapped: BTreeSet::new() };
    let Some(first) = layer.ids.first() else { return Ok(assignments) };
    let matching =
        match_columns.map(|columns| Matching::new(columns, layer.attributes.schema_ref(), &first.source_file, overlay));
    let weighs = choosing != Choosing::One && overlay.len() > 1;
    let geodesic = if weighs { Geodesic::new(layer.crs.as_ref()) } else { None };
    let chooser = Chooser { overlay: overlay.clone(), matching: matching.transpose()?, geodesic };
    let advance = run.stage("assign", Some(layer.len() as u64));
    let mut issues = Vec::new();
    let batches = layer.batches(BATCH_BYTES);
    for batches in batches.chunk_by(|a, b| layer.ids[a.start].source_file == layer.ids[b.start].source_file) {
        let surveyed = run.map_all(batches, |rows| {
            advance(rows.len() as u64);
            survey(layer, rows.clone(), overlay)
        })?;
        let file = FileSurvey { layer, chooser: &chooser, surveyed: surveyed.into_iter().flatten().collect(), run };
        let (choices, overlapped) = file.choices(choosing)?;
        assignments.overlapped.extend(overlapped);
        for choice in choices {
            let row = assignments.of_row.len();
            issues.extend(chooser.code_issue(&layer.ids[row], choice, &layer.shapes[row]));
            assignments.of_row.push(choice.winner());
        }
    }
    log.add_all(issues, run)?;
    Ok(assignments)
}

fn survey(layer: &Layer, rows: Range<usize>, overlay: &IndexedLayer) -> Result<Vec<Surveyed>> {
    let mut geometry = GeometryBuilder::default();
    for shape in &layer.shapes[rows.clone()] {
        geometry.push_shape(Some(shape));
    }
    let features = Features {
        file: 0,
        first: rows.start as u64,
        fids: layer.fids(rows.clone()),
        wkb: geometry.finish()?.wkb,
        attributes: layer.attributes.slice(rows.start, rows.len()),
    };
    let names = [layer.ids[rows.start].source_file.clone()];
    Surveyor { overlay, clearings: None, settles: true, given: None, names: &names }.survey(vec![features])
}

/// The features of one file, with the overlay features that each overlaps.
struct FileSurvey<'a> {
    layer: &'a Layer,
    chooser: &'a Chooser,
    surveyed: Vec<Surveyed>,
    run: &'a Run,
}

impl FileSurvey<'_> {
    fn all_met(&self) -> impl Iterator<Item = &[Met]> {
        self.surveyed.iter().flat_map(|batch| batch.features.rows().map(|row| batch.met(row)))
    }

    /// The choice of each feature, and all that they overlap if they chose one by one.
    fn choices(&self, choosing: Choosing) -> Result<(Vec<Choice>, Vec<usize>)> {
        let mut votes = Votes::default();
        for batch in &self.surveyed {
            votes.add(self.chooser.votes(batch)?);
        }
        let vote = self.chooser.winner(&votes);
        let count = self.all_met().count();
        let is_many = |dissenters: usize| 4 * dissenters > count;
        let as_one = || Ok((vec![vote; count], Vec::new()));
        let Some(winner) = vote.winner().filter(|_| choosing != Choosing::One) else { return as_one() };

        let could_dissent = self.all_met().filter(|met| met.iter().any(|met| met.0 != winner)).count();
        let own =
            if choosing == Choosing::Many || is_many(could_dissent) { self.own_choices(winner)? } else { Vec::new() };
        if choosing == Choosing::Auto {
            let dissenters = own.iter().filter(|(_, dissents)| *dissents).count();
            let name = &self.layer.ids[self.surveyed[0].features.first as usize].source_file;
            let fid = self.chooser.overlay.fid(winner);
            if !is_many(dissenters) {
                self.run
                    .report
                    .note(format!("{name}: --assign auto takes one, and fits every feature into overlay FID {fid}"));
                return as_one();
            }
            self.run.report.note(format!(
                "{name}: --assign auto takes many, as {dissenters} of its {count} features lie mostly in others than overlay FID {fid}"
            ));
        }
        Ok((own.into_iter().map(|(choice, _)| choice).collect(), self.all_met().flatten().map(|met| met.0).collect()))
    }

    /// What each feature would choose alone, and whether it overlaps another overlay feature more than the `winner`.
    fn own_choices(&self, winner: usize) -> Result<Vec<(Choice, bool)>> {
        let choices = self.run.map_all(&self.surveyed, |batch| {
            let has_code = Matching::matcher(self.chooser.matching.as_ref(), &batch.features.attributes)?;
            let choose = |row: usize| {
                let at = batch.features.first as usize + row;
                let has_code = |number| has_code(row, number);
                let subject = Subject::new(&self.layer.shapes[at]);
                let overlaps = self.chooser.overlaps(&subject, batch.met(row), has_code, &self.layer.ids[at])?;
                Ok((overlaps.choice(has_code), overlaps.prefers_another_to(winner)))
            };
            batch.features.rows().map(choose).collect::<Result<Vec<_>>>()
        })?;
        Ok(choices.concat())
    }
}
