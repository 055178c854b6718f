//! Planar area, length, centroid and interior point of shapes, in the units of their coordinates.

use super::{Kind, Shape, Xy, segment, winding};

pub fn path_length(path: &[Xy]) -> f64 {
    path.windows(2).map(|edge| segment::distance(edge[0], edge[1])).sum()
}

/// A polygon's area from the area of each ring.
pub fn part_area_by(shape: &Shape, part: usize, ring_area: impl Fn(&[Xy]) -> f64) -> f64 {
    let mut rings = shape.paths_of(part).map(|path| ring_area(shape.path(path)).abs());
    rings.next().unwrap_or(0.0) - rings.sum::<f64>()
}

pub fn part_area(shape: &Shape, part: usize) -> f64 {
    part_area_by(shape, part, winding::signed_area)
}

pub fn area(shape: &Shape) -> f64 {
    shape.parts_of(Kind::Polygon).map(|part| part_area(shape, part)).sum()
}

/// The length of a line, or of a polygon's rings.
pub fn part_length(shape: &Shape, part: usize) -> f64 {
    shape.paths_of(part).map(|path| path_length(shape.path(path))).sum()
}

pub fn perimeter(shape: &Shape) -> f64 {
    shape.parts_of(Kind::Polygon).map(|part| part_length(shape, part)).sum()
}

/// The area, length or count of the parts of one kind.
pub fn size(shape: &Shape, kind: Kind) -> f64 {
    let of = |part| match kind {
        Kind::Polygon => part_area(shape, part),
        Kind::Line => part_length(shape, part),
        Kind::Point => 1.0,
    };
    shape.parts_of(kind).map(of).sum()
}

/// The width and the middle of a polygon's widest span, on a level that passes through no vertex: just above
/// `level`, or else near half height.
fn widest_span(shape: &Shape, part: usize, level: Option<f64>) -> (f64, Xy) {
    let rings = || shape.paths_of(part).map(|path| shape.path(path));
    let bounds = shape.part_bounds(part);
    let middle = level.unwrap_or(bounds.centre()[1]);
    let mut below = bounds.min[1];
    let mut above = bounds.max[1];
    for &[_, y] in rings().flatten() {
        if y <= middle { below = below.max(y) } else { above = above.min(y) }
    }
    let y = (below + above) / 2.0;
    let crossing = |edge: &[Xy]| segment::along(edge[0], edge[1], (y - edge[0][1]) / (edge[1][1] - edge[0][1]))[0];
    let mut xs: Vec<f64> = rings()
        .flat_map(|ring| ring.windows(2))
        .filter(|edge| (edge[0][1] > y) != (edge[1][1] > y))
        .map(crossing)
        .collect();
    xs.sort_unstable_by(f64::total_cmp);
    let spans = xs.chunks_exact(2).map(|span| (span[1] - span[0], [(span[0] + span[1]) / 2.0, y]));
    spans.fold((0.0, shape.outline(part)[0]), |best, span| if span.0 > best.0 { span } else { best })
}

pub fn part_interior_point(shape: &Shape, part: usize) -> Xy {
    widest_span(shape, part, None).1
}

/// A point well inside a polygon, even if at half height it is only a hairline that rounding has left.
pub fn deep_point(shape: &Shape, part: usize) -> Xy {
    const TRIES: usize = 64;
    let shell = shape.outline(part);
    let bounds = shape.part_bounds(part);
    let mut best = widest_span(shape, part, None);
    for vertex in shell.iter().step_by(shell.len().div_ceil(TRIES)) {
        if best.0 > 1e6 * bounds.rounding() {
            break;
        }
        best = std::cmp::max_by(best, widest_span(shape, part, Some(vertex[1])), |a, b| a.0.total_cmp(&b.0));
    }
    best.1
}

/// A point inside the shape's polygons, chosen as GEOS chooses it.
pub fn interior_point(shape: &Shape) -> Option<Xy> {
    let spans = shape.parts_of(Kind::Polygon).map(|part| widest_span(shape, part, None));
    spans.reduce(|best, span| if span.0 > best.0 { span } else { best }).map(|span| span.1)
}

/// The centre of the area of a shape's polygons. `None` if they have none.
pub fn centroid(shape: &Shape) -> Option<Xy> {
    let origin = *shape.xy.first()?;
    let (mut area, mut moment) = (0.0, [0.0; 2]);
    for part in shape.parts_of(Kind::Polygon) {
        for (number, ring) in shape.paths_of(part).map(|ring| shape.path(ring)).enumerate() {
            let sign = if winding::is_counter_clockwise(ring) == (number == 0) { 1.0 } else { -1.0 };
            for edge in ring.array_windows::<2>() {
                let [a, b] = edge.map(|end| segment::step(origin, end));
                let swept = sign * (a[0] * b[1] - a[1] * b[0]);
                area += swept;
                moment = segment::moved(moment, [a[0] + b[0], a[1] + b[1]], swept);
            }
        }
    }
    (area > 0.0).then(|| [0, 1].map(|axis| origin[axis] + moment[axis] / (3.0 * area)))
}
