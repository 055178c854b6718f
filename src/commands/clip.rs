//! `clip`: cutting features to overlay polygons.

use super::overlay_input::load_buffered_overlay;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::Schema;

use super::carry;
use super::overlay_input::{refuse_empty, skip_what_is_far};
use crate::crs::{Crs, Geodesy};
use crate::error::{Context, Error, Result, Stream};
use crate::flag::{DEBUG, NAME, STEP, STEP_ASSIGN, TMP_DIR};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::names;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::layer::{Carried, Chooser, IndexedLayer, InputSet, Matching, Pipeline, shared_crs};
use crate::ops::clip::{
    Assembler, Assign, AssignRecord, ClipOptions, Clipper, Executor, Filling, InputsRecord, Launcher, Original,
    Planner, Settled, Step, Trimmer, WorkFolder,
};
use crate::options::{Destination, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::{Run, Settings};
use crate::summary::Summary;
use ogrcut_kernel::Rect;

/// Clips the features of `inputs` to an overlay, and writes them to `output` in input order.
///
/// An input's name may be a glob pattern. The input streams, unless there is a vote, an original, a step or isolation. Features
/// that an overlay edge meets are then clipped by child processes; the first of those to fail fails the run.
pub fn clip(inputs: &[Source], output: &Destination, options: &ClipOptions, settings: &Settings) -> Result<Summary> {
    options.check()?;
    let first = inputs.first().ok_or_else(|| Error::usage("name at least one input"))?;
    with_run(settings, |run| {
        let command = ClipCommand { inputs, output, options, run };
        if options.name.is_some() && options.step.is_none() && !options.keep_work_folder {
            run.report.no_effect(NAME, &format!("it labels a work folder, which stays only with {STEP} or {DEBUG}"));
        }
        if options.streams() {
            return command.stream();
        }
        let clipper = command.clipper(work_folder(options, &first.dataset, settings, run)?);
        let summary =
            options.step.map_or_else(|| command.all_steps(&clipper), |step| command.one_step(&clipper, step))?;
        Ok(Summary { work_folder: clipper.executor.kept_folder(), ..summary })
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
            Err(Error::usage(format!("{STEP} needs {TMP_DIR}, where the steps hand on their work")))
        }
        _ => WorkFolder::fresh(&name, options.keep_work_folder, run),
    }
}

struct ClipCommand<'a> {
    inputs: &'a [Source],
    output: &'a Destination,
    options: &'a ClipOptions,
    run: &'a Run,
}

/// What the last stage needs, opened and checked.
struct Outputs {
    delivery: Delivery,
    sink: Arc<RowSink>,
    mode: Assign,
    carried: Vec<usize>,
    original: Option<Input>,
    /// The first input's name.
    label: String,
}

