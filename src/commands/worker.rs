//! `worker`: clipping shards in a process of their own.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Context, Result, guarded};
use crate::gdal::config::{self, with_run};
use crate::ops::clip::WorkerJob;
use crate::runtime::{Settings, cleanup};
use crate::system;

/// The exit code of a worker whose parent has gone.
const ORPHANED: i32 = 130;

/// Clips one shard of a work folder, unless that is already done. Its result appears whole or not at all.
pub fn clip_shard(work_folder: &Path, name: &str, settings: &Settings) -> Result<()> {
    with_run(settings, |run| crate::ops::clip::clip_shard(work_folder, name, run))
}

/// If this process was started as a worker of [`crate::clip`], does that work and ends the process. Otherwise it returns.
///
/// A program that calls this first, with [`std::env::args_os`], can name itself as [`crate::ClipOptions::worker`].
pub fn serve_as_worker(arguments: impl IntoIterator<Item = OsString>) {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    if !arguments.ends_with(&WorkerJob::MARK.map(Into::into)) {
        return;
    }
    if let Err(error) = guarded(serve) {
        tell_parent(&error);
        cleanup::exit_cleanly(1);
    }
    cleanup::exit_cleanly(0);
}

/// Standard input is a pipe from the parent. One line there gives the job, and the next says that its shard is ready. The
/// pipe closes however the parent ends.
fn serve() -> Result<()> {
    config::register_drivers();
    let lines = std::io::stdin().lines().take(2).collect::<Result<Vec<_>, _>>().or_fail()?;
    let [job, _] = &lines[..] else { return Ok(()) };
    let job: WorkerJob = serde_json::from_str(job).or_fail()?;
    let follow_parent = || {
        system::wait_for_end_of_input();
        cleanup::exit_cleanly(ORPHANED);
    };
    std::thread::Builder::new().spawn(follow_parent).or_fail()?;
    let settings = Settings {
        threads: Some(job.threads),
        memory: Some(job.memory),
        progress: Some(Arc::new(|progress| tell_parent(&progress.done))),
        ..Settings::default()
    };
    clip_shard(Path::new(&job.folder), &job.shard, &settings)
}

fn tell_parent(line: &dyn std::fmt::Display) {
    // It fails only if the parent has gone, which ends this process too.
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
