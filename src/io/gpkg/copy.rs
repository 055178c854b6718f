//! Removing a layer from the database `main`, and copying one into it from the attached database `new`.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension};

use super::catalogue::GeometryEntry;
use super::{descriptions, rtree, sql};
use crate::error::Fallible;
use crate::gdal::spatial;

/// The format's own tables with a row for each layer.
const REGISTERS: [&str; 5] =
    ["gpkg_data_columns", "gpkg_extensions", "gpkg_ogr_contents", "gpkg_geometry_columns", "gpkg_contents"];

/// Removes a table or view, its index and what the file says of its rows. Its styles, and metadata about it as a whole, stay.
pub fn remove_layer(database: &Connection, table: &str) -> rusqlite::Result<()> {
    if let Some(geometry) = GeometryEntry::of(database, "main", table)? {
        database.execute_batch(&format!(
            "DROP TABLE IF EXISTS main.{}",
            sql::quoted(&rtree::name_for(table, &geometry.column))
        ))?;
    }
    let kinds = sql::texts(
        database,
        "SELECT type FROM main.sqlite_master WHERE type IN ('table', 'view') AND name = ?",
        [table],
    )?;
    for kind in kinds {
        database.execute_batch(&format!("DROP {kind} main.{}", sql::quoted(table)))?;
    }
    for register in REGISTERS {
        if sql::has_table(database, "main", register)? {
            database.execute(&format!("DELETE FROM main.{register} WHERE table_name = ? COLLATE NOCASE"), [table])?;
        }
    }
    Ok(())
}

/// Removes references from metadata to the rows of a replaced `table`, and to columns that it no longer has.
pub fn remove_stale_references(database: &Connection, table: &str) -> rusqlite::Result<()> {
    if sql::has_table(database, "main", "gpkg_metadata_reference")? {
        let statement = "DELETE FROM main.gpkg_metadata_reference WHERE table_name = ?1 COLLATE NOCASE AND (
            row_id_value NOTNULL
            OR NOT EXISTS (SELECT 1 FROM pragma_table_info(?1, 'main') WHERE column_name ISNULL OR name = column_name))";
        database.execute(statement, [table])?;
        database.execute(
            "UPDATE main.gpkg_metadata_reference SET table_name = ?1 WHERE table_name = ?1 COLLATE NOCASE",
            [table],
        )?;
    }
    Ok(())
}

/// Makes an empty file a GeoPackage with no layers.
pub fn initialize(database: &Connection) -> rusqlite::Result<()> {
    for table in ["gpkg_spatial_ref_sys", "gpkg_contents", "gpkg_ogr_contents"] {
        add_table_if_missing(database, table)?;
    }
    database.execute_batch("INSERT INTO main.gpkg_spatial_ref_sys SELECT * FROM new.gpkg_spatial_ref_sys")?;
    copy_crs_extensions(database)?;
    for pragma in ["application_id", "user_version"] {
        let value: i32 = database.pragma_query_value(Some("new"), pragma, |row| row.get(0))?;
        database.pragma_update(Some("main"), pragma, value)?;
    }
    Ok(())
}

fn add_table_if_missing(database: &Connection, table: &str) -> rusqlite::Result<()> {
    match sql::definition(database, "new", table)? {
        Some(definition) if !sql::has_table(database, "main", table)? => database.execute_batch(&definition),
        _ => Ok(()),
    }
}

/// Registers the extension that gives CRSs their further columns, if the new file has it.
fn copy_crs_extensions(database: &Connection) -> rusqlite::Result<()> {
    add_table_if_missing(database, "gpkg_extensions")?;
    if sql::has_table(database, "new", "gpkg_extensions")? {
        database.execute_batch(
            "INSERT INTO main.gpkg_extensions SELECT * FROM new.gpkg_extensions WHERE table_name = 'gpkg_spatial_ref_sys'
             AND column_name NOT IN (SELECT column_name FROM main.gpkg_extensions WHERE table_name = 'gpkg_spatial_ref_sys');
             UPDATE main.gpkg_extensions SET extension_name = 'gpkg_crs_wkt_1_1' WHERE extension_name = 'gpkg_crs_wkt'
             AND 'gpkg_crs_wkt_1_1' IN (SELECT extension_name FROM main.gpkg_extensions)",
        )?;
    }
    Ok(())
}

