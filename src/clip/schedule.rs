//! The `clip` stage: a fresh child process for each unfinished shard, until all are done or the first fails.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Sender, channel};

use super::folder::{Folder, Shard};
use crate::cleanup::OwnedChild;
use crate::error::{Context, Error, Result, listed};
use crate::pipeline::Run;

/// A shard gets a thread for each this much of its weight.
const WEIGHT_PER_THREAD: u64 = 50_000;

enum Event {
    /// This many more jobs are done.
    Advanced(u64),
    /// The shard's worker has closed its output, after saying this.
    Ended(usize, String),
}

fn failure(shard: &Shard, cause: &str) -> Error {
    let fids = listed(shard.overlays.iter().map(|overlay| overlay.1));
    let hint = if shard.overlays.len() > 1 { "; --isolate gives each FID a process of its own" } else { "" };
    Error::Failed(format!("the worker for overlay FID {fids} failed, so nothing is written: {cause}{hint}"))
}

fn start(
    worker: &Path,
    folder: &Folder,
    (number, shard): (usize, &Shard),
    threads: usize,
    run: &Run,
    events: Sender<Event>,
) -> Result<OwnedChild> {
    let mut command = Command::new(worker);
    command.args(["worker", "--progress", "json", "--exit-with-stdin", "--threads", &threads.to_string()]);
    command
        .args(["--memory", &(run.memory / run.threads * threads).max(1 << 20).to_string(), "--"])
        .arg(&folder.path)
        .arg(&shard.name);
    // Its own process group keeps a terminal's Ctrl-C from reaching it first and looking like a failure.
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
    let child = OwnedChild::spawn(&mut command)
        .map_err(|cause| failure(shard, &format!("cannot start {}: {cause}", worker.display())))?;
    let output = child.process().stderr.take().map(BufReader::new);
    let listen = move || {
        let (mut done, mut said) = (0, String::new());
        for line in output.into_iter().flat_map(|output| output.split(b'\n')).map_while(std::result::Result::ok) {
            match serde_json::from_slice::<serde_json::Value>(&line).ok().and_then(|progress| progress["done"].as_u64())
            {
                // A send fails only when the run is already over.
                Some(now) => drop(events.send(Event::Advanced(now.saturating_sub(std::mem::replace(&mut done, now))))),
                None if said.len() < 2000 => {
                    said += &format!(" {}", String::from_utf8_lossy(&line).trim_start_matches("error: "))
                }
                None => {}
            }
        }
        drop(events.send(Event::Ended(number, said)));
    };
    std::thread::Builder::new().spawn(listen).or_fail()?;
    Ok(child)
}

/// Returning, for any reason, stops the workers that still run.
pub fn clip_shards(worker: &Path, folder: &Folder, shards: &[Shard], run: &Run) -> Result<()> {
    let mut waiting: Vec<(usize, &Shard)> =
        shards.iter().enumerate().filter(|(_, shard)| !folder.result(&shard.name).exists()).collect();
    if waiting.len() < shards.len() {
        run.report.note(format!("{} of {} shards were already done", shards.len() - waiting.len(), shards.len()));
    }
    // The heaviest goes first, from the end.
    waiting.sort_by_key(|&(number, shard)| (shard.weight, std::cmp::Reverse(number)));
    let advance = run.stage("clip", Some(waiting.iter().map(|(_, shard)| shard.jobs).sum()));
    let (mut running, mut idle, (sender, events)) = (HashMap::new(), run.threads, channel());
    while !waiting.is_empty() || !running.is_empty() {
        let threads_for = |shard: &Shard| (shard.weight.div_ceil(WEIGHT_PER_THREAD) as usize).clamp(1, run.threads);
        while let Some(next) = waiting.pop_if(|next| threads_for(next.1) <= idle) {
            idle -= threads_for(next.1);
            running.insert(next.0, start(worker, folder, next, threads_for(next.1), run, sender.clone())?);
        }
        let (number, said) = match events.recv().or_fail()? {
            Event::Ended(number, said) => (number, said),
            Event::Advanced(jobs) => {
                advance(jobs);
                continue;
            }
        };
        let (shard, Some(child)) = (&shards[number], running.remove(&number)) else { continue };
        let status = child.wait().or_fail()?;
        if !status.success() {
            return Err(failure(shard, &format!("{status}{}{said}", if said.is_empty() { "" } else { ":" })));
        }
        if !folder.result(&shard.name).exists() {
            return Err(failure(shard, "it left no result"));
        }
        idle += threads_for(shard);
    }
    Ok(())
}
