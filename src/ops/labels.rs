//! The place for each feature's label.

use crate::crs::Crs;
use ogrcut_kernel::inscribed::most_central_circle;
use ogrcut_kernel::tolerances::{CIRCLE_PRECISION, NEAR_MISS};
use ogrcut_kernel::{LongitudePeriod, lines, topology};
use std::borrow::Cow;
use std::f64::consts::PI;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};

use crate::crs::Geodesy;
use crate::error::Result;
use crate::layer::{Feature, Features, Operation, Outlet};
use ogrcut_kernel::densify::densify;
use ogrcut_kernel::inscribed::largest_circle;
use ogrcut_kernel::space::{self, Xyz};
use ogrcut_kernel::{Form, Indexed, Kind, Location, Metric, Rect, Scale, Shape, Xy, measure, segment};

/// It adds `radius_m`.
pub struct Labeller {
    geodesy: Geodesy,
    period: Option<LongitudePeriod>,
    touching: f64,
}

/// A map of the directions from the Earth's centre, by the axes across, along and up at its middle.
struct Stereographic([Xyz; 3]);

impl Stereographic {
    fn about(middle: Xyz) -> Self {
        let up = space::unit(middle);
        let across = space::perpendicular(up);
        Self([across, space::cross(up, across), up])
    }

    fn project(&self, place: Xyz) -> Xy {
        let ([across, along, up], place) = (self.0, space::unit(place));
        let stretch = 1.0 / (1.0 + space::dot(place, up)).max(f64::EPSILON);
        [space::dot(place, across) * stretch, space::dot(place, along) * stretch]
    }
}

impl Labeller {
    pub fn new(crs: Option<&Crs>) -> Self {
        Self { geodesy: Geodesy::of(crs), period: crs.and_then(Crs::period), touching: Crs::tolerance(crs) }
    }

    /// The label of a feature, and its radius if it has polygons.
    fn label(&self, shape: &Shape) -> Result<(Xy, Option<f64>)> {
        let period = self.period.filter(|period| period.is_on_globe(&shape.bounds()));
        let unwrapped = period.and_then(|period| period.unwrapped(shape));
        let whole = unwrapped.as_ref().unwrap_or(shape);
        let (mut point, radius) = match shape.top_kind() {
            Some(Kind::Polygon) => {
                let (point, radius) = self.deepest(&*self.with_parts_joined(whole)?);
                (point, Some(radius))
            }
            Some(Kind::Line) => {
                (self.middle(unwrapped.map(|lines| lines::joined(&lines).0).as_ref().unwrap_or(shape)), None)
            }
            _ => return Ok((shape.xy[most_central(&whole.xy)], None)),
        };
        if let Some(period) = period.filter(|_| point[0] > shape.bounds().max[0]) {
            point[0] -= period.0;
        }
        Ok((point, radius))
    }

