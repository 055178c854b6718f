//! Growing polygons over the empty land around them, each point going to the nearest.

use crate::crs::{Crs, Distance};
use crate::error::{Error, Result};
use crate::geom::topology::{self, Defect, DefectKind, Growth, StitchRules};
use crate::geom::{Fault, Rect, Shape};
use crate::issues::{Issue, IssueLog};
use crate::layer::{FeatureId, Handling, Layer, settle_outlines};
use crate::runtime::{Report, Run};

/// The default precision, unless a thousandth of the layer is less.
const PRECISION_DEGREES: f64 = 1e-4;
const PRECISION_METRES: f64 = 11.0;
/// The default is never finer than this share of the layer, which matters only for one larger than the Earth.
const FINEST_SHARE: f64 = 1e-7;

/// The precision that was asked for, or the default for a layer of those `bounds`.
pub fn precision_for(asked: Option<Distance>, bounds: &Rect, crs: Option<&Crs>, report: &Report) -> Result<f64> {
    let Some(asked) = asked else {
        let usual = crs.map_or(
            f64::INFINITY,
            |crs| if crs.is_geographic() { PRECISION_DEGREES } else { PRECISION_METRES } / crs.unit(),
        );
        return Ok(usual.max(FINEST_SHARE * bounds.longest_side()).min(bounds.longest_side() / 1000.0));
    };
    let precision = asked.in_units("precision", crs, report)?;
    if precision > 0.0 && precision.is_finite() {
        Ok(precision)
    } else {
        Err(Error::usage("--precision must be above 0"))
    }
}

/// A layer's box, grown by `margin` and kept within the world.
pub fn surroundings(bounds: &Rect, margin: f64, crs: Option<&Crs>) -> Rect {
    let grown = bounds.grown(margin);
    let Some(half_turn) = crs.filter(|crs| crs.is_geographic()).map(|crs| crs.world_width() / 2.0) else {
        return grown;
    };
    // Longitudes may run from 0 to 360.
    let west = if bounds.max[0] > half_turn && bounds.min[0] >= 0.0 { 0.0 } else { -half_turn };
    let world = Rect::from_sides([west, -half_turn / 2.0, west + 2.0 * half_turn, half_turn / 2.0]).union(bounds);
    Rect { min: world.clamp(grown.min), max: world.clamp(grown.max) }
}

/// Stitches a layer of polygons and grows it. A gap that stays open is no defect here.
pub fn extend(layer: &mut Layer, rules: &StitchRules, growth: &Growth, log: &IssueLog, run: &Run) -> Result<()> {
    let advance = run.stage("extend", Some(layer.len() as u64));
    let before = layer.shapes.clone();
    let grown = run.in_pool(|| topology::extend(&mut layer.shapes, rules, growth).map_err(cannot_extend))?;
    log.add_all(mended_issues(grown.defects, &layer.ids), run)?;
    advance(layer.len() as u64);
    settle_outlines(layer, &before, &grown.is_changed, log, run)
}

/// Rows of a layer that are to fill a box together.
pub struct Group {
    pub rows: Vec<usize>,
    pub extent: Rect,
}

/// Stitches and grows each group on its own. Returns a shape for each row of the layer; it is flat, and is empty for a
/// feature that is in no group or that others absorbed.
pub fn extend_groups(
    layer: &Layer,
    groups: &[Group],
    rules: &StitchRules,
    precision: f64,
    log: &IssueLog,
    run: &Run,
) -> Result<Vec<Shape>> {
    let advance = run.stage("extend", Some(groups.iter().map(|group| group.rows.len() as u64).sum()));
    let grown = run.map_all(groups, |Group { rows, extent }| {
        let mut shapes: Vec<Shape> = rows.iter().map(|&row| layer.shapes[row].flat()).collect();
        let growth = Growth { extent: *extent, distance: None, precision };
        let defects = topology::extend(&mut shapes, rules, &growth).map_err(cannot_extend)?.defects;
        advance(rows.len() as u64);
        let ids: Vec<FeatureId> = rows.iter().map(|&row| layer.ids[row].clone()).collect();
        Ok((shapes, mended_issues(defects, &ids)))
    })?;
    let mut all = vec![Shape::default(); layer.len()];
    let mut issues = Vec::new();
    for (group, (shapes, more)) in groups.iter().zip(grown) {
        issues.extend(more);
        for (&row, shape) in group.rows.iter().zip(shapes) {
            all[row] = shape;
        }
    }
    log.add_all(issues, run)?;
    Ok(all)
}

fn mended_issues(defects: Vec<Defect>, ids: &[FeatureId]) -> Vec<Issue> {
    let mended = defects.into_iter().filter(|defect| defect.kind != DefectKind::WideGap);
    mended.map(|defect| defect.into_issue(ids, Handling::Mended)).collect()
}

fn cannot_extend(fault: Fault) -> Error {
    Error::Failed(format!("cannot extend: {fault}"))
}
