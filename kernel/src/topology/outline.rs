//! Turning faces of a subdivision, or all the faces of one owner, into polygons. They are valid by construction: rings
//! are simple, and touch each other only at vertices.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;

use super::linework::{Label, NONE, VertexId};
use super::subdivision::{FaceId, HalfEdge, Subdivision, twin};
use crate::grouping::grouped;
use crate::{Dims, Kind, Shape, Xy, parallel, winding};

/// Cuts closed walks into simple rings, and collects those of one polygon.
#[derive(Default)]
pub struct RingCutter {
    /// The walk so far, less the rings that have been cut from it.
    open: Vec<Xy>,
    /// Where in `open` each vertex is that the walk may come back to.
    visited: HashMap<VertexId, usize>,
    rings: Shape,
}

impl RingCutter {
    /// Adds a [`face_polygon`] to `out`.
    pub fn add_face(&mut self, subdivision: &Subdivision, face: FaceId, out: &mut Shape) {
        let boundary = subdivision.boundary(face);
        if is_short_simple_ring(subdivision, boundary) {
            boundary.iter().for_each(|&half_edge| out.xy.extend(subdivision.points_of(half_edge)));
            out.xy.push(subdivision.start_of(boundary[0]));
            out.end_path();
            return out.end_part(Kind::Polygon);
        }
        self.visited.clear();
        for &half_edge in boundary {
            if subdivision.right_of(half_edge) != face {
                self.follow(subdivision, half_edge);
            }
        }
        self.finish_polygon(out);
    }

    #[inline]
    fn follow(&mut self, subdivision: &Subdivision, half_edge: HalfEdge) {
        let origin = subdivision.origin(half_edge);
        if self.open.is_empty() || subdivision.is_junction(origin) {
            self.visited.insert(origin, self.open.len());
        }
        self.open.extend(subdivision.points_of(half_edge));
        let end = subdivision.end_of(half_edge);
        let start = if end == self.open[0] {
            Some(0)
        } else {
            let vertex = subdivision.origin(twin(half_edge));
            let visit = subdivision.is_junction(vertex).then(|| self.visited.get(&vertex).copied()).flatten();
            // A visit that went with a ring no longer counts.
            visit.filter(|&at| self.open.get(at) == Some(&end))
        };
        if let Some(start) = start {
            self.rings.xy.extend(self.open.drain(start..).chain([end]));
            self.rings.end_path();
        }
    }

    /// Adds the rings so far to `out` as one polygon. Its shell is the one that runs counter-clockwise.
    fn finish_polygon(&mut self, out: &mut Shape) {
        let rings = &self.rings;
        let shell = if rings.paths().len() == 1 {
            Some(0)
        } else {
            rings.paths().find(|&ring| winding::turns_left(rings.path(ring)))
        };
        for ring in shell.into_iter().chain(rings.paths().filter(|&ring| Some(ring) != shell)) {
            out.push_path(rings.path(ring));
        }
        out.end_part(Kind::Polygon);
        self.rings.reset(Dims::default());
    }
}

/// Whether the `boundary` of a face is one walk of a few half-edges, which passes no vertex twice.
fn is_short_simple_ring(subdivision: &Subdivision, boundary: &[HalfEdge]) -> bool {
    const SHORT: usize = 32;
    if !(1..=SHORT).contains(&boundary.len()) || subdivision.next(boundary[boundary.len() - 1]) != boundary[0] {
        return false;
    }
    let mut passed = [NONE; SHORT];
    boundary.iter().enumerate().all(|(place, &half_edge)| {
        let vertex = subdivision.origin(half_edge);
        let is_new = !passed.contains(&vertex);
        passed[place] = vertex;
        is_new
    })
}

/// A bounded face, without the edges that have it on both sides.
pub fn face_polygon(subdivision: &Subdivision, face: FaceId) -> Shape {
    let mut polygon = Shape::default();
    polygon.xy.reserve_exact(subdivision.edge_count_of(face) + 1);
    RingCutter::default().add_face(subdivision, face, &mut polygon);
    polygon
}

/// The union of the faces of each owner that `is_wanted`, as flat shapes by owner. `owners` has one for each face, or
/// [`NONE`].
pub fn dissolve(subdivision: &Subdivision, owners: &[Label], is_wanted: &[bool]) -> Vec<Shape> {
    const OWNERS_AT_ONCE: usize = 256;
    let owner_of = |face: FaceId| owners[face as usize];
    let faces = subdivision.bounded_faces().filter(|&face| is_wanted.get(owner_of(face) as usize) == Some(&true));
    let (faces, starts) = grouped(&faces.collect::<Vec<_>>(), is_wanted.len(), owner_of);
    let flags = |count| std::iter::repeat_with(AtomicBool::default).take(count).collect();
    let tracer = Tracer {
        subdivision,
        owners,
        is_gathered: flags(subdivision.face_count()),
        is_traced: flags(subdivision.half_edges().len()),
    };
    let of_some = |some: Range<usize>| {
        let mut cutter = RingCutter::default();
        let faces_of = |owner: usize| &faces[starts[owner] as usize..starts[owner + 1] as usize];
        some.map(|owner| tracer.union_of(faces_of(owner), &mut cutter)).collect::<Vec<_>>()
    };
    parallel::map_ranges(is_wanted.len(), OWNERS_AT_ONCE, of_some).into_iter().flatten().collect()
}

