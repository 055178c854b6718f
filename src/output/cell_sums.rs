//! `--sum-raster`: a column summed per cell. Tiles of sums that do not fit in memory wait in a scratch file.

use crate::io::raster::geotiff::{GeoTiff, TILE};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::{Arc, Mutex};

use arrow_array::Float64Array;
use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;

use super::staging::Staged;
use super::{RowSink, Slot};
use crate::error::{Context, Error, Result, Stream};
use crate::flag::Flag;
use crate::io::raster::geotiff;
use crate::io::table::numbers::NumberColumn;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::ops::grid::PlacedGrid;
use crate::runtime::scratch_label;
use crate::runtime::{Run, locked};
use crate::system::FileExt;

const SIDE: usize = 16;

/// A tile's place in the order of writing: the file's tile row and column, then its own.
type Key = [usize; 4];

pub struct CellSums {
    /// The sum of what lay on no cell.
    pub outside: f64,
    slot: Slot,
    value: NumberColumn,
    /// Whether the value is its whole feature's, of which a piece gets its share.
    is_shared: bool,
    /// The columns that hold the indices of a row's cell.
    indices: [String; 2],
    /// The place of the column of FIDs.
    parents: usize,
    held: HashMap<Key, Vec<f64>>,
    max_held: usize,
    /// Where each tile that has left memory is in `scratch`.
    stored: BTreeMap<Key, u64>,
    scratch: File,
    scratch_label: String,
}

impl CellSums {
    /// Sums `column` of the rows that `sink` makes, whose first added columns are their indices in `grid`. It must be made
    /// [`RowSink::with_shares`].
    pub fn new(
        slot: Slot,
        input: &str,
        (column, flag): (&str, Flag),
        sink: &RowSink,
        grid: &PlacedGrid,
        run: &Run,
    ) -> Result<Self> {
        let found = schema::find(&sink.schema, column).map_err(|cause| Error::Usage(format!("{flag}: {cause}")))?;
        // A size that was measured before is its whole feature's, so the piece's own is meant.
        let found = sink.measured_again.iter().find(|(old, _)| *old == found).map_or(found, |(_, new)| *new);
        let value = NumberColumn::find(input, &sink.schema, sink.schema.field(found).name(), flag)?;
        let indices = [0, 1].map(|axis| sink.added_names[axis].clone());
        geotiff::check_size(&grid.lattice)?;
        let scratch_label = scratch_label(&run.tmp_dir);
        let scratch = tempfile::tempfile_in(&run.tmp_dir).writing(&scratch_label)?;
        let max_held = run.memory / 8 / (8 * SIDE * SIDE);
        Ok(Self {
            outside: 0.0,
            slot,
            value,
            is_shared: sink.copies(found),
            parents: schema::position(&sink.schema, &sink.added_names[0]).map_or(0, |first_added| first_added - 2),
            indices,
            held: HashMap::new(),
            max_held,
            stored: BTreeMap::new(),
            scratch,
            scratch_label,
        })
    }

    /// The same rows, summed as they pass.
    pub fn tap(sums: &Arc<Mutex<Self>>, rows: Stream<Rows>) -> Stream<Rows> {
        let sums = sums.clone();
        Box::new(rows.map(move |batch| {
            let mut batch = batch?;
            let shares = batch.attributes.remove_column(batch.attributes.num_columns() - 1);
            locked(&sums).add(&batch.attributes, shares.as_primitive())?;
            Ok(batch)
        }))
    }

    fn load(&self, key: Key) -> Result<Vec<f64>> {
        let mut tile = vec![0.0; SIDE * SIDE];
        if let Some(&offset) = self.stored.get(&key) {
            self.scratch.read_exact_at(bytemuck::cast_slice_mut(&mut tile), offset).reading(&self.scratch_label)?;
        }
        Ok(tile)
    }

    fn store_all(&mut self) -> Result<()> {
        for (key, tile) in self.held.drain() {
            let end = (self.stored.len() * size_of_val(&tile[..])) as u64;
            self.scratch
                .write_all_at(bytemuck::cast_slice(&tile), *self.stored.entry(key).or_insert(end))
                .writing(&self.scratch_label)?;
        }
        Ok(())
    }

    /// Adds rows in order, so that the sums are the same however the rows were batched.
    fn add(&mut self, rows: &RecordBatch, shares: &Float64Array) -> Result<()> {
        let mut values = self.value.of_features(rows.columns(), rows.column(self.parents).as_primitive())?;
        if self.is_shared {
            values = values.iter().zip(shares.values()).map(|(value, share)| Some(value? * share)).collect();
        }
        let [columns, lines] =
            self.indices.each_ref().map(|name| rows[name.as_str()].as_primitive::<Int64Type>().values());
        for ((value, &column), &row) in values.iter().zip(columns).zip(lines) {
            let Some(value) = value.filter(|value| !value.is_nan()) else { continue };
            let (Ok(column), Ok(row)) = (usize::try_from(column), usize::try_from(row)) else {
                self.outside += value;
                continue;
            };
            let key = [row / TILE, column / TILE, row / SIDE, column / SIDE];
            if !self.held.contains_key(&key) {
                if self.held.len() >= self.max_held {
                    self.store_all()?;
                }
                self.held.insert(key, self.load(key)?);
            }
            self.held.entry(key).and_modify(|tile| tile[row % SIDE * SIDE + column % SIDE] += value);
        }
        Ok(())
    }

    pub fn write(&mut self, grid: &PlacedGrid, run: &Run) -> Result<Staged> {
        self.store_all()?;
        let (staged, keys) = (Staged::new(&self.slot)?, Vec::from_iter(self.stored.keys().copied()));
        let tiles = keys.chunk_by(|a, b| a[..2] == b[..2]).map(|keys| {
            let mut cells = vec![0.0; TILE * TILE];
            for &key in keys {
                let first = key[2] * SIDE % TILE * TILE + key[3] * SIDE % TILE;
                for (row, sums) in self.load(key)?.chunks(SIDE).enumerate() {
                    cells[first + row * TILE..][..SIDE].copy_from_slice(sums);
                }
            }
            Ok(([keys[0][1], keys[0][0]], bytemuck::cast_slice(&cells).to_vec()))
        });
        let (crs, data_type) = (grid.crs.as_ref(), arrow_schema::DataType::Float64);
        let file = GeoTiff { grid: &grid.lattice, crs, data_type, nodata: None, categories: &[], threads: run.threads };
        file.write(&staged.path, &self.slot.name, tiles)?;
        Ok(staged)
    }
}
