//! Noticing that a file was replaced or changed while it was being read.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::names;
use crate::error::Fallible;

/// Each file's identity, and unless it is a database its size and time.
#[derive(Clone)]
pub struct FileStates(Vec<(PathBuf, State)>);

type State = (u64, Option<(u64, SystemTime)>);

fn state_of(path: &Path) -> Option<State> {
    let facts = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    // Others may write to a database meanwhile, and its transactions keep what we read whole.
    let is_database = ["gpkg", "sqlite", "db"].contains(&names::extension(&path.to_string_lossy()).as_str());
    Some((facts.ino(), (!is_database).then_some((facts.len(), facts.modified().ok()?))))
}

impl FileStates {
    pub fn of(files: &[PathBuf]) -> Self {
        let extension = |file: &Path| names::extension(&file.to_string_lossy());
        // A geodatabase's catalogue changes when another layer is added, and GDAL may rebuild a Shapefile's index.
        let may_change = |file: &&PathBuf| {
            file.parent().is_some_and(|folder| extension(folder) == "gdb") || extension(file) == "shx"
        };
        let stated = |file: &PathBuf| Some((std::path::absolute(file).ok()?, state_of(file)?));
        Self(files.iter().filter(|file| !may_change(file)).filter_map(stated).collect())
    }

    pub fn check(&self) -> Fallible<()> {
        match self.0.iter().find(|(file, then)| state_of(file).as_ref() != Some(then)) {
            Some((file, _)) => {
                let name = file.file_name().unwrap_or_default().display();
                Err(format!("{name} changed while it was being read; run again when nothing writes to it").into())
            }
            None => Ok(()),
        }
    }
}
