//! Finding the features of a layer that lie mostly within another, as enclaves do, and those that duplicate another. It
//! goes by the areas of the faces that several features cover.

use foldhash::HashMap;

use super::covers::Covers;
use super::linework::Label;
use super::rules::{Ranks, Tier};
use super::subdivision::{FaceId, Subdivision};
use crate::segment;
use crate::tolerances::TIE;

/// A feature with more than this share in another is an enclave of it.
const ENCLAVE: f64 = 0.5;
/// Two features with more than this share in each other are the same.
const DUPLICATE: f64 = 0.9;

pub struct Claims<'a> {
    covers: &'a Covers,
    areas: &'a [f64],
    /// For each feature that is mostly disputed, those faces with their areas.
    disputed: HashMap<Label, Vec<(FaceId, f64)>>,
    common: HashMap<(Label, Label), f64>,
}

impl<'a> Claims<'a> {
    pub fn new(subdivision: &Subdivision, covers: &'a Covers, areas: &'a [f64]) -> Self {
        let area_of = |face| {
            let boundary = subdivision.boundary(face);
            let origin = subdivision.start_of(boundary[0]);
            let segments = boundary.iter().flat_map(|&half_edge| subdivision.segments_of(half_edge));
            segments.map(|[from, to]| segment::orient(origin, from, to) / 2.0).sum()
        };
        let mut disputed = HashMap::<Label, Vec<(FaceId, f64)>>::default();
        for face in subdivision.bounded_faces().filter(|&face| covers.of_face(face).len() > 1) {
            let area = area_of(face);
            covers.of_face(face).iter().for_each(|&label| disputed.entry(label).or_default().push((face, area)));
        }
        disputed.retain(|&label, faces| faces.iter().map(|face| face.1).sum::<f64>() > ENCLAVE * areas[label as usize]);
        Self { covers, areas, disputed, common: HashMap::default() }
    }

    /// The share of one feature that lies within another, if that is over half.
    fn share_within(&mut self, own: Label, other: Label) -> f64 {
        let Some(faces) = self.disputed.get(&own) else { return 0.0 };
        let is_common = |face: &&(FaceId, f64)| self.covers.of_face(face.0).binary_search(&other).is_ok();
        let common =
            *self.common.entry((own, other)).or_insert_with(|| faces.iter().filter(is_common).map(|face| face.1).sum());
        common / self.areas[own as usize]
    }

    /// The smallest of the `claimants` of a face that is an enclave of a larger one among them.
    pub fn enclave_among(&mut self, claimants: &[Label]) -> Option<Label> {
        let areas = self.areas;
        let mut candidates: Vec<Label> =
            claimants.iter().copied().filter(|label| self.disputed.contains_key(label)).collect();
        candidates.sort_by(|&a, &b| areas[a as usize].total_cmp(&areas[b as usize]));
        candidates.into_iter().find(|&own| {
            let mut larger =
                claimants.iter().filter(|&&other| areas[other as usize] > areas[own as usize] * (1.0 + TIE));
            larger.any(|&other| self.share_within(own, other) > ENCLAVE * (1.0 + TIE))
        })
    }

    /// Each feature that is to be dropped, with the earlier one that it repeats. A fixed feature counts as earlier.
    pub fn duplicates(&mut self, ranks: &Ranks) -> Vec<[Label; 2]> {
        let order = |label: Label| (ranks.tier(label), label);
        let mut candidates: Vec<Label> =
            self.disputed.keys().copied().filter(|&label| ranks.tier(label) != Tier::Fixed).collect();
        candidates.sort_by_key(|&label| order(label));
        let mut is_dropped = vec![false; self.areas.len()];
        let mut pairs = Vec::new();
        for own in candidates {
            let mut rivals = self.rivals_of(own);
            // A fixed feature could not take the rest of its land, so it keeps that.
            rivals.retain(|&other| {
                ranks.tier(other) != Tier::Fixed && order(other) < order(own) && !is_dropped[other as usize]
            });
            rivals.sort_by_key(|&other| order(other));
            let is_same =
                |&other: &Label| self.share_within(own, other) > DUPLICATE && self.share_within(other, own) > DUPLICATE;
            if let Some(earlier) = rivals.into_iter().find(is_same) {
                is_dropped[own as usize] = true;
                pairs.push([own, earlier]);
            }
        }
        pairs
    }

    /// The features that could be the same as one. Each is of about its size, and claims one of its largest faces.
    fn rivals_of(&self, own: Label) -> Vec<Label> {
        let area = self.areas[own as usize];
        let mut faces = self.disputed[&own].clone();
        faces.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut rivals = Vec::new();
        let mut seen = 0.0;
        for (face, more) in faces {
            let is_alike =
                |&&other: &&Label| (DUPLICATE * area..area / DUPLICATE).contains(&self.areas[other as usize]);
            rivals.extend(self.covers.of_face(face).iter().filter(is_alike));
            seen += more;
            if seen > (1.0 - DUPLICATE) * area {
                break;
            }
        }
        rivals.sort_unstable();
        rivals.dedup();
        rivals
    }
}
