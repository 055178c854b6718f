//! The edges of many shapes as a graph, with each vertex and edge held once. An edge knows which features it bounds,
//! and on which side. It is what noding works on.

use std::borrow::Borrow;

use super::split_edges::SplitEdge;
use crate::parallel::checkpoint;
use crate::positions::Positions;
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
    pub points: Positions,
    pub edges: Vec<LabelledEdge>,
    /// Linked lists that are never changed, so the pieces of an edge can share its list.
    sides: Vec<(Side, u32)>,
    /// For each vertex, how many edges were ever added there, and the last of them.
    stars: Vec<(u32, EdgeId)>,
    /// For each end of each edge, the edge that was added there before it.
    earlier: Vec<[EdgeId; 2]>,
    /// The last side that was put before a list, that list, and the longer one. The next edge of a border needs the same.
    last_prepended: Option<(Side, u32, u32)>,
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
            points: Positions::with_capacity(vertices),
            edges: Vec::with_capacity(vertices),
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
        const AHEAD: usize = 32;
        let Some(&first) = path.first() else { return };
        let alone = self.prepend(side, NONE);
        let (mut from, mut last_known, mut fetched) = (self.vertex(first), None, 0);
        for (place, &point) in path[1..].iter().enumerate() {
            if let Some((edge, to)) = last_known.and_then(|edge| self.onward(edge, from, point)) {
                self.add_sides(edge, from, alone, false);
                (from, last_known) = (to, Some(edge));
                continue;
            }
            if place >= fetched {
                fetched = (place + AHEAD).min(path.len() - 1);
                self.points.prefetch(&path[1..][place..fetched]);
            }
            let to = self.vertex(point);
            last_known = self.add_edge([from, to], alone, false);
            from = to;
        }
    }

    /// Along a border that is known already, the next edge was nearly always added just before or after the `last`. This is that
    /// edge and its other end, if it leads `from` a vertex to a `point`.
    #[inline]
    fn onward(&self, last: EdgeId, from: VertexId, point: Xy) -> Option<(EdgeId, VertexId)> {
        let is_forward = self.edges[last as usize].ends[1] == from;
        let id = if is_forward { last + 1 } else { last.wrapping_sub(1) };
        let edge = self.edges.get(id as usize)?;
        let [start, end] = [!is_forward, is_forward].map(|is_end| edge.ends[usize::from(is_end)]);
        (start == from && edge.is_live() && segment::are_same(self.points[end as usize], point)).then_some((id, end))
    }

    #[inline]
    pub(super) fn vertex(&mut self, point: Xy) -> VertexId {
        let vertex = self.points.add(point);
        if vertex as usize == self.stars.len() {
            self.stars.push((0, NONE));
        }
        vertex
    }

    /// The live edge between two vertices. It is sought at the one with fewer edges.
    #[inline]
    fn edge_between(&self, [a, b]: [VertexId; 2]) -> Option<EdgeId> {
        let (from, to) = if self.stars[a as usize].0 <= self.stars[b as usize].0 { (a, b) } else { (b, a) };
        let leads_there = |edge: &LabelledEdge| edge.is_live() && edge.ends.contains(&to);
        self.edges_at(from).map(|(id, _)| id).find(|&id| leads_there(&self.edges[id as usize]))
    }

    /// The edges that were ever added at a vertex, each with whether that is its end and not its start. It must not be frozen yet.
    #[inline]
    pub(super) fn edges_at(&self, vertex: VertexId) -> impl Iterator<Item = (EdgeId, bool)> {
        let mut next = self.stars[vertex as usize].1;
        std::iter::from_fn(move || {
            let (id, ends_here) = (next, self.edges.get(next as usize)?.ends[1] == vertex);
            next = self.earlier[id as usize][usize::from(ends_here)];
            Some((id, ends_here))
        })
    }

    #[inline]
    fn prepend(&mut self, side: Side, list: u32) -> u32 {
        if let Some((_, _, longer)) = self.last_prepended.filter(|last| (last.0, last.1) == (side, list)) {
            return longer;
        }
        let longer = self.sides.len() as u32;
        self.sides.push((side, list));
        self.last_prepended = Some((side, list, longer));
        longer
    }

    /// Adds the sides of `list` to the edge between two vertices, which is made if there is none. Returns it if it was there.
    #[inline]
    fn add_edge(&mut self, ends: [VertexId; 2], list: u32, is_altered: bool) -> Option<EdgeId> {
        if ends[0] == ends[1] {
            return None;
        }
        if let Some(known) = (self.stars[ends[1] as usize].0 > 0).then(|| self.edge_between(ends)).flatten() {
            self.add_sides(known, ends[0], list, is_altered);
            return Some(known);
        }
        let new = self.edges.len() as EdgeId;
        let mut add_at = |end: VertexId| {
            let (count, last) = &mut self.stars[end as usize];
            *count += 1;
            std::mem::replace(last, new)
        };
        self.earlier.push([add_at(ends[0]), add_at(ends[1])]);
        self.edges.push(LabelledEdge { ends, first_side: list, is_altered });
        None
    }

    /// Adds to an edge the sides of `list`, which are as seen `from` one of its ends.
    #[inline]
    fn add_sides(&mut self, edge: EdgeId, from: VertexId, mut list: u32, is_altered: bool) {
        let LabelledEdge { ends, mut first_side, .. } = self.edges[edge as usize];
        let sense = if ends[0] == from { 1 } else { -1 };
        while let Some(&(side, next)) = self.sides.get(list as usize) {
            first_side = self.prepend(Side { winding: sense * side.winding, ..side }, first_side);
            list = next;
        }
        let edge = &mut self.edges[edge as usize];
        edge.first_side = first_side;
        edge.is_altered |= is_altered;
    }

    /// Whether two edges share one list of sides. Others may have the same sides too.
    #[inline]
    pub(super) fn have_same_sides(&self, a: EdgeId, b: EdgeId) -> bool {
        self.edges[a as usize].first_side == self.edges[b as usize].first_side
    }

    /// Whether an edge goes on from the one before it, with the same sides, at a vertex that no other ever had.
    #[inline]
    pub(super) fn continues(&self, edge: EdgeId) -> bool {
        let [before, edge] = [&self.edges[edge as usize - 1], &self.edges[edge as usize]];
        (before.ends[1] == edge.ends[0])
            & (before.first_side == edge.first_side)
            & (before.is_altered == edge.is_altered)
            & (self.stars[edge.ends[0] as usize].0 == 2)
    }

    /// Replaces each edge by a path from its start to its end, or from and to where those have moved. A step of a path
    /// that is an edge already makes no new one.
    pub(super) fn reroute(&mut self, routes: &[(EdgeId, Vec<VertexId>)]) -> Vec<SplitEdge> {
        let mut lists = Vec::with_capacity(routes.len());
        for &(id, _) in routes {
            let edge = &mut self.edges[id as usize];
            lists.push(std::mem::replace(&mut edge.first_side, NONE));
        }
        let mut split = Vec::with_capacity(routes.len());
        for ((edge, route), list) in routes.iter().zip(lists) {
            let first = self.edges.len() as EdgeId;
            for step in route.windows(2) {
                self.add_edge([step[0], step[1]], list, true);
            }
            split.push((*edge, first..self.edges.len() as EdgeId));
        }
        split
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
        self.last_prepended = None;
    }

    /// Frees what only adding edges needs.
    pub(super) fn freeze(&mut self) {
        self.points.freeze();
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
