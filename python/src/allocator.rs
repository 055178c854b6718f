//! The allocator of the module's own memory on Linux. The C library's stays Python's, and GDAL's.
//!
//! A run frees and asks for large buffers all the time, and glibc hands each back to the system, above all as Dask sets it up.
//! Here a run keeps them. After a long run, memory that is freed outside any run is handed back at once, since nothing would come
//! by later to do that.

use std::ffi::c_long;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use mimalloc::MiMalloc;
use mimalloc::sys::mi_option_purge_delay;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// For how many milliseconds a run keeps freed memory. This is mimalloc's default.
const PURGE_DELAY: c_long = 1000;

/// While all runs are as short as this, there is little to hand back, and asking for it again would take much of their time.
const SHORT_RUN: Duration = Duration::from_millis(50);

static RUNS: AtomicUsize = AtomicUsize::new(0);
static HAS_RUN_LONG: AtomicBool = AtomicBool::new(false);

/// While there is one, freed memory is kept for reuse.
pub struct Reuse {
    start: Instant,
}

impl Reuse {
    pub fn start() -> Self {
        RUNS.fetch_add(1, Ordering::SeqCst);
        mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY);
        Self { start: Instant::now() }
    }
}

impl Drop for Reuse {
    fn drop(&mut self) {
        HAS_RUN_LONG.fetch_or(self.start.elapsed() > SHORT_RUN, Ordering::SeqCst);
        if RUNS.fetch_sub(1, Ordering::SeqCst) == 1 && HAS_RUN_LONG.load(Ordering::SeqCst) {
            mimalloc::collect(true);
            mimalloc::option_set(mi_option_purge_delay, 0);
            // Another run may have started meanwhile. A lock would rule that out, but could be held at a fork.
            if RUNS.load(Ordering::SeqCst) > 0 {
                mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY);
            }
        }
    }
}
