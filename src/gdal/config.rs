//! GDAL's configuration options for one run. They are set thread by thread, so the program around us keeps its own.

use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::ptr::null;
use std::sync::{Arc, Mutex};

use super::strings::{c_string, list_at};
use crate::error::{Error, Fallible, Result, guarded};
use crate::flag::CONFIG;
use crate::runtime::{Run, Settings, ThreadSetup, locked};

/// Options that hold unless the user or the environment gives others.
const DEFAULTS: [(&str, &str); 7] = [
    // GDAL would take a header for a row if it has a number, or if all the rows are text.
    ("OGR_XLSX_HEADERS", "FORCE"),
    ("OGR_ODS_HEADERS", "FORCE"),
    // No limit on the size of one feature.
    ("OGR_GEOJSON_MAX_OBJ_SIZE", "0"),
    // Every digit of a coordinate written as text.
    ("OGR_WKT_PRECISION", "17"),
    ("OGR_WKT_ROUND", "NO"),
    // Object stores answer 503 now and then, and expect to be asked again.
    ("GDAL_HTTP_MAX_RETRY", "4"),
    ("GDAL_HTTP_RETRY_DELAY", "0.3"),
];

/// Makes GDAL ask for each file that it needs, and not list their folder.
pub const NO_LISTING: (&str, &str) = ("GDAL_DISABLE_READDIR_ON_OPEN", "TRUE");

const TMP_DIR_KEY: &str = "CPL_TMPDIR";

/// We keep our own cache of raster blocks, so GDAL's can be small.
const CACHE_BYTES: i64 = 32 << 20;

/// Starts a run whose threads have the GDAL options of `settings`.
pub fn start_run(settings: &Settings) -> Result<Run> {
    let is_given = |key: &str| {
        settings.config.iter().any(|given| given.0.eq_ignore_ascii_case(key))
            || gdal::config::get_config_option(key, "").is_ok_and(|value| !value.is_empty())
    };
    let defaults = DEFAULTS.into_iter().filter(|(key, _)| !is_given(key));
    let given = settings.config.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let tmp_dir = settings.tmp_dir.as_ref().and_then(|folder| folder.to_str()).map(|folder| (TMP_DIR_KEY, folder));
    let mut options = Vec::new();
    for (key, value) in defaults.chain(tmp_dir).chain(given) {
        options.push(option(key, value).map_err(|cause| Error::Usage(format!("{CONFIG} {key}: {cause}")))?);
    }
    let config = Config { options, _cache: (!is_given("GDAL_CACHEMAX")).then(CacheLimit::impose) };
    let run = Run::new(settings, Arc::new(config))?;
    run.on_this_thread(register_drivers);
    Ok(run)
}

/// Does `work` as one run, on this thread and any that the run starts.
pub fn with_run<T>(settings: &Settings, work: impl FnOnce(&Run) -> Result<T>) -> Result<T> {
    let run = start_run(settings)?;
    run.on_this_thread(|| guarded(|| work(&run)))
}

/// The folder for the scratch files of this thread's run.
pub fn tmp_dir() -> PathBuf {
    let given = gdal::config::get_config_option(TMP_DIR_KEY, "").ok().filter(|folder| !folder.is_empty());
    given.map_or_else(std::env::temp_dir, PathBuf::from)
}

/// Opens the dataset of that `name`. If it is remote, GDAL asks for each file beside it, since it would take a listing that
/// broke off for a whole one.
pub fn without_remote_listing<T>(name: &str, open: impl FnOnce() -> T) -> T {
    let is_chosen = gdal::config::get_config_option(NO_LISTING.0, "").is_ok_and(|value| !value.is_empty());
    if is_on_a_server(name) && !is_chosen { with_options(&[NO_LISTING], open) } else { open() }
}

/// Whether one of GDAL's names has a remote path anywhere in it.
pub fn is_on_a_server(name: &str) -> bool {
    ["/vsis3", "/vsigs", "/vsiaz", "/vsiadls", "/vsioss", "/vsiswift", "/vsicurl"]
        .iter()
        .any(|prefix| name.contains(prefix))
}

