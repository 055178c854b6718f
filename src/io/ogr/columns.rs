//! OGR fields as Arrow columns, with their nulls, subtypes, milliseconds and zones.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{BinaryBuilder, Float64Builder, Int64Builder, ListBuilder, StringBuilder};
use arrow_schema::{DataType, Field, SchemaRef, TimeUnit};
use chrono::{FixedOffset, NaiveDate, NaiveDateTime, TimeDelta};
use gdal_sys::OGRFieldSubType::{OFSTBoolean, OFSTFloat32, OFSTInt16, OFSTJSON};
use gdal_sys::OGRFieldType::{
    OFTBinary, OFTDate, OFTDateTime, OFTInteger, OFTInteger64, OFTInteger64List, OFTIntegerList, OFTReal, OFTRealList,
    OFTStringList, OFTTime,
};

use crate::error::{Fallible, within};
use crate::flag::OO;
use crate::gdal::feature::{Moment, OgrFeature};
use crate::gdal::vector::{FieldDefinition, OgrLayer};
use crate::io::reader::{ReadPlan, ReceiveRows};
use crate::io::table::geo_metadata::EXTENSION_NAME;
use crate::io::table::schema::{self, JSON_EXTENSION, MIXED_ZONES};

/// The zones of a date-time field's values.
#[derive(Clone, Copy, PartialEq)]
pub enum Zones {
    Unseen,
    Same(Option<i32>),
    Mixed { all_zoned: bool },
}

impl Zones {
    /// The zones of these values and some others together.
    pub fn with(self, other: Self) -> Self {
        let all_zoned = |zones| matches!(zones, Self::Same(Some(_)) | Self::Mixed { all_zoned: true });
        match (self, other) {
            (Self::Unseen, only) | (only, Self::Unseen) => only,
            _ if self == other => self,
            _ => Self::Mixed { all_zoned: all_zoned(self) && all_zoned(other) },
        }
    }

    /// A column for date-times of these zones. It is marked text if they differ.
    pub fn field(self, name: &str) -> Field {
        let zone = match self {
            Self::Mixed { all_zoned } => {
                let mark = (MIXED_ZONES.to_string(), if all_zoned { "all" } else { "some" }.to_string());
                return Field::new(name, DataType::Utf8, true).with_metadata(HashMap::from([mark]));
            }
            Self::Same(Some(offset)) => Some(zone_name(offset).into()),
            _ => None,
        };
        Field::new(name, DataType::Timestamp(TimeUnit::Millisecond, zone), true)
    }
}

/// An Arrow column has one zone, fixed before its first value; so date-time fields are read twice.
pub fn survey_zones(layer: &OgrLayer, fields: &[FieldDefinition]) -> Vec<Zones> {
    let mut zones = vec![Zones::Unseen; fields.len()];
    let timed: Vec<usize> = (0..fields.len()).filter(|&at| fields[at].kind == OFTDateTime).collect();
    if timed.is_empty() {
        return zones;
    }
    layer.skip_geometry(true);
    while let Some(feature) = layer.next_feature() {
        for &at in timed.iter().filter(|&&at| feature.has(at as i32)) {
            zones[at] = zones[at].with(Zones::Same(feature.moment(at as i32).offset));
        }
    }
    layer.skip_geometry(false);
    zones
}

/// Where in a feature a column's values are.
#[derive(Clone)]
pub enum ValueSource {
    Key,
    Field { index: i32, field: FieldDefinition, zones: Zones },
    Geometry(i32),
}

fn zone_name(offset: i32) -> String {
    FixedOffset::east_opt(offset).filter(|_| offset != 0).map_or("UTC".into(), |zone| zone.to_string())
}

impl ValueSource {
    #[allow(non_upper_case_globals, reason = "GDAL's names")]
    pub fn field(&self, name: &str) -> Field {
        let (field, zones) = match self {
            Self::Key => return Field::new(name, DataType::Int64, true),
            Self::Geometry(_) => return Field::new(name, DataType::Binary, true),
            Self::Field { field, zones, .. } => (field, *zones),
        };
        let marked_text = |key: &str, value: &str| {
            Field::new(name, DataType::Utf8, true).with_metadata(HashMap::from([(key.to_string(), value.to_string())]))
        };
        let item = match (field.kind, field.subtype, zones) {
            (OFTInteger | OFTIntegerList, OFSTBoolean, _) => DataType::Boolean,
            (OFTInteger | OFTIntegerList, OFSTInt16, _) => DataType::Int16,
            (OFTInteger | OFTIntegerList, ..) => DataType::Int32,
            (OFTInteger64 | OFTInteger64List, ..) => DataType::Int64,
            (OFTReal | OFTRealList, OFSTFloat32, _) => DataType::Float32,
            (OFTReal | OFTRealList, ..) => DataType::Float64,
            (OFTBinary, ..) => DataType::Binary,
            (OFTDate, ..) => DataType::Date32,
            (OFTTime, ..) => DataType::Time32(TimeUnit::Millisecond),
            (OFTDateTime, ..) => return zones.field(name),
            (_, OFSTJSON, _) => return marked_text(EXTENSION_NAME, JSON_EXTENSION),
            _ => DataType::Utf8,
        };
        let is_list = [OFTIntegerList, OFTInteger64List, OFTRealList, OFTStringList].contains(&field.kind);
        Field::new(name, if is_list { DataType::new_list(item, true) } else { item }, true)
    }
}

