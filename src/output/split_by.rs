//! `--split-by`: a file for each value of a column. Each is written and closed on its own, and all appear together.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::sync::Mutex;

use arrow_array::StringArray;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::draft::Draft;
use super::partitioner::{Partitioner, Pigeonhole};
use super::staging::Staged;
use super::targets::Target;
use crate::error::listed;
use crate::error::{Context, Error, Result, Stream};
use crate::flag::SPLIT_BY;
use crate::io::arrow::parquet_folder::{NULL_PARTITION, has_parquet_extension};
use crate::io::input::ReadSet;
use crate::io::names;
use crate::io::table::keys;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::io::writer::LayerPlan;
use crate::options::Destination;
use crate::runtime::cleanup::NewFolders;
use crate::runtime::{Run, locked};
use crate::system;

/// The value in the name of the one file that has the issues of all.
const ISSUES: &str = "issues";
const MAX_VALUE_BYTES: usize = 100;

/// Text as part of a file's name, on any system. It cannot lead into another folder, or hide a file.
pub fn file_name_for(text: &str) -> String {
    let is_safe = |letter: char| !letter.is_control() && !r#"/\:*?"<>|{}"#.contains(letter);
    let safe: String = text.trim().chars().map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
    let mut safe = safe[..safe.floor_char_boundary(MAX_VALUE_BYTES)].to_string();
    if safe.is_empty() || safe.starts_with('.') {
        safe.insert(0, '_');
    }
    // On Windows a name cannot be a device's, such as AUX, nor end in a dot.
    if !system::is_file_name(&safe) {
        safe = safe.replace('.', "_") + "_";
    }
    safe
}

/// Names that differ even where letter case does not count. A value that is safe as it is goes first. Those that
/// `start_a_name` in a folder of Parquet must not be hidden from its readers.
fn distinct_names(values: &[Option<&str>], start_a_name: bool) -> Vec<String> {
    let shown = |name: String| if start_a_name && name.starts_with('_') { format!("value{name}") } else { name };
    let mut names: Vec<String> = values.iter().map(|value| shown(value.map_or("null".into(), file_name_for))).collect();
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|&at| (values[at] != Some(&names[at]), values[at]));
    let mut taken = HashSet::from([ISSUES.to_string()]);
    let clashing: Vec<usize> = order.into_iter().filter(|&at| !taken.insert(names[at].to_lowercase())).collect();
    let mut suffixes = HashMap::<String, usize>::new();
    for at in clashing {
        let stem = std::mem::take(&mut names[at]);
        let suffix = suffixes.entry(stem.to_lowercase()).or_insert(1);
        while names[at].is_empty() || !taken.insert(names[at].to_lowercase()) {
            *suffix += 1;
            names[at] = format!("{stem}_{suffix}");
        }
    }
    names
}

/// A value as Hive, pandas and DuckDB read it back from a folder's name.
fn partition_name(value: Option<&str>) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    value.map_or(NULL_PARTITION.into(), |text| utf8_percent_encode(text, ESCAPED).to_string())
}

pub struct Splitting {
    column: String,
    placeholder: String,
    /// Whether folders are named `COLUMN=value`, so that the files leave the column out.
    is_partitioned: bool,
    folders: Mutex<VecDeque<NewFolders>>,
    destination: Destination,
    inputs: ReadSet,
}

impl Splitting {
    pub fn of(destination: &Destination, inputs: &ReadSet) -> Result<Option<Self>> {
        let Some(column) = destination.split_by.clone() else { return Ok(None) };
        let placeholder = format!("{{{column}}}");
        if !destination.dataset.contains(&placeholder) {
            return Err(Error::Usage(format!(
                "{SPLIT_BY} {column} needs {placeholder} in the output's name, as in 'out_{placeholder}.gpkg'"
            )));
        }
        let destination = &Destination { dataset: names::with_slashes(&destination.dataset), ..destination.clone() };
        let is_partitioned =
            destination.dataset.split('/').rev().skip(1).any(|step| step == format!("{column}={placeholder}"));
        let (destination, inputs) = (destination.clone(), inputs.clone());
        let this = Self { column, placeholder, is_partitioned, destination, inputs, folders: Mutex::default() };
        this.make_folders_above(&this.model().dataset)?;
        Ok(Some(this))
    }

