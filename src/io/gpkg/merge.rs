//! Changing an existing GeoPackage in place, in one transaction: it gets all of a run's layers, or stays as it was.

use std::path::Path;

use rusqlite::Connection;

use super::copy::{self, StagedLayer};
use super::{Catalogue, TableRole, blob, issues, sql};
use crate::error::Fallible;
use crate::runtime::Cancel;

/// SQLite's steps between two looks at the cancel token.
const STEPS_BETWEEN_CHECKS: i32 = 20_000;

/// What a run puts into a GeoPackage.
#[derive(Clone)]
pub struct Change {
    /// The result that any issues are about.
    pub output_layer: String,
    /// Whether that result itself goes in.
    pub has_result: bool,
    pub overwrite: bool,
    /// Whether the file is the one for this run's issues, so that an earlier run's are removed.
    pub takes_issues: bool,
    /// The table of the new file that holds them, if there are any.
    pub issues: Option<String>,
}

/// Copies the layers of the file `new`, which exists unless there are none, into `target`.
/// Returns the table that got the issues.
pub fn merge(new: &Path, target: &Path, change: &Change, cancel: &Cancel) -> Fallible<Option<String>> {
    let database = sql::open_to_change(target)?;
    blob::add_functions(&database)?;
    sql::when_unlocked(cancel, || database.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA main.synchronous = FULL"))?;
    if new.exists() {
        // Read-only, so that the commit is of one file alone.
        let uri = sql::uri(new, "mode=ro")?;
        sql::when_unlocked(cancel, || database.execute("ATTACH ? AS new", [&uri]))?;
    }
    sql::when_unlocked(cancel, || database.execute_batch("BEGIN EXCLUSIVE"))?;
    let token = cancel.clone();
    database.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || token.is_set()))?;
    // On any failure the connection closes, which rolls back.
    let issues_table = apply(&database, change)?;
    sql::when_unlocked(cancel, || database.execute_batch("COMMIT"))?;
    Ok(issues_table)
}

fn apply(database: &Connection, change: &Change) -> Fallible<Option<String>> {
    let catalogue = Catalogue::read(database)?.understood()?;
    let layer = change.output_layer.as_str();
    if catalogue.is_empty() && (change.has_result || change.issues.is_some()) {
        copy::initialize(database)?;
    }
    if change.has_result {
        catalogue.allow(layer, change.overwrite)?;
    }
    if change.takes_issues {
        issues::clear(database, &catalogue, layer)?;
    }
    if change.has_result {
        copy::remove_layer(database, catalogue.find(layer).map_or(layer, |(table, _)| table))?;
        StagedLayer::open(database, layer)?.copy_as(layer)?;
        copy::remove_stale_references(database, layer)?;
    }
    change.issues.as_ref().map(|table| issues::add(database, &StagedLayer::open(database, table)?)).transpose()
}

/// What an existing file holds beside the issues of one result.
pub struct Surroundings {
    /// A table with the issues of other results. New issues join it if they are in its CRS.
    pub shared_issues: Option<String>,
    pub has_layers: bool,
}

pub fn look_around(path: &Path, output_layer: &str, cancel: &Cancel) -> Fallible<Surroundings> {
    let database = sql::open_to_change(path)?;
    sql::when_unlocked(cancel, || {
        let catalogue = Catalogue::read(&database)?;
        let registered = if catalogue.is_empty() {
            Vec::new()
        } else {
            sql::texts(&database, "SELECT table_name FROM gpkg_contents", [])?
        };
        Ok(Surroundings {
            shared_issues: issues::tables_of_others(&database, &catalogue, output_layer)?.into_iter().min(),
            has_layers: registered.len() > catalogue.with_role(TableRole::Issues).count()
                || catalogue.with_role(TableRole::Attributes).next().is_some(),
        })
    })
}
