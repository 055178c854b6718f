//! The stages of a clip, which hand on their work through a folder. They run together, or one at a time.

use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::assign::Assigner;
use super::bare_land::Filling;
use super::choice::Chooser;
use super::clearings::Clearings;
use super::codes::Matching;
use super::features::{self, Columns};
use super::folder::{ASSIGN_ISSUES, AssignRecord, INPUTS_ISSUES, Shard, Stamp};
use super::mend::Mender;
use super::outputs::Assembler;
use super::schedule::Schedule;
use super::{Assign, InputsRecord, Original, WorkFolder, WorkerCommand, clipped};
use crate::crs::{Crs, Geodesic};
use crate::error::{Context, Result, Stream};
use crate::io::input::{Input, ReadSet};
use crate::io::table::schema;
use crate::issues::IssueLog;
use crate::layer::{Carried, Import, IndexedLayer, InputSet, Role, Sink};
use crate::runtime::{Run, ordered};

/// How to clip.
pub struct ClipPlan {
    pub assign: Assign,
    /// A column of the input and one of the overlay, whose equal codes decide.
    pub match_columns: Option<(String, String)>,
    /// The overlay feature of each input row, by its number, if that is settled already. Features that then give nothing
    /// are the caller's to report.
    pub given: Option<Arc<[usize]>>,
    pub keeps_whole: bool,
    pub isolate: bool,
    /// Whether an overlay with no features will do.
    pub allows_empty_overlay: bool,
    pub worker: WorkerCommand,
    /// Text that changes whenever the input would be read differently, and the same for the overlay. A later step
    /// compares them with those that earlier steps had.
    pub input_options: String,
    pub overlay_options: String,
}

pub struct Clipper {
    plan: ClipPlan,
    folder: Arc<WorkFolder>,
    run: Run,
}

/// A clip whose workers are done.
pub struct FinishedClip {
    pub inputs: InputsRecord,
    pub overlay: Arc<IndexedLayer>,
    assigned: AssignRecord,
    was_given: bool,
    was_kept_whole: bool,
    filling: Filling,
    folder: Arc<WorkFolder>,
    run: Run,
}

impl Clipper {
    pub fn new(plan: ClipPlan, folder: WorkFolder, run: &Run) -> Self {
        Self { plan, folder: Arc::new(folder), run: run.clone() }
    }

    /// Clips `inputs` to `overlay`, both in `crs`.
    pub fn clip(&self, inputs: &InputSet, overlay: &Input, crs: Option<&Crs>) -> Result<FinishedClip> {
        if let Some((column, _)) = &self.plan.match_columns {
            schema::find(&inputs.schema, column).reading(&inputs.layers[0].name)?;
        }
        // An overlay in another CRS waits for the input's extent; any other loads meanwhile.
        let can_load = overlay.crs.as_ref().zip(crs).is_none_or(|(a, b)| a.same_as(b));
        let (record, loaded) = std::thread::scope(|scope| {
            let loading =
                can_load.then(|| scope.spawn(|| self.run.on_this_thread(|| self.load_overlay(overlay, None))));
            let record = self.step_inputs(inputs, crs);
            (record, loading.and_then(|loading| loading.join().ok()))
        });
        let record = record?;
        let indexed = loaded.unwrap_or_else(|| self.load_overlay(overlay, Some(&record)))?;
        let (assigned, schedule) = self.assign(&record, overlay, &indexed, |shards| self.schedule(shards))?;
        schedule.finish()?;
        Ok(self.finished(record, assigned, indexed))
    }

    /// Reads and prepares the inputs, into the work folder.
    pub fn step_inputs(&self, inputs: &InputSet, crs: Option<&Crs>) -> Result<InputsRecord> {
        let folder = &self.folder;
        let read = ReadSet::of(&inputs.layers);
        let stamp = Stamp::new(&self.plan.input_options, &read.files);
        // Another version's folder is refused, not emptied.
        folder.manifest()?;
        folder.record(None, None)?;
        let log = IssueLog::new(crs, &self.run);
        log.keep_in(&folder.file(INPUTS_ISSUES))?;
        let rows = features::store(inputs, crs, folder, &log, &self.run)?;
        log.flush()?;
        let extent = log.extent();
        let record = InputsRecord {
            stamp,
            summary: self.run.report.summary(),
            names: inputs.layers.iter().map(|layer| layer.name.clone()).collect(),
            read,
            crs: crs.map(Crs::definition),
            kind: inputs.kind(),
            extent: (!extent.is_empty()).then(|| extent.sides()),
            rows,
        };
        folder.record(Some(&record), None)?;
        Ok(record)
    }

