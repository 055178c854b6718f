//! The options of `clip`.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::flag::{
    ASSIGN_ALL, ASSIGN_ONE, CARRY_COLUMN, ISOLATE, KEEP_WHOLE, MATCH_COLUMN, NAME, ORIGINAL, PART, SHARE, STEP, TMP_DIR,
};
use crate::options::{Measures, Part, Source};

/// What each input feature is clipped to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Assign {
    /// As `Union`; but `All` if an overlay column is carried or split by, `Many` with match columns or if features are also
    /// kept whole, and `One` with an original. A feature that this `One` would lose to another overlay feature stops the run.
    #[default]
    Auto,
    /// The one overlay feature that most of its file's features overlap.
    One,
    /// The overlay feature that it overlaps most.
    Many,
    /// Every overlay feature that it overlaps, with a row for each.
    All,
    /// The overlay as a whole.
    Union,
    /// All that lies outside the overlay.
    Erase,
}

impl Assign {
    /// Whether each feature is fitted into one overlay feature, and so is missed if it gives nothing.
    pub(crate) fn fits(self) -> bool {
        matches!(self, Self::One | Self::Many)
    }

    pub(crate) fn is_whole_overlay(self) -> bool {
        matches!(self, Self::Union | Self::Erase)
    }
}

/// A stage of `clip`. Each needs the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Read and repair the inputs.
    Inputs,
    /// Choose overlay features, and write the shards.
    Assign,
    /// Clip the shards that have no result yet.
    Clip,
    /// Mend detached pieces, and write the result.
    Outputs,
}

/// How to clip.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClipOptions {
    /// The polygons to clip to.
    pub overlay: Source,
    /// The program that clips shards: `ogrcut` of the same version as this library, or any program that starts by calling
    /// [`crate::serve_as_worker`].
    pub worker: PathBuf,
    /// Arguments that come before the worker's own, as for an interpreter.
    pub worker_arguments: Vec<OsString>,
    /// What each input feature is clipped to.
    pub assign: Assign,
    /// The input as it was before it was extended, which decides whether a detached piece is merged.
    pub original: Option<Source>,
    /// A column of the input and one of the overlay. Among pairs that overlap, equal codes decide.
    pub match_columns: Option<(String, String)>,
    /// Overlay columns to copy to each row. `*` is all of them, and `old:new` gives one another name.
    pub carry_columns: Vec<String>,
    /// Clip to the land within this distance of the overlay, which may then be of any geometry.
    pub within: Option<crate::crs::Distance>,
    /// Choose features and carry columns, but cut nothing.
    pub keep_whole: bool,
    /// Read only this share of the input, and write it to a file in the output folder.
    pub part: Option<Part>,
    /// Columns that follow the size of each piece.
    pub measures: Measures,
    /// Give each overlay feature a shard and a process of its own.
    pub isolate: bool,
    /// Run only this stage, in a work folder under [`crate::Settings::tmp_dir`].
    pub step: Option<Step>,
    /// Labels the work folder; by default, with the first input's name.
    pub name: Option<String>,
    /// Leave the work folder in place.
    pub keep_work_folder: bool,
}

impl ClipOptions {
    /// A clip to all of `overlay`. `worker` is the executable that clips shards.
    pub fn new(overlay: Source, worker: impl Into<PathBuf>) -> Self {
        Self {
            assign: Assign::Auto,
            overlay,
            worker: worker.into(),
            worker_arguments: Vec::new(),
            original: None,
            match_columns: None,
            carry_columns: Vec::new(),
            within: None,
            keep_whole: false,
            part: None,
            measures: Measures::default(),
            isolate: false,
            step: None,
            name: None,
            keep_work_folder: false,
        }
    }

    /// The same for a clip that streams, which starts no worker.
    pub fn streaming(overlay: Source) -> Self {
        Self::new(overlay, "")
    }

    /// What `assign` comes to, if the result is split by a column of the overlay or not.
    pub(crate) fn mode(&self, splits_by_overlay: bool) -> Assign {
        let carries = splits_by_overlay || !self.carry_columns.is_empty();
        match self.assign {
            Assign::Auto if self.match_columns.is_some() || (self.keep_whole && carries) => Assign::Many,
            Assign::Auto if self.original.is_some() => Assign::One,
            Assign::Auto if carries => Assign::All,
            Assign::Auto => Assign::Union,
            given => given,
        }
    }

    /// Whether each feature is cut as it comes, with no work folder.
    pub(crate) fn streams(&self) -> bool {
        self.assign != Assign::One && self.original.is_none() && !self.isolate && self.step.is_none()
    }

    pub(crate) fn check(&self) -> Result<()> {
        let fits = self.mode(false).fits();
        let conflict = if self.part.is_some() && !self.streams() {
            &format!(
                "{PART} is for a clip that streams, so it cannot go with {ASSIGN_ONE}, {ORIGINAL}, {ISOLATE} or {STEP}"
            )
        } else if !self.streams() && self.worker.as_os_str().is_empty() {
            &format!("{ASSIGN_ONE}, {ORIGINAL}, {ISOLATE} and {STEP} start workers, so they need a program for those")
        } else if !fits && self.original.is_some() {
            &format!("{ORIGINAL} is for mending detached pieces, which only {ASSIGN_ONE} and largest do")
        } else if !fits && self.match_columns.is_some() {
            &format!("{MATCH_COLUMN} chooses among overlay features, which only {ASSIGN_ONE} and largest do")
        } else if self.assign.is_whole_overlay() && !self.carry_columns.is_empty() {
            &format!("{CARRY_COLUMN} needs one overlay feature for each row; use {ASSIGN_ALL}, largest or one")
        } else if self.keep_whole && (self.original.is_some() || self.isolate || !self.measures.share.is_empty()) {
            &format!("{KEEP_WHOLE} cuts nothing, so it cannot go with {ORIGINAL}, {ISOLATE} or {SHARE}")
        } else if self.name.as_ref().is_some_and(|name| name.contains(['/', '\\'])) {
            &format!("{NAME} labels a folder, so it cannot hold a slash; {TMP_DIR} says where that folder goes")
        } else {
            return Ok(());
        };
        Err(Error::Usage(conflict.into()))
    }
}
