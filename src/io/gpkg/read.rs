//! Reading a plain feature table straight from SQLite.
//!
//! GDAL opens the layer, and so says what its columns are. From the first value that is not stored as the standard
//! says, GDAL reads the rest too; so the batches are the same either way.

use std::ops::Range;
use std::path::PathBuf;

use arrow_schema::{DataType, Field};
use chrono::{NaiveDate, NaiveDateTime};
use rusqlite::types::ValueRef;

use super::{blob, descriptions, sql};
use crate::error::Fallible;
use crate::geom::wkb;
use crate::io::ogr::columns::{BatchBuilder, Scalar, ValueSource};
use crate::io::ogr::read::OgrTable;
use crate::io::reader::{ReadPlan, ReceiveRows, TableFacts, TableReader, TableScan};
use crate::io::table::schema::MIXED_ZONES;
use crate::options::Source;

#[derive(Clone)]
struct GpkgTable {
    path: PathBuf,
    key: String,
    /// For each of the layer's columns, its name in the table and how it is read.
    columns: Vec<(String, Decoder)>,
    through_gdal: OgrTable,
}

#[derive(Clone, Copy)]
enum Decoder {
    Integer { min: i64, max: i64 },
    Real,
    Text,
    Blob,
    Date,
    DateTime,
    Geometry,
}

/// Opens the layer of a local GeoPackage that GDAL has opened as `table`.
pub fn open(mut table: OgrTable, facts: &mut TableFacts) -> Fallible<Box<dyn TableReader>> {
    let path = PathBuf::from(&table.reading.name);
    let database = sql::open_to_read(&path)?;
    let described = descriptions::read(&database, "main", &table.layer)?;
    for (field, _) in &mut table.columns {
        if let Some(description) = described.get(field.name()) {
            description.attach_to(field);
        }
    }
    facts.schema = table.schema();

    let Source { filter, bbox, open_options, .. } = &table.source;
    let is_whole = filter.is_none() && bbox.is_none() && open_options.is_empty();
    // A view has no key.
    let key = sql::key_column(&database, "main", &table.layer)?.filter(|_| is_whole);
    let Some(key) = key else { return Ok(Box::new(table)) };
    let stored = sql::columns(&database, "main", &table.layer)?;
    let plain = |(field, source): &(Field, ValueSource)| {
        Some((stored.iter().find(|column| *column == field.name())?.clone(), Decoder::of(field, source)?))
    };
    Ok(match table.columns.iter().map(plain).collect() {
        Some(columns) => Box::new(GpkgTable { path, key, columns, through_gdal: table }),
        None => Box::new(table),
    })
}

impl Decoder {
    fn of(field: &Field, source: &ValueSource) -> Option<Self> {
        Some(match field.data_type() {
            _ if matches!(source, ValueSource::Geometry(_)) => Self::Geometry,
            DataType::Boolean => Self::Integer { min: 0, max: 1 },
            DataType::Int16 => Self::Integer { min: i16::MIN.into(), max: i16::MAX.into() },
            DataType::Int32 => Self::Integer { min: i32::MIN.into(), max: i32::MAX.into() },
            DataType::Int64 => Self::Integer { min: i64::MIN, max: i64::MAX },
            DataType::Float32 | DataType::Float64 => Self::Real,
            DataType::Utf8 if field.metadata().get(MIXED_ZONES).is_none() => Self::Text,
            DataType::Binary => Self::Blob,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(..) => Self::DateTime,
            _ => return None,
        })
    }

    /// `None` for a value that is left to GDAL.
    #[inline]
    fn decode(self, stored: ValueRef<'_>) -> Option<Scalar<'_>> {
        Some(match (self, stored) {
            (_, ValueRef::Null) => Scalar::Null,
            (Self::Integer { min, max }, ValueRef::Integer(value)) if (min..=max).contains(&value) => {
                Scalar::Integer(value)
            }
            (Self::Real, ValueRef::Real(value)) => Scalar::Real(value),
            (Self::Text, ValueRef::Text(bytes)) if !bytes.contains(&0) => Scalar::Text(str::from_utf8(bytes).ok()?),
            (Self::Blob, ValueRef::Blob(bytes)) => Scalar::Bytes(bytes),
            (Self::Geometry, ValueRef::Blob(bytes)) => {
                Scalar::Bytes(blob::wkb_of(bytes).filter(|wkb| wkb::is_plain(wkb))?)
            }
            (Self::Date, ValueRef::Text(bytes)) if bytes.len() == "2000-01-01".len() => {
                let date = NaiveDate::parse_from_str(str::from_utf8(bytes).ok()?, "%Y-%m-%d").ok()?;
                Scalar::Integer(date.to_epoch_days().into())
            }
            (Self::DateTime, ValueRef::Text(bytes)) => Scalar::Integer(milliseconds(str::from_utf8(bytes).ok()?)?),
            _ => return None,
        })
    }
}

/// Of a date-time in UTC or with no zone, to the second or the millisecond.
fn milliseconds(text: &str) -> Option<i64> {
    let clock = text.strip_suffix('Z').unwrap_or(text);
    let is_usual = ["2000-01-01T00:00:00", "2000-01-01T00:00:00.000"].iter().any(|model| model.len() == clock.len());
    let time = NaiveDateTime::parse_from_str(clock, "%Y-%m-%dT%H:%M:%S%.f").ok().filter(|_| is_usual)?;
    Some(time.and_utc().timestamp_millis())
}

impl GpkgTable {
    /// Reads rows until one is unusual, and returns the positions of those that are then left.
    fn read_plain(&self, plan: ReadPlan, emit: ReceiveRows) -> Fallible<Range<u64>> {
        let database = sql::open_to_read(&self.path)?;
        let table = sql::quoted(&self.through_gdal.layer);
        database.execute_batch("BEGIN")?;
        let mut left = 0..i64::MAX as u64;
        if let Some(part) = plan.part {
            left = part
                .of(database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0))?
                    as u64);
        }
        let names = sql::quoted_list([&self.key].into_iter().chain(self.columns.iter().map(|(name, _)| name)));
        let mut statement = database.prepare(&format!("SELECT {names} FROM {table} ORDER BY 1 LIMIT ? OFFSET ?"))?;
        let mut rows = statement.query([(left.end - left.start) as i64, left.start as i64])?;
        let mut batch = BatchBuilder::new(&self.through_gdal.columns, self.through_gdal.schema());
        let mut is_plain = true;
        while let Some(row) = rows.next()? {
            let decode = |(at, (_, decoder)): (usize, &(String, Decoder))| decoder.decode(row.get_ref(at + 1).ok()?);
            let Some(values) = self.columns.iter().enumerate().map(decode).collect::<Option<Vec<_>>>() else {
                is_plain = false;
                break;
            };
            batch.push_values(row.get(0)?, &values);
            left.start += 1;
            if batch.is_full(plan) && !batch.pass_to(emit)? {
                return Ok(0..0);
            }
        }
        let goes_on = batch.pass_to(emit)?;
        Ok(if goes_on && !is_plain { left } else { 0..0 })
    }
}

impl TableReader for GpkgTable {
    fn scans(&self, _columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let table = self.clone();
        Ok(vec![Box::new(move |emit| match table.read_plain(plan, emit)? {
            left if left.is_empty() => Ok(()),
            left => table.through_gdal.read(plan, Some(left), emit),
        })])
    }
}
