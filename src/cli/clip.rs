//! `ogrcut clip` and `ogrcut worker`.

use crate::Command;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::common::{self, InputArgs, MeasureArgs, OutputArgs, PartArg, RunArgs};
use super::host::Host;
use super::job::{Done, Job};
use super::overlay_layer::OverlayArgs;
use super::words;
use crate::flag::{ASSIGN_MASK, BBOX, BOX, ERASE};
use crate::{Assign, ClipOptions, Error, Source, Step};

const EXAMPLES: &str = "Examples:
  Keep what lies in a study area, as ogr2ogr -clipsrc does, for every layer:
    ogrcut clip project.gpkg area.geojson inside.gpkg --all-layers
  Keep what lies in a box:
    ogrcut clip roads.shp inside.parquet --box -70.5 43.5 -70 44
  Tag each building with its district's name, and cut none:
    ogrcut clip buildings.parquet districts.gpkg out.parquet --keep-whole --carry-column district
  A file of roads for each district:
    ogrcut clip roads.gpkg districts.gpkg 'roads_{district}.gpkg' --split-by district";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// The overlay as a whole: the ordinary clip
    Mask,
    /// The overlay feature that it overlaps most
    Largest,
    /// Every overlay feature that it overlaps, a row for each
    All,
    /// A vote: the one overlay feature that most of the file's features overlap
    One,
    /// The same as mask
    Union,
    /// The same as largest
    Many,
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
    /// The polygons to clip to, or one as WKT
    #[arg(required_unless_present_any = ["box", "bbox"])]
    overlay: Option<String>,
    /// Where to write [default: the input's name with _clipped]
    output: Option<String>,

    /// What each feature is clipped to [default: mask; all if an overlay column is carried or split by; largest with
    /// a match column, or with --keep-whole and a carried one; one with --original]
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Clipping")]
    assign: Option<Mode>,
    /// Clip to this box, in the input's CRS or --overlay-crs; OVERLAY is then left out
    #[arg(id = "box", long, value_name = "XMIN,YMIN,XMAX,YMAX", value_parser = words::sides, conflicts_with = "output", help_heading = "Clipping")]
    sides: Option<[f64; 4]>,
    /// Choose features and carry columns, but cut nothing
    #[arg(long, help_heading = "Clipping")]
    keep_whole: bool,
    /// Clip to the land within this distance of the overlay, such as 500m; it may be lines or points
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Clipping")]
    within: Option<crate::Distance>,
    /// Keep what lies outside the overlay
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
    part_flag: PartArg,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    measures: MeasureArgs,

    /// Run one stage alone; needs --tmp-dir
    #[arg(long, value_name = "STAGE", requires = "tmp_dir", conflicts_with = "all_layers", help_heading = "Stages")]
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
    /// Whether the last name is most likely meant as the output of a clip to `--bbox`.
    fn means_a_box(&self, host: &Host, name: &str) -> bool {
        let is_a_new_file = !crate::system::without_drive(name).contains([':', '('])
            && !name.starts_with("/vsi")
            && name != "-"
            && !Path::new(name).exists();
        self.reading.bbox.is_some() && self.output.is_none() && is_a_new_file && !host.tables.contains_key(name)
    }

    fn options(&self, host: &Host) -> Result<ClipOptions, Error> {
        let (worker, worker_arguments) = host.worker()?;
        let overlay = match self.sides {
            Some([xmin, ymin, xmax, ymax]) if xmin == xmax || ymin == ymax => {
                return Err(Error::usage(format!("{BOX} must have an area")));
            }
            Some(sides) => Source::of_box(sides).dataset,
            None => self.overlay.clone().filter(|name| !self.means_a_box(host, name)).ok_or_else(|| {
                Error::usage(format!(
                    "{BBOX} only chooses the features to read, and there is no OVERLAY; to clip to a box, use {BOX}"
                ))
            })?,
        };
        let mut options = ClipOptions::new(self.overlay_flags.layer.source(host, &overlay), worker);
        options.keep_whole = self.keep_whole;
        options.within = self.within;
        options.worker_arguments = worker_arguments;
        options.assign = match (self.assign, self.erase) {
            (None | Some(Mode::Mask | Mode::Union), true) => Assign::Erase,
            (_, true) => {
                return Err(Error::Usage(format!(
                    "{ERASE} removes the overlay as a whole, so it goes only with {ASSIGN_MASK}"
                )));
            }
            (None, _) => options.assign,
            (Some(Mode::One), _) => Assign::One,
            (Some(Mode::Largest | Mode::Many), _) => Assign::Many,
            (Some(Mode::All), _) => Assign::All,
            (Some(Mode::Mask | Mode::Union), _) => Assign::Union,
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
        let named = if self.sides.is_some() { &self.overlay } else { &self.output };
        let output =
            self.writing.destination(host, named.as_deref(), &self.input, "_clipped", self.part_flag.part.is_some())?;
        let options = ClipOptions { part: self.part_flag.part, ..self.options(host)? };
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Clip(options)))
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
