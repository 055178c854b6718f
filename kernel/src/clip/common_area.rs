//! The area that two sets of polygons have in common, with no rings built. It checks an overlay by other means.
//!
//! That area is enclosed by what each boundary has inside the other. The second shape is thought to be moved by an
//! infinitely small step, so that boundaries only ever cross.

use smallvec::SmallVec;

use crate::segment::{self, Meeting};
use crate::{Indexed, Location, Rect, Xy};

/// Where two boundaries cross, as seen from one: the vertex that starts its edge, the square of how far along that it is,
/// and its position.
type CrossingPoint = (usize, f64, Xy);

pub fn common_area(a: &Indexed, b: &Indexed) -> f64 {
    let (mut on_a, mut on_b) = (SmallVec::<[CrossingPoint; 8]>::new(), SmallVec::<[CrossingPoint; 8]>::new());
    for ring in a.shape.paths() {
        let (path, first) = (a.shape.path(ring), a.shape.vertices_of(ring).start);
        b.any_meeting(path, |number, edge, meeting| {
            let [from, to] = [path[number], path[number + 1]];
            let crosses = meeting == Meeting::Cross
                || (is_left(edge.a, edge.b, from, -1.0) != is_left(edge.a, edge.b, to, -1.0)
                    && is_left(from, to, edge.a, 1.0) != is_left(from, to, edge.b, 1.0));
            if crosses {
                let at =
                    if let Meeting::Touch(at) = meeting { at } else { segment::crossing(from, to, edge.a, edge.b) };
                on_a.push((first + number, segment::distance_squared(from, at), at));
                on_b.push((edge.vertex, segment::distance_squared(edge.a, at), at));
            }
            false
        });
    }
    let origin = a.shape.xy[0];
    swept_within(a, b, &mut on_a, -1.0, origin) + swept_within(b, a, &mut on_b, 1.0, origin)
}

/// Whether `point`, moved by `nudge` times (ε, ε²), is left of an edge.
fn is_left(a: Xy, b: Xy, point: Xy, nudge: f64) -> bool {
    let sides = [segment::orient(a, b, point), (a[1] - b[1]) * nudge, (b[0] - a[0]) * nudge];
    sides.into_iter().find(|&side| side != 0.0).is_some_and(|side| side > 0.0)
}

fn holds(polygons: &Indexed, point: Xy, nudge: f64) -> bool {
    match polygons.locate(point) {
        Location::Boundary => {
            let is_above = |end: Xy| end[1] > point[1] || (end[1] == point[1] && nudge < 0.0);
            let mut inside = false;
            polygons.each_edge(&Rect { min: point, max: [f64::INFINITY, point[1]] }, |edge| {
                inside ^=
                    is_above(edge.a) != is_above(edge.b) && is_left(edge.a, edge.b, point, nudge) == is_above(edge.b);
            });
            inside
        }
        place => place == Location::Inside,
    }
}

/// The area that the boundary of `ours`, moved by `nudge`, sweeps about `origin` while it is inside `theirs`.
fn swept_within(ours: &Indexed, theirs: &Indexed, crossings: &mut [CrossingPoint], nudge: f64, origin: Xy) -> f64 {
    let swept = |from: Xy, to: Xy| {
        let [radius, step] = [segment::step(origin, from), segment::step(from, to)];
        (radius[0] * step[1] - radius[1] * step[0]) / 2.0
    };
    crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let (mut ahead, mut total) = (crossings.iter().copied().peekable(), 0.0);
    for ring in ours.shape.paths() {
        let path = ours.shape.path(ring);
        let mut is_inside = holds(theirs, path[0], nudge);
        let mut sum = 0.0;
        for (edge, vertex) in path.windows(2).zip(ours.shape.vertices_of(ring)) {
            let mut from = edge[0];
            while let Some((_, _, at)) = ahead.next_if(|crossing| crossing.0 == vertex) {
                sum += if is_inside { swept(from, at) } else { 0.0 };
                is_inside = !is_inside;
                from = at;
            }
            sum += if is_inside { swept(from, edge[1]) } else { 0.0 };
        }
        total += if ours.has_interior_on_left(ring) { sum } else { -sum };
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::indexed;

    #[test]
    fn boundaries_may_cross_touch_or_coincide() {
        let frame = indexed("POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 2 1, 2 2, 1 2, 1 1))");
        for (other, area) in [
            ("POLYGON ((3 3, 3 9, 9 9, 9 3, 3 3))", 1.0),
            ("POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))", 15.0),
            ("POLYGON ((1 1, 2 1, 2 2, 1 2, 1 1))", 0.0),
            ("POLYGON ((4 0, 8 0, 4 4, 4 0))", 0.0),
            ("POLYGON ((0 0, 4 4, 0 4, 0 0))", 7.5),
        ] {
            let other = indexed(other);
            assert_eq!([common_area(&frame, &other), common_area(&other, &frame)], [area; 2]);
        }
    }
}
