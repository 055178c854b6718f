//! What each target feature has been given.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, Int64Array};
use arrow_schema::{DataType, Field};

use crate::crs::Geodesic;
use crate::geom::Kind;
use crate::io::table::numbers::NumberColumn;
use crate::layer::IndexedLayer;
use crate::runtime::Report;

/// A smaller share of a sum than this is rounding.
const NOTHING: f64 = 1e-9;

/// What is moved.
pub struct TransferPlan {
    pub sums: Vec<NumberColumn>,
    pub means: Vec<NumberColumn>,
    /// Set if the source is counted and measured.
    pub geodesic: Option<Geodesic>,
    /// The kinds whose true size is added up.
    pub measured: Vec<Kind>,
    pub radians_per_unit: Option<f64>,
}

impl TransferPlan {
    /// The columns that the target gains.
    pub fn fields(&self) -> Vec<Field> {
        let number = |name: &str| Field::new(name, DataType::Float64, true);
        let mean = |column: &NumberColumn| {
            let is_summed = self.sums.iter().any(|sum| sum.place == column.place);
            number(&format!("{}{}", column.name, if is_summed { "_mean" } else { "" }))
        };
        let mut fields: Vec<Field> =
            self.sums.iter().map(|column| number(&column.name)).chain(self.means.iter().map(mean)).collect();
        fields.extend(self.geodesic.iter().map(|_| Field::new("count", DataType::Int64, true)));
        fields
            .extend(self.measured.iter().map(|&kind| number(if kind == Kind::Line { "length_m" } else { "area_m2" })));
        fields
    }
}

/// The part of one source feature that lies on one target.
pub struct Gift {
    pub row: usize,
    pub target: usize,
    pub share: f64,
    /// In the unit that shares are taken by.
    pub size: f64,
    pub true_size: (Kind, f64),
}

/// The shares of a source feature that are given to nobody, and given more than once.
pub struct Misplaced {
    pub row: usize,
    pub on_none: f64,
    pub on_several: f64,
}

/// What one batch of the source gives.
pub struct Gifts {
    pub sums: Vec<Float64Array>,
    pub means: Vec<Float64Array>,
    pub gifts: Vec<Gift>,
    pub misplaced: Vec<Misplaced>,
}

/// Each list of numbers has one for each target feature.
pub struct Totals {
    plan: Arc<TransferPlan>,
    number_of: HashMap<i64, usize>,
    sums: Vec<Vec<f64>>,
    /// The sum of values times sizes, and of sizes.
    means: Vec<Vec<[f64; 2]>>,
    counts: Vec<i64>,
    sizes: Vec<Vec<f64>>,
    /// For each sum, without signs: all of it, what fell on no target, and what was given more than once.
    fates: Vec<[f64; 3]>,
}

fn value_in(column: &Float64Array, row: usize) -> Option<f64> {
    column.is_valid(row).then(|| column.value(row)).filter(|value| !value.is_nan())
}

impl Totals {
    pub fn new(plan: Arc<TransferPlan>, target: &IndexedLayer) -> Self {
        let count = target.len();
        Self {
            number_of: (0..count).map(|number| (target.fid(number), number)).collect(),
            sums: vec![vec![0.0; count]; plan.sums.len()],
            means: vec![vec![[0.0; 2]; count]; plan.means.len()],
            counts: vec![0; count],
            sizes: vec![vec![0.0; count]; plan.measured.len()],
            fates: vec![[0.0; 3]; plan.sums.len()],
            plan,
        }
    }

    pub fn add(&mut self, given: &Gifts) {
        for &Gift { row, target, share, size, true_size: (kind, true_size) } in &given.gifts {
            for (sums, values) in self.sums.iter_mut().zip(&given.sums) {
                sums[target] += value_in(values, row).map_or(0.0, |value| value * share);
            }
            for (means, values) in self.means.iter_mut().zip(&given.means) {
                if let Some(value) = value_in(values, row) {
                    means[target] = [means[target][0] + value * size, means[target][1] + size];
                }
            }
            self.counts[target] += 1;
            if let Some(at) = self.plan.measured.iter().position(|&measured| measured == kind) {
                self.sizes[at][target] += true_size;
            }
        }
        for ([all, on_none, on_several], values) in self.fates.iter_mut().zip(&given.sums) {
            for misplaced in &given.misplaced {
                let value = value_in(values, misplaced.row).map_or(0.0, f64::abs);
                *all += value;
                *on_none += value * misplaced.on_none;
                *on_several += value * misplaced.on_several;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.counts.iter().all(|&count| count == 0)
    }

    /// Says what became of each sum. It is a warning unless all of it went to one target each.
    pub fn report(&self, report: &Report) {
        for (column, &[all, on_none, on_several]) in self.plan.sums.iter().zip(&self.fates) {
            let shares = [on_none, on_several].map(|amount| if amount > NOTHING * all { amount / all } else { 0.0 });
            let [none, several] = shares.map(|share| match (share * 1e5).round() / 1e3 {
                0.0 if share > 0.0 => "under 0.001%".into(),
                percent => format!("{percent}%"),
            });
            let told = format!("{none} of {} fell on no target, and {several} on several", column.name);
            if shares == [0.0; 2] { report.note(told) } else { report.warn(told) }
        }
    }

    /// [`TransferPlan::fields`], for the target features of those `fids`.
    pub fn columns(&self, fids: &[i64]) -> Vec<ArrayRef> {
        let numbers: Vec<Option<usize>> = fids.iter().map(|fid| self.number_of.get(fid).copied()).collect();
        let total = |totals: &Vec<f64>| {
            Arc::new(numbers.iter().map(|number| number.map_or(0.0, |at| totals[at])).collect::<Float64Array>())
                as ArrayRef
        };
        let mean = |means: &Vec<[f64; 2]>| {
            let mean_of = |number: &Option<usize>| {
                Some(means[(*number)?]).filter(|[_, size]| *size > 0.0).map(|[sum, size]| sum / size)
            };
            Arc::new(numbers.iter().map(mean_of).collect::<Float64Array>()) as ArrayRef
        };
        let mut columns: Vec<ArrayRef> = self.sums.iter().map(total).chain(self.means.iter().map(mean)).collect();
        if self.plan.geodesic.is_some() {
            columns.push(Arc::new(
                numbers.iter().map(|number| number.map_or(0, |at| self.counts[at])).collect::<Int64Array>(),
            ));
        }
        columns.extend(self.sizes.iter().map(total));
        columns
    }
}
