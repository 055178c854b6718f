//! All that differs between Unix and Windows: names of files, locks, renames, signals and child processes.
//!
//! The two files give the same items. `unix.rs` has the contract of each, and `windows.rs` says only what is particular there.
#![allow(unsafe_code)]

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub use native::*;
