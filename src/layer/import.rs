//! Reprojecting a second layer into the input's CRS. Only what lies around the input is brought over, since the rest of
//! the world may have no place in a local projection.

use std::collections::HashSet;

use crate::crs::{Crs, Densifier, Reprojected, Reprojection, close_seam};
use crate::error::Result;
use crate::io::input::Input;
use crate::runtime::Report;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::{GeometryError, Indexed, Rect, Shape, valid};

/// The CRS that two layers are worked in: the input's, or else the other's.
pub fn shared_crs(
    input: &str,
    input_crs: Option<&Crs>,
    other: &str,
    other_crs: Option<&Crs>,
    report: &Report,
) -> Option<Crs> {
    match (input_crs, other_crs) {
        (None, Some(crs)) => report.note(format!("{input} has no CRS, and is taken to be in that of {other}, {crs}")),
        (Some(crs), None) => report.note(format!("{other} has no CRS, and is taken to be in that of {input}, {crs}")),
        _ => {}
    }
    input_crs.or(other_crs).cloned()
}

/// Reprojects what lies around an area, and leaves the rest of the world, which may have no place in the target CRS.
pub struct Import {
    pub reprojection: Reprojection,
    /// The area, in the layer's own CRS; `None` if all is wanted.
    areas: Option<Vec<Indexed<'static>>>,
    /// `None` if any feature may be wanted.
    fids: Option<HashSet<i64>>,
}

/// Boxes that are apart, around those that an extent reprojects to: with a margin, and on every longitude period.
fn surroundings(boxes: &[Rect], crs: &Crs) -> Vec<Rect> {
    let with_margin = |area: &Rect| area.grown(0.02 * area.longest_side() + 10.0 * crs.short_step());
    let (Some(period), Some(first)) = (crs.period(), boxes.first()) else {
        return boxes.iter().map(with_margin).collect();
    };
    let area = with_margin(&boxes.get(1).map_or(*first, |beyond| first.union(&beyond.shifted(period.0))));
    let copies = period.shifts().map(|shift| area.shifted(shift));
    if area.width() < period.0 { copies.into() } else { vec![copies[1].union(&copies[2])] }
}

impl Import {
    /// `None` if `layer` is already in `crs`. Only otherwise is the `extent` of the input, in `crs`, asked for.
    pub fn new(
        layer: &Input,
        crs: Option<&Crs>,
        extent: impl FnOnce() -> Result<Option<Rect>>,
        report: &Report,
    ) -> Result<Option<Self>> {
        let Some(reprojection) = Reprojection::between(layer.crs.as_ref(), crs)? else { return Ok(None) };
        let reprojection = reprojection.checking_datum_shifts(report);
        let from = &reprojection.from;
        let to = &reprojection.to;
        report.note(format!("{layer} is reprojected from {from} to {to}"));
        let back = Reprojection::new(to, from)?;
        let boxes = match extent()? {
            Some(extent) if extent.is_empty() => Some(Vec::new()),
            extent => extent.and_then(|extent| back.boxes(&extent)),
        };
        let as_shape = |area: Rect| Indexed::owning(Shape::quadrilateral(area.corners()));
        let areas = boxes.map(|boxes| surroundings(&boxes, from).into_iter().map(as_shape).collect());
        Ok(Some(Self { reprojection, areas, fids: None }))
    }

    /// Brings in whole the features of those `fids`, and no others.
    pub fn of_features(reprojection: Reprojection, fids: HashSet<i64>) -> Self {
        Self { reprojection, areas: None, fids: Some(fids) }
    }

    pub fn wants(&self, fid: i64, bounds: &Rect) -> bool {
        self.fids.as_ref().is_none_or(|fids| fids.contains(&fid))
            && self.areas.as_ref().is_none_or(|areas| areas.iter().any(|area| area.path_bounds(0).meets(bounds)))
    }

    pub fn takes_whole(&self, bounds: &Rect) -> bool {
        self.areas.as_ref().is_none_or(|areas| areas.iter().any(|area| area.path_bounds(0).covers(bounds)))
    }

    /// What is wanted of a valid, flat shape, in the target CRS and valid there. `None` if it has no place there.
    pub fn shape(&self, shape: &Shape) -> Result<Option<Shape>, GeometryError> {
        let densifier = Densifier::new(&self.reprojection);
        let wanted = match &self.areas {
            Some(areas) if !self.takes_whole(&shape.bounds()) => {
                // Edges are divided before they are clipped, so that their vertices do not depend on the input's extent.
                let within: Vec<Rect> = areas.iter().map(|area| *area.path_bounds(0)).collect();
                let dense = valid::valid_anew(Densifier { within: &within, ..densifier }.densify(shape))?;
                &overlay::clip(&Indexed::owning(dense), &areas.iter().collect::<Vec<_>>(), Keep::Inside)?
            }
            _ => shape,
        };
        let mut placed = close_seam(densifier.densify(wanted), &self.reprojection);
        match self.reprojection.shape(&mut placed) {
            Reprojected::Failed => return self.reprojection.placed(wanted),
            Reprojected::Unwrapped => {
                // It now runs off one side of the map, so a copy must come in at the other.
                let world = self.reprojection.to.world_width();
                let shift = -world.copysign(placed.bounds().centre()[0]);
                placed.append(&placed.shifted(shift));
            }
            Reprojected::Whole => {}
        }
        valid::valid_anew(placed).map(Some)
    }
}
