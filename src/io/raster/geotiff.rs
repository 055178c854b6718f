//! Writing a tiled, compressed GeoTIFF of one band.

use std::path::Path;

use arrow_schema::DataType;
use gdal::Driver;
use gdal::raster::{GdalType, RasterCreationOptions};
use ogrcut_kernel::cells::grid::AffineGrid;

use crate::crs::Crs;
use crate::error::{Context, Error, Result};
use crate::gdal::band::{set_category_names, write_block};
use crate::gdal::watched;

/// The side of a tile.
pub const TILE: usize = 256;
/// GDAL keeps the offset of every tile in memory.
const MAX_CELLS: f64 = 2e11;
/// Up to this many cells, tiles with nothing in them are stored too, since not every program reads a file without them.
const MAX_DENSE_CELLS: f64 = 1e9;

/// A tile's column and row, and all its cells.
pub type Tile = ([usize; 2], Vec<u8>);

pub struct GeoTiff<'a> {
    pub grid: &'a AffineGrid,
    pub crs: Option<&'a Crs>,
    pub data_type: DataType,
    /// What the cells of the tiles that are not given hold. Otherwise that is 0.
    pub nodata: Option<f64>,
    pub categories: &'a [String],
    pub threads: usize,
}

/// Fails if a grid is too large for a file.
pub fn check_size(grid: &AffineGrid) -> Result<()> {
    let [width, height] = grid.size;
    if width.max(height) > i32::MAX.into() || width as f64 * height as f64 > MAX_CELLS {
        return Err(Error::Usage(format!(
            "a raster takes at most {MAX_CELLS:e} cells, and the grid has {width} by {height}; check the size of its cells"
        )));
    }
    Ok(())
}

impl GeoTiff<'_> {
    /// `label` names the file in errors.
    pub fn write(&self, path: &Path, label: &str, tiles: impl Iterator<Item = Result<Tile>>) -> Result<()> {
        watched(|watch| {
            let driver = watch.confirm(gdal::DriverManager::get_driver_by_name("GTiff")).writing(label)?;
            let create = match self.data_type {
                DataType::UInt8 => Self::create::<u8>,
                DataType::UInt16 => Self::create::<u16>,
                DataType::Int16 => Self::create::<i16>,
                DataType::UInt32 => Self::create::<u32>,
                DataType::Int32 => Self::create::<i32>,
                DataType::Float32 => Self::create::<f32>,
                _ => Self::create::<f64>,
            };
            let mut dataset = watch.confirm(create(self, &driver, path)).writing(label)?;
            let [a, b, c, d, e, f] = self.grid.transform;
            watch.confirm(dataset.set_geo_transform(&[c, a, b, f, d, e])).writing(label)?;
            if let Some(crs) = self.crs {
                watch.confirm(dataset.set_spatial_ref(&crs.reference().writing(label)?)).writing(label)?;
            }
            let mut band = watch.confirm(dataset.rasterband(1)).writing(label)?;
            if self.nodata.is_some() {
                watch.confirm(band.set_no_data_value(self.nodata)).writing(label)?;
            }
            if !self.categories.is_empty() {
                watch.confirm(set_category_names(&band, self.categories)).writing(label)?;
            }
            for tile in tiles {
                let (place, mut cells) = tile?;
                watch.confirm(write_block(&band, place, &mut cells)).writing(label)?;
            }
            watch.confirm(dataset.close()).writing(label)
        })
    }

    fn create<T: GdalType>(&self, driver: &Driver, path: &Path) -> gdal::errors::Result<gdal::Dataset> {
        let [width, height] = self.grid.size.map(|cells| cells as usize);
        let mut options: RasterCreationOptions =
            ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=2", "BIGTIFF=IF_SAFER"].into_iter().collect();
        options.set_name_value("NUM_THREADS", &self.threads.to_string())?;
        options
            .set_name_value("SPARSE_OK", if width as f64 * height as f64 > MAX_DENSE_CELLS { "YES" } else { "NO" })?;
        driver.create_with_band_type_with_options::<T, _>(path, width, height, 1, &options)
    }
}
