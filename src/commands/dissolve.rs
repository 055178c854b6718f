//! `dissolve`: one feature for each group.

use super::whole_layer::{deliver_layer, load_layer};
use crate::error::Result;
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::issues::IssueLog;
use crate::layer::{Holding, InputSet};
use crate::ops::dissolve::{self, GroupColumns};
use crate::options::{Destination, Source};
use crate::output::Delivery;
use crate::runtime::Settings;
use crate::summary::Summary;

/// How to dissolve.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DissolveOptions {
    /// The columns whose values make a group. With none, all features are one.
    pub group_by: Vec<String>,
    /// Columns that are added up.
    pub sums: Vec<String>,
    /// Columns that are averaged by size.
    pub means: Vec<String>,
    /// Add `length_m` or `area_m2`, on the ellipsoid.
    pub measure: bool,
}

impl DissolveOptions {
    /// Those that it needs.
    pub(super) fn columns(&self) -> Vec<String> {
        [&self.group_by[..], &self.sums, &self.means].concat()
    }
}

/// Writes a row for each group of the features of `inputs`, sorted by key. From a coverage, each outline has just the vertices
/// that lay along it.
pub fn dissolve(
    inputs: &[Source],
    output: &Destination,
    options: &DissolveOptions,
    settings: &Settings,
) -> Result<Summary> {
    with_run(settings, |run| {
        let DissolveOptions { group_by, sums, means, measure } = options;
        let needed = options.columns();
        let inputs: Vec<Source> = inputs.iter().map(|source| source.with_columns(&needed)).collect();
        let inputs = InputSet::open(&inputs, None, &run.report)?;
        let crs = inputs.leader().crs.as_ref();
        let columns = GroupColumns::new(&inputs.layers[0].name, &inputs.schema, group_by, sums, means)?;
        let delivery = Delivery::plan(output, None, &ReadSet::of(&inputs.layers), run)?;
        let log = IssueLog::new(crs, run);
        let groups = dissolve::dissolve(
            &load_layer(&inputs, Holding::All, crs, output, &log, run)?,
            &columns,
            output.explode,
            run,
        )?;
        deliver_layer(&groups, inputs.kind(), *measure, &delivery, log, run)
    })
}
