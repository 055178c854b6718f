//! `clip`: cutting features to overlay polygons.

use std::path::Path;
use std::sync::Arc;

use super::carry;
use crate::crs::Crs;
use crate::error::{Error, Result, counted};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::names;
use crate::issues::IssueLog;
use crate::layer::{InputSet, shared_crs};
use crate::ops::clip::{
    Assign, ClipOptions, ClipPlan, Clipper, FinishedClip, Original, Step, WorkFolder, WorkerCommand,
};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::{Report, Run, Settings};
use crate::summary::Summary;

/// Clips the features of `inputs` to an overlay, and writes them to `output` in input order.
///
/// An input's name may be a glob pattern. Features that an overlay edge meets are clipped by child processes;
/// the first of those to fail fails the run, and no output appears.
pub fn clip(inputs: &[Source], output: &Destination, options: &ClipOptions, settings: &Settings) -> Result<Summary> {
    options.check()?;
    let first = inputs.first().ok_or_else(|| Error::usage("name at least one input"))?;
    with_run(settings, |run| {
        let plan = ClipPlan {
            assign: options.assign,
            match_columns: options.match_columns.clone(),
            given: None,
            keeps_whole: options.keep_whole,
            isolate: options.isolate,
            allows_empty_overlay: output.allow_empty || options.assign == Assign::Erase,
            worker: WorkerCommand { program: options.worker.clone(), arguments: options.worker_arguments.clone() },
            input_options: format!("{inputs:?} {:?}", run.invalid),
            overlay_options: format!("{:?}", options.overlay),
        };
        if options.name.is_some() && options.step.is_none() && !options.keep_work_folder {
            run.report.no_effect("--name", "it labels a work folder, which stays only with --step or --debug");
        }
        let clipper = Clipper::new(plan, work_folder(options, &first.dataset, settings, run)?, run);
        let command = ClipCommand { inputs, output, options, clipper, run };
        let mut summary = match options.step {
            None => command.run_all()?,
            Some(step) => command.run_step(step)?,
        };
        summary.work_folder = command.clipper.kept_folder();
        Ok(summary)
    })
}

/// A folder that later steps can find again, or else a fresh one.
fn work_folder(options: &ClipOptions, first_input: &str, settings: &Settings, run: &Run) -> Result<WorkFolder> {
    let stem = Path::new(first_input).file_stem().unwrap_or_default().to_string_lossy();
    let plain: String =
        stem.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).take(40).collect();
    let label = options.name.as_deref().unwrap_or(if names::is_database(first_input) { "table" } else { &plain });
    let name = format!("ogrcut-{label}");
    match &settings.tmp_dir {
        Some(parent) if options.step.is_some() || options.keep_work_folder => Ok(WorkFolder::at(&parent.join(name))),
        None if options.step.is_some() => {
            Err(Error::usage("--step needs --tmp-dir, where the steps hand on their work"))
        }
        _ if options.keep_work_folder => WorkFolder::lasting(&name, run),
        _ => WorkFolder::temporary(&name, run),
    }
}

struct ClipCommand<'a> {
    inputs: &'a [Source],
    output: &'a Destination,
    options: &'a ClipOptions,
    clipper: Clipper,
    run: &'a Run,
}

/// What the last stage needs, opened and checked.
struct Outputs {
    delivery: Delivery,
    sink: Arc<RowSink>,
    carried: Vec<usize>,
    original: Option<Input>,
}

