//! Clipping a feature to overlay polygons, or erasing them from it.
//!
//! The overlays count as their union and include their boundary. Dimension is kept: what merely
//! touches gives nothing. Z and M come from the feature alone.

use super::Keep;
use super::path::PathCutter;
use super::{chains, checked, mask, window};
use crate::heights::Heights;
use crate::index::Edge;
use crate::segment::{self, Meeting};
use crate::{Form, GeometryError, Indexed, IndexedSet, Kind, Location, Rect, Shape, inscribed, rings, valid};

/// Clips every part of a feature.
pub fn clip(feature: &Indexed, overlays: &[&Indexed], keep: Keep) -> Result<Shape, GeometryError> {
    Ok(with_points_and_lines(clip_polygons(feature, overlays, keep)?, feature, overlays, keep))
}

/// [`clip`], without the slivers that rounding leaves where edges nearly coincide.
pub fn masked(feature: &Shape, overlays: &[&Indexed], keep: Keep) -> Result<Shape, GeometryError> {
    let index = Indexed::of(feature);
    let hairline = index.bounds().hairline();
    let mut pieces = clip_polygons(&index, overlays, keep)?;
    let is_sliver = |polygons: &Shape, part| inscribed::is_narrower(polygons, part, hairline);
    if pieces.parts().any(|part| is_sliver(&pieces, part))
        && !feature.parts_of(Kind::Polygon).all(|part| is_sliver(feature, part))
    {
        pieces = pieces.select(pieces.parts().filter(|&part| !is_sliver(&pieces, part)));
    }
    Ok(with_points_and_lines(pieces, &index, overlays, keep))
}

fn with_points_and_lines(mut pieces: Shape, feature: &Indexed, overlays: &[&Indexed], keep: Keep) -> Shape {
    if feature.has_points() || feature.has_lines() {
        pieces.append(&clip_points_and_lines(feature, overlays, keep));
    }
    pieces
}

/// Whether it is plain that the overlays together cover a feature: each of their edges that comes near it has an overlay on
/// either side.
pub fn is_covered(feature: &Shape, overlays: &[&Indexed]) -> bool {
    let bounds = feature.bounds();
    let mut edges: Vec<([[u64; 2]; 2], i32)> = Vec::new();
    for overlay in overlays {
        overlay.any_path(&bounds, |ring| {
            let mut side = None;
            overlay.each_edge_of(ring, &bounds, |edge| {
                let is_on_left = *side.get_or_insert_with(|| overlay.has_interior_on_left(ring));
                let [a, b] = [edge.a, edge.b].map(segment::bits);
                edges.push(([a.min(b), a.max(b)], if (a < b) == is_on_left { 1 } else { -1 }));
            });
            false
        });
    }
    edges.sort_unstable_by_key(|edge| edge.0);
    let index = Indexed::of(feature);
    let is_in_the_way = |alike: &[([[u64; 2]; 2], i32)]| {
        let [a, b] = alike[0].0.map(|end| end.map(f64::from_bits));
        let meets = |edge: Edge| segment::meet(a, b, edge.a, edge.b) != Meeting::Apart;
        a != b
            && alike.iter().map(|edge| edge.1).sum::<i32>() != 0
            && (index.any_edge(&Rect::spanning(a, b), meets) || index.locate(a) != Location::Outside)
    };
    let starts_inside =
        |part| overlays.iter().any(|overlay| overlay.locate(feature.outline(part)[0]) == Location::Inside);
    !edges.chunk_by(|a, b| a.0 == b.0).any(is_in_the_way) && feature.parts().all(starts_inside)
}

/// Multi types, but a point stays a point, and the members of a collection stay apart if they overlap.
pub fn form_of(feature: &Shape, pieces: &Shape) -> Form {
    match feature.form {
        Form::Single if feature.kind(0) == Kind::Point => Form::Single,
        Form::Collection => {
            let mut area = pieces.polygons();
            area.form = Form::Multi;
            if matches!(valid::problem(&area), Ok(None)) { Form::Multi } else { Form::Collection }
        }
        _ => Form::Multi,
    }
}

