//! A tree of boxes that lie along their edges. Upright boxes tell long diagonal edges, side by side, nothing apart.

use super::near_edge::NearEdge;
use crate::{Rect, Xy, segment};

const LEAF_EDGES: usize = 4;

/// A box in a frame that is turned to `along`, a unit vector.
#[derive(Clone, Copy)]
struct SlantBox {
    along: Xy,
    turned: Rect,
}

fn turned(along: Xy, point: Xy) -> Xy {
    [segment::dot(along, point), along[0] * point[1] - along[1] * point[0]]
}

impl SlantBox {
    fn around(edges: &[NearEdge]) -> Self {
        // Angles are doubled, so that an edge counts the same in either direction.
        let steps = edges.iter().map(|edge| segment::step(edge.points[0], edge.points[1]));
        let [x, y] = steps.fold([0.0; 2], |sum, [x, y]| [sum[0] + x * x - y * y, sum[1] + 2.0 * x * y]);
        let (sin, cos) = (y.atan2(x) / 2.0).sin_cos();
        let ends = edges.iter().flat_map(|edge| edge.points);
        Self {
            along: [cos, sin],
            turned: ends.fold(Rect::EMPTY, |all, end| all.union(&Rect::at(turned([cos, sin], end)))),
        }
    }

    /// False only if an edge is farther from it than `margin`.
    #[inline]
    fn may_meet(&self, ends: [Xy; 2], margin: f64) -> bool {
        let [a, b] = ends.map(|end| turned(self.along, end));
        let near = self.turned.grown(margin);
        let [step, offset] = [segment::step(a, b), segment::step(a, near.centre())];
        let across = (step[0] * offset[1] - step[1] * offset[0]).abs();
        near.meets(&Rect::spanning(a, b))
            && 2.0 * across <= step[0].abs() * near.height() + step[1].abs() * near.width()
    }
}

pub struct SlantTree {
    edges: Vec<NearEdge>,
    /// The halves of box `n` are `2n + 1` and `2n + 2`.
    boxes: Vec<Option<SlantBox>>,
    /// What turning a position may be off by.
    slack: f64,
}

impl SlantTree {
    pub fn new(mut edges: Vec<NearEdge>) -> Self {
        let mut boxes = vec![None; 2 * edges.len().div_ceil(LEAF_EDGES).next_power_of_two()];
        let bounds = edges.iter().flat_map(|edge| edge.points).fold(Rect::EMPTY, |all, end| all.union(&Rect::at(end)));
        if !edges.is_empty() {
            divide(&mut edges, 0, &mut boxes);
        }
        Self { edges, boxes, slack: bounds.hairline() }
    }

    /// Visits at least the edges within `margin` of one.
    pub fn each(&self, ends: [Xy; 2], margin: f64, visit: &mut impl FnMut(&NearEdge)) {
        let margin = margin + self.slack + Rect::around(&ends).hairline();
        self.each_below(&self.edges, 0, ends, margin, visit);
    }

    fn each_below(
        &self,
        edges: &[NearEdge],
        node: usize,
        ends: [Xy; 2],
        margin: f64,
        visit: &mut impl FnMut(&NearEdge),
    ) {
        if !self.boxes[node].is_some_and(|around| around.may_meet(ends, margin)) {
            return;
        }
        if edges.len() <= LEAF_EDGES {
            return edges.iter().for_each(visit);
        }
        let (before, after) = edges.split_at(edges.len() / 2);
        self.each_below(before, 2 * node + 1, ends, margin, visit);
        self.each_below(after, 2 * node + 2, ends, margin, visit);
    }
}

fn divide(edges: &mut [NearEdge], node: usize, boxes: &mut [Option<SlantBox>]) {
    let around = SlantBox::around(edges);
    boxes[node] = Some(around);
    if edges.len() <= LEAF_EDGES {
        return;
    }
    let middle_of = |edge: &NearEdge| turned(around.along, segment::along(edge.points[0], edge.points[1], 0.5));
    let spread = edges.iter().fold(Rect::EMPTY, |all, edge| all.union(&Rect::at(middle_of(edge))));
    let axis = usize::from(spread.height() > spread.width());
    let half = edges.len() / 2;
    edges.select_nth_unstable_by(half, |a, b| middle_of(a)[axis].total_cmp(&middle_of(b)[axis]));
    let (before, after) = edges.split_at_mut(half);
    divide(before, 2 * node + 1, boxes);
    divide(after, 2 * node + 2, boxes);
}
