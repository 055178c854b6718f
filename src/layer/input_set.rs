//! Several input layers read as one, in one schema and CRS.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{BinaryArray, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::take::take;

use super::{Preparer, Role, Tallied};
use crate::crs::{Crs, Reprojection};
use crate::error::{Context, Error, Fallible, Result};
use crate::geom::{Kind, Shape, wkb};
use crate::io::input::Input;
use crate::io::names;
use crate::io::table::batch::Batch;
use crate::io::table::rows::GeometryBuilder;
use crate::io::table::schema;
use crate::issues::{IssueLog, Tally};
use crate::options::Source;
use crate::runtime::{Report, Run, ordered};

/// The input layers, open.
pub struct InputSet {
    pub layers: Vec<Input>,
    /// The columns of all, then the name of each row's file if there may be several.
    pub schema: SchemaRef,
    names_files: bool,
}

/// Consecutive valid features of one input.
pub struct Features {
    /// The input's place among all.
    pub file: usize,
    /// The first one's row among all features.
    pub first: u64,
    pub fids: Int64Array,
    pub wkb: BinaryArray,
    /// It has no columns unless they were asked for.
    pub attributes: RecordBatch,
}

impl Features {
    pub fn rows(&self) -> Range<usize> {
        0..self.fids.len()
    }

    #[inline]
    pub fn shape(&self, row: usize, shape: &mut Shape) -> Result<()> {
        wkb::read(self.wkb.value(row), shape).or_fail()
    }
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '[']) && !name.contains(':') && !name.starts_with("/vsi") && !Path::new(name).exists()
}

/// The files that a name means: itself, or those that match it as a pattern.
pub fn datasets_of(name: &str) -> Result<Vec<String>> {
    if !is_pattern(name) {
        return Ok(vec![name.into()]);
    }
    let mut datasets = Vec::new();
    for file in glob::glob(name).reading(name)? {
        datasets.push(file.reading(name)?.to_string_lossy().into_owned());
    }
    if datasets.is_empty() {
        return Err(Error::read(names::without_password(name), "no file matches the pattern"));
    }
    Ok(datasets)
}

impl InputSet {
    /// A source's name may be a glob pattern.
    pub fn open(sources: &[Source], report: &Report) -> Result<Self> {
        let mut layers = Vec::new();
        for source in sources {
            for dataset in datasets_of(&source.dataset)? {
                layers.push(Input::open(&Source { dataset, ..source.clone() }, "", report)?);
            }
        }
        if layers.is_empty() {
            return Err(Error::usage("name at least one input"));
        }
        if sources.len() == 1 && !is_pattern(&sources[0].dataset) {
            return Ok(Self::alike(layers));
        }
        let merged = schema::merge(layers.iter().map(|layer| &layer.schema));
        let name = schema::added_name("source_file", schema::names(&merged), report);
        let mut fields = merged.fields().to_vec();
        fields.push(Field::new(name, DataType::Utf8, true).into());
        Ok(Self { layers, schema: Arc::new(Schema::new(fields)), names_files: true })
    }

    /// One or more layers that all have the same columns.
    pub fn alike(layers: Vec<Input>) -> Self {
        Self { schema: layers[0].schema.clone(), layers, names_files: false }
    }

    /// The first layer that has a CRS, or else the first.
    pub fn leader(&self) -> &Input {
        self.layers.iter().find(|layer| layer.crs.is_some()).unwrap_or(&self.layers[0])
    }

    pub fn names(&self) -> Vec<Arc<str>> {
        self.layers.iter().map(|layer| layer.name.as_str().into()).collect()
    }

    pub fn kind(&self) -> Option<Kind> {
        self.layers[0].kind.filter(|&kind| self.layers.iter().all(|layer| layer.kind == Some(kind)))
    }

    /// Passes on the usable features in order, prepared and in `crs`, and returns their number.
    pub fn read(
        &self,
        crs: Option<&Crs>,
        log: &IssueLog,
        run: &Run,
        mut receive: impl FnMut(Features) -> Result<()>,
    ) -> Result<u64> {
        let advance = run.stage("inputs", self.layers.iter().map(|layer| layer.rows).sum());
        let mut rows = 0;
        for (file, layer) in self.layers.iter().enumerate() {
            let reprojection = Reprojection::with_heights(layer.crs.as_ref(), crs, &run.report)?;
            match (&reprojection, &layer.crs, crs) {
                (Some(Reprojection { from, to, .. }), ..) => {
                    run.report.note(format!("{layer} is reprojected from {from} to {to}, the first input's CRS"));
                }
                (None, None, Some(crs)) if self.layers.len() > 1 => {
                    run.report.note(format!("{layer} has no CRS, and is taken to be in {crs}"));
                }
                _ => {}
            }
            let reader = FeatureReader {
                preparer: Preparer::new(layer, Role::Input, run).reprojecting(reprojection),
                file,
                merged: self.names_files.then(|| self.schema.clone()),
                log: log.clone(),
            };
            for features in
                log.recording(ordered::map(run, layer.batches(None, run)?, move |batch| reader.read(&batch)))
            {
                let features = Features { first: rows, ..features? };
                let count = features.fids.len() as u64;
                if count > 0 {
                    receive(features)?;
                }
                rows += count;
                advance(count);
            }
        }
        Ok(rows)
    }
}

struct FeatureReader {
    preparer: Preparer,
    file: usize,
    /// The schema of several inputs, which ends in the file's name.
    merged: Option<SchemaRef>,
    log: IssueLog,
}

impl FeatureReader {
    fn read(&self, batch: &Batch) -> Result<Tallied<Features>> {
        let mut tally = Tally::default();
        let mut shape = Shape::default();
        let mut geometry = GeometryBuilder::default();
        let mut kept = Vec::new();
        for row in batch.rows() {
            if self.preparer.read(batch, row, &mut shape, &mut tally)?.is_some() {
                geometry.push_shape(Some(&shape));
                kept.push(row as u32);
            }
        }
        let mut fids = batch.fids.clone();
        let mut attributes = self.attributes(batch).reading(&self.preparer.label)?;
        if kept.len() < fids.len() {
            let kept = UInt32Array::from(kept);
            fids = take(&fids, &kept, None).or_fail()?.as_primitive().clone();
            let columns = schema::take_rows(&attributes, &kept).or_fail()?;
            attributes = schema::batch(attributes.schema(), columns, kept.len()).or_fail()?;
        }
        let features = Features { file: self.file, first: 0, fids, wkb: geometry.finish()?.wkb, attributes };
        Ok((features, self.log.measure(tally)?))
    }

    fn attributes(&self, batch: &Batch) -> Fallible<RecordBatch> {
        let Some(merged) = &self.merged else { return Ok(batch.attributes.clone()) };
        let (schema, mut columns, rows) = schema::conform(&batch.attributes, merged)?.into_parts();
        columns.pop();
        columns.push(Arc::new(StringArray::from_iter_values(std::iter::repeat_n(&self.preparer.source_file, rows))));
        Ok(schema::batch(schema, columns, rows)?)
    }
}
