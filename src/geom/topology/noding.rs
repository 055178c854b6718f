//! Making edges meet only at their ends.
//!
//! Exact predicates find the edges that cross, touch or overlap. A crossing is rounded, which can bend an edge into
//! another, so the new edges are looked at again until a round finds nothing. That last round is the proof. Where
//! trouble stays, the distance within which positions count as one grows until it has collapsed.

use foldhash::HashMap;

use super::edge_index::EdgeIndex;
use super::linework::{EdgeId, Linework, VertexId};
use super::near_edge::NearEdge;
use super::snapping::{self, Edits, Near};
use crate::geom::segment::{self, Meeting};
use crate::geom::tolerances::MAX_DOUBLINGS;
use crate::geom::{Fault, Reach, Rect, Xy};
use crate::runtime::checkpoint;

/// The one ladder that edges climb until they meet cleanly. Each rung is a round of work.
#[derive(Clone, Copy)]
enum Rung {
    /// Vertices meet other features within the snapping distance.
    Snapping(u32),
    /// Clashes are mended where they are, so that no vertex moves by more than rounding.
    Rounding(u32),
    /// Positions within rounding, doubled that many times, count as one.
    Doubling(u32),
}

impl Rung {
    const SNAPPING_ROUNDS: u32 = 16;
    const ROUNDING_ROUNDS: u32 = 4;

    /// `None` at the top.
    fn next(self) -> Option<Self> {
        Some(match self {
            Self::Snapping(round) if round + 1 < Self::SNAPPING_ROUNDS => Self::Snapping(round + 1),
            Self::Snapping(_) => Self::Rounding(0),
            Self::Rounding(round) if round + 1 < Self::ROUNDING_ROUNDS => Self::Rounding(round + 1),
            Self::Rounding(_) => Self::Doubling(1),
            Self::Doubling(MAX_DOUBLINGS) => return None,
            Self::Doubling(times) => Self::Doubling(times + 1),
        })
    }

    /// Positions within this many times the rounding error are one.
    fn slack(self) -> f64 {
        if let Self::Doubling(times) = self { f64::from(1 << times) } else { 1.0 }
    }
}

#[derive(Default)]
struct Findings {
    near: Vec<Near>,
    clashes: Vec<[EdgeId; 2]>,
}

/// Snaps features together within `snap`, or rounding if that is more, and nodes all edges.
pub fn node(linework: &mut Linework, snap: Reach) -> Result<EdgeIndex, Fault> {
    let mut index = EdgeIndex::default();
    let mut clashes: Vec<[EdgeId; 2]> = Vec::new();
    let mut rung = Some(Rung::Snapping(0));
    loop {
        checkpoint();
        index.add_new_edges(linework);
        let is_snapping = matches!(rung, Some(Rung::Snapping(_)));
        let found =
            index.new_pairs(linework, if is_snapping { snap } else { Reach::NONE }, |a, b, found: &mut Findings| {
                if clash(a, b) {
                    found.clashes.push([a.id, b.id]);
                }
                if is_snapping {
                    snapping::find(linework, [a, b], snap, &mut found.near);
                }
            });
        clashes.retain(|pair| pair.iter().all(|&edge| linework.edges[edge as usize].is_live()));
        let mut near = Vec::new();
        for mut more in found {
            near.append(&mut more.near);
            clashes.append(&mut more.clashes);
        }

        let snaps = snapping::decide(linework, near, snap);
        if !snaps.is_empty() {
            rung = rung.and_then(Rung::next);
            snaps.apply(linework);
            continue;
        }
        let Some(&[edge, _]) = clashes.first() else { return Ok(index) };
        let Some(now) = (if is_snapping { Some(Rung::Rounding(0)) } else { rung }) else {
            let [x, y] = linework.ends_of(edge)[0];
            return Err(Fault::Check(format!("the edges near ({x}, {y}) cannot be made to meet cleanly")));
        };
        clashes.sort_unstable();
        let mut mender = ClashMender::new(linework, now.slack());
        for &pair in &clashes {
            mender.mend(pair);
        }
        mender.edits.apply(linework);
        rung = now.next();
    }
}

