//! An R-tree over numbered boxes.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::{Rect, Xy, parallel};

/// Several boxes may have one number.
#[derive(Clone)]
pub struct BoxTree(Vec<RTree<GeomWithData<Rectangle<Xy>, usize>>>);

impl BoxTree {
    /// More entries than this are divided into a few strips, whose trees are built at once.
    pub const MANY: usize = 1 << 14;

    pub fn new(entries: impl IntoIterator<Item = (Rect, usize)>) -> Self {
        const STRIPS: usize = 4;
        let mut entries: Vec<_> = entries.into_iter().filter(|(rect, _)| !rect.is_empty()).collect();
        let strip = if entries.len() > Self::MANY { entries.len().div_ceil(STRIPS) } else { Self::MANY };
        for first in (0..entries.len().saturating_sub(strip)).step_by(strip) {
            entries[first..].select_nth_unstable_by(strip, |a, b| a.0.min[0].total_cmp(&b.0.min[0]));
        }
        let leaf = |&(rect, id): &(Rect, usize)| GeomWithData::new(Rectangle::from_corners(rect.min, rect.max), id);
        Self(parallel::map_chunks(&entries, strip, |entries| RTree::bulk_load(entries.iter().map(leaf).collect())))
    }

    /// Calls `found` for entries whose box meets `near`, in no set order, until it returns true.
    #[inline]
    pub fn any(&self, near: &Rect, mut found: impl FnMut(usize) -> bool) -> bool {
        use std::ops::ControlFlow::{Break, Continue};
        let mut visit = |leaf: &GeomWithData<_, usize>| if found(leaf.data) { Break(()) } else { Continue(()) };
        let envelope = AABB::from_corners(near.min, near.max);
        !near.is_empty()
            && self.0.iter().any(|tree| tree.locate_in_envelope_intersecting_int(envelope, &mut visit).is_break())
    }

    /// The distinct numbers whose box meets `near`, ascending.
    pub fn near(&self, near: &Rect) -> Vec<usize> {
        let mut ids = Vec::new();
        self.any(near, |id| {
            ids.push(id);
            false
        });
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_in_strips_finds_what_a_scan_does() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut random = |side: u16| {
            let min = [0; 2].map(|_| f64::from(rng.u16(..300)));
            Rect { min, max: min.map(|at| at + f64::from(rng.u16(..side))) }
        };
        for count in [0, 5, BoxTree::MANY, BoxTree::MANY + 1, 2 * BoxTree::MANY + 3] {
            let boxes: Vec<Rect> = (0..count).map(|at| random(if at % 500 == 0 { 300 } else { 3 })).collect();
            let tree = BoxTree::new(boxes.iter().copied().zip(0..));
            for near in (0..50).map(|_| random(20)) {
                assert_eq!(tree.near(&near), Vec::from_iter((0..count).filter(|&at| boxes[at].meets(&near))));
            }
        }
    }
}
