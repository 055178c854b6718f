//! Parallel work within the kernel.

use rayon::prelude::*;

/// `work` on each chunk of `items`, in order. It is parallel only on a thread of a rayon pool, so a caller that is
/// already one of many keeps to its own thread.
pub fn map_chunks<T: Sync, U: Send>(items: &[T], size: usize, work: impl Fn(&[T]) -> U + Send + Sync) -> Vec<U> {
    if items.len() > size && rayon::current_thread_index().is_some() {
        items.par_chunks(size).map(work).collect()
    } else {
        items.chunks(size).map(work).collect()
    }
}

/// [`map_chunks`], item by item.
pub fn map_each<T: Sync, U: Send>(items: &[T], size: usize, work: impl Fn(&T) -> U + Send + Sync) -> Vec<U> {
    map_chunks(items, size, |chunk| chunk.iter().map(&work).collect::<Vec<_>>()).into_iter().flatten().collect()
}
