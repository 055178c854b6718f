//! True lengths, areas and local scale for the shapes of one CRS. Edges are straight in that CRS, and are measured on
//! its ellipsoid. A layer that is not on the Earth is measured in its own plane.

use geographiclib_rs::Geodesic;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;
use std::sync::Arc;

use super::ellipsoid::{Ellipsoid, mean_along};
use super::projected::Projected;
use super::{Crs, Distance};
use crate::error::{Result, end_run};
use crate::gdal::quietly;
use crate::runtime::Lazy;
use ogrcut_kernel::space::Xyz;
use ogrcut_kernel::{Kind, Metric, Rect, Scale, Shape, Tolerance, Xy, measure, segment, winding};

/// Where the scale varies by less than this share across a feature, the plane divides it as well as the ground does.
const EVEN: f64 = 1e-6;

/// Measures the shapes of one CRS: in metres, or in its own units if it is not on the Earth.
#[derive(Clone)]
pub struct Geodesy(Surface, Option<Arc<Geodesic>>);

#[derive(Clone)]
enum Surface {
    Plane,
    /// With the radians in one unit.
    Angles(Ellipsoid, f64),
    /// PROJ is asked only once something is measured.
    Projection(Ellipsoid, Arc<(Crs, Lazy<Result<Projected>>)>),
}

impl Geodesy {
    pub const PLANE: Self = Self(Surface::Plane, None);

    pub fn of(crs: Option<&Crs>) -> Self {
        let radii = crs.and_then(Crs::radii);
        let geodesic = radii.map(|[major, minor]| Arc::new(Geodesic::new(major, 1.0 - minor / major)));
        let surface = match crs.and_then(|crs| Some((crs, Ellipsoid::new(crs.radii()?)))) {
            None => Surface::Plane,
            Some((crs, ellipsoid)) if crs.has_true_latitudes() => Surface::Angles(ellipsoid, crs.unit().to_radians()),
            Some((crs, ellipsoid)) => Surface::Projection(ellipsoid, Arc::new((crs.clone(), Lazy::default()))),
        };
        Self(surface, geodesic)
    }

    pub(super) fn geodesic(&self) -> Option<&Geodesic> {
        self.1.as_deref()
    }

    pub fn is_earth(&self) -> bool {
        self.ellipsoid().is_some()
    }

    pub fn is_projection(&self) -> bool {
        matches!(self.0, Surface::Projection(..))
    }

    pub(super) fn ellipsoid(&self) -> Option<&Ellipsoid> {
        match &self.0 {
            Surface::Plane => None,
            Surface::Angles(ellipsoid, _) | Surface::Projection(ellipsoid, _) => Some(ellipsoid),
        }
    }

    /// `None` unless it is a projection. If PROJ cannot use that, nothing can be measured, and the run ends.
    #[inline]
    pub(super) fn projected(&self) -> Option<&Projected> {
        let Surface::Projection(ellipsoid, lazy) = &self.0 else { return None };
        Some(
            lazy.1
                .get(|| quietly(|| Projected::new(&lazy.0, *ellipsoid)))
                .as_ref()
                .unwrap_or_else(|error| end_run(error.clone())),
        )
    }

    /// The area, length or count of the parts of one kind. `None` if they have no place on the globe.
    #[inline]
    pub fn size(&self, shape: &Shape, kind: Kind) -> Option<f64> {
        self.size_of(shape, shape.parts(), kind)
    }

    /// A shape's highest kind and the size of that, in the plane if it has no place on the globe.
    #[inline]
    pub fn top_size(&self, shape: &Shape) -> (Kind, f64) {
        let kind = shape.top_kind().unwrap_or(Kind::Point);
        (kind, self.size(shape, kind).unwrap_or_else(|| measure::size(shape, kind)))
    }

    /// [`Self::size`], of some `parts`.
    #[inline]
    pub fn size_of(&self, shape: &Shape, parts: Range<usize>, kind: Kind) -> Option<f64> {
        let of = |part| match kind {
            Kind::Point => Some(1.0),
            Kind::Line => shape.outline(part).windows(2).map(|edge| self.length(edge[0], edge[1])).sum(),
            Kind::Polygon => {
                let mut rings = shape.paths_of(part).map(|path| self.ring_area(shape.path(path)));
                Some(rings.next()?? - rings.sum::<Option<f64>>()?)
            }
        };
        parts.filter(|&part| shape.kind(part) == kind).map(of).sum::<Option<f64>>().map(|size| size + 0.0)
    }