pub fn register_drivers() {
    gdal::DriverManager::count();
}

/// Does `work` with more options set on this thread.
pub fn with_options<T>(options: &[(impl AsRef<str>, impl AsRef<str>)], work: impl FnOnce() -> T) -> T {
    let options: Vec<_> = options.iter().flat_map(|(key, value)| option(key.as_ref(), value.as_ref())).collect();
    let _restore = Restore::after_setting(&options);
    work()
}

fn option(key: &str, value: &str) -> Fallible<(CString, CString)> {
    Ok((c_string(key)?, c_string(value)?))
}

fn options_of_this_thread() -> Vec<(String, String)> {
    // SAFETY: the list is a copy, which is ours to free, and is read before that.
    unsafe {
        let list = gdal_sys::CPLGetThreadLocalConfigOptions();
        let options = list_at(list)
            .filter_map(|entry| {
                String::from_utf8_lossy(entry).split_once('=').map(|(key, value)| (key.into(), value.into()))
            })
            .collect();
        gdal_sys::CSLDestroy(list);
        options
    }
}

/// `work` on each of `items`, on up to that many threads that have this one's options. It is for opening many files, which
/// happens before a run has its own threads.
pub fn on_several_threads<T: Sync, U: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let options = options_of_this_thread();
    std::thread::scope(|scope| {
        let share = |items| with_options(&options, || <[T]>::iter(items).map(&work).collect::<Vec<_>>());
        let shares: Vec<_> =
            items.chunks(items.len().div_ceil(threads)).map(|items| scope.spawn(move || share(items))).collect();
        shares
            .into_iter()
            .flat_map(|share| share.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

struct Config {
    options: Vec<(CString, CString)>,
    _cache: Option<CacheLimit>,
}

impl ThreadSetup for Config {
    fn around(&self, work: &mut dyn FnMut()) {
        let _restore = Restore::after_setting(&self.options);
        work();
    }
}

/// Gives this thread's options their earlier values back when dropped.
struct Restore<'a>(Vec<(&'a CStr, Option<CString>)>);

impl<'a> Restore<'a> {
    fn after_setting(options: &'a [(CString, CString)]) -> Self {
        let mut earlier = Vec::new();
        for (key, value) in options {
            // SAFETY: GDAL copies both texts, and the old value is copied before it is replaced.
            unsafe {
                let old = gdal_sys::CPLGetThreadLocalConfigOption(key.as_ptr(), null());
                earlier.push((key.as_c_str(), (!old.is_null()).then(|| CStr::from_ptr(old).to_owned())));
                gdal_sys::CPLSetThreadLocalConfigOption(key.as_ptr(), value.as_ptr());
            }
        }
        Self(earlier)
    }
}

impl Drop for Restore<'_> {
    fn drop(&mut self) {
        for (key, old) in self.0.iter().rev() {
            // SAFETY: GDAL copies both texts, and null removes the option.
            unsafe {
                gdal_sys::CPLSetThreadLocalConfigOption(key.as_ptr(), old.as_deref().map_or(null(), CStr::as_ptr))
            };
        }
    }
}

/// GDAL has one block cache for the process. It is kept small while any run lives, and then gets its size back.
struct CacheLimit;

/// The number of live limits, and the size before the first.
static LIMITS: Mutex<(usize, i64)> = Mutex::new((0, 0));

impl CacheLimit {
    fn impose() -> Self {
        let (count, earlier) = &mut *locked(&LIMITS);
        if *count == 0 {
            // SAFETY: neither call has preconditions.
            unsafe {
                *earlier = gdal_sys::GDALGetCacheMax64();
                gdal_sys::GDALSetCacheMax64(CACHE_BYTES);
            }
        }
        *count += 1;
        Self
    }
}

impl Drop for CacheLimit {
    fn drop(&mut self) {
        let (count, earlier) = &mut *locked(&LIMITS);
        *count -= 1;
        if *count == 0 {
            // SAFETY: it has no preconditions.
            unsafe { gdal_sys::GDALSetCacheMax64(*earlier) };
        }
    }
}
