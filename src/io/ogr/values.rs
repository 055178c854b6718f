//! Arrow values as OGR's setters take them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use arrow_array::{Array, ArrayRef, BooleanArray, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use arrow_select::nullif::nullif;
use chrono::{DateTime, Datelike, NaiveDateTime, Offset, Timelike};
use gdal_sys::OGRFieldType::{
    OFTBinary, OFTDate, OFTDateTime, OFTInteger, OFTInteger64, OFTInteger64List, OFTIntegerList, OFTReal, OFTRealList,
    OFTStringList,
};
use serde_json::Value;

use super::limits::WRITABLE_TIMES;
use crate::error::Fallible;
use crate::gdal::feature::{Moment, OgrFeature};
use crate::io::table::schema;

/// One batch, cast to the types that OGR's setters take.
pub struct Prepared {
    pub columns: Vec<PreparedColumn>,
}

pub struct PreparedColumn {
    /// The field's place in the layer, and its `OGRFieldType`.
    pub(super) index: i32,
    pub kind: u32,
    pub values: ArrayRef,
}

#[allow(non_upper_case_globals, reason = "GDAL's names")]
pub fn for_setter(column: &ArrayRef, kind: u32) -> Result<ArrayRef, ArrowError> {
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
                if column.data_type().is_nested() { Ok(json(column, row)?.to_string()) } else { text_of(column, row) }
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
            (0..entries.len()).map(|at| Ok((text_of(entries.column(0), at)?, json(entries.column(1), at)?))).collect()
        }
        DataType::Struct(fields) => fields
            .iter()
            .zip(array.as_struct().columns())
            .map(|(field, member)| Ok((field.name().clone(), json(member, row)?)))
            .collect(),
        kind => {
            let text = text_of(array, row)?;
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

pub fn has_digits_below_milliseconds(column: &ArrayRef) -> Fallible<bool> {
    let ticks_per_millisecond = match column.data_type() {
        DataType::Timestamp(TimeUnit::Microsecond, _) | DataType::Time64(TimeUnit::Microsecond) => 1000,
        DataType::Timestamp(TimeUnit::Nanosecond, _) | DataType::Time64(TimeUnit::Nanosecond) => 1_000_000,
        _ => return Ok(false),
    };
    let ticks = schema::cast(column, &DataType::Int64)?;
    Ok(ticks.as_primitive::<Int64Type>().iter().flatten().any(|tick| tick % ticks_per_millisecond != 0))
}

/// A value that cannot be shown is an error, and not its message.
fn text_of(array: &dyn Array, row: usize) -> Result<String, ArrowError> {
    ArrayFormatter::try_new(array, &FormatOptions::new().with_display_error(false))?.value(row).try_to_string()
}

/// `None` unless some dates lie outside the years that can be written. Then the column, with those null.
pub fn without_far_dates(column: &ArrayRef) -> Fallible<Option<ArrayRef>> {
    const MILLISECONDS_IN_DAY: i128 = 86_400_000;
    let (times, over) = match column.data_type() {
        DataType::Date32 => (MILLISECONDS_IN_DAY, 1),
        DataType::Timestamp(TimeUnit::Second, _) => (1000, 1),
        DataType::Date64 | DataType::Timestamp(TimeUnit::Millisecond, _) => (1, 1),
        DataType::Timestamp(TimeUnit::Microsecond, _) => (1, 1000),
        _ => return Ok(None),
    };
    let is_far =
        |tick| !i64::try_from(i128::from(tick) * times / over).is_ok_and(|time| WRITABLE_TIMES.contains(&time));
    let far = BooleanArray::from_unary(schema::cast(column, &DataType::Int64)?.as_primitive::<Int64Type>(), is_far);
    Ok((far.true_count() > 0).then(|| nullif(column, &far)).transpose()?)
}

/// Each number with just the digits that give it back.
pub fn spell_reals(column: &ArrayRef) -> ArrayRef {
    let spell = |value: f64| match value.abs() {
        0.0 | 1e-5..1e16 => value.to_string(),
        _ => format!("{value:e}").to_lowercase(),
    };
    Arc::new(column.as_primitive::<Float64Type>().iter().map(|value| value.map(spell)).collect::<StringArray>())
}

/// UUIDs in their usual spelling.
pub fn spell_uuids(column: &ArrayRef) -> ArrayRef {
    let spell = |bytes: &[u8]| [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-");
    Arc::new(column.as_fixed_size_binary().iter().map(|bytes| bytes.map(spell)).collect::<StringArray>())
}
