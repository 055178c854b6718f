//! A tree over boxes that are already in a spatial order. It is built in one pass, and its nodes lie together in memory.

use crate::geom::Rect;

const FANOUT: usize = 8;

/// The boxes, then one around each few of those, and so on.
pub struct PackedTree {
    levels: Vec<Vec<Rect>>,
}

impl PackedTree {
    pub fn new(boxes: Vec<Rect>) -> Self {
        let around = |some: &[Rect]| some.iter().fold(Rect::EMPTY, |all, bounds| all.union(bounds));
        let above = |level: &Vec<Rect>| (level.len() > FANOUT).then(|| level.chunks(FANOUT).map(around).collect());
        Self { levels: std::iter::successors(Some(boxes), above).collect() }
    }

    /// Visits the place of each box that meets `near`, ascending.
    #[inline]
    pub fn each(&self, near: &Rect, mut visit: impl FnMut(usize)) {
        self.each_below(self.levels.len() - 1, 0, near, &mut visit);
    }

    fn each_below(&self, level: usize, first: usize, near: &Rect, visit: &mut impl FnMut(usize)) {
        for (bounds, place) in self.levels[level][first..].iter().take(FANOUT).zip(first..) {
            match level {
                _ if !bounds.meets(near) => {}
                0 => visit(place),
                _ => self.each_below(level - 1, place * FANOUT, near, visit),
            }
        }
    }
}

/// Orders `items` so that each few, and each few of those, lie together: by halving them across their longer side.
pub fn sort_for_packing<T: Send>(items: &mut [T], centre: &(impl Fn(&T) -> [f64; 2] + Sync)) {
    /// Halves of more items than this are sorted at once.
    const PARALLEL: usize = 4096;
    if items.len() <= FANOUT {
        return;
    }
    let extent = items.iter().fold(Rect::EMPTY, |all, item| all.union(&Rect::at(centre(item))));
    let axis = usize::from(extent.height() > extent.width());
    let middle = items.len().next_power_of_two() / 2;
    items.select_nth_unstable_by(middle, |a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
    let (before, after) = items.split_at_mut(middle);
    if middle > PARALLEL && rayon::current_thread_index().is_some() {
        rayon::join(|| sort_for_packing(before, centre), || sort_for_packing(after, centre));
    } else {
        sort_for_packing(before, centre);
        sort_for_packing(after, centre);
    }
}
