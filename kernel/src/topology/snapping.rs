//! Bringing a vertex together with another feature's vertex or edge that it nearly meets.
//!
//! Snapping makes no new position, but on a fixed edge. Each step gives a vertex one more feature, so it comes to an end.

use foldhash::HashMap;

use super::linework::{EdgeId, Label, Linework, VertexId};
use super::near_edge::NearEdge;
use super::split_edges::SplitEdge;
use crate::parallel;
use crate::{Tolerance, segment};

/// A vertex of an unmatched edge, and an edge of other features within reach of it.
#[derive(Clone, Copy)]
pub struct Near {
    vertex: VertexId,
    edge: EdgeId,
    distance: f64,
    /// The end of that edge that is within reach too, and how far it is.
    end: Option<(VertexId, f64)>,
}

/// Changes to a linework, which are made together.
#[derive(Default)]
pub struct Edits {
    /// Where each vertex that moves goes.
    moves: HashMap<VertexId, VertexId>,
    /// Vertices that edges must pass through.
    insertions: Vec<(EdgeId, VertexId)>,
    /// The same, where that changes no outline: a ring touches another of its own feature.
    quiet_insertions: Vec<(EdgeId, VertexId)>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.insertions.is_empty() && self.quiet_insertions.is_empty()
    }

    /// Where a vertex ends up.
    pub fn destination(&self, mut vertex: VertexId) -> VertexId {
        while let Some(&next) = self.moves.get(&vertex) {
            vertex = next;
        }
        vertex
    }

    /// Makes two vertices one. The older stays where it is.
    pub fn merge(&mut self, a: VertexId, b: VertexId) {
        let (stays, goes) = segment::sorted(self.destination(a), self.destination(b));
        if stays != goes {
            self.moves.insert(goes, stays);
        }
    }

    pub fn insert(&mut self, edge: EdgeId, vertex: VertexId) {
        self.insertions.push((edge, vertex));
    }

    pub fn insert_quietly(&mut self, edge: EdgeId, vertex: VertexId) {
        self.quiet_insertions.push((edge, vertex));
    }

    pub fn apply(mut self, linework: &mut Linework) -> Vec<SplitEdge> {
        if !self.moves.is_empty() {
            let mut is_moved = vec![false; linework.points.len()];
            for &vertex in self.moves.keys() {
                is_moved[vertex as usize] = true;
            }
            for (edge, id) in linework.edges.iter().zip(0..) {
                if edge.is_live() && edge.ends.iter().any(|&end| is_moved[end as usize]) {
                    self.insertions.push((id, edge.ends[0]));
                }
            }
        }
        for &(edge, _) in &self.insertions {
            linework.mark_altered(edge);
        }
        let mut insertions = std::mem::take(&mut self.insertions);
        insertions.append(&mut self.quiet_insertions);
        insertions.sort_unstable();
        let by_edge: Vec<_> = insertions.chunk_by(|a, b| a.0 == b.0).collect();
        let routes = parallel::map_each(&by_edge, 4096, |own| (own[0].0, self.route(linework, own)));
        linework.reroute(&routes)
    }

    /// The ends of one edge, with its `insertions` in order between them.
    fn route(&self, linework: &Linework, insertions: &[(EdgeId, VertexId)]) -> Vec<VertexId> {
        let edge = insertions[0].0;
        let [from, to] = linework.edges[edge as usize].ends.map(|end| self.destination(end));
        let [start, end] = linework.ends_of(edge);
        let course = segment::step(start, end);
        // Along its longer axis, positions on an edge are ordered exactly.
        let major = usize::from(course[1].abs() > course[0].abs());
        let progress = |vertex: VertexId| {
            let point = linework.points[vertex as usize];
            (segment::dot(segment::step(start, point), course), point[major] * course[major].signum())
        };
        let mut route: Vec<VertexId> = insertions.iter().map(|&(_, vertex)| self.destination(vertex)).collect();
        route.retain(|&vertex| vertex != from && vertex != to);
        route.sort_by(|&a, &b| {
            progress(a).partial_cmp(&progress(b)).unwrap_or(std::cmp::Ordering::Equal).then(a.cmp(&b))
        });
        route.dedup();
        route.insert(0, from);
        route.push(to);
        route
    }
}

/// Adds to `found` each end of either edge that should meet the other edge.
#[inline]
pub fn find(linework: &Linework, pair: [&NearEdge; 2], snap: Tolerance, found: &mut Vec<Near>) {
    if snap.misses_ends(pair[0].points, pair[1].points) || linework.share_a_label(pair[0].id, pair[1].id) {
        return;
    }
    for [edge, target] in [pair, [pair[1], pair[0]]] {
        if linework.is_matched(edge.id) {
            continue;
        }
        let [a, b] = target.points;
        for (vertex, point) in edge.ends.into_iter().zip(edge.points) {
            if !target.ends.contains(&vertex)
                && let Some((_, distance)) = snap.nearest(a, b, point)
            {
                let [to_a, to_b] =
                    [0, 1].map(|at| Some((target.ends[at], snap.nearest(point, point, target.points[at])?.1)));
                let end = to_a.into_iter().chain(to_b).min_by(|a, b| a.1.total_cmp(&b.1));
                found.push(Near { vertex, edge: target.id, distance, end });
            }
        }
    }
}

