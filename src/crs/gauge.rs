//! Geodesic distances between places in space, for the search for the nearest.

use geographiclib_rs::{Geodesic, InverseGeodesic};
use ogrcut_kernel::proximity::{Gauge, SpaceBox, SpaceLinework};
use ogrcut_kernel::space::{self, Xyz};
use ogrcut_kernel::{Shape, Xy};

use super::definition::Crs;
use super::ellipsoid::Ellipsoid;
use super::geodesy::Geodesy;
use crate::error::{Error, Result};

/// Up to this many metres, an arc of a sphere over the same chord is the geodesic to a part in four million.
const SPHERICAL: f64 = 150_000.0;
/// Beyond this many metres, the longest chord is over 100 m too long, and that excess grows as the cube of the distance.
const FAR: f64 = 2_000_000.0;
/// Lambert's formula is not relied on for an ellipsoid that is flatter than this.
const MAX_FLATTENING: f64 = 0.01;

/// Puts the shapes of one CRS in space, and measures there: in metres, or in its own units if it has none.
pub struct GeodesicGauge {
    geodesy: Geodesy,
    /// Edges of this length are as good as straight in space.
    straight: f64,
    /// The metres of a unit, off the Earth.
    unit: f64,
    name: String,
}

impl GeodesicGauge {
    pub fn new(crs: Option<&Crs>) -> Self {
        let geodesy = Geodesy::of(crs);
        let straight = crs.filter(|_| geodesy.is_earth()).map_or(f64::INFINITY, |crs| crs.short_step() / 2.0);
        Self { geodesy, straight, unit: crs.map_or(1.0, Crs::unit), name: Crs::describe(crs) }
    }

    /// Fills `linework` with a shape.
    pub fn place(&self, shape: &Shape, linework: &mut SpaceLinework) -> Result<()> {
        let place = |positions: &[Xy], out: &mut Vec<Xyz>| {
            if self.geodesy.is_earth() {
                return self.geodesy.all_in_space(positions, out);
            }
            out.extend(positions.iter().map(|&[x, y]| [x * self.unit, y * self.unit, 0.0]));
            true
        };
        let unplaced = || Error::step(format!("it has no place on the Earth in {}; check the layer's CRS", self.name));
        linework.fill(shape, self.straight, &place).ok_or_else(unplaced)
    }

    /// [`Gauge::distance`] for a long chord. It is not inlined, since that slows the loop over short ones.
    #[inline(never)]
    fn geodesic_length(&self, ellipsoid: &Ellipsoid, ends: [Xyz; 2], limit: f64) -> f64 {
        if self.are_farther(|| ends.map(|end| SpaceBox::about(end, 0.0)), limit) {
            return f64::INFINITY;
        }
        let [from, to] =
            ends.map(|[x, y, z]| [y.atan2(x), z.atan2((1.0 - ellipsoid.e2) * x.hypot(y))].map(f64::to_degrees));
        let along = |geodesic: &Geodesic| geodesic.inverse(from[1], from[0], to[1], to[0]);
        self.geodesy.geodesic().map_or_else(|| space::distance(ends[0], ends[1]), along)
    }
}

impl Gauge for GeodesicGauge {
    #[inline]
    fn distance(&self, a: Xyz, b: Xyz, limit: f64) -> f64 {
        let chord = space::distance(a, b);
        let Some(ellipsoid) = self.geodesy.ellipsoid() else { return chord };
        if chord <= SPHERICAL {
            return chord * (1.0 + (chord / ellipsoid.major).powi(2) / 24.0);
        }
        self.geodesic_length(ellipsoid, [a, b], limit)
    }

    /// No geodesic is straighter than the ellipsoid is at a pole.
    #[inline]
    fn longest_chord(&self, distance: f64) -> f64 {
        let Some(ellipsoid) = self.geodesy.ellipsoid().filter(|_| distance > SPHERICAL) else { return distance };
        let diameter = 2.0 * ellipsoid.major / (1.0 - ellipsoid.e2).sqrt();
        diameter * (distance / diameter).min(std::f64::consts::FRAC_PI_2).sin()
    }

