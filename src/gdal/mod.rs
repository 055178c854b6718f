//! Safe wrappers over the GDAL C calls that the `gdal` crate lacks or gets wrong.
#![allow(unsafe_code)]

pub mod array;
pub mod band;
#[cfg(feature = "cli")]
pub mod bundle;
pub mod config;
pub mod domain;
pub mod feature;
pub mod spatial;
mod strings;
pub mod unstreamed;
pub mod vector;
pub mod vsi;
mod watch;

pub use watch::{Watch, quietly, watched};
