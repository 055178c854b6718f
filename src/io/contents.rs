//! The layers of a dataset, or of the datasets in a folder.

use std::path::Path;

use super::arrow::ipc_read::IpcTable;
use super::arrow::parquet_folder;
use super::input::Input;
use super::table::layout::NoGeometry;
use super::{names, ogr};
use crate::error::{Context, Error, Result};
use crate::io::json;
use crate::options::Source;
use crate::runtime::Report;

/// The files of a folder that are taken for datasets. Others, such as a Shapefile's parts, are passed over.
const EXTENSIONS: [&str; 25] = [
    "gpkg",
    "sqlite",
    "gdb",
    "shp",
    "zip",
    "tab",
    "mif",
    "fgb",
    "geojson",
    "geojsonl",
    "geojsons",
    "topojson",
    "gml",
    "kml",
    "kmz",
    "gpx",
    "csv",
    "tsv",
    "xlsx",
    "parquet",
    "geoparquet",
    "pq",
    "arrow",
    "arrows",
    "feather",
];

#[derive(Default)]
pub struct Contents {
    /// Each layer with geometry, and its name.
    pub layers: Vec<(String, Source)>,
    /// Those that have none.
    pub tables: Vec<(String, Source)>,
    /// Those that hold the issues of an earlier run.
    pub issues: Vec<(String, Source)>,
}

impl Contents {
    /// Each layer is read as `source` says.
    pub fn of(source: &Source) -> Result<Self> {
        let mut contents = Self::default();
        for dataset in datasets_in(&source.dataset)? {
            let is_ours = parquet_folder::files_of(&dataset).reading(&dataset)?.is_some() || IpcTable::claims(&dataset);
            let layers = if is_ours {
                Vec::new()
            } else if json::read::claims(&dataset) {
                json::read::layer_names(&names::resolve(&dataset)).reading(&dataset)?
            } else {
                ogr::open::layer_names(&dataset, &source.open_options).reading(&dataset)?
            };
            let stem = Path::new(names::without_query(&dataset).trim_end_matches(".zip"))
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            let is_named_by_file = is_ours
                || (dataset != source.dataset
                    && layers.len() == 1
                    && !["gpkg", "sqlite", "gdb"].contains(&names::extension(&dataset).as_str()));
            let named: Vec<_> = if is_named_by_file {
                vec![(stem.into_owned(), None)]
            } else {
                layers.into_iter().map(|layer| (layer.clone(), Some(layer))).collect()
            };
            for (name, layer) in named {
                contents.add(name, Source { dataset: dataset.clone(), layer, ..source.clone() })?;
            }
        }
        Ok(contents)
    }

    fn add(&mut self, name: String, source: Source) -> Result<()> {
        match Input::open(&Source { filter: None, fields: None, ..source.clone() }, "", &Report::default()) {
            Ok(input) if input.holds_issues() => self.issues.push((name, source)),
            Ok(_) => self.layers.push((name, source)),
            Err(Error::Read { source: cause, .. }) if cause.is::<NoGeometry>() => self.tables.push((name, source)),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

fn datasets_in(name: &str) -> Result<Vec<String>> {
    if !Path::new(name).is_dir() || names::extension(name) == "gdb" {
        return Ok(vec![name.into()]);
    }
    let mut datasets = Vec::new();
    for entry in std::fs::read_dir(name).reading(name)? {
        let entry = entry.reading(name)?;
        let file = entry.file_name().to_string_lossy().into_owned();
        if EXTENSIONS.contains(&names::extension(&file).as_str()) && !file.starts_with('.') {
            datasets.push(entry.path().to_string_lossy().into_owned());
        }
    }
    datasets.sort();
    Ok(datasets)
}
