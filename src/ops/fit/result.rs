//! From clipped shapes to the fitted layer, and the issues that say what became of each feature.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Assignments, Frames, land};
use crate::error::Result;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{FeatureId, IndexedLayer, Layer, Patch, ShapeStore, cannot_stitch, mending_issues, verified};
use crate::runtime::Run;
use ogrcut_kernel::topology::{self, DefectKind, StitchRules, Tier};
use ogrcut_kernel::{Boundary, Indexed, IndexedSet, Shape};

/// What becomes of the features that have no partner in the other layer.
#[derive(Clone, Copy)]
pub struct Unpartnered {
    pub keeps_input: bool,
    pub keeps_overlay: bool,
}

/// What the earlier steps found.
pub struct Fitting<'a> {
    pub layer: &'a Layer,
    pub patch: &'a Patch,
    pub overlay: &'a IndexedLayer,
    pub assignments: &'a Assignments,
    pub frames: &'a Frames,
    /// For each shape of the patch, whether the others of its group took all its land, which has been reported.
    pub is_absorbed: Vec<bool>,
    /// The holes of the input, if it was grown. Land that moved is then reported.
    pub holes: Option<Vec<Shape>>,
    pub log: &'a IssueLog,
    pub run: &'a Run,
}

/// The rows of the result: the input's, and then the overlay features that nothing fills.
pub struct Fitted {
    pub outlines: ShapeStore,
    /// The overlay feature of each row.
    pub numbers: Vec<Option<usize>>,
    /// The shapes and ids of the rows that follow the input's.
    pub fillers: Vec<(Shape, FeatureId)>,
}

