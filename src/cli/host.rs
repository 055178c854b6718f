//! What the program around the command line gives it. The `ogrcut` binary gives nothing.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::host::{HostTable, Hosted, Indexes, Receiver};
use crate::{Error, Source};

#[derive(Default)]
pub struct Host {
    /// The program that workers are started from, and its first arguments. By default it is this program.
    pub worker: Vec<OsString>,
    /// Tables that are read in place of the datasets of those names.
    pub tables: HashMap<String, Arc<dyn HostTable>>,
    /// Takes the issues, and the rows too if the command line names no output.
    pub receiver: Option<Arc<dyn Receiver>>,
    /// Keeps an overlay, blade or target indexed for later runs.
    pub indexes: Option<Arc<Indexes>>,
}

impl Host {
    pub(super) fn dataset(&self, name: &str) -> Source {
        let indexes = self.indexes.clone().map(Hosted);
        Source { table: self.tables.get(name).cloned().map(Hosted), indexes, ..Source::new(name) }
    }

    pub(super) fn worker(&self) -> Result<(PathBuf, Vec<OsString>), Error> {
        let lost = |cause| Error::Failed(format!("cannot find this program, to start workers: {cause}"));
        match self.worker.split_first() {
            Some((program, arguments)) => Ok((program.into(), arguments.to_vec())),
            None => Ok((std::env::current_exe().map_err(lost)?, Vec::new())),
        }
    }
}
