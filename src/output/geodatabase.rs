//! Changing a File Geodatabase. It has no transactions, so a copy is changed and then takes its place.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use crate::error::Fallible;
use crate::io::names;

/// The tables from this number on are the user's. GDAL removes and adds those, and changes only the others.
const FIRST_USER_TABLE: u32 = 9;

/// The size and time of each file, which show whether another program has changed it.
#[derive(PartialEq)]
pub struct FolderState(BTreeMap<OsString, (u64, SystemTime)>);

impl FolderState {
    /// Fails while ArcGIS has the geodatabase open.
    pub fn of(folder: &Path) -> Fallible<Self> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name();
            if names::extension(&name.to_string_lossy()) == "lock" {
                return Err(format!("another program has it open ({}); close it there first", name.display()).into());
            }
            // On Windows, what a folder says of its files can be out of date.
            let facts = entry.path().symlink_metadata()?;
            files.insert(name, (facts.len(), facts.modified()?));
        }
        Ok(Self(files))
    }
}

/// Makes `copy` a geodatabase like `original`. The user's tables are linked where possible, which costs no space.
pub fn copy_aside(original: &Path, copy: &Path) -> Fallible<FolderState> {
    let state = FolderState::of(original)?;
    fs::create_dir(copy)?;
    for name in state.0.keys() {
        let table = name.to_str().and_then(|name| u32::from_str_radix(name.strip_prefix('a')?.get(..8)?, 16).ok());
        let is_users = table.is_some_and(|number| number >= FIRST_USER_TABLE);
        if !is_users || fs::hard_link(original.join(name), copy.join(name)).is_err() {
            fs::copy(original.join(name), copy.join(name))?;
        }
    }
    Ok(state)
}

/// The name that GDAL would give a table. An earlier run's table is found, and replaced, only by that.
pub fn table_name(wanted: &str) -> String {
    let name = wanted.replace(|letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric(), "_");
    let is_reserved = ["gdb_", "sde_", "delta_"].iter().any(|prefix| name.starts_with(prefix));
    if is_reserved || name.starts_with(|letter: char| letter.is_ascii_digit()) { format!("_{name}") } else { name }
}
