//! What is known of a band, and what its stored values mean.

use std::sync::Arc;

use arrow_array::types::{ArrowPrimitiveType, Float16Type};
use arrow_array::{Array, ArrayRef, Float64Array};
use arrow_schema::DataType;
use gdal::raster::ColorInterpretation;
use gdal::raster::RasterBand;
use gdal::{Dataset, Metadata};

use super::band_title;
use super::missing::MissingValues;
use crate::error::Fallible;
use crate::gdal::band::type_name;
use crate::io::table::schema;

/// The most cells read at once. A file stored as one strip has larger blocks than that.
pub(super) const MAX_BLOCK_CELLS: usize = 1 << 20;

#[derive(Clone)]
pub struct Band {
    /// From 1.
    pub number: usize,
    pub data_type: DataType,
    pub block_size: [usize; 2],
    /// Its time, or else its description.
    pub title: Option<String>,
    /// As ISO 8601 spells it, though its calendar may have days that ours has not.
    pub time: Option<String>,
    /// Scale and offset, unless they change nothing.
    pub scaling: Option<(f64, f64)>,
    pub missing: MissingValues,
    pub mask: Option<Mask>,
    /// The numbers of the wanted bands that are decompressed along with this one, itself among them; or none.
    pub(super) stored_with: Arc<[usize]>,
}

/// Where cells are marked as having data, by bytes other than zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mask {
    /// The band whose mask GDAL gives.
    pub(super) of_band: Option<usize>,
    /// An alpha band that GDAL passes over, as it does beside a nodata value or for most types.
    pub(super) alpha: Option<usize>,
}

impl Mask {
    /// That of a mosaic, which has data wherever one of its tiles has.
    pub const OF_TILES: Self = Self { of_band: None, alpha: None };
}

/// The number of the last band, if that is the others' alpha.
pub(super) fn alpha_of(dataset: &Dataset) -> Option<usize> {
    let last = dataset.raster_count();
    (last > 1 && dataset.rasterband(last).ok()?.color_interpretation() == ColorInterpretation::AlphaBand)
        .then_some(last)
}

pub(super) fn data_type_of(band: &RasterBand) -> Option<DataType> {
    let is_signed = || band.metadata_item("PIXELTYPE", "IMAGE_STRUCTURE").as_deref() == Some("SIGNEDBYTE");
    match type_name(band).as_str() {
        "Byte" | "UInt8" if is_signed() => Some(DataType::Int8),
        "Byte" => Some(DataType::UInt8),
        name => name.parse().ok(),
    }
}

impl Band {
    pub(super) fn of(dataset: &Dataset, number: usize) -> Fallible<Self> {
        let band = dataset.rasterband(number)?;
        let data_type = data_type_of(&band)
            .ok_or_else(|| format!("band {number} holds {} values, which no column can", type_name(&band)))?;
        let (width, height) = band.block_size();
        let width = width.min(MAX_BLOCK_CELLS);
        let scaling = (band.scale().unwrap_or(1.0), band.offset().unwrap_or(0.0));
        let flags = band.mask_flags()?;
        let is_only_nodata =
            flags.is_nodata() && !flags.is_per_dataset() && MissingValues::cover_nodata(&band, &data_type);
        let mask = Mask {
            of_band: (!flags.is_all_valid() && !is_only_nodata).then_some(if flags.is_per_dataset() {
                1
            } else {
                number
            }),
            alpha: alpha_of(dataset).filter(|&alpha| alpha != number && !flags.is_alpha()),
        };
        let (time, title) = band_title::of(dataset, &band);
        Ok(Self {
            number,
            title,
            time,
            missing: MissingValues::of(&band, &data_type, dataset.driver().short_name() == "netCDF")?,
            data_type,
            block_size: [width, height.min(MAX_BLOCK_CELLS / width)],
            scaling: Some(scaling).filter(|scaling| *scaling != (1.0, 0.0)),
            mask: mask.of_band.or(mask.alpha).map(|_| mask),
            stored_with: Arc::default(),
        })
    }

    /// Adds the numbers of some stored cells to `out`: scaled, and NaN where they are missing or their `mask` is zero.
    #[inline]
    pub fn decode(&self, cells: &[u8], mask: Option<&[u8]>, out: &mut Vec<f64>) {
        let known = out.len();
        decode(&self.data_type, cells, out);
        let new = &mut out[known..];
        for (value, &is_there) in new.iter_mut().zip(mask.unwrap_or_default()) {
            *value = if is_there == 0 { f64::NAN } else { *value };
        }
        self.missing.blank(new);
        if let Some((scale, offset)) = self.scaling {
            new.iter_mut().for_each(|value| *value = *value * scale + offset);
        }
    }

