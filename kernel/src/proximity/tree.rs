//! A static R-tree of boxes in space, which is searched nearest first (Roussopoulos, Kelley and Vincent, 1995).
//!
//! Boxes are kept in single precision, rounded outwards, and eight are measured at once.

use super::limit::{Gauge, Limit};
use crate::bits::Bits;
use crate::packing::{FANOUT, packing_order};
use crate::space::{self, Xyz};

/// More than the share by which a distance in single precision can be too great.
const ROUNDING: f32 = 1e-5;

/// A closed box in space.
#[derive(Clone, Copy, Debug)]
pub struct SpaceBox {
    pub min: Xyz,
    pub max: Xyz,
}

impl SpaceBox {
    pub const EMPTY: Self = Self { min: [f64::INFINITY; 3], max: [f64::NEG_INFINITY; 3] };

    /// The box of a ball.
    #[inline]
    pub fn about(centre: Xyz, radius: f64) -> Self {
        Self { min: space::moved(centre, [1.0; 3], -radius), max: space::moved(centre, [1.0; 3], radius) }
    }

    #[inline]
    pub fn union(mut self, other: Self) -> Self {
        for axis in 0..3 {
            self.min[axis] = self.min[axis].min(other.min[axis]);
            self.max[axis] = self.max[axis].max(other.max[axis]);
        }
        self
    }

    #[inline]
    pub fn centre(&self) -> Xyz {
        space::along(self.min, self.max, 0.5)
    }

    #[inline]
    pub fn diagonal(&self) -> f64 {
        space::distance(self.min, self.max)
    }

    /// Its least and its greatest corner as steps from an `origin`, which still hold all of it.
    #[inline]
    fn rounded(&self, origin: Xyz) -> Corners {
        let [min, max] = [space::step(origin, self.min), space::step(origin, self.max)];
        [[0, 1, 2].map(|axis| (min[axis] as f32).next_down()), [0, 1, 2].map(|axis| (max[axis] as f32).next_up())]
    }
}

type Corners = [[f32; 3]; 2];

/// By corner, then axis, then place. A place with no box is infinitely far from all.
struct FewBoxes([[[f32; FANOUT]; 3]; 2]);

impl FewBoxes {
    fn new(boxes: impl Iterator<Item = Corners>) -> Self {
        let mut few = [[[f32::INFINITY; FANOUT]; 3], [[f32::NEG_INFINITY; FANOUT]; 3]];
        for (place, [min, max]) in boxes.enumerate() {
            for axis in 0..3 {
                (few[0][axis][place], few[1][axis][place]) = (min[axis], max[axis]);
            }
        }
        Self(few)
    }

    /// The box at a `place`, where these are steps from an `origin`.
    fn at(&self, place: usize, origin: Xyz) -> SpaceBox {
        let [min, max] =
            [0, 1].map(|corner| [0, 1, 2].map(|axis| origin[axis] + f64::from(self.0[corner][axis][place])));
        SpaceBox { min, max }
    }

    fn around(&self) -> Corners {
        let [min, max] = &self.0;
        [
            min.map(|all| all.into_iter().fold(f32::INFINITY, f32::min)),
            max.map(|all| all.into_iter().fold(f32::NEG_INFINITY, f32::max)),
        ]
    }

    /// The squares of the distances from each to a box.
    #[inline]
    fn distances(&self, [min, max]: &Corners) -> [f32; FANOUT] {
        let mut squares = [0.0; FANOUT];
        for axis in 0..3 {
            for (place, square) in squares.iter_mut().enumerate() {
                let (before, after) = (self.0[0][axis][place] - max[axis], min[axis] - self.0[1][axis][place]);
                let gap = if before > after { before } else { after };
                let gap = if gap > 0.0 { gap } else { 0.0 };
                *square += gap * gap;
            }
        }
        squares
    }
}

/// Numbered boxes.
pub struct SpaceTree {
    origin: Xyz,
    /// The number of each box of the first level.
    numbers: Vec<u32>,
    /// The boxes, then one around each few of those, and so on.
    levels: Vec<Vec<FewBoxes>>,
}

/// Gathers the boxes of a [`SpaceTree`].
pub struct SpaceBoxes {
    origin: Xyz,
    entries: Vec<(Corners, u32)>,
}

impl SpaceBoxes {
    /// Boxes are most exact near the `origin`.
    pub fn near(origin: Xyz) -> Self {
        Self { origin, entries: Vec::new() }
    }

    /// Several may have one number.
    pub fn push(&mut self, bounds: &SpaceBox, number: u32) {
        self.entries.push((bounds.rounded(self.origin), number));
    }

    pub fn retain(&mut self, is_wanted: impl Fn(u32) -> bool) {
        self.entries.retain(|entry| is_wanted(entry.1));
    }