/// Clips the points and lines of a feature, without GEOS.
pub fn clip_points_and_lines(feature: &Indexed, overlays: &[&Indexed], keep: Keep) -> Shape {
    let shape = &*feature.shape;
    let mut out = Shape::with_dims(shape.dims);
    let areas = IndexedSet::new(overlays);
    let hairline = feature.bounds().hairline();
    let within_reach = match (keep, overlays) {
        (Keep::Inside, [only]) => only.bounds().grown(hairline),
        _ => *feature.bounds(),
    };
    for path in feature.paths_near(&within_reach) {
        let bounds = feature.path_bounds(path);
        let is_inside = || areas.any(bounds, |area| area.locate(bounds.min) != Location::Outside);
        match feature.kind_of(path) {
            Kind::Point if is_inside() == (keep == Keep::Inside) => out.append_part(shape, feature.part_of(path)),
            Kind::Line => {
                let line = PathCutter::new(feature, path, &areas.near(&bounds.grown(hairline)));
                line.keep(&areas, keep == Keep::Inside, &mut out);
            }
            _ => {}
        }
    }
    out
}

/// Clips the polygons of a feature. The members of a collection are clipped one by one.
pub fn clip_polygons(feature: &Indexed, overlays: &[&Indexed], keep: Keep) -> Result<Shape, GeometryError> {
    let shape = &*feature.shape;
    let mut out = Shape::with_dims(shape.dims);
    let mut add = |polygons: &Indexed| -> Result<(), GeometryError> {
        let mut pieces = clip_area(polygons, overlays, keep)?;
        pieces.orient(polygons.is_counter_clockwise(0));
        Heights::restore(&polygons.shape, &mut pieces);
        if out.is_empty() && pieces.dims == out.dims {
            out = pieces;
            out.form = Form::Multi;
        } else {
            out.append(&pieces);
        }
        Ok(())
    };
    if shape.form == Form::Collection {
        shape.parts_of(Kind::Polygon).try_for_each(|part| add(&Indexed::owning(shape.part(part))))?;
    } else if shape.has(Kind::Polygon) {
        add(feature)?;
    }
    Ok(out)
}

fn clip_area(polygons: &Indexed, overlays: &[&Indexed], keep: Keep) -> Result<Shape, GeometryError> {
    let [overlay] = overlays else {
        return clip_area(polygons, &[&Indexed::owning(mask::mask(&polygons.shape, overlays)?)], keep);
    };
    if let Some(pieces) = chains::clip(polygons, overlay, keep) {
        return Ok(pieces);
    }
    let near = *polygons.bounds();
    let mut islands = Shape::default();
    let inside = (keep == Keep::Inside).then_some(&mut islands);
    let paths = set_aside_islands(polygons, overlay, &overlay.paths_near(&near), inside);
    let mut pieces = checked::clip(&polygons.shape, &window::window(overlay, &near, &paths)?, keep)?;
    pieces.append(&islands);
    Ok(pieces)
}

/// Returns `paths` without the overlay's polygons that need no GEOS: islands clear of the feature's
/// boundary. Those outside it are dropped, and those inside go to `inside` as they are.
fn set_aside_islands(
    polygons: &Indexed,
    overlay: &Indexed,
    paths: &[usize],
    mut inside: Option<&mut Shape>,
) -> Vec<usize> {
    let near = polygons.bounds();
    let mut rest = Vec::with_capacity(paths.len());
    for rings in paths.chunk_by(|&a, &b| overlay.part_of(a) == overlay.part_of(b)) {
        let shell = overlay.shape.path(rings[0]);
        let bounds = overlay.path_bounds(rings[0]);
        let mut place = Location::Boundary;
        if near.covers(bounds) && !would_be_renoded(overlay, rings) && !polygons.any_edge(bounds, |_| true) {
            place = polygons.locate(shell[0]);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, indexed, without_geos, wkt_of};

    #[test]
    fn islands_clear_of_the_boundary_need_no_geos() {
        let islands = indexed("MULTIPOLYGON (((1 1, 2 1, 1 2, 1 1)), ((8 8, 9 8, 8 9, 8 8)))");
        let feature = indexed("POLYGON ((0 0, 10 0, 10 3, 3 3, 3 10, 0 10, 0 0))");
        assert_same(
            &without_geos(|| clip(&feature, &[&islands], Keep::Inside)).unwrap(),
            "POLYGON ((1 1, 2 1, 1 2, 1 1))",
        );
    }

    #[test]
    fn clip_and_erase_share_out_a_polygon_and_a_line() {
        let overlay = indexed("POLYGON ((1 -1, 9 -1, 9 9, 1 9, 1 -1))");
        let both = |wkt| [Keep::Inside, Keep::Outside].map(|keep| clip(&indexed(wkt), &[&overlay], keep).unwrap());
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
