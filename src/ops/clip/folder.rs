//! The work folder: the files that stages hand on, and a manifest of what they were made from.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Assign;
use crate::crs::Crs;
use crate::error::{Context, Error, Result};
use crate::flag::{NAME, STEP, STEP_INPUTS, TMP_DIR};
use crate::io::input::ReadSet;
use crate::io::names;
use crate::runtime::Run;
use crate::runtime::cleanup::TemporaryFolder;
use crate::runtime::scratch_label;
use crate::summary::Summary;
use crate::system;
use ogrcut_kernel::{Kind, Rect};

/// The release, and a number that rises whenever the folder's files change within one.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/4");

pub const FEATURES: &str = "features.arrows";
pub const ATTRIBUTES: &str = "attributes.arrows";
pub const PLACEMENTS: &str = "placements.arrows";
pub const INPUTS_ISSUES: &str = "inputs-issues.arrows";
pub const ASSIGN_ISSUES: &str = "assign-issues.arrows";
const MANIFEST: &str = "manifest.json";
const SHARDS: &str = "shards";

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    version: String,
    pub inputs: Option<InputsRecord>,
    pub assign: Option<AssignRecord>,
    /// Set once the shards are written.
    pub shards: Option<Vec<Shard>>,
}

/// What the `inputs` stage found.
#[derive(Clone, Serialize, Deserialize)]
pub struct InputsRecord {
    pub stamp: Stamp,
    pub summary: Summary,
    /// The name of each input.
    pub names: Vec<String>,
    pub read: ReadSet,
    /// As [`Crs::definition`] gives it.
    pub crs: Option<String>,
    pub kind: Option<Kind>,
    pub extent: Option<[f64; 4]>,
    pub rows: u64,
}

impl InputsRecord {
    pub fn crs(&self) -> Result<Option<Crs>> {
        self.crs.as_deref().map(Crs::parse).transpose().or_fail()
    }

    pub fn extent(&self) -> Rect {
        self.extent.map_or(Rect::EMPTY, Rect::from_sides)
    }

    pub fn names(&self) -> Vec<Arc<str>> {
        self.names.iter().map(|name| name.as_str().into()).collect()
    }
}

/// What the `assign` stage decided.
#[derive(Clone, Serialize, Deserialize)]
pub struct AssignRecord {
    pub stamp: Stamp,
    pub summary: Summary,
    pub mode: Assign,
    pub shards: Vec<Shard>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Shard {
    pub name: String,
    /// The overlay features whose jobs it holds: each one's number and FID.
    pub overlays: Vec<(usize, i64)>,
    pub mode: Assign,
    pub jobs: u64,
    pub weight: u64,
}

/// The options and files that a stage's work depends on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    options: String,
    files: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
}

impl Stamp {
    pub fn new<'a>(options: &str, files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let state = |file: &PathBuf| fs::metadata(file).and_then(|facts| Ok((facts.len(), facts.modified()?))).ok();
        Self {
            options: names::without_password(options),
            files: files
                .into_iter()
                .map(|file| (std::path::absolute(file).unwrap_or(file.clone()), state(file)))
                .collect(),
        }
    }

    /// Fails if `step` would now do something else than it did.
    pub fn check(&self, options: &str, step: &str) -> Result<()> {
        let now = Self::new(options, self.files.iter().map(|file| &file.0));
        let what = match now.files.iter().zip(&self.files).find(|(now, then)| now != then) {
            _ if now.options != self.options => "the datasets or options have".into(),
            Some(((file, _), _)) => format!("{} has", file.display()),
            None => return Ok(()),
        };
        Err(Error::Failed(format!("{what} changed since {STEP} {step} ran; run the steps again from there")))
    }
}

pub struct WorkFolder {
    pub path: PathBuf,
    /// Removes the folder when dropped.
    temporary: Option<TemporaryFolder>,
}

impl WorkFolder {
    pub fn at(path: &Path) -> Self {
        Self { path: path.into(), temporary: None }
    }

    /// A new folder, which is removed when dropped unless it `is_kept`.
    pub fn fresh(name: &str, is_kept: bool, run: &Run) -> Result<Self> {
        let (prefix, label) = (format!("{name}-"), scratch_label(&run.tmp_dir));
        if is_kept {
            return Ok(Self::at(
                &tempfile::Builder::new().prefix(&prefix).tempdir_in(&run.tmp_dir).writing(label)?.keep(),
            ));
        }
        let temporary = TemporaryFolder::new(&run.tmp_dir, &prefix).writing(label)?;
        Ok(Self { path: temporary.path().into(), temporary: Some(temporary) })
    }

    pub fn is_kept(&self) -> bool {
        self.temporary.is_none()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn shard(&self, name: &str) -> PathBuf {
        self.path.join(SHARDS).join(format!("{name}.gpkg"))
    }

    /// It exists only once the shard is done.
    pub fn result(&self, name: &str) -> PathBuf {
        self.shard(name).with_extension("arrows")
    }

    /// Empty if no stage has finished.
    pub fn manifest(&self) -> Result<Manifest> {
        let path = self.file(MANIFEST);
        let label = format!("the work folder {}", self.path.display());
        if !path.exists() {
            return Ok(Manifest::default());
        }
        let manifest: serde_json::Value = serde_json::from_slice(&fs::read(path).reading(&label)?).reading(&label)?;
        if manifest["version"] != VERSION {
            let cause = format!(
                "another version of ogrcut made it ({}, and this is {VERSION:?}); delete it and start again from {STEP_INPUTS}",
                manifest["version"]
            );
            return Err(Error::read(label, cause));
        }
        serde_json::from_value(manifest).reading(label)
    }

    /// Records the stages that are done. With no `assign`, its shards and their results are removed.
    pub fn record(&self, inputs: Option<&InputsRecord>, assign: Option<&AssignRecord>) -> Result<()> {
        let shards = assign.map(|assign| assign.shards.clone());
        self.write(&Manifest { version: VERSION.into(), inputs: inputs.cloned(), assign: assign.cloned(), shards })
    }

    /// Records the shards of features that are not in the folder.
    pub fn record_shards(&self, shards: &[Shard]) -> Result<()> {
        self.write(&Manifest { version: VERSION.into(), shards: Some(shards.into()), ..Manifest::default() })
    }

    /// Those of a folder whose `assign` step has run.
    pub fn shards(&self) -> Result<Vec<Shard>> {
        self.manifest()?.shards.ok_or_else(|| self.lacks("assign"))
    }

    fn write(&self, manifest: &Manifest) -> Result<()> {
        let label = scratch_label(&self.path);
        let aside = self.file("manifest.unfinished");
        let shards = self.file(SHARDS);
        let text = serde_json::to_vec(manifest).writing(&label)?;
        fs::create_dir_all(&shards)
            .and_then(|()| fs::write(&aside, text))
            .and_then(|()| system::rename(&aside, &self.file(MANIFEST)))
            .writing(&label)?;
        if manifest.shards.is_none() {
            fs::remove_dir_all(&shards).and_then(|()| fs::create_dir(&shards)).writing(&label)?;
        }
        Ok(())
    }

    pub fn lacks(&self, step: &str) -> Error {
        Error::Failed(format!(
            "{STEP} {step} has not finished in {}; run it first, with the same {TMP_DIR} and {NAME}",
            self.path.display()
        ))
    }
}
