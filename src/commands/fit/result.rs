//! From clipped shapes to the fitted layer, and the issues that say what became of each feature.

use std::collections::HashSet;

use rayon::prelude::*;

use super::columns::FitColumns;
use super::frames::Frames;
use crate::crs::Geodesic;
use crate::error::{Context, Result};
use crate::geom::topology::{self, DefectKind, StitchRules};
use crate::geom::{Kind, Shape, measure};
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{FeatureId, Handling, IndexedLayer, Layer, restore};
use crate::ops::clip::Assignments;
use crate::ops::stitch::stitch_shapes;
use crate::runtime::Run;

/// A feature whose area changes by more than this share is reported.
const AREA_CHANGE: f64 = 0.1;
/// A frame whose features' areas fall short of its own by less than this share is full.
const ROUNDING: f64 = 1e-10;

/// What the earlier steps found.
pub struct Fitting<'a> {
    pub layer: &'a Layer,
    pub overlay: &'a IndexedLayer,
    pub assignments: &'a Assignments,
    pub frames: &'a Frames,
    /// For each row, whether the others of its group took all its land.
    pub is_absorbed: Vec<bool>,
    pub log: &'a IssueLog,
    pub run: &'a Run,
}

/// Where a row of the result comes from. Each kind gives way to those before it.
#[derive(Clone, Copy)]
enum Provenance {
    Fitted {
        row: usize,
        number: usize,
    },
    /// An input feature with no partner, as it came.
    Passthrough {
        row: usize,
    },
    /// An overlay feature with no partner.
    GapFill {
        number: usize,
    },
}

impl Provenance {
    fn tier(self) -> u8 {
        match self {
            Self::Fitted { .. } => 0,
            Self::Passthrough { .. } => 1,
            Self::GapFill { .. } => 2,
        }
    }

    fn input_row(self) -> Option<usize> {
        match self {
            Self::Fitted { row, .. } | Self::Passthrough { row } => Some(row),
            Self::GapFill { .. } => None,
        }
    }

    fn overlay_number(self) -> Option<usize> {
        match self {
            Self::Fitted { number, .. } | Self::GapFill { number } => Some(number),
            Self::Passthrough { .. } => None,
        }
    }
}

#[derive(Default)]
pub struct FittedRows {
    /// Flat, and empty for a row that stitching has absorbed.
    shapes: Vec<Shape>,
    ids: Vec<FeatureId>,
    provenances: Vec<Provenance>,
}

impl Fitting<'_> {
    /// The rows of the result, from the `clipped` shape of each input row. With `merges`, what has no partner is kept.
    pub fn rows(&self, clipped: Vec<Shape>, merges: bool) -> Result<FittedRows> {
        let mut rows = FittedRows::default();
        let mut issues = Vec::new();
        for (row, shape) in clipped.into_iter().enumerate() {
            let id = &self.layer.ids[row];
            let before = &self.layer.shapes[row];
            let number = self.assignments.of_row[row];
            let issue = match number {
                Some(number) if !shape.is_empty() => {
                    rows.push(shape, id, Provenance::Fitted { row, number });
                    continue;
                }
                _ if self.is_absorbed[row] => id.absorbed(before),
                _ if merges => {
                    rows.push(before.flat(), id, Provenance::Passthrough { row });
                    id.issue(
                        IssueKind::Passthrough,
                        "kept as it came: it has no place in an overlay feature",
                        Some(before),
                    )
                }
                Some(_) => id.issue(IssueKind::ClipEmpty, "nothing of it is within its overlay feature", Some(before)),
                None => id.issue(IssueKind::Unassigned, "it overlaps no overlay feature", Some(before)),
            };
            issues.push(Issue { overlay_fid: number.map(|number| self.overlay.fid(number)), ..issue });
        }

        let filled: HashSet<usize> =
            rows.provenances.iter().filter_map(|provenance| provenance.overlay_number()).collect();
        let is_reported =
            |number: &usize| !filled.contains(number) && (merges || self.assignments.overlapped.contains(number));
        let empty = Frames::take(self.overlay, (0..self.overlay.len()).filter(is_reported), None, self.run)?;
        for ((shape, id), number) in empty.layer.shapes.into_iter().zip(&empty.layer.ids).zip(empty.numbers) {
            if merges {
                issues.push(
                    id.issue(IssueKind::GapFill, "kept as a row of its own: no input feature fills it", Some(&shape))
                        .of_overlay(),
                );
                rows.push(shape, id, Provenance::GapFill { number });
            } else {
                let reason = "the input overlaps it, but each of those features belongs to another";
                issues.push(id.issue(IssueKind::EmptyOverlay, reason, Some(&shape)).of_overlay());
            }
        }
        self.log.add_all(issues, self.run)?;
        Ok(rows)
    }
}

impl FittedRows {
    fn push(&mut self, shape: Shape, id: &FeatureId, provenance: Provenance) {
        self.shapes.push(shape);
        self.ids.push(id.clone());
        self.provenances.push(provenance);
    }

