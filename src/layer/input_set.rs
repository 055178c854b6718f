//! Several input layers, or the files of a glob, read as one. Their columns are merged, their features come in one CRS,
//! and a column names each row's file.

use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::{FeatureStream, Features, Preparer, Role, surroundings_of};
use crate::crs::{Crs, Reprojection};
use crate::error::{Context, Error, Fallible, Result, Stream};
use crate::io::arrow::parquet_folder;
use crate::io::input::Input;
use crate::io::names::is_pattern;
use crate::io::table::schema;
use crate::options::{Part, Source};
use crate::runtime::{Report, Run};
use ogrcut_kernel::{Kind, Rect};

/// The input layers, open.
pub struct InputSet {
    pub layers: Vec<Input>,
    /// The columns of all, then the name of each row's file if there may be several.
    pub schema: SchemaRef,
    /// The layers from this one on are those of `--fixed`.
    pub first_fixed: usize,
    names_files: bool,
}

impl InputSet {
    /// A source's name may be a glob pattern.
    pub fn open(sources: &[Source], fixed: Option<&Source>, report: &Report) -> Result<Self> {
        Self::of(sources, "", fixed, report)
    }

    /// `role` is the prefix of its options, for messages.
    pub fn in_role(source: &Source, role: &str, report: &Report) -> Result<Self> {
        Self::of(std::slice::from_ref(source), role, None, report)
    }

    fn of(sources: &[Source], role: &str, fixed: Option<&Source>, report: &Report) -> Result<Self> {
        let open_all = |sources: &[Source], role| {
            let mut layers = Vec::new();
            for source in sources {
                for dataset in parquet_folder::datasets_of(&source.dataset)? {
                    layers.push(Input::open(&Source { dataset, ..source.clone() }, role, report)?);
                }
            }
            Ok::<_, Error>(layers)
        };
        let mut layers = open_all(sources, role)?;
        let first_fixed = layers.len();
        if layers.is_empty() {
            return Err(Error::usage("name at least one input"));
        }
        for mut fixed in open_all(fixed.cloned().as_slice(), "fixed-")? {
            layers[..first_fixed].iter().for_each(|layer| fixed.tell_apart_from(layer));
            layers.push(fixed);
        }
        if layers.len() == 1 && (!is_pattern(&sources[0].dataset) || layers[0].name == sources[0].dataset) {
            return Ok(Self { schema: layers[0].schema.clone(), layers, first_fixed, names_files: false });
        }
        let merged = schema::merge(layers.iter().map(|layer| &layer.schema));
        let name = schema::added_name("source_file", schema::names(&merged), report);
        let mut fields = merged.fields().to_vec();
        fields.push(Field::new(name, DataType::Utf8, true).into());
        Ok(Self { layers, schema: Arc::new(Schema::new(fields)), first_fixed, names_files: true })
    }

    /// The first layer that has a CRS, or else the first.
    pub fn leader(&self) -> &Input {
        self.layers.iter().find(|layer| layer.crs.is_some()).unwrap_or(&self.layers[0])
    }

    /// The column that names each row's file, if there is one.
    pub fn file_column(&self) -> Option<String> {
        self.schema.fields().last().filter(|_| self.names_files).map(|field| field.name().clone())
    }

    pub fn kind(&self) -> Option<Kind> {
        self.layers[0].kind.filter(|&kind| self.layers.iter().all(|layer| layer.kind == Some(kind)))
    }

    /// The number of features, if every layer knows its own.
    pub fn rows(&self) -> Option<u64> {
        self.layers.iter().map(|layer| layer.rows).sum()
    }

    fn preparer(&self, layer: &Input, crs: Option<&Crs>, run: &Run) -> Result<Preparer> {
        let reprojection = Reprojection::with_heights(layer.crs.as_ref(), crs, &run.report)?;
        match (&reprojection, &layer.crs, crs) {
            (Some(Reprojection { from, to, .. }), ..) => {
                run.report.note(format!("{layer} is reprojected from {from} to {to}"));
            }
            (None, None, Some(crs)) if self.layers.len() > 1 => {
                run.report.note(format!("{layer} has no CRS, and is taken to be in {crs}"));
            }
            _ => {}
        }
        Ok(Preparer::new(layer, Role::Input, run).reprojecting(reprojection))
    }

    /// The features of all layers in turn, in `crs`.
    pub fn features(&self, crs: Option<&Crs>, run: &Run) -> Result<FeatureStream> {
        self.features_of(None, crs, run)
    }

    /// Those of a `part` of each layer.
    pub fn features_of(&self, part: Option<Part>, crs: Option<&Crs>, run: &Run) -> Result<FeatureStream> {
        let of_layer = |(file, layer): (usize, &Input)| -> Result<Stream<Features>> {
            let merged = self.names_files.then(|| self.schema.clone());
            let conform = move |features: Result<Features>| {
                let features = Features { file, ..features? };
                let Some(merged) = &merged else { return Ok(features) };
                Ok(Features { attributes: merged_attributes(&features, merged).reading(features.label())?, ..features })
            };
            Ok(Box::new(
                FeatureStream::prepared(layer, self.preparer(layer, crs, run)?, part, run)?.batches.map(conform),
            ))
        };
        let streams = self.layers.iter().enumerate().map(of_layer).collect::<Result<Vec<_>>>()?;
        Ok(FeatureStream {
            batches: Box::new(streams.into_iter().flatten()),
            count: self.layers.iter().map(|layer| layer.rows_of(part)).sum(),
        })
    }

    /// Reads all layers once more, for their extent in `crs`. `None` if one is in another CRS, and has no box there.
    pub fn extent(&mut self, crs: Option<&Crs>, run: &Run) -> Result<Option<Rect>> {
        let mut all = Rect::EMPTY;
        for layer in &mut self.layers {
            let own = surroundings_of(layer, run)?;
            let boxes = match Reprojection::between(layer.crs.as_ref(), crs)? {
                Some(reprojection) if !own.is_empty() => reprojection.boxes(&own),
                _ => Some(vec![own]),
            };
            let Some(boxes) = boxes else { return Ok(None) };
            all = boxes.iter().fold(all, |all, bounds| all.union(bounds));
        }
        Ok(Some(all))
    }
}

/// `merged` is the schema of several inputs, which ends in the file's name.
fn merged_attributes(features: &Features, merged: &SchemaRef) -> Fallible<RecordBatch> {
    let (schema, mut columns, rows) = schema::conform(&features.attributes, merged)?.into_parts();
    columns.pop();
    columns.push(Arc::new(StringArray::from_iter_values(std::iter::repeat_n(&features.source_file, rows))));
    Ok(schema::batch(schema, columns, rows)?)
}
