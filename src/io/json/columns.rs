//! The Arrow type of a JSON property, and its values as a column.
//!
//! A column gets the narrowest type that holds each of its values exactly. Where there is none, it is text.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, ListArray, StringArray, UInt64Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, TimeUnit};
use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use serde_json::value::RawValue;

use super::text::{self, unquoted};
use crate::error::Fallible;
use crate::io::ogr::columns::Zones;
use crate::io::table::geo_metadata::EXTENSION_NAME;
use crate::io::table::schema::{self, JSON_EXTENSION, MIXED_JSON};

// Each bit says that all the values so far are of that kind.
const TEXT: u16 = 1;
const BOOLEAN: u16 = 1 << 1;
const INT32: u16 = 1 << 2;
const INT64: u16 = 1 << 3;
const UINT64: u16 = 1 << 4;
const REAL: u16 = 1 << 5;
const DATE: u16 = 1 << 6;
const TIME: u16 = 1 << 7;
const DATE_TIME: u16 = 1 << 8;
const NESTED: u16 = 1 << 9;
const SCALAR: u16 = 1 << 10;
/// Without its quotes, a string cannot be taken for another kind of value.
const UNAMBIGUOUS: u16 = 1 << 11;
const ANY: u16 = u16::MAX;

/// Open options of GDAL's driver, which mean the same here.
#[derive(Clone, Copy)]
pub struct Typing {
    pub dates_as_text: bool,
    pub arrays_as_text: bool,
}

/// The types that can hold all the values of a property.
#[derive(Clone, Copy)]
pub struct Candidates {
    kinds: u16,
    /// The kinds of the items, while all values are arrays.
    items: u16,
    zones: Zones,
}

impl Default for Candidates {
    fn default() -> Self {
        Self { kinds: ANY, items: ANY, zones: Zones::Unseen }
    }
}

/// The kinds of one value that is not null.
#[inline]
fn kinds_of(json: &str) -> u16 {
    let kinds = match json.as_bytes()[0] {
        b'[' | b'{' => return NESTED | UNAMBIGUOUS,
        b'"' => return TEXT | SCALAR,
        b't' | b'f' => BOOLEAN,
        _ if json.contains(['.', 'e', 'E']) => REAL,
        _ if json.parse::<i32>().is_ok() => INT32 | INT64 | REAL | if json.starts_with('-') { 0 } else { UINT64 },
        _ => {
            let is_real = json.parse::<f64>().is_ok_and(|real| real.to_string() == json);
            let fits = [(json.parse::<i64>().is_ok(), INT64), (json.parse::<u64>().is_ok(), UINT64), (is_real, REAL)];
            fits.into_iter().filter_map(|(fits, kind)| fits.then_some(kind)).sum()
        }
    };
    kinds | SCALAR | UNAMBIGUOUS
}

/// The kind of text that is spelled as RFC 3339 has it, with no more than milliseconds; and its offset from UTC, if any.
fn temporal_kind(text: &str) -> Option<(u16, Option<i32>)> {
    let starts_as = |model: &str| {
        text.len() >= model.len()
            && text.bytes().zip(model.bytes()).all(|(is, must)| is == must || (must == b'0' && is.is_ascii_digit()))
    };
    let is_held = |nanoseconds: u32| nanoseconds.is_multiple_of(1_000_000) && nanoseconds < 1_000_000_000;
    if starts_as("00:00:00") {
        return is_held(text.parse::<NaiveTime>().ok()?.nanosecond()).then_some((TIME, None));
    }
    if !starts_as("0000-00-00T00:00:00") {
        return (text.len() == 10 && starts_as("0000-00-00") && text.parse::<NaiveDate>().is_ok())
            .then_some((DATE, None));
    }
    let (nanoseconds, offset) = match DateTime::<FixedOffset>::parse_from_rfc3339(text) {
        Ok(time) => (time.nanosecond(), Some(time.offset().local_minus_utc())),
        Err(_) => (text.parse::<NaiveDateTime>().ok()?.nanosecond(), None),
    };
    is_held(nanoseconds).then_some((DATE_TIME, offset))
}

impl Candidates {
    /// Takes in the JSON of one value.
    #[inline]
    pub fn add(&mut self, json: &str) {
        if json == "null" {
            return;
        }
        let mut kinds = kinds_of(json);
        if kinds & TEXT != 0 {
            if self.kinds & (DATE | TIME | DATE_TIME) != 0
                && let Some((kind, offset)) = temporal_kind(&json[1..json.len() - 1])
            {
                kinds |= kind;
                self.zones = self.zones.with(Zones::Same(offset));
            }
            if self.kinds & UNAMBIGUOUS != 0 && !text::is_json(&unquoted(json)) {
                kinds |= UNAMBIGUOUS;
            }
        }
        self.kinds &= kinds;
        if self.items != 0 {
            let of_item = |item: &&RawValue| if item.get() == "null" { 0 } else { kinds_of(item.get()) };
            let items = json.starts_with('[').then(|| serde_json::from_str::<Vec<&RawValue>>(json).ok()).flatten();
            self.items &= items.map_or(0, |items| items.iter().map(of_item).fold(ANY, |all, one| all & one));
        }
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self {
            kinds: self.kinds & other.kinds,
            items: self.items & other.items,
            zones: self.zones.with(other.zones),
        };
    }

