//! Who gets each face of a layer that is to become a coverage. A face that several features cover goes by the overlap
//! rule, and a tie to the first.

use super::claims::Claims;
use super::covers::Covers;
use super::linework::{Label, NONE};
use super::rules::{OverlapRule, Ranks};
use super::subdivision::{FaceId, HalfEdge, Subdivision};
use crate::parallel;
use crate::tolerances::TIE;
use crate::{Metric, Rect, Scale, Xy, segment};

/// The length of a face's border with each owner around it, by ascending label.
pub fn borders_of(
    subdivision: &Subdivision,
    face: FaceId,
    owners: &[Label],
    geodesy: Option<&dyn Metric>,
) -> Vec<(Label, f64)> {
    let corners =
        subdivision.boundary(face).iter().flat_map(|&half_edge| subdivision.points_of(half_edge)).map(Rect::at);
    let bounds = corners.fold(Rect::EMPTY, |bounds, corner| bounds.union(&corner));
    let even_scale = geodesy.map_or(Some(Scale::ONE), |geodesy| geodesy.even_scale(&bounds));
    let length = |[from, to]: [Xy; 2]| match (even_scale, geodesy) {
        (None, Some(geodesy)) => geodesy.length_along(&[from, to]),
        _ => even_scale.unwrap_or(Scale::ONE).length(segment::step(from, to)),
    };
    let border = |&half_edge: &HalfEdge| {
        (owners[subdivision.right_of(half_edge) as usize], subdivision.segments_of(half_edge).map(length).sum::<f64>())
    };
    let mut borders: Vec<(Label, f64)> =
        subdivision.boundary(face).iter().map(border).filter(|border| border.0 != NONE).collect();
    borders.sort_by_key(|border| border.0);
    borders.chunk_by(|a, b| a.0 == b.0).map(|own| (own[0].0, own.iter().map(|border| border.1).sum())).collect()
}

/// The first of those with the greatest value.
fn greatest(values: impl Iterator<Item = (Label, f64)>) -> Option<Label> {
    values.reduce(|best, next| if next.1 > best.1 + TIE * best.1.abs() { next } else { best }).map(|best| best.0)
}

/// The owner of each face that a feature covers, and [`NONE`] for the others.
pub fn settle(subdivision: &Subdivision, covers: &Covers, ranks: &Ranks, claims: &mut Claims) -> Vec<Label> {
    let mut owners = vec![NONE; subdivision.face_count()];
    let mut disputed = Vec::new();
    for face in subdivision.bounded_faces() {
        match covers.of_face(face) {
            [] => {}
            &[only] => owners[face as usize] = only,
            _ => disputed.push(face),
        }
    }
    if ranks.rule == OverlapRule::Auto {
        disputed.retain(|&face| {
            let enclave = claims.enclave_among(&ranks.foremost(covers.of_face(face)));
            owners[face as usize] = enclave.unwrap_or(NONE);
            enclave.is_none()
        });
    }
    // Shallow overlaps go first, so that deeper ones among them have a border to go by.
    disputed.sort_by_key(|&face| covers.of_face(face).len());
    for faces in disputed.chunk_by(|&a, &b| covers.of_face(a).len() == covers.of_face(b).len()) {
        let winners =
            parallel::map_each(faces, 1024, |&face| ranks.winner(subdivision, face, covers.of_face(face), &owners));
        for (&face, winner) in faces.iter().zip(winners) {
            owners[face as usize] = winner;
        }
    }
    owners
}

impl Ranks<'_> {
    /// Those of the earliest tier.
    fn foremost(&self, claimants: &[Label]) -> Vec<Label> {
        let earliest = claimants.iter().map(|&label| self.tier(label)).min();
        claimants.iter().copied().filter(|&label| Some(self.tier(label)) == earliest).collect()
    }

    fn winner(&self, subdivision: &Subdivision, face: FaceId, claimants: &[Label], owners: &[Label]) -> Label {
        let by_border = matches!(self.rule, OverlapRule::Auto | OverlapRule::LongestBorder);
        let borders = if by_border { borders_of(subdivision, face, owners, self.geodesy) } else { Vec::new() };
        let strength = |label: Label| match self.rule {
            OverlapRule::Auto | OverlapRule::LongestBorder => {
                borders.binary_search_by_key(&label, |border| border.0).map_or(0.0, |at| borders[at].1)
            }
            OverlapRule::Largest => self.sizes[label as usize],
            OverlapRule::Smallest => -self.sizes[label as usize],
            OverlapRule::First => 0.0,
        };
        greatest(self.foremost(claimants).into_iter().map(|label| (label, strength(label)))).unwrap_or(NONE)
    }
}
