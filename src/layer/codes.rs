//! `--match-column`: the codes by which input and overlay features recognise each other.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::{DataType, Schema};

use super::IndexedLayer;
use crate::error::{Context, Result};
use crate::io::table::schema;

/// A column as text, so that the number 7, 7.0 and the text `7` are one code.
pub struct Codes(StringArray);

impl Codes {
    pub fn new(column: &ArrayRef) -> Result<Self> {
        if column.data_type().is_numeric() && !column.data_type().is_integer() {
            let numbers = arrow_cast::cast(column, &DataType::Float64).or_fail()?;
            return Ok(Self(
                numbers
                    .as_primitive::<Float64Type>()
                    .iter()
                    .map(|number| number.map(|number| number.to_string()))
                    .collect(),
            ));
        }
        Ok(Self(arrow_cast::cast(column, &DataType::Utf8).or_fail()?.as_string().clone()))
    }

    /// `None` where the code is null or blank, which matches nothing.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.0.is_valid(row).then(|| self.0.value(row).trim()).filter(|code| !code.is_empty())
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
