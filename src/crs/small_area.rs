//! The area of a small geodesic polygon, by a series. It agrees with the general method to about one part in a hundred
//! million at the largest size, and far better for smaller ones.
//!
//! The area is the integral of F(latitude) along the longitude, where F is the area per radian from the first vertex's
//! parallel. Each edge is taken to third order, bent as the equations of a geodesic say.

use crate::geom::Xy;

/// No vertex may be farther from the first than this many radians: about 16 km.
const MAX_REACH: f64 = 2.5e-3;
/// Nearer a pole than about 84°, the series needs more terms.
const MAX_LATITUDE: f64 = 1.47;

/// The signed area of a ring, whose coordinates are in units of `radians`. `None` if it is large or polar.
#[inline]
pub fn small_ring_area(ring: &[Xy], radians: f64, major: f64, flattening: f64) -> Option<f64> {
    let first = ring[0];
    let offset = |vertex: Xy| [(vertex[0] - first[0]) * radians, (vertex[1] - first[1]) * radians];
    let is_near = |&vertex: &Xy| offset(vertex).iter().all(|angle| angle.abs() <= MAX_REACH);
    if (first[1] * radians).abs() > MAX_LATITUDE || !ring.iter().all(is_near) {
        return None;
    }
    let e2 = flattening * (2.0 - flattening);
    let (sin, cos) = (first[1] * radians).sin_cos();
    // The first three derivatives of F, without their common factor.
    let flat = 1.0 / (1.0 - e2 * sin * sin);
    let bulge = 4.0 * e2 * flat;
    let f1 = flat * flat * cos;
    let f2 = flat * flat * sin * (bulge * cos * cos - 1.0);
    let f3 = f1 * (bulge * (cos * cos - 3.0 * sin * sin) + 1.5 * (bulge * sin * cos).powi(2) - 1.0);
    let mut sum = 0.0;
    for edge in ring.windows(2) {
        let [from, to] = [offset(edge[0]), offset(edge[1])];
        let [east, north] = [to[0] - from[0], to[1] - from[1]];
        let middle = (from[1] + to[1]) / 2.0;
        let [s, c] = [sin + middle * (cos - middle * sin / 2.0), cos - middle * (sin + middle * cos / 2.0)];
        let flat = 1.0 / (1.0 - e2 * s * s);
        let along_meridian = flat * flat * (1.5 + 3.0 * e2 * c * c * flat) * north * north;
        let along_parallel = flat * c * c / (1.0 - e2) * east * east;
        sum += east
            * (middle * (f1 + middle * (f2 / 2.0 + middle * f3 / 6.0)) + s * (along_meridian + along_parallel) / 12.0);
    }
    Some(-sum * major * major * (1.0 - e2))
}

#[cfg(test)]
mod tests {
    use geographiclib_rs::{Geodesic, PolygonArea, Winding};

    use super::*;

    #[test]
    fn it_agrees_with_the_general_method_at_every_latitude() {
        let earth = Geodesic::wgs84();
        let shapes: [&[Xy]; 2] =
            [&[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]], &[[0.0, 0.0], [1.0, -0.7], [0.2, 0.9]]];
        for (latitude, corners) in
            [-84.0, -60.0, -0.03, 20.0, 45.0, 80.0].into_iter().flat_map(|at| shapes.map(|it| (at, it)))
        {
            let mut ring: Vec<Xy> = corners.iter().map(|[x, y]| [170.0 + 0.14 * x, latitude + 0.14 * y]).collect();
            let mut general = PolygonArea::new(&earth, Winding::CounterClockwise);
            for &[lon, lat] in &ring {
                general.add_point(lat, lon);
            }
            ring.push(ring[0]);
            let area = small_ring_area(&ring, 1_f64.to_radians(), earth.a, earth.f).unwrap();
            assert!((area / general.compute(true).1 - 1.0).abs() < 2e-8, "{latitude}: {area}");
        }
    }
}
