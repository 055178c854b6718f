//! Clipping a feature to overlay polygons, or erasing them from it.
//!
//! The overlays count as their union and include their boundary. Dimension is kept: what merely
//! touches gives nothing. Z and M come from the feature alone.

use super::heights::Heights;
use super::segment::Meeting;
use super::{BoxTree, Fault, Form, Indexed, Kind, Place, Rect, Shape, engine, faces, measure, path, valid, window};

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
    let is_inside = |point| overlays.iter().any(|overlay| overlay.locate(point) != Place::Outside);
    for part in feature.parts() {
        match feature.kind(part) {
            Kind::Point if is_inside(feature.outline(part)[0]) == (keep == Keep::Inside) => {
                out.append_part(feature, part)
            }
            Kind::Line => {
                let line = path::Cutter::new(feature, feature.paths_of(part).start, overlays);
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
    let (mut index, near) = (None, polygons.bounds());
    let mut rest = Vec::with_capacity(paths.len());
    for rings in paths.chunk_by(|&a, &b| overlay.part_of(a) == overlay.part_of(b)) {
        let (shell, bounds) = (overlay.shape.path(rings[0]), overlay.path_bounds(rings[0]));
        let mut place = Place::Boundary;
        if near.covers(bounds) && !would_be_renoded(overlay, rings) {
            let index = index.get_or_insert_with(|| Indexed::of(polygons));
            if !index.any_edge(bounds, |_| true) {
                place = index.locate(shell[0]);
            }
        }
        match (place, &mut inside) {
            (Place::Outside, _) => {}
            (Place::Inside, Some(inside)) => inside.append_part(&overlay.shape, overlay.part_of(rings[0])),
            _ => rest.extend_from_slice(rings),
        }
    }
    rest
}

/// Whether GEOS might change an island: it drops repeated vertices, and adds one where rings touch.
fn would_be_renoded(overlay: &Indexed, rings: &[usize]) -> bool {
    rings.iter().any(|&ring| {
        let path = overlay.shape.path(ring);
        path.windows(2).any(|edge| edge[0] == edge[1]) || super::rings::touches_another(overlay, ring)
    })
}

/// A very long edge near the feature drags its whole span into the window.
fn is_wasteful(overlay: &Indexed, near: &Rect, paths: &[usize]) -> bool {
    let frame = window::frame(overlay, near, paths);
    if frame.longest_side() < 2.0 * near.longest_side() {
        return false;
    }
    let (mut needed, mut dragged) = (0, 0);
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
    let stays =
        |&face: &usize| (overlay.locate(measure::deep_point(&faces, face)) == Place::Inside) == (keep == Keep::Inside);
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
        let (mut group, mut next) = (vec![first], 0);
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
