//! The commands, and their help.

use super::cells;
use super::{buffer, info, join};
use clap::{CommandFactory, Parser, Subcommand};

use super::host::Host;
use super::job::Job;
use super::{change, clip, coverage, fit, flatten, grid, overlay, publish, split, transfer, zonal};
use crate::Error;

const ABOUT: &str = "Fits, cuts and overlays vector layers of any format, and summarises the rasters under them.";
const EXAMPLES: &str = "Examples:
  ogrcut match wards.gpkg country.gpkg fitted.gpkg
  ogrcut stitch wards.gpkg clean.gpkg --gap-width 50m
  ogrcut dissolve wards.gpkg districts.gpkg --group-by district --sum people
  ogrcut simplify wards.gpkg web.topojson --tolerance 100m
  ogrcut clip roads.shp area.geojson inside.parquet
  ogrcut grid roads.gpkg flooded.parquet --raster depth.tif --attribute
  ogrcut zonal roads.gpkg flooded.csv --raster depth.tif --above 0.5 --group-by county
  ogrcut split parcels.gpkg rivers.gpkg pieces.gpkg

edge-match, edge-stitch, edge-extend, edge-mosaic and edge-clip are the same commands with topo-tools' defaults.

Exit codes: 0 done, 1 failed, 2 bad usage, 3 stitch --check found defects, 130 interrupted.";

#[derive(Parser)]
#[command(name = "ogrcut", about = ABOUT, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Work(Box<Work>),
    /// Describe a dataset: its layers, rows, CRS, extent and columns, or a raster's size and bands
    Info(info::InfoArgs),
    /// List the vector formats that can be read and written
    #[command(after_help = "Examples:\n  ogrcut formats\n  ogrcut formats --json")]
    Formats {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print shell completions
    #[command(after_help = "Examples:\n  ogrcut completions bash > ~/.local/share/bash-completion/completions/ogrcut")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for each command into a folder
    #[command(after_help = "Examples:\n  ogrcut man | man -l -\n  ogrcut man ~/.local/share/man/man1")]
    Man {
        /// The folder to write into
        folder: Option<std::path::PathBuf>,
    },
}

/// The commands that work on data.
#[derive(Subcommand)]
pub enum Work {
    /// Fit polygons into overlay polygons: grow and trim them until they fill those exactly
    Match(fit::MatchArgs),
    /// Remove overlaps and gaps, so that neighbouring polygons share their borders
    Stitch(coverage::StitchArgs),
    /// Give all the land around features to the nearest: Voronoi cells and catchments, or polygons grown until they meet
    Extend(coverage::ExtendArgs),
    /// Clip extended polygons to overlay polygons, and stitch them
    Mosaic(fit::MosaicArgs),
    /// Keep what lies within overlay polygons, or with --erase outside them
    Clip(clip::ClipArgs),
    /// Give each feature the land within a distance of it, in true metres
    Buffer(buffer::BufferArgs),
    /// Give each feature its partners in another layer: those that it meets, the nearest, or by a key
    Join(join::JoinArgs),
    /// Read, repair, filter and reproject a layer, and write it in any format
    Convert(buffer::ConvertArgs),
    /// Split features on a raster grid, and attach cell values
    Grid(grid::GridArgs),
    /// Split features with a blade layer, or return the crossing points
    Split(split::SplitArgs),
    /// Give each feature, or each group, statistics of the rasters under it
    Zonal(zonal::ZonalArgs),
    /// Turn a raster into polygons, one for each patch of equal cells
    Polygonize(cells::PolygonizeArgs),
    /// Turn features into a raster: where they are, their values, their sums, or the share that they cover
    Rasterize(cells::RasterizeArgs),
    /// Give the hexagons, squares or H3 cells that a layer lies on, and count or sum it in them
    Tessellate(cells::TessellateArgs),
    /// Move numbers from one layer onto the polygons of another, by size
    Transfer(transfer::TransferArgs),
    /// Combine two layers: intersection, identity, difference, union or symmetric difference
    Overlay(overlay::OverlayCommandArgs),
    /// Cut polygons along their own overlaps
    Flatten(flatten::FlattenArgs),
    /// Merge features into one for each group, such as wards into districts
    Dissolve(publish::DissolveArgs),
    /// Leave out vertices, so that neighbours stay neighbours and nothing comes to cross
    Simplify(publish::SimplifyArgs),
    /// Give each border between polygons once, as a line
    Borders(publish::BordersArgs),
    /// Give each feature a point for its label
    Labels(publish::LabelsArgs),
    /// Say what became of each unit between two editions: split, merged, redrawn or renamed
    Change(change::ChangeArgs),
    /// Split the layers of one CSV manifest on the rasters of another
    Process(grid::ProcessArgs),
    /// Clip shards of a work folder, as one job of a scheduler
    Worker(clip::WorkerArgs),
}

impl Work {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        match self {
            Self::Match(args) => args.job(host),
            Self::Stitch(args) => args.job(host),
            Self::Extend(args) => args.job(host),
            Self::Mosaic(args) => args.job(host),
            Self::Clip(args) => args.job(host),
            Self::Buffer(args) => args.job(host),
            Self::Join(args) => args.job(host),
            Self::Convert(args) => args.job(host),
            Self::Polygonize(args) => args.job(host),
            Self::Rasterize(args) => args.job(host),
            Self::Tessellate(args) => args.job(host),
            Self::Grid(args) => args.job(host),
            Self::Split(args) => args.job(host),
            Self::Zonal(args) => args.job(host),
            Self::Transfer(args) => args.job(host),
            Self::Overlay(args) => args.job(host),
            Self::Flatten(args) => args.job(host),
            Self::Dissolve(args) => args.job(host),
            Self::Simplify(args) => args.job(host),
            Self::Borders(args) => args.job(host),
            Self::Labels(args) => args.job(host),
            Self::Change(args) => args.job(host),
            Self::Process(args) => args.job(),
            Self::Worker(args) => args.job(),
        }
    }
}

pub fn definition() -> clap::Command {
    Cli::command().version(format!("{} ({})", env!("CARGO_PKG_VERSION"), crate::versions()))
}

/// The same commands, which split no value at its commas.
pub fn with_whole_values(commands: clap::Command) -> clap::Command {
    commands.mut_subcommands(|command| command.mut_args(|argument| argument.value_delimiter(None)))
}
