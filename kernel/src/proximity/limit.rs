//! How far a search in space still looks, and the measure of true distances behind that.

use super::tree::SpaceBox;
use crate::space::Xyz;

/// Turns chords into true distances.
pub trait Gauge {
    /// The true distance between two places. It may be infinity if it is over `limit`.
    fn distance(&self, a: Xyz, b: Xyz, limit: f64) -> f64;

    /// No two places that are that `distance` apart have a longer chord.
    fn longest_chord(&self, distance: f64) -> f64;

    /// Whether all places of one of two `boxes` are sure to be over that `distance` from all of the other. It need only
    /// tell where the longest chord is a loose bound.
    fn are_farther(&self, _boxes: impl FnOnce() -> [SpaceBox; 2], _distance: f64) -> bool {
        false
    }
}

/// A true distance, and the longest chord that can be within it.
pub struct Limit<'a, G> {
    pub(super) gauge: &'a G,
    pub(super) distance: f64,
    pub(super) chord: f64,
}

impl<'a, G: Gauge> Limit<'a, G> {
    #[inline]
    pub fn new(gauge: &'a G, distance: f64) -> Self {
        Self { gauge, distance, chord: gauge.longest_chord(distance) }
    }

    #[inline]
    pub fn distance(&self) -> f64 {
        self.distance
    }

    #[inline]
    pub fn lower_to(&mut self, distance: f64) {
        *self = Self::new(self.gauge, distance);
    }

    #[inline]
    pub(super) fn rules_out(&self, boxes: impl FnOnce() -> [SpaceBox; 2]) -> bool {
        self.gauge.are_farther(boxes, self.distance)
    }
}

/// Chords as they are.
pub struct Flat;

impl Gauge for Flat {
    fn distance(&self, a: Xyz, b: Xyz, _: f64) -> f64 {
        crate::space::distance(a, b)
    }

    fn longest_chord(&self, distance: f64) -> f64 {
        distance
    }
}
