//! The union of many valid polygons, which may match, nearly match, overlap or lie apart.
//!
//! Edges that two polygons share cancel out, and the rest are snapped and noded at once. In a heap nearly all crossings lie inside
//! the result, and there are as many as the square of the polygons. So those that others cover are left out. What is still a heap
//! is halved, and the unions of its halves are united, as in JTS's `CascadedPolygonUnion`. Polygons that meet no other pass through.

use super::buried::unburied;
use super::linework::{Label, Linework, Side};
use super::regions::dissolve_by_cover;
use super::subdivision::Subdivision;
use crate::parallel;
use crate::{Boundary, Form, GeometryError, PackedIndex, Rect, Shape, Tolerance, clusters};

/// Polygons are a heap if the boxes of more than this many hold one point.
const HEAP: usize = 8;
/// One that is deeper than this has too many crossings to be noded at once.
const DEEP_HEAP: usize = 16;

/// The flat union of the polygons of `shapes`. Borders that are within `snap` of each other become one.
pub fn union(shapes: &[&Shape], snap: f64) -> Result<Shape, GeometryError> {
    if heap_order(&boxes_of(shapes, snap), HEAP).is_some() {
        cascaded(&unburied(shapes), snap)
    } else {
        cascaded(shapes, snap)
    }
}

/// The flat union of the parts of a shape. Each is a valid polygon, and they may overlap.
pub fn unary_union(polygons: &Shape) -> Result<Shape, GeometryError> {
    let parts: Vec<Shape> = polygons.parts().map(|part| polygons.part(part)).collect();
    union(&parts.iter().collect::<Vec<_>>(), 0.0)
}

fn boxes_of(shapes: &[&Shape], snap: f64) -> Vec<Rect> {
    shapes.iter().map(|shape| shape.bounds().grown(snap)).collect()
}

fn cascaded(shapes: &[&Shape], snap: f64) -> Result<Shape, GeometryError> {
    let boxes = boxes_of(shapes, snap);
    if let Some(order) = heap_order(&boxes, DEEP_HEAP) {
        let sorted: Vec<&Shape> = order.into_iter().map(|place| shapes[place as usize]).collect();
        let (first, second) = sorted.split_at(sorted.len().next_power_of_two() / 2);
        let (first, second) = parallel::both(|| cascaded(first, snap), || cascaded(second, snap));
        return merged(vec![first?, second?], snap);
    }
    let of_cluster = |places: &Vec<usize>| match places[..] {
        [alone] if shapes[alone].form != Form::Collection => Ok(shapes[alone].polygons()),
        _ => within(&Boundary::of(&places.iter().map(|&place| shapes[place]).collect::<Vec<_>>(), |place| place), snap),
    };
    let mut all = Shape::default();
    for united in parallel::map_each(&clusters(&boxes), 16, of_cluster) {
        all.append(&united?);
    }
    Ok(all)
}

/// [`union`] for flat `unions` that are made already. A polygon is noded again only if it is near another union's.
pub fn merged(mut unions: Vec<Shape>, snap: f64) -> Result<Shape, GeometryError> {
    unions.retain(|united| !united.is_empty());
    if unions.len() < 2 {
        return Ok(unions.pop().unwrap_or_default());
    }
    let boxes: Vec<Rect> = unions.iter().map(|united| united.bounds().grown(2.0 * snap)).collect();
    let (index, mut all) = (PackedIndex::new(&boxes), Shape::default());
    // The union and the part of each polygon that comes near another union's box, and its own box.
    let (mut near, mut near_boxes) = (Vec::new(), Vec::new());
    for (own, united) in unions.iter().enumerate() {
        let mut others = Vec::new();
        index.each(&boxes[own], |other| others.extend((other != own).then_some(boxes[other])));
        for (part, bounds) in united.parts().map(|part| (part, united.part_bounds(part))) {
            if others.iter().any(|other| other.meets(&bounds)) {
                near.push((own, part));
                near_boxes.push(bounds.grown(snap));
            } else {
                all.append_part(united, part);
            }
        }
    }
    let is_heap = heap_order(&near_boxes, DEEP_HEAP).is_some();
    let groups = if is_heap { vec![Vec::from_iter(0..near.len())] } else { clusters(&near_boxes) };
    let of_group = |places: &Vec<usize>| {
        let of_union = |own: &[usize]| unions[near[own[0]].0].select(own.iter().map(|&place| near[place].1));
        let mut shapes: Vec<Shape> = places.chunk_by(|&a, &b| near[a].0 == near[b].0).map(of_union).collect();
        if shapes.len() == 1 { Ok(shapes.swap_remove(0)) } else { union(&shapes.iter().collect::<Vec<_>>(), snap) }
    };
    for united in parallel::map_each(&groups, 16, of_group) {
        all.append(&united?);
    }
    Ok(all)
}

