//! The `clip` stage: a fresh child process for each unfinished shard, until all are done or the first fails.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStderr, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};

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

/// Dropping it, for any reason, stops the workers that still run.
pub struct Schedule<'a> {
    worker: &'a Path,
    folder: &'a Folder,
    run: &'a Run,
    shards: Vec<Shard>,
    /// Shards by their number. The heaviest goes first, from the end.
    waiting: Vec<usize>,
    running: HashMap<usize, OwnedChild>,
    idle_threads: usize,
    events: (Sender<Event>, Receiver<Event>),
}

impl<'a> Schedule<'a> {
    /// Starts the first workers. They load their libraries and then wait, so the shards need not be written yet.
    pub fn new(worker: &'a Path, folder: &'a Folder, shards: &[Shard], run: &'a Run) -> Result<Self> {
        let mut waiting: Vec<usize> =
            (0..shards.len()).filter(|&number| !folder.result(&shards[number].name).exists()).collect();
        if waiting.len() < shards.len() {
            run.report.note(format!("{} of {} shards were already done", shards.len() - waiting.len(), shards.len()));
        }
        waiting.sort_by_key(|&number| (shards[number].weight, std::cmp::Reverse(number)));
        let mut this = Self {
            worker,
            folder,
            run,
            shards: shards.to_vec(),
            waiting,
            running: HashMap::new(),
            idle_threads: run.threads,
            events: channel(),
        };
        this.fill_cores().map(|()| this)
    }

    fn threads_for(&self, number: usize) -> usize {
        (self.shards[number].weight.div_ceil(WEIGHT_PER_THREAD) as usize).clamp(1, self.run.threads)
    }

    fn fill_cores(&mut self) -> Result<()> {
        while let Some(number) =
            self.waiting.last().copied().filter(|&next| self.threads_for(next) <= self.idle_threads)
        {
            self.waiting.pop();
            self.idle_threads -= self.threads_for(number);
            self.running.insert(number, self.start(number)?);
        }
        Ok(())
    }

    fn start(&self, number: usize) -> Result<OwnedChild> {
        let (shard, threads, mut command) = (&self.shards[number], self.threads_for(number), Command::new(self.worker));
        let memory = (self.run.memory / self.run.threads * threads).max(1 << 20);
        command.args(["worker", "--progress", "json", "--follow-stdin", "--threads", &threads.to_string()]);
        command.args(["--memory", &memory.to_string(), "--"]).arg(&self.folder.path).arg(&shard.name);
        // Its own process group keeps a terminal's Ctrl-C from reaching it first and looking like a failure.
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let child = OwnedChild::spawn(&mut command)
            .map_err(|cause| failure(shard, &format!("cannot start {}: {cause}", self.worker.display())))?;
        let (output, events) = (child.process().stderr.take(), self.events.0.clone());
        std::thread::Builder::new()
            .spawn(move || output.into_iter().for_each(|output| listen(number, output, &events)))
            .or_fail()?;
        Ok(child)
    }

    /// Tells the workers to go on. One that has already ended is heard of through its output.
    fn release(&self) {
        for child in self.running.values() {
            child.process().stdin.iter_mut().for_each(|pipe| drop(pipe.write_all(b"\n")));
        }
    }

    pub fn finish(mut self) -> Result<()> {
        let jobs = self.waiting.iter().chain(self.running.keys()).map(|&number| self.shards[number].jobs).sum();
        let advance = self.run.stage("clip", Some(jobs));
        self.release();
        while !self.running.is_empty() {
            match self.events.1.recv().or_fail()? {
                Event::Advanced(jobs) => advance(jobs),
                Event::Ended(number, said) => {
                    self.check(number, &said)?;
                    self.idle_threads += self.threads_for(number);
                    self.fill_cores()?;
                    self.release();
                }
            }
        }
        Ok(())
    }

    fn check(&mut self, number: usize, said: &str) -> Result<()> {
        let (shard, Some(child)) = (&self.shards[number], self.running.remove(&number)) else { return Ok(()) };
        match child.wait().or_fail()? {
            status if !status.success() => {
                Err(failure(shard, &format!("{status}{}{said}", if said.is_empty() { "" } else { ":" })))
            }
            _ if !self.folder.result(&shard.name).exists() => Err(failure(shard, "it left no result")),
            _ => Ok(()),
        }
    }
}

/// Passes on a worker's progress, and at its end all else that it said. A send fails only when the run is over.
fn listen(number: usize, output: ChildStderr, events: &Sender<Event>) {
    let (mut done, mut said) = (0, String::new());
    for line in BufReader::new(output).split(b'\n').map_while(std::result::Result::ok) {
        match serde_json::from_slice::<serde_json::Value>(&line).ok().and_then(|progress| progress["done"].as_u64()) {
            Some(now) => drop(events.send(Event::Advanced(now.saturating_sub(std::mem::replace(&mut done, now))))),
            None if said.len() < 2000 => {
                said += &format!(" {}", String::from_utf8_lossy(&line).trim_start_matches("error: "))
            }
            None => {}
        }
    }
    drop(events.send(Event::Ended(number, said)));
}
