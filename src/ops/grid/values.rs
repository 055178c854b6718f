//! The raster values of cells, as a column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, MutableBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};

use crate::error::{Context, Result};
use crate::io::raster::blocks::BlockCache;
use crate::io::raster::dataset::{Band, Raster};

/// One band of a raster, read into a column.
pub struct ValueColumn {
    pub name: String,
    /// Which of the run's grids it is on.
    pub grid: usize,
    pub raster: Arc<Raster>,
    pub band: Band,
    pub raw: bool,
}

impl ValueColumn {
    pub fn field(&self) -> Field {
        let is_scaled = !self.raw && self.band.scaling.is_some();
        Field::new(&self.name, if is_scaled { DataType::Float64 } else { self.band.data_type.clone() }, true)
    }

    /// The stored bytes of each cell; zeros for those outside. `reader` tells this band's blocks from all others.
    fn stored(
        &self,
        band: &Band,
        reader: usize,
        [columns, rows]: [&[i64]; 2],
        cache: &BlockCache,
    ) -> Result<MutableBuffer> {
        let width = band.data_type.primitive_width().unwrap_or(1);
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
            let block = cache.get((reader, block), || self.raster.read_block(band, block))?;
            cache.gather(&block, &offsets, width, &mut out[first * width..next * width])?;
        }
        Ok(out)
    }

    /// `number` is this column's place among the run's.
    pub fn read(&self, number: usize, cells: [&[i64]; 2], cache: &BlockCache) -> Result<ArrayRef> {
        let band = &self.band;
        let count = cells[0].len();
        let stored = ArrayData::builder(band.data_type.clone())
            .len(count)
            .add_buffer(self.stored(band, 2 * number, cells, cache)?.into());
        let stored = make_array(stored.build().or_fail()?);
        let mut has_value = BooleanBuffer::collect_bool(count, |at| cells[0][at] >= 0);
        let mut values = stored.clone();
        if let Some(mask) = band.mask().filter(|_| !self.raw) {
            let mask = self.stored(&mask, 2 * number + 1, cells, cache)?;
            has_value = &has_value & &BooleanBuffer::collect_bool(count, |at| mask[at] != 0);
        }
        if !self.raw && (band.data_type.is_floating() || band.signed_nodata.is_some() || band.scaling.is_some()) {
            let numbers = arrow_cast::cast(&stored, &DataType::Float64).or_fail()?;
            let numbers = numbers.as_primitive::<Float64Type>();
            has_value = &has_value & &BooleanBuffer::collect_bool(count, |at| band.is_data(numbers.value(at)));
            if let Some((scale, offset)) = band.scaling {
                values = Arc::new(numbers.unary::<_, Float64Type>(|value| value * scale + offset));
            }
        }
        Ok(make_array(values.to_data().into_builder().nulls(Some(NullBuffer::new(has_value))).build().or_fail()?))
    }
}
