//! Choosing the vertices that simplified shapes keep.
//!
//! Each chain between two nodes is reduced by Douglas and Peucker's rule. Then, in rounds, a shortcut is divided if a kept
//! vertex lies between it and the stretch that it replaces. Once none does, no two shortcuts cross (Saalfeld, 1999).
//! A chain is judged only by itself and by what was kept before the round, so all who share it choose alike.

use std::cell::OnceCell;
use std::hint::select_unpredictable;

use smallvec::{SmallVec, smallvec};

use super::chains::Chains;
use super::nodes::Nodes;
use super::shortcuts::Shortcuts;
use crate::bits::Bits;
use crate::segment::{self, Meeting};
use crate::{Indexed, Kind, PackedIndex, Rect, Scale, Shape, Tolerance, Xy};

/// Some shapes to simplify, and after them their neighbours.
#[derive(Clone, Copy)]
pub struct Simplifier<'a> {
    pub shapes: &'a [&'a Shape],
    pub own: usize,
    pub tolerance: Tolerance<'a>,
    /// Borders this near each other touch.
    pub touching: f64,
    /// Set if the shapes are in longitude and latitude.
    pub graticule: Option<Graticule>,
}

/// What longitudes and latitudes add to the rule. An edge may be drawn as a great arc, and the sides of the world are one place.
#[derive(Clone, Copy)]
pub struct Graticule {
    pub world: Rect,
    /// The length of a radian of a great circle, in the units of the tolerance.
    pub radius: f64,
}

impl Graticule {
    /// About how far the great arc between two positions gets from the straight edge. Over a quarter of the world, programs
    /// disagree on which way round an edge goes.
    #[inline]
    fn bulge(&self, a: Xy, b: Xy) -> f64 {
        /// For the terms that the parabola leaves out.
        const SPARE: f64 = 1.1;
        let radians = std::f64::consts::TAU / self.world.width();
        let [east, north] = segment::step(a, b).map(|angle| (angle * radians).abs());
        if east == 0.0 || east > std::f64::consts::FRAC_PI_2 {
            return if east == 0.0 { 0.0 } else { f64::INFINITY };
        }
        // An eighth of the square of its length, times its geodesic curvature.
        let at = |latitude: f64| {
            let (sin, cos) = (latitude * radians).sin_cos();
            let across = (cos * east).powi(2);
            sin.abs() * east * (across + 2.0 * north * north)
                / (across + north * north).sqrt().max(f64::MIN_POSITIVE)
                / 8.0
        };
        SPARE * self.radius * if north < 0.01 { at(a[1].abs().max(b[1].abs())) } else { at(a[1]).max(at(b[1])) }
    }

    /// Whether a border leaves the side of the world at a vertex. What lies across the antimeridian goes on from there.
    fn is_node(&self, shape: &Shape, vertex: usize, touching: f64) -> bool {
        let is_on_a_side = |at: usize| {
            [self.world.min[0], self.world.max[0]].iter().any(|side| (shape.xy[at][0] - side).abs() <= touching)
        };
        is_on_a_side(vertex) && {
            let path = shape.vertices_of(shape.path_of(vertex));
            let is_other = |at: &usize| shape.xy[*at] != shape.xy[vertex];
            let around = (vertex..path.end).chain(path.start..vertex);
            [around.clone().find(is_other), around.rev().find(is_other)]
                .into_iter()
                .flatten()
                .any(|at| !is_on_a_side(at))
        }
    }
}

/// A stretch of a chain that is yet to be judged.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    last: usize,
    /// How many of the splits that led to it were near an end.
    lopsided: u32,
}

impl Span {
    fn of(points: &[Xy]) -> Self {
        Self { first: 0, last: points.len() - 1, lopsided: 0 }
    }

    fn split(self, at: usize) -> [Self; 2] {
        let lopsided = self.lopsided + u32::from(8 * (at - self.first).min(self.last - at) < self.last - self.first);
        [Self { last: at, lopsided, ..self }, Self { first: at, lopsided, ..self }]
    }

    /// Whether it must be split in its middle half. On a spiral or a staircase the farthest vertex is always near an end, and
    /// the rule alone would take quadratic time.
    fn must_halve(self) -> bool {
        self.lopsided > 16 && self.last - self.first > 256
    }
}

/// A chain that has been ranked: the place of its last point, and where its ranks start and end.
#[derive(Clone, Copy)]
struct Ranked {
    last: u32,
    places: [u32; 2],
}

