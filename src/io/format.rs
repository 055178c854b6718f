//! Which format an output name or `-f` means, and which formats there are.

use gdal::{Driver, DriverManager, Metadata};

use super::names;
use crate::error::{Error, Result};
use crate::gdal::{config, spatial};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    Parquet,
    Ipc,
    GeoJson,
    GeoJsonSeq,
    TopoJson,
    /// An OGR driver, by its short name.
    Ogr(String),
}

/// A vector format that this build can read or write.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct FormatInfo {
    /// The name that `-f` takes.
    pub name: String,
    /// Its file extensions, without the dot.
    pub extensions: Vec<String>,
    /// Whether it can be read.
    pub read: bool,
    /// Whether it can be written, with each value kept or warned of.
    pub write: bool,
}

/// Whether it is known what the format keeps of every type of column. Others can be named, and get a warning.
pub fn is_checked(name: &str) -> bool {
    const CHECKED: [&str; 18] = [
        "TopoJSON",
        "Parquet",
        "Arrow",
        "GPKG",
        "SQLite",
        "PostgreSQL",
        "OpenFileGDB",
        "ESRI Shapefile",
        "MapInfo File",
        "FlatGeobuf",
        "GeoJSON",
        "GeoJSONSeq",
        "GML",
        "KML",
        "LIBKML",
        "CSV",
        "XLSX",
        "ODS",
    ];
    CHECKED.contains(&name)
}

/// Whether files of that lower-case extension are plainly not Parquet.
pub fn is_of_another_format(extension: &str) -> bool {
    const KNOWN: &str =
        "gpkg shp shx dbf prj cpg fgb geojson geojsonl json csv xlsx ods kml gml sqlite zip tif tiff nc xml crc";
    KNOWN.split(' ').any(|known| known == extension) || extension.starts_with("gdb")
}

/// The formats that we read and write ourselves, then those of the GDAL in use.
pub fn formats() -> Vec<FormatInfo> {
    let checked = |format: FormatInfo| FormatInfo { write: format.write && is_checked(&format.name), ..format };
    drivers().into_iter().map(checked).filter(|format| format.read || format.write).collect()
}

/// The formats, with all that GDAL says it can write.
pub(crate) fn drivers() -> Vec<FormatInfo> {
    config::register_drivers();
    let info = |name: &str, extensions: &str, read, write| FormatInfo {
        name: name.into(),
        extensions: extensions.split_whitespace().map(Into::into).collect(),
        read,
        write,
    };
    let can = |driver: &Driver, capability| driver.metadata_item(capability, "").is_some();
    let mut formats = vec![
        info("Parquet", "parquet geoparquet pq parq", true, true),
        info("Arrow", "arrow arrows feather ipc", true, true),
        info("GeoJSON", "geojson json", true, true),
        info("GeoJSONSeq", "geojsonl geojsons jsonl ndjson", true, true),
        info("TopoJSON", "topojson", true, true),
    ];
    for driver in DriverManager::all().filter(|driver| can(driver, "DCAP_VECTOR")) {
        let name = driver.short_name();
        if !["Memory", "MEM"].contains(&name.as_str()) && formats.iter().all(|ours| ours.name != name) {
            let extensions = driver.metadata_item("DMD_EXTENSIONS", "").unwrap_or_default();
            formats.push(info(&name, &extensions, can(&driver, "DCAP_OPEN"), can(&driver, "DCAP_CREATE")));
        }
    }
    formats
}

