//! `ogrcut buffer` and `ogrcut convert`.

use clap::{ArgGroup, Args, ValueEnum};

use super::common::{InputArgs, OutputArgs, PartArg, RunArgs};
use super::host::Host;
use super::job::Job;
use crate::{BufferOptions, Cap, Command, ConvertOptions, DissolveOptions, Distance, Error};

/// What the commands share that take several inputs, feature by feature.
#[derive(Args)]
struct StreamArgs {
    /// A further input for the same output; repeatable
    #[arg(long = "input", value_name = "FILE", help_heading = "Input")]
    more_inputs: Vec<String>,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    part_flag: PartArg,
    #[command(flatten)]
    writing: OutputArgs,
    /// Add length_m or area_m2, on the ellipsoid
    #[arg(long, help_heading = "Output")]
    measure: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl StreamArgs {
    /// The output's default name ends in `suffix`.
    fn job(
        self,
        host: &Host,
        input: &String,
        output: Option<&str>,
        suffix: &str,
        command: Command,
    ) -> Result<Job, Error> {
        let inputs = [input].into_iter().chain(&self.more_inputs).map(|name| self.reading.source(host, name)).collect();
        let output = self.writing.destination(host, output, input, suffix, self.part_flag.part.is_some())?;
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, command))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum CapArg {
    /// In a half circle
    Round,
    /// Square, at the end of the line
    Flat,
}

#[derive(Args)]
#[command(group = ArgGroup::new("width").required(true).args(["distance", "distance_column"]), after_help = "Examples:
  The land within 500 metres of each river:
    ogrcut buffer rivers.gpkg banks.gpkg --distance 500m
  Three rings around all the schools together:
    ogrcut buffer schools.gpkg rings.gpkg --distance 500m,1km,2km --merge")]
pub struct BufferArgs {
    /// The points, lines or polygons: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _buffered]
    output: Option<String>,
    /// How far, such as 500m; a negative one shrinks polygons, and several give a row for each ring
    #[arg(long, value_name = "DISTANCES", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Buffer")]
    distance: Vec<Distance>,
    /// Take each feature's distance, in metres, from this column
    #[arg(long, value_name = "NAME", help_heading = "Buffer")]
    distance_column: Option<String>,
    /// How lines end
    #[arg(long, default_value = "round", ignore_case = true, help_heading = "Buffer")]
    cap: CapArg,
    /// Unite the buffers, as dissolve does
    #[arg(long, help_heading = "Merging")]
    merge: bool,
    /// Give a row for each value of these columns [default: one row for all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "merge", help_heading = "Merging")]
    group_by: Vec<String>,
    /// Add up these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "merge", help_heading = "Merging")]
    sum: Vec<String>,
    /// Average these columns, by the size of each buffer
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "merge", help_heading = "Merging")]
    mean: Vec<String>,
    #[command(flatten)]
    stream_flags: StreamArgs,
}

impl BufferArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let options = BufferOptions {
            distances: self.distance,
            distance_column: self.distance_column,
            cap: match self.cap {
                CapArg::Round => Cap::Round,
                CapArg::Flat => Cap::Flat,
            },
            merge: self.merge.then_some(DissolveOptions {
                group_by: self.group_by,
                sums: self.sum,
                means: self.mean,
                measure: false,
            }),
            measure: self.stream_flags.measure,
            part: self.stream_flags.part_flag.part,
        };
        self.stream_flags.job(host, &self.input, self.output.as_deref(), "_buffered", Command::Buffer(options))
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  Another format, in another CRS:
    ogrcut convert roads.shp roads.parquet --output-crs EPSG:4326
  Some rows and columns of several files, as one layer:
    ogrcut convert 'roads_*.shp' main.gpkg --where \"class = 'primary'\" --fields name")]
pub struct ConvertArgs {
    /// The features: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _converted]
    output: Option<String>,
    #[command(flatten)]
    stream_flags: StreamArgs,
}

impl ConvertArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let options = ConvertOptions { measure: self.stream_flags.measure, part: self.stream_flags.part_flag.part };
        self.stream_flags.job(host, &self.input, self.output.as_deref(), "_converted", Command::Convert(options))
    }
}
