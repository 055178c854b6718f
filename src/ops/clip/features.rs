//! The prepared input, kept in the work folder so that later stages can read it again.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt32Type};
use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;

use super::WorkFolder;
use super::folder::{ATTRIBUTES, FEATURES};
use crate::crs::Crs;
use crate::error::{Context, Error, Result, Stream};
use crate::io::table::spool::{Spool, SpoolWriter};
use crate::issues::IssueLog;
use crate::layer::{Features, InputSet};
use crate::runtime::Run;

/// Writes the usable features of `inputs`, in `crs`, and returns their number.
pub fn store(inputs: &InputSet, crs: Option<&Crs>, folder: &WorkFolder, log: &IssueLog, run: &Run) -> Result<u64> {
    let mut shapes = SpoolWriter::create(&folder.file(FEATURES))?;
    let mut attributes = SpoolWriter::create(&folder.file(ATTRIBUTES))?;
    // A first batch with no rows keeps the schema, even if no feature follows.
    attributes.write(&RecordBatch::new_empty(inputs.schema.clone()))?;
    let rows = inputs.read(crs, log, run, |features| {
        let columns: [(&str, ArrayRef); 3] = [
            ("file", Arc::new(UInt32Array::from_value(features.file as u32, features.fids.len()))),
            ("fid", Arc::new(features.fids)),
            ("geometry", Arc::new(features.wkb)),
        ];
        shapes.write(&RecordBatch::try_from_iter(columns).or_fail()?)?;
        attributes.write(&features.attributes)
    })?;
    shapes.finish()?;
    attributes.finish()?;
    Ok(rows)
}

pub fn stored_schema(folder: &WorkFolder) -> Result<SchemaRef> {
    let spool = Spool::Named(folder.file(ATTRIBUTES));
    let first = spool.read()?.next().ok_or_else(|| Error::read(&spool, "it is cut short"))?;
    Ok(first?.schema())
}

/// How much of each feature to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    All,
    GeometryOnly,
}

pub fn read(folder: &WorkFolder, columns: Columns) -> Result<Stream<Features>> {
    let mut attributes = Spool::Named(folder.file(ATTRIBUTES)).read()?.skip(1);
    let mut next = 0;
    Ok(Box::new(Spool::Named(folder.file(FEATURES)).read()?.map(move |batch| {
        let batch = batch?;
        let first = next;
        next += batch.num_rows() as u64;
        let stored = if columns == Columns::All { attributes.next() } else { None };
        Ok(Features {
            file: batch["file"].as_primitive::<UInt32Type>().value(0) as usize,
            first,
            fids: batch["fid"].as_primitive::<Int64Type>().clone(),
            wkb: batch["geometry"].as_binary().clone(),
            attributes: stored.unwrap_or_else(|| batch.project(&[]).or_fail())?,
        })
    })))
}
