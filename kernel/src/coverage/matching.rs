//! Matching edges: giving neighbours the same vertices where they differ by no more than a small tolerance.
//!
//! It takes valid shapes. A vertex of an unmatched edge moves onto a lesser one of other features that is within the tolerance,
//! and an unmatched edge gains the vertices of others that it passes. A line gains the ends of the lines that stop on it.
//! Overlaps and wider gaps stay. So does all that is near a sliver, which its neighbours would otherwise reach across.
//! The rule looks only at what is within three tolerances of a shape, so tiles of a layer agree.

use std::cell::LazyCell;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::boundary::{Run, unmatched};
use crate::tolerances::NEAR_MISS_LENGTH;
use crate::{Kind, PackedIndex, Rect, Shape, Xy, measure, segment, valid};

/// Two polygons whose sides run along each other without touching.
#[derive(Clone, Copy, Debug)]
pub struct NearMiss {
    pub shapes: [usize; 2],
    pub place: Xy,
    /// The greatest distance between them there.
    pub width: f64,
}

/// An unmatched edge of a polygon, or any edge of a line.
#[derive(Clone, Copy)]
struct LooseEdge {
    shape: usize,
    ends: [Xy; 2],
}

/// Edges, in a tree of short runs.
struct EdgeTree<'a> {
    runs: Vec<(usize, &'a [Xy])>,
    index: PackedIndex,
}

impl<'a> EdgeTree<'a> {
    fn new(runs: &[Run<'a>]) -> Self {
        const RUN_EDGES: usize = 6;
        let pieces = |&Run { owner, path, .. }: &Run<'a>| segment::runs(path, RUN_EDGES).map(move |run| (owner, run));
        let runs: Vec<_> = runs.iter().flat_map(pieces).collect();
        Self { index: PackedIndex::new(&runs.iter().map(|run| Rect::around(run.1)).collect::<Vec<_>>()), runs }
    }

    /// Visits the edges that pass within `reach` of a point, with how far they are.
    #[inline]
    fn each_near(&self, point: Xy, reach: f64, mut visit: impl FnMut(LooseEdge, f64)) {
        let near = Rect::at(point).grown(reach);
        self.index.each(&near, |run| {
            let (shape, path) = self.runs[run];
            for &ends @ [a, b] in path.array_windows().filter(|&&[a, b]| Rect::spanning(a, b).meets(&near)) {
                let distance = segment::distance_squared_to_edge(a, b, point).sqrt();
                if distance <= reach {
                    visit(LooseEdge { shape, ends }, distance);
                }
            }
        });
    }
}

/// The rings of the polygons that are no wider than `tolerance` on average.
fn slivers<'a>(shapes: &[&'a Shape], tolerance: f64) -> Vec<Run<'a>> {
    let mut rings = Vec::new();
    for (owner, &shape) in shapes.iter().enumerate() {
        let is_thin =
            |&part: &usize| 2.0 * measure::part_area(shape, part) <= tolerance * measure::part_length(shape, part);
        for path_number in shape.parts_of(Kind::Polygon).filter(is_thin).flat_map(|part| shape.paths_of(part)) {
            rings.push(Run { owner, path_number, path: shape.path(path_number), has_land_on_left: false });
        }
    }
    rings
}

type Key = [u64; 2];

/// The edits that match the edges of some shapes.
#[derive(Default)]
pub struct EdgeMatching {
    /// Where each vertex of a polygon goes.
    moves: HashMap<Key, Xy>,
    /// The vertices that each edge gains, by its shape and its ends.
    gains: HashMap<(usize, [Key; 2]), Vec<Xy>>,
    /// The widest of the sides that nearly match, for each pair of shapes.
    pub near_misses: Vec<NearMiss>,
}

