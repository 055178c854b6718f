//! The place for each feature's label.

use std::f64::consts::PI;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};

use crate::crs::Ground;
use crate::error::Result;
use crate::geom::inscribed::largest_circle;
use crate::geom::{Form, Kind, Metric, Rect, Scale, Shape, Xy, measure, segment};
use crate::layer::{Feature, Features, Operation, Outlet};

/// It adds `radius_m`.
pub struct Labeller(pub Ground);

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

    /// It is sought on a plane that is true at the polygon's middle, and then on one that is true where it was found.
    fn deepest_in(&self, polygon: &Shape) -> (Xy, f64) {
        const MAX_TRIES: usize = 3;
        let bounds = polygon.bounds();
        let is_on_earth = self.0.is_earth() && self.0.holds(&bounds);
        let (mut origin, mut best) = (bounds.centre(), (measure::deep_point(polygon, 0), 0.0));
        for _ in 0..MAX_TRIES {
            let scale = self.0.scale_at(origin).filter(|scale| is_on_earth && scale.area() > 0.0).unwrap_or(Scale::ONE);
            let mut local = polygon.clone();
            local.xy.iter_mut().for_each(|vertex| *vertex = scale.apply(segment::step(origin, *vertex)));
            let circle = largest_circle(&local);
            let centre = segment::moved(origin, scale.inverse().apply(circle.centre), 1.0);
            let radius = if is_on_earth { self.clearance(polygon, centre, circle.radius) } else { circle.radius };
            if radius > best.1 && circle.radius > 4.0 * scale.length([bounds.hairline(); 2]) {
                best = (centre, radius);
            }
            if (radius - circle.radius).abs() <= 1e-3 * radius {
                break;
            }
            origin = centre;
        }
        best
    }

    /// The true distance from a point to the nearest edge, which is about `guess`.
    fn clearance(&self, polygon: &Shape, point: Xy, guess: f64) -> f64 {
        let Some(scale) = self.0.scale_at(point) else { return guess };
        let local = |vertex: Xy| scale.apply(segment::step(point, vertex));
        let to_edge = |edge: &[Xy]| {
            let nearest = segment::nearest_fraction(local(edge[0]), local(edge[1]), [0.0; 2]);
            let foot = segment::along(edge[0], edge[1], nearest);
            (segment::distance(local(foot), [0.0; 2]) <= 2.0 * guess).then(|| self.0.distance(point, foot)).flatten()
        };
        polygon
            .paths()
            .flat_map(|ring| polygon.path(ring).windows(2))
            .filter_map(to_edge)
            .reduce(f64::min)
            .unwrap_or(guess)
    }

    /// The middle of the longest line.
    fn middle(&self, shape: &Shape) -> Xy {
        let length =
            |edge: &[Xy]| self.0.length(edge[0], edge[1]).unwrap_or_else(|| segment::distance(edge[0], edge[1]));
        let measured =
            shape.parts_of(Kind::Line).map(|part| (shape.outline(part).windows(2).map(length).sum::<f64>(), part));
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
