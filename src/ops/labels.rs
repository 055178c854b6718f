//! The place for each feature's label.

use std::f64::consts::PI;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};

use crate::crs::Ground;
use crate::error::Result;
use crate::geom::densify::densify;
use crate::geom::inscribed::largest_circle;
use crate::geom::space::{self, Xyz};
use crate::geom::{Form, Indexed, Kind, Location, Metric, Rect, Scale, Shape, Xy, measure, segment};
use crate::layer::{Feature, Features, Operation, Outlet};

/// It adds `radius_m`.
pub struct Labeller(pub Ground);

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
    /// The point of some polygons that is farthest from their edges, and how far that is.
    fn deepest(&self, shape: &Shape) -> (Xy, f64) {
        let area = |part| {
            self.0.size_of(shape, part..part + 1, Kind::Polygon).unwrap_or_else(|| measure::part_area(shape, part))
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
        let is_on_earth = self.0.is_earth() && self.0.holds(&bounds);
        let scale =
            self.0.scale_at(bounds.centre()).filter(|scale| is_on_earth && scale.area() > 0.0).unwrap_or(Scale::ONE);
        let mut local = polygon.clone();
        local.xy.iter_mut().for_each(|vertex| *vertex = scale.apply(segment::step(bounds.centre(), *vertex)));
        let circle = largest_circle(&local);
        if circle.radius <= 4.0 * scale.length([bounds.hairline(); 2]) {
            return (measure::deep_point(polygon, 0), 0.0);
        }
        let centre = segment::moved(bounds.centre(), scale.inverse().apply(circle.centre), 1.0);
        let is_large = is_on_earth && self.0.even_scale(&bounds).is_none();
        is_large.then(|| self.deepest_on_the_globe(polygon, centre)).flatten().unwrap_or((centre, circle.radius))
    }

    /// It starts from a point inside. `None` if some of the polygon has no place in space.
    fn deepest_on_the_globe(&self, polygon: &Shape, start: Xy) -> Option<(Xy, f64)> {
        const MAX_TRIES: usize = 3;
        const STEPS_ACROSS: f64 = 400.0;
        let bounds = polygon.bounds();
        let mut outline = densify(polygon, bounds.longest_side() / STEPS_ACROSS, &bounds);
        let places = outline.xy.iter().map(|&vertex| self.0.in_space(vertex)).collect::<Option<Vec<_>>>()?;
        let rings: Vec<&[Xyz]> = outline.paths().map(|ring| &places[outline.vertices_of(ring)]).collect();
        let with_clearance = |point: Xy| {
            let place = self.0.in_space(point)?;
            let edges = rings.iter().flat_map(|ring| ring.array_windows());
            let chords = edges.map(|&[from, to]| space::distance(space::nearest_point(from, to, place), place));
            Some((point, self.0.arc(chords.fold(f64::INFINITY, f64::min))))
        };
        let (index, mut best) = (Indexed::of(polygon), with_clearance(start)?);
        for _ in 0..MAX_TRIES {
            let map = Stereographic::about(self.0.in_space(best.0)?);
            outline.xy.iter_mut().zip(&places).for_each(|(vertex, &place)| *vertex = map.project(place));
            let centre = self.traced_back(&map, largest_circle(&outline).centre, best.0, 1e-6 * bounds.longest_side());
            let found = centre.filter(|&point| index.locate(point) == Location::Inside).and_then(with_clearance);
            match found.filter(|found| found.1 > best.1) {
                Some(found) if found.1 > 1.001 * std::mem::replace(&mut best, found).1 => {}
                _ => break,
            }
        }
        Some(best)
    }

    /// The point that a `map` puts at the `target`, by Newton's steps from a `point` of the layer. `nudge` is a small step there.
    fn traced_back(&self, map: &Stereographic, target: Xy, mut point: Xy, nudge: f64) -> Option<Xy> {
        let on_map = |point: Xy| self.0.in_space(point).map(|place| map.project(place));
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
        let length = |path: &[Xy]| self.0.length_along(path);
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

/// The one nearest to the middle of all.
fn most_central(points: &[Xy]) -> Xy {
    let middle = Rect::around(points).centre();
    let by_distance = |a: &Xy, b: &Xy| segment::distance(*a, middle).total_cmp(&segment::distance(*b, middle));
    points.iter().copied().min_by(by_distance).unwrap_or(middle)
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
            let (point, radius) = match shape.top_kind() {
                Some(Kind::Polygon) => {
                    let (point, radius) = self.deepest(shape);
                    (point, Some(radius).filter(|_| self.0.is_earth() && self.0.holds(&feature.bounds)))
                }
                Some(Kind::Line) => (self.middle(shape), None),
                _ => (most_central(&shape.xy), None),
            };
            out.push(&Shape::point(point), Form::Single, &[radius])?;
        }
        Ok(false)
    }

    fn columns(&self, radii: &[Option<f64>]) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(Float64Array::from(radii.to_vec()))])
    }
}
