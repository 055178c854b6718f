//! Distances on the ground, for code that works in the plane. A `Metric` gives the local scale of a CRS, and a
//! `Tolerance` is a distance that is measured by one, or else in the plane.

use super::{Rect, Shape, Xy, inscribed, segment};

/// What a step along x, and one along y, come to on a plane in metres that is true at one place.
#[derive(Clone, Copy)]
pub struct Scale(pub [Xy; 2]);

impl Scale {
    pub const ONE: Self = Self([[1.0, 0.0], [0.0, 1.0]]);

    pub fn inverse(&self) -> Self {
        let [[a, b], [c, d]] = self.0;
        Self([[d, -b], [-c, a]].map(|step| step.map(|part| part / (a * d - b * c))))
    }

    #[inline]
    pub fn apply(&self, [x, y]: Xy) -> Xy {
        let [per_x, per_y] = self.0;
        [x * per_x[0] + y * per_y[0], x * per_x[1] + y * per_y[1]]
    }

    /// The metres of a step.
    #[inline]
    pub fn length(&self, step: Xy) -> f64 {
        segment::distance(self.apply(step), [0.0; 2])
    }

    /// The square metres of a square unit.
    #[inline]
    pub fn area(&self) -> f64 {
        let [per_x, per_y] = self.0;
        (per_x[0] * per_y[1] - per_x[1] * per_y[0]).abs()
    }

    #[inline]
    pub fn is_like(&self, other: &Self) -> bool {
        self.is_within(1e-3, other)
    }

    /// Whether it differs from another by no more than that `share`.
    #[inline]
    pub fn is_within(&self, share: f64, other: &Self) -> bool {
        (0..2).all(|axis| {
            segment::distance_squared(self.0[axis], other.0[axis])
                <= share * share * segment::dot(other.0[axis], other.0[axis])
        })
    }

    /// The least and the greatest metres of a step of one unit, in any direction.
    pub fn extremes(&self) -> [f64; 2] {
        let squares: f64 = self.0.iter().map(|&step| segment::dot(step, step)).sum();
        let [sum, difference] = [2.0, -2.0].map(|twice| (squares + twice * self.area()).max(0.0).sqrt());
        [(sum - difference) / 2.0, (sum + difference) / 2.0]
    }
}

/// Knows the scale of a CRS from place to place.
pub trait Metric: Sync {
    /// `None` off the globe.
    fn scale_at(&self, point: Xy) -> Option<Scale>;

    /// The length of a path; in the plane, if it is off the globe.
    fn length_along(&self, path: &[Xy]) -> f64;

    /// The area of a shape's polygons; in the plane, if they are off the globe.
    fn area_of(&self, shape: &Shape) -> f64;

    /// The one scale that does for a whole box, if it varies there by under a thousandth.
    fn even_scale(&self, bounds: &Rect) -> Option<Scale> {
        let middle = self.scale_at(bounds.centre())?;
        [bounds.min, bounds.max]
            .into_iter()
            .all(|corner| self.scale_at(corner).is_some_and(|own| own.is_like(&middle)))
            .then_some(middle)
    }

    /// The scale at the middle of a box, if by it no distance within the box is off by more than that many metres.
    fn scale_true_to(&self, metres: f64, bounds: &Rect) -> Option<Scale> {
        /// For the directions and places that are not sampled.
        const SPARE: f64 = 2.0;
        let middle = self.even_scale(bounds)?;
        let span = middle.extremes()[1] * segment::distance(bounds.min, bounds.max);
        let is_alike = |own: Scale| {
            let error = |step| (own.length(step) / middle.length(step) - 1.0).abs();
            [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, -1.0]]
                .into_iter()
                .all(|step| SPARE * span * error(step) <= metres)
        };
        bounds.corners().into_iter().all(|corner| self.scale_at(corner).is_some_and(is_alike)).then_some(middle)
    }

    /// A flat copy of a shape on a plane in metres that is true at its middle.
    fn in_local_metres(&self, shape: &Shape) -> Option<Shape> {
        let centre = shape.bounds().centre();
        let scale = self.scale_at(centre)?;
        let mut local = shape.flat();
        for vertex in &mut local.xy {
            *vertex = scale.apply(segment::step(centre, *vertex));
        }
        Some(local)
    }
}

/// A distance within which things meet. It is in metres if there is a metric, and otherwise in the plane's units.
#[derive(Clone, Copy)]
pub struct Tolerance<'a> {
    pub distance: f64,
    pub metric: Option<&'a dyn Metric>,
}