impl Simplifier<'_> {
    /// Passes on each own shape's vertices that may be kept, with the least tolerance at which each is not.
    /// Those for which that is within the tolerance are left out.
    pub fn rank(&self, keep: &mut dyn FnMut(usize, usize, f64)) {
        let nodes = Nodes::of(self.shapes, self.own);
        let neighbours = Neighbours { shapes: self.shapes, index: OnceCell::new() };
        let (mut chains, mut spans) = (Chains::default(), Vec::new());
        // A border is ranked once. What stays of each chain is listed, and found again by its second position.
        let (mut ranks, mut ranked) = (Vec::new(), vec![None::<Ranked>; nodes.count()]);
        for (number, shape) in self.shapes[..self.own].iter().enumerate() {
            let is_shared = |vertex| nodes.at(number, vertex).is_none_or(|position| position.is_shared);
            let pinned = neighbours.pinned(number, is_shared, self.touching);
            let is_node = |vertex| {
                nodes.at(number, vertex).is_some_and(|position| position.is_node)
                    | self.graticule.is_some_and(|graticule| graticule.is_node(shape, vertex, self.touching))
                    | (!pinned.is_empty() && pinned.binary_search(&segment::bits(shape.xy[vertex])).is_ok())
            };
            // A point or a vertical line has no chain.
            for part in shape.parts().filter(|&part| shape.only_place(part).is_some()) {
                shape.vertices_of(shape.paths_of(part).start).for_each(|vertex| keep(number, vertex, f64::INFINITY));
            }
            chains.each(shape, is_node, |chain| {
                let last = chain.points.len() - 1;
                let is_line = shape.kind(chain.part) == Kind::Line;
                let ends = if chain.is_reversed { [last, 0] } else { [0, last] };
                ends[..1 + usize::from(is_line)]
                    .iter()
                    .for_each(|&end| keep(number, chain.vertices[end], f64::INFINITY));
                if last < 2 {
                    return;
                }
                let known = &mut ranked[nodes.number_of(number, chain.vertices[1])];
                let own = known.filter(|known| known.last as usize == last).unwrap_or_else(|| {
                    let start = ranks.len() as u32;
                    self.rank_chain(chain.points, &mut spans, &mut ranks);
                    Ranked { last: last as u32, places: [start, ranks.len() as u32] }
                });
                *known = Some(own);
                for &(at, rank) in &ranks[own.places[0] as usize..own.places[1] as usize] {
                    keep(number, chain.vertices[at], rank);
                }
            });
        }
    }

    /// Adds to `ranks` the place and the rank of each inner point of a chain that stays. `spans` is an empty buffer.
    #[inline]
    fn rank_chain(&self, points: &[Xy], spans: &mut Vec<(Span, f64)>, ranks: &mut Vec<(usize, f64)>) {
        let scales = self.scales_along(points);
        spans.push((Span::of(points), f64::INFINITY));
        while let Some((span, outer)) = spans.pop() {
            let Some((at, offset)) = self.split_of(points, &scales, span) else { continue };
            let is_closed = points[span.first] == points[span.last];
            let rank = if is_closed { outer } else { offset.min(outer) };
            if rank > self.tolerance.distance {
                ranks.push((at, rank));
                spans.extend(span.split(at).map(|half| (half, rank)));
            }
        }
    }

    /// One round: the further vertices of the own shapes that must be kept, as `is_kept` stands.
    pub fn untangle(&self, is_kept: &impl Fn(usize, usize) -> bool) -> Vec<(usize, usize)> {
        let shortcuts = Shortcuts::of(self.shapes, self.own, is_kept);
        let (mut added, mut spans, mut chains) = (Vec::new(), Vec::new(), Chains::default());
        for number in shortcuts.doubtful_shapes() {
            chains.each(
                self.shapes[number],
                |vertex| is_kept(number, vertex),
                |chain| {
                    let whole = chain.points;
                    if whole.len() == 2 || (shortcuts.has_best_claim(whole) && !shortcuts.is_blocked(whole)) {
                        return;
                    }
                    let scales = self.scales_along(whole);
                    spans.push(Span::of(whole));
                    while let Some(span) = spans.pop() {
                        let stretch = &whole[span.first..=span.last];
                        let Some((at, offset)) = self.split_of(whole, &scales, span) else { continue };
                        if stretch.len() == whole.len()
                            || offset > self.tolerance.distance
                            || shortcuts.is_blocked(stretch)
                        {
                            added.push((number, chain.vertices[at]));
                            spans.extend(span.split(at));
                        }
                    }
                },
            );
        }
        added
    }

    /// The vertex at which to split a span, and how far from its course an edge between its ends could be drawn.
    #[inline]
    fn split_of(&self, points: &[Xy], scales: &[Scale], span: Span) -> Option<(usize, f64)> {
        let Span { first, last, .. } = span;
        let (at, offset) = farthest(points, scales, span, first + 1..last)?;
        let bulge = self.graticule.map_or(0.0, |graticule| graticule.bulge(points[first], points[last]));
        let quarter = (last - first) / 4;
        let at = match span.must_halve() {
            _ if bulge > offset => (first + last) / 2,
            true => farthest(points, scales, span, first + quarter..last - quarter)?.0,
            false => at,
        };
        Some((at, offset + bulge))
    }

    /// One for all `points`, or else one for each. That is the greatest along its two edges, which move with it: at a
    /// pole, a step east has no length.
    #[inline]
    fn scales_along(&self, points: &[Xy]) -> Scales {
        let Some(metric) = self.tolerance.metric.filter(|_| points.len() > 2) else { return smallvec![Scale::ONE] };
        if let Some(even) = metric.even_scale(&Rect::around(points)) {
            return smallvec![even];
        }
        let scale_at = |point: Xy| metric.scale_at(point).unwrap_or(Scale::ONE);
        let greater = |a: Scale, b: Scale| if b.area() > a.area() { b } else { a };
        let mut scales: Scales = smallvec![scale_at(points[0])];
        let mut last = scales[0];
        for (at, &[from, to]) in points.array_windows().enumerate() {
            let own = scale_at(to);
            let is_short = own.is_like(&last) && from[1] * to[1] > 0.0;
            let along =
                greater(greater(last, own), if is_short { own } else { scale_at(segment::along(from, to, 0.5)) });
            scales[at] = greater(scales[at], along);
            scales.push(along);
            last = own;
        }
        scales
    }
}