    /// Polygons that touch along a side, as the halves of an island at the antimeridian do, are one piece of land.
    fn with_parts_joined<'a>(&self, shape: &'a Shape) -> Result<Cow<'a, Shape>> {
        if shape.parts().len() == 1 {
            return Ok(Cow::Borrowed(shape));
        }
        let (index, reach) = (Indexed::of(shape), self.touching.min(shape.bounds().longest_side() / NEAR_MISS));
        let touches_another = |shell: usize| {
            index.any_path(&index.path_bounds(shell).grown(reach), |other| {
                let mut touches = false;
                if index.part_of(other) != index.part_of(shell) {
                    index.each_edge_of(other, &index.path_bounds(shell).grown(reach), |edge| {
                        let near = Rect::at(edge.a).grown(reach);
                        index.each_edge_of(shell, &near, |own| {
                            touches |= segment::passes_within(own.a, own.b, edge.a, reach)
                        });
                    });
                }
                touches
            })
        };
        if shape.form != Form::Collection && !shape.parts().any(|part| touches_another(shape.paths_of(part).start)) {
            return Ok(Cow::Borrowed(shape));
        }
        let parts: Vec<Shape> = shape.parts_of(Kind::Polygon).map(|part| shape.part(part)).collect();
        let united = topology::union(&parts.iter().collect::<Vec<_>>(), reach)?;
        Ok(if united.is_empty() { Cow::Borrowed(shape) } else { Cow::Owned(united) })
    }

    /// A polygon that goes round the world, without the edges that only close it along the sides of the map and the pole.
    fn without_its_cut(&self, polygon: Shape) -> Shape {
        let bounds = polygon.bounds();
        let Some(LongitudePeriod(world)) = self.period.filter(|period| bounds.width() >= period.0 - self.touching)
        else {
            return polygon;
        };
        let is_on_the_cut =
            |&[x, y]: &Xy| x == bounds.min[0] || x == bounds.max[0] || y.abs() >= world / 4.0 - self.touching;
        let coast = polygon.rebuilt(|ring, _, out| {
            out.xy.extend(polygon.path(ring)[1..].iter().filter(|vertex| !is_on_the_cut(vertex)));
            out.xy.extend(out.open_path().first().copied());
        });
        if coast.is_empty() || bounds.min[1].abs().max(bounds.max[1].abs()) < world / 4.0 - self.touching {
            polygon
        } else {
            coast
        }
    }
    /// The point of some polygons that is farthest from their edges, and how far that is.
    fn deepest(&self, shape: &Shape) -> (Xy, f64) {
        let area = |part| {
            self.geodesy
                .size_of(shape, part..part + 1, Kind::Polygon)
                .unwrap_or_else(|| measure::part_area(shape, part))
        };
        let mut parts: Vec<(f64, usize)> = shape.parts_of(Kind::Polygon).map(|part| (area(part), part)).collect();
        parts.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut best = (shape.xy[0], -1.0);
        for (area, part) in parts {
            if best.1 < 0.0 || PI * best.1 * best.1 < area {
                best = std::cmp::max_by(self.deepest_in(&shape.part(part).flat()), best, |a, b| a.1.total_cmp(&b.1));
            }
        }
        best
    }

    /// It is sought on a plane that is true for the polygon, or else on maps that keep circles.
    fn deepest_in(&self, polygon: &Shape) -> (Xy, f64) {
        let bounds = polygon.bounds();
        let is_on_earth = self.geodesy.is_earth() && self.geodesy.holds(&bounds);
        let scale = self
            .geodesy
            .scale_at(bounds.centre())
            .filter(|scale| is_on_earth && scale.area() > 0.0)
            .unwrap_or(Scale::ONE);
        let mut local = polygon.clone();
        local.xy.iter_mut().for_each(|vertex| *vertex = scale.apply(segment::step(bounds.centre(), *vertex)));
        let circle = most_central_circle(&local);
        if circle.radius <= 4.0 * scale.length([bounds.hairline(); 2]) {
            return (measure::deep_point(polygon, 0), 0.0);
        }
        let centre = segment::moved(bounds.centre(), scale.inverse().apply(circle.centre), 1.0);
        let is_large = is_on_earth && self.geodesy.even_scale(&bounds).is_none();
        is_large.then(|| self.deepest_on_the_globe(polygon, centre)).flatten().unwrap_or((centre, circle.radius))
    }

    /// It starts from a point inside. `None` if some of the polygon has no place in space.
    fn deepest_on_the_globe(&self, polygon: &Shape, start: Xy) -> Option<(Xy, f64)> {
        const MAX_TRIES: usize = 3;
        const STEPS_ACROSS: f64 = 400.0;
        let bounds = polygon.bounds();
        let mut outline = self.without_its_cut(densify(polygon, bounds.longest_side() / STEPS_ACROSS, &bounds));
        let places = outline.xy.iter().map(|&vertex| self.geodesy.in_space(vertex)).collect::<Option<Vec<_>>>()?;
        let rings: Vec<&[Xyz]> = outline.paths().map(|ring| &places[outline.vertices_of(ring)]).collect();
        let with_clearance = |point: Xy| {
            let place = self.geodesy.in_space(point)?;
            let edges = rings.iter().flat_map(|ring| ring.array_windows());
            let chords = edges.map(|&[from, to]| space::distance(space::nearest_point(from, to, place), place));
            Some((point, self.geodesy.arc(chords.fold(f64::INFINITY, f64::min))))
        };
        let (index, mut best) = (Indexed::of(polygon), with_clearance(start)?);
        for _ in 0..MAX_TRIES {
            let map = Stereographic::about(self.geodesy.in_space(best.0)?);
            outline.xy.iter_mut().zip(&places).for_each(|(vertex, &place)| *vertex = map.project(place));
            let centre = self.traced_back(&map, largest_circle(&outline).centre, best.0, 1e-6 * bounds.longest_side());
            let found = centre.filter(|&point| index.locate(point) == Location::Inside).and_then(with_clearance);
            // Of points that are equally deep, the first is the most central.
            let Some(deeper) = found.filter(|found| found.1 > best.1 * (1.0 + CIRCLE_PRECISION)) else { break };
            best = deeper;
        }
        Some(best)
    }

    /// The point that a `map` puts at the `target`, by Newton's steps from a `point` of the layer. `nudge` is a small step there.
    fn traced_back(&self, map: &Stereographic, target: Xy, mut point: Xy, nudge: f64) -> Option<Xy> {
        let on_map = |point: Xy| self.geodesy.in_space(point).map(|place| map.project(place));
        for stride in [0.25, 0.33, 0.5, 1.0, 1.0, 1.0, 1.0] {
            let here = on_map(point)?;
            let slope = |along: Xy| Some(segment::step(here, on_map(segment::moved(point, along, nudge))?));
            let step = Scale([slope([1.0, 0.0])?, slope([0.0, 1.0])?]).inverse().apply(segment::step(here, target));
            point = segment::moved(point, step, stride * nudge);
        }
        Some(point)
    }

    /// The middle of the longest line.
    fn middle(&self, shape: &Shape) -> Xy {
        let length = |path: &[Xy]| self.geodesy.length_along(path);
        let measured = shape.parts_of(Kind::Line).map(|part| (length(shape.outline(part)), part));
        let Some((whole, part)) = measured.reduce(|best, next| if next.0 > best.0 { next } else { best }) else {
            return shape.xy[0];
        };
        let mut left = whole / 2.0;
        for edge in shape.outline(part).windows(2) {
            let own = length(edge);
            if own >= left && own > 0.0 {
                // The scale may vary along an edge.
                let closer = |at: f64, _| at + (left - length(&[edge[0], segment::along(edge[0], edge[1], at)])) / own;
                return segment::along(edge[0], edge[1], (0..4).fold(left / own, closer).clamp(0.0, 1.0));
            }
            left -= own;
        }
        shape.outline(part)[0]
    }
}

/// The place of the one that is nearest to the middle of all.
fn most_central(points: &[Xy]) -> usize {
    let middle = Rect::around(points).centre();
    let distance = |at: usize| segment::distance(points[at], middle);
    (0..points.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
}

impl Operation for Labeller {
    const STAGE: &'static str = "labels";
    type Tag = Option<f64>;
    type Scratch = ();

    fn scratch(&self, _: &Features) -> Result<()> {
        Ok(())
    }

    fn apply(&self, feature: &Feature, (): &mut (), out: &mut Outlet<Option<f64>>) -> Result<bool> {
        for parts in out.rows_of(feature.shape, feature.shape.form) {
            let shape = if parts == feature.shape.parts() { feature.shape } else { &feature.shape.select(parts) };
            let (point, radius) = self.label(shape)?;
            let radius = radius.filter(|_| self.geodesy.is_earth() && self.geodesy.holds(&feature.bounds));
            out.push(&Shape::point(point), Form::Single, &[radius])?;
        }
        Ok(false)
    }

    fn columns(&self, radii: &[Option<f64>]) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(Float64Array::from(radii.to_vec()))])
    }
}
