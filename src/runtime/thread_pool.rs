//! The threads of one run. One is started only when a job finds none idle, and each goes on to later jobs.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use super::locked;

type Job = Box<dyn FnOnce() + Send>;

/// Its threads end once it is dropped.
#[derive(Clone, Default)]
pub struct ThreadPool {
    idle: Arc<Mutex<Vec<Sender<Job>>>>,
}

impl ThreadPool {
    /// Starts a job at once, as it may be one that others wait for.
    pub fn start(&self, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let mut job: Job = Box::new(job);
        let waiting = locked(&self.idle).pop();
        if let Some(thread) = waiting {
            return thread.send(job).map_err(|_| std::io::Error::other("an idle thread has ended"));
        }
        let idle = Arc::downgrade(&self.idle);
        let serve = move || -> Option<()> {
            loop {
                job();
                let (offer, next) = channel();
                locked(&*idle.upgrade()?).push(offer);
                job = next.recv().ok()?;
            }
        };
        std::thread::Builder::new().spawn(serve).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_one_after_another_share_a_thread() {
        let thread_pool = ThreadPool::default();
        let (tell, told) = channel();
        for _ in 0..3 {
            let tell = tell.clone();
            thread_pool.start(move || tell.send(std::thread::current().id()).unwrap()).unwrap();
            while locked(&thread_pool.idle).is_empty() {
                std::thread::yield_now();
            }
        }
        let threads: Vec<_> = told.try_iter().collect();
        assert_eq!(threads, [threads[0]; 3]);
    }
}
