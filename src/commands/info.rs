//! `info`: what a dataset holds.

use ogrcut_kernel::{BaseType, Form, GeometryType, Rect, Shape, TypeSet};
use serde::Serialize;

use crate::crs::Crs;
use crate::error::{Context, Result};
use crate::gdal::config::with_run;
use crate::io::contents::Contents;
use crate::io::input::Input;
use crate::io::raster::dataset::Raster;
use crate::layer::{Parsed, Preparer, Role};
use crate::options::Source;
use crate::runtime::{Run, Settings, ordered};

/// What a dataset holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// Its layers, and then its tables.
    pub layers: Vec<LayerInfo>,
    /// Set if it is a raster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raster: Option<RasterInfo>,
}

/// One layer or table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct LayerInfo {
    pub name: String,
    pub rows: u64,
    pub geometry_types: Vec<String>,
    pub crs: Option<String>,
    /// xmin, ymin, xmax, ymax.
    pub extent: Option<[f64; 4]>,
    pub columns: Vec<ColumnInfo>,
}

/// One column, or one band.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// A band's is its time or description, or else its number.
    pub name: String,
    /// As Arrow spells it.
    #[serde(rename = "type")]
    pub data_type: String,
}

/// A raster.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct RasterInfo {
    pub width: usize,
    pub height: usize,
    pub crs: Option<String>,
    /// xmin, ymin, xmax, ymax.
    pub extent: [f64; 4],
    /// x = a·column + b·row + c and y = d·column + e·row + f.
    pub transform: [f64; 6],
    pub bands: Vec<ColumnInfo>,
    /// What its first band stores for a missing cell. It is text, as it may be NaN.
    pub missing_value: Option<String>,
}

/// Describes the layer that `source` names, or else all that its dataset holds. Features are read only where metadata does not tell.
pub fn info(source: &Source, settings: &Settings) -> Result<Info> {
    with_run(settings, |run| {
        // A stream can be opened only once.
        if source.dataset == "-" {
            return Ok(Info { layers: vec![of_layer("standard input".into(), source, run)?], raster: None });
        }
        let contents = match Contents::of(source) {
            Ok(contents) => contents,
            Err(error) => {
                let raster = Raster::open(&source.dataset, None).map_err(|_| error)?;
                return Ok(Info { layers: Vec::new(), raster: Some(of_raster(&raster)?) });
            }
        };
        let as_table = |(name, source): (String, Source)| (name, Source { key_column: Some(String::new()), ..source });
        let mut all: Vec<_> = [contents.layers, contents.issues].concat();
        all.extend(contents.tables.into_iter().map(as_table));
        if let Some(wanted) = &source.layer {
            all.retain(|(name, _)| name.eq_ignore_ascii_case(wanted));
            all.extend(all.is_empty().then(|| (wanted.clone(), source.clone())));
        }
        let layers = all.into_iter().map(|(name, source)| of_layer(name, &source, run));
        Ok(Info { layers: layers.collect::<Result<_>>()?, raster: None })
    })
}

fn of_layer(name: String, source: &Source, run: &Run) -> Result<LayerInfo> {
    let mut input = Input::open(source, "", &run.report)?;
    let column = |field: &arrow_schema::FieldRef| ColumnInfo {
        name: field.name().clone(),
        data_type: field.data_type().to_string(),
    };
    let columns = input.schema.fields().iter().map(column).collect();
    let (rows, geometry_types, extent) = match (input.rows, input.stated_extent()) {
        (Some(rows), Some(extent)) if !input.declared.is_empty() => {
            (rows, input.declared.iter().map(|base| base.name()).collect(), extent)
        }
        _ => {
            input.retain_attributes(|place| place == 0 && source.key_column.is_some());
            survey(&input, run)?
        }
    };
    let (crs, extent) = (input.crs.as_ref().map(Crs::to_string), (!extent.is_empty()).then(|| extent.sides()));
    Ok(LayerInfo { name, rows, geometry_types, crs, extent, columns })
}

/// The number of features, their types and their extent, from reading them all.
pub(crate) fn survey(input: &Input, run: &Run) -> Result<(u64, Vec<String>, Rect)> {
    let preparer = Preparer::new(input, Role::Input, run);
    let surveys = ordered::map(run, input.batches(None, run)?, move |batch| {
        let (mut shape, mut types, mut extent) = (Shape::default(), TypeSet::default(), Rect::EMPTY);
        for row in batch.rows() {
            if let Parsed::Shape(bounds) = preparer.parse(&batch, row, &mut shape) {
                let base = match shape.form {
                    Form::Single => BaseType::single(shape.kind(0)),
                    Form::Multi => BaseType::multi(shape.kind(0)),
                    Form::Collection => BaseType::GeometryCollection,
                };
                types.insert(GeometryType { base, dims: shape.dims });
                extent = extent.union(&bounds);
            }
        }
        Ok((batch.fids.len() as u64, types, extent))
    });
    let (mut rows, mut types, mut extent) = (0, TypeSet::default(), Rect::EMPTY);
    for survey in surveys {
        let (count, own_types, bounds) = survey?;
        (rows, extent) = (rows + count, extent.union(&bounds));
        types.extend(own_types);
    }
    Ok((rows, types.iter().map(GeometryType::name).collect(), extent))
}

fn of_raster(raster: &Raster) -> Result<RasterInfo> {
    let Raster { size: [width, height], transform, .. } = *raster;
    let bands = raster.bands(&Vec::from_iter(1..=raster.band_count))?.into_iter().map(|band| ColumnInfo {
        name: band.title.unwrap_or_else(|| band.number.to_string()),
        data_type: band.data_type.to_string(),
    });
    Ok(RasterInfo {
        width,
        height,
        crs: raster.crs.as_ref().map(Crs::to_string),
        extent: raster.grid().reading(&raster.name)?.footprint().bounds().sides(),
        transform,
        bands: bands.collect(),
        missing_value: raster.nodata(1)?.map(|value| value.to_string()),
    })
}
