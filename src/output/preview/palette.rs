//! `--preview-column`: a colour for each value, or for each range of numbers, with its line of the legend.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;

use super::canvas::Colour;
use crate::error::{Context, Result};
use crate::io::table::schema;
use crate::output::gathered::Gathered;

const CATEGORIES: [Colour; 12] = [
    0x4e79a7, 0xf28e2b, 0x59a14f, 0xb07aa1, 0x76b7b2, 0xedc948, 0xff9da7, 0x9c755f, 0x86bcf0, 0xa0d88a, 0xd37295,
    0x499894,
];
const RAMP: [Colour; 5] = [0xf0d12f, 0x7ad151, 0x22a884, 0x2a788e, 0x414487];
const OTHER: Colour = 0xc9ccd1;
/// Pale, so that the changes stand out.
const UNCHANGED: Colour = 0xe9ecef;
/// About this many rows decide the colours.
const SAMPLE: u64 = 20_000;

enum Classes {
    /// The commonest values.
    Values(Vec<String>),
    /// Where each range ends. They hold about as many rows each.
    Ranges(Vec<f64>),
}

pub struct Palette {
    column: usize,
    classes: Classes,
    pub title: String,
    pub legend: Vec<(String, Colour)>,
}

/// Three digits tell ranges apart well enough.
fn rounded(number: f64) -> String {
    let short: f64 = format!("{number:.2e}").parse().unwrap_or(number);
    if short == 0.0 || (1e-4..1e9).contains(&short.abs()) { short.to_string() } else { format!("{short:e}") }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok()
}

impl Palette {
    pub fn of(rows: &Gathered, column: usize) -> Result<Self> {
        let stride = rows.stats.rows.div_ceil(SAMPLE).max(1) as usize;
        let mut counts = HashMap::<Option<String>, usize>::new();
        let (mut title, mut is_numeric, mut seen) = (String::new(), false, 0);
        for batch in rows.spool.read()? {
            let batch = batch?;
            title.clone_from(batch.schema().field(column).name());
            is_numeric = batch.column(column).data_type().is_numeric();
            for value in Self::texts(&batch, column)?.as_string::<i32>() {
                if seen % stride == 0 {
                    *counts.entry(value.map(String::from)).or_default() += 1;
                }
                seen += 1;
            }
        }
        let has_nulls = counts.remove(&None).is_some();
        let mut counts: Vec<(String, usize)> =
            counts.into_iter().filter_map(|(value, count)| Some((value?, count))).collect();
        let are_codes = counts.len() <= CATEGORIES.len()
            && counts.iter().all(|(text, _)| number(text).is_some_and(|it| it.fract() == 0.0));
        let (classes, mut legend) = if is_numeric && counts.len() > RAMP.len() && !are_codes {
            ranges(&counts)
        } else {
            counts.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
            let mut values: Vec<String> =
                counts.iter().take(CATEGORIES.len()).map(|(value, _)| value.clone()).collect();
            values.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)).then(a.cmp(b)));
            let line = |(value, colour): (&String, Colour)| match value.strip_suffix(".0").filter(|_| is_numeric) {
                Some(whole) => (whole.into(), colour),
                None => (value.clone(), if value == "unchanged" { UNCHANGED } else { colour }),
            };
            let legend = values.iter().zip(CATEGORIES).map(line).collect();
            (Classes::Values(values), legend)
        };
        if matches!(classes, Classes::Values(_)) && counts.len() > CATEGORIES.len() {
            legend.push(("other".into(), OTHER));
        } else if has_nulls {
            legend.push(("no value".into(), OTHER));
        }
        Ok(Self { column, classes, title, legend })
    }

    fn texts(batch: &RecordBatch, column: usize) -> Result<ArrayRef> {
        schema::cast(batch.column(column), &DataType::Utf8).or_fail()
    }

    /// The colour of each row.
    pub fn colours(&self, rows: &RecordBatch) -> Result<Vec<Colour>> {
        let colour = |class: Option<usize>| class.map_or(OTHER, |class| self.legend[class].1);
        Ok(match &self.classes {
            Classes::Values(values) => {
                let class = |text: Option<&str>| values.iter().position(|value| Some(value.as_str()) == text);
                Self::texts(rows, self.column)?.as_string::<i32>().iter().map(class).map(colour).collect()
            }
            Classes::Ranges(ends) => {
                let class = |number: Option<f64>| {
                    let number = number.filter(|number| !number.is_nan())?;
                    Some(ends.partition_point(|&end| end < number).min(ends.len() - 1))
                };
                let numbers = schema::cast(rows.column(self.column), &DataType::Float64).or_fail()?;
                numbers.as_primitive::<Float64Type>().iter().map(class).map(colour).collect()
            }
        })
    }
}

/// There are more values than colours.
fn ranges(counts: &[(String, usize)]) -> (Classes, Vec<(String, Colour)>) {
    let repeated =
        counts.iter().filter_map(|(text, count)| Some(std::iter::repeat_n(text.parse::<f64>().ok()?, *count)));
    let mut numbers: Vec<f64> = repeated.flatten().filter(|number| !number.is_nan()).collect();
    numbers.sort_by(f64::total_cmp);
    // A value that fills several ranges gets one, and the others divide the rest.
    let mut ends = Vec::new();
    let mut rest = &numbers[..];
    while !rest.is_empty() {
        let end = rest[rest.len().div_ceil(RAMP.len() - ends.len()) - 1];
        rest = &rest[rest.partition_point(|&number| number <= end)..];
        ends.push(end);
    }
    let starts = [numbers[0]].into_iter().chain(ends.iter().copied());
    let label = |(start, &end): (f64, &f64)| {
        if start == end { rounded(end) } else { format!("{} to {}", rounded(start), rounded(end)) }
    };
    let colours = (0..ends.len()).map(|class| RAMP[class * (RAMP.len() - 1) / (ends.len() - 1).max(1)]);
    let legend = starts.zip(&ends).map(label).zip(colours).collect();
    (Classes::Ranges(ends), legend)
}
