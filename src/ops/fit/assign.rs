//! Giving each feature of a layer its one overlay feature, without cutting it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::{Result, listed};
use crate::flag::ASSIGN_AUTO;
use crate::geom::Kind;
use crate::geom::clip::subject::Subject;
use crate::geom::tolerances::TIE;
use crate::issues::IssueLog;
use crate::layer::{BatchCodes, Choice, Chooser, Feature, Layer, Met};
use crate::runtime::Run;

/// An overlay feature that the input covers by this share is meant to be filled.
const CLAIMED: f64 = 0.5;
/// A feature with over this share in overlay features that are not belongs to them.
const FOREIGN: f64 = 0.9;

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

/// What is settled for a whole file.
#[derive(Clone)]
enum Rule {
    /// With whether a feature that lies elsewhere stops the run.
    AllTo(Choice, bool),
    Among(BTreeSet<usize>),
    Any,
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
        one => vote()?.into_iter().map(|choice| Rule::AllTo(choice, one.is_none())).collect(),
    };
    let (chooser, first_fixed) = (chooser.clone(), layer.first_fixed);
    let chosen = layer.features().tallied("assign", log, run, move |features| {
        let codes = chooser.codes_of(features)?;
        let (mut choices, mut expected) = (Vec::new(), Vec::new());
        let tally = features.each(|feature, tally| {
            let mut choice = Choice::default();
            if feature.place() < first_fixed {
                choice = rules[features.file].choose(&chooser, &codes, feature, &mut expected)?;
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

impl Rule {
    /// Adds to `expected` the overlay features that it could have gone to.
    fn choose(
        &self,
        chooser: &Chooser,
        codes: &BatchCodes,
        feature: &Feature,
        expected: &mut Vec<usize>,
    ) -> Result<Choice> {
        let subject = Subject::new(feature.shape, feature.bounds);
        let met =
            if let Self::AllTo(_, false) = self { Vec::new() } else { chooser.overlay.overlapped_by(&subject)? };
        let claimed = match self {
            Self::AllTo(choice, _) => return chooser.refuse_stray(feature, *choice, &met).map(|()| *choice),
            Self::Among(claimed) => Some(claimed),
            Self::Any => None,
        };
        let (ours, theirs): (Vec<Met>, Vec<Met>) =
            met.iter().cloned().partition(|met| claimed.is_none_or(|all| all.contains(&met.number)));
        expected.extend(ours.iter().map(|met| met.number));
        let overlap = |some: &[Met]| some.iter().map(|met| chooser.overlap(&subject, met)).sum::<Result<f64>>();
        // Overlay features may overlap, and land that is in a claimed one too is not foreign.
        let is_foreign = !ours.is_empty() && !theirs.is_empty() && {
            let size = chooser.size(feature.shape, Kind::Polygon);
            overlap(&theirs)? > FOREIGN * size && overlap(&ours)? < (1.0 - FOREIGN) * size
        };
        Ok(Choice {
            spatial: if is_foreign { None } else { chooser.largest(&subject, ours.iter())? },
            coded: chooser.largest(&subject, met.iter().filter(|met| chooser.has_code(codes, feature, met.number)))?,
        })
    }
}

/// For each file: the winner of its vote, and the overlay features that it covers by half or more.
fn claims(layer: &Layer, chooser: &Arc<Chooser>, votes: &[Choice], run: &Run) -> Result<Vec<Rule>> {
    let winners: Arc<[Option<usize>]> = votes.iter().map(|vote| vote.winner()).collect();
    let is_winner = {
        let winners = winners.clone();
        move |feature: &Feature, met: &Met| winners[feature.batch.file] == Some(met.number)
    };
    // What lies wholly within an overlay feature, and all that meets it, mostly settle the matter with no cut.
    let bounds = chooser.add_up("claim", layer.features(), votes.len(), run, move |chooser, feature, _, met, _| {
        let size = if is_winner(feature, met) { 0.0 } else { chooser.size(feature.shape, Kind::Polygon) };
        Ok([if met.holds_it() { size } else { 0.0 }, size])
    })?;
    let is_enough = |number, size: f64| Ok(size >= (CLAIMED - TIE) * chooser.overlay.area(number, &chooser.ground)?);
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
