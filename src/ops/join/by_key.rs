//! Partners with an equal key, in any table.
//!
//! Keys are compared as [`Codes`]. A spreadsheet drops the zeros before a number, so a key that has no equal also matches the
//! same number with or without them.

use std::sync::Arc;

use super::finder::{Finder, Partner};
use crate::error::{Context, Result, counted};
use crate::io::input::Input;
use crate::io::table::schema;
use crate::issues::{Issue, IssueKind};
use crate::layer::{Attributes, Codes, Feature, Features, fingerprint};
use crate::runtime::Run;

pub struct ByKey {
    /// The place of the input's column.
    column: usize,
    attributes: Attributes,
    fids: Vec<i64>,
    codes: Codes,
    /// The rows that have a key, sorted by the hash of its plain form and then by FID.
    sorted: Vec<(u64, u32)>,
    source_file: Arc<str>,
}

/// A number without the zeros before it; any other key as it is.
fn plain(code: &str) -> &str {
    if !code.bytes().all(|byte| byte.is_ascii_digit()) {
        return code;
    }
    &code[code.find(|digit| digit != '0').unwrap_or(code.len() - 1)..]
}

fn hash_of(code: &str) -> u64 {
    fingerprint(plain(code)) as u64
}

impl ByKey {
    /// `column` is the place of the input's key, and `theirs` the name of the `other` table's.
    pub fn load(column: usize, other: &Input, theirs: &str, run: &Run) -> Result<Self> {
        let place = schema::find(&other.schema, theirs).reading(other)?;
        let (mut attributes, mut fids) = (Attributes::new(other.schema.clone()), Vec::new());
        for batch in other.batches(None, run)? {
            let batch = batch?;
            fids.extend(batch.fids.values());
            attributes.append(Attributes::kept(batch.attributes, run)?);
        }
        let codes = Codes::new(&attributes.column(place)?)?;
        let mut sorted: Vec<(u64, u32)> =
            (0..fids.len()).filter_map(|row| Some((hash_of(codes.get(row)?), row as u32))).collect();
        sorted.sort_unstable_by_key(|&(hash, row)| (hash, fids[row as usize], row));

        let code_of = |entry: &(u64, u32)| codes.get(entry.1 as usize);
        let repeated = sorted.chunk_by(|a, b| a.0 == b.0 && code_of(a) == code_of(b)).filter(|rows| rows.len() > 1);
        if let Some(first) = repeated.clone().map(|rows| &rows[0]).min_by_key(|entry| entry.1).and_then(code_of) {
            let keys = counted(repeated.count() as u64, "key");
            run.report.warn(format!(
                "{other} repeats {keys} in {theirs}, such as {first:?}, so some features have several partners"
            ));
        }
        Ok(Self { column, attributes, fids, codes, sorted, source_file: other.name.as_str().into() })
    }
}

fn reason(code: Option<&str>, layer: &str) -> String {
    code.map_or("it has no key".into(), |code| format!("its key {code:?} is not in the {layer}"))
}

impl Finder for ByKey {
    type Scratch = Codes;

    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    fn count(&self) -> usize {
        self.fids.len()
    }

    fn fid(&self, number: usize) -> i64 {
        self.fids[number]
    }

    fn scratch(&self, features: &Features) -> Result<Codes> {
        Codes::new(features.attributes.column(self.column))
    }

    fn find(
        &self,
        feature: &Feature,
        codes: &mut Codes,
        found: &mut Vec<Partner>,
        issues: &mut Vec<Issue>,
    ) -> Result<()> {
        let code = codes.get(feature.row);
        if let Some(ours) = code {
            let hash = hash_of(ours);
            let alike = self.sorted[self.sorted.partition_point(|entry| entry.0 < hash)..]
                .iter()
                .take_while(|entry| entry.0 == hash);
            let mut add = |matches: &dyn Fn(&str) -> bool| {
                let rows =
                    alike.clone().map(|entry| entry.1 as usize).filter(|&row| self.codes.get(row).is_some_and(matches));
                found.extend(rows.map(|row| Partner::at(row, f64::NAN)));
                !found.is_empty()
            };
            _ = add(&|theirs| theirs == ours) || add(&|theirs| theirs == plain(ours) || plain(theirs) == ours);
        }
        if found.is_empty() {
            let shape = Some(feature.shape).filter(|shape| !shape.is_empty());
            issues.push(feature.id().issue(IssueKind::Unmatched, reason(code, "other table"), shape));
        }
        Ok(())
    }

    fn last_issues(&self, lonely: &mut dyn Iterator<Item = usize>) -> Vec<Issue> {
        let issue = |row: usize| {
            Issue::new(
                IssueKind::Unmatched,
                &self.source_file,
                self.fids[row],
                reason(self.codes.get(row), "input"),
                None,
            )
        };
        lonely.map(|row| issue(row).of_overlay()).collect()
    }
}
