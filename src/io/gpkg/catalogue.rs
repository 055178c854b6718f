//! What a GeoPackage holds.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension};

use super::{links, sql};
use crate::error::Fallible;
use crate::flag::OUTPUT_LAYER;
use crate::io::writer::{has_issue_columns, layer_exists};
use crate::runtime::Cancel;

/// The declared type of a column that takes every geometry.
pub const ANY_GEOMETRY: &str = "GEOMETRY";

/// A table's row in `gpkg_geometry_columns`.
pub struct GeometryEntry {
    pub column: String,
    pub type_name: String,
    pub srs_id: i32,
    pub z: i32,
    pub m: i32,
}

impl GeometryEntry {
    pub fn of(database: &Connection, schema: &str, table: &str) -> rusqlite::Result<Option<Self>> {
        if !sql::has_table(database, schema, "gpkg_geometry_columns")? {
            return Ok(None);
        }
        let query = format!(
            "SELECT column_name, geometry_type_name, srs_id, z, m FROM {schema}.gpkg_geometry_columns
             WHERE table_name = ? COLLATE NOCASE"
        );
        let entry = |row: &rusqlite::Row| {
            let (column, type_name, srs_id, z, m) = row.try_into()?;
            Ok(Self { column, type_name, srs_id, z, m })
        };
        database.query_row(&query, [table], entry).optional()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableRole {
    Features,
    /// Written by an earlier run.
    Issues,
    /// Rows with no geometry, registered or not.
    Attributes,
    /// Tiles, and the tables that the format keeps for itself.
    Other,
}

pub struct Catalogue {
    /// Every table and view. There is none in an empty file.
    tables: Vec<(String, TableRole)>,
    /// Each table whose rows another knows by their ids, and that other.
    linked: Vec<(String, String)>,
}

impl Catalogue {
    /// Fails for a file that is locked for long, or that is not a GeoPackage.
    pub fn of_file(path: &Path, cancel: &Cancel) -> Fallible<Self> {
        let database = sql::open_to_change(path)?;
        if database.is_readonly("main")? {
            return Err("it is read-only".into());
        }
        sql::when_unlocked(cancel, || Self::read(&database))?.understood()
    }

    pub(super) fn read(database: &Connection) -> rusqlite::Result<Self> {
        let mut data_types = HashMap::<String, String>::new();
        if sql::has_table(database, "main", "gpkg_contents")? {
            let mut statement = database.prepare("SELECT lower(table_name), data_type FROM main.gpkg_contents")?;
            data_types =
                statement.query_map([], |row| <(String, String)>::try_from(row))?.collect::<rusqlite::Result<_>>()?;
        }
        let mut tables = Vec::new();
        for name in sql::texts(database, "SELECT name FROM main.sqlite_master WHERE type IN ('table', 'view')", [])? {
            let lower = name.to_ascii_lowercase();
            let role = match data_types.get(&lower).map(String::as_str) {
                Some("features")
                    if lower.contains("issues") && has_issue_columns(&sql::columns(database, "main", &name)?) =>
                {
                    TableRole::Issues
                }
                Some("features") => TableRole::Features,
                Some("attributes" | "aspatial") => TableRole::Attributes,
                None if !["gpkg", "rtree_", "sqlite_"].iter().any(|prefix| lower.starts_with(prefix)) => {
                    TableRole::Attributes
                }
                _ => TableRole::Other,
            };
            tables.push((name, role));
        }
        Ok(Self { tables, linked: links::linked_tables(database)? })
    }

    pub(super) fn understood(self) -> Fallible<Self> {
        match ["gpkg_contents", "gpkg_spatial_ref_sys"].into_iter().find(|table| self.find(table).is_none()) {
            Some(table) if !self.is_empty() => Err(sql::not_understood(&format!("it has no table {table}")).into()),
            _ => Ok(self),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// The table of that name in any letter case, as the file spells it.
    pub fn find(&self, name: &str) -> Option<(&str, TableRole)> {
        self.tables
            .iter()
            .find(|(table, _)| table.eq_ignore_ascii_case(name))
            .map(|(table, role)| (table.as_str(), *role))
    }

    pub fn with_role(&self, wanted: TableRole) -> impl Iterator<Item = &str> {
        self.tables.iter().filter(move |(_, role)| *role == wanted).map(|(table, _)| table.as_str())
    }

    /// Fails unless a layer of that name may be written.
    pub fn allow(&self, layer: &str, overwrite: bool) -> Fallible<()> {
        match self.find(layer) {
            Some((table, TableRole::Other)) => {
                Err(format!("its table {table} is not a vector layer; choose another {OUTPUT_LAYER}").into())
            }
            Some((table, _)) if !overwrite => Err(layer_exists(table).into()),
            _ => match self.linked.iter().find(|(table, _)| table.eq_ignore_ascii_case(layer)) {
                Some((table, holder)) => Err(format!(
                    "its table {holder} knows the rows of layer {table} by their ids, which new rows would not keep; remove \
                     those links, or choose another {OUTPUT_LAYER}"
                )
                .into()),
                None => Ok(()),
            },
        }
    }
}
