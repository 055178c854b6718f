//! The maximum inscribed circle of polygons, whose centre is also called the pole of inaccessibility.
//!
//! It takes valid polygons, and gives a circle that lies in them and is within a thousandth of the largest, or within rounding
//! for a hairline. The search is by branch and bound. Squares, as in Mapbox's polylabel, settle a compact shape quickly. They
//! cannot exhaust a strip, which has a whole line of best centres, so what they leave open goes to the polygons' own triangles.

mod squares;
mod triangles;

use std::f64::consts::FRAC_PI_4;

use super::tolerances::CIRCLE_PRECISION;
use super::{Indexed, Kind, Location, Shape, Xy, measure, segment};
use triangles::Triangles;

/// Polygons of fewer vertices are triangulated in less time than squares take.
const FEW_VERTICES: usize = 24;

#[derive(Clone, Copy, Debug, Default)]
pub struct Circle {
    pub centre: Xy,
    pub radius: f64,
}

impl Circle {
    /// The largest circle about a point. It has no radius unless the point is inside.
    fn about(centre: Xy, polygons: &Indexed) -> Self {
        let is_inside = polygons.locate(centre) == Location::Inside;
        Self { centre, radius: if is_inside { polygons.nearest_edge(centre, f64::INFINITY).0 } else { 0.0 } }
    }
}

/// It has no radius if there is no polygon.
pub fn largest_circle(shape: &Shape) -> Circle {
    search(shape, None)
}

/// [`largest_circle`]. Of several that are equally large, as along a strip, it is the nearest to the centroid.
pub fn most_central_circle(shape: &Shape) -> Circle {
    search(shape, measure::centroid(shape))
}

fn search(shape: &Shape, preferred: Option<Xy>) -> Circle {
    if let ([a, b, c, _], true) = (&shape.xy[..], shape.has(Kind::Polygon)) {
        return incircle([*a, *b, *c]);
    }
    let Some(inside) = measure::interior_point(shape) else { return Circle::default() };
    let polygons = Indexed::of(shape);
    let mut best = Circle::about(inside, &polygons);
    if shape.xy.len() >= FEW_VERTICES && squares::improve(&polygons, &mut best) {
        return best;
    }
    let triangles = Triangles::of(&polygons);
    let best = triangles.improve(best);
    let Some(preferred) = preferred else { return best };
    let least = best.radius * (1.0 - CIRCLE_PRECISION / 2.0);
    let central = Some(Circle::about(preferred, &polygons)).filter(|circle| circle.radius >= least);
    central.or_else(|| triangles.nearer(best, least, preferred)).unwrap_or(best)
}

/// The diameter of the [`largest_circle`].
pub fn max_width(shape: &Shape) -> f64 {
    2.0 * largest_circle(shape).radius
}

/// Whether a polygon is at most `width` wide.
pub fn is_narrower(shape: &Shape, part: usize, width: f64) -> bool {
    // Twice the area over the perimeter never exceeds the width of a polygon without holes, which clears nearly all at once.
    // Each hole lets the land around it reach at most one more disc.
    let area = measure::part_area(shape, part);
    let discs = (shape.paths_of(part).len() - 1) as f64 * FRAC_PI_4 * width * width;
    if 2.0 * (area - discs) > width * measure::part_length(shape, part) {
        return false;
    }
    if area <= FRAC_PI_4 * width * width {
        return true;
    }
    let polygon = shape.part(part);
    if let [a, b, c, _] = polygon.xy[..] {
        return 2.0 * incircle([a, b, c]).radius <= width;
    }
    !Triangles::of(&Indexed::of(&polygon)).hold_more_than(width / 2.0)
}