    #[inline]
    fn ring_area(&self, ring: &[Xy]) -> Option<f64> {
        match &self.0 {
            Surface::Plane => Some(winding::signed_area(ring).abs()),
            Surface::Angles(ellipsoid, radians) => {
                are_latitudes(ring, *radians).then(|| ellipsoid.ring_area(ring, *radians).abs())
            }
            Surface::Projection(..) => self.projected()?.ring_area(ring),
        }
    }

    /// The length of an edge.
    #[inline]
    pub fn length(&self, from: Xy, to: Xy) -> Option<f64> {
        match &self.0 {
            Surface::Plane => Some(segment::distance(from, to)),
            Surface::Angles(ellipsoid, radians) => {
                are_latitudes(&[from, to], *radians).then(|| ellipsoid.edge_length(from, to, *radians))
            }
            Surface::Projection(..) => {
                let projected = self.projected()?;
                let speed =
                    |t| projected.scale_at(segment::along(from, to, t)).map(|at| at.length(segment::step(from, to)));
                let length = mean_along(projected.steps_along(from, to), |t| speed(t).unwrap_or(f64::NAN));
                length.is_finite().then_some(length)
            }
        }
    }

    /// The area that one square unit covers at a point; 0 where it has no place on the globe.
    #[inline]
    pub fn area_scale(&self, point: Xy) -> f64 {
        match &self.0 {
            Surface::Projection(..) => self.projected().and_then(|projected| projected.area_scale(point)),
            Surface::Angles(ellipsoid, radians) => {
                are_latitudes(&[point], *radians).then(|| ellipsoid.area_scale(point[1] * radians) * radians * radians)
            }
            Surface::Plane => Some(1.0),
        }
        .unwrap_or(0.0)
    }

    /// A generous bound on how many times more ground an area in the plane is in an `inner` box than elsewhere in `all`.
    pub fn unevenness(&self, inner: &Rect, all: &Rect) -> f64 {
        let scales =
            |bounds: &Rect| bounds.corners().into_iter().chain([bounds.centre()]).map(|at| self.area_scale(at));
        1.1 * scales(inner).fold(0.0, f64::max) / scales(all).fold(f64::INFINITY, f64::min)
    }

    /// The area scale within a box, if it hardly varies there. Planar data that is labelled as degrees has a scale of 1.
    #[inline]
    pub fn even_area_scale(&self, bounds: &Rect) -> Option<f64> {
        let middle = self.area_scale(bounds.centre());
        let is_even =
            || bounds.corners().iter().all(|&corner| (self.area_scale(corner) - middle).abs() < EVEN / 2.0 * middle);
        match self.0 {
            Surface::Angles(_, radians) if bounds.min[1].abs().max(bounds.max[1].abs()) * radians > 1.1 * FRAC_PI_2 => {
                Some(1.0)
            }
            _ => is_even().then_some(middle),
        }
    }

