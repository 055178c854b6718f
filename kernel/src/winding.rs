//! The sense in which a ring turns.

use super::tolerances::TIE;
use super::{Rect, Xy, segment};

/// Positive for a counter-clockwise ring. Taken about its first vertex, to keep the digits that matter.
pub fn signed_area(ring: &[Xy]) -> f64 {
    let Some(&[x, y]) = ring.first() else { return 0.0 };
    ring.windows(2).map(|edge| (edge[0][0] - x) * (edge[1][1] - y) - (edge[1][0] - x) * (edge[0][1] - y)).sum::<f64>()
        / 2.0
}

pub fn is_counter_clockwise(ring: &[Xy]) -> bool {
    signed_area(ring) > 0.0
}

/// [`is_counter_clockwise`] by the turn at the least vertex, which is exact for a simple ring however thin.
pub fn turns_left(ring: &[Xy]) -> bool {
    let west = ring.iter().fold(f64::INFINITY, |west, &[x, _]| if x < west { x } else { west });
    let westmost = (0..ring.len()).filter(|&at| ring[at][0] == west);
    let Some(at) = westmost.reduce(|least, next| if ring[next][1] < ring[least][1] { next } else { least }) else {
        return false;
    };
    let (before, after) = ring.split_at(at);
    let previous = before.iter().rev().chain(after.iter().rev()).find(|vertex| **vertex != ring[at]);
    let next = after.iter().chain(before).find(|vertex| **vertex != ring[at]);
    previous.zip(next).is_some_and(|(&previous, &next)| segment::orient(previous, ring[at], next) > 0.0)
}

/// [`turns_left`] for a short ring of those `bounds`. Its area tells sooner, unless rounding could have changed the sign of that.
#[inline]
pub fn turns_left_within(ring: &[Xy], bounds: &Rect) -> bool {
    let area = signed_area(ring);
    if area.abs() > TIE * bounds.width() * bounds.height() { area > 0.0 } else { turns_left(ring) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hairline_turns_as_its_exact_orientation_says() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [a, b] = [(); 2].map(|()| [0; 2].map(|_| 1e6 * (rng.f64() - 0.5)));
            let off = [0.0, 1e-9, 1.0][rng.usize(..3)];
            let c = segment::along(a, b, rng.f64()).map(|ordinate| ordinate + off * (rng.f64() - 0.5));
            let ring = [a, b, c, a];
            assert_eq!(turns_left_within(&ring, &Rect::around(&ring)), segment::orient(a, b, c) > 0.0, "{ring:?}");
        }
    }
}