impl ClipCommand<'_> {
    fn stream(&self) -> Result<Summary> {
        let (mut inputs, overlay, crs) = self.open()?;
        let outputs = self.plan_outputs(&Origin::of(&inputs, crs.as_ref()), ReadSet::of(&inputs.layers), &overlay)?;
        let polygons = self.load(&overlay, crs.as_ref(), || inputs.extent(crs.as_ref(), self.run))?;
        polygons.expect(inputs.rows());
        let planner = self.planner(&inputs.schema, &outputs.label, &overlay, &polygons, crs.as_ref())?;
        if !planner.mode.fits() && planner.mode != Assign::Erase {
            inputs.layers.iter_mut().for_each(|input| skip_what_is_far(input, crs.as_ref(), &polygons));
        }
        if planner.mode.is_whole_overlay() {
            polygons.find_boundary(inputs.rows(), self.run)?;
        }
        self.publish(outputs, polygons, |assembler, _, pipeline| {
            Ok(pipeline.rows(
                Arc::new(Trimmer { planner, assembler }),
                inputs.features_of(self.options.part, crs.as_ref(), self.run)?,
            ))
        })
    }

    /// Everything that can be refused is refused before any feature is read.
    fn all_steps(&self, clipper: &Clipper) -> Result<Summary> {
        let (inputs, overlay, crs) = self.open()?;
        let outputs = self.plan_outputs(&Origin::of(&inputs, crs.as_ref()), ReadSet::of(&inputs.layers), &overlay)?;
        clipper.executor.launcher.start_early(self.run);
        // An overlay in another CRS waits for the input's extent; any other loads meanwhile.
        let can_load = overlay.crs.as_ref().zip(crs.as_ref()).is_none_or(|(a, b)| a.same_as(b));
        let load_early = || can_load.then(|| self.load(&overlay, crs.as_ref(), || Ok(None)));
        let (record, loaded) = self.run.side_by_side(|| clipper.step_inputs(&inputs, crs.as_ref()), load_early);
        let record = record?;
        let polygons = loaded.unwrap_or_else(|| self.load_for(&overlay, &record))?;
        let assigned = self.assign(clipper, &record, &overlay, &polygons, true)?;
        self.publish(outputs, polygons, |assembler, original, pipeline| {
            clipper.rows(&record, &assigned, assembler, original, pipeline)
        })
    }

    fn one_step(&self, clipper: &Clipper, step: Step) -> Result<Summary> {
        if step == Step::Inputs {
            let (inputs, _, crs) = self.open()?;
            return clipper.step_inputs(&inputs, crs.as_ref()).map(|_| self.run.report.summary());
        }
        let record = clipper.resume_inputs()?;
        if step == Step::Assign {
            let overlay = self.open_overlay()?;
            return self
                .assign(clipper, &record, &overlay, &self.load_for(&overlay, &record)?, false)
                .map(|_| self.run.report.summary());
        }
        let assigned = clipper.resume_assign()?;
        if step == Step::Clip {
            return clipper.step_clip(&assigned).map(|()| self.run.report.summary());
        }
        clipper.resume_clip(&assigned)?;
        let (overlay, schema, crs) = (self.open_overlay()?, clipper.input_schema()?, record.crs()?);
        let mut read = record.read.clone();
        if self.output.label_column.is_some() {
            read.extend(&InputSet::open(self.inputs, None, &self.run.report)?.layers);
        }
        let origin = Origin { label: &record.names[0], schema: &schema, crs: crs.as_ref(), kind: record.kind };
        let outputs = self.plan_outputs(&origin, read, &overlay)?;
        if outputs.mode != assigned.mode {
            return Err(Error::Failed(format!(
                "the options have changed since {STEP_ASSIGN} ran; run the steps again from there"
            )));
        }
        let polygons = self.load_for(&overlay, &record)?;
        self.publish(outputs, polygons, |assembler, original, pipeline| {
            clipper.rows(&record, &assigned, assembler, original, pipeline)
        })
    }

    fn clipper(&self, folder: WorkFolder) -> Clipper {
        let ClipOptions {
            overlay, assign, match_columns, isolate, keep_whole, within, worker, worker_arguments, ..
        } = self.options;
        let launcher = Launcher::new(worker, worker_arguments);
        Clipper {
            executor: Executor { folder, launcher, isolate: *isolate, run: self.run.clone() },
            input_options: format!("{:?} {:?}", self.inputs, self.run.invalid),
            assign_options: format!("{overlay:?} {assign:?} {match_columns:?} {isolate} {keep_whole} {within:?}"),
        }
    }

    fn assign(
        &self,
        clipper: &Clipper,
        record: &InputsRecord,
        overlay: &Input,
        polygons: &Arc<IndexedLayer>,
        clips: bool,
    ) -> Result<AssignRecord> {
        polygons.expect(Some(record.rows));
        let planner =
            self.planner(&*clipper.input_schema()?, &record.names[0], overlay, polygons, record.crs()?.as_ref())?;
        clipper.step_assign(record, overlay, planner, self.options.assign == Assign::Auto, clips)
    }

    /// The inputs, the overlay, and the CRS that they are worked in.
    fn open(&self) -> Result<(InputSet, Input, Option<Crs>)> {
        let inputs = InputSet::open(self.inputs, None, &self.run.report)?;
        let overlay = self.open_overlay()?;
        let leader = inputs.leader();
        if let Some((column, _)) = &self.options.match_columns {
            schema::find(&inputs.schema, column).reading(&leader.name)?;
        }
        let crs = shared_crs(&leader.name, leader.crs.as_ref(), &overlay.name, overlay.crs.as_ref(), &self.run.report);
        Ok((inputs, overlay, crs))
    }

    fn open_overlay(&self) -> Result<Input> {
        let ClipOptions { overlay, carry_columns, match_columns, .. } = self.options;
        let fields =
            carry::fields_to_read(carry_columns, match_columns.as_ref().map(|(_, code)| code), self.split_by());
        Input::open(&Source { fields, ..overlay.clone() }, "overlay-", &self.run.report)
    }

    fn load(
        &self,
        overlay: &Input,
        crs: Option<&Crs>,
        extent: impl FnOnce() -> Result<Option<Rect>>,
    ) -> Result<Arc<IndexedLayer>> {
        load_buffered_overlay(
            overlay,
            crs,
            extent,
            self.options.within,
            self.output.allow_empty || self.options.assign == Assign::Erase,
            self.run,
        )
    }

    fn load_for(&self, overlay: &Input, inputs: &InputsRecord) -> Result<Arc<IndexedLayer>> {
        self.load(overlay, inputs.crs()?.as_ref(), || Ok(Some(inputs.extent())))
    }

    /// The column to split by, if that may be one of the overlay's.
    fn split_by(&self) -> Option<&String> {
        self.output.split_by.as_ref().filter(|_| !self.options.assign.is_whole_overlay())
    }

    /// The mode, for an input with those `columns`.
    fn mode(&self, columns: &Schema, overlay: &Input) -> Assign {
        let is_overlays = |name: &String| {
            schema::position(columns, name).is_none() && schema::position(&overlay.schema, name).is_some()
        };
        self.options.mode(self.split_by().is_some_and(is_overlays))
    }

    fn planner(
        &self,
        columns: &Schema,
        label: &str,
        overlay: &Input,
        polygons: &Arc<IndexedLayer>,
        crs: Option<&Crs>,
    ) -> Result<Planner> {
        let matching = self
            .options
            .match_columns
            .as_ref()
            .map(|names| Matching::new(names, columns, label, polygons))
            .transpose()?;
        Ok(Planner {
            mode: self.mode(columns, overlay),
            keeps_whole: self.options.keep_whole,
            chooser: Arc::new(Chooser { overlay: polygons.clone(), matching, geodesy: Geodesy::of(crs) }),
            settled: Settled::Nothing,
            elsewhere: 0.into(),
        })
    }

    fn plan_outputs(&self, origin: &Origin, mut read: ReadSet, overlay: &Input) -> Result<Outputs> {
        let Self { options, run, .. } = self;
        let open_original = |source: &Source| Input::open(&source.without_columns(), "original-", &run.report);
        let original = options.original.as_ref().map(open_original).transpose()?;
        read.extend(original.iter().chain([overlay]));
        let delivery = Delivery::plan(self.output, options.part, &read, run)?;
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
        Ok(Outputs {
            delivery,
            sink,
            mode: self.mode(origin.schema, overlay),
            carried,
            original,
            label: origin.label.into(),
        })
    }

    /// `rows` is given what to mend by, if anything is mended.
    fn publish(
        &self,
        Outputs { delivery, sink, mode, carried, original, label }: Outputs,
        overlay: Arc<IndexedLayer>,
        rows: impl FnOnce(Assembler, Option<Original>, &Pipeline) -> Result<Stream<Rows>>,
    ) -> Result<Summary> {
        let Self { options, output, run, .. } = self;
        let fits = mode.fits() && !options.keep_whole;
        let filling = (fits && options.part.is_none()).then(|| Filling::new(overlay.len()));
        let assembler = Assembler {
            overlay: overlay.clone(),
            carried: Carried::new(&overlay.attributes, carried),
            shares_by: (!options.measures.share.is_empty()).then(|| Geodesy::of(sink.crs.as_ref())),
            filling: filling.clone(),
        };
        let mends = fits && (mode == Assign::One || original.is_some());
        let pipeline = sink.pipeline(run);
        let written = delivery
            .write(&sink, rows(assembler, mends.then_some(Original::Layers(original.as_slice())), &pipeline)?)?;

        filling.map_or(Ok(()), |filling| filling.warn_of_bare_land(&overlay, &run.report))?;
        let extent = pipeline.log.extent();
        let whereabouts = overlay.whereabouts(&label, &extent, sink.crs.as_ref());
        if options.part.is_some() {
            // A part may well lie far from the overlay.
        } else if run.report.edit().rows_out == 0 {
            refuse_empty(&whereabouts, output, &run.report)?;
        } else if mode == Assign::Erase && !overlay.meets(&extent) {
            run.report.warn(format!("the layers do not meet, so nothing is erased: {whereabouts}"));
        }
        written.publish(&pipeline.log, &Backdrop::of_layer("overlay", &overlay), Vec::new())
    }
}
