//! What all SQLite files share: names within SQL, and how one is read without a trace.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::system;

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// How a database must be opened to be read. Reading one in WAL mode makes two files beside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    /// As a writer that changes nothing, since only a writer removes those files.
    Tidy,
    /// With no locks, since those files could not be made or removed. Nobody has it open, and it must not change.
    Immutable,
}

impl Access {
    /// Closing a file drops the process's locks on it, so ask before any connection is made.
    pub fn to(path: &Path) -> Self {
        let mut head = [0; 19];
        let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
        let is_wal = is_read && head.starts_with(b"SQLite format 3\0") && head[18] == 2;
        let Some(path) = system::real_path(path).ok().filter(|_| is_wal) else { return Self::ReadOnly };
        let mut log = path.clone().into_os_string();
        log.push("-wal");
        if path.ancestors().take(2).all(system::may_write) {
            Self::Tidy
        } else if PathBuf::from(log).metadata().is_ok_and(|log| log.len() > 0) {
            Self::ReadOnly
        } else {
            Self::Immutable
        }
    }
}