fn incircle([a, b, c]: [Xy; 3]) -> Circle {
    let [to_b, to_c] = [segment::distance(a, c), segment::distance(a, b)];
    let perimeter = segment::distance(b, c) + to_b + to_c;
    let centre =
        segment::moved(segment::moved(a, segment::step(a, b), to_b / perimeter), segment::step(a, c), to_c / perimeter);
    Circle { centre, radius: segment::orient(a, b, c).abs() / perimeter }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{polygon, shape, star};

    #[test]
    fn blobs_strips_and_slivers_have_their_true_circles() {
        for (wkt, radius) in [
            ("POLYGON ((0 0, 4 0, 0 3, 0 0))", 1.0),
            ("POLYGON ((0 0, 6 0, 6 6, 0 6, 0 0), (1 1, 2 1, 2 5, 1 5, 1 1))", 2.0),
            ("POLYGON ((0 0, 3000 4000, 2996 4003, -4 3, 0 0))", 2.5),
            ("POLYGON ((0 0, 300 -1, 1000 0, 300 1, 0 0))", 1.0),
            ("POLYGON ((0 0, 900 0, 900 0.1, 10 0.1, 10 10, 0 10, 0 0))", 5.0),
            ("POLYGON ((0 0, 1000 0, 1000 100, 2 100, 2 500, 0 500, 0 0))", 50.0),
            ("POLYGON ((0 0, 1000 0, 1000 0.000000002, 0 0.000000002, 0 0))", 1e-9),
        ] {
            let circle = largest_circle(&shape(wkt));
            assert!((circle.radius / radius - 1.0).abs() < 2e-3, "{wkt}: {circle:?}");
        }
    }

    #[test]
    fn a_hairline_is_measured_to_within_rounding() {
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (start, heading) = ([-100.0 + rng.f64(), 40.0 + rng.f64()], 0.3 * rng.f64());
            let width = 1e-13 * 10_f64.powf(3.0 * rng.f64());
            let mut side = |offset: f64| -> Vec<Xy> {
                let inner = (1..8).map(|at| f64::from(at) + 0.9 * rng.f64());
                let at = |along: f64| [start[0] + 0.03 * along, start[1] + 0.03 * along * heading + offset];
                [0.0].into_iter().chain(inner).chain([9.0]).map(at).collect()
            };
            let (mut ring, upper) = (side(0.0), side(width));
            ring.extend(upper.into_iter().rev().chain([ring[0]]));
            let hairline = Shape::of_path(Kind::Polygon, &ring);
            let slack = 3.0 * hairline.bounds().rounding() + 0.05 * width;
            assert!((max_width(&hairline) - width).abs() <= slack, "seed {seed}");
            assert!(is_narrower(&hairline, 0, width + slack), "seed {seed}");
        }
    }

    #[test]
    fn a_hairline_with_few_vertices_on_one_side_and_many_on_the_other_has_its_width() {
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (heading, width) = (rng.f64(), 1e-14 * 10_f64.powf(8.0 * rng.f64()));
            let (few, many) = (rng.usize(1..4), rng.usize(2..60));
            let at = |along: f64, offset: f64| [along, along * heading + offset];
            let mut ring: Vec<Xy> = (0..=few).map(|step| at(step as f64 / few as f64, 0.0)).collect();
            // The other side is ragged, as that of the gap between two copies of a border is.
            let heights: Vec<f64> = (0..=many).map(|_| width * (0.5 + 0.5 * rng.f64())).collect();
            ring.extend((0..=many).rev().map(|step| at(step as f64 / many as f64, heights[step])));
            ring.push(ring[0]);
            let hairline = Shape::of_path(Kind::Polygon, &ring);
            let widest = heights.into_iter().fold(0.0, f64::max) / heading.hypot(1.0);
            let slack = 4.0 * hairline.bounds().rounding() + 0.01 * widest;
            assert!((max_width(&hairline) - widest).abs() <= slack, "seed {seed}");
            assert!(is_narrower(&hairline, 0, widest + slack), "seed {seed}");
            assert!(widest <= slack || !is_narrower(&hairline, 0, widest - slack), "seed {seed}");
        }
    }

    #[test]
    fn a_strip_has_its_circle_in_the_middle() {
        assert_eq!(most_central_circle(&shape("POLYGON ((0 0, 100 0, 100 2, 0 2, 0 0))")).centre, [50.0, 1.0]);
        let pointed = most_central_circle(&shape("POLYGON ((0 0, 100 0, 80 2, 0 2, 0 0))"));
        assert!(segment::distance(pointed.centre, [45.0, 1.0]) < 1.0, "{pointed:?}");
    }

    #[test]
    fn no_point_of_a_fine_grid_is_deeper_and_the_width_test_agrees() {
        for seed in 0..300 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let vertices = rng.usize(4..60);
            let arms = polygon(&star(rng, [0.0; 2], 100.0, 0.99, vertices));
            let edges = || arms.xy.array_windows();
            let depth =
                |at| edges().map(|&[a, b]| segment::distance_squared_to_edge(a, b, at)).fold(f64::MAX, f64::min).sqrt();
            let is_inside = |at: &Xy| crate::index::locate_in(&arms.xy, *at) == Location::Inside;
            let grid = (0..6400).map(|at| [at % 80, at / 80].map(|step| 2.5 * f64::from(step) - 100.0));
            let deepest = grid.filter(is_inside).map(depth).fold(0.0, f64::max);
            for Circle { centre, radius } in [largest_circle(&arms), most_central_circle(&arms)] {
                assert!(radius >= 0.998 * deepest && is_inside(&centre), "seed {seed}: {radius} for {deepest}");
                assert!((depth(centre) - radius).abs() < 1e-9, "seed {seed}");
                assert!(is_narrower(&arms, 0, 2.02 * radius) && !is_narrower(&arms, 0, 1.98 * radius), "seed {seed}");
            }
        }
    }
}
