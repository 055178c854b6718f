//! The edges around empty land as straight lines in space, in a tree that finds the nearest point on them. In space
//! there is no antimeridian and no pole.

use std::ops::Range;

use smallvec::SmallVec;

use crate::Xy;
use crate::parallel;
use crate::space::{self, Xyz};
use crate::topology::linework::Label;

/// A stretch of the outer boundary, with empty land on its left and its owner's on its right.
#[derive(Clone, Copy)]
pub struct Chord {
    pub from: Xyz,
    pub to: Xyz,
    /// Where it starts in the layer.
    pub start: Xy,
    pub owner: Label,
}

impl Chord {
    pub fn length(&self) -> f64 {
        space::distance(self.from, self.to)
    }
}

/// Where a chord comes nearest to some point.
#[derive(Clone, Copy)]
pub struct Foot {
    pub chord: usize,
    pub point: Xyz,
    pub distance: f64,
}

const LEAF_CHORDS: usize = 4;

/// The least and the greatest corner of a box in space.
type Cuboid = [Xyz; 2];

/// Chords in a binary tree of boxes.
pub struct Chords {
    pub all: Vec<Chord>,
    /// In pre-order. Each node halves its range of `all`.
    boxes: Vec<Cuboid>,
}

impl Chords {
    /// There must be some.
    pub fn new(mut all: Vec<Chord>) -> Self {
        let mut boxes = vec![[[0.0; 3]; 2]; 2 * all.len().div_ceil(LEAF_CHORDS) - 1];
        build(&mut all, &mut boxes);
        Self { all, boxes }
    }

    #[inline]
    pub fn foot(&self, chord: usize, point: Xyz) -> Foot {
        let nearest = space::nearest_point(self.all[chord].from, self.all[chord].to, point);
        Foot { chord, point: nearest, distance: space::distance(nearest, point) }
    }

    /// Visits the foot of each chord within `radius` of `point`. The visit returns the radius from then on.
    pub fn each_within(&self, point: Xyz, mut radius: f64, mut visit: impl FnMut(Foot) -> f64) {
        self.search(0, 0..self.all.len(), point, &mut radius, &mut visit);
    }

    /// Whether any chord is within `radius` of `point`.
    pub fn any_within(&self, point: Xyz, radius: f64) -> bool {
        let mut is_found = false;
        self.each_within(point, radius, |_| {
            is_found = true;
            0.0
        });
        is_found
    }

    /// The chords that end and start at a vertex, unless others are there too.
    pub fn around(&self, vertex: Xyz) -> Option<[&Chord; 2]> {
        let mut found = SmallVec::<[&Chord; 2]>::new();
        self.each_within(vertex, 0.0, |foot| {
            found.push(&self.all[foot.chord]);
            0.0
        });
        let [a, b] = found[..] else { return None };
        [[a, b], [b, a]].into_iter().find(|[ending, starting]| ending.to == vertex && starting.from == vertex)
    }

    pub fn nearest(&self, point: Xyz) -> Option<Foot> {
        let mut nearest = None;
        self.each_within(point, f64::INFINITY, |foot| nearest.insert(foot).distance);
        nearest
    }

    fn search(
        &self,
        node: usize,
        range: Range<usize>,
        point: Xyz,
        radius: &mut f64,
        visit: &mut impl FnMut(Foot) -> f64,
    ) {
        if range.len() <= LEAF_CHORDS {
            for chord in range {
                let nearest = space::nearest_point(self.all[chord].from, self.all[chord].to, point);
                let step = space::step(nearest, point);
                // Most are plainly too far, and need no square root.
                if space::dot(step, step) <= (1.0 + 1e-9) * *radius * *radius && space::length(step) <= *radius {
                    *radius = visit(Foot { chord, point: nearest, distance: space::length(step) });
                }
            }
            return;
        }
        let first = first_half(range.len());
        let middle = range.start + first;
        let half = |node: usize, range| (distance_squared(&self.boxes[node], point), node, range);
        let [left, right] =
            [half(node + 1, range.start..middle), half(node + 2 * first / LEAF_CHORDS, middle..range.end)];
        let (near, far) = if right.0 < left.0 { (right, left) } else { (left, right) };
        if near.0 <= *radius * *radius {
            self.search(near.1, near.2, point, radius, visit);
            if far.0 <= *radius * *radius {
                self.search(far.1, far.2, point, radius, visit);
            }
        }
    }
}

#[inline]
fn distance_squared([low, high]: &Cuboid, point: Xyz) -> f64 {
    let positive = |number: f64| if number > 0.0 { number } else { 0.0 };
    let along = |axis: usize| positive(low[axis] - point[axis]) + positive(point[axis] - high[axis]);
    let outside = [along(0), along(1), along(2)];
    space::dot(outside, outside)
}

/// Whole leaves, so that the size of a subtree follows from its range.
fn first_half(count: usize) -> usize {
    count.div_ceil(LEAF_CHORDS) / 2 * LEAF_CHORDS
}

fn build(chords: &mut [Chord], boxes: &mut [Cuboid]) {
    /// Halves of more chords than this are built at once.
    const PARALLEL: usize = 4096;
    let [mut low, mut high] = [chords[0].from; 2];
    for (end, axis) in
        chords.iter().flat_map(|chord| [chord.from, chord.to]).flat_map(|end| [0, 1, 2].map(|axis| (end, axis)))
    {
        low[axis] = if end[axis] < low[axis] { end[axis] } else { low[axis] };
        high[axis] = if end[axis] > high[axis] { end[axis] } else { high[axis] };
    }
    boxes[0] = [low, high];
    if chords.len() <= LEAF_CHORDS {
        return;
    }
    let sides = space::step(low, high);
    let axis = (0..3).max_by(|&a, &b| sides[a].total_cmp(&sides[b])).unwrap_or(0);
    let middle = first_half(chords.len());
    chords.select_nth_unstable_by(middle, |a, b| (a.from[axis] + a.to[axis]).total_cmp(&(b.from[axis] + b.to[axis])));
    let (first, second) = chords.split_at_mut(middle);
    let (first_boxes, second_boxes) = boxes[1..].split_at_mut(2 * middle / LEAF_CHORDS - 1);
    if middle > PARALLEL {
        parallel::both(|| build(first, first_boxes), || build(second, second_boxes));
    } else {
        build(first, first_boxes);
        build(second, second_boxes);
    }
}