    /// Takes up the work of the `inputs` step.
    pub fn resume_inputs(&self) -> Result<InputsRecord> {
        let record = self.folder.manifest()?.inputs.ok_or_else(|| self.folder.lacks("inputs"))?;
        record.stamp.check(&self.plan.input_options, "inputs")?;
        *self.run.report.edit() = record.summary.clone();
        Ok(record)
    }

    /// Chooses overlay features, and writes the shards.
    pub fn step_assign(&self, inputs: &InputsRecord, overlay: &Input) -> Result<()> {
        let indexed = self.load_overlay(overlay, Some(inputs))?;
        self.assign(inputs, overlay, &indexed, |_| Ok(())).map(drop)
    }

    /// Takes up the work of the `assign` step.
    pub fn resume_assign(&self) -> Result<AssignRecord> {
        let record = self.folder.manifest()?.assign.ok_or_else(|| self.folder.lacks("assign"))?;
        record.stamp.check(&self.assign_options(), "assign")?;
        *self.run.report.edit() = record.summary.clone();
        Ok(record)
    }

    /// Clips the shards that have no result yet.
    pub fn step_clip(&self, assigned: &AssignRecord) -> Result<()> {
        self.schedule(&assigned.shards)?.finish()
    }

    /// Takes up the work of the `clip` step.
    pub fn resume_clip(&self, inputs: InputsRecord, assigned: AssignRecord, overlay: &Input) -> Result<FinishedClip> {
        if assigned.shards.iter().any(|shard| !self.folder.result(&shard.name).exists()) {
            return Err(self.folder.lacks("clip"));
        }
        let indexed = self.load_overlay(overlay, Some(&inputs))?;
        Ok(self.finished(inputs, assigned, indexed))
    }

    /// The columns of the features in the work folder.
    pub fn input_schema(&self) -> Result<SchemaRef> {
        features::stored_schema(&self.folder)
    }

    pub fn kept_folder(&self) -> Option<String> {
        self.folder.is_kept().then(|| self.folder.path.display().to_string())
    }

    fn finished(&self, inputs: InputsRecord, assigned: AssignRecord, overlay: Arc<IndexedLayer>) -> FinishedClip {
        self.reach_round(&overlay, &inputs);
        FinishedClip {
            inputs,
            overlay,
            assigned,
            was_given: self.plan.given.is_some(),
            was_kept_whole: self.plan.keeps_whole,
            filling: Filling::default(),
            folder: self.folder.clone(),
            run: self.run.clone(),
        }
    }

    /// Overlay features that are given were chosen where they are.
    fn reach_round(&self, overlay: &IndexedLayer, inputs: &InputsRecord) {
        if self.plan.given.is_none() {
            overlay.reach_round_to(&inputs.extent());
        }
    }

    fn assign_options(&self) -> String {
        let ClipPlan { overlay_options, assign, match_columns, isolate, keeps_whole, .. } = &self.plan;
        format!("{overlay_options} {assign:?} {match_columns:?} {isolate} {keeps_whole}")
    }

    /// With `inputs`, an overlay in another CRS is brought into theirs.
    fn load_overlay(&self, overlay: &Input, inputs: Option<&InputsRecord>) -> Result<Arc<IndexedLayer>> {
        let import = match inputs {
            Some(inputs) => {
                Import::new(overlay, inputs.crs()?.as_ref(), || Ok(Some(inputs.extent())), &self.run.report)?
            }
            None => None,
        };
        let indexed = IndexedLayer::load(overlay, Role::Overlay, import, &self.run)?;
        if indexed.len() > 0 || !self.plan.allows_empty_overlay {
            indexed.refuse_if_useless()?;
        }
        Ok(indexed)
    }

