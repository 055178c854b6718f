//! The temporary folders and child processes that must not outlive a run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use super::locked;
use crate::system;

/// How long an exit waits for its folders to go. Windows gives a program five seconds once its console is closed.
const PATIENCE: Duration = Duration::from_secs(4);

struct Registry {
    folders: BTreeSet<PathBuf>,
    /// Those that go only if they are empty.
    new_folders: BTreeSet<PathBuf>,
    children: Vec<Weak<Mutex<Child>>>,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { folders: BTreeSet::new(), new_folders: BTreeSet::new(), children: Vec::new() });

static HOLDS: Mutex<usize> = Mutex::new(0);
static HOLD_ENDED: Condvar = Condvar::new();
static EXITING: AtomicBool = AtomicBool::new(false);
static HAS_PUBLISHED: AtomicBool = AtomicBool::new(false);

/// Stops every worker, removes every temporary folder and ends the process with `code`.
///
/// Call it from the thread that handles Ctrl-C. An output being put in place is first finished, or
/// rolled back.
pub fn exit_cleanly(code: i32) -> ! {
    let _no_more_holds = begin_exit();
    let start = Instant::now();
    loop {
        let registry = locked(&REGISTRY);
        for child in registry.children.iter().filter_map(Weak::upgrade) {
            stop(&child);
        }
        let left = registry.folders.iter().filter(|folder| !remove(folder)).count();
        if left == 0 || start.elapsed() > PATIENCE {
            registry.new_folders.iter().rev().for_each(|folder| drop(std::fs::remove_dir(folder)));
            system::exit_at_once(code)
        }
        // Other threads may still add files, or hold them open, which on Windows keeps them. They have been cancelled.
        drop(registry);
        system::abort_input();
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Cancels every run, and waits until none holds off the exit. None can while the result lives.
fn begin_exit() -> impl Sized {
    EXITING.store(true, Ordering::Relaxed);
    HOLD_ENDED.wait_while(locked(&HOLDS), |holds| *holds > 0)
}

/// Cancels every run, and returns whether this process had put an output in place by then.
#[cfg(feature = "cli")]
pub fn stop_publishing() -> bool {
    let _no_more_holds = begin_exit();
    HAS_PUBLISHED.load(Ordering::Relaxed)
}

/// Returns whether the folder is gone.
fn remove(folder: &Path) -> bool {
    std::fs::remove_dir_all(folder).is_ok() || !folder.exists()
}

pub(super) fn is_exiting() -> bool {
    EXITING.load(Ordering::Relaxed)
}

/// Holds off [`exit_cleanly`] while it lives. Work under it must be short, or stop when its run is cancelled.
pub(crate) struct ExitHold(());

impl ExitHold {
    pub fn new() -> Self {
        *locked(&HOLDS) += 1;
        Self(())
    }

    /// Ends a hold under which outputs were put in place.
    pub fn end_as_published(self) {
        HAS_PUBLISHED.store(true, Ordering::Relaxed);
    }
}

impl Drop for ExitHold {
    fn drop(&mut self) {
        *locked(&HOLDS) -= 1;
        HOLD_ENDED.notify_all();
    }
}

fn stop(child: &Mutex<Child>) {
    let mut child = locked(child);
    // Either fails only if the child is already gone.
    let _ = child.kill();
    let _ = child.wait();
}

/// A folder that is removed when dropped, or on interruption.
pub(crate) struct TemporaryFolder(tempfile::TempDir);

impl TemporaryFolder {
    pub fn new(parent: &Path, prefix: &str) -> std::io::Result<Self> {
        let mut registry = locked(&REGISTRY);
        let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
        registry.folders.insert(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        let mut registry = locked(&REGISTRY);
        if remove(self.path()) {
            registry.folders.remove(self.path());
        }
    }
}

/// The folders that were made for an output. They go again, when dropped or on interruption, if nothing has come into them.
pub(crate) struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    pub fn above(file: &Path) -> std::io::Result<Self> {
        let missing = file.ancestors().skip(1).take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let this = Self(missing.map(Path::to_owned).collect());
        locked(&REGISTRY).new_folders.extend(this.0.iter().cloned());
        this.0.first().map_or(Ok(()), std::fs::create_dir_all).map(|()| this)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        for folder in &self.0 {
            let _stays_if_used = std::fs::remove_dir(folder);
            locked(&REGISTRY).new_folders.remove(folder);
        }
    }
}

/// A child process that is killed and reaped when dropped, or on interruption.
pub(crate) struct OwnedChild(Arc<Mutex<Child>>);

impl OwnedChild {
    pub fn spawn(command: &mut std::process::Command) -> std::io::Result<Self> {
        let mut registry = locked(&REGISTRY);
        let child = Arc::new(Mutex::new(command.spawn()?));
        registry.children.retain(|child| child.strong_count() > 0);
        registry.children.push(Arc::downgrade(&child));
        Ok(Self(child))
    }

    /// Waits for a child that is ending. Its standard input stays open until then: closing it tells it to stop.
    pub fn wait(&self) -> std::io::Result<std::process::ExitStatus> {
        let mut child = self.process();
        let _open = child.stdin.take();
        child.wait()
    }

    pub fn process(&self) -> MutexGuard<'_, Child> {
        locked(&self.0)
    }
}

impl Drop for OwnedChild {
    fn drop(&mut self) {
        stop(&self.0);
    }
}
