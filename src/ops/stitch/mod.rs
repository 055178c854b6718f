//! Making a layer of polygons a coverage, or finding why it is none.

use crate::error::Result;
use crate::geom::topology::{self, DefectKind};
use crate::issues::IssueLog;
use crate::layer::{CheckedRules, Handling, Layer, Outlines, Reshape, cannot_stitch, mending_issues, verified};
use crate::runtime::Run;

pub struct Stitcher(pub CheckedRules);

impl Reshape for Stitcher {
    const KEEPS_AREAS: bool = true;

    /// Reports the overlaps, the gaps and the features that vanish.
    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<Outlines> {
        let advance = run.stage("stitch", Some(layer.len() as u64));
        let mut draft = layer.draft();
        let mut stitch = || topology::stitch(&mut draft, &layer.tiers(), &self.0.for_kernel());
        let defects = run.in_pool(|| Ok(stitch()))?.map_err(|fault| cannot_stitch(fault, &layer.ids))?;
        log.add_all(mending_issues(defects, &layer.ids, &draft, |row| &layer.shapes[row]), run)?;
        advance(layer.len() as u64);
        verified(draft, run)
    }
}

impl Stitcher {
    /// Reports what stitching would find, and returns how much of that is to be mended.
    pub fn check(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<u64> {
        let advance = run.stage("check", Some(layer.len() as u64));
        let seeks_cracks = self.0.gap_width.is_some_and(|width| width.number().is_finite());
        let inspect = || topology::inspect(&layer.draft(), &layer.tiers(), &self.0.for_kernel(), seeks_cracks);
        let defects = run.in_pool(|| inspect().map_err(|fault| cannot_stitch(fault, &layer.ids)))?;
        let count = defects.iter().filter(|defect| defect.kind != DefectKind::WideGap).count() as u64;
        log.add_all(defects.into_iter().map(|defect| defect.into_issue(&layer.ids, Handling::Checked)).collect(), run)?;
        advance(layer.len() as u64);
        Ok(count)
    }
}
