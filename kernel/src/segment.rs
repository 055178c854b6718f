//! Robust predicates on points and edges: orientation, and whether two edges cross, touch or overlap. Their answers are
//! exact. The crossing points and distances that it also gives are rounded.

use super::{Rect, Xy};

/// Positive when `c` is left of the line from `a` to `b`, zero when on it. The sign is exact.
#[inline]
pub fn orient(a: Xy, b: Xy, c: Xy) -> f64 {
    let (determinant, error) = rounded_orient(a, b, c);
    // `robust` has the same filter, but branches there on the sign, which a processor cannot predict.
    if determinant.abs() >= error { determinant } else { orient_exactly(a, b, c) }
}

/// [`orient`] in plain arithmetic, and a size above which its sign is sure (Ozaki and others, 2016).
#[inline]
pub fn rounded_orient(a: Xy, b: Xy, c: Xy) -> (f64, f64) {
    const ERROR: f64 = 3.330_669_062_177_372_2e-16;
    let (left, right) = ((a[0] - c[0]) * (b[1] - c[1]), (a[1] - c[1]) * (b[0] - c[0]));
    (left - right, ERROR * (left + right).abs())
}

#[cold]
fn orient_exactly(a: Xy, b: Xy, c: Xy) -> f64 {
    let coord = |[x, y]: Xy| robust::Coord { x, y };
    robust::orient2d(coord(a), coord(b), coord(c))
}

/// How two closed edges meet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meeting {
    Apart,
    /// At one point inside both.
    Cross,
    /// At one point, an end of at least one.
    Touch(Xy),
    /// Along a stretch of some length, between these two ends.
    Overlap(Xy, Xy),
}

#[inline]
pub fn meet(a: Xy, b: Xy, c: Xy, d: Xy) -> Meeting {
    if Rect::spanning(a, b).meets(&Rect::spanning(c, d)) { meet_nearby(a, b, c, d) } else { Meeting::Apart }
}

fn meet_nearby(a: Xy, b: Xy, c: Xy, d: Xy) -> Meeting {
    let same_side = |p: f64, q: f64| (p > 0.0 && q > 0.0) || (p < 0.0 && q < 0.0);
    let side_c = orient(a, b, c);
    let side_d = orient(a, b, d);
    if same_side(side_c, side_d) {
        return Meeting::Apart;
    }
    let side_a = orient(c, d, a);
    let side_b = orient(c, d, b);
    if same_side(side_a, side_b) {
        return Meeting::Apart;
    }
    let ends = [(side_a, a), (side_b, b), (side_c, c), (side_d, d)];
    if ends.iter().all(|end| end.0 == 0.0) {
        let (a, b) = sorted(a, b);
        let (c, d) = sorted(c, d);
        let from = sorted(a, c).1;
        let to = sorted(b, d).0;
        return if from == to { Meeting::Touch(from) } else { Meeting::Overlap(from, to) };
    }
    ends.iter().find(|end| end.0 == 0.0).map_or(Meeting::Cross, |end| Meeting::Touch(end.1))
}

/// Whether an edge passes a point within about `reach`, however long the edge is.
#[inline]
pub fn passes_within(a: Xy, b: Xy, point: Xy, reach: f64) -> bool {
    // The side is tested before the box, since a processor can predict that.
    orient(a, b, point).abs() <= reach * distance(a, b) && Rect::spanning(a, b).grown(reach).holds(point)
}

/// A bit for each of east, west, north and south, if an edge goes that way.
#[inline]
pub fn directions([from, to]: [Xy; 2]) -> u8 {
    let ways = [from[0] < to[0], from[0] > to[0], from[1] < to[1], from[1] > to[1]];
    ways.into_iter().fold(0, |bits, goes| 2 * bits + u8::from(goes))
}

/// Whether an edge has any point in a box.
pub fn passes_through(a: Xy, b: Xy, rect: &Rect) -> bool {
    let sides = rect.corners().map(|corner| orient(a, b, corner));
    Rect::spanning(a, b).meets(rect) && sides.iter().any(|&side| side <= 0.0) && sides.iter().any(|&side| side >= 0.0)
}

/// Whether either edge passes an end of the other within about `reach`.
pub fn has_an_end_within([a, b]: [Xy; 2], [c, d]: [Xy; 2], reach: f64) -> bool {
    [c, d].into_iter().any(|end| passes_within(a, b, end, reach))
        || [a, b].into_iter().any(|end| passes_within(c, d, end, reach))
}

/// A path as runs of up to that many `edges`. Each starts at the vertex where the last ended.
#[inline]
pub fn runs(path: &[Xy], edges: usize) -> impl Iterator<Item = &[Xy]> {
    (0..path.len() - 1).step_by(edges).map(move |first| &path[first..path.len().min(first + edges + 1)])
}

#[inline]
pub fn sorted<T: PartialOrd>(a: T, b: T) -> (T, T) {
    if a <= b { (a, b) } else { (b, a) }
}

/// Where two crossing edges cross. The same bits come out whichever is first, and either way round,
/// so that two roads cut by each other share their junction.
pub fn crossing(a: Xy, b: Xy, c: Xy, d: Xy) -> Xy {
    let measured = |edge: (Xy, Xy)| (distance_squared(edge.0, edge.1), edge);
    let ((_, (a, b)), (_, (c, d))) = sorted(measured(sorted(a, b)), measured(sorted(c, d)));
    let side_a = orient(c, d, a);
    let side_b = orient(c, d, b);
    Rect::spanning(c, d).clamp(Rect::spanning(a, b).clamp(along(a, b, side_a / (side_a - side_b))))
}

