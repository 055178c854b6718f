//! Cutting each feature with the blade near it, and lines into lengths.

use std::collections::HashSet;
use std::sync::Arc;

use super::cut::{self, Blades};
use super::points::{NearestLines, UsedPoints};
use super::{Extract, SplitOptions};
use crate::crs::{Crs, Distance, Geodesy};
use crate::error::{Context, Fallible, Result};
use crate::flag::{MAX_LENGTH, TOLERANCE};
use crate::io::input::Input;
use crate::issues::Issue;
use crate::layer::{Feature, FeatureStream, Features, IndexedLayer, Operation, Outlet, Piece};
use crate::runtime::Run;
use ogrcut_kernel::clip::passes::points_of;
use ogrcut_kernel::{BoxTree, Form, IndexedSet, Kind, Rect, Shape, Xy, lengths, segment};

/// The pieces of one feature are held together.
const MAX_LENGTHS: f64 = 1e7;

pub struct Splitter {
    pub blade: Option<Arc<IndexedLayer>>,
    /// Whether the blade declares that it has only points.
    pub has_point_blade: bool,
    extract: Extract,
    tolerance: Distance,
    max_length: Option<Distance>,
    geodesy: Geodesy,
    nearest: Option<NearestLines>,
    used: UsedPoints,
    /// A point that cuts nothing in one part of the input may cut a line of another.
    reports_unused: bool,
    single_part: bool,
}

/// A point of the blade, with its feature's number and its part there.
type BladePoint = (Xy, (usize, usize));

impl Splitter {
    /// For an input in `crs`, with no blade yet.
    pub fn new(input: &Input, crs: Option<&Crs>, options: &SplitOptions) -> Result<Self> {
        Ok(Self {
            blade: None,
            has_point_blade: false,
            extract: options.extract,
            tolerance: options.tolerance.checked(TOLERANCE, crs)?,
            max_length: options.max_length.map(|length| length.checked(MAX_LENGTH, crs)).transpose()?,
            geodesy: Geodesy::of(crs),
            nearest: None,
            used: UsedPoints::default(),
            reports_unused: options.part.is_none() && options.extract == Extract::Pieces,
            single_part: input.single_part,
        })
    }

    /// A box around all of the blade that can cut within `bounds`.
    pub fn surroundings(&self, bounds: &Rect) -> Rect {
        if bounds.is_empty() { *bounds } else { bounds.grown(self.geodesy.tolerance(self.tolerance).margin(bounds)) }
    }

    /// Does `work` with what is near a feature, and with the points among that.
    fn with_blades<T>(&self, feature: &Feature, work: impl FnOnce(&Blades, &[BladePoint]) -> Result<T>) -> Result<T> {
        let reach = self.surroundings(&feature.bounds);
        let mut near = self.blade.as_ref().map_or(Ok(Vec::new()), |blade| blade.around(&reach))?;
        near.retain(|(_, blade)| blade.any_edge(&reach, |_| true));
        let mut points: Vec<BladePoint> = Vec::new();
        for (number, blade) in &near {
            points.extend(points_of(blade, &reach).into_iter().map(|(xy, part)| (xy, (*number, part))));
        }
        if let Some(nearest) = self.nearest.as_ref().filter(|_| !points.is_empty()) {
            let identity = feature.identity();
            points.retain(|&(xy, _)| nearest.is_nearest(identity, xy));
        }
        let features: Vec<_> = near.iter().map(|(_, blade)| &**blade).collect();
        let places: Vec<Xy> = points.iter().map(|point| point.0).collect();
        let blades = Blades {
            features: IndexedSet::new(&features),
            points: &places,
            point_tree: (!places.is_empty())
                .then(|| BoxTree::new(places.iter().map(|&place| Rect::at(place)).zip(0..))),
            tolerance: self.geodesy.tolerance(self.tolerance),
        };
        work(&blades, &points)
    }

