//! `ogrcut split`.

use crate::Command;
use clap::{Args, ValueEnum};

use super::common::{self, InputArgs, MeasureArgs, OutputArgs, PartArg, RunArgs};
use super::host::Host;
use super::job::Job;
use crate::{Distance, Error, Extract, SplitOptions};

const EXAMPLES: &str = "Examples:
  Split parcels along rivers, and divide their value among the pieces:
    ogrcut split parcels.gpkg rivers.gpkg pieces.gpkg --share value
  Where roads cross rivers:
    ogrcut split roads.gpkg rivers.gpkg bridges.gpkg --extract points
  Node a road network at its junctions, also where a road stops up to a metre short:
    ogrcut split roads.gpkg roads.gpkg noded.parquet --tolerance 1m
  Cut roads into kilometres:
    ogrcut split roads.gpkg --max-length 1km -o kilometres.gpkg";

#[derive(Clone, Copy, ValueEnum)]
enum ExtractArg {
    /// The faces of polygons and the arcs of lines, a row for each
    Pieces,
    /// The points where a feature meets the blade, as one row
    Points,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct SplitArgs {
    /// The features to split: a file, URL, PG: connection, or - for Arrow IPC
    input: String,
    /// The lines, polygon rings or points that cut; with --max-length it may be left out
    #[arg(required_unless_present = "max_length")]
    blade: Option<String>,
    /// Where to write [default: the input's name with _split]
    output: Option<String>,

    /// What to return
    #[arg(long, value_name = "WHAT", default_value = "pieces", ignore_case = true, help_heading = "Splitting")]
    extract: ExtractArg,
    /// A line is cut at a point, or at a blade's end, that is this near, such as 50m
    #[arg(long, value_name = "DISTANCE", default_value = "0", allow_hyphen_values = true, help_heading = "Splitting")]
    tolerance: Distance,
    /// A point cuts only its nearest line
    #[arg(long, help_heading = "Splitting")]
    nearest: bool,
    /// Cut lines every this far along them, such as 1km
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Splitting")]
    max_length: Option<Distance>,
    #[command(flatten)]
    part_flag: PartArg,

    /// The blade's layer, if it has several
    #[arg(long, value_name = "NAME", requires = "blade", help_heading = "Blade")]
    blade_layer: Option<String>,
    /// Use only blade features that pass this SQL condition
    #[arg(long, value_name = "SQL", requires = "blade", help_heading = "Blade")]
    blade_where: Option<String>,
    /// Assign a CRS to the blade, with no reprojection
    #[arg(long, value_name = "CRS", requires = "blade", help_heading = "Blade")]
    blade_crs: Option<String>,
    /// The blade's column that holds WKT, hex WKB or WKB
    #[arg(long, value_name = "NAME", requires = "blade", help_heading = "Blade")]
    blade_geometry_column: Option<String>,

    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    measures: MeasureArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl SplitArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let mut options = SplitOptions::new(common::layer(
            host,
            self.blade.as_deref().unwrap_or_default(),
            &self.blade_layer,
            &self.blade_where,
            &self.blade_crs,
            &self.blade_geometry_column,
        ));
        options.extract = match self.extract {
            ExtractArg::Pieces => Extract::Pieces,
            ExtractArg::Points => Extract::Points,
        };
        options.tolerance = self.tolerance;
        options.measures = self.measures.measures();
        options.nearest = self.nearest;
        options.max_length = self.max_length;
        options.part = self.part_flag.part;
        let output = self.writing.destination(
            host,
            self.output.as_deref(),
            &self.input,
            "_split",
            self.part_flag.part.is_some(),
        )?;
        let inputs = vec![self.reading.source(host, &self.input)];
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Split(options)))
    }
}
