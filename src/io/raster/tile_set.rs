//! Many files as one raster, laid out by their own georeferencing.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::DataType;
use gdal::Dataset;
use gdal::Metadata;
use gdal::raster::RasterBand;

use super::band::Mask;
use super::band::{Band, cell_of};
use super::dataset::Raster;
use super::tiles::Laying;
use super::tiles::{Tile, Tiles};
use crate::crs::Crs;
use crate::error::{Context, Fallible, Result};
use crate::flag::MOSAIC;
use crate::gdal::config;
use crate::io::file_state::FileStates;
use crate::io::names;

/// Tiles are on one grid if their corners are within this share of a cell of it.
const ALIGNED: f64 = 0.01;

/// Tiles as one raster.
struct Mosaic {
    pub tiles: Tiles,
    pub bands: Vec<Band>,
    pub transform: [f64; 6],
    pub size: [usize; 2],
}

/// A tile, as it was found.
struct Found {
    pub raster: Raster,
    pub bands: Vec<Band>,
    /// What each band stores for a missing cell.
    pub nodata: Vec<Option<f64>>,
    /// What each band of a netCDF or GRIB file is of: its variable, and its place on the axes other than y and x.
    pub subjects: Vec<String>,
}

fn subject_of(band: &RasterBand) -> String {
    const KEYS: [&str; 4] = ["NETCDF_VARNAME=", "NETCDF_DIM_", "GRIB_ELEMENT=", "GRIB_SHORT_NAME="];
    let entries = band.metadata_domain("").unwrap_or_default().into_iter();
    // A time is compared apart, since files count it from different origins.
    let is_about =
        |entry: &String| KEYS.iter().any(|key| entry.starts_with(key)) && !entry.to_lowercase().contains("time");
    entries.filter(is_about).collect::<Vec<_>>().join(" ")
}

/// Fails if some files are a series, of times or the like, whose cells would only hide each other. Files that cover the very
/// same cells are taken for one, unless the user has said that they `are_tiles`.
fn refuse_series(found: &[Found], tiles: &Tiles, are_tiles: bool) -> Fallible<()> {
    let refusal = |a: &Found, b: &Found, what: String| {
        let [a, b] = [a, b].map(|tile| &tile.raster.name);
        Err(format!("{a} and {b} {what}; to read each file as a raster of its own, name them by a quoted glob").into())
    };
    let times = |tile: &Found| tile.bands.iter().map(|band| band.time.clone()).collect::<Vec<_>>();
    if let Some(other) = found.iter().find(|tile| times(tile) != times(&found[0]) || tile.subjects != found[0].subjects)
    {
        return refusal(
            &found[0],
            other,
            "are of different times, levels or variables, so they are no tiles of one raster".into(),
        );
    }
    let mut by_cells = HashMap::new();
    for (file, tile) in found.iter().zip(tiles.all()).filter(|_| !are_tiles) {
        if let Some(other) = by_cells.insert((tile.origin, tile.size), file) {
            return refusal(
                other,
                file,
                format!("cover the same cells. To lay the later over the earlier, give {MOSAIC}"),
            );
        }
    }
    Ok(())
}

/// Where a tile's first cell is on the grid of the `first`.
fn place_on(first: &Raster, tile: &Raster) -> Fallible<[i64; 2]> {
    let refusal = |what: String| {
        let (name, other) = (&tile.name, &first.name);
        Err(format!(
            "{name} {what} {other}; bring the tiles onto one grid with gdalwarp, or name each as its own raster"
        )
        .into())
    };
    if !matches!((&first.crs, &tile.crs), (None, None))
        && !first.crs.as_ref().zip(tile.crs.as_ref()).is_some_and(|(a, b)| a.same_as(b))
    {
        return refusal(format!("is in {}, and not in the CRS of", Crs::describe(tile.crs.as_ref())));
    }
    if tile.band_count != first.band_count {
        return refusal(format!("has {} bands, unlike", tile.band_count));
    }
    let [a, b, c, d, e, f] = first.transform;
    let corner_at = |[column, row]: [usize; 2]| {
        let along = |terms: &[f64]| terms[0] * column as f64 + terms[1] * row as f64 + terms[2];
        let [x, y] = [along(&tile.transform[..3]) - c, along(&tile.transform[3..]) - f];
        [(x * e - y * b) / (a * e - b * d) - column as f64, (y * a - x * d) / (a * e - b * d) - row as f64]
    };
    let origin = corner_at([0, 0]);
    let is_near = |place: [f64; 2], to: [f64; 2]| (0..2).all(|axis| (place[axis] - to[axis]).abs() <= ALIGNED);
    if ![[tile.size[0], 0], [0, tile.size[1]]].into_iter().all(|corner| is_near(corner_at(corner), origin)) {
        return refusal("has another cell size than".into());
    }
    if !is_near(origin, origin.map(f64::round)) {
        return refusal("has cells that do not line up with those of".into());
    }
    Ok(origin.map(|at| at.round() as i64))
}

/// Some tiles may count their longitudes from -180°, and others from 0.
fn wrap_into_one_period(places: &mut [[i64; 2]], first: &Raster) {
    let period = first.crs.as_ref().and_then(Crs::period).filter(|_| first.transform[3] == 0.0);
    let columns = period.map(|period| period.0 / first.transform[0].abs());
    let Some(columns) = columns.filter(|it| *it >= 1.0 && (it - it.round()).abs() <= ALIGNED) else { return };
    let least = places.iter().map(|place| place[0]).min().unwrap_or(0);
    // Planar data is often labelled as degrees.
    if places.iter().all(|place| ((place[0] - least) as f64) < 1.5 * columns) {
        places.iter_mut().for_each(|place| place[0] = least + (place[0] - least) % columns.round() as i64);
    }
}

