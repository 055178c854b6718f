//! Making edges meet only at their ends.
//!
//! Exact predicates find the edges that cross, touch or overlap. A crossing is rounded, which can bend an edge into
//! another, so the new edges are looked at again until a round finds nothing. That last round is the proof, and
//! where edges only crossed it needs no search. Where trouble stays, the distance within which positions count as one
//! grows until it has collapsed.

use foldhash::{HashMap, HashMapExt};

use super::edge_index::EdgeIndex;
use super::linework::{EdgeId, Linework, VertexId};
use super::near_edge::NearEdge;
use super::snapping::{self, Edits, Near};
use super::split_edges;
use crate::parallel::{self, checkpoint};
use crate::segment::{self, Meeting};
use crate::tolerances::MAX_DOUBLINGS;
use crate::{GeometryError, Rect, Tolerance, Xy};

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
    /// The pairs that were looked at, as far as they are listed.
    neighbours: Vec<[EdgeId; 2]>,
}

impl Findings {
    /// The first round lists its pairs in a linework of up to this many edges, and up to this many in one unit of work. That
    /// bounds their memory.
    const MAX_EDGES: usize = 1 << 18;
    const MAX_NEIGHBOURS: usize = 1 << 14;

    /// `None` unless all are listed.
    fn all_neighbours(found: &[Self]) -> Option<Vec<[EdgeId; 2]>> {
        let lists =
            found.iter().map(|found| Some(&found.neighbours[..]).filter(|own| own.len() < Self::MAX_NEIGHBOURS));
        Some(lists.collect::<Option<Vec<_>>>()?.concat())
    }
}

pub struct Noded {
    pub index: EdgeIndex,
    /// Whether all that it took was to split pairs of the given edges, each at its own crossing.
    pub has_only_crossings: bool,
}

/// Snaps features together within `snap`, or rounding if that is more, and nodes all edges.
pub fn node(linework: &mut Linework, snap: Tolerance) -> Result<Noded, GeometryError> {
    let mut has_only_crossings = true;
    let mut index = EdgeIndex::default();
    let mut clashes: Vec<[EdgeId; 2]> = Vec::new();
    let mut rung = Some(Rung::Snapping(0));
    loop {
        checkpoint();
        index.add_new_edges(linework);
        let is_crowded = index.is_crowded();
        let is_snapping = matches!(rung, Some(Rung::Snapping(_)));
        let lists_neighbours =
            matches!(rung, Some(Rung::Snapping(0))) && linework.edges.len() <= Findings::MAX_EDGES && !is_crowded;
        let mut found = index.new_pairs(
            linework,
            is_crowded,
            if is_snapping { snap } else { Tolerance::NONE },
            |a, b, found: &mut Findings| {
                if lists_neighbours && found.neighbours.len() < Findings::MAX_NEIGHBOURS {
                    found.neighbours.push([a.id, b.id]);
                }
                if a.clashes_with(b) {
                    found.clashes.push([a.id, b.id]);
                }
                if is_snapping {
                    snapping::find(linework, [a, b], snap, &mut found.near);
                }
            },
        );
        clashes.retain(|pair| pair.iter().all(|&edge| linework.edges[edge as usize].is_live()));
        let mut near = Vec::new();
        for more in &mut found {
            near.append(&mut more.near);
            clashes.append(&mut more.clashes);
        }

        let snaps = snapping::decide(linework, near, snap);
        if !snaps.is_empty() {
            rung = rung.and_then(Rung::next);
            snaps.apply(linework);
            has_only_crossings = false;
            continue;
        }
        let Some(&[edge, _]) = clashes.first() else { return Ok(Noded { index, has_only_crossings }) };
        let Some(now) = (if is_snapping { Some(Rung::Rounding(0)) } else { rung }) else {
            let [x, y] = linework.ends_of(edge)[0];
            return Err(GeometryError::Check(format!("the edges near ({x:?}, {y:?}) cannot be made to meet cleanly")));
        };
        clashes.sort_unstable();
        let ClashMender { edits, has_only_crossed, .. } = ClashMender::mend_all(linework, &clashes, now.slack());
        has_only_crossings &= is_snapping && has_only_crossed;
        let split = edits.apply(linework);
        let neighbours = (lists_neighbours && has_only_crossed).then(|| Findings::all_neighbours(&found)).flatten();
        if neighbours.is_some_and(|neighbours| split_edges::are_noded(linework, &split, &neighbours)) {
            index.add_new_edges(linework);
            return Ok(Noded { index, has_only_crossings });
        }
        rung = now.next();
    }
}

/// What [`node`] gives for edges that meet only at their ends already. `None` if any do not.
pub fn if_already_noded(linework: &Linework) -> Option<Noded> {
    let mut index = EdgeIndex::default();
    index.add_new_edges(linework);
    (!index.any_new_pair(linework, NearEdge::clashes_with)).then_some(Noded { index, has_only_crossings: true })
}

