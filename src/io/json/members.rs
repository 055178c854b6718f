//! What GeoJSON and TopoJSON spell alike: properties, positions, types and the CRS.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field};
use gdal_sys::OGRFieldType::{OFTInteger64, OFTString};
use serde::Serialize;

use crate::crs::Crs;
use crate::error::Fallible;
use crate::geom::{Form, Kind, Shape};
use crate::io::ogr::fields::is_uuid;
use crate::io::ogr::periods;
use crate::io::ogr::values::{for_setter, spell_uuids};
use crate::io::table::schema::JSON_EXTENSION;
use crate::runtime::Report;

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
        Some("EPSG:4326" | "OGC:CRS84") => "OGC:1.3:CRS84".into(),
        Some(name) => name.replace(':', "::"),
    };
    format!(
        "\"crs\":{},",
        serde_json::json!({"type": "name", "properties": {"name": format!("urn:ogc:def:crs:{urn}")}})
    )
}

/// Whether JSON has a type of its own for a column.
pub fn is_plain(field: &Field) -> bool {
    use DataType::*;
    let has_type = matches!(field.data_type(), Boolean | Float32 | Float64 | Utf8 | LargeUtf8 | Utf8View);
    (has_type || field.data_type().is_signed_integer())
        && field.extension_type_name().is_none_or(|name| name == JSON_EXTENSION)
}

/// The columns of some rows, ready to be written.
pub struct Properties {
    /// Each with its key and colon, and whether its text is JSON already.
    columns: Vec<(Vec<u8>, ArrayRef, bool)>,
}

impl Properties {
    /// What JSON has no type for becomes text. `label` names the output.
    pub fn of(rows: &RecordBatch, label: &str, report: &Report) -> Fallible<Self> {
        let mut columns = Vec::new();
        for (field, column) in rows.schema_ref().fields().iter().zip(rows.columns()) {
            let mut key = Vec::new();
            write(field.name(), &mut key);
            key.push(b':');
            let spelled = match periods::frequency_of(field) {
                Some(frequency) => Some(periods::spell(column, &frequency)?),
                None => is_uuid(field).then(|| spell_uuids(column)),
            };
            let column = spelled.as_ref().unwrap_or(column);
            let data_type = column.data_type();
            if data_type.is_binary() || matches!(data_type, DataType::Duration(_) | DataType::Interval(_)) {
                report.warn(format!(
                    "{label} has no type for these columns, which are written as text: {}",
                    field.name()
                ));
            }
            let values = match data_type {
                DataType::Boolean | DataType::Float32 | DataType::Float64 => column.clone(),
                _ if data_type.is_signed_integer() => for_setter(column, OFTInteger64)?,
                _ => for_setter(column, OFTString)?,
            };
            let has_no_number = match data_type {
                DataType::Float32 => values.as_primitive::<Float32Type>().iter().flatten().any(|it| !it.is_finite()),
                DataType::Float64 => values.as_primitive::<Float64Type>().iter().flatten().any(|it| !it.is_finite()),
                _ => false,
            };
            if has_no_number {
                report.warn(format!(
                    "{label}: JSON has no NaN or infinity, which become null in column {}",
                    field.name()
                ));
            }
            // A reader would round a long decimal that is a number.
            let is_long = matches!(
                data_type,
                DataType::Decimal64(16.., _) | DataType::Decimal128(16.., _) | DataType::Decimal256(16.., _)
            );
            let is_json = data_type.is_nested()
                || (data_type.is_numeric() && !is_long)
                || field.extension_type_name() == Some(JSON_EXTENSION);
            columns.push((key, values, is_json));
        }
        Ok(Self { columns })
    }

    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        out.extend(br#""properties":{"#);
        for (at, (key, values, is_json)) in self.columns.iter().enumerate() {
            out.extend((at > 0).then_some(b','));
            out.extend(key);
            match values.data_type() {
                _ if values.is_null(row) => out.extend(b"null"),
                DataType::Boolean => write(&values.as_boolean().value(row), out),
                DataType::Int64 => write(&values.as_primitive::<Int64Type>().value(row), out),
                DataType::Float32 => write(&values.as_primitive::<Float32Type>().value(row), out),
                DataType::Float64 => write(&values.as_primitive::<Float64Type>().value(row), out),
                _ => match values.as_string::<i32>().value(row) {
                    text if *is_json && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
                        out.extend(text.as_bytes())
                    }
                    text => write(text, out),
                },
            }
        }
        out.push(b'}');
    }
}