impl Fitting<'_> {
    /// Makes one coverage of the `clipped` shapes of the patch, and of what is kept without a partner. `None` if that changes
    /// the rest of the layer.
    pub fn settle(&self, clipped: Vec<Shape>, unpartnered: Unpartnered, rules: &StitchRules) -> Result<Option<Fitted>> {
        let Self { layer, patch, log, run, .. } = *self;
        let mut issues = Vec::new();
        let mut numbers = self.assignments.of_row.clone();
        for (&row, _) in patch.rows.iter().zip(&clipped).filter(|(_, shape)| shape.is_empty()) {
            numbers[row] = None;
        }
        let rests = patch.rows.len()..patch.shapes.len();
        let (mut draft, mut tiers) = (Vec::new(), Vec::new());
        for (place, shape) in clipped.into_iter().enumerate() {
            let given = Cow::Borrowed(&patch.shapes[place]);
            let (shape, tier) = match place {
                _ if patch.tiers[place] == Tier::Fixed => (given, Tier::Fixed),
                _ if !shape.is_empty() || self.is_absorbed[place] || rests.contains(&place) => {
                    (Cow::Owned(shape), Tier::Main)
                }
                _ => {
                    issues.push(self.unfitted(place, unpartnered.keeps_input));
                    (if unpartnered.keeps_input { given } else { Cow::Owned(shape) }, Tier::Second)
                }
            };
            draft.push(shape);
            tiers.push(tier);
        }
        let unfilled = self.unfilled(&numbers, unpartnered.keeps_overlay, &mut issues)?;
        let fillers: Vec<_> =
            unfilled.iter().map(|(number, shape)| (shape.clone(), self.overlay.id(*number))).collect();
        numbers.extend(unfilled.iter().map(|(number, _)| Some(*number)));
        draft.extend(unfilled.iter().map(|(_, shape)| Cow::Borrowed(shape)));
        tiers.resize(draft.len(), Tier::Third);
        log.add_all(issues, run)?;

        self.stitch(&mut draft, &tiers, &fillers, rules)?;
        for place in rests.clone() {
            if !has_same_edges(&patch.shapes[place], &draft[place]) {
                return Ok(None);
            }
            draft[place] = Cow::Borrowed(&patch.shapes[place]);
        }
        let shapes: Vec<&Shape> = draft.iter().map(|shape| &**shape).collect();
        self.frames.report_bare_land(&shapes, rules.snap.margin(&patch.bounds).max(rules.tolerance), log, run)?;
        self.report_moved_land(&shapes, &numbers, rules.tolerance)?;
        let row_of = |place: usize| patch.rows.get(place).copied().unwrap_or_else(|| layer.len() + place - rests.end);
        Ok(Some(Fitted { outlines: ShapeStore::of(verified(draft, row_of, run)?), numbers, fillers }))
    }

    /// The issue of a feature of the patch that has no place in an overlay feature.
    fn unfitted(&self, place: usize, is_kept: bool) -> Issue {
        let number = self.assignments.of_row[self.patch.rows[place]];
        let (kind, reason) = match number {
            _ if is_kept => (IssueKind::Passthrough, "kept as it came: it has no place in an overlay feature"),
            Some(_) => (IssueKind::ClipEmpty, "dropped: nothing of it is within its overlay feature"),
            None => (IssueKind::Unassigned, "dropped: it has no place in an overlay feature"),
        };
        self.patch.ids[place]
            .issue(kind, reason, Some(&self.patch.shapes[place]))
            .within(number.map(|number| self.overlay.fid(number)))
    }

    /// Reports the overlay features that none of the rows' `numbers` is, and returns them if they are kept.
    fn unfilled(
        &self,
        numbers: &[Option<usize>],
        are_kept: bool,
        issues: &mut Vec<Issue>,
    ) -> Result<Vec<(usize, Shape)>> {
        let filled: HashSet<usize> = numbers.iter().flatten().copied().collect();
        let is_reported =
            |number: &usize| !filled.contains(number) && (are_kept || self.assignments.expected.contains(number));
        let reported: Vec<usize> = (0..self.overlay.len()).filter(is_reported).collect();
        let bounds = self.patch.bounds;
        let mut unfilled =
            self.run.map_all(reported, |number| Ok((number, self.overlay.wrapped_like(&bounds, number)?)))?;
        unfilled.retain(|(_, shape)| !shape.is_empty());
        let (kind, reason) = if are_kept {
            (IssueKind::GapFill, "kept as a row of its own: no input feature fills it")
        } else {
            (IssueKind::EmptyOverlay, "the input overlaps it, but each of those features belongs to another")
        };
        issues.extend(
            unfilled
                .iter()
                .map(|(number, shape)| self.overlay.id(*number).issue(kind, reason, Some(shape)).of_overlay()),
        );
        Ok(if are_kept { unfilled } else { Vec::new() })
    }

    /// The gaps that stay open are the overlay's own, or are reported as its bare land.
    fn stitch(
        &self,
        draft: &mut [Cow<Shape>],
        tiers: &[Tier],
        fillers: &[(Shape, FeatureId)],
        rules: &StitchRules,
    ) -> Result<()> {
        let Self { patch, log, run, .. } = *self;
        let advance = run.stage("stitch", Some(draft.len() as u64));
        let ids: Vec<FeatureId> = patch.ids.iter().chain(fillers.iter().map(|(_, id)| id)).cloned().collect();
        let (was_gone, nothing): (Vec<bool>, _) =
            (draft.iter().map(|shape| shape.is_empty()).collect(), Shape::default());
        let mut defects =
            run.in_pool(|| topology::stitch(draft, tiers, rules).map_err(|fault| cannot_stitch(fault, &ids)))?;
        defects.retain(|defect| defect.kind != DefectKind::WideGap);
        let before = |place: usize| {
            if was_gone[place] {
                &nothing
            } else {
                patch.shapes.get(place).unwrap_or_else(|| &fillers[place - patch.shapes.len()].0)
            }
        };
        advance(draft.len() as u64);
        log.add_all(mending_issues(defects, &ids, draft, before), run)
    }

    fn report_moved_land(&self, shapes: &[&Shape], numbers: &[Option<usize>], tolerance: f64) -> Result<()> {
        let Self { patch, holes: Some(holes), log, run, .. } = self else { return Ok(()) };
        let holes: Vec<Indexed> = holes.iter().map(Indexed::of).collect();
        let holes: Vec<&Indexed> = holes.iter().collect();
        let holes = IndexedSet::new(&holes);
        let issues = run.map_all(0..patch.rows.len(), |place| {
            let (before, after) = (&patch.shapes[place], shapes[place]);
            let Some(number) = numbers[patch.rows[place]].filter(|_| !after.is_empty() && after.xy != before.xy) else {
                return Ok(Vec::new());
            };
            let [lost, gained] = land::moved(before, after, &holes, tolerance)?;
            let lost = lost.into_iter().map(|piece| {
                (IssueKind::LandLost, "this land of it is outside its overlay feature, or went to another", piece)
            });
            let gained = gained
                .into_iter()
                .map(|piece| (IssueKind::LandGained, "this land of the overlay feature was nearest to it", piece));
            let issue = |(kind, reason, piece)| {
                patch.ids[place].issue(kind, reason, Some(&piece)).within(Some(self.overlay.fid(number)))
            };
            Ok(lost.chain(gained).map(issue).collect())
        })?;
        log.add_all(issues.into_iter().flatten().collect(), run)
    }
}

fn has_same_edges(before: &Shape, after: &Shape) -> bool {
    Boundary::joined(vec![Boundary::of(&[before], |at| at), Boundary::of(&[after], |at| at).reversed()])
        .lines
        .is_empty()
}
