//! Exact tests on two edges, and the rounded points where they meet.

use super::{Rect, Xy};

/// Positive when `c` is left of the line from `a` to `b`, zero when on it. The sign is exact.
#[inline]
pub fn orient(a: Xy, b: Xy, c: Xy) -> f64 {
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
    let (side_c, side_d) = (orient(a, b, c), orient(a, b, d));
    if same_side(side_c, side_d) {
        return Meeting::Apart;
    }
    let (side_a, side_b) = (orient(c, d, a), orient(c, d, b));
    if same_side(side_a, side_b) {
        return Meeting::Apart;
    }
    let ends = [(side_a, a), (side_b, b), (side_c, c), (side_d, d)];
    if ends.iter().all(|end| end.0 == 0.0) {
        let ((a, b), (c, d)) = (sorted(a, b), sorted(c, d));
        let (from, to) = (sorted(a, c).1, sorted(b, d).0);
        return if from == to { Meeting::Touch(from) } else { Meeting::Overlap(from, to) };
    }
    ends.iter().find(|end| end.0 == 0.0).map_or(Meeting::Cross, |end| Meeting::Touch(end.1))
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
    let (side_a, side_b) = (orient(c, d, a), orient(c, d, b));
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

/// Orders positions by x, then y.
pub fn compare(a: &Xy, b: &Xy) -> std::cmp::Ordering {
    // Adding zero makes -0.0 and 0.0 one value.
    (a[0] + 0.0).total_cmp(&(b[0] + 0.0)).then((a[1] + 0.0).total_cmp(&(b[1] + 0.0)))
}
