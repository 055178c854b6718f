//! Opening rasters, and reading their bands block by block.

use super::handle::IdleDatasets;
use crate::gdal::unstreamed::as_given;
use ogrcut_kernel::cells::grid::AffineGrid;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gdal::{Dataset, Metadata};

use super::axes;
use super::band::{Band, Mask, alpha_of};
use super::blocks::{Block, BlockCache, BlockKey, Plane};
use super::handle::{RowOrder, open_dataset, read_mask};
use super::tiles::Tiles;
use super::tiles::Window;
use super::vrt;
use crate::crs::Crs;
use crate::error::{Context, Fallible, Result, Stream, listed};
use crate::gdal::band::{read_uncached, read_window, read_windows};
use crate::gdal::vector::files_of;
use crate::gdal::watched;
use crate::io::file_state::FileStates;
use crate::io::names;

/// Fewer bands are as soon decompressed once each as kept for later.
const MIN_BANDS_TOGETHER: usize = 4;
/// The most that one read of several bands takes.
const MAX_BYTES_TOGETHER: usize = 16 << 20;

pub struct Raster {
    pub name: String,
    pub(super) resolved: String,
    /// x = a·column + b·row + c and y = d·column + e·row + f.
    pub transform: [f64; 6],
    pub size: [usize; 2],
    pub crs: Option<Crs>,
    pub band_count: usize,
    /// The number of bands, without any alpha.
    pub data_band_count: usize,
    pub files: Vec<PathBuf>,
    /// Tells its blocks from those of other rasters.
    pub(super) id: usize,
    pub(super) rows: RowOrder,
    /// If its cells are read from those, the tiles and what its bands are then like.
    pub(super) tiled: Option<(Tiles, Vec<Band>)>,
    pub(super) idle: IdleDatasets,
    pub(super) as_opened: FileStates,
}

/// A netCDF or Zarr variable often has no CRS, and only the units of its axes say that they are longitude and latitude.
fn crs_of(dataset: &Dataset, first_y: f64) -> Option<Crs> {
    let is_longitude =
        |entry: &String| entry.split_once("#units=").is_some_and(|(_, unit)| axes::is_degrees_east(unit));
    let has_longitudes =
        || dataset.metadata_domain("").unwrap_or_default().iter().any(is_longitude) || axes::has_longitudes(dataset);
    let is_in_degrees = || first_y.abs() <= 100.0 && has_longitudes();
    dataset.spatial_ref().ok().as_ref().and_then(Crs::of).or_else(|| is_in_degrees().then(Crs::wgs84)?.ok())
}

impl Raster {
    /// `crs` is assigned to it, in place of any that it has.
    pub fn open(name: &str, crs: Option<&Crs>) -> Result<Self> {
        Self::open_with(name, crs, files_of)
    }

    /// `files_of` lists the files that it consists of.
    pub(super) fn open_with(name: &str, crs: Option<&Crs>, files_of: impl Fn(&Dataset) -> Vec<String>) -> Result<Self> {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        watched(|watch| {
            let resolved = names::resolve(name);
            let name = names::without_password(name);
            let mut rows = RowOrder::Usual;
            let mut dataset = open_dataset(&resolved, rows, watch).reading(&name)?;
            if dataset.raster_count() == 0 {
                let entries = dataset.metadata_domain("SUBDATASETS").unwrap_or_default();
                let parts =
                    entries.iter().filter_map(|entry| entry.split_once("_NAME=")).map(|(_, name)| as_given(name));
                return Err(format!("it has no bands of its own; name one of its subdatasets: {}", listed(parts)))
                    .reading(name);
            }
            let unplaced = "it has no georeferencing; give it some with gdal_translate -a_ullr, or gdalwarp if it has control points";
            let mut transform = axes::given_transform(&dataset);
            if let Some(corrected) = axes::corrected_transform(&dataset).reading(&name)? {
                (transform, rows) = (Some(corrected), RowOrder::AsStored);
                dataset = open_dataset(&resolved, rows, watch).reading(&name)?;
            }
            let transform = transform.ok_or(unplaced).reading(&name)?;
            let files: Vec<_> = files_of(&dataset).iter().filter_map(|file| names::local_path(file)).collect();
            let as_tiled = |(tiles, block_size)| {
                let band = |number| Band::of(&dataset, number).ok().map(|band| Band { block_size, ..band });
                Some((tiles, (1..=dataset.raster_count()).map(band).collect::<Option<_>>()?))
            };
            let this = Self {
                tiled: vrt::tiles_of(&dataset, &resolved).and_then(as_tiled),
                transform,
                size: dataset.raster_size().into(),
                crs: crs.cloned().or_else(|| crs_of(&dataset, transform[5])),
                band_count: dataset.raster_count(),
                data_band_count: dataset.raster_count() - usize::from(alpha_of(&dataset).is_some()),
                id: OPENED.fetch_add(1, Ordering::Relaxed),
                rows,
                as_opened: FileStates::of_unlocked(&files),
                files,
                idle: IdleDatasets::of(dataset),
                name,
                resolved,
            };
            // GDAL looks for a sidecar only when it is asked for what that may hold.
            watch.check().reading(&this.name).map(|()| this)
        })
    }

    /// Its cells.
    pub fn grid(&self) -> Result<AffineGrid, String> {
        AffineGrid::new(self.transform, self.size.map(|cells| cells as u64))
    }

    /// What the band of that number declares for a missing cell.
    pub fn nodata(&self, number: usize) -> Result<Option<f64>> {
        self.with_dataset(|dataset| Ok(dataset.rasterband(number)?.no_data_value()))
    }

