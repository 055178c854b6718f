//! Cutting a line into pieces of one length, from its start. The caller's ruler measures edges, so the length may be a
//! true one on the ellipsoid.

use super::{Kind, Shape, Xy, segment};

/// The length of each edge of a path; `None` if it cannot be measured.
pub type Ruler<'a> = &'a dyn Fn(&[Xy]) -> Option<Vec<f64>>;

/// A remainder of no more than this share of the length is rounding, and no piece.
const SLACK: f64 = 1e-9;

/// The fraction of the edge from `a` to `b` that lies `wanted` beyond the fraction `from`. `rest` is the length from there
/// to `b`. On the ground, equal fractions of an edge are not equally long.
fn fraction_at([a, b]: [Xy; 2], from: f64, wanted: f64, rest: f64, ruler: Ruler) -> Option<f64> {
    let start = segment::along(a, b, from);
    let mut step = (1.0 - from) * wanted / rest;
    for _ in 0..20 {
        let length = ruler(&[start, segment::along(a, b, from + step)])?[0];
        if (length - wanted).abs() <= 1e-3 * SLACK * wanted || length == 0.0 {
            break;
        }
        step = (step * wanted / length).min(1.0 - from);
    }
    Some(from + step)
}

/// Adds line `part` of `shape` to `out`, cut every `length` from its start. `None` if it cannot be measured.
pub fn divide(shape: &Shape, part: usize, length: f64, ruler: Ruler, out: &mut Shape) -> Option<()> {
    let vertices = shape.vertices_of(shape.paths_of(part).start);
    let edges = ruler(&shape.xy[vertices.clone()])?;
    let slack = SLACK * length;
    let start_anew = |out: &mut Shape, xy, zm| {
        out.end_path();
        out.end_part(Kind::Line);
        out.push(xy, zm);
    };
    let mut room = length;
    out.push(shape.xy[vertices.start], shape.zm_at(vertices.start));
    for (vertex, mut rest) in vertices.zip(edges) {
        let edge @ [a, b] = [shape.xy[vertex], shape.xy[vertex + 1]];
        let mut from = 0.0;
        if room <= slack && rest > slack {
            start_anew(out, a, shape.zm_at(vertex));
            room = length;
        }
        while rest > room.max(0.0) + slack {
            let to = fraction_at(edge, from, room, rest, ruler)?;
            let cut = segment::along(a, b, to);
            // The length is finer than coordinates are here.
            if out.xy.last() == Some(&cut) || cut == b {
                break;
            }
            out.push(cut, shape.zm_along(vertex, to));
            start_anew(out, cut, shape.zm_along(vertex, to));
            (from, room, rest) = (to, length, ruler(&[cut, b])?[0]);
        }
        out.push(b, shape.zm_at(vertex + 1));
        room -= rest;
    }
    out.end_path();
    out.end_part(Kind::Line);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{shape, wkt_of};

    fn divided(wkt: &str, length: f64) -> String {
        let line = shape(wkt);
        let mut out = Shape::with_dims(line.dims);
        let in_plane = |path: &[Xy]| Some(path.windows(2).map(|edge| segment::distance(edge[0], edge[1])).collect());
        divide(&line, 0, length, &in_plane, &mut out).unwrap();
        wkt_of(&out)
    }

    #[test]
    fn pieces_run_round_bends_and_the_last_takes_the_rest() {
        assert_eq!(divided("LINESTRING (0 0, 3 0, 3 2)", 2.0), "MULTILINESTRING ((0 0,2 0),(2 0,3 0,3 1),(3 1,3 2))");
        assert_eq!(divided("LINESTRING M (0 0 0, 4 0 8)", 3.0), "MULTILINESTRING M ((0 0 0,3 0 6),(3 0 6,4 0 8))");
    }

    #[test]
    fn a_cut_at_a_vertex_or_at_the_end_makes_no_sliver() {
        assert_eq!(
            divided("LINESTRING (0 0, 2 0, 2 0, 2 2, 2 2)", 2.0),
            "MULTILINESTRING ((0 0,2 0,2 0),(2 0,2 2,2 2))"
        );
        assert_eq!(divided("LINESTRING (0 0, 0.3 0)", 0.1).matches('(').count(), 4);
    }
}
