//! `--report`: one web page that needs no network, and tells of a run to someone who does not know the tool.
//!
//! The template escapes every value. The map and the tables each have a budget, so the page is under 10 MB for any layer, and
//! says what it leaves out.

mod map;
mod sentences;
mod tables;

use std::path::Path;

use minijinja::value::Serde;
use serde::Serialize;

use super::preview::{Scene, View};
use super::slot::Slot;
use super::staging::Staged;
use crate::error::{Context, Error, Result};
use crate::flag::REPORT;
use crate::io::input::ReadSet;
use crate::io::names;
use crate::options::Destination;
use crate::summary::Summary;
pub use sentences::Datasets;

#[derive(Serialize)]
struct Page {
    title: &'static str,
    version: &'static str,
    sentences: Vec<String>,
    warnings: Vec<String>,
    map: Option<map::Map>,
    sections: Vec<tables::Section>,
    style: &'static str,
    script: &'static str,
}

pub fn claim(path: &Path, overwrite: bool, inputs: &ReadSet) -> Result<(Slot, Datasets)> {
    let name = path.to_string_lossy();
    if !["html", "htm"].contains(&names::extension(&name).as_str()) {
        return Err(Error::Usage(format!("{REPORT} {name}: the name must end in .html")));
    }
    Ok((Slot::claim(&name, overwrite, &inputs.files)?, Datasets::of(inputs)))
}

/// Writes the page aside.
pub fn write(
    (slot, datasets): &(Slot, Datasets),
    scene: &Scene,
    summary: &Summary,
    destination: &Destination,
) -> Result<Staged> {
    let extent = Some(scene.rows.stats.extent).filter(|extent| !extent.is_empty()).unwrap_or(scene.issues.stats.extent);
    let view = View::new(extent, scene.finisher.crs.as_ref());
    let units = (!summary.changes.is_empty()).then(|| tables::of_units(scene.rows, summary, &view)).transpose()?;
    let issues = (!summary.issues.is_empty()).then(|| tables::of_issues(scene.issues, &view)).transpose()?;
    let page = Page {
        title: Some(destination.wording.title).filter(|title| !title.is_empty()).unwrap_or("What ogrcut did"),
        version: env!("CARGO_PKG_VERSION"),
        sentences: sentences::of(summary, datasets, destination.wording),
        warnings: summary.warnings.iter().take(50).map(|warning| sentences::shortened(warning, 1000)).collect(),
        map: (!extent.is_empty()).then(|| map::Map::of(scene, &view)).transpose()?,
        sections: units.into_iter().chain(issues).collect(),
        style: include_str!("page.css"),
        script: include_str!("page.js"),
    };
    let text = minijinja::Environment::new()
        .render_named_str("page.html", include_str!("page.html"), Serde(page))
        .or_fail()?;
    let staged = Staged::new(slot)?;
    std::fs::write(&staged.path, text).writing(&slot.name)?;
    Ok(staged)
}
