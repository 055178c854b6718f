//! A layer that has been read whole: its shapes, FIDs and columns, which can be read again in any order. It may be
//! larger than memory.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch, UInt32Array};
use arrow_schema::{Schema, SchemaRef};

use super::features::{HeldShapes, Shapes};
use super::geometries::{Packed, Packing};
use super::{Attributes, FeatureId, FeatureStream, Features, GeometryStore, InputSet};
use crate::crs::Crs;
use crate::error::{Context, Error, Result};
use crate::flag::{INVALID_SKIP, WHERE};
use crate::io::input::Input;
use crate::io::table::schema;
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::runtime::{Invalid, Run};
use ogrcut_kernel::clip::wrap;
use ogrcut_kernel::{Kind, Shape};

/// The vertices in one unit of work.
const BATCH_VERTICES: u32 = 1 << 14;

/// Valid features, with their Z and M. What memory has no room for is in a scratch file.
#[derive(Clone)]
pub struct Layer {
    pub crs: Option<Crs>,
    pub geometries: Arc<GeometryStore>,
    pub fids: Int64Array,
    /// Each dataset in turn, with its rows.
    pub files: Vec<(Arc<str>, Range<usize>)>,
    pub attributes: Attributes,
    /// The rows from this one on are those of `--fixed`.
    pub first_fixed: usize,
}

/// Which parts of features a layer holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holding {
    All,
    /// A feature that has anything else gets an issue.
    Polygons,
    /// Each part of a feature is a row of its own.
    Parts,
}

impl Layer {
    /// The usable features of `inputs`, in `crs`.
    pub fn load(inputs: &InputSet, holding: Holding, crs: Option<&Crs>, log: &IssueLog, run: &Run) -> Result<Self> {
        let mut this = Self::read(inputs.features(crs, run)?, &inputs.schema, inputs.first_fixed, holding, log, run)?;
        this.geometries = Arc::unwrap_or_clone(this.geometries).indexed(run)?.into();
        Ok(Self { crs: crs.cloned(), ..this })
    }

    /// The usable features of one `input`, in its own CRS and with no spatial index.
    pub fn unindexed(input: &Input, holding: Holding, log: &IssueLog, run: &Run) -> Result<Self> {
        const NONE_FIXED: usize = usize::MAX;
        let this = Self::read(FeatureStream::of(input, None, run)?, &input.schema, NONE_FIXED, holding, log, run)?;
        Ok(Self { crs: input.crs.clone(), ..this })
    }

    /// The datasets from `first_fixed_file` on are those of `--fixed`.
    fn read(
        features: FeatureStream,
        columns: &SchemaRef,
        first_fixed_file: usize,
        holding: Holding,
        log: &IssueLog,
        run: &Run,
    ) -> Result<Self> {
        let shared = run.clone();
        let mut geometries = GeometryStore::for_rows(features.count, run);
        let batches = features.tallied("inputs", log, run, move |features| {
            let (mut shapes, mut fids, mut rows) = (Packing::default(), Vec::new(), Vec::new());
            let tally = features.each(|feature, tally| {
                let (mut shape, mut bounds, polygons) = (feature.shape, feature.bounds, &mut Shape::default());
                if holding == Holding::Polygons && shape.parts().any(|part| shape.kind(part) != Kind::Polygon) {
                    *polygons = shape.polygons();
                    let issue = not_only_polygons(shape, &feature.id(), shared.invalid)?;
                    *(if issue.fixed { &mut tally.repaired } else { &mut tally.dropped }) += 1;
                    tally.issues.push(issue);
                    (shape, bounds) = (&*polygons, polygons.bounds());
                }
                let mut push = |shape: &Shape, bounds| {
                    shapes.push(shape, bounds);
                    fids.push(feature.fid);
                    rows.push(feature.row as u32);
                };
                if holding == Holding::Parts {
                    shape.parts().map(|part| shape.part(part)).for_each(|part| push(&part, part.bounds()));
                } else if !shape.is_empty() {
                    push(shape, bounds);
                }
                Ok(())
            })?;
            let attributes = Attributes::kept(rows_of(&features.attributes, rows)?, &shared)?;
            Ok(((features.file, features.source_file.clone(), shapes.finish(&shared)?, fids, attributes), tally))
        });
        let (mut fids, mut attributes) = (Vec::new(), Attributes::new(columns.clone()));
        let (mut files, mut first_fixed) = (Vec::new(), 0);
        for batch in batches {
            let (file, name, shapes, more_fids, more_attributes) = batch?;
            geometries.add(shapes);
            add_rows(&mut files, &name, more_fids.len());
            fids.extend(more_fids);
            attributes.append(more_attributes);
            if file < first_fixed_file {
                first_fixed = fids.len();
            }
        }
        Ok(Self { crs: None, geometries: geometries.into(), fids: fids.into(), files, attributes, first_fixed })
    }

