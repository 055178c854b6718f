//! `--label-column`: the names of the features that issues are about, read from the inputs once those are known.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::DataType;

use crate::error::{Context, Error, Result};
use crate::flag::{Flag, LABEL_COLUMN, OVERLAY_LABEL_COLUMN};
use crate::io::input::{Input, Opening, ReadSet};
use crate::io::table::schema;
use crate::issues::{IssueLog, IssueTable};
use crate::options::{Destination, Source};
use crate::runtime::{Report, Run};

/// The inputs, and the overlay if it has labels, each opened for that column alone.
pub struct LabelSources {
    inputs: Vec<Input>,
    overlay: Option<Input>,
}

/// The labels of the features that have issues, by FID.
type ByFid = HashMap<i64, Option<String>>;

pub struct Labels {
    /// `None` if only the overlay is labelled.
    of_inputs: Option<HashMap<String, ByFid>>,
    of_overlay: Option<ByFid>,
}

/// One of `sources` with the column is enough, as their columns merge by name.
fn open_for(column: &str, flag: Flag, sources: &[Opening], run: &Run) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    let mut refusal = None;
    for opening @ Opening { source, .. } in sources {
        if source.dataset == "-" {
            return Err(Error::Usage(format!("{flag} reads its layer again, so that cannot be a stream")));
        }
        match opening.again(Source { fields: Some(vec![column.into()]), ..source.clone() }, &Report::default()) {
            Ok(input) if input.schema.fields().is_empty() => {
                return Err(Error::Usage(format!("{flag} cannot be the geometry")));
            }
            Ok(mut input) => input.keep(&run.tmp_dir).map(|()| inputs.push(input))?,
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    match refusal {
        Some(error) if inputs.is_empty() => Err(Error::Usage(format!("{flag}: {error}"))),
        _ => Ok(inputs),
    }
}

/// Fills in the labels that are `wanted`. A FID that a view repeats with different labels gets none.
fn read_into(wanted: &mut ByFid, input: &Input, run: &Run) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let mut met = HashSet::new();
    for batch in input.batches(None, run)? {
        let batch = batch?;
        let texts = schema::cast(batch.attributes.column(0), &DataType::Utf8).reading(input)?;
        for (fid, text) in batch.fids.values().iter().zip(texts.as_string::<i32>()) {
            if let Some(label) = wanted.get_mut(fid) {
                let is_first = met.insert(*fid);
                *label = text.filter(|&text| is_first || label.as_deref() == Some(text)).map(String::from);
            }
        }
    }
    Ok(())
}

impl LabelSources {
    /// `None` if no labels are asked for.
    pub fn open(destination: &Destination, read: &ReadSet, run: &Run) -> Result<Option<Self>> {
        let own = destination.label_column.as_deref();
        let overlays = match (&destination.overlay_label_column, own) {
            (None, None) => return Ok(None),
            (Some(column), _) => open_for(column, OVERLAY_LABEL_COLUMN, &read.overlays, run)?,
            // The overlay need not have the input's column.
            (None, Some(column)) => open_for(column, LABEL_COLUMN, &read.overlays, run).unwrap_or_default(),
        };
        let inputs = own.map_or(Ok(Vec::new()), |column| open_for(column, LABEL_COLUMN, &read.sources, run))?;
        Ok(Some(Self { inputs, overlay: overlays.into_iter().next() }))
    }

    pub fn look_up(&self, log: &IssueLog, run: &Run) -> Result<Labels> {
        let mut of_inputs: HashMap<_, _> =
            self.inputs.iter().map(|input| (input.source_file(), ByFid::new())).collect();
        let mut of_overlay = ByFid::new();
        for rows in log.read()? {
            let rows = rows?;
            for (input, fid) in
                [true, false].into_iter().flat_map(|is_first| IssueTable::units(&rows, is_first)).flatten()
            {
                of_inputs.get_mut(input).map(|wanted| wanted.insert(fid, None));
            }
            of_overlay.extend(IssueTable::overlay_fids(&rows).iter().flatten().map(|fid| (fid, None)));
        }
        for input in &self.inputs {
            of_inputs.get_mut(&input.source_file()).map_or(Ok(()), |wanted| read_into(wanted, input, run))?;
        }
        let of_overlay =
            self.overlay.as_ref().map(|overlay| read_into(&mut of_overlay, overlay, run).map(|()| of_overlay));
        Ok(Labels { of_inputs: Some(of_inputs).filter(|all| !all.is_empty()), of_overlay: of_overlay.transpose()? })
    }
}

impl Labels {
    /// The names of [`Self::columns`].
    pub fn names(&self) -> Vec<&'static str> {
        let of_inputs = self.of_inputs.iter().flat_map(|_| ["label_a", "label_b"]);
        of_inputs.chain(self.of_overlay.iter().map(|_| "overlay_label")).collect()
    }

    /// The columns for some rows of the log. A CSV file cannot mark text as text, so `for_csv` puts an apostrophe
    /// before a label that a spreadsheet would run as a formula.
    pub fn columns(&self, rows: &RecordBatch, for_csv: bool) -> Vec<ArrayRef> {
        let label = |labels: &ByFid, fid: i64| {
            let text = labels.get(&fid)?.as_ref()?;
            let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
            Some(if for_csv && is_formula { format!("'{text}") } else { text.clone() })
        };
        let mut columns: Vec<StringArray> = Vec::new();
        if let Some(inputs) = &self.of_inputs {
            let of_unit = |unit: Option<(&str, i64)>| unit.and_then(|(input, fid)| label(inputs.get(input)?, fid));
            columns.extend([true, false].map(|is_first| IssueTable::units(rows, is_first).map(of_unit).collect()));
        }
        if let Some(overlay) = &self.of_overlay {
            columns.push(IssueTable::overlay_fids(rows).iter().map(|fid| label(overlay, fid?)).collect());
        }
        columns.into_iter().map(|column| Arc::new(column) as ArrayRef).collect()
    }
}
