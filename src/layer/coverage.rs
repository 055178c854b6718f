//! What the commands that make a coverage share: the user's rules for snapping, gaps and overlaps, checked against the
//! CRS; and the issue that each defect becomes.

use std::borrow::Cow;
use std::collections::HashSet;

use super::FeatureId;
use crate::crs::{Crs, Distance, Geodesy};
use crate::error::{Error, Result, explained, listed};
use crate::flag::{FIXED, GAP_WIDTH, SNAP};
use crate::issues::{Issue, IssueKind};
use crate::options::Source;
use ogrcut_kernel::topology::{Defect, DefectKind, OverlapRule, StitchRules};
use ogrcut_kernel::{GeometryError, Shape};

/// How a layer is made a coverage: one with no overlaps, whose neighbours have the same vertices along what they share.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CoverageRules {
    /// A vertex of an unmatched edge meets another feature that is this near. By default 1.1 mm, or 1e-8 degrees.
    pub snap: Option<Distance>,
    /// Enclosed gaps up to this wide are closed. By default 1.1 mm or 1e-8 degrees, and in [`crate::fit`] all of the input's.
    pub gap_width: Option<Distance>,
    /// Who keeps an overlap.
    pub overlaps: OverlapRule,
    /// Features that follow the input's, and whose shape does not change. The others give way to them.
    pub fixed: Option<Source>,
    /// Where nearness is measured, when empty land goes to the nearest feature.
    pub nearness: Nearness,
}

/// Where it is measured which feature is nearest or largest, or has the longest border.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nearness {
    /// On the ellipsoid, across 180° and over the poles; or in the plane, for a layer that is not on the Earth.
    #[default]
    Ground,
    /// In the plane of the layer's coordinates.
    Plane,
}

/// [`CoverageRules`] that are known to make sense in one CRS.
#[derive(Clone)]
pub struct CheckedRules {
    pub geodesy: Geodesy,
    pub snap: Distance,
    pub gap_width: Option<Distance>,
    overlaps: OverlapRule,
    nearness: Nearness,
    pub tolerance: f64,
}

impl CoverageRules {
    pub(crate) fn checked(&self, crs: Option<&Crs>) -> Result<CheckedRules> {
        let tolerance = Crs::tolerance(crs);
        Ok(CheckedRules {
            geodesy: Geodesy::of(crs),
            snap: checked_snap(self.snap, crs)?.unwrap_or(Distance::Units(tolerance)),
            gap_width: self.gap_width.map(|width| width.checked(GAP_WIDTH, crs)).transpose()?,
            overlaps: self.overlaps,
            nearness: self.nearness,
            tolerance,
        })
    }
}

pub fn checked_snap(snap: Option<Distance>, crs: Option<&Crs>) -> Result<Option<Distance>> {
    if snap.is_some_and(|snap| snap.number().is_infinite()) {
        return Err(Error::usage(format!("{SNAP} must be finite")));
    }
    snap.map(|snap| snap.checked(SNAP, crs)).transpose()
}

impl CheckedRules {
    /// Whether nearness is measured on the ground.
    pub fn is_geodesic(&self) -> bool {
        self.nearness == Nearness::Ground && self.geodesy.is_earth()
    }

    pub fn for_kernel(&self) -> StitchRules<'_> {
        StitchRules {
            snap: self.geodesy.tolerance(self.snap),
            gap_width: self.geodesy.tolerance(self.gap_width.unwrap_or(Distance::Units(self.tolerance))),
            keeps_lakes: false,
            geodesy: self.is_geodesic().then_some(&self.geodesy),
            overlaps: self.overlaps,
            tolerance: self.tolerance,
        }
    }
}

