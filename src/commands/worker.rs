//! `worker`: clipping shards in a process of their own.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Context, Result, guarded};
use crate::gdal::config::{self, with_run};
use crate::ops::clip::WorkerJob;
use crate::runtime::{Settings, cleanup};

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
    let Some(job) = WorkerJob::from_arguments(&arguments) else { return };
    if let Err(error) = guarded(|| serve(&job)) {
        tell_parent(&error);
        cleanup::exit_cleanly(1);
    }
    cleanup::exit_cleanly(0);
}

/// Standard input is a pipe from the parent. A line there says that the shard is ready, and the pipe closes however
/// the parent ends.
fn serve(job: &WorkerJob) -> Result<()> {
    config::register_drivers();
    if std::io::stdin().read_line(&mut String::new()).or_fail()? == 0 {
        return Ok(());
    }
    let follow_parent = || {
        let _ended = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        cleanup::exit_cleanly(ORPHANED);
    };
    std::thread::Builder::new().spawn(follow_parent).or_fail()?;
    let settings = Settings {
        threads: Some(job.threads),
        memory: Some(job.memory),
        progress: Some(Arc::new(|progress| tell_parent(&progress.done))),
        ..Settings::default()
    };
    clip_shard(&job.folder, &job.shard, &settings)
}

fn tell_parent(line: &dyn std::fmt::Display) {
    // It fails only if the parent has gone, which ends this process too.
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
