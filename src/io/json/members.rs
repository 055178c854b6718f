//! What GeoJSON and TopoJSON spell alike: properties, positions, types and the CRS.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use gdal_sys::OGRFieldType::{OFTInteger64, OFTString};
use serde::Serialize;

use super::text::is_json;
use crate::crs::Crs;
use crate::error::Fallible;
use crate::io::ogr::fields::is_uuid;
use crate::io::ogr::periods;
use crate::io::ogr::values::{for_setter, spell_uuids, without_far_dates};
use crate::io::table::schema::{self, FeatureIdColumn, JSON_EXTENSION, MIXED_JSON};
use crate::runtime::Report;
use ogrcut_kernel::{Form, Kind, Shape};

#[inline]
pub fn write(value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) {
    serde_json::to_writer(out, value).expect("numbers and text can be written to memory");
}

/// `[a,b]`, from what `each` writes of the items.
#[inline]
pub fn write_list<T>(items: impl IntoIterator<Item = T>, out: &mut Vec<u8>, mut each: impl FnMut(T, &mut Vec<u8>)) {
    out.push(b'[');
    for (at, item) in items.into_iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        each(item, out);
    }
    out.push(b']');
}

#[inline]
pub fn write_position(shape: &Shape, vertex: usize, out: &mut Vec<u8>) {
    let [x, y] = shape.xy[vertex];
    write(&[x, y, shape.zm_at(vertex)[0]][..2 + usize::from(shape.dims.z)], out);
}

