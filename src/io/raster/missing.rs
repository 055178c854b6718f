//! The stored values by which a band says that a cell has no data.

use arrow_schema::DataType;
use gdal::Metadata;
use gdal::raster::RasterBand;

use crate::error::Fallible;

/// The band metadata that lists further ranges of them, as `-9999:-9990 1000:inf`.
const RANGES_KEY: &str = "NODATA_RANGES";

/// Closed ranges.
#[derive(Clone, Default, PartialEq)]
pub struct MissingValues(Vec<[f64; 2]>);

impl MissingValues {
    /// GDAL knows one value for a band, and passes over that beside a mask, and for signed bytes in older versions.
    pub fn of(band: &RasterBand, data_type: &DataType, is_netcdf: bool) -> Fallible<Self> {
        let as_stored = |value: f64| match data_type {
            DataType::Float32 => f64::from(value as f32),
            DataType::Int8 if (128.0..256.0).contains(&value) => value - 256.0,
            // netCDF's older formats have no unsigned attributes.
            DataType::UInt8 if is_netcdf && (-128.0..0.0).contains(&value) => value + 256.0,
            DataType::UInt16 if is_netcdf && (-32_768.0..0.0).contains(&value) => value + 65_536.0,
            _ => value,
        };
        let only = |value: f64| {
            let value = as_stored(value);
            // The greatest float of either sign is written with any number of digits, and no data comes near it.
            let vast = f64::from(f32::MAX) / 2.0;
            if data_type.is_floating() && value.abs() > vast {
                return if value < 0.0 { [f64::NEG_INFINITY, -vast] } else { [vast, f64::INFINITY] };
            }
            // As in GDAL, since the value is often written with too few digits.
            let share = if data_type.is_floating() { 4.0 * f64::from(f32::EPSILON) } else { 0.0 };
            let slack = share * value.abs();
            [value - slack, value + slack]
        };
        let attribute = |name: &str| -> Vec<f64> {
            let text = band.metadata_item(name, "").unwrap_or_default();
            text.split(['{', ',', '}']).filter_map(|number| number.trim().parse().ok()).collect()
        };
        let mut ranges: Vec<_> =
            band.no_data_value().filter(|_| is_compared_exactly(data_type)).map(only).into_iter().collect();
        if band.metadata_item("NETCDF_VARNAME", "").is_some() {
            ranges.extend(attribute("missing_value").into_iter().map(only));
        }
        // Packed files give these limits in either unit.
        if is_netcdf && band.scale().unwrap_or(1.0) == 1.0 && band.offset().unwrap_or(0.0) == 0.0 {
            let signed_as_stored = |least: f64| if data_type.is_floating() { as_stored(least) } else { least };
            ranges.extend(
                attribute("valid_min").into_iter().map(|least| [f64::MIN, signed_as_stored(least).next_down()]),
            );
            ranges.extend(attribute("valid_max").into_iter().map(|most| [as_stored(most).next_up(), f64::MAX]));
        }
        for range in band.metadata_item(RANGES_KEY, "").unwrap_or_default().split_whitespace() {
            let ends = range.split_once(':').and_then(|(low, high)| Some([low.parse().ok()?, high.parse().ok()?]));
            let [low, high] = ends.ok_or_else(|| format!("its {RANGES_KEY} hold {range:?}; write each as LOW:HIGH"))?;
            ranges.push(if low == high { only(low) } else { [low, high] });
        }
        ranges.retain(|[low, high]| low <= high);
        ranges.dedup();
        Ok(Self(ranges))
    }

    /// Whether these stand for all of GDAL's mask of a band that has only a nodata value, which then need not be read.
    pub fn cover_nodata(band: &RasterBand, data_type: &DataType) -> bool {
        is_compared_exactly(data_type)
            && band.no_data_value().is_some_and(|nodata| data_type.is_floating() || nodata.fract() == 0.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn contains(&self, stored: f64) -> bool {
        self.0.iter().any(|&[low, high]| low <= stored && stored <= high)
    }

    /// Turns those among `stored` into NaN.
    #[inline]
    pub fn blank(&self, stored: &mut [f64]) {
        for &[low, high] in &self.0 {
            stored
                .iter_mut()
                .for_each(|value| *value = if (low <= *value) & (*value <= high) { f64::NAN } else { *value });
        }
    }
}

/// Whether a double tells its values from the nodata value as well as GDAL's mask does.
fn is_compared_exactly(data_type: &DataType) -> bool {
    !matches!(data_type, DataType::Int64 | DataType::UInt64 | DataType::Float16)
}