/// The labels that meet at some vertices.
struct Junctions(HashMap<VertexId, Vec<Label>>);

impl Junctions {
    fn at(linework: &Linework, vertices: impl Iterator<Item = VertexId>) -> Self {
        let mut is_wanted = vec![false; linework.points.len()];
        for vertex in vertices {
            is_wanted[vertex as usize] = true;
        }
        let mut labels = HashMap::<VertexId, Vec<Label>>::default();
        for (edge, id) in linework.edges.iter().zip(0..) {
            for end in edge.ends.into_iter().filter(|&end| is_wanted[end as usize]) {
                labels.entry(end).or_default().extend(linework.sides_of(id).map(|side| side.label));
            }
        }
        Self(labels)
    }

    fn labels(&self, vertex: VertexId) -> &[Label] {
        self.0.get(&vertex).map_or(&[], Vec::as_slice)
    }

    fn is_fixed(&self, vertex: VertexId, linework: &Linework) -> bool {
        self.labels(vertex).iter().any(|&label| linework.is_fixed(label))
    }

    /// Gives a vertex more labels, unless it has one of them already.
    fn join(&mut self, vertex: VertexId, more: &[Label]) -> bool {
        let labels = self.0.entry(vertex).or_default();
        let is_new = !more.iter().any(|label| labels.contains(label));
        if is_new {
            labels.extend_from_slice(more);
        }
        is_new
    }
}

/// What to do about the `near` misses, nearest first. Vertices meet before a vertex meets an edge.
pub fn decide(linework: &mut Linework, mut near: Vec<Near>, snap: Tolerance) -> Edits {
    let mut edits = Edits::default();
    if near.is_empty() {
        return edits;
    }
    let ends = near.iter().filter_map(|near| Some(near.end?.0));
    let mut junctions = Junctions::at(linework, near.iter().map(|near| near.vertex).chain(ends));

    let mut pairs: Vec<_> = near
        .iter()
        .filter_map(|near| near.end.map(|(end, apart)| (apart.to_bits(), segment::sorted(near.vertex, end))))
        .collect();
    pairs.sort_unstable();
    pairs.dedup();
    for (_, (a, b)) in pairs {
        let (older, newer) = segment::sorted(edits.destination(a), edits.destination(b));
        let [from, to] = [older, newer].map(|vertex| linework.points[vertex as usize]);
        // The vertex of more edges stays, so that a matched border is not bent to an unmatched one.
        let firmness = |vertex| (junctions.is_fixed(vertex, linework), junctions.labels(vertex).len());
        let [stays, goes] = if firmness(newer) > firmness(older) { [newer, older] } else { [older, newer] };
        let is_within_reach = if junctions.is_fixed(goes, linework) { Tolerance::NONE } else { snap }.joins(from, to);
        if stays != goes && is_within_reach && junctions.join(stays, &Vec::from(junctions.labels(goes))) {
            edits.moves.insert(goes, stays);
            linework.joined_vertices.push(stays);
        }
    }

    near.sort_unstable_by_key(|near| (near.distance.to_bits(), near.vertex, near.edge));
    for Near { vertex, edge, distance, .. } in near {
        let [a, b] = linework.ends_of(edge);
        let fraction = segment::nearest_fraction(a, b, linework.points[vertex as usize]);
        // What has moved makes new edges, and those are looked at in the next round.
        let has_moved =
            linework.edges[edge as usize].ends.iter().chain([&vertex]).any(|vertex| edits.moves.contains_key(vertex));
        let labels: Vec<Label> = linework.sides_of(edge).map(|side| side.label).collect();
        // A fixed edge is not bent to a vertex: that goes to the edge.
        let must_move = distance > 0.0 && labels.iter().any(|&label| linework.is_fixed(label));
        let is_stuck = must_move && junctions.is_fixed(vertex, linework);
        if !has_moved && !is_stuck && 0.0 < fraction && fraction < 1.0 && junctions.join(vertex, &labels) {
            let meeting = if must_move { linework.vertex(segment::along(a, b, fraction)) } else { vertex };
            if edits.destination(meeting) != vertex {
                edits.moves.insert(vertex, meeting);
            }
            edits.insert(edge, meeting);
            linework.joined_vertices.push(meeting);
        }
    }
    edits
}
