//! The rasters of a run, and what the columns of their bands are called.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::{Grid, GridOptions};
use crate::crs::Crs;
use crate::error::{Error, Result};
use crate::flag::{ATTRIBUTE, BAND, COLUMN, CURVE, RASTER, RASTER_CRS};
use crate::io::listing::datasets_of;
use crate::io::names;
use crate::io::raster::band::Band;
use crate::io::raster::curve::Curve;
use crate::io::raster::dataset::Raster;
use crate::io::raster::tile_files;
use crate::runtime::Report;

/// A raster, and the bands to read from it with their column names.
#[derive(Clone)]
pub struct SampledRaster {
    pub raster: Arc<Raster>,
    pub bands: Vec<(String, Band)>,
    /// What it goes by: what those names start with, or its file if another's start so too.
    pub stem: String,
    pub curve: Option<Arc<Curve>>,
}

/// What the options of `grid` and `zonal` say about rasters.
#[derive(Default)]
pub struct RasterChoice<'a> {
    /// Each may be a glob pattern.
    pub names: &'a [String],
    /// None, or one for each name or for each raster.
    pub columns: &'a [String],
    /// All if empty.
    pub bands: &'a [usize],
    pub crs: Option<&'a str>,
    /// Name bands by their time or description, and not by number.
    pub band_names: bool,
    /// Only the grids are wanted.
    pub skips_values: bool,
    /// The files that a pattern matches are the tiles of one raster.
    pub mosaic: bool,
    /// The file of a curve that maps each cell's value.
    pub curve: Option<&'a Path>,
    /// The two columns of that file, or none for its first two of numbers.
    pub curve_columns: &'a [String],
}

impl RasterChoice<'_> {
    pub fn open_all(&self, report: &Report) -> Result<Vec<SampledRaster>> {
        if self.names.is_empty() {
            return Err(Error::usage("name at least one raster"));
        }
        let matches = self
            .names
            .iter()
            .map(|name| if self.mosaic { Ok(vec![name.clone()]) } else { datasets_of(name) })
            .collect::<Result<Vec<_>>>()?;
        let count = matches.iter().map(Vec::len).sum();
        if ![0, self.names.len(), count].contains(&self.columns.len()) {
            return Err(Error::Usage(format!(
                "give {COLUMN} once for each {RASTER}: there are {} and {count}",
                self.columns.len()
            )));
        }
        let curve = self.curve.map(|path| Curve::read(path, self.curve_columns, report)).transpose()?.map(Arc::new);
        let mut all = Vec::new();
        for (at, files) in matches.iter().enumerate() {
            for file in files {
                let column = match self.columns.len() {
                    0 => default_column(file),
                    given if given == count => self.columns[all.len()].clone(),
                    _ if files.len() == 1 => self.columns[at].clone(),
                    _ => format!("{}_{}", self.columns[at], default_column(file)),
                };
                all.push(SampledRaster { curve: curve.clone(), ..self.open(file, &column)? });
            }
        }
        let mut uses = HashMap::<String, usize>::new();
        all.iter().for_each(|sampled| *uses.entry(sampled.stem.clone()).or_default() += 1);
        for sampled in all.iter_mut().filter(|sampled| uses[&sampled.stem] > 1) {
            sampled.stem.clone_from(&sampled.raster.name);
        }
        Ok(all)
    }

    /// One raster, whose values go by the name of `column`, and through no curve.
    pub fn open(&self, name: &str, column: &str) -> Result<SampledRaster> {
        let crs = self.crs.map(Crs::parse).transpose().map_err(Error::usage)?;
        let raster = match tile_files::of(name)? {
            Some(files) => Raster::of_tiles(name, &files, crs.as_ref(), self.mosaic)?,
            None => Raster::open(name, crs.as_ref())?,
        };

        let numbers: Vec<usize> =
            if self.bands.is_empty() { (1..=raster.band_count).collect() } else { self.bands.to_vec() };
        let mut bands = Vec::new();
        for band in raster.bands(if self.skips_values { &[] } else { &numbers })? {
            let name = match band.title.as_deref().filter(|_| self.band_names) {
                Some(title) => format!("{column}_{}", as_suffix(title)),
                None if numbers.len() > 1 => format!("{column}_{}", band.number),
                None => column.into(),
            };
            bands.push((name, band));
        }
        Ok(SampledRaster { raster: Arc::new(raster), bands, stem: column.into(), curve: None })
    }
}

impl SampledRaster {
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.bands.iter().map(|band| band.0.as_str())
    }

    /// The rasters that `options` name.
    pub fn all(options: &GridOptions, report: &Report) -> Result<Vec<Self>> {
        let wants_values = options.curve.is_some()
            || options.attribute
            || options.band_names
            || !options.bands.is_empty()
            || !options.columns.is_empty();
        match &options.grid {
            Grid::Rasters(names) => RasterChoice {
                names,
                columns: &options.columns,
                bands: &options.bands,
                crs: options.raster_crs.as_deref(),
                band_names: options.band_names,
                skips_values: !wants_values,
                mosaic: options.mosaic,
                curve: options.curve.as_deref(),
                curve_columns: &options.curve_columns,
            }
            .open_all(report),
            _ if wants_values => Err(Error::usage(format!(
                "{ATTRIBUTE}, {BAND}, {COLUMN} and {CURVE} need a {RASTER} to read values from"
            ))),
            _ if options.raster_crs.is_some() => Err(Error::usage(format!("{RASTER_CRS} needs a {RASTER}"))),
            _ => Ok(Vec::new()),
        }
    }
}

/// The words and numbers of a title, joined by underscores.
fn as_suffix(title: &str) -> String {
    title.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The name of the file, or of the folder of tiles; or the variable's in `NETCDF:"file.nc":variable`.
fn default_column(raster: &str) -> String {
    if Path::new(raster).is_dir() && !raster.contains(".zarr") || names::is_pattern(raster) {
        let folder = if names::is_pattern(raster) { names::root_of(raster) } else { raster };
        let folder = Path::new(".").join(folder).canonicalize().unwrap_or(folder.into());
        return folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    }
    let raster = &names::without_password(&names::with_slashes(raster));
    let path = raster.split('?').next().unwrap_or(raster);
    let last = if Path::new(path).exists() { path } else { path.rsplit(':').next().unwrap_or(path) };
    Path::new(last).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
