//! One command on a thread of its own. Python polls it without the GIL, and so can heed Ctrl-C between polls.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use ogrcut::cli::{Host, Receiver, embedded};
use ogrcut::{Cancel, Error, Progress};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::export::{Batch, Schema};
use crate::indexes::Indexes;
use crate::table::Table;
use crate::{locked, raised};

/// The batches that may wait for Python.
const AHEAD: usize = 4;

/// As much as the main thread of a program has.
const STACK_BYTES: usize = 8 << 20;

enum Event {
    Schema(SchemaRef),
    Batch(RecordBatch),
    /// With the account of the run, as JSON.
    Done(Result<String, Error>),
}

type Issues = (SchemaRef, Vec<RecordBatch>);

/// The run's end of the exchange.
struct Outlet {
    events: SyncSender<Event>,
    /// Gets a message when the rows are wanted, or closes if they never will be.
    gate: Mutex<mpsc::Receiver<()>>,
    issues: Arc<Mutex<Vec<Issues>>>,
    geometry_type: Option<String>,
}

impl Receiver for Outlet {
    fn rows(
        &self,
        schema: SchemaRef,
        batches: &mut dyn Iterator<Item = Result<RecordBatch, Error>>,
    ) -> Result<(), Error> {
        let send = |event| self.events.send(event).map_err(|_| Error::Closed);
        send(Event::Schema(schema))?;
        locked(&self.gate).recv().map_err(|_| Error::Closed)?;
        for batch in batches {
            send(Event::Batch(batch?))?;
        }
        Ok(())
    }

    fn issues(&self, schema: SchemaRef, batches: Vec<RecordBatch>) {
        locked(&self.issues).push((schema, batches));
    }

    fn geometry_type(&self) -> Option<&str> {
        self.geometry_type.as_deref()
    }
}

/// Python's end. It is taken away to stop the run.
struct Inlet {
    events: mpsc::Receiver<Event>,
    gate: mpsc::Sender<()>,
}

#[pyclass(frozen, module = "ogrcut._native")]
pub struct Run {
    inlet: Mutex<Option<Inlet>>,
    /// Closes when the thread has cleaned up.
    ended: Mutex<Option<mpsc::Receiver<()>>>,
    issues: Arc<Mutex<Vec<Issues>>>,
    progress: Arc<Mutex<Option<Progress>>>,
    cancel: Cancel,
    process: u32,
}

type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

impl Run {
    fn start(
        mut host: Host,
        geometry_type: Option<String>,
        work: impl FnOnce(&Host, Cancel, Listener) -> Result<String, Error> + Send + 'static,
    ) -> PyResult<Self> {
        let (announce, events) = sync_channel(AHEAD);
        let (gate, opened) = mpsc::channel();
        let (alive, ended) = mpsc::channel();
        let run = Self {
            inlet: Some(Inlet { events, gate }).into(),
            ended: Some(ended).into(),
            issues: Arc::default(),
            progress: Arc::default(),
            cancel: Cancel::default(),
            process: std::process::id(),
        };
        let outlet =
            Outlet { events: announce.clone(), gate: opened.into(), issues: run.issues.clone(), geometry_type };
        host.receiver = Some(Arc::new(outlet));
        let cancel = run.cancel.clone();
        let progress = run.progress.clone();
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            #[cfg(target_os = "linux")]
            let reuse = crate::allocator::Reuse::start();
            let outcome = work(&host, cancel, Arc::new(move |now| *locked(&progress) = Some(now)));
            drop(host);
            #[cfg(target_os = "linux")]
            drop(reuse);
            // It fails only if nobody listens any more.
            drop(announce.send(Event::Done(outcome)));
            drop(alive);
        })?;
        Ok(run)
    }
}

#[pymethods]
impl Run {
    /// Starts the command of that `name` with those `keywords`, and with `tables` in place of the datasets of those names.
    #[staticmethod]
    fn command(
        name: String,
        keywords: BTreeMap<String, Vec<String>>,
        tables: HashMap<String, Bound<Table>>,
        worker: Vec<OsString>,
        geometry_type: Option<String>,
        indexes: Option<&Indexes>,
    ) -> PyResult<Self> {
        let indexes = indexes.map(|indexes| indexes.0.clone());
        let tables = tables.into_iter().map(|(name, table)| (name, table.get().shared())).collect();
        Self::start(Host { worker, tables, receiver: None, indexes }, geometry_type, move |host, cancel, progress| {
            embedded::Call { command: name, keywords }.run(host, cancel, progress).map(|account| account.to_string())
        })
    }

    /// Starts to read a result that was written.
    #[staticmethod]
    fn read_back(dataset: String, layer: Option<String>) -> PyResult<Self> {
        Self::start(Host::default(), None, move |host, cancel, _| {
            embedded::read_back(&dataset, layer, host, cancel).map(|()| "[]".into())
        })
    }

    /// The next event within `seconds`, or `None`: the schema, a batch, or at last the account of the run.
    fn poll(&self, py: Python, seconds: f64) -> PyResult<Py<PyAny>> {
        let wait = || match &*locked(&self.inlet) {
            Some(inlet) => inlet.events.recv_timeout(Duration::from_secs_f64(seconds)),
            None => Err(RecvTimeoutError::Disconnected),
        };
        if !self.is_in_this_process() {
            return Err(crate::Error::new_err("this stream was half read before a fork; read the result anew"));
        }
        match py.detach(wait) {
            Ok(Event::Schema(schema)) => Schema(schema).into_py_any(py),
            Ok(Event::Batch(batch)) => Batch(batch).into_py_any(py),
            Ok(Event::Done(outcome)) => outcome.map_err(raised)?.into_py_any(py),
            Err(RecvTimeoutError::Timeout) => Ok(py.None()),
            Err(RecvTimeoutError::Disconnected) => Err(raised(Error::Cancelled)),
        }
    }

    /// Lets a run go on from its schema to its rows.
    fn resume(&self) {
        if let Some(inlet) = &*locked(&self.inlet) {
            // It fails only if the run has ended, which a poll tells.
            let _ = inlet.gate.send(());
        }
    }

    /// Stops the run, and waits up to `seconds` for it to clean up. Its threads may need the GIL to get there.
    fn stop(&self, py: Python, seconds: f64) -> bool {
        self.cancel.cancel();
        !self.is_in_this_process()
            || py.detach(|| {
                drop(locked(&self.inlet).take());
                let wait = |ended: &mpsc::Receiver<()>| ended.recv_timeout(Duration::from_secs_f64(seconds));
                locked(&self.ended).as_ref().map(wait) != Some(Err(RecvTimeoutError::Timeout))
            })
    }

    /// False after a fork, which leaves the run's threads behind.
    #[getter]
    fn is_in_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    /// The stage in hand, with the features done in it and their total.
    #[getter]
    fn progress(&self) -> Option<(&'static str, u64, Option<u64>)> {
        locked(&self.progress).map(|progress| (progress.stage, progress.done, progress.total))
    }

    /// The issues of a run that is done: a table for each layer that it wrote.
    fn take_issues(&self) -> Vec<(Schema, Vec<Batch>)> {
        let tables = std::mem::take(&mut *locked(&self.issues)).into_iter();
        tables.map(|(schema, batches)| (Schema(schema), batches.into_iter().map(Batch).collect())).collect()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.cancel.cancel();
        if !self.is_in_this_process() {
            // A thread that is not in this process may hold the channels' locks.
            std::mem::forget((std::mem::take(&mut self.inlet), std::mem::take(&mut self.ended)));
        }
    }
}
