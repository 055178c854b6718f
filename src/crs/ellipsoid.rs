//! The figure of the Earth, and sizes of paths that are straight in longitude and latitude. Angles are in radians.

use ogrcut_kernel::space::Xyz;
use ogrcut_kernel::{Scale, Xy};

/// Places and weights of the three-point Gauss rule, from 0 to 1.
const GAUSS: [(f64, f64); 3] =
    [(0.112_701_665_379_258_3, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.887_298_334_620_741_7, 5.0 / 18.0)];
/// Within this much latitude, about 16 km, three terms of a series give an area to a part in a billion.
const SERIES_REACH: f64 = 2.5e-3;
/// Over this much, the Gauss rule is exact to rounding.
const GAUSS_STEP: f64 = 0.02;

#[derive(Clone, Copy)]
pub struct Ellipsoid {
    pub major: f64,
    /// The square of its eccentricity.
    pub e2: f64,
}

impl Ellipsoid {
    pub fn new([major, minor]: [f64; 2]) -> Self {
        Self { major, e2: 1.0 - (minor / major).powi(2) }
    }

    /// The metres of a radian east, and of one north.
    #[inline]
    pub fn scale_at(&self, latitude: f64) -> Scale {
        let (sin, cos) = latitude.sin_cos();
        let bulge = 1.0 - self.e2 * sin * sin;
        let across = self.major / bulge.sqrt();
        Scale([[across * cos.abs(), 0.0], [0.0, across * (1.0 - self.e2) / bulge]])
    }

    /// The square metres of a square radian.
    #[inline]
    pub fn area_scale(&self, latitude: f64) -> f64 {
        let cos = latitude.cos();
        let across = self.major / (1.0 - self.e2 * (1.0 - cos * cos));
        across * across * (1.0 - self.e2) * cos.abs()
    }

    #[inline]
    pub fn in_space(&self, [longitude, latitude]: Xy) -> Xyz {
        let ((sin, cos), (east, towards)) = (latitude.sin_cos(), longitude.sin_cos());
        let radius = self.major / (1.0 - self.e2 * sin * sin).sqrt();
        [radius * cos * towards, radius * cos * east, radius * (1.0 - self.e2) * sin]
    }

    /// The area between the equator and a parallel, for each radian of longitude.
    fn zone(&self, sin_latitude: f64) -> f64 {
        let eccentricity = self.e2.sqrt();
        let arc = if self.e2 > 0.0 { (eccentricity * sin_latitude).atanh() / eccentricity } else { sin_latitude };
        self.major.powi(2) * (1.0 - self.e2) * (sin_latitude / (1.0 - self.e2 * sin_latitude.powi(2)) + arc) / 2.0
    }

    /// The square of the radius of a sphere of the same area.
    pub fn equal_area_radius_squared(&self) -> f64 {
        self.zone(1.0)
    }

    /// The place on the unit sphere under the map that keeps areas.
    pub fn on_equal_area_sphere(&self, [longitude, latitude]: Xy) -> Xyz {
        let sin = (self.zone(latitude.sin()) / self.zone(1.0)).clamp(-1.0, 1.0);
        // Near a pole the sine has lost the digits that matter, and the cap is as good as flat.
        let cos = if sin.abs() < 1.0 - 1e-7 {
            (1.0 - sin * sin).sqrt()
        } else {
            self.scale_at(latitude).0[0][0] / self.zone(1.0).sqrt()
        };
        [cos * longitude.cos(), cos * longitude.sin(), sin]
    }

    /// The signed area of a ring whose coordinates are in units of `radians`.
    #[inline]
    pub fn ring_area(&self, ring: &[Xy], radians: f64) -> f64 {
        let first = ring[0];
        let offset = |vertex: Xy| [(vertex[0] - first[0]) * radians, (vertex[1] - first[1]) * radians];
        let edges = ring.windows(2).map(|edge| [offset(edge[0]), offset(edge[1])]);
        let latitude = first[1] * radians;
        if ring.iter().all(|&vertex| offset(vertex)[1].abs() <= SERIES_REACH) {
            return self.area_by_series(latitude, edges);
        }
        // Each edge sweeps the land between itself and the first vertex's meridian.
        let swept = |[from, to]: [Xy; 2]| {
            let north = to[1] - from[1];
            let strip = |t: f64| (from[0] + t * (to[0] - from[0])) * self.area_scale(latitude + from[1] + t * north);
            north * mean_along(north.abs() / GAUSS_STEP, strip)
        };
        edges.map(swept).sum()
    }

    /// `edges` are offsets from a place at that `latitude`.
    #[inline]
    fn area_by_series(&self, latitude: f64, edges: impl Iterator<Item = [Xy; 2]>) -> f64 {
        let (sin, cos) = latitude.sin_cos();
        // The area scale and its first two derivatives, without their common factor.
        let flat = 1.0 / (1.0 - self.e2 * sin * sin);
        let bulge = 4.0 * self.e2 * flat;
        let slope = sin * (bulge * cos * cos - 1.0);
        let bend = cos * (bulge * (cos * cos - 3.0 * sin * sin) + 1.5 * (bulge * sin * cos).powi(2) - 1.0);
        let terms = [cos / 2.0, slope * (1.0 / 6.0), bend * (1.0 / 24.0)];
        let below = |[[x0, a], [x1, b]]: [Xy; 2]| {
            let squares = a * a + b * b;
            (x0 - x1) * ((a + b) * (terms[0] + terms[2] * squares) + terms[1] * (squares + a * b))
        };
        edges.map(below).sum::<f64>() * (self.major * flat).powi(2) * (1.0 - self.e2)
    }

    /// The metres of an edge whose coordinates are in units of `radians`.
    #[inline]
    pub fn edge_length(&self, from: Xy, to: Xy, radians: f64) -> f64 {
        let step = [(to[0] - from[0]) * radians, (to[1] - from[1]) * radians];
        mean_along(step[1].abs() / GAUSS_STEP, |t| self.scale_at(from[1] * radians + t * step[1]).length(step))
    }
}

/// The mean of a smooth `value` from 0 to 1. `steps` is how many stretches of the Gauss rule it takes.
#[inline]
pub fn mean_along(steps: f64, mut value: impl FnMut(f64) -> f64) -> f64 {
    /// Below this share of a step, two points do as well as three.
    const SHORT: f64 = 0.05;
    const MAX_STEPS: f64 = 10_000.0;
    if steps < SHORT {
        return (value(0.211_324_865_405_187_1) + value(0.788_675_134_594_812_9)) / 2.0;
    }
    let steps = steps.ceil().min(MAX_STEPS);
    let places = (0..steps as u32).flat_map(|step| GAUSS.map(|(t, weight)| ((f64::from(step) + t) / steps, weight)));
    places.map(|(t, weight)| weight * value(t)).sum::<f64>() / steps
}
