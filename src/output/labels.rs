//! `--label-column`: the names of the features that issues are about, read from the inputs once those are known.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::DataType;

use crate::error::{Context, Error, Result};
use crate::io::input::Input;
use crate::io::table::schema;
use crate::issues::{IssueLog, IssueTable};
use crate::options::Source;
use crate::runtime::{Report, Run};

pub const COLUMNS: [&str; 2] = ["label_a", "label_b"];

/// The inputs, opened for that column alone.
pub struct LabelSources(Vec<Input>);

/// For each input by its name, the labels of the features that have issues.
pub struct Labels(HashMap<String, HashMap<i64, Option<String>>>);

impl LabelSources {
    /// One input with the column is enough, as their columns merge by name.
    pub fn open(column: &str, sources: &[Source], run: &Run) -> Result<Self> {
        let mut inputs = Vec::new();
        let mut refusal = None;
        for source in sources {
            if source.dataset == "-" {
                return Err(Error::usage("--label-column reads the input again, so that cannot be a stream"));
            }
            match Input::open(&Source { fields: Some(vec![column.into()]), ..source.clone() }, "", &Report::default()) {
                Ok(input) if input.schema.fields().is_empty() => {
                    return Err(Error::usage("--label-column cannot be the geometry"));
                }
                Ok(mut input) => input.keep(&run.tmp_dir).map(|()| inputs.push(input))?,
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        match refusal {
            Some(error) if inputs.is_empty() => Err(Error::Usage(format!("--label-column: {error}"))),
            _ => Ok(Self(inputs)),
        }
    }

    pub fn look_up(&self, log: &IssueLog, run: &Run) -> Result<Labels> {
        let mut labels: HashMap<_, HashMap<_, _>> =
            self.0.iter().map(|input| (input.name.clone(), HashMap::new())).collect();
        for rows in log.read()? {
            let rows = rows?;
            for (input, fid) in
                [true, false].into_iter().flat_map(|is_first| IssueTable::units(&rows, is_first)).flatten()
            {
                labels.get_mut(input).map(|wanted| wanted.insert(fid, None));
            }
        }
        for input in &self.0 {
            let Some(wanted) = labels.get_mut(&input.name).filter(|wanted| !wanted.is_empty()) else { continue };
            for batch in input.batches(None, run)? {
                let batch = batch?;
                let texts = schema::cast(batch.attributes.column(0), &DataType::Utf8).reading(input)?;
                for (fid, text) in batch.fids.values().iter().zip(texts.as_string::<i32>()) {
                    if let Some(label) = wanted.get_mut(fid) {
                        *label = text.map(String::from);
                    }
                }
            }
        }
        Ok(Labels(labels))
    }
}

impl Labels {
    /// The two columns for some rows of the log. A CSV file cannot mark text as text, so `for_csv` puts an apostrophe
    /// before a label that a spreadsheet would run as a formula.
    pub fn columns(&self, rows: &RecordBatch, for_csv: bool) -> [ArrayRef; 2] {
        let label = |unit: Option<(&str, i64)>| {
            let (input, fid) = unit?;
            let text = self.0.get(input)?.get(&fid)?.as_ref()?;
            let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
            Some(if for_csv && is_formula { format!("'{text}") } else { text.clone() })
        };
        [true, false]
            .map(|is_first| Arc::new(IssueTable::units(rows, is_first).map(label).collect::<StringArray>()) as ArrayRef)
    }
}
