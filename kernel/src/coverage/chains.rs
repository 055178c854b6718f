//! Walking the paths of a shape chain by chain. A chain is the same, and runs the same way, in every shape that has it.

use crate::bits::Bits;
use crate::{Kind, Shape, Xy, segment};

/// A stretch of a path, with no repeats.
pub struct Chain<'a> {
    pub points: &'a [Xy],
    /// The vertex of the shape that each is.
    pub vertices: &'a [usize],
    pub part: usize,
    pub path: usize,
    /// Whether its path runs the other way.
    pub is_reversed: bool,
}

/// The buffers of a walk, for one shape after another.
#[derive(Default)]
pub struct Chains {
    /// The path in hand, and then the same backwards, so that a chain is a slice either way.
    vertices: Vec<usize>,
    points: Vec<Xy>,
    /// The places along the path at which chains end, 64 to a word.
    ends: Vec<Bits>,
}

impl Chains {
    /// Visits the chains from each vertex that `is_end` to the next, path by path. A ring with none has one at its least vertex.
    #[inline]
    pub fn each(&mut self, shape: &Shape, is_end: impl Fn(usize) -> bool, mut visit: impl FnMut(Chain)) {
        for (part, path, is_ring) in paths(shape) {
            self.lay_out(shape, path, is_ring, &is_end);
            let Self { vertices, points, ends } = &*self;
            let mut first = 0;
            for last in ends.iter().enumerate().flat_map(|(word, ends)| ends.map(move |bit| 1 + 64 * word + bit)) {
                let is_reversed = match points[last] {
                    end if segment::are_same(end, points[first]) => points[last - 1] < points[first + 1],
                    end => segment::is_less(end, points[first]),
                };
                let start = if is_reversed { points.len() - 1 - last } else { first };
                let span = start..start + last - first + 1;
                visit(Chain { points: &points[span.clone()], vertices: &vertices[span], part, path, is_reversed });
                first = last;
            }
        }
    }

    /// Fills the buffers with a path.
    #[inline]
    fn lay_out(&mut self, shape: &Shape, path: usize, is_ring: bool, is_end: &impl Fn(usize) -> bool) {
        let Self { vertices, points, ends } = self;
        distinct_vertices(shape, path, is_ring, vertices);
        if is_ring {
            let by_place = |&a: &usize, &b: &usize| segment::compare(&shape.xy[vertices[a]], &shape.xy[vertices[b]]);
            let first = vertices.iter().position(|&vertex| is_end(vertex));
            let first = first.or_else(|| (0..vertices.len()).min_by(by_place)).unwrap_or(0);
            vertices.rotate_left(first);
            vertices.push(vertices[0]);
        }
        let length = vertices.len();
        ends.clear();
        ends.extend(vertices[1..].chunks(64).map(|some| Bits::of(some.iter().map(|&vertex| is_end(vertex)))));
        if let Some(last) = ends.last_mut() {
            last.0 |= 1 << ((length - 2) % 64);
        }
        vertices.extend_from_within(..);
        vertices[length..].reverse();
        points.clear();
        points.extend(vertices.iter().map(|&vertex| shape.xy[vertex]));
    }
}

/// Each path of a shape after its part, and whether it is a ring.
pub fn paths(shape: &Shape) -> impl Iterator<Item = (usize, usize, bool)> {
    shape
        .parts()
        .flat_map(move |part| shape.paths_of(part).map(move |path| (part, path, shape.kind(part) == Kind::Polygon)))
}

/// Fills `out` with the vertices of a path, without repeats and without a ring's last.
pub fn distinct_vertices(shape: &Shape, path: usize, is_ring: bool, out: &mut Vec<usize>) {
    out.clear();
    let vertices = shape.vertices_of(path);
    out.extend(vertices.clone());
    // Nearly no path has repeats, and a fold shows that with no branch.
    if shape.xy[vertices].array_windows().fold(false, |any, &[a, b]| any | segment::are_same(a, b)) {
        out.dedup_by_key(|vertex| shape.xy[*vertex]);
    }
    if is_ring && out.len() > 1 {
        out.pop();
    }
}
