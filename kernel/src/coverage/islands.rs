//! Finding the small islands and holes that a simplified map can do without.

use crate::relate::{Relation, relate};
use crate::{Indexed, IndexedSet, Kind, Location, Rect, Shape, Xy, measure};

/// Tells whether the area within a ring is small.
pub type SmallArea<'a> = &'a dyn Fn(&[Xy]) -> bool;

/// The small polygons of a shape that touch no other among `all`, except its largest. Without them no gap opens between features.
pub fn small_islands(own: &Indexed, all: &IndexedSet, is_small: SmallArea) -> Vec<usize> {
    let shape = &*own.shape;
    let largest = shape
        .parts_of(Kind::Polygon)
        .map(|part| (measure::part_area(shape, part), part))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let touches = |ring: usize| {
        all.any(own.path_bounds(ring), |other| {
            !std::ptr::eq(other, own) && other.any_meeting(shape.path(ring), |_, _, _| true)
        })
    };
    let can_go = |&part: &usize| {
        largest.is_some_and(|largest| largest.1 != part)
            && is_small(shape.outline(part))
            && !shape.paths_of(part).any(touches)
    };
    shape.parts_of(Kind::Polygon).filter(can_go).collect()
}

/// The small holes of a shape, as paths, in which nothing of `all` the shapes lies. Filling them makes no overlap.
pub fn small_holes(own: &Indexed, all: &IndexedSet, is_small: SmallArea) -> Vec<usize> {
    let shape = &*own.shape;
    let is_empty = |hole: usize| {
        let (bounds, land) = (Rect::around(shape.path(hole)), Shape::of_path(Kind::Polygon, shape.path(hole)));

        let has_own_island = own.any_path(&bounds, |ring| {
            !own.is_hole(ring)
                && bounds.covers(own.path_bounds(ring))
                && own.locate_in_ring(hole, measure::deep_point(shape, own.part_of(ring))) == Location::Inside
        });
        let lies_in_it =
            |other: &Indexed| !std::ptr::eq(other, own) && relate(&land, &bounds, other) != Relation::Outside;
        !has_own_island && !all.any(&bounds, lies_in_it)
    };
    shape.paths().filter(|&ring| own.is_hole(ring) && is_small(shape.path(ring)) && is_empty(ring)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::indexed;
    use crate::winding::signed_area;

    #[test]
    fn only_what_leaves_no_gap_or_overlap_can_go() {
        let land = indexed(
            "MULTIPOLYGON (((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 2 1, 2 2, 1 1), (4 4, 5 4, 5 5, 4 4)), ((20 0, 21 0, 21 1, 20 0)), ((30 0, 31 0, 31 1, 30 0)))",
        );
        let (enclave, neighbour) =
            (indexed("POLYGON ((4 4, 5 4, 5 5, 4 4))"), indexed("POLYGON ((31 0, 32 0, 31 1, 31 0))"));
        let all = [&land, &enclave, &neighbour];
        let is_small = |ring: &[Xy]| signed_area(ring).abs() < 1.0;
        assert_eq!(small_islands(&land, &IndexedSet::new(&all), &is_small), [1]);
        assert_eq!(small_holes(&land, &IndexedSet::new(&all), &is_small), [1]);
        assert!(small_islands(&enclave, &IndexedSet::new(&all), &is_small).is_empty());
    }
}
