//! The four stages of `clip`, run together or one at a time.

use std::sync::Arc;

use arrow_schema::{Field, Schema};

use super::assign::Assigner;
use super::clipped;
use super::codes::{Codes, Matching};
use super::folder::{ASSIGN_ISSUES, AssignRecord, Folder, INPUTS_ISSUES, InputsRecord, Shard, Stamp};
use super::inputs::{Features, Sources};
use super::mend::Mender;
use super::options::{Assign, ClipOptions, Step};
use super::outputs::Assembler;
use super::schedule::Schedule;
use crate::error::{Context, Error, Result};
use crate::geom::{Kind, Rect};
use crate::io::crs::Crs;
use crate::io::input::Input;
use crate::io::ruler::Ruler;
use crate::io::schema;
use crate::issues::IssueLog;
use crate::options::{Destination, Settings, Source};
use crate::pipeline::deliver::{Delivery, Inputs};
use crate::pipeline::reproject::{Import, shared_crs};
use crate::pipeline::resident::{Resident, Role};
use crate::pipeline::shaping::{Origin, Shaping};
use crate::pipeline::{Run, ordered};
use crate::summary::Summary;

pub struct Stages<'a> {
    sources: &'a [Source],
    output: &'a Destination,
    options: &'a ClipOptions,
    folder: Folder,
    run: Run,
}

/// What the `outputs` stage needs, opened and checked.
struct Outlet {
    delivery: Delivery,
    shaping: Arc<Shaping>,
    carried: Vec<usize>,
    original: Option<Input>,
}

impl InputsRecord {
    fn crs(&self) -> Result<Option<Crs>> {
        self.crs.as_deref().map(Crs::parse).transpose().or_fail()
    }

    fn extent(&self) -> Rect {
        self.extent.map_or(Rect::EMPTY, Rect::from_sides)
    }

    fn names(&self) -> Vec<Arc<str>> {
        self.names.iter().map(|name| name.as_str().into()).collect()
    }
}

impl<'a> Stages<'a> {
    pub fn new(
        sources: &'a [Source],
        output: &'a Destination,
        options: &'a ClipOptions,
        settings: &Settings,
    ) -> Result<Self> {
        let run = Run::new(settings)?;
        Ok(Self {
            sources,
            output,
            options,
            folder: Folder::choose(options, &sources[0].dataset, settings.tmp_dir.as_deref())?,
            run,
        })
    }

    pub fn kept_folder(&self) -> Option<String> {
        self.folder.is_kept().then(|| self.folder.path.display().to_string())
    }

    /// Everything that can be refused is refused before any feature is read.
    pub fn run_all(&self) -> Result<Summary> {
        let (sources, overlay) = (Sources::open(self.sources, &self.run)?, self.open_overlay()?);
        let crs = self.shared_crs(&sources, &overlay);
        self.match_column(&sources.schema, &sources.layers[0].name)?;
        let outlet = self.outlet(
            &sources.layers[0].name,
            &sources.schema,
            sources.kind(),
            crs.as_ref(),
            Inputs::of(&sources.layers),
            &overlay,
        )?;
        // An overlay in another CRS waits for the input's extent; any other loads meanwhile.
        let can_load = overlay.crs.as_ref().zip(crs.as_ref()).is_none_or(|(a, b)| a.same_as(b));
        let (inputs, resident) = std::thread::scope(|scope| {
            let loading = can_load.then(|| scope.spawn(|| self.load_overlay(&overlay, None)));
            (self.inputs(&sources, crs.as_ref()), loading.and_then(|loading| loading.join().ok()))
        });
        let inputs = inputs?;
        let resident = resident.unwrap_or_else(|| self.load_overlay(&overlay, Some(&inputs)))?;
        let (assigned, schedule) = self.assign(&inputs, &overlay, &resident, |shards| self.schedule(shards))?;
        schedule.finish()?;
        self.outputs(&inputs, &assigned, resident, outlet)
    }

    pub fn run_one(&self, step: Step) -> Result<Summary> {
        let (folder, report) = (&self.folder, &self.run.report);
        if step == Step::Inputs {
            let sources = Sources::open(self.sources, &self.run)?;
            return Ok(self.inputs(&sources, self.shared_crs(&sources, &self.open_overlay()?).as_ref())?.summary);
        }
        let manifest = folder.manifest()?;
        let inputs = manifest.inputs.ok_or_else(|| folder.lacks("inputs"))?;
        inputs.stamp.check(&self.inputs_options(), "inputs")?;
        if step == Step::Assign {
            *report.edit() = inputs.summary.clone();
            let overlay = self.open_overlay()?;
            return Ok(self
                .assign(&inputs, &overlay, &self.load_overlay(&overlay, Some(&inputs))?, |_| Ok(()))?
                .0
                .summary);
        }
        let assigned = manifest.assign.ok_or_else(|| folder.lacks("assign"))?;
        assigned.stamp.check(&self.assign_options(), "assign")?;
        *report.edit() = assigned.summary.clone();
        if step == Step::Clip {
            return self.schedule(&assigned.shards)?.finish().map(|()| report.edit().clone());
        }
        if assigned.shards.iter().any(|shard| !folder.result(&shard.name).exists()) {
            return Err(folder.lacks("clip"));
        }
        let overlay = self.open_overlay()?;
        let outlet = self.outlet(
            &inputs.names[0],
            &*Features::schema(folder)?,
            inputs.kind,
            inputs.crs()?.as_ref(),
            inputs.read.clone(),
            &overlay,
        )?;
        self.outputs(&inputs, &assigned, self.load_overlay(&overlay, Some(&inputs))?, outlet)
    }

