//! Whether a feature is inside, outside or across some polygons, decided from their edge index with no geometry built.
//! It is the quick test before every cut. Where the boundaries only touch, it may leave the answer to the cut.

use std::collections::HashMap;

use super::segment::{self, Meeting, orient};
use super::{Indexed, Kind, Location, Rect, Shape, Xy, rings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// Nothing of the feature is inside.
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
    if is_plainly_astride(feature, bounds, overlay) {
        return Relation::Overlaps;
    }
    if !overlay.any_edge(bounds, |_| true) {
        return if overlay.locate(feature.xy[0]) == Location::Outside { Relation::Outside } else { Relation::Inside };
    }
    let mut touches = false;
    let mut inside = false;
    let mut outside = false;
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
                Location::Outside => outside = true,
                Location::Boundary if feature.kind(part) != Kind::Point => {}
                _ => inside = true,
            }
        }
    }
    if inside && (outside || touches) {
        Relation::Overlaps
    } else if touches && !is_back_to_back(feature, overlay) {
        Relation::Touches
    } else if feature.has(Kind::Polygon) && surrounds_a_ring(feature, bounds, overlay) {
        Relation::Overlaps
    } else if inside {
        Relation::Inside
    } else {
        Relation::Outside
    }
}

/// Whether a small feature reaches out of the overlay's box, while its vertex that is nearest the box's middle is inside.
/// That settles most pairs of like size with one point test.
#[inline]
fn is_plainly_astride(feature: &Shape, bounds: &Rect, overlay: &Indexed) -> bool {
    const SMALL: usize = 64;
    if feature.xy.len() > SMALL || overlay.bounds().covers(bounds) {
        return false;
    }
    let middle = overlay.bounds().centre();
    let nearer = |best: (f64, Xy), &vertex: &Xy| {
        let distance = segment::distance_squared(vertex, middle);
        if distance < best.0 { (distance, vertex) } else { best }
    };
    overlay.locate(feature.xy.iter().fold((f64::INFINITY, feature.xy[0]), nearer).1) == Location::Inside
}

/// [`relate`] for many points or long lines that reach beyond the overlay's box. Only what comes near it costs anything.
pub fn relate_nearby(feature: &Indexed, overlay: &Indexed) -> Relation {
    let mut touches = false;
    let overlaps = feature.any_path(overlay.bounds(), |number| {
        let path = feature.shape.path(number);
        let crosses = overlay.any_pair_with(feature, number, 0.0, |at, edge| {
            let meeting = segment::meet(path[at], path[at + 1], edge.a, edge.b);
            touches |= meeting != Meeting::Apart;
            meeting == Meeting::Cross
        });
        let start = overlay.locate(path[0]);
        crosses || start == Location::Inside || (start == Location::Boundary && path.len() == 1)
    });
    match (overlaps, touches) {
        (true, _) => Relation::Overlaps,
        (false, true) => Relation::Touches,
        (false, false) => Relation::Outside,
    }
}

/// Whether, wherever the boundaries of two areas meet, their interiors lie on different sides. They do not cross.
fn is_back_to_back(feature: &Shape, overlay: &Indexed) -> bool {
    if feature.parts().any(|part| feature.kind(part) != Kind::Polygon) {
        return false;
    }
    let ours = Indexed::of(feature);
    let mut their_sides = HashMap::new();
    // The directions between which a ring has the interior, counter-clockwise.
    let wedge = |polygons: &Indexed, ring, vertex, at, is_on_left: bool| {
        let [before, after] = rings::around(&polygons.shape, ring, vertex, at);
        if is_on_left { [after, before] } else { [before, after] }
    };
    !feature.paths().any(|ring| {
        let first = feature.vertices_of(ring).start;
        let our_side = ours.has_interior_on_left(ring);
        overlay.any_meeting(feature.path(ring), |number, edge, meeting| {
            let (Meeting::Touch(at) | Meeting::Overlap(at, _)) = meeting else { return true };
            let their_side = *their_sides.entry(edge.path).or_insert_with(|| overlay.has_interior_on_left(edge.path));
            let a = wedge(&ours, ring, first + number, at, our_side);
            let b = wedge(overlay, edge.path, edge.vertex, at, their_side);
            wedge_holds(at, a, b[0]) || wedge_holds(at, b, a[0])
        })
    })
}

/// Whether the direction from `at` to `point` is that to `from`, or comes after it and before that to `to`.
fn wedge_holds(at: Xy, [from, to]: [Xy; 2], point: Xy) -> bool {
    let after_from = orient(at, from, point);
    let before_to = orient(at, point, to);
    let is_along_from = after_from == 0.0 && (from < at) == (point < at);
    is_along_from
        || if orient(at, from, to) > 0.0 {
            after_from > 0.0 && before_to > 0.0
        } else {
            after_from > 0.0 || before_to > 0.0
        }
}

fn surrounds_a_ring(feature: &Shape, bounds: &Rect, overlay: &Indexed) -> bool {
    let mut index = None;
    overlay.any_path(bounds, |ring| {
        bounds.covers(overlay.path_bounds(ring))
            && index.get_or_insert_with(|| Indexed::of(feature)).locate(overlay.shape.path(ring)[0]) == Location::Inside
    })
}

/// Whether a shape has any point in a box.
pub fn meets_box(shape: &Shape, rect: &Rect) -> bool {
    let bounds = shape.bounds();
    bounds.meets(rect)
        && (rect.covers(&bounds)
            || relate(shape, &bounds, &Indexed::owning(Shape::quadrilateral(rect.corners()))) != Relation::Outside)
}
