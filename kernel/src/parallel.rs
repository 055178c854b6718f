//! Parallel maps that keep their order, values that are worked out once, and checkpoints at which work can be
//! cancelled. Work is shared only within the rayon pool that the caller has entered.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

thread_local! {
    /// Set while other threads may be waiting for this one.
    static IS_AWAITED: Cell<bool> = const { Cell::new(false) };
static AT_CHECKPOINTS: RefCell<Option<Box<dyn Fn()>>> = const { RefCell::new(None) };
}

/// A place at which a long computation may be left. It calls this thread's hook, which unwinds if the work is cancelled.
#[inline]
pub fn checkpoint() {
    AT_CHECKPOINTS.with_borrow(|hook| hook.iter().for_each(|hook| hook()));
}

/// Makes [`checkpoint`] call `hook` on this thread, until the result is dropped.
pub fn at_checkpoints(hook: Box<dyn Fn()>) -> impl Drop {
    struct Restore(Option<Box<dyn Fn()>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            AT_CHECKPOINTS.set(self.0.take());
        }
    }
    Restore(AT_CHECKPOINTS.replace(Some(hook)))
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

    #[test]
    fn a_lazy_value_is_worked_out_on_one_thread_even_within_the_pool() {
        let lazy = Lazy::default();
        let threads_used = || map_each(&[(); 4096], 1, |()| std::thread::current().id());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.install(|| map_each(&[(); 64], 1, |()| lazy.get(threads_used).len()));
        assert!(lazy.known().unwrap().windows(2).all(|pair| pair[0] == pair[1]));
    }
}
