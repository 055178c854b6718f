//! Clipping a feature to overlay polygons, or erasing them from it.
//!
//! The overlays count as their union and include their boundary. Dimension is kept: what merely
//! touches gives nothing. Z and M come from the feature alone.

use super::path::PathCutter;
use super::{faces, window};
use crate::geom::heights::Heights;
use crate::geom::segment::Meeting;
use crate::geom::{BoxTree, Fault, Form, Indexed, Kind, Location, Rect, Shape, engine, measure, rings, valid};

/// A window with more than this many edges for each one near the feature is not worth building.
const MAX_WINDOW_WASTE: usize = 16;
const SMALL_WINDOW: usize = 2000;

/// Which side of the overlay stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Inside,
    Outside,
}

/// Clips every part of a feature.
pub fn clip(feature: &Shape, overlays: &[&Indexed], keep: Keep) -> Result<Shape, Fault> {
    let mut out = clip_polygons(feature, overlays, keep)?;
    out.append(&clip_points_and_lines(feature, overlays, keep));
    Ok(out)
}

/// Clips the points and lines of a feature, without GEOS.
pub fn clip_points_and_lines(feature: &Shape, overlays: &[&Indexed], keep: Keep) -> Shape {
    let mut out = Shape::with_dims(feature.dims);
    let is_inside = |point| overlays.iter().any(|overlay| overlay.locate(point) != Location::Outside);
    for part in feature.parts() {
        match feature.kind(part) {
            Kind::Point if is_inside(feature.outline(part)[0]) == (keep == Keep::Inside) => {
                out.append_part(feature, part)
            }
            Kind::Line => {
                let line = PathCutter::new(feature, feature.paths_of(part).start, overlays);
                line.keep_where(|probe| probe.is_none_or(is_inside) == (keep == Keep::Inside), &mut out);
            }
            _ => {}
        }
    }
    out
}

/// Clips the polygons of a feature. The members of a collection are clipped one by one.
pub fn clip_polygons(feature: &Shape, overlays: &[&Indexed], keep: Keep) -> Result<Shape, Fault> {
    let mut out = Shape::with_dims(feature.dims);
    let mut add = |polygons: &Shape| -> Result<(), Fault> {
        let mut pieces = clip_area(polygons, overlays, keep)?;
        pieces.orient_like(polygons);
        Heights::restore(polygons, &mut pieces);
        out.append(&pieces);
        Ok(())
    };
    if feature.form == Form::Collection {
        feature.parts_of(Kind::Polygon).try_for_each(|part| add(&feature.part(part)))?;
    } else if feature.has(Kind::Polygon) {
        add(feature)?;
    }
    Ok(out)
}

fn clip_area(polygons: &Shape, overlays: &[&Indexed], keep: Keep) -> Result<Shape, Fault> {
    let near = polygons.bounds();
    let mut islands = Shape::default();
    let mask = if let [overlay] = overlays {
        let mut paths = overlay.paths_near(&near);
        if is_wasteful(overlay, &near, &paths)
            && let Some(pieces) = clip_by_faces(polygons, overlay, keep)
        {
            return Ok(pieces);
        }
        paths = set_aside_islands(polygons, overlay, &paths, (keep == Keep::Inside).then_some(&mut islands));
        window::window(overlay, &near, &paths)?
    } else {
        let mut windows = Shape::default();
        for overlay in overlays {
            windows.append(&window::window(overlay, &near, &overlay.paths_near(&near))?);
        }
        dissolve_where_touching(&windows)?
    };
    let mut pieces = match keep {
        Keep::Inside if mask.is_empty() => mask,
        Keep::Inside => engine::intersection(polygons, &mask)?,
        Keep::Outside => engine::difference(polygons, &mask)?,
    };
    pieces.append(&islands);
    Ok(pieces)
}

/// Returns `paths` without the overlay's polygons that need no GEOS: islands clear of the feature's
/// boundary. Those outside it are dropped, and those inside go to `inside` as they are.
fn set_aside_islands(
    polygons: &Shape,
    overlay: &Indexed,
    paths: &[usize],
    mut inside: Option<&mut Shape>,
) -> Vec<usize> {
    let mut index = None;
    let near = polygons.bounds();
    let mut rest = Vec::with_capacity(paths.len());
    for rings in paths.chunk_by(|&a, &b| overlay.part_of(a) == overlay.part_of(b)) {
        let shell = overlay.shape.path(rings[0]);
        let bounds = overlay.path_bounds(rings[0]);
        let mut place = Location::Boundary;
        if near.covers(bounds) && !would_be_renoded(overlay, rings) {
            let index = index.get_or_insert_with(|| Indexed::of(polygons));
            if !index.any_edge(bounds, |_| true) {
                place = index.locate(shell[0]);
            }
        }
        match (place, &mut inside) {
            (Location::Outside, _) => {}
            (Location::Inside, Some(inside)) => inside.append_part(&overlay.shape, overlay.part_of(rings[0])),
            _ => rest.extend_from_slice(rings),
        }
    }
    rest
}