    /// [`Self::decode`] into an empty list, with values that are to be shown as they were meant.
    pub fn decode_exactly(&self, cells: &[u8], mask: Option<&[u8]>, out: &mut Vec<f64>) {
        Self { scaling: None, ..self.clone() }.decode(cells, mask, out);
        self.scale_exactly(out);
    }

    /// Scales numbers as stored into the decimals that they were meant to be, where the scale is such as a tenth.
    pub(super) fn scale_exactly(&self, numbers: &mut [f64]) {
        let Some((scale, offset)) = self.scaling else { return };
        let (scale, offset) = (as_meant(scale), as_meant(offset));
        let per_unit = scale.recip().round();
        for number in numbers {
            *number = if per_unit.recip() == scale {
                (*number + offset * per_unit) / per_unit
            } else {
                *number * scale + offset
            };
        }
    }

    pub fn cell_bytes(&self) -> usize {
        self.data_type.primitive_width().unwrap_or(1)
    }

    /// What a cell that was meant to hold `value` is read as. Three tenths, or 0.3 in single precision, is not quite 0.3.
    pub fn as_read(&self, value: f64) -> f64 {
        let in_own_type =
            |stored: f64| if self.data_type == DataType::Float32 { f64::from(stored as f32) } else { stored };
        let Some((scale, offset)) = self.scaling else { return in_own_type(value) };
        let stored = (value - as_meant(offset)) / as_meant(scale);
        let rounding = 8.0 * f64::EPSILON * (value.abs() + offset.abs()) / scale.abs();
        let shortened = [stored.round(), format!("{stored:.10e}").parse().unwrap_or(stored)];
        match shortened.into_iter().find(|short| (short - stored).abs() <= rounding) {
            Some(short) => in_own_type(short) * scale + offset,
            None if stored.is_finite() && self.data_type == DataType::Float32 => in_own_type(stored) * scale + offset,
            None => value,
        }
    }
}

/// The short decimal behind a number that was stored in single precision, as netCDF's scales often are.
fn as_meant(number: f64) -> f64 {
    let single = number as f32;
    let was_single = (f64::from(single) - number).abs() <= 1e-14 * number.abs();
    let short = format!("{number:.5e}").parse::<f64>().ok();
    short.filter(|&short| was_single && short as f32 == single).unwrap_or(number)
}

fn decode(data_type: &DataType, bytes: &[u8], out: &mut Vec<f64>) {
    fn each<const N: usize>(bytes: &[u8], out: &mut Vec<f64>, number: impl Fn([u8; N]) -> f64) {
        out.extend(bytes.as_chunks().0.iter().map(|&cell| number(cell)));
    }
    match data_type {
        DataType::UInt8 => each(bytes, out, |cell| u8::from_ne_bytes(cell).into()),
        DataType::Int8 => each(bytes, out, |cell| i8::from_ne_bytes(cell).into()),
        DataType::UInt16 => each(bytes, out, |cell| u16::from_ne_bytes(cell).into()),
        DataType::Int16 => each(bytes, out, |cell| i16::from_ne_bytes(cell).into()),
        DataType::UInt32 => each(bytes, out, |cell| u32::from_ne_bytes(cell).into()),
        DataType::Int32 => each(bytes, out, |cell| i32::from_ne_bytes(cell).into()),
        DataType::UInt64 => each(bytes, out, |cell| u64::from_ne_bytes(cell) as f64),
        DataType::Int64 => each(bytes, out, |cell| i64::from_ne_bytes(cell) as f64),
        DataType::Float16 => {
            each(bytes, out, |cell| <Float16Type as ArrowPrimitiveType>::Native::from_ne_bytes(cell).into())
        }
        DataType::Float32 => each(bytes, out, |cell| f32::from_ne_bytes(cell).into()),
        _ => each(bytes, out, f64::from_ne_bytes),
    }
}

/// A number as a cell of that type.
pub(super) fn cell_of(number: f64, data_type: &DataType) -> Option<Vec<u8>> {
    let cell = schema::cast(&(Arc::new(Float64Array::from(vec![number])) as ArrayRef), data_type).ok()?;
    Some(cell.to_data().buffers().first()?.get(..data_type.primitive_width()?)?.to_vec())
}
