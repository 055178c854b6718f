//! Windows 10 and later. Each item's contract is in `unix.rs`.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileExt as _, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DISK_FULL, ERROR_PIPE_NOT_CONNECTED, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_DELETE_ON_CLOSE, FILE_WRITE_DATA, MOVEFILE_REPLACE_EXISTING,
    MOVEFILE_WRITE_THROUGH, MoveFileExW,
};
use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, DETACHED_PROCESS, GetCurrentProcess, TerminateProcess};
use windows_sys::core::{BOOL, s, w};

pub const IGNORES_CASE: bool = true;

/// Syncing takes the right to write, which would shut out a driver that opens the file meanwhile.
pub const SYNCS_OPEN_FILES: bool = false;

/// Paths of over 260 characters need the prefix `\\?\`. This leaves room for a hidden folder, and a journal's suffix.
const LONG_PATH: usize = 200;

/// Virus scanners and the search index hold a new file open for a moment.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Reading and writing at an offset, as on Unix, except that the file's own position moves too.
pub trait FileExt {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
}

impl FileExt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.seek_read(buffer, offset)
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let length = buffer.len();
        let step = |done: usize| self.seek_read(&mut buffer[done..], offset + done as u64);
        transfer_all(length, step, io::ErrorKind::UnexpectedEof)
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let step = |done: usize| self.seek_write(&bytes[done..], offset + done as u64);
        transfer_all(bytes.len(), step, io::ErrorKind::WriteZero)
    }
}

/// Repeats `step`, which is told how many bytes are done and moves some more, until `length` are.
fn transfer_all(
    length: usize,
    mut step: impl FnMut(usize) -> io::Result<usize>,
    stall: io::ErrorKind,
) -> io::Result<()> {
    let mut done = 0;
    while done < length {
        done += Some(step(done)?).filter(|&count| count > 0).ok_or(stall)?;
    }
    Ok(())
}

fn without_verbatim_prefix(path: &str) -> String {
    match path.strip_prefix(r"\\?\") {
        Some(rest) if rest.starts_with(r"UNC\") => format!(r"\{}", &rest[3..]),
        Some(rest) if without_drive(rest) != rest => rest.into(),
        _ => path.into(),
    }
}

pub fn with_slashes(path: &str) -> String {
    without_verbatim_prefix(path).replace('\\', "/")
}

pub fn without_drive(path: &str) -> &str {
    match path.as_bytes() {
        [letter, b':', ..] if letter.is_ascii_alphabetic() => &path[2..],
        _ => path,
    }
}

/// A short path has no prefix, since messages show it, and some drivers join names to it with `/`.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let Some(plain) = path.to_str().map(without_verbatim_prefix) else { return Ok(path) };
    Ok(PathBuf::from(match plain.strip_prefix(r"\\") {
        _ if plain.len() < LONG_PATH || plain.starts_with(r"\\?\") => plain,
        Some(share) => format!(r"\\?\UNC\{share}"),
        None => format!(r"\\?\{plain}"),
    }))
}

/// Some drives, such as RAM disks and those of cloud storage, cannot tell a file's final name.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    absolute(&path.canonicalize().or_else(|_| path.metadata().map(|_| path.into()))?)
}

/// A colon would name a hidden stream of another file, a last dot or space is dropped, and `AUX.csv` is a device.
pub fn is_file_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    !is_device && !name.contains(['<', '>', ':', '"', '|', '?', '*']) && !name.ends_with(['.', ' '])
}

fn wide(path: &Path) -> io::Result<Vec<u16>> {
    Ok(absolute(path)?.as_os_str().encode_wide().chain([0]).collect())
}

fn succeeded(outcome: BOOL) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn has_code(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code as i32)
}

/// Opens a file or a folder for that `access` alone.
fn open_for(access: u32, path: &Path) -> io::Result<File> {
    File::options().access_mode(access).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub fn file_identity(path: &Path) -> io::Result<u64> {
    Ok(winapi_util::file::information(&open_for(0, path)?)?.file_index())
}

/// For a folder, the same bit is the right to add a file.
pub fn may_write(path: &Path) -> bool {
    open_for(FILE_WRITE_DATA, path).is_ok()
}

/// Tries `work` for a while, as long as it fails in a way that an open file explains.
fn patiently<T>(work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    loop {
        match work() {
            Err(error)
                if start.elapsed() < PATIENCE
                    && (has_code(&error, ERROR_SHARING_VIOLATION) || has_code(&error, ERROR_ACCESS_DENIED)) =>
            {
                std::thread::sleep(POLL_INTERVAL)
            }
            outcome => return outcome,
        }
    }
}

/// A folder cannot be replaced while any file in it is open.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    let Ok(facts) = path.metadata() else { return Ok(()) };
    if facts.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| check_replaceable(&entry?.path()));
    }
    let name = path.file_name().unwrap_or_default().display();
    let refusal = |why: &str, cure: &str| Err(io::Error::other(format!("{why}, so it is left as it was; {cure}")));
    if facts.permissions().readonly() {
        return refusal(&format!("{name} is read-only"), "choose another name");
    }
    // With nothing shared, this fails whichever way another program has opened the file.
    match patiently(|| File::options().access_mode(DELETE).share_mode(0).open(path)) {
        Err(error) if has_code(&error, ERROR_SHARING_VIOLATION) => {
            refusal(&format!("another program has {name} open"), "close it there, or choose another name")
        }
        outcome => outcome.map(drop),
    }
}

