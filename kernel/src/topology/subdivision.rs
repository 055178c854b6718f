//! The faces into which a noded linework divides the plane, as a half-edge structure (DCEL). Each half-edge has its
//! face on its left, and holes are assigned by a ray to the west.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::arcs::Arcs;
use super::edge_index::EdgeIndex;
use super::linework::{EdgeId, Linework, NONE, VertexId};
use super::noding::{self, Noded};
use crate::grouping::grouped;
use crate::parallel;
use crate::{GeometryError, Rect, Tolerance, Xy, segment};

/// An arc in one direction, with its face on the left: twice the arc's id, and one more against its direction.
pub type HalfEdge = u32;
pub type FaceId = u32;

/// The face that has no bounds.
pub const OUTSIDE_FACE: FaceId = 0;

/// The edges or vertices in one unit of parallel work.
const STRETCH: usize = 1 << 15;

pub struct Subdivision {
    pub linework: Linework,
    pub index: EdgeIndex,
    /// See [`Noded::has_only_crossings`].
    pub has_only_crossings: bool,
    arcs: Arcs,
    /// For each half-edge: the next one around its face, and that face.
    next: Vec<HalfEdge>,
    face: Vec<FaceId>,
    /// The half-edges of all faces, face by face and cycle by cycle; and where each face's start.
    boundaries: Vec<HalfEdge>,
    starts: Vec<u32>,
    /// For each vertex, whether other than two edges meet there.
    is_junction: Vec<bool>,
}

/// A closed walk with a face on its left.
struct Cycle {
    half_edges: Range<usize>,
    /// Its least vertex, if it goes around the outside of a connected set of edges.
    outer_corner: Option<Xy>,
}

impl Subdivision {
    /// Snaps the features of a linework together within `snap`, and nodes it.
    pub fn new(mut linework: Linework, snap: Tolerance) -> Result<Self, GeometryError> {
        let noded = noding::node(&mut linework, snap)?;
        Ok(Self::of_noded(linework, noded))
    }

    /// [`Self::new`], where labels only say what may be snapped together. All then count as label 0.
    pub fn as_one(mut linework: Linework, snap: Tolerance) -> Result<Self, GeometryError> {
        let noded = noding::node(&mut linework, snap)?;
        linework.forget_labels();
        Ok(Self::of_noded(linework, noded))
    }

    /// `None` unless the edges meet only at their ends already.
    pub fn without_noding(linework: Linework) -> Option<Self> {
        noding::if_already_noded(&linework).map(|noded| Self::of_noded(linework, noded))
    }

    fn of_noded(mut linework: Linework, Noded { index, has_only_crossings }: Noded) -> Self {
        let arcs = Arcs::of(&linework);
        let (next, is_junction) = link(&linework, &arcs);
        linework.freeze();
        let (face, boundaries, starts) = (vec![NONE; next.len()], Vec::new(), Vec::new());
        let mut this = Self { linework, index, has_only_crossings, arcs, next, face, boundaries, starts, is_junction };
        let (walks, cycles) = this.trace_cycles();
        let faces = this.faces_of(&cycles, &this.index);
        this.gather(&walks, &cycles, &faces);
        this
    }

    /// One of the edges of a half-edge. All have the same sides.
    #[inline]
    pub fn edge_of(&self, half_edge: HalfEdge) -> EdgeId {
        self.arcs.all[half_edge as usize / 2].edges.start
    }

    /// The half-edge that runs as an edge does, unless that divides nothing.
    #[inline]
    pub fn along(&self, edge: EdgeId) -> Option<HalfEdge> {
        Some(self.arcs.of_edge[edge as usize]).filter(|&arc| arc != NONE).map(|arc| 2 * arc)
    }

    /// How many edges a half-edge has.
    #[inline]
    fn step_count(&self, half_edge: HalfEdge) -> u32 {
        let Range { start, end } = self.arcs.all[half_edge as usize / 2].edges;
        end - start
    }

