//! Polygon overlay by Weiler and Atherton's method, for the usual case in which two boundaries only cross. The result
//! is runs of their own vertices, joined at the crossings. It is validated, and where the boundaries touch or nearly do
//! there is none, so that the caller takes a slower way.

use std::ops::Range;

use smallvec::SmallVec;

use super::Keep;
use super::crossing::clean_crossing;
use crate::segment::{self, Meeting};
use crate::{Edge, Indexed, Kind, Location, Rect, Shape, Xy, box_edge, valid, winding};

/// Indices into the arrays that hold something for each of the two shapes.
const FEATURE: usize = 0;
const OVERLAY: usize = 1;

/// Most pieces have no more vertices than this, and no more crossings than `Few` holds in place.
const FEW_VERTICES: usize = 24;
type Few<T> = SmallVec<[T; 4]>;

/// An edge, by its ring and its first vertex.
#[derive(Clone, Copy)]
struct Place {
    ring: usize,
    vertex: usize,
    /// Whether the ring, as it is stored, goes into the other shape here.
    enters: bool,
    has_interior_on_left: bool,
}

struct Crossing {
    xy: Xy,
    on: [Place; 2],
}

impl Crossing {
    /// Of an edge of the feature and one of the overlay, as if both had their interior on the left. `None` unless it is clean.
    #[inline]
    fn of(ours: Edge, theirs: Edge) -> Option<Self> {
        let goes_left = segment::orient(theirs.a, theirs.b, ours.b) > 0.0;
        let place =
            |edge: Edge, enters| Place { ring: edge.path, vertex: edge.vertex, enters, has_interior_on_left: true };
        let xy = clean_crossing([ours.a, ours.b], [theirs.a, theirs.b])?;
        Some(Self { xy, on: [place(ours, goes_left), place(theirs, !goes_left)] })
    }
}

/// A stretch of one shape's ring that stays, from one crossing to the next.
#[derive(Clone, Copy)]
struct Chain {
    side: usize,
    /// The crossing at which it ends.
    to: usize,
    /// Whether it runs in the order of the ring's vertices, and whether it passes the ring's start.
    is_forward: bool,
    wraps: bool,
}

/// The flat polygons of `feature` on one side of `overlay`, valid. `None` if the boundaries touch, or come so near that
/// rounding tangles the result.
pub fn clip(feature: &Indexed, overlay: &Indexed, keep: Keep) -> Option<Shape> {
    join_at(crossings(feature, overlay)?, feature, overlay, keep)
}

/// [`clip`] to the inside, for two single rings that meet only where those pairs of their `edges` cross.
pub fn intersect_rings(feature: &Indexed, overlay: &Indexed, edges: impl Iterator<Item = [usize; 2]>) -> Option<Shape> {
    let edge = |rings: &Indexed, vertex: usize| Edge {
        path: 0,
        vertex,
        a: rings.shape.xy[vertex],
        b: rings.shape.xy[vertex + 1],
    };
    let crossings = edges.map(|[own, other]| Crossing::of(edge(feature, own), edge(overlay, other)));
    join_at(crossings.collect::<Option<_>>()?, feature, overlay, Keep::Inside)
}

fn join_at(mut crossings: Few<Crossing>, feature: &Indexed, overlay: &Indexed, keep: Keep) -> Option<Shape> {
    allow_for_windings(&mut crossings, feature, overlay);
    let tracer = Tracer { shapes: [feature, overlay], keep, crossings };
    let mut rings = Shape::default();
    rings.xy.reserve(FEW_VERTICES);
    tracer.trace(&mut rings)?;
    if tracer.crossings.is_empty() || feature.shape.paths().len() + overlay.shape.paths().len() > 2 {
        tracer.add_uncrossed(&mut rings);
    }
    let count = rings.paths().len();
    let mut pieces = Shape::default();
    if count == 1 && winding::is_counter_clockwise(&rings.xy) {
        pieces = rings;
        pieces.end_part(Kind::Polygon);
    } else {
        box_edge::assemble(&rings, &mut pieces);
    }
    let is_sound =
        pieces.paths().len() == count && valid::malformation(&pieces).is_none() && valid::is_plainly_valid(&pieces);
    is_sound.then_some(pieces)
}

/// `None` unless the boundaries only cross, and cleanly.
fn crossings(feature: &Indexed, overlay: &Indexed) -> Option<Few<Crossing>> {
    let mut found = Few::new();
    for (ring, vertices) in stretches_near(feature, overlay.bounds()) {
        let (first, path) = (vertices.start, &feature.shape.xy[vertices]);
        let is_hard = overlay.any_meeting(path, |number, edge, meeting| {
            let ours = Edge { path: ring, vertex: first + number, a: path[number], b: path[number + 1] };
            let crossing = (meeting == Meeting::Cross).then(|| Crossing::of(ours, edge)).flatten();
            crossing.map(|crossing| found.push(crossing)).is_none()
        });
        if is_hard {
            return None;
        }
    }
    Some(found)
}

