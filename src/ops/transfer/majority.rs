//! The category that has the greatest size on each target.

use std::collections::{BTreeMap, HashMap};

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_row::{OwnedRow, RowConverter};
use arrow_schema::DataType;

use super::areal_weights::ArealWeight;
use crate::error::{Context, Result};
use crate::io::table::{keys, schema};
use ogrcut_kernel::tolerances::TIE;

/// Stands for no category.
const UNKNOWN: u32 = u32::MAX;

pub struct Majority {
    data_type: DataType,
    converter: RowConverter,
    numbers: HashMap<OwnedRow, u32>,
    /// By target and category.
    sizes: BTreeMap<(usize, u32), f64>,
}

impl Majority {
    pub fn new(data_type: &DataType) -> Result<Self> {
        let converter = keys::converter([data_type].into_iter())?;
        Ok(Self { data_type: data_type.clone(), converter, numbers: HashMap::new(), sizes: BTreeMap::new() })
    }

    /// `categories` has one for each row that the weights are of.
    pub fn add(&mut self, categories: &ArrayRef, areal_weights: &[ArealWeight]) -> Result<()> {
        let keys = keys::of(&self.converter, std::slice::from_ref(categories))?;
        for areal_weight in areal_weights {
            let next = self.numbers.len() as u32;
            let known = categories
                .is_valid(areal_weight.row)
                .then(|| *self.numbers.entry(keys.row(areal_weight.row).owned()).or_insert(next));
            *self.sizes.entry((areal_weight.target, known.unwrap_or(UNKNOWN))).or_default() += areal_weight.size;
        }
        Ok(())
    }

    /// For each of that many `targets`. Of categories that tie, the least wins. It is null where most has none.
    pub fn winners(self, targets: usize) -> Result<ArrayRef> {
        let mut categories: Vec<(OwnedRow, u32)> = self.numbers.into_iter().collect();
        categories.sort();
        let mut ranks = vec![0; categories.len()];
        categories.iter().zip(0..).for_each(|((_, number), rank)| ranks[*number as usize] = rank);
        let mut winners = vec![None; targets];
        for own in self.sizes.into_iter().collect::<Vec<_>>().chunk_by(|a, b| a.0.0 == b.0.0) {
            let known =
                || own.iter().filter(|it| it.0.1 != UNKNOWN).map(|&((_, number), size)| (ranks[number as usize], size));
            let most = known().map(|it| it.1).fold(0.0, f64::max);
            let is_known = 2.0 * known().map(|it| it.1).sum::<f64>() * (1.0 + TIE) >= own.iter().map(|it| it.1).sum();
            winners[own[0].0.0] = known().filter(|it| is_known && it.1 >= most * (1.0 - TIE)).map(|it| it.0).min();
        }
        let values = self.converter.convert_rows(categories.iter().map(|(key, _)| key.row())).or_fail()?.remove(0);
        let winners = arrow_select::take::take(&values, &UInt32Array::from(winners), None).or_fail()?;
        schema::cast(&winners, &self.data_type).or_fail()
    }
}
