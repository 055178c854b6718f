//! Z and M for the vertices of polygons that were cut in the plane. They are interpolated from the polygon that was
//! cut, and never taken from what cut it.

use super::segment;
use super::{Indexed, Rect, Shape, Xy};

/// Z and M anywhere on a polygon, from its own vertices alone.
///
/// On the boundary they are interpolated along the edge; inside, between the boundary to the left and
/// to the right. That is exact for a plane, and pieces that share a vertex agree on it.
pub struct Heights<'a> {
    source: Indexed<'a>,
    bounds: Rect,
}

impl<'a> Heights<'a> {
    /// `None` for a flat shape.
    pub fn of(source: &'a Shape) -> Option<Self> {
        (!source.dims.is_flat()).then(|| Self { source: Indexed::of(source), bounds: source.bounds() })
    }

    /// Gives the flat `pieces` the Z and M of `source`.
    pub fn restore(source: &Shape, pieces: &mut Shape) {
        if let Some(heights) = Heights::of(source) {
            heights.apply(pieces);
        }
    }

    pub fn apply(&self, pieces: &mut Shape) {
        pieces.dims = self.source.shape.dims;
        pieces.zm.clear();
        pieces.zm.extend(pieces.xy.iter().map(|&point| self.at(point)));
    }

    /// Gives each vertex of the flat `outline` the Z and M of the nearest point on the boundary of `source`.
    pub fn restore_from_edges(source: &Shape, outline: &mut Shape) {
        if let Some(heights) = Heights::of(source) {
            outline.dims = source.dims;
            outline.zm = outline.xy.iter().map(|&point| heights.on_nearest_edge(point)).collect();
        }
    }

    /// Z and M at `point`, if it is on the boundary to within rounding.
    pub fn on_boundary(&self, point: Xy) -> Option<[f64; 2]> {
        self.on_edge(point, self.bounds.hairline())
    }

    fn at(&self, point: Xy) -> [f64; 2] {
        // It may also be just outside, as a cell's corner can be after snapping.
        self.on_boundary(point).or_else(|| self.between_edges(point)).unwrap_or_else(|| self.on_nearest_edge(point))
    }

    fn on_nearest_edge(&self, point: Xy) -> [f64; 2] {
        let mut reach = self.bounds.hairline();
        while reach > 0.0 && reach.is_finite() {
            if let Some(zm) = self.on_edge(point, reach) {
                return zm;
            }
            reach *= 16.0;
        }
        self.source.shape.zm_at(0)
    }

    fn on_edge(&self, point: Xy, reach: f64) -> Option<[f64; 2]> {
        let mut best = (reach * reach, usize::MAX, 0.0);
        self.source.each_edge(&Rect::at(point).grown(reach), |edge| {
            let t = segment::nearest_fraction(edge.a, edge.b, point);
            let candidate = (segment::distance_squared(segment::along(edge.a, edge.b, t), point), edge.vertex, t);
            if candidate < best {
                best = candidate;
            }
        });
        (best.1 != usize::MAX).then(|| self.source.shape.zm_along(best.1, best.2))
    }

    fn between_edges(&self, [x, y]: Xy) -> Option<[f64; 2]> {
        let mut left = (f64::NEG_INFINITY, [0.0; 2]);
        let mut right = (f64::INFINITY, [0.0; 2]);
        self.source.each_edge(&Rect::from_sides([self.bounds.min[0], y, self.bounds.max[0], y]), |edge| {
            if edge.a[1] != edge.b[1] {
                let t = (y - edge.a[1]) / (edge.b[1] - edge.a[1]);
                let hit = (segment::along(edge.a, edge.b, t)[0], self.source.shape.zm_along(edge.vertex, t));
                if hit.0 <= x && hit.0 > left.0 {
                    left = hit;
                } else if hit.0 > x && hit.0 < right.0 {
                    right = hit;
                }
            }
        });
        (right.0 - left.0).is_finite().then(|| segment::along(left.1, right.1, (x - left.0) / (right.0 - left.0)))
    }
}
