//! The sense in which a ring turns.

use super::Xy;

/// Positive for a counter-clockwise ring. Taken about its first vertex, to keep the digits that matter.
pub fn signed_area(ring: &[Xy]) -> f64 {
    let Some(&[x, y]) = ring.first() else { return 0.0 };
    ring.windows(2).map(|edge| (edge[0][0] - x) * (edge[1][1] - y) - (edge[1][0] - x) * (edge[0][1] - y)).sum::<f64>()
        / 2.0
}

pub fn is_counter_clockwise(ring: &[Xy]) -> bool {
    signed_area(ring) > 0.0
}
