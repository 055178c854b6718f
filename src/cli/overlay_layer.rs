//! The flags of the commands that give features to overlay polygons.

use clap::Args;

use super::common;
use super::host::Host;
use crate::Source;

#[derive(Args)]
pub struct OverlayLayerArgs {
    /// The overlay's layer, if it has several
    #[arg(long, value_name = "NAME", help_heading = "Overlay")]
    overlay_layer: Option<String>,
    /// Use only overlay features that pass this SQL condition
    #[arg(long, value_name = "SQL", help_heading = "Overlay")]
    overlay_where: Option<String>,
    /// Assign a CRS to the overlay, with no reprojection
    #[arg(long, value_name = "CRS", help_heading = "Overlay")]
    overlay_crs: Option<String>,
    /// The overlay's column that holds WKT, hex WKB or WKB
    #[arg(long, value_name = "NAME", help_heading = "Overlay")]
    overlay_geometry_column: Option<String>,
}

impl OverlayLayerArgs {
    pub fn source(&self, host: &Host, dataset: &str) -> Source {
        common::layer(
            host,
            dataset,
            &self.overlay_layer,
            &self.overlay_where,
            &self.overlay_crs,
            &self.overlay_geometry_column,
        )
    }
}

#[derive(Args)]
pub struct OverlayArgs {
    /// A column of both layers: among pairs that overlap, equal codes decide
    #[arg(long, value_name = "NAME", conflicts_with_all = ["input_match_column", "overlay_match_column"], help_heading = "Overlay")]
    match_column: Option<String>,
    /// The input's code column, if the two names differ
    #[arg(long, value_name = "NAME", requires = "overlay_match_column", help_heading = "Overlay")]
    input_match_column: Option<String>,
    /// The overlay's code column, if the two names differ
    #[arg(long, value_name = "NAME", requires = "input_match_column", help_heading = "Overlay")]
    overlay_match_column: Option<String>,
    /// Copy these overlay columns to each row; '*' is all, and old:new renames one
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Overlay")]
    pub carry_column: Vec<String>,

    #[command(flatten)]
    pub layer: OverlayLayerArgs,
}

impl OverlayArgs {
    pub fn match_columns(&self) -> Option<(String, String)> {
        let column = |own: &Option<String>| own.clone().or(self.match_column.clone());
        column(&self.input_match_column).zip(column(&self.overlay_match_column))
    }
}
