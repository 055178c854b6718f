//! Bounding boxes.

use std::fmt;

/// A position in the plane.
pub type Xy = [f64; 2];

/// A closed axis-aligned box. The empty box meets nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub min: Xy,
    pub max: Xy,
}

// Plain comparisons compile to one instruction each; `f64::min` also handles NaN and does not.
#[inline]
fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline]
fn most(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Rect {
    pub const EMPTY: Self = Self { min: [f64::INFINITY; 2], max: [f64::NEG_INFINITY; 2] };

    /// From xmin, ymin, xmax, ymax.
    pub fn from_sides([xmin, ymin, xmax, ymax]: [f64; 4]) -> Self {
        Self { min: [xmin, ymin], max: [xmax, ymax] }
    }

    pub fn sides(&self) -> [f64; 4] {
        [self.min[0], self.min[1], self.max[0], self.max[1]]
    }

    #[inline]
    pub fn at(point: Xy) -> Self {
        Self { min: point, max: point }
    }

    #[inline]
    pub fn spanning(a: Xy, b: Xy) -> Self {
        Self::at(a).union(&Self::at(b))
    }

    #[inline]
    pub fn around(points: &[Xy]) -> Self {
        // Each comparison waits for the one before it, so two boxes grow side by side.
        let (pairs, odd) = points.as_chunks::<2>();
        let first = odd.first().map_or(Self::EMPTY, |&point| Self::EMPTY.union(&Self::at(point)));
        let grow = |[a, b]: [Self; 2], &[p, q]: &[Xy; 2]| [a.union(&Self::at(p)), b.union(&Self::at(q))];
        let [a, b] = pairs.iter().fold([first, Self::EMPTY], grow);
        a.union(&b)
    }

    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            min: [least(self.min[0], other.min[0]), least(self.min[1], other.min[1])],
            max: [most(self.max[0], other.max[0]), most(self.max[1], other.max[1])],
        }
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        (self.min[0] <= other.max[0])
            & (other.min[0] <= self.max[0])
            & (self.min[1] <= other.max[1])
            & (other.min[1] <= self.max[1])
    }

    #[inline]
    pub fn holds(&self, point: Xy) -> bool {
        self.meets(&Self::at(point))
    }

    /// Whether `point` is inside, and not on the edge of the box.
    pub fn strictly_holds(&self, [x, y]: Xy) -> bool {
        self.min[0] < x && x < self.max[0] && self.min[1] < y && y < self.max[1]
    }

    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        self.holds(other.min) && self.holds(other.max)
    }

    /// The point of the box nearest to `point`.
    #[inline]
    pub fn clamp(&self, point: Xy) -> Xy {
        [least(most(point[0], self.min[0]), self.max[0]), least(most(point[1], self.min[1]), self.max[1])]
    }

    #[inline]
    pub fn grown(&self, margin: f64) -> Self {
        Self { min: [self.min[0] - margin, self.min[1] - margin], max: [self.max[0] + margin, self.max[1] + margin] }
    }

    /// Moved along x.
    pub fn shifted(&self, by: f64) -> Self {
        Self { min: [self.min[0] + by, self.min[1]], max: [self.max[0] + by, self.max[1]] }
    }

    pub fn is_empty(&self) -> bool {
        self.min[0] > self.max[0]
    }

    pub fn width(&self) -> f64 {
        self.max[0] - self.min[0]
    }

    pub fn height(&self) -> f64 {
        self.max[1] - self.min[1]
    }

    pub fn longest_side(&self) -> f64 {
        most(self.width(), self.height())
    }

    pub fn centre(&self) -> Xy {
        [0, 1].map(|axis| (self.min[axis] + self.max[axis]) / 2.0)
    }

    /// Counter-clockwise from the lower left.
    pub fn corners(&self) -> [Xy; 4] {
        [self.min, [self.max[0], self.min[1]], self.max, [self.min[0], self.max[1]]]
    }

    /// A few units in the last place of the box's coordinates: the size of rounding error here.
    #[inline]
    pub fn rounding(&self) -> f64 {
        4.0 * f64::EPSILON * self.sides().iter().fold(0.0, |size, side| most(size, side.abs()))
    }
}

impl Default for Rect {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() {
            return out.write_str("nothing");
        }
        let [xmin, ymin, xmax, ymax] = self.sides().map(|side| (side * 1e6).round() / 1e6);
        write!(out, "({xmin}, {ymin}) to ({xmax}, {ymax})")
    }
}
