//! Columns as numbers, also where a text file has given them as text.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array};
use arrow_schema::{DataType, Schema};

use super::schema;
use crate::error::{Context, Error, Result};
use crate::io::names;

/// A column of one dataset that a flag takes numbers from.
#[derive(Clone)]
pub struct NumberColumn {
    pub place: usize,
    pub name: String,
    /// The dataset, and what is asked of the column.
    complaint: String,
}

impl NumberColumn {
    /// Fails unless the column holds numbers, or is of a format that has only text.
    pub fn find(dataset: &str, columns: &Schema, name: &str, flag: &str) -> Result<Self> {
        let place = schema::find(columns, name).map_err(|cause| Error::Usage(format!("{dataset}: {cause}")))?;
        let field = columns.field(place);
        let complaint = format!("{dataset}: {flag} needs numbers, and column {name} holds");
        let is_all_text = ["csv", "tsv", "psv", "txt"].contains(&names::extension(dataset).as_str());
        if !(field.data_type().is_numeric() || is_all_text && field.data_type().is_string()) {
            return Err(Error::Usage(format!("{complaint} {}; choose another column", field.data_type())));
        }
        Ok(Self { place, name: field.name().clone(), complaint })
    }

    /// The numbers in some `values` of the column. `fid_of` gives the feature of each.
    pub fn read(&self, values: &ArrayRef, fid_of: impl Fn(usize) -> i64) -> Result<Float64Array> {
        if !values.data_type().is_string() {
            return Ok(schema::cast(values, &DataType::Float64).or_fail()?.as_primitive::<Float64Type>().clone());
        }
        let text = schema::cast(values, &DataType::Utf8).or_fail()?;
        let parse = |(row, text): (usize, Option<&str>)| {
            let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
            text.parse().map(Some).map_err(|_| {
                Error::Usage(format!(
                    "{} {text:?} for feature {}; write numbers with a decimal point and no separator of thousands",
                    self.complaint,
                    fid_of(row)
                ))
            })
        };
        text.as_string::<i32>().iter().enumerate().map(parse).collect()
    }

    /// [`Self::read`] for the features of those `fids`, out of all their `columns`.
    pub fn of_features(&self, columns: &[ArrayRef], fids: &Int64Array) -> Result<Float64Array> {
        self.read(&columns[self.place], |row| fids.value(row))
    }
}
