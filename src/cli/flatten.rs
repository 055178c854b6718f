//! `ogrcut flatten`.

use crate::Command;
use clap::Args;

use super::common::{InputArgs, MeasureArgs, OutputArgs, RunArgs};
use super::host::Host;
use super::job::Job;
use crate::{Distance, Error, FlattenOptions, Winner};

const EXAMPLES: &str = "Examples:
  Count how many ranges cover each piece of land:
    ogrcut flatten ranges.gpkg richness.gpkg --keep first
  Give land that several reserves protect to the oldest, and measure it:
    ogrcut flatten reserves.gpkg protected.gpkg --keep min:year --measure";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct FlattenArgs {
    /// The polygons: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _flattened]
    output: Option<String>,

    /// Give each piece one row: first, last, min:COLUMN or max:COLUMN [default: one for each feature that covers it]
    #[arg(long, value_name = "RULE", help_heading = "Flattening")]
    keep: Option<Winner>,
    /// Borders this near each other become one, such as 5m [default: only what differs by rounding]
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Flattening")]
    snap: Option<Distance>,

    /// A further input for the same output; repeatable
    #[arg(long = "input", value_name = "FILE", help_heading = "Input")]
    more_inputs: Vec<String>,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    measures: MeasureArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl FlattenArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let options = FlattenOptions { keep: self.keep, snap: self.snap, measures: self.measures.measures() };
        let inputs: Vec<_> =
            [&self.input].into_iter().chain(&self.more_inputs).map(|name| self.reading.source(host, name)).collect();
        let output = self.writing.destination(host, self.output.as_deref(), &self.input, "_flattened", false)?;
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Flatten(options)))
    }
}