/// The id that a CRS of the new file has in the main one, where it is added if need be.
pub fn adopt_crs(database: &Connection, id: i32) -> rusqlite::Result<i32> {
    const TABLE: &str = "gpkg_spatial_ref_sys";
    const WKT2: &str = "definition_12_063";
    // These two ids mean "no CRS" in every file.
    if id == 0 || id == -1 {
        return Ok(id);
    }
    let ours = sql::columns(database, "new", TABLE)?;
    let theirs = sql::columns(database, "main", TABLE)?;
    let has = |columns: &[String], name: &str| columns.iter().any(|column| column == name);
    let side = |columns: &[String], row: &str, name: &str| {
        if has(columns, name) { format!("nullif({row}.{name}, 'undefined')") } else { "NULL".into() }
    };
    let same = |name| format!("{} IS {}", side(&theirs, "old", name), side(&ours, "own", name));
    let query = format!(
        "SELECT old.srs_id FROM main.{TABLE} old, new.{TABLE} own WHERE own.srs_id = ? AND {} AND (
            (upper(own.organization) != 'NONE' AND upper(old.organization) = upper(own.organization)
                AND old.organization_coordsys_id = own.organization_coordsys_id)
            OR (old.definition = own.definition AND (own.definition != 'undefined' OR {})))
         ORDER BY old.srs_id != own.srs_id",
        same("epoch"),
        same(WKT2),
    );
    if let Some(known) = database.query_row(&query, [id], |row| row.get(0)).optional()? {
        return Ok(known);
    }

    let new_columns = [(WKT2, "TEXT NOT NULL"), ("epoch", "DOUBLE")];
    for (name, declaration) in new_columns.into_iter().filter(|(name, _)| has(&ours, name) && !has(&theirs, name)) {
        // SQLite wants a default for the rows that are there, and the standard allows none.
        let default = if name == WKT2 { " DEFAULT 'undefined'" } else { "" };
        database.execute_batch(&format!("ALTER TABLE main.{TABLE} ADD COLUMN {name} {declaration}{default}"))?;
        let definition = sql::definition(database, "main", TABLE)?.unwrap_or_default();
        sql::redefine(database, TABLE, &definition.replace(&format!("{declaration}{default}"), declaration))?;
        copy_crs_extensions(database)?;
    }
    let free = format!("SELECT iif(sum(srs_id = ?1) > 0, max(max(srs_id) + 1, 100000), ?1) FROM main.{TABLE}");
    let free: i32 = database.query_row(&free, [id], |row| row.get(0))?;
    let mut names = sql::quoted_list(ours.iter().filter(|column| *column != "srs_id"));
    let mut values = names.clone();
    if has(&theirs, WKT2) && !has(&ours, WKT2) {
        names += &format!(", {WKT2}");
        values += ", 'undefined'";
    }
    let insert =
        format!("INSERT INTO main.{TABLE} (srs_id, {names}) SELECT ?, {values} FROM new.{TABLE} WHERE srs_id = ?");
    database.execute(&insert, [free, id])?;
    if has(&theirs, WKT2) || has(&ours, WKT2) {
        let lacking =
            format!("SELECT definition FROM main.{TABLE} WHERE {WKT2} = 'undefined' AND srs_id NOT IN (-1, 0)");
        let update = format!("UPDATE main.{TABLE} SET {WKT2} = ? WHERE {WKT2} = 'undefined' AND definition = ?");
        for definition in sql::texts(database, &lacking, [])? {
            spatial::wkt2(&definition).map(|wkt2| database.execute(&update, [wkt2, definition])).transpose()?;
        }
    }
    Ok(free)
}

/// A table of the new file.
pub struct StagedLayer<'a> {
    database: &'a Connection,
    pub name: &'a str,
    /// `None` for a plain table.
    pub geometry: Option<GeometryEntry>,
    /// The id of its CRS in the main file; 0 if it has none.
    pub srs_id: i32,
    key: String,
}

impl<'a> StagedLayer<'a> {
    pub fn open(database: &'a Connection, name: &'a str) -> Fallible<Self> {
        let geometry = GeometryEntry::of(database, "new", name)?;
        let srs_id = geometry.as_ref().map_or(Ok(0), |geometry| adopt_crs(database, geometry.srs_id))?;
        let key = sql::key_column(database, "new", name)?.ok_or("the new layer has no key column")?;
        Ok(Self { database, name, srs_id, geometry, key })
    }

    fn geometry_column(&self) -> &str {
        self.geometry.as_ref().map_or("", |geometry| &geometry.column)
    }

    /// Its columns other than the key and the geometry.
    pub fn attributes(&self) -> rusqlite::Result<Vec<String>> {
        let mut columns = sql::columns(self.database, "new", self.name)?;
        columns.retain(|column| *column != self.key && column != self.geometry_column());
        Ok(columns)
    }

    /// Adds its rows to a `table` that has its attributes, and the geometry column `geometry`.
    pub fn append_to(&self, table: &str, geometry: &str) -> rusqlite::Result<()> {
        self.insert_into(table, geometry, &self.attributes()?)
    }

    fn insert_into(&self, table: &str, geometry: &str, columns: &[String]) -> rusqlite::Result<()> {
        let attributes: String = columns.iter().map(|column| format!(", {}", sql::quoted(column))).collect();
        let [from, to, own_geometry, geometry, key] =
            [self.name, table, self.geometry_column(), geometry, &self.key].map(sql::quoted);
        self.database.execute_batch(&format!(
            "INSERT INTO main.{to} ({geometry}{attributes})
             SELECT with_srs({own_geometry}, {}){attributes} FROM new.{from} ORDER BY {key}",
            self.srs_id
        ))
    }

