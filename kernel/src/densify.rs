//! Adding vertices to long edges, so that they keep their course when reprojected. An edge gets the same vertices in
//! either direction, so neighbours stay in touch.

use super::{Rect, Shape, Xy, segment};

/// `shape` with each edge halved for as long as `middle` gives a vertex for it. That is asked with the ends in order, so an
/// edge gets the same vertices in either direction, and neighbours stay in touch.
pub fn divided(shape: &Shape, middle: impl Fn(Xy, Xy) -> Option<Xy>) -> Shape {
    let mut out = Shape::with_dims(shape.dims);
    out.form = shape.form;
    let mut ahead = Vec::new();
    for part in shape.parts() {
        for vertices in shape.paths_of(part).map(|path| shape.vertices_of(path)) {
            let mut last = (shape.xy[vertices.start], shape.zm_at(vertices.start));
            for vertex in vertices {
                ahead.push((shape.xy[vertex], shape.zm_at(vertex)));
                while let Some(&next) = ahead.last() {
                    let (low, high) = segment::sorted(last.0, next.0);
                    match (low != high).then(|| middle(low, high)).flatten() {
                        Some(between) => ahead.push((between, segment::along(last.1, next.1, 0.5))),
                        None => {
                            out.push(next.0, next.1);
                            last = next;
                            ahead.pop();
                        }
                    }
                }
            }
            out.end_path();
        }
        out.end_part(shape.kind(part));
    }
    out
}

/// `shape` with edges divided evenly into steps of at most `step`, wherever they are `within` a box.
/// An edge gets the same vertices in either direction, so neighbours stay in touch.
pub fn densify(shape: &Shape, step: f64, within: &Rect) -> Shape {
    /// Bounds the work for coordinates that are not in the units that their CRS claims.
    const MAX_STEPS: f64 = 1e6;
    let mut out = Shape::with_dims(shape.dims);
    out.form = shape.form;
    for part in shape.parts() {
        for vertices in shape.paths_of(part).map(|path| shape.vertices_of(path)) {
            for vertex in vertices.start..vertices.end - 1 {
                let a = shape.xy[vertex];
                let b = shape.xy[vertex + 1];
                out.push(a, shape.zm_at(vertex));
                let (low, high) = segment::sorted(a, b);
                let steps = (segment::distance(a, b) / step).ceil().min(MAX_STEPS);
                let is_near = steps > 1.0 && Rect::spanning(a, b).meets(within);
                let Some((from, to)) = is_near.then(|| segment::clip_edge(low, high, within)).flatten() else {
                    continue;
                };
                let [first, last] = [from, to].map(|end| segment::nearest_fraction(low, high, end) * steps);
                let first = (first.floor() as u32).max(1);
                let last = last.ceil().min(steps - 1.0) as u32;
                for number in first..=last {
                    let t = f64::from(if a == low { number } else { first + last - number }) / steps;
                    out.push(segment::along(low, high, t), shape.zm_along(vertex, if a == low { t } else { 1.0 - t }));
                }
            }
            out.extend_from(shape, vertices.end - 1..vertices.end);
            out.end_path();
        }
        out.end_part(shape.kind(part));
    }
    out
}
