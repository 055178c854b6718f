//! A folder of Parquet files as one table, whose `key=value` folders stand for columns.

use std::collections::BTreeSet;
use std::path::Path;

use arrow_schema::DataType;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::file::reader::{ChunkReader, Length};
use percent_encoding::percent_decode_str;

use super::chunks::Chunks;
use crate::error::Context;
use crate::error::{Fallible, Result};
use crate::gdal::config::on_several_threads;
use crate::io::listing::{self, is_hidden};
use crate::io::names;
use crate::io::table::schema;
use crate::io::writer::has_issue_columns;

/// Opening a remote file is mostly waiting.
pub const OPENING_THREADS: usize = 8;

pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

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

fn is_of_another_format(name: &str) -> bool {
    crate::io::format::is_of_another_format(&names::extension(name))
}

pub fn has_parquet_extension(name: &str) -> bool {
    ["parquet", "geoparquet", "pq", "parq"].contains(&names::extension(name).as_str())
}

/// By its name, or else by how it starts and ends. A file that cannot be read counts as `if_unread` says.
fn is_parquet(name: &str, if_unread: bool) -> bool {
    let has_marks = || -> Fallible<bool> {
        let file = Chunks::open(name)?;
        let has_mark = |at| file.get_bytes(at, 4).map(|mark| mark == b"PAR1"[..]);
        Ok(file.len() >= 12 && has_mark(file.len() - 4)? && has_mark(0)?)
    };
    has_parquet_extension(name)
        || (!is_of_another_format(name)
            && (names::is_remote(name) || Path::new(name).is_file())
            && has_marks().unwrap_or(if_unread))
}

/// Fails if the Parquet files under `root`, which ends in a slash, belong to a table whose log says which of them count.
/// `listed` has the paths of any files below it that are known.
fn refuse_logged_table(root: &str, listed: &[String]) -> Fallible<()> {
    let format_of = |path: &str| match path.split('/').collect::<Vec<_>>()[..] {
        ref steps if steps.contains(&"_delta_log") => Some("a Delta"),
        ref steps if steps.contains(&".hoodie") => Some("a Hudi"),
        [.., "metadata", file] if file.contains(".metadata.json") => Some("an Iceberg"),
        _ => None,
    };
    let mut format = listed.iter().find_map(|path| format_of(path));
    // The name may be that of a partition, or of Iceberg's folder of data. What lies above need not be open to the user.
    let local =
        crate::system::real_path(&Path::new(".").join(root)).map(|path| names::with_slashes(&path.to_string_lossy()));
    let mut folder = local.as_deref().unwrap_or(root).trim_end_matches('/');
    let mut is_listed = !listed.is_empty();
    while format.is_none() {
        for log in ["_delta_log", ".hoodie", "metadata"].into_iter().filter(|_| !is_listed) {
            let files = listing::files_under(&format!("{folder}/{log}")).unwrap_or_default();
            format = format.or(files.iter().find_map(|file| format_of(&format!("{log}/{file}"))));
        }
        match folder.rsplit_once('/') {
            Some((above, own)) if own.contains('=') || own == "data" => (folder, is_listed) = (above, false),
            _ => break,
        }
    }
    format.map_or(Ok(()), |format| {
        Err(format!(
            "it is {format} table, whose folder also holds rows that were removed; export the table to plain Parquet, as with \
             DuckDB, or pass it from Python as Arrow"
        )
        .into())
    })
}

/// The datasets that a name means. A pattern that matches Parquet leaves out what a folder would, unless that is all.
pub fn datasets_of(name: &str) -> Result<Vec<String>> {
    if is_partitioned_pattern(name) {
        return Ok(vec![name.into()]);
    }
    let (matches, pattern) = (listing::datasets_of(name)?, names::in_store(name));
    if !names::is_pattern(&pattern) || !matches.iter().any(|file| is_parquet(file, false)) {
        return Ok(matches);
    }
    refuse_logged_matches(&pattern, &matches).reading(name)?;
    let root = names::root_of(&names::in_store(name)).trim_start_matches("./").len();
    let is_left_over = |file: &String| {
        let member = file.trim_start_matches("./").get(root..).unwrap_or_default();
        !is_of_another_format(file) && member.split('/').any(is_hidden) || holds_issues(file)
    };
    let (left_over, data): (Vec<String>, _) = matches.into_iter().partition(is_left_over);
    Ok(if data.is_empty() { left_over } else { data })
}

