//! Noticing that a file was replaced or changed while it was being read.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::names;
use crate::error::{Context, Fallible, Stream};
use crate::system;

#[derive(Clone, Default)]
pub struct FileStates(Vec<(PathBuf, State)>);

#[derive(Clone, PartialEq)]
struct State {
    identity: u64,
    /// `None` if they may change.
    contents: Option<Contents>,
}

#[derive(Clone, PartialEq)]
struct Contents {
    file: Stamp,
    /// That of a database's write-ahead log, if that holds anything.
    log: Option<Stamp>,
}

/// A size, and the time of the last write.
type Stamp = (u64, SystemTime);

fn is_database(file: &Path) -> bool {
    ["gpkg", "sqlite", "db", "mbtiles"].contains(&names::extension(&file.to_string_lossy()).as_str())
}

fn state_of(path: &Path, with_contents: bool) -> Option<State> {
    let stamp = |facts: &Metadata| Some((facts.len(), facts.modified().ok()?));
    let log = || {
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        stamp(&Path::new(&log).metadata().ok()?).filter(|&(size, _)| size > 0)
    };
    let facts = path.metadata().ok().filter(Metadata::is_file)?;
    let contents = Contents { file: stamp(&facts)?, log: (with_contents && is_database(path)).then(log).flatten() };
    Some(State { identity: system::file_identity(path).ok()?, contents: with_contents.then_some(contents) })
}

impl FileStates {
    /// For a layer. Others may write to a database meanwhile, since one transaction keeps what we read whole.
    pub fn of(files: &[PathBuf]) -> Self {
        Self::new(files, |file| !is_database(file))
    }

    /// For what is read with no lock held throughout, as rasters are.
    pub fn of_unlocked(files: &[PathBuf]) -> Self {
        Self::new(files, |_| true)
    }

    fn new(files: &[PathBuf], has_fixed_contents: fn(&Path) -> bool) -> Self {
        // A geodatabase's catalogue changes when another layer is added, GDAL may rebuild a Shapefile's index, and a viewer
        // writes a raster's statistics and overviews.
        let may_change = |file: &&PathBuf| {
            file.parent().is_some_and(|folder| names::extension(&folder.to_string_lossy()) == "gdb")
                || [".shx", ".aux.xml", ".ovr"].iter().any(|end| file.to_string_lossy().to_lowercase().ends_with(end))
        };
        let stated =
            |file: &PathBuf| Some((std::path::absolute(file).ok()?, state_of(file, has_fixed_contents(file))?));
        Self(files.iter().filter(|file| !may_change(file)).filter_map(stated).collect())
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
        match self.0.iter().find(|(file, then)| state_of(file, then.contents.is_some()).as_ref() != Some(then)) {
            Some((file, _)) => {
                let name = file.file_name().unwrap_or_default().display();
                Err(format!("{name} changed while it was being read; run again when nothing writes to it").into())
            }
            None => Ok(()),
        }
    }
}