    pub fn into_tree(self) -> SpaceTree {
        let entries = &self.entries;
        let order = packing_order(0..entries.len() as u32, |at| {
            let [min, max] = &entries[at].0;
            [f64::from(min[0] + max[0]), f64::from(min[1] + max[1]), f64::from(min[2] + max[2])]
        });
        let leaves = order.chunks(FANOUT).map(|few| FewBoxes::new(few.iter().map(|&at| entries[at as usize].0)));
        let mut levels = vec![leaves.collect::<Vec<_>>()];
        while let Some(below) = levels.last().filter(|below| below.len() > 1) {
            levels.push(below.chunks(FANOUT).map(|few| FewBoxes::new(few.iter().map(FewBoxes::around))).collect());
        }
        SpaceTree { origin: self.origin, numbers: order.into_iter().map(|at| entries[at as usize].1).collect(), levels }
    }
}

impl SpaceTree {
    /// Visits the number of each box that is within `limit` of `near`, the nearer ones mostly first. A visit may lower the limit.
    #[inline]
    pub fn search<G: Gauge>(&self, near: &SpaceBox, limit: &mut Limit<G>, mut visit: impl FnMut(usize, &mut Limit<G>)) {
        if !self.numbers.is_empty() {
            self.search_below(self.levels.len() - 1, 0, (near, &near.rounded(self.origin)), limit, &mut visit);
        }
    }

    /// Calls `found` for boxes within a `chord` of `near`, in no set order, until it returns true.
    #[inline]
    pub fn any_within(&self, near: &SpaceBox, chord: f64, mut found: impl FnMut(usize) -> bool) -> bool {
        let square = ((chord * chord) as f32 * (1.0 + 2.0 * ROUNDING)).next_up();
        !self.numbers.is_empty()
            && self.any_below(self.levels.len() - 1, 0, &near.rounded(self.origin), square, &mut found)
    }

    fn any_below(
        &self,
        level: usize,
        node: usize,
        near: &Corners,
        square: f32,
        found: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        let squares = self.levels[level][node].distances(near);
        let places = Bits::of(squares.into_iter().map(|own| own <= square)).map(|place| node * FANOUT + place);
        places.take_while(|&place| place < self.count_on(level)).any(|place| match level {
            0 => found(self.numbers[place] as usize),
            _ => self.any_below(level - 1, place, near, square, found),
        })
    }

    /// How many boxes a level has.
    #[inline]
    fn count_on(&self, level: usize) -> usize {
        if level == 0 { self.numbers.len() } else { self.levels[level - 1].len() }
    }

    fn search_below<G: Gauge>(
        &self,
        level: usize,
        node: usize,
        near @ (bounds, corners): (&SpaceBox, &Corners),
        limit: &mut Limit<G>,
        visit: &mut impl FnMut(usize, &mut Limit<G>),
    ) {
        let count = self.count_on(level) - node * FANOUT;
        // The bits of a square sort as it does, and its last three give way to its place.
        let squares = self.levels[level][node].distances(corners);
        let mut keys: [u32; FANOUT] =
            std::array::from_fn(
                |place| if place < count { squares[place].to_bits() & !7 | place as u32 } else { u32::MAX },
            );
        loop {
            let key = keys.into_iter().fold(u32::MAX, u32::min);
            if key == u32::MAX
                || f64::from(f32::from_bits(key & !7).min(f32::MAX) * (1.0 - ROUNDING)) > limit.chord * limit.chord
            {
                return;
            }
            let place = key as usize & 7;
            keys[place] = u32::MAX;
            if limit.rules_out(|| [*bounds, self.levels[level][node].at(place, self.origin)]) {
                continue;
            }
            match level {
                0 => visit(self.numbers[node * FANOUT + place] as usize, limit),
                _ => self.search_below(level - 1, node * FANOUT + place, near, limit, visit),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proximity::limit::Flat;

    #[test]
    fn the_nearest_is_that_of_a_scan() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut point = || [0; 3].map(|_| 6e6 + rng.f64() * 100.0);
        for count in [1, 8, 9, 64, 1000] {
            let points: Vec<Xyz> = (0..count).map(|_| point()).collect();
            let mut boxes = SpaceBoxes::near([0.0; 3]);
            points.iter().zip(0..).for_each(|(&at, number)| boxes.push(&SpaceBox::about(at, 0.0), number));
            let tree = boxes.into_tree();
            for from in (0..50).map(|_| point()) {
                let mut limit = Limit::new(&Flat, f64::INFINITY);
                tree.search(&SpaceBox::about(from, 0.0), &mut limit, |at, limit| {
                    limit.lower_to(limit.distance.min(space::distance(from, points[at])))
                });
                assert_eq!(
                    limit.distance,
                    points.iter().map(|&at| space::distance(from, at)).fold(f64::INFINITY, f64::min)
                );
            }
        }
    }
}
