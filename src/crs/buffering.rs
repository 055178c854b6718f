//! Buffers in true metres, in any CRS.
//!
//! Where the CRS's scale is even within the distance, each vertex is offset by its local scale, with no reprojection. Elsewhere,
//! as for a large distance or near a pole, a path is halved until each stretch fits an azimuthal equidistant plane of its own.
//! It is buffered there and brought back along geodesics, and the stretches are united.

use std::f64::consts::PI;

use geographiclib_rs::{DirectGeodesic, Geodesic, InverseGeodesic};
use ogrcut_kernel::buffer::{Cap, FINE_ARC, OffsetCurves};
use ogrcut_kernel::clip::wrap;
use ogrcut_kernel::densify::divided;
use ogrcut_kernel::{
    Indexed, Kind, Location, LongitudePeriod, Metric, Rect, Scale, Shape, Xy, measure, segment, space, topology, valid,
};

use super::definition::Crs;
use super::distance::Distance;
use super::geodesy::Geodesy;
use crate::error::{Error, Result};

/// Beyond this, a buffer could hold both poles.
const MAX_METRES: f64 = 5e6;
/// The share by which the scale may change within the distance of a vertex. The outline is then off by under half of that.
const EVEN_ACROSS: f64 = 3e-3;
/// The same along an edge, where only the square of it tells.
const EVEN_ALONG: f64 = 0.02;
/// Within this many metres of its centre, an azimuthal equidistant plane is true to 0.04%.
const PLANE_RADIUS: f64 = 300_000.0;
/// The share of the distance by which an edge may stray on its way to that plane, or back.
const MAX_STRAY: f64 = 4e-4;
/// A path whose buffer would cover its box this many times over is halved, since its curve has too many crossings.
const CROWDED: f64 = 24.0;
const FEW_VERTICES: usize = 24;

/// Buffers the shapes of one CRS.
pub struct Buffering {
    /// The plane, for distances in the CRS's own units.
    geodesy: Geodesy,
    period: Option<LongitudePeriod>,
    crs: Option<Crs>,
    cap: Cap,
}

impl Buffering {
    /// For distances of the same kind as that one, which has been checked.
    pub fn new(crs: Option<&Crs>, like: Distance, cap: Cap) -> Self {
        let geodesy = if matches!(like, Distance::Metres(_)) { Geodesy::of(crs) } else { Geodesy::PLANE };
        Self { geodesy, period: crs.and_then(Crs::period), crs: crs.cloned(), cap }
    }

    /// Fails if a distance is beyond the limit.
    pub fn check(&self, distance: f64) -> Result<(), String> {
        match distance.abs() {
            size if self.geodesy.is_earth() && size > MAX_METRES => {
                Err(format!("a distance of {size} m is over the limit of {} km; check its unit", MAX_METRES / 1000.0))
            }
            size if size > 1e90 => Err(format!("a distance of {size} is too large")),
            _ => Ok(()),
        }
    }

    /// The flat, valid polygons within `distance` of a valid shape. A negative one shrinks its polygons, and leaves nothing else.
    pub fn around(&self, shape: &Shape, distance: f64) -> Result<Shape> {
        self.check(distance).map_err(Error::step)?;
        if distance <= 0.0 {
            return self.shrunk(&topology::union(&[&shape.flat()], 0.0)?, -distance);
        }
        let mut pieces = Vec::new();
        for part in shape.parts() {
            if shape.kind(part) != Kind::Polygon {
                let path = shape.outline(part);
                let cap = if path.first() == path.last() { Cap::Round } else { self.cap };
                self.add_path(path, [cap; 2], distance, &mut pieces)?;
            } else if let Some(grown) = self.polygon_by_scale(shape, part, distance, true)? {
                pieces.push(grown);
            } else {
                pieces.push(self.in_world(shape.part(part).flat(), &shape.part_bounds(part))?);
                for ring in shape.paths_of(part) {
                    self.add_path(shape.path(ring), [Cap::Round; 2], distance, &mut pieces)?;
                }
            }
        }
        united(pieces)
    }

