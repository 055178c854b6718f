//! A folder of Parquet files as one table, whose `key=value` folders stand for columns.

use std::path::Path;

use arrow_schema::DataType;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use percent_encoding::percent_decode_str;

use super::chunks::Chunks;
use crate::io::names;
use crate::io::table::schema;
use crate::io::writer::has_issue_columns;

/// A file, and its path within the folder that was named.
pub type Member = (String, String);

/// A column's name, and its value for a whole file.
pub type Partition = (String, Option<String>);

fn holds_issues(file: &str) -> bool {
    let metadata = || ArrowReaderMetadata::load(&Chunks::open(file).ok()?, ArrowReaderOptions::new()).ok();
    let columns =
        |metadata: ArrowReaderMetadata| schema::names(metadata.schema()).map(String::from).collect::<Vec<_>>();
    file.ends_with("_issues.parquet") && metadata().is_some_and(|metadata| has_issue_columns(&columns(metadata)))
}

/// The files of a Parquet dataset, in order; `None` if `name` is something else.
pub fn files_of(name: &str) -> Option<Vec<Member>> {
    let is_parquet = |name: &str| ["parquet", "geoparquet", "pq", "parq"].contains(&names::extension(name).as_str());
    if !Path::new(name).is_dir() {
        return is_parquet(name).then(|| vec![(name.into(), String::new())]);
    }
    let is_data = |file: &String| {
        let hidden = file.split('/').any(|step| step.starts_with(['.', '_']));
        is_parquet(file) && !hidden && !holds_issues(&format!("{name}/{file}"))
    };
    let entries = gdal::vsi::read_dir(name, true).ok()?;
    let mut files: Vec<String> =
        entries.iter().map(|entry| entry.to_string_lossy().into_owned()).filter(is_data).collect();
    // Numbers in names count as numbers: part-2 comes before part-10.
    files.sort_by_cached_key(|file| {
        let runs = file.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect::<Vec<_>>()
    });
    (!files.is_empty()).then(|| files.into_iter().map(|file| (format!("{name}/{file}"), file)).collect())
}

/// The columns that the folders above a member stand for.
pub fn partitions_of(member: &str) -> impl Iterator<Item = Partition> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8().map_or(text.into(), String::from);
    let folders = member.split('/').rev().skip(1).filter_map(|step| step.split_once('='));
    folders.map(move |(key, value)| (decoded(key), (value != "__HIVE_DEFAULT_PARTITION__").then(|| decoded(value))))
}

/// The type that holds all these values, if each is spelled as a number is. `01` is a code.
pub fn number_type<'a>(mut values: impl Iterator<Item = &'a str> + Clone) -> Option<DataType> {
    let is_integer = |text: &str| text.parse::<i64>().is_ok_and(|number| number.to_string() == text);
    let is_decimal = |text: &str| {
        let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
        (is_integer(whole) || whole == "-0") && decimals.bytes().all(|digit| digit.is_ascii_digit())
    };
    if values.clone().all(is_integer) {
        Some(DataType::Int64)
    } else {
        values.all(is_decimal).then_some(DataType::Float64)
    }
}
