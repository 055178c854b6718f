//! The columns that `zonal` adds for each band, and what samples must keep for them.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray, UInt32Array};
use arrow_schema::{DataType, Field};
use arrow_select::take::take;

use super::sample::{Counting, Needs};
use super::{Statistic, ZonalOptions};
use crate::error::{Context, Result};
use crate::io::raster::band_title;
use crate::ops::grid::values::ValueColumn;

/// What is given of one band.
pub struct BandColumns {
    pub needs: Needs,
    /// Without the band's name before them.
    pub fields: Vec<Field>,
}

fn without_repeats<T: Copy + PartialEq>(items: &[T]) -> Vec<T> {
    items.iter().enumerate().filter(|&(at, item)| !items[..at].contains(item)).map(|(_, item)| *item).collect()
}

fn in_a_name(text: impl ToString) -> String {
    text.to_string().replace('.', "_").replace('-', "minus_")
}

pub fn statistics_of(options: &ZonalOptions) -> Vec<Statistic> {
    if options.statistics.is_empty() { vec![Statistic::Mean] } else { without_repeats(&options.statistics) }
}

/// The short decimal that a class, as it is read, was meant to be.
fn as_meant(class: f64) -> f64 {
    let short = if f64::from(class as f32) == class && class.fract() != 0.0 {
        (class as f32).to_string()
    } else {
        format!("{class:.14e}")
    };
    short.parse().unwrap_or(class)
}

impl BandColumns {
    /// `classes` are the values that were found, ascending.
    pub fn new(options: &ZonalOptions, column: &ValueColumn, classes: &[f64]) -> Self {
        let statistics = statistics_of(options);
        let has = |wanted: &[Statistic]| wanted.iter().any(|statistic| statistics.contains(statistic));
        let counts =
            has(&[Statistic::Majority, Statistic::Variety]) || statistics.iter().any(|it| it.quantile().is_some());
        let with_read = |value: f64| (value, column.as_read(value));
        let [above, mut equal] = [&options.above, &options.equal]
            .map(|values| Vec::from_iter(without_repeats(values).into_iter().map(with_read)));
        let unasked = classes
            .iter()
            .filter(|&&class| equal.iter().all(|(asked, read)| *read != class && *asked != as_meant(class)));
        equal.extend(unasked.map(|&class| (as_meant(class), class)).collect::<Vec<_>>());

        let field =
            |name: String, is_whole| Field::new(name, if is_whole { DataType::Int64 } else { DataType::Float64 }, true);
        let mut fields: Vec<Field> =
            statistics.iter().map(|&it| field(in_a_name(it), it == Statistic::Variety)).collect();
        for (word, (value, _)) in above.iter().map(|it| ("above", it)).chain(equal.iter().map(|it| ("equal", it))) {
            let name = format!("{word}_{}", in_a_name(value));
            fields.push(field(name.clone(), false));
            fields.extend(options.weights.as_ref().map(|_| field(format!("{name}_weighted"), false)));
            fields.extend((!options.group_by.is_empty()).then(|| field(format!("{name}_features"), true)));
        }
        let mut equal: Vec<(f64, usize)> = equal.into_iter().map(|(_, read)| read).zip(above.len()..).collect();
        equal.sort_by(|a, b| a.0.total_cmp(&b.0));
        let needs = Needs {
            extremes: has(&[Statistic::Min, Statistic::Max]),
            coverage: has(&[Statistic::Coverage]),
            spread: has(&[Statistic::Stdev]),
            counting: if counts { Counting::Distinct } else { Counting::None },
            above: above.into_iter().map(|(_, read)| read).collect(),
            equal,
            weighs_sizes: options.weights.is_some(),
        };
        Self { needs, fields }
    }
}

/// The columns of `fields`, from their `numbers` row by row.
pub fn arrays(fields: &[Field], numbers: &[Option<f64>]) -> Vec<ArrayRef> {
    let array = |(at, field): (usize, &Field)| -> ArrayRef {
        let numbers = numbers.iter().copied().skip(at).step_by(fields.len());
        match field.data_type() {
            DataType::Int64 => Arc::new(numbers.map(|number| Some(number? as i64)).collect::<Int64Array>()),
            _ => Arc::new(numbers.collect::<Float64Array>()),
        }
    };
    fields.iter().enumerate().map(array).collect()
}

/// The columns that say which band a row of a long table is about. Each has a value for each band.
pub struct BandLabels([ArrayRef; 3]);

impl BandLabels {
    /// Times are text if any is of a calendar with days that ours has not.
    pub fn of(bands: &[ValueColumn]) -> Self {
        let texts = || bands.iter().map(|column| column.band.time.as_deref());
        let micros = |text: &str| band_title::as_time(text).map(|time| time.and_utc().timestamp_micros());
        let times: ArrayRef = match texts().flatten().all(|text| micros(text).is_some()) {
            true => Arc::new(texts().map(|text| micros(text?)).collect::<TimestampMicrosecondArray>()),
            false => Arc::new(texts().collect::<StringArray>()),
        };
        let rasters = StringArray::from_iter_values(bands.iter().map(|column| &column.stem));
        let numbers = Int64Array::from_iter_values(bands.iter().map(|column| column.band.number as i64));
        Self([Arc::new(rasters), Arc::new(numbers), times])
    }

    pub fn fields(&self) -> Vec<Field> {
        let named = ["raster", "band", "time"].into_iter().zip(&self.0);
        named.map(|(name, values)| Field::new(name, values.data_type().clone(), true)).collect()
    }

    /// For rows about the bands at those places.
    pub fn take(&self, places: impl Iterator<Item = u32>) -> Result<Vec<ArrayRef>> {
        let places = UInt32Array::from_iter_values(places);
        self.0.iter().map(|values| take(values, &places, None).or_fail()).collect()
    }
}
