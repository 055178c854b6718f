//! Reading a plain feature table straight from SQLite.
//!
//! GDAL opens the layer, and so says what its columns are. From the first value that is not stored as the standard
//! says, GDAL reads the rest too; so the batches are the same either way.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use chrono::{NaiveDate, NaiveDateTime};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OptionalExtension};

use super::loose::{CHANGED, LooseColumns};
use super::{blob, descriptions, sql};
use crate::error::Fallible;
use crate::io::file_state::FileStates;
use crate::io::ogr::columns::{BatchBuilder, Scalar, ValueSource};
use crate::io::ogr::read::OgrTable;
use crate::io::reader::{ReadPlan, ReceiveRows, TableFacts, TableReader, TableScan};
use crate::io::sqlite::Access;
use crate::io::table::schema::MIXED_ZONES;
use crate::options::Source;
use ogrcut_kernel::wkb;

#[derive(Clone)]
struct GpkgTable {
    through_gdal: OgrTable,
    /// `None` if all rows are left to GDAL.
    plain: Option<PlainTable>,
    /// A view has none.
    has_key: bool,
    loose: LooseColumns,
    edition: Edition,
    /// The file as it was, if no lock keeps it so.
    unlocked: FileStates,
}

#[derive(Clone)]
struct PlainTable {
    key: String,
    /// For each of the layer's columns, its name in the table and how it is read.
    columns: Vec<(String, Decoder)>,
}

/// What differs once a layer has been replaced or edited: its definition, its CRS and the time of its last change.
type Edition = (Option<String>, Option<(Value, Value)>);

fn edition_of(database: &Connection, layer: &str) -> rusqlite::Result<Edition> {
    let query = "SELECT srs_id, last_change FROM gpkg_contents WHERE table_name = ? COLLATE NOCASE";
    let entry = database.query_row(query, [layer], |row| row.try_into()).optional()?;
    Ok((sql::definition(database, "main", layer)?, entry))
}

#[derive(Clone, Copy)]
enum Decoder {
    Integer { min: i64, max: i64 },
    Real { max: f64 },
    Text,
    Blob,
    Date,
    DateTime,
    Geometry,
}

/// Opens the layer of a local GeoPackage that GDAL has opened as `table`.
pub fn open(mut table: OgrTable, facts: &mut TableFacts) -> Fallible<Box<dyn TableReader>> {
    let (path, access) = (Path::new(&table.reading.name), table.reading.access);
    let unlocked =
        if access == Access::Immutable { FileStates::of_unlocked(&[path.into()]) } else { FileStates::default() };
    let database = sql::open_to_read(path, access)?;
    let mut loose = LooseColumns::of(&database, &table.layer, &table.key, &table.schema())?;
    let described = descriptions::read(&database, "main", &table.layer)?;
    for field in table.columns.iter_mut().map(|(field, _)| field).chain(&mut loose.fields) {
        if let Some(description) = described.get(field.name()) {
            description.attach_to(field);
        }
    }
    let stored = sql::columns(&database, "main", &table.layer)?;
    let mut fields: Vec<Field> = table.columns.iter().map(|(field, _)| field.clone()).collect();
    if !loose.fields.is_empty() {
        fields.retain(|field| loose.fields.iter().all(|own| own.name() != field.name()));
        fields.extend_from_slice(&loose.fields);
        fields.sort_by_cached_key(|field| stored.iter().position(|name| name == field.name()).unwrap_or(usize::MAX));
    }
    facts.schema = Arc::new(Schema::new(fields));

    let Source { filter, bbox, open_options, .. } = &table.source;
    let is_whole = filter.is_none() && bbox.is_none() && open_options.is_empty();
    let key = sql::key_column(&database, "main", &table.layer)?;
    let (has_key, key) = (key.is_some(), key.filter(|_| is_whole));
    let plain = |(field, source): &(Field, ValueSource)| {
        Some((stored.iter().find(|column| *column == field.name())?.clone(), Decoder::of(field, source)?))
    };
    let plain = key.zip(table.columns.iter().map(plain).collect()).map(|(key, columns)| PlainTable { key, columns });
    let edition = edition_of(&database, &table.layer)?;
    Ok(Box::new(GpkgTable { through_gdal: table, plain, has_key, loose, edition, unlocked }))
}