    /// They go again unless a file ends up in them.
    fn make_folders_above(&self, dataset: &str) -> Result<()> {
        if !dataset.starts_with("/vsi") && !dataset.contains("://") && !names::is_database(dataset) {
            // The latest first, as it lies in the earlier.
            locked(&self.folders).push_front(NewFolders::above(Path::new(dataset)).writing(dataset)?);
        }
        Ok(())
    }

    fn name_for(&self, value: &str) -> String {
        self.destination.dataset.replace(&self.placeholder, value)
    }

    /// The name of the one file that has the issues of all. If there is a folder for each value, it is beside their tree.
    pub fn name_for_issues(&self) -> String {
        let name = &self.destination.dataset;
        let (before, after) = name.split_once(&self.placeholder).unwrap_or((name, ""));
        let extension = names::extension(name);
        match before.rsplit_once('/').map(|(root, _)| root).filter(|root| Path::new(root).file_name().is_some()) {
            _ if !after.contains('/') => self.name_for(ISSUES),
            Some(root) => format!("{root}_{ISSUES}.{extension}"),
            None => format!("{}_{ISSUES}.{extension}", &before[..before.rfind('/').map_or(0, |slash| slash + 1)]),
        }
    }

    /// A file that stands for all, until the values are known.
    pub fn model(&self) -> Destination {
        let has_folders =
            self.destination.dataset.rsplit_once('/').is_some_and(|(folders, _)| folders.contains(&self.placeholder));
        let beside = || {
            let issues = self.name_for_issues();
            issues
                .rsplit_once(ISSUES)
                .map_or(issues.clone(), |(before, after)| format!("{before}{}{after}", self.placeholder))
        };
        Destination {
            dataset: if has_folders { beside() } else { self.destination.dataset.clone() },
            ..self.destination.clone()
        }
    }

    /// Returns each file's name, and the file still aside.
    pub fn write(&self, plan: &LayerPlan, rows: Stream<Rows>, run: &Run) -> Result<Vec<(String, Staged)>> {
        let column = schema::find(plan.schema, &self.column)
            .map_err(|cause| Error::Usage(format!("{SPLIT_BY}: the result: {cause}")))?;
        let sorted = Partitioner::sort(rows, column, run)?;
        let values: Vec<_> = sorted.holes.iter().map(|hole| hole.value.as_deref()).collect();
        let mut jobs = Vec::new();
        if schema::type_of_values(plan.schema.field(column).data_type()).is_string() {
            keys::warn_of_near_duplicates(
                &self.column,
                &(Arc::new(StringArray::from(values.clone())) as _),
                &run.report,
            )?;
        }
        let names = if self.is_partitioned {
            let names: Vec<String> = values.into_iter().map(partition_name).collect();
            self.refuse_merged_folders(&names)?;
            names
        } else {
            let name = &self.destination.dataset;
            let start_a_name = name.split('/').any(|step| step.starts_with(&self.placeholder));
            distinct_names(&values, start_a_name && has_parquet_extension(name))
        };
        let kept: Vec<usize> =
            (0..plan.schema.fields().len()).filter(|&at| !self.is_partitioned || at != column).collect();
        let plan = &LayerPlan { schema: &plan.schema.project(&kept).or_fail()?, ..*plan };
        for (hole, name) in sorted.holes.iter().zip(names) {
            let own = Destination { dataset: self.name_for(&name), ..self.destination.clone() };
            self.make_folders_above(&own.dataset)?;
            // Warnings then name the pattern once, and not each file.
            let target =
                Target { label: self.destination.dataset.clone(), ..Target::of(&own, None, &self.inputs, run)? };
            jobs.push((own.dataset, hole, target));
        }
        self.warn_of_earlier_files(&jobs.iter().map(|job| Path::new(&job.0)).collect(), run);
        let advance = run.stage("write", Some(jobs.len() as u64));
        run.map_all(jobs, |(name, hole, target)| {
            let staged = self.write_one(&sorted, hole, &target, (plan, &kept), run)?;
            advance(1);
            Ok((name, staged))
        })
    }

