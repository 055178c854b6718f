//! Growing the features of a coverage over the empty land around them, so that each point goes to the nearest. It
//! stitches, adds each feature's Voronoi region, and stitches again.

use std::borrow::Cow;

use super::boundary_edge::BoundaryEdge;
use super::nearness::{self, MAX_SITES};
use super::{Defect, Growth, StitchRules, Tier, stitch};

use crate::{GeometryError, Shape, Tolerance};

/// Stitches valid polygons, and then grows those that are not fixed. Returns the defects that stitching found.
pub fn extend(
    shapes: &mut [Cow<Shape>],
    tiers: &[Tier],
    rules: &StitchRules,
    growth: &Growth,
) -> Result<Vec<Defect>, GeometryError> {
    let (defects, outer_boundary) = stitch::with_boundary(shapes, tiers, rules)?;
    let grows = |border: &BoundaryEdge| tiers.get(border.owner as usize) != Some(&Tier::Fixed);
    let growing = if outer_boundary.iter().all(grows) {
        Cow::Borrowed(&outer_boundary[..])
    } else {
        outer_boundary.iter().copied().filter(grows).collect()
    };
    if growing.is_empty() || growth.distance.is_some_and(|(distance, _)| distance == 0.0) {
        return Ok(defects);
    }
    let Some(pieces) = nearness::share_open_land(&outer_boundary, &growing, growth)? else {
        return Err(GeometryError::TooPrecise(MAX_SITES));
    };
    drop(growing);
    drop(outer_boundary);
    let mut is_raw = vec![false; shapes.len()];
    for (owner, piece) in pieces {
        let shape = shapes[owner as usize].to_mut();
        shape.flatten();
        shape.append(&piece);
        is_raw[owner as usize] = true;
    }
    // The pieces fit the land to within rounding, and what a limit has left open stays so.
    stitch::restitch(
        shapes,
        is_raw,
        tiers,
        &StitchRules { snap: Tolerance::NONE, gap_width: Tolerance::NONE, ..*rules },
    )?;
    Ok(defects)
}
