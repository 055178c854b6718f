//! The faces into which a noded linework divides the plane, as a half-edge structure (DCEL). Each half-edge has its
//! face on its left, and holes are assigned by a ray to the west.

use std::ops::Range;

use super::edge_index::EdgeIndex;
use super::linework::{EdgeId, Linework, NONE, VertexId};
use super::noding;
use crate::grouping::grouped;
use crate::parallel;
use crate::{GeometryError, Rect, Tolerance, Xy, segment};

/// An edge in one direction, with its face on the left: twice the edge's id, and one more against its direction.
pub type HalfEdge = u32;
pub type FaceId = u32;

/// The face that has no bounds.
pub const OUTSIDE_FACE: FaceId = 0;

/// The edges or vertices in one unit of parallel work.
const STRETCH: usize = 1 << 15;

pub struct Subdivision {
    pub linework: Linework,
    pub index: EdgeIndex,
    /// For each half-edge: the next one around its face, and that face. [`NONE`] if its edge divides nothing.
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
        let index = noding::node(&mut linework, snap)?;
        Ok(Self::of_noded(linework, index))
    }

    /// [`Self::new`], where labels only say what may be snapped together. All then count as label 0.
    pub fn as_one(mut linework: Linework, snap: Tolerance) -> Result<Self, GeometryError> {
        let index = noding::node(&mut linework, snap)?;
        linework.forget_labels();
        Ok(Self::of_noded(linework, index))
    }

    fn of_noded(mut linework: Linework, index: EdgeIndex) -> Self {
        linework.freeze();
        let unset = vec![NONE; 2 * linework.edges.len()];
        let mut this = Self {
            linework,
            index,
            next: unset.clone(),
            face: unset,
            boundaries: Vec::new(),
            starts: Vec::new(),
            is_junction: Vec::new(),
        };
        this.link();
        let (walks, cycles) = this.trace_cycles();
        let faces = this.faces_of(&cycles, &this.index);
        this.gather(&walks, &cycles, &faces);
        this
    }

    #[inline]
    pub fn origin(&self, half_edge: HalfEdge) -> VertexId {
        self.linework.edges[half_edge as usize / 2].ends[half_edge as usize % 2]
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

    /// Every half-edge that is in use, in the order in which its edge was added.
    pub fn half_edges(&self) -> impl Iterator<Item = HalfEdge> + '_ {
        (0..self.next.len() as HalfEdge).filter(|&half_edge| self.next(half_edge) != NONE)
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

    /// Sorts the edges around each vertex, and so finds each half-edge's next.
    fn link(&mut self) {
        let linework = &self.linework;
        let dividing = parallel::map_ranges(linework.edges.len(), STRETCH, |edges| {
            let dividing = edges.map(|edge| edge as EdgeId).filter(|&edge| linework.divides(edge));
            dividing.flat_map(|edge| [2 * edge, 2 * edge + 1]).collect::<Vec<HalfEdge>>()
        });
        let (leaving, starts) = grouped(&dividing.concat(), linework.points.len(), |half_edge| self.origin(half_edge));
        drop(dividing);
        self.is_junction = starts.windows(2).map(|span| span[1] - span[0] != 2).collect();
        let sorted = parallel::map_ranges(linework.points.len(), STRETCH, |vertices| {
            let first = starts[vertices.start] as usize;
            let mut sorted = leaving[first..starts[vertices.end] as usize].to_vec();
            let mut ends = Vec::new();
            for vertex in vertices.filter(|&vertex| starts[vertex + 1] - starts[vertex] > 2) {
                let around = &mut sorted[starts[vertex] as usize - first..starts[vertex + 1] as usize - first];
                ends.clear();
                ends.extend(around.iter().map(|&half_edge| (self.end_of(half_edge), half_edge)));
                ends.sort_unstable_by(|a, b| by_angle(linework.points[vertex], a.0, b.0));
                around.iter_mut().zip(&ends).for_each(|(half_edge, end)| *half_edge = end.1);
            }
            sorted
        });
        drop(leaving);
        for (sorted, first) in sorted.iter().zip((0..).step_by(STRETCH)) {
            for span in starts[first..].windows(2).take(STRETCH) {
                let around = &sorted[(span[0] - starts[first]) as usize..(span[1] - starts[first]) as usize];
                let Some(mut clockwise) = around.last().copied() else { continue };
                for &half_edge in around {
                    self.next[twin(half_edge) as usize] = clockwise;
                    clockwise = half_edge;
                }
            }
        }
    }

    /// Returns the half-edges cycle by cycle. Each one's `face` is its cycle's number for now.
    fn trace_cycles(&mut self) -> (Vec<HalfEdge>, Vec<Cycle>) {
        let mut walks = Vec::with_capacity(self.next.len());
        let mut spans = Vec::new();
        for first in 0..self.next.len() as HalfEdge {
            if self.next(first) == NONE || self.left_of(first) != NONE {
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
        let (mut least, mut is_outer) = ([f64::INFINITY; 2], false);
        for (&half_edge, &next) in walk.iter().zip(walk[1..].iter().chain(&walk[..1])) {
            let corner = self.start_of(next);
            if corner <= least {
                let turns_left = segment::orient(self.start_of(half_edge), corner, self.end_of(next)) > 0.0;
                is_outer = !turns_left || (is_outer && corner == least);
                least = corner;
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
                let southward = 2 * edge.id + u32::from(runs_north);
                if (low[1]..high[1]).contains(&point[1])
                    && self.next(southward) != NONE
                    && segment::orient(low, high, point) < 0.0
                    && nearest.is_none_or(|(_, other)| is_east_of([low, high], other))
                {
                    nearest = Some((southward, [low, high]));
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

#[inline]
pub fn twin(half_edge: HalfEdge) -> HalfEdge {
    half_edge ^ 1
}

/// Counter-clockwise around `centre`, from just past south.
fn by_angle(centre: Xy, a: Xy, b: Xy) -> std::cmp::Ordering {
    (a < centre).cmp(&(b < centre)).then_with(|| 0.0_f64.total_cmp(&(segment::orient(centre, a, b) + 0.0)))
}

/// For two edges that run north through one level, and do not cross.
fn is_east_of(ours: [Xy; 2], theirs: [Xy; 2]) -> bool {
    let side = |[low, high]: [Xy; 2], [first, second]: [Xy; 2]| match segment::orient(low, high, first) {
        0.0 => segment::orient(low, high, second),
        side => side,
    };
    if ours[0][1] >= theirs[0][1] { side(theirs, ours) < 0.0 } else { side(ours, theirs) > 0.0 }
}
