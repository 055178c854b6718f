//! The edges around empty land, and the nearest points on them.

use std::ops::Range;

use super::linework::Label;
use crate::geom::{Rect, Xy, segment};

/// An edge with empty land on its left, and its owner's on its right.
#[derive(Clone, Copy)]
pub struct Border {
    pub from: Xy,
    pub to: Xy,
    pub owner: Label,
}

/// Where a border comes nearest to some point.
#[derive(Clone, Copy)]
pub struct Foot {
    pub border: usize,
    pub point: Xy,
    pub distance: f64,
}

impl Border {
    pub fn length(&self) -> f64 {
        segment::distance(self.from, self.to)
    }

    /// The direction from it into the empty land.
    pub fn normal(&self) -> Xy {
        let [x, y] = segment::direction(self.from, self.to);
        [-y, x]
    }
}

const LEAF_BORDERS: usize = 4;

/// Borders in a binary tree of boxes.
pub struct Borders {
    pub all: Vec<Border>,
    /// In pre-order. Each node halves its range of `all`.
    boxes: Vec<Rect>,
}

impl Borders {
    pub fn new(mut all: Vec<Border>) -> Self {
        let mut boxes = Vec::new();
        build(&mut all, &mut boxes);
        Self { all, boxes }
    }

    pub fn bounds(&self) -> Rect {
        self.boxes[0]
    }

    #[inline]
    pub fn foot(&self, border: usize, point: Xy) -> Foot {
        let Border { from, to, .. } = self.all[border];
        let nearest = segment::nearest_point(from, to, point);
        Foot { border, point: nearest, distance: segment::distance(nearest, point) }
    }

    /// Visits the foot of each border within `radius` of `point`. The visit returns the radius from then on.
    pub fn each_within(&self, point: Xy, mut radius: f64, mut visit: impl FnMut(Foot) -> f64) {
        self.search(0, 0..self.all.len(), point, &mut radius, &mut visit);
    }

    pub fn nearest(&self, point: Xy) -> Option<Foot> {
        let mut nearest = None;
        self.each_within(point, f64::INFINITY, |foot| nearest.insert(foot).distance);
        nearest
    }

    fn search(
        &self,
        node: usize,
        range: Range<usize>,
        point: Xy,
        radius: &mut f64,
        visit: &mut impl FnMut(Foot) -> f64,
    ) {
        if range.len() <= LEAF_BORDERS {
            for foot in range.map(|border| self.foot(border, point)) {
                if foot.distance <= *radius {
                    *radius = visit(foot);
                }
            }
            return;
        }
        let first = first_half(range.len());
        let middle = range.start + first;
        let halves = [(node + 1, range.start..middle), (node + 2 * first / LEAF_BORDERS, middle..range.end)];
        let mut halves =
            halves.map(|(node, range)| (segment::distance_squared(self.boxes[node].clamp(point), point), node, range));
        if halves[1].0 < halves[0].0 {
            halves.swap(0, 1);
        }
        for (apart, node, range) in halves {
            if apart <= *radius * *radius {
                self.search(node, range, point, radius, visit);
            }
        }
    }
}

/// Whole leaves, so that the size of a subtree follows from its range.
fn first_half(count: usize) -> usize {
    count.div_ceil(LEAF_BORDERS) / 2 * LEAF_BORDERS
}

fn build(borders: &mut [Border], boxes: &mut Vec<Rect>) {
    let bounds =
        borders.iter().fold(Rect::EMPTY, |bounds, border| bounds.union(&Rect::spanning(border.from, border.to)));
    boxes.push(bounds);
    if borders.len() > LEAF_BORDERS {
        let axis = usize::from(bounds.height() > bounds.width());
        let middle = first_half(borders.len());
        borders
            .select_nth_unstable_by(middle, |a, b| (a.from[axis] + a.to[axis]).total_cmp(&(b.from[axis] + b.to[axis])));
        let (first, second) = borders.split_at_mut(middle);
        build(first, boxes);
        build(second, boxes);
    }
}
