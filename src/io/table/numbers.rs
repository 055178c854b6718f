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

    /// The column's numbers, out of all the `columns` of some rows. `fid_of` gives the feature of each row.
    pub fn read(&self, columns: &[ArrayRef], fid_of: impl Fn(usize) -> i64) -> Result<Float64Array> {
        let values = &columns[self.place];
        if !values.data_type().is_string() {
            return Ok(schema::cast(values, &DataType::Float64).or_fail()?.as_primitive::<Float64Type>().clone());
        }
        let text = schema::cast(values, &DataType::Utf8).or_fail()?;
        let parse = |(row, text): (usize, Option<&str>)| {
            let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
            let refuse = |doubt: &str| {
                Error::Usage(format!(
                    "{} {text:?} for feature {}{doubt}; write numbers with a decimal point and no separator of thousands",
                    self.complaint,
                    fid_of(row)
                ))
            };
            if may_be_thousands(text, '.') && has_decimal_comma(columns, row) {
                return Err(refuse(", which may be thousands, as the row also has a number with a decimal comma"));
            }
            text.parse().map(Some).map_err(|_| refuse(""))
        };
        text.as_string::<i32>().iter().enumerate().map(parse).collect()
    }

    /// [`Self::read`] for the features of those `fids`.
    pub fn of_features(&self, columns: &[ArrayRef], fids: &Int64Array) -> Result<Float64Array> {
        self.read(columns, |row| fids.value(row))
    }
}

/// The digits on either side of the `mark`, if the text is a number with one.
fn digits_around(text: &str, mark: char) -> Option<(&str, &str)> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = text.trim().trim_start_matches('-').split_once(mark);
    parts.filter(|&(before, after)| is_digits(before) && is_digits(after))
}

fn may_be_thousands(text: &str, mark: char) -> bool {
    digits_around(text, mark)
        .is_some_and(|(before, after)| before.len() <= 3 && !before.starts_with('0') && after.len() == 3)
}

fn has_decimal_comma(columns: &[ArrayRef], row: usize) -> bool {
    let mut cells = columns.iter().filter_map(|column| Some(column.as_string_opt::<i32>()?.value(row)));
    cells.any(|cell| digits_around(cell, ',').is_some() && !may_be_thousands(cell, ','))
}
