//! A static R-tree, packed in one pass over boxes that are ordered as in a k-d tree. It finds the boxes that meet a
//! box, and the clusters of boxes that hang together.

use super::bits::Bits;
use super::disjoint_sets::DisjointSets;
use super::packing::{FANOUT, packing_order};
use super::{Location, Rect};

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

    /// Calls `found` with the place of each box that meets `near`, until it returns true.
    #[inline]
    fn any(&self, near: &Rect, mut found: impl FnMut(usize) -> bool) -> bool {
        !self.levels[0].is_empty() && self.any_below(self.levels.len() - 1, 0, near, &mut found)
    }

    fn any_below(&self, level: usize, node: usize, near: &Rect, found: &mut impl FnMut(usize) -> bool) -> bool {
        let mut places = self.levels[level][node].meeting(near).map(|at| node * FANOUT + at);
        places.any(|place| if level == 0 { found(place) } else { self.any_below(level - 1, place, near, found) })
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

/// A [`PackedTree`] over numbered boxes in any order. It takes a third of the time and half the memory of a `BoxTree`.
pub struct PackedIndex {
    /// The numbers of the boxes that are not empty. Those that are near each other here are so in the plane.
    pub order: Vec<u32>,
    tree: PackedTree,
}

impl PackedIndex {
    pub fn new(boxes: &[Rect]) -> Self {
        let numbers = (0..boxes.len() as u32).filter(|&number| !boxes[number as usize].is_empty());
        let order = packing_order(numbers, |number| boxes[number].centre());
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

    /// Calls `found` with the number of each box that meets `near`, until it returns true.
    #[inline]
    pub fn any(&self, near: &Rect, mut found: impl FnMut(usize) -> bool) -> bool {
        self.tree.any(near, |place| found(self.order[place] as usize))
    }

    #[inline]
    pub fn meets(&self, near: &Rect) -> bool {
        self.tree.any(near, |_| true)
    }
}

/// The sets of boxes that hang together by meeting, each by the places of its boxes and led by its first.
pub fn clusters(boxes: &[Rect]) -> Vec<Vec<usize>> {
    let index = PackedIndex::new(boxes);
    let mut sets = DisjointSets::new(boxes.len());
    // One search does for the few boxes of a node.
    for (few, first) in index.order.chunks(FANOUT).zip((0..).step_by(FANOUT)) {
        let own = few.iter().map(|&number| boxes[number as usize]);
        let (around, own) = (own.clone().fold(Rect::EMPTY, |all, bounds| all.union(&bounds)), FewBoxes::new(own));
        index.tree.each(&around, |place| {
            if place >= first {
                let other = index.order[place];
                own.meeting(&boxes[other as usize]).for_each(|at| sets.join(few[at], other));
            }
        });
    }
    let (mut all, mut place_of) = (Vec::<Vec<usize>>::new(), vec![0; boxes.len()]);
    for number in 0..boxes.len() {
        match sets.root(number as u32) as usize {
            first if first == number => {
                place_of[number] = all.len();
                all.push(vec![number]);
            }
            first => all[place_of[first]].push(number),
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Indexed;
    use crate::testing::{polygon, star};

    #[test]
    fn clusters_are_those_of_comparing_every_pair() {
        for seed in 0..20 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let mut boxes: Vec<Rect> = (0..300)
                .map(|_| Rect::at([0; 2].map(|_| f64::from(rng.u8(..80)))).grown(f64::from(rng.u8(..4))))
                .collect();
            boxes[7] = Rect::EMPTY;
            let mut firsts = Vec::from_iter(0..boxes.len());
            let pairs = || (0..300).flat_map(|a| (0..300).map(move |b| (a, b)));
            let meeting: Vec<_> = pairs().filter(|&(a, b)| boxes[a].meets(&boxes[b])).collect();
            while let Some(&(a, b)) = meeting.iter().find(|&&(a, b)| firsts[a] > firsts[b]) {
                firsts[a] = firsts[b];
            }
            let found = clusters(&boxes);
            assert_eq!(found.concat().len(), boxes.len());
            assert!(
                found.iter().all(|cluster| cluster.is_sorted() && cluster.iter().all(|&at| firsts[at] == cluster[0]))
            );
        }
    }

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
