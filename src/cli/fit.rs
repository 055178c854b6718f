//! `ogrcut match` and `ogrcut mosaic`.

use crate::Command;
use clap::{Args, ValueEnum};

use super::common;
use super::coverage::{CoverageArgs, distance_or_all};
use super::host::Host;
use super::job::Job;
use super::overlay_layer::OverlayArgs;
use crate::{Choosing, Distance, Error, FitOptions, Merge, Prefer};

const MATCH_EXAMPLES: &str = "Examples:
  Fit districts to a national outline, and draw what changed:
    ogrcut match districts.gpkg country.gpkg fitted.gpkg --preview fitted.png
  Fit wards into the districts of another source, with each district's code:
    ogrcut match wards.gpkg districts.gpkg fitted.gpkg --carry-column code";

const MOSAIC_EXAMPLES: &str = "Examples:
  Extend once, and then fit to each new outline:
    ogrcut extend districts.gpkg extended.gpkg
    ogrcut mosaic extended.gpkg country.gpkg fitted.gpkg --original districts.gpkg";

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// The one that it overlaps most, among those that the file is mostly in or covers by half
    Auto,
    /// The one overlay feature that most of the file's features overlap
    One,
    /// The overlay feature that it overlaps most
    Largest,
    /// The same as largest
    Many,
}

#[derive(Clone, Copy)]
struct MaxDistance(Option<Distance>);

fn max_distance(text: &str) -> Result<MaxDistance, Error> {
    (!text.eq_ignore_ascii_case("auto")).then(|| distance_or_all(text)).transpose().map(MaxDistance)
}

#[derive(Clone, Copy, ValueEnum)]
enum PreferArg {
    Input,
    Overlay,
}

#[derive(Args)]
#[command(next_help_heading = "Merging")]
struct MergeArgs {
    /// Copy every overlay column, and keep the features of either layer that have no partner
    #[arg(long)]
    merge: bool,
    /// Copy only these overlay columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "merge")]
    overlay_include: Vec<String>,
    /// Leave out these overlay columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "merge")]
    overlay_exclude: Vec<String>,
    /// Keep only these input columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "merge")]
    input_include: Vec<String>,
    /// Leave out these input columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "merge")]
    input_exclude: Vec<String>,
    /// Whose column stays, where both layers have one of a name
    #[arg(long, value_name = "LAYER", ignore_case = true, requires = "merge")]
    prefer: Option<PreferArg>,
}

impl MergeArgs {
    fn options(&self) -> Merge {
        Merge {
            overlay_include: self.overlay_include.clone(),
            overlay_exclude: self.overlay_exclude.clone(),
            input_include: self.input_include.clone(),
            input_exclude: self.input_exclude.clone(),
            prefer: self.prefer.map(|prefer| match prefer {
                PreferArg::Input => Prefer::Input,
                PreferArg::Overlay => Prefer::Overlay,
            }),
        }
    }
}

#[derive(Args)]
struct FitArgs {
    /// The overlay feature that each feature is fitted into [default: auto for match, one for mosaic]
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Fitting")]
    assign: Option<Mode>,
    /// Leave out a feature that has no place in an overlay feature, which otherwise stays as it came
    #[arg(long, help_heading = "Fitting")]
    drop_unassigned: bool,
    /// Give each overlay feature a shard and a process of its own
    #[arg(long, help_heading = "Fitting")]
    isolate: bool,
    #[command(flatten)]
    overlay_flags: OverlayArgs,
    #[command(flatten)]
    merging: MergeArgs,
    #[command(flatten)]
    coverage: CoverageArgs,
}

impl FitArgs {
    fn options(&self, host: &Host, overlay: &str) -> Result<FitOptions, Error> {
        let (worker, worker_arguments) = host.worker()?;
        let mut options = FitOptions::new(self.overlay_flags.layer.source(host, overlay), worker);
        options.worker_arguments = worker_arguments;
        options.assign = self.assign.map(|mode| match mode {
            Mode::Auto => Choosing::Auto,
            Mode::One => Choosing::One,
            Mode::Largest | Mode::Many => Choosing::Many,
        });
        options.match_columns = self.overlay_flags.match_columns();
        options.carry_columns = self.overlay_flags.carry_column.clone();
        options.merge = self.merging.merge.then(|| self.merging.options());
        options.rules = self.coverage.rules(host);
        options.drop_unassigned = self.drop_unassigned;
        options.measure = self.coverage.measure;
        options.isolate = self.isolate;
        options.keep_work_folder = self.coverage.run.reporting.debug;
        Ok(options)
    }
}

#[derive(Args)]
#[command(after_help = MATCH_EXAMPLES)]
pub struct MatchArgs {
    /// The polygons to fit: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// The polygons to fill
    overlay: String,
    /// Where to write [default: the input's name with _matched]
    output: Option<String>,
    /// How much nearer another feature an added point may be [default: 11 m, or a thousandth of the layer]
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Fitting")]
    precision: Option<Distance>,
    /// A part of the overlay that is farther than this from its features stays bare: a distance, `all`, or `auto`, which is
    /// a tenth of their box and refuses to treble them
    #[arg(long, value_name = "DISTANCE", default_value = "auto", value_parser = max_distance, allow_hyphen_values = true, help_heading = "Fitting")]
    max_distance: MaxDistance,
    #[command(flatten)]
    fitting: FitArgs,
}

impl MatchArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let (inputs, output) = self.fitting.coverage.datasets(host, &self.input, self.output.as_deref(), "_matched")?;
        let mut options = self.fitting.options(host, &self.overlay)?;
        options.precision = self.precision;
        options.max_distance = self.max_distance.0;
        Ok(Job::planned(
            self.fitting.coverage.run,
            self.fitting.coverage.reading.all_layers,
            inputs,
            output,
            Command::Match(options),
        ))
    }
}

#[derive(Args)]
#[command(after_help = MOSAIC_EXAMPLES)]
pub struct MosaicArgs {
    /// Polygons that `ogrcut extend` has grown: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// The polygons to clip to
    overlay: String,
    /// Where to write [default: the input's name with _mosaicked]
    output: Option<String>,
    /// The input before it was extended, which lets small detached pieces merge into a neighbour; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Fitting")]
    original: Vec<String>,
    /// The original's layer, if it has several
    #[arg(long, value_name = "NAME", requires = "original", help_heading = "Fitting")]
    original_layer: Option<String>,
    #[command(flatten)]
    fitting: FitArgs,
}

impl MosaicArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let (inputs, output) =
            self.fitting.coverage.datasets(host, &self.input, self.output.as_deref(), "_mosaicked")?;
        let mut options = self.fitting.options(host, &self.overlay)?;
        let originals = self.original.iter();
        options.originals =
            originals.map(|name| common::layer(host, name, &self.original_layer, &None, &None, &None)).collect();
        Ok(Job::planned(
            self.fitting.coverage.run,
            self.fitting.coverage.reading.all_layers,
            inputs,
            output,
            Command::Mosaic(options),
        ))
    }
}
