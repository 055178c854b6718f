//! The place of one output.

use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result, within};
use crate::flag::OVERWRITE;
use crate::io::names;
use crate::system;

/// What stands at a slot's path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occupant {
    /// A file that is replaced whole, if that is allowed.
    File { overwrite: bool },
    /// A dataset that keeps its other layers. It may be an input too.
    Container,
}

/// A local file, or folder of files, that a run will create or change.
#[derive(Clone)]
pub struct Slot {
    pub name: String,
    /// With links resolved, so that a link to an output still leads to it afterwards.
    pub path: PathBuf,
    pub occupant: Occupant,
    inputs: Vec<PathBuf>,
}

impl Slot {
    /// A file's slot that is free, or may be overwritten, and is none of `inputs`.
    pub fn claim(name: &str, overwrite: bool, inputs: &[PathBuf]) -> Result<Self> {
        let slot = Self::new(name, Occupant::File { overwrite }, inputs)?;
        slot.allow(&slot.path)?;
        system::check_replaceable(&slot.path).writing(name)?;
        Ok(slot)
    }

    pub fn of_container(name: &str) -> Result<Self> {
        Self::new(name, Occupant::Container, &[])
    }

    fn new(name: &str, occupant: Occupant, inputs: &[PathBuf]) -> Result<Self> {
        if name.starts_with("/vsi") || name.contains("://") {
            let cause = "an output must be a local path, so that it can appear whole; write it here and then upload it";
            return Err(Error::write(name, cause));
        }
        let given = Path::new(name);
        let folder = given.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let folder = system::real_path(folder)
            .map_err(|cause| within(format!("its folder {}", folder.display()), cause))
            .writing(name)?;
        let file = given.file_name().ok_or("it is not a file name").writing(name)?;
        if !system::is_file_name(&file.to_string_lossy()) {
            return Err(Error::write(name, "Windows allows no file of that name; choose another"));
        }
        let path = system::real_path(given).or_else(|_| system::absolute(&folder.join(file))).writing(name)?;
        let is_geodatabase = path.is_dir() && occupant == Occupant::Container && names::extension(name) == "gdb";
        if path.exists() && !path.is_file() && !is_geodatabase {
            return Err(Error::write(name, "it is a folder or a device; name a file"));
        }
        Ok(Self { name: name.into(), path, occupant, inputs: inputs.to_vec() })
    }

    /// Fails unless the output may put a file at `path`, which is its own or one beside it.
    pub fn allow(&self, path: &Path) -> Result<()> {
        let is_it = |other: &Path| same_file::is_same_file(other, path).unwrap_or(false);
        let holds = |input: &&PathBuf| {
            is_it(input) || path.is_dir() && system::real_path(input).is_ok_and(|input| input.ancestors().any(is_it))
        };
        if let Some(input) = self.inputs.iter().find(holds) {
            let cause = format!("it would replace {}, which is an input; choose another name", input.display());
            return Err(Error::write(&self.name, cause));
        }
        if self.occupant == (Occupant::File { overwrite: false }) && path.exists() {
            let what = if path == self.path { "it".into() } else { path.display().to_string() };
            return Err(Error::write(&self.name, format!("{what} exists; add {OVERWRITE} to replace it")));
        }
        Ok(())
    }

    /// Whether anything is there. A file of no bytes holds nothing.
    pub fn is_taken(&self) -> bool {
        self.path.metadata().is_ok_and(|facts| facts.is_dir() || facts.len() > 0)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }
}
