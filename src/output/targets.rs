//! Where a run's result and issues go, settled before any work starts.

use std::path::{Path, PathBuf};

use super::slot::Occupant;
use super::{Slot, geodatabase};
use crate::error::{Cause, Context, Error, Result, explained, listed};
use crate::flag::{GEOMETRY_ENCODING_GEOARROW, ISSUES_FILE, OUTPUT_LAYER, OVERWRITE, PART};
use crate::host::{Hosted, Receiver};
use crate::io::arrow::host_write;
use crate::io::arrow::parquet_write::ParquetOptions;
use crate::io::format::Format;
use crate::io::gpkg::{Catalogue, views_over};
use crate::io::input::{Input, ReadSet};
use crate::io::ogr::write::{OgrWriter, layers_of};
use crate::io::writer::layer_exists;
use crate::io::{json, names};
use crate::options::{Destination, GeometryEncoding, Part, Source};
use crate::runtime::{Report, Run};

/// A dataset, and the layer to write in it.
#[derive(Clone)]
pub struct Target {
    pub format: Format,
    pub storage: Storage,
    /// The dataset's name, fit to show.
    pub label: String,
    pub layer: String,
}

#[derive(Clone)]
pub enum Storage {
    File(Slot),
    StandardOutput,
    Database(String),
    Host(Hosted<dyn Receiver>),
}

pub enum IssuesTarget {
    /// A layer of this name in the output.
    Inside(String),
    Apart(Target),
    /// Standard output, and a result in memory, have nothing beside them.
    Nowhere,
}

