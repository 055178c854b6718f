//! Finding for each edge the one that runs along it with the other side inside.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::has_interior_on_left;
use crate::geom::{Kind, Shape, Xy, segment};
use crate::runtime::parallel;

/// For an edge that has no twin.
pub const NO_TWIN: u32 = u32::MAX;
/// For a vertex that starts no edge of a ring: a repeat, or the end of a path, which is the next.
pub const NO_EDGE: u32 = u32::MAX - 1;
/// The vertices in one unit of parallel work.
const CHUNK_VERTICES: u32 = 1 << 18;

/// Edges are numbered by their first vertex, among those of all features.
pub struct Twins {
    /// Each feature's first number.
    starts: Vec<u32>,
    twins: Vec<u32>,
    /// The last vertex of each path, ascending.
    path_ends: Vec<u32>,
}

/// An edge that is waiting for its twin.
#[derive(Clone, Copy)]
struct Waiting {
    feature: u32,
    vertex: u32,
    has_interior_on_left: bool,
    hash: u32,
}

struct Matcher<'a> {
    shapes: &'a [&'a Shape],
    waiting: HashTable<Waiting>,
}

fn ends(shapes: &[&Shape], edge: &Waiting) -> [Xy; 2] {
    let (xy, vertex) = (&shapes[edge.feature as usize].xy, edge.vertex as usize);
    if edge.has_interior_on_left { [xy[vertex], xy[vertex + 1]] } else { [xy[vertex + 1], xy[vertex]] }
}

impl Matcher<'_> {
    /// The twin of an edge, if it came earlier. Otherwise this one waits.
    #[inline]
    fn offer(&mut self, edge: Waiting) -> Option<Waiting> {
        let spread = |edge: &Waiting| u64::from(edge.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let is_twin = |other: &Waiting| {
            other.hash == edge.hash && {
                let [from, to] = ends(self.shapes, &edge);
                ends(self.shapes, other) == [to, from]
            }
        };
        if let Ok(twin) = self.waiting.find_entry(spread(&edge), is_twin) {
            return Some(twin.remove().0);
        }
        self.waiting.insert_unique(spread(&edge), edge, spread);
        None
    }
}

impl Twins {
    pub fn of(shapes: &[&Shape]) -> Self {
        let mut this = Self { starts: vec![0], twins: Vec::new(), path_ends: Vec::new() };
        let mut chunks = Vec::new();
        for (shape, feature) in shapes.iter().zip(0..) {
            let start = this.starts[feature as usize];
            this.starts.push(start + shape.xy.len() as u32);
            this.path_ends.extend(shape.paths().map(|path| start + shape.vertices_of(path).end as u32 - 1));
            match chunks.last_mut() {
                Some((first, end)) if start - this.starts[*first as usize] < CHUNK_VERTICES => *end += 1,
                _ => chunks.push((feature, feature + 1)),
            }
        }
        // Neighbours are mostly near each other in a layer too, so few edges are left to be matched across chunks.
        let matched = parallel::map_each(&chunks, 1, |&(first, end)| this.match_within(shapes, first..end));
        let is_one_chunk = matched.len() == 1;
        let mut matcher = Matcher { shapes, waiting: HashTable::new() };
        this.twins.reserve_exact(this.starts[shapes.len()] as usize);
        for (twins, left) in matched {
            this.twins.extend(twins);
            for edge in left.into_iter().filter(|_| !is_one_chunk) {
                if let Some(twin) = matcher.offer(edge) {
                    let [a, b] = [edge, twin].map(|edge| this.number(edge.feature, edge.vertex));
                    (this.twins[a as usize], this.twins[b as usize]) = (b, a);
                }
            }
        }
        this
    }

    /// The twins of some features' edges among each other, and the edges that are left, in order.
    fn match_within(&self, shapes: &[&Shape], features: std::ops::Range<u32>) -> (Vec<u32>, Vec<Waiting>) {
        let first = self.starts[features.start as usize];
        let mut twins = vec![NO_EDGE; (self.starts[features.end as usize] - first) as usize];
        let mut matcher = Matcher { shapes, waiting: HashTable::new() };
        let hash = |point: &Xy| FixedState::default().hash_one(segment::bits(*point));
        for (feature, shape) in features.map(|feature| (feature, shapes[feature as usize])) {
            for (part, ring) in
                shape.parts_of(Kind::Polygon).flat_map(|part| shape.paths_of(part).map(move |ring| (part, ring)))
            {
                let has_interior_on_left = has_interior_on_left(shape, part, ring);
                let edges = shape.path(ring).windows(2).zip(shape.vertices_of(ring).start as u32..);
                for (edge, vertex) in edges.filter(|(edge, _)| edge[0] != edge[1]) {
                    let hash = (hash(&edge[0]).wrapping_add(hash(&edge[1])) >> 32) as u32;
                    let twin = matcher.offer(Waiting { feature, vertex, has_interior_on_left, hash });
                    let (own, twin) =
                        (self.number(feature, vertex), twin.map(|twin| self.number(twin.feature, twin.vertex)));
                    twins[(own - first) as usize] = twin.unwrap_or(NO_TWIN);
                    twin.into_iter().for_each(|twin| twins[(twin - first) as usize] = own);
                }
            }
        }
        (twins, matcher.waiting.into_iter().collect())
    }

    #[inline]
    pub fn number(&self, feature: u32, vertex: u32) -> u32 {
        self.starts[feature as usize] + vertex
    }

    #[inline]
    pub fn of_edge(&self, edge: u32) -> u32 {
        self.twins[edge as usize]
    }

    pub fn feature_of(&self, edge: u32) -> u32 {
        self.starts.partition_point(|&start| start <= edge) as u32 - 1
    }

    /// Whether one edge follows another in their ring, with nothing but repeats between them.
    #[inline]
    pub fn are_neighbours(&self, earlier: u32, later: u32) -> bool {
        let is_repeat = |vertex: u32| self.of_edge(vertex) == NO_EDGE && self.path_ends.binary_search(&vertex).is_err();
        (earlier + 1..later).all(is_repeat)
    }
}
