//! The largest circle inside polygons.

use std::collections::BinaryHeap;
use std::f64::consts::{FRAC_PI_4, SQRT_2};

use super::index::Edge;
use super::{Indexed, Kind, Location, Rect, Shape, Xy, measure, segment};

const PRECISION: f64 = 1e-3;
/// Polygons whose outline is over this many times as long as they are wide on average are thin.
const THIN: f64 = 40.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Circle {
    pub centre: Xy,
    pub radius: f64,
}

fn larger(a: Circle, b: Circle) -> Circle {
    if b.radius > a.radius { b } else { a }
}

/// To about one part in a thousand. It has no radius if there is no polygon.
pub fn largest_circle(shape: &Shape) -> Circle {
    if let ([a, b, c, _], true) = (&shape.xy[..], shape.has(Kind::Polygon)) {
        return incircle([*a, *b, *c]);
    }
    let Some(centre) = measure::interior_point(shape) else { return Circle::default() };
    let index = Indexed::of(shape);
    let seed = Circle { centre, radius: index.distance(centre, f64::INFINITY) };
    let perimeter = measure::perimeter(shape);
    let mean_width = 2.0 * measure::area(shape) / perimeter;
    if perimeter <= THIN * mean_width {
        return by_squares(&index, seed, 1000);
    }
    let mean_width = mean_width.max(index.bounds().rounding());
    let touching = larger(seed, along_the_outline(&index, mean_width));
    // A strip has a whole line of best centres, which squares would never exhaust. A blob with a long tail has one.
    let is_strip = index.bounds().longest_side() > THIN * touching.radius;
    if is_strip { touching } else { by_squares(&index, touching, 1000) }
}

/// The diameter of the largest circle inside the polygons, to about one part in a thousand.
pub fn max_width(shape: &Shape) -> f64 {
    2.0 * largest_circle(shape).radius
}

/// Whether a polygon is at most `width` wide. Twice the area over the perimeter never exceeds
/// the width of a polygon without holes, which clears nearly all at once.
pub fn is_narrower(shape: &Shape, part: usize, width: f64) -> bool {
    let area = measure::part_area(shape, part);
    // Each hole lets the land around it reach at most one more disc.
    let discs = (shape.paths_of(part).len() - 1) as f64 * FRAC_PI_4 * width * width;
    if 2.0 * (area - discs) > width * measure::part_length(shape, part) {
        return false;
    }
    area <= FRAC_PI_4 * width * width || max_width(&shape.part(part)) <= width
}

fn incircle([a, b, c]: [Xy; 3]) -> Circle {
    let [to_b, to_c] = [segment::distance(a, c), segment::distance(a, b)];
    let perimeter = segment::distance(b, c) + to_b + to_c;
    let centre =
        segment::moved(segment::moved(a, segment::step(a, b), to_b / perimeter), segment::step(a, c), to_c / perimeter);
    Circle { centre, radius: segment::orient(a, b, c).abs() / perimeter }
}

/// Squares that could hold a better centre are split, best first.
fn by_squares(index: &Indexed, mut best: Circle, max_splits: usize) -> Circle {
    // Negative outside. It differs from that of a `known` point by no more than the `step` between them.
    let clearance = |point, known: f64, step: f64| {
        let is_inside = if known.abs() > step { known > 0.0 } else { index.locate(point) == Location::Inside };
        index.distance(point, known.abs() + step) * if is_inside { 1.0 } else { -1.0 }
    };
    let bounds = index.bounds();
    let middle = Circle { centre: bounds.centre(), radius: clearance(bounds.centre(), 0.0, f64::INFINITY) };
    if middle.radius >= best.radius {
        best = middle;
    }
    // The bits of a positive float order as the float does.
    let square = |Circle { centre, radius }: Circle, half: f64| {
        ((radius + half * SQRT_2).to_bits(), [centre[0], centre[1], half, radius].map(f64::to_bits))
    };
    let at_most = bounds.width().min(bounds.height()) / 2.0;
    let mut squares = BinaryHeap::from([square(middle, bounds.longest_side() / 2.0)]);
    for _ in 0..(24 * index.shape.xy.len()).min(max_splits) {
        let could_be_better = |bits: u64| f64::from_bits(bits).min(at_most) > best.radius * (1.0 + PRECISION);
        let Some((_, largest)) = squares.pop().filter(|square| could_be_better(square.0)) else { break };
        let [x, y, whole, known] = largest.map(f64::from_bits);
        let half = whole / 2.0;
        for centre in [[x - half, y - half], [x + half, y - half], [x - half, y + half], [x + half, y + half]] {
            let circle = Circle { centre, radius: clearance(centre, known, half * SQRT_2) };
            best = larger(best, circle);
            if circle.radius + half * SQRT_2 > best.radius {
                squares.push(square(circle, half));
            }
        }
    }
    best
}

