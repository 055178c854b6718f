//! The `clip` stage: a fresh child process for each unfinished shard, until all are done or the first fails.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::ChildStderr;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use super::folder::Shard;
use super::{Launcher, WorkFolder, WorkerJob};
use crate::error::{Context, Error, Result, listed};
use crate::flag::ISOLATE;
use crate::runtime::Run;
use crate::runtime::cleanup::OwnedChild;

/// A shard gets a thread for each this much of its weight.
const WEIGHT_PER_THREAD: u64 = 50_000;

/// How long a cancelled run may wait before it stops its workers.
const CANCEL_INTERVAL: Duration = Duration::from_millis(50);

enum Event {
    /// This many more jobs are done.
    Advanced(u64),
    /// The shard's worker has closed its output, after saying this.
    Ended(usize, String),
}

fn failure(shard: &Shard, cause: &str) -> Error {
    let fids = listed(shard.overlays.iter().map(|overlay| overlay.1));
    let hint = if shard.overlays.len() > 1 { &format!("; {ISOLATE} gives each FID a process of its own") } else { "" };
    Error::Failed(format!("the worker for overlay FID {fids} failed, so nothing is written: {cause}{hint}"))
}

/// Dropping it, for any reason, stops the workers that still run.
pub struct Schedule<'a> {
    launcher: &'a Launcher,
    folder: &'a WorkFolder,
    run: &'a Run,
    shards: Vec<Shard>,
    /// Shards by their number. The heaviest goes first, from the end.
    waiting: Vec<usize>,
    running: HashMap<usize, OwnedChild>,
    idle_threads: usize,
    announce: Sender<Event>,
    events: Receiver<Event>,
}

impl<'a> Schedule<'a> {
    /// Starts the first workers. They load their libraries and then wait, so the shards need not be written yet.
    pub fn new(launcher: &'a Launcher, folder: &'a WorkFolder, shards: &[Shard], run: &'a Run) -> Result<Self> {
        let mut waiting: Vec<usize> =
            (0..shards.len()).filter(|&number| !folder.result(&shards[number].name).exists()).collect();
        if waiting.len() < shards.len() {
            run.report.note(format!("{} of {} shards were already done", shards.len() - waiting.len(), shards.len()));
        }
        waiting.sort_by_key(|&number| (shards[number].weight, std::cmp::Reverse(number)));
        let (announce, events) = channel();
        let mut this = Self {
            launcher,
            folder,
            run,
            shards: shards.to_vec(),
            waiting,
            running: HashMap::new(),
            idle_threads: run.threads,
            announce,
            events,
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
        let shard = &self.shards[number];
        let threads = self.threads_for(number);
        let memory = (self.run.memory / self.run.threads * threads).max(1 << 20) as u64;
        let job = WorkerJob { threads, memory, folder: self.folder.path.clone().into(), shard: shard.name.clone() };
        let child = self
            .launcher
            .start(&job)
            .map_err(|cause| failure(shard, &format!("cannot start {}: {cause}", self.launcher.program.display())))?;
        let output = child.process().stderr.take();
        let events = self.announce.clone();
        if let Some(output) = output {
            std::thread::Builder::new().spawn(move || listen(number, output, &events)).or_fail()?;
        }
        Ok(child)
    }

    /// Tells the workers to go on. One that has already ended is heard of through its output.
    fn release(&self) {
        for child in self.running.values() {
            if let Some(pipe) = &mut child.process().stdin {
                drop(pipe.write_all(b"\n"));
            }
        }
    }

    pub fn finish(mut self) -> Result<()> {
        let jobs = self.waiting.iter().chain(self.running.keys()).map(|&number| self.shards[number].jobs).sum();
        let advance = self.run.stage("clip", Some(jobs));
        self.release();
        while !self.running.is_empty() {
            self.run.cancel.check()?;
            let Ok(event) = self.events.recv_timeout(CANCEL_INTERVAL) else { continue };
            match event {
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
        let shard = &self.shards[number];
        let Some(child) = self.running.remove(&number) else { return Ok(()) };
        match child.wait().or_fail()? {
            status if !status.success() => {
                Err(failure(shard, &format!("{status}{}{said}", if said.is_empty() { "" } else { ":" })))
            }
            _ if !self.folder.result(&shard.name).exists() => Err(failure(shard, "it left no result")),
            _ => Ok(()),
        }
    }
}

/// Passes on the counts of jobs that a worker prints, and at its end all else that it said.
/// A send fails only when the run is over.
fn listen(number: usize, output: ChildStderr, events: &Sender<Event>) {
    let mut done = 0;
    let mut said = String::new();
    for line in BufReader::new(output).split(b'\n').map_while(std::result::Result::ok) {
        match str::from_utf8(&line).ok().and_then(|count| count.parse::<u64>().ok()) {
            Some(now) => {
                let _ = events.send(Event::Advanced(now.saturating_sub(done)));
                done = done.max(now);
            }
            None if said.len() < 2000 => said += &format!(" {}", String::from_utf8_lossy(&line)),
            None => {}
        }
    }
    drop(events.send(Event::Ended(number, said)));
}
