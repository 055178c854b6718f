//! What else in a database depends on a table, and would mislead if that were replaced.

use std::path::Path;

use rusqlite::Connection;

use super::sql;
use crate::error::Fallible;
use crate::runtime::Cancel;

/// The views whose definitions name `table`, or name such a view.
pub fn views_over(path: &Path, table: &str, cancel: &Cancel) -> Fallible<Vec<String>> {
    let database = sql::open_to_change(path)?;
    let mut others: Vec<(String, String)> = sql::when_unlocked(cancel, || {
        let mut statement = database.prepare("SELECT name, lower(sql) FROM sqlite_master WHERE type = 'view'")?;
        statement.query_map([], |row| row.try_into())?.collect()
    })?;
    let mut found = vec![table.to_string()];
    while let Some(at) = others.iter().position(|(_, definition)| found.iter().any(|name| mentions(definition, name))) {
        found.push(others.swap_remove(at).0);
    }
    Ok(found.split_off(1))
}

/// SQLite itself could tell only if it had every function that the view calls.
fn mentions(definition: &str, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    [name.replace('"', "\"\""), name].iter().any(|spelling| {
        definition.match_indices(spelling).any(|(at, _)| {
            !definition[..at].ends_with(is_in_word) && !definition[at + spelling.len()..].starts_with(is_in_word)
        })
    })
}

/// Each table whose rows another knows by their ids, through a relationship or a foreign key; and that other.
pub fn linked_tables(database: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    // The table and column that are meant, and those that hold the links.
    let mut query = String::from(
        r#"SELECT link."table", link."to", own.name, link."from" FROM main.sqlite_master own, pragma_foreign_key_list(own.name, 'main') link
           WHERE own.type = 'table' AND own.name NOT LIKE 'gpkg%'"#,
    );
    if sql::has_table(database, "main", "gpkgext_relations")? {
        for end in ["base", "related"] {
            query += &format!(
                " UNION SELECT {end}_table_name, {end}_primary_column, mapping_table_name, '{end}_id' FROM main.gpkgext_relations"
            );
        }
    }
    let links: Vec<(String, Option<String>, String, String)> =
        database.prepare(&query)?.query_map([], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
    let mut linked = Vec::new();
    for (table, column, holder, link) in links {
        let key = sql::key_column(database, "main", &table)?;
        let is_by_id = key.is_some_and(|key| column.is_none_or(|column| column.eq_ignore_ascii_case(&key)));
        let any = format!("SELECT 1 FROM main.{} WHERE {} NOTNULL", sql::quoted(&holder), sql::quoted(&link));
        if is_by_id
            && !holder.eq_ignore_ascii_case(&table)
            && sql::has_table(database, "main", &holder)?
            && database.prepare(&any)?.exists([])?
        {
            linked.push((table, holder));
        }
    }
    Ok(linked)
}
