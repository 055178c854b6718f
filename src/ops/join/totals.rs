//! One row for each feature, with the count of its partners and statistics of their columns.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, Int64Array};
use arrow_schema::{DataType, Field};

use super::finder::{Finder, Partner, Partners};
use crate::error::{Error, Result};
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::issues::Issue;
use crate::layer::{Feature, Features, Operation, Outlet};

/// Whole numbers up to this are exact as floats.
const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Sum,
    Mean,
    Min,
    Max,
}

impl Aggregate {
    fn name(self) -> &'static str {
        ["sum", "mean", "min", "max"][self as usize]
    }

    /// NaN if there is none.
    fn of(self, values: impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::Sum => values.fold(0.0, |sum, value| sum + value),
            Self::Min => values.fold(f64::NAN, f64::min),
            Self::Max => values.fold(f64::NAN, f64::max),
            Self::Mean => {
                let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
                sum / count
            }
        }
    }
}

/// Its added columns are its `fields`.
pub struct Totals<F> {
    partners: Partners<F>,
    statistics: Vec<(Aggregate, Float64Array)>,
    pub fields: Vec<Field>,
}

impl<F: Finder> Totals<F> {
    /// Whole numbers stay whole, but for their mean.
    pub fn new(partners: Partners<F>, wanted: &[(Aggregate, NumberColumn)]) -> Result<Self> {
        let (mut statistics, mut fields) = (Vec::new(), vec![Field::new("count", DataType::Int64, true)]);
        for (aggregate, column) in wanted {
            let stored = partners.finder.attributes().column(column.place)?;
            let is_whole = schema::is_whole(stored.data_type()) && *aggregate != Aggregate::Mean;
            let data_type = if is_whole { DataType::Int64 } else { DataType::Float64 };
            fields.push(Field::new(format!("{}_{}", column.name, aggregate.name()), data_type, true));
            statistics.push((*aggregate, column.parse(&stored, |row| partners.finder.fid(row))?));
        }
        Ok(Self { partners, statistics, fields })
    }
}

impl<F: Finder> Operation for Totals<F> {
    const STAGE: &'static str = "join";
    const TAKES_NULLS: bool = true;
    /// A row has one for each field.
    type Tag = f64;
    type Scratch = (F::Scratch, Vec<Partner>);

    fn scratch(&self, features: &Features) -> Result<Self::Scratch> {
        self.partners.scratch(features)
    }

    fn apply(&self, feature: &Feature, scratch: &mut Self::Scratch, out: &mut Outlet<f64>) -> Result<bool> {
        let found = self.partners.of(feature, scratch, out.issues())?;
        let statistic = |(aggregate, values): &(Aggregate, Float64Array)| {
            let rows = found.iter().map(|partner| partner.number as usize).filter(|&row| values.is_valid(row));
            aggregate.of(rows.map(|row| values.value(row)).filter(|value| !value.is_nan()))
        };
        if !found.is_empty() || !self.partners.is_inner {
            let tags: Vec<f64> =
                [found.len() as f64].into_iter().chain(self.statistics.iter().map(statistic)).collect();
            out.push_whole(feature.shape, &tags)?;
        }
        Ok(!found.is_empty())
    }

    fn columns(&self, tags: &[f64]) -> Result<Vec<ArrayRef>> {
        let column = |(place, field): (usize, &Field)| -> Result<ArrayRef> {
            let values = tags
                .iter()
                .skip(place)
                .step_by(self.fields.len())
                .map(|value| Some(*value).filter(|value| !value.is_nan()));
            if *field.data_type() == DataType::Float64 {
                return Ok(Arc::new(values.collect::<Float64Array>()));
            }
            if values.clone().flatten().any(|value| value.abs() >= MAX_EXACT) {
                return Err(Error::Failed(format!(
                    "{} passes {MAX_EXACT}, and would not be exact; store the column as floats",
                    field.name()
                )));
            }
            Ok(Arc::new(values.map(|value| Some(value? as i64)).collect::<Int64Array>()))
        };
        self.fields.iter().enumerate().map(column).collect()
    }

    fn last_issues(&self) -> Result<Vec<Issue>> {
        Ok(self.partners.conclude())
    }
}
