//! The steps on the file system by which an output appears whole, and stays after a power cut.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::system;

const WRITE_BEHIND_INTERVAL: Duration = Duration::from_millis(15);

/// Some drivers ignore a failed last write. A file that was cut short so has no room for one more byte.
pub fn check_room(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| check_room(&entry?.path()));
    }
    let mut file = fs::File::options().append(true).open(path)?;
    let length = file.metadata()?.len();
    std::io::Write::write_all(&mut file, &[0]).and_then(|()| file.set_len(length))
}

/// Syncs a file, or a folder with all that is in it.
pub fn sync_all_of(path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        return system::sync_file(path);
    }
    for entry in fs::read_dir(path)? {
        sync_all_of(&entry?.path())?;
    }
    sync_names_in(path);
    Ok(())
}

/// Some file systems cannot sync a folder, and its files are safe all the same.
pub fn sync_names_in(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Sends a file to the disk while it is being written, so that the last sync has little left to do.
pub struct WriteBehind {
    stop: Sender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl WriteBehind {
    pub fn start(path: PathBuf) -> io::Result<Self> {
        let (stop, stopped) = channel();
        let follow = move || {
            while stopped.recv_timeout(WRITE_BEHIND_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Ok(file) = File::open(&path)
                    && path.is_file()
                {
                    file.sync_data()?;
                }
            }
            Ok(())
        };
        Ok(Self { stop, thread: std::thread::Builder::new().spawn(follow)? })
    }

    /// The system tells of a failed write only once, so it may be heard of here alone.
    pub fn finish(self) -> io::Result<()> {
        drop(self.stop);
        self.thread.join().unwrap_or(Ok(()))
    }
}

/// Puts a folder in the place of another, which ends up at or beside `from`. Where the file system can, it is one step.
pub fn replace_folder(from: &Path, to: &Path) -> io::Result<()> {
    if system::exchange(from, to)? {
        return Ok(());
    }
    let aside = from.with_added_extension("replaced");
    system::rename(to, &aside)?;
    system::rename(from, to).inspect_err(|_| drop(system::rename(&aside, to)))
}