    pub fn field(&self, name: &str, typing: Typing) -> Field {
        let marked_text = |key: &str, value: &str| {
            Field::new(name, DataType::Utf8, true).with_metadata(HashMap::from([(key.to_string(), value.to_string())]))
        };
        let is = |kind| self.kinds & kind != 0;
        let is_temporal = |kind| is(kind) && self.kinds != ANY && !typing.dates_as_text;
        let data_type = match (plain_type(self.kinds), plain_type(self.items)) {
            _ if is_temporal(DATE_TIME) => return self.zones.field(name),
            _ if is_temporal(DATE) => DataType::Date32,
            _ if is_temporal(TIME) => DataType::Time32(TimeUnit::Millisecond),
            (Some(plain), _) => plain,
            (_, Some(item)) if !typing.arrays_as_text => DataType::new_list(item, true),
            _ if is(UNAMBIGUOUS) && !is(NESTED) => return marked_text(MIXED_JSON, "true"),
            _ if is(SCALAR) => DataType::Utf8,
            _ => return marked_text(EXTENSION_NAME, JSON_EXTENSION),
        };
        Field::new(name, data_type, true)
    }
}

fn plain_type(kinds: u16) -> Option<DataType> {
    use DataType::{Boolean, Float64, Int32, Int64, UInt64, Utf8};
    let types = [(TEXT, Utf8), (BOOLEAN, Boolean), (INT32, Int32), (INT64, Int64), (UINT64, UInt64), (REAL, Float64)];
    types.into_iter().find(|(kind, _)| kinds & kind != 0).map(|(_, data_type)| data_type)
}

/// The column of a field that [`Candidates`] gave for these values, each as JSON or `None` for null.
pub fn column(field: &Field, values: &[Option<&str>]) -> Fallible<ArrayRef> {
    let each = values.iter().copied();
    Ok(match field.data_type() {
        DataType::Boolean => Arc::new(each.map(|json| Some(json? == "true")).collect::<BooleanArray>()),
        DataType::Int32 => Arc::new(each.map(|json| json?.parse().ok()).collect::<Int32Array>()),
        DataType::Int64 => Arc::new(each.map(|json| json?.parse().ok()).collect::<Int64Array>()),
        DataType::UInt64 => Arc::new(each.map(|json| json?.parse().ok()).collect::<UInt64Array>()),
        DataType::Float64 => Arc::new(each.map(|json| text::number(json?)).collect::<Float64Array>()),
        DataType::List(item) => {
            let lists = each.map(|json| serde_json::from_str(json.unwrap_or("[]")));
            let lists = lists.collect::<Result<Vec<Vec<&RawValue>>, _>>()?;
            let items: Vec<_> = lists.iter().flatten().map(|item| Some(item.get())).collect();
            let offsets = OffsetBuffer::from_lengths(lists.iter().map(Vec::len));
            let nulls = values.iter().map(Option::is_some).collect::<NullBuffer>();
            Arc::new(ListArray::try_new(item.clone(), offsets, column(item, &items)?, Some(nulls))?)
        }
        _ if field.extension_type_name() == Some(JSON_EXTENSION) => Arc::new(each.collect::<StringArray>()),
        other => schema::cast(&(Arc::new(each.map(|json| json.map(unquoted)).collect::<StringArray>()) as _), other)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field_of(values: &str) -> Field {
        let mut candidates = Candidates::default();
        serde_json::from_str::<Vec<&RawValue>>(values).unwrap().iter().for_each(|value| candidates.add(value.get()));
        candidates.field("v", Typing { dates_as_text: false, arrays_as_text: false })
    }

    #[test]
    fn a_column_gets_the_narrowest_type_that_changes_no_value() {
        for (values, wanted) in [
            ("[1, null, -2]", DataType::Int32),
            ("[1, 9007199254740993]", DataType::Int64),
            ("[1, 9223372036854775813]", DataType::UInt64),
            ("[1, 0.5, 100000000000000000000]", DataType::Float64),
            ("[0.5, 9007199254740993]", DataType::Utf8),
            ("[null]", DataType::Utf8),
            (r#"["2020-02-29"]"#, DataType::Date32),
            ("[[1], [], [0.5]]", DataType::new_list(DataType::Float64, true)),
            ("[[1], [null]]", DataType::Utf8),
        ] {
            assert_eq!(*field_of(values).data_type(), wanted, "{values}");
        }
        for text in ["12-05-06", "2021-02-29", "2020-1-2", "2020/01/02", "2020-01-02T03:04:05.678901", "12:30"] {
            assert_eq!(*field_of(&format!("[{text:?}]")).data_type(), DataType::Utf8, "{text}");
        }
    }
}
