//! Giving edges the vertices that they need to keep their course in another CRS, and no more. An edge is halved for as
//! long as its image strays from a straight line by more than about a millimetre.

use super::{Crs, Reprojection};
use ogrcut_kernel::densify::divided;
use ogrcut_kernel::{Rect, Shape, Xy, segment};

/// How far an edge may stray, in short steps of the target CRS: about a millimetre.
const MAX_STRAY: f64 = 1e-5;
/// An edge of over this many short steps is halved untested, since three points could miss its bends.
const LONGEST: f64 = 5000.0;

pub struct Densifier<'a> {
    pub reprojection: &'a Reprojection,
    /// No edge this short is divided.
    pub shortest: f64,
    /// Only edges that meet one of these boxes are, if there are any.
    pub within: &'a [Rect],
    /// How far an edge may stray, in the target CRS's units.
    pub max_stray: f64,
}

impl<'a> Densifier<'a> {
    pub fn new(reprojection: &'a Reprojection) -> Self {
        let [shortest, step] = [&reprojection.from, &reprojection.to].map(Crs::short_step);
        Self { reprojection, shortest, within: &[], max_stray: MAX_STRAY * reprojection.slack * step }
    }

    /// For lines that are themselves only near their true course: to about a centimetre.
    pub fn loosely(self) -> Self {
        Self { max_stray: 10.0 * self.max_stray, ..self }
    }

    /// The shape, still in its own CRS.
    pub fn densify(&self, shape: &Shape) -> Shape {
        divided(shape, |a, b| self.needs_more(a, b).then(|| Rect::spanning(a, b).centre()))
    }

    fn needs_more(&self, a: Xy, b: Xy) -> bool {
        let length = segment::distance(a, b);
        length > self.shortest
            && (self.within.is_empty() || self.within.iter().any(|area| area.meets(&Rect::spanning(a, b))))
            && self.reprojection.are_plausible(&[a, b])
            && (length > LONGEST * self.reprojection.from.short_step() || self.strays(a, b))
    }

    fn strays(&self, a: Xy, b: Xy) -> bool {
        let mut points = [0.0, 0.25, 0.5, 0.75, 1.0].map(|t| segment::along(a, b, t));
        if !self.reprojection.points(&mut points) {
            return false;
        }
        let [from, between @ .., to] = points;
        let limit = self.max_stray;
        between.into_iter().any(|point| segment::distance_squared_to_edge(from, to, point) > limit * limit)
    }
}