    /// A feature, ready for the sizes of its pieces to be compared with its own.
    #[inline]
    pub fn whole(&self, feature: &Shape) -> Whole<'_> {
        let kind = feature.top_kind().unwrap_or(Kind::Point);
        let is_even = kind == Kind::Polygon && self.even_area_scale(&feature.bounds()).is_some();
        let geodesic = (!is_even).then(|| self.size(feature, kind)).flatten();
        let size = geodesic.unwrap_or_else(|| measure::size(feature, kind));
        let is_counted = kind == Kind::Line && size == 0.0;
        Whole {
            geodesy: if geodesic.is_some() { self } else { &Self::PLANE },
            kind,
            size: if is_counted { feature.parts_of(kind).count() as f64 } else { size },
            is_counted,
        }
    }

    /// A `distance` that has been [`Distance::checked`] for this CRS.
    pub fn tolerance(&self, distance: Distance) -> Tolerance<'_> {
        match distance {
            Distance::Metres(metres) if metres > 0.0 => Tolerance { distance: metres, metric: Some(self) },
            _ => Tolerance::in_plane(distance.number()),
        }
    }

    /// Where a point is in space. The plane lies flat there.
    pub fn in_space(&self, point: Xy) -> Option<Xyz> {
        match &self.0 {
            Surface::Plane => Some([point[0], point[1], 0.0]),
            Surface::Angles(ellipsoid, radians) => {
                are_latitudes(&[point], *radians).then(|| ellipsoid.in_space(point.map(|angle| angle * radians)))
            }
            Surface::Projection(ellipsoid, _) => {
                let mut angles = [point];
                self.projected()?.in_radians(&mut angles).then(|| ellipsoid.in_space(angles[0]))
            }
        }
    }

    /// Adds the places in space of some positions on the Earth, and returns whether all have one.
    #[inline]
    pub(super) fn all_in_space(&self, positions: &[Xy], out: &mut Vec<Xyz>) -> bool {
        match &self.0 {
            Surface::Plane => false,
            Surface::Angles(ellipsoid, radians) => {
                out.extend(positions.iter().map(|&[x, y]| ellipsoid.in_space([x * radians, y * radians])));
                are_latitudes(positions, *radians)
            }
            Surface::Projection(ellipsoid, _) => {
                let mut angles = positions.to_vec();
                let is_placed = self.projected().is_some_and(|projected| projected.in_radians(&mut angles));
                out.extend(angles.into_iter().map(|place| ellipsoid.in_space(place)));
                is_placed
            }
        }
    }

    /// A position's longitude and latitude, in degrees.
    pub fn in_degrees(&self, point: Xy) -> Option<Xy> {
        let mut angles = [point];
        match &self.0 {
            Surface::Plane => return None,
            Surface::Angles(_, radians) => {
                angles[0] = are_latitudes(&angles, *radians).then(|| point.map(|angle| angle * radians))?
            }
            Surface::Projection(..) => self.projected()?.in_radians(&mut angles).then_some(())?,
        }
        let [longitude, latitude] = angles[0].map(f64::to_degrees);
        Some([longitude, latitude.clamp(-90.0, 90.0)])
    }

    /// A valid shape in degrees of longitude and latitude, in this CRS. `None` if it has no place there.
    pub fn placed_from_degrees(&self, mut shape: Shape) -> Result<Option<Shape>> {
        let back = self.projected().and_then(Projected::way_back).map(|(back, _)| back);
        let unit = match (&self.0, back) {
            (Surface::Angles(_, radians), _) => radians.to_degrees(),
            (_, Some(back)) => back.from.unit(),
            _ => return Ok(None),
        };
        if (unit - 1.0).abs() > 1e-12 {
            shape.xy.as_flattened_mut().iter_mut().for_each(|angle| *angle /= unit);
        }
        Ok(match back {
            Some(back) => back.placed(&shape)?,
            None => Some(shape),
        })
    }

    /// For a point on the meridian along which a projection is cut: the positions that many `degrees` east and west of it.
    pub fn beside_the_antimeridian(&self, point: Xy, degrees: f64) -> Option<[Xy; 2]> {
        let projected = self.projected()?;
        let (back, central_meridian) = projected.way_back()?;
        let (mut angles, unit) = ([point], back.from.unit());
        projected.to_angles.points(&mut angles).then_some(())?;
        let [[x, y]] = angles;
        ((x * unit - central_meridian).rem_euclid(360.0) - 180.0).abs().le(&degrees).then_some(())?;
        let mut sides = [-1.0, 1.0].map(|side| [(central_meridian + side * (180.0 - degrees)) / unit, y]);
        back.points(&mut sides).then_some(sides)
    }

    /// The straight line in space between two places that are that `distance` apart.
    pub fn chord(&self, distance: f64) -> f64 {
        self.ellipsoid()
            .map_or(distance, |earth| 2.0 * earth.major * (distance / earth.major / 2.0).min(FRAC_PI_2).sin())
    }

    /// The distance between two places that have that `chord` between them, to within a thousandth.
    pub fn arc(&self, chord: f64) -> f64 {
        self.ellipsoid().map_or(chord, |earth| 2.0 * earth.major * (chord / earth.major / 2.0).min(1.0).asin())
    }

    /// Whether all of a box has a place on the globe. Planar data is often labelled as degrees.
    pub fn holds(&self, bounds: &Rect) -> bool {
        self.scale_at(bounds.centre()).is_some()
            && !matches!(self.0, Surface::Angles(_, radians) if !are_latitudes(&[bounds.min, bounds.max], radians))
    }
}

/// A pole may be overshot by rounding.
#[inline]
fn are_latitudes(points: &[Xy], radians: f64) -> bool {
    points.iter().all(|point| (point[1] * radians).abs() <= FRAC_PI_2 + 1e-9)
}

impl Metric for Geodesy {
    #[inline]
    fn scale_at(&self, point: Xy) -> Option<Scale> {
        match &self.0 {
            Surface::Plane => Some(Scale::ONE),
            Surface::Angles(ellipsoid, radians) => are_latitudes(&[point], *radians).then(|| {
                Scale(ellipsoid.scale_at(point[1] * radians).0.map(|step| step.map(|metres| metres * radians)))
            }),
            Surface::Projection(..) => self.projected()?.scale_at(point),
        }
    }

