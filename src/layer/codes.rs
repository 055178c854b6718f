//! The codes by which the features of two layers recognise each other, as for `--match-column`. They are compared as
//! text, without the spaces around them.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::{DataType, Schema};

use super::IndexedLayer;
use crate::error::{Context, Result};
use crate::io::table::keys;
use crate::io::table::schema;

/// A column as text, so that the number 7, 7.0 and the text `7` are one code.
pub struct Codes(StringArray);

impl Codes {
    pub fn new(column: &ArrayRef) -> Result<Self> {
        let text = arrow_cast::cast(&keys::composed(column)?, &DataType::Utf8).or_fail()?;
        if !schema::type_of_values(column.data_type()).is_numeric() || schema::is_whole(column.data_type()) {
            return Ok(Self(text.as_string().clone()));
        }
        let shortest = |number: Option<&str>| Some(number?.parse::<f64>().ok()?.to_string());
        Ok(Self(text.as_string::<i32>().iter().map(shortest).collect()))
    }

    /// `None` where the code is null or blank, which matches nothing.
    pub fn get(&self, row: usize) -> Option<&str> {
        let code = self.0.is_valid(row).then(|| self.0.value(row).trim())?;
        Some(code.strip_suffix(".0").unwrap_or(code)).filter(|code| !code.is_empty())
    }
}

pub struct Matching {
    /// The input's column.
    pub column: usize,
    pub overlay: Codes,
}

impl Matching {
    /// `columns` are the input's and the overlay's, and `label` names the input.
    pub fn new(columns: &(String, String), input: &Schema, label: &str, overlay: &IndexedLayer) -> Result<Self> {
        let codes = schema::find(&overlay.attributes.schema, &columns.1).reading(overlay.label())?;
        Ok(Self {
            column: schema::find(input, &columns.0).reading(label)?,
            overlay: Codes::new(&overlay.attributes.column(codes)?)?,
        })
    }
}