    fn schedule(&self, shards: &[Shard]) -> Result<Schedule<'_>> {
        Schedule::new(&self.plan.worker, &self.folder, shards, &self.run)
    }

    /// `meanwhile` is called once the shards are known, and before they are written.
    fn assign<T>(
        &self,
        inputs: &InputsRecord,
        overlay: &Input,
        indexed: &Arc<IndexedLayer>,
        meanwhile: impl FnOnce(&[Shard]) -> Result<T>,
    ) -> Result<(AssignRecord, T)> {
        let Self { plan, folder, run } = self;
        self.reach_round(indexed, inputs);
        let crs = inputs.crs()?;
        let log = IssueLog::new(crs.as_ref(), run);
        let matching = match &plan.match_columns {
            Some(columns) => Some(Matching::new(columns, &*self.input_schema()?, &inputs.names[0], indexed)?),
            None => None,
        };
        let geodesic = if plan.assign == Assign::Many { Geodesic::new(crs.as_ref()) } else { None };
        let assigner = Assigner {
            mode: plan.assign,
            keeps_whole: plan.keeps_whole,
            chooser: Chooser { overlay: indexed.clone(), matching, geodesic },
            clearings: plan.given.is_none().then(|| Clearings::new(indexed, &inputs.extent(), inputs.rows)).flatten(),
            given: plan.given.clone(),
            names: inputs.names(),
            log: log.clone(),
            rows: inputs.rows,
        };
        folder.record(Some(inputs), None)?;
        log.keep_in(&folder.file(ASSIGN_ISSUES))?;
        let jobs = assigner.run(folder, run)?;
        let shards = jobs.pack(indexed, plan.isolate)?;
        let started = meanwhile(&shards)?;
        jobs.write(&shards, indexed, run)?;
        log.flush()?;
        let stamp = Stamp::new(&self.assign_options(), &overlay.files);
        let record = AssignRecord { stamp, summary: run.report.summary(), mode: plan.assign, shards };
        folder.record(Some(inputs), Some(&record))?;
        Ok((record, started))
    }
}

impl FinishedClip {
    /// Call it once the pieces have been read.
    pub fn warn_of_bare_land(&self) -> Result<()> {
        self.filling.warn_of_bare_land(&self.overlay, &self.run.report)
    }

    /// The pieces in input order, mended with the help of any `original`. Their added columns are the overlay's
    /// `carried` ones. `log` gets the issues of every stage.
    pub fn pieces<S: Sink>(
        &self,
        original: Original,
        carried: Vec<usize>,
        sink: Arc<S>,
        log: &IssueLog,
    ) -> Result<Stream<S::Output>> {
        let Self { inputs, overlay, assigned, folder, run, .. } = self;
        log.resume([INPUTS_ISSUES, ASSIGN_ISSUES].map(|name| folder.file(name)), inputs.extent())?;
        let mut mends = None;
        if assigned.mode.fits() && !self.was_kept_whole {
            let crs = inputs.crs()?;
            let mender = Mender { overlay, original, crs: crs.as_ref(), names: inputs.names(), log, run };
            mends =
                Some(mender.decide(|| clipped::read(folder, &assigned.shards, Columns::GeometryOnly), inputs.rows)?);
        }
        let assembler = Assembler {
            sink,
            log: log.clone(),
            overlay: overlay.clone(),
            carried: Carried::new(overlay.attributes.project(&carried).or_fail()?),
            mends,
            reports_empty: assigned.mode.fits() && !self.was_given,
            filling: self.filling.clone(),
            names: inputs.names(),
            max_bytes: run.share_bytes() / 4,
        };
        let advance = run.stage("outputs", Some(inputs.rows));
        let clipped = clipped::read(folder, &assigned.shards, Columns::All)?;
        Ok(log.recording(ordered::ordered(run, 2, clipped, move |clipped, emit| {
            advance(clipped.features.fids.len() as u64);
            assembler.assemble(clipped, emit)
        })))
    }
}
