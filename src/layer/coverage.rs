//! What the operations that make a coverage share: their rules, their issues, and giving outlines back their heights.

use rayon::prelude::*;

use super::{FeatureId, Layer};
use crate::crs::{Crs, Distance};
use crate::error::{Error, Result, listed};
use crate::geom::heights::Heights;
use crate::geom::topology::{Defect, DefectKind, OverlapRule, StitchRules};
use crate::geom::{Kind, Shape};
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::runtime::{Invalid, Report, Run};

/// How a layer is made a coverage: one with no overlaps, whose neighbours have the same vertices along what they share.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CoverageRules {
    /// A vertex of an unmatched edge meets another feature that is this near. By default 1.1 mm, or 1e-8 degrees.
    pub snap: Option<Distance>,
    /// Enclosed gaps up to this wide are closed, and all of them if it is infinite. The default is that of `snap`.
    pub gap_width: Option<Distance>,
    /// Who keeps an overlap.
    pub overlaps: OverlapRule,
}

impl CoverageRules {
    pub(crate) fn in_units(&self, crs: Option<&Crs>, report: &Report) -> Result<StitchRules> {
        let tolerance = Crs::tolerance(crs);
        let in_units = |distance: Option<Distance>, name| {
            distance.map_or(Ok(tolerance), |given| given.in_units(name, crs, report))
        };
        let snap = in_units(self.snap, "snap")?;
        if snap.is_infinite() {
            return Err(Error::usage("--snap must be finite"));
        }
        Ok(StitchRules { snap, gap_width: in_units(self.gap_width, "gap-width")?, overlaps: self.overlaps, tolerance })
    }
}

/// Leaves only the polygons of a layer, with an issue for each feature that has anything else.
pub fn keep_polygons(layer: &mut Layer, log: &IssueLog, run: &Run) -> Result<()> {
    let mut issues = Vec::new();
    for (shape, id) in layer.shapes.iter_mut().zip(&layer.ids) {
        let others = shape.select(shape.parts().filter(|&part| shape.kind(part) != Kind::Polygon));
        if others.is_empty() {
            continue;
        }
        *shape = shape.polygons();
        let problem = if shape.is_empty() { "it is not a polygon" } else { "some of its parts are not polygons" };
        if run.invalid == Invalid::Fail {
            return Err(Error::feature(
                &id.source_file,
                id.fid,
                format!("{problem}; remove it, or give --invalid skip"),
            ));
        }
        let outcome = if shape.is_empty() { "dropped" } else { "repaired" };
        let issue = id.issue(IssueKind::InvalidGeometry, format!("{outcome}: {problem}"), Some(&others));
        issues.push(Issue { fixed: !shape.is_empty(), ..issue });
    }
    let repaired = issues.iter().filter(|issue| issue.fixed).count() as u64;
    let dropped = issues.len() as u64 - repaired;
    log.record(log.measure(Tally { issues, repaired, dropped, ..Tally::default() })?)?;
    layer.drop_empty()
}

/// Gives a new, flat outline the winding of the feature that it was, and the Z and M of that feature's nearest edges.
pub fn restore(outline: &mut Shape, before: &Shape) {
    outline.orient_like(before);
    Heights::restore_from_edges(before, outline);
}

/// Ends an operation that has changed some shapes of a layer, which were `before`. Features with nothing left are
/// reported and removed.
pub fn settle_outlines(
    layer: &mut Layer,
    before: &[Shape],
    is_changed: &[bool],
    log: &IssueLog,
    run: &Run,
) -> Result<()> {
    let mut tally = Tally::default();
    for (at, shape) in layer.shapes.iter().enumerate().filter(|&(at, _)| is_changed[at]) {
        if shape.is_empty() {
            tally.dropped += 1;
            tally.issues.push(layer.ids[at].absorbed(&before[at]));
        } else {
            tally.cut += 1;
        }
    }
    let changed = layer.shapes.par_iter_mut().zip(before).zip(is_changed).filter(|(_, is_changed)| **is_changed);
    run.map_all(changed, |((outline, before), _)| {
        restore(outline, before);
        Ok(())
    })?;
    log.record(log.measure(tally)?)?;
    layer.drop_empty()
}

impl FeatureId {
    pub fn absorbed(&self, before: &Shape) -> Issue {
        self.issue(
            IssueKind::Absorbed,
            "dropped: other features keep all of its land, or it is thinner than --snap",
            Some(before),
        )
    }
}

/// What was done about the defects of a layer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handling {
    Mended,
    Checked,
}

impl Defect {
    /// The issue of a defect among the features `ids`.
    pub fn into_issue(self, ids: &[FeatureId], handling: Handling) -> Issue {
        let fids: Vec<i64> = self.features.iter().map(|&at| ids[at].fid).collect();
        let all = listed(&fids);
        let (kind, reason) = match (self.kind, handling) {
            (DefectKind::Overlap, Handling::Mended) => {
                (IssueKind::Overlap, format!("features {all} overlapped, and {} keeps it", fids[0]))
            }
            (DefectKind::Overlap, Handling::Checked) => (IssueKind::Overlap, format!("features {all} overlap")),
            (DefectKind::NarrowGap, Handling::Mended) if fids.len() > 2 => {
                (IssueKind::Gap, format!("closed: shared out among {all}"))
            }
            (DefectKind::NarrowGap, Handling::Mended) => (IssueKind::Gap, format!("closed: given to {}", fids[0])),
            (DefectKind::NarrowGap, Handling::Checked) => (IssueKind::Gap, "no wider than --gap-width".into()),
            (DefectKind::WideGap, _) => (IssueKind::Gap, "left open: wider than --gap-width".into()),
            (DefectKind::UnmatchedEdge, _) => {
                (IssueKind::UnmatchedEdge, format!("features {all} meet here, but not vertex for vertex"))
            }
        };
        let fixed = handling == Handling::Mended && self.kind != DefectKind::WideGap;
        Issue {
            unit_b: fids.get(1).copied(),
            inputs: [0, 1].map(|unit| self.features.get(unit).map(|&at| ids[at].source_file.clone())),
            fixed,
            shape: Some(self.shape),
            ..ids[self.features[0]].issue(kind, reason, None)
        }
    }
}
