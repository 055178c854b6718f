//! The features that cover each face.

use std::collections::VecDeque;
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
        let mut waiting = VecDeque::from([(OUTSIDE_FACE, Vec::<Side>::new())]);
        while let Some((face, windings)) = waiting.pop_front() {
            let first = covers.labels.len() as u32;
            covers.labels.extend(windings.iter().filter(|side| side.winding > 0).map(|side| side.label));
            covers.ranges[face as usize] = first..covers.labels.len() as u32;
            for &half_edge in subdivision.boundary(face) {
                let beyond = subdivision.right_of(half_edge);
                if !std::mem::replace(&mut is_seen[beyond as usize], true) {
                    waiting.push_back((beyond, across(subdivision, half_edge, &windings)));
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

/// The winding numbers on the right of a half-edge, from those on its left.
fn across(subdivision: &Subdivision, half_edge: HalfEdge, on_left: &[Side]) -> Vec<Side> {
    let sense = if half_edge.is_multiple_of(2) { -1 } else { 1 };
    let mut windings = on_left.to_vec();
    windings.extend(
        subdivision.linework.sides_of(half_edge / 2).map(|side| Side { winding: sense * side.winding, ..side }),
    );
    windings.sort();
    windings.dedup_by(|next, sum| {
        let is_same = next.label == sum.label;
        if is_same {
            sum.winding += next.winding;
        }
        is_same
    });
    windings.retain(|side| side.winding != 0);
    windings
}
