//! Columns of no GeoPackage type, such as `VARCHAR(20)`, `BIGINT` or a view's sums. GDAL drops them or makes them text, so
//! they are looked up by key, each in the type that its values have.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use rusqlite::Connection;
use rusqlite::types::Value;

use super::sql;
use crate::error::Fallible;
use crate::flag::FIELDS;
use crate::io::table::schema;

#[derive(Clone)]
pub struct LooseColumns {
    table: String,
    /// `None` unless the FIDs tell the rows apart.
    key: Option<String>,
    pub fields: Vec<Field>,
}

impl LooseColumns {
    /// `known` is the table as GDAL reads it, and `key` the column of its FIDs, or empty.
    pub fn of(database: &Connection, table: &str, key: &str, known: &Schema) -> Fallible<Self> {
        let mut statement =
            database.prepare("SELECT name, upper(type) FROM pragma_table_xinfo(?) WHERE hidden != 1")?;
        let declared: Vec<(String, String)> =
            statement.query_map([table], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
        let is_loose = |(name, declared): &&(String, String)| match known.field_with_name(name) {
            Ok(field) => {
                *field.data_type() == DataType::Utf8 && !declared.starts_with("TEXT") && declared != "DATETIME"
            }
            Err(_) => !name.eq_ignore_ascii_case(key) && schema::position(known, name).is_none(),
        };
        let mut names: Vec<&String> = declared.iter().filter(is_loose).map(|(name, _)| name).collect();
        let ask = |what: String| format!("SELECT {what} FROM {}", sql::quoted(table));
        let is_unique = || ask(format!("count(*) = count(DISTINCT {})", sql::quoted(key)));
        let has_key = !names.is_empty() && !key.is_empty() && database.query_row(&is_unique(), [], |row| row.get(0))?;
        names.retain(|name| has_key || known.index_of(name).is_err());
        let mut fields = Vec::new();
        for name in names {
            let cell = sql::quoted(name);
            let kind =
                format!("iif(typeof({cell}) = 'integer' AND {cell} != CAST({cell} AS REAL), 'wide', typeof({cell}))");
            let kinds = sql::texts(database, &ask(format!("DISTINCT {kind}")), [])?;
            let has = |kind: &str| kinds.iter().any(|known| known == kind);
            let data_type = match () {
                () if has("blob") => DataType::Binary,
                () if has("text") || (has("wide") && has("real")) => DataType::Utf8,
                () if has("real") => DataType::Float64,
                () if has("integer") || has("wide") => DataType::Int64,
                () => DataType::Utf8,
            };
            fields.push(Field::new(name, data_type, true));
        }
        Ok(Self { table: table.into(), key: has_key.then(|| key.into()), fields })
    }

    /// Only those among `wanted`.
    pub fn among(&self, wanted: &[String]) -> Fallible<Self> {
        let fields: Vec<_> = self.fields.iter().filter(|field| wanted.contains(field.name())).cloned().collect();
        match fields.first().filter(|_| self.key.is_none()) {
            Some(field) => Err(format!(
                "its column {} has no GeoPackage type, and no integer key tells its rows apart; give it either, or leave the \
                 column out with {FIELDS}",
                field.name()
            )
            .into()),
            None => Ok(Self { fields, ..self.clone() }),
        }
    }

    /// `rows` with these columns, in place of any of their names.
    pub fn add_to(&self, mut rows: RecordBatch, fids: &Int64Array, database: &Connection) -> Fallible<RecordBatch> {
        let Some(key) = self.key.as_deref().filter(|_| !self.fields.is_empty()).map(sql::quoted) else {
            return Ok(rows);
        };
        let ids: Vec<String> = fids.values().iter().map(i64::to_string).collect();
        let names = sql::quoted_list(self.fields.iter().map(Field::name));
        let query =
            format!("SELECT {key}, {names} FROM {} WHERE {key} IN ({})", sql::quoted(&self.table), ids.join(","));
        let cells_of = |row: &rusqlite::Row| {
            Ok((row.get(0)?, (1..=self.fields.len()).map(|at| row.get(at)).collect::<rusqlite::Result<_>>()?))
        };
        let found: HashMap<i64, Vec<Value>> =
            database.prepare(&query)?.query_map([], cells_of)?.collect::<rusqlite::Result<_>>()?;
        let found: Vec<_> = fids.values().iter().map(|fid| found.get(fid)).collect::<Option<_>>().ok_or(CHANGED)?;
        for (at, field) in self.fields.iter().enumerate() {
            if let Ok(known) = rows.schema().index_of(field.name()) {
                rows.remove_column(known);
            }
            let column = array(field.data_type(), found.iter().map(|cells| &cells[at])).ok_or(CHANGED)?;
            rows = schema::with_column(rows, field.name(), column)?;
        }
        Ok(rows)
    }
}

pub const CHANGED: &str = "it changed while it was being read; run again when nothing writes to it";

/// `None` if a value is not of that type.
fn array<'a>(data_type: &DataType, cells: impl Iterator<Item = &'a Value>) -> Option<ArrayRef> {
    fn each<'a, T, A: FromIterator<Option<T>>>(
        cells: impl Iterator<Item = &'a Value>,
        value: impl Fn(&Value) -> Option<T>,
    ) -> Option<A> {
        cells.map(|cell| if *cell == Value::Null { Some(None) } else { value(cell).map(Some) }).collect()
    }
    let text = |cell: &Value| match cell {
        Value::Text(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Real(number) => Some(format!("{number:?}")),
        _ => None,
    };
    Some(match data_type {
        DataType::Int64 => Arc::new(each::<_, Int64Array>(cells, |cell| match *cell {
            Value::Integer(number) => Some(number),
            _ => None,
        })?),
        DataType::Float64 => Arc::new(each::<_, Float64Array>(cells, |cell| match *cell {
            Value::Integer(number) => Some(number as f64),
            Value::Real(number) => Some(number),
            _ => None,
        })?),
        DataType::Binary => Arc::new(each::<_, BinaryArray>(cells, |cell| match cell {
            Value::Blob(bytes) => Some(bytes.clone()),
            other => text(other).map(String::into_bytes),
        })?),
        _ => Arc::new(each::<_, StringArray>(cells, text)?),
    })
}
