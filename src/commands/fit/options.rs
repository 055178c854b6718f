//! The options of `match` and `mosaic`.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::crs::Distance;
use crate::layer::CoverageRules;
use crate::ops::fit::Choosing;
use crate::options::Source;

/// Whose column stays, where both layers have one of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prefer {
    /// The input's.
    Input,
    /// The overlay's.
    Overlay,
}

/// Which columns of the two layers a merged result has.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Merge {
    /// Only these of the overlay's; all when empty.
    pub overlay_include: Vec<String>,
    /// None of these.
    pub overlay_exclude: Vec<String>,
    /// Only these of the input's; all when empty.
    pub input_include: Vec<String>,
    /// None of these.
    pub input_exclude: Vec<String>,
    /// Needed if a name is then left in both.
    pub prefer: Option<Prefer>,
}

/// How to fit one layer into another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FitOptions {
    /// The polygons to fit into.
    pub overlay: Source,
    /// The program that clips shards, as in [`crate::ClipOptions`].
    pub worker: PathBuf,
    /// Arguments that come before the worker's own.
    pub worker_arguments: Vec<OsString>,
    /// How each feature gets its overlay feature. By default `Auto` in [`crate::fit`], and in [`crate::mosaic`] a `One`
    /// that stops at a feature that lies in another overlay feature.
    pub assign: Option<Choosing>,
    /// A column of the input and one of the overlay. Among pairs that overlap, equal codes decide.
    pub match_columns: Option<(String, String)>,
    /// Overlay columns to copy to each row, as in [`crate::ClipOptions`].
    pub carry_columns: Vec<String>,
    /// Carry every overlay column, and keep the features of either layer that have no partner.
    pub merge: Option<Merge>,
    /// How the result is stitched.
    pub rules: CoverageRules,
    /// For `fit` only: as in [`crate::ExtendOptions`].
    pub precision: Option<Distance>,
    /// For `fit` only: a part of an overlay feature that is farther than this from all its features stays bare. By default
    /// it is a tenth of the longer side of their box, and features that would grow to over three times their area are refused.
    pub max_distance: Option<Distance>,
    /// Leave out a feature that has no place in an overlay feature. By default it stays as it came.
    pub drop_unassigned: bool,
    /// For `mosaic` only: the input as it was before it was extended.
    pub originals: Vec<Source>,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
    /// Give each overlay feature a shard and a process of its own.
    pub isolate: bool,
    /// Leave clip's work folder in place.
    pub keep_work_folder: bool,
}

impl FitOptions {
    /// The defaults, with `worker` as the program that clips shards.
    pub fn new(overlay: Source, worker: impl Into<PathBuf>) -> Self {
        Self {
            overlay,
            worker: worker.into(),
            worker_arguments: Vec::new(),
            assign: None,
            match_columns: None,
            carry_columns: Vec::new(),
            merge: None,
            rules: CoverageRules::default(),
            precision: None,
            max_distance: None,
            drop_unassigned: false,
            originals: Vec::new(),
            measure: false,
            isolate: false,
            keep_work_folder: false,
        }
    }
}
