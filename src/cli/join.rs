//! `ogrcut join`.

use clap::{Args, ValueEnum};

use super::common::{self, InputArgs, OutputArgs, PartArg, RunArgs};
use super::host::Host;
use super::job::Job;
use crate::{Command, Distance, Error, JoinBy, JoinOptions, Predicate};

const EXAMPLES: &str = "Examples:
  Each building with the columns of its district:
    ogrcut join buildings.gpkg districts.gpkg tagged.gpkg
  Each building's nearest pharmacy, and how far that is:
    ogrcut join buildings.gpkg pharmacies.gpkg nearest.gpkg --nearest
  The number of shops in each district, and their staff:
    ogrcut join districts.gpkg shops.gpkg counted.gpkg --count --sum staff
  A spreadsheet, by its code:
    ogrcut join districts.gpkg births.csv joined.gpkg --on fips:code";

#[derive(Clone, Copy, ValueEnum)]
enum PredicateArg {
    /// They have a point in common, if only by touching
    Intersects,
    /// The feature lies within its partner
    Within,
    /// Its partner lies within the feature
    Contains,
    /// They meet, but their interiors do not
    Touches,
    /// They are of one dimension, and each is partly in the other
    Overlaps,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct JoinArgs {
    /// The features that get partners: a file, URL, PG: connection, or - for Arrow IPC
    input: String,
    /// The layer that partners are in; with --on, any table
    other: String,
    /// Where to write [default: the input's name with _joined]
    output: Option<String>,
    /// How a feature must stand to its partners [default: intersects]
    #[arg(long, ignore_case = true, conflicts_with_all = ["within", "nearest", "on"], help_heading = "Partners")]
    predicate: Option<PredicateArg>,
    /// Those within this distance, such as 500m; adds distance_m
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Partners")]
    within: Option<Distance>,
    /// The nearest; adds distance_m
    #[arg(long, help_heading = "Partners")]
    nearest: bool,
    /// How many of the nearest [default: 1]
    #[arg(long, value_name = "N", requires = "nearest", help_heading = "Partners")]
    k: Option<usize>,
    /// Those with an equal value in this column, or in the two of ours:theirs
    #[arg(long, value_name = "NAME", conflicts_with_all = ["within", "nearest"], help_heading = "Partners")]
    on: Option<String>,
    /// Leave out the features that have no partner
    #[arg(long, help_heading = "Partners")]
    inner: bool,
    /// For a front end that knows its two tables to be one.
    #[arg(long, hide = true)]
    same_layer: bool,
    /// Give one row for each feature, with the count of its partners
    #[arg(long, help_heading = "Totals")]
    count: bool,
    /// The same, with the sum of these columns of its partners
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Totals")]
    sum: Vec<String>,
    /// The same, with their mean
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Totals")]
    mean: Vec<String>,
    /// The same, with the least
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Totals")]
    min: Vec<String>,
    /// The same, with the greatest
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Totals")]
    max: Vec<String>,
    /// Keep only these columns of the other layer
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with_all = ["count", "sum", "mean", "min", "max"], help_heading = "Other layer")]
    other_fields: Option<Vec<String>>,
    /// Its layer, if it has several
    #[arg(long, value_name = "NAME", help_heading = "Other layer")]
    other_layer: Option<String>,
    /// Use only its features that pass this SQL condition
    #[arg(long, value_name = "SQL", help_heading = "Other layer")]
    other_where: Option<String>,
    /// Assign a CRS to it, with no reprojection
    #[arg(long, value_name = "CRS", help_heading = "Other layer")]
    other_crs: Option<String>,
    /// Its column that holds WKT, hex WKB or WKB
    #[arg(long, value_name = "NAME", help_heading = "Other layer")]
    other_geometry_column: Option<String>,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    part_flag: PartArg,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl JoinArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let mut other = common::layer(
            host,
            &self.other,
            &self.other_layer,
            &self.other_where,
            &self.other_crs,
            &self.other_geometry_column,
        );
        other.fields = self.other_fields.map(|names| names.into_iter().filter(|name| !name.is_empty()).collect());
        let by = match (self.on, self.within) {
            (Some(key), _) => JoinBy::Key(key),
            (_, limit) if self.nearest => JoinBy::Nearest(self.k.unwrap_or(1), limit),
            (_, Some(limit)) => JoinBy::Within(limit),
            _ => JoinBy::Predicate(match self.predicate {
                None | Some(PredicateArg::Intersects) => Predicate::Intersects,
                Some(PredicateArg::Within) => Predicate::Within,
                Some(PredicateArg::Contains) => Predicate::Contains,
                Some(PredicateArg::Touches) => Predicate::Touches,
                Some(PredicateArg::Overlaps) => Predicate::Overlaps,
            }),
        };
        let Self { inner, count, sum: sums, mean: means, min: minima, max: maxima, same_layer, .. } = self;
        let options =
            JoinOptions { other, by, inner, count, sums, means, minima, maxima, same_layer, part: self.part_flag.part };
        let output =
            self.writing.destination(host, self.output.as_deref(), &self.input, "_joined", options.part.is_some())?;
        let inputs = vec![self.reading.source(host, &self.input)];
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Join(options)))
    }
}
