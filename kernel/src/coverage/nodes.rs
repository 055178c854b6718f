//! Finding the nodes of a coverage, which are the vertices where borders meet or part.

use super::chains::{distinct_vertices, paths};
use crate::positions::Positions;
use crate::{Rect, Shape, Xy, segment};

/// Stands for a position that no own shape has.
const FOREIGN: u32 = u32::MAX;

/// What the paths that pass through a position say of it.
#[derive(Clone, Copy)]
pub struct Visits {
    /// The two positions beside it on the first of them, ascending.
    beside: [u32; 2],
    /// Whether they differ in those, or one ends there.
    pub is_node: bool,
    pub is_shared: bool,
}

/// The positions of the vertices of some shapes.
pub struct Nodes {
    /// By the number of its position.
    visits: Vec<Visits>,
    /// That number for each vertex of the own shapes; and where each shape's start.
    of_vertex: Vec<u32>,
    starts: Vec<usize>,
}

impl Nodes {
    /// Those of the first `own` shapes. The others only count as their neighbours.
    pub fn of(shapes: &[&Shape], own: usize) -> Self {
        let own_vertices: usize = shapes[..own].iter().map(|shape| shape.xy.len()).sum();
        let visits = Vec::with_capacity(own_vertices);
        let mut this = Self { visits, of_vertex: vec![FOREIGN; own_vertices], starts: Vec::with_capacity(own) };
        let mut positions = Positions::with_capacity(own_vertices);
        let (mut vertices, mut numbers, mut start) = (Vec::new(), Vec::new(), 0);
        for shape in &shapes[..own] {
            for (_, path, is_ring) in paths(shape) {
                distinct_vertices(shape, path, is_ring, &mut vertices);
                number_along(vertices.iter().map(|&vertex| shape.xy[vertex]), &mut positions, &mut numbers);
                vertices.iter().zip(&numbers).for_each(|(vertex, &number)| this.of_vertex[start + vertex] = number);
                this.pass_through(&numbers, is_ring);
            }
            this.starts.push(start);
            start += shape.xy.len();
        }
        let extent = if own < shapes.len() { Rect::around(&positions) } else { Rect::EMPTY };
        for shape in &shapes[own..] {
            for (_, path, is_ring) in paths(shape).filter(|path| Rect::around(shape.path(path.1)).meets(&extent)) {
                distinct_vertices(shape, path, is_ring, &mut vertices);
                numbers.clear();
                numbers.extend(vertices.iter().map(|&vertex| positions.find(shape.xy[vertex]).unwrap_or(FOREIGN)));
                this.pass_through(&numbers, is_ring);
            }
        }
        this
    }

    /// Notes a path through the positions of those `numbers`.
    #[inline]
    fn pass_through(&mut self, numbers: &[u32], is_ring: bool) {
        let last = numbers.len() - 1;
        for (at, &number) in numbers.iter().enumerate().filter(|&(_, &number)| number != FOREIGN) {
            let [before, after] =
                [numbers[if at == 0 { last } else { at - 1 }], numbers[if at == last { 0 } else { at + 1 }]];
            let (beside, is_end) = ([before.min(after), before.max(after)], !is_ring && (at == 0 || at == last));
            match self.visits.get_mut(number as usize) {
                Some(known) => {
                    known.is_node |= is_end | (known.beside != beside);
                    known.is_shared = true;
                }
                None => self.visits.push(Visits { beside, is_node: is_end, is_shared: false }),
            }
        }
    }

    /// How many positions there are.
    pub fn count(&self) -> usize {
        self.visits.len()
    }

    /// The number of the position of a vertex that is in a chain.
    #[inline]
    pub fn number_of(&self, shape: usize, vertex: usize) -> usize {
        self.of_vertex[self.starts[shape] + vertex] as usize
    }

    /// `None` for a vertex that repeats the one before it, or closes a ring.
    #[inline]
    pub fn at(&self, shape: usize, vertex: usize) -> Option<&Visits> {
        self.visits.get(self.number_of(shape, vertex))
    }
}

/// Fills `numbers` with those of the points of a `path`.
#[inline]
fn number_along(path: impl Iterator<Item = Xy>, positions: &mut Positions, numbers: &mut Vec<u32>) {
    numbers.clear();
    let mut last = 0_u32;
    numbers.extend(path.map(|point| {
        // A border that is known already was nearly always numbered from its other end.
        let guess = last.wrapping_sub(1);
        let is_right = positions.get(guess as usize).is_some_and(|&known| segment::are_same(known, point));
        last = if is_right { guess } else { positions.add(point) };
        last
    }));
}
