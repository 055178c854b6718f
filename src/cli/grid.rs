//! `ogrcut grid` and `ogrcut process`.

use crate::Command;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::common::{InputArgs, MeasureArgs, OutputArgs, OverwriteArg, PartArg, RunArgs};
use super::host::Host;
use super::job::{Done, Job};
use super::words;
use crate::{Distance, Error, Grid, GridOptions, ProcessOptions};

const EXAMPLES: &str = "Examples:
  Give each piece of road its cell's flood depth, and its length:
    ogrcut grid roads.gpkg flooded.parquet --raster depth.tif --attribute --measure
  Spread a population over cells of 1 km, as a raster:
    ogrcut grid wards.gpkg cells.parquet --cell-size 1km --grid-crs EPSG:3035 --share people --sum-raster people.tif --sum-column people
  Cut on a grid given by its transform:
    ogrcut grid roads.gpkg cells.gpkg --transform 0.1 0 -10 0 -0.1 60 --width 200 --height 100";

/// The flags that `grid` and `process` share.
#[derive(Args)]
#[command(next_help_heading = "Cells")]
struct CellArgs {
    /// Give stored values: keep nodata, and apply no scale or offset
    #[arg(long)]
    raw_values: bool,
    /// Leave out what lies outside the grid, which otherwise gets index -1
    #[arg(long)]
    drop_outside: bool,
    /// Refuse a feature that would give more pieces [default: 500000000]
    #[arg(long, value_name = "N")]
    max_pieces: Option<u64>,
    /// Rasters are always read by block; snail's flag is taken so that its command lines work.
    #[arg(long, hide = true)]
    lazy_rasters: bool,
}

#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("cells_from").required(true).args(["raster", "transform", "cell_size"]))]
pub struct GridArgs {
    /// The features to split: a file, URL, PG: connection, or - for Arrow IPC
    #[arg(required_unless_present = "features")]
    input: Option<String>,
    /// Where to write [default: the input's name with _gridded]
    output: Option<String>,

