//! The edges of many shapes as a graph, with each vertex and edge held once. An edge knows which features it bounds,
//! and on which side. It is what noding works on.

use std::borrow::Borrow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::id_table::IdTable;
use crate::parallel::checkpoint;
use crate::{Kind, Shape, Xy, coverage, segment, winding};

pub type VertexId = u32;
pub type EdgeId = u32;
/// A shape's number, which is the caller's to give.
pub type Label = u32;

/// Stands for no vertex, edge, face or label.
pub const NONE: u32 = u32::MAX;

/// One feature's use of an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Side {
    pub label: Label,
    /// How much the feature's winding number is greater on the left than on the right. Zero for a line that only cuts.
    pub winding: i32,
}

#[derive(Clone, Copy)]
pub struct LabelledEdge {
    pub ends: [VertexId; 2],
    /// The head of its list in `Linework::sides`; [`NONE`] once other edges have replaced it.
    first_side: u32,
    /// Whether snapping or noding made it, or gave it a side.
    pub is_altered: bool,
}

impl LabelledEdge {
    #[inline]
    pub fn is_live(&self) -> bool {
        self.first_side != NONE
    }
}

#[derive(Default)]
pub struct Linework {
    pub points: Vec<Xy>,
    pub edges: Vec<LabelledEdge>,
    /// Linked lists that are never changed, so the pieces of an edge can share its list.
    sides: Vec<(Side, u32)>,
    vertex_at: IdTable,
    hasher: RandomState,
    /// For each vertex, how many edges were ever added there, and the last of them.
    stars: Vec<(u32, EdgeId)>,
    /// For each end of each edge, the edge that was added there before it.
    earlier: Vec<[EdgeId; 2]>,
    /// For each label, whether snapping must leave its outline where it is. It may be empty.
    pub is_fixed: Vec<bool>,
    /// The labels whose outlines were changed, with repeats.
    pub(super) altered_labels: Vec<Label>,
    /// The vertices that were brought together with another feature's outline, with repeats.
    pub(super) joined_vertices: Vec<VertexId>,
}

impl Linework {
    pub fn with_capacity(vertices: usize) -> Self {
        Self {
            points: Vec::with_capacity(vertices),
            edges: Vec::with_capacity(vertices),
            vertex_at: IdTable::with_capacity(vertices),
            stars: Vec::with_capacity(vertices),
            earlier: Vec::with_capacity(vertices),
            ..Self::default()
        }
    }

    /// Each of `shapes`, labelled by its place among them.
    pub fn of_shapes(shapes: &[impl Borrow<Shape>]) -> Self {
        let shapes = shapes.iter().map(Borrow::borrow);
        // In a coverage most vertices come twice.
        let mut linework =
            Self::with_capacity(shapes.clone().map(|shape: &Shape| shape.xy.len()).sum::<usize>() * 3 / 5);
        for (shape, label) in shapes.zip(0..) {
            checkpoint();
            linework.add_polygons(shape, label);
        }
        linework
    }

    /// The edges of `shapes` that do not lie between two of them. `label_of` labels each, from the place of its shape.
    pub fn of_unmatched(shapes: &[&Shape], label_of: impl Fn(usize) -> Label) -> Self {
        let mut linework = Self::default();
        for run in coverage::unmatched(shapes, Kind::Polygon) {
            let winding = if run.has_land_on_left { 1 } else { -1 };
            linework.add_path(run.path, Side { label: label_of(run.owner), winding });
        }
        linework
    }

    /// Each ring must be simple. It may be wound either way.
    pub fn add_polygons(&mut self, shape: &Shape, label: Label) {
        for part in shape.parts_of(Kind::Polygon) {
            let rings = shape.paths_of(part);
            for ring in rings.clone() {
                let is_inside_on_left = winding::turns_left(shape.path(ring)) == (ring == rings.start);
                self.add_path(shape.path(ring), Side { label, winding: if is_inside_on_left { 1 } else { -1 } });
            }
        }
    }

    /// The paths of one label must together close into rings, unless their winding is zero.
    pub fn add_path(&mut self, path: &[Xy], side: Side) {
        let Some((&first, rest)) = path.split_first() else { return };
        let alone = self.prepend(side, NONE);
        let mut from = self.vertex(first);
        for few in rest.chunks(IdTable::BATCH) {
            self.expect_vertices(few.iter().copied());
            for &point in few {
                // Along a border that is known already, the next vertex was nearly always added just before or after this one.
                let is_it = |&vertex: &VertexId| self.points.get(vertex as usize) == Some(&point);
                let to = [from.wrapping_sub(1), from + 1].into_iter().find(is_it).unwrap_or_else(|| self.vertex(point));
                self.add_edge([from, to], alone, false);
                from = to;
            }
        }
    }

    #[inline]
    fn hash_of(&self, point: Xy) -> u64 {
        self.hasher.hash_one(segment::bits(point))
    }

    /// Makes [`Self::vertex`] quicker for a batch of points.
    #[inline]
    pub(super) fn expect_vertices(&self, points: impl Iterator<Item = Xy>) {
        self.vertex_at.make_ready(points.map(|point| self.hash_of(point)));
    }

