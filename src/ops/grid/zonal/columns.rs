//! The columns that `zonal` adds for each band, and what samples must keep for them.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array};
use arrow_schema::{DataType, Field};

use super::sample::{Counting, Needs};
use super::{Statistic, ZonalOptions};
use crate::ops::grid::values::ValueColumn;

pub struct ZonalColumns {
    pub statistics: Vec<Statistic>,
    /// The name of each size, such as `above_0_5`.
    sizes: Vec<String>,
    /// Whether each size is followed by how many features have any.
    counts_features: bool,
}

fn without_repeats<T: Copy + PartialEq>(items: &[T]) -> Vec<T> {
    items.iter().enumerate().filter(|&(at, item)| !items[..at].contains(item)).map(|(_, item)| *item).collect()
}

fn in_a_name(text: impl ToString) -> String {
    text.to_string().replace('.', "_").replace('-', "minus_")
}

impl ZonalColumns {
    pub fn new(options: &ZonalOptions) -> Self {
        let named = |word: &str, values: &[f64]| -> Vec<String> {
            without_repeats(values).into_iter().map(|value| format!("{word}_{}", in_a_name(value))).collect()
        };
        Self {
            statistics: if options.statistics.is_empty() {
                vec![Statistic::Mean]
            } else {
                without_repeats(&options.statistics)
            },
            sizes: [named("above", &options.above), named("equal", &options.equal)].concat(),
            counts_features: !options.group_by.is_empty(),
        }
    }

    pub fn needs(&self, options: &ZonalOptions, column: &ValueColumn) -> Needs {
        let has = |wanted: &[Statistic]| wanted.iter().any(|statistic| self.statistics.contains(statistic));
        let counts =
            has(&[Statistic::Majority, Statistic::Variety]) || self.statistics.iter().any(|it| it.quantile().is_some());
        let as_stored =
            |values: &[f64]| without_repeats(values).into_iter().map(|value| column.band.as_read(value)).collect();
        Needs {
            extremes: has(&[Statistic::Min, Statistic::Max]),
            coverage: has(&[Statistic::Coverage]),
            spread: has(&[Statistic::Stdev]),
            counting: if counts { Counting::Distinct } else { Counting::None },
            above: as_stored(&options.above),
            equal: as_stored(&options.equal),
        }
    }

    /// Those of one band, whose name is `band`.
    pub fn fields(&self, band: &str) -> Vec<Field> {
        let field = |suffix: &str, is_whole| {
            Field::new(format!("{band}_{suffix}"), if is_whole { DataType::Int64 } else { DataType::Float64 }, true)
        };
        let mut fields: Vec<Field> = self
            .statistics
            .iter()
            .map(|&statistic| field(&in_a_name(statistic), statistic == Statistic::Variety))
            .collect();
        for size in &self.sizes {
            fields.push(field(size, false));
            fields.extend(self.counts_features.then(|| field(&format!("{size}_features"), true)));
        }
        fields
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