    /// Copies it whole, as `table`. Returns once it is registered, with its index and triggers.
    pub fn copy_as(&self, table: &str) -> rusqlite::Result<()> {
        let database = self.database;
        let [from, to] = [self.name, table].map(sql::quoted);
        let definition = sql::definition(database, "new", self.name)?.unwrap_or_default();
        database.execute_batch(&definition.replacen(&from, &to, 1))?;
        match &self.geometry {
            Some(geometry) if geometry.srs_id != self.srs_id => {
                self.insert_into(table, &geometry.column, &[self.attributes()?, vec![self.key.clone()]].concat())?
            }
            _ => database.execute_batch(&format!("INSERT INTO main.{to} SELECT * FROM new.{from}"))?,
        }
        self.register(table)?;
        self.copy_index(table)?;
        self.keep_count(table)?;
        for (column, description) in
            descriptions::read(database, "new", self.name)?.into_iter().collect::<BTreeMap<_, _>>()
        {
            descriptions::write(database, table, &column, &description)?;
        }
        Ok(())
    }

    fn register(&self, table: &str) -> rusqlite::Result<()> {
        // An identifier is optional, and must be unique.
        self.database.execute(
            "INSERT INTO main.gpkg_contents
                (table_name, data_type, identifier, description, last_change, min_x, min_y, max_x, max_y, srs_id)
             SELECT ?1, data_type, iif(wanted IN (SELECT identifier FROM main.gpkg_contents), NULL, wanted),
                description, last_change, min_x, min_y, max_x, max_y, ?3
             FROM (SELECT *, iif(identifier = ?2, ?1, identifier) AS wanted FROM new.gpkg_contents WHERE table_name = ?2)",
            (table, self.name, self.srs_id),
        )?;
        let Some(GeometryEntry { column, type_name, z, m, .. }) = &self.geometry else { return Ok(()) };
        add_table_if_missing(self.database, "gpkg_geometry_columns")?;
        let insert =
            "INSERT INTO main.gpkg_geometry_columns (table_name, column_name, geometry_type_name, srs_id, z, m)
                      VALUES (?, ?, ?, ?, ?, ?)";
        self.database.execute(insert, (table, column, type_name, self.srs_id, z, m)).map(drop)
    }

    /// The packed tree is copied as it is: the rows keep their ids.
    fn copy_index(&self, table: &str) -> rusqlite::Result<()> {
        let database = self.database;
        let [from, to] = [self.name, table].map(|table| rtree::name_for(table, self.geometry_column()));
        let Some(definition) = sql::definition(database, "new", &from)? else { return Ok(()) };
        database.execute_batch(&definition.replacen(&sql::quoted(&from), &sql::quoted(&to), 1))?;
        for suffix in rtree::SHADOW_SUFFIXES {
            let [from, to] = [&from, &to].map(|index| sql::quoted(&format!("{index}{suffix}")));
            database
                .execute_batch(&format!("DELETE FROM main.{to}; INSERT INTO main.{to} SELECT * FROM new.{from}"))?;
        }
        let version = database.pragma_query_value(Some("main"), "user_version", |row| row.get(0))?;
        database.execute_batch(&rtree::triggers(table, &self.key, self.geometry_column(), version))?;
        add_table_if_missing(database, "gpkg_extensions")?;
        let register = "INSERT INTO main.gpkg_extensions (table_name, column_name, extension_name, definition, scope)
                        SELECT ?, column_name, extension_name, definition, scope FROM new.gpkg_extensions WHERE table_name = ?";
        database.execute(register, [table, self.name]).map(drop)
    }

    /// GDAL keeps a count of each layer's rows, in files that have its table for that.
    fn keep_count(&self, table: &str) -> rusqlite::Result<()> {
        if !sql::has_table(self.database, "main", "gpkg_ogr_contents")? {
            return Ok(());
        }
        let quoted = sql::quoted(table);
        let count = format!(
            "INSERT INTO main.gpkg_ogr_contents (table_name, feature_count) SELECT ?, count(*) FROM main.{quoted}"
        );
        self.database.execute(&count, [table])?;
        for (event, change) in [("insert", "+"), ("delete", "-")] {
            self.database.execute_batch(&format!(
                "CREATE TRIGGER {} AFTER {event} ON {quoted} BEGIN
                 UPDATE gpkg_ogr_contents SET feature_count = feature_count {change} 1 WHERE lower(table_name) = lower('{}'); END",
                sql::quoted(&format!("trigger_{event}_feature_count_{table}")),
                table.replace('\'', "''"),
            ))?;
        }
        Ok(())
    }
}