impl Mosaic {
    /// There is at least one.
    pub fn of(found: &[Found], are_tiles: bool) -> Fallible<Self> {
        let Found { raster: first, bands: model, nodata, .. } = &found[0];
        let mut places = found.iter().map(|tile| place_on(first, &tile.raster)).collect::<Fallible<Vec<_>>>()?;
        wrap_into_one_period(&mut places, first);
        let least = [0, 1].map(|axis| places.iter().map(|place| place[axis]).min().unwrap_or(0));
        let tile = |(Found { raster, bands, .. }, place): (&Found, &[i64; 2])| Tile {
            name: raster.resolved.clone(),
            origin: [0, 1].map(|axis| (place[axis] - least[axis]) as usize),
            size: raster.size,
            rows: raster.rows,
            bands: bands.clone(),
        };
        let tiles = Tiles::new(found.iter().zip(&places).map(tile).collect());
        refuse_series(found, &tiles, are_tiles)?;
        let size =
            [0, 1].map(|axis| tiles.all().iter().map(|tile| tile.origin[axis] + tile.size[axis]).max().unwrap_or(0));
        let is_full = tiles.all().iter().map(|tile| tile.size[0] * tile.size[1]).sum::<usize>()
            == size[0].saturating_mul(size[1])
            && !tiles.overlap();
        let filler = |(band, nodata): (&Band, &Option<f64>)| {
            let number = band.data_type.is_floating().then_some(f64::NAN).or(*nodata).or(is_full.then_some(0.0));
            cell_of(number?, &band.data_type)
        };
        let every_band = || found.iter().flat_map(|tile| tile.bands.iter().zip(model));
        let are_stored_alike =
            every_band().all(|(own, model)| (&own.data_type, own.scaling) == (&model.data_type, model.scaling));
        let miss_alike = every_band().all(|(own, model)| own.mask.is_none() && own.missing == model.missing);
        let fillers =
            model.iter().zip(nodata).map(filler).collect::<Option<Vec<_>>>().filter(|_| are_stored_alike && miss_alike);
        let laying = match fillers {
            Some(_) if !tiles.overlap() => Laying::Copied,
            _ if are_stored_alike => Laying::Merged,
            _ => Laying::Decoded,
        };
        let fits_single = every_band()
            .all(|(own, _)| own.scaling.is_none() && (own.cell_bytes() <= 2 || own.data_type == DataType::Float32));
        let decoded_type = if fits_single { DataType::Float32 } else { DataType::Float64 };
        let mut bands = model.clone();
        for band in &mut bands {
            (band.block_size, band.stored_with) = (tiles.block_size(band.block_size), Arc::default());
            if laying == Laying::Decoded {
                (band.data_type, band.scaling, band.missing, band.mask) =
                    (decoded_type.clone(), None, Default::default(), None);
            } else if fillers.is_none() {
                (band.missing, band.mask) = (Default::default(), Some(Mask::OF_TILES));
            }
        }
        let blank = |band: &Band| {
            cell_of(if band.data_type.is_floating() { f64::NAN } else { 0.0 }, &band.data_type).unwrap_or_default()
        };
        let fillers = fillers.unwrap_or_else(|| bands.iter().map(blank).collect());
        let ([a, b, c, d, e, f], [column, row]) = (first.transform, least.map(|at| at as f64));
        let transform = [a, b, c + a * column + b * row, d, e, f + d * column + e * row];
        Ok(Self { tiles: tiles.laid_as(laying, fillers), bands, transform, size })
    }
}

impl Raster {
    /// The rasters among `files` as one, which goes by that `name`. `are_tiles` is set if the user has said so.
    pub fn of_tiles(name: &str, files: &[String], crs: Option<&Crs>, are_tiles: bool) -> Result<Self> {
        let threads = if files.iter().any(|file| names::is_remote(file)) { 8 } else { 2 };
        let open = |file: &String| {
            // GDAL would look for dozens of sidecars of each tile.
            let alone = |_: &Dataset| vec![file.clone()];
            let raster = config::with_options(&[config::NO_LISTING], || Self::open_with(file, crs, alone))?;
            let bands = raster.bands(&(1..=raster.band_count).collect::<Vec<_>>())?;
            let describe = |band: gdal::errors::Result<RasterBand>| {
                Ok(band.map(|band| (band.no_data_value(), subject_of(&band)))?)
            };
            let (nodata, subjects) = raster.with_dataset(|dataset| dataset.rasterbands().map(describe).collect())?;
            raster.idle.close();
            Ok(Found { raster, bands, nodata, subjects })
        };
        let mut found = config::on_several_threads(files, threads, open).into_iter().collect::<Result<Vec<_>>>()?;
        if found.is_empty() {
            return Err("it holds no rasters").reading(name);
        }
        let Mosaic { tiles, bands, transform, size } = Mosaic::of(&found, are_tiles).reading(name)?;
        let files = found.iter().flat_map(|tile| tile.raster.files.clone()).collect::<Vec<_>>();
        let (name, as_opened) = (names::without_password(name), FileStates::of_unlocked(&files));
        Ok(Self { name, transform, size, files, as_opened, tiled: Some((tiles, bands)), ..found.swap_remove(0).raster })
    }
}