impl Format {
    pub fn choose(dataset: &str, named: Option<&str>) -> Result<Self> {
        let writable: Vec<FormatInfo> = drivers().into_iter().filter(|format| format.write).collect();
        let by_name = |name: &str| writable.iter().find(|format| format.name.eq_ignore_ascii_case(name));
        let by_extension = |file: &str| {
            let has = |format: &&FormatInfo| {
                format.extensions.iter().any(|extension| file.to_lowercase().ends_with(&format!(".{extension}")))
            };
            // Several drivers claim this extension, and this one keeps every column.
            let preferred = by_name("OpenFileGDB").filter(|_| names::extension(file) == "gdb");
            preferred.or_else(|| writable.iter().find(has))
        };
        let format = match named {
            Some(name) => by_name(name).or_else(|| by_extension(&format!("name.{name}"))),
            None if dataset == "-" => by_name("Arrow"),
            None if names::is_database(dataset) => by_name("PostgreSQL"),
            None => by_extension(dataset.trim_end_matches(std::path::is_separator)),
        };
        match format.map(|format| format.name.as_str()) {
            Some("Arrow") => Ok(Self::Ipc),
            Some(_) if dataset == "-" => {
                Err(Error::Usage("only Arrow IPC can be written to standard output; name a file instead".into()))
            }
            Some("Parquet") => Ok(Self::Parquet),
            Some("GeoJSON") => Ok(Self::GeoJson),
            Some("GeoJSONSeq") => Ok(Self::GeoJsonSeq),
            Some("TopoJSON") => Ok(Self::TopoJson),
            Some(driver) => Ok(Self::Ogr(driver.into())),
            None => Err(Error::Usage(match named {
                Some(name) => format!("{name} is not a format that can be written; `ogrcut formats` lists them"),
                None => format!("the name {dataset} does not tell its format; end it in .parquet or .gpkg, or give -f"),
            })),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Parquet => "Parquet",
            Self::Ipc => "Arrow",
            Self::GeoJson => "GeoJSON",
            Self::GeoJsonSeq => "GeoJSONSeq",
            Self::TopoJson => "TopoJSON",
            Self::Ogr(name) => name,
        }
    }

    pub fn usual_extension(&self) -> String {
        let own = drivers().into_iter().find(|format| format.name == self.name());
        let first = own.and_then(|format| format.extensions.into_iter().next());
        first.unwrap_or_else(|| self.name().to_lowercase())
    }

    pub fn is_spreadsheet(&self) -> bool {
        ["CSV", "XLSX", "ODS"].iter().any(|driver| self.is(driver))
    }

    pub fn is(&self, name: &str) -> bool {
        self.name() == name
    }

    /// Whether one layer can hold every geometry type, rows with none, and all the issue columns.
    pub fn holds_issues(&self) -> bool {
        matches!(self, Self::Parquet | Self::Ipc)
            || ["GPKG", "GeoJSON", "GeoJSONSeq", "FlatGeobuf", "CSV", "SQLite", "GML"]
                .iter()
                .any(|driver| self.is(driver))
    }

    /// Whether a dataset has several layers, of which a run adds or replaces only its own.
    pub fn is_container(&self) -> bool {
        ["GPKG", "SQLite", "OpenFileGDB"].iter().any(|driver| self.is(driver))
    }

    /// For a format that takes a folder as a dataset: the extension of a layer's main file there.
    pub fn extension_in_folder(&self) -> Option<&'static str> {
        let extensions = [("ESRI Shapefile", "shp"), ("MapInfo File", "tab"), ("CSV", "csv"), ("FlatGeobuf", "fgb")];
        extensions.into_iter().find(|(driver, _)| self.is(driver)).map(|(_, extension)| extension)
    }

    /// Whether it can hold rows with no geometry.
    pub fn holds_tables(&self) -> bool {
        const DRIVERS: [&str; 8] = ["CSV", "GPKG", "SQLite", "XLSX", "ODS", "PostgreSQL", "GeoJSON", "OpenFileGDB"];
        matches!(self, Self::Parquet | Self::Ipc) || DRIVERS.iter().any(|driver| self.is(driver))
    }

    pub fn holds_measures(&self) -> bool {
        match self {
            Self::Parquet | Self::GeoJson | Self::GeoJsonSeq | Self::TopoJson => false,
            Self::Ipc => true,
            Self::Ogr(name) => DriverManager::get_driver_by_name(name)
                .is_ok_and(|driver| driver.metadata_item("DCAP_MEASURED_GEOMETRIES", "").is_some()),
        }
    }

    /// Whether the format can name a CRS only by its EPSG code, and is read as longitude and latitude without one.
    pub fn needs_epsg_code(&self) -> bool {
        matches!(self, Self::GeoJson | Self::TopoJson)
    }

    /// Whether the format is defined to be in longitude and latitude.
    pub fn needs_wgs84(&self) -> bool {
        ["GeoJSONSeq", "KML", "LIBKML", "GPX"].iter().any(|driver| self.is(driver))
    }
}

/// The versions of GDAL, GEOS and PROJ in use, as one line for people to read.
pub fn versions() -> String {
    let geos = ogrcut_kernel::engine::version().unwrap_or_default();
    format!(
        "GDAL {}, GEOS {}, PROJ {}",
        gdal::version::VersionInfo::release_name(),
        geos.split("-CAPI").next().unwrap_or_default(),
        spatial::proj_version()
    )
}
