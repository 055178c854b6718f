//! True sizes in metres, on the CRS's own ellipsoid.

use geographiclib_rs::{InverseGeodesic as _, PolygonArea, Winding};

use super::small_area::small_ring_area;
use super::{Crs, Reprojection};
use crate::gdal::quietly;
use crate::geom::{Kind, Rect, Shape, Xy, measure, segment};

/// Measures shapes of one CRS. Each measure is `None` for a shape that has no place on the globe.
pub struct Geodesic {
    ellipsoid: geographiclib_rs::Geodesic,
    to_angles: Option<Reprojection>,
    degrees_per_unit: f64,
}

impl Geodesic {
    /// `None` if the CRS is unknown or not tied to the globe.
    pub fn new(crs: Option<&Crs>) -> Option<Self> {
        let crs = crs?;
        quietly(|| {
            let [major, minor] = crs.radii()?;
            let angles =
                if crs.is_geographic() { crs.clone() } else { Crs::of(&crs.reference().ok()?.geog_cs().ok()?)? };
            let to_angles = if crs.is_geographic() { None } else { Some(Reprojection::new(crs, &angles).ok()?) };
            Some(Self {
                ellipsoid: geographiclib_rs::Geodesic::new(major, (major - minor) / major),
                to_angles,
                degrees_per_unit: angles.unit(),
            })
        })
    }

    fn in_degrees(&self, shape: &Shape) -> Option<Shape> {
        let mut shape = shape.clone();
        let placed = self.to_angles.as_ref().is_none_or(|reprojection| reprojection.points(&mut shape.xy));
        for angle in shape.xy.as_flattened_mut().iter_mut() {
            *angle *= self.degrees_per_unit;
        }
        // A pole may be overshot by rounding.
        let on_globe = shape.xy.iter().all(|vertex| vertex[1].abs() <= 90.0 + 1e-9);
        for vertex in &mut shape.xy {
            vertex[1] = vertex[1].clamp(-90.0, 90.0);
        }
        (placed && on_globe).then_some(shape)
    }

    /// The area in square metres, length in metres or count of the parts of one kind.
    pub fn size(&self, shape: &Shape, kind: Kind) -> Option<f64> {
        if kind == Kind::Polygon
            && self.to_angles.is_none()
            && shape.paths().len() == 1
            && shape.has(kind)
            && let Some(area) = self.small_ring_area(&shape.xy, self.degrees_per_unit)
        {
            return Some(area.abs());
        }
        let shape = self.in_degrees(shape)?;
        let ring_area = |ring: &[[f64; 2]]| {
            if let Some(area) = self.small_ring_area(ring, 1.0) {
                return area;
            }
            let mut polygon = PolygonArea::new(&self.ellipsoid, Winding::CounterClockwise);
            for &[lon, lat] in &ring[1..] {
                polygon.add_point(lat, lon);
            }
            polygon.compute(true).1
        };
        let of = |part| match kind {
            Kind::Polygon => measure::part_area_by(&shape, part, ring_area),
            Kind::Line => shape.outline(part).windows(2).map(|edge| self.edge_length(edge)).sum(),
            Kind::Point => 1.0,
        };
        Some(shape.parts_of(kind).map(of).sum())
    }

    fn edge_length(&self, degrees: &[Xy]) -> f64 {
        self.ellipsoid.inverse(degrees[0][1], degrees[0][0], degrees[1][1], degrees[1][0])
    }

    /// The metres of each edge of a path.
    pub fn edge_lengths(&self, path: &[Xy]) -> Option<Vec<f64>> {
        let mut line = Shape::default();
        line.push_path(path);
        Some(self.in_degrees(&line)?.xy.windows(2).map(|edge| self.edge_length(edge)).collect())
    }

    #[inline]
    fn small_ring_area(&self, ring: &[Xy], degrees_per_unit: f64) -> Option<f64> {
        small_ring_area(ring, degrees_per_unit.to_radians(), self.ellipsoid.a, self.ellipsoid.f)
    }

