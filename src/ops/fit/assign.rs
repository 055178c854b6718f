//! Giving each feature of a layer its one overlay feature, without cutting it.

use crate::layer::Rule;
use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::{Result, listed};
use crate::flag::ASSIGN_AUTO;
use crate::issues::IssueLog;
use crate::layer::{Candidate, Choice, Chooser, Feature, Layer};
use crate::runtime::Run;
use ogrcut_kernel::Kind;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::tolerances::TIE;

/// An overlay feature that the input covers by this share is meant to be filled.
const CLAIMED: f64 = 0.5;

/// How `mosaic` and `match` give each feature its one overlay feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choosing {
    /// The one that it overlaps most, among the winner of its file's vote and those that its file covers by half or more.
    Auto,
    /// The one that most of its file's features overlap.
    One,
    /// The one that it overlaps most.
    Many,
}

/// Overlay features are known by their number.
pub struct Assignments {
    pub of_row: Vec<Option<usize>>,
    /// Those that were meant to be filled, whether or not any feature went to them.
    pub expected: BTreeSet<usize>,
}

/// `None` is `One`, but stops at a feature that lies in another overlay feature. Reports the features whose codes disagree
/// with their place. Fixed features go nowhere.
pub fn assign(
    layer: &Layer,
    chooser: &Arc<Chooser>,
    choosing: Option<Choosing>,
    log: &IssueLog,
    run: &Run,
) -> Result<Assignments> {
    let files = layer.files.len();
    let vote = || chooser.vote(&|| Ok(layer.features()), files, run);
    let rules = match choosing {
        Some(Choosing::Auto) if chooser.overlay.len() > 1 => claims(layer, chooser, &vote()?, run)?,
        Some(Choosing::Auto | Choosing::Many) => vec![Rule::Any; files],
        one => vote()?.into_iter().map(|vote| Rule::AllTo { vote, is_strict: one.is_none() }).collect(),
    };
    let (chooser, first_fixed) = (chooser.clone(), layer.first_fixed);
    let chosen = layer.features().tallied("assign", log, run, move |features| {
        let codes = chooser.codes_of(features)?;
        let (mut choices, mut expected) = (Vec::new(), Vec::new());
        let tally = features.each(|feature, tally| {
            let mut choice = Choice::default();
            if feature.place() < first_fixed {
                let (rule, subject) = (&rules[features.file], Subject::new(feature.shape, feature.bounds));
                let met = if let Rule::AllTo { is_strict: false, .. } = rule {
                    Vec::new()
                } else {
                    chooser.overlay.overlapped_by(&subject)?
                };
                if !matches!(rule, Rule::AllTo { .. }) {
                    expected.extend(met.iter().map(|met| met.number).filter(|&number| rule.admits(number)));
                }
                choice = chooser.choose(rule, &codes, feature, &subject, &met)?;
                tally.issues.extend(chooser.code_issue(feature, choice));
            }
            choices.push(choice.winner());
            Ok(())
        })?;
        Ok(((choices, expected), tally))
    });
    let mut assignments = Assignments { of_row: Vec::new(), expected: BTreeSet::new() };
    for batch in chosen {
        let (choices, expected) = batch?;
        assignments.of_row.extend(choices);
        assignments.expected.extend(expected);
    }
    Ok(assignments)
}

/// For each file: the winner of its vote, and the overlay features that it covers by half or more.
fn claims(layer: &Layer, chooser: &Arc<Chooser>, votes: &[Choice], run: &Run) -> Result<Vec<Rule>> {
    let winners: Arc<[Option<usize>]> = votes.iter().map(|vote| vote.winner()).collect();
    let is_winner = {
        let winners = winners.clone();
        move |feature: &Feature, met: &Candidate| winners[feature.batch.file] == Some(met.number)
    };
    // What lies wholly within an overlay feature, and all that meets it, mostly settle the matter with no cut.
    let bounds = chooser.add_up("claim", layer.features(), votes.len(), run, move |chooser, feature, _, met, _| {
        let size = if is_winner(feature, met) { 0.0 } else { chooser.size(feature.shape, Kind::Polygon) };
        Ok([if met.holds_it() { size } else { 0.0 }, size])
    })?;
    let is_enough = |number, size: f64| Ok(size >= (CLAIMED - TIE) * chooser.overlay.area(number, &chooser.geodesy)?);
    let mut claimed: Vec<BTreeSet<usize>> = winners.iter().map(|winner| winner.iter().copied().collect()).collect();
    let mut doubtful = BTreeSet::new();
    for (file, bounds) in bounds.iter().enumerate() {
        for (&number, &[least, most]) in bounds.iter().filter(|(_, [_, most])| *most > 0.0) {
            let settled: Result<_> = is_enough(number, least);
            if settled? {
                claimed[file].insert(number);
            } else if is_enough(number, most)? {
                doubtful.insert((file, number));
            }
        }
    }
    if !doubtful.is_empty() {
        let covered =
            chooser.add_up("claim", layer.features(), votes.len(), run, move |chooser, feature, subject, met, _| {
                let is_doubtful = doubtful.contains(&(feature.batch.file, met.number));
                Ok([if is_doubtful { chooser.overlap(subject, met)? } else { 0.0 }, 0.0])
            })?;
        for (claimed, covered) in claimed.iter_mut().zip(covered) {
            for (number, [size, _]) in covered.into_iter().filter(|(_, [size, _])| *size > 0.0) {
                claimed.extend(is_enough(number, size)?.then_some(number));
            }
        }
    }
    for ((name, _), claimed) in layer.files.iter().zip(&claimed).filter(|((_, rows), _)| rows.start < layer.first_fixed)
    {
        let fids = listed(claimed.iter().map(|&number| chooser.overlay.fid(number)));
        run.report.note(format!("{name}: {ASSIGN_AUTO} fills overlay FID {fids}"));
    }
    Ok(claimed.into_iter().map(Rule::Among).collect())
}
