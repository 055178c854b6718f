//! How a feature lies against an overlay's polygons, decided without building any geometry.

use super::segment::Meeting;
use super::{Indexed, Kind, Place, Rect, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// No point in common.
    Outside,
    /// Wholly inside: clipping would change nothing.
    Inside,
    /// Some is inside, for certain, and some may be outside.
    Overlaps,
    /// The boundaries touch. Only a clip can tell whether anything is inside.
    Touches,
}

/// `bounds` are those of `feature`.
pub fn relate(feature: &Shape, bounds: &Rect, overlay: &Indexed) -> Relation {
    if !overlay.any_edge(bounds, |_| true) {
        return if overlay.locate(feature.xy[0]) == Place::Outside { Relation::Outside } else { Relation::Inside };
    }
    let (mut touches, mut inside, mut outside) = (false, false, false);
    for part in feature.parts() {
        for path in feature.paths_of(part).map(|path| feature.path(path)) {
            let crosses = overlay.any_meeting(path, |_, _, meeting| {
                touches = true;
                meeting == Meeting::Cross
            });
            if crosses {
                return Relation::Overlaps;
            }
            match overlay.locate(path[0]) {
                Place::Outside => outside = true,
                Place::Boundary if feature.kind(part) != Kind::Point => {}
                _ => inside = true,
            }
        }
    }
    if inside && (outside || touches) {
        Relation::Overlaps
    } else if touches {
        Relation::Touches
    } else if feature.has(Kind::Polygon) && surrounds_a_ring(feature, bounds, overlay) {
        Relation::Overlaps
    } else if inside {
        Relation::Inside
    } else {
        Relation::Outside
    }
}

fn surrounds_a_ring(feature: &Shape, bounds: &Rect, overlay: &Indexed) -> bool {
    let mut index = None;
    overlay.any_path(bounds, |ring| {
        bounds.covers(overlay.path_bounds(ring))
            && index.get_or_insert_with(|| Indexed::of(feature)).locate(overlay.shape.path(ring)[0]) == Place::Inside
    })
}

/// Whether a shape has any point in a box.
pub fn meets_box(shape: &Shape, rect: &Rect) -> bool {
    let bounds = shape.bounds();
    bounds.meets(rect)
        && (rect.covers(&bounds)
            || relate(shape, &bounds, &Indexed::owning(Shape::quadrilateral(rect.corners()))) != Relation::Outside)
}