/// The flat polygons that a boundary encloses, once the lines of different owners are snapped together.
pub fn within(boundary: &Boundary, snap: f64) -> Result<Shape, GeometryError> {
    let mut linework = Linework::with_capacity(boundary.lines.xy.len());
    for (path, &owner) in boundary.lines.paths().zip(&boundary.owners) {
        linework.add_path(boundary.lines.path(path), Side { label: owner as Label, winding: 1 });
    }
    let subdivision = Subdivision::as_one(linework, Tolerance::in_plane(snap))?;
    Ok(dissolve_by_cover(&subdivision, 1, |cover| cover.first().copied()).swap_remove(0))
}

/// The places of `boxes` in spatial order, if a sample shows that more than `depth` of them hold one point.
fn heap_order(boxes: &[Rect], depth: usize) -> Option<Vec<u32>> {
    const SAMPLES: usize = 64;
    let index = (boxes.len() > depth).then(|| PackedIndex::new(boxes))?;
    let is_buried = |&place: &u32| {
        let mut met = 0;
        index.each(&Rect::at(boxes[place as usize].centre()), |_| met += 1);
        met > depth
    };
    index.order.iter().step_by(boxes.len().div_ceil(SAMPLES)).any(is_buried).then(|| index.order.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, polygon, shape, star};
    use crate::{measure, topology, valid};

    #[test]
    fn borders_that_nearly_match_leave_no_seam() {
        let [left, right] =
            ["POLYGON ((0 0, 1 0, 1 1, 0 1, 0 0))", "POLYGON ((1.0001 0, 2 0, 2 1, 1.0001 1, 1.0001 0))"].map(shape);
        assert_same(&union(&[&left, &right], 0.001).unwrap(), "POLYGON ((0 0, 1 0, 2 0, 2 1, 1 1, 0 1, 0 0))");
        assert_eq!(union(&[&left, &right], 0.0).unwrap().parts().len(), 2);
    }

    #[test]
    fn unions_are_merged_as_if_all_their_polygons_were_noded_at_once() {
        for seed in 0..30 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let mut disc = |_| {
                let (centre, radius) = ([0; 2].map(|_| 90.0 * rng.f64()), if rng.u8(..20) == 0 { 15.0 } else { 2.0 });
                polygon(&star(rng, centre, radius, 0.5, 9))
            };
            let discs: Vec<Shape> = (0..150).map(&mut disc).collect();
            let discs: Vec<&Shape> = discs.iter().collect();
            let unions = discs.chunks([5, 50][seed as usize % 2]).map(|some| union(some, 0.0).unwrap()).collect();
            let (merged, plain) =
                (merged(unions, 0.0).unwrap(), topology::region(&discs, |cover| !cover.is_empty()).unwrap());
            assert!((measure::area(&merged) - measure::area(&plain)).abs() < 1e-8, "seed {seed}");
            assert_eq!((merged.parts(), valid::problem(&merged).unwrap()), (plain.parts(), None), "seed {seed}");
        }
    }

    #[test]
    fn a_heap_is_united_as_if_all_were_noded_at_once() {
        for seed in 0..40 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let spread = [1e-9, 2.0, 8.0, 30.0, 12.0][seed as usize % 5];
            let disc = |_| {
                let (centre, raggedness) = ([0; 2].map(|_| spread * rng.f64()), [0.0, 0.9][seed as usize % 2]);
                polygon(&star(rng, centre, 3.0, raggedness, 9))
            };
            let discs: Vec<Shape> = (0..90).map(disc).collect();
            let discs: Vec<&Shape> = discs.iter().collect();
            let (cascaded, plain) =
                (union(&discs, 0.0).unwrap(), topology::region(&discs, |cover| !cover.is_empty()).unwrap());
            assert!((measure::area(&cascaded) - measure::area(&plain)).abs() < 1e-9, "seed {seed}");
            assert_eq!(valid::problem(&cascaded).unwrap(), None, "seed {seed}");
        }
    }
}
