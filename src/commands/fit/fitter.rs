//! Growing, clipping and stitching the features that have been assigned.

use std::sync::Arc;

use crate::commands::FitOptions;
use crate::crs::{Distance, Geodesy};
use crate::error::Result;
use crate::io::input::Input;
use crate::issues::IssueLog;
use crate::layer::{CheckedRules, IndexedLayer, Layer, OuterFeatures, Patch};
use crate::ops::clip::{Executor, Launcher, Original, WorkFolder};
use crate::ops::extend::{Extender, Group};
use crate::ops::fit::{Assignments, Fitted, Fitting, Frames, Unpartnered};
use crate::runtime::Run;
use ogrcut_kernel::Shape;

/// A group grows this share of its overlay feature's box past that box, so that no edge of it is left in the result.
const OVERSHOOT: f64 = 0.01;

/// How `match` grows features.
pub struct Growth {
    pub extender: Extender,
    /// Wider holes of the input stay open.
    pub hole_width: Distance,
    pub max_distance: Option<Distance>,
}

pub struct Fitter<'a> {
    pub layer: &'a Layer,
    pub overlay: &'a Arc<IndexedLayer>,
    pub assignments: &'a Assignments,
    /// What the features were before they were grown, if that is done already.
    pub originals: &'a [Input],
    pub growth: Option<Growth>,
    pub rules: &'a CheckedRules,
    pub options: &'a FitOptions,
    pub log: &'a IssueLog,
    pub run: &'a Run,
}

impl Fitter<'_> {
    /// Works on the outer features of each group, and on the whole layer only if that will not do.
    pub fn fit(&self, frames: Frames) -> Result<Fitted> {
        let Self { layer, log, run, .. } = *self;
        if let Some(OuterFeatures { patch, groups }) =
            frames.outer_features(layer, self.rules.for_kernel().snap, run)?
        {
            let frames = Frames { shapes: frames.shapes.clone(), ids: frames.ids.clone(), groups };
            if let Some(fitted) = log.on_trial(|| self.fit_patch(&patch, frames))? {
                return Ok(fitted);
            }
        }
        let whole = Patch::new(layer, (0..layer.len()).collect(), run)?;
        Ok(self.fit_patch(&whole, frames)?.expect("the whole layer has no rest"))
    }

    fn fit_patch(&self, patch: &Patch, mut frames: Frames) -> Result<Option<Fitted>> {
        let Self { layer, overlay, assignments, rules, options, log, run, .. } = *self;
        let crs = layer.crs.as_ref();
        let mut holes = None;
        if let Some(growth) = &self.growth {
            frames.leave_far_parts(patch, crs, growth.max_distance, log, run)?;
            holes = Some(frames.settle_holes(
                patch,
                rules.geodesy.tolerance(growth.hole_width),
                rules.tolerance,
                log,
                run,
            )?);
        }
        let frame_of_place = frames.of_rows(patch.shapes.len());
        let (grown, original) = match &self.growth {
            Some(Growth { extender, .. }) => {
                (extender.grow_groups(patch, &groups(&frames, rules), crs, log, run)?, Original::Rows(&patch.shapes))
            }
            None => {
                let as_it_is =
                    |(shape, frame): (&Shape, &Option<usize>)| frame.map(|_| shape.flat()).unwrap_or_default();
                (patch.shapes.iter().zip(&frame_of_place).map(as_it_is).collect(), Original::Layers(self.originals))
            }
        };
        let is_absorbed =
            grown.iter().zip(&frame_of_place).map(|(shape, frame)| shape.is_empty() && frame.is_some()).collect();
        let clipped = self.executor()?.fit(
            Layer::of_shapes(grown, &patch.ids, crs)?,
            overlay.replaced_by(&frames.shapes, &frames.ids, run)?,
            frame_of_place,
            original,
            if rules.is_geodesic() { rules.geodesy.clone() } else { Geodesy::PLANE },
            log,
        )?;
        let fitting = Fitting { layer, patch, overlay, assignments, frames: &frames, is_absorbed, holes, log, run };
        let unpartnered = Unpartnered { keeps_input: !options.drop_unassigned, keeps_overlay: options.merge.is_some() };
        fitting.settle(clipped, unpartnered, &rules.for_kernel())
    }

    fn executor(&self) -> Result<Executor> {
        let Self { options, run, .. } = *self;
        let executor = Executor {
            folder: WorkFolder::fresh("ogrcut-fit", options.keep_work_folder, run)?,
            launcher: Launcher::new(&options.worker, &options.worker_arguments),
            isolate: options.isolate,
            run: run.clone(),
        };
        run.report.edit().work_folder = executor.kept_folder();
        Ok(executor)
    }
}

fn groups(frames: &Frames, rules: &CheckedRules) -> Vec<Group> {
    let group = |(frame, rows): (&Shape, &Vec<usize>)| {
        let bounds = frame.bounds();
        let snap = rules.geodesy.tolerance(rules.snap).margin(&bounds);
        Group { rows: rows.clone(), extent: bounds.grown((OVERSHOOT * bounds.longest_side()).max(4.0 * snap)) }
    };
    frames.shapes.iter().zip(&frames.groups).filter(|(frame, _)| !frame.is_empty()).map(group).collect()
}