    fn shrunk(&self, polygons: &Shape, distance: f64) -> Result<Shape> {
        if distance == 0.0 {
            return Ok(polygons.clone());
        }
        let seam = self
            .period
            .filter(|period| polygons.bounds().width() >= period.0)
            .map(|period| (period, Indexed::of(polygons)));
        let (mut all, mut left, mut margins) = (Shape::default(), Shape::default(), Vec::new());
        for part in polygons.parts() {
            if seam.is_none()
                && let Some(core) = self.polygon_by_scale(polygons, part, distance, false)?
            {
                all.append(&core);
                continue;
            }
            left.append(&self.in_world(polygons.part(part), &polygons.part_bounds(part))?);
            // Where a polygon is only cut open, along 180° or a pole, it has no boundary.
            let is_cut =
                |edge: &[Xy; 2]| seam.as_ref().is_some_and(|(period, index)| is_on_the_seam(edge, *period, index));
            for ring in polygons.paths_of(part).map(|ring| polygons.path(ring)) {
                let mut first = 0;
                for last in (0..ring.len()).filter(|&at| ring[at..].first_chunk().is_none_or(is_cut)) {
                    if last > first {
                        self.add_path(&ring[first..=last], [Cap::Round; 2], distance, &mut margins)?;
                    }
                    first = last + 1;
                }
            }
        }
        if !left.is_empty() {
            all.append(&topology::region(&[&left, &united(margins)?], |cover| cover == [0])?);
        }
        Ok(all)
    }

    /// `None` unless local scales will do for it.
    fn polygon_by_scale(&self, shape: &Shape, part: usize, distance: f64, grows: bool) -> Result<Option<Shape>> {
        let bounds = shape.part_bounds(part);
        if !self.suits_scales(shape.outline(part), &bounds, distance) {
            return Ok(None);
        }
        let dense = self.evenly_divided(shape.part(part), &bounds);
        let buffer = self.with_curves(distance, |curves| curves.around_polygon(&dense, 0, grows))?;
        if grows { self.in_world(buffer, &bounds).map(Some) } else { Ok(Some(buffer)) }
    }

    /// Adds polygons whose union is the buffer of a point or a line.
    fn add_path(&self, path: &[Xy], caps: [Cap; 2], distance: f64, pieces: &mut Vec<Shape>) -> Result<()> {
        let bounds = Rect::around(path);
        if self.suits_scales(path, &bounds, distance) {
            let dense = self.evenly_divided(Shape::of_path(Kind::Line, path), &bounds);
            let buffer = self.with_curves(distance, |curves| curves.around_path(&dense.xy, caps))?;
            pieces.push(self.in_world(buffer, &bounds)?);
            return Ok(());
        }
        if !self.is_crowded(path, &bounds, distance)
            && let Some(buffer) = self.by_geodesics(path, caps, distance)?
        {
            pieces.push(self.in_world(buffer, &bounds)?);
            return Ok(());
        }
        let halved = [path[0], segment::along(path[0], path[path.len() - 1], 0.5), path[path.len() - 1]];
        let path = if path.len() > 2 { path } else { &halved };

        self.add_path(&path[..=path.len() / 2], [caps[0], Cap::Round], distance, pieces)?;
        self.add_path(&path[path.len() / 2..], [Cap::Round, caps[1]], distance, pieces)
    }

    fn with_curves<T>(&self, distance: f64, work: impl FnOnce(OffsetCurves) -> T) -> T {
        let scale_at = |at: Xy| self.geodesy.scale_at(at).unwrap_or(Scale::ONE);
        work(OffsetCurves { distance, arc_step: FINE_ARC, scale_at: &scale_at })
    }