impl EdgeMatching {
    /// Sides that are farther apart than `tolerance` and within `near` are near misses.
    pub fn of(shapes: &[&Shape], tolerance: f64, near: f64) -> Self {
        let mut this = Self::default();
        if shapes.iter().any(|shape| shape.has(Kind::Polygon)) {
            let runs = unmatched(shapes, Kind::Polygon);
            let tree = EdgeTree::new(&runs);
            let slivers = LazyCell::new(|| EdgeTree::new(&slivers(shapes, tolerance)));
            let is_by_a_sliver = |point| {
                let mut is_near = false;
                slivers.each_near(point, tolerance, |_, _| is_near = true);
                is_near
            };
            runs.iter().for_each(|run| this.match_run(run, &tree, is_by_a_sliver, tolerance, near.max(tolerance)));
        }
        let lines_of = |owner: usize| {
            let shape = shapes[owner];
            shape.parts_of(Kind::Line).map(move |part| Run {
                owner,
                path_number: part,
                path: shape.outline(part),
                has_land_on_left: false,
            })
        };
        let lines: Vec<Run> = (0..shapes.len()).flat_map(lines_of).collect();
        let tree = EdgeTree::new(&lines);
        let mut ends: Vec<Key> =
            lines.iter().flat_map(|line| [line.path[0], line.path[line.path.len() - 1]]).map(segment::bits).collect();
        ends.sort_unstable();
        ends.dedup();
        for end in ends.into_iter().map(|end| end.map(f64::from_bits)) {
            tree.each_near(end, tolerance, |edge, _| this.gain(edge, end, 0.0));
        }
        this
    }

    fn match_run(
        &mut self,
        run: &Run,
        tree: &EdgeTree,
        is_by_a_sliver: impl Fn(Xy) -> bool,
        tolerance: f64,
        near: f64,
    ) {
        // The stretch so far that has kept near one other shape, and how long it is.
        let mut stretch: Option<(NearMiss, f64)> = None;
        let mut before = run.path[0];
        for &point in run.path {
            let mut edges = SmallVec::<[(LooseEdge, f64); 8]>::new();
            tree.each_near(point, near, |edge, distance| edges.push((edge, distance)));
            let others = || edges.iter().filter(|(edge, _)| edge.shape != run.owner);
            if others().any(|(edge, distance)| *distance <= tolerance && !edge.ends.contains(&point))
                && !is_by_a_sliver(point)
            {
                self.match_vertex(
                    point,
                    edges.iter().filter(|(_, distance)| *distance <= 2.0 * tolerance).map(|(edge, _)| *edge).collect(),
                    tolerance,
                );
            }
            let nearest = others().min_by(|a, b| a.1.total_cmp(&b.1));
            let step = segment::distance(std::mem::replace(&mut before, point), point);
            let new = nearest.map(|&(edge, width)| NearMiss { shapes: [run.owner, edge.shape], place: point, width });
            stretch = match (stretch, new) {
                (Some((known, length)), Some(new)) if known.shapes == new.shapes => {
                    Some((if new.width > known.width { new } else { known }, length + step))
                }
                (ended, new) => {
                    self.note(ended, tolerance);
                    new.map(|new| (new, 0.0))
                }
            };
        }
        self.note(stretch, tolerance);
    }

    fn note(&mut self, stretch: Option<(NearMiss, f64)>, tolerance: f64) {
        self.near_misses.extend(
            stretch
                .filter(|(miss, length)| miss.width > tolerance && *length >= NEAR_MISS_LENGTH * miss.width)
                .map(|it| it.0),
        );
    }

    /// `edges` are all that pass near the vertex, its own among them.
    fn match_vertex(&mut self, point: Xy, edges: Vec<LooseEdge>, tolerance: f64) {
        let edges = &edges;
        let owners_of =
            |vertex: Xy| edges.iter().filter(move |edge| edge.ends.contains(&vertex)).map(|edge| edge.shape);
        let is_foreign = |shape: usize| owners_of(point).all(|owner| owner != shape);
        let twins = edges
            .iter()
            .flat_map(|edge| edge.ends)
            .filter(|&end| segment::distance(end, point) <= tolerance && owners_of(end).all(is_foreign));
        if let Some(least) = twins.min_by(segment::compare).filter(|&least| least < point) {
            self.moves.insert(segment::bits(point), least);
        }
        for &edge in edges.iter().filter(|edge| is_foreign(edge.shape)) {
            if segment::distance_squared_to_edge(edge.ends[0], edge.ends[1], point) <= tolerance * tolerance {
                self.gain(edge, point, tolerance);
            }
        }
    }

