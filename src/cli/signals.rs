//! Ending cleanly when told to.

use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

use crate::Error;

pub const INTERRUPTED: i32 = 130;

static HEARD: AtomicBool = AtomicBool::new(false);

pub fn interrupted() -> bool {
    HEARD.load(Ordering::SeqCst)
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    std::thread::Builder::new()
        .spawn(work)
        .map(drop)
        .map_err(|cause| Error::Failed(format!("cannot start a thread: {cause}")))
}

/// SIGXFSZ is caught only so that a file-size limit fails the write, with a message, and does not kill us.
pub fn watch() -> Result<(), Error> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ])
        .map_err(|cause| Error::Failed(cause.to_string()))?;
    spawn(move || {
        if signals.forever().any(|signal| signal != SIGXFSZ) {
            HEARD.store(true, Ordering::SeqCst);
            super::report::say("interrupted");
            crate::exit_cleanly(INTERRUPTED);
        }
    })
}
