//! Sampling the bands under a footprint. A large one is shared among the cores, in a way that changes no bit.

use super::Statistic;
use super::cells::{CellReader, Stretch};
use super::footprint::Strip;
use super::sample::{Counting, MAX_DISTINCT, Needs, Sample, value_of};
use super::spread::Spreader;
use crate::error::{Error, Result};
use crate::io::raster::blocks::BlockCache;
use crate::ops::grid::values::ValueColumn;
use crate::runtime::Run;
use ogrcut_kernel::Shape;

/// A footprint of more cells is sampled in bands of rows, which are then merged in order.
const LARGE: usize = 1 << 18;
const BAND_ROWS: usize = 256;

/// One band, with any band of weights.
#[derive(Clone, Copy)]
pub struct Sampler<'a> {
    pub values: &'a ValueColumn,
    pub weights: Option<&'a ValueColumn>,
    /// Set if the weights are on another grid: how they get to this one, and any polygons of the feature in their CRS.
    pub spread: Option<(&'a Spreader<'a>, Option<&'a Shape>)>,
    /// Whether cells are weighed by their true size.
    pub is_by_area: bool,
    pub needs: &'a Needs,
    pub cache: &'a BlockCache,
    pub run: &'a Run,
}

impl Sampler<'_> {
    /// `buffers` are scratch.
    pub fn sample(&self, strips: &[Strip], buffers: &mut [Vec<f64>; 2]) -> Result<Sample> {
        let mut sample = self.sample_own_grid(strips, buffers)?;
        if let (Some((spreader, polygons)), Some(weights), true) = (self.spread, self.weights, sample.is_on_raster) {
            let (mut reader, values) = (CellReader::new(self.values, self.cache), &mut buffers[0]);
            let mut add = |row: usize, first: usize, weights: &[f64]| {
                reader.read(row, first..first + weights.len(), values)?;
                sample.add_weighted(self.needs, values, weights, 1.0);
                Ok(())
            };
            let mut weights = CellReader::new(weights, self.cache);
            match polygons {
                Some(polygons) => spreader.within(polygons, &mut weights, &mut add)?,
                None => spreader.along(strips, &mut weights, &mut add)?,
            }
        }
        Ok(sample)
    }

    fn sample_own_grid(&self, strips: &[Strip], buffers: &mut [Vec<f64>; 2]) -> Result<Sample> {
        if strips.iter().map(|strip| strip.columns.len()).sum::<usize>() <= LARGE {
            return self.sample_band(strips, buffers);
        }
        let bands: Vec<&[Strip]> = strips.chunk_by(|a, b| a.row / BAND_ROWS == b.row / BAND_ROWS).collect();
        let at_once = if matches!(self.needs.counting, Counting::None) { bands.len() } else { self.run.threads };
        let mut all = Sample::new(self.needs);
        for some in bands.chunks(at_once) {
            for sample in self.run.map_all(some, |band| self.sample_band(band, &mut Default::default()))? {
                all.merge(sample);
            }
        }
        Ok(all)
    }

    fn sample_band(&self, strips: &[Strip], [values, weights]: &mut [Vec<f64>; 2]) -> Result<Sample> {
        let reader = |column| CellReader::new(column, self.cache);
        let mut value_reader = reader(self.values);
        let mut weight_reader = self.weights.filter(|_| self.spread.is_none()).map(reader);
        let mut sample = Sample::new(self.needs);
        sample.is_on_raster = strips.iter().any(|strip| self.values.raster.has_any_of(strip.row, &strip.columns));
        if self.spread.is_some() && !self.needs.has_sizes() {
            return Ok(sample);
        }
        Stretch::by_block(strips, self.values.band.block_size, |stretches| {
            value_reader.prefetch(stretches)?;
            for stretch in stretches {
                value_reader.read(stretch.row, stretch.columns.clone(), values)?;
                if let Some(weight_reader) = &mut weight_reader {
                    weight_reader.read(stretch.row, stretch.columns.clone(), weights)?;
                }
                self.add(stretch, values, weights, &mut sample);
            }
            Ok(())
        })?;
        Ok(sample)
    }

    /// Adds the `values` of a stretch to a sample, with its `weights` if those are on the same grid.
    #[inline]
    fn add(&self, stretch: &Stretch, values: &mut [f64], weights: &[f64], sample: &mut Sample) {
        for (strip, cells) in stretch.strips() {
            let first = stretch.columns.start + cells.start;
            let (values, size_of) = (&mut values[cells.clone()], |at| strip.size_in(first + at));
            if self.needs.has_sizes() {
                sample.add_sizes(self.needs, values, size_of);
            }
            match self.weights {
                Some(_) if self.spread.is_some() => {}
                Some(_) => sample.add_weighted(self.needs, values, &weights[cells], strip.weight),
                None => match if self.is_by_area { strip.even_weight() } else { Some(strip.weight) } {
                    Some(weight) => sample.add_all(self.needs, values, strip.weight, weight),
                    None => sample.add_graded(self.needs, values, strip.weight, size_of),
                },
            }
        }
    }

    /// A statistic of the `sample` of `strips`. With too many values to count, a percentile is found in further passes.
    pub fn statistic(&self, statistic: Statistic, sample: &Sample, strips: &[Strip]) -> Result<Option<f64>> {
        match (sample.distinct(), statistic.quantile()) {
            (None, Some(share)) => self.select(share, strips),
            (None, None) if matches!(statistic, Statistic::Majority | Statistic::Variety) => Err(Error::step(format!(
                "it lies on over {MAX_DISTINCT} distinct values of {}, which is the limit for {statistic}; that statistic is for classes",
                self.values.raster.name
            ))),
            _ => Ok(sample.statistic(statistic)),
        }
    }

    /// Each pass settles 16 more bits of the value.
    fn select(&self, share: f64, strips: &[Strip]) -> Result<Option<f64>> {
        let mut prefix = 0;
        let mut below = 0.0;
        for shift in [48, 32, 16, 0] {
            let needs = Needs::only(Counting::Digits { prefix, shift });
            let digits = Sampler { needs: &needs, ..*self }.sample(strips, &mut Default::default())?;
            let Some(found) = digits.key_reaching(share, below) else { return Ok(None) };
            (prefix, below) = found;
        }
        Ok(Some(value_of(prefix)))
    }
}
