//! What GDAL's GeoJSON drivers would misread without a word: a feature that is cut off, text that looks like a date, and
//! a feature's own `id`.

use std::io::{BufRead, BufReader, BufWriter, Write};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use gdal_sys::OGRFieldType::{OFTDate, OFTDateTime, OFTTime};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tempfile::{NamedTempFile, TempPath};

use crate::error::Fallible;
use crate::gdal::vector::{FieldDefinition, OgrLayer};
use crate::gdal::vsi::VsiFile;

/// The open option that leaves dates as the text that they are.
pub const DATES_AS_TEXT: &str = "DATE_AS_STRING=YES";

const RECORD_SEPARATOR: u8 = 0x1e;

/// The features of a sequence, which are apart by line breaks or by record separators.
fn records(name: &str) -> Fallible<impl Iterator<Item = std::io::Result<Vec<u8>>>> {
    let mut file = BufReader::with_capacity(1 << 16, VsiFile::open(name)?);
    let separator = if file.fill_buf()?.first() == Some(&RECORD_SEPARATOR) { RECORD_SEPARATOR } else { b'\n' };
    Ok(file.split(separator).filter(|record| !record.as_ref().is_ok_and(|record| record.trim_ascii().is_empty())))
}

/// Fails unless each feature of a sequence ends as JSON must. Returns the text of the first.
pub fn check_sequence(name: &str) -> Fallible<Option<Vec<u8>>> {
    let mut first = None;
    for (record, number) in records(name)?.zip(1..) {
        let record = record?;
        // Other faults are for GDAL to judge, which takes NaN for a number.
        let is_cut = |error: serde_json::Error| error.is_eof() || !record.trim_ascii_end().ends_with(b"}");
        if serde_json::from_slice::<IgnoredAny>(&record).is_err_and(is_cut) {
            return Err(format!("it is damaged: its record {number} is cut short").into());
        }
        first.get_or_insert(record);
    }
    Ok(first)
}

/// A sequence as one collection, whose driver can leave dates as text.
pub fn as_collection(name: &str) -> Fallible<TempPath> {
    let (file, path) = NamedTempFile::with_suffix(".geojson")?.into_parts();
    let mut out = BufWriter::new(file);
    out.write_all(br#"{"type": "FeatureCollection", "features": ["#)?;
    for (record, number) in records(name)?.zip(0..) {
        out.write_all(if number == 0 { b"" } else { b"," })?;
        out.write_all(&record?)?;
    }
    out.write_all(b"]}")?;
    out.flush()?;
    Ok(path)
}

/// Whether the feature of this text has a number as its `id`, which GDAL takes for its FID, and no property says the same.
pub fn has_own_id(feature: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Head {
        id: u64,
        #[serde(default)]
        properties: Value,
    }
    serde_json::from_slice::<Head>(feature).is_ok_and(|head| head.properties["id"] != head.id)
}

/// Whether two features have one FID. GDAL takes it from their `id`, and does not always look.
pub fn repeats_an_id(layer: &OgrLayer) -> bool {
    let mut fids: Vec<i64> = std::iter::from_fn(|| Some(layer.next_feature()?.fid())).collect();
    fids.sort_unstable();
    fids.array_windows().any(|[a, b]| a == b)
}

pub fn is_temporal(field: &FieldDefinition) -> bool {
    [OFTDate, OFTTime, OFTDateTime].contains(&field.kind)
}

/// Whether `text` is a value of that OGR type as ISO 8601 spells it, and loses nothing there.
fn is_iso(text: &str, kind: u32) -> bool {
    let starts_as = |model: &str| {
        text.len() >= model.len()
            && text.bytes().zip(model.bytes()).all(|(is, must)| is == must || (must == b'0' && is.is_ascii_digit()))
    };
    let is_in_milliseconds = |nanoseconds: u32| nanoseconds.is_multiple_of(1_000_000);
    if kind == OFTTime {
        return starts_as("00:00:00")
            && text.parse::<NaiveTime>().is_ok_and(|time| is_in_milliseconds(time.nanosecond()));
    }
    let spelled = text.replacen(' ', "T", 1);
    let zoned = || DateTime::parse_from_rfc3339(&spelled).map(|time| time.naive_local());
    let time = spelled.parse::<NaiveDateTime>().or_else(|_| zoned());
    starts_as("0000-00-00")
        && (text.parse::<NaiveDate>().is_ok() || time.is_ok_and(|time| is_in_milliseconds(time.nanosecond())))
}

/// The first of the `guessed` fields that holds anything but true dates and times, in a layer that has them `as_text`.
pub fn misguessed<'a>(guessed: &'a [FieldDefinition], as_text: &OgrLayer) -> Option<&'a str> {
    let fields = as_text.fields();
    let place =
        |guess: &'a FieldDefinition| Some((fields.iter().position(|field| field.name == guess.name)? as i32, guess));
    let places: Vec<_> = guessed.iter().filter(|field| is_temporal(field)).filter_map(place).collect();
    while let Some(mut feature) = as_text.next_feature() {
        for &(place, guess) in &places {
            if feature.has(place) && !str::from_utf8(feature.text(place)).is_ok_and(|text| is_iso(text, guess.kind)) {
                return Some(&guess.name);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_iso_dates_are_dates() {
        for (text, kind) in
            [("2020-02-29", OFTDate), ("2020-01-02 03:04:05.678+01:00", OFTDateTime), ("01:02:03", OFTTime)]
        {
            assert!(is_iso(text, kind), "{text}");
        }
        for text in
            ["12-05-06", "2021-02-29", "2020-1-2", "2020/01/02", "2020-01-02T03:04:05.678901", "2020-01-02 lot 4"]
        {
            assert!(!is_iso(text, OFTDate) && !is_iso(text, OFTDateTime), "{text}");
        }
        assert!(!is_iso("12:30", OFTTime));
    }
}