/// The largest of the circles that touch the outline at some places, and then at ever nearer ones around the best.
fn along_the_outline(index: &Indexed, mean_width: f64) -> Circle {
    const MAX_PLACES: usize = 256;
    let shape = &*index.shape;
    let step = if shape.xy.len() < 12 { 0.25 } else { shape.xy.len().div_ceil(MAX_PLACES) as f64 };
    let mut best = (Circle::default(), 0, 0.0);
    let attempt = |best: &mut (Circle, usize, f64), ring: usize, place: f64| {
        let circle = touching_at(index, ring, place, mean_width.max(1.5 * best.0.radius));
        if circle.radius > best.0.radius {
            *best = (circle, ring, place);
        }
    };
    for ring in shape.parts_of(Kind::Polygon).flat_map(|part| shape.paths_of(part)) {
        let count = ((shape.path(ring).len() - 1) as f64 / step).ceil() as usize;
        (0..count).for_each(|number| attempt(&mut best, ring, number as f64 * step + step.min(1.0) / 2.0));
    }
    let mut nearby = step;
    while nearby > 1e-4 {
        nearby /= 2.0;
        let (_, ring, place) = best;
        [place - nearby, place + nearby].into_iter().for_each(|place| attempt(&mut best, ring, place));
    }
    // Rounding is felt in what is barely wider than it, so the radius is measured anew.
    let Circle { centre, radius } = best.0;
    let is_inside = radius > 0.0 && index.locate(centre) == Location::Inside;
    Circle { centre, radius: if is_inside { index.distance(centre, 2.0 * radius) } else { 0.0 } }
}

/// The largest circle that touches a ring from within, at a `place` that is counted in edges.
fn touching_at(index: &Indexed, ring: usize, place: f64, mut guess: f64) -> Circle {
    let vertices = index.shape.vertices_of(ring);
    let place = place.rem_euclid((vertices.len() - 1) as f64);
    let vertex = (vertices.start + place as usize).min(vertices.end - 2);
    let [a, b] = [vertex, vertex + 1].map(|at| index.shape.xy[at]);
    if a == b {
        return Circle::default();
    }
    let left_of = |from, to| {
        let [x, y] = segment::direction(from, to);
        [-y, x]
    };
    let point = segment::along(a, b, place.fract());
    let inward = if index.has_interior_on_left(ring) { left_of(a, b) } else { left_of(b, a) };
    let limit_of = |edge: Edge| {
        let [from, to] = [edge.a, edge.b].map(|end| segment::step(point, end));
        let through = |end: Xy| {
            Some(segment::dot(end, inward)).filter(|&up| up > 0.0).map(|up| segment::dot(end, end) / (2.0 * up))
        };
        let normal = left_of(from, to);
        let above = -segment::dot(from, normal);
        let radius = above.abs() / (1.0 - above.signum() * segment::dot(inward, normal));
        let foot = segment::nearest_fraction(from, to, inward.map(|along| along * radius));
        let against = (radius >= 0.0 && 0.0 < foot && foot < 1.0).then_some(radius);
        [through(from), through(to), against].into_iter().flatten().fold(f64::INFINITY, f64::min)
    };
    while guess < 4.0 * index.bounds().longest_side() {
        let mut radius = guess;
        index.each_edge(&Rect::at(segment::moved(point, inward, guess)).grown(guess), |edge| {
            if edge.vertex != vertex && edge.a != edge.b {
                radius = radius.min(limit_of(edge));
            }
        });
        if radius < guess {
            return Circle { centre: segment::moved(point, inward, radius), radius };
        }
        guess *= 2.0;
    }
    Circle::default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::shape;

    #[test]
    fn blobs_strips_and_slivers_have_their_true_circles() {
        for (wkt, radius) in [
            ("POLYGON ((0 0, 4 0, 0 3, 0 0))", 1.0),
            ("POLYGON ((0 0, 6 0, 6 6, 0 6, 0 0), (1 1, 2 1, 2 5, 1 5, 1 1))", 2.0),
            ("POLYGON ((0 0, 3000 4000, 2996 4003, -4 3, 0 0))", 2.5),
            ("POLYGON ((0 0, 300 -1, 1000 0, 300 1, 0 0))", 1.0),
            ("POLYGON ((0 0, 900 0, 900 0.1, 10 0.1, 10 10, 0 10, 0 0))", 5.0),
        ] {
            let circle = largest_circle(&shape(wkt));
            assert!((circle.radius / radius - 1.0).abs() < 2e-3, "{wkt}: {circle:?}");
        }
    }
}
