//! The issues of a run, in order, kept on disk until they are delivered.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, StringArray};
use rayon::prelude::*;

use super::{Issue, IssueTable, Tally};
use crate::crs::Crs;
use crate::error::{Context, Result, Stream};
use crate::io::table::spool::{Spool, SpoolWriter};
use crate::runtime::{Report, Run, locked};
use ogrcut_kernel::Rect;

/// Takes the tallies of a run: counts go to its report, and issues to a spool.
#[derive(Clone)]
pub struct IssueLog(Arc<Shared>);

struct Shared {
    table: IssueTable,
    report: Report,
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    finished: Vec<Spool>,
    open: Option<SpoolWriter>,
    extent: Rect,
}

/// A tally whose issues have been measured.
pub struct MeasuredTally(Tally, Option<RecordBatch>);

impl IssueLog {
    pub fn new(crs: Option<&Crs>, run: &Run) -> Self {
        Self(Arc::new(Shared {
            table: IssueTable::new(crs),
            report: run.report.clone(),
            folder: run.tmp_dir.clone(),
            state: Mutex::default(),
        }))
    }

    /// Keeps what is recorded from now on in a file of that name, for a later run to [`Self::resume`].
    pub fn keep_in(&self, path: &Path) -> Result<()> {
        locked(&self.0.state).open = Some(SpoolWriter::create(path)?);
        Ok(())
    }

    /// Takes up issues that were recorded, and counted, earlier, for an input of that `extent`.
    pub fn resume(&self, paths: impl IntoIterator<Item = PathBuf>, extent: Rect) -> Result<()> {
        self.flush()?;
        let mut state = locked(&self.0.state);
        for path in paths {
            state.finished.push(Spool::Named(path).held_open()?);
        }
        state.extent = state.extent.union(&extent);
        Ok(())
    }

    /// The costly half of recording, for any thread in any order.
    pub fn measure(&self, mut tally: Tally) -> Result<MeasuredTally> {
        let issues = std::mem::take(&mut tally.issues);
        let batch = (!issues.is_empty()).then(|| self.0.table.rows(&issues)?.to_batch()).transpose()?;
        Ok(MeasuredTally(tally, batch))
    }

    pub fn record(&self, MeasuredTally(tally, batch): MeasuredTally) -> Result<()> {
        let mut state = locked(&self.0.state);
        let mut summary = self.0.report.edit();
        state.extent = state.extent.union(&tally.extent);
        summary.rows_in += tally.rows_in;
        summary.cut += tally.cut;
        summary.dropped += tally.dropped;
        summary.repaired += tally.repaired;
        if let Some([gained, lost]) = tally.land {
            *summary.gained_m2.get_or_insert(0.0) += gained;
            *summary.lost_m2.get_or_insert(0.0) += lost;
        }
        let Some(batch) = batch else { return Ok(()) };
        let kinds = IssueTable::kinds(&batch);
        let mut keys = Vec::new();
        for kind in kinds.iter().flatten() {
            let count = summary.issues.entry(kind.into()).or_default();
            *count += 1;
            keys.push(format!("{kind}-{count}"));
        }
        let (schema, mut columns, _) = batch.into_parts();
        columns[schema.index_of("key").or_fail()?] = Arc::new(StringArray::from(keys));
        let spool = match &mut state.open {
            Some(spool) => spool,
            none => none.insert(SpoolWriter::unnamed(&self.0.folder)?),
        };
        spool.write(&RecordBatch::try_new(schema, columns).or_fail()?)
    }

    /// The first of each pair, with its tally recorded as it passes.
    pub fn recording<T: 'static>(&self, tallied: Stream<(T, MeasuredTally)>) -> Stream<T> {
        let log = self.clone();
        Box::new(tallied.map(move |pair| {
            let (value, tally) = pair?;
            log.record(tally)?;
            Ok(value)
        }))
    }

    pub fn add(&self, issues: Vec<Issue>) -> Result<()> {
        self.record(self.measure(Tally { issues, ..Tally::default() })?)
    }

    /// [`Self::add`] for many, which are measured on all threads.
    pub fn add_all(&self, issues: Vec<Issue>, run: &Run) -> Result<()> {
        /// Some take long to measure, so there must be several chunks for each thread.
        const MAX_CHUNK: usize = 1024;
        let chunk = (issues.len() / (8 * run.threads)).clamp(1, MAX_CHUNK);
        let measure = |issues| self.measure(Tally { issues, ..Tally::default() });
        run.map_all(issues.into_par_iter().chunks(chunk), measure)?.into_iter().try_for_each(|tally| self.record(tally))
    }

    /// What `work` gives. If that is `None`, all that it has recorded is forgotten.
    pub fn on_trial<T>(&self, work: impl FnOnce() -> Result<Option<T>>) -> Result<Option<T>> {
        self.flush()?;
        let (spools, summary) = (locked(&self.0.state).finished.len(), self.0.report.summary());
        let outcome = work()?;
        if outcome.is_none() {
            self.flush()?;
            locked(&self.0.state).finished.truncate(spools);
            *self.0.report.edit() = summary;
        }
        Ok(outcome)
    }

    /// The extent of the input features recorded.
    pub fn extent(&self) -> Rect {
        locked(&self.0.state).extent
    }

    /// Counts the features so far as neither read nor dropped, and takes their extent. Their issues and repairs stay.
    pub fn forget_features(&self) -> Rect {
        let mut state = locked(&self.0.state);
        let mut summary = self.0.report.edit();
        (summary.rows_in, summary.dropped) = (0, 0);
        std::mem::replace(&mut state.extent, Rect::EMPTY)
    }

    /// For a run whose result comes from another layer than the one read last.
    pub fn set_extent(&self, extent: Rect) {
        locked(&self.0.state).extent = extent;
    }

    pub fn flush(&self) -> Result<()> {
        let mut state = locked(&self.0.state);
        let spool = state.open.take().map(SpoolWriter::finish).transpose()?;
        state.finished.extend(spool);
        Ok(())
    }

    /// Every issue so far, as batches for [`crate::io::table::rows::Rows::from_batch`].
    pub fn read(&self) -> Result<Stream<RecordBatch>> {
        self.flush()?;
        let streams: Vec<_> = locked(&self.0.state).finished.iter().map(Spool::read).collect::<Result<_>>()?;
        Ok(Box::new(streams.into_iter().flatten()))
    }
}
