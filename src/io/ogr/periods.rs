//! Periods of pandas as text. Each is stored as a count of its frequency since 1970.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, Field};
use chrono::DateTime;

use crate::error::Fallible;

/// The frequency of a column of periods, such as `M` or `Q-DEC`.
pub fn frequency_of(column: &Field) -> Option<String> {
    let is_periods = column.extension_type_name() == Some("pandas.period") && *column.data_type() == DataType::Int64;
    let marks: serde_json::Value =
        serde_json::from_str(column.extension_type_metadata().filter(|_| is_periods)?).ok()?;
    Some(marks["freq"].as_str()?.into())
}

/// As pandas shows them.
pub fn spell(column: &ArrayRef, frequency: &str) -> Fallible<ArrayRef> {
    let unknown =
        || format!("its periods of {frequency} cannot be spelled; convert them with astype(str) or to_timestamp");
    let texts = column.as_primitive::<Int64Type>().iter().map(|count| {
        count
            .map(|count| spelled(count, frequency.trim_start_matches(char::is_numeric)).ok_or_else(unknown))
            .transpose()
    });
    Ok(Arc::new(texts.collect::<Result<StringArray, _>>()?))
}

fn spelled(count: i64, frequency: &str) -> Option<String> {
    const DAY: i64 = 86_400;
    let time = |count: i64, seconds: i64, pattern| {
        Some(DateTime::from_timestamp(count.checked_mul(seconds)?, 0)?.format(pattern).to_string())
    };
    let (unit, anchor) = frequency.split_once('-').unwrap_or((frequency, ""));
    match unit {
        "Y" | "A" => Some(count.checked_add(1970)?.to_string()),
        "Q" => Some(format!("{}Q{}", 1970 + count.div_euclid(4), 1 + count.rem_euclid(4))),
        "M" => Some(format!("{}-{:02}", 1970 + count.div_euclid(12), 1 + count.rem_euclid(12))),
        "W" => {
            let weekday = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].iter().position(|day| *day == anchor)?;
            let first = count.checked_mul(7)?.checked_add(weekday as i64 - 10)?;
            Some(format!("{}/{}", time(first, DAY, "%F")?, time(first + 6, DAY, "%F")?))
        }
        "D" => time(count, DAY, "%F"),
        "h" | "H" => time(count, 3600, "%F %R"),
        "min" | "T" => time(count, 60, "%F %R"),
        "s" | "S" => time(count, 1, "%F %T"),
        _ => None,
    }
}
