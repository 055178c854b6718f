//! Reprojecting a position once for the neighbours that share it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::Reprojection;
use super::pool::Lease;
use ogrcut_kernel::{Xy, segment};

const SLOTS: usize = 4096;

/// Positions that one [`Reprojection`] moved lately, and where to.
#[derive(Default)]
pub struct PointCache {
    slots: Vec<Option<[Xy; 2]>>,
    calls: usize,
    lease: Option<Lease>,
}

impl PointCache {
    /// [`Reprojection::points`], with the same results.
    pub fn points(&mut self, reprojection: &Reprojection, points: &mut [Xy]) -> bool {
        // A cache that serves one shape is not worth its memory.
        self.calls += 1;
        if self.calls == 1 {
            return reprojection.points(points);
        }
        self.slots.resize(SLOTS, None);
        let (mut places, mut moved) = (Vec::with_capacity(points.len()), Vec::with_capacity(points.len()));
        for (place, point) in points.iter_mut().enumerate() {
            let slot = FixedState::default().hash_one(segment::bits(*point)) as usize % SLOTS;
            match self.slots[slot] {
                Some([from, to]) if from.map(f64::to_bits) == point.map(f64::to_bits) => *point = to,
                _ => {
                    places.push((place, slot));
                    moved.push(*point);
                }
            }
        }
        let lease = self.lease.get_or_insert_with(|| reprojection.lease());
        if !moved.is_empty() && !reprojection.points_by(lease, &mut moved) {
            return false;
        }
        for ((place, slot), to) in places.into_iter().zip(moved) {
            self.slots[slot] = Some([std::mem::replace(&mut points[place], to), to]);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crs::Crs;

    #[test]
    fn it_gives_what_the_reprojection_does() {
        let reprojection = Reprojection::new(&Crs::wgs84().unwrap(), &Crs::parse("EPSG:5070").unwrap()).unwrap();
        let (mut cache, rng) = (PointCache::default(), &mut fastrand::Rng::with_seed(1));
        for _ in 0..3000 {
            // A few have a latitude that is none.
            let point = |_| [f64::from(rng.i16(-130..-60)), f64::from(rng.i16(-20..93))];
            let mut wanted: Vec<Xy> = (0..7).map(point).collect();
            let mut got = wanted.clone();
            let is_placed = reprojection.points(&mut wanted);
            assert_eq!(cache.points(&reprojection, &mut got), is_placed);
            assert!(!is_placed || got == wanted);
        }
    }
}