fn stem(name: &str) -> String {
    let name = name.trim_end_matches(".zip");
    Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether a file is one that an earlier run wrote its issues to. No other is replaced unasked, or removed as stale.
pub fn holds_our_issues(path: &Path) -> bool {
    path.is_file()
        && Input::open(&Source::new(path.to_string_lossy()), "", &Report::default())
            .is_ok_and(|input| input.holds_issues())
}

/// Replacing such a file would lose the layers that are not ours, and GDAL cannot change it safely.
fn refuse_other_layers(slot: &Slot, format: &Format, layer: &str) -> Result<()> {
    let is_archive = format.is("ESRI Shapefile") && names::extension(&slot.name) == "zip";
    let can_hold_several = is_archive || ["XLSX", "ODS", "KML", "LIBKML"].iter().any(|driver| format.is(driver));
    if !can_hold_several || !slot.is_taken() {
        return Ok(());
    }
    refuse_to_lose(layers_of(&slot.path).map_err(unreadable).writing(&slot.name)?, slot, layer)
}

fn refuse_to_lose(mut layers: Vec<String>, slot: &Slot, layer: &str) -> Result<()> {
    if layers.len() < 2 {
        return Ok(());
    }
    layers.retain(|name| !name.eq_ignore_ascii_case(layer));
    let cause = format!("replacing it would lose its layers {}; delete it, or choose another name", listed(layers));
    Err(Error::write(&slot.name, cause))
}

fn unreadable(cause: Cause) -> Cause {
    explained(format!("it cannot be read ({cause}), so it is left as it was; delete it, or choose another name"), cause)
}

impl Target {
    fn file(name: &str, format: Format, layer: String, overwrite: bool, inputs: &ReadSet) -> Result<Self> {
        let slot = match format.extension_in_folder() {
            Some(extension) if Path::new(name).is_dir() => {
                if layer.contains(std::path::is_separator) {
                    return Err(Error::usage(format!(
                        "{OUTPUT_LAYER} names a file in that folder, so it cannot hold a slash"
                    )));
                }
                Slot::claim(
                    &Path::new(name).join(format!("{layer}.{extension}")).to_string_lossy(),
                    overwrite,
                    &inputs.files,
                )?
            }
            _ if format.is_container() => Slot::of_container(name)?,
            _ => Slot::claim(name, overwrite, &inputs.files)?,
        };
        refuse_other_layers(&slot, &format, &layer)?;
        Ok(Self { format, storage: Storage::File(slot), label: name.into(), layer })
    }

    /// Fails unless a container that exists can be understood, and may get our layer.
    fn check_layer(&self, overwrite: bool, inputs: &ReadSet, run: &Run) -> Result<()> {
        let Some(path) = self.existing_container() else { return Ok(()) };
        let Self { label, layer, .. } = self;
        let mut allowed = Ok(());
        let exists = if self.format.is("GPKG") {
            let catalogue = Catalogue::of_file(path, &run.cancel).writing(label)?;
            allowed = catalogue.allow(layer, overwrite);
            catalogue.find(layer).is_some()
        } else {
            layers_of(path).map_err(unreadable).writing(label)?.iter().any(|name| name.eq_ignore_ascii_case(layer))
        };
        if exists && inputs.reads_layer(path, layer) {
            return Err(Error::write(label, format!("its layer {layer} is an input; choose another {OUTPUT_LAYER}")));
        }
        if exists && (self.format.is("GPKG") || self.format.is("SQLite")) {
            let views = views_over(path, layer, &run.cancel).writing(label)?;
            if let Some(view) = views.iter().find(|view| inputs.reads_layer(path, view)) {
                let cause =
                    format!("its view {view} is an input, and shows layer {layer}; choose another {OUTPUT_LAYER}");
                return Err(Error::write(label, cause));
            }
        }
        if exists && !overwrite {
            allowed = allowed.and(Err(layer_exists(layer).into()));
        }
        allowed.writing(label)
    }

    /// The path of a dataset that is there already, and keeps its other layers.
    pub fn existing_container(&self) -> Option<&Path> {
        match &self.storage {
            Storage::File(slot) if slot.occupant == Occupant::Container && slot.is_taken() => Some(&slot.path),
            _ => None,
        }
    }

    pub fn of(destination: &Destination, part: Option<Part>, inputs: &ReadSet, run: &Run) -> Result<Self> {
        let Destination { dataset, overwrite, .. } = destination;
        if let Some(receiver) = destination.receiver.clone().filter(|_| dataset.is_empty()) {
            let label = host_write::LABEL.into();
            return Ok(Self { format: Format::Ipc, storage: Storage::Host(receiver), label, layer: "result".into() });
        }
        let named = destination.format.as_deref().or(part.map(|_| "Parquet"));
        let format = Format::choose(dataset, named)?;
        let label = names::without_password(dataset);
        let mut options = destination.creation_options.iter().chain(&destination.layer_options);
        match format {
            Format::Parquet => drop(ParquetOptions::parse(options)?),
            Format::Ipc | Format::TopoJson if let Some(option) = options.next() => {
                return Err(Error::Usage(format!("{} output does not take {option}", format.name())));
            }
            Format::Ogr(_) | Format::GeoJson | Format::GeoJsonSeq | Format::TopoJson
                if destination.encoding == GeometryEncoding::GeoArrow =>
            {
                let driver = format.name();
                return Err(Error::Usage(format!(
                    "{GEOMETRY_ENCODING_GEOARROW} is for GeoParquet and Arrow IPC, not {driver}"
                )));
            }
            _ => {}
        }
        let names_no_layer = matches!(format, Format::Parquet | Format::Ipc)
            || (["ESRI Shapefile", "CSV", "MapInfo File", "GeoJSONSeq"].contains(&format.name())
                && !Path::new(dataset).is_dir()
                && names::extension(dataset) != "zip");
        if destination.layer.is_some() && names_no_layer {
            run.report.no_effect(OUTPUT_LAYER, "this format's layer has the name of its file");
        }
        let mut layer = destination.layer.clone().unwrap_or_else(|| stem(dataset));
        if format.is("OpenFileGDB") {
            layer = geodatabase::table_name(&layer);
        }
        match part {
            Some(_) if format != Format::Parquet => {
                Err(Error::Usage(format!("{PART} writes a folder of GeoParquet files; leave out -f")))
            }
            Some(part) => {
                std::fs::create_dir_all(dataset).writing(dataset)?;
                Self::file(&format!("{dataset}/part-{}.parquet", part.number), format, layer, *overwrite, inputs)
            }
            None if dataset == "-" => {
                Ok(Self { format, storage: Storage::StandardOutput, label: "standard output".into(), layer })
            }
            None if names::is_database(dataset) => {
                let layer = destination
                    .layer
                    .clone()
                    .ok_or_else(|| Error::Usage(format!("name the table to write with {OUTPUT_LAYER}")))?;
                let target = Self { format, storage: Storage::Database(dataset.clone()), label, layer };
                target.check_table(*overwrite, inputs, run).map(|()| target)
            }
            None => {
                let target = Self::file(dataset, format, layer, *overwrite, inputs)?;
                target.check_layer(*overwrite, inputs, run)?;
                // Only a run of all layers makes a whole topology anew.
                if let (Format::TopoJson, Storage::File(slot), None) =
                    (&target.format, &target.storage, &destination.earlier_layers)
                {
                    let layers = json::read::layer_names(&slot.path.to_string_lossy()).unwrap_or_default();
                    refuse_to_lose(layers, slot, &target.layer)?;
                }
                Ok(target)
            }
        }
    }

    fn check_table(&self, overwrite: bool, inputs: &ReadSet, run: &Run) -> Result<()> {
        let (Storage::Database(connection), table) = (&self.storage, &self.layer) else { return Ok(()) };
        let bare = |name: &str| name.strip_prefix("public.").unwrap_or(name).to_lowercase();
        if inputs.tables.iter().any(|input| bare(input) == bare(table)) {
            return Err(Error::write(&self.label, format!("table {table} is an input; choose another {OUTPUT_LAYER}")));
        }
        if !overwrite
            && OgrWriter::update(connection, &self.label, run)?
                .layer_names()
                .iter()
                .any(|layer| bare(layer) == bare(table))
        {
            return Err(Error::write(&self.label, format!("table {table} exists; add {OVERWRITE} to replace it")));
        }
        Ok(())
    }

    pub fn path(&self) -> Option<&PathBuf> {
        if let Storage::File(slot) = &self.storage { Some(&slot.path) } else { None }
    }

    /// Whether the dataset is one of several layers, of which we replace only our own.
    pub fn has_layers(&self) -> bool {
        matches!(self.storage, Storage::Database(_)) || self.format.is_container()
    }

    /// Fails unless it can hold a table with no geometry.
    pub fn expect_table(&self) -> Result<()> {
        if self.format.holds_tables() {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "the result is a table with no geometry, which {} cannot hold; name a .csv, .xlsx, .parquet or .gpkg file",
            self.label
        )))
    }

    /// [`Self::issues`] for a result in many files, which share the file of that `name`, or a GeoPackage like it.
    pub fn issues_of_all(
        &self,
        name: &str,
        destination: &Destination,
        inputs: &ReadSet,
        run: &Run,
    ) -> Result<IssuesTarget> {
        let is_usable =
            self.format.holds_issues() && Format::choose(name, None).is_ok_and(|format| format == self.format);
        let name =
            if is_usable { name.into() } else { Path::new(name).with_extension("gpkg").to_string_lossy().into_owned() };
        let issues_file = destination.issues_file.clone().or(Some(name));
        self.issues(&Destination { issues_file, ..destination.clone() }, false, inputs, run)
    }

    pub fn issues(
        &self,
        destination: &Destination,
        is_part: bool,
        inputs: &ReadSet,
        run: &Run,
    ) -> Result<IssuesTarget> {
        let apart = |name: &str, format| {
            let may_replace = destination.overwrite || holds_our_issues(Path::new(name));
            let target = Self::file(name, format, "issues".into(), may_replace, inputs)?;
            if let Some(path) = target.existing_container().filter(|_| target.format.is("GPKG")) {
                Catalogue::of_file(path, &run.cancel).writing(name)?;
            }
            if target.path() == self.path() {
                return Err(Error::write(name, format!("it is the output too; give {ISSUES_FILE} another name")));
            }
            Ok(IssuesTarget::Apart(target))
        };
        match (&destination.issues_file, &self.storage) {
            (Some(name), _) => match Format::choose(name, None)? {
                format if (format.holds_issues() || format.is_spreadsheet()) && name != "-" => apart(name, format),
                _ => Err(Error::Usage(format!(
                    "{name} cannot hold issues, whose geometry types are mixed; end it in .gpkg, .parquet, .geojson, .csv or .xlsx"
                ))),
            },
            (None, Storage::StandardOutput | Storage::Host(_)) => Ok(IssuesTarget::Nowhere),
            (None, Storage::Database(_)) => Ok(IssuesTarget::Inside(format!("{}_issues", self.layer))),
            (None, Storage::File(_)) if self.format.is("GPKG") => Ok(IssuesTarget::Inside("issues".into())),
            (None, Storage::File(_)) => {
                let given = Path::new(&self.label);
                let own = given.extension().filter(|_| self.format.holds_issues());
                let (extension, format) = own.map_or(("gpkg".into(), Format::Ogr("GPKG".into())), |own| {
                    (own.to_string_lossy(), self.format.clone())
                });
                // Readers of a Parquet folder pass over names that start with an underscore.
                let name = format!("{}{}_issues.{extension}", if is_part { "_" } else { "" }, stem(&self.label));
                apart(&given.with_file_name(name).to_string_lossy(), format)
            }
        }
    }
}