    /// Reads all `features`, so that each point of the blade will cut only its nearest line.
    pub fn with_nearest_of(self, features: FeatureStream, run: &Run) -> Result<Self> {
        let this = Arc::new(self);
        let shared = this.clone();
        let offers = features.scan("nearest", run, move |features, emit| {
            let mut offers = Vec::new();
            features.each(|feature, _| {
                shared.with_blades(feature, |blades, _| {
                    let lines = feature.shape.parts_of(Kind::Line).map(|part| feature.shape.outline(part));
                    let identity = feature.identity();
                    offers.extend(lines.flat_map(|line| blades.passes(line)).map(|pass| (pass, identity)));
                    Ok(())
                })
            })?;
            emit(offers)
        });
        let mut nearest = NearestLines::default();
        for offers in offers {
            offers?.into_iter().for_each(|(pass, line)| nearest.offer(pass.point, pass.distance, line));
        }
        Ok(Self {
            blade: this.blade.clone(),
            geodesy: this.geodesy.clone(),
            nearest: Some(nearest),
            used: UsedPoints::default(),
            ..*this
        })
    }

    /// Cuts the lines of `shape` every `--max-length`. `None` if none is that long.
    fn in_lengths(&self, shape: &Shape) -> Fallible<Option<Shape>> {
        let Some(max_length) = self.max_length else { return Ok(None) };
        let geodesy = if let Distance::Metres(_) = max_length { &self.geodesy } else { &Geodesy::PLANE };
        let ruler = |path: &[Xy]| path.windows(2).map(|edge| geodesy.length(edge[0], edge[1])).collect();
        let unmeasured = "it has no place on the Earth, so it cannot be cut in metres; check the layer's CRS";
        let mut out = Shape::with_dims(shape.dims);
        for part in shape.parts() {
            if shape.kind(part) != Kind::Line {
                out.append_part(shape, part);
                continue;
            }
            let whole = geodesy.size_of(shape, part..part + 1, Kind::Line).ok_or(unmeasured)?;
            if out.parts().len() as f64 + whole / max_length.number() > MAX_LENGTHS {
                return Err(
                    format!("{MAX_LENGTH} would cut it into over {MAX_LENGTHS} pieces; give a greater length").into()
                );
            }
            lengths::divide(shape, part, max_length.number(), &ruler, &mut out).ok_or(unmeasured)?;
        }
        Ok((out.parts().len() > shape.parts().len()).then_some(out))
    }

    /// `None` if nothing is cut.
    fn cut(&self, feature: &Feature) -> Result<Option<Shape>> {
        let pieces = self.with_blades(feature, |blades, points| {
            let mut cutting = Vec::new();
            let pieces = cut::pieces(feature.shape, blades, &mut cutting)?;
            if !cutting.is_empty() {
                let cutting: HashSet<_> = cutting.into_iter().map(segment::bits).collect();
                self.used.add(
                    points
                        .iter()
                        .filter(|point| cutting.contains(&segment::bits(point.0)))
                        .map(|point| point.1)
                        .collect(),
                );
            }
            Ok(pieces)
        })?;
        Ok(self.in_lengths(pieces.as_ref().unwrap_or(feature.shape)).or_fail()?.or(pieces))
    }
}

impl Operation for Splitter {
    const STAGE: &'static str = "split";
    type Tag = ();
    type Scratch = ();

    fn scratch(&self, _: &Features) -> Result<()> {
        Ok(())
    }

    fn apply(&self, feature: &Feature, (): &mut (), out: &mut Outlet<()>) -> Result<bool> {
        let whole = feature.shape;
        if self.extract == Extract::Points {
            let points = self.with_blades(feature, |blades, _| Ok(cut::meeting_points(whole, blades)))?;
            return out.push(&points, Form::Multi, &[]).map(|()| true);
        }
        let form = if self.single_part { Form::Single } else { Form::Multi };
        let Some(shape) = &self.cut(feature)? else {
            let keeps_form =
                !self.single_part && (whole.form == Form::Collection || whole.top_kind() == Some(Kind::Point));
            return out.push(whole, if keeps_form { whole.form } else { form }, &[]).map(|()| false);
        };
        shape
            .parts()
            .try_for_each(|part| out.push_row(Piece { shape, parts: part..part + 1, form, share: None }, &[]))?;
        Ok(true)
    }

    fn last_issues(&self) -> Result<Vec<Issue>> {
        let Some(blade) = &self.blade else { return Ok(Vec::new()) };
        let unused = self.reports_unused.then(|| self.used.issues_of_rest(blade, self.has_point_blade)).transpose()?;
        Ok(blade.issues().into_iter().chain(unused.into_iter().flatten()).collect())
    }
}
