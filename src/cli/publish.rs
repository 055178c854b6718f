//! `ogrcut dissolve`, `simplify`, `borders` and `labels`.

use crate::Area;
use crate::Command;
use clap::Args;

use super::common::{InputArgs, OutputArgs, PartArg, RunArgs};
use super::host::Host;
use super::job::Job;
use super::words;
use crate::{BordersOptions, Detail, DissolveOptions, Distance, Error, LabelsOptions, SimplifyOptions};

/// What the commands share that read a whole layer.
#[derive(Args)]
pub(super) struct LayerArgs {
    /// A further input for the same output; repeatable
    #[arg(long = "input", value_name = "FILE", help_heading = "Input")]
    more_inputs: Vec<String>,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    /// Add length_m or area_m2, on the ellipsoid
    #[arg(long, help_heading = "Output")]
    pub measure: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl LayerArgs {
    /// The output's default name ends in `suffix`.
    pub fn job(
        self,
        host: &Host,
        (input, output, suffix): (String, Option<String>, &str),
        command: Command,
    ) -> Result<Job, Error> {
        let inputs =
            [&input].into_iter().chain(&self.more_inputs).map(|name| self.reading.source(host, name)).collect();
        let output = self.writing.destination(host, output.as_deref(), &input, suffix, false)?;
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, command))
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  Districts from wards, with their people:
    ogrcut dissolve wards.gpkg districts.gpkg --group-by district --sum people
  The outline of all:
    ogrcut dissolve wards.gpkg country.gpkg")]
pub struct DissolveArgs {
    /// The features: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _dissolved]
    output: Option<String>,
    /// Give a row for each value of these columns [default: one row for all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Groups")]
    group_by: Vec<String>,
    /// Add up these columns, as for a population
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Groups")]
    sum: Vec<String>,
    /// Average these columns by size, as for a rate
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Groups")]
    mean: Vec<String>,
    #[command(flatten)]
    layer_flags: LayerArgs,
}

impl DissolveArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let measure = self.layer_flags.measure;
        let options = DissolveOptions { group_by: self.group_by, sums: self.sum, means: self.mean, measure };
        self.layer_flags.job(host, (self.input, self.output, "_dissolved"), Command::Dissolve(options))
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  Move no border by more than 100 metres:
    ogrcut simplify wards.gpkg light.gpkg --tolerance 100m
  A small file for a web map:
    ogrcut simplify wards.gpkg wards.topojson --keep 10% --round 0.0001")]
pub struct SimplifyArgs {
    /// The polygons or lines: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _simplified]
    output: Option<String>,
    /// No point of an old border ends up farther than this from the new, such as 100m
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Detail")]
    tolerance: Option<Distance>,
    /// Keep about this share of the vertices, such as 10%
    #[arg(long, value_name = "SHARE", value_parser = words::share, conflicts_with = "tolerance", help_heading = "Detail")]
    keep: Option<f64>,
    /// Put coordinates on multiples of this step, such as 0.0001
    #[arg(long, value_name = "STEP", allow_hyphen_values = true, help_heading = "Detail")]
    round: Option<Distance>,
    /// Leave out smaller islands and holes, such as 5ha; a feature keeps its largest part
    #[arg(long, value_name = "AREA", allow_hyphen_values = true, help_heading = "Detail")]
    min_area: Option<Area>,
    /// Stitch the polygons first, and close gaps up to this wide, such as 1m
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Detail")]
    gap_width: Option<Distance>,
    #[command(flatten)]
    layer_flags: LayerArgs,
}

impl SimplifyArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let detail = self.tolerance.map(Detail::Tolerance).or(self.keep.map(Detail::Keep));
        let options = SimplifyOptions {
            detail,
            round: self.round,
            min_area: self.min_area,
            gap_width: self.gap_width,
            measure: self.layer_flags.measure,
        };
        self.layer_flags.job(host, (self.input, self.output, "_simplified"), Command::Simplify(options))
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  Lines to draw by level, with the name on each side:
    ogrcut borders wards.gpkg lines.gpkg --levels region,district --fields name")]
pub struct BordersArgs {
    /// The polygons: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _borders]
    output: Option<String>,
    /// Columns from the highest level down; a border's level is the first in which its two sides differ
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Borders")]
    levels: Vec<String>,
    /// Close gaps up to this wide first, such as 1m, so that their sides are one border
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Borders")]
    gap_width: Option<Distance>,
    #[command(flatten)]
    layer_flags: LayerArgs,
}

impl BordersArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let options =
            BordersOptions { levels: self.levels, gap_width: self.gap_width, measure: self.layer_flags.measure };
        self.layer_flags.job(host, (self.input, self.output, "_borders"), Command::Borders(options))
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  A point well inside each ward:
    ogrcut labels wards.gpkg names.gpkg --fields name")]
pub struct LabelsArgs {
    /// The polygons or lines: a file, URL, PG: connection, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _labels]
    output: Option<String>,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    part_flag: PartArg,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl LabelsArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let options = LabelsOptions { part: self.part_flag.part };
        let output =
            self.writing.destination(host, self.output.as_deref(), &self.input, "_labels", options.part.is_some())?;
        let inputs = vec![self.reading.source(host, &self.input)];
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Labels(options)))
    }
}
