//! `ogrcut clip` and `ogrcut worker`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::common::{self, InputArgs, MeasureArgs, OutputArgs, RunArgs};
use super::host::Host;
use super::job::{Done, Job};
use super::overlay_layer::OverlayArgs;
use crate::{Assign, ClipOptions, Error, Step};

const EXAMPLES: &str = "Examples:
  Fit extended units to their country, and mend the slivers that the coast detaches:
    ogrcut clip extended.gpkg countries.gpkg fitted.gpkg --original units.gpkg
  Keep what lies in a mask, as ogr2ogr -clipsrc does:
    ogrcut clip roads.shp mask.geojson inside.parquet --assign union
  A row for each building and district, with the district's name:
    ogrcut clip buildings.parquet districts.gpkg out.parquet --assign all --carry-column district";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// The one overlay feature that most of the file's features overlap
    One,
    /// The overlay feature that it overlaps most
    Many,
    /// Every overlay feature that it overlaps, a row for each
    All,
    /// The overlay as a whole
    Union,
}

#[derive(Clone, Copy, ValueEnum)]
enum StepArg {
    Inputs,
    Assign,
    Clip,
    Outputs,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ClipArgs {
    /// The features to clip: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// The polygons to clip to
    overlay: String,
    /// Where to write [default: the input's name with _clipped]
    output: Option<String>,

    /// What each feature is clipped to [default: one]
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Clipping")]
    assign: Option<Mode>,
    /// Keep what lies outside the overlay; implies --assign union
    #[arg(long, help_heading = "Clipping")]
    erase: bool,
    /// The input before it was extended; lets small detached pieces merge into a neighbour
    #[arg(long, value_name = "FILE", help_heading = "Clipping")]
    original: Option<String>,
    /// The original's layer, if it has several
    #[arg(long, value_name = "NAME", requires = "original", help_heading = "Clipping")]
    original_layer: Option<String>,
    #[command(flatten)]
    overlay_flags: OverlayArgs,

    /// A further input for the same output; repeatable
    #[arg(long = "input", value_name = "FILE", help_heading = "Input")]
    more_inputs: Vec<String>,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    measures: MeasureArgs,

    /// Run one stage alone; needs --tmp-dir
    #[arg(long, value_name = "STAGE", requires = "tmp_dir", help_heading = "Stages")]
    step: Option<StepArg>,
    /// Labels the work folder [default: the input's name]
    #[arg(long, help_heading = "Stages")]
    name: Option<String>,
    /// Give each overlay feature a shard and a process of its own
    #[arg(long, help_heading = "Stages")]
    isolate: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl ClipArgs {
    fn options(&self, host: &Host) -> Result<ClipOptions, Error> {
        let (worker, worker_arguments) = host.worker()?;
        let mut options = ClipOptions::new(self.overlay_flags.layer.source(host, &self.overlay), worker);
        options.worker_arguments = worker_arguments;
        options.assign = match (self.assign, self.erase) {
            (None | Some(Mode::Union), true) => Assign::Erase,
            (_, true) => {
                return Err(Error::Usage(
                    "--erase removes the overlay as a whole, so it goes only with --assign union".into(),
                ));
            }
            (None | Some(Mode::One), _) => Assign::One,
            (Some(Mode::Many), _) => Assign::Many,
            (Some(Mode::All), _) => Assign::All,
            (Some(Mode::Union), _) => Assign::Union,
        };
        options.original = self
            .original
            .as_ref()
            .map(|dataset| common::layer(host, dataset, &self.original_layer, &None, &None, &None));
        options.match_columns = self.overlay_flags.match_columns();
        options.carry_columns = self.overlay_flags.carry_column.clone();
        options.measures = self.measures.measures();
        options.step = self.step.map(|step| match step {
            StepArg::Inputs => Step::Inputs,
            StepArg::Assign => Step::Assign,
            StepArg::Clip => Step::Clip,
            StepArg::Outputs => Step::Outputs,
        });
        options.isolate = self.isolate;
        options.name = self.name.clone();
        options.keep_work_folder = self.run.reporting.debug;
        Ok(options)
    }

    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let inputs: Vec<_> = [&self.input]
            .into_iter()
            .chain(&self.more_inputs)
            .map(|dataset| self.reading.source(host, dataset))
            .collect();
        let output = self.writing.destination(host, self.output.as_deref(), &self.input, "_clipped", false)?;
        let options = self.options(host)?;
        Ok(Job::on_layers(self.run, inputs, output, move |inputs, output, settings| {
            crate::clip(inputs, output, &options, settings)
        }))
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  ogrcut worker work/ogrcut-units --list\n  ogrcut worker work/ogrcut-units 0001-fid-7"
)]
pub struct WorkerArgs {
    /// A work folder whose `clip --step assign` has run
    folder: PathBuf,
    /// The shards to clip; one that is done is passed over
    #[arg(required_unless_present = "list", value_name = "SHARD")]
    shards: Vec<String>,
    /// Print the names of the folder's shards
    #[arg(long, conflicts_with = "shards")]
    list: bool,

    #[command(flatten)]
    run: RunArgs,
}

impl WorkerArgs {
    pub fn job(self) -> Result<Job, Error> {
        Ok(Job::new(self.run, move |settings| {
            if self.list {
                return crate::shard_names(&self.folder).map(Done::Shards);
            }
            self.shards.iter().try_for_each(|shard| crate::clip_shard(&self.folder, shard, settings))?;
            Ok(Done::Shards(Vec::new()))
        }))
    }
}
