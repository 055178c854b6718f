//! The values of some columns as keys that sort, with nulls last.

use arrow_array::ArrayRef;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, SortOptions};
use foldhash::HashMap;

use crate::error::{Context, Result};

pub fn converter<'a>(types: impl Iterator<Item = &'a DataType>) -> Result<RowConverter> {
    let order = SortOptions { descending: false, nulls_first: false };
    RowConverter::new(types.map(|data_type| SortField::new_with_options(data_type.clone(), order)).collect()).or_fail()
}

/// For each row, the place of its key among the distinct ones, in order; and the first row of each of those.
pub fn ranks(columns: &[ArrayRef], rows: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    if columns.is_empty() {
        return Ok((vec![0; rows], (0..rows.min(1) as u32).collect()));
    }
    let keys = converter(columns.iter().map(|column| column.data_type()))?.convert_columns(columns).or_fail()?;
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
