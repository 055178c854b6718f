//! Testing that polygons are a coverage, with code that shares nothing with the noding that made them one.
//!
//! A matched edge has land on both sides. So valid polygons are a coverage if no other edge meets another feature,
//! except corner to corner, and none lies within one.

use super::boundary::{Run, unmatched};
use crate::parallel;
use crate::segment::Meeting;
use crate::{BoxTree, GeometryError, Indexed, Kind, Location, Rect, Shape, Xy, valid};

/// Fails unless the shapes that `is_new` are valid, and fit all others as in a coverage.
pub fn verify(shapes: &[&Shape], is_new: &[bool]) -> Result<(), GeometryError> {
    let boxes: Vec<Rect> = parallel::map_each(shapes, 4096, |shape| shape.bounds());
    let new = BoxTree::new(boxes.iter().copied().zip(0..).filter(|&(_, at)| is_new[at]));
    let concerned: Vec<usize> = (0..shapes.len()).collect();
    let is_concerned =
        |&at: &usize| (is_new[at] && !shapes[at].is_empty() || new.any(&boxes[at], |_| true)).then_some(at);
    let concerned: Vec<usize> = parallel::map_each(&concerned, 4096, is_concerned).into_iter().flatten().collect();
    let near: Vec<&Shape> = concerned.iter().map(|&at| shapes[at]).collect();
    let index = |&at: &usize| {
        let index = Indexed::of(shapes[at]);
        let problem = if is_new[at] { valid::indexed_problem(&index)? } else { None };
        problem.map_or(Ok(index), |problem| Err(GeometryError::Check(format!("a new polygon is not valid: {problem}"))))
    };
    let (indexes, runs) =
        parallel::both(|| parallel::map_each(&concerned, 16, index), || unmatched(&near, Kind::Polygon));
    let indexes = indexes.into_iter().collect::<Result<Vec<_>, _>>()?;
    let tree = BoxTree::new(concerned.iter().map(|&at| boxes[at]).zip(0..));
    let fault = |&Run { path, owner, .. }: &Run| {
        let others = tree.near(&Rect::around(path)).into_iter().filter(|&other| other != owner);
        others
            .filter(|&other| is_new[concerned[owner]] || is_new[concerned[other]])
            .find_map(|other| clash(path, &indexes[other]))
    };
    match parallel::map_each(&runs, 256, fault).into_iter().flatten().next() {
        Some([x, y]) => Err(GeometryError::Check(format!("the result is no coverage near ({x:?}, {y:?})"))),
        None => Ok(()),
    }
}

/// A place where an unmatched `path` runs into some polygons.
fn clash(path: &[Xy], polygons: &Indexed) -> Option<Xy> {
    let is_inside = |vertex: Xy| polygons.locate(vertex) == Location::Inside;
    let mut place = Some(path[0]).filter(|&start| is_inside(start));
    polygons.any_meeting(path, |number, edge, meeting| {
        let ours = [path[number], path[number + 1]];
        let is_at_corners =
            matches!(meeting, Meeting::Touch(at) if ours.contains(&at) && [edge.a, edge.b].contains(&at));
        place = place.or((!is_at_corners || ours.into_iter().any(is_inside)).then_some(ours[0]));
        place.is_some()
    });
    place
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shape;

    #[test]
    fn overlaps_and_unmatched_edges_are_found_and_neighbours_pass() {
        let square = shape("POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))");
        let fits = |wkt| verify(&[&square, &shape(wkt)], &[false, true]).is_ok();
        assert!(fits("POLYGON ((4 0, 8 0, 4 4, 4 0))") && fits("POLYGON ((4 4, 5 4, 5 5, 4 4))"));
        for wkt in [
            "POLYGON ((4 0, 8 0, 4 2, 4 0))",
            "POLYGON ((4 2, 8 0, 8 4, 4 2))",
            "POLYGON ((1 1, 2 1, 2 2, 1 1))",
            "POLYGON ((-1 -1, 9 -1, 9 9, -1 9, -1 -1))",
            "POLYGON ((4 0, 8 0, 4 4, 3 2, 4 0))",
            "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))",
        ] {
            assert!(!fits(wkt), "{wkt}");
        }
    }
}
