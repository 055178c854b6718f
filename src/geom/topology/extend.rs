//! Growing the features of a coverage over the empty land around them.

use std::f64::consts::FRAC_PI_4;

use super::borders::Border;
use super::covers::Covers;
use super::linework::{Linework, Side};
use super::share::{self, MAX_SITES};
use super::subdivision::Subdivision;
use super::{StitchRules, Stitched, outline, stitch};
use crate::geom::{Fault, Rect, Shape, engine};

/// The most edges in a quarter circle at the rim of a growth by distance.
const MAX_ARC_EDGES: f64 = 1024.0;

/// How far features grow.
#[derive(Clone, Copy)]
pub struct Growth {
    pub extent: Rect,
    /// No farther than this from the layer.
    pub distance: Option<f64>,
    /// No added point is more than this nearer another feature than its owner.
    pub precision: f64,
}

/// Stitches valid polygons, and then grows them. The defects are those that stitching found.
pub fn extend(shapes: &mut [Shape], rules: &StitchRules, growth: &Growth) -> Result<Stitched, Fault> {
    let mut stitched = stitch(shapes, &[], rules)?;
    let coast = std::mem::take(&mut stitched.coast);
    if coast.is_empty() {
        return Ok(stitched);
    }
    let extent = Shape::quadrilateral(growth.extent.corners());
    let buffer = growth.distance.map(|distance| buffer(&coast, distance, growth.precision)).transpose()?;
    let limits: Vec<&Shape> = buffer.iter().chain([&extent]).collect();
    let Some(pieces) = share::share_open_land(&coast, &limits, growth.precision)? else {
        return Err(Fault::Check(format!(
            "that precision takes over {MAX_SITES} points on the borders; give a larger --precision"
        )));
    };
    drop(coast);
    let mut is_raw = vec![false; shapes.len()];
    for (owner, piece) in pieces {
        shapes[owner as usize].flatten();
        shapes[owner as usize].append(&piece);
        is_raw[owner as usize] = true;
    }
    // The pieces fit the land to within rounding, and what a limit has left open stays so.
    let joined = stitch::restitch(shapes, is_raw, &[], &StitchRules { snap: 0.0, gap_width: 0.0, ..*rules })?;
    for (is_changed, has_grown) in stitched.is_changed.iter_mut().zip(joined.is_changed) {
        *is_changed |= has_grown;
    }
    Ok(stitched)
}

/// All that is within `distance` of the land behind a coast.
fn buffer(coast: &[Border], distance: f64, precision: f64) -> Result<Shape, Fault> {
    let mut linework = Linework::default();
    for border in coast {
        linework.add_path(&[border.from, border.to], Side { label: 0, winding: -1 });
    }
    let subdivision = Subdivision::new(linework, 0.0)?;
    let covers = Covers::of(&subdivision);
    let mut land = Shape::default();
    for face in subdivision.bounded_faces().filter(|&face| !covers.of_face(face).is_empty()) {
        land.append(&outline::face_polygon(&subdivision, face));
    }
    // A chord falls short of its arc by half the precision at most.
    let half_angle = (1.0 - 0.5 * precision / distance).max(0.0).acos();
    engine::buffer(&land, distance, (FRAC_PI_4 / half_angle).ceil().clamp(2.0, MAX_ARC_EDGES) as i32)
}
