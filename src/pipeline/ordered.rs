//! The ordered, bounded, parallel map.
//!
//! Each item gets a channel of its own for its results, and the reader drains those channels in the order of the
//! items. So one item may give any number of results, and only a fixed number wait at a time.

use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;

use super::Run;
use crate::error::{Context, Error, Result, Stream, catch_panic};
use crate::summary::locked;

/// The right to keep a core busy. All stages of a run share these, and none holds one while it waits.
#[derive(Clone)]
pub struct Cores(Arc<(Mutex<usize>, Condvar)>);

impl Cores {
    pub fn new(count: usize) -> Self {
        Self(Arc::new((Mutex::new(count), Condvar::new())))
    }

    fn take(&self) {
        let (idle, freed) = &*self.0;
        *freed.wait_while(locked(idle), |idle| *idle == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
    }

    fn free(&self) {
        let (idle, freed) = &*self.0;
        *locked(idle) += 1;
        freed.notify_one();
    }
}

/// Passes a result on. It fails once nobody reads any more.
pub type Emit<'a, U> = &'a mut dyn FnMut(U) -> Result<()>;

/// The results of `work` on each of `items`, in order. Nothing starts until the first is asked for.
/// An item can get `ahead` by that many results before it waits for the reader.
pub fn ordered<T: 'static, U: Send + 'static>(
    run: &Run,
    ahead: usize,
    items: impl Iterator<Item = Result<T>> + Send + 'static,
    work: impl Fn(T, Emit<U>) -> Result<()> + Send + Sync + 'static,
) -> Stream<U> {
    let (threads, cores) = (run.threads, run.cores.clone());
    let start = move || {
        // Deep queues are for few long items; many short ones need slack to even out their costs.
        let (announce, turns) = sync_channel(if ahead > 2 { threads - 1 } else { 2 * threads });
        let shared = Arc::new(Stage { feed: Mutex::new(Some((Box::new(items), announce))), work, cores, ahead });
        let spawn = |_| {
            let stage = shared.clone();
            std::thread::Builder::new().spawn(move || while stage.work_on_next().is_some() {})
        };
        let mut results = Results { turns, current: None, threads: Vec::new() };
        match (0..threads).map(spawn).collect::<std::io::Result<_>>().or_fail() {
            Ok(threads) => results.threads = threads,
            Err(error) => return Box::new(std::iter::once(Err(error))) as Stream<U>,
        }
        Box::new(results)
    };
    Box::new(std::iter::once_with(start).flatten())
}

/// [`ordered`], with one result for each item.
pub fn map<T: 'static, U: Send + 'static>(
    run: &Run,
    items: impl Iterator<Item = Result<T>> + Send + 'static,
    work: impl Fn(T) -> Result<U> + Send + Sync + 'static,
) -> Stream<U> {
    ordered(run, 1, items, move |item, emit| emit(work(item)?))
}

type Turn<U> = Receiver<Result<U>>;
type Feed<T, U> = (Stream<T>, SyncSender<Turn<U>>);

struct Stage<T, U, W> {
    /// `None` once the items have ended or failed, or the reader has left.
    feed: Mutex<Option<Feed<T, U>>>,
    work: W,
    cores: Cores,
    ahead: usize,
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work).unwrap_or_else(|cause| Err(Error::Failed(format!("internal error: {cause}"))))
}

impl<T, U, W: Fn(T, Emit<U>) -> Result<()>> Stage<T, U, W> {
    fn next_item(&self) -> Option<(Result<T>, SyncSender<Result<U>>)> {
        let mut feed = locked(&self.feed);
        let (mut items, announce) = feed.take()?;
        let item = guarded(|| items.next().transpose()).transpose()?;
        let (results, turn) = sync_channel(self.ahead);
        announce.send(turn).ok()?;
        *feed = item.is_ok().then_some((items, announce));
        Some((item, results))
    }

    fn work_on_next(&self) -> Option<()> {
        let (item, results) = self.next_item()?;
        let mut emit = |result: U| match results.try_send(Ok(result)) {
            Err(TrySendError::Full(result)) => {
                self.cores.free();
                let sent = results.send(result);
                self.cores.take();
                sent.map_err(|_| Error::Closed)
            }
            sent => sent.map_err(|_| Error::Closed),
        };
        self.cores.take();
        let outcome = guarded(|| (self.work)(item?, &mut emit));
        self.cores.free();
        outcome.map_err(|error| results.send(Err(error))).ok()
    }
}

struct Results<U> {
    turns: Receiver<Turn<U>>,
    current: Option<Turn<U>>,
    threads: Vec<JoinHandle<()>>,
}

impl<U> Iterator for Results<U> {
    type Item = Result<U>;

    fn next(&mut self) -> Option<Result<U>> {
        loop {
            match self.current.as_ref().and_then(|turn| turn.recv().ok()) {
                Some(Err(error)) => {
                    self.stop();
                    return Some(Err(error));
                }
                Some(result) => return Some(result),
                None => self.current = Some(self.turns.recv().ok()?),
            }
        }
    }
}

impl<U> Results<U> {
    /// Closes every channel, which ends the threads.
    fn stop(&mut self) {
        self.current = None;
        self.turns = sync_channel(0).1;
    }
}

impl<U> Drop for Results<U> {
    fn drop(&mut self) {
        self.stop();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
