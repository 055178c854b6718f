//! The search for the largest circle by squares. No point of a square is deeper than its centre by more than half its diagonal.

use std::collections::BinaryHeap;
use std::f64::consts::SQRT_2;

use super::Circle;
use crate::tolerances::CIRCLE_PRECISION;
use crate::{Indexed, Location};

/// Splits the squares that could hold a better centre, best first. Returns whether that has shown `best` to be the largest.
pub fn improve(polygons: &Indexed, best: &mut Circle) -> bool {
    // The depth is negative outside. It differs from a `known` one by no more than the `step` between their points.
    let about = |centre, known: f64, step: f64| {
        let is_inside = if known.abs() > step { known > 0.0 } else { polygons.locate(centre) == Location::Inside };
        Circle {
            centre,
            radius: polygons.nearest_edge(centre, known.abs() + step).0 * if is_inside { 1.0 } else { -1.0 },
        }
    };
    // The bits of a positive float order as the float does.
    let square = |Circle { centre, radius }: Circle, half: f64| {
        ((radius + half * SQRT_2).to_bits(), [centre[0], centre[1], half, radius].map(f64::to_bits))
    };
    let bounds = polygons.bounds();
    let middle = about(bounds.centre(), 0.0, f64::INFINITY);
    let mut squares = BinaryHeap::from([square(middle, bounds.longest_side() / 2.0)]);
    if middle.radius >= best.radius {
        *best = middle;
    }
    // Past this many splits, triangles are quicker.
    for _ in 0..200 + polygons.shape.xy.len() / 4 {
        let could_be_better = |bound: u64| f64::from_bits(bound) > best.radius * (1.0 + CIRCLE_PRECISION);
        let Some((_, largest)) = squares.pop().filter(|square| could_be_better(square.0)) else { return true };
        let [x, y, whole, known] = largest.map(f64::from_bits);
        let half = whole / 2.0;
        for centre in [[x - half, y - half], [x + half, y - half], [x - half, y + half], [x + half, y + half]] {
            let circle = about(centre, known, half * SQRT_2);
            if circle.radius > best.radius {
                *best = circle;
            }
            if circle.radius + half * SQRT_2 > best.radius {
                squares.push(square(circle, half));
            }
        }
    }
    false
}
