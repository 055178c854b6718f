//! What went in and what came out, in plain sentences.

use std::path::Path;

use crate::error::listed;
use crate::io::input::{Opening, ReadSet};
use crate::io::{literal, names};
use crate::options::Wording;
use crate::summary::{Summary, spelled_area, with_commas};

/// The names of the inputs, and of any second layer.
pub struct Datasets {
    inputs: Vec<String>,
    overlays: Vec<String>,
    is_raster: bool,
}

/// A page is passed on, so it names a file without its folder.
fn short_name(dataset: &str) -> String {
    let name = names::without_password(names::without_query(dataset));
    match Path::new(&name).file_name() {
        _ if literal::is_wkt(dataset) => literal::LABEL.into(),
        _ if names::is_database(dataset) => "a database".into(),
        file => file.map_or(name.clone(), |file| file.to_string_lossy().into_owned()),
    }
}

impl Datasets {
    pub fn of(read: &ReadSet) -> Self {
        let name = |Opening { source, .. }: &Opening| {
            short_name(&source.dataset) + &source.layer.as_ref().map(|layer| format!(" ({layer})")).unwrap_or_default()
        };
        let [mut inputs, overlays] =
            [&read.sources, &read.overlays].map(|sources| sources.iter().map(name).collect::<Vec<_>>());
        let is_raster = inputs.is_empty();
        inputs.extend(read.files.last().filter(|_| is_raster).map(|file| short_name(&file.to_string_lossy())));
        Self { inputs, overlays, is_raster }
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", with_commas(count), if count == 1 { "" } else { "s" })
}

fn were(count: u64, done: &str) -> String {
    format!("{} {} {done}.", counted(count, "feature"), if count == 1 { "was" } else { "were" })
}

pub fn of(summary: &Summary, datasets: &Datasets, wording: Wording) -> Vec<String> {
    let Datasets { inputs, overlays, is_raster } = datasets;
    let read = if *is_raster { "traced in" } else { "read from" };
    let against = if overlays.is_empty() { String::new() } else { format!(", and set against {}", listed(overlays)) };
    let mut all = vec![were(summary.rows_in, &format!("{read} {}{against}", listed(inputs)))];
    let place = summary.output.as_ref().map(|output| format!(", in {},", short_name(output))).unwrap_or_default();
    all.push(match (summary.cells, summary.defects) {
        (Some([width, height]), _) => {
            format!("The result{place} is a raster of {} by {} cells.", with_commas(width), with_commas(height))
        }
        (_, Some(defects)) => format!("They were only checked, and have {} to mend.", counted(defects, "fault")),
        _ => format!("The result{place} has {}.", counted(summary.rows_out, "row")),
    });
    let fates =
        [(summary.cut, wording.verb), (summary.repaired, "faulty, and repaired"), (summary.dropped, "left out")];
    all.extend(
        fates.into_iter().filter(|(count, done)| *count > 0 && !done.is_empty()).map(|(count, done)| were(count, done)),
    );
    if let Some((gained, lost)) = summary.gained_m2.zip(summary.lost_m2) {
        all.push(format!(
            "Together, features gained {} of land and lost {}.",
            spelled_area(gained),
            spelled_area(lost)
        ));
    }
    all.extend(
        summary.without_partner.get("input").map(|&count| format!("{} found no partner.", counted(count, "feature"))),
    );
    all.extend(
        summary
            .outside
            .filter(|amount| *amount != 0.0)
            .map(|amount| format!("A sum of {amount} lay outside the raster.")),
    );
    all.push(match summary.issues.values().sum() {
        0 => "Nothing needed attention.".into(),
        count => format!(
            "{} below {} what was found or changed.",
            counted(count, "issue"),
            if count == 1 { "says" } else { "say" }
        ),
    });
    all
}

pub fn shortened(text: &str, letters: usize) -> String {
    text.char_indices().nth(letters).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}