    /// A result: shapes that are made from those of this layer, with a row of `attributes` and a feature's FID for each.
    pub fn derived(&self, geometries: GeometryStore, fids: Vec<i64>, attributes: Attributes) -> Self {
        let files = self.files.first().map(|(name, _)| (name.clone(), 0..fids.len())).into_iter().collect();
        Self {
            crs: self.crs.clone(),
            first_fixed: fids.len(),
            geometries: geometries.into(),
            fids: fids.into(),
            files,
            attributes,
        }
    }

    /// With its longitudes on the same longitude period as those of an `other` layer.
    pub fn wrapped_like(self, other: &Self, run: &Run) -> Result<Self> {
        let (own, theirs) = (self.geometries.bounds(), other.geometries.bounds());
        let period = self.crs.as_ref().and_then(Crs::period).filter(|period| period.bring_together(&own, &theirs));
        let Some(world) = period.map(|period| period.world_of(&theirs)) else { return Ok(self) };
        let of_rows = |rows: &[usize]| {
            let mut shapes = Packing::default();
            for &row in rows {
                let FeatureId { source_file, fid } = self.id(row);
                let shape = wrap::into_world(self.geometries.shapes.get(row)?, &world).at_feature(&source_file, fid)?;
                shapes.push(&shape, shape.bounds());
            }
            shapes.finish(run)
        };
        let (mut geometries, rows) = (GeometryStore::default(), Vec::from_iter(0..self.len()));
        run.map_all(rows.chunks(256).collect::<Vec<_>>(), of_rows)?
            .into_iter()
            .for_each(|packed| geometries.add(packed));
        Ok(Self { geometries: geometries.indexed(run)?.into(), ..self })
    }

    /// One of shapes that are in memory, with no columns.
    pub fn of_shapes(shapes: Vec<Shape>, ids: &[FeatureId], crs: Option<&Crs>) -> Result<Self> {
        let attributes = Attributes::from(schema::batch(Schema::empty().into(), Vec::new(), ids.len()).or_fail()?);
        let (geometries, fids) = (Arc::default(), Vec::<i64>::new().into());
        let empty = Self { crs: crs.cloned(), geometries, fids, files: Vec::new(), attributes, first_fixed: ids.len() };
        Ok(empty.followed_by(shapes, ids))
    }

    /// The shapes of several layers of one CRS, one after another and with no columns. Each goes by its name.
    pub fn stacked(layers: &[(Arc<str>, Self)], run: &Run) -> Result<Self> {
        let mut this = Self::of_shapes(Vec::new(), &[], layers.first().and_then(|(_, layer)| layer.crs.as_ref()))?;
        let (mut all, mut fids) = (GeometryStore::default(), Vec::<i64>::new());
        for (name, Self { geometries, fids: own, .. }) in layers {
            Arc::make_mut(&mut all.shapes).update(&geometries.shapes.renumbered(0..own.len(), fids.len()));
            all.boxes.extend(&geometries.boxes);
            all.sizes.extend(&geometries.sizes);
            add_rows(&mut this.files, name, own.len());
            fids.extend(own.values());
        }
        Ok(Self { geometries: all.indexed(run)?.into(), first_fixed: fids.len(), fids: fids.into(), ..this })
    }

    /// With more features after its own, for which its attributes have rows already. They are not in its index.
    pub fn followed_by(mut self, shapes: Vec<Shape>, ids: &[FeatureId]) -> Self {
        Arc::make_mut(&mut self.geometries).add(Packed::of(shapes));
        self.fids = self.fids.values().iter().copied().chain(ids.iter().map(|id| id.fid)).collect();
        ids.iter().for_each(|id| add_rows(&mut self.files, &id.source_file, 1));
        self
    }

