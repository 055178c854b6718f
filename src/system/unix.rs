//! Linux and macOS.

use std::fs::{self, File};
use std::io;
pub use std::os::unix::fs::FileExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Access, CWD, RenameFlags};
use rustix::io::Errno;

/// Whether two names that differ only in letter case are taken to be one file's.
pub const IGNORES_CASE: bool = false;

/// Whether a file can be synced while a library writes it.
pub const SYNCS_OPEN_FILES: bool = true;

/// The same path, with `/` between its steps.
pub fn with_slashes(path: &str) -> String {
    path.into()
}

/// A path without the drive that it starts with, so that a colon in the rest has another meaning.
#[cfg(feature = "cli")]
pub fn without_drive(path: &str) -> &str {
    path
}

/// The absolute path, in a form that GDAL and SQLite can open however long it is.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(path)
}

/// The [`absolute`] path of something that exists, with links resolved.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// Whether a file can be given this name. The caller has left out separators.
pub fn is_file_name(_name: &str) -> bool {
    true
}

/// A number that changes when another file takes the place of this one.
pub fn file_identity(path: &Path) -> io::Result<u64> {
    Ok(path.metadata()?.ino())
}

/// Whether we may write to a file, or make files in a folder.
pub fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, Access::WRITE_OK).is_ok()
}

/// Fails if a file is there that can be neither replaced nor removed at present.
pub fn check_replaceable(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn sync_file(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Gives `new` the mode of `old`, and its owner and group as far as we may.
pub fn inherit_access(new: &Path, old: &Path) -> io::Result<()> {
    let Ok(old) = fs::metadata(old) else { return Ok(()) };
    let chown = |owner| std::os::unix::fs::chown(new, owner, Some(old.gid()));
    let _ = chown(Some(old.uid())).or_else(|_| chown(None));
    if fs::metadata(new)?.mode() == old.mode() { Ok(()) } else { fs::set_permissions(new, old.permissions()) }
}

fn is_unsupported(error: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&error)
}

/// Renames, in place of any file at `to`.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Renames, unless `to` exists; returns whether it did.
pub fn rename_if_free(from: &Path, to: &Path) -> io::Result<bool> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Ok(()) => Ok(true),
        Err(Errno::EXIST) => Ok(false),
        Err(error) if !is_unsupported(error) => Err(error.into()),
        Err(_) => match fs::hard_link(from, to) {
            Ok(()) => Ok(true),
            Err(_) if to.exists() => Ok(false),
            Err(_) => fs::rename(from, to).map(|()| true),
        },
    }
}

/// Swaps two folders in one step, if the file system can; returns whether it did.
pub fn exchange(one: &Path, other: &Path) -> io::Result<bool> {
    match rustix::fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE) {
        Ok(()) => Ok(true),
        Err(error) if is_unsupported(error) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Waits until no other run has the lock of a folder, and holds it until the result is dropped.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    let _not_on_every_file_system = folder.lock();
    Ok(folder)
}

/// Does `work`, and also returns what it left in the `errno` of GDAL's C library.
pub fn with_errno<T>(work: impl FnOnce() -> T) -> (T, io::Error) {
    errno::set_errno(errno::Errno(0));
    (work(), io::Error::last_os_error())
}

/// Keeps a terminal's Ctrl-C from reaching a child before its parent, where it would look like a failure.
pub fn detach_from_terminal(command: &mut Command) {
    command.process_group(0);
}

/// Whether a write failed because its reader has left.
pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Waits until the other end of standard input, which is a pipe, has been closed.
pub fn wait_for_end_of_input() {
    let _ended = io::copy(&mut io::stdin(), &mut io::sink());
}

/// Fails any read that waits on standard input, if its run must end before its files can be removed.
pub fn abort_input() {}

/// Ends the process without running destructors, which would unload GDAL under threads that still use it.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// The most bytes of memory that this process has held, where the system tells it.
#[cfg(feature = "cli")]
pub fn peak_memory() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? * 1024)
}

/// Calls `stop` on another thread when the user or the system asks the process to end.
#[cfg(feature = "cli")]
pub fn on_interrupt(stop: fn() -> !) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills in the current one.
    let is_under_nohup = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    };
    // SIGXFSZ is caught only so that a file-size limit fails the write, with a message, and does not kill us.
    let caught = [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain((!is_under_nohup).then_some(SIGHUP));
    let mut signals = signal_hook::iterator::Signals::new(caught)?;
    let watch = move || {
        if signals.forever().any(|signal| signal != SIGXFSZ) {
            stop();
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}
