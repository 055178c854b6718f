//! What each feature puts in its cells, in the least type that holds it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use crate::error::{Context, Error, Result};
use crate::io::table::{keys, schema};

/// Each type, with the least and the greatest value that it holds besides the mark of a missing cell; and that mark.
const WHOLE_TYPES: [(DataType, [f64; 2], f64); 5] = [
    (DataType::UInt8, [0.0, 254.0], 255.0),
    (DataType::UInt16, [0.0, 65_534.0], 65_535.0),
    (DataType::Int16, [-32_767.0, 32_767.0], -32_768.0),
    (DataType::UInt32, [0.0, 4_294_967_294.0], 4_294_967_295.0),
    (DataType::Int32, [-2_147_483_647.0, 2_147_483_647.0], -2_147_483_648.0),
];

pub struct Values {
    pub data_type: DataType,
    pub nodata: Option<f64>,
    /// What each code is called, from 0 on.
    pub categories: Vec<String>,
    /// A cell with no feature, and then that of each feature; or one for all.
    cells: Vec<u8>,
    nulls: Option<NullBuffer>,
    is_constant: bool,
}

impl Values {
    /// 1 for every feature, and 0 for none.
    pub fn presence() -> Self {
        Self {
            data_type: DataType::UInt8,
            nodata: None,
            categories: Vec::new(),
            cells: vec![0, 1],
            nulls: None,
            is_constant: true,
        }
    }

    /// Shares, which no feature gives alone.
    pub fn shares() -> Self {
        Self { data_type: DataType::Float32, cells: vec![0; 8], ..Self::presence() }
    }

    /// Those of a `column` of that `name`. What is no number gets codes from 1, in its own order.
    pub fn of(name: &str, column: &ArrayRef) -> Result<Self> {
        let stored = schema::type_of_values(column.data_type());
        let (numbers, categories) = if stored.is_numeric() || *stored == DataType::Boolean {
            (schema::cast(column, &DataType::Float64).or_fail()?.as_primitive::<Float64Type>().clone(), Vec::new())
        } else {
            coded(column)?
        };
        let known = || numbers.iter().flatten().filter(|number| !number.is_nan());
        if stored.is_integer() && known().any(|number| number.abs() >= 2_f64.powi(53)) {
            return Err(Error::Usage(format!(
                "column {name} has numbers that no cell holds exactly; store them as text, which gets codes"
            )));
        }
        let fits =
            |[least, most]: [f64; 2]| known().all(|number| (least..=most).contains(&number) && number.fract() == 0.0);
        let whole = WHOLE_TYPES.into_iter().find(|(_, range, _)| !stored.is_floating() && fits(*range));
        let float = || {
            if known().all(|number| f64::from(number as f32) == number) { DataType::Float32 } else { DataType::Float64 }
        };
        let (data_type, nodata) =
            whole.map_or_else(|| (float(), f64::NAN), |(data_type, _, nodata)| (data_type, nodata));
        let all = Float64Array::from_iter_values(
            [nodata].into_iter().chain(numbers.iter().map(|number| number.unwrap_or(nodata))),
        );
        let cells = schema::cast(&(Arc::new(all) as ArrayRef), &data_type).or_fail()?.to_data().buffers()[0].to_vec();
        let nulls = Some(numbers.iter().map(|number| number.is_some_and(|number| !number.is_nan())).collect());
        Ok(Self { data_type, nodata: Some(nodata), categories, cells, nulls, is_constant: false })
    }

    /// The bytes of a cell with no feature.
    pub fn blank<const N: usize>(&self) -> [u8; N] {
        self.cells.as_chunks().0[0]
    }

    /// The bytes of a feature's cells. `None` if it has no value.
    #[inline]
    pub fn of_feature<const N: usize>(&self, number: usize) -> Option<[u8; N]> {
        let has_value = self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(number));
        has_value.then(|| self.cells.as_chunks().0[if self.is_constant { 1 } else { number + 1 }])
    }
}

fn coded(column: &ArrayRef) -> Result<(Float64Array, Vec<String>)> {
    let (ranks, firsts) = keys::ranks(std::slice::from_ref(column), column.len())?;
    let texts = schema::cast(column, &DataType::LargeUtf8).or_fail()?;
    let texts = texts.as_string::<i64>();
    let names = firsts
        .iter()
        .map(|&row| row as usize)
        .filter(|&row| texts.is_valid(row))
        .map(|row| texts.value(row).to_string());
    let codes = ranks.iter().enumerate().map(|(row, &rank)| texts.is_valid(row).then(|| f64::from(rank) + 1.0));
    Ok((codes.collect(), [String::new()].into_iter().chain(names).collect()))
}