/// A pattern may match the files of a logged table in any of the folders that its first wildcard stands for.
fn refuse_logged_matches(pattern: &str, matches: &[String]) -> Fallible<()> {
    let root = names::root_of(pattern);
    let folder_of = |file: &String| {
        let first = file.strip_prefix(root).or(file.strip_prefix(root.trim_start_matches("./")))?.split_once('/')?.0;
        (!first.contains('=')).then(|| format!("{root}{first}/"))
    };
    let folders: BTreeSet<String> = matches.iter().filter_map(folder_of).chain([root.into()]).collect();
    folders.iter().try_for_each(|folder| refuse_logged_table(folder, &[]))
}

/// Whether a pattern matches Parquet files under `key=value` folders, which are one layer and not one each.
fn is_partitioned_pattern(name: &str) -> bool {
    let pattern = names::in_store(name);
    let is_partitioned =
        |members: Vec<Member>| members.iter().any(|(_, member)| partitions_of(member).next().is_some());
    names::is_pattern(&pattern) && matches!(files_of(&pattern).map(|files| files.map(is_partitioned)), Ok(Some(true)))
}

/// The files of a Parquet file, folder or pattern, in order; `None` if `name` is something else.
pub fn files_of(name: &str) -> Fallible<Option<Vec<Member>>> {
    let may_be_folder = names::is_remote(name) && !name.starts_with("/vsicurl") && !is_of_another_format(name);
    let (root, files) = if names::is_pattern(name) {
        let root = names::root_of(name);
        let member = |file: String| {
            file.strip_prefix(root).or(file.strip_prefix(root.trim_start_matches("./"))).map(String::from)
        };
        let matches = listing::datasets_of(name)?;
        if matches.iter().any(|file| has_parquet_extension(file)) {
            refuse_logged_matches(name, &matches)?;
        }
        (root.to_string(), matches.into_iter().filter_map(member).collect())
    } else if Path::new(name).is_dir() || (may_be_folder && Chunks::open(name).map_or(true, |file| file.len() == 0)) {
        let (root, files) = (format!("{}/", name.trim_end_matches('/')), listing::files_under(name)?);
        if files.iter().any(|file| has_parquet_extension(file)) {
            refuse_logged_table(&root, &files)?;
        }
        (root, files)
    } else {
        return Ok(is_parquet(name, false).then(|| vec![(name.into(), String::new())]));
    };
    let is_data = |file: &String| {
        let path = format!("{root}{file}");
        // One that cannot be read may hold rows, so it stays, and fails the run when it is opened.
        (!file.split('/').any(is_hidden) && is_parquet(&path, true) && !holds_issues(&path)).then(|| file.clone())
    };
    let mut files: Vec<String> = on_several_threads(&files, OPENING_THREADS, is_data).into_iter().flatten().collect();
    // Numbers in names count as numbers: part-2 comes before part-10.
    files.sort_by_cached_key(|file| {
        let runs = file.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect::<Vec<_>>()
    });
    Ok((!files.is_empty()).then(|| files.into_iter().map(|file| (format!("{root}{file}"), file)).collect()))
}

/// The columns that the folders above a member stand for.
pub fn partitions_of(member: &str) -> impl Iterator<Item = Partition> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8().map_or(text.into(), String::from);
    let folders = member.split('/').rev().skip(1).filter_map(|step| step.split_once('='));
    folders.map(move |(key, value)| (decoded(key), (value != NULL_PARTITION).then(|| decoded(value))))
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
