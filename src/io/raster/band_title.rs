//! What a band is called: by its time, or else by its description.

use chrono::{NaiveDate, NaiveDateTime};
use gdal::raster::RasterBand;
use gdal::{Dataset, Metadata};

use super::calendar;

/// Its time, and its title.
pub fn of(dataset: &Dataset, band: &RasterBand) -> (Option<String>, Option<String>) {
    let grib_time = || {
        let seconds = band.metadata_item("GRIB_VALID_TIME", "")?.split_whitespace().next()?.parse().ok()?;
        calendar::spell(seconds, "seconds since 1970-01-01", "standard")
    };
    let description = || band.description().ok().filter(|text| !text.trim().is_empty());
    match netcdf_time(dataset, band).or_else(|| grib_time().map(|time| (time.clone(), time))) {
        Some((time, title)) => (Some(time), Some(title)),
        None => (description().filter(|text| as_time(text).is_some()), description()),
    }
}

/// The moment that a band's time is, if our calendar has it.
pub fn as_time(text: &str) -> Option<NaiveDateTime> {
    let with_hours = |format| NaiveDateTime::parse_from_str(text, format).ok();
    let formats = [
        "%Y-%m-%dT%H:%M:%S%.f",
        "%Y-%m-%dT%H:%M",
        "%Y-%m-%d %H:%M:%S%.f",
        "%Y-%m-%d %H:%M",
        "%Y-%m-%d %H%M",
        "%Y-%m-%d %H%M%S",
    ];
    formats.into_iter().find_map(with_hours).or_else(|| Some(text.parse::<NaiveDate>().ok()?.into()))
}

/// A time that has no date is the stored number. The band's place on any other axis of several steps follows.
fn netcdf_time(dataset: &Dataset, band: &RasterBand) -> Option<(String, String)> {
    let entries = band.metadata_domain("")?;
    let places = || entries.iter().filter_map(|entry| entry.strip_prefix("NETCDF_DIM_")?.split_once('='));
    let attribute = |axis: &str, name: &str| dataset.metadata_item(&format!("{axis}#{name}"), "");
    let (time_axis, count, units) = places().find_map(|(axis, count)| {
        Some((axis, count, attribute(axis, "units").filter(|units| units.to_lowercase().contains(" since "))?))
    })?;
    let calendar = attribute(time_axis, "calendar").unwrap_or("standard".into());
    let time = count.parse().ok().and_then(|count| calendar::spell(count, &units, &calendar)).unwrap_or(count.into());
    let has_steps = |axis: &str| {
        dataset.metadata_item(&format!("NETCDF_DIM_{axis}_DEF"), "").is_some_and(|size| !size.starts_with("{1,"))
    };
    let others = places().filter(|&(axis, _)| axis != time_axis && has_steps(axis));
    Some((time.clone(), others.fold(time, |title, (axis, place)| format!("{title} {axis} {place}"))))
}
