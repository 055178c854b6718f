//! Clipping a feature to overlay polygons, or erasing them from it.
//!
//! The overlays count as their union and include their boundary. Dimension is kept: what merely
//! touches gives nothing. Z and M come from the feature alone.

use super::Keep;
use super::path::PathCutter;
use super::{chains, checked, mask, window};
use crate::geom::heights::Heights;
use crate::geom::{Fault, Form, Indexed, Kind, Location, Shape, measure, rings, valid};

/// A polygon up to this many times the rounding error wide is made of rounding.
const HAIRLINE: f64 = 16.0;

/// Clips every part of a feature.
pub fn clip(feature: &Shape, overlays: &[&Indexed], keep: Keep) -> Result<Shape, Fault> {
    let mut out = clip_polygons(feature, overlays, keep)?;
    out.append(&clip_points_and_lines(feature, overlays, keep));
    Ok(out)
}

/// What the overlays leave of a feature, without any polygon that is no wider than rounding.
pub fn rest(feature: &Shape, overlays: &[&Indexed]) -> Result<Shape, Fault> {
    let mut rest = if overlays.len() > 1 && feature.has(Kind::Polygon) {
        let mask = Indexed::owning(mask::snapped_mask(&feature.polygons(), overlays)?);
        clip_polygons(feature, &[&mask], Keep::Outside)?
    } else {
        clip_polygons(feature, overlays, Keep::Outside)?
    };
    let hairline = HAIRLINE * feature.bounds().rounding();
    rest = rest.select(rest.parts().filter(|&part| !measure::is_narrower(&rest, part, hairline)));
    rest.append(&clip_points_and_lines(feature, overlays, Keep::Outside));
    Ok(rest)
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
                line.keep(overlays, keep == Keep::Inside, &mut out);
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
    let [overlay] = overlays else {
        return clip_area(polygons, &[&Indexed::owning(mask::mask(polygons, overlays)?)], keep);
    };
    if let Some(pieces) = chains::clip(polygons, overlay, keep) {
        return Ok(pieces);
    }
    let near = polygons.bounds();
    let mut islands = Shape::default();
    let inside = (keep == Keep::Inside).then_some(&mut islands);
    let paths = set_aside_islands(polygons, overlay, &overlay.paths_near(&near), inside);
    let mut pieces = checked::clip(polygons, &window::window(overlay, &near, &paths)?, keep)?;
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