impl ClipCommand<'_> {
    /// Everything that can be refused is refused before any feature is read.
    fn run_all(&self) -> Result<Summary> {
        let (inputs, overlay, crs) = self.open()?;
        let origin =
            Origin { label: &inputs.layers[0].name, schema: &inputs.schema, crs: crs.as_ref(), kind: inputs.kind() };
        let outputs = self.plan_outputs(&origin, ReadSet::of(&inputs.layers), &overlay)?;
        self.publish(&self.clipper.clip(&inputs, &overlay, crs.as_ref())?, outputs)
    }

    fn run_step(&self, step: Step) -> Result<Summary> {
        let clipper = &self.clipper;
        match step {
            Step::Inputs => {
                let (inputs, _, crs) = self.open()?;
                clipper.step_inputs(&inputs, crs.as_ref())?;
            }
            Step::Assign => clipper.step_assign(&clipper.resume_inputs()?, &self.open_overlay()?)?,
            Step::Clip => {
                clipper.resume_inputs()?;
                clipper.step_clip(&clipper.resume_assign()?)?;
            }
            Step::Outputs => {
                let inputs = clipper.resume_inputs()?;
                let assigned = clipper.resume_assign()?;
                let overlay = self.open_overlay()?;
                let finished = clipper.resume_clip(inputs, assigned, &overlay)?;
                let inputs = &finished.inputs;
                let schema = clipper.input_schema()?;
                let crs = inputs.crs()?;
                let origin = Origin { label: &inputs.names[0], schema: &schema, crs: crs.as_ref(), kind: inputs.kind };
                let mut read = inputs.read.clone();
                if self.output.label_column.is_some() {
                    read.extend(&InputSet::open(self.inputs, &self.run.report)?.layers);
                }
                return self.publish(&finished, self.plan_outputs(&origin, read, &overlay)?);
            }
        }
        Ok(self.run.report.summary())
    }

    /// The inputs, the overlay, and the CRS that they are worked in.
    fn open(&self) -> Result<(InputSet, Input, Option<Crs>)> {
        let inputs = InputSet::open(self.inputs, &self.run.report)?;
        let overlay = self.open_overlay()?;
        let leader = inputs.leader();
        let crs = shared_crs(&leader.name, leader.crs.as_ref(), &overlay.name, overlay.crs.as_ref(), &self.run.report);
        Ok((inputs, overlay, crs))
    }

    fn open_overlay(&self) -> Result<Input> {
        let ClipOptions { overlay, carry_columns, match_columns, .. } = self.options;
        let fields =
            carry::fields_to_read(carry_columns, match_columns.as_ref().map(|(_, code)| code), self.split_by());
        Input::open(&Source { fields, ..overlay.clone() }, "overlay-", &self.run.report)
    }

    /// The column to split by, if that may be one of the overlay's.
    fn split_by(&self) -> Option<&String> {
        self.output.split_by.as_ref().filter(|_| !self.options.assign.is_whole_overlay())
    }

    fn plan_outputs(&self, origin: &Origin, mut read: ReadSet, overlay: &Input) -> Result<Outputs> {
        let Self { options, run, .. } = self;
        let original = match &options.original {
            Some(source) => Some(Input::open(&source.without_columns(), "original-", &run.report)?),
            None => None,
        };
        read.extend(original.iter().chain([overlay]));
        let delivery = Delivery::plan(self.output, None, &read, run)?;
        let carried = carry::carried_columns(
            &options.carry_columns,
            self.split_by(),
            origin.label,
            origin.schema,
            overlay,
            &run.report,
        )?;
        let (carried, added) = carried.into_iter().unzip();
        let plan = RowPlan { numbered: false, added, measures: &options.measures };
        let sink = RowSink::new(origin, plan, &delivery.finish, &run.report)?;
        Ok(Outputs { delivery, sink, carried, original })
    }

    fn publish(&self, finished: &FinishedClip, outputs: Outputs) -> Result<Summary> {
        let Outputs { delivery, sink, carried, original } = outputs;
        let FinishedClip { inputs, overlay, .. } = finished;
        let log = IssueLog::new(sink.crs.as_ref(), self.run);
        let written = delivery
            .write(&sink, finished.pieces(Original::Layers(original.as_slice()), carried, sink.clone(), &log)?)?;
        finished.warn_of_bare_land()?;
        let whereabouts = overlay.whereabouts(&inputs.names[0], &inputs.extent(), sink.crs.as_ref());
        if self.run.report.edit().rows_out == 0 {
            refuse_empty(&whereabouts, self.output, &self.run.report)?;
        } else if self.options.assign == Assign::Erase && !overlay.meets(&inputs.extent()) {
            self.run.report.warn(format!("the layers do not meet, so nothing is erased: {whereabouts}"));
        }
        written.publish(&log, &Backdrop::of_layer("overlay", overlay), Vec::new())
    }
}

/// Fails a run whose result has no rows, or warns if that is allowed.
pub fn refuse_empty(whereabouts: &str, output: &Destination, report: &Report) -> Result<()> {
    let summary = report.summary();
    let issues: String = summary.issues.iter().map(|(kind, count)| format!(", {count} {kind}")).collect();
    let empty = format!("the result has no rows ({} in{issues}): {whereabouts}", counted(summary.rows_in, "feature"));
    if !output.allow_empty {
        return Err(Error::Failed(format!(
            "{empty}. Check both layers' CRS, or give --allow-empty to write it all the same"
        )));
    }
    report.warn(empty);
    Ok(())
}