#[inline]
pub fn along(a: Xy, b: Xy, t: f64) -> Xy {
    if t == 1.0 { b } else { [a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])] }
}

#[inline]
pub fn distance_squared(a: Xy, b: Xy) -> f64 {
    (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
}

#[inline]
pub fn distance(a: Xy, b: Xy) -> f64 {
    distance_squared(a, b).sqrt()
}

/// The fraction of the edge at which it comes nearest to `point`.
#[inline]
pub fn nearest_fraction(a: Xy, b: Xy, point: Xy) -> f64 {
    let length = distance_squared(a, b);
    if length == 0.0 {
        return 0.0;
    }
    (((point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1])) / length).clamp(0.0, 1.0)
}

#[inline]
pub fn distance_squared_to_edge(a: Xy, b: Xy, point: Xy) -> f64 {
    distance_squared(along(a, b, nearest_fraction(a, b, point)), point)
}

/// `a == b`, with no branch.
#[inline]
pub fn are_same(a: Xy, b: Xy) -> bool {
    (a[0] == b[0]) & (a[1] == b[1])
}

/// `a < b`, with no branch.
#[inline]
pub fn is_less(a: Xy, b: Xy) -> bool {
    (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
}

/// Orders positions by x, then y.
pub fn compare(a: &Xy, b: &Xy) -> std::cmp::Ordering {
    // Adding zero makes -0.0 and 0.0 one value.
    (a[0] + 0.0).total_cmp(&(b[0] + 0.0)).then((a[1] + 0.0).total_cmp(&(b[1] + 0.0)))
}

/// The stretch of an edge within `frame`. New ends lie exactly on the edge of the box.
pub fn clip_edge(a: Xy, b: Xy, frame: &Rect) -> Option<(Xy, Xy)> {
    let mut from = (0.0, a);
    let mut to = (1.0, b);
    if a == b {
        return None;
    }
    if frame.strictly_holds(a) && frame.strictly_holds(b) {
        return Some((a, b));
    }
    for axis in 0..2 {
        if a[axis] == b[axis] {
            continue;
        }
        let on_side = |side: f64| {
            let t = (side - a[axis]) / (b[axis] - a[axis]);
            let mut point = frame.clamp(along(a, b, t));
            point[axis] = side;
            (t, point)
        };
        let (enters, leaves) = sorted(on_side(frame.min[axis]), on_side(frame.max[axis]));
        if enters.0 >= from.0 && !frame.strictly_holds(a) {
            from = enters;
        }
        if leaves.0 <= to.0 && !frame.strictly_holds(b) {
            to = leaves;
        }
    }
    (from.0 <= to.0 && from.1 != to.1 && frame.holds(from.1) && frame.holds(to.1)).then_some((from.1, to.1))
}

/// A position as a key, with -0.0 and 0.0 as one.
#[inline]
pub fn bits(point: Xy) -> [u64; 2] {
    [(point[0] + 0.0).to_bits(), (point[1] + 0.0).to_bits()]
}

#[inline]
pub fn nearest_point(a: Xy, b: Xy, point: Xy) -> Xy {
    along(a, b, nearest_fraction(a, b, point))
}

/// The step from one position to another.
#[inline]
pub fn step(from: Xy, to: Xy) -> Xy {
    [to[0] - from[0], to[1] - from[1]]
}

#[inline]
pub fn dot(a: Xy, b: Xy) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

/// `point`, moved by `amount` times `direction`.
#[inline]
pub fn moved(point: Xy, direction: Xy, amount: f64) -> Xy {
    [point[0] + amount * direction[0], point[1] + amount * direction[1]]
}

/// The direction from one position to another, with a length of one; zero if they are the same.
#[inline]
pub fn direction(from: Xy, to: Xy) -> Xy {
    let length = distance(from, to);
    if length > 0.0 { step(from, to).map(|part| part / length) } else { [0.0; 2] }
}

/// The positions of a path that keep it within `tolerance` of its course, with both its ends (Douglas and Peucker).
pub fn simplified(path: &[Xy], tolerance: f64) -> Vec<Xy> {
    let mut kept = vec![path[0]];
    let mut spans = vec![(0, path.len() - 1)];
    while let Some((first, last)) = spans.pop() {
        let offset = |at: usize| (distance_squared_to_edge(path[first], path[last], path[at]), at);
        match (first + 1..last).map(offset).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((offset, farthest)) if offset > tolerance * tolerance => {
                spans.extend([(farthest, last), (first, farthest)])
            }
            _ => kept.push(path[last]),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_edge_passes_through_only_the_boxes_on_its_way() {
        let passes = |sides| passes_through([0.0, 0.0], [9.0, 9.0], &Rect::from_sides(sides));
        let boxes = [[3.0, 2.0, 5.0, 4.0], [5.0, 4.0, 6.0, 5.0], [6.0, 1.0, 8.0, 3.0], [10.0, 10.0, 11.0, 11.0]];
        assert_eq!(boxes.map(passes), [true, true, false, false]);
    }
}
