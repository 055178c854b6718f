//! Every tolerance of the kernel, with its reason.
//!
//! Most are multiples of [`super::Rect::rounding`]: a few units in the last place of the coordinates at hand.

use super::Rect;

/// A new vertex is off by a rounding error or two, and a few steps may each add theirs. What is no wider than this many
/// is of our own making: a hairline.
const HAIRLINE: f64 = 16.0;

/// The middle of a stretch of line that is within this many of an edge is on it. The stretch then stays within a hairline
/// of that edge from end to end.
pub const ALONG: f64 = 1.0;

/// How often noding may double the distance within which positions count as one. No vertex moves by more than two to this
/// power, times rounding: about a billionth of its coordinates. Edges that still clash then fail the run.
pub const MAX_DOUBLINGS: u32 = 20;

/// Sizes or lengths within this share of each other are a tie, which the order of the features settles.
pub const TIE: f64 = 1e-7;

/// Pieces whose sizes add up to within this share of their whole are all of it.
pub const ADDS_UP: f64 = 1e-9;

/// The share of a cell by which a piece's area may differ from the area that the sweep found for it.
pub const CELL_AREA: f64 = 1e-6;

/// A coordinate within this many cells of a grid line is on it, since a grid's origin and step are decimals that were rounded.
pub const ON_GRID_LINE: f64 = 1e-9;

/// A gap is shared among its neighbours to within this share of its width, which no map shows.
pub const GAP_PRECISION: f64 = 0.01;

/// Borders this near each other are one unless `--snap` says otherwise. Both are about a millimetre, which is finer than any
/// survey and coarser than the rounding of any format that keeps eight decimals.
pub const TOUCHING_DEGREES: f64 = 1e-8;
pub const TOUCHING_METRES: f64 = 0.0011;

impl Rect {
    /// The greatest width of what only rounding has made, within this box.
    #[inline]
    pub fn hairline(&self) -> f64 {
        HAIRLINE * self.rounding()
    }
}

/// An inscribed circle is within this share of the largest.
pub const CIRCLE_PRECISION: f64 = 1e-3;

/// Sides that are apart by up to this many times the touching distance, so about a metre, were most likely meant to match, if they
/// run along each other for the next many times as far.
pub const NEAR_MISS: f64 = 1000.0;
pub const NEAR_MISS_LENGTH: f64 = 100.0;

/// A spike is at least this many times as long as it is wide.
pub const SPIKE_LENGTH: f64 = 20.0;
