//! One issue, and the tally of some features.

use std::sync::Arc;

use ogrcut_kernel::{Rect, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IssueKind {
    ClipEmpty,
    Unassigned,
    DetachedPart,
    MicroPolygon,
    CodeMismatch,
    CodeFallback,
    InvalidGeometry,
    InvalidOverlay,
    NoGeometry,
    Overlap,
    Gap,
    UnmatchedEdge,
    Absorbed,
    AreaChange,
    EmptyOverlay,
    Passthrough,
    GapFill,
    BladeUnused,
    Duplicate,
    LandGained,
    LandLost,
    Spike,
    EmptyBuffer,
    Unmatched,
    SharedCell,
}

impl IssueKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClipEmpty => "clip-empty",
            Self::Unassigned => "unassigned",
            Self::DetachedPart => "detached-part",
            Self::MicroPolygon => "micro-polygon",
            Self::CodeMismatch => "code-mismatch",
            Self::CodeFallback => "code-fallback",
            Self::InvalidGeometry => "invalid-geometry",
            Self::InvalidOverlay => "invalid-overlay",
            Self::NoGeometry => "no-geometry",
            Self::Overlap => "overlap",
            Self::Gap => "gap",
            Self::UnmatchedEdge => "unmatched-edge",
            Self::Absorbed => "absorbed",
            Self::AreaChange => "area-change",
            Self::EmptyOverlay => "empty-overlay",
            Self::Passthrough => "passthrough",
            Self::GapFill => "gap-fill",
            Self::BladeUnused => "blade-unused",
            Self::Duplicate => "duplicate",
            Self::LandGained => "land-gained",
            Self::LandLost => "land-lost",
            Self::Spike => "spike",
            Self::EmptyBuffer => "empty-buffer",
            Self::Unmatched => "unmatched",
            Self::SharedCell => "shared-cell",
        }
    }
}

/// One row of the issues layer. Its shape is in the input's CRS.
#[derive(Clone)]
pub struct Issue {
    pub kind: IssueKind,
    pub unit_a: Option<i64>,
    pub unit_b: Option<i64>,
    pub overlay_fid: Option<i64>,
    pub reason: String,
    pub fixed: bool,
    /// The share by which an area has grown.
    pub change_ratio: Option<f64>,
    pub source_file: Arc<str>,
    /// The inputs that `unit_a` and `unit_b` are features of, if any.
    pub inputs: [Option<Arc<str>>; 2],
    pub shape: Option<Shape>,
}

impl Issue {
    /// About feature `fid` of an input, and not fixed.
    pub fn new(
        kind: IssueKind,
        source_file: &Arc<str>,
        fid: i64,
        reason: impl Into<String>,
        shape: Option<&Shape>,
    ) -> Self {
        Self {
            kind,
            unit_a: Some(fid),
            unit_b: None,
            overlay_fid: None,
            reason: reason.into(),
            fixed: false,
            change_ratio: None,
            source_file: source_file.clone(),
            inputs: [Some(source_file.clone()), None],
            shape: shape.cloned(),
        }
    }

    /// The same, with the file and FID of any second feature that it concerns.
    pub fn beside(self, other: Option<(&Arc<str>, i64)>) -> Self {
        let [own, _] = self.inputs;
        Self { unit_b: other.map(|other| other.1), inputs: [own, other.map(|other| other.0.clone())], ..self }
    }

    /// The same, in the overlay feature of that FID.
    pub fn within(self, overlay_fid: Option<i64>) -> Self {
        Self { overlay_fid, ..self }
    }

    /// The same, about an overlay feature of that id.
    pub fn of_overlay(self) -> Self {
        Self { unit_a: None, overlay_fid: self.unit_a, inputs: [None, None], ..self }
    }
}

/// What became of some input features.
#[derive(Default)]
pub struct Tally {
    pub rows_in: u64,
    pub cut: u64,
    pub dropped: u64,
    pub repaired: u64,
    pub extent: Rect,
    pub issues: Vec<Issue>,
}
