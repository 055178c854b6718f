//! What the indexes of a linework hand out.

use std::ops::Range;

use super::linework::{EdgeId, Linework, VertexId};
use crate::segment::{self, Meeting};
use crate::{Rect, Xy};

/// A live edge, as the search has it at hand.
#[derive(Clone, Copy)]
pub struct NearEdge {
    pub id: EdgeId,
    pub ends: [VertexId; 2],
    pub points: [Xy; 2],
    pub bounds: Rect,
}

impl NearEdge {
    #[inline]
    pub fn of(linework: &Linework, id: EdgeId) -> Self {
        let points = linework.ends_of(id);
        Self { id, ends: linework.edges[id as usize].ends, points, bounds: Rect::spanning(points[0], points[1]) }
    }

    /// Those of some `edges` that are live.
    pub fn live(linework: &Linework, edges: Range<EdgeId>) -> impl Iterator<Item = Self> + '_ {
        edges.filter(|&id| linework.edges[id as usize].is_live()).map(|id| Self::of(linework, id))
    }

    /// Whether two edges have any point in common other than an end of both.
    #[inline]
    pub fn clashes_with(&self, other: &Self) -> bool {
        for (our_end, their_end) in [(1, 0), (0, 1), (0, 0), (1, 1)] {
            if self.ends[our_end] == other.ends[their_end] {
                let corner = self.points[our_end];
                let [a, b] = [self.points[1 - our_end], other.points[1 - their_end]];
                return segment::orient(corner, a, b) == 0.0
                    && segment::is_less(a, corner) == segment::is_less(b, corner);
            }
        }
        segment::meet(self.points[0], self.points[1], other.points[0], other.points[1]) != Meeting::Apart
    }
}