    /// Cut on the cells of this raster, or quoted glob; repeatable
    #[arg(short, long, help_heading = "Grid")]
    raster: Vec<String>,
    /// Cut on the grid x = A*col + B*row + C, y = D*col + E*row + F
    #[arg(long, value_name = "A B C D E F", value_parser = words::numbers::<6>, requires_all = ["width", "height"], help_heading = "Grid")]
    transform: Option<[f64; 6]>,
    /// The number of columns, with --transform
    #[arg(long, conflicts_with_all = ["raster", "cell_size"], help_heading = "Grid")]
    width: Option<u64>,
    /// The number of rows, with --transform
    #[arg(long, conflicts_with_all = ["raster", "cell_size"], help_heading = "Grid")]
    height: Option<u64>,
    /// Cut on square cells of this side, in the input's units or as 500m or 1km, aligned to its multiples
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true, help_heading = "Grid")]
    cell_size: Option<Distance>,
    /// Lay the grid of --cell-size or --transform in this CRS; pieces stay in the input's
    #[arg(long, value_name = "CRS", conflicts_with = "raster", help_heading = "Grid")]
    grid_crs: Option<String>,
    /// The box that --cell-size covers, from its top left [default: the input]
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX", value_parser = words::sides, conflicts_with_all = ["raster", "transform"], help_heading = "Grid")]
    extent: Option<[f64; 4]>,

    /// Add each raster's value in the piece's cell
    #[arg(short, long, help_heading = "Cells")]
    attribute: bool,
    /// The bands to read, from 1 [default: all]
    #[arg(short, long, value_name = "N...", value_delimiter = ',', help_heading = "Cells")]
    band: Vec<usize>,
    /// The value column's name, once for each raster [default: the file's]
    #[arg(short, long, value_name = "NAME", help_heading = "Cells")]
    column: Vec<String>,
    /// Name bands by their time or description, and not by number
    #[arg(long, help_heading = "Cells")]
    band_names: bool,
    /// Take the files that a glob matches as the tiles of one raster, as those of a folder are
    #[arg(long, help_heading = "Cells")]
    mosaic: bool,
    /// Map each cell's value through this CSV file, such as depth to damage
    #[arg(long, value_name = "FILE", help_heading = "Cells")]
    curve: Option<std::path::PathBuf>,
    /// The columns of that file to map from and to [default: its first two of numbers]
    #[arg(long, value_name = "X,Y", value_delimiter = ',', requires = "curve", help_heading = "Cells")]
    curve_columns: Vec<String>,
    /// Assign a CRS to the rasters, with no reprojection
    #[arg(long, value_name = "CRS", help_heading = "Grid")]
    raster_crs: Option<String>,
    /// Write a GeoTIFF of --sum-column, summed for each cell
    #[arg(long, value_name = "FILE", requires = "sum_column", conflicts_with = "all_layers", help_heading = "Cells")]
    sum_raster: Option<PathBuf>,
    /// The column to sum, after --share and --measure
    #[arg(long, value_name = "NAME", requires = "sum_raster", help_heading = "Cells")]
    sum_column: Option<String>,
    #[command(flatten)]
    cells: CellArgs,

    /// The same as INPUT
    #[arg(long, value_name = "FILE", conflicts_with = "output", help_heading = "Input")]
    features: Option<String>,
    #[command(flatten)]
    part_flag: PartArg,
    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    #[command(flatten)]
    measures: MeasureArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl GridArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let mut options = GridOptions::new(match (self.transform, self.cell_size) {
            (Some(transform), _) => {
                Grid::Transform { transform, width: self.width.unwrap_or(0), height: self.height.unwrap_or(0) }
            }
            (_, Some(size)) => Grid::CellSize { size, extent: self.extent },
            _ => Grid::Rasters(self.raster),
        });
        options.grid_crs = self.grid_crs;
        options.attribute = self.attribute;
        options.bands = self.band;
        options.columns = self.column;
        options.band_names = self.band_names;
        options.mosaic = self.mosaic;
        options.curve = self.curve.clone();
        options.curve_columns = self.curve_columns.clone();
        options.raster_crs = self.raster_crs;
        options.raw_values = self.cells.raw_values;
        options.drop_outside = self.cells.drop_outside;
        options.max_pieces = self.cells.max_pieces.unwrap_or(options.max_pieces);
        options.measures = self.measures.measures();
        options.sum_raster = self.sum_raster.zip(self.sum_column);
        options.part = self.part_flag.part;
        let mut datasets = [self.features, self.input, self.output].into_iter().flatten();
        let input = datasets.next().unwrap_or_default();
        let output = self.writing.destination(
            host,
            datasets.next().as_deref(),
            &input,
            "_gridded",
            self.part_flag.part.is_some(),
        )?;
        let inputs = vec![self.reading.source(host, &input)];
        Ok(Job::planned(self.run, self.reading.all_layers, inputs, output, Command::Grid(options)))
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  ogrcut process --features networks.csv --rasters hazards.csv --directory data")]
pub struct ProcessArgs {
    /// A CSV file of layers: path, and optionally layer and output_path
    #[arg(long, value_name = "CSV", help_heading = "Manifests")]
    features: PathBuf,
    /// A CSV file of rasters: path, and optionally bands and key
    #[arg(long, value_name = "CSV", help_heading = "Manifests")]
    rasters: PathBuf,
    /// The folder that the paths in both are relative to [default: the current one]
    #[arg(short, long, value_name = "DIR", help_heading = "Manifests")]
    directory: Option<PathBuf>,
    #[command(flatten)]
    cells: CellArgs,
    #[command(flatten)]
    overwrite: OverwriteArg,
    #[command(flatten)]
    measures: MeasureArgs,
    #[command(flatten)]
    run: RunArgs,
}

impl ProcessArgs {
    pub fn job(self) -> Result<Job, Error> {
        let mut options = ProcessOptions::new(self.features, self.rasters);
        options.directory = self.directory;
        options.overwrite = self.overwrite.is_set();
        options.measures = self.measures.measures();
        options.raw_values = self.cells.raw_values;
        options.drop_outside = self.cells.drop_outside;
        options.max_pieces = self.cells.max_pieces;
        Ok(Job::new(self.run, move |settings| crate::process(&options, settings).map(Done::Several)))
    }
}