    /// The ends of its edge of that `number`, in its direction.
    #[inline]
    fn step(&self, half_edge: HalfEdge, number: u32) -> [VertexId; 2] {
        let (Range { start, end }, back) =
            (self.arcs.all[half_edge as usize / 2].edges.clone(), half_edge as usize % 2);
        let ends = &self.linework.edges[[start + number, end - 1 - number][back] as usize].ends;
        [ends[back], ends[1 - back]]
    }

    /// [`Self::step`], as positions.
    #[inline]
    fn segment(&self, half_edge: HalfEdge, number: u32) -> [Xy; 2] {
        let [from, to] = self.step(half_edge, number);
        [self.linework.points[from as usize], self.linework.points[to as usize]]
    }

    /// The ends of each edge of a half-edge, in its direction.
    #[inline]
    pub fn steps_of(&self, half_edge: HalfEdge) -> impl ExactSizeIterator<Item = [VertexId; 2]> {
        (0..self.step_count(half_edge)).map(move |number| self.step(half_edge, number))
    }

    /// [`Self::steps_of`], as positions.
    #[inline]
    pub fn segments_of(&self, half_edge: HalfEdge) -> impl ExactSizeIterator<Item = [Xy; 2]> {
        (0..self.step_count(half_edge)).map(move |number| self.segment(half_edge, number))
    }

    /// The positions of a half-edge, but for its last.
    #[inline]
    pub fn points_of(&self, half_edge: HalfEdge) -> impl ExactSizeIterator<Item = Xy> {
        self.steps_of(half_edge).map(|[from, _]| self.linework.points[from as usize])
    }

    #[inline]
    pub fn origin(&self, half_edge: HalfEdge) -> VertexId {
        self.step(half_edge, 0)[0]
    }

    #[inline]
    pub fn start_of(&self, half_edge: HalfEdge) -> Xy {
        self.linework.points[self.origin(half_edge) as usize]
    }

    #[inline]
    pub fn end_of(&self, half_edge: HalfEdge) -> Xy {
        self.start_of(twin(half_edge))
    }

    #[inline]
    pub fn next(&self, half_edge: HalfEdge) -> HalfEdge {
        self.next[half_edge as usize]
    }

    #[inline]
    pub fn left_of(&self, half_edge: HalfEdge) -> FaceId {
        self.face[half_edge as usize]
    }

    #[inline]
    pub fn right_of(&self, half_edge: HalfEdge) -> FaceId {
        self.left_of(twin(half_edge))
    }

    #[inline]
    pub fn is_junction(&self, vertex: VertexId) -> bool {
        self.is_junction[vertex as usize]
    }

    /// In the order in which their edges were added.
    pub fn half_edges(&self) -> Range<HalfEdge> {
        0..self.next.len() as HalfEdge
    }

    /// With [`OUTSIDE_FACE`].
    pub fn face_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn bounded_faces(&self) -> Range<FaceId> {
        1..self.face_count() as FaceId
    }

    pub fn boundary(&self, face: FaceId) -> &[HalfEdge] {
        &self.boundaries[self.starts[face as usize] as usize..self.starts[face as usize + 1] as usize]
    }

    /// How many edges go around a face.
    pub fn edge_count_of(&self, face: FaceId) -> usize {
        self.boundary(face).iter().map(|&half_edge| self.step_count(half_edge) as usize).sum()
    }

