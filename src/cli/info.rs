//! `ogrcut info`.

use clap::Args;
use indicatif::HumanCount;
use ogrcut_kernel::Rect;

use super::report::print;
use crate::{ColumnInfo, Error, Info, Settings, Source};

#[derive(Args)]
#[command(after_help = "Examples:\n  ogrcut info project.gpkg\n  ogrcut info depth.tif --json")]
pub struct InfoArgs {
    /// A file, folder, URL or PG: connection, with layers or a raster
    dataset: String,
    /// Describe only this layer
    #[arg(short, long, value_name = "NAME")]
    layer: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl InfoArgs {
    pub fn run(self) -> Result<(), Error> {
        let info = crate::info(&Source { layer: self.layer, ..Source::new(self.dataset) }, &Settings::default())?;
        print(if self.json { format!("{}\n", serde_json::json!(info)) } else { as_text(&info) })
    }
}

fn listing(columns: &[ColumnInfo]) -> String {
    let width = columns.iter().map(|column| column.name.chars().count()).max().unwrap_or(0);
    columns.iter().map(|ColumnInfo { name, data_type }| format!("    {name:width$}  {data_type}\n")).collect()
}

fn place(crs: &Option<String>, extent: [f64; 4]) -> String {
    format!("  CRS: {}\n  extent: {}\n", crs.as_deref().unwrap_or("none"), Rect::from_sides(extent))
}

fn as_text(info: &Info) -> String {
    let layers = info.layers.iter().map(|layer| {
        let types =
            if layer.geometry_types.is_empty() { "no geometry".into() } else { layer.geometry_types.join(", ") };
        let (rows, plural) = (HumanCount(layer.rows), if layer.rows == 1 { "" } else { "s" });
        let place = layer.extent.map(|extent| place(&layer.crs, extent)).unwrap_or_default();
        format!("{}: {rows} row{plural}, {types}\n{place}  columns:\n{}", layer.name, listing(&layer.columns))
    });
    let raster = info.raster.iter().map(|raster| {
        let ([a, b, _, d, e, _], missing) = (raster.transform, raster.missing_value.as_deref().unwrap_or("none"));
        let (size, place) = (format!("{} by {}", a.hypot(d), b.hypot(e)), place(&raster.crs, raster.extent));
        let bands = listing(&raster.bands);
        format!(
            "raster: {} by {} cells of {size}\n{place}  missing value: {missing}\n  bands:\n{bands}",
            raster.width, raster.height
        )
    });
    layers.chain(raster).collect::<Vec<_>>().join("\n")
}
