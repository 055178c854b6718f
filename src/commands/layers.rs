//! `--all-layers`: one command for every layer of a dataset or a folder.

use crate::flag::REPORT;
use crate::host::Hosted;
use std::fmt::Display;
use std::path::Path;

use crate::error::{Context, Error, Result, listed};
use crate::flag::{ALL_LAYERS, ISSUES_FILE, LAYER, OUTPUT_LAYER, PREVIEW, SPLIT_BY};
use crate::gdal::config::with_run;
use crate::io::contents::Contents;
use crate::io::format::{self, Format};
use crate::io::input::ReadSet;
use crate::io::names;
use crate::io::table::schema;
use crate::options::{Destination, Source};
use crate::output::{Delivery, file_name_for};
use crate::runtime::Settings;
use crate::summary::Summary;

/// Does `command` for every layer of `input` that has geometry, into layers of the same names.
///
/// `input` is a dataset or a folder of them. `output` is a GeoPackage or another dataset with layers, or else a folder
/// that gets a file for each. All places are known to be free before the first is written, and each layer appears whole.
pub fn each_layer(
    input: &Source,
    output: &Destination,
    settings: &Settings,
    mut command: impl FnMut(&Source, &Destination) -> Result<Summary>,
) -> Result<Summary> {
    refuse_conflicts(input, output)?;
    let output = &Destination { earlier_layers: Some(Hosted(Default::default())), ..output.clone() };
    let mut total = Summary { output: Some(names::without_password(&output.dataset)), ..Summary::default() };
    let jobs = with_run(settings, |run| {
        let Contents { layers, tables, .. } = Contents::of(input)?;
        if layers.is_empty() {
            return Err(Error::read(names::without_password(&input.dataset), "it has no layer with geometry"));
        }
        if !tables.is_empty() {
            total.notes.push(format!(
                "these tables have no geometry, and are left out: {}",
                listed(tables.iter().map(|(name, _)| name))
            ));
        }
        let mut jobs: Vec<(String, Source, Destination)> = Vec::new();
        for (own, source) in layers {
            let name = schema::free_name(&own, jobs.iter().map(|job| job.0.as_str()));
            if name != own {
                total.notes.push(format!("there are two layers {own}, so that of {} is named {name}", source.dataset));
            }
            let destination = destination_of(&name, &source, output)?;
            Delivery::plan(
                &Destination { label_column: None, overlay_label_column: None, ..destination.clone() },
                None,
                &ReadSet::default(),
                run,
            )?;
            jobs.push((name, source, destination));
        }
        Ok(jobs)
    })?;
    for (name, source, destination) in &jobs {
        let done = || listed(jobs[..total.layers.len()].iter().map(|job| &job.0));
        // A topology is written again with each further layer.
        let is_ours = destination.earlier_layers.is_some() && !total.layers.is_empty();
        let summary =
            command(source, &Destination { overwrite: destination.overwrite || is_ours, ..destination.clone() })
                .map_err(|error| match error {
                    Error::Cancelled => error,
                    _ if total.layers.is_empty() => error,
                    _ => Error::Failed(format!("layer {name}: {error}. The layers that are written: {}", done())),
                })?;
        add(&mut total, name, summary);
    }
    Ok(total)
}

fn refuse_conflicts(input: &Source, output: &Destination) -> Result<()> {
    let has_other_issues = output.issues_file.as_ref().is_some_and(|name| names::extension(name) != "gpkg");
    let of_one_layer: [(&dyn Display, bool); 8] = [
        (&REPORT, output.report.is_some()),
        (&LAYER, input.layer.is_some()),
        (&"a stream or a table", input.dataset == "-" || input.table.is_some()),
        (&"a result that is not written", ["", "-"].contains(&output.dataset.as_str())),
        (&OUTPUT_LAYER, output.layer.is_some()),
        (&PREVIEW, output.preview.is_some()),
        (&SPLIT_BY, output.split_by.is_some()),
        (&format!("an {ISSUES_FILE} that is no GeoPackage"), has_other_issues),
    ];
    match of_one_layer.into_iter().find(|(_, is_given)| *is_given) {
        Some((what, _)) => Err(Error::Usage(format!("{ALL_LAYERS} cannot go with {what}, which is for one layer"))),
        None => Ok(()),
    }
}

/// A layer that gives no rows is written all the same, so that the others are too.
fn destination_of(name: &str, source: &Source, output: &Destination) -> Result<Destination> {
    let each = Destination { allow_empty: true, earlier_layers: None, ..output.clone() };
    let place = Path::new(&output.dataset);
    let chosen = Format::choose(&output.dataset, output.format.as_deref());
    if matches!(chosen, Ok(Format::TopoJson)) && place.extension().is_some() {
        let beside = format!("{}_issues.gpkg", place.with_extension("").to_string_lossy());
        let (issues_file, earlier_layers) =
            (output.issues_file.clone().or(Some(beside)), output.earlier_layers.clone());
        return Ok(Destination { layer: Some(name.into()), issues_file, earlier_layers, ..each });
    }
    if names::is_database(&output.dataset)
        || (chosen.as_ref().is_ok_and(Format::is_container) && place.extension().is_some())
    {
        return Ok(Destination { layer: Some(name.into()), ..each });
    }
    if place.extension().is_some() && !place.is_dir() {
        return Err(Error::Usage(format!(
            "{} holds one layer; with {ALL_LAYERS}, name a .gpkg or .topojson file, or a folder",
            output.dataset
        )));
    }
    let own = Format::choose(&source.dataset, None).ok().filter(|format| format::is_checked(format.name()));
    let format = if output.format.is_some() { chosen? } else { own.unwrap_or(Format::Ogr("GPKG".into())) };
    std::fs::create_dir_all(place).writing(&output.dataset)?;
    let file = place.join(format!("{}.{}", file_name_for(name), format.usual_extension()));
    Ok(Destination { dataset: file.to_string_lossy().into_owned(), format: Some(format.name().into()), ..each })
}

fn add(total: &mut Summary, name: &str, layer: Summary) {
    total.rows_in += layer.rows_in;
    total.rows_out += layer.rows_out;
    total.cut += layer.cut;
    total.dropped += layer.dropped;
    total.repaired += layer.repaired;
    for (sum, own) in [(&mut total.gained_m2, layer.gained_m2), (&mut total.lost_m2, layer.lost_m2)] {
        *sum = own.map(|own| own + sum.unwrap_or(0.0)).or(*sum);
    }
    total.defects = layer.defects.map(|defects| defects + total.defects.unwrap_or(0));
    for (kind, count) in &layer.issues {
        *total.issues.entry(kind.clone()).or_default() += count;
    }
    for note in &layer.notes {
        if !total.notes.contains(note) {
            total.notes.push(note.clone());
        }
    }
    total.warnings.extend(layer.warnings.iter().map(|warning| format!("layer {name}: {warning}")));
    total.layers.push(layer);
}