    pub fn len(&self) -> usize {
        self.fids.len()
    }

    pub fn id(&self, row: usize) -> FeatureId {
        let file = self.files.partition_point(|(_, rows)| rows.end <= row);
        FeatureId { source_file: self.files[file].0.clone(), fid: self.fids.value(row) }
    }

    /// The shapes of some rows, for the kernel.
    pub fn fetch(&self, rows: &[usize], run: &Run) -> Result<Vec<Shape>> {
        /// Edges are numbered in 32 bits, in both directions, with room for those that noding adds.
        const MAX_VERTICES: usize = 500_000_000;
        let vertices = self.geometries.vertices_of(rows);
        if vertices > MAX_VERTICES {
            let cause = format!(
                "{vertices} of its vertices would be needed at once, and the limit is {MAX_VERTICES}; work on a part at a \
                 time, with {WHERE}"
            );
            return Err(Error::read(&self.files[0].0, cause));
        }
        run.in_pool(|| self.geometries.fetch(rows))
    }

    /// Some `rows`, in units of work.
    pub(super) fn batches_of<'a>(&self, rows: &'a [usize]) -> Vec<&'a [usize]> {
        let mut vertices = 0;
        let ends_batch = |&row: &usize| {
            vertices += self.geometries.sizes[row].vertices + 4;
            let is_full = vertices >= BATCH_VERTICES;
            vertices = if is_full { 0 } else { vertices };
            is_full
        };
        rows.split_inclusive(ends_batch).collect()
    }

    /// Its features. Each one's [`super::Feature::place`] is its row, and its `file` is its place among the files.
    pub fn features(&self) -> FeatureStream {
        let mut batches = Vec::new();
        for (file, (_, rows)) in self.files.iter().enumerate() {
            let rows = Vec::from_iter(rows.clone());
            batches.extend(self.batches_of(&rows).into_iter().map(|rows| (file, rows[0]..rows[0] + rows.len())));
        }
        let this = self.clone();
        let batch = move |(file, rows): (usize, Range<usize>)| {
            Ok(Features {
                file,
                source_file: this.files[file].0.clone(),
                first: rows.start,
                rows: 0..rows.len(),
                fids: this.fids.slice(rows.start, rows.len()),
                attributes: this.attributes.slice(rows)?,
                shapes: Shapes::Held(this.geometries.shapes.clone() as Arc<dyn HeldShapes>),
            })
        };
        FeatureStream { batches: Box::new(batches.into_iter().map(batch)), count: Some(self.len() as u64) }
    }
}

fn add_rows(files: &mut Vec<(Arc<str>, Range<usize>)>, name: &Arc<str>, count: usize) {
    let end = files.last().map_or(0, |(_, rows)| rows.end);
    match files.last_mut() {
        Some((last, rows)) if last == name => rows.end += count,
        _ => files.extend((count > 0).then(|| (name.clone(), end..end + count))),
    }
}

/// Some `rows` of a batch.
pub fn rows_of(attributes: &RecordBatch, rows: Vec<u32>) -> Result<RecordBatch> {
    if rows.iter().copied().eq(0..attributes.num_rows() as u32) {
        return Ok(attributes.clone());
    }
    let rows = UInt32Array::from(rows);
    schema::batch(attributes.schema(), schema::take_rows(attributes, &rows).or_fail()?, rows.len()).or_fail()
}

/// The issue of a shape that has parts other than polygons.
fn not_only_polygons(shape: &Shape, id: &FeatureId, invalid: Invalid) -> Result<Issue> {
    let others = shape.select(shape.parts().filter(|&part| shape.kind(part) != Kind::Polygon));
    let fixed = shape.has(Kind::Polygon);
    let problem = if fixed { "some of its parts are not polygons" } else { "it is not a polygon" };
    if invalid == Invalid::Fail {
        return Err(Error::step(format!("{problem}; remove it, or give {INVALID_SKIP}")));
    }
    let outcome = if fixed { "repaired" } else { "dropped" };
    Ok(Issue { fixed, ..id.issue(IssueKind::InvalidGeometry, format!("{outcome}: {problem}"), Some(&others)) })
}
