//! Which band of `--weights` goes with each band of values.

use crate::error::{Error, Result};
use crate::flag::WEIGHTS;
use crate::ops::grid::values::ValueColumn;

/// One of `weights`, which are all the bands of a raster, for each of `values`: the only one, or that of the same number.
pub fn for_each(values: &[ValueColumn], weights: &[ValueColumn]) -> Result<Vec<ValueColumn>> {
    let Some(first) = weights.first() else { return Ok(Vec::new()) };
    let (name, count) = (&first.raster.name, first.raster.data_band_count);
    let paired = |ValueColumn { raster, band, .. }: &ValueColumn| match weights.get(band.number - 1) {
        _ if count == 1 => Ok(first.clone()),
        Some(own) if count == raster.data_band_count => Ok(own.clone()),
        _ => Err(format!(
            "{WEIGHTS} {name} has {count} bands, and {} has {}; give one band of weights, or one for each band",
            raster.name, raster.band_count
        )),
    };
    values.iter().map(|column| paired(column).map_err(Error::Usage)).collect()
}
