//! The options of `split`.

use crate::crs::Distance;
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
    /// The lines, polygon rings or points that cut. With a `max_length` there may be none: one with no name.
    pub blade: Source,
    /// What to return.
    pub extract: Extract,
    /// How near a line must pass a point of the blade, or the end of one of its lines, to be cut there.
    pub tolerance: Distance,
    /// A point cuts only its nearest line. The input is then read twice.
    pub nearest: bool,
    /// Cut lines every this far along them, after the blade has cut. Metres are true on the ground.
    pub max_length: Option<Distance>,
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
