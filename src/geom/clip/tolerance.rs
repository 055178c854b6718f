//! How near a line must pass a point to meet it.

use crate::geom::{Rect, Xy, segment};

/// The metres east and north that one unit of x, and one of y, go near a point.
pub type ScaleAt<'a> = &'a dyn Fn(Xy) -> Option<[Xy; 2]>;

#[derive(Clone, Copy)]
pub struct Tolerance<'a> {
    /// In the plane. Nothing farther than this is near enough.
    pub reach: f64,
    /// The metres that decide instead, within that reach.
    pub on_ground: Option<(f64, ScaleAt<'a>)>,
}

impl Tolerance<'_> {
    /// Whether two points are near enough each other.
    pub fn joins(&self, a: Xy, b: Xy) -> bool {
        self.nearest(a, a, b).is_some()
    }

    /// The point of an edge that is nearest to `point`, and how far that is, if it is near enough.
    pub fn nearest(&self, a: Xy, b: Xy, point: Xy) -> Option<(Xy, f64)> {
        let in_plane = segment::nearest_point(a, b, point);
        let apart = segment::distance(in_plane, point);
        if apart <= Rect::spanning(a, b).rounding() {
            return Some((point, 0.0));
        }
        if apart > self.reach {
            return None;
        }
        let Some((metres, scale_at)) = self.on_ground else { return Some((in_plane, apart)) };
        let [per_x, per_y] = scale_at(point)?;
        let [from, to] = [a, b].map(|end| {
            let [x, y] = segment::step(point, end);
            [x * per_x[0] + y * per_y[0], x * per_x[1] + y * per_y[1]]
        });
        let fraction = segment::nearest_fraction(from, to, [0.0; 2]);
        let apart = segment::distance(segment::along(from, to, fraction), [0.0; 2]);
        (apart <= metres).then(|| (segment::along(a, b, fraction), apart))
    }
}
