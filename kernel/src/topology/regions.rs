//! Boolean operations on any number of polygons at once, and the faces that they make together. Valid input never fails
//! here, and no vertex moves by more than rounding.

use super::covers::Covers;
use super::linework::{Label, Linework, NONE, Side};
use super::outline;
use super::subdivision::{FaceId, Subdivision};
use crate::parallel;
use crate::{GeometryError, Shape, Tolerance, inscribed, measure};

/// The flat polygons where `stays` accepts the places in `shapes`, ascending, of those that cover a point.
pub fn region(shapes: &[&Shape], stays: impl Fn(&[Label]) -> bool) -> Result<Shape, GeometryError> {
    let subdivision = Subdivision::new(Linework::of_shapes(shapes), Tolerance::NONE)?;
    Ok(dissolve_by_cover(&subdivision, 1, |cover| stays(cover).then_some(0)).swap_remove(0))
}

/// The polygons of each of `count` owners. `owner_of` gives a face its owner, from the labels that cover it.
pub(super) fn dissolve_by_cover(
    subdivision: &Subdivision,
    count: usize,
    owner_of: impl Fn(&[Label]) -> Option<Label>,
) -> Vec<Shape> {
    let covers = Covers::of(subdivision);
    let owner = |face| owner_of(covers.of_face(face)).unwrap_or(NONE);
    let owners: Vec<Label> = (0..subdivision.face_count() as FaceId).map(owner).collect();
    outline::dissolve(subdivision, &owners, &vec![true; count])
}

/// The flat polygons that `paths` go around. Together they must close, with the land on their left.
pub fn enclosed(paths: &Shape) -> Result<Shape, GeometryError> {
    wound_around(paths, &[1]).map(|mut polygons| polygons.swap_remove(0))
}

/// What closed `paths` have on their left, as [`enclosed`] gives it, and then what they have on their right.
pub fn enclosed_on_each_side(paths: &Shape) -> Result<Vec<Shape>, GeometryError> {
    wound_around(paths, &[1, -1])
}

/// For each of `signs`, the polygons where the winding number of `paths` has that sign.
fn wound_around(paths: &Shape, signs: &[i32]) -> Result<Vec<Shape>, GeometryError> {
    let mut linework = Linework::with_capacity(paths.xy.len());
    for (label, &winding) in (0..).zip(signs) {
        paths.paths().for_each(|path| linework.add_path(paths.path(path), Side { label, winding }));
    }
    let subdivision = Subdivision::new(linework, Tolerance::NONE)?;
    Ok(dissolve_by_cover(&subdivision, signs.len(), |cover| cover.first().copied()))
}

/// Whether no two edges of some polygons meet but those that follow each other, and each has its own polygon on one side
/// and nothing on the other. They are then valid.
pub fn has_rings_apart(polygons: &Shape) -> bool {
    let parts: Vec<Shape> = polygons.parts().map(|part| polygons.part(part)).collect();
    let Some(subdivision) = Subdivision::without_noding(Linework::of_shapes(&parts)) else { return false };
    let (linework, covers) = (&subdivision.linework, Covers::of(&subdivision));
    let edge_count = polygons.xy.len() - polygons.paths().len();
    let has_land_on_one_side = |half_edge| {
        let [left, right] = [subdivision.left_of(half_edge), subdivision.right_of(half_edge)];
        let own = linework.sides_of(subdivision.edge_of(half_edge)).next().map(|side| side.label);
        [covers.of_face(left), covers.of_face(right)].concat() == own.as_slice()
    };
    [linework.points.len(), linework.edges.len()] == [edge_count; 2]
        && subdivision.half_edges().all(has_land_on_one_side)
}

/// The flat faces into which the paths of `blades` carve valid `polygons`, each as a part.
pub fn carve(polygons: &Shape, blades: &Shape) -> Result<Shape, GeometryError> {
    let mut linework = Linework::with_capacity(polygons.xy.len() + blades.xy.len());
    linework.add_polygons(polygons, 0);
    for path in blades.paths() {
        linework.add_path(blades.path(path), Side { label: 1, winding: 0 });
    }
    let subdivision = Subdivision::new(linework, Tolerance::NONE)?;
    let covers = Covers::of(&subdivision);
    let mut faces = Shape::default();
    for face in subdivision.bounded_faces().filter(|&face| !covers.of_face(face).is_empty()) {
        faces.append(&outline::face_polygon(&subdivision, face));
    }
    Ok(faces)
}

/// The polygons wider than `tolerance` that are in one of `frames` and in none of `shapes`, each with its frame's place.
pub fn uncovered(frames: &[&Shape], shapes: &[&Shape], tolerance: f64) -> Result<Vec<(usize, Shape)>, GeometryError> {
    let mut linework = Linework::of_unmatched(shapes, |_| 0);
    for (frame, label) in frames.iter().zip(1..) {
        linework.add_polygons(frame, label);
    }
    let subdivision = Subdivision::new(linework, Tolerance::in_plane(tolerance))?;
    let covers = Covers::of(&subdivision);
    let bare = |face| {
        let frame = covers.of_face(face).first()?.checked_sub(1)?;
        let polygon = outline::face_polygon(&subdivision, face);
        (!inscribed::is_narrower(&polygon, 0, tolerance)).then_some((frame as usize, polygon))
    };
    Ok(subdivision.bounded_faces().filter_map(bare).collect())
}

/// The polygons wider than `tolerance` that `shapes` enclose and do not cover.
pub fn holes(shapes: &[&Shape], tolerance: f64) -> Result<Vec<Shape>, GeometryError> {
    let subdivision = Subdivision::new(Linework::of_unmatched(shapes, |_| 0), Tolerance::NONE)?;
    let covers = Covers::of(&subdivision);
    let empty: Vec<FaceId> = subdivision.bounded_faces().filter(|&face| covers.of_face(face).is_empty()).collect();
    let wide = |&face: &FaceId| {
        Some(outline::face_polygon(&subdivision, face)).filter(|hole| !inscribed::is_narrower(hole, 0, tolerance))
    };
    Ok(parallel::map_each(&empty, 64, wide).into_iter().flatten().collect())
}

/// The connected pieces of each of two sets of valid polygons that the other lacks, if they are of over that `area`.
pub fn differences(shapes: [&Shape; 2], area: f64) -> Result<[Vec<Shape>; 2], GeometryError> {
    let subdivision = Subdivision::new(Linework::of_shapes(&shapes), Tolerance::NONE)?;
    let covers = Covers::of(&subdivision);
    let only_in = |label: Label| {
        let faces = subdivision.bounded_faces().filter(|&face| covers.of_face(face) == [label]);
        faces
            .map(|face| outline::face_polygon(&subdivision, face))
            .filter(|piece| measure::area(piece) > area)
            .collect()
    };
    Ok([0, 1].map(only_in))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, shape};

    #[test]
    fn a_figure_of_eight_has_one_loop_on_each_side() {
        let sides = enclosed_on_each_side(&shape("LINESTRING (0 0, 4 4, 4 0, 0 4, 0 0)")).unwrap();
        assert_same(&sides[0], "POLYGON ((0 0, 2 2, 0 4, 0 0))");
        assert_same(&sides[1], "POLYGON ((2 2, 4 0, 4 4, 2 2))");
    }
}
