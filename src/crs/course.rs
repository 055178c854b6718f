//! Giving edges the vertices that they need to keep their course in another CRS, and no more.

use super::{Crs, Reprojection};
use crate::geom::{Rect, Shape, Xy, segment};

/// How far an edge may stray, in short steps of the target CRS: about a millimetre.
const MAX_STRAY: f64 = 1e-5;
/// An edge of over this many short steps is halved untested, since three points could miss its bends.
const LONGEST: f64 = 5000.0;

pub struct Course<'a> {
    pub reprojection: &'a Reprojection,
    /// No edge this short is divided.
    pub shortest: f64,
    /// Only edges that meet one of these boxes are, if there are any.
    pub within: &'a [Rect],
    /// How far an edge may stray, in the target CRS's units.
    pub max_stray: f64,
}

impl<'a> Course<'a> {
    pub fn new(reprojection: &'a Reprojection) -> Self {
        let [shortest, step] = [&reprojection.from, &reprojection.to].map(Crs::short_step);
        Self { reprojection, shortest, within: &[], max_stray: MAX_STRAY * step }
    }

    /// For lines that are themselves only near their true course: to about a centimetre.
    pub fn loosely(self) -> Self {
        Self { max_stray: 10.0 * self.max_stray, ..self }
    }
}

impl Course<'_> {
    /// A flat shape, still in its own CRS. An edge gets the same vertices in either direction, so neighbours stay in touch.
    pub fn densify(&self, shape: &Shape) -> Shape {
        let mut out = Shape::default();
        out.form = shape.form;
        for part in shape.parts() {
            for path in shape.paths_of(part).map(|path| shape.path(path)) {
                out.xy.push(path[0]);
                for edge in path.windows(2) {
                    self.divide(edge[0], edge[1], &mut out.xy);
                }
                out.end_path();
            }
            out.end_part(shape.kind(part));
        }
        out
    }

    /// Adds the vertices after `a`, up to `b`.
    fn divide(&self, a: Xy, b: Xy, out: &mut Vec<Xy>) {
        let bounds = Rect::spanning(a, b);
        let length = segment::distance(a, b);
        let needs_more = length > self.shortest
            && (self.within.is_empty() || self.within.iter().any(|area| area.meets(&bounds)))
            && self.reprojection.are_plausible(&[a, b])
            && (length > LONGEST * self.reprojection.from.short_step() || self.strays(segment::sorted(a, b)));
        if needs_more {
            self.divide(a, bounds.centre(), out);
            self.divide(bounds.centre(), b, out);
        } else {
            out.push(b);
        }
    }

    fn strays(&self, (a, b): (Xy, Xy)) -> bool {
        let mut points = [0.0, 0.25, 0.5, 0.75, 1.0].map(|t| segment::along(a, b, t));
        if !self.reprojection.points(&mut points) {
            return false;
        }
        let [from, between @ .., to] = points;
        let limit = self.max_stray;
        between.into_iter().any(|point| segment::distance_squared_to_edge(from, to, point) > limit * limit)
    }
}