/// Runs of the vertices of each ring, which together have every edge that meets a box. Only a long ring that reaches far from it
/// is worth a search.
fn stretches_near(feature: &Indexed, near: &Rect) -> Few<(usize, Range<usize>)> {
    const LONG: usize = 32;
    let mut stretches = Few::<(usize, Range<usize>)>::new();
    for ring in feature.shape.paths() {
        let vertices = feature.shape.vertices_of(ring);
        if vertices.len() <= LONG || feature.path_bounds(ring).longest_side() < 2.0 * near.longest_side() {
            stretches.push((ring, vertices));
            continue;
        }
        feature.each_edge_of(ring, near, |edge| match stretches.last_mut() {
            Some((_, last)) if last.end == edge.vertex + 1 => last.end += 1,
            _ => stretches.push((ring, edge.vertex..edge.vertex + 2)),
        });
    }
    stretches
}

/// Corrects the `crossings` of the rings that have their interior on the right.
fn allow_for_windings(crossings: &mut [Crossing], feature: &Indexed, overlay: &Indexed) {
    for (side, other) in [(FEATURE, overlay), (OVERLAY, feature)] {
        let mut rings: Few<usize> = crossings.iter().map(|crossing| crossing.on[1 - side].ring).collect();
        rings.sort_unstable();
        rings.dedup();
        rings.retain(|ring| !other.has_interior_on_left(*ring));
        for crossing in crossings.iter_mut().filter(|crossing| rings.binary_search(&crossing.on[1 - side].ring).is_ok())
        {
            crossing.on[1 - side].has_interior_on_left = false;
            crossing.on[side].enters ^= true;
        }
    }
}

struct Tracer<'a> {
    shapes: [&'a Indexed<'a>; 2],
    keep: Keep,
    crossings: Few<Crossing>,
}

