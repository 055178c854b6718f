//! `ogrcut polygonize`, `rasterize` and `tessellate`.

use std::path::Path;

use clap::{ArgGroup, Args};

use super::common::{self, InputArgs, OutputArgs, OverwriteArg, RunArgs};
use super::host::Host;
use super::job::Job;
use super::publish::LayerArgs;
use super::words;
use crate::host::Hosted;
use crate::{
    Area, Burn, Cells, Classes, Command, Destination, Distance, Error, Grid, PolygonizeOptions, RasterizeOptions,
    Source, TessellateOptions,
};

#[derive(Args)]
#[command(after_help = "Examples:
  A polygon for each patch of land cover:
    ogrcut polygonize cover.tif cover.gpkg
  A flood's outline, without specks and pinholes:
    ogrcut polygonize depth.tif flood.gpkg --above 0 --min-area 1ha")]
pub struct PolygonizeArgs {
    /// The raster, or a folder or quoted glob of its tiles
    raster: String,
    /// Where to write [default: the raster's name with _polygons.gpkg]
    output: Option<String>,
    /// Give only the patches of cells above this value
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true, help_heading = "Patches")]
    above: Option<f64>,
    /// Make classes: a cell's value is the number of these that are below it
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "above",
        help_heading = "Patches"
    )]
    breaks: Vec<f64>,
    /// Sieve: give each smaller patch to the neighbour with the longest border, such as 1ha
    #[arg(long, value_name = "AREA", allow_hyphen_values = true, help_heading = "Patches")]
    min_area: Option<Area>,
    /// The band, from 1, if there are several
    #[arg(short, long, value_name = "N", help_heading = "Input")]
    band: Option<usize>,
    /// Assign a CRS to the raster, with no reprojection
    #[arg(long, value_name = "CRS", help_heading = "Input")]
    raster_crs: Option<String>,
    /// Read only the cells under these polygons, and cut the result to them
    #[arg(long, value_name = "OVERLAY", help_heading = "Input")]
    clip: Option<String>,
    /// Their layer, if there are several
    #[arg(long, value_name = "NAME", requires = "clip", help_heading = "Input")]
    clip_layer: Option<String>,
    /// Use only those that pass this SQL condition
    #[arg(long, value_name = "SQL", requires = "clip", help_heading = "Input")]
    clip_where: Option<String>,
    #[command(flatten)]
    writing: OutputArgs,
    /// Add area_m2, on the ellipsoid
    #[arg(long, help_heading = "Output")]
    measure: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl PolygonizeArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let classes = match self.above {
            Some(threshold) => Classes::Above(threshold),
            None if self.breaks.is_empty() => Classes::Values,
            None => Classes::Breaks(self.breaks),
        };
        let clip = self.clip.map(|name| common::layer(host, &name, &self.clip_layer, &self.clip_where, &None, &None));
        let Self { band, min_area, raster_crs, measure, .. } = self;
        let as_vectors = Path::new(&self.raster).with_extension("gpkg");
        let output = self.writing.destination(
            host,
            self.output.as_deref(),
            &as_vectors.to_string_lossy(),
            "_polygons",
            false,
        )?;
        let options = PolygonizeOptions { classes, band, min_area, clip, raster_crs, measure };
        Ok(Job::planned(self.run, false, vec![Source::new(self.raster)], output, Command::Polygonize(options)))
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("cells_from").required(true).args(["like", "transform", "cell_size"]), after_help = "Examples:
  Each cell's land use, on the grid of another raster:
    ogrcut rasterize parcels.gpkg use.tif --like depth.tif --value use
  The people in each square kilometre:
    ogrcut rasterize wards.gpkg people.tif --cell-size 1km --grid-crs EPSG:3035 --sum people")]
