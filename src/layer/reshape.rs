//! The loop of the commands that give each feature of a whole layer a new outline, and keep its row. A `Reshape` says
//! which outlines change, and `Reshaped` restores their winding, Z and M and reports great changes of area.

use ogrcut_kernel::{Boundary, topology};
use std::borrow::Cow;

use super::{Feature, Features, HeldShapes, Holding, Layer, Operation, Outlet, ShapeStore};
use crate::crs::Geodesy;
use crate::error::Result;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::runtime::Run;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Form, Kind, Shape, measure, verify};

/// A feature whose area changes by more than this share is reported.
const AREA_CHANGE: f64 = 0.1;

/// An operation on a whole layer that keeps its rows.
pub trait Reshape {
    /// Whether features are meant to keep about their areas, so that a great change is an issue.
    const KEEPS_AREAS: bool;
    const HOLDING: Holding = Holding::Polygons;
    /// Whether each outline is of the same kind as its feature. Otherwise all are polygons.
    const KEEPS_KINDS: bool = false;
    /// Whether the layer goes to the output's CRS first. Going there afterwards adds vertices, and moves all.
    const NEEDS_OUTPUT_CRS: bool = false;

    /// The step that it puts every coordinate on, if it does.
    fn step(&self) -> Option<f64> {
        None
    }

    /// By row, for the features that change. One that is gone is empty. One that is flat gets its Z and M back.
    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore>;
}

/// What has changed in a `draft` that is meant to be a coverage, once it is shown to be one. `row_of` gives each place's row.
pub fn verified(draft: Vec<Cow<Shape>>, row_of: impl Fn(usize) -> usize, run: &Run) -> Result<Vec<(usize, Shape)>> {
    let is_new: Vec<bool> = draft.iter().map(|shape| matches!(shape, Cow::Owned(_))).collect();
    run.in_pool(|| Ok(verify(&draft.iter().map(|shape| &**shape).collect::<Vec<_>>(), &is_new)?))?;
    let changed = draft.into_iter().enumerate().filter(|&(place, _)| is_new[place]);
    Ok(changed.map(|(place, shape)| (row_of(place), shape.into_owned())).collect())
}

/// Makes rows of the features of a layer, with their new outlines.
#[derive(Default)]
pub struct Reshaped {
    pub outlines: ShapeStore,
    /// Whether single parts stay single, where they would become multi-part like all others.
    pub keeps_forms: bool,
    /// Set if a great change of area is an issue.
    pub judge: Option<Geodesy>,
    /// Set if the land that each gained and lost is counted.
    pub surveyor: Option<Geodesy>,
    /// The overlay feature that each was fitted into; empty if there is no overlay.
    pub overlay_fids: Vec<Option<i64>>,
}

impl Operation for Reshaped {
    const STAGE: &'static str = "outputs";
    type Tag = ();
    type Scratch = [Shape; 2];

    fn scratch(&self, _: &Features) -> Result<[Shape; 2]> {
        Ok(Default::default())
    }

    fn apply(&self, feature: &Feature, [buffer, after]: &mut [Shape; 2], out: &mut Outlet<()>) -> Result<bool> {
        let before = feature.shape;
        let form_of = |shape: &Shape| if self.keeps_forms { shape.form } else { Form::Multi };
        let outline = self.outlines.has(feature.place()).then(|| self.outlines.shape(feature.place(), buffer));
        let Some(outline) = outline.transpose()?.filter(|outline| outline.xy != before.xy) else {
            self.surveyor.iter().for_each(|_| out.count_land([0.0; 2]));
            return out.push(before, form_of(before), &[]).map(|()| false);
        };
        if let Some(geodesy) = &self.surveyor {
            out.count_land(moved_land(before, outline, geodesy)?);
        }
        after.reset(outline.dims);
        after.append(outline);
        after.form = outline.form;
        after.orient_like(before);
        if after.dims.is_flat() && after.top_kind() == before.top_kind() {
            Heights::restore_from_edges(before, after);
        }
        if let Some(issue) = self.judge.as_ref().and_then(|geodesy| area_change(feature, after, geodesy)) {
            out.report(issue.within(self.overlay_fids.get(feature.place()).copied().flatten()));
        }
        out.push(after, form_of(after), &[]).map(|()| true)
    }
}

/// The square metres that a feature gained and lost. The edges that stay cancel out, so only those that moved are noded.
fn moved_land(before: &Shape, after: &Shape, geodesy: &Geodesy) -> Result<[f64; 2]> {
    let sides = topology::enclosed_on_each_side(&Boundary::between(after, before).lines)?;
    Ok([0, 1].map(|side| geodesy.size(&sides[side], Kind::Polygon).unwrap_or(0.0)))
}

fn area_change(feature: &Feature, after: &Shape, geodesy: &Geodesy) -> Option<Issue> {
    let shapes = [feature.shape, after];
    let planar = shapes.map(measure::area);
    // The plane is cheaper, and near enough to pass over most features.
    if planar.contains(&0.0) || (planar[1] / planar[0] - 1.0).abs() < AREA_CHANGE / 4.0 {
        return None;
    }
    let ([before, now], unit) = match shapes.map(|shape| geodesy.size(shape, Kind::Polygon)) {
        [Some(before), Some(now)] if geodesy.is_earth() => ([before, now], "m²"),
        _ => (planar, "square units"),
    };
    let change = now / before - 1.0;
    let decimals = (3.0 - before.min(now).log10().floor()).clamp(0.0, 20.0) as usize;
    let reason = format!("its area went from {before:.decimals$} to {now:.decimals$} {unit} ({:+.0}%)", 100.0 * change);
    let issue =
        || Issue { change_ratio: Some(change), ..feature.id().issue(IssueKind::AreaChange, reason, Some(after)) };
    (change.abs() > AREA_CHANGE).then(issue)
}
