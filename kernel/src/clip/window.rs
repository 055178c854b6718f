//! Windows: a large polygon cut down to a feature's surroundings.
//!
//! Every edge that comes near the feature is kept whole, so GEOS computes the same crossings,
//! bit for bit, as it would against the whole polygon.

use crate::box_edge::{self, ChainLinker, Leg};
use crate::{GeometryError, Indexed, Kind, Location, Rect, Shape, Xy, segment, valid};

/// A shape that equals `overlay` everywhere within `near`, and is valid.
///
/// `paths` are the rings to draw on, ascending: those whose box meets `near`, less any that the caller
/// deals with itself.
pub fn window(overlay: &Indexed, near: &Rect, paths: &[usize]) -> Result<Shape, GeometryError> {
    let frame = frame(overlay, near, paths);
    let mut out = Shape::default();
    for rings in paths.chunk_by(|&a, &b| overlay.part_of(a) == overlay.part_of(b)) {
        let cut = if frame.covers(overlay.path_bounds(rings[0])) { None } else { cut_to_frame(overlay, rings, &frame) };
        match cut {
            Some(cut) if is_faithful(&cut, overlay, rings, near)? => {
                for part in cut.parts().filter(|&part| cut.part_bounds(part).meets(near)) {
                    out.append_part(&cut, part);
                }
            }
            _ => {
                for &ring in rings {
                    out.push_path(overlay.shape.path(ring));
                }
                out.end_part(Kind::Polygon);
            }
        }
    }
    Ok(out)
}

/// A box around `near` and every edge that comes near it, with a margin.
fn frame(overlay: &Indexed, near: &Rect, paths: &[usize]) -> Rect {
    let mut frame = *near;
    for &path in paths {
        overlay.each_edge_of(path, near, |edge| frame = frame.union(&Rect::spanning(edge.a, edge.b)));
    }
    // An odd fraction, so that the edge of the box misses the round numbers on which vertices gather.
    frame.grown(0.003_141 * frame.longest_side() + 1024.0 * frame.rounding())
}

fn holds(overlay: &Indexed, rings: &[usize], point: Xy) -> bool {
    rings.iter().all(|&ring| {
        let inside = overlay.path_bounds(ring).holds(point) && overlay.locate_in_ring(ring, point) == Location::Inside;
        inside != overlay.is_hole(ring)
    })
}

/// Rounding on the edge of the box can swap two chains, which makes the cut invalid or turns it inside out.
fn is_faithful(cut: &Shape, overlay: &Indexed, rings: &[usize], near: &Rect) -> Result<bool, GeometryError> {
    if valid::malformation(cut).is_some() {
        return Ok(false);
    }
    let index = Indexed::of(cut);
    let agrees = |point| match index.locate(point) {
        Location::Boundary => true,
        place => (place == Location::Inside) == holds(overlay, rings, point),
    };
    Ok(near.corners().into_iter().all(agrees) && valid::polygon_problem(&index)?.is_none())
}

/// One polygon, given by its shell and some holes, within `frame`.
fn cut_to_frame(overlay: &Indexed, rings: &[usize], frame: &Rect) -> Option<Shape> {
    let mut chains = Shape::default();
    let mut closed = Shape::default();
    let mut frame_is_inside = true;
    for &ring in rings {
        let forward = overlay.has_interior_on_left(ring);
        let bounds = overlay.path_bounds(ring);
        let (target, found) = if frame.strictly_holds(bounds.min) && frame.strictly_holds(bounds.max) {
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
    let mut linker = ChainLinker::default();
    for chain in chains.paths().map(|chain| chains.path(chain)) {
        linker.add(frame, *chain.first_chunk()?, *chain.last_chunk()?);
    }
    let corners = frame.corners();
    let traced = linker.trace(|leg| match leg {
        Leg::Chain(chain) => closed.xy.extend_from_slice(chains.path(chain)),
        Leg::BoxEdge(from, to) => {
            closed.xy.extend(box_edge::corners_between(from, to).map(|corner| corners[corner % 4]))
        }
        Leg::Close => closed.push_path(&[closed.open_path()[0]]),
    });
    if chains.xy.is_empty() && frame_is_inside {
        closed.push_path(&Shape::quadrilateral(corners).xy);
    }
    let mut out = Shape::default();
    box_edge::assemble(&closed, &mut out);
    traced.then_some(out)
}

/// The stretches of a ring that pass through `frame`, each from side to side.
fn chains_of(overlay: &Indexed, ring: usize, frame: &Rect) -> Vec<Vec<Xy>> {
    let mut chains: Vec<Vec<Xy>> = Vec::new();
    overlay.each_edge_of(ring, frame, |edge| {
        let Some((from, to)) = segment::clip_edge(edge.a, edge.b, frame) else { return };
        match chains.last_mut() {
            Some(chain) if frame.strictly_holds(edge.a) => chain.push(to),
            _ => chains.push(vec![from, to]),
        }
    });
    // A ring that starts inside the frame has its first chain in two halves.
    if chains.len() > 1 && frame.strictly_holds(chains[0][0]) {
        let head = chains.swap_remove(0);
        chains[0].extend_from_slice(&head[1..]);
    }
    chains
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::densify::densify;
    use crate::testing::{assert_same, indexed, shape, without_geos};

    /// A square whose sides have a vertex at every whole number.
    fn dense_square() -> Indexed<'static> {
        let square = shape("POLYGON ((0 0, 100 0, 100 100, 0 100, 0 0))");
        Indexed::owning(densify(&square, 1.0, &square.bounds().grown(1.0)))
    }

    fn window_of(overlay: &Indexed, sides: [f64; 4]) -> Shape {
        let near = Rect::from_sides(sides);
        without_geos(|| window(overlay, &near, &overlay.paths_near(&near)).unwrap())
    }

    #[test]
    fn a_window_keeps_near_edges_whole_and_drops_the_rest() {
        let cut = window_of(&dense_square(), [50.2, -0.5, 50.8, 0.5]);
        let [left, _, right, top] = cut.bounds().sides();
        assert!(left > 49.9 && right < 51.1 && top < 0.6, "the overlay was not cut down");
        assert_same(
            &cut,
            &format!("POLYGON (({left} 0, 50 0, 51 0, {right} 0, {right} {top}, {left} {top}, {left} 0))"),
        );
    }

    #[test]
    fn a_window_that_no_edge_meets_is_full_or_empty() {
        let inside = window_of(&dense_square(), [40.0, 40.0, 41.0, 41.0]);
        assert_eq!(inside.xy, Shape::quadrilateral(inside.bounds().corners()).xy);
        assert!(inside.bounds().covers(&Rect::from_sides([40.0, 40.0, 41.0, 41.0])));
        let frame = indexed("POLYGON ((0 0, 99 0, 99 99, 0 99, 0 0), (9 9, 9 90, 90 90, 90 9, 9 9))");
        assert!(window_of(&frame, [40.0, 40.0, 41.0, 41.0]).is_empty());
    }
}
