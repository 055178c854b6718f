//! `ogrcut stitch` and `ogrcut extend`, and the flags of every command that makes a coverage.

use crate::Command;
use clap::{Args, ValueEnum};

use super::common::{self, InputArgs, OutputArgs, RunArgs};
use super::host::Host;
use super::job::Job;
use super::words;
use crate::flag::STEP;
use crate::{
    Area, CoverageRules, Destination, Distance, Error, ExtendOptions, Nearness, OverlapRule, Source, StitchOptions,
};

const STITCH_EXAMPLES: &str = "Examples:
  Remove overlaps, and close gaps up to 50 metres wide:
    ogrcut stitch wards.gpkg clean.gpkg --gap-width 50m
  Only look, and exit with 3 if there is something to mend:
    ogrcut stitch wards.gpkg --check --issues-file defects.gpkg";

const EXTEND_EXAMPLES: &str = "Examples:
  Grow wards far out to sea, ready for any coastline:
    ogrcut extend wards.gpkg extended.gpkg
  Buffers of 2 km that never overlap:
    ogrcut extend parks.gpkg surroundings.gpkg --distance 2km";

#[derive(Clone, Copy, ValueEnum)]
enum Overlaps {
    /// An enclave keeps its land; other overlaps go by the longest border
    Auto,
    /// The feature with the longest border along it
    LongestBorder,
    /// The larger feature
    Largest,
    /// The smaller feature
    Smallest,
    /// The earlier row
    First,
}

#[derive(Clone, Copy, ValueEnum)]
enum NearnessArg {
    /// On the ellipsoid, across 180° and over the poles
    Ground,
    /// In the plane of the layer's coordinates
    Plane,
}

pub fn distance_or_all(text: &str) -> Result<Distance, Error> {
    if text.eq_ignore_ascii_case("all") { Ok(Distance::ALL) } else { text.parse() }
}

#[derive(Args)]
pub struct CoverageArgs {
    /// Borders this near each other become one [default: 1.1 mm, or 1e-8 degrees]
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Stitching")]
    snap: Option<Distance>,
    /// Who keeps land that several features claim
    #[arg(long, value_name = "RULE", default_value = "auto", ignore_case = true, help_heading = "Stitching")]
    overlaps: Overlaps,
    /// Close enclosed gaps up to this wide, such as 50m, or `all` [default: 1.1 mm, or 1e-8 degrees; in match, all holes of the input]
    #[arg(long, value_name = "DISTANCE", value_parser = distance_or_all, allow_hyphen_values = true, help_heading = "Stitching")]
    gap_width: Option<Distance>,
    /// Where it is measured which feature is nearest or largest, or has the longest border
    #[arg(long, value_name = "WHERE", default_value = "ground", ignore_case = true, help_heading = "Stitching")]
    nearness: NearnessArg,
    /// Add these features, whose shape does not change; the others give way to them
    #[arg(long, value_name = "FILE", help_heading = "Stitching")]
    fixed: Option<String>,
    /// The layer of --fixed, if it has several
    #[arg(long, value_name = "NAME", requires = "fixed", help_heading = "Stitching")]
    fixed_layer: Option<String>,

    /// A further input for the same output; repeatable
    #[arg(long = "input", value_name = "FILE", help_heading = "Input")]
    more_inputs: Vec<String>,
    #[command(flatten)]
    pub reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    /// Add area_m2, on the ellipsoid
    #[arg(long, help_heading = "Output")]
    pub measure: bool,
    #[command(flatten)]
    pub run: RunArgs,

    // topo-tools has these. They are taken only to be refused by name.
    #[arg(long, hide = true)]
    step: Option<String>,
    #[arg(long, hide = true)]
    fill_schema: bool,
    #[arg(long, hide = true)]
    name_field: Option<String>,
    #[arg(long, hide = true)]
    code_field: Option<String>,
    #[arg(long, hide = true)]
    depth_column: Option<String>,
}

