//! The options of `overlay`.

use crate::crs::Distance;
use crate::options::{Measures, Part, Source};

/// Which pieces an overlay gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum How {
    /// What each pair of features has in common.
    #[default]
    Intersection,
    /// That, and what is left of each input feature.
    Identity,
    /// Only what is left of each input feature.
    Difference,
    /// What pairs have in common, and what is left of the features of both layers.
    Union,
    /// What is left of the features of both layers.
    SymmetricDifference,
}

impl How {
    pub(crate) fn has_pairs(self) -> bool {
        matches!(self, Self::Intersection | Self::Identity | Self::Union)
    }

    pub(crate) fn has_overlay_rests(self) -> bool {
        matches!(self, Self::Union | Self::SymmetricDifference)
    }
}

/// How to overlay.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OverlayOptions {
    /// The polygons to set over the input.
    pub overlay: Source,
    /// Which pieces to give.
    pub how: How,
    /// Columns that follow the size of each piece. Shared columns may be of either layer.
    pub measures: Measures,
    /// Give each thinner piece of a polygon to the neighbouring piece of that feature.
    pub min_width: Option<Distance>,
    /// Read only this share of the input, and write it to a file in the output folder.
    pub part: Option<Part>,
}

impl OverlayOptions {
    /// The intersection with `overlay`.
    pub fn new(overlay: Source) -> Self {
        Self { overlay, how: How::default(), measures: Measures::default(), min_width: None, part: None }
    }
}
