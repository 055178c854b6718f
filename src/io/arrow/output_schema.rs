//! The Arrow form of an output.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, Float64Array, RecordBatch, StructArray};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};

use crate::error::{Context, Fallible, Result, listed};
use crate::flag::GEOMETRY_ENCODING_GEOARROW;
use crate::io::table::rows::Rows;
use crate::io::table::schema::{self, MIXED_ZONES};
use crate::io::table::{geo_metadata, native};
use crate::io::writer::LayerPlan;
use crate::options::GeometryEncoding;
use crate::runtime::Report;
use ogrcut_kernel::{BaseType, GeometryType, TypeSet};

pub const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// The Arrow form of an output: its attributes, then its geometry, then for Parquet the covering boxes.
pub struct ArrowLayout {
    pub schema: SchemaRef,
    /// `None` for a plain table.
    pub geometry: Option<String>,
    pub covering: Option<String>,
    pub native: Option<GeometryType>,
}

/// The one native type that holds all of `types`.
fn native_type(types: TypeSet) -> Fallible<GeometryType> {
    let Some(widest) = types.iter().last() else {
        return Ok(GeometryType { base: BaseType::Point, dims: types.dims() });
    };
    if types.kind().is_some() && types.iter().all(|member| member.dims == widest.dims) {
        return Ok(widest);
    }
    let mixed = listed(types.iter().map(GeometryType::name));
    Err(format!("{GEOMETRY_ENCODING_GEOARROW} needs one geometry type, but the result is mixed ({mixed}); use wkb")
        .into())
}

impl ArrowLayout {
    /// `label` names the output.
    pub fn new(plan: &LayerPlan, encoding: GeometryEncoding, label: &str, report: &Report) -> Result<Self> {
        let attributes = plan.schema;
        let native = match encoding {
            GeometryEncoding::Wkb => None,
            GeometryEncoding::GeoArrow => Some(native_type(plan.types).writing(label)?),
        };
        let mut fields: Vec<Field> = attributes.fields().iter().map(|field| with_one_zone(field, report)).collect();
        if !plan.has_geometry {
            return Ok(Self { schema: Arc::new(Schema::new(fields)), geometry: None, covering: None, native: None });
        }
        let geometry = schema::free_name(plan.geometry_column.unwrap_or("geometry"), schema::names(attributes));
        let (encoding, data_type) = match native {
            Some(target) => {
                let empty = native::encode(&BinaryArray::new_null(0), target).or_fail()?;
                (native::encoding_name(target.base), empty.data_type().clone())
            }
            None => ("wkb".into(), DataType::Binary),
        };
        fields.push(geo_metadata::mark_in(Field::new(&geometry, data_type, true), &encoding, plan.crs));
        Ok(Self { schema: Arc::new(Schema::new(fields)), geometry: Some(geometry), covering: None, native })
    }

    /// Adds a column of each row's box, and gives times the units that Parquet has. It would store others as integers.
    pub fn for_parquet(self) -> Self {
        let in_known_unit = |leaf: &DataType| match leaf {
            DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
            DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
            DataType::Date64 => DataType::Date32,
            other => other.clone(),
        };
        let mut fields: Vec<_> =
            self.schema.fields().iter().map(|field| schema::with_leaves(field, &in_known_unit)).collect();
        let covering = self.geometry.as_ref().map(|_| schema::free_name("bbox", schema::names(&self.schema)));
        fields.extend(covering.iter().map(|name| Field::new(name, DataType::Struct(box_fields()), true).into()));
        Self { schema: Arc::new(Schema::new(fields)), covering, ..self }
    }

    pub fn batch(&self, rows: &Rows) -> Result<RecordBatch> {
        let wkb = &rows.geometry.wkb;
        let bounds = &rows.geometry.bounds;
        let attributes = rows.attributes.columns().iter().zip(self.schema.fields());
        let mut columns: Vec<ArrayRef> = attributes
            .map(|(column, field)| schema::cast(column, field.data_type()).or_fail())
            .collect::<Result<_>>()?;
        if self.geometry.is_some() {
            columns.push(match self.native {
                Some(target) => native::encode(wkb, target).or_fail()?,
                None => Arc::new(wkb.clone()),
            });
        }
        if self.covering.is_some() {
            let side = |side: usize| {
                Arc::new(Float64Array::from_iter_values(bounds.iter().map(|bounds| bounds.sides()[side]))) as ArrayRef
            };
            columns.push(Arc::new(StructArray::new(box_fields(), (0..4).map(side).collect(), wkb.nulls().cloned())));
        }
        RecordBatch::try_new(self.schema.clone(), columns).or_fail()
    }
}

fn box_fields() -> Fields {
    SIDES.iter().map(|side| Field::new(*side, DataType::Float64, false)).collect()
}

fn with_one_zone(field: &Field, report: &Report) -> Field {
    let name = field.name();
    match field.metadata().get(MIXED_ZONES).map(String::as_str) {
        Some("all") => {
            report.warn(format!(
                "column {name} has several time zones, and an Arrow column holds one: its instants are written in UTC"
            ));
            Field::new(name, DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())), true)
        }
        Some(_) => {
            report.warn(format!(
                "column {name} has times with and without a zone, which no Arrow type holds: it is written as ISO text"
            ));
            field.clone()
        }
        None => field.clone(),
    }
}
