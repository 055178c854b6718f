//! The outer boundary of a set of polygons: the edges that no other runs along with land on its other side. Edges
//! cancel by hash, and only if they are the same bit for bit. What is left closes into rings around the union.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::has_land_on_left;
use crate::parallel;
use crate::{Kind, Shape, Xy, segment};

/// The vertices in one unit of parallel work.
const CHUNK_VERTICES: usize = 1 << 16;

/// Consecutive unmatched edges of one path.
pub struct Run<'a> {
    /// The places of its shape, and of its path in that.
    pub owner: usize,
    pub path_number: usize,
    pub path: &'a [Xy],
    pub has_land_on_left: bool,
}

/// Unmatched edges as lines with the land on their left. Together they close.
#[derive(Clone, Default)]
pub struct Boundary {
    pub lines: Shape,
    /// The feature of each line.
    pub owners: Vec<usize>,
}

impl Boundary {
    /// Of valid polygons. `owner` gives the feature at each place.
    pub fn of(shapes: &[&Shape], owner: impl Fn(usize) -> usize) -> Self {
        Self::of_runs(unmatched(shapes, Kind::Polygon), |run| owner(run.owner))
    }

    /// What is left of several once they have met.
    pub fn joined(mut boundaries: Vec<Self>) -> Self {
        if boundaries.len() <= 1 {
            return boundaries.pop().unwrap_or_default();
        }
        let lines: Vec<&Shape> = boundaries.iter().map(|boundary| &boundary.lines).collect();
        Self::of_runs(unmatched(&lines, Kind::Line), |run| boundaries[run.owner].owners[run.path_number])
    }

    /// The edges of `ours` that `theirs` lacks, and the other way round with the land on the other side. They go counter-clockwise
    /// around what only `ours` covers, and clockwise around what only `theirs` does.
    pub fn between(ours: &Shape, theirs: &Shape) -> Self {
        let rings_of = |polygons: &Shape, owner: usize| {
            let run = |(path_number, has_land_on_left)| Run {
                owner,
                path_number,
                path: polygons.path(path_number),
                has_land_on_left,
            };
            Self::of_runs(paths_of(polygons, Kind::Polygon).map(run).collect(), |run| run.owner)
        };
        Self::joined(vec![rings_of(ours, 0), rings_of(theirs, 1).reversed()])
    }

    /// With the land on the other side.
    pub fn reversed(mut self) -> Self {
        self.lines.paths().for_each(|path| self.lines.reverse_path(path));
        self
    }

    fn of_runs(runs: Vec<Run>, owner: impl Fn(&Run) -> usize) -> Self {
        let mut boundary = Self::default();
        for run in runs {
            boundary.lines.push_path(run.path);
            boundary.lines.end_part(Kind::Line);
            if !run.has_land_on_left {
                boundary.lines.reverse_path(boundary.owners.len());
            }
            boundary.owners.push(owner(&run));
        }
        boundary
    }
}

/// An edge that is waiting for its match.
#[derive(Clone, Copy)]
struct Waiting {
    owner: u32,
    vertex: u32,
    has_land_on_left: bool,
    hash: u32,
}

struct Matcher<'a> {
    shapes: &'a [&'a Shape],
    waiting: HashTable<Waiting>,
}

impl Matcher<'_> {
    /// Matches an edge with one that came earlier, or else lets it wait.
    #[inline]
    fn offer(&mut self, edge: Waiting) {
        let ends = |edge: &Waiting| {
            let (xy, vertex) = (&self.shapes[edge.owner as usize].xy, edge.vertex as usize);
            if edge.has_land_on_left { [xy[vertex], xy[vertex + 1]] } else { [xy[vertex + 1], xy[vertex]] }
        };
        let spread = |edge: &Waiting| u64::from(edge.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let [from, to] = ends(&edge);
        // The hash alone nearly always tells, and so small a test is compiled into the table's own loop.
        match self.waiting.find_entry(spread(&edge), |other| other.hash == edge.hash) {
            Ok(found) if ends(found.get()) == [to, from] => drop(found.remove()),
            Ok(_) => match self
                .waiting
                .find_entry(spread(&edge), |other| other.hash == edge.hash && ends(other) == [to, from])
            {
                Ok(found) => drop(found.remove()),
                Err(absent) => drop(absent.into_table().insert_unique(spread(&edge), edge, spread)),
            },
            Err(absent) => drop(absent.into_table().insert_unique(spread(&edge), edge, spread)),
        }
    }
}

/// The paths of one kind in a shape, each with whether its land is on its left. That of a line is.
fn paths_of(shape: &Shape, kind: Kind) -> impl Iterator<Item = (usize, bool)> {
    let side = move |part, path| kind == Kind::Line || has_land_on_left(shape, part, path);
    shape.parts_of(kind).flat_map(move |part| shape.paths_of(part).map(move |path| (path, side(part, path))))
}

