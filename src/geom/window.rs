//! Windows: a large polygon cut down to a feature's surroundings.
//!
//! Every edge that comes near the feature is kept whole, so GEOS computes the same crossings,
//! bit for bit, as it would against the whole polygon.

use super::rim::{self, Leg, Stitcher};
use super::segment;
use super::{Fault, Indexed, Kind, Place, Rect, Shape, Xy, valid};

/// A shape that equals `overlay` everywhere within `near`, and is valid.
///
/// `paths` are the rings to draw on, ascending: those whose box meets `near`, less any that the caller
/// deals with itself.
pub fn window(overlay: &Indexed, near: &Rect, paths: &[usize]) -> Result<Shape, Fault> {
    let frame = frame(overlay, near, paths);
    let mut out = Shape::default();
    for rings in paths.chunk_by(|&a, &b| overlay.part_of(a) == overlay.part_of(b)) {
        let cut = if frame.covers(overlay.path_bounds(rings[0])) { None } else { cut_to_frame(overlay, rings, &frame) };
        match cut {
            Some(cut) if is_faithful(&cut, overlay, rings, near)? => {
                cut.parts()
                    .filter(|&part| cut.part_bounds(part).meets(near))
                    .for_each(|part| out.append_part(&cut, part));
            }
            _ => {
                rings.iter().for_each(|&ring| out.push_path(overlay.shape.path(ring)));
                out.end_part(Kind::Polygon);
            }
        }
    }
    Ok(out)
}

/// A box around `near` and every edge that comes near it, with a margin.
pub fn frame(overlay: &Indexed, near: &Rect, paths: &[usize]) -> Rect {
    let mut frame = *near;
    for &path in paths {
        overlay.each_edge_of(path, near, |edge| frame = frame.union(&Rect::spanning(edge.a, edge.b)));
    }
    // An odd fraction, so that the rim misses the round numbers on which vertices gather.
    frame.grown(0.003_141 * frame.longest_side() + 1024.0 * frame.rounding())
}

fn holds(overlay: &Indexed, rings: &[usize], point: Xy) -> bool {
    rings.iter().all(|&ring| {
        let inside = overlay.path_bounds(ring).holds(point) && overlay.locate_in_ring(ring, point) == Place::Inside;
        inside != overlay.is_hole(ring)
    })
}

/// Rounding on the rim can swap two chains, which makes the cut invalid or turns it inside out.
fn is_faithful(cut: &Shape, overlay: &Indexed, rings: &[usize], near: &Rect) -> Result<bool, Fault> {
    if valid::malformation(cut).is_some() {
        return Ok(false);
    }
    let index = Indexed::of(cut);
    let agrees = |point| match index.locate(point) {
        Place::Boundary => true,
        place => (place == Place::Inside) == holds(overlay, rings, point),
    };
    Ok(near.corners().into_iter().all(agrees) && valid::polygon_problem(&index)?.is_none())
}

/// One polygon, given by its shell and some holes, within `frame`.
fn cut_to_frame(overlay: &Indexed, rings: &[usize], frame: &Rect) -> Option<Shape> {
    let (mut chains, mut closed) = (Shape::default(), Shape::default());
    let mut frame_is_inside = true;
    for &ring in rings {
        let forward = overlay.is_counter_clockwise(ring) != overlay.is_hole(ring);
        let bounds = overlay.path_bounds(ring);
        let (target, found) = if strictly_holds(frame, bounds.min) && strictly_holds(frame, bounds.max) {
            (&mut closed, vec![overlay.shape.path(ring).to_vec()])
        } else {
            frame_is_inside &= holds(overlay, &[ring], frame.centre());
            (&mut chains, chains_of(overlay, ring, frame))
        };
        for mut path in found {
            if !forward {
                path.reverse();
            }
            target.push_path(&path);
        }
    }
    let mut stitcher = Stitcher::default();
    for chain in chains.paths().map(|chain| chains.path(chain)) {
        stitcher.add(frame, *chain.first_chunk()?, *chain.last_chunk()?);
    }
    let corners = frame.corners();
    let traced = stitcher.trace(|leg| match leg {
        Leg::Chain(chain) => closed.xy.extend_from_slice(chains.path(chain)),
        Leg::Rim(from, to) => closed.xy.extend(rim::corners_between(from, to).map(|corner| corners[corner % 4])),
        Leg::Close => closed.push_path(&[closed.open_path()[0]]),
    });
    if chains.xy.is_empty() && frame_is_inside {
        closed.push_path(&Shape::quadrilateral(corners).xy);
    }
    let mut out = Shape::default();
    rim::assemble(&closed, &mut out);
    traced.then_some(out)
}

fn strictly_holds(frame: &Rect, [x, y]: Xy) -> bool {
    frame.min[0] < x && x < frame.max[0] && frame.min[1] < y && y < frame.max[1]
}

/// The stretches of a ring that pass through `frame`, each from rim to rim.
fn chains_of(overlay: &Indexed, ring: usize, frame: &Rect) -> Vec<Vec<Xy>> {
    let mut chains: Vec<Vec<Xy>> = Vec::new();
    overlay.each_edge_of(ring, frame, |edge| {
        let Some((from, to)) = clip_edge(edge.a, edge.b, frame) else { return };
        match chains.last_mut() {
            Some(chain) if strictly_holds(frame, edge.a) => chain.push(to),
            _ => chains.push(vec![from, to]),
        }
    });
    // A ring that starts inside the frame has its first chain in two halves.
    if chains.len() > 1 && strictly_holds(frame, chains[0][0]) {
        let head = chains.swap_remove(0);
        chains[0].extend_from_slice(&head[1..]);
    }
    chains
}

/// The stretch of an edge within `frame`. New ends lie exactly on the rim.
pub fn clip_edge(a: Xy, b: Xy, frame: &Rect) -> Option<(Xy, Xy)> {
    let (mut from, mut to) = ((0.0, a), (1.0, b));
    if a == b {
        return None;
    }
    for axis in 0..2 {
        if a[axis] == b[axis] {
            continue;
        }
        let on_side = |side: f64| {
            let t = (side - a[axis]) / (b[axis] - a[axis]);
            let mut point = frame.clamp(segment::along(a, b, t));
            point[axis] = side;
            (t, point)
        };
        let (enters, leaves) = segment::sorted(on_side(frame.min[axis]), on_side(frame.max[axis]));
        if enters.0 >= from.0 && !strictly_holds(frame, a) {
            from = enters;
        }
        if leaves.0 <= to.0 && !strictly_holds(frame, b) {
            to = leaves;
        }
    }
    (from.0 <= to.0 && from.1 != to.1 && frame.holds(from.1) && frame.holds(to.1)).then_some((from.1, to.1))
}
