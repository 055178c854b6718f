//! The `inputs` stage: every input read once, repaired, and kept in the work folder in one schema and CRS.

use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt32Type};
use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::take::take;

use super::folder::{ATTRIBUTES, FEATURES, Folder};
use crate::error::{Context, Error, Result, Stream};
use crate::geom::{Kind, Shape, wkb};
use crate::io::crs::{Crs, Reprojected, Reprojection};
use crate::io::input::{Batch, Input};
use crate::io::rows::GeometryBuilder;
use crate::io::spool::{Spool, SpoolWriter};
use crate::io::{names, schema};
use crate::issues::{Entry, Issue, IssueKind, IssueLog, Tally};
use crate::options::Source;
use crate::pipeline::clean::Cleaner;
use crate::pipeline::reproject::valid_anew;
use crate::pipeline::{Run, ordered};

/// The input layers, open.
pub struct Sources {
    pub layers: Vec<Input>,
    /// The columns of all, then the name of each row's file if there may be several.
    pub schema: SchemaRef,
    names_files: bool,
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '[']) && !name.contains(':') && !name.starts_with("/vsi") && !Path::new(name).exists()
}

impl Sources {
    pub fn open(sources: &[Source], run: &Run) -> Result<Self> {
        let mut layers = Vec::new();
        for source in sources {
            let mut datasets = vec![source.dataset.clone()];
            if is_pattern(&source.dataset) {
                let files = glob::glob(&source.dataset).reading(&source.dataset)?;
                datasets = files
                    .map(|file| Ok(file.reading(&source.dataset)?.to_string_lossy().into_owned()))
                    .collect::<Result<_>>()?;
            }
            if datasets.is_empty() {
                return Err(Error::read(names::without_password(&source.dataset), "no file matches the pattern"));
            }
            for dataset in datasets {
                layers.push(Input::open(&Source { dataset, ..source.clone() }, "", &run.report)?);
            }
        }
        let names_files = sources.len() > 1 || sources.iter().any(|source| is_pattern(&source.dataset));
        let mut merged = layers[0].schema.clone();
        if names_files {
            let mut fields = schema::merge(layers.iter().map(|layer| &layer.schema)).fields().to_vec();
            let name = schema::free_name("source_file", fields.iter().map(|field| field.name().as_str()));
            if name != "source_file" {
                run.report.note(format!("there is already a column source_file, so the added one is named {name}"));
            }
            fields.push(Field::new(name, DataType::Utf8, true).into());
            merged = Arc::new(Schema::new(fields));
        }
        Ok(Self { layers, schema: merged, names_files })
    }

    /// The first layer that has a CRS, or else the first.
    pub fn leader(&self) -> &Input {
        self.layers.iter().find(|layer| layer.crs.is_some()).unwrap_or(&self.layers[0])
    }

    pub fn kind(&self) -> Option<Kind> {
        self.layers[0].kind.filter(|&kind| self.layers.iter().all(|layer| layer.kind == Some(kind)))
    }

    /// Writes the usable features to the work folder, in `crs`, and returns their number.
    pub fn copy(&self, crs: Option<&Crs>, folder: &Folder, log: &IssueLog, run: &Run) -> Result<u64> {
        let (mut features, mut attributes) =
            (SpoolWriter::create(&folder.file(FEATURES))?, SpoolWriter::create(&folder.file(ATTRIBUTES))?);
        // A first batch with no rows keeps the schema, even if no feature follows.
        attributes.write(&RecordBatch::new_empty(self.schema.clone()))?;
        let (advance, mut rows) = (run.stage("inputs", self.layers.iter().map(|layer| layer.rows).sum()), 0);
        for (layer, file) in self.layers.iter().zip(0..) {
            let reprojection = Reprojection::between(layer.crs.as_ref(), crs)?;
            match (&reprojection, &layer.crs, crs) {
                (Some(way), ..) => run
                    .report
                    .note(format!("{layer} is reprojected from {} to {}, the first input's CRS", way.from, way.to)),
                (None, None, Some(crs)) if self.layers.len() > 1 => {
                    run.report.note(format!("{layer} has no CRS, and is taken to be in {crs}"))
                }
                _ => {}
            }
            let copier = Copier {
                cleaner: Cleaner::new(layer, run),
                file,
                reprojection,
                merged: self.names_files.then(|| self.schema.clone()),
                log: log.clone(),
            };
            for copied in ordered::map(run, run.read(layer, None)?, move |batch| copier.copy(&batch)) {
                let (their_features, their_attributes, entry) = copied?;
                log.record(entry)?;
                if their_features.num_rows() > 0 {
                    features.write(&their_features)?;
                    attributes.write(&their_attributes)?;
                }
                rows += their_features.num_rows() as u64;
                advance(their_features.num_rows() as u64);
            }
        }
        features.finish().and(attributes.finish()).map(|_| rows)
    }
}

