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
    /// What the issues of the kind of that `name` are, for a reader who does not know the tool.
    pub fn meaning(name: &str) -> &'static str {
        const MEANINGS: [(IssueKind, &str); 25] = [
            (IssueKind::ClipEmpty, "Features with no land inside the area that they belong to"),
            (IssueKind::Unassigned, "Features that lie in none of the areas"),
            (IssueKind::DetachedPart, "Small pieces that were cut off from the rest of their feature"),
            (IssueKind::MicroPolygon, "Very small pieces"),
            (IssueKind::CodeMismatch, "Features whose code and position point to different areas"),
            (IssueKind::CodeFallback, "Features that were placed by position, as their code did not help"),
            (IssueKind::InvalidGeometry, "Features whose outline was faulty"),
            (IssueKind::InvalidOverlay, "Faulty features in the second layer"),
            (IssueKind::NoGeometry, "Rows with no shape"),
            (IssueKind::Overlap, "Land that was in two features at once"),
            (IssueKind::Gap, "Land between features that was in none of them"),
            (IssueKind::UnmatchedEdge, "Borders that two neighbours drew differently"),
            (IssueKind::Absorbed, "Features or pieces that were merged into a neighbour, or were too thin to keep"),
            (IssueKind::AreaChange, "Features whose area changed by over a tenth"),
            (IssueKind::EmptyOverlay, "Areas that no feature fills"),
            (IssueKind::Passthrough, "Features outside every area, kept as they were"),
            (IssueKind::GapFill, "Areas that no feature fills, kept as rows of their own"),
            (IssueKind::BladeUnused, "Features of the second layer that cut nothing"),
            (IssueKind::Duplicate, "Features that were in the layer twice"),
            (IssueKind::LandGained, "Large pieces of land that a feature gained"),
            (IssueKind::LandLost, "Large pieces of land that a feature lost"),
            (IssueKind::Spike, "Spikes of no width"),
            (IssueKind::EmptyBuffer, "Features with no distance, or with nothing left once shrunk"),
            (IssueKind::Unmatched, "Keys that only one of the two layers has"),
            (IssueKind::SharedCell, "Points at the same place as another"),
        ];
        MEANINGS.iter().find(|(kind, _)| kind.name() == name).map_or("", |(_, meaning)| meaning)
    }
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
    /// The square metres that they gained and lost, if that is measured.
    pub land: Option<[f64; 2]>,
    pub extent: Rect,
    pub issues: Vec<Issue>,
}
