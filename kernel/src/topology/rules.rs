//! How a layer is to be made a coverage.

use std::borrow::Cow;

use super::linework::Label;
use crate::{Metric, Shape, Tolerance, measure, parallel};

/// Which of the features that overlap keeps the land. A tie goes to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OverlapRule {
    /// One that lies more than half within another, as an enclave does; and otherwise as `LongestBorder`.
    #[default]
    Auto,
    /// The one whose undisputed land has the longest border with it.
    LongestBorder,
    /// The one of the greatest area.
    Largest,
    /// The one of the least area.
    Smallest,
    /// The one that comes first in the input.
    First,
}

/// A feature gives way to any of an earlier tier, whatever the rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Its shape does not change at all.
    Fixed,
    Main,
    Second,
    Third,
}

impl Tier {
    pub fn of(is_fixed: bool) -> Self {
        if is_fixed { Self::Fixed } else { Self::Main }
    }
}

/// How features rank when they overlap.
pub struct Ranks<'a> {
    pub rule: OverlapRule,
    pub geodesy: Option<&'a dyn Metric>,
    /// In the plane.
    pub areas: Vec<f64>,
    /// What the rule compares, if it goes by area.
    pub sizes: Vec<f64>,
    /// Empty if all are `Main`.
    pub tiers: &'a [Tier],
}

impl<'a> Ranks<'a> {
    pub fn new(shapes: &[Cow<Shape>], tiers: &'a [Tier], rules: &StitchRules<'a>) -> Self {
        let (rule, geodesy) = (rules.overlaps, rules.geodesy);
        let size = |shape: &Cow<Shape>| geodesy.map_or_else(|| measure::area(shape), |geodesy| geodesy.area_of(shape));
        let by_area = matches!(rule, OverlapRule::Largest | OverlapRule::Smallest);
        let sizes = if by_area { shapes.iter().map(size).collect() } else { Vec::new() };
        Self { rule, geodesy, areas: parallel::map_each(shapes, 256, |shape| measure::area(shape)), sizes, tiers }
    }

    pub fn tier(&self, label: Label) -> Tier {
        self.tiers.get(label as usize).copied().unwrap_or(Tier::Main)
    }
}

#[derive(Clone, Copy)]
pub struct StitchRules<'a> {
    pub snap: Tolerance<'a>,
    /// Enclosed gaps up to this wide are closed.
    pub gap_width: Tolerance<'a>,
    /// Whether a gap within one feature stays open all the same.
    pub keeps_lakes: bool,
    /// What says which feature is nearest or largest, or has the longest border, if not the plane.
    pub geodesy: Option<&'a dyn Metric>,
    pub overlaps: OverlapRule,
    /// What is no wider than this is mended without being reported.
    pub tolerance: f64,
}
