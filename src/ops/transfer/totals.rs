//! What each target feature has been given.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, UInt32Array};
use arrow_schema::{DataType, Field};

use super::Weigher;
use super::areal_weights::{ArealWeight, BatchWeights};
use super::majority::Majority;
use super::rounding::Rounder;
use crate::crs::Geodesy;
use crate::error::{Context, Error, Result, counted};
use crate::flag::ROUND;
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::layer::{Feature, Features, Operation, Outlet};
use crate::runtime::Report;
use ogrcut_kernel::Kind;
use ogrcut_kernel::tolerances::TIE;

/// A smaller share of a sum than this is rounding.
const NOTHING: f64 = 1e-8;

/// What is moved.
pub struct TransferPlan {
    pub sums: Vec<NumberColumn>,
    pub means: Vec<NumberColumn>,
    /// The type of `count`, if the source is counted. A point on a border counts for a fraction.
    pub count_type: Option<DataType>,
    /// The kinds whose true size is added up.
    pub measured: Vec<Kind>,
    pub geodesy: Geodesy,
    /// The columns whose commonest category is wanted, with their places.
    pub majorities: Vec<(usize, Field)>,
    pub weigher: Option<Weigher>,
    /// A target's slice of under this share of a source is ignored.
    pub min_share: f64,
    pub preserves_total: bool,
    /// Whether sums are given in whole numbers.
    pub rounds: bool,
}

impl TransferPlan {
    /// The columns that the target gains.
    pub fn fields(&self) -> Vec<Field> {
        let number = |name: &str| Field::new(name, DataType::Float64, true);
        let sum = |column: &NumberColumn| Field::new(&column.name, self.sum_type(), true);
        let mean = |column: &NumberColumn| number(&column.name_as_mean(&self.sums));
        let mut fields: Vec<Field> = self.sums.iter().map(sum).chain(self.means.iter().map(mean)).collect();
        fields.extend(self.majorities.iter().map(|(_, field)| field.clone().with_nullable(true)));
        fields.extend(self.count_type.iter().map(|data_type| Field::new("count", data_type.clone(), true)));
        fields
            .extend(self.measured.iter().map(|&kind| number(if kind == Kind::Line { "length_m" } else { "area_m2" })));
        fields
    }

    fn sum_type(&self) -> DataType {
        if self.rounds { DataType::Int64 } else { DataType::Float64 }
    }
}

/// What a target has of one column.
#[derive(Clone, Copy, Default)]
struct Total {
    /// The sum of the values, each times its share or its size.
    amount: f64,
    /// The size of what has a value, and of what has none.
    known: f64,
    unknown: f64,
}

impl Total {
    fn add(&mut self, value: Option<f64>, factor: f64, size: f64) {
        self.amount += value.map_or(0.0, |value| value * factor);
        *(if value.is_some() { &mut self.known } else { &mut self.unknown }) += size;
    }

    /// `None` if most of what lies there has no value.
    fn amount(&self) -> Option<f64> {
        (self.unknown <= self.known * (1.0 + TIE)).then_some(self.amount)
    }
}

/// Each list of numbers has one for each target feature. It makes rows of those features, with these as added columns.
pub struct Totals {
    plan: Arc<TransferPlan>,
    sums: Vec<Vec<Total>>,
    /// For each sum, if they are rounded.
    rounders: Vec<Rounder>,
    means: Vec<Vec<Total>>,
    /// While they are added up, and then the winners.
    majorities: Vec<Majority>,
    winners: Vec<ArrayRef>,
    counts: Vec<f64>,
    sizes: Vec<Vec<f64>>,
    /// For each sum, without signs: all of it, what fell on no target, and what was given more than once.
    fates: Vec<[f64; 3]>,
}

fn value_in(column: &Float64Array, row: usize) -> Option<f64> {
    column.is_valid(row).then(|| column.value(row)).filter(|value| !value.is_nan())
}

impl Totals {
    /// For a `count` of targets.
    pub fn new(plan: Arc<TransferPlan>, count: usize) -> Result<Self> {
        Ok(Self {
            majorities: plan
                .majorities
                .iter()
                .map(|(_, field)| Majority::new(field.data_type()))
                .collect::<Result<_>>()?,
            winners: Vec::new(),
            sums: vec![vec![Total::default(); count]; plan.sums.len()],
            rounders: plan.sums.iter().filter(|_| plan.rounds).map(|_| Rounder::new(count)).collect(),
            means: vec![vec![Total::default(); count]; plan.means.len()],
            counts: vec![0.0; count],
            sizes: vec![vec![0.0; count]; plan.measured.len()],
            fates: vec![[0.0; 3]; plan.sums.len()],
            plan,
        })
    }

