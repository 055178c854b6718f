//! A virtual file system that only passes calls on to another.
//!
//! GDAL's Zarr driver swaps a remote path for its streaming twin, which takes any failed request for an absent file, with no retry
//! and no word. An absent chunk then reads as the fill value. Behind this prefix the driver finds no twin, so failures are heard.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Once;

use gdal_sys::{VSIStatBufL, vsi_l_offset};

use super::config::{NO_LISTING, with_options};

const PREFIX: &CStr = c"/vsiunstreamed/";

/// The name of a remote dataset, with its path behind the prefix.
pub fn unstreamed(name: &str) -> String {
    static INSTALLED: Once = Once::new();
    // SAFETY: GDAL gives a zeroed struct of its own size, and copies it. The prefix lives for ever.
    INSTALLED.call_once(|| unsafe {
        let all = gdal_sys::VSIAllocFilesystemPluginCallbacksStruct();
        (*all).stat = Some(stat);
        (*all).read_dir = Some(read_dir);
        (*all).open = Some(open);
        (*all).close = Some(close);
        (*all).tell = Some(tell);
        (*all).seek = Some(seek);
        (*all).read = Some(read);
        (*all).eof = Some(eof);
        gdal_sys::VSIInstallPluginHandler(PREFIX.as_ptr(), all);
        gdal_sys::VSIFreeFilesystemPluginCallbacksStruct(all);
    });
    as_given(name).replacen("/vsi", &format!("{}/vsi", PREFIX.to_string_lossy()), 1)
}

/// A name without the prefix.
pub fn as_given(name: &str) -> String {
    name.replace(&*PREFIX.to_string_lossy(), "")
}

unsafe extern "C" fn stat(_: *mut c_void, name: *const c_char, facts: *mut VSIStatBufL, flags: c_int) -> c_int {
    // SAFETY: GDAL's own arguments are passed on.
    with_options(&[NO_LISTING], || unsafe { gdal_sys::VSIStatExL(name, facts, flags) })
}

unsafe extern "C" fn read_dir(_: *mut c_void, name: *const c_char, most: c_int) -> *mut *mut c_char {
    // SAFETY: GDAL's own arguments are passed on.
    unsafe { gdal_sys::VSIReadDirEx(name, most) }
}

unsafe extern "C" fn open(_: *mut c_void, name: *const c_char, access: *const c_char) -> *mut c_void {
    // SAFETY: GDAL's own arguments are passed on.
    with_options(&[NO_LISTING], || unsafe { gdal_sys::VSIFOpenL(name, access) }).cast()
}

unsafe extern "C" fn close(file: *mut c_void) -> c_int {
    // SAFETY: the handle is one that `open` gave.
    unsafe { gdal_sys::VSIFCloseL(file.cast()) }
}

unsafe extern "C" fn tell(file: *mut c_void) -> vsi_l_offset {
    // SAFETY: the handle is one that `open` gave.
    unsafe { gdal_sys::VSIFTellL(file.cast()) }
}

unsafe extern "C" fn seek(file: *mut c_void, offset: vsi_l_offset, whence: c_int) -> c_int {
    // SAFETY: the handle is one that `open` gave.
    unsafe { gdal_sys::VSIFSeekL(file.cast(), offset, whence) }
}

unsafe extern "C" fn read(file: *mut c_void, buffer: *mut c_void, size: usize, count: usize) -> usize {
    // SAFETY: the handle is one that `open` gave, and the buffer is GDAL's own.
    unsafe { gdal_sys::VSIFReadL(buffer, size, count, file.cast()) }
}

unsafe extern "C" fn eof(file: *mut c_void) -> c_int {
    // SAFETY: the handle is one that `open` gave.
    unsafe { gdal_sys::VSIFEofL(file.cast()) }
}
