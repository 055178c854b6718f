//! Catching GDAL's errors. Many calls report a failure only to the error handler: a truncated file
//! just yields fewer features, and a failed write still closes cleanly.

use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::rc::Rc;

use gdal_sys::CPLErr;

#[derive(Default)]
struct Heard {
    failure: Option<String>,
    warnings: Vec<String>,
}

/// Hears what GDAL says on this thread while it lives. Drop watches in the reverse order of making them.
pub struct Watch(Rc<RefCell<Heard>>);

unsafe extern "C" fn hear(class: CPLErr::Type, _number: c_int, message: *const c_char) {
    // SAFETY: the user data is the `Heard` of the live watch that installed this handler, on this thread.
    let (heard, message) =
        unsafe { (&*gdal_sys::CPLGetErrorHandlerUserData().cast::<RefCell<Heard>>(), super::text_at(message)) };
    let (mut heard, message) = (heard.borrow_mut(), message.trim().to_string());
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
    pub fn start() -> Self {
        let heard = Rc::<RefCell<Heard>>::default();
        // SAFETY: the handler is popped in `drop`, before `heard` is freed. `Rc` keeps the watch on this thread.
        unsafe { gdal_sys::CPLPushErrorHandlerEx(Some(hear), Rc::as_ptr(&heard).cast_mut().cast()) };
        Self(heard)
    }

    /// The first failure since the last check.
    pub fn check(&self) -> super::Result<()> {
        self.0.borrow_mut().failure.take().map_or(Ok(()), Err)
    }

    /// [`Self::confirm`] for a call that writes. The drivers of text formats ignore a full disk, and only `errno` tells.
    pub fn confirm_write<T>(&self, write: impl FnOnce() -> super::Result<T>) -> super::Result<T> {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        errno::set_errno(errno::Errno(0));
        let (result, last) = (write(), std::io::Error::last_os_error());
        let result = self.confirm(result);
        if matches!(last.kind(), FileTooLarge | QuotaExceeded | StorageFull) { Err(last.to_string()) } else { result }
    }

    /// `result`, unless GDAL also reported a failure: its own words say more than a return code.
    pub fn confirm<T>(&self, result: Result<T, impl ToString>) -> super::Result<T> {
        self.check().and(result.map_err(|error| error.to_string()))
    }

    /// The first few distinct warnings since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.0.borrow_mut().warnings)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: pairs with the push in `start`.
        unsafe { gdal_sys::CPLPopErrorHandler() };
    }
}
