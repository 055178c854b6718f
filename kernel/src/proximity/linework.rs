//! The vertices and edges of a shape in space, and the least distance between two of those.
//!
//! An edge that is straight in a CRS is curved in space. Each is held as a parabola through its ends and its middle, and is
//! halved until that is true to about a tenth of a millimetre. Two edges that do not cross are nearest at an end of one, so
//! only vertices are measured against edges. Whether shapes cross, or one holds the other, is for the plane to tell.

use std::ops::Range;

use smallvec::SmallVec;

use super::limit::{Gauge, Limit};
use super::tree::{SpaceBox, SpaceBoxes, SpaceTree};
use crate::densify::divided;
use crate::space::{self, Xyz};
use crate::{Shape, Xy, segment};

/// The edges in one box of the tree.
const RUN_EDGES: usize = 6;
/// A parabola misses its edge by about the square of its sag over its length. This is the most that may be, in metres.
const MAX_MISFIT: f64 = 1e-4;

#[derive(Clone, Copy)]
struct Vertex {
    at: Xyz,
    /// From the middle of the chord to the next vertex, to the middle of the edge; and the length of that.
    bow: [f32; 3],
    sag: f32,
}

/// A shape's paths in space.
#[derive(Default)]
pub struct SpaceLinework {
    vertices: Vec<Vertex>,
    /// Consecutive vertices of one path. Each run starts where the one before ends, unless it starts a path.
    runs: Vec<Range<u32>>,
    tree: Option<SpaceTree>,
}

impl SpaceLinework {
    /// `place` adds the places in space of some positions, and returns whether all have one. An edge of up to `straight` units
    /// is taken for its chord. It keeps its buffers.
    pub fn fill(&mut self, shape: &Shape, straight: f64, place: &impl Fn(&[Xy], &mut Vec<Xyz>) -> bool) -> Option<()> {
        if self.fill_from(shape, straight, place)? {
            return Some(());
        }
        let dense = divided(shape, |a, b| {
            let (middle, mut places) = (segment::along(a, b, 0.5), Vec::new());
            let misfits = segment::distance(a, b) > straight
                && place(&[a, middle, b], &mut places)
                && !fits(space::distance(space::along(places[0], places[2], 0.5), places[1]), places[0], places[2]);
            misfits.then_some(middle)
        });
        self.fill_from(&dense, straight, place).map(drop)
    }

    /// Returns whether every edge fits its parabola.
    fn fill_from(
        &mut self,
        shape: &Shape,
        straight: f64,
        place: &impl Fn(&[Xy], &mut Vec<Xyz>) -> bool,
    ) -> Option<bool> {
        let (mut long, mut middles) = (SmallVec::<[usize; 16]>::new(), SmallVec::<[Xy; 16]>::new());
        self.runs.clear();
        for vertices in shape.paths().map(|path| shape.vertices_of(path)) {
            for first in (vertices.start..(vertices.end - 1).max(vertices.start + 1)).step_by(RUN_EDGES) {
                self.runs.push(first as u32..vertices.end.min(first + RUN_EDGES + 1) as u32);
            }
            for (&[a, b], vertex) in shape.xy[vertices.clone()].array_windows().zip(vertices) {
                if segment::distance_squared(a, b) > straight * straight {
                    long.push(vertex);
                    middles.push(segment::along(a, b, 0.5));
                }
            }
        }
        let mut places = Vec::with_capacity(shape.xy.len() + middles.len());
        (place(&shape.xy, &mut places) && (middles.is_empty() || place(&middles, &mut places))).then_some(())?;
        let (ends, middles) = places.split_at(shape.xy.len());
        self.vertices.clear();
        self.vertices.extend(ends.iter().map(|&at| Vertex { at, bow: [0.0; 3], sag: 0.0 }));
        self.tree = None;
        let mut all_fit = true;
        for (&vertex, &middle) in long.iter().zip(middles) {
            let bow = space::step(space::along(ends[vertex], ends[vertex + 1], 0.5), middle);
            all_fit &= fits(space::length(bow), ends[vertex], ends[vertex + 1]);
            self.vertices[vertex] =
                Vertex { at: ends[vertex], bow: bow.map(|part| part as f32), sag: space::length(bow) as f32 };
        }
        Some(all_fit)
    }

    /// Gives it a tree of its runs, if it has enough of them.
    pub fn index(&mut self) {
        if self.runs.len() > 4 {
            let mut boxes = SpaceBoxes::near(self.vertices[0].at);
            self.runs.iter().zip(0..).for_each(|(run, number)| boxes.push(&bounds_of(self.of_run(run)), number));
            self.tree = Some(boxes.into_tree());
        }
    }

