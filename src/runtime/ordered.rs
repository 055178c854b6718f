//! The ordered, bounded, parallel map.
//!
//! Each item gets a channel of its own for its results, and the reader drains those channels in the order of the
//! items. So one item may give any number of results, and only a fixed number wait at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender, TrySendError, channel, sync_channel};
use std::sync::{Arc, Mutex};

use super::{Run, locked};
use crate::error::{Context, Error, Result, Stream, guarded};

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
    start_lazily(run.clone(), ahead, Box::new(items), Box::new(work))
}

/// Apart from [`ordered`], so that it is not compiled again for each closure.
fn start_lazily<T: 'static, U: Send + 'static>(
    run: Run,
    ahead: usize,
    items: Stream<T>,
    work: Work<T, U>,
) -> Stream<U> {
    let start = move || -> Stream<U> {
        // Deep queues are for few long items; many short ones need slack to even out their costs.
        let (announce, turns) = sync_channel(if ahead > 2 { run.threads - 1 } else { 2 * run.threads });
        let (alive, ended) = channel();
        let (feed, vacancies) = (Mutex::new(Some((items, announce))), run.threads.into());
        match Arc::new(Stage { feed, work, run, ahead, vacancies, _alive: alive }).add_worker().or_fail() {
            Ok(()) => Box::new(Results { turns, current: None, ended }),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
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

type Work<T, U> = Box<dyn Fn(T, Emit<U>) -> Result<()> + Send + Sync>;

struct Stage<T, U> {
    /// `None` once the items have ended or failed, or the reader has left.
    feed: Mutex<Option<Feed<T, U>>>,
    work: Work<T, U>,
    run: Run,
    ahead: usize,
    /// How many more workers it may have.
    vacancies: AtomicUsize,
    /// Dropped last, when the last worker has ended.
    _alive: Sender<()>,
}

impl<T: 'static, U: Send + 'static> Stage<T, U> {
    fn add_worker(self: &Arc<Self>) -> std::io::Result<()> {
        if self.vacancies.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_err() {
            return Ok(());
        }
        let stage = self.clone();
        self.run.start(move || while stage.work_on_next().is_some() {})
    }

    fn next_item(&self) -> Option<(Result<T>, SyncSender<Result<U>>)> {
        let mut feed = locked(&self.feed);
        let (mut items, announce) = feed.take()?;
        let item = guarded(|| self.run.cancel.check().and_then(|()| items.next().transpose())).transpose()?;
        let (results, turn) = sync_channel(self.ahead);
        announce.send(turn).ok()?;
        *feed = item.is_ok().then_some((items, announce));
        Some((item, results))
    }

    fn work_on_next(self: &Arc<Self>) -> Option<()> {
        let (item, results) = self.next_item()?;
        // If the system has no more threads to give, those that there are do the work.
        drop(self.add_worker());
        let send = |result: U| match results.try_send(Ok(result)) {
            Err(TrySendError::Full(result)) => {
                self.run.cores.free();
                let sent = results.send(result);
                self.run.cores.take();
                sent.map_err(|_| Error::Closed)
            }
            sent => sent.map_err(|_| Error::Closed),
        };
        let mut emit = |result: U| self.run.cancel.check().and_then(|()| send(result));
        self.run.cores.take();
        let outcome = guarded(|| (self.work)(item?, &mut emit));
        self.run.cores.free();
        outcome.map_err(|error| results.send(Err(error))).ok()
    }
}

struct Results<U> {
    turns: Receiver<Turn<U>>,
    current: Option<Turn<U>>,
    ended: Receiver<()>,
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
        self.ended.iter().for_each(drop);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_keep_the_order_of_items_however_long_each_takes() {
        let results = ordered(&Run::for_tests(4), 2, (0..40_u64).map(Ok), |item, emit| {
            std::thread::sleep(Duration::from_micros(item * 7 % 5 * 300));
            (0..item % 4).try_for_each(|step| emit((item, step)))
        });
        let wanted: Vec<_> = (0..40).flat_map(|item| (0..item % 4).map(move |step| (item, step))).collect();
        assert_eq!(results.collect::<Result<Vec<_>>>().unwrap(), wanted);
    }

    #[test]
    fn the_first_failure_ends_an_endless_stream_and_a_panic_is_one() {
        let results = map(&Run::for_tests(3), (0..).map(Ok), |item: u32| {
            assert!(item < 2, "item {item}");
            Ok(item)
        });
        let said: Vec<_> =
            results.map(|result| result.map_or_else(|error| error.to_string(), |item| item.to_string())).collect();
        assert_eq!(said, ["0", "1", "internal error: item 2"]);
    }

    #[test]
    fn cancelling_ends_an_endless_stream() {
        let run = Run::for_tests(2);
        let mut results = map(&run, (0_u64..).map(Ok), Ok);
        assert_eq!(results.next().unwrap().unwrap(), 0);
        run.cancel.cancel();
        assert!(matches!(results.last(), Some(Err(Error::Cancelled))));
    }
}
