//! A layer of polygons held whole in memory.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::concat::concat_batches;

use super::features::{HeldShapes, Shapes};
use super::{FeatureStream, Features, InputSet};
use crate::crs::Crs;
use crate::error::{Context, Error, Result};
use crate::geom::{Kind, Rect, Shape};
use crate::io::table::schema;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::runtime::{Invalid, Run};

/// The geometry in one unit of work.
const BATCH_BYTES: usize = 1 << 17;

/// Valid features, with their Z and M.
#[derive(Clone)]
pub struct Layer {
    pub crs: Option<Crs>,
    pub shapes: Arc<Vec<Shape>>,
    pub ids: Arc<Vec<FeatureId>>,
    pub attributes: RecordBatch,
    /// The rows from this one on are those of `--fixed`.
    pub first_fixed: usize,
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

/// Which parts of features a layer holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holding {
    All,
    /// A feature that has anything else gets an issue.
    Polygons,
}

impl Layer {
    /// The usable features of `inputs`, in `crs`.
    pub fn load(inputs: &InputSet, holding: Holding, crs: Option<&Crs>, log: &IssueLog, run: &Run) -> Result<Self> {
        let invalid = run.invalid;
        let batches = inputs.features(crs, run)?.tallied("inputs", log, run, move |features| {
            let (mut shapes, mut ids, mut rows) = (Vec::new(), Vec::new(), Vec::new());
            let tally = features.each(|feature, tally| {
                let mut shape = feature.shape.clone();
                if holding == Holding::Polygons
                    && let Some(issue) = keep_polygons(&mut shape, &feature.id(), invalid)?
                {
                    *(if issue.fixed { &mut tally.repaired } else { &mut tally.dropped }) += 1;
                    tally.issues.push(issue);
                }
                if !shape.is_empty() {
                    shapes.push(shape);
                    ids.push(feature.id());
                    rows.push(feature.row as u32);
                }
                Ok(())
            })?;
            Ok(((features.file, shapes, ids, rows_of(&features.attributes, rows)?), tally))
        });
        let (mut shapes, mut ids, mut attributes) = (Vec::new(), Vec::new(), Vec::new());
        let mut first_fixed = 0;
        for batch in batches {
            let (file, more_shapes, more_ids, more_attributes) = batch?;
            shapes.extend(more_shapes);
            ids.extend(more_ids);
            attributes.push(more_attributes);
            if file < inputs.first_fixed {
                first_fixed = ids.len();
            }
        }
        let attributes = concat_batches(&inputs.schema, &attributes).or_fail()?;
        Ok(Self { crs: crs.cloned(), shapes: Arc::new(shapes), ids: Arc::new(ids), attributes, first_fixed })
    }

    /// A layer of those features, of which none is fixed.
    pub fn new(shapes: Vec<Shape>, ids: Vec<FeatureId>, attributes: RecordBatch, crs: Option<&Crs>) -> Self {
        Self { crs: crs.cloned(), first_fixed: ids.len(), shapes: Arc::new(shapes), ids: Arc::new(ids), attributes }
    }

    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    pub fn bounds(&self) -> Rect {
        self.shapes.iter().fold(Rect::EMPTY, |bounds, shape| bounds.union(&shape.bounds()))
    }

    /// The rows of each dataset in turn.
    pub fn files(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let next = |ids: &[FeatureId]| {
            end += ids.len();
            end - ids.len()..end
        };
        self.ids.chunk_by(|a, b| a.source_file == b.source_file).map(next).collect()
    }

    /// Its features. Each one's [`super::Feature::place`] is its row, and its `file` is its place among [`Self::files`].
    pub fn features(&self) -> FeatureStream {
        let mut batches = Vec::new();
        for (file, rows) in self.files().into_iter().enumerate() {
            let mut first = rows.start;
            let mut bytes = 0;
            for row in rows.clone() {
                bytes += size_of_val(&self.shapes[row].xy[..]) + size_of::<Shape>();
                if bytes >= BATCH_BYTES || row + 1 == rows.end {
                    batches.push((file, first..row + 1));
                    (first, bytes) = (row + 1, 0);
                }
            }
        }
        let this = self.clone();
        let batch = move |(file, rows): (usize, Range<usize>)| {
            Ok(Features {
                file,
                source_file: this.ids[rows.start].source_file.clone(),
                first: rows.start,
                rows: 0..rows.len(),
                fids: this.ids[rows.clone()].iter().map(|id| id.fid).collect(),
                attributes: this.attributes.slice(rows.start, rows.len()),
                shapes: Shapes::Held(this.shapes.clone() as Arc<dyn HeldShapes>),
            })
        };
        FeatureStream { batches: Box::new(batches.into_iter().map(batch)), count: Some(self.len() as u64) }
    }
}

/// Some `rows` of a batch, which are ascending.
pub fn rows_of(attributes: &RecordBatch, rows: Vec<u32>) -> Result<RecordBatch> {
    if rows.len() == attributes.num_rows() {
        return Ok(attributes.clone());
    }
    let rows = UInt32Array::from(rows);
    schema::batch(attributes.schema(), schema::take_rows(attributes, &rows).or_fail()?, rows.len()).or_fail()
}

/// Leaves only the polygons of a shape. If it had anything else, that is the issue returned.
fn keep_polygons(shape: &mut Shape, id: &FeatureId, invalid: Invalid) -> Result<Option<Issue>> {
    if shape.parts_of(Kind::Polygon).count() == shape.parts().len() {
        return Ok(None);
    }
    let others = shape.select(shape.parts().filter(|&part| shape.kind(part) != Kind::Polygon));
    *shape = shape.polygons();
    let problem = if shape.is_empty() { "it is not a polygon" } else { "some of its parts are not polygons" };
    if invalid == Invalid::Fail {
        return Err(Error::step(format!("{problem}; remove it, or give --invalid skip")));
    }
    let outcome = if shape.is_empty() { "dropped" } else { "repaired" };
    let issue = id.issue(IssueKind::InvalidGeometry, format!("{outcome}: {problem}"), Some(&others));
    Ok(Some(Issue { fixed: !shape.is_empty(), ..issue }))
}
