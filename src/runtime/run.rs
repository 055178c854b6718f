//! The resources of one run, and its report.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::cores::Cores;
use super::thread_pool::ThreadPool;
use super::{Cancel, Invalid, Lazy, Progress, Report, Settings, SpillStore};
use crate::error::{Context, Error, Result, guarded};
use crate::flag::{BATCH_ROWS, MEMORY, THREADS, TMP_DIR};

const MIB: usize = 1 << 20;
const MAX_THREADS: usize = 1024;

/// What a library needs set on each thread that works for a run.
pub trait ThreadSetup: Send + Sync {
    /// Calls `work` once, and then leaves the thread as it was.
    fn around(&self, work: &mut dyn FnMut());
}

#[derive(Clone)]
pub struct Run {
    pub threads: usize,
    pub memory: usize,
    pub batch_rows: usize,
    pub tmp_dir: PathBuf,
    /// For the layers that are read more than once. It has a third of the memory.
    pub spill_store: SpillStore,
    pub invalid: Invalid,
    pub report: Report,
    pub cancel: Cancel,
    pub(super) cores: Cores,
    thread_pool: ThreadPool,
    setup: Arc<dyn ThreadSetup>,
    pool: Arc<Lazy<Result<rayon::ThreadPool>>>,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Run {
    pub fn new(settings: &Settings, setup: Arc<dyn ThreadSetup>) -> Result<Self> {
        let threads = settings.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        if !(1..=MAX_THREADS).contains(&threads) || settings.batch_rows == Some(0) {
            return Err(Error::Usage(format!(
                "{THREADS} must be from 1 to {MAX_THREADS}, and {BATCH_ROWS} at least 1"
            )));
        }
        let memory = settings.memory.map_or((512 * MIB).max(128 * MIB * threads), |bytes| bytes as usize);
        if memory < 1_000_000 {
            return Err(Error::Usage(format!(
                "{MEMORY} is {memory} bytes, and the least is 1M; give a unit, as in 512M"
            )));
        }
        if let Some(folder) = &settings.tmp_dir {
            std::fs::create_dir_all(folder).writing(format!("the {TMP_DIR} {}", folder.display()))?;
        }
        let tmp_dir = settings.tmp_dir.clone().unwrap_or_else(std::env::temp_dir);
        Ok(Self {
            threads,
            memory,
            batch_rows: settings.batch_rows.unwrap_or(8192),
            spill_store: SpillStore::new(memory / 3, tmp_dir.clone()),
            tmp_dir,
            invalid: settings.invalid,
            report: Report::default(),
            cancel: settings.cancel.clone(),
            // A core idles while one thread hands over to the next. Unless the user has set a limit, a spare permit fills that.
            cores: Cores::new(threads + usize::from(settings.threads.is_none())),
            thread_pool: ThreadPool::default(),
            setup,
            pool: Arc::default(),
            progress: settings.progress.clone(),
        })
    }

    #[cfg(test)]
    pub fn for_tests(threads: usize) -> Self {
        struct Plain;
        impl ThreadSetup for Plain {
            fn around(&self, work: &mut dyn FnMut()) {
                work();
            }
        }
        Self::new(&Settings { threads: Some(threads), ..Settings::default() }, Arc::new(Plain)).unwrap()
    }

    /// A thread's share of memory in one stage. About eight such shares are in flight for each thread.
    pub fn share_bytes(&self) -> usize {
        (self.memory / self.threads / 16).min(8 * MIB)
    }

    /// Does `work` here, with the thread set up for this run.
    pub fn on_this_thread<T>(&self, work: impl FnOnce() -> T) -> T {
        set_up(&*self.setup, &self.cancel, work)
    }

    /// Starts `job` on another of the run's threads.
    pub(super) fn start(&self, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let (setup, cancel) = (self.setup.clone(), self.cancel.clone());
        self.thread_pool.start(move || set_up(&*setup, &cancel, job))
    }

    /// Does two things that mostly wait for others, at once.
    pub fn side_by_side<A, B: Send>(&self, here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
        std::thread::scope(|scope| {
            let other = scope.spawn(|| self.on_this_thread(beside));
            (here(), other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// Does `work` in the run's own pool, where rayon's parallel iterators use no more than its threads.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let build = || {
            let spawn = |thread: rayon::ThreadBuilder| self.start(|| thread.run());
            rayon::ThreadPoolBuilder::new().num_threads(self.threads).spawn_handler(spawn).build().or_fail()
        };
        let pool = self.pool.get(build).as_ref().map_err(Error::clone)?;
        guarded(|| pool.install(work))
    }

    /// `work` on each of `items` in parallel. The results, and the first error, are in the order of the items.
    pub fn map_all<I: IntoParallelIterator + Send, U: Send>(
        &self,
        items: I,
        work: impl Fn(I::Item) -> Result<U> + Send + Sync,
    ) -> Result<Vec<U>> {
        let unless_cancelled = |item| self.cancel.check().and_then(|()| work(item));
        self.in_pool(|| items.into_par_iter().map(unless_cancelled).collect::<Vec<_>>().into_iter().collect())
    }

    /// Starts a stage, and returns a function that counts features done in it.
    pub fn stage(&self, stage: &'static str, total: Option<u64>) -> impl Fn(u64) + Send + Sync + use<> {
        let progress = self.progress.clone();
        let done = AtomicU64::new(0);
        let tell = move |done| {
            if let Some(listener) = &progress {
                listener(Progress { stage, done, total });
            }
        };
        // Listeners know a stage's start by its count of zero, so that is told once.
        tell(0);
        move |count| {
            if count > 0 {
                tell(done.fetch_add(count, Ordering::Relaxed) + count);
            }
        }
    }
}

fn set_up<T>(setup: &dyn ThreadSetup, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
    let mut work = Some(work);
    let mut result = None;
    let _heeded = cancel.heed();
    setup.around(&mut || result = work.take().map(|work| work()));
    result.expect("a thread setup calls its work")
}
