//! A layer in memory behind the reader trait, so that operations read it as they read a dataset.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::{InputSet, Layer};
use crate::error::{Fallible, Result};
use crate::io::input::Input;
use crate::io::reader::{ReadPlan, TableFacts, TableReader, TableScan};
use crate::io::table::rows::GeometryBuilder;
use crate::io::table::schema;
use crate::options::Source;
use crate::runtime::Report;

impl Layer {
    /// The layer as an operation reads it: an input for each run of rows from one dataset, with their FIDs.
    pub fn into_inputs(self, report: &Report) -> Result<InputSet> {
        let layer = Arc::new(self);
        let mut inputs = Vec::new();
        let mut first = 0;
        for ids in layer.ids.chunk_by(|a, b| a.source_file == b.source_file) {
            inputs.push(LayerTable::open(&layer, first..first + ids.len(), &ids[0].source_file, report)?);
            first += ids.len();
        }
        if inputs.is_empty() {
            inputs.push(LayerTable::open(&layer, 0..0, "an empty layer", report)?);
        }
        Ok(InputSet::alike(inputs))
    }
}

/// Some rows of a layer, behind the reader trait.
#[derive(Clone)]
struct LayerTable {
    layer: Arc<Layer>,
    rows: Range<usize>,
    /// The attributes, then the geometry.
    schema: SchemaRef,
}

impl LayerTable {
    fn open(layer: &Arc<Layer>, rows: Range<usize>, name: &str, report: &Report) -> Result<Input> {
        let attributes = layer.attributes.schema();
        let geometry = schema::free_name("geometry", schema::names(&attributes));
        let mut fields = attributes.fields().to_vec();
        fields.push(Field::new(&geometry, DataType::Binary, true).into());
        let schema = Arc::new(Schema::new(fields));
        let facts = TableFacts {
            schema: schema.clone(),
            layer: None,
            rows: Some(rows.len() as u64),
            files: Vec::new(),
            primary: Some(geometry),
            declared: Vec::new(),
            crs: layer.crs.clone(),
            filters: false,
        };
        let table = Box::new(Self { layer: layer.clone(), rows, schema });
        let mut input = Input::over(name.into(), table, facts, &Source::default(), "", report)?;
        input.is_known_valid = true;
        Ok(input)
    }

    /// Rows from `first` on, as many as `plan` allows in a batch.
    fn batch(&self, first: usize, plan: ReadPlan) -> Fallible<(Int64Array, RecordBatch)> {
        let mut geometry = GeometryBuilder::default();
        let mut end = first;
        while end < self.rows.end && end - first < plan.batch_rows && geometry.byte_count() < plan.batch_bytes {
            geometry.push_shape(Some(&self.layer.shapes[end]));
            end += 1;
        }
        let mut columns = self.layer.attributes.slice(first, end - first).columns().to_vec();
        columns.push(Arc::new(geometry.finish()?.wkb));
        let fids = self.layer.fids(first..end);
        Ok((fids, schema::batch(self.schema.clone(), columns, end - first)?))
    }
}

impl TableReader for LayerTable {
    fn scans(&self, _columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let mut table = self.clone();
        if let Some(part) = plan.part {
            let share = part.of(self.rows.len() as u64);
            table.rows = self.rows.start + share.start as usize..self.rows.start + share.end as usize;
        }
        Ok(vec![Box::new(move |emit| {
            let mut next = table.rows.start;
            while next < table.rows.end {
                let (fids, rows) = table.batch(next, plan)?;
                next += fids.len();
                if !emit(fids, rows) {
                    break;
                }
            }
            Ok(())
        })])
    }
}
