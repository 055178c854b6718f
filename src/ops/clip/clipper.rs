//! The stages of a clip by workers, which hand on their work through a folder. They run together, or one at a time.

use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::assign::distribute;
use super::features::{self, Columns};
use super::folder::{ASSIGN_ISSUES, AssignRecord, INPUTS_ISSUES, Stamp};
use super::mend::Mender;
use super::outputs::Gatherer;
use super::schedule::Schedule;
use super::{Assembler, Assign, Executor, InputsRecord, Original, Planner, Settled, clipped};
use crate::crs::Crs;
use crate::crs::Geodesy;
use crate::error::{Result, Stream};
use crate::io::input::{Input, ReadSet};
use crate::io::table::rows::Rows;
use crate::issues::IssueLog;
use crate::layer::{InputSet, Pipeline};

pub struct Clipper {
    pub executor: Executor,
    /// Text that changes whenever the input would be read differently, and the same for the overlay and how it is
    /// assigned. A later step compares them with those that earlier steps had.
    pub input_options: String,
    pub assign_options: String,
}

impl Clipper {
    /// Reads and prepares the inputs, into the work folder.
    pub fn step_inputs(&self, inputs: &InputSet, crs: Option<&Crs>) -> Result<InputsRecord> {
        let Executor { folder, run, .. } = &self.executor;
        let read = ReadSet::of(&inputs.layers);
        let stamp = Stamp::new(&self.input_options, &read.files);
        // Another version's folder is refused, not emptied.
        folder.manifest()?;
        folder.record(None, None)?;
        let log = IssueLog::new(crs, run);
        log.keep_in(&folder.file(INPUTS_ISSUES))?;
        let rows = features::store(inputs, crs, folder, &log, run)?;
        log.flush()?;
        let extent = log.extent();
        let record = InputsRecord {
            stamp,
            summary: run.report.summary(),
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
        let Executor { folder, run, .. } = &self.executor;
        let record = folder.manifest()?.inputs.ok_or_else(|| folder.lacks("inputs"))?;
        record.stamp.check(&self.input_options, "inputs")?;
        *run.report.edit() = record.summary.clone();
        Ok(record)
    }

    /// Chooses overlay features and writes the shards; with `clips`, it goes on to clip them. A vote that `is_implied` stops
    /// at a feature that lies elsewhere.
    pub fn step_assign(
        &self,
        inputs: &InputsRecord,
        overlay: &Input,
        mut planner: Planner,
        is_implied: bool,
        clips: bool,
    ) -> Result<AssignRecord> {
        let Executor { folder, run, .. } = &self.executor;
        let columns = if planner.chooser.matching.is_some() { Columns::All } else { Columns::GeometryOnly };
        let features = || features::read(folder, inputs, columns);
        if planner.mode == Assign::One {
            planner.settled = Settled::Votes(planner.chooser.vote(&features, inputs.names.len(), run)?, is_implied);
        }
        let planner = Arc::new(planner);
        let log = IssueLog::new(inputs.crs()?.as_ref(), run);
        folder.record(Some(inputs), None)?;
        log.keep_in(&folder.file(ASSIGN_ISSUES))?;
        let jobs = distribute(&planner, features()?, inputs.extent(), folder, &log, run)?;
        let shards = jobs.pack(&planner.chooser.overlay, self.executor.isolate, planner.mode)?;
        // The workers load their libraries while the shards are written.
        let schedule = clips.then(|| self.executor.schedule(&shards)).transpose()?;
        jobs.write(&shards, &planner.chooser.overlay, run)?;
        log.add(planner.chooser.overlay.issues())?;
        log.flush()?;
        let stamp = Stamp::new(&self.assign_options, &overlay.files);
        let record = AssignRecord { stamp, summary: run.report.summary(), mode: planner.mode, shards };
        folder.record(Some(inputs), Some(&record))?;
        schedule.map_or(Ok(()), Schedule::finish)?;
        Ok(record)
    }

    /// Takes up the work of the `assign` step.
    pub fn resume_assign(&self) -> Result<AssignRecord> {
        let Executor { folder, run, .. } = &self.executor;
        let record = folder.manifest()?.assign.ok_or_else(|| folder.lacks("assign"))?;
        record.stamp.check(&self.assign_options, "assign")?;
        *run.report.edit() = record.summary.clone();
        Ok(record)
    }

    /// Clips the shards that have no result yet.
    pub fn step_clip(&self, assigned: &AssignRecord) -> Result<()> {
        self.executor.schedule(&assigned.shards)?.finish()
    }

    /// Fails unless the `clip` step is done.
    pub fn resume_clip(&self, assigned: &AssignRecord) -> Result<()> {
        let folder = &self.executor.folder;
        if assigned.shards.iter().all(|shard| folder.result(&shard.name).exists()) {
            Ok(())
        } else {
            Err(folder.lacks("clip"))
        }
    }

    /// The columns of the features in the work folder.
    pub fn input_schema(&self) -> Result<SchemaRef> {
        features::stored_schema(&self.executor.folder)
    }

    /// The rows in input order. They are mended if there is an `original` to go by, which may be no layers at all.
    /// The pipeline's log gets the issues of every stage.
    pub fn rows(
        &self,
        inputs: &InputsRecord,
        assigned: &AssignRecord,
        assembler: Assembler,
        original: Option<Original>,
        pipeline: &Pipeline,
    ) -> Result<Stream<Rows>> {
        let (folder, Pipeline { log, run, .. }) = (&self.executor.folder, pipeline);
        log.resume([INPUTS_ISSUES, ASSIGN_ISSUES].map(|name| folder.file(name)), inputs.extent())?;
        let clipped = |columns| clipped::read(folder, &assigned.shards, features::read(folder, inputs, columns)?);
        let crs = inputs.crs()?;
        let mends = original.map(|original| {
            let (overlay, extent, names) = (&assembler.overlay, inputs.extent(), inputs.names());
            // The rule for detached parts is topo-tools', to the letter.
            Mender { overlay, extent, original, crs: crs.as_ref(), geodesy: Geodesy::PLANE, names, log, run }
                .decide(|| clipped(Columns::GeometryOnly), inputs.rows)
        });
        let gatherer = Arc::new(Gatherer { mends: mends.transpose()?, assembler, waiting: Default::default() });
        Ok(pipeline.rows(gatherer.clone(), gatherer.features(clipped(Columns::All)?, inputs.rows)))
    }
}
