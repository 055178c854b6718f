//! Making a layer of polygons a coverage, or finding why it is none.

mod slivers;

use std::borrow::Cow;

use crate::error::{Error, Result};
use crate::geom::topology::{self, Defect, DefectKind};
use crate::issues::{Issue, IssueLog};
use crate::layer::{
    CheckedRules, Handling, Layer, Patch, Reshape, ShapeStore, cannot_stitch, mending_issues, verified,
};
use crate::runtime::Run;

pub struct Stitcher {
    pub rules: CheckedRules,
    /// Smaller polygons go to a neighbour.
    pub min_area: Option<slivers::MinArea>,
}

pub use slivers::MinArea;

impl Reshape for Stitcher {
    const KEEPS_AREAS: bool = true;

    /// Reports the overlaps, the gaps and the features that vanish.
    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore> {
        let (mut outlines, issues) = self.stitch(layer, run, |_, _| Ok(()))?;
        log.add_all(issues, run)?;
        if let Some(min_area) = &self.min_area {
            let stitched = Layer { stock: layer.stock.updated(&outlines, run)?.into(), ..layer.clone() };
            outlines.update(&min_area.merge(&stitched, log, run)?);
        }
        Ok(outlines)
    }
}

impl Stitcher {
    /// `accept` may refuse what was found.
    fn stitch(
        &self,
        layer: &Layer,
        run: &Run,
        accept: impl Fn(&[Defect], &Patch) -> Result<()>,
    ) -> Result<(ShapeStore, Vec<Issue>)> {
        let (rules, advance) = (self.rules.for_kernel(), run.stage("stitch", Some(layer.len() as u64)));
        let patches = layer.on_its_defects(&[rules.snap], run, |patch| {
            let mut draft: Vec<_> = patch.shapes.iter().map(Cow::Borrowed).collect();
            let stitch =
                || topology::stitch(&mut draft, &patch.tiers, &rules).map_err(|fault| cannot_stitch(fault, &patch.ids));
            let defects = run.in_pool(stitch)?;
            if !patch.is_rest_spared(&defects, &draft) {
                return Ok(None);
            }
            accept(&defects, patch)?;
            let issues = mending_issues(defects, &patch.ids, &draft, |place| &patch.shapes[place]);
            Ok(Some((verified(draft, |place| patch.rows[place], run)?, issues)))
        })?;
        advance(layer.len() as u64);
        let (outlines, issues): (Vec<_>, Vec<_>) = patches.into_iter().unzip();
        Ok((ShapeStore::of(outlines.into_iter().flatten()), issues.into_iter().flatten().collect()))
    }

    /// The layer with its borders matched vertex for vertex. It is refused if features overlap.
    pub fn matched(&self, layer: &Layer, run: &Run) -> Result<Layer> {
        let refuse_overlaps = |defects: &[Defect], patch: &Patch| {
            let is_overlap = |defect: &&Defect| matches!(defect.kind, DefectKind::Overlap | DefectKind::Duplicate);
            let Some(&[a, b, ..]) = defects.iter().find(is_overlap).map(|overlap| &overlap.features[..]) else {
                return Ok(());
            };
            let cause = format!(
                "it overlaps feature {}, so they have no one border; run ogrcut stitch first",
                patch.ids[b].fid
            );
            Err(Error::feature(&patch.ids[a].source_file, patch.ids[a].fid, cause))
        };
        let (outlines, _) = self.stitch(layer, run, refuse_overlaps)?;
        Ok(Layer { stock: layer.stock.updated(&outlines, run)?.into(), ..layer.clone() })
    }

    /// Reports what stitching would find, and returns how much of that is to be mended.
    pub fn check(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<u64> {
        let (rules, advance) = (self.rules.for_kernel(), run.stage("check", Some(layer.len() as u64)));
        let seeks_cracks = self.rules.gap_width.is_some_and(|width| width.number().is_finite());
        let reach = [rules.snap, if seeks_cracks { rules.gap_width } else { rules.snap }];
        let counts = layer.on_its_defects(&reach, run, |patch| {
            let draft: Vec<_> = patch.shapes.iter().map(Cow::Borrowed).collect();
            let inspect = || topology::inspect(&draft, &patch.tiers, &rules, seeks_cracks);
            let defects = run.in_pool(|| inspect().map_err(|fault| cannot_stitch(fault, &patch.ids)))?;
            if !patch.is_rest_spared(&defects, &draft) {
                return Ok(None);
            }
            let count = defects.iter().filter(|defect| defect.kind != DefectKind::WideGap).count() as u64;
            let issues = defects.into_iter().map(|defect| defect.into_issue(&patch.ids, Handling::Checked));
            log.add_all(issues.collect(), run).map(|()| Some(count))
        })?;
        advance(layer.len() as u64);
        Ok(counts.iter().sum::<u64>()
            + self.min_area.as_ref().map_or(Ok(0), |min_area| min_area.check(layer, log, run))?)
    }
}
