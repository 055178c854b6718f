//! The length of the border that two polygons have in common, within a tolerance. It decides which neighbour a sliver
//! or a detached piece goes to.

use super::segment::{self, Meeting};
use super::{Indexed, Location, Rect, Scale, Xy};

/// What a piece has in common with a neighbour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contact {
    /// The length of the neighbour's boundary within the tolerance of the piece.
    pub length: f64,
    /// The same, at the scale that was given.
    pub scaled_length: f64,
    /// Two edges overlap or cross, so the union is one polygon for certain.
    pub attached: bool,
}

/// The contact of `piece` with polygon number `part` of `neighbour`.
pub fn contact(piece: &Indexed, neighbour: &Indexed, part: usize, tolerance: f64) -> Contact {
    scaled_contact(piece, neighbour, part, tolerance, &Scale::ONE)
}

/// [`contact`], with its length also measured at that `scale`.
pub fn scaled_contact(piece: &Indexed, neighbour: &Indexed, part: usize, tolerance: f64, scale: &Scale) -> Contact {
    let near = piece.path_bounds(0).grown(tolerance);
    let mut found = Contact::default();
    let mut spans: Vec<(f64, f64)> = Vec::new();
    for ring in neighbour.paths_near(&near).into_iter().filter(|&ring| neighbour.part_of(ring) == part) {
        neighbour.each_edge_of(ring, &near, |theirs| {
            let a = theirs.a;
            let b = theirs.b;
            if a == b {
                return;
            }
            spans.clear();
            piece.each_edge(&Rect::spanning(a, b).grown(tolerance), |ours| {
                spans.extend(span_near(a, b, ours.a, ours.b, tolerance));
                found.attached = found.attached
                    || matches!(segment::meet(a, b, ours.a, ours.b), Meeting::Overlap(..) | Meeting::Cross);
            });
            spans.sort_by(|a, b| a.0.total_cmp(&b.0));
            spans.push((1.0, 1.0));
            let mut covered = 0.0;
            let mut reached = 0.0;
            for &(from, to) in &spans {
                if from > reached && piece.locate(segment::along(a, b, (reached + from) / 2.0)) == Location::Inside {
                    covered += from - reached;
                }
                covered += (to - from.max(reached)).max(0.0);
                reached = to.max(reached);
            }
            found.length += covered * segment::distance(a, b);
            found.scaled_length += covered * scale.length(segment::step(a, b));
        });
    }
    found
}

/// The fractions of edge `a`-`b` between which it is within `reach` of edge `c`-`d`. That region is
/// convex: two discs and the strip between them.
pub(crate) fn span_near(a: Xy, b: Xy, c: Xy, d: Xy, reach: f64) -> Option<(f64, f64)> {
    // A point's distance along and across the line from `from` to `to`.
    let resolve = |from: Xy, to: Xy, point: Xy| {
        let length = segment::distance(from, to);
        let ux = (to[0] - from[0]) / length;
        let uy = (to[1] - from[1]) / length;
        let x = point[0] - from[0];
        let y = point[1] - from[1];
        (x * ux + y * uy, y * ux - x * uy)
    };
    let length = segment::distance(a, b);
    let disc = |centre| {
        let (along, across) = resolve(a, b, centre);
        let half = (reach * reach - across * across).sqrt();
        (across.abs() <= reach).then(|| ((along - half) / length, (along + half) / length))
    };
    let between = |start: f64, end: f64, low: f64, high: f64| {
        if start == end {
            return (low..=high).contains(&start).then_some((0.0, 1.0));
        }
        Some(segment::sorted((low - start) / (end - start), (high - start) / (end - start)))
    };
    let strip = || {
        let start = resolve(c, d, a);
        let end = resolve(c, d, b);
        let along = between(start.0, end.0, 0.0, segment::distance(c, d))?;
        let across = between(start.1, end.1, -reach, reach)?;
        Some((along.0.max(across.0), along.1.min(across.1))).filter(|span| span.0 <= span.1)
    };
    let spans = [disc(c), disc(d), if c == d { None } else { strip() }];
    let (from, to) = spans.into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    Some((from.max(0.0), to.min(1.0))).filter(|span| span.0 <= span.1)
}