    /// The gaps that stay open are the overlay's own, or are reported as its bare land.
    pub fn stitch(&mut self, fitting: &Fitting, rules: &StitchRules) -> Result<()> {
        let advance = fitting.run.stage("stitch", Some(self.shapes.len() as u64));
        let tiers: Vec<u8> = self.provenances.iter().map(|provenance| provenance.tier()).collect();
        let defects = stitch_shapes(&mut self.shapes, &tiers, rules, fitting.run)?.defects;
        let mended = defects.into_iter().filter(|defect| defect.kind != DefectKind::WideGap);
        let mut issues: Vec<Issue> = mended.map(|defect| defect.into_issue(&self.ids, Handling::Mended)).collect();
        for at in (0..self.shapes.len()).filter(|&at| self.shapes[at].is_empty()) {
            match self.provenances[at] {
                Provenance::GapFill { number } => {
                    issues.push(self.ids[at].absorbed(&fitting.overlay.get(number)?.shape).of_overlay())
                }
                Provenance::Fitted { row, .. } | Provenance::Passthrough { row } => {
                    issues.push(self.ids[at].absorbed(&fitting.layer.shapes[row]))
                }
            }
        }
        advance(self.shapes.len() as u64);
        fitting.log.add_all(issues, fitting.run)
    }

    pub fn report_area_changes(&self, fitting: &Fitting) -> Result<()> {
        let Fitting { layer, overlay, log, run, .. } = *fitting;
        let geodesic = Geodesic::new(layer.crs.as_ref());
        let issues = run.map_all(0..self.shapes.len(), |at| {
            let Provenance::Fitted { row, number } = self.provenances[at] else { return Ok(None) };
            let shapes = [&layer.shapes[row], &self.shapes[at]];
            let [before, after] = shapes.map(measure::area);
            // The plane is cheaper, and near enough to pass over most features.
            if after == 0.0 || (after / before - 1.0).abs() < AREA_CHANGE / 2.0 {
                return Ok(None);
            }
            let ([before, after], unit) = match shapes.map(|shape| geodesic.as_ref()?.size(shape, Kind::Polygon)) {
                [Some(before), Some(after)] => ([before, after], "m²"),
                _ => ([before, after], "square units"),
            };
            let change = after / before - 1.0;
            let decimals = (3.0 - before.min(after).log10().floor()).max(0.0) as usize;
            let reason = format!(
                "its area went from {before:.decimals$} to {after:.decimals$} {unit} ({:+.0}%)",
                100.0 * change
            );
            let issue = || Issue {
                overlay_fid: Some(overlay.fid(number)),
                ..self.ids[at].issue(IssueKind::AreaChange, reason, Some(shapes[1]))
            };
            Ok((change.abs() > AREA_CHANGE).then(issue))
        })?;
        log.add_all(issues.into_iter().flatten().collect(), run)
    }

    /// Reports the parts of the frames that no row covers.
    pub fn report_bare_land(&self, fitting: &Fitting, rules: &StitchRules) -> Result<()> {
        let Fitting { frames, log, run, .. } = *fitting;
        let mut filled = vec![0.0; frames.layer.len()];
        for (shape, provenance) in self.shapes.iter().zip(&self.provenances) {
            if let Some(frame) = provenance.overlay_number().and_then(|number| frames.find(number)) {
                filled[frame] += measure::area(shape);
            }
        }
        // Closing lakes adds land, which could hide what is missing elsewhere.
        let is_full = |(frame, filled): (&Shape, f64)| (filled / measure::area(frame) - 1.0).abs() < ROUNDING;
        if frames.layer.shapes.iter().zip(filled).all(is_full) {
            return Ok(());
        }
        let bare = run.in_pool(|| {
            topology::uncovered(&frames.layer.shapes, &self.shapes, rules.snap.max(rules.tolerance)).or_fail()
        })?;
        let issue = |(frame, shape): (usize, Shape)| {
            frames.layer.ids[frame]
                .issue(IssueKind::Gap, "no feature covers this part of the overlay feature", Some(&shape))
                .of_overlay()
        };
        log.add_all(bare.into_iter().map(issue).collect(), run)
    }

    /// Gives the rows their attributes, heights and winding, and counts them.
    pub fn into_layer(mut self, fitting: &Fitting, columns: &FitColumns) -> Result<Layer> {
        let Fitting { layer, overlay, run, .. } = *fitting;
        let is_changed = run.map_all(self.shapes.par_iter_mut().zip(&self.provenances), |(shape, provenance)| {
            let Some(before) = provenance.input_row().map(|row| &layer.shapes[row]).filter(|_| !shape.is_empty())
            else {
                return Ok(None);
            };
            if shape.xy == before.xy {
                shape.clone_from(before);
                return Ok(Some(false));
            }
            restore(shape, before);
            Ok(Some(true))
        })?;
        let mut summary = run.report.edit();
        summary.cut += is_changed.iter().filter(|is_changed| **is_changed == Some(true)).count() as u64;
        summary.dropped += (layer.len() - is_changed.iter().flatten().count()) as u64;

        let rows_by = |of: fn(Provenance) -> Option<usize>| {
            self.provenances.iter().map(|&provenance| Some(of(provenance)? as u32)).collect()
        };
        let attributes = columns.gather(
            &layer.attributes,
            &rows_by(Provenance::input_row),
            &overlay.attributes,
            &rows_by(Provenance::overlay_number),
        );
        let mut result =
            Layer { crs: layer.crs.clone(), shapes: self.shapes, ids: self.ids, attributes: attributes.or_fail()? };
        result.drop_empty()?;
        Ok(result)
    }
}
