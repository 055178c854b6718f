//! A hash table of ids whose lookups can be made ready in batches.
//!
//! In a large table each lookup waits for main memory. Reading the slots of many at once lets those waits overlap.

/// The keys are the caller's to keep.
#[derive(Default)]
pub struct IdTable {
    /// The upper half of a hash, and one more than an id; or zero.
    slots: Vec<u64>,
    count: usize,
}

impl IdTable {
    /// How many lookups are worth making ready at once.
    pub const BATCH: usize = 32;
    /// A table of fewer slots stays in the processor's cache.
    const SMALL: usize = 1 << 15;

    pub fn with_capacity(count: usize) -> Self {
        Self { slots: vec![0; count + count / 2], count: 0 }
    }

    #[inline]
    fn home_of(&self, hash: u64) -> usize {
        (((hash >> 32) * self.slots.len() as u64) >> 32) as usize
    }

    /// Brings the slots of some `hashes` into the cache.
    #[inline]
    pub fn make_ready(&self, hashes: impl Iterator<Item = u64>) {
        if self.slots.len() > Self::SMALL {
            std::hint::black_box(hashes.fold(0, |all, hash| all ^ self.slots[self.home_of(hash)]));
        }
    }

    /// The id of that `hash` that `is_it`.
    #[inline]
    pub fn find(&self, hash: u64, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        self.probe(hash, is_it).ok()
    }

    /// That id, or else the place of the free slot that it would take.
    #[inline]
    fn probe(&self, hash: u64, is_it: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut at = self.home_of(hash);
        while let Some(&slot @ 1..) = self.slots.get(at) {
            if slot >> 32 == hash >> 32 && is_it(slot as u32 - 1) {
                return Ok(slot as u32 - 1);
            }
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        Err(at)
    }

    /// [`Self::find`]. If there is none, `new` is added and returned.
    #[inline]
    pub fn find_or_add(&mut self, hash: u64, new: u32, is_it: impl Fn(u32) -> bool) -> u32 {
        if 4 * self.count >= 3 * self.slots.len() {
            self.grow();
        }
        self.probe(hash, is_it).unwrap_or_else(|free| {
            self.slots[free] = hash >> 32 << 32 | u64::from(new + 1);
            self.count += 1;
            new
        })
    }

    /// Slots keep nearly their order, so this runs straight through memory.
    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Self::with_capacity(self.slots.len().max(16) * 4 / 3));
        for slot in old.slots.into_iter().filter(|&slot| slot != 0) {
            let mut at = self.home_of(slot);
            while self.slots[at] != 0 {
                at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
            }
            self.slots[at] = slot;
        }
        self.count = old.count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_found_again_after_growth_and_among_equal_hashes() {
        let hash_of = |id: u32| u64::from(id / 3).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut table = IdTable::default();
        for id in 0..1000 {
            assert_eq!(table.find_or_add(hash_of(id), id, |known| known == id), id);
        }
        for id in 0..1000 {
            assert_eq!(table.find_or_add(hash_of(id), 1000, |known| known == id), id);
        }
    }
}