    /// A partition's value is read back from its folder's name, which Windows changes if it ends in a dot, and shares
    /// among values that differ only in letter case.
    fn refuse_merged_folders(&self, names: &[String]) -> Result<()> {
        let mut folded = HashSet::new();
        let is_lost = |name: &&String| {
            !system::is_file_name(&format!("={name}")) || system::IGNORES_CASE && !folded.insert(name.to_lowercase())
        };
        names.iter().find(is_lost).map_or(Ok(()), |name| {
            let cause = format!(
                "Windows cannot give the value {name} a folder of its own; leave {}= out of the name",
                self.column
            );
            Err(Error::write(&self.destination.dataset, cause))
        })
    }

    /// Several runs may fill one tree, so the files of other values stay. But a reader of the tree takes them for rows too.
    fn warn_of_earlier_files(&self, written: &HashSet<&Path>, run: &Run) {
        let pattern =
            glob::Pattern::escape(&self.destination.dataset).replace(&glob::Pattern::escape(&self.placeholder), "*");
        let normal = |path: &Path| std::path::absolute(path).unwrap_or(path.into());
        let issues = self.name_for_issues();
        let ours: HashSet<_> = written
            .iter()
            .copied()
            .chain([Path::new(&issues)])
            .chain(self.inputs.files.iter().map(AsRef::as_ref))
            .map(normal)
            .collect();
        let earlier: Vec<_> =
            glob::glob(&pattern).into_iter().flatten().flatten().filter(|file| !ours.contains(&normal(file))).collect();
        if !earlier.is_empty() {
            run.report.warn(format!(
            "these files are from before, and stay among this run's; delete any that should not be read with them: {}",
            listed(earlier.iter().map(|file| file.display()))
        ));
        }
    }

    fn write_one(
        &self,
        sorted: &Partitioner,
        hole: &Pigeonhole,
        target: &Target,
        (plan, columns): (&LayerPlan, &[usize]),
        run: &Run,
    ) -> Result<Staged> {
        let mut draft = Draft::start_aside(target, &self.destination, run)?;
        let mut plan = LayerPlan { name: &target.layer, ..*plan };
        if !draft.writer.streams() {
            plan.types = sorted.rows_of(hole).try_fold(plan.types, |mut types, rows| {
                types.extend(rows?.geometry.stats.types);
                Ok::<_, Error>(types)
            })?;
        }
        let columns = columns.to_vec();
        let project = move |rows: Rows| Ok(Rows { attributes: rows.attributes.project(&columns).or_fail()?, ..rows });
        draft.writer.write_layer(&plan, Box::new(sorted.rows_of(hole).map(move |rows| project(rows?))))?;
        draft.into_staged()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_become_safe_and_distinct_names() {
        let values = ["a/b", "a_b", "A_B", "a_b_2", "../x", "", "issues", "null", "São Paulo"].map(Some);
        let wanted = ["a_b_4", "a_b_3", "A_B", "a_b_2", "_.._x", "_", "issues_2", "null", "São Paulo", "null_2"];
        assert_eq!(distinct_names(&[&values[..], &[None]].concat(), false), wanted);
        assert_eq!(distinct_names(&["<1m", ">1m", "1m"].map(Some), true), ["value_1m", "value_1m_2", "1m"]);
    }
}
