//! Arrow columns as OGR fields. What a format has no type for is written as text, with a warning.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{ArrowError, DataType, Field, Schema, TimeUnit};
use chrono::{DateTime, Datelike, NaiveDateTime, Offset, Timelike};
use gdal::{Driver, Metadata};
use gdal_sys::OGRFieldSubType::{OFSTBoolean, OFSTFloat32, OFSTInt16, OFSTJSON, OFSTNone};
use gdal_sys::OGRFieldType::{
    OFTBinary, OFTDate, OFTDateTime, OFTInteger, OFTInteger64, OFTInteger64List, OFTIntegerList, OFTReal, OFTRealList,
    OFTString, OFTStringList, OFTTime,
};
use serde_json::Value;

use crate::error::{Fallible, listed, within};
use crate::gdal::feature::{Moment, OgrFeature};
use crate::gdal::vector::{FieldDefinition, OgrLayer};
use crate::io::table::geo_metadata::EXTENSION_NAME;
use crate::io::table::schema::{self, JSON_EXTENSION, MIXED_ZONES};

/// The digits that a double holds for certain.
const EXACT_DIGITS: u8 = 15;

/// The field types that a format has.
pub struct Support {
    /// As GDAL names them; `None` for all.
    types: Option<String>,
    /// Keep a long decimal as text, where a number would lose digits.
    exact: bool,
    /// Whether `ROAD` and `road` are one name.
    folds_case: bool,
}

impl Support {
    pub fn of(driver: &Driver) -> Self {
        let name = driver.short_name();
        let mut types = driver.metadata_item("DMD_CREATIONFIELDDATATYPES", "");
        if name == "ESRI Shapefile" {
            // It accepts a date-time, and keeps the date alone.
            types = types.map(|types| types.replace("DateTime", ""));
        }
        Self { types, exact: true, folds_case: true }
    }

    pub fn for_queries() -> Self {
        Self { types: None, exact: false, folds_case: false }
    }

    fn has(&self, kind: u32) -> bool {
        let name = gdal::vector::field_type_to_name(kind);
        self.types.as_ref().is_none_or(|types| types.split(' ').any(|known| known == name))
    }
}

/// The OGR type and subtype that hold a column exactly, if any does.
#[allow(non_upper_case_globals, reason = "GDAL's names")]
fn ogr_type(data_type: &DataType, exact: bool) -> Option<(u32, u32)> {
    use DataType::*;
    Some(match data_type {
        Boolean => (OFTInteger, OFSTBoolean),
        Int8 | UInt8 | Int16 => (OFTInteger, OFSTInt16),
        UInt16 | Int32 => (OFTInteger, OFSTNone),
        UInt32 | Int64 | UInt64 => (OFTInteger64, OFSTNone),
        Float16 | Float32 => (OFTReal, OFSTFloat32),
        Float64 => (OFTReal, OFSTNone),
        Decimal32(digits, _) | Decimal64(digits, _) | Decimal128(digits, _) | Decimal256(digits, _)
            if *digits <= EXACT_DIGITS || !exact =>
        {
            (OFTReal, OFSTNone)
        }
        Null | Utf8 | LargeUtf8 | Utf8View => (OFTString, OFSTNone),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => (OFTBinary, OFSTNone),
        Date32 | Date64 => (OFTDate, OFSTNone),
        Time32(_) | Time64(_) => (OFTTime, OFSTNone),
        Timestamp(..) => (OFTDateTime, OFSTNone),
        Dictionary(_, values) => ogr_type(values, exact)?,
        List(item) | LargeList(item) | FixedSizeList(item, _) => match ogr_type(item.data_type(), exact)? {
            (OFTInteger, subtype) => (OFTIntegerList, subtype),
            (OFTInteger64, subtype) => (OFTInteger64List, subtype),
            (OFTReal, subtype) => (OFTRealList, subtype),
            (OFTString, subtype) => (OFTStringList, subtype),
            _ => return None,
        },
        _ => return None,
    })
}

/// The field for a column, and whether it had to become text.
fn definition(column: &Field, name: String, support: &Support) -> (FieldDefinition, bool) {
    let wanted = if column.metadata().get(MIXED_ZONES).is_some() {
        Some((OFTDateTime, OFSTNone))
    } else if column.metadata().get(EXTENSION_NAME).is_some_and(|name| name == JSON_EXTENSION) {
        Some((OFTString, OFSTJSON))
    } else {
        ogr_type(column.data_type(), support.exact)
    };
    // Drivers that list no 64-bit integer still take one, and say so if they must narrow it.
    let held = wanted.filter(|&(kind, _)| kind == OFTInteger64 || kind == OFTString || support.has(kind));
    let (kind, subtype) = held.unwrap_or((OFTString, if column.data_type().is_nested() { OFSTJSON } else { OFSTNone }));
    (FieldDefinition { name, kind, subtype }, held.is_none())
}

