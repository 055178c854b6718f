//! Outputs are written aside and renamed into place, so that they appear whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use crate::crs::Crs;
use crate::error::{Context, Error, Result};
use crate::io::names;
use crate::runtime::cleanup::{self, TemporaryFolder};

/// Files beside a Shapefile that describe it, and would misdescribe its replacement.
const SHAPEFILE_COMPANIONS: [&str; 5] = ["prj", "cpg", "qix", "sbn", "sbx"];

/// A local file, or folder of files, that a run will create or replace.
#[derive(Clone)]
pub struct Slot {
    pub name: String,
    /// With links resolved, so that a link to an output still leads to it afterwards.
    pub path: PathBuf,
    overwrite: bool,
    inputs: Vec<PathBuf>,
}

impl Slot {
    /// Refuses a name that is one of `inputs`, or that cannot be written. Does not ask whether it exists.
    pub fn new(name: &str, overwrite: bool, inputs: &[PathBuf]) -> Result<Self> {
        if name.starts_with("/vsi") || name.contains("://") {
            return Err(Error::write(
                name,
                "an output must be a local path, so that it can appear whole; write it here and then upload it",
            ));
        }
        let given = Path::new(name);
        let folder = given.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let folder =
            folder.canonicalize().map_err(|cause| format!("its folder {}: {cause}", folder.display())).writing(name)?;
        let file = given.file_name().ok_or("it is not a file name").writing(name)?;
        let slot = Self {
            name: name.into(),
            path: given.canonicalize().unwrap_or(folder.join(file)),
            overwrite,
            inputs: inputs.to_vec(),
        };
        slot.refuse_input(&slot.path)?;
        let is_geodatabase = slot.path.is_dir() && names::extension(name) == "gdb";
        if slot.path.exists() && !slot.path.is_file() && !is_geodatabase {
            return Err(Error::write(name, "it is a folder or a device; name a file"));
        }
        Ok(slot)
    }

    /// A slot that is free, or may be overwritten.
    pub fn claim(name: &str, overwrite: bool, inputs: &[PathBuf]) -> Result<Self> {
        let slot = Self::new(name, overwrite, inputs)?;
        slot.refuse_existing(&slot.path).map(|()| slot)
    }

    fn refuse_input(&self, path: &Path) -> Result<()> {
        let holds = |input: &&PathBuf| {
            same_file::is_same_file(input, path).unwrap_or(false)
                || input.canonicalize().is_ok_and(|input| input.starts_with(path))
        };
        match self.inputs.iter().find(holds) {
            Some(input) => Err(Error::write(
                &self.name,
                format!("it would replace {}, which is an input; choose another name", input.display()),
            )),
            None => Ok(()),
        }
    }

    fn refuse_existing(&self, path: &Path) -> Result<()> {
        if self.overwrite || !path.exists() {
            return Ok(());
        }
        let what = if path == self.path { "it".into() } else { path.display().to_string() };
        Err(Error::write(&self.name, format!("{what} exists; add --overwrite to replace it")))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    pub fn stage(&self) -> Result<Staged> {
        let aside = TemporaryFolder::new(self.folder(), ".ogrcut-unfinished-").writing(&self.name)?;
        Ok(Staged { path: aside.path().join(self.path.file_name().unwrap_or_default()), aside, slot: self.clone() })
    }
}

/// An output being written. Dropping it leaves no trace.
pub struct Staged {
    /// Where to write. Files that a driver puts beside this one are published with it.
    pub path: PathBuf,
    aside: TemporaryFolder,
    slot: Slot,
}

impl Staged {
    /// Each file written and its final place, with the main one last.
    fn moves(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let entries = fs::read_dir(self.aside.path())
            .and_then(Iterator::collect::<std::io::Result<Vec<_>>>)
            .writing(&self.slot.name)?;
        let mut moves: Vec<_> =
            entries.iter().map(|entry| (entry.path(), self.slot.folder().join(entry.file_name()))).collect();
        moves.sort_by_key(|(from, _)| *from == self.path);
        // A CSV file and a Shapefile of one name share a .prj, which stays if it is right for both.
        let crs = |file: &Path| Crs::embedded(&fs::read_to_string(file).ok()?).ok();
        let is_there =
            |from: &Path, to: &Path| to.exists() && crs(from).zip(crs(to)).is_some_and(|(new, old)| new.same_as(&old));
        moves.retain(|(from, to)| {
            *from == self.path || names::extension(&from.to_string_lossy()) != "prj" || !is_there(from, to)
        });
        moves.iter().try_for_each(|(from, _)| check_room(from)).writing(&self.slot.name)?;
        Ok(moves)
    }

    /// Puts all of `outputs` in place and removes the `stale` files, once each is known to be allowed.
    pub fn publish(outputs: Vec<Self>, stale: &[PathBuf]) -> Result<()> {
        let moves: Vec<_> = outputs.iter().map(Self::moves).collect::<Result<_>>()?;
        for (output, moves) in outputs.iter().zip(&moves) {
            if moves.is_empty() {
                return Err(Error::write(&output.slot.name, "the driver wrote no file"));
            }
            moves
                .iter()
                .try_for_each(|(_, to)| output.slot.refuse_input(to).and_then(|()| output.slot.refuse_existing(to)))?;
        }
        let guard = cleanup::uninterrupted();
        for (output, moves) in outputs.iter().zip(moves) {
            output.move_into_place(moves).writing(&output.slot.name)?;
        }
        drop(guard);
        stale.iter().filter(|file| file.exists()).try_for_each(|file| fs::remove_file(file).writing(file.display()))
    }

    fn move_into_place(&self, moves: Vec<(PathBuf, PathBuf)>) -> std::io::Result<()> {
        if names::extension(&self.slot.name) == "shp" {
            for extension in
                SHAPEFILE_COMPANIONS.iter().filter(|extension| !self.path.with_extension(extension).exists())
            {
                let old = self.slot.path.with_extension(extension);
                if old.exists() && self.slot.path.exists() {
                    fs::remove_file(old)?;
                }
            }
        }
        for (from, to) in moves {
            if to.is_dir() && from.is_dir() {
                fs::rename(&to, self.aside.path().join("replaced"))?;
            }
            fs::rename(from, to)?;
        }
        Ok(())
    }
}

/// Some drivers ignore a failed last write. A file that was cut short so has no room for one more byte.
fn check_room(path: &Path) -> std::io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| check_room(&entry?.path()));
    }
    let mut file = fs::File::options().append(true).open(path)?;
    let length = file.metadata()?.len();
    std::io::Write::write_all(&mut file, &[0]).and_then(|()| file.set_len(length))
}