/// Whether two edges have any point in common other than an end of both.
#[inline]
fn clash(ours: &NearEdge, theirs: &NearEdge) -> bool {
    for (our_end, their_end) in [(1, 0), (0, 1), (0, 0), (1, 1)] {
        if ours.ends[our_end] == theirs.ends[their_end] {
            let corner = ours.points[our_end];
            let [a, b] = [ours.points[1 - our_end], theirs.points[1 - their_end]];
            return (a < corner) == (b < corner) && segment::orient(corner, a, b) == 0.0;
        }
    }
    segment::meet(ours.points[0], ours.points[1], theirs.points[0], theirs.points[1]) != Meeting::Apart
}

struct ClashMender<'a> {
    linework: &'a mut Linework,
    edits: Edits,
    /// Positions within this many times the rounding error are one.
    slack: f64,
    /// A crossing made in this round, for each small square of the plane that has one.
    crossings: HashMap<[u64; 3], VertexId>,
}

impl<'a> ClashMender<'a> {
    fn new(linework: &'a mut Linework, slack: f64) -> Self {
        Self { linework, edits: Edits::default(), slack, crossings: HashMap::default() }
    }

    fn mend(&mut self, pair: [EdgeId; 2]) {
        let [[a, b], [c, d]] = pair.map(|edge| self.linework.ends_of(edge));
        let reach = self.slack * Rect::around(&[a, b, c, d]).rounding();
        let crosses = segment::meet(a, b, c, d) == Meeting::Cross;
        let mut is_mended = false;
        for [edge, target] in [pair, [pair[1], pair[0]]] {
            for vertex in self.linework.edges[edge as usize].ends {
                is_mended |= if crosses {
                    self.bend_to(vertex, target, reach)
                } else {
                    self.split_at(vertex, [edge, target], reach)
                };
            }
        }
        if crosses && !is_mended {
            let vertex = self.crossing(segment::crossing(a, b, c, d), reach);
            for edge in pair {
                self.edits.insert(edge, vertex);
            }
        }
    }

    /// Splits `target` at a vertex of `edge`, if that is exactly on it.
    fn split_at(&mut self, vertex: VertexId, [edge, target]: [EdgeId; 2], reach: f64) -> bool {
        let linework = &mut *self.linework;
        let point = linework.points[vertex as usize];
        let [a, b] = linework.ends_of(target);
        if point == a || point == b || !Rect::spanning(a, b).holds(point) || segment::orient(a, b, point) != 0.0 {
            return false;
        }
        if self.slack > 1.0 {
            return self.bend_to(vertex, target, reach);
        }
        if linework.sides_of(target).count() == 1 && linework.share_a_label(edge, target) {
            self.edits.insert_quietly(target, vertex);
        } else {
            self.edits.insert(target, vertex);
            linework.joined_vertices.push(vertex);
        }
        true
    }

    /// Makes `target` pass through a vertex, if that is within `reach` of it.
    fn bend_to(&mut self, vertex: VertexId, target: EdgeId, reach: f64) -> bool {
        let point = self.linework.points[vertex as usize];
        let [a, b] = self.linework.ends_of(target);
        if segment::distance_squared_to_edge(a, b, point) > reach * reach {
            return false;
        }
        let [to_a, to_b] = [a, b].map(|end| segment::distance(end, point));
        if to_a.min(to_b) <= reach {
            self.edits.merge(vertex, self.linework.edges[target as usize].ends[usize::from(to_b < to_a)]);
        } else {
            self.edits.insert(target, vertex);
        }
        self.linework.joined_vertices.push(vertex);
        true
    }

    /// Many edges through nearly one point get one vertex, and not a knot.
    fn crossing(&mut self, point: Xy, reach: f64) -> VertexId {
        let side = reach.log2().ceil().exp2();
        let [column, row] = segment::bits(point.map(|ordinate| (ordinate / side).round()));
        *self.crossings.entry([column, row, side.to_bits()]).or_insert_with(|| self.linework.vertex(point))
    }
}
