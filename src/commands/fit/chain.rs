//! The chain of operations: assign, extend, clip, stitch.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, RecordBatch, UInt32Array};

use super::columns::FitColumns;
use super::frames::Frames;
use super::result::Fitting;
use crate::commands::clip::refuse_empty;
use crate::commands::stitch::load_polygons;
use crate::commands::{FitOptions, carry};
use crate::crs::Reprojection;
use crate::error::{Context, Error, Result};
use crate::gdal::config::with_run;
use crate::geom::Shape;
use crate::geom::topology::StitchRules;
use crate::io::input::{Input, ReadSet};
use crate::issues::IssueLog;
use crate::layer::{Import, IndexedLayer, InputSet, Layer, LayerSink, Role, shared_crs};
use crate::ops::clip::{
    Assign, Assignments, Choosing, ClipPlan, Clipper, Original, WorkFolder, WorkerCommand, assign_layer,
};
use crate::ops::extend::{Group, extend_groups, precision_for};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;

/// A group grows this share of its overlay feature's box past that box, so that no edge of it is left in the result.
const OVERSHOOT: f64 = 0.01;

/// The command `match`: grows and trims the polygons of `inputs` until they fill the overlay features that they are in.
///
/// Each feature is assigned to an overlay feature. Each overlay feature's group is extended on its own and clipped to
/// it, by child processes; pieces that this detaches are mended, and all is stitched. The layer is held in memory.
pub fn fit(inputs: &[Source], output: &Destination, options: &FitOptions, settings: &Settings) -> Result<Summary> {
    if !options.originals.is_empty() {
        return Err(Error::usage("--original is for mosaic; match has the input as its original"));
    }
    with_run(settings, |run| Chain { options, extends: true, run }.run(inputs, output))
}