impl Tracer<'_> {
    /// Whether what stays of one shape's boundary is inside the other.
    fn stays_inside(&self, side: usize) -> bool {
        side == OVERLAY || self.keep == Keep::Inside
    }

    /// Whether the order of a ring's vertices has the result on its left.
    fn is_forward(&self, side: usize, place: Place) -> bool {
        place.has_interior_on_left == (side == FEATURE || self.keep == Keep::Inside)
    }

    /// The chain that starts at each crossing. `None` if rounding has put crossings out of turn.
    fn chains(&self) -> Option<Few<Option<Chain>>> {
        let mut chains = Few::from_elem(None, self.crossings.len());
        for side in [FEATURE, OVERLAY] {
            let place = |number: usize| self.crossings[number].on[side];
            let xy = &self.shapes[side].shape.xy;
            let progress =
                |number: usize| segment::distance_squared(xy[place(number).vertex], self.crossings[number].xy);
            let mut order: Few<usize> = (0..self.crossings.len()).collect();
            order.sort_unstable_by(|&a, &b| {
                place(a).vertex.cmp(&place(b).vertex).then_with(|| progress(a).total_cmp(&progress(b)))
            });
            for on_ring in order.chunk_by(|&a, &b| place(a).ring == place(b).ring) {
                if !self.is_in_turn(side, on_ring) {
                    return None;
                }
                let is_forward = self.is_forward(side, place(on_ring[0]));
                for (at, &first) in on_ring.iter().enumerate() {
                    let second = on_ring[(at + 1) % on_ring.len()];
                    if place(first).enters == place(second).enters {
                        return None;
                    }
                    if place(first).enters == self.stays_inside(side) {
                        let (from, to) = if is_forward { (first, second) } else { (second, first) };
                        chains[from] = Some(Chain { side, to, is_forward, wraps: at + 1 == on_ring.len() });
                    }
                }
            }
        }
        Some(chains)
    }

    /// Whether the order of the crossings `on_ring` can be trusted. Rounding can swap two on one edge, as where it crosses a
    /// hairline. If it swaps every pair, they still take turns, and the ring would be kept just where it should not.
    fn is_in_turn(&self, side: usize, on_ring: &[usize]) -> bool {
        let place = |number: usize| self.crossings[number].on[side];
        let mut on_edges = on_ring.chunk_by(|&a, &b| place(a).vertex == place(b).vertex);
        let first = place(on_ring[0]);
        let starts_outside =
            || self.shapes[1 - side].locate(self.shapes[side].shape.xy[first.vertex]) == Location::Outside;
        let are_apart = |pair: &[usize]| {
            let [a, b] = [pair[0], pair[1]].map(|number| self.crossings[number].xy);
            segment::distance(a, b) > Rect::spanning(a, b).hairline()
        };
        on_edges.clone().all(|on_edge| on_edge.windows(2).all(are_apart))
            && (on_edges.any(|on_edge| on_edge.len() % 2 == 1) || first.enters == starts_outside())
    }

    /// Adds the rings that pass through crossings, with the result on their left.
    fn trace(&self, rings: &mut Shape) -> Option<()> {
        let mut chains = self.chains()?;
        for start in 0..chains.len() {
            let mut at = start;
            while let Some(chain) = chains[at].take() {
                self.copy(at, chain, rings);
                at = chain.to;
            }
            if at != start {
                return None;
            }
            if !rings.open_path().is_empty() {
                push_distinct(rings, [&self.crossings[start].xy]);
                rings.end_path();
            }
        }
        Some(())
    }

    /// Adds the crossing `from`, and the vertices of its chain.
    fn copy(&self, from: usize, Chain { side, to, is_forward, wraps }: Chain, rings: &mut Shape) {
        let shape = &self.shapes[side].shape;
        let [first, second] = if is_forward { [from, to] } else { [to, from] }.map(|at| self.crossings[at].on[side]);
        let ring = shape.vertices_of(first.ring);
        let (head, tail) = if wraps {
            (&shape.xy[first.vertex + 1..ring.end], &shape.xy[ring.start..=second.vertex])
        } else {
            (&shape.xy[first.vertex + 1..second.vertex + 1], &[][..])
        };
        push_distinct(rings, [&self.crossings[from].xy]);
        if is_forward {
            push_distinct(rings, head.iter().chain(tail));
        } else {
            push_distinct(rings, head.iter().chain(tail).rev());
        }
    }

    /// Adds the rings that stay whole.
    fn add_uncrossed(&self, rings: &mut Shape) {
        let near = self.shapes[FEATURE].bounds();
        for side in [FEATURE, OVERLAY] {
            let polygons = self.shapes[side];
            let mut crossed: Vec<usize> = self.crossings.iter().map(|crossing| crossing.on[side].ring).collect();
            crossed.sort_unstable();
            for ring in polygons.paths_near(near) {
                let path = polygons.shape.path(ring);
                if !near.covers(polygons.path_bounds(ring))
                    || crossed.binary_search(&ring).is_ok()
                    || (self.shapes[1 - side].locate(path[0]) == Location::Inside) != self.stays_inside(side)
                {
                    continue;
                }
                let is_shell = polygons.is_hole(ring) != (side == FEATURE || self.keep == Keep::Inside);
                if winding::turns_left(path) == is_shell {
                    push_distinct(rings, path);
                } else {
                    push_distinct(rings, path.iter().rev());
                }
                rings.end_path();
            }
        }
    }
}

/// Adds vertices to the open path, without repeats.
fn push_distinct<'a>(rings: &mut Shape, vertices: impl IntoIterator<Item = &'a Xy>) {
    let mut last = rings.open_path().last().copied();
    rings.xy.extend(vertices.into_iter().copied().filter(|&vertex| last.replace(vertex) != Some(vertex)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, indexed, without_geos};

    const FRAME: &str = "POLYGON ((0 0, 0 8, 8 8, 8 0, 0 0), (2 2, 2 4, 4 4, 4 2, 2 2), (6 1, 7 1, 7 2, 6 1))";

    fn clipped(overlay: &str, keep: Keep) -> Option<Shape> {
        without_geos(|| clip(&indexed(FRAME), &indexed(overlay), keep))
    }

    #[test]
    fn crossed_rings_are_joined_and_others_stay_whole() {
        let overlay = "MULTIPOLYGON (((3 -1, 9 -1, 9 3, 3 3, 3 -1)), ((1 6, 2 6, 1 7, 1 6)))";
        assert_same(
            &clipped(overlay, Keep::Inside).unwrap(),
            "MULTIPOLYGON (((3 0, 8 0, 8 3, 4 3, 4 2, 3 2, 3 0), (6 1, 7 1, 7 2, 6 1)), ((1 6, 2 6, 1 7, 1 6)))",
        );
        assert_same(
            &clipped(overlay, Keep::Outside).unwrap(),
            "POLYGON ((0 0, 3 0, 3 2, 2 2, 2 4, 4 4, 4 3, 8 3, 8 8, 0 8, 0 0), (1 6, 2 6, 1 7, 1 6))",
        );
    }

    #[test]
    fn boundaries_that_touch_are_left_to_others() {
        assert_eq!(clipped("POLYGON ((8 4, 9 5, 9 3, 8 4))", Keep::Inside), None);
    }
}
