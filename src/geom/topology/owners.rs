//! Who gets each face of a layer that is to become a coverage.

use super::covers::Covers;
use super::linework::{Label, NONE};
use super::parallel;
use super::subdivision::{FaceId, HalfEdge, Subdivision};

/// Which of the features that overlap keeps the land. A tie goes to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OverlapRule {
    /// The one whose undisputed land has the longest border with it.
    #[default]
    LongestBorder,
    /// The one of the greatest area.
    Largest,
    /// The one of the least area.
    Smallest,
    /// The one that comes first in the input.
    First,
}

/// How features rank when they overlap.
pub struct Claims<'a> {
    pub rule: OverlapRule,
    pub areas: &'a [f64],
    /// A feature gives way to any of a lower tier, whatever the rule. Empty if all are of one.
    pub tiers: &'a [u8],
}

/// The length of a face's border with each owner around it, by ascending label.
pub fn borders_of(subdivision: &Subdivision, face: FaceId, owners: &[Label]) -> Vec<(Label, f64)> {
    let border =
        |&half_edge: &HalfEdge| (owners[subdivision.right_of(half_edge) as usize], subdivision.length_of(half_edge));
    let mut borders: Vec<(Label, f64)> =
        subdivision.boundary(face).iter().map(border).filter(|border| border.0 != NONE).collect();
    borders.sort_by_key(|border| border.0);
    borders.chunk_by(|a, b| a.0 == b.0).map(|own| (own[0].0, own.iter().map(|border| border.1).sum())).collect()
}

/// The first of those with the greatest value.
pub fn greatest(values: impl IntoIterator<Item = (Label, f64)>) -> Option<Label> {
    values.into_iter().reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|best| best.0)
}

/// The owner of each face that a feature covers, and [`NONE`] for the others.
pub fn settle(subdivision: &Subdivision, covers: &Covers, claims: &Claims) -> Vec<Label> {
    let mut owners = vec![NONE; subdivision.face_count()];
    let mut disputed = Vec::new();
    for face in subdivision.bounded_faces() {
        match covers.of_face(face) {
            [] => {}
            &[only] => owners[face as usize] = only,
            _ => disputed.push(face),
        }
    }
    // Shallow overlaps go first, so that deeper ones among them have a border to go by.
    disputed.sort_by_key(|&face| covers.of_face(face).len());
    for faces in disputed.chunk_by(|&a, &b| covers.of_face(a).len() == covers.of_face(b).len()) {
        let winners =
            parallel::map_each(faces, 1024, |&face| claims.winner(subdivision, face, covers.of_face(face), &owners));
        for (&face, winner) in faces.iter().zip(winners) {
            owners[face as usize] = winner;
        }
    }
    owners
}

impl Claims<'_> {
    fn winner(&self, subdivision: &Subdivision, face: FaceId, claimants: &[Label], owners: &[Label]) -> Label {
        let tier = |label: Label| self.tiers.get(label as usize).copied();
        let lowest = claimants.iter().map(|&label| tier(label)).min().flatten();
        let borders =
            if self.rule == OverlapRule::LongestBorder { borders_of(subdivision, face, owners) } else { Vec::new() };
        let strength = |label: Label| match self.rule {
            OverlapRule::LongestBorder => {
                borders.binary_search_by_key(&label, |border| border.0).map_or(0.0, |at| borders[at].1)
            }
            OverlapRule::Largest => self.areas[label as usize],
            OverlapRule::Smallest => -self.areas[label as usize],
            OverlapRule::First => 0.0,
        };
        greatest(claimants.iter().filter(|&&label| tier(label) == lowest).map(|&label| (label, strength(label))))
            .unwrap_or(NONE)
    }
}