    /// What the band of that number calls each of its values, from 0 on.
    pub fn category_names(&self, number: usize) -> Result<Vec<String>> {
        self.with_dataset(|dataset| Ok(crate::gdal::band::category_names(&dataset.rasterband(number)?)))
    }

    /// Whether it is a mosaic of tiles that differ in scale or offset, whose stored values are therefore lost.
    pub fn is_rescaled(&self) -> bool {
        self.tiled.as_ref().is_some_and(|(tiles, _)| tiles.is_rescaled())
    }

    /// False if some cells of a row are all between its tiles.
    pub fn has_any_of(&self, row: usize, columns: &std::ops::Range<usize>) -> bool {
        self.tiled.as_ref().is_none_or(|(tiles, _)| !tiles.meeting([columns.start, row], [columns.len(), 1]).is_empty())
    }

    pub(super) fn with_dataset<T>(&self, work: impl FnOnce(&Dataset) -> Fallible<T>) -> Result<T> {
        watched(|watch| {
            let idle = self.idle.take();
            let reopen = || self.as_opened.check().and_then(|()| open_dataset(&self.resolved, self.rows, watch));
            let dataset = idle.map_or_else(reopen, Ok).reading(&self.name)?;
            let result = watch.confirm(work(&dataset));
            self.idle.put(dataset);
            result.reading(&self.name)
        })
    }

    /// The bands of those `numbers`, from 1, which should be all that will be read.
    pub fn bands(&self, numbers: &[usize]) -> Result<Vec<Band>> {
        if let Some(number) = numbers.iter().find(|number| !(1..=self.band_count).contains(number)) {
            return Err(format!("it has no band {number}; its bands are 1 to {}", self.band_count)).reading(&self.name);
        }
        if let Some((_, bands)) = &self.tiled {
            return Ok(numbers.iter().map(|number| bands[number - 1].clone()).collect());
        }
        self.with_dataset(|dataset| {
            let mut bands = numbers.iter().map(|&number| Band::of(dataset, number)).collect::<Fallible<Vec<_>>>()?;
            let is_by_pixel = dataset.metadata_item("INTERLEAVE", "IMAGE_STRUCTURE").as_deref() == Some("PIXEL");
            let are_alike =
                bands.array_windows().all(|[a, b]| a.data_type == b.data_type && a.block_size == b.block_size);
            if is_by_pixel && are_alike && bands.len() >= MIN_BANDS_TOGETHER {
                let together: Arc<[usize]> = numbers.into();
                bands.iter_mut().for_each(|band| band.stored_with = together.clone());
            }
            Ok(bands)
        })
    }

    /// `stream`, which fails at its end if the files of any of `rasters` have changed by then.
    pub fn unless_changed<T: 'static>(rasters: &[&Self], stream: Stream<T>) -> Stream<T> {
        FileStates::guard(
            rasters.iter().map(|raster| (raster.as_opened.clone(), raster.name.clone())).collect(),
            stream,
        )
    }

    fn key(&self, plane: Plane, place: [usize; 2]) -> BlockKey {
        (self.id, plane, place)
    }

    /// The origin and size of the block in that column and row. The last blocks are narrower.
    pub fn window(&self, band: &Band, place: [usize; 2]) -> [[usize; 2]; 2] {
        let origin = [0, 1].map(|axis| place[axis] * band.block_size[axis]);
        [origin, [0, 1].map(|axis| band.block_size[axis].min(self.size[axis] - origin[axis]))]
    }

    /// The stored values of one block. Those of the bands that are stored with it go into the cache too.
    pub fn values(&self, band: &Band, place: [usize; 2], cache: &BlockCache) -> Result<Block> {
        cache.get(self.key(Plane::Values(band.number), place), || {
            let [origin, size] = self.window(band, place);
            if let Some((tiles, _)) = &self.tiled
                && let Some(Window { cells, has_data }) = tiles.read(band, origin, size).reading(&self.name)?
            {
                if band.mask == Some(Mask::OF_TILES) {
                    cache.put(self.key(Plane::Mask(Mask::OF_TILES, band.number, band.block_size), place), has_data)?;
                }
                return Ok(cells);
            }
            let mut unkept = Ok(());
            let own = self.with_dataset(|dataset| {
                let bytes = size[0] * size[1] * band.cell_bytes();
                let mut own = None;
                for numbers in band.stored_with.chunks((MAX_BYTES_TOGETHER / bytes).max(1)) {
                    for (&number, cells) in numbers.iter().zip(read_windows(dataset, numbers, origin, size)?) {
                        if number == band.number {
                            own = Some(cells);
                        } else if unkept.is_ok() {
                            unkept = cache.put(self.key(Plane::Values(number), place), cells).map(drop);
                        }
                    }
                }
                let read = if self.band_count == 1 { read_uncached } else { read_window };
                own.map_or_else(|| read(&dataset.rasterband(band.number)?, origin, size), Ok)
            });
            unkept.and(own)
        })
    }

    /// A byte for each cell of one of `band`'s blocks, which is zero where there is no data.
    pub fn mask(&self, band: &Band, mask: Mask, place: [usize; 2], cache: &BlockCache) -> Result<Block> {
        let of_band = if mask == Mask::OF_TILES { band.number } else { 0 };
        cache.get(self.key(Plane::Mask(mask, of_band, band.block_size), place), || {
            let [origin, size] = self.window(band, place);
            if let Some((tiles, _)) = self.tiled.as_ref().filter(|_| mask == Mask::OF_TILES) {
                return Ok(tiles
                    .read(band, origin, size)
                    .reading(&self.name)?
                    .map(|window| window.has_data)
                    .unwrap_or_default());
            }
            self.with_dataset(|dataset| read_mask(dataset, mask, origin, size))
        })
    }
}