    #[inline]
    fn are_farther(&self, boxes: impl FnOnce() -> [SpaceBox; 2], distance: f64) -> bool {
        (FAR..f64::INFINITY).contains(&distance)
            && self.geodesy.ellipsoid().is_some_and(|ellipsoid| least_distance(ellipsoid, boxes()) > distance)
    }
}

/// No geodesic from one box to the other is shorter. It is Lambert's formula for long lines between their centres, less
/// its error, which is of the order of the flattening squared and grows towards the antipode, and less the boxes' sizes.
/// It is NaN or negative where it cannot tell.
fn least_distance(ellipsoid: &Ellipsoid, boxes: [SpaceBox; 2]) -> f64 {
    let minor = ellipsoid.major * (1.0 - ellipsoid.e2).sqrt();
    let flattening = 1.0 - minor / ellipsoid.major;
    if flattening > MAX_FLATTENING {
        return f64::NAN;
    }
    // On the auxiliary sphere: a box's centre, and the tangent of the angle that holds the box, which exceeds that angle.
    let [(a, a_radius), (b, b_radius)] = boxes.map(|bounds| {
        let [x, y, z] = bounds.centre();
        let (centre, radius) = ([x / ellipsoid.major, y / ellipsoid.major, z / minor], bounds.diagonal() / 2.0 / minor);
        (space::unit(centre), radius / (space::dot(centre, centre) - radius * radius).sqrt())
    });
    let [half_sine, half_cosine] = [-1.0, 1.0].map(|sign| space::length(space::moved(a, b, sign)) / 2.0);
    let (angle, sine) = (2.0 * half_sine.atan2(half_cosine), 2.0 * half_sine * half_cosine);
    let x = (angle - sine) * ((a[2] + b[2]) / 2.0 / half_cosine).powi(2);
    let y = (angle + sine) * ((a[2] - b[2]) / 2.0 / half_sine).powi(2);
    let error = (flattening * flattening + 1e-9) * angle / half_cosine;
    ellipsoid.major * (angle - flattening / 2.0 * (x + y) - error - a_radius - b_radius)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_geodesic_between_two_boxes_is_shorter_than_their_least_distance() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for flattening in [0.0, 1.0 / 298.257223563, 0.99 * MAX_FLATTENING] {
            let (major, minor) = (6378137.0, 6378137.0 * (1.0 - flattening));
            let (ellipsoid, geodesic) = (Ellipsoid::new([major, minor]), Geodesic::new(major, flattening));
            let in_space = |degrees: Xy| ellipsoid.in_space(degrees.map(f64::to_radians));
            for case in 0..60_000 {
                let mut up_to = |size: f64| (2.0 * rng.f64() - 1.0) * size;
                let from = [up_to(180.0), up_to([90.0, 1.0, 90.0][case % 3])];
                let off_the_antipode = [180.0, 30.0, 3.0, 0.3, 1e-3][case % 5];
                let to = [
                    from[0] + 180.0 + up_to(off_the_antipode),
                    (up_to(off_the_antipode / 2.0) - from[1]).clamp(-90.0, 90.0),
                ];
                let size = [0.0, 0.0, 1e3, 1e5, 0.0, 3e6, 2e7][case % 7];
                let boxes = [from, to].map(in_space).map(|place| {
                    let other_corner = place.map(|ordinate| ordinate + up_to(size));
                    SpaceBox::about(place, 0.0).union(SpaceBox::about(other_corner, 0.0))
                });
                let least = least_distance(&ellipsoid, boxes);
                let wanted: f64 = geodesic.inverse(from[1], from[0], to[1], to[0]);
                assert!(least.is_nan() || least <= wanted, "{from:?} to {to:?}: {least} for {wanted}");
                if size == 0.0 && flattening < 0.004 && wanted < 15e6 {
                    assert!(wanted - least < 1000.0, "{from:?} to {to:?}: {least} is loose for {wanted}");
                }
            }
        }
    }
}