impl Tolerance<'_> {
    /// Only what differs by rounding meets.
    pub const NONE: Self = Self::in_plane(0.0);

    pub const fn in_plane(distance: f64) -> Self {
        Self { distance, metric: None }
    }

    /// How far it can go in the plane, from anywhere in a box. That is never less than rounding.
    #[inline]
    pub fn margin(&self, within: &Rect) -> f64 {
        self.metric.map_or(self.distance, |metric| self.margin_by(metric, within)).max(within.rounding())
    }

    fn margin_by(&self, metric: &dyn Metric, within: &Rect) -> f64 {
        /// For the change of scale between the places that are sampled, and just beyond them.
        const SPARE: f64 = 1.5;
        /// At a pole, a step east has no length at all.
        const MAX_STRETCH: f64 = 1000.0;
        let places = within.corners().into_iter().chain([within.centre()]);
        let scales = places.filter_map(|point| metric.scale_at(point)).map(|scale| scale.extremes());
        let least = scales.map(|[least, most]| least.max(most / MAX_STRETCH)).fold(f64::INFINITY, f64::min);
        (SPARE * self.distance / least).min(f64::MAX.sqrt())
    }

    /// Whether two points are near enough each other.
    #[inline]
    pub fn joins(&self, a: Xy, b: Xy) -> bool {
        self.nearest(a, a, b).is_some()
    }

    /// Whether it is plain that neither edge passes within this of an end of the other.
    #[inline]
    pub fn misses_ends(&self, [a, b]: [Xy; 2], [c, d]: [Xy; 2]) -> bool {
        self.misses(a, b, c) & self.misses(a, b, d) & self.misses(c, d, a) & self.misses(c, d, b)
    }

    /// Whether it is plain that an edge does not pass within this of a point, nor within rounding.
    #[inline]
    fn misses(&self, a: Xy, b: Xy, point: Xy) -> bool {
        let bounds = Rect::spanning(a, b);
        let ample = 4.0 * self.distance.max(bounds.rounding());
        let (side, error) = segment::rounded_orient(a, b, point);
        let is_off_its_line = side.abs() > error + ample * (bounds.width() + bounds.height());
        self.metric.is_none() && (is_off_its_line || !bounds.grown(ample).holds(point))
    }

    /// The point of an edge that is nearest to `point`, and how far that is, if it is near enough. Within rounding, that is
    /// `point` itself.
    #[inline]
    pub fn nearest(&self, a: Xy, b: Xy, point: Xy) -> Option<(Xy, f64)> {
        if self.misses(a, b, point) {
            return None;
        }
        let bounds = Rect::spanning(a, b);
        let in_plane = segment::nearest_point(a, b, point);
        let apart = segment::distance(in_plane, point);
        if apart <= bounds.rounding() {
            return Some((point, 0.0));
        }
        let Some(metric) = self.metric else { return (apart <= self.distance).then_some((in_plane, apart)) };
        let scale = metric.scale_at(point)?;
        let [from, to] = [a, b].map(|end| scale.apply(segment::step(point, end)));
        let fraction = segment::nearest_fraction(from, to, [0.0; 2]);
        let apart = segment::distance(segment::along(from, to, fraction), [0.0; 2]);
        (apart <= self.distance).then(|| (segment::along(a, b, fraction), apart))
    }

    /// Whether one polygon is no wider than this.
    pub fn spans(&self, polygon: &Shape) -> bool {
        self.distance.is_infinite()
            || match self.metric {
                Some(metric) => metric
                    .in_local_metres(polygon)
                    .is_some_and(|local| inscribed::is_narrower(&local, 0, self.distance)),
                None => inscribed::is_narrower(polygon, 0, self.distance),
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure;
    use crate::testing::shape;

    /// A unit of x is one metre, and one of y is ten.
    struct Tall;

    impl Metric for Tall {
        fn scale_at(&self, _: Xy) -> Option<Scale> {
            Some(Scale([[1.0, 0.0], [0.0, 10.0]]))
        }

        fn length_along(&self, path: &[Xy]) -> f64 {
            measure::path_length(&path.iter().map(|&[x, y]| [x, 10.0 * y]).collect::<Vec<_>>())
        }

        fn area_of(&self, shape: &Shape) -> f64 {
            10.0 * measure::area(shape)
        }
    }

    #[test]
    fn metres_are_the_same_in_every_direction() {
        let reach = Tolerance { distance: 5.0, metric: Some(&Tall) };
        assert!(reach.joins([0.0, 0.0], [4.9, 0.0]) && reach.joins([0.0, 0.0], [0.0, 0.49]));
        assert!(!reach.joins([0.0, 0.0], [0.0, 0.51]));
        assert!(reach.spans(&shape("POLYGON ((0 0, 4 0, 4 99, 0 99, 0 0))")));
        assert!(!reach.spans(&shape("POLYGON ((0 0, 99 0, 99 1, 0 1, 0 0))")));
        assert!(reach.margin(&Rect::at([0.0; 2])) >= 5.0);
    }
}