    /// Whether one offset curve, by local scales, will do for a path of those `bounds`.
    fn suits_scales(&self, path: &[Xy], bounds: &Rect, distance: f64) -> bool {
        let is_even_at = |place: Xy| {
            let Some(scale) = self.geodesy.scale_at(place) else { return false };
            let is_alike = |step: Xy| {
                let there = self.geodesy.scale_at(segment::moved(place, scale.inverse().apply(step), distance));
                there.is_some_and(|there| there.is_within(EVEN_ACROSS, &scale))
            };
            [[0.0, 1.0], [0.0, -1.0], [1.0, 0.0]].into_iter().all(is_alike)
        };
        let places = bounds.corners().into_iter().chain([bounds.centre()]).take(if path.len() == 1 { 1 } else { 5 });
        (!self.geodesy.is_earth() || places.into_iter().all(is_even_at)) && !self.is_crowded(path, bounds, distance)
    }

    fn is_crowded(&self, path: &[Xy], bounds: &Rect, distance: f64) -> bool {
        path.len() > FEW_VERTICES
            && self.geodesy.scale_at(bounds.centre()).is_some_and(|scale| {
                let [width, height] =
                    [[bounds.width(), 0.0], [0.0, bounds.height()]].map(|side| scale.length(side) + distance);
                // The curve has an arc at each corner, however short the edges there are.
                let turn = |&[a, b, c]: &[Xy; 3]| {
                    let [u, v] = [segment::step(a, b), segment::step(b, c)].map(|step| scale.apply(step));
                    (u[0] * v[1] - u[1] * v[0]).atan2(u[0] * v[0] + u[1] * v[1]).abs()
                };
                let (along, most) =
                    (measure::path_length(path) * scale.extremes()[0], CROWDED * width * height / distance);
                along + PI * path.len() as f64 * distance > most
                    && along + path.array_windows().map(turn).sum::<f64>() * distance > most
            })
    }

    /// With more vertices where the scale changes along an edge.
    fn evenly_divided(&self, shape: Shape, bounds: &Rect) -> Shape {
        let are_alike = |places: &[Xy]| {
            let mut scales = places.iter().filter_map(|&place| self.geodesy.scale_at(place));
            scales.next().is_none_or(|first| scales.all(|scale| scale.is_within(EVEN_ALONG, &first)))
        };
        if shape.xy.len() == 1 || are_alike(&[bounds.centre(), bounds.min, bounds.max]) {
            return shape;
        }
        divided(&shape, |a, b| {
            Some(segment::along(a, b, 0.5)).filter(|&middle| middle != a && middle != b && !are_alike(&[middle, a, b]))
        })
    }

    /// A buffer with its longitudes as those of a source of those `bounds` are counted.
    fn in_world(&self, buffer: Shape, bounds: &Rect) -> Result<Shape> {
        let period = self.period.filter(|period| period.is_on_globe(&buffer.bounds()));
        let Some(period) = period else { return Ok(buffer) };
        Ok(wrap::into_world(buffer, &period.world_of(bounds))?)
    }

    fn no_place(&self) -> Error {
        Error::step(format!(
            "its buffer has no place in {}; check the layer's CRS, or convert it to EPSG:4326 first",
            Crs::describe(self.crs.as_ref())
        ))
    }

