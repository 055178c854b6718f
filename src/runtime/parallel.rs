//! Parallel work within the kernel, and values that are worked out once.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::checkpoint;

thread_local! {
    /// Set while other threads may be waiting for this one.
    static IS_AWAITED: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread may hand work to others. One that is already one of many keeps to itself.
fn may_share() -> bool {
    rayon::current_thread_index().is_some() && !IS_AWAITED.get()
}

/// `work` on each chunk of `items`, in order. A cancelled run stops between chunks.
pub fn map_chunks<T: Sync, U: Send>(items: &[T], size: usize, work: impl Fn(&[T]) -> U + Send + Sync) -> Vec<U> {
    let work: &(dyn Fn(&[T]) -> U + Send + Sync) = &|chunk| {
        checkpoint();
        work(chunk)
    };
    if items.len() > size && may_share() {
        items.par_chunks(size).with_max_len(1).map(work).collect()
    } else {
        items.chunks(size).map(work).collect()
    }
}

/// [`map_chunks`], for the numbers below `count`.
pub fn map_ranges<U: Send>(count: usize, size: usize, work: impl Fn(Range<usize>) -> U + Send + Sync) -> Vec<U> {
    let firsts: Vec<usize> = (0..count).step_by(size).collect();
    map_chunks(&firsts, 1, |first| work(first[0]..count.min(first[0] + size)))
}

/// [`map_chunks`], item by item.
pub fn map_each<T: Sync, U: Send>(items: &[T], size: usize, work: impl Fn(&T) -> U + Send + Sync) -> Vec<U> {
    if items.len() <= size {
        checkpoint();
        return items.iter().map(work).collect();
    }
    let mut all = Vec::with_capacity(items.len());
    for mut some in map_chunks(items, size, |chunk| chunk.iter().map(&work).collect::<Vec<_>>()) {
        all.append(&mut some);
    }
    all
}

/// Does two things, at once if it may.
pub fn both<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    if may_share() { rayon::join(first, second) } else { (first(), second()) }
}

/// A value that the first thread to need it works out, while the others wait.
///
/// That thread shares out none of the work. If it did, it could take up a task that needs the same value.
#[derive(Clone, Debug)]
pub struct Lazy<T>(OnceLock<T>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self(value.into())
    }
}

impl<T> Lazy<T> {
    #[inline]
    pub fn known(&self) -> Option<&T> {
        self.0.get()
    }

    #[inline]
    #[allow(clippy::disallowed_methods, reason = "this is the one safe use")]
    pub fn get(&self, work_out: impl FnOnce() -> T) -> &T {
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                IS_AWAITED.set(self.0);
            }
        }
        self.0.get_or_init(|| {
            let _before = Restore(IS_AWAITED.replace(true));
            work_out()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Run;

    #[test]
    fn a_lazy_value_is_worked_out_on_one_thread_even_within_the_pool() {
        let lazy = Lazy::default();
        let threads_used = || map_each(&[(); 4096], 1, |()| std::thread::current().id());
        Run::for_tests(4).map_all(0..64, |_| Ok(lazy.get(threads_used).len())).unwrap();
        assert!(lazy.known().unwrap().windows(2).all(|pair| pair[0] == pair[1]));
    }
}