    /// The square metres that one square unit covers at each of some points; 0 for one that has no place on the globe.
    pub fn area_scales<const N: usize>(&self, points: [Xy; N]) -> [f64; N] {
        /// Half the width of the cross that is measured in a projected CRS, in its units.
        const ARM: f64 = 10.0;
        let major = self.ellipsoid.a;
        let e2 = self.ellipsoid.f * (2.0 - self.ellipsoid.f);
        let radians = self.degrees_per_unit.to_radians();
        let in_space = |[lon, lat]: Xy| {
            let (sin, cos) = (lat * radians).sin_cos();
            let radius = major / (1.0 - e2 * sin * sin).sqrt();
            [radius * cos * (lon * radians).cos(), radius * cos * (lon * radians).sin(), radius * (1.0 - e2) * sin]
        };
        points.map(|[x, y]| {
            let Some(to_angles) = &self.to_angles else {
                let (sin, cos) = (y * radians).sin_cos();
                return (major * radians / (1.0 - e2 * sin * sin)).powi(2) * (1.0 - e2) * cos.max(0.0);
            };
            let mut cross = [[x - ARM, y], [x + ARM, y], [x, y - ARM], [x, y + ARM]];
            if !to_angles.points(&mut cross) {
                return 0.0;
            }
            let ends = cross.map(in_space);
            let [a, b] =
                [0, 2].map(|first| [0, 1, 2].map(|axis| (ends[first + 1][axis] - ends[first][axis]) / (2.0 * ARM)));
            (a[1] * b[2] - a[2] * b[1]).hypot(a[2] * b[0] - a[0] * b[2]).hypot(a[0] * b[1] - a[1] * b[0])
        })
    }

    /// The metres east and north that one unit of x, and one of y, go near a point.
    pub fn scale_at(&self, point: Xy) -> Option<[Xy; 2]> {
        // About a metre, and towards the equator so as not to pass a pole.
        let step = if self.to_angles.is_some() { 1.0 } else { 1e-5_f64.copysign(-point[1]) / self.degrees_per_unit };
        let mut cross = Shape::default();
        cross.push_path(&[point, [point[0] + step, point[1]], [point[0], point[1] + step]]);
        let on_ground = self.in_local_metres(&cross)?.xy;
        Some([1, 2].map(|end| segment::step(on_ground[0], on_ground[end]).map(|metres| metres / step)))
    }

    /// A distance in the CRS's units that goes at least `metres` in any direction, from anywhere in a box.
    pub fn reach(&self, metres: f64, within: &Rect) -> f64 {
        /// For the change of scale between the places that are sampled, and just beyond them.
        const MARGIN: f64 = 1.5;
        let least_scale =
            |[x, y]: [Xy; 2]| (x[0] * y[1] - x[1] * y[0]).abs() / (segment::dot(x, x) + segment::dot(y, y)).sqrt();
        let places = within.corners().into_iter().chain([within.centre()]);
        let least = places.filter_map(|point| self.scale_at(point)).map(least_scale).fold(f64::INFINITY, f64::min);
        (MARGIN * metres / least).min(f64::MAX.sqrt())
    }

    /// The shape on a plane in metres that is true at the shape's own place.
    pub fn in_local_metres(&self, shape: &Shape) -> Option<Shape> {
        let mut shape = self.in_degrees(shape)?;
        let lon = shape.xy.first()?[0];
        let lat = shape.bounds().centre()[1];
        let eccentricity = self.ellipsoid.f * (2.0 - self.ellipsoid.f);
        let bulge = 1.0 - eccentricity * lat.to_radians().sin().powi(2);
        let east = self.ellipsoid.a / bulge.sqrt() * lat.to_radians().cos();
        let north = self.ellipsoid.a * (1.0 - eccentricity) / bulge.powf(1.5);
        for vertex in &mut shape.xy {
            let mut across = vertex[0] - lon;
            if self.to_angles.is_some() {
                across -= 360.0 * (across / 360.0).round();
            }
            *vertex = [across.to_radians() * east, (vertex[1] - lat).to_radians() * north];
        }
        Some(shape)
    }
}
