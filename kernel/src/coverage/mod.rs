//! Polygonal coverages: shapes that share their borders vertex for vertex. A `Coverage` holds each border once, as an
//! arc between two nodes that knows the polygon on each side, as TopoJSON does. Only equal vertices count as shared;
//! `matching` makes nearly equal ones so.

mod boundary;
mod cancelling;
mod chains;
pub mod islands;
mod matching;
mod nodes;
pub mod rounding;
mod shortcuts;
pub mod simplify;
pub mod slivers;
mod verify;

use foldhash::HashMap;
pub use matching::{EdgeMatching, NearMiss};

use super::{Kind, Shape, Xy, segment, winding};
use chains::Chains;
use nodes::Nodes;

pub use boundary::{Boundary, unmatched};
pub use verify::verify;

/// One polygon of one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PolygonId {
    pub shape: usize,
    pub part: usize,
}

/// An arc, as a path runs along it.
#[derive(Clone, Copy)]
pub struct Leg {
    pub path: usize,
    pub arc: usize,
    pub is_reversed: bool,
    /// The vertex of the shape at which the path enters the arc.
    start: usize,
}

impl Leg {
    /// The vertex of its `shape` at each of the arc's `points`.
    pub fn vertices(&self, shape: &Shape, points: &[Xy]) -> impl Iterator<Item = usize> {
        let path = shape.vertices_of(self.path);
        let mut onward = (self.start..path.end).chain(path);
        let mut next_at = |point: &Xy| onward.find(|&vertex| shape.xy[vertex] == *point).unwrap_or(self.start);
        let mut vertices: Vec<usize> = if self.is_reversed {
            points.iter().rev().map(&mut next_at).collect()
        } else {
            points.iter().map(next_at).collect()
        };
        if self.is_reversed {
            vertices.reverse();
        }
        vertices.into_iter()
    }
}

/// Each border once, as an arc between two nodes.
#[derive(Default)]
pub struct Coverage {
    /// A path for each arc.
    pub arcs: Shape,
    /// For each arc, the polygons on its left and its right.
    pub sides: Vec<[Option<PolygonId>; 2]>,
    /// For each shape, path by path.
    pub legs: Vec<Vec<Leg>>,
}

impl Coverage {
    /// Of valid shapes.
    pub fn of(shapes: &[&Shape]) -> Self {
        let nodes = Nodes::of(shapes, shapes.len());
        let (mut this, mut chains) = (Self::default(), Chains::default());
        let mut by_first_edge = HashMap::<[[u64; 2]; 2], usize>::default();
        for (number, shape) in shapes.iter().enumerate() {
            let mut legs = Vec::<Leg>::new();
            let mut is_on_left = false;
            let is_node = |vertex| nodes.at(number, vertex).is_some_and(|position| position.is_node);
            chains.each(shape, is_node, |chain| {
                let first_edge: [Xy; 2] = [chain.points[0], chain.points[1]];
                let arc = *by_first_edge.entry(first_edge.map(segment::bits)).or_insert(this.sides.len());
                if arc == this.sides.len() {
                    this.arcs.push_path(chain.points);
                    this.arcs.end_part(Kind::Line);
                    this.sides.push([None; 2]);
                }
                if shape.kind(chain.part) == Kind::Polygon {
                    if legs.last().is_none_or(|leg| leg.path != chain.path) {
                        is_on_left = has_land_on_left(shape, chain.part, chain.path);
                    }
                    let side = usize::from(is_on_left == chain.is_reversed);
                    this.sides[arc][side] = Some(PolygonId { shape: number, part: chain.part });
                }
                let start = chain.vertices[if chain.is_reversed { chain.vertices.len() - 1 } else { 0 }];
                legs.push(Leg { path: chain.path, arc, is_reversed: chain.is_reversed, start });
            });
            this.legs.push(legs);
        }
        this
    }

    /// The polygon across an arc from one that lies along it.
    pub fn across(&self, arc: usize, shape: usize) -> Option<PolygonId> {
        self.sides[arc].into_iter().flatten().find(|polygon_id| polygon_id.shape != shape)
    }
}

fn has_land_on_left(shape: &Shape, part: usize, ring: usize) -> bool {
    winding::turns_left(shape.path(ring)) == (ring == shape.paths_of(part).start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shape;

    #[test]
    fn a_border_is_one_arc_whatever_the_windings_starts_and_repeats() {
        let west = shape("POLYGON ((2 1, 2 1, 2 2, 0 2, 0 0, 2 0, 2 1))");
        for east in ["POLYGON ((4 0, 4 2, 2 2, 2 1, 2 0, 4 0))", "POLYGON ((4 0, 2 0, 2 1, 2 2, 4 2, 4 0))"] {
            let coverage = Coverage::of(&[&west, &shape(east)]);
            let shared: Vec<usize> = (0..3).filter(|&arc| coverage.sides[arc].iter().all(Option::is_some)).collect();
            assert_eq!((shared.len(), coverage.sides.len()), (1, 3));
            assert_eq!(coverage.arcs.path(shared[0]), [[2.0, 0.0], [2.0, 1.0], [2.0, 2.0]]);
            assert_eq!(coverage.sides[shared[0]].map(|polygon_id| polygon_id.unwrap().shape), [0, 1]);
        }
    }
}
