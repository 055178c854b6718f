//! A cache of the stored features of an indexed layer whose edges were indexed lately. It is bounded, and shared by all
//! threads.

use std::sync::{Arc, Mutex};

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::error::Result;
use crate::runtime::locked;
use ogrcut_kernel::Indexed;

/// For each thread. The features that lie along a few rows of a large layer fit in this, and it fits the processor's cache.
const BYTES: u64 = 8 << 20;
const SLOTS: usize = 8192;
/// A feature of this many vertices is indexed again in less time than a cache takes to choose what to keep.
const SMALL: usize = 48;

type Shared = Arc<Indexed<'static>>;

pub struct Recent {
    /// A small feature has one slot that it may be in, and takes it from any other. Their number is a power of two.
    small: Vec<Mutex<Option<(usize, Shared)>>>,
    large: Cache<usize, Shared, BySize>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<usize, Shared> for BySize {
    fn weight(&self, _: &usize, index: &Shared) -> u64 {
        500 + 24 * index.shape.xy.len() as u64
    }
}

impl Recent {
    pub fn new(features: usize, threads: usize) -> Self {
        Self {
            small: (0..features.min(SLOTS * threads).next_power_of_two()).map(|_| Mutex::default()).collect(),
            large: Cache::with_weighter(SLOTS, BYTES * threads as u64, BySize),
        }
    }

    #[inline]
    pub fn get_or(&self, key: usize, index: impl FnOnce() -> Result<Indexed<'static>>) -> Result<Shared> {
        let slot = &self.small[key & (self.small.len() - 1)];
        let in_slot = locked(slot).as_ref().filter(|(own, _)| *own == key).map(|(_, known)| known.clone());
        if let Some(known) = in_slot.or_else(|| self.large.get(&key)) {
            return Ok(known);
        }
        let new = Arc::new(index()?);
        if new.shape.xy.len() <= SMALL {
            *locked(slot) = Some((key, new.clone()));
        } else {
            self.large.insert(key, new.clone());
        }
        Ok(new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ogrcut_kernel::testing::indexed;

    #[test]
    fn features_that_share_a_slot_are_told_apart() {
        let (recent, mut made) = (Recent::new(2, 1), Vec::new());
        for key in [0, 0, 1, 2, 1, 0] {
            let index = || {
                made.push(key);
                Ok(indexed(&format!("POINT ({key} 0)")))
            };
            assert_eq!(recent.get_or(key, index).unwrap().shape.xy, [[key as f64, 0.0]]);
        }
        assert_eq!(made, [0, 1, 2, 0]);
    }
}
