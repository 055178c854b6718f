//! Starting worker processes, and what each is told.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::runtime::cleanup::OwnedChild;
use crate::runtime::{Run, locked};
use crate::system;

/// What a parent asks of one worker, in the first line of its input.
#[derive(Serialize, Deserialize)]
pub struct WorkerJob {
    pub threads: usize,
    pub memory: u64,
    pub folder: OsString,
    pub shard: String,
}

impl WorkerJob {
    /// The last arguments of a process that is to expect one.
    pub const MARK: [&str; 2] = ["worker", "--follow-stdin"];
}

pub struct Launcher {
    pub program: PathBuf,
    arguments: Vec<OsString>,
    /// A worker that has no job yet.
    standby: Mutex<Option<OwnedChild>>,
}

impl Launcher {
    pub fn new(program: &Path, arguments: &[OsString]) -> Self {
        Self { program: program.into(), arguments: arguments.into(), standby: Mutex::default() }
    }

    /// Lets the first worker load its libraries on a spare core. If it cannot start, that is said once it is needed.
    pub fn start_early(&self, run: &Run) {
        *locked(&self.standby) = (run.threads > 1).then(|| self.spawn().ok()).flatten();
    }

    /// The worker then waits for another line. One that has already ended is heard of through its output.
    pub fn start(&self, job: &WorkerJob) -> std::io::Result<OwnedChild> {
        let child = locked(&self.standby).take().map_or_else(|| self.spawn(), Ok)?;
        let line = serde_json::to_string(job)? + "\n";
        child.process().stdin.iter_mut().for_each(|pipe| drop(pipe.write_all(line.as_bytes())));
        Ok(child)
    }

    fn spawn(&self) -> std::io::Result<OwnedChild> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(WorkerJob::MARK);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        system::detach_from_terminal(&mut command);
        OwnedChild::spawn(&mut command)
    }
}