type Scales = SmallVec<[Scale; 1]>;

/// Of some `vertices` of a span, the one that is farthest from the edge between its ends, and how far. Of equals,
/// it is the most central.
#[inline]
fn farthest(
    points: &[Xy],
    scales: &[Scale],
    Span { first, last, .. }: Span,
    vertices: std::ops::Range<usize>,
) -> Option<(usize, f64)> {
    let mut best = (vertices.clone().next()?, 0);
    for at in vertices {
        let scale = scales.get(at).unwrap_or(&scales[0]);
        let local = |end: usize| scale.apply(segment::step(points[at], points[end]));
        // The bits of a square sort as it does, and integers are chosen between with no branch.
        let offset = segment::distance_squared_to_edge(local(first), local(last), [0.0; 2]).to_bits();
        best = select_unpredictable(offset + u64::from(2 * at <= first + last) > best.1, (at, offset), best);
    }
    Some((best.0, f64::from_bits(best.1).sqrt()))
}

/// The shapes' boxes and edges, indexed once that is needed.
struct Neighbours<'a> {
    shapes: &'a [&'a Shape],
    index: OnceCell<(PackedIndex, Vec<OnceCell<Indexed<'a>>>)>,
}

impl Neighbours<'_> {
    /// The ends, sorted, of a polygon's edges that touch or cross another's other than corner to corner. Without them,
    /// borders that nearly match would part.
    fn pinned(&self, number: usize, is_shared: impl Fn(usize) -> bool, touching: f64) -> Vec<[u64; 2]> {
        let (shape, mut pinned) = (self.shapes[number], Vec::new());
        let rings = shape.parts_of(Kind::Polygon).flat_map(|part| shape.paths_of(part));
        for ring in rings.filter(|&ring| !shape.vertices_of(ring).all(&is_shared)) {
            let (boxes, indexes) = self.index.get_or_init(|| {
                let boxes: Vec<Rect> = self.shapes.iter().map(|shape| shape.bounds()).collect();
                (PackedIndex::new(&boxes), boxes.iter().map(|_| OnceCell::new()).collect())
            });
            let vertices: Vec<usize> = shape.vertices_of(ring).collect();
            let is_own_edge =
                |from: usize| !is_shared(from) || !is_shared(from + 1) || from + 2 == shape.vertices_of(ring).end;
            for run in vertices.chunk_by(|&from, _| is_own_edge(from)).filter(|run| run.len() > 1) {
                let path = &shape.xy[run[0]..=run[run.len() - 1]];
                boxes.each(&Rect::around(path).grown(touching), |other| {
                    if other == number || !self.shapes[other].has(Kind::Polygon) {
                        return;
                    }
                    indexes[other].get_or_init(|| Indexed::of(self.shapes[other])).any_pair(
                        path,
                        touching,
                        |at, edge| {
                            let ours = [path[at], path[at + 1]];
                            let is_loose = |vertex: usize| !is_shared(vertex);
                            if nearly_meet(ours, [edge.a, edge.b], touching) {
                                let first = run[at];
                                let closes = first + 2 == shape.vertices_of(ring).end && is_loose(vertices[0]);
                                pinned.extend(is_loose(first).then(|| segment::bits(ours[0])));
                                pinned.extend((closes || is_loose(first + 1)).then(|| segment::bits(ours[1])));
                            }
                            false
                        },
                    );
                });
            }
        }
        pinned.sort_unstable();
        pinned
    }
}

