//! The seam along which data in longitude and latitude is split, in a projection that has no seam there.
//!
//! Its two sides must come out as the very same edges. Otherwise a hairline crack stays between them.

use super::Reprojection;
use ogrcut_kernel::{Shape, Xy, segment};

/// Both sides are one place if they land this near, in short steps of the target CRS: about a micrometre.
const SAME_PLACE: f64 = 1e-8;

/// Moves the western side of a flat shape's seam onto the eastern, and gives both the same vertices.
pub fn close_seam(shape: Shape, reprojection: &Reprojection) -> Shape {
    let Some(period) = reprojection.from.period().filter(|_| !reprojection.to.is_geographic()) else { return shape };
    let bounds = shape.bounds();
    let east = if bounds.min[0] == 0.0 && bounds.max[0] == period.0 { period.0 } else { period.0 / 2.0 };
    let west = east - period.0;
    let is_closed = |&y: &f64| {
        let mut sides = [[west, y], [east, y]];
        reprojection.points(&mut sides)
            && segment::distance(sides[0], sides[1]) <= SAME_PLACE * reprojection.to.short_step()
    };
    let is_on_seam = |vertex: &Xy| vertex[0] == west || vertex[0] == east;
    let mut latitudes: Vec<f64> = shape.xy.iter().filter(|vertex| is_on_seam(vertex)).map(|vertex| vertex[1]).collect();
    latitudes.sort_unstable_by(f64::total_cmp);
    latitudes.dedup();
    if latitudes.is_empty() || !latitudes.iter().all(is_closed) {
        return shape;
    }
    let mut out = Shape::default();
    out.form = shape.form;
    for part in shape.parts() {
        for path in shape.paths_of(part).map(|path| shape.path(path)) {
            for (at, vertex) in path.iter().enumerate() {
                out.xy.push(if is_on_seam(vertex) { [east, vertex[1]] } else { *vertex });
                let Some(next) = path.get(at + 1).filter(|next| is_on_seam(vertex) && next[0] == vertex[0]) else {
                    continue;
                };
                let (low, high) = segment::sorted(vertex[1], next[1]);
                let above = &latitudes[latitudes.partition_point(|&y| y <= low)..];
                let first = out.xy.len();
                out.xy.extend(above.iter().take_while(|&&y| y < high).map(|&y| [east, y]));
                if next[1] < vertex[1] {
                    out.xy[first..].reverse();
                }
            }
            out.end_path();
        }
        out.end_part(shape.kind(part));
    }
    out
}
