//! `ogrcut overlay`.

use crate::Command;
use clap::{Args, ValueEnum};

use super::common::{InputArgs, MeasureArgs, OutputArgs, PartArg, RunArgs};
use super::host::Host;
use super::job::Job;
use super::overlay_layer::OverlayLayerArgs;
use crate::{Distance, Error, How, OverlayOptions};

const EXAMPLES: &str = "Examples:
  Each parcel's land in each zone, with its area:
    ogrcut overlay parcels.gpkg zones.gpkg zoned.gpkg --measure
  All the land of two layers, and what each says of it:
    ogrcut overlay soils.gpkg forests.gpkg both.parquet --how union";

#[derive(Clone, Copy, ValueEnum)]
enum HowArg {
    /// What each pair of features has in common
    Intersection,
    /// That, and what is left of each input feature
    Identity,
    /// Only what is left of each input feature
    Difference,
    /// What pairs have in common, and what is left of both layers
    Union,
    /// What is left of both layers
    #[value(alias = "symmetric_difference")]
    Symdiff,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct OverlayCommandArgs {
    /// The features to cut: a file, URL, PG: connection, or - for Arrow IPC
    input: String,
    /// The polygons to set over them
    overlay: String,
    /// Where to write [default: the input's name with _overlaid]
    output: Option<String>,

    /// Which pieces to give
    #[arg(long, default_value = "intersection", ignore_case = true, help_heading = "Overlay")]
    how: HowArg,
    /// Give each thinner piece to the neighbouring piece of its feature, such as 2m
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Overlay")]
    min_width: Option<Distance>,
    /// Keep only these overlay columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Overlay")]
    overlay_fields: Option<Vec<String>>,
    #[command(flatten)]
    layer_flags: OverlayLayerArgs,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    part_flag: PartArg,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    measures: MeasureArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl OverlayCommandArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let mut options = OverlayOptions::new(self.layer_flags.source(host, &self.overlay));
        options.overlay.fields =
            self.overlay_fields.map(|names| names.into_iter().filter(|name| !name.is_empty()).collect());
        options.how = match self.how {
            HowArg::Intersection => How::Intersection,
            HowArg::Identity => How::Identity,
            HowArg::Difference => How::Difference,
            HowArg::Union => How::Union,
            HowArg::Symdiff => How::SymmetricDifference,
        };
        options.part = self.part_flag.part;
        options.min_width = self.min_width;
        options.measures = self.measures.measures();
        let output = self.writing.destination(
            host,
            self.output.as_deref(),
            &self.input,
            "_overlaid",
            self.part_flag.part.is_some(),
        )?;
        let inputs = vec![self.reading.source(host, &self.input)];
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Overlay(options)))
    }
}
