//! Making a layer of polygons a coverage, or finding why it is none.

mod slivers;

use crate::crs::{Crs, Distance};
use crate::issues::IssueKind;
use crate::layer::CoverageRules;
use crate::layer::HeldShapes;
use ogrcut_kernel::spikes::without_spikes;
use ogrcut_kernel::{Shape, Tolerance};
use std::borrow::Cow;

use crate::error::Result;
use crate::issues::{Issue, IssueLog};
use crate::layer::{CheckedRules, Handling, Layer, Reshape, ShapeStore, cannot_stitch, mending_issues, verified};
use crate::runtime::Run;
use ogrcut_kernel::topology::{self, DefectKind};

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
        let (mut outlines, issues) = self.stitch_without_spikes(layer, run)?;
        log.add_all(issues, run)?;
        if let Some(min_area) = &self.min_area {
            outlines.update(&min_area.merge(&layer.with_shapes(&outlines, run)?, log, run)?);
        }
        Ok(outlines)
    }
}

/// Those `shapes` of a layer's `rows` that have spikes of up to that `width`, without those; and an issue for each.
fn trim_spikes(
    layer: &Layer,
    shapes: &ShapeStore,
    rows: &[usize],
    width: Tolerance,
    handling: Handling,
    run: &Run,
) -> Result<(ShapeStore, Vec<Issue>)> {
    let of_some = |rows: &[usize]| {
        let (mut buffer, mut trimmed) = (Shape::default(), Vec::new());
        for &row in rows {
            trimmed.extend(without_spikes(shapes.shape(row, &mut buffer)?, width).map(|found| (row, found)));
        }
        Ok(trimmed)
    };
    let trimmed = run.map_all(rows.chunks(256).collect::<Vec<_>>(), of_some)?.concat();
    let fixed = handling == Handling::Mended;
    let reason = if fixed { "removed: no wider than --snap" } else { "no wider than --snap" };
    let issue =
        |row: usize, spikes: &Shape| Issue { fixed, ..layer.id(row).issue(IssueKind::Spike, reason, Some(spikes)) };
    let issues = trimmed.iter().map(|(row, (_, spikes))| issue(*row, spikes)).collect();
    Ok((ShapeStore::of(trimmed.into_iter().map(|(row, (shape, _))| (row, shape))), issues))
}

impl Stitcher {
    /// With the default rules, but for the width of the gaps that it closes.
    pub fn closing(gap_width: Option<Distance>, crs: Option<&Crs>) -> Result<Self> {
        Ok(Self { rules: CoverageRules { gap_width, ..CoverageRules::default() }.checked(crs)?, min_area: None })
    }

    /// Whether gaps that are open to the outside are closed too. With no limit, that would fill every bay.
    fn closes_cracks(&self) -> bool {
        self.rules.gap_width.is_some_and(|width| width.number().is_finite())
    }

    /// Features within these distances of each other may make a defect together.
    fn reaches(&self) -> [Tolerance<'_>; 2] {
        let rules = self.rules.for_kernel();
        [rules.snap, if self.closes_cracks() { rules.gap_width } else { rules.snap }]
    }

    /// Stitching can leave a spike, as where a sliver goes to a neighbour, and trimming one can leave a gap. So they take turns.
    fn stitch_without_spikes(&self, layer: &Layer, run: &Run) -> Result<(ShapeStore, Vec<Issue>)> {
        const MAX_TURNS: usize = 4;
        let (mut layer, mut outlines, mut issues) = (layer.clone(), ShapeStore::default(), Vec::<Issue>::new());
        let mut rows = Vec::from_iter(0..layer.first_fixed);
        let mut stitched = ShapeStore::default();
        for turn in 0..MAX_TURNS {
            let shapes = if turn == 0 { &layer.geometries.shapes } else { &stitched };
            let (trimmed, spikes) =
                trim_spikes(&layer, shapes, &rows, self.rules.for_kernel().snap, Handling::Mended, run)?;
            if turn > 0 && spikes.is_empty() {
                break;
            }
            stitched.update(&trimmed);
            layer = layer.with_shapes(&stitched, run)?;
            outlines.update(&stitched);
            // Gaps that stay open are found again.
            issues.retain(|issue| issue.kind != IssueKind::Gap || issue.fixed);
            issues.extend(spikes.into_iter().filter(|_| turn == 0));
            let found;
            (stitched, found) = self.stitch(&layer, run)?;
            issues.extend(found);
            outlines.update(&stitched);
            rows = stitched.numbers().filter(|&row| row < layer.first_fixed).collect();
        }
        Ok((outlines, issues))
    }

