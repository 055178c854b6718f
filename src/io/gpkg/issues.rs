//! The issues table of a file with several results. A run replaces only the rows of its own layer.

use rusqlite::Connection;

use super::catalogue::{ANY_GEOMETRY, GeometryEntry};
use super::copy::{self, StagedLayer};
use super::{Catalogue, TableRole, sql};
use crate::error::Fallible;
use crate::io::writer::OWNER_COLUMN;

/// Whose the rows of a table without [`OWNER_COLUMN`] are: the file's one result's, or nobody's if it has several.
/// A file of issues alone is about the result that is written now.
fn owner_of_old_rows<'a>(catalogue: &'a Catalogue, output_layer: &'a str) -> Option<&'a str> {
    match catalogue.with_role(TableRole::Features).collect::<Vec<_>>()[..] {
        [] => Some(output_layer),
        [only] => Some(only),
        _ => None,
    }
}

fn names_layers(database: &Connection, table: &str) -> rusqlite::Result<bool> {
    Ok(sql::columns(database, "main", table)?.iter().any(|column| column == OWNER_COLUMN))
}

/// The issues tables with rows that a run into `output_layer` must keep.
pub fn tables_of_others(
    database: &Connection,
    catalogue: &Catalogue,
    output_layer: &str,
) -> rusqlite::Result<Vec<String>> {
    let mut tables = Vec::new();
    for table in catalogue.with_role(TableRole::Issues) {
        let has_others = if names_layers(database, table)? {
            let query =
                format!("SELECT 1 FROM main.{} WHERE {OWNER_COLUMN} IS NOT ? COLLATE NOCASE", sql::quoted(table));
            database.prepare(&query)?.exists([output_layer])?
        } else {
            owner_of_old_rows(catalogue, output_layer).is_none_or(|owner| !owner.eq_ignore_ascii_case(output_layer))
        };
        if has_others {
            tables.push(table.into());
        }
    }
    Ok(tables)
}

/// Removes the issues of `output_layer`, and any table that has no others. `catalogue` is from before the run.
pub fn clear(database: &Connection, catalogue: &Catalogue, output_layer: &str) -> rusqlite::Result<()> {
    let shared = tables_of_others(database, catalogue, output_layer)?;
    for table in catalogue.with_role(TableRole::Issues) {
        if !shared.iter().any(|shared| shared == table) {
            copy::remove_layer(database, table)?;
            copy::remove_stale_references(database, table)?;
            continue;
        }
        let quoted = sql::quoted(table);
        if !names_layers(database, table)? {
            database.execute_batch(&format!("ALTER TABLE main.{quoted} ADD COLUMN \"{OWNER_COLUMN}\" TEXT"))?;
            database.execute(
                &format!("UPDATE main.{quoted} SET {OWNER_COLUMN} = ?"),
                [owner_of_old_rows(catalogue, output_layer)],
            )?;
        }
        database
            .execute(&format!("DELETE FROM main.{quoted} WHERE {OWNER_COLUMN} = ? COLLATE NOCASE"), [output_layer])?;
    }
    Ok(())
}

/// Adds new issues to the first table that is in their CRS, or else as a table of their own. Returns its name.
pub fn add(database: &Connection, issues: &StagedLayer) -> Fallible<String> {
    let catalogue = Catalogue::read(database)?;
    let mut name = String::from("issues");
    for suffix in 1.. {
        let Some((table, role)) = catalogue.find(&name) else { break };
        if role == TableRole::Issues
            && let Some(geometry) = GeometryEntry::of(database, "main", table)?
            && geometry.srs_id == issues.srs_id
        {
            append(database, issues, table, &geometry)?;
            return Ok(table.into());
        }
        name = format!("issues_{suffix}");
    }
    issues.copy_as(&name)?;
    Ok(name)
}

fn append(database: &Connection, issues: &StagedLayer, table: &str, geometry: &GeometryEntry) -> rusqlite::Result<()> {
    let new = issues.geometry.as_ref().unwrap_or(geometry);
    if geometry.type_name != ANY_GEOMETRY && geometry.type_name != new.type_name {
        allow_any_geometry(database, table, geometry)?;
    }
    let existing = sql::columns(database, "main", table)?;
    for column in issues.attributes()?.iter().filter(|column| !existing.contains(column)) {
        for declared in
            sql::texts(database, "SELECT type FROM pragma_table_info(?, 'new') WHERE name = ?", [issues.name, column])?
        {
            database.execute_batch(&format!(
                "ALTER TABLE main.{} ADD COLUMN {} {declared}",
                sql::quoted(table),
                sql::quoted(column)
            ))?;
        }
    }
    issues.append_to(table, &geometry.column)?;
    // Where the two differ, an ordinate becomes optional.
    let update =
        "UPDATE main.gpkg_geometry_columns SET z = iif(z = ?, z, 2), m = iif(m = ?, m, 2) WHERE table_name = ?";
    database.execute(update, (new.z, new.m, table))?;
    let widen = |function: &str, side: &str| {
        format!("{side} = coalesce({function}(old.{side}, own.{side}), old.{side}, own.{side})")
    };
    let sides = [widen("min", "min_x"), widen("min", "min_y"), widen("max", "max_x"), widen("max", "max_y")].join(", ");
    let update = format!(
        "UPDATE main.gpkg_contents AS old SET last_change = own.last_change, {sides}
         FROM new.gpkg_contents AS own WHERE old.table_name = ? AND own.table_name = ?"
    );
    database.execute(&update, [table, issues.name]).map(drop)
}

/// SQLite cannot change a column's type, so the table is made again, with the same ids, columns and triggers.
fn allow_any_geometry(database: &Connection, table: &str, geometry: &GeometryEntry) -> rusqlite::Result<()> {
    let definition = sql::definition(database, "main", table)?.unwrap_or_default();
    let definition = sql::retyped(&definition, &geometry.column, &geometry.type_name, ANY_GEOMETRY);
    sql::redefine(database, table, &definition)?;
    let update = "UPDATE main.gpkg_geometry_columns SET geometry_type_name = ? WHERE table_name = ?";
    database.execute(update, [ANY_GEOMETRY, table]).map(drop)
}
