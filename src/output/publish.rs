//! Putting a run's outputs in place. All that can be refused is refused before the first of them appears.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::geodatabase::FolderState;
use super::slot::Occupant;
use super::staging::{Arrival, Move, Staged};
use super::{Slot, disk, sidecars};
use crate::error::{Context, Error, Fallible, Result};
use crate::io::gpkg::merge::{self, Change};
use crate::io::writer::LayerWriter;
use crate::runtime::Run;
use crate::runtime::cleanup::ExitHold;
use crate::system;

/// The outputs of a run, all written.
#[derive(Default)]
pub struct Publication {
    pub staged: Vec<Staged>,
    /// Datasets that are changed in place, and have yet to commit.
    pub transactions: Vec<Box<dyn LayerWriter>>,
    /// An earlier run's files that would mislead now.
    pub stale: Vec<PathBuf>,
}

impl Publication {
    pub fn publish(self, run: &Run) -> Result<()> {
        let mut ready = Vec::new();
        for mut staged in self.staged {
            let goes_inside =
                matches!(staged.arrival, Arrival::Merge(_)) && (staged.slot.path.exists() || !staged.path.exists());
            let moves = if goes_inside { Vec::new() } else { staged.ready_moves()? };
            ready.push((staged, moves));
        }
        refuse_shared_files(&ready)?;
        refuse_open_files(&ready, &self.stale)?;
        // What waits for a lock can still fail, so it goes first.
        ready.sort_by_key(|(staged, _)| staged.slot.occupant != Occupant::Container);
        let has_outputs = !(ready.is_empty() && self.transactions.is_empty());
        let hold = ExitHold::new();
        run.cancel.check()?;
        for transaction in self.transactions {
            transaction.close()?;
        }
        for (staged, moves) in &ready {
            let outcome = arrive(staged, moves, run).writing(&staged.slot.name);
            outcome.map_err(|error| run.cancel.check().err().unwrap_or(error))?;
            disk::sync_names_in(staged.slot.folder());
        }
        for file in self.stale.iter().filter(|file| file.exists()) {
            fs::remove_file(file).writing(file.display())?;
        }
        if has_outputs {
            hold.end_as_published();
        }
        Ok(())
    }
}

const CHANGED_MEANWHILE: &str = "another program has changed it meanwhile, so it is left as that made it; run again";

fn arrive(staged: &Staged, moves: &[Move], run: &Run) -> Fallible<()> {
    let place = &staged.slot.path;
    match &staged.arrival {
        Arrival::Merge(change) => {
            if moves.is_empty() || has_journal(place) || !system::rename_if_free(&staged.path, place)? {
                merge_into(staged, change, run)?;
            }
        }
        Arrival::Exchange(state) => {
            // Other runs wait here, and then find it changed.
            let _lock = system::lock_folder(staged.slot.folder())?;
            if FolderState::of(place)? != *state {
                return Err(CHANGED_MEANWHILE.into());
            }
            disk::replace_folder(&staged.path, place)?;
        }
        Arrival::Rename
            if staged.slot.occupant == Occupant::Container && (staged.slot.is_taken() || !place.exists()) =>
        {
            if !system::rename_if_free(&staged.path, place)? {
                return Err(CHANGED_MEANWHILE.into());
            }
        }
        Arrival::Rename => {
            clear_sidecars(&staged.slot, moves, run)?;
            for Move { from, to } in moves {
                system::rename(from, to)?;
            }
        }
    }
    Ok(())
}

/// A journal beside a SQLite file belongs to that very file, and would damage another of its name.
pub fn has_journal(path: &Path) -> bool {
    ["-wal", "-journal"].iter().any(|suffix| Path::new(&format!("{}{suffix}", path.display())).exists())
}

fn merge_into(staged: &Staged, change: &Change, run: &Run) -> Fallible<()> {
    let path = &staged.slot.path;
    if !path.exists() {
        // SQLite discards the journal of an empty file.
        File::options().append(true).create(true).open(path)?;
    }
    if let Some(table) = merge::merge(&staged.path, path, change, &run.cancel)? {
        run.report.edit().issues_layer = Some(table);
    }
    Ok(())
}

/// Sidecars that no new file replaces go, if the output may be overwritten. Otherwise they are not ours to remove.
fn clear_sidecars(slot: &Slot, moves: &[Move], run: &Run) -> Fallible<()> {
    for old in sidecars::beside(&slot.path) {
        // A CRS that stays right is not moved, but was written.
        let was_written =
            |step: &Move| step.to == old || old.file_name().is_some_and(|name| step.from.with_file_name(name).exists());
        match slot.allow(&old) {
            _ if moves.iter().any(was_written) => {}
            Ok(()) => fs::remove_file(old)?,
            Err(_) => run.report.warn(format!(
                "{} is from before, and may misdescribe {}; delete it",
                old.display(),
                slot.name
            )),
        }
    }
    Ok(())
}

/// Windows keeps a file that another program has open. Finding that out halfway would leave old and new files mixed.
fn refuse_open_files(ready: &[(Staged, Vec<Move>)], stale: &[PathBuf]) -> Result<()> {
    for (Staged { slot, .. }, moves) in ready.iter().filter(|(staged, _)| !matches!(staged.arrival, Arrival::Merge(_)))
    {
        let sidecars = sidecars::beside(&slot.path).into_iter().filter(|file| slot.allow(file).is_ok());
        let mut replaced = moves.iter().map(|step| step.to.clone()).chain(sidecars);
        replaced.try_for_each(|file| system::check_replaceable(&file)).writing(&slot.name)?;
    }
    stale.iter().try_for_each(|file| system::check_replaceable(file).writing(file.display()))
}

fn refuse_shared_files(ready: &[(Staged, Vec<Move>)]) -> Result<()> {
    let mut places = HashSet::new();
    let folded =
        |path: &Path| if system::IGNORES_CASE { path.to_string_lossy().to_lowercase().into() } else { path.to_owned() };
    match ready.iter().flat_map(|(_, moves)| moves).find(|step| !places.insert(folded(&step.to))) {
        Some(step) => {
            Err(Error::write(step.to.display(), "two outputs of this run need that file; give one another name"))
        }
        None => Ok(()),
    }
}
