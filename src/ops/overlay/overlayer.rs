//! The pairs that a feature makes with overlay features, and what is left of the features of either layer.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, Int64Array};

use super::{How, slivers};
use crate::crs::{Distance, Geodesy, Whole};
use crate::error::{Error, Result};
use crate::flag::HOW_IDENTITY;
use crate::io::table::numbers::NumberColumn;
use crate::issues::Issue;
use crate::layer::{
    Candidate, Carried, Feature, Features, IndexedLayer, LastPoint, Operation, Outlet, Piece, polygons_of, rest_of,
    share_on_borders,
};
use crate::runtime::Lazy;
use ogrcut_kernel::clip::overlay;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::{Form, IndexedSet, Kind, Metric, Scale, Shape, measure};

/// Where a piece comes from.
#[derive(Clone, Copy)]
pub struct Source {
    parent: Option<i64>,
    overlay: Option<u32>,
    /// Its share of its overlay feature, if columns are shared.
    share: f64,
}

/// Its added columns are the overlay's, then the input's and the overlay's FID; for a difference, none.
pub struct Overlayer {
    how: How,
    overlay: Arc<IndexedLayer>,
    carried: Carried,
    geodesy: Geodesy,
    min_width: Option<Distance>,
    /// Whether columns of the input are divided among its pieces.
    shares_input: bool,
    /// Those of the overlay that are, with their numbers; and the area of each of its features, once that is needed.
    shared: Vec<(usize, Float64Array)>,
    areas: Vec<Lazy<Option<f64>>>,
}

impl Overlayer {
    pub fn new(
        how: How,
        overlay: &Arc<IndexedLayer>,
        shares_input: bool,
        shared: &[NumberColumn],
        geodesy: Geodesy,
    ) -> Result<Self> {
        let numbers = |column: &NumberColumn| {
            Ok((column.place, column.parse(&overlay.attributes.column(column.place)?, |number| overlay.fid(number))?))
        };
        Ok(Self {
            how,
            overlay: overlay.clone(),
            carried: Carried::new(&overlay.attributes, 0..overlay.attributes.schema.fields().len()),
            min_width: None,
            geodesy,
            shares_input,
            shared: shared.iter().map(numbers).collect::<Result<_>>()?,
            areas: vec![Lazy::default(); if shared.is_empty() { 0 } else { overlay.len() }],
        })
    }

    pub fn no_thinner_than(self, min_width: Option<Distance>) -> Self {
        Self { min_width, ..self }
    }

    /// What the overlay features that a feature has `met` leave of it.
    fn rest_of(&self, feature: &Feature, met: &[Candidate], last: &mut LastPoint) -> Result<Shape> {
        Ok(if self.overlay.covers(feature, last)? { Shape::default() } else { rest_of(feature.shape, met)? })
    }

    /// The rows of a polygon, once its thin pieces have gone to their neighbours.
    fn push_without_slivers(
        &self,
        feature: &Feature,
        met: &[Candidate],
        width: Distance,
        last: &mut LastPoint,
        out: &mut Outlet<Source>,
    ) -> Result<()> {
        let subject = Subject::new(feature.shape, feature.bounds);
        let mut pieces = met.iter().map(|met| met.piece_of(&subject)).collect::<Result<Vec<_>, _>>()?;
        if self.how != How::Intersection {
            pieces.push(self.rest_of(feature, met, last)?);
        }
        let scale_at = |point| self.geodesy.scale_at(point).unwrap_or(Scale::ONE);
        slivers::give_away(&mut pieces, feature.shape, self.geodesy.tolerance(width), &scale_at)?;
        let numbers = met.iter().map(|met| Some(met.number)).chain([None]);
        for (piece, number) in pieces.iter().zip(numbers).filter(|(_, number)| self.how.has_pairs() || number.is_none())
        {
            self.push_rows(piece, Form::Multi, Some(feature.fid), number, out)?;
        }
        Ok(())
    }

    /// The share of an overlay feature that a piece is.
    fn share_of(&self, number: usize, Piece { shape, parts, .. }: &Piece) -> Result<f64> {
        let whole = self.overlay.get(number)?;
        let whole = &*whole.shape;
        let (geodesy, area) = match *self.areas[number].get(|| self.geodesy.size(whole, Kind::Polygon)) {
            Some(area) => (&self.geodesy, area),
            None => (&Geodesy::PLANE, measure::area(whole)),
        };
        Ok(geodesy.size_of(shape, parts.clone(), Kind::Polygon).unwrap_or(0.0) / area)
    }

    fn push(&self, piece: Piece, parent: Option<i64>, number: Option<usize>, out: &mut Outlet<Source>) -> Result<()> {
        let share =
            number.filter(|_| !self.shared.is_empty()).map_or(Ok(0.0), |number| self.share_of(number, &piece))?;
        out.weigh(number.map_or(0, |number| self.carried.bytes_of(number)));
        out.push_row(piece, &[Source { parent, overlay: number.map(|number| number as u32), share }])
    }

