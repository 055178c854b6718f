//! A tree over boxes that are already in a spatial order. It is built in one pass, and its nodes lie together in memory.

use crate::geom::Rect;
use crate::runtime::parallel;

pub const FANOUT: usize = 8;

/// Up to [`FANOUT`] boxes, side by side so that all are compared at once and with no branch.
pub struct FewBoxes {
    /// By axis, and then by place. A place with no box has NaN, which meets nothing.
    min: [[f64; FANOUT]; 2],
    max: [[f64; FANOUT]; 2],
}

impl FewBoxes {
    #[inline]
    pub fn new(boxes: impl IntoIterator<Item = Rect>) -> Self {
        let mut few = Self { min: [[f64::NAN; FANOUT]; 2], max: [[f64::NAN; FANOUT]; 2] };
        for (place, bounds) in boxes.into_iter().enumerate() {
            for axis in 0..2 {
                few.min[axis][place] = bounds.min[axis];
                few.max[axis][place] = bounds.max[axis];
            }
        }
        few
    }

    /// The places of the boxes that meet `near`, ascending.
    #[inline]
    pub fn meeting(&self, near: &Rect) -> impl Iterator<Item = usize> + use<> {
        let mut bits = 0_u32;
        for place in 0..FANOUT {
            let meets_on =
                |axis: usize| (self.min[axis][place] <= near.max[axis]) & (near.min[axis] <= self.max[axis][place]);
            bits |= u32::from(meets_on(0) & meets_on(1)) << place;
        }
        std::iter::from_fn(move || {
            let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            place
        })
    }
}

/// The boxes, then one around each few of those, and so on.
pub struct PackedTree {
    levels: Vec<Vec<FewBoxes>>,
}

impl PackedTree {
    pub fn new(boxes: Vec<Rect>) -> Self {
        let around = |some: &[Rect]| some.iter().fold(Rect::EMPTY, |all, bounds| all.union(bounds));
        let above = |level: &Vec<Rect>| (level.len() > FANOUT).then(|| level.chunks(FANOUT).map(around).collect());
        let nodes = |level: Vec<Rect>| level.chunks(FANOUT).map(|few| FewBoxes::new(few.iter().copied())).collect();
        Self { levels: std::iter::successors(Some(boxes), above).map(nodes).collect() }
    }

    /// Visits the place of each box that meets `near`, ascending.
    #[inline]
    pub fn each(&self, near: &Rect, mut visit: impl FnMut(usize)) {
        if !self.levels[0].is_empty() {
            self.each_below(self.levels.len() - 1, 0, near, &mut visit);
        }
    }

    fn each_below(&self, level: usize, node: usize, near: &Rect, visit: &mut impl FnMut(usize)) {
        for place in self.levels[level][node].meeting(near).map(|at| node * FANOUT + at) {
            match level {
                0 => visit(place),
                _ => self.each_below(level - 1, place, near, visit),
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
    if middle > PARALLEL {
        parallel::both(|| sort_for_packing(before, centre), || sort_for_packing(after, centre));
    } else {
        sort_for_packing(before, centre);
        sort_for_packing(after, centre);
    }
}
