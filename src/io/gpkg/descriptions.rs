//! Aliases and field domains, in the tables of GeoPackage's schema extension. GDAL 3.6 knows only part of them.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension};

use super::sql;
use crate::io::table::description::{ColumnDescription, Domain, DomainRule};

const COLUMNS: &str = "gpkg_data_columns";
const CONSTRAINTS: &str = "gpkg_data_column_constraints";

/// The described columns of a table in the attached database `schema`.
pub fn read(database: &Connection, schema: &str, table: &str) -> rusqlite::Result<HashMap<String, ColumnDescription>> {
    let mut described = HashMap::new();
    if !sql::has_table(database, schema, COLUMNS)? {
        return Ok(described);
    }
    let mut statement = database.prepare(&format!(
        "SELECT column_name, name, title, description, mime_type, constraint_name FROM {schema}.{COLUMNS}
         WHERE table_name = ? COLLATE NOCASE"
    ))?;
    let mut rows = statement.query([table])?;
    while let Some(row) = rows.next()? {
        let (column, alias, title, comment, mime_type, domain): (_, _, _, _, _, Option<String>) = row.try_into()?;
        let domain = match domain {
            Some(name) => read_domain(database, schema, name)?,
            None => None,
        };
        described.insert(column, ColumnDescription { alias, title, comment, mime_type, domain });
    }
    Ok(described)
}

/// The names of the columns that say whether each end of a range is in it. GeoPackage 1.0 spelled them otherwise.
fn inclusive_columns(database: &Connection, schema: &str) -> rusqlite::Result<[&'static str; 2]> {
    let is_old = sql::columns(database, schema, CONSTRAINTS)?.iter().any(|column| column == "minIsInclusive");
    Ok(if is_old { ["minIsInclusive", "maxIsInclusive"] } else { ["min_is_inclusive", "max_is_inclusive"] })
}

fn read_domain(database: &Connection, schema: &str, name: String) -> rusqlite::Result<Option<Domain>> {
    if !sql::has_table(database, schema, CONSTRAINTS)? {
        return Ok(None);
    }
    let [has_min, has_max] = inclusive_columns(database, schema)?;
    let mut statement = database.prepare(&format!(
        "SELECT constraint_type, CAST(value AS TEXT), CAST(min AS REAL), {has_min}, CAST(max AS REAL), {has_max}, description
         FROM {schema}.{CONSTRAINTS} WHERE constraint_name = ? ORDER BY rowid"
    ))?;
    let rule = |row: &rusqlite::Row| {
        let (kind, value, min, min_is_inclusive, max, max_is_inclusive, meaning) = row.try_into()?;
        let [min, max] = [min, max].map(|end: Option<f64>| end.map(|end| end.to_string()));
        Ok(DomainRule { kind, value, min, min_is_inclusive, max, max_is_inclusive, meaning })
    };
    let rules: Vec<_> = statement.query_map([&name], rule)?.collect::<rusqlite::Result<_>>()?;
    Ok((!rules.is_empty()).then_some(Domain { name, rules }))
}

pub fn write(
    database: &Connection,
    table: &str,
    column: &str,
    description: &ColumnDescription,
) -> rusqlite::Result<()> {
    add_tables(database)?;
    let domain = description.domain.as_ref().map(|domain| write_domain(database, domain)).transpose()?;
    let ColumnDescription { alias, title, comment, mime_type, .. } = description;
    // GDAL has described a JSON column already.
    let take = format!("DELETE FROM main.{COLUMNS} WHERE table_name = ? AND column_name = ? RETURNING mime_type");
    let known: Option<Option<String>> = database.query_row(&take, [table, column], |row| row.get(0)).optional()?;
    let mime_type = &mime_type.clone().or(known.flatten());
    let insert = |alias: Option<String>| {
        let statement = format!(
            "INSERT OR IGNORE INTO main.{COLUMNS} (table_name, column_name, name, title, description, mime_type, constraint_name)
             VALUES (?, ?, ?, ?, ?, ?, ?)"
        );
        database.execute(&statement, (table, column, alias, title, comment, mime_type, &domain))
    };
    // Older files allow an alias only once among all their tables.
    if insert(alias.clone())? == 0 {
        insert(alias.as_ref().map(|alias| format!("{alias} ({table}.{column})")))?;
    }
    Ok(())
}

/// Returns the name that the domain has in the file: its own, unless another domain has that.
fn write_domain(database: &Connection, domain: &Domain) -> rusqlite::Result<String> {
    let mut name = domain.name.clone();
    for suffix in 1.. {
        match read_domain(database, "main", name.clone())? {
            Some(known) if known.rules == domain.rules => return Ok(name),
            Some(_) => name = format!("{}_{suffix}", domain.name),
            None => break,
        }
    }
    let [has_min, has_max] = inclusive_columns(database, "main")?;
    let mut statement = database.prepare(&format!(
        "INSERT OR IGNORE INTO main.{CONSTRAINTS}
         (constraint_name, constraint_type, value, min, {has_min}, max, {has_max}, description) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    ))?;
    for rule in &domain.rules {
        let [min, max] = [&rule.min, &rule.max].map(|end| end.as_ref().and_then(|end| end.parse::<f64>().ok()));
        statement.execute((
            &name,
            &rule.kind,
            &rule.value,
            min,
            rule.min_is_inclusive,
            max,
            rule.max_is_inclusive,
            &rule.meaning,
        ))?;
    }
    Ok(name)
}

fn add_tables(database: &Connection) -> rusqlite::Result<()> {
    database.execute_batch(&format!(
        "CREATE TABLE IF NOT EXISTS main.{COLUMNS} (
            table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT, description TEXT,
            mime_type TEXT, constraint_name TEXT,
            CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name), CONSTRAINT gdc_tn UNIQUE (table_name, name));
        CREATE TABLE IF NOT EXISTS main.{CONSTRAINTS} (
            constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC,
            min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
            CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));
        CREATE TABLE IF NOT EXISTS main.gpkg_extensions (
            table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL, definition TEXT NOT NULL, scope TEXT NOT NULL,
            CONSTRAINT ge_tce UNIQUE (table_name, column_name, extension_name))"
    ))?;
    for table in [COLUMNS, CONSTRAINTS] {
        let query = "SELECT 1 FROM main.gpkg_extensions WHERE table_name = ? AND extension_name = 'gpkg_schema'";
        if database.query_row(query, [table], |_| Ok(())).optional()?.is_none() {
            let register = "INSERT INTO main.gpkg_extensions (table_name, extension_name, definition, scope)
                            VALUES (?, 'gpkg_schema', 'http://www.geopackage.org/spec/#extension_schema', 'read-write')";
            database.execute(register, [table])?;
        }
    }
    Ok(())
}