/// Values are gathered in the widest type of their family, and narrowed when the batch is done.
enum Values {
    Integers(Int64Builder),
    Reals(Float64Builder),
    Texts(StringBuilder),
    Bytes(BinaryBuilder, Vec<u8>),
    IntegerLists(ListBuilder<Int64Builder>),
    RealLists(ListBuilder<Float64Builder>),
    TextLists(ListBuilder<StringBuilder>),
}

struct ColumnReader<'a> {
    field: &'a Field,
    origin: &'a ValueSource,
    values: Values,
}

fn utf8(bytes: &[u8]) -> Fallible<&str> {
    str::from_utf8(bytes).map_err(|_| {
        let shown: String = String::from_utf8_lossy(bytes).chars().take(40).collect();
        format!("the text {shown:?} is not UTF-8. Save the file as UTF-8, or for a Shapefile name its encoding, as in {OO} ENCODING=CP1252").into()
    })
}

fn since_midnight(moment: Moment) -> TimeDelta {
    let [.., hour, minute] = moment.parts.map(i64::from);
    TimeDelta::milliseconds((hour * 60 + minute) * 60_000 + (f64::from(moment.second) * 1000.0).round() as i64)
}

fn wall_clock(moment: Moment) -> Fallible<NaiveDateTime> {
    let [year, month, day, ..] = moment.parts;
    let date = NaiveDate::from_ymd_opt(year, month as u32, day as u32)
        .ok_or_else(|| format!("{year}-{month}-{day} is not a date"))?;
    Ok(NaiveDateTime::from(date) + since_midnight(moment))
}

impl<'a> ColumnReader<'a> {
    fn new(field: &'a Field, origin: &'a ValueSource) -> Self {
        let values = match field.data_type() {
            DataType::Utf8 => Values::Texts(StringBuilder::new()),
            DataType::Binary => Values::Bytes(BinaryBuilder::new(), Vec::new()),
            DataType::List(item) if item.data_type().is_floating() => Values::RealLists(ListBuilder::default()),
            DataType::List(item) if *item.data_type() == DataType::Utf8 => Values::TextLists(ListBuilder::default()),
            DataType::List(_) => Values::IntegerLists(ListBuilder::default()),
            number if number.is_floating() => Values::Reals(Float64Builder::new()),
            _ => Values::Integers(Int64Builder::new()),
        };
        Self { field, origin, values }
    }

    /// Adds the feature's value, and returns about how many bytes that took.
    fn append(&mut self, feature: &mut OgrFeature) -> Fallible<usize> {
        self.append_value(feature).map_err(|cause| within(format!("column {}", self.field.name()), cause))
    }

    #[allow(non_upper_case_globals, reason = "GDAL's names")]
    fn append_value(&mut self, feature: &mut OgrFeature) -> Fallible<usize> {
        let (index, kind) = match (self.origin, &mut self.values) {
            (ValueSource::Field { index, field, .. }, _) => (*index, field.kind),
            (ValueSource::Geometry(index), Values::Bytes(values, wkb)) => {
                let present = feature.geometry(*index, wkb);
                values.append_option(present.then_some(&wkb));
                return Ok(if present { wkb.len() } else { 0 });
            }
            (_, values) => {
                if let Values::Integers(values) = values {
                    values.append_value(feature.fid());
                }
                return Ok(8);
            }
        };
        let present = feature.has(index);
        let mut size = 8;
        match &mut self.values {
            Values::Integers(values) if !present => values.append_null(),
            Values::Integers(values) => values.append_value(match kind {
                OFTDate => wall_clock(feature.moment(index))?.and_utc().timestamp().div_euclid(86_400),
                OFTTime => since_midnight(feature.moment(index)).num_milliseconds(),
                OFTDateTime => {
                    let moment = feature.moment(index);
                    wall_clock(moment)?.and_utc().timestamp_millis() - 1000 * i64::from(moment.offset.unwrap_or(0))
                }
                _ => feature.integer(index),
            }),
            Values::Reals(values) => values.append_option(present.then(|| feature.real(index))),
            Values::Texts(values) if !present => values.append_null(),
            Values::Texts(values) if kind == OFTDateTime => {
                let moment = feature.moment(index);
                let zone = moment.offset.map_or(String::new(), |offset| zone_name(offset).replace("UTC", "Z"));
                values.append_value(format!("{}{zone}", wall_clock(moment)?.format("%Y-%m-%dT%H:%M:%S%.3f")));
            }
            Values::Texts(values) => values.append_value(utf8(feature.text(index)).inspect(|text| size += text.len())?),
            Values::Bytes(values, _) => {
                values.append_option(present.then(|| feature.binary(index)).inspect(|bytes| size += bytes.len()))
            }
            Values::IntegerLists(values) => {
                size += 8 * (feature.integers32(index).len() + feature.integers64(index).len());
                values.values().extend(feature.integers32(index).iter().map(|&item| Some(i64::from(item))));
                values.values().append_slice(feature.integers64(index));
                values.append(present);
            }
            Values::RealLists(values) => {
                size += size_of_val(feature.reals(index));
                values.values().append_slice(feature.reals(index));
                values.append(present);
            }
            Values::TextLists(values) => {
                for text in feature.texts(index) {
                    size += text.len();
                    values.values().append_value(utf8(text)?);
                }
                values.append(present);
            }
        }
        Ok(size)
    }

