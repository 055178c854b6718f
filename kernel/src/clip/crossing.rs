//! Where an edge of a feature crosses one of an overlay. Between two coverages four pairs of polygons have each crossing, so a
//! thread remembers those that it found lately.

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::{Rect, Xy, geos_crossing, segment};

/// Enough for the crossings of the last few dozen features, and few enough to stay in the processor's cache.
const SLOTS: usize = 512;

/// The ends of two edges, and their crossing.
type Slot = Option<([[u64; 2]; 4], Option<Xy>)>;

thread_local! {
    static RECENT: RefCell<Vec<Slot>> = RefCell::new(vec![None; SLOTS]);
}

/// The position that GEOS gives two edges that cross. `None` if an end of either is within a few rounding errors of the other.
pub fn clean_crossing(ours: [Xy; 2], theirs: [Xy; 2]) -> Option<Xy> {
    // Neighbours run along an edge in opposite directions, and must get the same answer whoever asks first.
    let ([a, b], [c, d]) = (undirected(ours), undirected(theirs));
    let ends = [a, b, c, d];
    RECENT.with_borrow_mut(|slots| {
        match &mut slots[FixedState::default().hash_one((a[0] ^ b[1], c[0] ^ d[1])) as usize % SLOTS] {
            Some((known, crossing)) if are_same(known, &ends) => *crossing,
            slot => slot.insert((ends, find(ends.map(|end| end.map(f64::from_bits))))).1,
        }
    })
}

/// The ends of an edge as keys, the same whichever way it runs.
#[inline]
fn undirected([from, to]: [Xy; 2]) -> [[u64; 2]; 2] {
    let key = |[x, y]: [u64; 2]| u128::from(x) << 64 | u128::from(y);
    let (from, to) = (key(segment::bits(from)), key(segment::bits(to)));
    let split = |key: u128| [(key >> 64) as u64, key as u64];
    [split(from.min(to)), split(from.max(to))]
}

/// `==` would call the C library for this.
#[inline]
fn are_same(a: &[[u64; 2]; 4], b: &[[u64; 2]; 4]) -> bool {
    a.as_flattened().iter().zip(b.as_flattened()).fold(0, |unlike, (a, b)| unlike | (a ^ b)) == 0
}

fn find(ends @ [a, b, c, d]: [Xy; 4]) -> Option<Xy> {
    let is_grazing = segment::has_an_end_within([a, b], [c, d], Rect::around(&ends).hairline());
    if is_grazing { None } else { geos_crossing::find(a, b, c, d) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crossing_is_that_of_geos_whichever_way_the_edges_run() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20 * SLOTS {
            let corners = Rect::from_sides([4e5, 5e6, 4e5 + 9.0, 5e6 + 9.0]).corners();
            let [a, c, b, d] = corners.map(|corner| corner.map(|ordinate| ordinate + rng.f64()));
            for (ours, theirs) in [([a, b], [c, d]), ([b, a], [c, d]), ([b, a], [d, c])] {
                let plain = geos_crossing::find(ours[0], ours[1], theirs[0], theirs[1]).unwrap();
                assert_eq!(clean_crossing(ours, theirs), Some(plain));
            }
        }
        assert_eq!(clean_crossing([[0.0, 1.0], [2.0, 1.0]], [[1.0, 0.0], [1.0, 1.0 + f64::EPSILON]]), None);
    }
}