    /// The buffer of a path, made in an azimuthal equidistant plane. `None` if it is too large for one.
    fn by_geodesics(&self, path: &[Xy], caps: [Cap; 2], distance: f64) -> Result<Option<Shape>> {
        let (Some(&ellipsoid), Some(geodesic)) = (self.geodesy.ellipsoid(), self.geodesy.geodesic()) else {
            return Err(self.no_place());
        };
        let plane = Azimuthal {
            geodesic,
            centre: self.geodesy.in_degrees(path[path.len() / 2]).ok_or_else(|| self.no_place())?,
        };
        let in_plane = |at: Xy| self.geodesy.in_degrees(at).map(|place| plane.position_of(place));
        let middles = path.array_windows().flat_map(|&[a, b]| [a, segment::along(a, b, 0.5)]);
        for at in path.last().copied().into_iter().chain(middles) {
            if segment::distance(in_plane(at).ok_or_else(|| self.no_place())?, [0.0; 2]) > PLANE_RADIUS {
                return Ok(None);
            }
        }
        let stray = MAX_STRAY * distance;
        let mut dense = divided(&Shape::of_path(Kind::Line, path), |a, b| {
            let middle = segment::along(a, b, 0.5);
            let (from, to) = (in_plane(a)?, in_plane(b)?);
            let strays = segment::distance_squared_to_edge(from, to, in_plane(middle)?) > stray * stray;
            (strays && middle != a && middle != b).then_some(middle)
        });
        for vertex in &mut dense.xy {
            *vertex = in_plane(*vertex).ok_or_else(|| self.no_place())?;
        }
        let buffer =
            OffsetCurves { distance, arc_step: FINE_ARC, scale_at: &|_| Scale::ONE }.around_path(&dense.xy, caps)?;

        let in_space = |place: Xy| ellipsoid.in_space(place.map(f64::to_radians));
        let mut buffer = divided(&buffer, |a, b| {
            let middle = segment::along(a, b, 0.5);
            let [from, to, wanted] = [a, b, middle].map(|at| plane.place_of(at));
            let beside = [to[0] + LongitudePeriod(360.0).shift_towards(to[0], from[0]), to[1]];
            let strays = space::distance(in_space(segment::along(from, beside, 0.5)), in_space(wanted)) > stray;
            (strays && segment::distance(a, b) > stray).then_some(middle)
        });
        buffer.xy.iter_mut().for_each(|vertex| *vertex = plane.place_of(*vertex));
        let world = Rect::from_sides([-180.0, -90.0, 180.0, 90.0]);
        let buffer =
            valid::valid_anew(wrap::cut_where_it_jumps(&buffer, &world, &|a, b| (a[0] - b[0]).abs() > 180.0)?)?;
        self.geodesy.placed_from_degrees(buffer)?.map(Some).ok_or_else(|| self.no_place())
    }
}

fn united(mut pieces: Vec<Shape>) -> Result<Shape> {
    if pieces.len() < 2 {
        return Ok(pieces.pop().unwrap_or_default());
    }
    Ok(topology::union(&pieces.iter().collect::<Vec<_>>(), 0.0)?)
}

/// Whether an edge runs along a pole, or along a side of the world with the same `polygons` on the other.
fn is_on_the_seam(&[a, b]: &[Xy; 2], period: LongitudePeriod, polygons: &Indexed) -> bool {
    let [x, y] = segment::along(a, b, 0.5);
    let goes_on = |shift: &f64| polygons.locate([x + shift, y]) != Location::Outside;
    (a[1] == b[1] && y.abs() >= period.0 / 4.0) || (a[0] == b[0] && period.shifts()[1..].iter().any(goes_on))
}

/// The azimuthal equidistant projection of the ellipsoid about a centre. Places are longitudes and latitudes in degrees.
struct Azimuthal<'a> {
    geodesic: &'a Geodesic,
    centre: Xy,
}

impl Azimuthal<'_> {
    fn position_of(&self, [longitude, latitude]: Xy) -> Xy {
        let (metres, azimuth, _, _): (f64, f64, f64, f64) =
            self.geodesic.inverse(self.centre[1], self.centre[0], latitude, longitude);
        let (sin, cos) = azimuth.to_radians().sin_cos();
        [metres * sin, metres * cos]
    }

    fn place_of(&self, [x, y]: Xy) -> Xy {
        let (latitude, longitude) =
            self.geodesic.direct(self.centre[1], self.centre[0], x.atan2(y).to_degrees(), x.hypot(y));
        [longitude, latitude]
    }
}
