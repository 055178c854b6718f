//! A layer held whole in memory, which any operation can take or give.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;

use super::{InputSet, Parents, PieceBuffer, Sink};
use crate::crs::Crs;
use crate::error::{Context, Result, Stream};
use crate::geom::{Form, Rect, Shape, wkb};
use crate::io::table::schema;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::runtime::{Run, ordered};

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

impl FeatureId {
    /// An issue about this feature, not fixed.
    pub fn issue(&self, kind: IssueKind, reason: impl Into<String>, shape: Option<&Shape>) -> Issue {
        Issue::new(kind, &self.source_file, self.fid, reason, shape)
    }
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

    /// A layer with no attributes.
    pub fn of_shapes(shapes: Vec<Shape>, ids: Vec<FeatureId>, crs: Option<&Crs>) -> Result<Self> {
        let attributes = schema::batch(Arc::new(Schema::empty()), Vec::new(), shapes.len()).or_fail()?;
        Ok(Self { crs: crs.cloned(), shapes, ids, attributes })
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

    pub fn bounds(&self) -> Rect {
        self.shapes.iter().fold(Rect::EMPTY, |bounds, shape| bounds.union(&shape.bounds()))
    }

    /// Removes the rows whose shape is empty.
    pub fn drop_empty(&mut self) -> Result<()> {
        let is_kept: Vec<bool> = self.shapes.iter().map(|shape| !shape.is_empty()).collect();
        if is_kept.contains(&false) {
            let mut flags = is_kept.iter();
            self.ids.retain(|_| flags.next() == Some(&true));
            self.shapes.retain(|shape| !shape.is_empty());
            self.attributes = filter_record_batch(&self.attributes, &is_kept.into()).or_fail()?;
        }
        Ok(())
    }

    /// Consecutive rows of one dataset, with about `max_bytes` of geometry each.
    pub fn batches(&self, max_bytes: usize) -> Vec<Range<usize>> {
        let mut batches: Vec<Range<usize>> = Vec::new();
        let mut bytes = 0;
        for (row, shape) in self.shapes.iter().enumerate() {
            match batches.last_mut() {
                Some(batch) if bytes < max_bytes && self.ids[row].source_file == self.ids[row - 1].source_file => {
                    batch.end += 1
                }
                _ => {
                    batches.push(row..row + 1);
                    bytes = 0;
                }
            }
            bytes += size_of_val(&shape.xy[..]);
        }
        batches
    }

    pub fn fids(&self, rows: Range<usize>) -> Int64Array {
        self.ids[rows].iter().map(|id| id.fid).collect()
    }

    /// Gives a sink each feature whole, as a Multi type.
    pub fn pieces<S: Sink>(self, sink: Arc<S>, log: &IssueLog, run: &Run) -> Stream<S::Output> {
        let batches = self.batches(run.share_bytes() / 8);
        let shared = log.clone();
        log.recording(ordered::map(run, batches.into_iter().map(Ok), move |rows| {
            let fids = self.fids(rows.clone());
            let attributes = self.attributes.slice(rows.start, rows.len());
            let parents =
                Parents { fids: &fids, attributes: &attributes, source_file: &self.ids[rows.start].source_file };
            let mut buffer = PieceBuffer::new(sink.collector(parents), &shared);
            for (row, shape) in self.shapes[rows].iter().enumerate() {
                buffer.start(row, shape);
                buffer.push(shape, shape.parts(), Form::Multi);
                buffer.end(false);
            }
            buffer.finish(Vec::new())
        }))
    }
}
