//! `transfer --weights`: a raster, or a layer.

use crate::crs::{Crs, Geodesy};
use crate::error::{Error, Result};
use crate::flag::WEIGHTS;
use crate::io::input::{Input, ReadSet};
use crate::layer::{Import, IndexedLayer, Role, surroundings_of};
use crate::ops::grid::zonal::{CellWeight, ZonalOptions, Zoner};
use crate::ops::grid::{RasterChoice, SampledRaster};
use crate::ops::transfer::{Weigher, size_within};
use crate::options::Source;
use crate::runtime::Run;

pub enum Weights {
    Raster(SampledRaster),
    Layer(Box<Input>),
}

impl Weights {
    /// Its files are added to what is `read`.
    pub fn open(source: &Source, read: &mut ReadSet, run: &Run) -> Result<Self> {
        let as_layer = match Input::open(&source.without_columns(), "weights-", &run.report) {
            Ok(layer) => {
                read.files.extend(layer.files.iter().cloned());
                return Ok(Self::Layer(layer.into()));
            }
            Err(error) => error,
        };
        let neither =
            |as_raster| Error::Failed(format!("{WEIGHTS} is no layer ({as_layer}), and no raster ({as_raster})"));
        let sampled = RasterChoice::default().open(&source.dataset, "weights").map_err(neither)?;
        if sampled.raster.data_band_count > 1 {
            return Err(Error::Usage(format!(
                "{WEIGHTS} {} has several bands; choose one with gdal_translate -b",
                sampled.raster.name
            )));
        }
        read.files.extend(sampled.raster.files.iter().cloned());
        Ok(Self::Raster(sampled))
    }

    /// For the features of `source`, which are in `crs`.
    pub fn weigher(self, source: &mut Input, crs: Option<&Crs>, run: &Run) -> Result<Weigher> {
        match self {
            Self::Raster(sampled) => {
                let options = ZonalOptions { cell_weight: CellWeight::Fraction, ..ZonalOptions::default() };
                let zoner = Zoner::new(source, &[sampled], None, &options, &[], run)?;
                let negative = || Error::step("the weights under it are negative; mark those cells as nodata");
                Ok(Box::new(move |shape| Some(zoner.sum_under(shape)?).filter(|&sum| sum >= 0.0).ok_or_else(negative)))
            }
            Self::Layer(layer) => {
                let import = Import::new(&layer, crs, || surroundings_of(source, run).map(Some), &run.report)?;
                let (layer, geodesy) = (IndexedLayer::load(&layer, Role::Blade, crs, import, run)?, Geodesy::of(crs));
                Ok(Box::new(move |shape| size_within(shape, &layer, &geodesy)))
            }
        }
    }
}