    /// About the memory that it takes.
    pub fn byte_count(&self) -> usize {
        200 + 48 * self.vertices.len()
    }

    /// A box around each of so many runs of its edges.
    pub fn boxes(&self, runs: usize) -> impl Iterator<Item = SpaceBox> {
        let around = |few: &[Range<u32>]| {
            few.iter().map(|run| bounds_of(self.of_run(run))).fold(SpaceBox::EMPTY, SpaceBox::union)
        };
        self.runs.chunks(runs).map(around)
    }

    #[inline]
    fn of_run(&self, run: &Range<u32>) -> &[Vertex] {
        &self.vertices[run.start as usize..run.end as usize]
    }

    /// The true distance between the two, if it is no more than `limit`. The larger should be indexed.
    pub fn distance_to<G: Gauge>(&self, other: &Self, limit: f64, gauge: &G) -> Option<f64> {
        let (small, large) = if self.runs.len() <= other.runs.len() { (self, other) } else { (other, self) };
        let (mut limit, mut is_found) = (Limit::new(gauge, limit), false);
        // Runs from all over come first, so that the limit falls early.
        let stride = small.runs.len().isqrt().max(1);
        for run in (0..stride).flat_map(|first| small.runs[first..].iter().step_by(stride)) {
            let ours = small.of_run(run);
            let bounds = bounds_of(ours);
            let ball = (bounds.centre(), bounds.diagonal() / 2.0);
            let mut measure = |run: usize, limit: &mut Limit<G>| {
                let mut nearest = Nearest { limit, is_found: false };
                nearest.between(ours, ball, large.of_run(&large.runs[run]));
                is_found |= nearest.is_found;
            };
            match &large.tree {
                Some(tree) => tree.search(&bounds, &mut limit, measure),
                None => (0..large.runs.len()).for_each(|run| measure(run, &mut limit)),
            }
        }
        is_found.then_some(limit.distance)
    }
}

#[inline]
fn fits(sag: f64, a: Xyz, b: Xyz) -> bool {
    sag <= MAX_MISFIT || sag * sag <= MAX_MISFIT * space::distance(a, b)
}

#[inline]
fn bounds_of(run: &[Vertex]) -> SpaceBox {
    let sag = run[..run.len() - 1].iter().map(|vertex| vertex.sag).fold(0.0, f32::max);
    run.iter().map(|vertex| SpaceBox::about(vertex.at, f64::from(sag))).fold(SpaceBox::EMPTY, SpaceBox::union)
}

/// Lowers a limit to each distance that it finds within it.
struct Nearest<'a, 'gauge, G> {
    limit: &'a mut Limit<'gauge, G>,
    is_found: bool,
}

impl<G: Gauge> Nearest<'_, '_, G> {
    /// The `ball` is a centre and a radius that hold all of `ours`.
    #[inline]
    fn between(&mut self, ours: &[Vertex], (centre, radius): (Xyz, f64), theirs: &[Vertex]) {
        let edge_of = |run: &[Vertex], at: usize| (run[at], run[(at + 1).min(run.len() - 1)].at);
        let edges = |run: &[Vertex]| 0..(run.len() - 1).max(1);
        let is_ring = ours.len() > 1 && ours[0].at == ours[ours.len() - 1].at;
        let corners = &ours[usize::from(is_ring)..];
        let mut away = [(f64::INFINITY, 0); RUN_EDGES];
        for at in edges(theirs) {
            let (from, to) = edge_of(theirs, at);
            away[at] = (space::distance(space::nearest_point(from.at, to, centre), centre) - f64::from(from.sag), at);
        }
        // The nearest is often a vertex, which two edges share.
        let mut is_measured = [false; RUN_EDGES + 1];
        while let Some(least) = away
            .iter_mut()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|it| it.0 < f64::INFINITY && it.0 - radius <= self.limit.chord)
        {
            let (from, to) = edge_of(theirs, least.1);
            least.0 = f64::INFINITY;
            self.measure_nearest_first(corners.len(), |at| (corners[at].at, &from, to));
            for (end, vertex) in [(from.at, least.1), (to, least.1 + 1)] {
                let is_new = !std::mem::replace(&mut is_measured[vertex], true);
                if is_new && ours.len() > 1 && space::distance(end, centre) - radius <= self.limit.chord {
                    self.measure_nearest_first(ours.len() - 1, |at| (end, &ours[at], ours[at + 1].at));
                }
            }
        }
    }

    /// Measures so many pairs of a point and an edge of a run. The nearest by its chord mostly rules out the others.
    #[inline]
    fn measure_nearest_first<'v>(&mut self, count: usize, pair: impl Fn(usize) -> (Xyz, &'v Vertex, Xyz)) {
        let (mut squares, mut nearest) = ([0.0; RUN_EDGES + 1], (f64::INFINITY, 0));
        for (at, square) in squares[..count].iter_mut().enumerate() {
            let (point, from, to) = pair(at);
            let apart = space::step(space::nearest_point(from.at, to, point), point);
            *square = space::dot(apart, apart);
            nearest = if *square < nearest.0 { (*square, at) } else { nearest };
        }
        for at in (nearest.1..count).chain(0..nearest.1) {
            let (point, from, to) = pair(at);
            if squares[at] <= (self.limit.chord + f64::from(from.sag)).powi(2) {
                self.measure(point, from, to);
            }
        }
    }

    /// From a point to an edge.
    fn measure(&mut self, point: Xyz, from: &Vertex, to: Xyz) {
        let mut foot = space::nearest_point(from.at, to, point);
        if from.sag > 0.0 {
            foot = foot_on_parabola(from, to, point, foot);
        }
        let distance = self.limit.gauge.distance(point, foot, self.limit.distance);
        if distance <= self.limit.distance {
            self.limit.lower_to(distance);
            self.is_found = true;
        }
    }
}

