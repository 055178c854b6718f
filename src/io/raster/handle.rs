//! Opening one raster file, and reading its mask.

use crate::runtime::locked;
use gdal::{Dataset, DatasetOptions, GdalOpenFlags};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::band::Mask;
use crate::error::Fallible;
use crate::gdal::band::read_window;
use crate::gdal::unstreamed::unstreamed;
use crate::gdal::{Watch, config};
use crate::io::names;

#[derive(Clone, Copy)]
pub(super) enum RowOrder {
    /// GDAL turns some netCDF files upside down, so that north is up.
    Usual,
    AsStored,
}

pub(super) fn open_dataset(name: &str, rows: RowOrder, watch: &Watch) -> Fallible<Dataset> {
    let open_as = |name: &str| {
        let open_flags = GdalOpenFlags::GDAL_OF_RASTER | GdalOpenFlags::GDAL_OF_VERBOSE_ERROR;
        let open = || Dataset::open_ex(names::openable(name), DatasetOptions { open_flags, ..Default::default() });
        watch.confirm(config::without_remote_listing(name, open))
    };
    let open = || match open_as(name)? {
        dataset if dataset.driver().short_name() == "Zarr" && config::is_on_a_server(name) => {
            open_as(&unstreamed(name))
        }
        dataset => Ok(dataset),
    };
    match rows {
        RowOrder::Usual => open(),
        RowOrder::AsStored => config::with_options(&[("GDAL_NETCDF_BOTTOMUP", "NO")], open),
    }
}

pub(super) fn read_mask(dataset: &Dataset, mask: Mask, origin: [usize; 2], size: [usize; 2]) -> Fallible<Vec<u8>> {
    let mut has_data = match mask.of_band {
        Some(number) => read_window(&dataset.rasterband(number)?.open_mask_band()?, origin, size)?,
        None => vec![1; size[0] * size[1]],
    };
    if let Some(number) = mask.alpha {
        let origin = origin.map(|at| at as isize).into();
        let alpha = dataset.rasterband(number)?.read_as::<f32>(origin, size.into(), size.into(), None)?;
        has_data.iter_mut().zip(alpha.data()).for_each(|(has, &alpha)| *has *= u8::from(alpha > 0.0));
    }
    Ok(has_data)
}

/// The open datasets of one raster that no thread is using. A dataset serves one thread at a time.
#[derive(Default)]
pub(super) struct IdleDatasets(Mutex<Vec<Dataset>>);

/// How many there are of all rasters. A process may usually have 1,024 files open, and on macOS 256.
static IDLE: AtomicUsize = AtomicUsize::new(0);
const MAX_IDLE: usize = 100;

impl IdleDatasets {
    pub fn of(dataset: Dataset) -> Self {
        let this = Self::default();
        this.put(dataset);
        this
    }

    pub fn take(&self) -> Option<Dataset> {
        locked(&self.0).pop().inspect(|_| _ = IDLE.fetch_sub(1, Ordering::Relaxed))
    }

    /// The dataset is closed if too many are open.
    pub fn put(&self, dataset: Dataset) {
        if IDLE.load(Ordering::Relaxed) < MAX_IDLE {
            IDLE.fetch_add(1, Ordering::Relaxed);
            locked(&self.0).push(dataset);
        }
    }

    pub fn close(&self) {
        while self.take().is_some() {}
    }
}

impl Drop for IdleDatasets {
    fn drop(&mut self) {
        self.close();
    }
}
