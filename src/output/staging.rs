//! Outputs are written aside, in a hidden folder beside their place.

use std::fs;
use std::path::{Path, PathBuf};

use super::Slot;
use super::disk::{self, WriteBehind};
use super::geodatabase::FolderState;
use super::slot::Occupant;
use crate::crs::Crs;
use crate::error::{Context, Error, Result};
use crate::io::gpkg::merge::Change;
use crate::io::names;
use crate::runtime::cleanup::TemporaryFolder;
use crate::system;

/// How a staged output takes its place.
pub enum Arrival {
    Rename,
    /// By a rename if there is no such GeoPackage, and otherwise into it.
    Merge(Change),
    /// In place of the geodatabase that it is a copy of, which must still be in that state.
    Exchange(FolderState),
}

/// An output being written. Dropping it leaves no trace.
pub struct Staged {
    /// Where to write. Files that a driver puts beside this one are published with it.
    pub path: PathBuf,
    pub slot: Slot,
    pub arrival: Arrival,
    write_behind: Option<WriteBehind>,
    aside: TemporaryFolder,
}

/// A file that was written, and its final place.
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Staged {
    pub fn new(slot: &Slot) -> Result<Self> {
        let aside = TemporaryFolder::new(slot.folder(), ".ogrcut-unfinished-").writing(&slot.name)?;
        let path = aside.path().join(slot.path.file_name().unwrap_or_default());
        let will_be_renamed = slot.occupant != Occupant::Container || !slot.path.exists();
        let write_behind = (will_be_renamed && system::SYNCS_OPEN_FILES).then(|| WriteBehind::start(path.clone()));
        let write_behind = write_behind.transpose().writing(&slot.name)?;
        Ok(Self { path, slot: slot.clone(), arrival: Arrival::Rename, write_behind, aside })
    }

    pub fn finish_writing(&mut self) -> Result<()> {
        self.write_behind.take().map_or(Ok(()), WriteBehind::finish).writing(&self.slot.name)
    }

    /// The moves that put it in place, with the main file's last. Each is allowed, and its file is whole on the disk.
    pub fn ready_moves(&mut self) -> Result<Vec<Move>> {
        self.finish_writing()?;
        let name = &self.slot.name;
        let mut moves = Vec::new();
        for entry in fs::read_dir(self.aside.path()).writing(name)? {
            let entry = entry.writing(name)?;
            let step = Move { from: entry.path(), to: self.slot.folder().join(entry.file_name()) };
            if step.from == self.path || !step.is_prj_that_stays() {
                moves.push(step);
            }
        }
        if moves.is_empty() {
            return Err(Error::write(name, "the driver wrote no file"));
        }
        moves.sort_by_key(|step| step.from == self.path);
        for Move { from, to } in &moves {
            self.slot.allow(to)?;
            // A geodatabase's copy shares files with the original, which are not ours to touch.
            if !matches!(self.arrival, Arrival::Exchange(_)) {
                disk::check_room(from).writing(name)?;
            }
            disk::sync_all_of(from).writing(name)?;
            system::inherit_access(from, if to.exists() { to } else { &self.slot.path }).writing(name)?;
        }
        Ok(moves)
    }
}

impl Move {
    /// A CSV file and a Shapefile of one name share a .prj, which stays if it is right for both.
    fn is_prj_that_stays(&self) -> bool {
        let crs = |file: &Path| Crs::embedded(&fs::read_to_string(file).ok()?).ok();
        names::extension(&self.from.to_string_lossy()) == "prj"
            && crs(&self.to).is_some_and(|old| crs(&self.from).is_some_and(|new| new.same_as(&old)))
    }
}
