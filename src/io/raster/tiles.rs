//! Reading one raster out of many files.

use std::collections::VecDeque;
use std::sync::Mutex;

use arrow_schema::DataType;
use gdal::Dataset;

use super::band::{Band, MAX_BLOCK_CELLS};
use super::handle::{RowOrder, open_dataset, read_mask};
use crate::error::{Fallible, within};
use crate::gdal::band::read_window;
use crate::gdal::{config, watched};
use crate::geom::{PackedIndex, Rect};
use crate::runtime::locked;

/// Well under the usual limit on open files, even for several rasters.
const MAX_OPEN: usize = 48;

pub struct Tile {
    pub name: String,
    /// Its first column and row in the whole, and how many it has.
    pub origin: [usize; 2],
    pub size: [usize; 2],
    pub rows: RowOrder,
    /// Each of its bands, if their cells must be decoded to be laid beside the others'.
    pub bands: Vec<Band>,
}

pub struct Tiles {
    all: Vec<Tile>,
    index: PackedIndex,
    /// For each band, the cell that stands where there is no tile.
    fillers: Vec<Vec<u8>>,
    /// Those that are open and not in use, by their places; the latest last.
    idle: Mutex<VecDeque<(usize, Dataset)>>,
}

/// The middles of some cells.
fn box_of(origin: [usize; 2], size: [usize; 2]) -> Rect {
    Rect { min: origin.map(|at| at as f64), max: [0, 1].map(|axis| (origin[axis] + size[axis]) as f64 - 1.0) }
}

impl Tiles {
    pub fn new(all: Vec<Tile>) -> Self {
        let index = PackedIndex::new(&all.iter().map(|tile| box_of(tile.origin, tile.size)).collect::<Vec<_>>());
        Self { all, index, fillers: Vec::new(), idle: Mutex::default() }
    }

    /// `decodes` says whether the tiles' cells are to be decoded, or else laid as they are stored.
    pub fn filled_with(mut self, fillers: Vec<Vec<u8>>, decodes: bool) -> Self {
        self.all.iter_mut().filter(|_| !decodes).for_each(|tile| tile.bands.clear());
        Self { fillers, ..self }
    }

    pub fn all(&self) -> &[Tile] {
        &self.all
    }

    /// The places, ascending, of those that have any of some cells.
    pub fn meeting(&self, origin: [usize; 2], size: [usize; 2]) -> Vec<usize> {
        let mut places = Vec::new();
        self.index.each(&box_of(origin, size), |place| places.push(place));
        places.sort_unstable();
        places
    }

    pub fn overlap(&self) -> bool {
        self.all.iter().any(|tile| self.meeting(tile.origin, tile.size).len() > 1)
    }

    /// Blocks that each lie within one tile if the tiles are alike, and are whole blocks of its `own` where they can be.
    pub fn block_size(&self, own: [usize; 2]) -> [usize; 2] {
        const USUAL_CELLS: usize = MAX_BLOCK_CELLS / 4;
        let size = self.all.iter().map(|tile| tile.size).max().unwrap_or(own);
        let side = |axis: usize, most: usize| {
            let divides = |side: &usize| size[axis].is_multiple_of(*side);
            let dividing = || (most.div_ceil(4)..=most).rev().filter(divides);
            let best = dividing().find(|side| side.is_multiple_of(own[axis])).or_else(|| dividing().next());
            best.unwrap_or(most).min(size[axis])
        };
        if size[0] * size[1] <= MAX_BLOCK_CELLS {
            return size;
        }
        let width = if own[0] >= size[0] { size[0].min(USUAL_CELLS) } else { side(0, 512) };
        [width, side(1, USUAL_CELLS / width)]
    }

    fn with_dataset<T>(&self, place: usize, work: impl FnOnce(&Dataset) -> Fallible<T>) -> Fallible<T> {
        let tile = &self.all[place];
        let outcome = watched(|watch| {
            let mut idle = locked(&self.idle);
            let known = idle.iter().rposition(|(own, _)| *own == place).and_then(|at| idle.remove(at));
            drop(idle);
            let open = || config::with_options(&[config::NO_LISTING], || open_dataset(&tile.name, tile.rows, watch));
            let dataset = known.map_or_else(open, |(_, dataset)| Ok(dataset))?;
            let result = watch.confirm(work(&dataset));
            let mut idle = locked(&self.idle);
            idle.push_back((place, dataset));
            let oldest = (idle.len() > MAX_OPEN).then(|| idle.pop_front());
            drop((idle, oldest));
            result
        });
        outcome.map_err(|cause| within(&tile.name, cause))
    }

    /// Some cells of a band of the whole. Where tiles overlap, the last that has a value counts.
    pub fn read(&self, band: &Band, origin: [usize; 2], size: [usize; 2]) -> Fallible<Vec<u8>> {
        let (bytes, places) = (band.cell_bytes(), self.meeting(origin, size));
        let mut whole = Vec::new();
        for &place in &places {
            let tile = &self.all[place];
            let from = [0, 1].map(|axis| origin[axis].max(tile.origin[axis]));
            let count =
                [0, 1].map(|axis| (origin[axis] + size[axis]).min(tile.origin[axis] + tile.size[axis]) - from[axis]);
            let within = [0, 1].map(|axis| from[axis] - tile.origin[axis]);
            let own = tile.bands.get(band.number - 1);
            let (cells, mask) = self.with_dataset(place, |dataset| {
                let mask = own.and_then(|own| own.mask).map(|mask| read_mask(dataset, mask, within, count));
                Ok((read_window(&dataset.rasterband(band.number)?, within, count)?, mask.transpose()?))
            })?;
            if cells.len() != count[0] * count[1] * own.unwrap_or(band).cell_bytes() {
                return Err(format!("{} is not of the type that it was said to be", tile.name).into());
            }
            if own.is_none() && count == size && places.len() == 1 {
                return Ok(cells);
            }
            if whole.is_empty() {
                whole = self.fillers[band.number - 1].repeat(size[0] * size[1]);
            }
            let mut numbers = Vec::new();
            own.iter().for_each(|own| own.decode(&cells, mask.as_deref(), &mut numbers));
            for row in 0..count[1] {
                let first = (from[1] - origin[1] + row) * size[0] + from[0] - origin[0];
                let to = &mut whole[first * bytes..][..count[0] * bytes];
                match own {
                    None => to.copy_from_slice(&cells[row * to.len()..][..to.len()]),
                    Some(_) => lay(&numbers[row * count[0]..][..count[0]], &band.data_type, to),
                }
            }
        }
        Ok(if whole.is_empty() { self.fillers[band.number - 1].repeat(size[0] * size[1]) } else { whole })
    }
}

/// Writes those of `numbers` that are not NaN into cells of floats.
fn lay(numbers: &[f64], data_type: &DataType, cells: &mut [u8]) {
    let cells = cells.chunks_exact_mut(cells.len() / numbers.len());
    for (&number, cell) in numbers.iter().zip(cells).filter(|(number, _)| !number.is_nan()) {
        match data_type {
            DataType::Float32 => cell.copy_from_slice(&(number as f32).to_ne_bytes()),
            _ => cell.copy_from_slice(&number.to_ne_bytes()),
        }
    }
}
