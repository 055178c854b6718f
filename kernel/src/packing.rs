//! The order in which a static R-tree takes its entries: that of the leaves of a k-d tree.

use crate::parallel;

/// The entries of a node.
pub const FANOUT: usize = 8;

/// Some `numbers`, ordered by their centres so that each aligned run of a power of two lies together.
pub fn packing_order<const AXES: usize>(
    numbers: impl Iterator<Item = u32>,
    centre: impl Fn(usize) -> [f64; AXES] + Sync,
) -> Vec<u32> {
    let mut keys: Vec<i64> = numbers.map(i64::from).collect();
    halve(&mut keys, &|key| centre(key as u32 as usize));
    keys.iter().map(|&key| key as u32).collect()
}

/// Divides `keys` across their longest side, and then each half. The lower bits of a key are its number. The upper take
/// its place along that side, so that plain integers are compared.
fn halve<const AXES: usize>(keys: &mut [i64], centre: &(impl Fn(i64) -> [f64; AXES] + Sync)) {
    /// The longest side is judged by this many.
    const SAMPLES: usize = 64;
    /// Up to this many are sorted with no branch, which is quicker than selecting.
    const FEW: usize = 32;
    /// Halves of more than this are divided at once.
    const PARALLEL: usize = 4096;
    if keys.len() <= FANOUT {
        return;
    }
    let [mut low, mut high] = [centre(keys[0]); 2];
    // An odd stride does not fall in step with the rows of a grid.
    for point in keys.iter().step_by((keys.len() / SAMPLES) | 1).map(|&key| centre(key)) {
        for axis in 0..AXES {
            low[axis] = if point[axis] < low[axis] { point[axis] } else { low[axis] };
            high[axis] = if point[axis] > high[axis] { point[axis] } else { high[axis] };
        }
    }
    let side = |axis: usize| high[axis] - low[axis];
    let axis = (1..AXES).fold(0, |longest, axis| if side(axis) > side(longest) { axis } else { longest });
    let scale = 1.0 / side(axis).max(f64::MIN_POSITIVE);
    for key in keys.iter_mut() {
        let place = ((centre(*key)[axis] - low[axis]) * scale) as f32;
        *key = i64::from(ordered_bits(place)) << 32 | i64::from(*key as u32);
    }
    let middle = keys.len().next_power_of_two() / 2;
    if keys.len() <= FEW {
        keys.sort_unstable();
    } else {
        keys.select_nth_unstable(middle);
    }
    let (before, after) = keys.split_at_mut(middle);
    if middle > PARALLEL {
        parallel::both(|| halve(before, centre), || halve(after, centre));
    } else {
        halve(before, centre);
        halve(after, centre);
    }
}

/// An integer that sorts as `number` does.
#[inline]
fn ordered_bits(number: f32) -> i32 {
    let bits = number.to_bits() as i32;
    bits ^ (bits >> 31 & i32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rect;

    #[test]
    fn each_node_is_compact_at_any_scale_and_beside_an_outlier() {
        for (origin, step) in [(0.0, 1.0), (-4e6, 1e-6), (1e90, 1e80)] {
            let mut points: Vec<[f64; 2]> =
                (0..4096).map(|at| [at % 64, at / 64].map(|count| origin + step * f64::from(count))).collect();
            fastrand::Rng::with_seed(1).shuffle(&mut points);
            points.push([origin + 1e12 * step; 2]);
            let mut order = packing_order(0..points.len() as u32, |number| points[number]);
            for node in order[..4096].chunks(FANOUT) {
                let bounds = Rect::around(&node.iter().map(|&number| points[number as usize]).collect::<Vec<_>>());
                assert!(bounds.longest_side() < 8.0 * step, "{bounds}");
            }
            order.sort_unstable();
            assert!(order.into_iter().eq(0..4097));
        }
    }
}
