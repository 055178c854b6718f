//! Reading one raster out of many files.

use std::collections::VecDeque;
use std::sync::Mutex;

use arrow_schema::DataType;
use gdal::Dataset;

use super::band::data_type_of;
use super::band::{Band, MAX_BLOCK_CELLS};
use super::handle::{RowOrder, open_dataset, read_mask};
use crate::error::{Fallible, within};
use crate::gdal::band::read_window;
use crate::gdal::{config, watched};
use crate::runtime::locked;
use ogrcut_kernel::{PackedIndex, Rect};

/// Well under the usual limit on open files, even for several rasters.
const MAX_OPEN: usize = 48;

pub struct Tile {
    pub name: String,
    /// Its first column and row in the whole, and how many it has.
    pub origin: [usize; 2],
    pub size: [usize; 2],
    pub rows: RowOrder,
    /// Each of its bands. A VRT's tiles have none, since they are not opened until they are read.
    pub bands: Vec<Band>,
}

/// How the cells of tiles become those of the whole.
#[derive(Clone, Copy, PartialEq)]
pub enum Laying {
    /// The tiles are alike and apart, so their cells are copied as they are stored.
    Copied,
    /// They have one type and scale. Each stored cell is copied unless it is missing and another tile has been there.
    Merged,
    /// They differ in type or scale, so their cells are scaled into floats, with NaN for the missing ones.
    Decoded,
}

/// Some cells of the whole, row by row.
pub struct Window {
    pub cells: Vec<u8>,
    /// A byte for each cell, which is zero where no tile has a value. It is empty if the tiles are [`Laying::Copied`].
    pub has_data: Vec<u8>,
}

pub struct Tiles {
    all: Vec<Tile>,
    index: PackedIndex,
    /// For each band, the cell that stands where there is no tile.
    fillers: Vec<Vec<u8>>,
    laying: Laying,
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
        Self { all, index, fillers: Vec::new(), laying: Laying::Copied, idle: Mutex::default() }
    }

    pub fn laid_as(self, laying: Laying, fillers: Vec<Vec<u8>>) -> Self {
        Self { laying, fillers, ..self }
    }

    pub fn is_rescaled(&self) -> bool {
        self.laying == Laying::Decoded
            && self.all.iter().flat_map(|tile| &tile.bands).any(|band| band.scaling.is_some())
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
    ///
    /// `None` if a VRT's tile is no longer of the size and type that the VRT says.
    pub fn read(&self, band: &Band, origin: [usize; 2], size: [usize; 2]) -> Fallible<Option<Window>> {
        let (bytes, places) = (band.cell_bytes(), self.meeting(origin, size));
        let blank = || self.fillers[band.number - 1].repeat(size[0] * size[1]);
        let has_data = vec![0; if self.laying == Laying::Copied { 0 } else { size[0] * size[1] }];
        let mut whole = Window { cells: Vec::new(), has_data };
        for &place in &places {
            let tile = &self.all[place];
            let from = [0, 1].map(|axis| origin[axis].max(tile.origin[axis]));
            let count =
                [0, 1].map(|axis| (origin[axis] + size[axis]).min(tile.origin[axis] + tile.size[axis]) - from[axis]);
            let Some(Window { mut cells, has_data }) = self.read_tile(place, band, from, count)? else {
                return Ok(None);
            };
            if count == size && places.len() == 1 {
                return Ok(Some(Window { cells: std::mem::take(&mut cells), has_data }));
            }
            if whole.cells.is_empty() {
                whole.cells = blank();
            }
            for (row, line) in cells.chunks_exact(count[0] * bytes).enumerate() {
                let first = (from[1] - origin[1] + row) * size[0] + from[0] - origin[0];
                let to = &mut whole.cells[first * bytes..][..line.len()];
                if self.laying == Laying::Copied {
                    to.copy_from_slice(line);
                    continue;
                }
                let flags = has_data[row * count[0]..].iter().zip(&mut whole.has_data[first..]);
                for ((cell, to), (&is_new, is_there)) in
                    line.chunks_exact(bytes).zip(to.chunks_exact_mut(bytes)).zip(flags)
                {
                    if is_new >= *is_there {
                        to.copy_from_slice(cell);
                        *is_there = is_new;
                    }
                }
            }
        }
        Ok(Some(if whole.cells.is_empty() { Window { cells: blank(), ..whole } } else { whole }))
    }

    /// The cells of one tile from a place in the whole on, in the type of the whole's `band`.
    fn read_tile(&self, place: usize, band: &Band, from: [usize; 2], count: [usize; 2]) -> Fallible<Option<Window>> {
        let tile = &self.all[place];
        let (within, own) = ([0, 1].map(|axis| from[axis] - tile.origin[axis]), tile.bands.get(band.number - 1));
        let stored = self.with_dataset(place, |dataset| {
            let source = dataset.rasterband(band.number)?;
            let is_as_said = data_type_of(&source).as_ref() == Some(&own.unwrap_or(band).data_type)
                && tile.size == <[usize; 2]>::from(source.size());
            match own {
                Some(_) if !is_as_said => return Err("it has changed since it was opened; run again".into()),
                None if !is_as_said => return Ok(None),
                _ => {}
            }
            let mask = own.and_then(|own| own.mask).map(|mask| read_mask(dataset, mask, within, count));
            Ok(Some((read_window(&source, within, count)?, mask.transpose()?)))
        })?;
        let Some((mut cells, mask)) = stored else { return Ok(None) };
        let Some(own) = own.filter(|_| self.laying != Laying::Copied) else {
            return Ok(Some(Window { cells, has_data: Vec::new() }));
        };
        let mut numbers = Vec::new();
        Band { scaling: None, ..own.clone() }.decode(&cells, mask.as_deref(), &mut numbers);
        if self.laying == Laying::Decoded {
            own.scale_exactly(&mut numbers);
            cells = match band.data_type {
                DataType::Float32 => numbers.iter().flat_map(|&number| (number as f32).to_ne_bytes()).collect(),
                _ => numbers.iter().flat_map(|number| number.to_ne_bytes()).collect(),
            };
        }
        Ok(Some(Window { cells, has_data: numbers.iter().map(|number| u8::from(!number.is_nan())).collect() }))
    }
}