    /// Adds a value of the column's family, and returns about how many bytes that took.
    #[inline]
    fn push(&mut self, value: Scalar) -> usize {
        match (&mut self.values, value) {
            (Values::Integers(values), Scalar::Integer(value)) => values.append_value(value),
            (Values::Reals(values), Scalar::Real(value)) => values.append_value(value),
            (Values::Texts(values), Scalar::Text(text)) => values.append_value(text),
            (Values::Bytes(values, _), Scalar::Bytes(bytes)) => values.append_value(bytes),
            (Values::Integers(values), _) => values.append_null(),
            (Values::Reals(values), _) => values.append_null(),
            (Values::Texts(values), _) => values.append_null(),
            (Values::Bytes(values, _), _) => values.append_null(),
            (Values::IntegerLists(values), _) => values.append_null(),
            (Values::RealLists(values), _) => values.append_null(),
            (Values::TextLists(values), _) => values.append_null(),
        }
        match value {
            Scalar::Text(text) => 8 + text.len(),
            Scalar::Bytes(bytes) => 8 + bytes.len(),
            _ => 8,
        }
    }

    fn finish(&mut self) -> Fallible<ArrayRef> {
        let mut array: ArrayRef = match &mut self.values {
            Values::Integers(values) => Arc::new(values.finish()),
            Values::Reals(values) => Arc::new(values.finish()),
            Values::Texts(values) => Arc::new(values.finish()),
            Values::Bytes(values, _) => Arc::new(values.finish()),
            Values::IntegerLists(values) => Arc::new(values.finish()),
            Values::RealLists(values) => Arc::new(values.finish()),
            Values::TextLists(values) => Arc::new(values.finish()),
        };
        let cast = |array: &ArrayRef, to| {
            schema::cast(array, to).map_err(|error| within(format!("column {}", self.field.name()), error))
        };
        if matches!(self.field.data_type(), DataType::Date32 | DataType::Time32(_)) {
            array = cast(&array, &DataType::Int32)?;
        }
        cast(&array, self.field.data_type())
    }
}

/// A value that was read without GDAL. Dates are days, and date-times milliseconds, since 1970.
#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// Gathers rows into batches.
pub struct BatchBuilder<'a> {
    schema: SchemaRef,
    readers: Vec<ColumnReader<'a>>,
    fids: Vec<i64>,
    bytes: usize,
}

impl<'a> BatchBuilder<'a> {
    pub fn new(columns: &'a [(Field, ValueSource)], schema: SchemaRef) -> Self {
        let readers = columns.iter().map(|(field, source)| ColumnReader::new(field, source)).collect();
        Self { schema, readers, fids: Vec::new(), bytes: 0 }
    }

    pub fn push_feature(&mut self, fid: i64, feature: &mut OgrFeature) -> Fallible<()> {
        self.fids.push(fid);
        for reader in &mut self.readers {
            self.bytes += reader.append(feature).map_err(|cause| within(format!("feature {fid}"), cause))?;
        }
        Ok(())
    }

    #[inline]
    pub fn push_values(&mut self, fid: i64, values: &[Scalar]) {
        self.fids.push(fid);
        for (reader, &value) in self.readers.iter_mut().zip(values) {
            self.bytes += reader.push(value);
        }
    }

    pub fn is_full(&self, plan: ReadPlan) -> bool {
        self.fids.len() >= plan.batch_rows || self.bytes >= plan.batch_bytes
    }

    /// Passes on the rows so far, and returns whether more are wanted.
    pub fn pass_to(&mut self, receive: ReceiveRows) -> Fallible<bool> {
        let fids = std::mem::take(&mut self.fids);
        self.bytes = 0;
        let columns = self.readers.iter_mut().map(ColumnReader::finish).collect::<Fallible<_>>()?;
        let rows = schema::batch(self.schema.clone(), columns, fids.len())?;
        Ok(receive(fids.into(), rows))
    }
}