    /// Returns the half-edges cycle by cycle. Each one's `face` is its cycle's number for now.
    fn trace_cycles(&mut self) -> (Vec<HalfEdge>, Vec<Cycle>) {
        let mut walks = Vec::with_capacity(self.next.len());
        let mut spans = Vec::new();
        for first in self.half_edges() {
            if self.left_of(first) != NONE {
                continue;
            }
            let start = walks.len();
            let mut half_edge = first;
            while self.left_of(half_edge) == NONE {
                self.face[half_edge as usize] = spans.len() as u32;
                walks.push(half_edge);
                half_edge = self.next(half_edge);
            }
            spans.push(start..walks.len());
        }
        let cycle = |span: &Range<usize>| Cycle {
            half_edges: span.clone(),
            outer_corner: self.outer_corner(&walks[span.clone()]),
        };
        let cycles = parallel::map_each(&spans, (spans.len() * STRETCH / walks.len().max(1)).max(1), cycle);
        (walks, cycles)
    }

    /// A face's own ring turns left at its least vertex, on every visit.
    fn outer_corner(&self, walk: &[HalfEdge]) -> Option<Xy> {
        let west_of = |half_edge: HalfEdge| self.arcs.all[half_edge as usize / 2].west;
        let west = walk.iter().fold(f64::INFINITY, |west, &half_edge| west.min(west_of(half_edge)));
        let (mut least, mut is_outer) = ([f64::INFINITY; 2], false);
        for &half_edge in walk.iter().filter(|&&half_edge| west_of(half_edge) == west) {
            for at in 0..self.step_count(half_edge) {
                let [from, corner] = self.segment(half_edge, at);
                if corner[0] == west && corner[1] <= least[1] {
                    let is_last = at + 1 == self.step_count(half_edge);
                    let [_, to] =
                        if is_last { self.segment(self.next(half_edge), 0) } else { self.segment(half_edge, at + 1) };
                    is_outer = segment::orient(from, corner, to) <= 0.0 || (is_outer && corner == least);
                    least = corner;
                }
            }
        }
        is_outer.then_some(least)
    }

    /// The face of each cycle. One around the outside of some edges is a hole in the face that lies to its west.
    fn faces_of(&self, cycles: &[Cycle], index: &EdgeIndex) -> Vec<FaceId> {
        let mut faces = vec![OUTSIDE_FACE; cycles.len()];
        let mut outer = Vec::new();
        let mut count = 0;
        for (number, cycle) in cycles.iter().enumerate() {
            match cycle.outer_corner {
                Some(corner) => outer.push((corner, number)),
                None => {
                    count += 1;
                    faces[number] = count;
                }
            }
        }
        outer.sort_unstable_by(|a, b| segment::compare(&a.0, &b.0));
        let Some(&([westmost, _], _)) = outer.first() else { return faces };
        let first_reach = (outer[outer.len() - 1].0[0] - westmost) / (outer.len() as f64).sqrt();
        let neighbours =
            parallel::map_each(&outer, 256, |&(corner, _)| self.next_to_west(corner, westmost, first_reach, index));
        for (&(_, number), neighbour) in outer.iter().zip(neighbours) {
            faces[number] = neighbour.map_or(OUTSIDE_FACE, |half_edge| faces[self.left_of(half_edge) as usize]);
        }
        faces
    }

    /// The first half-edge that a ray meets, going west from just above `point`. It runs south.
    fn next_to_west(&self, point: Xy, westmost: f64, mut reach: f64, index: &EdgeIndex) -> Option<HalfEdge> {
        loop {
            let far = [(point[0] - reach).max(westmost), point[1]];
            let mut nearest: Option<(HalfEdge, [Xy; 2])> = None;
            index.each_edge(&self.linework, &Rect::spanning(far, point), |edge| {
                let runs_north = edge.points[0][1] < edge.points[1][1];
                let [low, high] = if runs_north { edge.points } else { [edge.points[1], edge.points[0]] };
                if (low[1]..high[1]).contains(&point[1])
                    && let Some(along) = self.along(edge.id)
                    && segment::orient(low, high, point) < 0.0
                    && nearest.is_none_or(|(_, other)| is_east_of([low, high], other))
                {
                    nearest = Some((if runs_north { twin(along) } else { along }, [low, high]));
                }
            });
            if far[0] == westmost || nearest.is_some_and(|(_, [low, high])| segment::orient(low, high, far) > 0.0) {
                return nearest.map(|(half_edge, _)| half_edge);
            }
            reach = (4.0 * reach).max(f64::MIN_POSITIVE);
        }
    }

