//! What a band is called: by its time, or else by its description.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use gdal::raster::RasterBand;
use gdal::{Dataset, Metadata};

pub fn of(dataset: &Dataset, band: &RasterBand) -> Option<String> {
    let grib_time = || {
        let seconds = band.metadata_item("GRIB_VALID_TIME", "")?.split_whitespace().next()?.parse().ok()?;
        Some(spelled(DateTime::from_timestamp(seconds, 0)?.naive_utc()))
    };
    let description = || band.description().ok().filter(|text| !text.trim().is_empty());
    netcdf_time(dataset, band).or_else(grib_time).or_else(description)
}

/// In a calendar that is not ours, such as one of 360 days, it is the stored number.
fn netcdf_time(dataset: &Dataset, band: &RasterBand) -> Option<String> {
    band.metadata_domain("")?.iter().find_map(|entry| {
        let (axis, count) = entry.strip_prefix("NETCDF_DIM_")?.split_once('=')?;
        let attribute =
            |name: &str| dataset.metadata_item(&format!("{axis}#{name}"), "").map(|text| text.to_lowercase());
        let units = attribute("units")?;
        let (unit, origin) = units.split_once(" since ")?;
        let is_ours = attribute("calendar").is_none_or(|name| name == "standard" || name.ends_with("gregorian"));
        Some(after(origin, count, unit).filter(|_| is_ours).map_or(count.into(), spelled))
    })
}

fn after(origin: &str, count: &str, unit: &str) -> Option<NaiveDateTime> {
    let seconds = match unit.trim().trim_end_matches('s') {
        "day" => 86_400.0,
        "hour" => 3600.0,
        "minute" => 60.0,
        "second" => 1.0,
        _ => return None,
    };
    let (date, clock) = NaiveDate::parse_and_remainder(origin.trim(), "%Y-%m-%d").ok()?;
    let clock = NaiveTime::parse_and_remainder(clock.trim_start_matches([' ', 't']), "%H:%M");
    let step = TimeDelta::try_seconds((count.parse::<f64>().ok()? * seconds).round() as i64)?;
    date.and_time(clock.map_or(NaiveTime::MIN, |(clock, _)| clock)).checked_add_signed(step)
}

fn spelled(time: NaiveDateTime) -> String {
    time.format(if time.time() == NaiveTime::MIN { "%Y-%m-%d" } else { "%Y-%m-%d %H%M" }).to_string()
}