    /// Call it once all is added.
    pub fn settled(mut self) -> Result<Self> {
        self.winners =
            self.majorities.drain(..).map(|majority| majority.winners(self.counts.len())).collect::<Result<_>>()?;
        Ok(self)
    }

    pub fn add(&mut self, given: &BatchWeights) -> Result<()> {
        let mut amounts = Vec::new();
        for (column, (sums, values)) in self.sums.iter_mut().zip(&given.sums).enumerate() {
            for areal_weights in given.areal_weights.chunk_by(|a, b| a.row == b.row) {
                let value = value_in(values, areal_weights[0].row);
                // Shares that add up to all but for the error of measuring must give exactly all, or a unit is lost in rounding.
                let given: f64 = areal_weights.iter().map(|areal_weight| areal_weight.share).sum();
                let all = value.unwrap_or(0.0)
                    / if self.plan.rounds && (given - 1.0).abs() < 100.0 * TIE { given } else { 1.0 };
                amounts.clear();
                amounts
                    .extend(areal_weights.iter().map(|areal_weight| (areal_weight.target, all * areal_weight.share)));
                if let Some(rounder) = self.rounders.get_mut(column) {
                    rounder.round(&mut amounts);
                }
                for (areal_weight, &(target, amount)) in areal_weights.iter().zip(&amounts) {
                    sums[target].add(value.and(Some(amount)), 1.0, areal_weight.size);
                }
            }
        }
        for &ArealWeight { row, target, count, kind, size, .. } in &given.areal_weights {
            for (means, values) in self.means.iter_mut().zip(&given.means) {
                means[target].add(value_in(values, row), size, size);
            }
            self.counts[target] += count;
            if let Some(at) = self.plan.measured.iter().position(|&measured| measured == kind) {
                self.sizes[at][target] += size;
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
        self.majorities
            .iter_mut()
            .zip(&given.categories)
            .try_for_each(|(majority, values)| majority.add(values, &given.areal_weights))
    }

    pub fn is_empty(&self) -> bool {
        self.counts.iter().all(|&count| count == 0.0)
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
        for (column, sums) in self.plan.sums.iter().zip(&self.sums) {
            let unknown = sums.iter().filter(|sum| sum.amount().is_none()).count() as u64;
            if unknown > 0 {
                let (name, targets) = (&column.name, counted(unknown, "target"));
                report.warn(format!("{name} is null in {targets}, where most of the source has no value"));
            }
        }
    }
}

impl Operation for Totals {
    const STAGE: &'static str = "outputs";
    const IS_COUNTED: bool = false;
    /// The target's number.
    type Tag = usize;
    type Scratch = ();

    fn scratch(&self, _: &Features) -> Result<()> {
        Ok(())
    }

    fn apply(&self, feature: &Feature, _: &mut (), out: &mut Outlet<usize>) -> Result<bool> {
        out.push_whole(feature.shape, &[feature.place()]).map(|()| false)
    }

    fn columns(&self, numbers: &[usize]) -> Result<Vec<ArrayRef>> {
        let column = |value: &dyn Fn(usize) -> Option<f64>| -> ArrayRef {
            Arc::new(numbers.iter().map(|&number| value(number)).collect::<Float64Array>())
        };
        let too_large = |_| Error::Failed(format!("a sum is too large for a whole number; leave out {ROUND}"));
        let sums = self
            .sums
            .iter()
            .map(|sums| schema::cast(&column(&|at| sums[at].amount()), &self.plan.sum_type()).map_err(too_large));
        let mean = |total: &Total| Some(total.amount()? / total.known).filter(|_| total.known > 0.0);
        let means = self.means.iter().map(|means| column(&|at| mean(&means[at])));
        let mut columns: Vec<ArrayRef> = sums.chain(means.map(Ok)).collect::<Result<_>>()?;
        let places: UInt32Array = numbers.iter().map(|&number| number as u32).collect();
        for winners in &self.winners {
            columns.push(arrow_select::take::take(winners, &places, None).or_fail()?);
        }
        if let Some(data_type) = &self.plan.count_type {
            columns.push(schema::cast(&column(&|at| Some(self.counts[at])), data_type).or_fail()?);
        }
        columns.extend(self.sizes.iter().map(|sizes| column(&|at| Some(sizes[at]))));
        Ok(columns)
    }
}
