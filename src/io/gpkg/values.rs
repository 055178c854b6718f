//! Rows as the values that a GeoPackage stores.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMillisecondType;
use arrow_array::{Array, ArrayRef, BinaryArray, Float64Array, Int64Array, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;
use chrono::DateTime;
use gdal_sys::OGRFieldType::{OFTDate, OFTDateTime};
use rusqlite::types::{ToSqlOutput, ValueRef};

use super::blob;
use crate::error::Fallible;
use crate::io::ogr::fields::FieldWriter;
use crate::io::table::rows::{Geometries, GeometryStats, Rows};
use crate::io::table::schema;
use ogrcut_kernel::Rect;

/// One batch, ready to be bound.
pub struct EncodedRows {
    pub bounds: Vec<Rect>,
    pub stats: GeometryStats,
    /// The geometry, then the attributes.
    columns: Vec<StoredColumn>,
}

enum StoredColumn {
    Integers(Int64Array),
    Reals(Float64Array),
    Texts(StringArray),
    Blobs(BinaryArray),
}

impl EncodedRows {
    /// `warn` is told of what the format cannot hold.
    pub fn new(rows: Rows, fields: &FieldWriter, srs_id: i32, warn: &dyn Fn(String)) -> Fallible<Self> {
        let prepared = fields.prepare(&rows.attributes)?;
        let mut columns = vec![StoredColumn::Blobs(blobs(&rows.geometry, srs_id)?)];
        for (column, name) in prepared.columns.iter().zip(schema::names(rows.attributes.schema_ref())) {
            let values = &column.values;
            columns.push(match values.data_type() {
                DataType::Int64 => StoredColumn::Integers(values.as_primitive().clone()),
                DataType::Float64 => StoredColumn::Reals(values.as_primitive().clone()),
                DataType::Binary => StoredColumn::Blobs(values.as_binary().clone()),
                _ if column.kind == OFTDate => StoredColumn::Texts(spell_times(values, "%Y-%m-%d")?),
                _ if column.kind == OFTDateTime => StoredColumn::Texts(date_times(values, name, warn)?),
                _ => StoredColumn::Texts(values.as_string().clone()),
            });
        }
        Ok(Self { bounds: rows.geometry.bounds, stats: rows.geometry.stats, columns })
    }

    /// The values of an attribute, if each is an integer.
    pub fn integers(&self, attribute: usize) -> Option<&[i64]> {
        match self.columns.get(attribute + 1)? {
            StoredColumn::Integers(values) if values.null_count() == 0 => Some(values.values()),
            _ => None,
        }
    }

    /// Binds the values of `rows`, one after another.
    pub fn bind(&self, rows: Range<usize>, statement: &mut rusqlite::Statement) -> rusqlite::Result<()> {
        let mut parameter = 0;
        for row in rows {
            for column in &self.columns {
                parameter += 1;
                statement.raw_bind_parameter(parameter, ToSqlOutput::Borrowed(column.value(row)))?;
            }
        }
        Ok(())
    }
}

impl StoredColumn {
    #[inline]
    fn value(&self, row: usize) -> ValueRef<'_> {
        match self {
            Self::Integers(values) if values.is_valid(row) => ValueRef::Integer(values.value(row)),
            Self::Reals(values) if values.is_valid(row) => ValueRef::Real(values.value(row)),
            Self::Texts(values) if values.is_valid(row) => ValueRef::Text(values.value(row).as_bytes()),
            Self::Blobs(values) if values.is_valid(row) => ValueRef::Blob(values.value(row)),
            _ => ValueRef::Null,
        }
    }
}

fn blobs(geometry: &Geometries, srs_id: i32) -> Fallible<BinaryArray> {
    let mut bytes = Vec::new();
    let mut ends = vec![0];
    for (wkb, bounds) in geometry.wkb.iter().zip(&geometry.bounds) {
        if let Some(wkb) = wkb {
            blob::write(wkb, bounds, srs_id, &mut bytes);
        }
        ends.push(i32::try_from(bytes.len())?);
    }
    Ok(BinaryArray::new(OffsetBuffer::new(ends.into()), bytes.into(), geometry.wkb.nulls().cloned()))
}

const IN_UTC: &str = "%Y-%m-%dT%H:%M:%S%.3fZ";
const WITH_NO_ZONE: &str = "%Y-%m-%dT%H:%M:%S%.3f";

/// Milliseconds since 1970 as text.
fn spell_times(values: &ArrayRef, pattern: &str) -> Fallible<StringArray> {
    let spell = |millis| {
        let time = DateTime::from_timestamp_millis(millis).ok_or("a date is out of range")?;
        Fallible::Ok(time.format(pattern).to_string())
    };
    values.as_primitive::<TimestampMillisecondType>().iter().map(|millis| millis.map(spell).transpose()).collect()
}

/// The standard wants UTC. A time with no zone is not given one, as that would change its meaning.
fn date_times(values: &ArrayRef, name: &str, warn: &dyn Fn(String)) -> Fallible<StringArray> {
    let moved = || warn(format!("holds date-times in UTC, so column {name} keeps its instants but not their zone"));
    match values.data_type() {
        DataType::Timestamp(_, None) => spell_times(values, WITH_NO_ZONE),
        DataType::Timestamp(_, Some(zone)) => {
            if !["UTC", "Z", "+00:00", "Etc/UTC"].contains(&&**zone) {
                moved();
            }
            spell_times(values, IN_UTC)
        }
        _ => {
            moved();
            let in_utc = |text: &str| {
                DateTime::parse_from_rfc3339(text).map_or(text.into(), |time| time.to_utc().format(IN_UTC).to_string())
            };
            Ok(values.as_string::<i32>().iter().map(|text| text.map(in_utc)).collect())
        }
    }
}
