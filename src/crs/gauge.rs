//! Geodesic distances between places in space, for the search for the nearest.

use geographiclib_rs::InverseGeodesic;
use ogrcut_kernel::proximity::{Gauge, SpaceLinework};
use ogrcut_kernel::space::{self, Xyz};
use ogrcut_kernel::{Shape, Xy};

use super::definition::Crs;
use super::geodesy::Geodesy;
use crate::error::{Error, Result};

/// Up to this many metres, an arc of a sphere over the same chord is the geodesic to a part in four million.
const SPHERICAL: f64 = 150_000.0;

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
}

impl Gauge for GeodesicGauge {
    #[inline]
    fn distance(&self, a: Xyz, b: Xyz) -> f64 {
        let chord = space::distance(a, b);
        let Some(ellipsoid) = self.geodesy.ellipsoid() else { return chord };
        if chord <= SPHERICAL {
            return chord * (1.0 + (chord / ellipsoid.major).powi(2) / 24.0);
        }
        let [from, to] =
            [a, b].map(|[x, y, z]| [y.atan2(x), z.atan2((1.0 - ellipsoid.e2) * x.hypot(y))].map(f64::to_degrees));
        self.geodesy.geodesic().map_or(chord, |geodesic| geodesic.inverse(from[1], from[0], to[1], to[0]))
    }

    /// No geodesic is straighter than the ellipsoid is at a pole.
    #[inline]
    fn longest_chord(&self, distance: f64) -> f64 {
        let Some(ellipsoid) = self.geodesy.ellipsoid().filter(|_| distance > SPHERICAL) else { return distance };
        let diameter = 2.0 * ellipsoid.major / (1.0 - ellipsoid.e2).sqrt();
        diameter * (distance / diameter).min(std::f64::consts::FRAC_PI_2).sin()
    }
}