    fn gather(&mut self, walks: &[HalfEdge], cycles: &[Cycle], faces: &[FaceId]) {
        self.face.iter_mut().filter(|cycle| **cycle != NONE).for_each(|cycle| *cycle = faces[*cycle as usize]);
        let count = faces.iter().max().map_or(1, |&last| last as usize + 1);
        let numbers: Vec<u32> = (0..cycles.len() as u32).collect();
        let (by_face, firsts) = grouped(&numbers, count, |number| faces[number as usize]);
        self.boundaries.reserve(walks.len());
        self.starts = vec![0];
        for span in firsts.windows(2) {
            for &number in &by_face[span[0] as usize..span[1] as usize] {
                self.boundaries.extend_from_slice(&walks[cycles[number as usize].half_edges.clone()]);
            }
            self.starts.push(self.boundaries.len() as u32);
        }
    }
}

/// Sorts the arcs around each vertex at which some end. Returns each half-edge's next, and whether each vertex is a junction.
fn link(linework: &Linework, arcs: &Arcs) -> (Vec<HalfEdge>, Vec<bool>) {
    let next: Vec<AtomicU32> = (0..2 * arcs.all.len()).map(|_| AtomicU32::new(NONE)).collect();
    let is_junction = parallel::map_ranges(linework.points.len(), STRETCH, |vertices| {
        // Each half-edge that leaves the vertex, and the far end of its first edge.
        let mut leaving = Vec::<(HalfEdge, VertexId)>::new();
        let link_at = |vertex: usize| {
            leaving.clear();
            for (edge, ends_here) in linework.edges_at(vertex as VertexId) {
                let arc = arcs.of_edge[edge as usize];
                if arc == NONE {
                    continue;
                }
                if !ends_here && edge > 0 && arcs.of_edge[edge as usize - 1] == arc {
                    return false;
                }
                leaving.push((
                    2 * arc + u32::from(ends_here),
                    linework.edges[edge as usize].ends[usize::from(!ends_here)],
                ));
            }
            if leaving.len() > 2 {
                let points = &linework.points;
                leaving.sort_unstable_by(|a, b| by_angle(points[vertex], points[a.1 as usize], points[b.1 as usize]));
            }
            let mut clockwise = leaving.last().map_or(NONE, |last| last.0);
            for &(half_edge, _) in &leaving {
                next[twin(half_edge) as usize].store(std::mem::replace(&mut clockwise, half_edge), Ordering::Relaxed);
            }
            leaving.len() != 2
        };
        vertices.map(link_at).collect::<Vec<bool>>()
    });
    (next.into_iter().map(AtomicU32::into_inner).collect(), is_junction.concat())
}

#[inline]
pub fn twin(half_edge: HalfEdge) -> HalfEdge {
    half_edge ^ 1
}

/// Counter-clockwise around `centre`, from just past south.
fn by_angle(centre: Xy, a: Xy, b: Xy) -> std::cmp::Ordering {
    let by_turn = 0.0_f64.total_cmp(&(segment::orient(centre, a, b) + 0.0));
    segment::is_less(a, centre).cmp(&segment::is_less(b, centre)).then(by_turn)
}

/// For two edges that run north through one level, and do not cross.
fn is_east_of(ours: [Xy; 2], theirs: [Xy; 2]) -> bool {
    let side = |[low, high]: [Xy; 2], [first, second]: [Xy; 2]| match segment::orient(low, high, first) {
        0.0 => segment::orient(low, high, second),
        side => side,
    };
    if ours[0][1] >= theirs[0][1] { side(theirs, ours) < 0.0 } else { side(ours, theirs) > 0.0 }
}
