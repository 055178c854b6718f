//! The features that cover each face of a subdivision, by the nonzero winding rule. Winding numbers are carried from
//! face to face across edges, so no point is tested.

use std::ops::Range;

use super::linework::{Label, Side};
use super::subdivision::{FaceId, HalfEdge, OUTSIDE_FACE, Subdivision};

pub struct Covers {
    /// The labels of all faces, each face's ascending; and the range of each face's.
    labels: Vec<Label>,
    ranges: Vec<Range<u32>>,
}

impl Covers {
    /// Goes from the outside inwards, adding up the windings of the edges that it crosses.
    pub fn of(subdivision: &Subdivision) -> Self {
        let mut covers = Self { labels: Vec::new(), ranges: vec![0..0; subdivision.face_count()] };
        let mut is_seen = vec![false; subdivision.face_count()];
        is_seen[OUTSIDE_FACE as usize] = true;
        // The last face found goes first, since it lies near in memory too. Each waits with its own end of `stacked`.
        let (mut waiting, mut stacked) = (vec![(OUTSIDE_FACE, 0)], Vec::<Side>::new());
        let mut windings = Vec::new();
        while let Some((face, start)) = waiting.pop() {
            windings.clear();
            windings.extend(stacked.drain(start..));
            let first = covers.labels.len() as u32;
            covers.labels.extend(windings.iter().filter(|side| side.winding > 0).map(|side| side.label));
            covers.ranges[face as usize] = first..covers.labels.len() as u32;
            for &half_edge in subdivision.boundary(face) {
                let beyond = subdivision.right_of(half_edge);
                if !std::mem::replace(&mut is_seen[beyond as usize], true) {
                    waiting.push((beyond, stacked.len()));
                    add_across(subdivision, half_edge, &windings, &mut stacked);
                }
            }
        }
        covers
    }

    #[inline]
    pub fn of_face(&self, face: FaceId) -> &[Label] {
        let range = &self.ranges[face as usize];
        &self.labels[range.start as usize..range.end as usize]
    }
}

/// Adds to `stacked` the winding numbers on the right of a half-edge, from those on its left. Both go by ascending label.
fn add_across(subdivision: &Subdivision, half_edge: HalfEdge, on_left: &[Side], stacked: &mut Vec<Side>) {
    let (sense, start) = (if half_edge.is_multiple_of(2) { -1 } else { 1 }, stacked.len());
    stacked.extend_from_slice(on_left);
    let sides = subdivision.linework.sides_of(subdivision.edge_of(half_edge));
    stacked.extend(sides.map(|side| Side { winding: sense * side.winding, ..side }));
    stacked[start..].sort();
    let mut end = start;
    for at in start..stacked.len() {
        let side = stacked[at];
        if end > start && stacked[end - 1].label == side.label {
            stacked[end - 1].winding += side.winding;
        } else {
            stacked[end] = side;
            end += 1;
        }
        end -= usize::from(stacked[end - 1].winding == 0);
    }
    stacked.truncate(end);
}