/// Whether two edges cross, or one has an end near the other that is no end of both.
fn nearly_meet(ours: [Xy; 2], theirs: [Xy; 2], reach: f64) -> bool {
    let comes_near = |ends: [Xy; 2], edge: [Xy; 2]| {
        ends.iter().any(|end| !edge.contains(end) && segment::passes_within(edge[0], edge[1], *end, reach))
    };
    comes_near(ours, theirs)
        || comes_near(theirs, ours)
        || segment::meet(ours[0], ours[1], theirs[0], theirs[1]) == Meeting::Cross
}

/// A shape with only the vertices that are kept, which may leave out where a ring starts.
pub fn with_only(shape: &Shape, is_kept: impl Fn(usize) -> bool) -> Shape {
    shape.rebuilt(|path, kind, out| {
        let vertices = shape.vertices_of(path);
        for batch in vertices.clone().step_by(64).map(|first| first..vertices.end.min(first + 64)) {
            let kept = Bits::of(batch.clone().map(&is_kept));
            out.xy.reserve(kept.0.count_ones() as usize + 1);
            kept.map(|at| batch.start + at).for_each(|vertex| out.push(shape.xy[vertex], shape.zm_at(vertex)));
        }
        if kind == Kind::Polygon && !out.open_path().is_empty() {
            let first = out.xy.len() - out.open_path().len();
            out.push(out.xy[first], out.zm_at(first));
        }
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::testing::{shape, wkt_of};

    fn simplified(wkts: &[&str], tolerance: f64) -> Vec<String> {
        let shapes: Vec<Shape> = wkts.iter().map(|wkt| shape(wkt)).collect();
        let shapes: Vec<&Shape> = shapes.iter().collect();
        let simplifier = Simplifier {
            shapes: &shapes,
            own: shapes.len(),
            tolerance: Tolerance::in_plane(tolerance),
            touching: 1e-9,
            graticule: None,
        };
        let mut kept = HashSet::new();
        simplifier.rank(&mut |number, vertex, _| _ = kept.replace((number, vertex)));
        while let added @ [_, ..] = &simplifier.untangle(&|number, vertex| kept.contains(&(number, vertex)))[..] {
            kept.extend(added);
        }
        let result = |(number, shape): (usize, &&Shape)| with_only(shape, |vertex| kept.contains(&(number, vertex)));
        shapes.iter().enumerate().map(result).map(|shape| wkt_of(&shape)).collect()
    }

    #[test]
    fn a_bend_stays_only_for_what_lies_in_it() {
        let road = "LINESTRING (0 0, 5 2, 10 0)";
        assert_eq!(simplified(&[road, "POINT (5 3)"], 9.0)[0], "LINESTRING (0 0,10 0)");
        assert_eq!(simplified(&[road, "POINT (5 1)"], 9.0)[0], "LINESTRING (0 0,5 2,10 0)");
        assert_eq!(simplified(&[road, "LINESTRING (0 0, 10 0)"], 9.0)[0], "LINESTRING (0 0,5 2,10 0)");
    }

    #[test]
    fn an_enclave_and_its_hole_stay_one_triangle() {
        let enclave = "POLYGON ((5 4, 5 5, 4 5, 4 4, 5 4))";
        let [land, enclave] =
            &simplified(&["POLYGON ((0 0, 20 0, 0 20, 0 0), (4 4, 4 5, 5 5, 5 4, 4 4))", enclave], 99.0)[..]
        else {
            unreachable!()
        };
        assert_eq!([land, enclave], ["POLYGON ((0 0,20 0,0 20,0 0),(4 4,5 5,5 4,4 4))", "POLYGON ((5 4,5 5,4 4,5 4))"]);
    }
}
