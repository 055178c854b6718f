//! Safe wrappers over the GDAL C calls that the `gdal` crate lacks or gets wrong.
//! All of the library's `unsafe` is here.
#![allow(unsafe_code)]

pub mod feature;
pub mod layer;
pub mod raster;
pub mod spatial;
pub mod vsi;
mod watch;

use std::ffi::{CStr, CString, c_char};

pub use watch::Watch;

/// Errors from this level are GDAL's own words; callers add the dataset.
pub type Result<T> = std::result::Result<T, String>;

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| format!("{text:?} holds a NUL character, which GDAL cannot take"))
}

/// # Safety
/// `text` is null, or a NUL-terminated string that lives for `'a`.
unsafe fn bytes_at<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// # Safety
/// As for [`bytes_at`].
unsafe fn text_at(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { bytes_at(text) }).into_owned()
}

/// # Safety
/// `list` is null, or a null-terminated array of strings that live for `'a`.
unsafe fn list_at<'a>(list: *mut *mut c_char) -> impl Iterator<Item = &'a [u8]> {
    // SAFETY: the caller's promise; CSLCount takes null.
    let count = unsafe { gdal_sys::CSLCount(list) } as usize;
    // SAFETY: `at` is below the count.
    (0..count).map(move |at| unsafe { bytes_at(*list.add(at)) })
}

fn string_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> Result<gdal::cpl::CslStringList> {
    let mut list = gdal::cpl::CslStringList::new();
    items.into_iter().try_for_each(|item| list.add_string(item.as_ref())).map_err(|error| error.to_string())?;
    Ok(list)
}

/// Ends the process without running destructors, which would unload GDAL under threads that still use it.
pub fn exit_at_once(code: i32) -> ! {
    signal_hook::low_level::exit(code)
}
