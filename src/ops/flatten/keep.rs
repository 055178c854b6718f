//! Which feature keeps a piece that several cover.

use std::str::FromStr;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Float64Array, StringArray};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Schema, SortOptions};

use crate::error::{Context, Error, Result};
use crate::flag::KEEP;
use crate::io::table::schema;
use crate::layer::Layer;

/// Which of the features that cover a piece keeps it. Ties go to the first, and a missing value loses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Winner {
    /// The earliest row.
    First,
    /// The latest row.
    Last,
    /// The least value of this column.
    Min(String),
    /// The greatest value of this column.
    Max(String),
}

impl FromStr for Winner {
    type Err = Error;

    /// From `first`, `last`, `min:COLUMN` or `max:COLUMN`.
    fn from_str(text: &str) -> Result<Self> {
        let (rule, column) = text.split_once(':').unwrap_or((text, ""));
        match (rule.to_lowercase().as_str(), column.is_empty()) {
            ("first", true) => Ok(Self::First),
            ("last", true) => Ok(Self::Last),
            ("min", false) => Ok(Self::Min(column.into())),
            ("max", false) => Ok(Self::Max(column.into())),
            _ => Err(Error::usage("write first, last, min:COLUMN or max:COLUMN")),
        }
    }
}

impl Winner {
    /// The place of its column, if it has one.
    pub(crate) fn column_in(&self, columns: &Schema) -> Result<Option<usize>> {
        let (Self::Min(name) | Self::Max(name)) = self else { return Ok(None) };
        schema::find(columns, name)
            .map(Some)
            .map_err(|cause| Error::Usage(format!("{KEEP} cannot use the input: {cause}")))
    }

    /// For each row, its place in the order of winning.
    pub(crate) fn ranks(&self, layer: &Layer) -> Result<Vec<usize>> {
        let mut order: Vec<usize> = (0..layer.len()).collect();
        if let Some(place) = self.column_in(&layer.attributes.schema)? {
            let values = comparable(&layer.attributes.column(place)?)?;
            let how = SortOptions { descending: matches!(self, Self::Max(_)), nulls_first: false };
            let converter =
                RowConverter::new(vec![SortField::new_with_options(values.data_type().clone(), how)]).or_fail()?;
            let keys = converter.convert_columns(&[values]).or_fail()?;
            order.sort_by_key(|&row| keys.row(row));
        } else if *self == Self::Last {
            order.reverse();
        }
        let mut ranks = vec![0; order.len()];
        for (rank, row) in order.into_iter().enumerate() {
            ranks[row] = rank;
        }
        Ok(ranks)
    }
}

/// Text that is all numbers counts as numbers. Blank text and NaN are missing.
fn comparable(values: &ArrayRef) -> Result<ArrayRef> {
    if values.data_type().is_floating() {
        let numbers = Float64Array::from(schema::cast(values, &DataType::Float64).or_fail()?.to_data());
        return Ok(Arc::new(
            numbers.iter().map(|number| number.filter(|number| !number.is_nan())).collect::<Float64Array>(),
        ));
    }
    if !values.data_type().is_string() {
        return Ok(values.clone());
    }
    let text = schema::cast(values, &DataType::Utf8).or_fail()?;
    let text: StringArray =
        text.as_string::<i32>().iter().map(|text| text.map(str::trim).filter(|text| !text.is_empty())).collect();
    let text: ArrayRef = Arc::new(text);
    schema::cast(&text, &DataType::Float64).map_or(Ok(text), |numbers| comparable(&numbers))
}
