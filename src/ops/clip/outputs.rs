//! From what a clip leaves of each feature to rows: as the features stream past, or once workers have cut them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;

use super::Assign;
use super::bare_land::Filling;
use super::clipped::{Clipped, is_cut};
use super::mend::Mends;
use super::placements::Placement;
use super::planner::{self, Planner};
use crate::crs::Geodesy;
use crate::error::{Result, Stream};
use crate::issues::{Issue, IssueKind};
use crate::layer::{
    BatchCodes, Carried, Feature, FeatureStream, Features, IndexedLayer, LastPoint, Operation, Outlet, Piece,
    polygons_of, share_on_borders,
};
use crate::runtime::locked;
use ogrcut_kernel::clip::overlay;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::{IndexedSet, Kind, Shape};

/// What is left of a feature under one overlay feature, by its number; `None` if it is whole.
type Remains = (usize, Option<Shape>);

/// Makes rows of what is left of features. Each is tagged with its overlay feature.
pub struct Assembler {
    pub overlay: Arc<IndexedLayer>,
    pub carried: Carried,
    /// Set if columns are shared among a feature's pieces.
    pub shares_by: Option<Geodesy>,
    /// Set in the modes that fit each feature into one overlay feature.
    pub filling: Option<Filling>,
}

impl Assembler {
    /// Returns whether the feature was cut.
    #[inline]
    fn give(&self, feature: &Feature, remains: &[Remains], out: &mut Outlet<u32>) -> Result<bool> {
        let has_borders = remains.len() > 1 && feature.shape.top_kind() != Some(Kind::Polygon);
        let whole = self.shares_by.as_ref().filter(|_| has_borders).map(|geodesy| geodesy.whole(feature.shape));
        let sharing = whole.iter().flat_map(|_| remains).map(|(number, _)| self.overlay.seen_by(feature, *number));
        let sharing = sharing.collect::<Result<Vec<_>>>()?;
        let sharing: Vec<_> = sharing.iter().map(|polygons| &**polygons).collect();
        let all = IndexedSet::new(&sharing);
        let mut was_cut = false;
        for (at, (number, pieces)) in remains.iter().enumerate() {
            was_cut =
                was_cut || pieces.as_ref().is_some_and(|pieces| !pieces.is_empty() && is_cut(feature.shape, pieces));
            let shape = pieces.as_ref().unwrap_or(feature.shape);
            let form = overlay::form_of(feature.shape, shape);
            self.filling.iter().for_each(|filling| filling.add(*number, shape));
            for parts in out.rows_of(shape, form) {
                let own_share = |whole| share_on_borders(whole, shape, parts.clone(), sharing[at], &all);
                let share = whole.as_ref().map(|whole| whole.share_of(shape, parts.clone()) - own_share(whole));
                out.weigh(self.carried.bytes_of(*number));
                out.push_row(Piece { shape, parts, form, share }, &[*number as u32])?;
            }
        }
        Ok(was_cut)
    }
}

/// Cuts each feature as it comes, in this process.
pub struct Trimmer {
    pub planner: Planner,
    pub assembler: Assembler,
}

impl Operation for Trimmer {
    const STAGE: &'static str = "clip";
    type Tag = u32;
    type Scratch = (BatchCodes, LastPoint);

    fn scratch(&self, features: &Features) -> Result<Self::Scratch> {
        Ok((self.planner.chooser.codes_of(features)?, LastPoint::default()))
    }

    fn apply(&self, feature: &Feature, (codes, last): &mut Self::Scratch, out: &mut Outlet<u32>) -> Result<bool> {
        if self.assembler.overlay.covers(feature, last)? {
            let whole = Some((0, None)).filter(|_| self.planner.mode != Assign::Erase);
            return self.assembler.give(feature, whole.as_slice(), out);
        }
        if matches!(self.planner.mode, Assign::Union | Assign::All)
            && let Some(holder) = self.assembler.overlay.holder_of(&feature.bounds)?
        {
            return self.assembler.give(feature, holder.map(|number| (number, None)).as_slice(), out);
        }
        let subject = Subject::new(feature.shape, feature.bounds);
        let targets = self.planner.targets(codes, feature, &subject, out.issues())?;
        let remains = self.planner.cuts(feature.shape, &targets).into_iter().map(|cut| {
            let pieces =
                (!cut.blades.is_empty()).then(|| planner::cut(self.planner.mode, &subject, &polygons_of(cut.blades)));
            // A feature that a mask leaves whole stays as it came, whether or not that took a cut to tell.
            let is_whole = |pieces: &Shape| {
                let has_no_more = (1..=feature.shape.xy.len()).contains(&pieces.xy.len());
                self.planner.mode == Assign::Union && has_no_more && !is_cut(feature.shape, pieces)
            };
            Ok((cut.number, pieces.transpose()?.filter(|pieces| !is_whole(pieces))))
        });
        self.assembler.give(feature, &remains.collect::<Result<Vec<_>>>()?, out)
    }

    fn columns(&self, numbers: &[u32]) -> Result<Vec<ArrayRef>> {
        self.assembler.carried.take(numbers.to_vec())
    }

    fn last_issues(&self) -> Result<Vec<Issue>> {
        Ok(self.assembler.overlay.issues())
    }
}

/// Takes up what the workers have cut, with its mends.
pub struct Gatherer {
    pub assembler: Assembler,
    /// `None` if nothing is mended.
    pub mends: Option<Mends>,
    /// The placements of the batches on their way here, by their first feature.
    pub waiting: Mutex<HashMap<usize, Vec<Placement>>>,
}

impl Gatherer {
    /// The features to apply it to, of which there are that many.
    pub fn features(self: &Arc<Self>, clipped: Stream<Clipped>, count: u64) -> FeatureStream {
        let this = self.clone();
        let set_aside = move |Clipped { features, placements }| {
            locked(&this.waiting).insert(features.first, placements);
            features
        };
        FeatureStream { batches: Box::new(clipped.map(move |clipped| clipped.map(&set_aside))), count: Some(count) }
    }
}

impl Operation for Gatherer {
    const STAGE: &'static str = "outputs";
    type Tag = u32;
    type Scratch = std::iter::Peekable<std::vec::IntoIter<Placement>>;

    fn scratch(&self, features: &Features) -> Result<Self::Scratch> {
        Ok(locked(&self.waiting).remove(&features.first).unwrap_or_default().into_iter().peekable())
    }

    fn apply(&self, feature: &Feature, placements: &mut Self::Scratch, out: &mut Outlet<u32>) -> Result<bool> {
        let mut remains = Vec::new();
        while let Some(placement) = placements.next_if(|placement| placement.row == feature.row) {
            let pieces =
                self.mends.as_ref().map_or_else(|| placement.pieces(), |mends| mends.pieces(&placement, feature))?;
            if self.mends.is_some() && pieces.as_ref().is_some_and(Shape::is_empty) {
                let issue = feature.issue(IssueKind::ClipEmpty, "nothing but slivers is left of it");
                out.report(issue.within(Some(self.assembler.overlay.fid(placement.overlay))));
            }
            remains.push((placement.overlay, pieces));
        }
        self.assembler.give(feature, &remains, out)
    }

    fn columns(&self, numbers: &[u32]) -> Result<Vec<ArrayRef>> {
        self.assembler.carried.take(numbers.to_vec())
    }
}
