//! The temporary folders and child processes that must not outlive a run.

use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use crate::summary::locked;

pub(crate) struct Registry {
    folders: Vec<PathBuf>,
    children: Vec<Weak<Mutex<Child>>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { folders: Vec::new(), children: Vec::new() });

/// Stops every worker, removes every temporary folder and ends the process with `code`.
///
/// Call it from the thread that handles Ctrl-C. An output being put in place is finished first.
pub fn exit_cleanly(code: i32) -> ! {
    let registry = locked(&REGISTRY);
    registry.children.iter().filter_map(Weak::upgrade).for_each(|child| stop(&child));
    for folder in &registry.folders {
        // Other threads may still be adding files.
        let _removed = (0..5).any(|_| std::fs::remove_dir_all(folder).is_ok());
    }
    crate::io::exit_at_once(code)
}

/// Holds off [`exit_cleanly`] while the guard lives.
pub(crate) fn uninterrupted() -> MutexGuard<'static, Registry> {
    locked(&REGISTRY)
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
        let mut registry = uninterrupted();
        let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
        registry.folders.push(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        let mut registry = uninterrupted();
        let _ = std::fs::remove_dir_all(self.path());
        registry.folders.retain(|folder| folder != self.path());
    }
}

/// A child process that is killed and reaped when dropped, or on interruption.
pub(crate) struct OwnedChild(Arc<Mutex<Child>>);

impl OwnedChild {
    pub fn spawn(command: &mut std::process::Command) -> std::io::Result<Self> {
        let mut registry = uninterrupted();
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
