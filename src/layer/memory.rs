//! A layer held whole in memory, which any operation can take or give.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::concat::concat_batches;

use super::{Collector, InputSet, Parents, Sink};
use crate::crs::Crs;
use crate::error::{Context, Fallible, Result, Stream};
use crate::geom::{Form, Shape, Xy, wkb};
use crate::io::input::Input;
use crate::io::reader::{ReadPlan, TableFacts, TableReader, TableScan};
use crate::io::table::rows::GeometryBuilder;
use crate::io::table::schema;
use crate::issues::{Issue, IssueLog};
use crate::options::Source;
use crate::runtime::{Report, Run};

/// Valid features, with their Z and M.
#[derive(Clone)]
pub struct Layer {
    pub crs: Option<Crs>,
    pub shapes: Vec<Shape>,
    pub ids: Vec<FeatureId>,
    pub attributes: RecordBatch,
}

/// Which feature of which dataset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeatureId {
    pub source_file: Arc<str>,
    pub fid: i64,
}

impl Layer {
    /// The usable features of `inputs`, in `crs`.
    pub fn load(inputs: &InputSet, crs: Option<&Crs>, log: &IssueLog, run: &Run) -> Result<Self> {
        let names = inputs.names();
        let mut parts = Vec::new();
        inputs.read(crs, log, run, |features| {
            let source_file = &names[features.file];
            let shapes = features.wkb.iter().flatten().map(wkb::from_bytes).collect::<Result<_, _>>().or_fail()?;
            let ids =
                features.fids.values().iter().map(|&fid| FeatureId { source_file: source_file.clone(), fid }).collect();
            parts.push(Self { crs: None, shapes, ids, attributes: features.attributes });
            Ok(())
        })?;
        Self::concat(&inputs.schema, crs, parts)
    }

    /// The rows of all `parts`, which have the columns of `schema`.
    pub fn concat(schema: &SchemaRef, crs: Option<&Crs>, parts: Vec<Self>) -> Result<Self> {
        let attributes = concat_batches(schema, parts.iter().map(|part| &part.attributes)).or_fail()?;
        let mut all = Self { crs: crs.cloned(), shapes: Vec::new(), ids: Vec::new(), attributes };
        for part in parts {
            all.shapes.extend(part.shapes);
            all.ids.extend(part.ids);
        }
        Ok(all)
    }

    pub fn len(&self) -> usize {
        self.shapes.len()
    }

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
        let fids = self.layer.ids[first..end].iter().map(|id| id.fid).collect();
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

/// Makes pieces into a [`Layer`], with their parents' ids and attributes and then the operation's columns.
pub struct LayerSink {
    schema: SchemaRef,
    crs: Option<Crs>,
}

impl LayerSink {
    pub fn new(parents: &Schema, added: Vec<Field>, crs: Option<&Crs>) -> Arc<Self> {
        let fields: Vec<_> = parents.fields().iter().cloned().chain(added.into_iter().map(Arc::new)).collect();
        Arc::new(Self { schema: Arc::new(Schema::new(fields)), crs: crs.cloned() })
    }

    /// All that an operation gave this sink, as one layer.
    pub fn gather(&self, outputs: Stream<Layer>) -> Result<Layer> {
        Layer::concat(&self.schema, self.crs.as_ref(), outputs.collect::<Result<_>>()?)
    }
}

impl Sink for LayerSink {
    type Output = Layer;

    fn collector<'a>(&'a self, parents: Parents<'a>) -> impl Collector<Output = Layer> + 'a {
        LayerCollector { sink: self, parents, row: 0, rows: Vec::new(), shapes: Vec::new(), vertices: 0 }
    }
}

struct LayerCollector<'a> {
    sink: &'a LayerSink,
    parents: Parents<'a>,
    /// The row of the feature in hand, and of each piece's.
    row: u32,
    rows: Vec<u32>,
    shapes: Vec<Shape>,
    vertices: usize,
}

impl Collector for LayerCollector<'_> {
    type Output = Layer;

    fn start(&mut self, row: usize, _parent: &Shape) {
        self.row = row as u32;
    }

    fn push(&mut self, piece: &Shape, parts: Range<usize>, form: Form, _issues: &mut Vec<Issue>) {
        if form == Form::Single {
            self.shapes.extend(parts.map(|part| piece.part(part)));
        } else if !parts.is_empty() {
            let mut shape = piece.select(parts);
            shape.form = form;
            self.shapes.push(shape);
        }
        self.vertices += self.shapes[self.rows.len()..].iter().map(|shape| shape.xy.len()).sum::<usize>();
        self.rows.resize(self.shapes.len(), self.row);
    }

    fn len(&self) -> usize {
        self.shapes.len()
    }

    fn byte_count(&self) -> usize {
        self.vertices * size_of::<Xy>()
    }

    fn finish(&mut self, added: Vec<ArrayRef>) -> Result<Layer> {
        let Parents { fids, attributes, source_file } = self.parents;
        let id = |&row: &u32| FeatureId { source_file: source_file.clone(), fid: fids.value(row as usize) };
        let ids: Vec<FeatureId> = self.rows.iter().map(id).collect();
        let mut columns = schema::take_rows(attributes, &std::mem::take(&mut self.rows).into()).or_fail()?;
        columns.extend(added);
        self.vertices = 0;
        Ok(Layer {
            crs: self.sink.crs.clone(),
            attributes: schema::batch(self.sink.schema.clone(), columns, ids.len()).or_fail()?,
            shapes: std::mem::take(&mut self.shapes),
            ids,
        })
    }
}