    fn push_rows(
        &self,
        shape: &Shape,
        form: Form,
        parent: Option<i64>,
        number: Option<usize>,
        out: &mut Outlet<Source>,
    ) -> Result<()> {
        out.rows_of(shape, form)
            .try_for_each(|parts| self.push(Piece { shape, parts, form, share: None }, parent, number, out))
    }
}

impl Operation for Overlayer {
    const STAGE: &'static str = "overlay";
    type Tag = Source;
    type Scratch = LastPoint;

    fn scratch(&self, _: &Features) -> Result<LastPoint> {
        Ok(LastPoint::default())
    }

    fn apply(&self, feature: &Feature, last: &mut LastPoint, out: &mut Outlet<Source>) -> Result<bool> {
        let Feature { shape: whole, fid, .. } = *feature;
        if self.how.has_overlay_rests() && whole.parts_of(Kind::Polygon).count() < whole.parts().len() {
            return Err(Error::step(format!("it is not a polygon, which union and symdiff need; use {HOW_IDENTITY}")));
        }
        let subject = Subject::new(whole, feature.bounds);
        let met = self.overlay.candidates_for(&subject)?;
        let was_cut = met.iter().any(|met| !met.holds_it());
        let is_area = whole.form != Form::Collection && whole.has(Kind::Polygon);
        if let Some(width) = self.min_width.filter(|_| was_cut && is_area) {
            return self.push_without_slivers(feature, &met, width, last, out).map(|()| true);
        }
        let has_borders = self.shares_input && met.len() > 1 && whole.top_kind() != Some(Kind::Polygon);
        let sharing: Option<(Whole, _)> = has_borders.then(|| (self.geodesy.whole(whole), polygons_of(&met)));
        let sharing = sharing.as_ref().map(|(size, polygons)| (size, IndexedSet::new(polygons)));
        for own in met.iter().filter(|_| self.how.has_pairs()) {
            let shape = if own.holds_it() { whole } else { &own.piece_of(&subject)? };
            let form = overlay::form_of(whole, shape);
            for parts in out.rows_of(shape, form) {
                let share = sharing.as_ref().map(|(size, all)| {
                    size.share_of(shape, parts.clone())
                        - share_on_borders(size, shape, parts.clone(), &own.polygons, all)
                });
                self.push(Piece { shape, parts, form, share }, Some(fid), Some(own.number), out)?;
            }
        }
        if self.how != How::Intersection {
            let rest = self.rest_of(feature, &met, last)?;
            self.push_rows(&rest, overlay::form_of(whole, &rest), Some(fid), None, out)?;
        }
        Ok(was_cut)
    }

    fn columns(&self, sources: &[Source]) -> Result<Vec<ArrayRef>> {
        if self.how == How::Difference {
            return Ok(Vec::new());
        }
        let mut added = self.carried.take(sources.iter().map(|source| source.overlay).collect::<Vec<_>>())?;
        for (place, values) in &self.shared {
            let part = |source: &Source| {
                source
                    .overlay
                    .map(|at| at as usize)
                    .filter(|&at| values.is_valid(at))
                    .map(|at| values.value(at) * source.share)
            };
            added[*place] = Arc::new(sources.iter().map(part).collect::<Float64Array>());
        }
        let parents: Int64Array = sources.iter().map(|source| source.parent).collect();
        let overlay_fids: Int64Array =
            sources.iter().map(|source| Some(self.overlay.fid(source.overlay? as usize))).collect();
        added.extend([parents, overlay_fids].map(|fids| Arc::new(fids) as ArrayRef));
        Ok(added)
    }

    fn last_issues(&self) -> Result<Vec<Issue>> {
        Ok(if self.how.has_overlay_rests() { Vec::new() } else { self.overlay.issues() })
    }
}

/// What the `input` leaves of each of the overlay's own features.
pub struct OverlayRests {
    pub overlayer: Arc<Overlayer>,
    pub input: Arc<IndexedLayer>,
}

impl Operation for OverlayRests {
    const STAGE: &'static str = "rests";
    const IS_COUNTED: bool = false;
    type Tag = Source;
    type Scratch = LastPoint;

    fn scratch(&self, _: &Features) -> Result<LastPoint> {
        Ok(LastPoint::default())
    }

    fn apply(&self, feature: &Feature, last: &mut LastPoint, out: &mut Outlet<Source>) -> Result<bool> {
        if self.input.covers(feature, last)? {
            return Ok(false);
        }
        let rest = rest_of(feature.shape, &self.input.candidates_for(&Subject::new(feature.shape, feature.bounds))?)?;
        self.overlayer.push_rows(&rest, Form::Multi, None, Some(feature.place()), out).map(|()| false)
    }

    fn columns(&self, sources: &[Source]) -> Result<Vec<ArrayRef>> {
        self.overlayer.columns(sources)
    }

    fn last_issues(&self) -> Result<Vec<Issue>> {
        Ok(self.overlayer.overlay.issues())
    }
}
