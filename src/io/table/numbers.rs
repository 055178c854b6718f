//! Columns as numbers, also where they have come as text.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array};
use arrow_schema::{DataType, Schema};

use super::schema;
use crate::error::{Context, Error, Result};
use crate::flag::Flag;
use crate::io::ogr::csv_file::{self, Marks};

/// A column of one dataset that a flag takes numbers from.
#[derive(Clone)]
pub struct NumberColumn {
    pub place: usize,
    pub name: String,
    /// The dataset, and what is asked of the column.
    complaint: String,
    marks: Marks,
}

impl NumberColumn {
    /// Fails unless the column holds numbers or text.
    pub fn find(dataset: &str, columns: &Schema, name: &str, flag: Flag) -> Result<Self> {
        let place = schema::find(columns, name).map_err(|cause| Error::Usage(format!("{dataset}: {cause}")))?;
        let field = columns.field(place);
        let complaint = format!("{dataset}: {flag} needs numbers, and column {name} holds");
        let values = schema::type_of_values(field.data_type());
        let is_text = values.is_string();
        if !(is_text || values.is_numeric() || values.is_null()) {
            return Err(Error::Usage(format!("{complaint} {values}; choose another column")));
        }
        let marks = if is_text { csv_file::marks(dataset) } else { Marks::default() };
        Ok(Self { place, name: field.name().clone(), complaint, marks })
    }

    pub fn find_all(dataset: &str, columns: &Schema, names: &[String], flag: Flag) -> Result<Vec<Self>> {
        names.iter().map(|name| Self::find(dataset, columns, name, flag)).collect()
    }

    /// What its mean is called beside those `sums`.
    pub fn name_as_mean(&self, sums: &[Self]) -> String {
        format!("{}{}", self.name, if sums.iter().any(|sum| sum.place == self.place) { "_mean" } else { "" })
    }

    /// The column's numbers, out of all the `columns` of some rows. `fid_of` gives the feature of each row.
    pub fn read(&self, columns: &[ArrayRef], fid_of: impl Fn(usize) -> i64) -> Result<Float64Array> {
        self.parse(&columns[self.place], fid_of)
    }

    /// [`Self::read`], from the column alone.
    pub fn parse(&self, values: &ArrayRef, fid_of: impl Fn(usize) -> i64) -> Result<Float64Array> {
        if !schema::type_of_values(values.data_type()).is_string() {
            return Ok(schema::cast(values, &DataType::Float64).or_fail()?.as_primitive::<Float64Type>().clone());
        }
        let text = schema::cast(values, &DataType::Utf8).or_fail()?;
        let parse = |(row, text): (usize, Option<&str>)| {
            let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
            number_in(text, self.marks).map(Some).map_err(|doubt| {
                Error::Usage(format!(
                    "{} {text:?} for feature {}{doubt}; write numbers with a decimal point and no separator of thousands",
                    self.complaint,
                    fid_of(row)
                ))
            })
        };
        text.as_string::<i32>().iter().enumerate().map(parse).collect()
    }

    /// [`Self::read`] for the features of those `fids`.
    pub fn of_features(&self, columns: &[ArrayRef], fids: &Int64Array) -> Result<Float64Array> {
        self.read(columns, |row| fids.value(row))
    }
}

/// The number that a cell spells, with either decimal mark and any separator of thousands. If it has none, the error is why
/// it is in doubt, or empty.
pub fn number_in(text: &str, marks: Marks) -> Result<f64, &'static str> {
    let is_separator = |letter: char| ".,' \u{a0}\u{202f}’".contains(letter);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = |whole: &str| {
        let mut groups = whole.trim_start_matches(['-', '+']).split(is_separator);
        let mut separators = whole.matches(is_separator);
        groups.next().is_some_and(|first| is_digits(first) && first.len() <= 3 && !first.starts_with('0'))
            && groups.all(|group| is_digits(group) && group.len() == 3)
            && separators.next().is_some_and(|first| separators.all(|other| other == first))
    };
    let last_mark = text.rfind(['.', ',']).map(|at| (at, &text[at..=at]));
    let decimal_at = match last_mark {
        Some((at, mark)) if is_grouped(text) && text.matches(is_separator).count() == 1 => {
            let is_decimal = match mark {
                "." => !marks.has_decimal_commas && (marks.has_decimal_points || !marks.has_semicolons),
                _ => marks.has_semicolons && !marks.has_decimal_points,
            };
            Some(is_decimal.then_some(at).ok_or(", which may be thousands or decimals")?)
        }
        _ if is_grouped(text) => None,
        last => last.map(|(at, _)| at),
    };
    let (whole, decimals) = decimal_at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
    let repeats_the_mark = decimal_at.is_some_and(|at| whole.contains(&text[at..=at]));
    let whole = if is_grouped(whole) && !repeats_the_mark { whole.replace(is_separator, "") } else { whole.into() };
    decimals.map_or_else(|| whole.parse(), |decimals| format!("{whole}.{decimals}").parse()).map_err(|_| "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_can_be_read_only_one_way_is_read() {
        let plain = Marks::default();
        for (text, number) in [
            ("35,5", 35.5),
            ("-0,125", -0.125),
            ("1.200,5", 1200.5),
            ("1,200.5", 1200.5),
            ("1 200", 1200.0),
            ("1.200.300", 1_200_300.0),
            ("1.200", 1.2),
            ("1,5e3", 1500.0),
        ] {
            assert_eq!(number_in(text, plain), Ok(number), "{text}");
        }
        assert!(["1,200", "1,2,3", "1.200.5", "12 km", "n/a"].iter().all(|text| number_in(text, plain).is_err()));
        let european = Marks { has_semicolons: true, has_decimal_commas: true, has_decimal_points: false };
        assert_eq!(number_in("1,200", european), Ok(1.2));
        assert!(number_in("1.200", european).is_err());
    }
}
