//! Many files as one raster, laid out by their own georeferencing.

use std::sync::Arc;

use arrow_schema::DataType;
use gdal::Dataset;

use super::band::{Band, cell_of};
use super::dataset::Raster;
use super::tiles::{Tile, Tiles};
use crate::crs::Crs;
use crate::error::{Context, Fallible, Result};
use crate::gdal::config;
use crate::io::file_state::FileStates;
use crate::io::names;
use crate::runtime::locked;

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
fn bring_onto_one_turn(places: &mut [[i64; 2]], first: &Raster) {
    let turns = first.crs.as_ref().and_then(Crs::turns).filter(|_| first.transform[3] == 0.0);
    let columns = turns.map(|turns| turns.0 / first.transform[0].abs());
    let Some(columns) = columns.filter(|it| *it >= 1.0 && (it - it.round()).abs() <= ALIGNED) else { return };
    let least = places.iter().map(|place| place[0]).min().unwrap_or(0);
    // Planar data is often labelled as degrees.
    if places.iter().all(|place| ((place[0] - least) as f64) < 1.5 * columns) {
        places.iter_mut().for_each(|place| place[0] = least + (place[0] - least) % columns.round() as i64);
    }
}

impl Mosaic {
    /// There is at least one.
    pub fn of(found: &[Found]) -> Fallible<Self> {
        let Found { raster: first, bands: model, nodata } = &found[0];
        let mut places = found.iter().map(|tile| place_on(first, &tile.raster)).collect::<Fallible<Vec<_>>>()?;
        bring_onto_one_turn(&mut places, first);
        let least = [0, 1].map(|axis| places.iter().map(|place| place[axis]).min().unwrap_or(0));
        let tile = |(Found { raster, bands, .. }, place): (&Found, &[i64; 2])| Tile {
            name: raster.resolved.clone(),
            origin: [0, 1].map(|axis| (place[axis] - least[axis]) as usize),
            size: raster.size,
            rows: raster.rows,
            bands: bands.clone(),
        };
        let tiles = Tiles::new(found.iter().zip(&places).map(tile).collect());
        let size =
            [0, 1].map(|axis| tiles.all().iter().map(|tile| tile.origin[axis] + tile.size[axis]).max().unwrap_or(0));
        let is_full = tiles.all().iter().map(|tile| tile.size[0] * tile.size[1]).sum::<usize>()
            == size[0].saturating_mul(size[1]);
        let filler = |(band, nodata): (&Band, &Option<f64>)| {
            let number = band.data_type.is_floating().then_some(f64::NAN).or(*nodata).or(is_full.then_some(0.0));
            cell_of(number?, &band.data_type)
        };
        let every_band = || found.iter().flat_map(|tile| tile.bands.iter().zip(model));
        let are_alike = every_band().all(|(own, model)| {
            own.mask.is_none()
                && (&own.data_type, own.scaling, &own.missing) == (&model.data_type, model.scaling, &model.missing)
        });
        let as_stored =
            model.iter().zip(nodata).map(filler).collect::<Option<Vec<_>>>().filter(|_| are_alike && !tiles.overlap());
        let fits_single = every_band()
            .all(|(own, _)| own.scaling.is_none() && (own.cell_bytes() <= 2 || own.data_type == DataType::Float32));
        let decoded_type = if fits_single { DataType::Float32 } else { DataType::Float64 };
        let mut bands = model.clone();
        for band in &mut bands {
            (band.block_size, band.stored_with) = (tiles.block_size(band.block_size), Arc::default());
            if as_stored.is_none() {
                (band.data_type, band.scaling, band.missing, band.mask) =
                    (decoded_type.clone(), None, Default::default(), None);
            }
        }
        let decodes = as_stored.is_none();
        let fillers =
            as_stored.unwrap_or_else(|| vec![cell_of(f64::NAN, &decoded_type).unwrap_or_default(); bands.len()]);
        let ([a, b, c, d, e, f], [column, row]) = (first.transform, least.map(|at| at as f64));
        let transform = [a, b, c + a * column + b * row, d, e, f + d * column + e * row];
        Ok(Self { tiles: tiles.filled_with(fillers, decodes), bands, transform, size })
    }
}

impl Raster {
    /// The rasters among `files` as one, which goes by that `name`.
    pub fn of_tiles(name: &str, files: &[String], crs: Option<&Crs>) -> Result<Self> {
        let threads = if files.iter().any(|file| names::is_remote(file)) { 8 } else { 2 };
        let open = |file: &String| {
            // GDAL would look for dozens of sidecars of each tile.
            let alone = |_: &Dataset| vec![file.clone()];
            let raster = config::with_options(&[config::NO_LISTING], || Self::open_with(file, crs, alone))?;
            let bands = raster.bands(&(1..=raster.band_count).collect::<Vec<_>>())?;
            let nodata = |dataset: &Dataset| Ok(dataset.rasterbands().map(|band| band.ok()?.no_data_value()).collect());
            let nodata = raster.with_dataset(nodata)?;
            locked(&raster.idle).clear();
            Ok(Found { raster, bands, nodata })
        };
        let mut found = config::on_several_threads(files, threads, open).into_iter().collect::<Result<Vec<_>>>()?;
        if found.is_empty() {
            return Err("it holds no rasters").reading(name);
        }
        let Mosaic { tiles, bands, transform, size } = Mosaic::of(&found).reading(name)?;
        let files = found.iter().flat_map(|tile| tile.raster.files.clone()).collect::<Vec<_>>();
        let (name, as_opened) = (names::without_password(name), FileStates::of_unlocked(&files));
        Ok(Self { name, transform, size, files, as_opened, tiled: Some((tiles, bands)), ..found.swap_remove(0).raster })
    }
}
