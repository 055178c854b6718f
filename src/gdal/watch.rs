//! Catching GDAL's errors. Many calls report a failure only to the error handler: a truncated file
//! just yields fewer features, and a failed write still closes cleanly.

use std::cell::RefCell;
use std::ffi::{c_char, c_int};

use gdal_sys::CPLErr;

use super::strings::text_at;
use crate::error::{Cause, Fallible};
use crate::secrets::without_password;

#[derive(Default)]
struct Heard {
    failure: Option<String>,
    warnings: Vec<String>,
}

/// What GDAL has said on this thread within a call of [`watched`].
pub struct Watch(RefCell<Heard>);

/// Does `work`, with what GDAL says going to the watch and not to standard error.
pub fn watched<T>(work: impl FnOnce(&Watch) -> T) -> T {
    /// Pops the handler, also when `work` panics.
    struct Pop;

    impl Drop for Pop {
        fn drop(&mut self) {
            // SAFETY: it pairs with the push below. Calls nest, so this handler is the topmost.
            unsafe { gdal_sys::CPLPopErrorHandler() };
        }
    }

    let watch = Watch(RefCell::default());
    // SAFETY: the handler is for this thread, and is popped before `watch` goes.
    unsafe { gdal_sys::CPLPushErrorHandlerEx(Some(hear), std::ptr::from_ref(&watch.0).cast_mut().cast()) };
    let _pop = Pop;
    work(&watch)
}

/// Does `work`, and drops what GDAL says.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    watched(|_| work())
}

unsafe extern "C" fn hear(class: CPLErr::Type, _number: c_int, message: *const c_char) {
    // SAFETY: the user data is the `Heard` of the live watch that installed this handler, on this thread.
    let (heard, message) =
        unsafe { (&*gdal_sys::CPLGetErrorHandlerUserData().cast::<RefCell<Heard>>(), text_at(message)) };
    let mut heard = heard.borrow_mut();
    let message = without_password(message.trim());
    match class {
        CPLErr::CE_Debug => eprintln!("{message}"),
        CPLErr::CE_Warning if heard.warnings.len() < 3 && !heard.warnings.contains(&message) => {
            heard.warnings.push(message)
        }
        CPLErr::CE_Failure | CPLErr::CE_Fatal if heard.failure.is_none() => heard.failure = Some(message),
        _ => {}
    }
}

impl Watch {
    /// The first failure since the last check.
    pub fn check(&self) -> Fallible<()> {
        self.0.borrow_mut().failure.take().map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// [`Self::confirm`] for a call that writes. The drivers of text formats ignore a full disk, and only `errno` tells.
    pub fn confirm_write<T>(&self, write: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        errno::set_errno(errno::Errno(0));
        let result = write();
        let last = std::io::Error::last_os_error();
        let result = self.confirm(result);
        if matches!(last.kind(), FileTooLarge | QuotaExceeded | StorageFull) { Err(last.into()) } else { result }
    }

    /// `result`, unless GDAL also reported a failure: its own words say more than a return code.
    pub fn confirm<T>(&self, result: Result<T, impl Into<Cause>>) -> Fallible<T> {
        self.check().and(result.map_err(Into::into))
    }

    /// The first few distinct warnings since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.0.borrow_mut().warnings)
    }
}
