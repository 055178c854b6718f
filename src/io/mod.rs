//! Datasets to batches and back: OGR, GeoParquet, Arrow IPC, rasters and CRSs.

pub mod arrow_write;
pub mod column;
mod condition;
pub mod crs;
mod csv_file;
pub mod ffi;
pub mod format;
pub mod geo_metadata;
pub mod input;
mod ipc;
mod layout;
pub mod names;
pub mod native;
mod ogr_columns;
mod ogr_fields;
mod ogr_read;
pub mod ogr_write;
mod parquet_read;
pub mod raster;
pub mod rows;
pub mod ruler;
pub mod schema;
pub mod spool;
pub mod staging;

pub use ffi::exit_at_once;

/// GDAL settings that hold unless the user gives others.
const GDAL_DEFAULTS: [(&str, &str); 5] = [
    // No limit on the size of one feature.
    ("OGR_GEOJSON_MAX_OBJ_SIZE", "0"),
    // Every digit of a coordinate written as text.
    ("OGR_WKT_PRECISION", "17"),
    ("OGR_WKT_ROUND", "NO"),
    // Megabytes. We keep our own cache of raster blocks.
    ("GDAL_CACHEMAX", "32"),
    // A file written aside needs no journal or sync to be safe.
    ("OGR_SQLITE_SYNCHRONOUS", "OFF"),
];

/// Registers GDAL's drivers, once.
pub fn start_gdal() {
    static STARTED: std::sync::Once = std::sync::Once::new();
    STARTED.call_once(|| {
        for (key, value) in GDAL_DEFAULTS {
            if gdal::config::get_config_option(key, "").is_ok_and(|given| given.is_empty()) {
                // It fails only for text with a NUL in it.
                let _ = gdal::config::set_config_option(key, value);
            }
        }
        gdal::DriverManager::count();
    });
}

/// The versions of GDAL, GEOS and PROJ in use, as one line for people to read.
pub fn versions() -> String {
    let geos = geos::version().unwrap_or_default();
    format!(
        "GDAL {}, GEOS {}, PROJ {}",
        gdal::version::VersionInfo::release_name(),
        geos.split("-CAPI").next().unwrap_or_default(),
        ffi::spatial::proj_version()
    )
}