/// For each column of a schema, its field in a layer and that field's type.
pub struct FieldWriter(Vec<Option<(i32, u32)>>);

/// One batch, cast to the types that OGR's setters take.
pub struct Prepared {
    pub columns: Vec<PreparedColumn>,
    /// Whether a time had digits below the millisecond.
    pub rounds_times: bool,
}

pub struct PreparedColumn {
    /// The field's place in the layer, and its `OGRFieldType`.
    index: i32,
    pub kind: u32,
    pub values: ArrayRef,
}

impl FieldWriter {
    /// Adds a field to `layer` for each column.
    pub fn create(
        layer: &mut OgrLayer,
        schema: &Schema,
        support: &Support,
        warn: &mut dyn FnMut(String),
    ) -> Fallible<Self> {
        let mut fields = Vec::new();
        let mut as_text = Vec::new();
        let mut renamed = Vec::new();
        let mut left_out = Vec::new();
        let mut existing = layer.fields();
        for (at, column) in schema.fields().iter().enumerate() {
            let clashes = support.folds_case
                && schema::names(schema).take(at).any(|name| name.eq_ignore_ascii_case(column.name()));
            let name =
                if clashes { schema::free_name(column.name(), schema::names(schema)) } else { column.name().clone() };
            let (field, is_text) = definition(column, name, support);
            let before = existing.len();
            let added = layer.add_field(&field);
            existing = layer.fields();
            // Some formats come with fields of their own, such as KML's Name.
            let index = if existing.len() > before {
                Some(before)
            } else {
                existing.iter().position(|known| known.name.eq_ignore_ascii_case(&field.name))
            };
            match index {
                Some(index) if existing[index].name != *column.name() => {
                    renamed.push(format!("{} to {}", column.name(), existing[index].name))
                }
                None if support.types.is_some() => added?,
                None => left_out.push(column.name()),
                Some(_) => {}
            }
            as_text.extend(is_text.then_some(column.name()));
            fields.push(index.map(|index| (index as i32, field.kind)));
        }
        if !as_text.is_empty() {
            warn(format!("has no type for these columns, which are written as text: {}", listed(as_text)));
        }
        if !renamed.is_empty() {
            warn(format!("cannot hold some column names, and renames {}", listed(renamed)));
        }
        if !left_out.is_empty() {
            warn(format!("cannot hold these columns, which are left out: {}", listed(left_out)));
        }
        Ok(Self(fields))
    }

    pub fn prepare(&self, rows: &RecordBatch) -> Fallible<Prepared> {
        let mut prepared = Prepared { columns: Vec::new(), rounds_times: false };
        for ((field, column), name) in self.0.iter().zip(rows.columns()).zip(schema::names(rows.schema_ref())) {
            let Some((index, kind)) = *field else { continue };
            let values = for_setter(column, kind).map_err(|error| within(format!("column {name}"), error))?;
            if kind != OFTString {
                prepared.rounds_times |= has_digits_below_milliseconds(column)?;
            }
            prepared.columns.push(PreparedColumn { index, kind, values });
        }
        Ok(prepared)
    }
}

#[allow(non_upper_case_globals, reason = "GDAL's names")]
fn for_setter(column: &ArrayRef, kind: u32) -> Result<ArrayRef, ArrowError> {
    let list = |item| schema::cast(column, &DataType::new_list(item, true));
    match (kind, column.data_type()) {
        (_, DataType::Dictionary(_, values)) => for_setter(&schema::cast(column, values)?, kind),
        (OFTInteger | OFTInteger64, _) => schema::cast(column, &DataType::Int64),
        (OFTReal, _) => schema::cast(column, &DataType::Float64),
        (OFTBinary, _) => schema::cast(column, &DataType::Binary),
        (OFTIntegerList | OFTInteger64List, _) => list(DataType::Int64),
        (OFTRealList, _) => list(DataType::Float64),
        (OFTStringList, _) => list(DataType::Utf8),
        (OFTDateTime, DataType::Timestamp(_, zone)) => {
            schema::cast(column, &DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))
        }
        (OFTDate, _) => schema::cast(column, &DataType::Timestamp(TimeUnit::Millisecond, None)),
        // OGR parses times, and date-times in mixed zones, from ISO text.
        _ => {
            let text = |row| {
                if column.data_type().is_nested() {
                    Ok(json(column, row)?.to_string())
                } else {
                    array_value_to_string(column, row)
                }
            };
            let nulls = column.logical_nulls();
            let texts = (0..column.len())
                .map(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| text(row)).transpose());
            Ok(if *column.data_type() == DataType::Utf8 {
                column.clone()
            } else {
                Arc::new(texts.collect::<std::result::Result<StringArray, _>>()?)
            })
        }
    }
}