/// The point of an edge that is nearest to `point`, by Newton's method from the `foot` on its chord.
fn foot_on_parabola(from: &Vertex, to: Xyz, point: Xyz, foot: Xyz) -> Xyz {
    let (course, bow) = (space::step(from.at, to), from.bow.map(f64::from));
    let at = |t: f64| space::moved(space::along(from.at, to, t), bow, 4.0 * t * (1.0 - t));
    let mut t = space::distance(from.at, foot) / space::length(course).max(f64::MIN_POSITIVE);
    for _ in 0..2 {
        let (tangent, apart) = (space::moved(course, bow, 4.0 - 8.0 * t), space::step(at(t), point));
        let bend = space::dot(tangent, tangent) + 8.0 * space::dot(bow, apart);
        // From beyond its centre of curvature, an edge is nearest at an end.
        if bend <= 0.0 {
            return if space::distance(from.at, point) <= space::distance(to, point) { from.at } else { to };
        }
        t = (t + space::dot(tangent, apart) / bend).clamp(0.0, 1.0);
    }
    at(t)
}

#[cfg(test)]
mod tests {
    use geos::Geom;

    use super::*;
    use crate::proximity::limit::Flat;
    use crate::testing::{in_geos, polygon, shape, star};

    fn placed(shape: &Shape, place: impl Fn(Xy) -> Xyz) -> SpaceLinework {
        let mut linework = SpaceLinework::default();
        let place_all = |positions: &[Xy], out: &mut Vec<Xyz>| {
            out.extend(positions.iter().map(|&at| place(at)));
            true
        };
        linework.fill(shape, 0.0, &place_all).unwrap();
        linework.index();
        linework
    }

    #[test]
    fn in_the_plane_the_distance_is_that_of_geos() {
        let rng = &mut fastrand::Rng::with_seed(2);
        for count in (3..200).step_by(7) {
            let shapes = [(0.0, count), (25.0, 40)].map(|(x, count)| polygon(&star(rng, [x, 3.0], 10.0, 0.7, count)));
            let [a, b] = shapes.each_ref().map(|shape| placed(shape, |[x, y]| [x, y, 0.0]));
            let wanted = in_geos(&shapes[0]).distance(&in_geos(&shapes[1])).unwrap();
            assert!((a.distance_to(&b, f64::INFINITY, &Flat).unwrap() - wanted).abs() < 1e-12);
            assert_eq!(a.distance_to(&b, 0.99 * wanted, &Flat), None);
        }
    }

    #[test]
    fn a_curved_edge_is_followed() {
        let polar = |[angle, radius]: Xy| [radius * angle.cos(), radius * angle.sin(), 0.0];
        let [arc, point] = ["LINESTRING (0 5000, 2 5000)", "POINT (0.777 5030)"].map(|wkt| placed(&shape(wkt), polar));
        assert!((point.distance_to(&arc, f64::INFINITY, &Flat).unwrap() - 30.0).abs() < 2e-4);
    }
}
