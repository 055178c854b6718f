//! The values that a format cannot hold, which most of GDAL's drivers would change without a word.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use arrow_array::{Array, ArrayRef, BooleanArray, StringArray};
use arrow_schema::{DataType, TimeUnit};
use arrow_select::nullif::nullif;
use gdal_sys::OGRFieldType::OFTTime;

use crate::error::Fallible;

/// Doubles hold every integer up to this.
const EXACT_IN_DOUBLE: u64 = 1 << 53;
/// The characters of a number in a Shapefile.
const DBF_REAL_WIDTH: usize = 24;
const DBF_INTEGERS: std::ops::Range<i64> = -99_999_999_999_999_999..1_000_000_000_000_000_000;
/// 1 March 1900, from which spreadsheets count days rightly, in milliseconds since 1970.
const FIRST_SPREADSHEET_DAY: i64 = -2_203_891_200_000;
/// The years 0 to 9999, in milliseconds since 1970.
pub const WRITABLE_TIMES: std::ops::Range<i64> = -62_167_219_200_000..253_402_300_800_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Milliseconds,
    Years,
    FifteenDigits,
    Decimals(usize),
    RealWidth,
    IntegersAsReals,
    IntegerWidth,
    NotANumber,
    Infinities,
    NumbersAsWords,
    NullNumbers,
    Zones,
    WholeSeconds,
    WholeSecondsOfDay,
    EarlyDates,
    TextBytes(usize),
    OuterSpaces,
    Emptiness,
    ControlCharacters,
    LineBreaks,
}

/// The limits of a driver, beside [`Limit::Milliseconds`] and [`Limit::Years`], which all have.
pub fn limits_of(driver: &str, extension: &str) -> &'static [Limit] {
    use Limit::*;
    match (driver, extension) {
        ("GPKG" | "SQLite", _) => &[NotANumber],
        ("ESRI Shapefile", _) => &[RealWidth, Decimals(15), IntegerWidth, TextBytes(254), OuterSpaces, Emptiness],

        ("CSV", _) => &[NumbersAsWords, Emptiness],
        ("OpenFileGDB", _) => &[Zones, WholeSeconds],
        ("MapInfo File", "mif" | "mid") => &[FifteenDigits, NullNumbers, Zones, TextBytes(254), Emptiness, LineBreaks],
        ("MapInfo File", _) => &[NullNumbers, Zones, TextBytes(254), Emptiness],
        ("KML" | "LIBKML", _) => &[FifteenDigits, OuterSpaces, Emptiness, ControlCharacters],
        ("GML", _) => &[FifteenDigits, OuterSpaces, Emptiness, ControlCharacters],
        ("XLSX", _) => {
            &[NotANumber, Infinities, FifteenDigits, IntegersAsReals, Zones, EarlyDates, Emptiness, ControlCharacters]
        }
        ("ODS", _) => &[Decimals(16), IntegersAsReals, Zones, WholeSecondsOfDay, Emptiness, ControlCharacters],
        ("PostgreSQL", _) => &[FifteenDigits],
        _ => &[],
    }
}

fn is_barred_from_xml(letter: char) -> bool {
    letter < ' ' && !matches!(letter, '\t' | '\n' | '\r')
}

impl Limit {
    /// It follows the format's name, and the columns follow it.
    pub fn phrase(self) -> String {
        match self {
            Self::Milliseconds => "holds times to the millisecond, so finer digits are dropped".into(),
            Self::Years => "holds only the years 0 to 9999, so other dates are null".into(),
            Self::FifteenDigits => "is written with 15 digits of a number, so more are rounded off".into(),
            Self::Decimals(count) => format!("holds {count} decimals of a number, so further digits are rounded off"),
            Self::RealWidth => format!("holds no number of over {DBF_REAL_WIDTH} digits, so those are null"),

            Self::IntegersAsReals => "holds integers as real numbers, so those of over 15 digits are rounded".into(),
            Self::IntegerWidth => "holds integers of 18 digits, so longer ones are read back rounded".into(),
            Self::NotANumber => "cannot hold NaN, which is null".into(),
            Self::Infinities => "cannot hold infinity, which is null".into(),
            Self::NumbersAsWords => "has only the words nan and inf, which GDAL reads as null, for such numbers".into(),
            Self::NullNumbers => "cannot hold a null number, which is 0".into(),
            Self::Zones => "holds no time zones, which are lost".into(),
            Self::WholeSeconds => "is read to the nearest second, and to within one before 1970".into(),
            Self::WholeSecondsOfDay => "holds times of day to the second, so finer digits are dropped".into(),
            Self::EarlyDates => "counts days before March 1900 wrongly".into(),
            Self::TextBytes(count) => format!("holds {count} bytes of text, so more are cut off"),
            Self::OuterSpaces => "drops spaces at the ends of text".into(),
            Self::Emptiness => "cannot tell empty text or lists from null".into(),
            Self::ControlCharacters => "cannot hold control characters, which are dropped".into(),
            Self::LineBreaks => "writes a line break as \\n".into(),
        }
    }

