//! Catching GDAL's errors. Many calls report a failure only to the error handler: a truncated file
//! just yields fewer features, and a failed write still closes cleanly.

use std::cell::RefCell;
use std::ffi::CString;
use std::ffi::{c_char, c_int};

use gdal_sys::CPLErr;

use super::config;
use super::strings::text_at;
use crate::error::{Cause, Fallible};
use crate::secrets::without_password;
use crate::system;

#[derive(Default)]
struct Heard {
    failure: Option<String>,
    warnings: Vec<String>,
    /// GDAL's warning that a server did not answer a request, after all retries. GDAL then takes the file to be absent.
    unanswered: Option<String>,
    /// The request that is being tried again, the seconds that GDAL last waited for it, and how often it has waited.
    retried: (String, f64, u32),
    /// Set while an object store's folder is listed, to the body of any error that ended the listing.
    listing_error: Option<Option<String>>,
}

/// The categories of GDAL's debug messages from object stores.
const STORES: &str = "S3,GS,AZURE,ADLS,OSS,SWIFT";

/// Whether a warning tells of a request that failed, and so does not show that its file is absent. A refusal does show that,
/// since stores refuse what they will not confirm to exist.
fn is_unanswered(warning: &str) -> bool {
    let status = || warning.strip_prefix("HTTP response code on ")?.rsplit_once(": ")?.1.parse::<u16>().ok();
    matches!(status(), Some(0 | 408 | 429 | 500..))
        || (warning.starts_with("HTTP error code: ") && !warning.contains("Retrying"))
}

impl Heard {
    /// GDAL says nothing when the last try of a download fails, and the file then reads as empty. So a request that needs its last
    /// try counts as unanswered. The waits for one request grow, which tells it from the next to the same file.
    fn note_retry(&mut self, warning: &str) -> Option<()> {
        let (request, wait) = warning.split_once(". Retrying again in ")?;
        let wait: f64 = wait.trim_end_matches(" secs").parse().ok()?;
        let is_same = request == self.retried.0 && wait >= self.retried.1;
        self.retried = (request.into(), wait, if is_same { self.retried.2 + 1 } else { 1 });
        let allowed: u32 = gdal::config::get_config_option("GDAL_HTTP_MAX_RETRY", "0").ok()?.parse().ok()?;
        (self.retried.2 >= allowed).then(|| self.unanswered = Some(request.into()))
    }
}

/// The body of the reply, if this is the debug message by which GDAL gives up a listing. It has no other sign of that.
fn listing_error(message: &str) -> Option<&str> {
    const ROUTINE: [&str; 6] = ["Switching to", "Download", "Got response_code", "GetFile", "Using", "Request"];
    let (_, body) =
        message.split_once(':').filter(|(category, _)| STORES.split(',').any(|store| store == *category))?;
    Some(body.trim()).filter(|body| !ROUTINE.iter().any(|start| body.starts_with(start)))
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
    let pop = Pop;
    let result = work(&watch);
    drop(pop);
    // GDAL now remembers that file as absent, so an outer watch must hear of it even if this one was not asked.
    if let Some(warning) = watch.0.into_inner().unanswered.and_then(|warning| CString::new(warning).ok()) {
        // SAFETY: the format takes one string, which outlives the call.
        unsafe { gdal_sys::CPLError(CPLErr::CE_Warning, 1, c"%s".as_ptr(), warning.as_ptr()) };
    }
    result
}

/// Lists a folder of an object store by `list`, and fails if any page of the listing did.
pub fn whole_listing<T>(list: impl FnOnce() -> T) -> Fallible<T> {
    watched(|watch| {
        watch.0.borrow_mut().listing_error = Some(None);
        let entries = config::with_options(&[("CPL_DEBUG", STORES)], list);
        watch.check()?;
        match watch.0.borrow_mut().listing_error.take().flatten() {
            Some(body) => {
                // The rest of a reply may repeat the request, with its key and token.
                let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
                let said = code.map(|(code, _)| format!(", and said {code:.80}")).unwrap_or_default();
                Err(format!("the server did not list all its files{said}").into())
            }
            None => Ok(entries),
        }
    })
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
        CPLErr::CE_Debug => match &mut heard.listing_error {
            Some(error) => *error = error.take().or(listing_error(&message).map(String::from)),
            None => eprintln!("{message}"),
        },
        CPLErr::CE_Warning if is_unanswered(&message) => heard.unanswered = Some(message),
        CPLErr::CE_Warning if heard.note_retry(&message).is_some() => {}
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
        let mut heard = self.0.borrow_mut();
        let unanswered =
            heard.unanswered.take().map(|warning| format!("the server does not answer ({warning}); try again later"));
        unanswered.or(heard.failure.take()).map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Forgets the failure so far if it holds `words`, for a call that recovers from it.
    pub fn ignore_failure(&self, words: &str) {
        self.0.borrow_mut().failure.take_if(|failure| failure.contains(words));
    }

    /// [`Self::confirm`] for a call that writes. The drivers of text formats ignore a full disk, and only `errno` tells.
    pub fn confirm_write<T>(&self, write: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let (result, last) = system::with_errno(write);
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
