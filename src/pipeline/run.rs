//! The resources of one run, and its report.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::ordered::{Cores, ordered};
use crate::error::{Context, Error, Result, Stream};
use crate::io::input::{Batch, Input, ReadPlan};
use crate::options::{Invalid, Part, Progress, Settings};
use crate::summary::Report;

const MIB: usize = 1 << 20;
const MAX_THREADS: usize = 1024;

#[derive(Clone)]
pub struct Run {
    pub threads: usize,
    pub memory: usize,
    pub batch_rows: usize,
    pub tmp_dir: PathBuf,
    pub invalid: Invalid,
    pub report: Report,
    pub(super) cores: Cores,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Run {
    pub fn new(settings: &Settings) -> Result<Self> {
        let threads = settings.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        if !(1..=MAX_THREADS).contains(&threads) || settings.batch_rows == Some(0) {
            return Err(Error::Usage(format!(
                "--threads must be from 1 to {MAX_THREADS}, and --batch-rows at least 1"
            )));
        }
        let memory = settings.memory.map_or((512 * MIB).max(128 * MIB * threads), |bytes| bytes as usize);
        if memory < 1_000_000 {
            return Err(Error::Usage(format!(
                "--memory is {memory} bytes, and the least is 1M; give a unit, as in 512M"
            )));
        }
        for (key, value) in &settings.config {
            gdal::config::set_config_option(key, value)
                .map_err(|cause| Error::Usage(format!("--config {key}: {cause}")))?;
        }
        crate::io::start_gdal();
        if let Some(folder) = &settings.tmp_dir {
            std::fs::create_dir_all(folder).writing(format!("the --tmp-dir {}", folder.display()))?;
        }
        Ok(Self {
            threads,
            memory,
            batch_rows: settings.batch_rows.unwrap_or(8192),
            tmp_dir: settings.tmp_dir.clone().unwrap_or_else(std::env::temp_dir),
            invalid: settings.invalid,
            report: Report::default(),
            cores: Cores::new(threads),
            progress: settings.progress.clone(),
        })
    }

    /// A thread's share of memory in one stage. About eight such shares are in flight for each thread.
    pub fn share_bytes(&self) -> usize {
        (self.memory / self.threads / 16).min(8 * MIB)
    }

    /// The layer's batches, in order. They are small, so that even a small layer keeps every core busy.
    pub fn read(&self, input: &Input, part: Option<Part>) -> Result<Stream<Batch>> {
        let batch_bytes = (self.share_bytes() / 8).clamp(1, MIB / 4);
        let scans = input.scans(ReadPlan { batch_rows: self.batch_rows, batch_bytes, part })?;
        // Scans run side by side only as far as each can get ahead.
        let ahead = if scans.len() > 1 { self.share_bytes() / batch_bytes } else { 2 };
        Ok(ordered(self, ahead, scans.into_iter().map(Ok), |scan, emit| scan(emit)))
    }

    /// Starts a stage, and returns a function that counts features done in it.
    pub fn stage(&self, stage: &'static str, total: Option<u64>) -> impl Fn(u64) + Send + Sync + use<> {
        let (progress, done) = (self.progress.clone(), AtomicU64::new(0));
        let tell = move |done| progress.iter().for_each(|report| report(Progress { stage, done, total }));
        // Listeners know a stage's start by its count of zero, so that is told once.
        tell(0);
        move |count| {
            if count > 0 {
                tell(done.fetch_add(count, Ordering::Relaxed) + count);
            }
        }
    }
}
