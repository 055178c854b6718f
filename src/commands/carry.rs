//! `--carry-column`: which overlay columns are copied to a result, and under what names.

use arrow_schema::{Field, Schema};

use crate::error::{Context, Error, Result};
use crate::flag::CARRY_COLUMN;
use crate::io::input::Input;
use crate::io::table::schema;
use crate::runtime::Report;

const ALL: &str = "*";

/// The overlay's columns to read, or `None` for all: what a name means depends on the columns that there are.
pub fn fields_to_read(carried: &[String], code: Option<&String>, split_by: Option<&String>) -> Option<Vec<String>> {
    let are_plain = split_by.is_none() && carried.iter().all(|name| name != ALL && !name.contains(':'));
    are_plain.then(|| carried.iter().chain(code).cloned().collect())
}

/// The column that `word` names, and the name that it gives it. A column that is really called so wins.
fn named_by<'a>(word: &'a str, overlay: &Input) -> Result<(usize, Option<&'a str>)> {
    let renaming = word.rmatch_indices(':').filter(|(at, _)| at + 1 < word.len());
    let mut renaming =
        renaming.filter_map(|(at, _)| Some((schema::position(&overlay.schema, &word[..at])?, Some(&word[at + 1..]))));
    schema::find(&overlay.schema, word)
        .map(|column| (column, None))
        .or_else(|cause| renaming.next().ok_or(cause))
        .reading(overlay)
}

/// Each carried column's place in the overlay, and its field in the result. So is the one to `split_by`, unless the
/// result has it anyway. `label` names the `input`.
pub fn carried_columns(
    words: &[String],
    split_by: Option<&String>,
    label: &str,
    input: &Schema,
    overlay: &Input,
    report: &Report,
) -> Result<Vec<(usize, Field)>> {
    let is_all = |word: &&String| *word == ALL && schema::position(&overlay.schema, ALL).is_none();
    let mut carried: Vec<(usize, Field)> = Vec::new();
    for word in words.iter().filter(|word| !is_all(word)) {
        let (column, new_name) = named_by(word, overlay)?;
        let own = overlay.schema.field(column);
        let name = new_name.unwrap_or(own.name());
        match carried.iter().find(|(_, field)| field.name().eq_ignore_ascii_case(name)) {
            _ if schema::position(input, name).is_some() => {
                return Err(Error::Usage(format!(
                    "{CARRY_COLUMN} {word}: {label} has a column of that name too; give another, as in {0}:overlay_{0}",
                    own.name()
                )));
            }
            Some((other, _)) if *other != column => {
                return Err(Error::Usage(format!("{CARRY_COLUMN} names two columns {name}")));
            }
            Some(_) => {}
            None => carried.push((column, own.clone().with_name(name))),
        }
    }
    let has = |name: &str| {
        schema::position(input, name).is_some()
            || carried.iter().any(|(_, field)| field.name().eq_ignore_ascii_case(name))
    };
    let to_split = split_by.filter(|name| !has(name)).and_then(|name| schema::position(&overlay.schema, name));
    let wants_all = words.iter().any(|word| is_all(&word));
    for column in 0..overlay.schema.fields().len() {
        if Some(column) == to_split || (wants_all && carried.iter().all(|(other, _)| *other != column)) {
            let own = overlay.schema.field(column);
            let taken = schema::names(input).chain(carried.iter().map(|(_, field)| field.name().as_str()));
            carried.push((column, own.clone().with_name(schema::added_name(own.name(), taken, report))));
        }
    }
    if wants_all {
        carried.sort_by_key(|(column, _)| *column);
    }
    Ok(carried)
}
