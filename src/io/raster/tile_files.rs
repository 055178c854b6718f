//! Which files of a folder are its tiles.

use std::collections::HashSet;
use std::path::Path;

use super::handle::{RowOrder, open_dataset};
use crate::error::{Context, Result};
use crate::gdal::vector::files_of;
use crate::gdal::{config, watched};
use crate::io::{listing, names};

/// A file of such a name is a tile, and fails the run if it cannot be read.
const RASTERS: &str =
    "tif tiff gtiff img asc jp2 nc nc4 hgt bil bip bsq dem flt grd rst sdat grb grb2 grib grib2 dt0 dt1 dt2 vrt";

/// These are parts of other datasets, or documents, though GDAL can open some of them as rasters.
const NO_TILES: &str =
    "ovr msk aux xml rrd hdr prj tfw wld sgrd rdc adf csv txt md json geojson html pdf kml kmz shp shx dbf cpg parquet";

/// The tiles that a folder or a pattern stands for, by name. `None` for a file, or a folder that is a raster itself, as Zarr's are.
pub fn of(name: &str) -> Result<Option<Vec<String>>> {
    let resolved = names::in_store(name);
    if names::is_pattern(&resolved) {
        return listing::datasets_of(name).map(Some);
    }
    if !(Path::new(name).is_dir() || names::is_remote(&resolved) && name.ends_with('/')) {
        return Ok(None);
    }
    let mut listed = listing::files_under(&resolved).reading(name)?;
    if listed.iter().any(|file| [".zgroup", ".zarray", "zarr.json"].contains(&file.as_str())) {
        return Ok(None);
    }
    listed.sort();
    let mut tiles = Vec::new();
    for file in listed.iter().filter(|file| !file.split('/').any(|step| step.starts_with('.'))) {
        let file = format!("{}/{file}", resolved.trim_end_matches('/'));
        let extension = names::extension(file.trim_end_matches(".gz").trim_end_matches(".zip"));
        let is_among = |list: &str| list.split(' ').any(|known| known == extension);
        if is_among(RASTERS) || (!is_among(NO_TILES) && sources_of(&file)?.is_some()) {
            tiles.push(file);
        }
    }
    without_indexes(tiles).map(|tiles| Some(tiles).filter(|tiles| !tiles.is_empty()))
}

/// The files that a raster is made of. `None` if it is no raster with georeferencing.
fn sources_of(file: &str) -> Result<Option<Vec<String>>> {
    watched(|watch| {
        let open = || open_dataset(&names::resolve(file), RowOrder::Usual, watch);
        match config::with_options(&[config::NO_LISTING], open) {
            Ok(dataset) => {
                Ok((dataset.raster_count() > 0 && dataset.geo_transform().is_ok()).then(|| files_of(&dataset)))
            }
            Err(cause) if cause.to_string().contains("not recognized") => Ok(None),
            // A GeoPackage of vectors, such as an index of the tiles, is recognised but has no raster to open.
            Err(_) if crate::gdal::vector::identify(file).is_some() => Ok(None),
            Err(cause) => Err(cause).reading(file),
        }
    })
}

/// A VRT that is made of other tiles only repeats them.
fn without_indexes(tiles: Vec<String>) -> Result<Vec<String>> {
    let real = |file: &String| crate::system::real_path(Path::new(file)).unwrap_or(file.into());
    let (vrts, others): (Vec<&String>, Vec<&String>) = tiles.iter().partition(|file| names::extension(file) == "vrt");
    if vrts.is_empty() {
        return Ok(tiles);
    }
    let others: HashSet<_> = others.into_iter().map(real).collect();
    let mut indexes = HashSet::new();
    for vrt in vrts {
        if sources_of(vrt)?.is_some_and(|sources| sources.iter().any(|source| others.contains(&real(source)))) {
            indexes.insert(vrt.clone());
        }
    }
    Ok(tiles.into_iter().filter(|file| !indexes.contains(file)).collect())
}
