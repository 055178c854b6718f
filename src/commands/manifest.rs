//! The CSV manifests of `process`: a header with a `path` column, then a row for each dataset.

use std::collections::BTreeMap;
use std::path::Path;

use crate::error::{Context, Error, Result, listed};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// One dataset of a manifest.
pub struct Entry {
    /// The file and line, for errors.
    pub place: String,
    /// Each cell by its column's name. The names that we know are in lower case.
    pub cells: BTreeMap<String, String>,
}

impl Entry {
    /// Takes a cell out; `None` if it is blank or there is no such column.
    pub fn take(&mut self, column: &str) -> Option<String> {
        self.cells.remove(column).filter(|cell| !cell.is_empty())
    }
}

/// Reads a manifest whose columns may include the `known` ones, in any letter case, beside `path`.
pub fn read(file: &Path, known: &[&str]) -> Result<Vec<Entry>> {
    let name = file.display();
    let text = std::fs::read_to_string(file).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::InvalidData => "it is not UTF-8 text; save it as CSV UTF-8".into(),
        _ => cause.to_string(),
    });
    parse(&text.reading(&name)?, &name.to_string(), known)
}

/// The header is the first row with a `path` cell, under whichever separator gives it one; rows above are a title.
pub fn parse(text: &str, name: &str, known: &[&str]) -> Result<Vec<Entry>> {
    let rows = |separator| {
        let mut format = csv::ReaderBuilder::new();
        format
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .delimiter(separator)
            .from_reader(text.as_bytes())
            .into_records()
    };
    let is_header = |row: &csv::StringRecord| row.iter().any(|cell| cell.eq_ignore_ascii_case("path"));
    let header_under = |separator| {
        rows(separator)
            .enumerate()
            .find_map(|(at, row)| row.ok().filter(is_header).map(|header| (at, header, separator)))
    };
    let Some((at, header, separator)) = SEPARATORS.into_iter().filter_map(header_under).min_by_key(|found| found.0)
    else {
        return Err(Error::read(
            name,
            format!("it has no column named path; its first line is {:?}", text.lines().next().unwrap_or_default()),
        ));
    };
    let spelled = |column: &str| {
        known
            .iter()
            .chain(&["path"])
            .find(|known| column.replace([' ', '-'], "_").eq_ignore_ascii_case(known))
            .map_or(column, |known| known)
            .to_string()
    };
    let columns: Vec<String> = header.iter().map(spelled).collect();
    if let Some((_, twice)) =
        columns.iter().enumerate().find(|&(at, column)| !column.is_empty() && columns[..at].contains(column))
    {
        return Err(Error::read(name, format!("it has two columns named {twice}")));
    }
    let mut entries = Vec::new();
    for row in rows(separator).skip(at + 1) {
        let row = row.reading(name)?;
        let place = format!("{name}, line {}", row.position().map_or(0, csv::Position::line));
        if row.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
            return Err(Error::read(
                place,
                format!(
                    "it has more cells than the header's {}; put quotes around a list such as \"1,2\"",
                    listed(&columns)
                ),
            ));
        }
        if row.iter().any(|cell| !cell.is_empty()) && row != header {
            let cells = columns.iter().cloned().zip(row.iter().chain(std::iter::repeat("")).map(String::from));
            entries.push(Entry { place, cells: cells.filter(|(column, _)| !column.is_empty()).collect() });
        }
    }
    if entries.is_empty() { Err(Error::read(name, "it lists no dataset")) } else { Ok(entries) }
}