    #[inline]
    pub(super) fn vertex(&mut self, point: Xy) -> VertexId {
        let (hash, new) = (self.hash_of(point), self.points.len() as VertexId);
        let vertex = self.vertex_at.find_or_add(hash, new, |known| self.points[known as usize] == point);
        if vertex == new {
            self.points.push(point);
            self.stars.push((0, NONE));
        }
        vertex
    }

    /// The live edge between two vertices. It is sought at the one with fewer edges.
    #[inline]
    fn edge_between(&self, [a, b]: [VertexId; 2]) -> Option<EdgeId> {
        let (from, to) = if self.stars[a as usize].0 <= self.stars[b as usize].0 { (a, b) } else { (b, a) };
        let mut id = self.stars[from as usize].1;
        while let Some(edge) = self.edges.get(id as usize) {
            if edge.is_live() && edge.ends.contains(&to) {
                return Some(id);
            }
            id = self.earlier[id as usize][usize::from(edge.ends[1] == from)];
        }
        None
    }

    fn prepend(&mut self, side: Side, list: u32) -> u32 {
        self.sides.push((side, list));
        self.sides.len() as u32 - 1
    }

    /// Adds the sides of `list` to the edge between two vertices, which is made if there is none.
    #[inline]
    fn add_edge(&mut self, ends: [VertexId; 2], mut list: u32, is_altered: bool) {
        if ends[0] == ends[1] {
            return;
        }
        let Some(known) = self.edge_between(ends) else {
            let new = self.edges.len() as EdgeId;
            self.earlier.push(ends.map(|end| {
                let (count, last) = &mut self.stars[end as usize];
                *count += 1;
                std::mem::replace(last, new)
            }));
            return self.edges.push(LabelledEdge { ends, first_side: list, is_altered });
        };
        let mut edge = self.edges[known as usize];
        let sense = if edge.ends == ends { 1 } else { -1 };
        while let Some(&(side, next)) = self.sides.get(list as usize) {
            edge.first_side = self.prepend(Side { winding: sense * side.winding, ..side }, edge.first_side);
            list = next;
        }
        edge.is_altered |= is_altered;
        self.edges[known as usize] = edge;
    }

    /// Replaces each edge by a path from its start to its end, or from and to where those have moved.
    pub(super) fn reroute(&mut self, routes: &[(EdgeId, Vec<VertexId>)]) {
        let mut lists = Vec::with_capacity(routes.len());
        for &(id, _) in routes {
            let edge = &mut self.edges[id as usize];
            lists.push(std::mem::replace(&mut edge.first_side, NONE));
        }
        for ((_, route), list) in routes.iter().zip(lists) {
            for step in route.windows(2) {
                self.add_edge([step[0], step[1]], list, true);
            }
        }
    }

    /// Notes that the outlines along an edge are about to change.
    pub(super) fn mark_altered(&mut self, edge: EdgeId) {
        let mut altered = std::mem::take(&mut self.altered_labels);
        altered.extend(self.sides_of(edge).map(|side| side.label));
        self.altered_labels = altered;
    }

    /// Gives every side label 0.
    pub(super) fn forget_labels(&mut self) {
        self.sides.iter_mut().for_each(|(side, _)| side.label = 0);
    }

    /// Frees what only adding edges needs.
    pub(super) fn freeze(&mut self) {
        self.vertex_at = IdTable::default();
        self.stars = Vec::new();
        self.earlier = Vec::new();
    }

    #[inline]
    pub fn sides_of(&self, edge: EdgeId) -> impl Iterator<Item = Side> + Clone + '_ {
        let first = self.sides.get(self.edges[edge as usize].first_side as usize);
        std::iter::successors(first, |(_, next)| self.sides.get(*next as usize)).map(|(side, _)| *side)
    }

    #[inline]
    pub fn ends_of(&self, edge: EdgeId) -> [Xy; 2] {
        self.edges[edge as usize].ends.map(|vertex| self.points[vertex as usize])
    }

    /// Whether it has one feature on each side, as an inner edge of a coverage does.
    #[inline]
    pub fn is_matched(&self, edge: EdgeId) -> bool {
        let mut sides = self.sides_of(edge);
        match (sides.next(), sides.next(), sides.next()) {
            (Some(a), Some(b), None) => a.label != b.label && a.winding * b.winding == -1,
            _ => false,
        }
    }

    pub fn is_fixed(&self, label: Label) -> bool {
        self.is_fixed.get(label as usize) == Some(&true)
    }

    #[inline]
    pub fn share_a_label(&self, a: EdgeId, b: EdgeId) -> bool {
        self.sides_of(a).any(|ours| self.sides_of(b).any(|theirs| ours.label == theirs.label))
    }

    /// Whether it cuts or bounds anything. An edge that a ring has run along both ways does not.
    pub fn divides(&self, edge: EdgeId) -> bool {
        let sides = self.sides_of(edge);
        let net = |label| sides.clone().filter(|side| side.label == label).map(|side| side.winding).sum::<i32>();
        sides.clone().any(|side| side.winding == 0 || net(side.label) != 0)
    }
}