/// Where two edges cross with no end of either near the other.
struct Crossing {
    point: Xy,
    /// The small square of the plane that it is in, by column, row and side.
    square: [u64; 3],
}

impl Crossing {
    /// `None` if they do not cross so.
    fn of(linework: &Linework, pair: [EdgeId; 2], slack: f64) -> Option<Self> {
        let [[a, b], [c, d]] = pair.map(|edge| linework.ends_of(edge));
        let reach = slack * Rect::around(&[a, b, c, d]).rounding();
        let is_near = |[from, to, end]: [Xy; 3]| segment::distance_squared_to_edge(from, to, end) <= reach * reach;
        if segment::meet(a, b, c, d) != Meeting::Cross
            || [[c, d, a], [c, d, b], [a, b, c], [a, b, d]].into_iter().any(is_near)
        {
            return None;
        }
        let (point, side) = (segment::crossing(a, b, c, d), reach.log2().ceil().exp2());
        let [column, row] = segment::bits(point.map(|ordinate| (ordinate / side).round()));
        Some(Self { point, square: [column, row, side.to_bits()] })
    }
}

struct ClashMender<'a> {
    linework: &'a mut Linework,
    edits: Edits,
    /// Positions within this many times the rounding error are one.
    slack: f64,
    /// A vertex made in this round for each square that has a crossing.
    squares: HashMap<[u64; 3], VertexId>,
    /// Whether each pair so far got a vertex just where it crosses.
    has_only_crossed: bool,
}

impl<'a> ClashMender<'a> {
    fn mend_all(linework: &'a mut Linework, clashes: &[[EdgeId; 2]], slack: f64) -> Self {
        /// The crossings of this many clashes are held at a time.
        const AT_ONCE: usize = 1 << 15;
        let squares = HashMap::with_capacity(clashes.len());
        let mut this = Self { linework, edits: Edits::default(), slack, squares, has_only_crossed: true };
        for pairs in clashes.chunks(AT_ONCE) {
            let crossings = parallel::map_each(pairs, 2048, |&pair| Crossing::of(this.linework, pair, slack));
            for (&pair, crossing) in pairs.iter().zip(&crossings) {
                match crossing {
                    Some(crossing) => this.join_at(crossing, pair),
                    None => this.join_by_their_ends(pair),
                }
            }
        }
        this
    }

    /// Many edges through nearly one point get one vertex, and not a knot.
    fn join_at(&mut self, &Crossing { point, square }: &Crossing, pair: [EdgeId; 2]) {
        let vertex = *self.squares.entry(square).or_insert_with(|| self.linework.vertex(point));
        self.has_only_crossed &= self.linework.points[vertex as usize] == point;
        pair.into_iter().for_each(|edge| self.edits.insert(edge, vertex));
    }

    fn join_by_their_ends(&mut self, pair: [EdgeId; 2]) {
        self.has_only_crossed = false;
        let [[a, b], [c, d]] = pair.map(|edge| self.linework.ends_of(edge));
        let reach = self.slack * Rect::around(&[a, b, c, d]).rounding();
        let crosses = segment::meet(a, b, c, d) == Meeting::Cross;
        for [edge, target] in [pair, [pair[1], pair[0]]] {
            for vertex in self.linework.edges[edge as usize].ends {
                if crosses {
                    self.bend_to(vertex, target, reach);
                } else {
                    self.split_at(vertex, [edge, target], reach);
                }
            }
        }
    }

    /// Splits `target` at a vertex of `edge`, if that is exactly on it.
    fn split_at(&mut self, vertex: VertexId, [edge, target]: [EdgeId; 2], reach: f64) {
        let linework = &mut *self.linework;
        let point = linework.points[vertex as usize];
        let [a, b] = linework.ends_of(target);
        if point == a || point == b || !Rect::spanning(a, b).holds(point) || segment::orient(a, b, point) != 0.0 {
            return;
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
    }

    /// Makes `target` pass through a vertex, if that is within `reach` of it.
    fn bend_to(&mut self, vertex: VertexId, target: EdgeId, reach: f64) {
        let point = self.linework.points[vertex as usize];
        let [a, b] = self.linework.ends_of(target);
        if segment::distance_squared_to_edge(a, b, point) > reach * reach {
            return;
        }
        let [to_a, to_b] = [a, b].map(|end| segment::distance(end, point));
        if to_a.min(to_b) <= reach {
            self.edits.merge(vertex, self.linework.edges[target as usize].ends[usize::from(to_b < to_a)]);
        } else {
            self.edits.insert(target, vertex);
        }
        self.linework.joined_vertices.push(vertex);
    }
}
