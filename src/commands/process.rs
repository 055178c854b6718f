//! `process`: every layer of one manifest cut on every raster of another.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::grid::GridJob;
use super::manifest::{self, Entry};
use crate::error::{Error, Result};
use crate::gdal::config::{start_run, with_run};
use crate::io::input::ReadSet;
use crate::io::names;
use crate::ops::grid::{Grid, GridOptions, RasterChoice, SampledRaster};
use crate::options::{Destination, Measures, Source};
use crate::runtime::Settings;
use crate::summary::Summary;

/// What to process.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProcessOptions {
    /// A CSV file of layers: `path`, and optionally `layer` and `output_path`.
    pub features: PathBuf,
    /// A CSV file of rasters: `path`, and optionally `bands` and `key`.
    pub rasters: PathBuf,
    /// The folder that the paths in both are relative to; by default, the current one.
    pub directory: Option<PathBuf>,
    /// Replace outputs that exist.
    pub overwrite: bool,
    /// Give stored values: keep nodata, and apply no scale or offset.
    pub raw_values: bool,
    /// Leave out what lies outside every grid.
    pub drop_outside: bool,
    /// Refuse a feature that would give more pieces than this; 500 million by default.
    pub max_pieces: Option<u64>,
    /// Columns that follow the size of each piece.
    pub measures: Measures,
}

impl ProcessOptions {
    /// From the two manifests.
    pub fn new(features: impl Into<PathBuf>, rasters: impl Into<PathBuf>) -> Self {
        Self { features: features.into(), rasters: rasters.into(), ..Self::default() }
    }

    fn resolve(&self, path: &str) -> String {
        let under = |directory: &Path| directory.join(path).to_string_lossy().into_owned();
        // URLs, connection strings and subdataset names are not paths.
        self.directory
            .as_deref()
            .filter(|directory| !path.contains(':') || directory.join(path).exists())
            .map_or(path.into(), under)
    }
}

fn at(place: &str) -> impl Fn(Error) -> Error {
    move |error| Error::Failed(format!("{place}: {error}"))
}

fn path_of(entry: &mut Entry) -> Result<String> {
    entry.take("path").ok_or_else(|| Error::read(&entry.place, "its path is blank"))
}

fn open_rasters(options: &ProcessOptions) -> Result<Vec<SampledRaster>> {
    let mut keys = HashSet::new();
    let open = |mut entry: Entry| {
        let path = path_of(&mut entry)?;
        let bands = entry.take("bands").unwrap_or_default();
        let numbers = bands.split([',', ';', ' ']).filter(|number| !number.is_empty());
        // A spreadsheet may write band 1 as 1.0.
        let numbers = numbers
            .map(|number| number.strip_suffix(".0").unwrap_or(number).parse())
            .collect::<std::result::Result<Vec<usize>, _>>();
        let numbers = numbers
            .map_err(|_| Error::read(&entry.place, format!("its bands are {bands:?}, not numbers such as \"1,2\"")))?;
        let key = entry.take("key").unwrap_or_else(|| {
            entry.cells.iter().map(|(name, value)| format!("{name}:{value}")).collect::<Vec<_>>().join("|")
        });
        let key = if key.is_empty() { &path } else { &key };
        let sampled = RasterChoice { bands: &numbers, ..RasterChoice::default() }
            .open(&options.resolve(&path), key)
            .map_err(at(&entry.place))?;
        if let Some(column) = sampled.columns().find(|column| !keys.insert(column.to_string())) {
            return Err(Error::read(
                &entry.place,
                format!("an earlier raster also gives the column {column}; give each its own key"),
            ));
        }
        Ok(sampled)
    };
    manifest::read(&options.rasters, &["bands", "key"])?.into_iter().map(open).collect()
}

/// Cuts each layer on every distinct grid and adds every raster's values. Returns a summary for each layer.
///
/// Every path is checked before any work starts. Each output appears whole once its layer is done.
pub fn process(options: &ProcessOptions, settings: &Settings) -> Result<Vec<Summary>> {
    with_run(settings, |_| process_all(options, settings))
}

/// Each layer is a run of its own.
fn process_all(options: &ProcessOptions, settings: &Settings) -> Result<Vec<Summary>> {
    let mut layers = Vec::new();
    for mut entry in manifest::read(&options.features, &["layer", "output_path"])? {
        let path = path_of(&mut entry)?;
        let output = options.resolve(&entry.take("output_path").unwrap_or(format!("{path}.processed.parquet")));
        let source = Source { layer: entry.take("layer"), ..Source::new(options.resolve(&path)) };
        layers.push((entry.place, source, Destination { overwrite: options.overwrite, ..Destination::new(output) }));
    }
    let rasters = open_rasters(options)?;
    let plain = GridOptions::new(Grid::Rasters(Vec::new()));
    let raw_values = options.raw_values;
    let drop_outside = options.drop_outside;
    let max_pieces = options.max_pieces.unwrap_or(plain.max_pieces);
    let how = GridOptions { raw_values, drop_outside, max_pieces, measures: options.measures.clone(), ..plain };

    let files = layers.iter().filter_map(|(_, source, _)| names::local_path(&source.dataset));
    let read = ReadSet {
        files: files.chain([options.features.clone(), options.rasters.clone()]).collect(),
        ..ReadSet::default()
    };
    let mut jobs = Vec::new();
    let mut outputs = HashSet::new();
    for (place, source, output) in &layers {
        let mut job = GridJob::new(source, output, &rasters, &how, &read, &start_run(settings)?).map_err(at(place))?;
        job.numbers_grids = true;
        if !outputs.insert(job.delivery.path().cloned()) {
            return Err(Error::read(
                place,
                format!("an earlier layer is also written to {}; give each its own output_path", output.dataset),
            ));
        }
        jobs.push(job);
    }
    jobs.into_iter().map(GridJob::run).collect()
}
