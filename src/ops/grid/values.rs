//! The raster values of cells, as a column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, MutableBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};

use crate::error::{Context, Result, Stream};
use crate::io::raster::band::Band;
use crate::io::raster::band::Mask;
use crate::io::raster::blocks::{Block, BlockCache};
use crate::io::raster::curve::Curve;
use crate::io::raster::dataset::Raster;

/// One band of a raster, read into a column.
#[derive(Clone)]
pub struct ValueColumn {
    pub name: String,
    /// Which of the run's grids it is on.
    pub grid: usize,
    pub raster: Arc<Raster>,
    pub band: Band,
    pub raw: bool,
    /// What its raster goes by.
    pub stem: String,
    pub curve: Option<Arc<Curve>>,
}

impl ValueColumn {
    pub fn field(&self) -> Field {
        let is_scaled = (!self.raw && self.band.scaling.is_some()) || self.curve.is_some();
        Field::new(&self.name, if is_scaled { DataType::Float64 } else { self.band.data_type.clone() }, true)
    }

    /// What a cell is read as that was meant to give `value`.
    pub fn as_read(&self, value: f64) -> f64 {
        self.curve.as_ref().map_or_else(|| self.band.as_read(value), |curve| curve.as_given(value, &self.band))
    }

    /// `stream`, which fails at its end if a raster of `columns` has changed by then.
    pub fn unless_changed<'a, T: 'static>(columns: impl IntoIterator<Item = &'a Self>, stream: Stream<T>) -> Stream<T> {
        let mut rasters: Vec<&Raster> = columns.into_iter().map(|column| &*column.raster).collect();
        rasters.dedup_by(|a, b| std::ptr::eq(*a, *b));
        Raster::unless_changed(&rasters, stream)
    }

    /// The `width` bytes of each cell, from the block in each column and row; zeros for cells outside.
    fn stored(
        &self,
        width: usize,
        block_at: impl Fn([usize; 2]) -> Result<Block>,
        [columns, rows]: [&[i64]; 2],
        cache: &BlockCache,
    ) -> Result<MutableBuffer> {
        let band = &self.band;
        let mut out = MutableBuffer::from_len_zeroed(columns.len() * width);
        let mut offsets = Vec::new();
        let mut next = 0;
        while let Some(first) = (next..columns.len()).find(|&at| columns[at] >= 0) {
            let block = [columns[first] as usize / band.block_size[0], rows[first] as usize / band.block_size[1]];
            let origin = [0, 1].map(|axis| block[axis] * band.block_size[axis]);
            let stride = band.block_size[0].min(self.raster.size[0] - origin[0]);
            // Cells before the block, and those outside the grid, wrap around to large numbers.
            let within = |at: usize| {
                [(columns[at] as usize).wrapping_sub(origin[0]), (rows[at] as usize).wrapping_sub(origin[1])]
            };
            let run = (first..columns.len())
                .map(within)
                .take_while(|&[across, down]| across < stride && down < band.block_size[1]);
            offsets.clear();
            offsets.extend(run.map(|[across, down]| (down * stride + across) * width));
            next = first + offsets.len();
            cache.gather(&block_at(block)?, &offsets, width, &mut out[first * width..next * width])?;
        }
        Ok(out)
    }

    pub fn read(&self, cells: [&[i64]; 2], cache: &BlockCache) -> Result<ArrayRef> {
        let band = &self.band;
        let count = cells[0].len();
        let width = band.cell_bytes();
        let stored = ArrayData::builder(band.data_type.clone())
            .len(count)
            .add_buffer(self.stored(width, |place| self.raster.values(band, place, cache), cells, cache)?.into());
        let stored = make_array(stored.build().or_fail()?);
        let mut has_value = BooleanBuffer::collect_bool(count, |at| cells[0][at] >= 0);
        let mut values = stored.clone();
        if let Some(mask) = band.mask.filter(|mask| !self.raw || *mask == Mask::OF_TILES) {
            let mask = self.stored(1, |place| self.raster.mask(band, mask, place, cache), cells, cache)?;
            has_value = &has_value & &BooleanBuffer::collect_bool(count, |at| mask[at] != 0);
        }
        if !self.raw && (band.data_type.is_floating() || !band.missing.is_empty() || band.scaling.is_some()) {
            let numbers = arrow_cast::cast(&stored, &DataType::Float64).or_fail()?;
            let numbers = numbers.as_primitive::<Float64Type>();
            let is_data = |stored: f64| !stored.is_nan() && !band.missing.contains(stored);
            has_value = &has_value & &BooleanBuffer::collect_bool(count, |at| is_data(numbers.value(at)));
            if let Some((scale, offset)) = band.scaling {
                values = Arc::new(numbers.unary::<_, Float64Type>(|value| value * scale + offset));
            }
        }
        if let Some(curve) = &self.curve {
            let numbers = arrow_cast::cast(&values, &DataType::Float64).or_fail()?;
            values = Arc::new(numbers.as_primitive::<Float64Type>().unary::<_, Float64Type>(|value| curve.at(value)));
        }
        Ok(make_array(values.to_data().into_builder().nulls(Some(NullBuffer::new(has_value))).build().or_fail()?))
    }
}
