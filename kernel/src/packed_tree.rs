//! A static R-tree, packed in one pass over boxes that are ordered as in a k-d tree. It finds the boxes that meet a
//! box, and the clusters of boxes that hang together.

use super::bits::Bits;
use super::{Location, Rect, segment};
use crate::parallel;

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

    #[inline]
    fn get(&self, place: usize) -> Rect {
        Rect { min: self.min.each_ref().map(|row| row[place]), max: self.max.each_ref().map(|row| row[place]) }
    }

    /// The places of the boxes that meet `near`, ascending.
    #[inline]
    pub fn meeting(&self, near: &Rect) -> Bits {
        let mut bits = 0;
        for place in 0..FANOUT {
            let meets_on =
                |axis: usize| (self.min[axis][place] <= near.max[axis]) & (near.min[axis] <= self.max[axis][place]);
            bits |= u32::from(meets_on(0) & meets_on(1)) << place;
        }
        Bits(bits.into())
    }
}

/// The boxes, then one around each few of those, and so on.
pub struct PackedTree {
    levels: Vec<Vec<FewBoxes>>,
}

impl PackedTree {
    pub fn new(boxes: impl Iterator<Item = Rect>) -> Self {
        let (mut nodes, mut above) = (Vec::with_capacity(boxes.size_hint().0.div_ceil(FANOUT)), Vec::new());
        let mut boxes = boxes.peekable();
        while boxes.peek().is_some() {
            let mut around = Rect::EMPTY;
            nodes.push(FewBoxes::new(boxes.by_ref().take(FANOUT).inspect(|bounds| around = around.union(bounds))));
            above.push(around);
        }
        let mut levels = vec![nodes];
        if above.len() > 1 {
            levels.extend(Self::of_level(above).levels);
        }
        Self { levels }
    }

    fn of_level(boxes: Vec<Rect>) -> Self {
        Self::new(boxes.into_iter())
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

    fn any_below(&self, level: usize, node: usize, near: &Rect) -> bool {
        self.levels[level][node]
            .meeting(near)
            .any(|at| level == 0 || self.any_below(level - 1, node * FANOUT + at, near))
    }

    fn each_located_below(
        &self,
        level: usize,
        node: usize,
        near: &Rect,
        locate: &impl Fn(&Rect) -> Location,
        visit: &mut impl FnMut(usize, Location),
    ) {
        let boxes = &self.levels[level][node];
        for at in boxes.meeting(near) {
            let (bounds, place) = (boxes.get(at), node * FANOUT + at);
            let is_too_large = level > 0 && (bounds.width() > near.width() || bounds.height() > near.height());
            match (if is_too_large { Location::Boundary } else { locate(&bounds) }, level) {
                (Location::Outside, _) => {}
                (location, 0) => visit(place, location),
                (Location::Boundary, _) => self.each_located_below(level - 1, place, near, locate, visit),
                (Location::Inside, _) => {
                    self.each_below(level - 1, place, near, &mut |place| visit(place, Location::Inside))
                }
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

/// A [`PackedTree`] over numbered boxes in any order. It takes a third of the time and half the memory of a `BoxTree`.
pub struct PackedIndex {
    /// The numbers of the boxes that are not empty. Those that are near each other here are so in the plane.
    pub order: Vec<u32>,
    tree: PackedTree,
}

impl PackedIndex {
    pub fn new(boxes: &[Rect]) -> Self {
        // Single precision is enough to order them, and halves what is moved.
        let origin = boxes.iter().find(|bounds| !bounds.is_empty()).map_or([0.0; 2], |bounds| bounds.min);
        let centre = |bounds: &Rect| segment::step(origin, bounds.centre()).map(|ordinate| ordinate as f32);
        let entries = boxes.iter().zip(0..).filter(|(bounds, _)| !bounds.is_empty());
        let mut entries: Vec<([f32; 2], u32)> = entries.map(|(bounds, number)| (centre(bounds), number)).collect();
        sort_for_packing(&mut entries, &|entry| entry.0.map(f64::from));
        let order: Vec<u32> = entries.into_iter().map(|entry| entry.1).collect();
        Self { tree: PackedTree::new(order.iter().map(|&number| boxes[number as usize])), order }
    }

    /// Visits the number of each box that meets `near`.
    #[inline]
    pub fn each(&self, near: &Rect, mut visit: impl FnMut(usize)) {
        self.tree.each(near, |place| visit(self.order[place] as usize));
    }

    /// Visits the number of each box that is not outside a region within `near`, with where it is. `locate` says that of any box,
    /// and is asked about many boxes at once where it can be.
    pub fn each_located(
        &self,
        near: &Rect,
        locate: impl Fn(&Rect) -> Location,
        mut visit: impl FnMut(usize, Location),
    ) {
        if !self.order.is_empty() {
            let visit = &mut |place: usize, location| visit(self.order[place] as usize, location);
            self.tree.each_located_below(self.tree.levels.len() - 1, 0, near, &locate, visit);
        }
    }

    #[inline]
    pub fn meets(&self, near: &Rect) -> bool {
        !self.order.is_empty() && self.tree.any_below(self.tree.levels.len() - 1, 0, near)
    }
}

/// The sets of boxes that hang together by meeting, each by the places of its boxes and led by its first.
pub fn clusters(boxes: &[Rect]) -> Vec<Vec<usize>> {
    let index = PackedIndex::new(boxes);
    let mut is_taken = vec![false; boxes.len()];
    let mut all = Vec::new();
    for first in 0..boxes.len() {
        if std::mem::replace(&mut is_taken[first], true) {
            continue;
        }
        let mut cluster = vec![first];
        let mut next = 0;
        while let Some(&member) = cluster.get(next) {
            index.each(&boxes[member], |other| {
                cluster.extend((!std::mem::replace(&mut is_taken[other], true)).then_some(other));
            });
            next += 1;
        }
        cluster.sort_unstable();
        all.push(cluster);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Indexed;
    use crate::testing::{polygon, star};

    #[test]
    fn boxes_are_located_by_whole_branches_as_they_are_one_by_one() {
        for seed in 0..20 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let region = Indexed::owning(polygon(&star(rng, [50.0; 2], 40.0, 0.6, 60)));
            let count = [0, 5, 3000][seed as usize % 3];
            let boxes: Vec<Rect> =
                (0..count).map(|_| Rect::at([0; 2].map(|_| 100.0 * rng.f64())).grown(rng.f64())).collect();
            let (index, mut found) = (PackedIndex::new(&boxes), vec![Location::Outside; count]);
            index.each_located(
                region.bounds(),
                |bounds| region.locate_box(bounds),
                |number, place| found[number] = place,
            );
            assert_eq!(found, Vec::from_iter(boxes.iter().map(|bounds| region.locate_box(bounds))), "seed {seed}");
            assert_eq!(index.meets(region.bounds()), boxes.iter().any(|bounds| bounds.meets(region.bounds())));
        }
    }
}