/// Outlines the faces of owners. Each flag is of one owner, so threads that have different owners share none.
struct Tracer<'a> {
    subdivision: &'a Subdivision,
    owners: &'a [Label],
    /// By face, and by half-edge.
    is_gathered: Vec<AtomicBool>,
    is_traced: Vec<AtomicBool>,
}

impl Tracer<'_> {
    /// `faces` are all those of one owner.
    fn union_of(&self, faces: &[FaceId], cutter: &mut RingCutter) -> Shape {
        let (Self { subdivision, owners, is_gathered, is_traced }, mut shape) = (self, Shape::default());
        for &first in faces.iter().filter(|&&face| is_first_visit(&is_gathered[face as usize])) {
            let is_inner = |half_edge| owners[subdivision.right_of(half_edge) as usize] == owners[first as usize];
            // Faces that have an edge in common are one polygon.
            let mut waiting = vec![first];
            while let Some(face) = waiting.pop() {
                for &start in subdivision.boundary(face) {
                    if is_inner(start) {
                        let neighbour = subdivision.right_of(start);
                        waiting.extend(is_first_visit(&is_gathered[neighbour as usize]).then_some(neighbour));
                        continue;
                    }
                    let mut half_edge = start;
                    while is_first_visit(&is_traced[half_edge as usize]) {
                        cutter.follow(subdivision, half_edge);
                        half_edge = subdivision.next(half_edge);
                        while is_inner(half_edge) {
                            half_edge = subdivision.next(twin(half_edge));
                        }
                    }
                }
            }
            cutter.finish_polygon(&mut shape);
        }
        shape
    }
}

/// Sets a flag that no other thread uses, and tells whether it was clear.
#[inline]
fn is_first_visit(flag: &AtomicBool) -> bool {
    let was_clear = !flag.load(Ordering::Relaxed);
    flag.store(true, Ordering::Relaxed);
    was_clear
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, shape, without_geos};
    use crate::topology::covers::Covers;
    use crate::topology::linework::Linework;

    fn subdivision(wkts: &[&str]) -> Subdivision {
        let shapes: Vec<Shape> = wkts.iter().map(|wkt| shape(wkt)).collect();
        without_geos(|| Subdivision::new(Linework::of_shapes(&shapes), crate::Tolerance::NONE)).unwrap()
    }

    #[test]
    fn faces_know_their_features_also_inside_holes_and_islands() {
        let nested = subdivision(&[
            "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 8, 8 8, 8 1, 1 1))",
            "POLYGON ((2 2, 7 2, 7 7, 2 7, 2 2))",
            "POLYGON ((3 3, 4 3, 3 4, 3 3))",
        ]);
        let covers = Covers::of(&nested);
        let mut faces: Vec<_> =
            nested.bounded_faces().map(|face| (covers.of_face(face), face_polygon(&nested, face))).collect();
        faces.sort_by_key(|(labels, _)| *labels);
        assert_eq!(faces.iter().map(|(labels, _)| *labels).collect::<Vec<_>>(), [&[][..], &[0], &[1], &[1, 2]]);
        assert_same(&faces[0].1, "POLYGON ((1 1, 1 8, 8 8, 8 1, 1 1), (2 2, 7 2, 7 7, 2 7, 2 2))");
        assert_same(&faces[2].1, "POLYGON ((2 2, 7 2, 7 7, 2 7, 2 2), (3 3, 4 3, 3 4, 3 3))");
    }

    #[test]
    fn a_union_that_touches_itself_has_a_hole_and_not_a_pinched_shell() {
        let halves = subdivision(&[
            "POLYGON ((0 0, 2 0, 1 2, 2 3, 2 4, 0 4, 0 0))",
            "POLYGON ((2 0, 4 0, 4 4, 2 4, 2 3, 3 2, 2 0))",
        ]);
        let covers = Covers::of(&halves);
        let owners: Vec<Label> = (0..halves.face_count() as FaceId)
            .map(|face| if covers.of_face(face).is_empty() { NONE } else { 0 })
            .collect();
        assert_same(
            &dissolve(&halves, &owners, &[true])[0],
            "POLYGON ((0 0, 2 0, 4 0, 4 4, 2 4, 0 4, 0 0), (2 0, 1 2, 2 3, 3 2, 2 0))",
        );
    }
}
