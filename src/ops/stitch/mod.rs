//! Making a layer of polygons a coverage, or finding why it is none.

use crate::error::{Error, Result};
use crate::geom::topology::{self, DefectKind, StitchRules, Stitched};
use crate::geom::{Fault, Shape};
use crate::issues::IssueLog;
use crate::layer::{Handling, Layer, settle_outlines};
use crate::runtime::Run;

/// The defects that were found, and for each feature whether it was changed. It is then flat, and may be empty.
/// A feature gives way to those of a lower tier; `tiers` may be empty.
pub fn stitch_shapes(shapes: &mut [Shape], tiers: &[u8], rules: &StitchRules, run: &Run) -> Result<Stitched> {
    run.in_pool(|| topology::stitch(shapes, tiers, rules).map_err(cannot_stitch))
}

/// Makes a layer of polygons a coverage, and reports its overlaps, gaps and features that vanish.
pub fn stitch(layer: &mut Layer, rules: &StitchRules, log: &IssueLog, run: &Run) -> Result<()> {
    let advance = run.stage("stitch", Some(layer.len() as u64));
    let before = layer.shapes.clone();
    let stitched = stitch_shapes(&mut layer.shapes, &[], rules, run)?;
    log.add_all(
        stitched.defects.into_iter().map(|defect| defect.into_issue(&layer.ids, Handling::Mended)).collect(),
        run,
    )?;
    advance(layer.len() as u64);
    settle_outlines(layer, &before, &stitched.is_changed, log, run)
}

/// Reports what [`stitch`] would find, and returns how much of that it would mend.
pub fn check(layer: &Layer, rules: &StitchRules, log: &IssueLog, run: &Run) -> Result<u64> {
    let advance = run.stage("check", Some(layer.len() as u64));
    let defects = run.in_pool(|| topology::inspect(&layer.shapes, rules).map_err(cannot_stitch))?;
    let count = defects.iter().filter(|defect| defect.kind != DefectKind::WideGap).count() as u64;
    log.add_all(defects.into_iter().map(|defect| defect.into_issue(&layer.ids, Handling::Checked)).collect(), run)?;
    advance(layer.len() as u64);
    Ok(count)
}

fn cannot_stitch(fault: Fault) -> Error {
    Error::Failed(format!("cannot stitch: {fault}; try another --snap"))
}
