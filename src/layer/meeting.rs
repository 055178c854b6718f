//! The overlay features that one feature overlaps or touches, which are the candidates for cutting it; what they leave
//! of it; and how a point or line on their common border is shared.

use std::ops::Range;

use super::{IndexedLayer, Polygons};
use crate::crs::Whole;
use crate::error::Result;
use ogrcut_kernel::clip::borderline::shared_stretches;
use ogrcut_kernel::clip::small_rings::Crossings;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::relate::Relation;
use ogrcut_kernel::{GeometryError, Indexed, IndexedSet, Kind, Shape};

/// An overlay feature that overlaps or touches a feature.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub number: usize,
    pub polygons: Polygons<'a>,
    pub relation: Relation,
    /// Where the two cross, if that is known.
    crossings: Option<Crossings>,
}

impl<'a> Candidate<'a> {
    #[inline]
    pub fn new(subject: &Subject, number: usize, polygons: Polygons<'a>) -> Self {
        let (relation, crossings) = subject.relate_for_cutting(&polygons);
        Self { number, polygons, relation, crossings }
    }

    /// What its `subject` has within it.
    #[inline]
    pub fn piece_of(&self, subject: &Subject) -> Result<Shape, GeometryError> {
        subject.clip_at(&self.polygons, self.crossings)
    }

    /// See [`Subject::common_area`].
    #[inline]
    pub fn common_area(&self, subject: &Subject) -> Option<f64> {
        subject.common_area(&self.polygons, self.crossings)
    }

    /// Whether all of the feature is within it.
    #[inline]
    pub fn holds_it(&self) -> bool {
        self.relation == Relation::Inside
    }
}

impl IndexedLayer {
    /// By ascending FID, and on any longitude period.
    #[inline]
    pub fn candidates_for(&self, subject: &Subject) -> Result<Vec<Candidate<'_>>> {
        if let Some(holder) = self.holder_of(&subject.bounds)? {
            let met = |number| {
                Ok(Candidate { number, polygons: self.get(number)?, relation: Relation::Inside, crossings: None })
            };
            return holder.into_iter().map(met).collect();
        }
        let near = self.around_shape(subject.shape, &subject.bounds)?.into_iter();
        let mut met: Vec<_> = near.map(|(number, polygons)| Candidate::new(subject, number, polygons)).collect();
        met.retain(|met| met.relation != Relation::Outside);
        Ok(met)
    }

    /// [`Self::candidates_for`], without those that it only touches.
    pub fn overlapped_by(&self, subject: &Subject) -> Result<Vec<Candidate<'_>>> {
        let mut overlapped = self.candidates_for(subject)?;
        for met in overlapped.iter_mut().filter(|met| met.relation == Relation::Touches) {
            met.relation = if subject.clip(&met.polygons)?.is_empty() { Relation::Outside } else { Relation::Overlaps };
        }
        overlapped.retain(|met| met.relation != Relation::Outside);
        Ok(overlapped)
    }
}

pub fn polygons_of<'a>(met: &'a [Candidate]) -> Vec<&'a Indexed<'a>> {
    met.iter().map(|met| &*met.polygons).collect()
}

/// Whether a feature is wholly within all that it has `met`, or wholly outside. `None` if only a cut can tell.
#[inline]
pub fn lies_within(feature: &Shape, met: &[Candidate]) -> Option<bool> {
    match met {
        [] => Some(false),
        _ if met.iter().any(Candidate::holds_it) => Some(true),
        [_] => None,
        _ => overlay::is_covered(feature, &polygons_of(met)).then_some(true),
    }
}

/// What the overlay features that a feature has `met` leave of it.
pub fn rest_of(feature: &Shape, met: &[Candidate]) -> Result<Shape, GeometryError> {
    match lies_within(feature, met) {
        Some(true) => Ok(Shape::default()),
        Some(false) => Ok(feature.clone()),
        None => overlay::masked(feature, &polygons_of(met), Keep::Outside),
    }
}

/// The share of a `whole` feature that some `parts` of its piece in `own` lose to others among `all`.
pub fn share_on_borders(whole: &Whole, piece: &Shape, parts: Range<usize>, own: &Indexed, all: &IndexedSet) -> f64 {
    on_borders(whole.kind, piece, parts, own, all).map(|(stretch, lost)| whole.share(&stretch) * lost).sum()
}

/// What some `parts` of a piece in `own` have of that `kind` on its borders with others among `all`, and the share of each
/// that goes to those. A point or a stretch of line on a common border belongs to each side equally.
#[inline]
pub fn on_borders(
    kind: Kind,
    piece: &Shape,
    parts: Range<usize>,
    own: &Indexed,
    all: &IndexedSet,
) -> impl Iterator<Item = (Shape, f64)> {
    let has_borders = kind != Kind::Polygon && all.all.len() > 1;
    let parts = if has_borders { parts } else { 0..0 }.filter(move |&part| piece.kind(part) == kind);
    parts.flat_map(move |part| shared_stretches(piece, part, own, all)).map(move |(ends, sides)| {
        let mut stretch = Shape::default();
        stretch.push_path(if kind == Kind::Point { &ends[..1] } else { &ends });
        stretch.end_part(kind);
        (stretch, 1.0 - 1.0 / sides as f64)
    })
}
