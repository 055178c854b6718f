//! Noticing that a file was replaced or changed while it was being read.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::names;
use crate::error::{Context, Fallible, Stream};

/// Each file's identity, and unless it is a database its size and time.
#[derive(Clone, Default)]
pub struct FileStates(Vec<(PathBuf, State)>);

type State = (u64, Option<(u64, SystemTime)>);

fn state_of(path: &Path, with_contents: bool) -> Option<State> {
    let facts = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some((facts.ino(), with_contents.then_some((facts.len(), facts.modified().ok()?))))
}

impl FileStates {
    pub fn of(files: &[PathBuf]) -> Self {
        let extension = |file: &Path| names::extension(&file.to_string_lossy());
        // A geodatabase's catalogue changes when another layer is added, GDAL may rebuild a Shapefile's index, and a viewer
        // writes a raster's statistics and overviews.
        let may_change = |file: &&PathBuf| {
            file.parent().is_some_and(|folder| extension(folder) == "gdb")
                || [".shx", ".aux.xml", ".ovr"].iter().any(|end| file.to_string_lossy().to_lowercase().ends_with(end))
        };
        // Others may write to a database meanwhile, and its transactions keep what we read whole.
        let is_database = |file: &Path| ["gpkg", "sqlite", "db"].contains(&extension(file).as_str());
        let stated = |file: &PathBuf| Some((std::path::absolute(file).ok()?, state_of(file, !is_database(file))?));
        Self(files.iter().filter(|file| !may_change(file)).filter_map(stated).collect())
    }

    /// For a database that is read with no locks.
    pub fn of_unlocked(file: &Path) -> Self {
        Self(std::path::absolute(file).ok().zip(state_of(file, true)).into_iter().collect())
    }

    /// `stream`, which is read from those datasets, each with its name. A file that changed explains any failure, and
    /// spoils a reading that had none.
    pub fn guard<T: 'static>(mut datasets: Vec<(Self, String)>, mut stream: Stream<T>) -> Stream<T> {
        Box::new(std::iter::from_fn(move || match stream.next() {
            Some(Ok(item)) => Some(Ok(item)),
            last => datasets.drain(..).find_map(|(files, name)| files.check().reading(name).err()).map(Err).or(last),
        }))
    }

    pub fn check(&self) -> Fallible<()> {
        match self.0.iter().find(|(file, then)| state_of(file, then.1.is_some()).as_ref() != Some(then)) {
            Some((file, _)) => {
                let name = file.file_name().unwrap_or_default().display();
                Err(format!("{name} changed while it was being read; run again when nothing writes to it").into())
            }
            None => Ok(()),
        }
    }
}