    fn spoils_real(self, value: f64) -> bool {
        let changes = |text: String| value.is_finite() && text.parse() != Ok(value);
        match self {
            Self::FifteenDigits => changes(format!("{value:.14e}")),
            Self::Decimals(count) => changes(format!("{value:.count$}")),
            Self::RealWidth => value.is_finite() && value.abs() >= 10_f64.powi(DBF_REAL_WIDTH as i32 - 1),

            Self::NotANumber => value.is_nan(),
            Self::Infinities => value.is_infinite(),
            Self::NumbersAsWords => !value.is_finite(),
            _ => false,
        }
    }

    fn spoils_integer(self, value: i64) -> bool {
        match self {
            Self::IntegersAsReals => value.unsigned_abs() > EXACT_IN_DOUBLE,
            Self::IntegerWidth => !DBF_INTEGERS.contains(&value),
            _ => false,
        }
    }

    fn spoils_text(self, text: &str, kind: u32) -> bool {
        match self {
            Self::TextBytes(count) => text.len() > count,
            Self::OuterSpaces => text.trim_ascii().len() < text.len(),
            Self::Emptiness => text.is_empty(),
            Self::ControlCharacters => text.contains(is_barred_from_xml),
            Self::LineBreaks => text.contains('\n'),
            Self::WholeSecondsOfDay => kind == OFTTime && text.contains('.'),
            _ => false,
        }
    }

    fn spoils_time(self, milliseconds: i64, has_zone: bool) -> bool {
        match self {
            Self::Zones => has_zone,
            Self::WholeSeconds => milliseconds < 0 || milliseconds % 1000 != 0,
            Self::EarlyDates => milliseconds < FIRST_SPREADSHEET_DAY,
            _ => false,
        }
    }

    /// Which of `values` it spoils. They are cast for the setter of a field of that `kind`.
    fn spoiled(self, values: &ArrayRef, kind: u32) -> BooleanArray {
        match values.data_type() {
            DataType::Int64 | DataType::Float64 if self == Self::NullNumbers => {
                (0..values.len()).map(|row| Some(values.is_null(row))).collect()
            }
            DataType::Int64 => {
                BooleanArray::from_unary(values.as_primitive::<Int64Type>(), |value| self.spoils_integer(value))
            }
            DataType::Float64 => {
                BooleanArray::from_unary(values.as_primitive::<Float64Type>(), |value| self.spoils_real(value))
            }
            DataType::Utf8 => BooleanArray::from_unary(values.as_string::<i32>(), |text| self.spoils_text(text, kind)),
            DataType::Timestamp(TimeUnit::Millisecond, zone) => {
                let times = values.as_primitive::<TimestampMillisecondType>();
                BooleanArray::from_unary(times, |time| self.spoils_time(time, zone.is_some()))
            }
            DataType::List(_) => {
                let is_spoiled = |items: ArrayRef| {
                    (self == Self::Emptiness && items.is_empty()) || self.spoiled(&items, kind).true_count() > 0
                };
                values.as_list::<i32>().iter().map(|items| items.map(is_spoiled)).collect()
            }
            _ => BooleanArray::new_null(values.len()),
        }
    }

    /// `None` if it spoils none of `values`. Otherwise the values to write, with none that a driver would mangle.
    pub fn apply(self, values: &ArrayRef, kind: u32) -> Fallible<Option<ArrayRef>> {
        let spoiled = self.spoiled(values, kind);
        Ok(match (self, values.as_string_opt::<i32>()) {
            _ if spoiled.true_count() == 0 => None,
            (Self::RealWidth | Self::NotANumber | Self::Infinities, _) => Some(nullif(values, &spoiled)?),
            (Self::TextBytes(count), Some(texts)) => {
                let cut = texts.iter().map(|text| text.map(|text| &text[..text.floor_char_boundary(count)]));
                Some(Arc::new(cut.collect::<StringArray>()))
            }
            (Self::ControlCharacters, Some(texts)) => {
                let cleaned = texts.iter().map(|text| text.map(|text| text.replace(is_barred_from_xml, "")));
                Some(Arc::new(cleaned.collect::<StringArray>()))
            }
            _ => Some(values.clone()),
        })
    }
}