impl CoverageArgs {
    pub fn rules(&self, host: &Host) -> CoverageRules {
        CoverageRules {
            snap: self.snap,
            gap_width: self.gap_width,
            fixed: self
                .fixed
                .as_ref()
                .map(|dataset| common::layer(host, dataset, &self.fixed_layer, &None, &None, &None)),
            nearness: match self.nearness {
                NearnessArg::Ground => Nearness::Ground,
                NearnessArg::Plane => Nearness::Plane,
            },
            overlaps: match self.overlaps {
                Overlaps::Auto => OverlapRule::Auto,
                Overlaps::LongestBorder => OverlapRule::LongestBorder,
                Overlaps::Largest => OverlapRule::Largest,
                Overlaps::Smallest => OverlapRule::Smallest,
                Overlaps::First => OverlapRule::First,
            },
        }
    }

    /// The inputs and the output, whose default name ends in `suffix`.
    pub fn datasets(
        &self,
        host: &Host,
        input: &str,
        output: Option<&str>,
        suffix: &str,
    ) -> Result<(Vec<Source>, Destination), Error> {
        self.refuse_foreign_flags()?;
        let names = [input].into_iter().chain(self.more_inputs.iter().map(String::as_str));
        Ok((
            names.map(|name| self.reading.source(host, name)).collect(),
            self.writing.destination(host, output, input, suffix, false)?,
        ))
    }

    fn refuse_foreign_flags(&self) -> Result<(), Error> {
        let schema_flags = [
            ("--fill-schema", self.fill_schema),
            ("--name-field", self.name_field.is_some()),
            ("--code-field", self.code_field.is_some()),
            ("--depth-column", self.depth_column.is_some()),
        ];
        if let Some((flag, _)) = schema_flags.into_iter().find(|(_, is_given)| *is_given) {
            return Err(Error::Usage(format!(
                "{flag} is topo-tools' flag, and ogrcut fills in no attributes; run topo-tools schema-fill on the result"
            )));
        }
        match self.step {
            Some(_) => Err(Error::Usage(format!(
                "{STEP} is topo-tools' flag here: this command works in one go; only clip has steps"
            ))),
            None => Ok(()),
        }
    }
}

#[derive(Args)]
#[command(after_help = STITCH_EXAMPLES)]
pub struct StitchArgs {
    /// The polygons: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _stitched]
    output: Option<String>,
    /// Change nothing: write only the issues, and exit with 3 if there is something to mend
    #[arg(long, help_heading = "Stitching")]
    check: bool,
    /// Give each smaller polygon to the neighbour with the longest border, such as 200m2 or 1ha
    #[arg(long, value_name = "AREA", allow_hyphen_values = true, help_heading = "Stitching")]
    min_area: Option<Area>,
    #[command(flatten)]
    coverage: CoverageArgs,
}

impl StitchArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let suffix = if self.check { "_checked" } else { "_stitched" };
        let (inputs, output) = self.coverage.datasets(host, &self.input, self.output.as_deref(), suffix)?;
        let options = StitchOptions {
            rules: self.coverage.rules(host),
            min_area: self.min_area,
            check: self.check,
            measure: self.coverage.measure,
        };
        Ok(Job::planned(self.coverage.run, self.coverage.reading.all_layers, inputs, output, Command::Stitch(options)))
    }
}

#[derive(Args)]
#[command(after_help = EXTEND_EXAMPLES)]
pub struct ExtendArgs {
    /// The polygons: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _extended]
    output: Option<String>,
    /// The box to fill [default: the layer's, grown on each side by its longer side]
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX", value_parser = words::sides, help_heading = "Growing")]
    extent: Option<[f64; 4]>,
    /// Grow no farther than this from the layer, such as 2km
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Growing")]
    distance: Option<Distance>,
    /// How much nearer another feature an added point may be [default: 11 m, or a thousandth of the layer]
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Growing")]
    precision: Option<Distance>,
    #[command(flatten)]
    coverage: CoverageArgs,
}

impl ExtendArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let (inputs, output) = self.coverage.datasets(host, &self.input, self.output.as_deref(), "_extended")?;
        let options = ExtendOptions {
            rules: self.coverage.rules(host),
            extent: self.extent,
            distance: self.distance,
            precision: self.precision,
            measure: self.coverage.measure,
        };
        Ok(Job::planned(self.coverage.run, self.coverage.reading.all_layers, inputs, output, Command::Extend(options)))
    }
}
