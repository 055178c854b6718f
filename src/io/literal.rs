//! A geometry given as WKT in place of a dataset's name.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, RecordBatch, RecordBatchIterator};

use super::arrow::ipc_read::IpcTable;
use super::reader::{TableFacts, TableReader};
use crate::error::Fallible;
use crate::gdal::spatial;
use ogrcut_kernel::BaseType;

pub const LABEL: &str = "the given shape";

fn type_in(name: &str) -> Option<BaseType> {
    let (head, _) = name.split_once('(')?;
    let mut words = head.split_whitespace();
    let base = BaseType::from_name(words.next()?)?;
    words.all(|word| ["Z", "M", "ZM"].contains(&word.to_uppercase().as_str())).then_some(base)
}

/// A file of such a name wins.
pub fn is_wkt(name: &str) -> bool {
    type_in(name).is_some() && name.trim_end().ends_with(')') && !Path::new(name).exists()
}

/// A table of one row.
pub fn open(wkt: &str) -> Fallible<(Box<dyn TableReader>, TableFacts)> {
    let wkb = spatial::wkt_to_wkb(wkt.trim()).ok_or("it is not WKT such as POLYGON ((0 0, 4 0, 4 3, 0 0))")?;
    let row = RecordBatch::try_from_iter([("geometry", Arc::new(BinaryArray::from_iter_values([wkb])) as ArrayRef)])?;
    let (table, facts) = IpcTable::from_reader(Box::new(RecordBatchIterator::new([Ok(row.clone())], row.schema())))?;
    Ok((table, TableFacts { primary: Some("geometry".into()), declared: type_in(wkt).into_iter().collect(), ..facts }))
}