/// The members of a geometry, without its braces. `key_of` names what holds the parts of a kind, which `part` writes.
pub fn write_geometry(
    shape: &Shape,
    key_of: fn(Kind) -> &'static str,
    part: &dyn Fn(usize, &mut Vec<u8>),
    out: &mut Vec<u8>,
) {
    let head = |kind: Kind, prefix: &str, out: &mut Vec<u8>| {
        let name = ["Point", "LineString", "Polygon"][kind as usize];
        [r#""type":""#, prefix, name, r#"",""#, key_of(kind), r#"":"#]
            .iter()
            .for_each(|text| out.extend(text.as_bytes()));
    };
    let is_mixed = shape.is_empty() || shape.parts().any(|part| shape.kind(part) != shape.kind(0));
    if shape.form == Form::Collection || is_mixed {
        out.extend(br#""type":"GeometryCollection","geometries":"#);
        write_list(shape.parts(), out, |number, out| {
            out.push(b'{');
            head(shape.kind(number), "", out);
            part(number, out);
            out.push(b'}');
        });
    } else if shape.form == Form::Single {
        head(shape.kind(0), "", out);
        part(0, out);
    } else {
        head(shape.kind(0), "Multi", out);
        write_list(shape.parts(), out, part);
    }
}

/// The member that names a CRS, with a comma after it; or nothing.
pub fn crs_member(crs: Option<&Crs>) -> String {
    let urn = match crs.filter(|crs| crs.has_epsg_code()).map(Crs::to_string).as_deref() {
        None => return String::new(),
        Some("EPSG:4326" | "EPSG:4979" | "OGC:CRS84") => "OGC:1.3:CRS84".into(),
        Some(name) => name.replace(':', "::"),
    };
    format!(
        "\"crs\":{},",
        serde_json::json!({"type": "name", "properties": {"name": format!("urn:ogc:def:crs:{urn}")}})
    )
}

/// Which column holds each feature's own `id`.
#[derive(Clone, Copy)]
pub struct IdSource {
    pub column: Option<usize>,
    pub is_also_property: bool,
    /// Whether numbers are written as strings.
    pub is_text: bool,
}

impl IdSource {
    /// The first column that was read from the ids of features.
    pub fn of(schema: &Schema) -> Self {
        let marked = schema.fields().iter().enumerate().find_map(|(at, field)| Some((at, FeatureIdColumn::of(field)?)));
        let is_also_property = matches!(marked, Some((_, FeatureIdColumn::AlsoProperty)));
        Self { column: marked.map(|(at, _)| at), is_also_property, is_text: false }
    }
}

/// A column, ready to be written.
struct Column {
    /// With its quotes and colon.
    key: Vec<u8>,
    /// Booleans, 64-bit integers, floats or text.
    values: ArrayRef,
    /// Whether text that is JSON is written as such, and not as a string.
    holds_json: bool,
}

impl Column {
    /// What JSON has no type for becomes text. `warn` is given what is lost, in words that the column's name follows.
    fn new(field: &Field, column: &ArrayRef, warn: impl Fn(&str)) -> Fallible<Self> {
        let mut column = match periods::frequency_of(field) {
            Some(frequency) => periods::spell(column, &frequency)?,
            None if is_uuid(field) => spell_uuids(column),
            None => schema::cast(column, schema::type_of_values(column.data_type()))?,
        };
        if let Some(near) = without_far_dates(&column)? {
            warn("holds only the years 0 to 9999, so other dates are null in column");
            column = near;
        }
        let data_type = column.data_type();
        if data_type.is_binary() || matches!(data_type, DataType::Duration(_) | DataType::Interval(_)) {
            warn("has no type for these columns, which are written as text:");
        }
        let values = match data_type {
            DataType::Boolean | DataType::Float32 | DataType::Float64 => column.clone(),
            DataType::Float16 => schema::cast(&column, &DataType::Float32)?,
            _ if data_type.is_signed_integer() => for_setter(&column, OFTInteger64)?,
            _ => for_setter(&column, OFTString)?,
        };
        let has_no_number = match values.data_type() {
            DataType::Float32 => values.as_primitive::<Float32Type>().iter().flatten().any(|it| !it.is_finite()),
            DataType::Float64 => values.as_primitive::<Float64Type>().iter().flatten().any(|it| !it.is_finite()),
            _ => false,
        };
        if has_no_number {
            warn("is JSON, which has no NaN or infinity, so those become null in column");
        }
        // A reader would round a long decimal that is a number.
        let is_long = matches!(
            data_type,
            DataType::Decimal64(16.., _) | DataType::Decimal128(16.., _) | DataType::Decimal256(16.., _)
        );
        let holds_json = data_type.is_nested()
            || (data_type.is_numeric() && !is_long)
            || field.extension_type_name() == Some(JSON_EXTENSION)
            || field.metadata().get(MIXED_JSON).is_some();
        Ok(Self { key: format!("{}:", serde_json::Value::from(field.name().as_str())).into(), values, holds_json })
    }

    #[inline]
    fn write(&self, row: usize, out: &mut Vec<u8>) {
        let values = &self.values;
        match values.data_type() {
            _ if values.is_null(row) => out.extend(b"null"),
            DataType::Boolean => write(&values.as_boolean().value(row), out),
            DataType::Int64 => write(&values.as_primitive::<Int64Type>().value(row), out),
            DataType::Float32 => write(&values.as_primitive::<Float32Type>().value(row), out),
            DataType::Float64 => write(&values.as_primitive::<Float64Type>().value(row), out),
            _ => match values.as_string::<i32>().value(row) {
                // In JSON a line break can only be white space, and it would end a record of a sequence.
                text if self.holds_json && is_json(text) => {
                    out.extend(text.bytes().filter(|byte| !b"\r\n".contains(byte)))
                }
                text => write(text, out),
            },
        }
    }
}

/// The ids and properties of some rows, ready to be written.
pub struct Properties {
    id: Option<Column>,
    columns: Vec<Column>,
}

impl Properties {
    /// `label` names the output.
    pub fn of(rows: &RecordBatch, id: IdSource, label: &str, report: &Report) -> Fallible<Self> {
        let column = |at: usize, values: &ArrayRef| {
            let field = rows.schema_ref().field(at);
            Column::new(field, values, |loss| report.warn(format!("{label} {loss} {}", field.name())))
        };
        let id_column = |at: usize| match id.is_text {
            true => Ok(Column { holds_json: false, ..column(at, &for_setter(rows.column(at), OFTString)?)? }),
            false => column(at, rows.column(at)),
        };
        let properties = (0..rows.num_columns()).filter(|&at| id.column != Some(at) || id.is_also_property);
        let columns = properties.map(|at| column(at, rows.column(at))).collect::<Fallible<_>>()?;
        Ok(Self { id: id.column.map(id_column).transpose()?, columns })
    }

    /// The members `id`, if the row has one, and `properties`.
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        if let Some(id) = self.id.as_ref().filter(|id| id.values.is_valid(row)) {
            out.extend(br#""id":"#);
            id.write(row, out);
            out.push(b',');
        }
        out.extend(br#""properties":{"#);
        for (at, column) in self.columns.iter().enumerate() {
            out.extend((at > 0).then_some(b','));
            out.extend(&column.key);
            column.write(row, out);
        }
        out.push(b'}');
    }
}
