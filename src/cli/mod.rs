//! From a command line to the library's options, and from its outcome to messages and an exit code.

mod clip;
mod common;
mod coverage;
mod fit;
mod flatten;
mod grid;
mod overlay;
mod overlay_layer;
mod report;
mod signals;
mod split;
mod transfer;
mod words;
mod zonal;

use std::io::Write;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use ogrcut::Error;

const ABOUT: &str = "Fits, cuts and overlays vector layers of any format, and summarises the rasters under them.";
const EXAMPLES: &str = "Examples:
  ogrcut match wards.gpkg country.gpkg fitted.gpkg
  ogrcut stitch wards.gpkg clean.gpkg --gap-width 50m
  ogrcut clip roads.shp area.geojson inside.parquet --assign union
  ogrcut grid roads.gpkg flooded.parquet --raster depth.tif --attribute
  ogrcut zonal roads.gpkg flooded.csv --raster depth.tif --above 0.5 --group-by county
  ogrcut split parcels.gpkg rivers.gpkg pieces.gpkg

Exit codes: 0 done, 1 failed, 2 bad usage, 3 stitch --check found defects, 130 interrupted.";

#[derive(Parser)]
#[command(name = "ogrcut", about = ABOUT, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fit polygons into overlay polygons: grow and trim them until they fill those exactly. Works in memory
    #[command(visible_alias = "edge-match")]
    Match(fit::MatchArgs),
    /// Remove overlaps and gaps, so that neighbouring polygons share their borders. Works in memory
    #[command(visible_alias = "edge-stitch")]
    Stitch(coverage::StitchArgs),
    /// Grow polygons over the empty land around them, each point going to the nearest. Works in memory
    #[command(visible_alias = "edge-extend")]
    Extend(coverage::ExtendArgs),
    /// Clip extended polygons to overlay polygons, and stitch them. Works in memory
    #[command(visible_alias = "edge-mosaic")]
    Mosaic(fit::MosaicArgs),
    /// Clip features to overlay polygons
    #[command(visible_alias = "edge-clip")]
    Clip(clip::ClipArgs),
    /// Split features on a raster grid, and attach cell values
    Grid(grid::GridArgs),
    /// Split features with a blade layer, or return the crossing points
    Split(split::SplitArgs),
    /// Give each feature, or each group, statistics of the rasters under it
    Zonal(zonal::ZonalArgs),
    /// Move numbers from one layer onto the polygons of another, by size
    Transfer(transfer::TransferArgs),
    /// Combine two layers: intersection, identity, difference, union or symmetric difference
    Overlay(overlay::OverlayCommandArgs),
    /// Cut polygons along their own overlaps. Works in memory
    Flatten(flatten::FlattenArgs),
    /// Split the layers of one CSV manifest on the rasters of another
    Process(grid::ProcessArgs),
    /// Clip shards of a work folder, as one job of a scheduler
    Worker(clip::WorkerArgs),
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

fn definition() -> clap::Command {
    Cli::command().version(format!("{} ({})", env!("CARGO_PKG_VERSION"), ogrcut::versions()))
}

/// Writes to standard output, whose reader may leave early.
fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut out = std::io::stdout();
    out.write_all(text.as_ref()).and_then(|()| out.flush()).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::BrokenPipe => Error::Closed,
        _ => Error::Failed(format!("cannot write standard output: {cause}")),
    })
}

fn formats(json: bool) -> Result<(), Error> {
    let formats = ogrcut::formats();
    if json {
        return print(format!("{}\n", serde_json::json!(formats)));
    }
    let line = |format: &ogrcut::FormatInfo| {
        let can = [(format.read, "read"), (format.write, "write")].map(|(can, word)| if can { word } else { "" });
        format!("{:<18} {:<4} {:<5}  {}", format.name, can[0], can[1], format.extensions.join(" "))
            .trim_end()
            .to_string()
            + "\n"
    };
    print(formats.iter().map(line).collect::<String>())
}

fn man(folder: Option<std::path::PathBuf>) -> Result<(), Error> {
    let mut page = Vec::new();
    let written = match &folder {
        Some(folder) => std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(definition(), folder)),
        None => clap_mangen::Man::new(definition()).render(&mut page),
    };
    written.map_err(|cause| Error::Failed(format!("cannot write the man pages: {cause}"))).and_then(|()| print(page))
}

/// Returns the exit code.
fn execute() -> Result<i32, Error> {
    ogrcut::serve_as_worker(std::env::args_os());
    let matches = definition().get_matches_from(words::prepare(std::env::args_os())?);
    let outcome = match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command {
        Command::Stitch(args) => return args.run(),
        Command::Match(args) => args.run(),
        Command::Extend(args) => args.run(),
        Command::Mosaic(args) => args.run(),
        Command::Clip(args) => args.run(),
        Command::Grid(args) => args.run(),
        Command::Split(args) => args.run(),
        Command::Zonal(args) => args.run(),
        Command::Transfer(args) => args.run(),
        Command::Overlay(args) => args.run(),
        Command::Flatten(args) => args.run(),
        Command::Process(args) => args.run(),
        Command::Worker(args) => args.run(),
        Command::Formats { json } => formats(json),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "ogrcut", &mut script);
            print(script)
        }
        Command::Man { folder } => man(folder),
    };
    outcome.map(|()| 0)
}

/// Returns the exit code.
pub fn run() -> i32 {
    // The library turns a decoder's panic on a damaged file into an error, which is all that a user should see.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let outcome = std::panic::catch_unwind(|| signals::watch().and_then(|()| execute()));
    let outcome = outcome.unwrap_or_else(|_| {
        Err(Error::Failed("internal error; run again with RUST_BACKTRACE=1 and report what it prints".into()))
    });
    match outcome {
        Ok(code) => code,
        Err(Error::Closed) => 0,
        Err(_) if signals::interrupted() => signals::INTERRUPTED,
        Err(error) => {
            report::say(&format!("error: {error}"));
            if matches!(error, Error::Usage(_)) { 2 } else { 1 }
        }
    }
}
