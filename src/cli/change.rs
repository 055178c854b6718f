//! `ogrcut change`.

use crate::Command;
use clap::Args;

use super::common::{self, InputArgs, OutputArgs, RunArgs};
use super::host::Host;
use super::job::Job;
use super::words;
use crate::flag::{ALL_LAYERS, BBOX, FIELDS, NEW_WHERE, WHERE};
use crate::{ChangeOptions, Error};

const EXAMPLES: &str = "Examples:
  What was split, merged, redrawn or renamed, with a picture:
    ogrcut change wards_2020.gpkg wards_2025.gpkg --code-column code --name-column name --preview changes.png
  As a plain table, where the editions name their codes differently:
    ogrcut change old.gpkg new.gpkg changes.csv --code-column WD20CD:WD25CD --no-geometry";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct ChangeArgs {
    /// The old edition: a file, URL, PG: connection, or - for Arrow IPC
    old: String,
    /// The new edition
    new: String,
    /// Where to write [default: the new edition's name with _changes]
    output: Option<String>,

    /// Two units are linked when either has this share of its area in the other
    #[arg(long, value_name = "SHARE", default_value = "0.8", value_parser = words::share, help_heading = "Comparing")]
    min_share: f64,
    /// A unit is modified if its shared area over its combined area is under this
    #[arg(long, value_name = "SHARE", default_value = "0.98", value_parser = words::share, help_heading = "Comparing")]
    same: f64,
    /// In place of --same: it is modified if a border moved by more than this anywhere, such as 50m
    #[arg(
        long,
        value_name = "DISTANCE",
        allow_hyphen_values = true,
        conflicts_with = "same",
        help_heading = "Comparing"
    )]
    tolerance: Option<crate::Distance>,
    /// The column of codes; OLD:NEW if the editions name it differently
    #[arg(long, value_name = "NAME", help_heading = "Comparing")]
    code_column: Option<String>,
    /// The column of names; OLD:NEW if the editions name it differently
    #[arg(long, value_name = "NAME", help_heading = "Comparing")]
    name_column: Option<String>,

    /// The new edition's layer, if it has several
    #[arg(long, value_name = "NAME", help_heading = "New edition")]
    new_layer: Option<String>,
    /// Use only new features that pass this SQL condition
    #[arg(long, value_name = "SQL", help_heading = "New edition")]
    new_where: Option<String>,
    /// Assign a CRS to the new edition, with no reprojection
    #[arg(long, value_name = "CRS", help_heading = "New edition")]
    new_crs: Option<String>,
    /// The new edition's column that holds WKT, hex WKB or WKB
    #[arg(long, value_name = "NAME", help_heading = "New edition")]
    new_geometry_column: Option<String>,

    #[command(flatten)]
    reading: InputArgs,
    #[command(flatten)]
    writing: OutputArgs,
    /// Add area_m2, on the ellipsoid
    #[arg(long, help_heading = "Output")]
    measure: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl ChangeArgs {
    pub fn job(self, host: &Host) -> Result<Job, Error> {
        let old = self.reading.source(host, &self.old);
        if self.reading.all_layers || old.fields.is_some() || old.bbox.is_some() {
            return Err(Error::usage(format!(
                "change compares two whole layers, so it takes no {ALL_LAYERS}, {FIELDS} or {BBOX}; use {WHERE} and {NEW_WHERE}"
            )));
        }
        let new =
            common::layer(host, &self.new, &self.new_layer, &self.new_where, &self.new_crs, &self.new_geometry_column);
        let options = ChangeOptions {
            new,
            min_share: self.min_share,
            same: self.same,
            tolerance: self.tolerance,
            code_columns: self.code_column.map(|names| (names.clone(), names)),
            name_columns: self.name_column.map(|names| (names.clone(), names)),
            measure: self.measure,
        };
        let output = self.writing.destination(host, self.output.as_deref(), &self.new, "_changes", false)?;
        Ok(Job::planned(self.run, false, vec![old], output, Command::Change(options)))
    }
}