    fn length_along(&self, path: &[Xy]) -> f64 {
        let geodesic: Option<f64> = path.windows(2).map(|edge| self.length(edge[0], edge[1])).sum();
        geodesic.unwrap_or_else(|| measure::path_length(path))
    }

    fn area_of(&self, shape: &Shape) -> f64 {
        self.size(shape, Kind::Polygon).unwrap_or_else(|| measure::area(shape))
    }
}

/// The size of a feature, by its highest kind. One that has no place on the globe is measured in the plane.
#[derive(Clone, Copy)]
pub struct Whole<'a> {
    geodesy: &'a Geodesy,
    pub kind: Kind,
    size: f64,
    /// Vertical lines have no length in the plane, and are counted as points are.
    is_counted: bool,
}

impl Whole<'_> {
    /// Its area, if it is polygons whose pieces are compared in the plane.
    pub fn planar_area(&self) -> Option<f64> {
        (self.kind == Kind::Polygon && self.size > 0.0 && matches!(self.geodesy.0, Surface::Plane)).then_some(self.size)
    }

    /// The share of the feature that some `parts` of a piece are. A feature with no size is all in any piece.
    #[inline]
    pub fn share_of(&self, piece: &Shape, parts: Range<usize>) -> f64 {
        if self.is_counted {
            return parts.filter(|&part| piece.kind(part) == self.kind).count() as f64 / self.size;
        }
        if self.size > 0.0 { self.geodesy.size_of(piece, parts, self.kind).unwrap_or(0.0) / self.size } else { 1.0 }
    }

    #[inline]
    pub fn share(&self, piece: &Shape) -> f64 {
        self.share_of(piece, piece.parts())
    }
}

#[cfg(test)]
mod tests {
    use geographiclib_rs::{Geodesic, InverseGeodesic, PolygonArea, Winding};

    use super::*;
    use crate::crs::Reprojection;
    use ogrcut_kernel::densify::densify;

    /// The area and perimeter by geodesics, once the edges are too short for their course to matter.
    fn by_geodesics(triangle: &Shape, crs: &Crs) -> [f64; 2] {
        let bounds = triangle.bounds();
        let mut points = densify(triangle, bounds.longest_side() / 20_000.0, &bounds.grown(1.0)).xy;
        assert!(Reprojection::new(crs, &Crs::wgs84().unwrap()).unwrap().points(&mut points));
        let earth = Geodesic::wgs84();
        let mut polygon = PolygonArea::new(&earth, Winding::CounterClockwise);
        points[1..].iter().for_each(|&[lon, lat]| polygon.add_point(lat, lon));
        let length = |edge: &[Xy]| -> f64 { earth.inverse(edge[0][1], edge[0][0], edge[1][1], edge[1][0]) };
        [polygon.compute(true).1.abs(), points.windows(2).map(length).sum()]
    }

    #[test]
    fn sizes_follow_the_edges_at_every_scale_and_in_every_crs() {
        for (code, origin, sides) in [
            ("EPSG:4326", [170.0, -79.0], [0.002, 0.1, 3.0, 50.0]),
            ("EPSG:3857", [-3e6, 9e6], [200.0, 2e4, 3e5, 5e6]),
            ("EPSG:32633", [2e5, 6e6], [200.0, 2e4, 1e5, 5e5]),
            ("EPSG:3031", [-90.0, -50.0], [200.0, 2e4, 3e5, 3e6]),
        ] {
            let crs = Crs::parse(code).unwrap();
            let geodesy = Geodesy::of(Some(&crs));
            for side in sides {
                let corners =
                    [[0.0, 0.0], [1.0, 0.1], [0.7, 0.8], [0.1, 1.0]].map(|at| segment::moved(origin, at, side));
                let ring = Shape::quadrilateral(corners);
                let perimeter = ring.xy.windows(2).map(|edge| geodesy.length(edge[0], edge[1]).unwrap()).sum();
                let ours = [geodesy.size(&ring, Kind::Polygon).unwrap(), perimeter];
                for (ours, wanted) in ours.into_iter().zip(by_geodesics(&ring, &crs)) {
                    // Around a pole, geographiclib takes a small area from that of a hemisphere, to within a few hundredths.
                    assert!(
                        (ours - wanted).abs() < 1e-7 * wanted + if code == "EPSG:3031" { 0.05 } else { 0.0 },
                        "{code}, side {side}: {ours} for {wanted}"
                    );
                }
            }
        }
    }
}