    fn inputs_options(&self) -> String {
        format!("{:?} {:?}", self.sources, self.run.invalid)
    }

    fn assign_options(&self) -> String {
        let ClipOptions { overlay, assign, match_columns, isolate, .. } = self.options;
        format!("{overlay:?} {assign:?} {match_columns:?} {isolate}")
    }

    fn open_overlay(&self) -> Result<Input> {
        let columns =
            self.options.carry_columns.iter().chain(self.options.match_columns.as_ref().map(|columns| &columns.1));
        Input::open(
            &Source { fields: Some(columns.cloned().collect()), ..self.options.overlay.clone() },
            "overlay-",
            &self.run.report,
        )
    }

    fn shared_crs(&self, sources: &Sources, overlay: &Input) -> Option<Crs> {
        shared_crs(
            &sources.leader().name,
            sources.leader().crs.as_ref(),
            &overlay.name,
            overlay.crs.as_ref(),
            &self.run.report,
        )
    }

    fn load_overlay(&self, overlay: &Input, inputs: Option<&InputsRecord>) -> Result<Arc<Resident>> {
        let import = inputs
            .map(|inputs| Import::new(overlay, inputs.crs()?.as_ref(), || Ok(Some(inputs.extent())), &self.run.report));
        let resident = Resident::load(overlay, Role::Overlay, import.transpose()?.flatten(), &self.run)?;
        if resident.is_useless()
            && (resident.len() > 0 || !(self.output.allow_empty || self.options.assign == Assign::Erase))
        {
            let hint = if resident.len() > 0 {
                "to cut with lines, use ogrcut split"
            } else {
                "check the layer and any --overlay-where"
            };
            return Err(Error::read(overlay, format!("it has no polygons to clip to; {hint}")));
        }
        Ok(resident)
    }

    fn match_column(&self, schema: &Schema, input: &str) -> Result<Option<usize>> {
        self.options.match_columns.as_ref().map(|columns| schema::find(schema, &columns.0).reading(input)).transpose()
    }

    fn log(&self, crs: Option<&Crs>) -> IssueLog {
        IssueLog::new(crs, &self.run.tmp_dir, &self.run.report)
    }

    fn outlet(
        &self,
        input: &str,
        schema: &Schema,
        kind: Option<Kind>,
        crs: Option<&Crs>,
        mut read: Inputs,
        overlay: &Input,
    ) -> Result<Outlet> {
        let (options, run) = (self.options, &self.run);
        let open = |source: &Source| {
            Input::open(&Source { fields: Some(Vec::new()), ..source.clone() }, "original-", &run.report)
        };
        let original = options.original.as_ref().map(open).transpose()?;
        read.extend(original.iter().chain([overlay]));
        let delivery = Delivery::plan(self.output, None, &read, run)?;
        let (mut carried, mut fields) = (Vec::new(), Vec::<Field>::new());
        for name in &options.carry_columns {
            let column = schema::find(&overlay.schema, name).reading(overlay)?;
            if schema::position(schema, name).is_some() {
                return Err(Error::Usage(format!(
                    "--carry-column {name}: {input} has a column of that name too; rename one, or leave it out with --fields"
                )));
            }
            if !carried.contains(&column) {
                carried.push(column);
                fields.push(overlay.schema.field(column).clone());
            }
        }
        let shaping = Shaping::new(
            &Origin { label: input, schema, crs, kind },
            false,
            fields,
            &options.measures,
            &delivery.finish,
            self.log(crs),
            &run.report,
        )?;
        Ok(Outlet { delivery, shaping: Arc::new(shaping), carried, original })
    }

