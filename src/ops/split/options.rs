//! The options of `split`.

use crate::options::{Measures, Part, Source};

/// What `split` returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extract {
    /// The faces of polygons and the arcs of lines, a row for each.
    #[default]
    Pieces,
    /// The points where a feature meets the blade, as one row.
    Points,
}

/// How to split.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SplitOptions {
    /// The lines, polygon rings or points that cut.
    pub blade: Source,
    /// What to return.
    pub extract: Extract,
    /// How near a line must pass a point blade to be cut there, in the input's units.
    pub tolerance: f64,
    /// The same in metres on the ground, which then counts instead.
    pub tolerance_metres: Option<f64>,
    /// Columns that follow the size of each piece.
    pub measures: Measures,
    /// Read only this share of the input, and write it into the output folder.
    pub part: Option<Part>,
}

impl SplitOptions {
    /// Pieces, cut by `blade`.
    pub fn new(blade: Source) -> Self {
        Self { blade, ..Self::default() }
    }
}