pub fn sync_file(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_all()
}

/// It copies the access control list, where the file system has such lists and we may.
pub fn inherit_access(new: &Path, old: &Path) -> io::Result<()> {
    let (new, old) = (wide(new)?, wide(old)?);
    let mut length = 0;
    // SAFETY: both names end in a zero. The first call only gives the length, and the buffer has that many bytes, aligned.
    unsafe {
        GetFileSecurityW(old.as_ptr(), DACL_SECURITY_INFORMATION, null_mut(), 0, &mut length);
        let mut buffer = vec![0_u64; length.div_ceil(8) as usize];
        let descriptor = buffer.as_mut_ptr().cast();
        if length > 0 && GetFileSecurityW(old.as_ptr(), DACL_SECURITY_INFORMATION, descriptor, length, &mut length) != 0
        {
            SetFileSecurityW(new.as_ptr(), DACL_SECURITY_INFORMATION, descriptor);
        }
    }
    Ok(())
}

/// A folder cannot be synced, so the move itself is written through.
fn move_file(from: &Path, to: &Path, flags: u32) -> io::Result<()> {
    let (from, to) = (wide(from)?, wide(to)?);
    // SAFETY: both names end in a zero, and outlive the call.
    patiently(|| succeeded(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), flags | MOVEFILE_WRITE_THROUGH) }))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    move_file(from, to, MOVEFILE_REPLACE_EXISTING)
}

pub fn rename_if_free(from: &Path, to: &Path) -> io::Result<bool> {
    match move_file(from, to, 0) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub fn exchange(_one: &Path, _other: &Path) -> io::Result<bool> {
    Ok(false)
}

/// A folder cannot be locked. The lock is a file in it that nobody else can open, and that goes however the process ends.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    loop {
        match patiently(|| options.open(folder.join(".ogrcut-lock"))) {
            Err(error) if has_code(&error, ERROR_SHARING_VIOLATION) => {}
            outcome => return outcome,
        }
    }
}

/// GDAL uses the Universal C Runtime, and MinGW's programs another. Only a full disk is told apart.
pub fn with_errno<T>(work: impl FnOnce() -> T) -> (T, io::Error) {
    const ENOSPC: c_int = 28;
    type Locate = unsafe extern "C" fn() -> *mut c_int;
    // SAFETY: `_errno` has that signature, and the library stays loaded as long as GDAL does.
    static LOCATE: LazyLock<Option<Locate>> = LazyLock::new(|| unsafe {
        std::mem::transmute(GetProcAddress(GetModuleHandleW(w!("ucrtbase")), s!("_errno")))
    });
    // SAFETY: the address is that of this thread's own `errno`.
    let take_errno = || LOCATE.map(|locate| unsafe { locate().replace(0) });
    take_errno();
    let result = work();
    (result, io::Error::from_raw_os_error(if take_errno() == Some(ENOSPC) { ERROR_DISK_FULL as i32 } else { 0 }))
}

/// This program needs no console as a child. Another, such as Python's launcher, may start a child in turn, which would open a
/// window unless it inherits a console that has none.
pub fn detach_from_terminal(command: &mut Command) {
    let is_this_program = std::env::current_exe().is_ok_and(|this| this.as_os_str() == command.get_program());
    command.creation_flags(if is_this_program { DETACHED_PROCESS } else { CREATE_NO_WINDOW });
}

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe || has_code(error, ERROR_PIPE_NOT_CONNECTED)
}

/// It polls, since a read that waits on standard input also blocks any library that is being loaded.
pub fn wait_for_end_of_input() {
    let pipe = io::stdin().as_raw_handle();
    // SAFETY: the call takes null for all that it could fill in, and fails on a handle that is no open pipe.
    while unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), null_mut(), null_mut()) } != 0 {
        std::thread::sleep(POLL_INTERVAL);
    }
}

pub fn abort_input() {
    // SAFETY: with null, it cancels whatever waits on the handle, and otherwise only fails.
    unsafe { CancelIoEx(io::stdin().as_raw_handle(), null_mut()) };
}

/// Even `_exit` would run the destructors of libraries.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: neither call has preconditions.
    unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
    std::process::exit(code)
}

#[cfg(feature = "cli")]
pub fn peak_memory() -> Option<u64> {
    use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};

    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: the structure has the size that is given.
    succeeded(unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) }).ok()?;
    Some(counters.PeakWorkingSetSize as u64)
}

/// That is Ctrl-C, Ctrl-Break or closing the console. After the last, the process lives only until the handler returns.
#[cfg(feature = "cli")]
pub fn on_interrupt(stop: fn() -> !) -> io::Result<()> {
    static STOP: std::sync::OnceLock<fn() -> !> = std::sync::OnceLock::new();

    extern "system" fn handle(_event: u32) -> BOOL {
        STOP.get().map_or(0, |stop| stop())
    }

    let _first_stays = STOP.set(stop);
    // SAFETY: the handler is a plain function, which lives as long as the process.
    succeeded(unsafe { windows_sys::Win32::System::Console::SetConsoleCtrlHandler(Some(handle), 1) })
}
