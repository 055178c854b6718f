//! Files through GDAL's virtual file system, so that our own readers take `/vsizip/` and URLs too.

use std::io::{self, Read, Seek, SeekFrom};
use std::time::Duration;

use super::strings::c_string;
use super::watch::whole_listing;
use super::{config, watched};
use crate::error::Cause;
use crate::error::Fallible;
use crate::runtime::checkpoint;

/// A file open for reading.
pub struct VsiFile {
    handle: *mut gdal_sys::VSILFILE,
    size: u64,
    position: u64,
}

// SAFETY: a handle has no tie to the thread that opened it, and `&mut self` keeps it to one at a time.
unsafe impl Send for VsiFile {}

impl VsiFile {
    pub fn open(name: &str) -> Fallible<Self> {
        // GDAL would otherwise list the whole folder of a remote file, for what may lie beside it.
        config::with_options(&[config::NO_LISTING], || Self::open_as_configured(name))
    }

    fn open_as_configured(name: &str) -> Fallible<Self> {
        watched(|watch| {
            let name = c_string(name)?;
            // SAFETY: the strings outlive the call, and the handle is used only if it is not null.
            unsafe {
                let handle = gdal_sys::VSIFOpenL(name.as_ptr(), c"rb".as_ptr());
                if handle.is_null() {
                    return watch.confirm(Err("it does not exist, or cannot be opened"));
                }
                gdal_sys::VSIFSeekL(handle, 0, 2);
                let size = gdal_sys::VSIFTellL(handle);
                gdal_sys::VSIFSeekL(handle, 0, 0);
                Ok(Self { handle, size, position: 0 })
            }
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Read for VsiFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        watched(|watch| {
            let wanted = (buffer.len() as u64).min(self.size.saturating_sub(self.position)) as usize;
            // SAFETY: the buffer holds at least `wanted` bytes.
            let count = unsafe { gdal_sys::VSIFReadL(buffer.as_mut_ptr().cast(), 1, wanted, self.handle) };
            self.position += count as u64;
            watch.confirm(if count == wanted { Ok(count) } else { Err("a read failed") }).map_err(io::Error::other)
        })
    }
}

impl Seek for VsiFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        // SAFETY: the handle is live.
        let code = unsafe { gdal_sys::VSIFSeekL(self.handle, self.position, 0) };
        if code == 0 { Ok(self.position) } else { Err(io::Error::other("a seek failed")) }
    }
}

impl Drop for VsiFile {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { gdal_sys::VSIFCloseL(self.handle) };
    }
}

/// Drops what GDAL remembers of the remote files whose names start so.
pub fn forget(prefix: &str) {
    if let Ok(prefix) = c_string(prefix) {
        // SAFETY: the string outlives the call.
        super::quietly(|| unsafe { gdal_sys::VSICurlPartialClearCache(prefix.as_ptr()) });
    }
}

/// The paths within a remote folder of all the files below it. It has none if it is no folder.
///
/// A listing that fails is asked for again as often as any other request, which GDAL does not do.
pub fn files_under(folder: &str) -> Fallible<Vec<String>> {
    let setting = |key| gdal::config::get_config_option(key, "").ok().and_then(|value| value.parse::<f64>().ok());
    let mut retries = setting("GDAL_HTTP_MAX_RETRY").unwrap_or(0.0) as u32;
    let mut delay = Duration::try_from_secs_f64(setting("GDAL_HTTP_RETRY_DELAY").unwrap_or(1.0)).unwrap_or_default();
    let is_final = |cause: &Cause| {
        ["Denied", "NoSuchBucket", "Invalid", "Signature", "Auth"].iter().any(|word| cause.to_string().contains(word))
    };
    loop {
        match whole_listing(|| gdal::vsi::read_dir(folder.trim_end_matches('/'), true).unwrap_or_default()) {
            Ok(entries) => {
                let paths = entries.iter().map(|entry| entry.to_string_lossy().into_owned());
                return Ok(paths.filter(|path| !path.ends_with('/')).collect());
            }
            Err(cause) if retries == 0 || is_final(&cause) => return Err(cause),
            Err(_) => forget(folder),
        }
        std::thread::sleep(delay);
        checkpoint();
        (retries, delay) = (retries - 1, 2 * delay);
    }
}
