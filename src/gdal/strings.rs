//! Text and return codes, between Rust and C.

use std::ffi::{CStr, CString, c_char};

use gdal_sys::OGRErr;

use crate::error::Fallible;

pub(super) fn c_string(text: &str) -> Fallible<CString> {
    CString::new(text).map_err(|_| format!("{text:?} holds a NUL character, which GDAL cannot take").into())
}

/// # Safety
/// `text` is null, or a NUL-terminated string that lives for `'a`.
pub(super) unsafe fn bytes_at<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// # Safety
/// As for [`bytes_at`].
pub(super) unsafe fn text_at(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { bytes_at(text) }).into_owned()
}

/// # Safety
/// `list` is null, or a null-terminated array of strings that live for `'a`.
pub(super) unsafe fn list_at<'a>(list: *mut *mut c_char) -> impl Iterator<Item = &'a [u8]> {
    // SAFETY: the caller's promise; CSLCount takes null.
    let count = unsafe { gdal_sys::CSLCount(list) } as usize;
    // SAFETY: `at` is below the count.
    (0..count).map(move |at| unsafe { bytes_at(*list.add(at)) })
}

pub(super) fn string_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> Fallible<gdal::cpl::CslStringList> {
    let mut list = gdal::cpl::CslStringList::new();
    items.into_iter().try_for_each(|item| list.add_string(item.as_ref()))?;
    Ok(list)
}

pub(super) fn succeeded(code: OGRErr::Type, what: &str) -> Fallible<()> {
    if code == OGRErr::OGRERR_NONE { Ok(()) } else { Err(format!("GDAL could not {what}").into()) }
}
