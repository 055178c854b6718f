//! `--equal all`: the values that occur under the features.

use std::collections::HashSet;

use super::{Statistic, ZonalOptions, Zoner};
use crate::error::{Error, Result};
use crate::flag::{ABOVE, EQUAL_ALL};
use crate::io::input::Input;
use crate::layer::{FeatureStream, Operation};
use crate::ops::grid::SampledRaster;
use crate::runtime::Run;

const MAX_CLASSES: usize = 1000;

/// For each band, ascending, those of its raster; or for a long table, those of all rasters. It reads all the input.
pub fn classes_under(
    input: &Input,
    rasters: &[SampledRaster],
    options: &ZonalOptions,
    run: &Run,
) -> Result<Vec<Vec<f64>>> {
    let counting = ZonalOptions { statistics: vec![Statistic::Variety], ..ZonalOptions::default() };
    let zoner = Zoner::new(input, rasters, None, &counting, &[], run)?;
    let raster_of = rasters.iter().enumerate().flat_map(|(at, raster)| raster.bands.iter().map(move |_| at));
    let set_of: Vec<usize> = raster_of.map(|at| if options.long { 0 } else { at }).collect();
    let too_many = |name: &str| {
        Error::Failed(format!(
            "{EQUAL_ALL} is for up to {MAX_CLASSES} classes, and {name} has more; name the values, or use {ABOVE}"
        ))
    };
    let (places, names) = (set_of.clone(), rasters.iter().map(|it| it.raster.name.clone()).collect::<Vec<_>>());
    let found = FeatureStream::of(input, None, run)?.scan("classes", run, move |features, emit| {
        let (mut scratch, mut found) = (zoner.scratch(&features)?, HashSet::new());
        features.each(|feature, tally| {
            zoner.sample(feature, feature.shape, &mut scratch, &mut tally.issues, |band, sampler, sample, _| {
                if sample.distinct().is_none_or(|count| count > MAX_CLASSES) {
                    return Err(too_many(&sampler.values.raster.name));
                }
                found.extend(sample.distinct_values().map(|value| (places[band], value.to_bits())));
                Ok(())
            })
        })?;
        emit(found)
    });
    let mut sets = vec![HashSet::new(); rasters.len()];
    for found in found {
        for (place, class) in found? {
            if sets[place].insert(class) && sets[place].len() > MAX_CLASSES {
                return Err(too_many(&names[place]));
            }
        }
    }
    let sorted = |&place: &usize| {
        let mut classes: Vec<f64> = sets[place].iter().map(|&bits| f64::from_bits(bits)).collect();
        classes.sort_by(f64::total_cmp);
        classes
    };
    Ok(set_of.iter().map(sorted).collect())
}
