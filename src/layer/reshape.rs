//! The one way from a coverage to a coverage: an operation gives each feature a new outline, and all else is done here.

use std::borrow::Cow;

use super::{Feature, Features, Holding, Layer, Operation, Outlet};
use crate::crs::Ground;
use crate::error::Result;
use crate::geom::heights::Heights;
use crate::geom::{Form, Kind, Shape, measure, verify};
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::runtime::Run;

/// A feature whose area changes by more than this share is reported.
const AREA_CHANGE: f64 = 0.1;

/// An operation on a whole layer that keeps its rows.
pub trait Reshape {
    /// Whether features are meant to keep about their areas, so that a great change is an issue.
    const KEEPS_AREAS: bool;
    const HOLDING: Holding = Holding::Polygons;

    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<Outlines>;
}

/// For each feature of a layer, its new outline if it has one. That is flat; it is empty if the feature is gone.
pub struct Outlines(pub Vec<Option<Shape>>);

impl Layer {
    /// Its shapes as the kernel takes them: what it changes, it owns.
    pub fn draft(&self) -> Vec<Cow<'_, Shape>> {
        self.shapes.iter().map(Cow::Borrowed).collect()
    }
}

/// The outlines of a `draft` that is meant to be a coverage, once it is shown to be one.
pub fn verified(draft: Vec<Cow<Shape>>, run: &Run) -> Result<Outlines> {
    let is_new: Vec<bool> = draft.iter().map(|shape| matches!(shape, Cow::Owned(_))).collect();
    run.in_pool(|| Ok(verify(&draft.iter().map(|shape| &**shape).collect::<Vec<_>>(), &is_new)?))?;
    Ok(Outlines(
        draft.into_iter().map(|shape| if let Cow::Owned(shape) = shape { Some(shape) } else { None }).collect(),
    ))
}

/// Makes rows of the features of a layer, with their new outlines.
pub struct Reshaped {
    pub outlines: Outlines,
    /// Set if a great change of area is an issue.
    pub judge: Option<Ground>,
    /// The overlay feature that each was fitted into; empty if there is no overlay.
    pub overlay_fids: Vec<Option<i64>>,
}

impl Operation for Reshaped {
    const STAGE: &'static str = "outputs";
    type Tag = ();
    type Scratch = ();

    fn scratch(&self, _: &Features) -> Result<()> {
        Ok(())
    }

    fn apply(&self, feature: &Feature, (): &mut (), out: &mut Outlet<()>) -> Result<bool> {
        let before = feature.shape;
        let Some(outline) = self.outlines.0[feature.place()].as_ref().filter(|outline| outline.xy != before.xy) else {
            return out.push(before, Form::Multi, &[]).map(|()| false);
        };
        let mut after = outline.clone();
        after.orient_like(before);
        Heights::restore_from_edges(before, &mut after);
        if let Some(issue) = self.judge.as_ref().and_then(|ground| area_change(feature, &after, ground)) {
            out.report(issue.within(self.overlay_fids.get(feature.place()).copied().flatten()));
        }
        out.push(&after, Form::Multi, &[]).map(|()| true)
    }
}

fn area_change(feature: &Feature, after: &Shape, ground: &Ground) -> Option<Issue> {
    let shapes = [feature.shape, after];
    let planar = shapes.map(measure::area);
    // The plane is cheaper, and near enough to pass over most features.
    if planar.contains(&0.0) || (planar[1] / planar[0] - 1.0).abs() < AREA_CHANGE / 4.0 {
        return None;
    }
    let ([before, now], unit) = match shapes.map(|shape| ground.size(shape, Kind::Polygon)) {
        [Some(before), Some(now)] if ground.is_earth() => ([before, now], "m²"),
        _ => (planar, "square units"),
    };
    let change = now / before - 1.0;
    let decimals = (3.0 - before.min(now).log10().floor()).clamp(0.0, 20.0) as usize;
    let reason = format!("its area went from {before:.decimals$} to {now:.decimals$} {unit} ({:+.0}%)", 100.0 * change);
    let issue =
        || Issue { change_ratio: Some(change), ..feature.id().issue(IssueKind::AreaChange, reason, Some(after)) };
    (change.abs() > AREA_CHANGE).then(issue)
}