    fn inputs(&self, sources: &Sources, crs: Option<&Crs>) -> Result<InputsRecord> {
        let (folder, log, read) = (&self.folder, self.log(crs), Inputs::of(&sources.layers));
        let stamp = Stamp::new(&self.inputs_options(), &read.files);
        folder.manifest().and_then(|_| folder.record(None, None))?;
        log.keep_in(&folder.file(INPUTS_ISSUES))?;
        let rows = sources.copy(crs, folder, &log, &self.run)?;
        log.flush()?;
        let (summary, extent) = (self.run.report.edit().clone(), log.extent());
        let record = InputsRecord {
            stamp,
            summary,
            names: sources.layers.iter().map(|layer| layer.name.clone()).collect(),
            read,
            crs: crs.map(|crs| crs.projjson().into()),
            kind: sources.kind(),
            extent: (!extent.is_empty()).then(|| extent.sides()),
            rows,
        };
        folder.record(Some(&record), None).map(|()| record)
    }

    fn schedule(&self, shards: &[Shard]) -> Result<Schedule<'_>> {
        Schedule::new(&self.options.worker, &self.folder, shards, &self.run)
    }

    /// `meanwhile` is called once the shards are known, and before they are written.
    fn assign<T>(
        &self,
        inputs: &InputsRecord,
        overlay: &Input,
        resident: &Arc<Resident>,
        meanwhile: impl FnOnce(&[Shard]) -> Result<T>,
    ) -> Result<(AssignRecord, T)> {
        let (folder, options, crs) = (&self.folder, self.options, inputs.crs()?);
        let matching = self
            .match_column(&*Features::schema(folder)?, &inputs.names[0])?
            .zip(options.match_columns.as_ref())
            .map(|(column, names)| {
                Ok(Matching {
                    column,
                    overlay: Codes::new(
                        resident.attributes.column(schema::find(&overlay.schema, &names.1).reading(overlay)?),
                    )?,
                })
            });
        let (log, ruler) =
            (self.log(crs.as_ref()), Ruler::new(crs.as_ref().filter(|_| options.assign == Assign::Many)));
        let assigner = Assigner {
            mode: options.assign,
            overlay: resident.clone(),
            matching: matching.transpose()?,
            ruler,
            names: inputs.names(),
            log: log.clone(),
            rows: inputs.rows,
        };
        folder.record(Some(inputs), None)?;
        log.keep_in(&folder.file(ASSIGN_ISSUES))?;
        let jobs = assigner.run(folder, &self.run)?;
        let shards = jobs.pack(resident, options.isolate)?;
        let started = meanwhile(&shards)?;
        jobs.write(&shards, resident, &self.run)?;
        log.flush()?;
        let (stamp, summary) = (Stamp::new(&self.assign_options(), &overlay.files), self.run.report.edit().clone());
        let record = AssignRecord { stamp, summary, mode: options.assign, shards };
        folder.record(Some(inputs), Some(&record)).map(|()| (record, started))
    }

    fn outputs(
        &self,
        inputs: &InputsRecord,
        assigned: &AssignRecord,
        overlay: Arc<Resident>,
        outlet: Outlet,
    ) -> Result<Summary> {
        let (Outlet { delivery, shaping, carried, original }, folder, run) = (outlet, &self.folder, &self.run);
        shaping.log.resume([INPUTS_ISSUES, ASSIGN_ISSUES].map(|name| folder.file(name)), inputs.extent());
        let mender = Mender {
            overlay: overlay.clone(),
            original,
            crs: shaping.crs.clone(),
            names: inputs.names(),
            log: shaping.log.clone(),
            run: run.clone(),
        };
        let mends = assigned
            .mode
            .fits()
            .then(|| mender.run(|| clipped::read(folder, &assigned.shards, false), inputs.rows))
            .transpose()?;
        let assembler = Assembler {
            shaping: shaping.clone(),
            overlay: overlay.clone(),
            carried,
            mends,
            names: inputs.names(),
            max_bytes: run.share_bytes() / 4,
        };
        let advance = run.stage("outputs", Some(inputs.rows));
        let outputs = ordered::ordered(run, 2, clipped::read(folder, &assigned.shards, true)?, move |clipped, emit| {
            advance(clipped.features.fids.len() as u64);
            assembler.assemble(clipped, emit)
        });
        let written = delivery.write(&shaping, outputs)?;
        let (summary, whereabouts) =
            (run.report.edit().clone(), overlay.whereabouts(&inputs.names[0], &inputs.extent(), shaping.crs.as_ref()));
        if summary.rows_out == 0 {
            let issues = summary.issues.iter().map(|(kind, count)| format!(", {count} {kind}")).collect::<String>();
            let empty = format!("the result has no rows ({} features in{issues}): {whereabouts}", summary.rows_in);
            if !self.output.allow_empty {
                return Err(Error::Failed(format!(
                    "{empty}. Check both layers' CRS, or give --allow-empty to write it all the same"
                )));
            }
            run.report.warn(empty);
        } else if assigned.mode == Assign::Erase && !overlay.meets(&inputs.extent()) {
            run.report.warn(format!("the layers do not meet, so nothing is erased: {whereabouts}"));
        }
        written.publish(&overlay.backdrop(), Vec::new())
    }
}
