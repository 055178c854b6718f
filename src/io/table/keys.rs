//! The values of some columns as keys that sort, with nulls last. Texts that differ only in Unicode's normal form are one key.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::LargeStringArray;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, SortOptions};
use foldhash::HashMap;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::schema;
use crate::error::listed;
use crate::error::{Context, Result};
use crate::runtime::Report;

pub fn converter<'a>(types: impl Iterator<Item = &'a DataType>) -> Result<RowConverter> {
    let order = SortOptions { descending: false, nulls_first: false };
    RowConverter::new(types.map(|data_type| SortField::new_with_options(data_type.clone(), order)).collect()).or_fail()
}

/// A column whose text is in Unicode's composed form (NFC), so that `é` is the same whether it was saved as one code point or two.
pub fn composed(column: &ArrayRef) -> Result<ArrayRef> {
    if !schema::type_of_values(column.data_type()).is_string() {
        return Ok(column.clone());
    }
    let plain = schema::cast(column, &DataType::LargeUtf8).or_fail()?;
    let texts = plain.as_string::<i64>();
    if texts.iter().flatten().all(|text| text.is_ascii() || is_nfc(text)) {
        return Ok(column.clone());
    }
    let composed: LargeStringArray = texts.iter().map(|text| Some(text?.nfc().collect::<String>())).collect();
    schema::cast(&(Arc::new(composed) as ArrayRef), column.data_type()).or_fail()
}

/// Warns of values of the column of that `name` that make separate groups, though they differ only in letter case or spaces.
pub fn warn_of_near_duplicates(name: &str, values: &ArrayRef, report: &Report) -> Result<()> {
    if !schema::type_of_values(values.data_type()).is_string() {
        return Ok(());
    }
    let texts = schema::cast(&composed(values)?, &DataType::LargeUtf8).or_fail()?;
    let mut spellings = BTreeMap::<String, BTreeSet<&str>>::new();
    for text in texts.as_string::<i64>().iter().flatten() {
        spellings.entry(text.split_whitespace().collect::<String>().to_lowercase()).or_default().insert(text);
    }
    let spelled =
        |texts: BTreeSet<&str>| texts.iter().map(|text| format!("{text:?}")).collect::<Vec<_>>().join(" and ");
    let twins: Vec<String> = spellings.into_values().filter(|texts| texts.len() > 1).map(spelled).collect();
    if !twins.is_empty() {
        report.warn(format!(
            "column {name} has values that differ only in letter case or spaces, and stay apart: {}",
            listed(twins)
        ));
    }
    Ok(())
}

/// The key of each row. Zero is one key whatever its sign, and so is NaN.
pub fn of(converter: &RowConverter, columns: &[ArrayRef]) -> Result<Rows> {
    let unsigned = |column: &ArrayRef| -> ArrayRef {
        match column.data_type() {
            DataType::Float64 => Arc::new(
                column
                    .as_primitive::<Float64Type>()
                    .unary::<_, Float64Type>(|it| if it.is_nan() { it.abs() } else { it + 0.0 }),
            ),
            DataType::Float32 => Arc::new(
                column
                    .as_primitive::<Float32Type>()
                    .unary::<_, Float32Type>(|it| if it.is_nan() { it.abs() } else { it + 0.0 }),
            ),
            _ => column.clone(),
        }
    };
    converter
        .convert_columns(&columns.iter().map(|column| composed(&unsigned(column))).collect::<Result<Vec<_>>>()?)
        .or_fail()
}

/// For each row, the place of its key among the distinct ones, in order; and the first row of each of those.
pub fn ranks(columns: &[ArrayRef], rows: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    if columns.is_empty() {
        return Ok((vec![0; rows], (0..rows.min(1) as u32).collect()));
    }
    let keys = of(&converter(columns.iter().map(|column| column.data_type()))?, columns)?;
    let mut first_of = HashMap::default();
    let mut ranks: Vec<u32> =
        keys.iter().zip(0..).map(|(key, row)| *first_of.entry(key.data()).or_insert(row)).collect();
    let mut firsts: Vec<u32> = first_of.into_values().collect();
    firsts.sort_unstable_by_key(|&row| keys.row(row as usize));
    let mut rank_of_first = vec![0; rows];
    firsts.iter().zip(0..).for_each(|(&row, rank)| rank_of_first[row as usize] = rank);
    ranks.iter_mut().for_each(|first| *first = rank_of_first[*first as usize]);
    Ok((ranks, firsts))
}
