//! Areas and faces that shapes make together. Valid input never fails here, and no vertex moves by more than rounding.

use super::covers::Covers;
use super::linework::{Label, Linework, NONE, Side};
use super::subdivision::{FaceId, Subdivision};
use super::{outline, parallel};
use crate::geom::{Fault, Rect, Shape, Xy};

/// The flat polygons where `stays` accepts the places in `shapes`, ascending, of those that cover a point.
pub fn region(shapes: &[&Shape], stays: impl Fn(&[Label]) -> bool) -> Result<Shape, Fault> {
    let subdivision = Subdivision::new(linework_of(shapes, 0..shapes.len() as Label), 0.0)?;
    let covers = Covers::of(&subdivision);
    let owner = |face| if stays(covers.of_face(face)) { 0 } else { NONE };
    let owners: Vec<Label> = (0..subdivision.face_count() as FaceId).map(owner).collect();
    Ok(outline::dissolve(&subdivision, &owners, &[true]).swap_remove(0))
}

/// The flat faces into which the paths of `blades` carve valid `polygons`, each as a part.
pub fn carve(polygons: &Shape, blades: &Shape) -> Result<Shape, Fault> {
    let mut linework = Linework::with_room_for(polygons.xy.len() + blades.xy.len());
    linework.add_polygons(polygons, 0);
    for path in blades.paths() {
        linework.add_path(blades.path(path), Side { label: 1, winding: 0 });
    }
    let subdivision = Subdivision::new(linework, 0.0)?;
    let covers = Covers::of(&subdivision);
    let mut faces = Shape::default();
    for face in subdivision.bounded_faces().filter(|&face| !covers.of_face(face).is_empty()) {
        faces.append(&outline::face_polygon(&subdivision, face));
    }
    Ok(faces)
}

/// The flat faces into which the outlines of `shapes` cut them, once snapped, each with the places of those that cover it.
pub fn partition(shapes: &[&Shape], snap: f64) -> Result<Vec<(Shape, Vec<Label>)>, Fault> {
    let subdivision = Subdivision::new(linework_of(shapes, in_spatial_order(shapes)), snap)?;
    let covers = Covers::of(&subdivision);
    let covered: Vec<FaceId> = subdivision.bounded_faces().filter(|&face| !covers.of_face(face).is_empty()).collect();
    Ok(parallel::map_each(&covered, 1024, |&face| {
        (outline::face_polygon(&subdivision, face), covers.of_face(face).to_vec())
    }))
}

/// The places of `shapes` along a space-filling curve. Added in that order, the edges of a face lie together in memory.
fn in_spatial_order(shapes: &[&Shape]) -> Vec<Label> {
    let centres: Vec<Xy> = shapes.iter().map(|shape| shape.bounds().centre()).collect();
    let extent = Rect::around(&centres);
    let mut labels: Vec<Label> = (0..shapes.len() as Label).collect();
    labels.sort_by_cached_key(|&label| extent.curve_position(centres[label as usize]));
    labels
}

fn linework_of(shapes: &[&Shape], order: impl IntoIterator<Item = Label>) -> Linework {
    let mut linework = Linework::with_room_for(shapes.iter().map(|shape| shape.xy.len()).sum());
    for label in order {
        linework.add_polygons(shapes[label as usize], label);
    }
    linework
}
