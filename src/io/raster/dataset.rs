//! Opening rasters, and reading their bands block by block.

use std::path::PathBuf;
use std::sync::Mutex;

use arrow_schema::DataType;
use gdal::{Dataset, DatasetOptions, GdalOpenFlags, Metadata};

use super::band_title;
use crate::crs::Crs;
use crate::error::{Context, Fallible, Result, listed};
use crate::gdal::vector::files_of;
use crate::gdal::{Watch, band, watched};
use crate::io::file_state::FileStates;
use crate::io::names;
use crate::runtime::locked;

/// The most cells read at once. A file stored as one strip has larger blocks than that.
const MAX_BLOCK_CELLS: usize = 1 << 20;

pub struct Raster {
    pub name: String,
    resolved: String,
    /// x = a·column + b·row + c and y = d·column + e·row + f.
    pub transform: [f64; 6],
    pub size: [usize; 2],
    pub crs: Option<Crs>,
    pub band_count: usize,
    pub files: Vec<PathBuf>,
    /// A dataset serves one thread at a time.
    idle: Mutex<Vec<Dataset>>,
    as_opened: FileStates,
}

/// A band, or the mask that says which of its cells have data.
#[derive(Clone)]
pub struct Band {
    number: usize,
    is_mask: bool,
    pub data_type: DataType,
    pub block_size: [usize; 2],
    /// A value for no data that the mask does not know of: older GDAL takes signed bytes for unsigned ones.
    pub signed_nodata: Option<i8>,
    /// Its time, or else its description.
    pub title: Option<String>,
    /// Scale and offset, unless they change nothing.
    pub scaling: Option<(f64, f64)>,
    has_mask: bool,
}

impl Band {
    /// Whether a stored value that the mask lets through is one.
    #[inline]
    pub fn is_data(&self, stored: f64) -> bool {
        !stored.is_nan() && self.signed_nodata.is_none_or(|nodata| stored != f64::from(nodata))
    }

    pub fn mask(&self) -> Option<Self> {
        self.has_mask.then(|| Self { is_mask: true, data_type: DataType::UInt8, ..self.clone() })
    }
}

fn open_dataset(name: &str, watch: &Watch) -> Fallible<Dataset> {
    let open_flags = GdalOpenFlags::GDAL_OF_RASTER | GdalOpenFlags::GDAL_OF_VERBOSE_ERROR;
    watch.confirm(Dataset::open_ex(name, DatasetOptions { open_flags, ..Default::default() }))
}

/// A netCDF file often has no CRS, and only the units of its axes say that they are longitude and latitude.
fn crs_of(dataset: &Dataset, first_y: f64) -> Option<Crs> {
    let is_longitude = |entry: &String| {
        let units = entry.split_once("#units=").map(|(_, units)| units.to_lowercase().replace("degrees", "degree"));
        matches!(units.as_deref(), Some("degree_east" | "degree_e" | "degreee"))
    };
    let is_in_degrees =
        || first_y.abs() <= 100.0 && dataset.metadata_domain("").unwrap_or_default().iter().any(is_longitude);
    dataset.spatial_ref().ok().as_ref().and_then(Crs::of).or_else(|| is_in_degrees().then(Crs::wgs84)?.ok())
}

impl Raster {
    /// `crs` is assigned to it, in place of any that it has.
    pub fn open(name: &str, crs: Option<&Crs>) -> Result<Self> {
        watched(|watch| {
            let resolved = names::resolve(name);
            let name = names::without_password(name);
            let dataset = open_dataset(&resolved, watch).reading(&name)?;
            if dataset.raster_count() == 0 {
                let entries = dataset.metadata_domain("SUBDATASETS").unwrap_or_default();
                let parts = entries.iter().filter_map(|entry| entry.split_once("_NAME=")).map(|(_, name)| name);
                return Err(format!("it has no bands of its own; name one of its subdatasets: {}", listed(parts)))
                    .reading(name);
            }
            let unplaced = "it has no georeferencing; give it some with gdal_translate -a_ullr, or gdalwarp if it has control points";
            let [c, a, b, f, d, e] = dataset.geo_transform().map_err(|_| unplaced).reading(&name)?;
            let files: Vec<_> = files_of(&dataset).iter().filter_map(|file| names::local_path(file)).collect();
            Ok(Self {
                transform: [a, b, c, d, e, f],
                size: dataset.raster_size().into(),
                crs: crs.cloned().or_else(|| crs_of(&dataset, f)),
                band_count: dataset.raster_count(),
                as_opened: FileStates::of(&files),
                files,
                idle: Mutex::new(vec![dataset]),
                name,
                resolved,
            })
        })
    }

    fn with_dataset<T>(&self, work: impl FnOnce(&Dataset) -> Fallible<T>) -> Result<T> {
        watched(|watch| {
            let idle = locked(&self.idle).pop();
            let reopen = || self.as_opened.check().and_then(|()| open_dataset(&self.resolved, watch));
            let dataset = idle.map_or_else(reopen, Ok).reading(&self.name)?;
            let result = watch.confirm(work(&dataset));
            locked(&self.idle).push(dataset);
            result.reading(&self.name)
        })
    }

    /// Band `number`, from 1.
    pub fn band(&self, number: usize) -> Result<Band> {
        if !(1..=self.band_count).contains(&number) {
            return Err(format!("it has no band {number}; its bands are 1 to {}", self.band_count)).reading(&self.name);
        }
        self.with_dataset(|dataset| {
            let band = dataset.rasterband(number)?;
            let data_type = match band::type_name(&band).as_str() {
                "Byte" | "UInt8"
                    if band.metadata_item("PIXELTYPE", "IMAGE_STRUCTURE").as_deref() == Some("SIGNEDBYTE") =>
                {
                    DataType::Int8
                }
                "Byte" => DataType::UInt8,
                name => name.parse().map_err(|_| format!("band {number} holds {name} values, which no column can"))?,
            };
            let (width, height) = band.block_size();
            let width = width.min(MAX_BLOCK_CELLS);
            let scaling = (band.scale().unwrap_or(1.0), band.offset().unwrap_or(0.0));
            Ok(Band {
                number,
                is_mask: false,
                signed_nodata: band
                    .no_data_value()
                    .filter(|nodata| data_type == DataType::Int8 && f64::from(*nodata as i8) == *nodata)
                    .map(|nodata| nodata as i8),
                title: band_title::of(dataset, &band),
                data_type,
                block_size: [width, height.min(MAX_BLOCK_CELLS / width)],

                scaling: Some(scaling).filter(|scaling| *scaling != (1.0, 0.0)),
                has_mask: band.mask_flags().is_ok_and(|flags| !flags.is_all_valid()),
            })
        })
    }

    /// The cells of one block, row by row. The last blocks are narrower.
    pub fn read_block(&self, band: &Band, block: [usize; 2]) -> Result<Vec<u8>> {
        let origin = [0, 1].map(|axis| block[axis] * band.block_size[axis]);
        let size = [0, 1].map(|axis| band.block_size[axis].min(self.size[axis] - origin[axis]));
        self.with_dataset(|dataset| {
            let values = dataset.rasterband(band.number)?;
            if band.is_mask {
                return band::read_window(&values.open_mask_band()?, origin, size);
            }
            band::read_window(&values, origin, size)
        })
    }
}
