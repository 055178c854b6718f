//! The prepared input, kept in the work folder so that later stages can read it again.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt32Type};
use arrow_array::{ArrayRef, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;

use super::folder::{ATTRIBUTES, FEATURES};
use super::{InputsRecord, WorkFolder};
use crate::crs::Crs;
use crate::error::{Context, Error, Result};
use crate::io::table::rows::GeometryBuilder;
use crate::io::table::spool::{Spool, SpoolWriter};
use crate::issues::IssueLog;
use crate::layer::{FeatureStream, Features, InputSet, Shapes, rows_of};
use crate::runtime::Run;

/// Writes the usable features of `inputs`, in `crs`, and returns their number.
pub fn store(inputs: &InputSet, crs: Option<&Crs>, folder: &WorkFolder, log: &IssueLog, run: &Run) -> Result<u64> {
    let mut shapes = SpoolWriter::create(&folder.file(FEATURES))?;
    let mut attributes = SpoolWriter::create(&folder.file(ATTRIBUTES))?;
    // A first batch with no rows keeps the schema, even if no feature follows.
    attributes.write(&RecordBatch::new_empty(inputs.schema.clone()))?;
    let prepared = inputs.features(crs, run)?.tallied("inputs", log, run, |features| {
        let (mut geometry, mut fids, mut rows) = (GeometryBuilder::default(), Vec::new(), Vec::new());
        let tally = features.each(|feature, _| {
            geometry.push_shape(Some(feature.shape));
            fids.push(feature.fid);
            rows.push(feature.row as u32);
            Ok(())
        })?;
        let columns: [(&str, ArrayRef); 3] = [
            ("file", Arc::new(UInt32Array::from_value(features.file as u32, fids.len()))),
            ("fid", Arc::new(Int64Array::from(fids))),
            ("geometry", Arc::new(geometry.finish()?.wkb)),
        ];
        Ok(((RecordBatch::try_from_iter(columns).or_fail()?, rows_of(&features.attributes, rows)?), tally))
    });
    let mut rows = 0;
    for batch in prepared {
        let (some_shapes, their_attributes) = batch?;
        if some_shapes.num_rows() > 0 {
            rows += some_shapes.num_rows() as u64;
            shapes.write(&some_shapes)?;
            attributes.write(&their_attributes)?;
        }
    }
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

pub fn read(folder: &WorkFolder, inputs: &InputsRecord, columns: Columns) -> Result<FeatureStream> {
    let mut attributes = Spool::Named(folder.file(ATTRIBUTES)).read()?.skip(1);
    let (names, mut next) = (inputs.names(), 0);
    let batches = Spool::Named(folder.file(FEATURES)).read()?.map(move |batch| {
        let batch = batch?;
        let first = next;
        next += batch.num_rows();
        let file = batch["file"].as_primitive::<UInt32Type>().value(0) as usize;
        let stored = if columns == Columns::All { attributes.next() } else { None };
        Ok(Features {
            file,
            source_file: names[file].clone(),
            first,
            rows: 0..batch.num_rows(),
            fids: batch["fid"].as_primitive::<Int64Type>().clone(),
            attributes: stored.unwrap_or_else(|| batch.project(&[]).or_fail())?,
            shapes: Shapes::Stored(batch["geometry"].as_binary().clone()),
        })
    });
    Ok(FeatureStream { batches: Box::new(batches), count: Some(inputs.rows) })
}