struct Copier {
    cleaner: Cleaner,
    file: u32,
    reprojection: Option<Reprojection>,
    /// The schema of several inputs, which ends in the file's name.
    merged: Option<SchemaRef>,
    log: IssueLog,
}

impl Copier {
    fn copy(&self, batch: &Batch) -> Result<(RecordBatch, RecordBatch, Entry)> {
        let (mut tally, mut shape, mut geometry, mut kept) =
            (Tally::default(), Shape::default(), GeometryBuilder::default(), Vec::new());
        let (cleaner, mut extent) = (&self.cleaner, crate::geom::Rect::EMPTY);
        for row in batch.rows() {
            let (fid, known_issues) = (batch.fids.value(row), tally.issues.len());
            let Some(mut bounds) = cleaner.read(batch, row, &mut shape, &mut tally)? else { continue };
            if let Some(reprojection) = &self.reprojection {
                if reprojection.shape(&mut shape) == Reprojected::Failed {
                    let reason =
                        cleaner.mend(fid, &format!("it cannot be reprojected to {}", reprojection.to), None)?.1;
                    tally.issues.push(Issue::new(IssueKind::InvalidGeometry, &cleaner.source_file, fid, reason, None));
                    shape = Shape::default();
                }
                shape = valid_anew(shape).at_feature(&cleaner.label, fid)?;
                bounds = shape.bounds();
                tally.issues[known_issues..].iter_mut().for_each(|issue| issue.shape = Some(shape.clone()));
                if shape.is_empty() {
                    tally.dropped += 1;
                    continue;
                }
            }
            extent = extent.union(&bounds);
            geometry.push_shape(Some(&shape));
            kept.push(row as u32);
        }
        tally.extent = extent;
        let (count, kept) = (kept.len(), UInt32Array::from(kept));
        let select = |column: &ArrayRef| {
            if count == column.len() { Ok(column.clone()) } else { take(column, &kept, None).or_fail() }
        };
        let attributes = self
            .merged
            .as_ref()
            .map_or(Ok(batch.attributes.clone()), |merged| schema::conform(&batch.attributes, merged))
            .reading(&cleaner.label)?;
        let mut columns = attributes.columns().iter().map(select).collect::<Result<Vec<_>>>()?;
        if let Some(last) = columns.last_mut().filter(|_| self.merged.is_some()) {
            *last = Arc::new(StringArray::from_iter_values(std::iter::repeat_n(&cleaner.source_file, count)));
        }
        let features: [(&str, ArrayRef); 3] = [
            ("file", Arc::new(UInt32Array::from_value(self.file, count))),
            ("fid", select(&(Arc::new(batch.fids.clone()) as ArrayRef))?),
            ("geometry", Arc::new(geometry.finish()?.wkb)),
        ];
        Ok((
            RecordBatch::try_from_iter(features).or_fail()?,
            schema::batch(attributes.schema(), columns, count).or_fail()?,
            self.log.prepare(tally)?,
        ))
    }
}

/// Consecutive valid features of one input, from the work folder.
pub struct Features {
    /// The input's place among all.
    pub file: usize,
    /// The first one's row among all features.
    pub first: u64,
    pub fids: Int64Array,
    pub wkb: BinaryArray,
    /// `None` unless asked for.
    pub attributes: Option<RecordBatch>,
}

impl Features {
    pub fn schema(folder: &Folder) -> Result<SchemaRef> {
        let spool = Spool::Named(folder.file(ATTRIBUTES));
        Ok(spool.read()?.next().unwrap_or_else(|| Err(Error::read(&spool, "it is cut short")))?.schema())
    }

    pub fn read(folder: &Folder, with_attributes: bool) -> Result<Stream<Self>> {
        let mut attributes = Spool::Named(folder.file(ATTRIBUTES)).read()?.skip(1);
        let mut next = 0;
        Ok(Box::new(Spool::Named(folder.file(FEATURES)).read()?.map(move |batch| {
            let (batch, first) = (batch?, next);
            next += batch.num_rows() as u64;
            Ok(Self {
                file: batch.column(0).as_primitive::<UInt32Type>().value(0) as usize,
                first,
                fids: batch.column(1).as_primitive::<Int64Type>().clone(),
                wkb: batch.column(2).as_binary().clone(),
                attributes: with_attributes.then(|| attributes.next()).flatten().transpose()?,
            })
        })))
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.fids.len()
    }

    #[inline]
    pub fn shape(&self, row: usize, shape: &mut Shape) -> Result<()> {
        wkb::read(self.wkb.value(row), shape).or_fail()
    }
}