fn unmatched_within(shapes: &[&Shape], owners: Range<usize>, kind: Kind) -> Vec<Waiting> {
    // All the edges of the first shape will wait. A table with room to spare is seldom rebuilt as edges come and go.
    let vertices: usize = shapes[owners.clone()].iter().map(|shape| shape.xy.len()).sum();
    let room = shapes[owners.start].xy.len().max(vertices / 4);
    let mut matcher = Matcher { shapes, waiting: HashTable::with_capacity(room) };
    let hash = |point: Xy| FixedState::default().hash_one(segment::bits(point));
    for (owner, shape) in owners.map(|owner| (owner as u32, shapes[owner])) {
        for (path, has_land_on_left) in paths_of(shape, kind) {
            let mut last = hash(shape.path(path)[0]);
            for (edge, vertex) in shape.path(path).windows(2).zip(shape.vertices_of(path).start as u32..) {
                if edge[0] != edge[1] {
                    let first = std::mem::replace(&mut last, hash(edge[1]));
                    let hash = (first.wrapping_add(last) >> 32) as u32;
                    matcher.offer(Waiting { owner, vertex, has_land_on_left, hash });
                }
            }
        }
    }
    matcher.waiting.into_iter().collect()
}

/// The unmatched edges of the polygons, or of the lines, of some shapes; in their order.
pub fn unmatched<'a>(shapes: &[&'a Shape], kind: Kind) -> Vec<Run<'a>> {
    let (mut starts, mut chunks) = (vec![0], Vec::<Range<usize>>::new());
    for (owner, shape) in shapes.iter().enumerate() {
        starts.push(starts[owner] + shape.xy.len());
        match chunks.last_mut() {
            Some(chunk) if starts[owner] - starts[chunk.start] < CHUNK_VERTICES => chunk.end += 1,
            _ => chunks.push(owner..owner + 1),
        }
    }
    // Neighbours are mostly near each other in a layer too, so few edges are left to be matched across chunks.
    let mut left = parallel::map_each(&chunks, 1, |owners| unmatched_within(shapes, owners.clone(), kind));
    if left.len() > 1 {
        let mut matcher =
            Matcher { shapes, waiting: HashTable::with_capacity(left.iter().map(Vec::len).sum::<usize>() / 2) };
        left.into_iter().flatten().for_each(|edge| matcher.offer(edge));
        left = vec![matcher.waiting.into_iter().collect()];
    }
    let mut is_unmatched = vec![false; starts[shapes.len()]];
    let mut has_any = vec![false; shapes.len()];
    for edge in left.into_iter().flatten() {
        is_unmatched[starts[edge.owner as usize] + edge.vertex as usize] = true;
        has_any[edge.owner as usize] = true;
    }
    let mut runs = Vec::new();
    for (owner, shape) in shapes.iter().enumerate().filter(|&(owner, _)| has_any[owner]) {
        for (path_number, has_land_on_left) in paths_of(shape, kind) {
            let mut first = shape.vertices_of(path_number).start;
            for edges in is_unmatched[starts[owner]..][shape.vertices_of(path_number)].chunk_by(|a, b| a == b) {
                if edges[0] {
                    runs.push(Run {
                        owner,
                        path_number,
                        path: &shape.xy[first..=first + edges.len()],
                        has_land_on_left,
                    });
                }
                first += edges.len();
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{shape, wkt_of};

    #[test]
    fn a_shared_edge_goes_whatever_the_windings_and_however_they_are_grouped() {
        let [west, east] = ["POLYGON ((0 0, 2 0, 2 2, 0 0))", "POLYGON ((2 0, 2 2, 4 0, 2 0))"].map(shape);
        let apart = Boundary::joined(vec![Boundary::of(&[&west], |_| 0), Boundary::of(&[&east], |_| 1)]);
        for boundary in [Boundary::of(&[&west, &east], |at| at), apart] {
            assert_eq!(wkt_of(&boundary.lines), "MULTILINESTRING ((0 0,2 0),(2 2,0 0),(2 0,4 0,2 2))");
            assert_eq!(boundary.owners, [0, 0, 1]);
        }
    }

    #[test]
    fn in_a_heap_each_edge_is_left_as_often_as_it_outnumbers_its_reverse() {
        let net_counts = |paths: Vec<&[Xy]>| {
            let mut counts = std::collections::BTreeMap::new();
            for [from, to] in paths.iter().flat_map(|path| path.array_windows()).map(|edge| edge.map(segment::bits)) {
                *counts.entry(segment::sorted(from, to)).or_insert(0_i32) += if from < to { 1 } else { -1 };
            }
            counts.retain(|_, count| *count != 0);
            counts
        };
        for seed in 0..200 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let walk = |_| {
                let mut path: Vec<Xy> = (0..9).map(|_| [0; 2].map(|_| f64::from(rng.u8(..3)))).collect();
                path.dedup();
                Shape::of_path(Kind::Line, &path)
            };
            let lines: Vec<Shape> = (0..40).map(walk).collect();
            let runs = unmatched(&lines.iter().collect::<Vec<_>>(), Kind::Line);
            let wanted = net_counts(lines.iter().map(|line| &line.xy[..]).collect());
            assert_eq!(net_counts(runs.iter().map(|run| run.path).collect()), wanted, "seed {seed}");
            let left: usize = runs.iter().map(|run| run.path.len() - 1).sum();
            assert_eq!(left as i32, wanted.values().map(|count| count.abs()).sum::<i32>(), "seed {seed}");
        }
    }
}
