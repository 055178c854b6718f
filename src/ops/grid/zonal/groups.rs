//! Pooling the samples of features by the values of some columns.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use arrow_array::ArrayRef;
use arrow_row::{OwnedRow, RowConverter};
use arrow_schema::Schema;

use super::Statistic;
use super::sample::{MAX_DISTINCT, Sample};
use crate::error::{Context, Error, Result};
use crate::flag::GROUP_BY;
use crate::io::table::keys;

/// The most distinct values that are counted for all groups together.
const MAX_DISTINCT_IN_ALL: usize = 10 * MAX_DISTINCT;

struct Group {
    features: u64,
    /// For each band: the sample, and for each of its sizes how many features have any.
    bands: Vec<(Sample, Vec<u64>)>,
}

pub struct Groups {
    keys: RowConverter,
    groups: BTreeMap<OwnedRow, Group>,
    distinct: usize,
}

impl Groups {
    pub fn new(keys: &Schema) -> Result<Self> {
        let keys = keys::converter(keys.fields().iter().map(|field| field.data_type()))?;
        Ok(Self { keys, groups: BTreeMap::new(), distinct: 0 })
    }

    /// Adds features, each by its row of `keys` and with a sample for each band.
    pub fn add(&mut self, keys: &[ArrayRef], features: Vec<(usize, Vec<Sample>)>) -> Result<()> {
        let keys = keys::of(&self.keys, keys)?;
        for (row, samples) in features {
            let has_any = |sample: &Sample| {
                sample.sizes().map(|mut size| u64::from(size.next().flatten() > Some(0.0))).collect::<Vec<_>>()
            };
            let distinct =
                |group: &Group| group.bands.iter().map(|(sample, _)| sample.distinct()).sum::<Option<usize>>();
            let bands =
                samples.into_iter().map(|sample| (has_any(&sample), sample)).map(|(counts, sample)| (sample, counts));
            let group = match self.groups.entry(keys.row(row).owned()) {
                Entry::Vacant(entry) => entry.insert(Group { features: 0, bands: bands.collect() }),
                Entry::Occupied(entry) => {
                    let group = entry.into_mut();
                    self.distinct -= distinct(group).unwrap_or(0);
                    for ((sample, counts), (more, more_counts)) in group.bands.iter_mut().zip(bands) {
                        sample.merge(more);
                        counts.iter_mut().zip(more_counts).for_each(|(count, more)| *count += more);
                    }
                    group
                }
            };
            group.features += 1;
            self.distinct = distinct(group).map(|more| self.distinct + more).filter(|&all| all <= MAX_DISTINCT_IN_ALL).ok_or_else(|| {
                Error::Failed(format!(
                    "with {GROUP_BY}, percentiles, majority and variety count at most {MAX_DISTINCT} distinct values in a group \
                     and {MAX_DISTINCT_IN_ALL} in all; round the raster's values, or leave those statistics out"
                ))
            })?;
        }
        Ok(())
    }

    /// The sorted keys; and group by group, each band's numbers. The number of features comes before those of
    /// each band if the table `is_long`, and otherwise before all.
    pub fn finish(self, statistics: &[Statistic], is_long: bool) -> Result<(Vec<ArrayRef>, Vec<Option<f64>>)> {
        let mut numbers = Vec::new();
        for group in self.groups.values() {
            for (at, (sample, counts)) in group.bands.iter().enumerate() {
                numbers.extend((is_long || at == 0).then_some(Some(group.features as f64)));
                numbers.extend(statistics.iter().map(|&statistic| sample.statistic(statistic)));
                numbers.extend(sample.sizes().zip(counts).flat_map(|(size, &count)| size.chain([Some(count as f64)])));
            }
        }
        Ok((self.keys.convert_rows(self.groups.keys().map(OwnedRow::row)).or_fail()?, numbers))
    }
}