    fn stitch(&self, layer: &Layer, run: &Run) -> Result<(ShapeStore, Vec<Issue>)> {
        let (rules, advance) = (self.rules.for_kernel(), run.stage("stitch", Some(layer.len() as u64)));
        let method = if self.closes_cracks() { topology::stitch_closing_cracks } else { topology::stitch };
        let patches = layer.on_its_defects(&self.reaches(), run, |patch| {
            let mut draft: Vec<_> = patch.shapes.iter().map(Cow::Borrowed).collect();
            let stitch = || method(&mut draft, &patch.tiers, &rules).map_err(|fault| cannot_stitch(fault, &patch.ids));
            let defects = run.in_pool(stitch)?;
            if !patch.is_rest_spared(&defects, &draft) {
                return Ok(None);
            }

            let issues = mending_issues(defects, &patch.ids, &draft, |place| &patch.shapes[place]);
            Ok(Some((verified(draft, |place| patch.rows[place], run)?, issues)))
        })?;
        advance(layer.len() as u64);
        let (outlines, issues): (Vec<_>, Vec<_>) = patches.into_iter().unzip();
        Ok((ShapeStore::of(outlines.into_iter().flatten()), issues.into_iter().flatten().collect()))
    }

    /// The layer as a coverage, for a command that needs one. What that took is reported, but not the gaps that stay.
    pub fn coverage(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<Layer> {
        let (outlines, mut issues) = self.stitch(layer, run)?;
        issues.retain(|issue| issue.kind != IssueKind::Gap || issue.fixed);
        log.add_all(issues, run)?;
        layer.with_shapes(&outlines, run)
    }

    /// Reports what stitching would find, and returns how much of that is to be mended.
    pub fn check(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<u64> {
        let (rules, advance) = (self.rules.for_kernel(), run.stage("check", Some(layer.len() as u64)));
        let (_, spikes) = trim_spikes(
            layer,
            &layer.geometries.shapes,
            &Vec::from_iter(0..layer.first_fixed),
            rules.snap,
            Handling::Checked,
            run,
        )?;
        let spike_count = spikes.len() as u64;
        log.add_all(spikes, run)?;
        let counts = layer.on_its_defects(&self.reaches(), run, |patch| {
            let draft: Vec<_> = patch.shapes.iter().map(Cow::Borrowed).collect();
            let inspect = || topology::inspect(&draft, &patch.tiers, &rules, self.closes_cracks());
            let defects = run.in_pool(|| inspect().map_err(|fault| cannot_stitch(fault, &patch.ids)))?;
            if !patch.is_rest_spared(&defects, &draft) {
                return Ok(None);
            }
            let count = defects.iter().filter(|defect| defect.kind != DefectKind::WideGap).count() as u64;
            let issues = defects.into_iter().map(|defect| Handling::Checked.issue(defect, &patch.ids));
            log.add_all(issues.collect(), run).map(|()| Some(count))
        })?;
        advance(layer.len() as u64);
        Ok(spike_count
            + counts.iter().sum::<u64>()
            + self.min_area.as_ref().map_or(Ok(0), |min_area| min_area.check(layer, log, run))?)
    }
}