fn json(array: &dyn Array, row: usize) -> Result<Value, ArrowError> {
    let items = |items: &dyn Array| (0..items.len()).map(|item| json(items, item)).collect();
    match array.data_type() {
        _ if array.is_null(row) => Ok(Value::Null),
        DataType::List(_) => items(&array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => items(&array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => items(&array.as_fixed_size_list().value(row)),
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            (0..entries.len())
                .map(|at| Ok((array_value_to_string(entries.column(0), at)?, json(entries.column(1), at)?)))
                .collect()
        }
        DataType::Struct(fields) => fields
            .iter()
            .zip(array.as_struct().columns())
            .map(|(field, member)| Ok((field.name().clone(), json(member, row)?)))
            .collect(),
        kind => {
            let text = array_value_to_string(array, row)?;
            let is_bare = kind.is_integer() || kind.is_floating() || *kind == DataType::Boolean;
            Ok(text.parse().ok().filter(|_| is_bare).unwrap_or(Value::String(text)))
        }
    }
}

fn moment(millis: i64, zone: Option<&str>) -> Fallible<Moment> {
    let instant = DateTime::from_timestamp_millis(millis).ok_or("a date is out of range")?;
    let zone = zone.map(str::parse::<Tz>).transpose()?;
    // OGR holds offsets in quarters of an hour; any other is given as UTC.
    let offset = zone
        .map(|zone| instant.with_timezone(&zone).offset().fix().local_minus_utc())
        .map(|offset| if offset % 900 == 0 { offset } else { 0 });
    let clock: NaiveDateTime = instant.naive_utc() + chrono::TimeDelta::seconds(offset.unwrap_or(0).into());
    let parts = [clock.year(), clock.month() as i32, clock.day() as i32, clock.hour() as i32, clock.minute() as i32];
    Ok(Moment { parts, second: clock.second() as f32 + clock.nanosecond() as f32 / 1e9, offset })
}

impl Prepared {
    /// Sets every field of `feature` from one row.
    #[allow(non_upper_case_globals, reason = "GDAL's names")]
    pub fn fill(&self, feature: &mut OgrFeature, row: usize) -> Fallible<()> {
        for &PreparedColumn { index, kind, values: ref array } in &self.columns {
            let items = || {
                let items = array.as_list::<i32>().value(row);
                if items.null_count() == 0 {
                    Ok(items)
                } else {
                    Err("a list holds a null, which this format cannot; write GeoParquet")
                }
            };
            match (array.data_type(), kind) {
                _ if array.is_null(row) => feature.set_null(index),
                (DataType::Int64, _) => feature.set_integer(index, array.as_primitive::<Int64Type>().value(row)),
                (DataType::Float64, _) => feature.set_real(index, array.as_primitive::<Float64Type>().value(row)),
                (DataType::Binary, _) => feature.set_binary(index, array.as_binary::<i32>().value(row)),
                (DataType::Timestamp(_, zone), _) => {
                    feature.set_moment(
                        index,
                        moment(array.as_primitive::<TimestampMillisecondType>().value(row), zone.as_deref())?,
                    );
                }
                (_, OFTIntegerList | OFTInteger64List) => {
                    feature.set_integers(index, items()?.as_primitive::<Int64Type>().values())
                }
                (_, OFTRealList) => feature.set_reals(index, items()?.as_primitive::<Float64Type>().values()),
                (_, OFTStringList) => feature.set_texts(index, items()?.as_string::<i32>().iter().flatten())?,
                _ => feature.set_text(index, array.as_string::<i32>().value(row))?,
            }
        }
        Ok(())
    }

    /// Whether a spreadsheet would take some text for a formula.
    pub fn looks_like_formula(&self) -> bool {
        let mut texts =
            self.columns.iter().filter_map(|column| column.values.as_string_opt::<i32>()).flatten().flatten();
        texts.any(|text| text.starts_with(['=', '@', '+', '-']) && text.len() > 1 && text.parse::<f64>().is_err())
    }
}

fn has_digits_below_milliseconds(column: &ArrayRef) -> Fallible<bool> {
    let ticks_per_millisecond = match column.data_type() {
        DataType::Timestamp(TimeUnit::Microsecond, _) | DataType::Time64(TimeUnit::Microsecond) => 1000,
        DataType::Timestamp(TimeUnit::Nanosecond, _) | DataType::Time64(TimeUnit::Nanosecond) => 1_000_000,
        _ => return Ok(false),
    };
    let ticks = schema::cast(column, &DataType::Int64)?;
    Ok(ticks.as_primitive::<Int64Type>().iter().flatten().any(|tick| tick % ticks_per_millisecond != 0))
}