/// The error of a stitch of the features `ids`.
pub fn cannot_stitch(fault: GeometryError, ids: &[FeatureId]) -> Error {
    match fault {
        GeometryError::FixedOverlap([a, b]) => Error::feature(
            &ids[a].source_file,
            ids[a].fid,
            format!("it overlaps feature {}, and both are {FIXED}; stitch that layer by itself first", ids[b].fid),
        ),
        _ => Error::step(explained(format!("cannot stitch: {fault}; try ogrcut stitch with another {SNAP}"), fault)),
    }
}

/// The issues of the `defects` that were mended among the features `ids`, and of those that nothing is left of.
pub fn mending_issues<'a>(
    defects: Vec<Defect>,
    ids: &[FeatureId],
    after: &[Cow<Shape>],
    before: impl Fn(usize) -> &'a Shape,
) -> Vec<Issue> {
    let duplicates = defects.iter().filter(|defect| defect.kind == DefectKind::Duplicate);
    let duplicates: HashSet<usize> = duplicates.map(|defect| defect.features[0]).collect();
    let absorbed =
        (0..ids.len()).filter(|at| after[*at].is_empty() && !before(*at).is_empty() && !duplicates.contains(at));
    let mended = defects.into_iter().map(|defect| Handling::Mended.issue(defect, ids));
    mended.chain(absorbed.map(|at| ids[at].absorbed(before(at)))).collect()
}

impl FeatureId {
    pub fn absorbed(&self, before: &Shape) -> Issue {
        let reason = "dropped: other features keep all of its land, or it is thinner than --snap";
        self.issue(IssueKind::Absorbed, reason, Some(before))
    }
}

/// What was done about the defects of a layer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handling {
    Mended,
    Checked,
}

impl Handling {
    /// The issue of a defect among the features `ids`.
    pub fn issue(self, defect: Defect, ids: &[FeatureId]) -> Issue {
        let concerned: Vec<&FeatureId> = defect.features.iter().map(|&at| &ids[at]).collect();
        let is_one_file = concerned.iter().all(|id| id.source_file == concerned[0].source_file);
        let name = |id: &&FeatureId| {
            if is_one_file { id.fid.to_string() } else { format!("{} of {}", id.fid, id.source_file) }
        };
        let (first, all) = (name(&concerned[0]), listed(concerned.iter().map(name)));
        let (kind, reason) = match (defect.kind, self) {
            (DefectKind::Overlap, Handling::Mended) => {
                (IssueKind::Overlap, format!("features {all} overlapped, and {first} keeps it"))
            }
            (DefectKind::Overlap, Handling::Checked) => (IssueKind::Overlap, format!("features {all} overlap")),
            (DefectKind::Duplicate, _) => {
                (IssueKind::Duplicate, format!("dropped: it is nearly the same land as {}", name(&concerned[1])))
            }
            (DefectKind::SharedGap, _) => (IssueKind::Gap, format!("closed: shared out among {all}")),
            (DefectKind::NarrowGap, Handling::Mended) => (IssueKind::Gap, format!("closed: given to {first}")),
            (DefectKind::NarrowGap, Handling::Checked) => (IssueKind::Gap, "no wider than --gap-width".into()),
            (DefectKind::OpenGap, Handling::Mended) => {
                (IssueKind::Gap, format!("closed: it was open to the outside, and is given to {first}"))
            }
            (DefectKind::OpenGap, Handling::Checked) => {
                (IssueKind::Gap, "no wider than --gap-width, and open to the outside".into())
            }
            (DefectKind::WideGap, _) => (IssueKind::Gap, "left open: wider than --gap-width".into()),
            (DefectKind::UnmatchedEdge, _) => {
                (IssueKind::UnmatchedEdge, format!("features {all} meet here, but not vertex for vertex"))
            }
        };
        Issue {
            fixed: self == Handling::Mended && defect.kind != DefectKind::WideGap,
            shape: Some(defect.shape),
            ..concerned[0].issue(kind, reason, None).beside(concerned.get(1).map(|id| (&id.source_file, id.fid)))
        }
    }
}
