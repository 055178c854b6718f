//! Ending cleanly when told to.

use std::sync::atomic::{AtomicBool, Ordering};

use super::report::say;
use crate::runtime::cleanup;
use crate::{Error, system};

pub const INTERRUPTED: i32 = 130;

static HEARD: AtomicBool = AtomicBool::new(false);

pub fn interrupted() -> bool {
    HEARD.load(Ordering::SeqCst)
}

fn stop() -> ! {
    HEARD.store(true, Ordering::SeqCst);
    say("interrupted");
    if cleanup::stop_publishing() {
        say("note: an output was already complete, and is in place");
    }
    crate::exit_cleanly(INTERRUPTED)
}

fn failed(cause: std::io::Error) -> Error {
    Error::Failed(format!("cannot watch for interruptions: {cause}"))
}

pub fn watch() -> Result<(), Error> {
    system::on_interrupt(stop).map_err(failed)
}

/// A caller with no console cannot send Ctrl-C on Windows. It sets `OGRCUT_FOLLOW_STDIN`, and closes our standard input.
pub fn follow_caller() -> Result<(), Error> {
    if std::env::var_os("OGRCUT_FOLLOW_STDIN").is_none() {
        return Ok(());
    }
    let follow = || {
        system::wait_for_end_of_input();
        stop()
    };
    std::thread::Builder::new().spawn(follow).map(drop).map_err(failed)
}
