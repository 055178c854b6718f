//! SQLite connections, and names within SQL.

use std::path::Path;
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params};

use crate::error::{Fallible, explained};
use crate::flag::CONFIG;
use crate::io::sqlite::Access;
pub use crate::io::sqlite::quoted;
use crate::runtime::Cancel;
use crate::system;

/// How long to wait for another program's lock, unless GDAL's option `SQLITE_BUSY_TIMEOUT` gives other milliseconds.
const LOCK_WAIT: Duration = Duration::from_secs(15);
/// Waiting goes in steps this long, so that it can be cancelled.
const LOCK_STEP: Duration = Duration::from_millis(50);
/// With its slashes escaped, no path is taken for a host's name.
const NOT_IN_A_PATH: &AsciiSet = &CONTROLS.add(b'/').add(b'%').add(b'?').add(b'#');

pub fn quoted_list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| quoted(name.as_ref())).collect::<Vec<_>>().join(", ")
}

fn lock_wait() -> Duration {
    let given = gdal::config::get_config_option("SQLITE_BUSY_TIMEOUT", "").ok().and_then(|text| text.parse().ok());
    given.map_or(LOCK_WAIT, Duration::from_millis)
}

fn open(path: &Path, query: &str) -> Fallible<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
    Ok(Connection::open_with_flags(uri(path, query)?, flags)?)
}

/// The URI of a file, with a query such as `mode=ro`.
pub fn uri(path: &Path, query: &str) -> std::io::Result<String> {
    let path = system::absolute(path)?;
    Ok(format!("file:{}?{query}", percent_encode(path.as_os_str().as_encoded_bytes(), NOT_IN_A_PATH)))
}

pub fn open_to_read(path: &Path, access: Access) -> Fallible<Connection> {
    let database = match access {
        Access::ReadOnly => open(path, "mode=ro")?,
        Access::Tidy => open(path, "mode=rw")?,
        Access::Immutable => open(path, "mode=ro&immutable=1")?,
    };
    database.busy_timeout(lock_wait())?;
    database.execute_batch("PRAGMA query_only = ON")?;
    Ok(database)
}

/// Opens a file that exists. Use [`when_unlocked`] for what needs a lock.
pub fn open_to_change(path: &Path) -> Fallible<Connection> {
    let database = open(path, "mode=rw")?;
    database.busy_timeout(LOCK_STEP)?;
    Ok(database)
}

/// Tries `work` until no other program's lock is in its way, for a bounded time.
pub fn when_unlocked<T>(cancel: &Cancel, mut work: impl FnMut() -> rusqlite::Result<T>) -> Fallible<T> {
    let patience = lock_wait();
    let start = Instant::now();
    loop {
        let error = match work() {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        let message = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) if start.elapsed() < patience && !cancel.is_set() => {
                std::thread::sleep(LOCK_STEP / 10);
                continue;
            }
            Some(ErrorCode::DatabaseBusy) => format!(
                "another program has kept it locked for {} s, so it is left as it was; save or close it there, or wait \
                 longer with {CONFIG} SQLITE_BUSY_TIMEOUT=MILLISECONDS",
                patience.as_secs_f64()
            ),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => not_understood(&error),
            _ => return Err(error.into()),
        };
        return Err(explained(message, error));
    }
}

pub fn not_understood(cause: &dyn std::fmt::Display) -> String {
    format!("it is damaged, or not a GeoPackage ({cause}), so it is left as it was; delete it, or choose another name")
}

/// The first column of every row.
pub fn texts(database: &Connection, query: &str, values: impl Params) -> rusqlite::Result<Vec<String>> {
    database.prepare(query)?.query_map(values, |row| row.get(0))?.collect()
}

/// The statement that made a table or view of the attached database `schema`.
pub fn definition(database: &Connection, schema: &str, table: &str) -> rusqlite::Result<Option<String>> {
    let query =
        format!("SELECT sql FROM {schema}.sqlite_master WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE");
    database.query_row(&query, [table], |row| row.get(0)).optional()
}

pub fn has_table(database: &Connection, schema: &str, table: &str) -> rusqlite::Result<bool> {
    Ok(definition(database, schema, table)?.is_some())
}

pub fn columns(database: &Connection, schema: &str, table: &str) -> rusqlite::Result<Vec<String>> {
    texts(database, "SELECT name FROM pragma_table_info(?, ?)", [table, schema])
}

/// The column that is a table's row id, if it has one by name.
pub fn key_column(database: &Connection, schema: &str, table: &str) -> rusqlite::Result<Option<String>> {
    // Any other key, such as a descending one, has an index.
    let query = "SELECT max(name) FROM pragma_table_info(?1, ?2)
                 WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, ?2) WHERE origin = 'pk')
                 GROUP BY pk > 0 HAVING count(*) = 1 AND upper(max(type)) = 'INTEGER'";
    database.query_row(query, [table, schema], |row| row.get(0)).optional()
}

/// The names and statements of a table's triggers and indexes.
pub fn dependents(database: &Connection, schema: &str, table: &str) -> rusqlite::Result<Vec<(String, String)>> {
    let query = format!(
        "SELECT name, sql FROM {schema}.sqlite_master
         WHERE type IN ('trigger', 'index') AND tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL"
    );
    database.prepare(&query)?.query_map([table], |row| row.try_into())?.collect()
}

/// Makes a table of the database `main` again by another `definition`, with the same rows, triggers and indexes.
pub fn redefine(database: &Connection, table: &str, definition: &str) -> rusqlite::Result<()> {
    let dependents = dependents(database, "main", table)?;
    let table = quoted(table);
    database.execute_batch(&format!(
        "CREATE TEMP TABLE set_aside AS SELECT * FROM main.{table}; DROP TABLE main.{table}; {definition};
         INSERT INTO main.{table} SELECT * FROM temp.set_aside; DROP TABLE temp.set_aside"
    ))?;
    dependents.iter().try_for_each(|(_, statement)| database.execute_batch(statement))
}

/// A table's `definition`, as GDAL spells it, with another type for one column.
pub fn retyped(definition: &str, column: &str, from: &str, to: &str) -> String {
    let declared = |type_name| format!(", {} {type_name}", quoted(column));
    definition.replacen(&declared(from), &declared(to), 1)
}