    /// Leads an edge through a point that is beside it, and farther than `clear` from its ends.
    fn gain(&mut self, edge: LooseEdge, point: Xy, clear: f64) {
        if edge.ends.iter().all(|&end| segment::distance(end, point) > clear) {
            let fraction = segment::nearest_fraction(edge.ends[0], edge.ends[1], point);
            if 0.0 < fraction && fraction < 1.0 {
                self.gains.entry((edge.shape, edge.ends.map(segment::bits))).or_default().push(point);
            }
        }
    }

    /// The shape at that `place` with its edges matched. `None` if it does not change, or would not be valid.
    pub fn matched(&self, place: usize, shape: &Shape) -> Option<Shape> {
        if self.moves.is_empty() && self.gains.is_empty() {
            return None;
        }
        let mut has_changed = false;
        let matched = shape.rebuilt(|path, kind, out| {
            let moved = |point: Xy| {
                self.moves.get(&segment::bits(point)).copied().filter(|_| kind == Kind::Polygon).unwrap_or(point)
            };
            let mut push = |point: Xy, zm| {
                if out.open_path().last() != Some(&point) {
                    out.push(point, zm);
                }
            };
            for vertex in shape.vertices_of(path) {
                let from = shape.xy[vertex];
                has_changed |= moved(from) != from;
                push(moved(from), shape.zm_at(vertex));
                let Some(&to) = shape.xy.get(vertex + 1).filter(|_| vertex + 1 < shape.vertices_of(path).end) else {
                    continue;
                };
                let gained = self.gains.get(&(place, [from, to].map(segment::bits))).into_iter().flatten();
                let mut gained: Vec<(f64, Xy)> =
                    gained.map(|&point| (segment::nearest_fraction(from, to, moved(point)), moved(point))).collect();
                gained.sort_by(|a, b| a.0.total_cmp(&b.0));
                has_changed |= !gained.is_empty();
                gained.into_iter().for_each(|(fraction, point)| push(point, shape.zm_along(vertex, fraction)));
            }
        });
        (has_changed && matches!(valid::problem(&matched), Ok(None))).then_some(matched)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, shape};

    fn matched<const N: usize>(wkts: [&str; N]) -> [Shape; N] {
        let shapes = wkts.map(shape);
        let matching = EdgeMatching::of(&shapes.each_ref(), 0.01, 0.01);
        std::array::from_fn(|place| matching.matched(place, &shapes[place]).unwrap_or(shapes[place].clone()))
    }

    #[test]
    fn corners_meet_and_an_edge_gains_the_vertex_that_it_passes() {
        let [left, right] =
            matched(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))", "POLYGON ((4.001 0, 8 0, 8 4, 4 4, 4.002 2, 4.001 0))"]);
        assert_same(&left, "POLYGON ((0 0, 4 0, 4.002 2, 4 4, 0 4, 0 0))");
        assert_same(&right, "POLYGON ((4 0, 8 0, 8 4, 4 4, 4.002 2, 4 0))");
        let [road, _] = matched(["LINESTRING (0 0, 9 0)", "LINESTRING (3 0.001, 3 5)"]);
        assert_same(&road, "LINESTRING (0 0, 3 0.001, 9 0)");
    }

    #[test]
    fn no_neighbour_reaches_across_a_sliver() {
        let wkts = [
            "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))",
            "POLYGON ((4 0, 4.001 0, 4.002 4, 4 4, 4 0))",
            "POLYGON ((4.001 0, 8 0, 8 4, 4.002 4, 4.001 0))",
        ];
        matched(wkts).iter().zip(wkts).for_each(|(after, before)| assert_same(after, before));
    }

    #[test]
    fn only_a_long_narrow_gap_is_a_near_miss() {
        let misses = |other: &str| {
            EdgeMatching::of(&[&shape("POLYGON ((0 0, 90 0, 90 90, 0 90, 0 0))"), &shape(other)], 0.001, 1.0)
                .near_misses
        };
        assert_eq!(misses("POLYGON ((90.25 0, 99 0, 99 90, 90.25 90, 90.25 0))")[0].width, 0.25);
        assert!(misses("POLYGON ((90.25 0, 99 0, 99 9, 90.25 9, 90.25 0))").is_empty());
    }
}
