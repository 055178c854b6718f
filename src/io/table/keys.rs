//! The values of some columns as keys that sort, with nulls last.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, SortOptions};
use foldhash::HashMap;

use crate::error::{Context, Result};

pub fn converter<'a>(types: impl Iterator<Item = &'a DataType>) -> Result<RowConverter> {
    let order = SortOptions { descending: false, nulls_first: false };
    RowConverter::new(types.map(|data_type| SortField::new_with_options(data_type.clone(), order)).collect()).or_fail()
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
    converter.convert_columns(&columns.iter().map(unsigned).collect::<Vec<_>>()).or_fail()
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
