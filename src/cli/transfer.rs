//! `ogrcut transfer`.

use crate::Command;
use clap::Args;

use super::common::{self, InputArgs, OutputArgs, RunArgs};
use super::host::Host;
use super::job::Job;
use crate::flag::ALL_LAYERS;
use crate::{Error, TransferOptions};

const EXAMPLES: &str = "Examples:
  Move a census onto catchments:
    ogrcut transfer census.gpkg catchments.gpkg served.gpkg --sum people,homes --mean income
  The number and length of the roads in each ward:
    ogrcut transfer roads.gpkg wards.gpkg wards_roads.gpkg --measure";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct TransferArgs {
    /// The polygons, lines or points that have the numbers: a file, URL, PG: connection, or - for Arrow IPC
    source: String,
    /// The polygons that get them
    target: String,
    /// Where to write [default: the target's name with _transferred]
    output: Option<String>,

    /// Share out these columns by size, as for a population
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Numbers")]
    sum: Vec<String>,
    /// Average these columns by size, as for a rate
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Numbers")]
    mean: Vec<String>,
    /// Add the count, and the length_m or area_m2, of the source within each target
    #[arg(long, help_heading = "Numbers")]
    measure: bool,
    /// Give each target the category of these columns that has the greatest size there
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Numbers")]
    majority: Vec<String>,
    /// Share out sums by this raster's values, or by the size of this layer's features, such as buildings
    #[arg(long, value_name = "FILE", help_heading = "Sharing")]
    weights: Option<String>,
    /// The layer of --weights, if it has several
    #[arg(long, value_name = "NAME", requires = "weights", help_heading = "Sharing")]
    weights_layer: Option<String>,
    /// Ignore a target's slice of under this share of a source, such as 1%
    #[arg(long, value_name = "SHARE", value_parser = super::words::share, help_heading = "Sharing")]
    min_share: Option<f64>,
    /// Give out all of each source that meets any target
    #[arg(long, help_heading = "Sharing")]
    preserve_total: bool,
    /// Give sums in whole numbers that keep each source's total
    #[arg(long, help_heading = "Sharing")]
    round: bool,

    /// The target's layer, if it has several
    #[arg(long, value_name = "NAME", help_heading = "Target")]
    target_layer: Option<String>,
    /// Use only target features that pass this SQL condition
    #[arg(long, value_name = "SQL", help_heading = "Target")]
    target_where: Option<String>,
    /// Assign a CRS to the target, with no reprojection
    #[arg(long, value_name = "CRS", help_heading = "Target")]
    target_crs: Option<String>,
    /// The target's column that holds WKT, hex WKB or WKB
    #[arg(long, value_name = "NAME", help_heading = "Target")]
    target_geometry_column: Option<String>,

    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl TransferArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        if self.reading.all_layers {
            return Err(Error::usage(format!(
                "{ALL_LAYERS} does not go with transfer, whose result is the target's one layer"
            )));
        }
        let mut source = self.reading.source(host, &self.source);
        let mut options = TransferOptions::new(common::layer(
            host,
            &self.target,
            &self.target_layer,
            &self.target_where,
            &self.target_crs,
            &self.target_geometry_column,
        ));
        // The columns that are kept are the target's.
        options.target.fields = source.fields.take();
        options.sums = self.sum;
        options.means = self.mean;
        options.measure = self.measure;
        options.majorities = self.majority;
        options.weights = self.weights.map(|name| common::layer(host, &name, &self.weights_layer, &None, &None, &None));
        options.min_share = self.min_share.unwrap_or(0.0);
        options.preserve_total = self.preserve_total;
        options.round = self.round;
        let output = self.writing.destination(host, self.output.as_deref(), &self.target, "_transferred", false)?;
        let inputs = vec![source];
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Transfer(options)))
    }
}
