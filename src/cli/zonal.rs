//! `ogrcut zonal`.

use crate::Command;
use clap::{Args, ValueEnum};

use super::common::{InputArgs, OutputArgs, PartArg, RunArgs};
use super::host::Host;
use super::job::Job;
use crate::flag::EQUAL;
use crate::{CellWeight, Error, Statistic, ZonalOptions};

const EXAMPLES: &str = "Examples:
  The mean and greatest depth in each ward:
    ogrcut zonal wards.gpkg depths.gpkg --raster depth.tif --stat mean,max
  The metres of road under more than half a metre of water, in each county and each scenario:
    ogrcut zonal roads.gpkg flooded.csv --raster 'floods/*.tif' --above 0.5 --group-by county";

#[derive(Clone, Copy, ValueEnum)]
enum CellWeightArg {
    /// The true area that is covered
    Area,
    /// The fraction of the cell that is covered, as exactextract does
    Fraction,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ZonalArgs {
    /// The polygons, lines or points: a file, URL, PG: connection, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _zonal]
    output: Option<String>,

    /// A raster, a folder of tiles, or a quoted glob; repeatable
    #[arg(short, long, required = true, help_heading = "Rasters")]
    raster: Vec<String>,
    /// The bands to read, from 1 [default: all]
    #[arg(short, long, value_name = "N...", value_delimiter = ',', help_heading = "Rasters")]
    band: Vec<usize>,
    /// What a raster's columns start with, once for each raster [default: the file's name]
    #[arg(short, long, value_name = "NAME", help_heading = "Rasters")]
    column: Vec<String>,
    /// Name bands by their time or description, and not by number
    #[arg(long, help_heading = "Rasters")]
    band_names: bool,
    /// Take the files that a glob matches as the tiles of one raster, as those of a folder are
    #[arg(long, help_heading = "Rasters")]
    mosaic: bool,
    /// Map each cell's value through this CSV file, such as depth to damage
    #[arg(long, value_name = "FILE", help_heading = "Rasters")]
    curve: Option<std::path::PathBuf>,
    /// The columns of that file to map from and to [default: its first two of numbers]
    #[arg(long, value_name = "X,Y", value_delimiter = ',', requires = "curve", help_heading = "Rasters")]
    curve_columns: Vec<String>,
    /// Assign a CRS to the rasters, with no reprojection
    #[arg(long, value_name = "CRS", help_heading = "Rasters")]
    raster_crs: Option<String>,

    /// Any of count, sum, mean, min, max, stdev, median, pNN, majority, variety and coverage [default: mean]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Statistics")]
    stat: Vec<Statistic>,
    /// A raster on any grid, such as one of people, that weighs each cell
    #[arg(long, value_name = "RASTER", help_heading = "Statistics")]
    weights: Option<String>,
    /// What a polygon's cells are weighed by in mean, stdev, percentiles and majority; with --weights, always by fraction
    #[arg(long, value_name = "HOW", default_value = "area", ignore_case = true, help_heading = "Statistics")]
    cell_weight: CellWeightArg,
    /// Add the square metres, metres or points on cells above each of these values
    #[arg(long, value_name = "T,...", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Statistics")]
    above: Vec<f64>,
    /// The same for cells that equal each of these values, or `all` for each class that occurs
    #[arg(long, value_name = "V,...", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Statistics")]
    equal: Vec<String>,
    /// Add features up by these columns, into a table with no geometry. Where they overlap, cells count twice: dissolve them first
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Statistics")]
    group_by: Vec<String>,
    /// Give a plain table with a row for each feature, raster and band
    #[arg(long, help_heading = "Statistics")]
    long: bool,
    /// Add each feature's length_m or area_m2, on the ellipsoid
    #[arg(long, help_heading = "Statistics")]
    measure: bool,

    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    part_flag: PartArg,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl ZonalArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let mut options = ZonalOptions::new(self.raster);
        options.bands = self.band;
        options.columns = self.column;
        options.band_names = self.band_names;
        options.mosaic = self.mosaic;
        options.curve = self.curve;
        options.curve_columns = self.curve_columns;
        options.raster_crs = self.raster_crs;
        options.statistics = self.stat;
        options.weights = self.weights;
        options.cell_weight = match self.cell_weight {
            CellWeightArg::Area => CellWeight::Area,
            CellWeightArg::Fraction => CellWeight::Fraction,
        };
        options.above = self.above;
        let (all, values): (Vec<_>, Vec<_>) = self.equal.iter().partition(|value| value.eq_ignore_ascii_case("all"));
        options.all_classes = !all.is_empty();
        options.equal = (values.into_iter().map(|value| value.trim().parse()).collect::<Result<_, _>>())
            .map_err(|_| Error::usage(format!("{EQUAL} takes numbers, or all")))?;
        options.long = self.long;
        options.group_by = self.group_by;
        options.measure = self.measure;
        options.part = self.part_flag.part;
        let output = self.writing.destination(
            host,
            self.output.as_deref(),
            &self.input,
            "_zonal",
            self.part_flag.part.is_some(),
        )?;
        let inputs = vec![self.reading.source(host, &self.input)];
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Zonal(options)))
    }
}
