//! Ending cleanly when told to.

use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::Error;

pub const INTERRUPTED: i32 = 130;

static HEARD: AtomicBool = AtomicBool::new(false);

pub fn interrupted() -> bool {
    HEARD.load(Ordering::SeqCst)
}

#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills in the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    std::thread::Builder::new()
        .spawn(work)
        .map(drop)
        .map_err(|cause| Error::Failed(format!("cannot start a thread: {cause}")))
}

/// SIGXFSZ is caught only so that a file-size limit fails the write, with a message, and does not kill us.
pub fn watch() -> Result<(), Error> {
    // Under nohup, a closed terminal must not end the run.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup))
        .map_err(|cause| Error::Failed(cause.to_string()))?;
    spawn(move || {
        if signals.forever().any(|signal| signal != SIGXFSZ) {
            HEARD.store(true, Ordering::SeqCst);
            super::report::say("interrupted");
            crate::exit_cleanly(INTERRUPTED);
        }
    })
}
