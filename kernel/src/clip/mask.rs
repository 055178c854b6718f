//! Several overlay features as one area, for a clip to their union. Only what lies around the feature in hand is
//! united, and overlays that are buried under others are left out first.

use super::Keep;
use super::{chains, window};
use crate::relate::{Relation, relate};
use crate::{Form, GeometryError, Indexed, Rect, Shape, clusters, topology, valid};

/// Overlays whose boxes lie this deep on a feature mostly repeat each other.
const DEEP: f64 = 8.0;
/// Past this many more vertices than the feature has, following what is left of it costs more than it saves.
const MAX_REST: usize = 2000;

/// Valid polygons that equal the union of `overlays` everywhere on `feature`, with cracks of rounding between them closed.
pub fn mask(feature: &Shape, overlays: &[&Indexed]) -> Result<Shape, GeometryError> {
    let near = feature.bounds();
    let needed = without_redundant(feature, &near, overlays).into_iter();
    let windows = needed.map(|overlay| window::window(overlay, &near, &overlay.paths_near(&near)));
    let windows = windows.collect::<Result<Vec<_>, _>>()?;
    topology::region(&windows.iter().collect::<Vec<_>>(), |cover| !cover.is_empty())
}

/// Leaves out overlays that cover only what larger ones have covered already.
fn without_redundant<'a>(feature: &Shape, near: &Rect, overlays: &[&'a Indexed<'a>]) -> Vec<&'a Indexed<'a>> {
    let reach = |overlay: &Indexed| {
        let within = |path| {
            let bounds = overlay.path_bounds(path);
            let common = Rect::spanning(near.clamp(bounds.min), near.clamp(bounds.max));
            common.width() * common.height()
        };
        overlay.paths_near(near).into_iter().map(within).fold(0.0, f64::max)
    };
    let mut by_reach: Vec<(f64, &Indexed)> = overlays.iter().map(|&overlay| (reach(overlay), overlay)).collect();
    if by_reach.iter().map(|(reach, _)| reach).sum::<f64>() <= DEEP * near.width() * near.height() {
        return overlays.to_vec();
    }
    by_reach.sort_by(|a, b| b.0.total_cmp(&a.0));
    // All of the feature that may still be bare.
    let mut rest = feature.flat();
    let mut needed = Vec::new();
    for (_, overlay) in by_reach {
        if rest.is_empty() {
            break;
        }
        if rest.xy.len() > feature.xy.len() + MAX_REST {
            needed.push(overlay);
        } else if relate(&rest, &rest.bounds(), overlay) != Relation::Outside {
            needed.push(overlay);
            let less = chains::clip(&Indexed::of(&rest), overlay, Keep::Outside);
            rest = less.unwrap_or(rest);
        }
    }
    needed
}

/// The union of polygons. A cluster of them that is valid as it stands keeps its vertices, and only the others are noded.
pub fn dissolve_where_touching(polygons: &Shape) -> Result<Shape, GeometryError> {
    let boxes: Vec<Rect> = polygons.parts().map(|part| polygons.part_bounds(part)).collect();
    let mut out = Shape::default();
    for cluster in clusters(&boxes) {
        let mut members = polygons.select(cluster);
        members.form = Form::Multi;
        let is_one_area = members.parts().len() == 1 || valid::is_plainly_valid(&members);
        out.append(&if is_one_area { members } else { topology::unary_union(&members)? });
    }
    Ok(out)
}
