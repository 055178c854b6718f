//! A counting sort.

/// `items` in the order of their keys, which are below `key_count`; and where each key's start, and the last one's end.
pub fn grouped(items: &[u32], key_count: usize, key: impl Fn(u32) -> u32) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; key_count + 1];
    for &item in items {
        starts[key(item) as usize] += 1;
    }
    for at in 1..starts.len() {
        starts[at] += starts[at - 1];
    }
    let mut sorted = vec![0; items.len()];
    for &item in items.iter().rev() {
        let start = &mut starts[key(item) as usize];
        *start -= 1;
        sorted[*start as usize] = item;
    }
    (sorted, starts)
}