pub struct RasterizeArgs {
    /// The points, lines or polygons: a file, URL, PG: connection, or - for Arrow IPC
    input: String,
    /// The GeoTIFF to write
    output: Option<String>,
    /// Use the grid and the CRS of this raster
    #[arg(long, value_name = "RASTER", help_heading = "Grid")]
    like: Option<String>,
    /// Use square cells of this side, in the input's units or as 500m or 1km, aligned to its multiples
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true, help_heading = "Grid")]
    cell_size: Option<Distance>,
    /// The box that --cell-size covers, from its top left [default: the input]
    #[arg(long, value_name = "XMIN,YMIN,XMAX,YMAX", value_parser = words::sides, conflicts_with_all = ["like", "transform"], help_heading = "Grid")]
    extent: Option<[f64; 4]>,
    /// Use the grid x = A*col + B*row + C, y = D*col + E*row + F
    #[arg(long, value_name = "A B C D E F", value_parser = words::numbers::<6>, requires_all = ["width", "height"], help_heading = "Grid")]
    transform: Option<[f64; 6]>,
    /// The number of columns, with --transform
    #[arg(long, conflicts_with_all = ["like", "cell_size"], help_heading = "Grid")]
    width: Option<u64>,
    /// The number of rows, with --transform
    #[arg(long, conflicts_with_all = ["like", "cell_size"], help_heading = "Grid")]
    height: Option<u64>,
    /// Lay the grid of --cell-size or --transform in this CRS
    #[arg(long, value_name = "CRS", conflicts_with = "like", help_heading = "Grid")]
    grid_crs: Option<String>,
    /// Give a cell this column of the last feature on it [default: 1, and 0 where there is none]
    #[arg(long, value_name = "NAME", help_heading = "Cells")]
    value: Option<String>,
    /// Share this column among each feature's cells by true size, and add it up
    #[arg(long, value_name = "NAME", conflicts_with = "value", help_heading = "Cells")]
    sum: Option<String>,
    /// Give a cell the share of it that polygons cover
    #[arg(long, conflicts_with_all = ["value", "sum"], help_heading = "Cells")]
    coverage: bool,
    /// A polygon takes each cell that it covers any of, not only those whose centres it holds
    #[arg(long, help_heading = "Cells")]
    all_touched: bool,
    #[command(flatten)]
    reading: InputArgs,
    /// The same as OUTPUT
    #[arg(short, long = "output", value_name = "OUTPUT", conflicts_with = "output", help_heading = "Output")]
    output_flag: Option<String>,
    /// Write the issues here [default: a GeoPackage beside the output]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    issues_file: Option<String>,
    /// Write a web page that tells of the run, with its issues, to this .html file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<std::path::PathBuf>,
    /// Let a raster with no feature on it succeed
    #[arg(long, help_heading = "Output")]
    allow_empty: bool,
    #[command(flatten)]
    overwrite: OverwriteArg,
    #[command(flatten)]
    run: RunArgs,
}

impl RasterizeArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        if self.reading.all_layers {
            return Err(Error::usage(format!("a raster is of one layer; choose it with {}", crate::flag::LAYER)));
        }
        let grid = match (self.transform, self.cell_size) {
            (Some(transform), _) => {
                Grid::Transform { transform, width: self.width.unwrap_or(0), height: self.height.unwrap_or(0) }
            }
            (_, Some(size)) => Grid::CellSize { size, extent: self.extent },
            _ => Grid::Rasters(Vec::from_iter(self.like)),
        };
        let unnamed = if self.coverage { Burn::Coverage } else { Burn::Presence };
        let burn = self.value.map(Burn::Value).or(self.sum.map(Burn::Sum)).unwrap_or(unnamed);
        let output = Destination {
            overwrite: self.overwrite.is_set(),
            issues_file: self.issues_file,
            report: self.report,
            allow_empty: self.allow_empty,
            receiver: host.receiver.clone().map(Hosted),
            ..Destination::new(self.output.or(self.output_flag).unwrap_or_default())
        };
        let options = RasterizeOptions { grid, grid_crs: self.grid_crs, burn, all_touched: self.all_touched };
        Ok(Job::planned(
            self.run,
            false,
            vec![self.reading.source(host, &self.input)],
            output,
            Command::Rasterize(options),
        ))
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("cells_of").required(true).args(["hexagons", "squares", "h3"]), after_help = "Examples:
  The people in hexagons that are 2 km apart:
    ogrcut tessellate wards.gpkg hexagons.gpkg --hexagons 2km --sum people
  The number of points in each H3 cell:
    ogrcut tessellate stops.gpkg counts.gpkg --h3 8 --count")]
pub struct TessellateArgs {
    /// The points, lines or polygons: a file, URL, PG: connection, quoted glob, or - for Arrow IPC
    input: String,
    /// Where to write [default: the input's name with _cells]
    output: Option<String>,
    /// Hexagons whose centres are this far apart, such as 2km
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Cells")]
    hexagons: Option<Distance>,
    /// Squares of this side
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true, help_heading = "Cells")]
    squares: Option<Distance>,
    /// The cells of H3 at this resolution, from 0 to 15
    #[arg(long, value_name = "RESOLUTION", help_heading = "Cells")]
    h3: Option<u8>,
    /// Add the count of the features in each cell
    #[arg(long, help_heading = "Cells")]
    count: bool,
    /// Share these columns among each feature's cells by size, and add them up
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Cells")]
    sum: Vec<String>,
    #[command(flatten)]
    layer_flags: LayerArgs,
}

impl TessellateArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let cells = self
            .hexagons
            .map(Cells::Hexagons)
            .or(self.squares.map(Cells::Squares))
            .unwrap_or(Cells::H3(self.h3.unwrap_or(0)));
        let options = TessellateOptions { cells, count: self.count, sums: self.sum, measure: self.layer_flags.measure };
        self.layer_flags.job(host, (self.input, self.output, "_cells"), Command::Tessellate(options))
    }
}
