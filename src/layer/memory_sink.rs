//! Pieces gathered into a layer in memory.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{Field, Schema, SchemaRef};

use super::{Collector, FeatureId, Layer, Parents, Sink};
use crate::crs::Crs;
use crate::error::{Context, Result, Stream};
use crate::geom::{Form, Shape, Xy};
use crate::io::table::schema;
use crate::issues::Issue;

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
