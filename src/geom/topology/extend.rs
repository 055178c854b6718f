//! Growing the features of a coverage over the empty land around them.

use std::borrow::Cow;

use super::coast::Border;
use super::nearness::{self, MAX_SITES};
use super::{Defect, Growth, StitchRules, Tier, stitch};
use crate::flag::PRECISION;
use crate::geom::{Fault, Reach, Shape};

/// Stitches valid polygons, and then grows those that are not fixed. Returns the defects that stitching found.
pub fn extend(
    shapes: &mut [Cow<Shape>],
    tiers: &[Tier],
    rules: &StitchRules,
    growth: &Growth,
) -> Result<Vec<Defect>, Fault> {
    let (defects, coast) = stitch::with_coast(shapes, tiers, rules)?;
    let grows = |border: &Border| tiers.get(border.owner as usize) != Some(&Tier::Fixed);
    let growing =
        if coast.iter().all(grows) { Cow::Borrowed(&coast[..]) } else { coast.iter().copied().filter(grows).collect() };
    if growing.is_empty() || growth.distance.is_some_and(|(distance, _)| distance == 0.0) {
        return Ok(defects);
    }
    let Some(pieces) = nearness::share_open_land(&coast, &growing, growth)? else {
        return Err(Fault::Check(format!(
            "that precision takes over {MAX_SITES} points on the borders; give a larger {PRECISION}"
        )));
    };
    drop(growing);
    drop(coast);
    let mut is_raw = vec![false; shapes.len()];
    for (owner, piece) in pieces {
        let shape = shapes[owner as usize].to_mut();
        shape.flatten();
        shape.append(&piece);
        is_raw[owner as usize] = true;
    }
    // The pieces fit the land to within rounding, and what a limit has left open stays so.
    stitch::restitch(shapes, is_raw, tiers, &StitchRules { snap: Reach::NONE, gap_width: Reach::NONE, ..*rules })?;
    Ok(defects)
}
