//! True sizes in metres, on the CRS's own ellipsoid.

use geographiclib_rs::{InverseGeodesic as _, PolygonArea, Winding};

use super::{Crs, Reprojection};
use crate::gdal::quietly;
use crate::geom::{Kind, Shape, measure};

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
        let shape = self.in_degrees(shape)?;
        let ring_area = |ring: &[[f64; 2]]| {
            let mut polygon = PolygonArea::new(&self.ellipsoid, Winding::CounterClockwise);
            for &[lon, lat] in &ring[1..] {
                polygon.add_point(lat, lon);
            }
            polygon.compute(true).1
        };
        let edge_length =
            |edge: &[[f64; 2]]| -> f64 { self.ellipsoid.inverse(edge[0][1], edge[0][0], edge[1][1], edge[1][0]) };
        let of = |part| match kind {
            Kind::Polygon => measure::part_area_by(&shape, part, ring_area),
            Kind::Line => shape.outline(part).windows(2).map(edge_length).sum(),
            Kind::Point => 1.0,
        };
        Some(shape.parts_of(kind).map(of).sum())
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
