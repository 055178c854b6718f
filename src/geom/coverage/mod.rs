//! Polygons as arcs: each border once, with the feature on either side.
//!
//! Edges are matched only where they are the same bit for bit, as they are in a coverage. An arc is a run of one feature's
//! own vertices, so nothing is copied.

mod twins;
mod verify;

use std::ops::Range;

use super::{Kind, Shape, Xy, winding};
use twins::{NO_EDGE, NO_TWIN, Twins};

pub use verify::verify;

/// A stretch of border between two nodes. It ends where a neighbour does, and where either's ring starts.
#[derive(Clone)]
pub struct Arc {
    /// The feature whose vertices these are, and which of them.
    pub owner: u32,
    pub vertices: Range<u32>,
    pub has_owner_on_left: bool,
    /// The feature on the other side.
    pub other: Option<u32>,
}

/// An arc, as a ring runs along it.
#[derive(Clone, Copy)]
pub struct Leg {
    pub arc: u32,
    pub is_reversed: bool,
}

pub struct Coverage<'a> {
    pub shapes: &'a [&'a Shape],
    /// By owner.
    pub arcs: Vec<Arc>,
    /// The legs of all rings, feature by feature; where each ring's end; and each feature's first ring.
    legs: Vec<Leg>,
    ring_ends: Vec<u32>,
    first_rings: Vec<u32>,
}

impl<'a> Coverage<'a> {
    /// Of valid shapes, with under 2³² vertices in all. Points and lines have no legs.
    pub fn of(shapes: &'a [&'a Shape]) -> Self {
        let twins = Twins::of(shapes);
        let mut this =
            Self { shapes, arcs: Vec::new(), legs: Vec::new(), ring_ends: Vec::new(), first_rings: Vec::new() };
        // For each arc, the number of its first edge among all.
        let mut first_edges: Vec<u32> = Vec::new();
        for (shape, owner) in shapes.iter().zip(0..) {
            this.first_rings.push(this.ring_ends.len() as u32);
            for (part, ring) in shape.parts().flat_map(|part| shape.paths_of(part).map(move |ring| (part, ring))) {
                let is_on_left = has_interior_on_left(shape, part, ring);
                for edges in twins.runs(owner, shape.vertices_of(ring)) {
                    let first = twins.number(owner, edges.start);
                    let twin = twins.of_edge(first);
                    if twin != NO_TWIN && twin < first {
                        let arc = first_edges.partition_point(|&start| start <= twin) - 1;
                        this.legs
                            .push(Leg { arc: arc as u32, is_reversed: this.arcs[arc].has_owner_on_left == is_on_left });
                        continue;
                    }
                    this.legs.push(Leg { arc: this.arcs.len() as u32, is_reversed: false });
                    let other = (twin != NO_TWIN).then(|| twins.feature_of(twin));
                    this.arcs.push(Arc {
                        owner,
                        vertices: edges.start..edges.end + 1,
                        has_owner_on_left: is_on_left,
                        other,
                    });
                    first_edges.push(first);
                }
                this.ring_ends.push(this.legs.len() as u32);
            }
        }
        this
    }

    #[inline]
    pub fn vertices(&self, arc: &Arc) -> &'a [Xy] {
        &self.shapes[arc.owner as usize].xy[arc.vertices.start as usize..arc.vertices.end as usize]
    }

    /// The legs of one path of a feature, in the order of its vertices.
    pub fn legs(&self, feature: usize, path: usize) -> &[Leg] {
        let ring = self.first_rings[feature] as usize + path;
        let start = ring.checked_sub(1).map_or(0, |before| self.ring_ends[before]);
        &self.legs[start as usize..self.ring_ends[ring] as usize]
    }
}

fn has_interior_on_left(shape: &Shape, part: usize, ring: usize) -> bool {
    shape.kind(part) == Kind::Polygon && winding::turns_left(shape.path(ring)) == (ring == shape.paths_of(part).start)
}

impl Twins {
    /// The runs of a ring's edges that have no twins, or whose twins follow each other too.
    fn runs(&self, feature: u32, vertices: Range<usize>) -> impl Iterator<Item = Range<u32>> {
        let twin_at = move |vertex: u32| self.of_edge(self.number(feature, vertex));
        let mut edges =
            (vertices.start as u32..vertices.end as u32).filter(move |&vertex| twin_at(vertex) != NO_EDGE).peekable();
        let goes_on = |a: u32, b: u32| {
            if a == NO_TWIN || b == NO_TWIN { a == b } else { self.are_neighbours(a.min(b), a.max(b)) }
        };
        std::iter::from_fn(move || {
            let first = edges.next()?;
            let mut last = first;
            while let Some(next) = edges.next_if(|&next| goes_on(twin_at(last), twin_at(next))) {
                last = next;
            }
            Some(first..last + 1)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::shape;

    #[test]
    fn a_border_is_one_arc_whatever_the_windings_and_repeats() {
        let west = shape("POLYGON ((0 0, 2 0, 2 1, 2 1, 2 2, 0 2, 0 0))");
        for (east, is_reversed) in
            [("POLYGON ((4 0, 4 2, 2 2, 2 1, 2 0, 4 0))", true), ("POLYGON ((4 0, 2 0, 2 1, 2 2, 4 2, 4 0))", false)]
        {
            let east = shape(east);
            let shapes = [&west, &east];
            let coverage = Coverage::of(&shapes);
            let shared: Vec<&Arc> = coverage.arcs.iter().filter(|arc| arc.other == Some(1)).collect();
            assert_eq!((shared.len(), coverage.arcs.len()), (1, 5));
            assert_eq!(coverage.vertices(shared[0]), [[2.0, 0.0], [2.0, 1.0], [2.0, 1.0], [2.0, 2.0]]);
            let leg = coverage.legs(1, 0)[1];
            assert_eq!((leg.arc, leg.is_reversed), (1, is_reversed));
        }
    }
}