/// Whether GEOS might change an island: it drops repeated vertices, and adds one where rings touch.
fn would_be_renoded(overlay: &Indexed, rings: &[usize]) -> bool {
    rings.iter().any(|&ring| {
        let path = overlay.shape.path(ring);
        path.windows(2).any(|edge| edge[0] == edge[1]) || rings::touches_another(overlay, ring)
    })
}

/// A very long edge near the feature drags its whole span into the window.
fn is_wasteful(overlay: &Indexed, near: &Rect, paths: &[usize]) -> bool {
    let frame = window::frame(overlay, near, paths);
    if frame.longest_side() < 2.0 * near.longest_side() {
        return false;
    }
    let mut needed = 0;
    let mut dragged = 0;
    overlay.each_edge(near, |_| needed += 1);
    overlay.any_edge(&frame, |_| {
        dragged += 1;
        dragged > SMALL_WINDOW + MAX_WINDOW_WASTE * needed
    })
}

/// The same clip from the near edges alone: carve the faces, and keep those on the right side.
/// `None` if the boundaries touch, or nearly so; a face between them is then too thin to have a side.
fn clip_by_faces(polygons: &Shape, overlay: &Indexed, keep: Keep) -> Option<Shape> {
    if polygons.paths().any(|ring| overlay.any_meeting(polygons.path(ring), |_, _, meeting| meeting != Meeting::Cross))
    {
        return None;
    }
    let mut faces = faces::faces(polygons, &[overlay]).ok()?.unwrap_or_else(|| polygons.clone());
    faces.flatten();
    let hairline = 1e4 * polygons.bounds().rounding();
    let is_clear = |face| measure::part_area(&faces, face) > hairline * measure::part_length(&faces, face);
    let stays = |&face: &usize| {
        (overlay.locate(measure::deep_point(&faces, face)) == Location::Inside) == (keep == Keep::Inside)
    };
    Some(faces.select(faces.parts().filter(stays)))
        .filter(|kept| faces.parts().all(is_clear) && valid::is_plainly_valid(kept))
}

/// The union of polygons, with GEOS called only for groups whose boxes meet.
pub fn dissolve_where_touching(polygons: &Shape) -> Result<Shape, Fault> {
    let boxes: Vec<Rect> = polygons.parts().map(|part| polygons.part_bounds(part)).collect();
    let tree = BoxTree::new(boxes.iter().copied().zip(0..));
    let mut grouped = vec![false; boxes.len()];
    let mut out = Shape::default();
    for first in polygons.parts() {
        if std::mem::replace(&mut grouped[first], true) {
            continue;
        }
        let mut group = vec![first];
        let mut next = 0;
        while let Some(&member) = group.get(next) {
            group.extend(
                tree.near(&boxes[member]).into_iter().filter(|&other| !std::mem::replace(&mut grouped[other], true)),
            );
            next += 1;
        }
        let mut members = polygons.select(group);
        members.form = Form::Multi;
        let is_one_area = members.parts().len() == 1 || valid::is_plainly_valid(&members);
        out.append(&if is_one_area { members } else { engine::dissolve(&members)? });
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::{assert_same, indexed, shape, without_geos, wkt_of};

    #[test]
    fn islands_clear_of_the_boundary_need_no_geos() {
        let islands = indexed("MULTIPOLYGON (((1 1, 2 1, 1 2, 1 1)), ((8 8, 9 8, 8 9, 8 8)))");
        let feature = shape("POLYGON ((0 0, 10 0, 10 3, 3 3, 3 10, 0 10, 0 0))");
        assert_same(
            &without_geos(|| clip(&feature, &[&islands], Keep::Inside)).unwrap(),
            "POLYGON ((1 1, 2 1, 1 2, 1 1))",
        );
    }

    #[test]
    fn clip_and_erase_share_out_a_polygon_and_a_line() {
        let overlay = indexed("POLYGON ((1 -1, 9 -1, 9 9, 1 9, 1 -1))");
        let both = |wkt| [Keep::Inside, Keep::Outside].map(|keep| clip(&shape(wkt), &[&overlay], keep).unwrap());
        let [inside, outside] = both("POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))");
        assert_same(&inside, "POLYGON ((1 0, 4 0, 4 4, 1 4, 1 0))");
        assert_same(&outside, "POLYGON ((0 0, 1 0, 1 4, 0 4, 0 0))");
        let arcs = without_geos(|| both("LINESTRING (0 0, 1 0, 1 2, 0 2)"));
        assert_eq!(
            arcs.each_ref().map(wkt_of),
            ["MULTILINESTRING ((1 0,1 2))", "MULTILINESTRING ((0 0,1 0),(1 2,0 2))"]
        );
    }
}
