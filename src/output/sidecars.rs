//! Files beside an output that describe it, and would misdescribe its replacement.

use std::path::{Path, PathBuf};

use crate::io::names;

/// GDAL's statistics, overviews and masks, which follow a file's whole name.
const ADDED: [&str; 5] = ["aux.xml", "ovr", "ovr.aux.xml", "msk", "msk.ovr"];

/// Those that take the place of a file's extension.
fn in_place_of(extension: &str) -> &'static [&'static str] {
    match extension {
        "shp" => &["prj", "qpj", "cpg", "qix", "sbn", "sbx", "fbn", "fbx", "ain", "aih", "idm", "ind"],
        "csv" => &["prj", "csvt"],
        "gml" => &["gfs", "xsd"],
        "tab" => &["ind"],
        "tif" | "tiff" => &["tfw", "tifw", "aux", "rrd"],
        "png" => &["pgw", "pngw"],
        _ => &[],
    }
}

/// Those that are there now. A `.prj` that another dataset of the same name needs is not among them.
pub fn beside(place: &Path) -> Vec<PathBuf> {
    let extension = names::extension(&place.to_string_lossy());
    let in_both_cases = |extension: &str| [extension.to_string(), extension.to_uppercase()];
    let has_namesake = |other: &&str| {
        *other != extension && in_both_cases(other).iter().any(|other| place.with_extension(other).exists())
    };
    let shares_prj = ["shp", "csv", "asc"].iter().any(has_namesake);
    let own = in_place_of(&extension).iter().filter(|own| **own != "prj" || !shares_prj);
    let files = own.flat_map(|own| in_both_cases(own)).map(|own| place.with_extension(own));
    let mut files: Vec<_> =
        files.chain(ADDED.map(|added| place.with_added_extension(added))).filter(|file| file.is_file()).collect();
    // Where letter case does not count, both spellings are one file.
    files.dedup_by(|one, other| same_file::is_same_file(one, other).unwrap_or(false));
    files
}
