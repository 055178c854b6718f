//! Finding the points and stretches of line that lie on the common border of several polygons, to within rounding. Sums
//! that are shared out by size give each side an equal share of those.

use crate::index::Edge;
use crate::{Indexed, IndexedSet, Kind, Location, Rect, Shape, Xy, segment};

/// What of `part` of a piece lies on the boundary of `own` and of others among `all`: each stretch, and how many share it.
/// A point or a vertical line is a stretch of no length.
pub fn shared_stretches(piece: &Shape, part: usize, own: &Indexed, all: &IndexedSet) -> Vec<([Xy; 2], usize)> {
    let path = piece.outline(part);
    let reach = Rect::around(path).hairline();
    if let Some(point) = piece.only_place(part) {
        let near = Rect::at(point).grown(reach);
        // A line that is outside one side by no more than rounding is given to that too, but a point is not.
        let is_line = piece.kind(part) == Kind::Line;
        let is_on = |polygons: &Indexed| {
            polygons.any_edge(&near, |edge| segment::passes_within(edge.a, edge.b, point, reach))
                && (is_line || polygons.locate(point) != Location::Outside)
        };
        let count = if is_on(own) { all.near(&near).into_iter().filter(|polygons| is_on(polygons)).count() } else { 0 };
        return Vec::from_iter((count > 1).then_some(([point; 2], count)));
    }
    let mut stretches = Vec::new();
    for stretch in along_boundary(path, own, reach) {
        add_shared(stretch, all, reach, &mut stretches);
    }
    stretches
}

/// The stretches of a `path` that run within `reach` of the boundary of `own`, in order.
pub fn along_boundary(path: &[Xy], own: &Indexed, reach: f64) -> Vec<[Xy; 2]> {
    let mut along_own = Vec::new();
    own.any_pair(path, reach, |number, edge| {
        along_own.extend(span_along([path[number], path[number + 1]], edge, reach).map(|span| (number, span)));
        false
    });
    along_own.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.0.total_cmp(&b.1.0)));
    along_own
        .into_iter()
        .map(|(number, (from, to))| [from, to].map(|t| segment::along(path[number], path[number + 1], t)))
        .collect()
}

/// Divides a stretch of one polygon's boundary by how many polygons have it.
fn add_shared([a, b]: [Xy; 2], all: &IndexedSet, reach: f64, out: &mut Vec<([Xy; 2], usize)>) {
    let near = Rect::spanning(a, b).grown(reach);
    let mut changes: Vec<(f64, isize)> = Vec::new();
    for polygons in all.near(&near) {
        polygons.each_edge(&near, |edge| {
            changes.extend(span_along([a, b], edge, reach).into_iter().flat_map(|(from, to)| [(from, 1), (to, -1)]));
        });
    }
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut count = 0;
    for pair in changes.windows(2) {
        count += pair[0].1;
        if count > 1 && pair[0].0 < pair[1].0 {
            out.push(([pair[0].0, pair[1].0].map(|t| segment::along(a, b, t)), count as usize));
        }
    }
}

/// The fractions of a stretch between which it runs along an edge, for more than `reach`.
fn span_along([a, b]: [Xy; 2], edge: Edge, reach: f64) -> Option<(f64, f64)> {
    let (from, to) = segment::sorted(segment::nearest_fraction(a, b, edge.a), segment::nearest_fraction(a, b, edge.b));
    let is_on = |t| segment::passes_within(edge.a, edge.b, segment::along(a, b, t), reach);
    ((to - from) * segment::distance(a, b) > reach && is_on(from) && is_on(to)).then_some((from, to))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{indexed, shape};

    #[test]
    fn only_what_is_on_a_common_border_is_shared() {
        let [west, east] = ["POLYGON ((0 0, 1 0, 1 4, 0 4, 0 0))", "POLYGON ((1 1, 2 1, 2 2, 1 2, 1 1))"].map(indexed);
        let both = [&west, &east];
        let shared = |wkt| shared_stretches(&shape(wkt), 0, &west, &IndexedSet::new(&both));
        assert_eq!(shared("LINESTRING (0.5 0, 1 0, 1 4)"), [([[1.0, 1.0], [1.0, 2.0]], 2)]);
        assert_eq!(shared("POINT (1 1.5)"), [([[1.0, 1.5]; 2], 2)]);
        assert_eq!(shared("POINT (1 3)"), []);
        assert_eq!(shared("POINT (0.9999999999999999 1.5)"), []);
    }
}
