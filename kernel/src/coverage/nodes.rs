//! Finding the nodes of a coverage, which are the vertices where borders meet or part, and the chains of vertices
//! between them. A chain is the same, and runs the same way, in every shape that has it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::{Kind, Rect, Shape, Xy, segment};

/// What the paths that pass through a position say of it.
#[derive(Clone, Copy)]
pub struct Position {
    point: Xy,
    /// A hash of the two positions beside it on the first of them.
    beside: u64,
    /// Whether they differ in those, or one ends there.
    pub is_node: bool,
    pub is_shared: bool,
}

/// The positions of the vertices of some shapes.
pub struct Nodes {
    positions: Vec<Position>,
    /// For each vertex of all the shapes; and where each shape's start.
    of_vertex: Vec<u32>,
    starts: Vec<usize>,
}

fn hash(point: Xy) -> u64 {
    FixedState::default().hash_one(segment::bits(point))
}

/// Fills `out` with the vertices of a path, without repeats and without a ring's last.
fn distinct_vertices(shape: &Shape, path: usize, is_ring: bool, out: &mut Vec<usize>) {
    out.clear();
    let vertices = shape.vertices_of(path);
    out.extend(vertices.clone());
    // Nearly no path has repeats, and a fold shows that with no branch.
    if shape.xy[vertices].array_windows().fold(false, |any, [a, b]| any | ((a[0] == b[0]) & (a[1] == b[1]))) {
        out.dedup_by_key(|vertex| shape.xy[*vertex]);
    }
    if is_ring && out.len() > 1 {
        out.pop();
    }
}

fn paths(shape: &Shape) -> impl Iterator<Item = (usize, usize, bool)> {
    shape
        .parts()
        .flat_map(move |part| shape.paths_of(part).map(move |path| (part, path, shape.kind(part) == Kind::Polygon)))
}

impl Nodes {
    /// Those of the first `own` shapes. The others only count as their neighbours.
    pub fn of(shapes: &[&Shape], own: usize) -> Self {
        let own_vertices: usize = shapes[..own].iter().map(|shape| shape.xy.len()).sum();
        let (positions, of_vertex) = (Vec::with_capacity(own_vertices), Vec::with_capacity(own_vertices));
        let mut this = Self { positions, of_vertex, starts: Vec::new() };
        let mut table = HashTable::<u32>::with_capacity(own_vertices / 2);
        let extent = shapes[..own].iter().fold(Rect::EMPTY, |extent, shape| extent.union(&shape.bounds()));
        let (mut vertices, mut hashes) = (Vec::new(), Vec::new());
        for (number, shape) in shapes.iter().enumerate() {
            let (is_own, start) = (number < own, this.of_vertex.len());
            if is_own {
                this.starts.push(start);
                this.of_vertex.resize(start + shape.xy.len(), u32::MAX);
            }
            for (_, path, is_ring) in
                paths(shape).filter(|path| is_own || Rect::around(shape.path(path.1)).meets(&extent))
            {
                distinct_vertices(shape, path, is_ring, &mut vertices);
                hashes.clear();
                hashes.extend(vertices.iter().map(|&vertex| hash(shape.xy[vertex])));
                let last = vertices.len() - 1;
                for (at, &vertex) in vertices.iter().enumerate() {
                    let [before, after] = [if at == 0 { last } else { at - 1 }, if at == last { 0 } else { at + 1 }];
                    let new = Position {
                        point: shape.xy[vertex],
                        beside: hashes[before].wrapping_add(hashes[after]),
                        is_node: !is_ring && (at == 0 || at == last),
                        is_shared: false,
                    };
                    if let Some(position) = this.meet(&mut table, hashes[at], new, is_own) {
                        this.of_vertex[start + vertex] = position;
                    }
                }
            }
        }
        this
    }

    /// Returns the number of the position, if it `is_own`.
    #[inline]
    fn meet(&mut self, table: &mut HashTable<u32>, hashed: u64, new: Position, is_own: bool) -> Option<u32> {
        let positions = &mut self.positions;
        let Some(&number) = table.find(hashed, |&known| positions[known as usize].point == new.point) else {
            return is_own.then(|| {
                positions.push(new);
                let number = positions.len() as u32 - 1;
                *table.insert_unique(hashed, number, |&known| hash(positions[known as usize].point)).get()
            });
        };
        let known = &mut positions[number as usize];
        known.is_node |= new.is_node || known.beside != new.beside;
        known.is_shared = true;
        is_own.then_some(number)
    }

    /// `None` for a vertex that repeats the one before it, or closes a ring.
    #[inline]
    pub fn at(&self, shape: usize, vertex: usize) -> Option<&Position> {
        self.positions.get(self.of_vertex[self.starts[shape] + vertex] as usize)
    }
}

/// A stretch of a path, with no repeats. It runs the same way in every path that has it.
#[derive(Default)]
pub struct Chain {
    pub points: Vec<Xy>,
    /// The vertex of the shape that each is.
    pub vertices: Vec<usize>,
    pub part: usize,
    pub path: usize,
    /// Whether its path runs the other way.
    pub is_reversed: bool,
}

/// Visits the chains from each vertex that `is_end` to the next, path by path. A ring with none has one at its least vertex.
pub fn each_chain(shape: &Shape, is_end: impl Fn(usize) -> bool, mut visit: impl FnMut(&Chain)) {
    let (mut vertices, mut chain) = (Vec::new(), Chain::default());
    for (part, path, is_ring) in paths(shape) {
        distinct_vertices(shape, path, is_ring, &mut vertices);
        if is_ring {
            let by_place = |&a: &usize, &b: &usize| segment::compare(&shape.xy[vertices[a]], &shape.xy[vertices[b]]);
            let first = vertices.iter().position(|&vertex| is_end(vertex));
            let first = first.or_else(|| (0..vertices.len()).min_by(by_place)).unwrap_or(0);
            vertices.rotate_left(first);
            vertices.push(vertices[0]);
        }
        let mut first = 0;
        for last in (1..vertices.len()).filter(|&at| at + 1 == vertices.len() || is_end(vertices[at])) {
            let leading = |end: usize, next: usize| [end, next].map(|at| shape.xy[vertices[at]]);
            (chain.part, chain.path) = (part, path);
            chain.is_reversed = leading(last, last - 1) < leading(first, first + 1);
            chain.vertices.clear();
            chain.vertices.extend_from_slice(&vertices[first..=last]);
            if chain.is_reversed {
                chain.vertices.reverse();
            }
            chain.points.clear();
            chain.points.extend(chain.vertices.iter().map(|&vertex| shape.xy[vertex]));
            visit(&chain);
            first = last;
        }
    }
}
