//! `--split-by`: a file for each value of a column. Each is written and closed on its own, and all appear together.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::draft::Draft;
use super::pigeonholes::{Pigeonhole, Pigeonholes};
use super::staging::Staged;
use super::targets::Target;
use crate::error::{Error, Result, Stream};
use crate::io::input::ReadSet;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::io::writer::LayerPlan;
use crate::options::Destination;
use crate::runtime::Run;

/// The value in the name of the one file that has the issues of all.
pub const ISSUES: &str = "issues";
const MAX_VALUE_BYTES: usize = 100;

/// Text as part of a file's name, on any system. It cannot lead into another folder, or hide a file.
pub fn file_name_for(text: &str) -> String {
    let is_safe = |letter: char| !letter.is_control() && !r#"/\:*?"<>|{}"#.contains(letter);
    let safe: String = text.trim().chars().map(|letter| if is_safe(letter) { letter } else { '_' }).collect();
    let mut safe = safe[..safe.floor_char_boundary(MAX_VALUE_BYTES)].to_string();
    if safe.is_empty() || safe.starts_with('.') {
        safe.insert(0, '_');
    }
    safe
}

/// Names that differ even where letter case does not count. A value that is safe as it is goes first.
fn distinct_names(values: &[Option<&str>]) -> Vec<String> {
    let mut names: Vec<String> = values.iter().map(|value| value.map_or("null".into(), file_name_for)).collect();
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

pub struct Splitting {
    column: String,
    placeholder: String,
    destination: Destination,
    inputs: ReadSet,
}

impl Splitting {
    pub fn of(destination: &Destination, inputs: &ReadSet) -> Result<Option<Self>> {
        let Some(column) = destination.split_by.clone() else { return Ok(None) };
        let placeholder = format!("{{{column}}}");
        let path = Path::new(&destination.dataset);
        let holds_it = |part: &std::ffi::OsStr| part.to_string_lossy().contains(&placeholder);
        if !path.file_name().is_some_and(holds_it) || path.parent().is_some_and(|folder| holds_it(folder.as_os_str())) {
            return Err(Error::Usage(format!(
                "--split-by {column} needs {placeholder} in the name of the output's file, as in 'out_{placeholder}.gpkg'"
            )));
        }
        Ok(Some(Self { column, placeholder, destination: destination.clone(), inputs: inputs.clone() }))
    }

    pub fn name_for(&self, value: &str) -> String {
        self.destination.dataset.replace(&self.placeholder, value)
    }

    /// Returns each file's name, and the file still aside.
    pub fn write(&self, plan: &LayerPlan, rows: Stream<Rows>, run: &Run) -> Result<Vec<(String, Staged)>> {
        let column = schema::find(plan.schema, &self.column)
            .map_err(|cause| Error::Usage(format!("--split-by: the result: {cause}")))?;
        let sorted = Pigeonholes::sort(rows, column, run)?;
        let values: Vec<_> = sorted.holes.iter().map(|hole| hole.value.as_deref()).collect();
        let mut jobs = Vec::new();
        for (hole, name) in sorted.holes.iter().zip(distinct_names(&values)) {
            let own = Destination { dataset: self.name_for(&name), ..self.destination.clone() };
            // Warnings then name the pattern once, and not each file.
            let target =
                Target { label: self.destination.dataset.clone(), ..Target::of(&own, None, &self.inputs, run)? };
            jobs.push((own.dataset, hole, target));
        }
        let advance = run.stage("write", Some(jobs.len() as u64));
        run.map_all(jobs, |(name, hole, target)| {
            let staged = self.write_one(&sorted, hole, &target, plan, run)?;
            advance(1);
            Ok((name, staged))
        })
    }

    fn write_one(
        &self,
        sorted: &Pigeonholes,
        hole: &Pigeonhole,
        target: &Target,
        plan: &LayerPlan,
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
        draft.writer.write_layer(&plan, sorted.rows_of(hole))?;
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
        assert_eq!(distinct_names(&[&values[..], &[None]].concat()), wanted);
    }
}
