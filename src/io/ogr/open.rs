//! Opening an OGR dataset, and finding the layer that is meant.

use crate::gdal::quietly;
use std::path::Path;

use gdal::{Dataset, DatasetOptions, GdalOpenFlags};

use super::csv_file;
use crate::error::{Fallible, listed};
use crate::flag::{ALL_LAYERS, LAYER};
use crate::gdal::config;
use crate::gdal::vector::{self, OgrLayer};
use crate::gdal::{Watch, watched};
use crate::io::names;
use crate::io::sqlite::Access;
use crate::io::writer::has_issue_columns;
use crate::options::Source;
use crate::runtime::Report;

/// Whether a layer is one that an earlier run wrote its issues to.
pub fn is_issues_layer(layer: &OgrLayer) -> bool {
    layer.name().contains("issues")
        && has_issue_columns(&layer.fields().into_iter().map(|field| field.name).collect::<Vec<_>>())
}

/// How GDAL must open a dataset, each time, to read it as it is.
#[derive(Clone)]
pub struct Reading {
    pub name: String,
    options: Vec<String>,

    /// For a GeoPackage.
    pub access: Access,
}

/// Where a CSV file's header starts. A table that lacks its key column has one all the same, so that its columns can be named.
fn header_offset(name: &str, source: &Source) -> Option<usize> {
    match &source.key_column {
        Some(key) => csv_file::header_offset(name, Some(key)).or_else(|| csv_file::header_offset(name, Some(""))),
        None => csv_file::header_offset(name, source.geometry_column.as_deref()),
    }
}

impl Reading {
    pub fn of(name: &str, source: &Source, report: &Report) -> Fallible<Self> {
        let access = if names::extension(name) == "gpkg" { Access::to(Path::new(name)) } else { Access::ReadOnly };
        let options = source.open_options.clone();
        let mut this = Self { name: name.into(), options, access };
        if access == Access::Immutable {
            this.prefer("IMMUTABLE=YES");
        } else if let Some(offset) = header_offset(name, source) {
            // GDAL takes a header with a number in it for a row.
            this.prefer("HEADERS=YES");
            if offset > 0 {
                this.name = csv_file::below_title(name, offset)?;
                report.note(format!(
                    "{}: the lines above its header are passed over",
                    names::without_password(&source.dataset)
                ));
            }
        } else if names::is_database(name) {
            // A scan of a large table would otherwise start where another is, and parts would overlap.
            this.prefer("PRELUDE_STATEMENTS=SET synchronize_seqscans = off");
        }
        Ok(this)
    }

    /// Adds an open option, unless the user has given it.
    fn prefer(&mut self, option: &str) {
        let key = |option: &str| option.split('=').next().unwrap_or_default().to_uppercase();
        if !self.options.iter().any(|given| key(given) == key(option)) {
            self.options.push(option.into());
        }
    }

    pub fn open(&self, watch: &Watch) -> Fallible<Dataset> {
        open_dataset(&self.name, &self.options, watch)
    }
}

fn open_dataset(name: &str, user_options: &[String], watch: &Watch) -> Fallible<Dataset> {
    let mut options: Vec<&str> = user_options.iter().map(String::as_str).collect();
    // The GML driver would otherwise leave a file beside the input.
    options.extend((names::extension(name) == "gml").then_some("WRITE_GFS=NO"));
    let open = |name: &str| {
        let open_flags = GdalOpenFlags::GDAL_OF_VECTOR | GdalOpenFlags::GDAL_OF_VERBOSE_ERROR;
        let options = DatasetOptions { open_flags, open_options: Some(&options), ..Default::default() };
        config::without_remote_listing(name, || Dataset::open_ex(names::openable(name), options))
    };
    watch.confirm(open(name)).or_else(|cause| {
        // An archive that holds one dataset, perhaps in a folder.
        let entries = gdal::vsi::read_dir(name, true).ok().filter(|_| name.starts_with("/vsizip/")).unwrap_or_default();
        let entries = entries.iter().map(|entry| entry.to_string_lossy().trim_end_matches('/').to_string());
        let is_dataset = |entry: &String| {
            ["shp", "gpkg", "gdb", "fgb", "geojson", "csv"].contains(&names::extension(entry).as_str())
        };
        match &entries.filter(|entry| is_dataset(entry) && !entry.starts_with("__MACOSX")).collect::<Vec<_>>()[..] {
            [] if is_raster(name) => Err(IS_RASTER.into()),
            [] if csv_file::is_named_so(name) && cause.to_string().contains("not recognized") => Err(IS_NO_CSV.into()),
            [] => Err(cause),
            [only] => watch.check().ok().map_or(Err(cause), |()| watch.confirm(open(&format!("{name}/{only}")))),
            several => Err(format!("it holds several datasets ({}); name one as {name}/NAME", listed(several)).into()),
        }
    })
}

const IS_RASTER: &str = "it is a raster, and a layer is needed here; for its statistics run ogrcut zonal LAYER OUTPUT --raster \
    RASTER, and for its outlines ogrcut polygonize RASTER OUTPUT";

const IS_NO_CSV: &str =
    "GDAL reads no CSV file of one column, or in UTF-16; save it as CSV UTF-8, with at least two columns";

fn is_raster(name: &str) -> bool {
    let options = DatasetOptions { open_flags: GdalOpenFlags::GDAL_OF_RASTER, ..Default::default() };
    Path::new(name).is_file() && quietly(|| Dataset::open_ex(name, options).is_ok())
}

pub fn choose_layer<'a>(dataset: &'a Dataset, wanted: Option<&str>, role: &str) -> Fallible<OgrLayer<'a>> {
    let layer = find_layer(dataset, wanted, role)?;
    if dataset.driver().short_name() == "OSM" {
        // The driver would hold the features of all other layers, and give up when there are many.
        vector::execute(dataset, &format!("SET interest_layers = {}", layer.name()))?;
    }
    Ok(layer)
}

fn find_layer<'a>(dataset: &'a Dataset, wanted: Option<&str>, role: &str) -> Fallible<OgrLayer<'a>> {
    let mut layers = OgrLayer::all(dataset);
    if let Some(name) = wanted {
        return OgrLayer::named(dataset, name).ok_or_else(|| {
            format!("it has no layer {name:?}; its layers are {}", listed(layers.iter().map(OgrLayer::name))).into()
        });
    }
    let is_candidate = |layer: &OgrLayer| !layer.geometry_fields().is_empty() && !is_issues_layer(layer);
    if layers.iter().any(is_candidate) {
        layers.retain(is_candidate);
    }
    match layers.len() {
        0 => Err("it has no vector layer".into()),
        1 => Ok(layers.remove(0)),
        _ => Err(format!(
            "it has several layers ({}); choose one with {}{}",
            listed(layers.iter().map(OgrLayer::name)),
            LAYER.of(role),
            if role.is_empty() { format!(", or do every one with {ALL_LAYERS}") } else { String::new() }
        )
        .into()),
    }
}

/// The names of a dataset's layers.
pub fn layer_names(name: &str, options: &[String]) -> Fallible<Vec<String>> {
    watched(|watch| {
        let dataset = open_dataset(&names::resolve(name), options, watch)?;
        Ok(OgrLayer::all(&dataset).iter().map(OgrLayer::name).collect())
    })
}