/// [`fit`] for polygons that are already extended: it only clips and stitches them.
pub fn mosaic(inputs: &[Source], output: &Destination, options: &FitOptions, settings: &Settings) -> Result<Summary> {
    if options.precision.is_some() {
        return Err(Error::usage("--precision is for match; mosaic extends nothing"));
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
        let inputs = InputSet::open(sources, &run.report)?;
        let mut overlay_input = self.open_overlay(output)?;
        let open_original = |source: &Source| Input::open(&source.without_columns(), "original-", &run.report);
        let originals = options.originals.iter().map(open_original).collect::<Result<Vec<_>>>()?;
        let leader = inputs.leader();
        let crs =
            shared_crs(&leader.name, leader.crs.as_ref(), &overlay_input.name, overlay_input.crs.as_ref(), &run.report);
        let crs = crs.as_ref();
        let rules = options.rules.in_units(crs, &run.report)?;
        let read = ReadSet::of(inputs.layers.iter().chain([&overlay_input]).chain(&originals));
        let delivery = Delivery::plan(output, None, &read, run)?;
        let columns = FitColumns::new(&inputs, &overlay_input, options, output.split_by.as_ref(), &run.report)?;
        let sink = RowSink::plain(
            &Origin::of_polygons(&inputs, &columns.schema, crs),
            options.measure,
            &delivery.finish,
            &run.report,
        )?;
        let log = IssueLog::new(crs, run);

        let layer = load_polygons(&inputs, crs, output, &log, run)?;
        let (overlay, assignments) = self.assign(&layer, &mut overlay_input, &log)?;
        let assigned: BTreeSet<usize> = assignments.of_row.iter().flatten().copied().collect();
        let mut frames = Frames::take(&overlay, assigned, crs, run)?;
        frames.stitch(&rules, &log, run)?;
        let frame_of_row: Vec<Option<usize>> =
            assignments.of_row.iter().map(|number| frames.find((*number)?)).collect();
        let grown = if self.extends {
            self.extend(&layer, &frames, &frame_of_row, &rules, &log)?
        } else {
            layer.shapes.iter().map(Shape::flat).collect()
        };
        let is_absorbed: Vec<bool> =
            grown.iter().zip(&frame_of_row).map(|(shape, frame)| shape.is_empty() && frame.is_some()).collect();
        let clipped = self.clip(&layer, grown, &frames, &frame_of_row, &originals, &log)?;

        let fitting = Fitting {
            layer: &layer,
            overlay: &overlay,
            assignments: &assignments,
            frames: &frames,
            is_absorbed,
            log: &log,
            run,
        };
        let mut result = fitting.rows(clipped, options.merge.is_some())?;
        result.stitch(&fitting, &rules)?;
        if self.extends {
            result.report_area_changes(&fitting)?;
        }
        result.report_bare_land(&fitting, &rules)?;
        let result = result.into_layer(&fitting, &columns)?;
        log.add(overlay.issues())?;
        if result.len() == 0 {
            refuse_empty(&overlay.whereabouts(&inputs.layers[0].name, &layer.bounds(), crs), output, &run.report)?;
        }
        let written = delivery.write(&sink, result.pieces(sink.clone(), &log, run))?;
        written.publish(&log, &Backdrop::of_layer("overlay", &overlay), Vec::new())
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
        let import = Import::new(overlay, crs, || Ok(Some(layer.bounds())), &run.report)?;
        if import.is_some() {
            overlay.keep(&run.tmp_dir)?;
        }
        let near = IndexedLayer::load(overlay, Role::Overlay, import, run)?;
        near.refuse_if_useless()?;
        let choosing = options.assign.unwrap_or(if self.extends { Choosing::Auto } else { Choosing::One });
        let assignments = assign_layer(layer, &near, choosing, options.match_columns.as_ref(), log, run)?;
        // Only what lies around the input has been reprojected so far.
        let Some(reprojection) = Reprojection::between(overlay.crs.as_ref(), crs)? else {
            return Ok((near, assignments));
        };
        let is_needed = |number: &usize| options.merge.is_some() || assignments.overlapped.contains(number);
        let needed = (0..near.len()).filter(is_needed).chain(assignments.of_row.iter().flatten().copied());
        let import = Import::of_features(reprojection, needed.map(|number| near.fid(number)).collect());
        Ok((IndexedLayer::load(overlay, Role::Overlay, Some(import), run)?, assignments))
    }

    fn extend(
        &self,
        layer: &Layer,
        frames: &Frames,
        frame_of_row: &[Option<usize>],
        rules: &StitchRules,
        log: &IssueLog,
    ) -> Result<Vec<Shape>> {
        let precision = precision_for(self.options.precision, &layer.bounds(), layer.crs.as_ref(), &self.run.report)?;
        let around = |frame: &Shape| {
            let bounds = frame.bounds();
            Group { rows: Vec::new(), extent: bounds.grown((OVERSHOOT * bounds.longest_side()).max(4.0 * rules.snap)) }
        };
        let mut groups: Vec<Group> = frames.layer.shapes.iter().map(around).collect();
        for (row, frame) in frame_of_row.iter().enumerate() {
            if let Some(frame) = *frame {
                groups[frame].rows.push(row);
            }
        }
        extend_groups(layer, &groups, rules, precision, log, self.run)
    }

    /// Clips each of the `grown` shapes to its frame, and mends what that detaches. Returns a shape for each row.
    fn clip(
        &self,
        layer: &Layer,
        grown: Vec<Shape>,
        frames: &Frames,
        frame_of_row: &[Option<usize>],
        originals: &[Input],
        log: &IssueLog,
    ) -> Result<Vec<Shape>> {
        let Self { options, run, .. } = *self;
        let crs = layer.crs.as_ref();
        let mut clipped = vec![Shape::default(); layer.len()];
        let placed =
            grown.into_iter().enumerate().filter(|(row, shape)| frame_of_row[*row].is_some() && !shape.is_empty());
        let (rows, shapes): (Vec<usize>, Vec<Shape>) = placed.unzip();
        if rows.is_empty() {
            return Ok(clipped);
        }
        let numbers: ArrayRef = Arc::new(rows.iter().map(|&row| row as u32).collect::<UInt32Array>());
        let ids = rows.iter().map(|&row| layer.ids[row].clone()).collect();
        let attributes = RecordBatch::try_from_iter([("row", numbers)]).or_fail()?;
        let inputs = Layer { crs: crs.cloned(), shapes, ids, attributes }.into_inputs(&run.report)?;
        let overlay = frames.layer.clone().into_inputs(&run.report)?;

        let plan = ClipPlan {
            assign: Assign::One,
            match_columns: None,
            given: Some(rows.iter().filter_map(|&row| frame_of_row[row]).collect()),
            keeps_whole: false,
            isolate: options.isolate,
            allows_empty_overlay: false,
            worker: WorkerCommand { program: options.worker.clone(), arguments: options.worker_arguments.clone() },
            input_options: String::new(),
            overlay_options: String::new(),
        };
        let folder = if options.keep_work_folder {
            WorkFolder::lasting("ogrcut-fit", run)?
        } else {
            WorkFolder::temporary("ogrcut-fit", run)?
        };
        let clipper = Clipper::new(plan, folder, run);
        let own_shapes: Vec<&Shape> = rows.iter().map(|&row| &layer.shapes[row]).collect();
        let original = if self.extends { Original::Rows(&own_shapes) } else { Original::Layers(originals) };
        let sink = LayerSink::new(&inputs.schema, Vec::new(), crs);
        let pieces = run.report.without_counting(|| {
            let finished = clipper.clip(&inputs, &overlay.layers[0], crs)?;
            sink.gather(finished.pieces(original, Vec::new(), sink.clone(), log)?)
        })?;
        run.report.edit().work_folder = clipper.kept_folder();
        for (&row, shape) in pieces.attributes["row"].as_primitive::<UInt32Type>().values().iter().zip(pieces.shapes) {
            clipped[row as usize] = shape;
        }
        Ok(clipped)
    }
}
