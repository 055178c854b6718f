//! The chain of operations: assign, extend, clip, stitch.

use std::sync::Arc;

use super::columns::FitColumns;
use super::fitter::{Fitter, Growth};
use crate::commands::overlay_input::{load_overlay, refuse};
use crate::commands::whole_layer::load_layer;
use crate::commands::{FitOptions, carry};
use crate::crs::{Distance, Geodesy, Reprojection};
use crate::error::{Error, Result};
use crate::flag::{MAX_DISTANCE, ORIGINAL, PRECISION};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::issues::IssueLog;
use crate::layer::{Chooser, Holding, Import, IndexedLayer, InputSet, Layer, Matching, Reshaped, Role, shared_crs};
use crate::ops::extend::Extender;
use crate::ops::fit::{self, Assignments, Choosing, Frames};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;

/// The command `match`: grows and trims the polygons of `inputs` until they fill the overlay features that they are in.
///
/// Each feature is assigned to an overlay feature. Each overlay feature's group is extended on its own and clipped to
/// it, by child processes if that is much work; pieces that this detaches are mended, and all is stitched. Only the
/// features along the outer edges of the groups are held in memory.
pub fn fit(inputs: &[Source], output: &Destination, options: &FitOptions, settings: &Settings) -> Result<Summary> {
    if !options.originals.is_empty() {
        return Err(Error::usage(format!("{ORIGINAL} is for mosaic; match has the input as its original")));
    }
    with_run(settings, |run| Chain { options, extends: true, run }.run(inputs, output))
}

/// [`fit`] for polygons that are already extended: it only clips and stitches them.
pub fn mosaic(inputs: &[Source], output: &Destination, options: &FitOptions, settings: &Settings) -> Result<Summary> {
    if options.precision.is_some() || options.max_distance.is_some() {
        return Err(Error::usage(format!("{PRECISION} and {MAX_DISTANCE} are for match; mosaic extends nothing")));
    }
    with_run(settings, |run| Chain { options, extends: false, run }.run(inputs, output))
}

struct Chain<'a> {
    options: &'a FitOptions,
    extends: bool,
    run: &'a Run,
}

impl Chain<'_> {
    fn run(&self, sources: &[Source], output: &Destination) -> Result<Summary> {
        let Self { options, run, .. } = *self;
        let inputs = InputSet::open(sources, options.rules.fixed.as_ref(), &run.report)?;
        let mut overlay_input = self.open_overlay(output)?;
        let open_original = |source: &Source| Input::open(&source.without_columns(), "original-", &run.report);
        let originals = options.originals.iter().map(open_original).collect::<Result<Vec<_>>>()?;
        let leader = inputs.leader();
        let crs =
            shared_crs(&leader.name, leader.crs.as_ref(), &overlay_input.name, overlay_input.crs.as_ref(), &run.report);
        let crs = crs.as_ref();
        let mut rules = options.rules.checked(crs)?;
        // In match, the gap width is about the holes of the input, which growing would fill.
        let hole_width = self.extends.then(|| rules.gap_width.take().unwrap_or(Distance::ALL));
        let extender = Extender::new(rules.clone(), options.precision, crs)?;
        let max_distance = options.max_distance.map(|distance| distance.checked(MAX_DISTANCE, crs)).transpose()?;
        let read = ReadSet::of(inputs.layers.iter().chain([&overlay_input]).chain(&originals));
        let delivery = Delivery::plan(output, None, &read, run)?;
        let columns = FitColumns::new(&inputs, &overlay_input, options, output.split_by.as_ref(), &run.report)?;
        let sink = RowSink::plain(
            &Origin::of_polygons(&inputs, &columns.schema, crs),
            options.measure,
            &delivery.finish,
            &run.report,
        )?;
        let pipeline = sink.pipeline(run);
        let log = &pipeline.log;

        let layer = load_layer(&inputs, Holding::Polygons, crs, output, log, run)?;
        let (overlay, assignments) = self.assign(&layer, &mut overlay_input, log)?;
        let mut frames = Frames::take(&overlay, &assignments, &layer, run)?;
        frames.stitch(&rules, hole_width.filter(|width| *width != Distance::ALL), log, run)?;
        let growth = hole_width.map(|hole_width| Growth { extender, hole_width, max_distance });
        let fitted = Fitter {
            layer: &layer,
            overlay: &overlay,
            assignments: &assignments,
            originals: &originals,
            growth,
            rules: &rules,
            options,
            log,
            run,
        }
        .fit(frames)?;
        log.add(overlay.issues())?;
        if fitted.numbers.iter().all(Option::is_none) {
            let whereabouts = overlay.whereabouts(&inputs.layers[0].name, &layer.geometries.bounds(), crs);
            refuse("no feature lies in an overlay feature", &whereabouts, output, &run.report)?;
        }
        let result = columns.result(layer, fitted.fillers, &overlay.attributes, &fitted.numbers, run)?;
        let overlay_fids = fitted.numbers.iter().map(|number| number.map(|number| overlay.fid(number))).collect();
        let reshaped = Reshaped {
            outlines: fitted.outlines,
            keeps_forms: false,
            surveyor: Some(Geodesy::of(crs)).filter(Geodesy::is_earth),
            judge: self.extends.then_some(rules.geodesy),
            overlay_fids,
        };
        let written = delivery.write(&sink, pipeline.rows(Arc::new(reshaped), result.features()))?;
        written.publish(log, &Backdrop::of_layer("overlay", &overlay), Vec::new())
    }

    fn open_overlay(&self, output: &Destination) -> Result<Input> {
        let FitOptions { overlay, carry_columns, match_columns, merge, .. } = self.options;
        let needed = carry::fields_to_read(
            carry_columns,
            match_columns.as_ref().map(|(_, code)| code),
            output.split_by.as_ref(),
        );
        let fields = if merge.is_some() { overlay.fields.clone() } else { needed };
        Input::open(&Source { fields, ..overlay.clone() }, "overlay-", &self.run.report)
    }

    /// Returns the overlay too, in the layer's CRS, with every feature whole that the result needs.
    fn assign(&self, layer: &Layer, overlay: &mut Input, log: &IssueLog) -> Result<(Arc<IndexedLayer>, Assignments)> {
        let Self { options, run, .. } = *self;
        let crs = layer.crs.as_ref();
        let reprojection = Reprojection::between(overlay.crs.as_ref(), crs)?;
        if reprojection.is_some() {
            overlay.keep(&run.tmp_dir)?;
        }
        let near = load_overlay(overlay, crs, || Ok(Some(layer.geometries.bounds())), false, run)?;
        let label = layer.files.first().map_or("the input", |(name, _)| name);
        let matching =
            options.match_columns.as_ref().map(|names| Matching::new(names, &layer.attributes.schema, label, &near));
        let chooser =
            Arc::new(Chooser { overlay: near.clone(), matching: matching.transpose()?, geodesy: Geodesy::of(crs) });
        let assignments =
            fit::assign(layer, &chooser, options.assign.or(self.extends.then_some(Choosing::Auto)), log, run)?;
        // Only what lies around the input has been reprojected so far.
        let Some(reprojection) = reprojection else { return Ok((near, assignments)) };
        let is_needed = |number: &usize| options.merge.is_some() || assignments.expected.contains(number);
        let needed = (0..near.len()).filter(is_needed).chain(assignments.of_row.iter().flatten().copied());
        let import = Import::of_features(reprojection, needed.map(|number| near.fid(number)).collect());
        Ok((IndexedLayer::load(overlay, Role::Overlay, crs, Some(import), run)?, assignments))
    }
}
