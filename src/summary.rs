//! What a run did, and what the user should know of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The account of a finished run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Features read, after filters.
    pub rows_in: u64,
    /// Rows written.
    pub rows_out: u64,
    /// Features that were cut, or that the command changed in its own way.
    pub cut: u64,
    /// Features that gave no row.
    pub dropped: u64,
    /// Input features that were repaired.
    pub repaired: u64,
    /// The number of issue rows of each kind.
    pub issues: BTreeMap<String, u64>,
    /// The dataset written, if any.
    pub output: Option<String>,
    /// The layer written, in a format that has layers.
    pub output_layer: Option<String>,
    /// The dataset that holds the issues, if there are any.
    pub issues_output: Option<String>,
    /// The layer that holds the issues, in a format that has layers.
    pub issues_layer: Option<String>,
    /// The work folder, if it was kept.
    pub work_folder: Option<String>,
    /// After a check of a coverage: its overlaps, unmatched edges and gaps that would be closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defects: Option<u64>,
    /// After [`crate::change`]: the units of each class. A cluster counts its old units or its new, whichever are more.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub changes: BTreeMap<String, u64>,
    /// After [`crate::join`]: the features of the `input` and of the `other` layer that found no partner.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub without_partner: BTreeMap<String, u64>,
    /// After [`crate::rasterize`]: the raster's width and height.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cells: Option<[u64; 2]>,
    /// After [`crate::Burn::Sum`]: the amount that lay on no cell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<f64>,
    /// After fitting, stitching or extending a layer on the Earth: the square metres that features gained, each counted alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gained_m2: Option<f64>,
    /// The square metres that they lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_m2: Option<f64>,
    /// After [`crate::Destination::split_by`]: the files written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
    /// After [`crate::each_layer`]: the account of each layer, which the counts above add up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<Summary>,
    /// Choices made on the user's behalf.
    pub notes: Vec<String>,
    /// Things that may make the result other than the user meant.
    pub warnings: Vec<String>,
}

/// A whole number with commas between its thousands.
pub(crate) fn with_commas(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}

/// Square metres to about three digits: as km², unless they are under a hectare.
pub(crate) fn spelled_area(area: f64) -> String {
    let (number, unit) = if area == 0.0 || area >= 1e4 { (area / 1e6, "km²") } else { (area, "m²") };
    match number {
        0.0 | 99.5.. => format!("{} {unit}", with_commas(number.round() as u64)),
        ..0.01 => format!("under 0.01 {unit}"),
        _ => format!("{number:.*} {unit}", (2.0 - number.log10().floor()).min(3.0) as usize),
    }
}
