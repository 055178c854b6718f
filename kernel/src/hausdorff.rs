//! Whether two outlines stay within a distance of each other, which is to say that their Hausdorff distance does.
//!
//! Every point of every edge counts, and not only the vertices: the stretches of an edge that are near edges of the other outline
//! must together cover it.

use crate::contact::span_near;
use crate::{Indexed, Rect, Scale, Shape, Tolerance, Xy, segment};

/// Whether no point of the edges of either shape is farther than the `tolerance` from those of the other.
pub fn is_within(a: &Shape, b: &Shape, tolerance: Tolerance) -> bool {
    a.xy == b.xy || (stays_near(a, &Indexed::of(b), tolerance) && stays_near(b, &Indexed::of(a), tolerance))
}

fn stays_near(shape: &Shape, other: &Indexed, tolerance: Tolerance) -> bool {
    let (margin, mut spans) = (tolerance.margin(&shape.bounds()), Vec::new());
    let is_covered = |&[a, b]: &[Xy; 2]| {
        let near = Rect::spanning(a, b);
        if a == b || other.any_edge(&Rect::at(a), |edge| [edge.a, edge.b] == [a, b] || [edge.b, edge.a] == [a, b]) {
            return true;
        }
        let scale = tolerance.metric.and_then(|metric| metric.scale_at(near.centre())).unwrap_or(Scale::ONE);
        let (local, reach) =
            (|at: Xy| scale.apply(segment::step(a, at)), tolerance.distance + scale.length([near.rounding(); 2]));
        spans.clear();
        let has_one_span = other.any_edge(&near.grown(margin), |edge| {
            spans.extend(span_near([0.0; 2], local(b), local(edge.a), local(edge.b), reach));
            spans.last() == Some(&(0.0, 1.0))
        });
        spans.sort_by(|a, b| a.0.total_cmp(&b.0));
        has_one_span
            || spans.iter().try_fold(0.0, |reached, span| (span.0 <= reached).then_some(span.1.max(reached)))
                == Some(1.0)
    };
    shape.paths().flat_map(|path| shape.path(path).array_windows()).all(is_covered)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shape;

    #[test]
    fn the_middle_of_an_edge_counts() {
        let (square, notched) =
            ("POLYGON ((0 0, 10 0, 10 4, 0 4, 0 0))", "POLYGON ((0 0, 10 0, 10 4, 9 1, 1 1, 0 4, 0 0))");
        let within = |distance| is_within(&shape(square), &shape(notched), Tolerance::in_plane(distance));
        assert_eq!([1.5, 2.99, 3.0].map(within), [false, false, true]);
    }
}