impl Decoder {
    fn of(field: &Field, source: &ValueSource) -> Option<Self> {
        Some(match field.data_type() {
            _ if matches!(source, ValueSource::Geometry(_)) => Self::Geometry,
            DataType::Boolean => Self::Integer { min: 0, max: 1 },
            DataType::Int16 => Self::Integer { min: i16::MIN.into(), max: i16::MAX.into() },
            DataType::Int32 => Self::Integer { min: i32::MIN.into(), max: i32::MAX.into() },
            DataType::Int64 => Self::Integer { min: i64::MIN, max: i64::MAX },
            DataType::Float32 => Self::Real { max: f32::MAX.into() },
            DataType::Float64 => Self::Real { max: f64::INFINITY },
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
            (Self::Real { max }, ValueRef::Real(value)) if value.abs() <= max => Scalar::Real(value),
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
    /// `loose` are those of the `wanted` columns that GDAL does not give.
    fn read(&self, wanted: &[String], loose: &LooseColumns, plan: ReadPlan, emit: ReceiveRows) -> Fallible<()> {
        let OgrTable { reading, layer, .. } = &self.through_gdal;
        let database = sql::open_to_read(Path::new(&reading.name), reading.access)?;
        database.execute_batch("BEGIN")?;
        if edition_of(&database, layer)? != self.edition {
            return Err(CHANGED.into());
        }
        let mut looked_up = Ok(());
        let mut complete = |fids, rows| match loose.add_to(rows, &fids, &database) {
            Ok(rows) => emit(fids, rows),
            Err(cause) => {
                looked_up = Err(cause);
                false
            }
        };
        let left =
            self.plain.as_ref().map(|plain| self.read_plain(plain, &database, plan, &mut complete)).transpose()?;
        // A writer that waits for this lock would keep GDAL from getting its own.
        database.execute_batch("COMMIT")?;
        if left.as_ref().is_none_or(|left| !left.is_empty()) {
            let mut from_gdal = wanted.to_vec();
            from_gdal.retain(|name| loose.fields.iter().all(|field| field.name() != name));
            self.through_gdal.read(&from_gdal, plan, left, &mut complete)?;
        }
        looked_up
    }

    /// Reads rows until one is unusual, and returns the positions of those that are then left.
    fn read_plain(
        &self,
        PlainTable { key, columns }: &PlainTable,
        database: &Connection,
        plan: ReadPlan,
        emit: ReceiveRows,
    ) -> Fallible<Range<u64>> {
        let table = sql::quoted(&self.through_gdal.layer);
        let mut left = 0..i64::MAX as u64;
        if let Some(part) = plan.part {
            left = part
                .of(database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0))?
                    as u64);
        }
        let names = sql::quoted_list([key].into_iter().chain(columns.iter().map(|(name, _)| name)));
        let mut statement = database.prepare(&format!("SELECT {names} FROM {table} ORDER BY 1 LIMIT ? OFFSET ?"))?;
        let mut rows = statement.query([(left.end - left.start) as i64, left.start as i64])?;
        let mut batch = BatchBuilder::new(&self.through_gdal.columns, self.through_gdal.schema());
        let mut is_plain = true;
        while let Some(row) = rows.next()? {
            let decode = |(at, (_, decoder)): (usize, &(String, Decoder))| decoder.decode(row.get_ref(at + 1).ok()?);
            let Some(values) = columns.iter().enumerate().map(decode).collect::<Option<Vec<_>>>() else {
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
    fn scans(&self, columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        let (table, wanted, loose) = (self.clone(), columns.to_vec(), self.loose.among(columns)?);
        Ok(vec![Box::new(move |emit| {
            let outcome = table.read(&wanted, &loose, plan, emit);
            table.unlocked.check().and(outcome)
        })])
    }

    fn has_reliable_fids(&self) -> bool {
        self.has_key
    }
}
