//! A point-in-polygon shortcut for a great many small features. It is a coarse grid over the overlay, whose cells that
//! no edge passes remember the polygon that holds them. Any other box gets no answer, and is searched for as usual.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::Result;
use ogrcut_kernel::{Location, Rect, Shape, Xy, segment};

/// With fewer features, or fewer than this share of the overlay's vertices, making the map costs more than it saves.
const MIN_ROWS: u64 = 50_000;
const VERTICES_PER_ROW: usize = 4;
const MAX_CELLS: f64 = 2e6;
/// Clear cells that are connected within a square block of this side are looked up together.
const BLOCK: usize = u16::BITS as usize;

/// The cells of this many edges are marked at once.
const RUN_EDGES: usize = 6;

/// Some cells of a block: for each row, a bit for each column.
type Patch = [u16; BLOCK];

// What a cell holds, if not the number of the one overlay feature that covers it.
const UNKNOWN: u32 = u32::MAX;
/// An edge may pass through it.
const MIXED: u32 = u32::MAX - 1;
const SEVERAL: u32 = u32::MAX - 2;
const BARE: u32 = u32::MAX - 3;

/// Tells where a point lies against each overlay feature that is near it, by number.
type Locate<'a> = &'a dyn Fn(Xy) -> Result<Vec<(usize, Location)>>;

pub struct GridLocator {
    extent: Rect,
    /// The side of a cell, and the number of columns and rows.
    side: f64,
    size: [usize; 2],
    cells: Vec<AtomicU32>,
}

impl GridLocator {
    /// For an input of that many `rows`, over an overlay of that `extent` and that many `vertices`. `None` if it would not pay.
    pub fn new(
        extent: &Rect,
        vertices: usize,
        rows: u64,
        each_shape: impl FnOnce(&mut dyn FnMut(&Shape)) -> Result<()>,
    ) -> Option<Self> {
        if rows < MIN_ROWS || extent.is_empty() {
            return None;
        }
        let count = (2.0 * rows as f64).min(MAX_CELLS);
        let side = (extent.width() * extent.height() / count).sqrt().max(extent.longest_side() / count);
        if vertices > VERTICES_PER_ROW * rows as usize || side < 1e4 * extent.rounding() || side == 0.0 {
            return None;
        }
        let size = [extent.width(), extent.height()].map(|length| (length / side) as usize + 1);
        let cells = (0..size[0] * size[1]).map(|_| AtomicU32::new(UNKNOWN)).collect();
        let this = Self { extent: *extent, side, size, cells };
        each_shape(&mut |shape| {
            for ring in shape.paths().map(|path| shape.path(path)) {
                // A ring that is not closed will be, once it is repaired.
                this.mark(ring[ring.len() - 1], ring[0]);
                segment::runs(ring, RUN_EDGES).for_each(|run| this.mark_run(run));
            }
        })
        .ok()?;
        Some(this)
    }

    #[inline]
    fn cell_at(&self, point: Xy) -> [usize; 2] {
        let along = |axis: usize| {
            (((point[axis] - self.extent.min[axis]) / self.side) as u32 as usize).min(self.size[axis] - 1)
        };
        [along(0), along(1)]
    }

    /// Marks the cells that some edges may pass through. Most runs of short ones stay within two cells, and are marked as one.
    fn mark_run(&self, path: &[Xy]) {
        let bounds = Rect::around(path);
        let [first, last] = [self.cell_at(bounds.min), self.cell_at(bounds.max)];
        if (last[0] - first[0]) + (last[1] - first[1]) <= 1 {
            return self.mark(bounds.min, bounds.max);
        }
        path.windows(2).for_each(|edge| self.mark(edge[0], edge[1]));
    }

    /// Marks the cells that an edge may pass through.
    fn mark(&self, a: Xy, b: Xy) {
        let bounds = Rect::spanning(a, b);
        let near = bounds.grown(64.0 * bounds.rounding());
        if !near.meets(&self.extent) {
            return;
        }
        let [first, last] = [self.cell_at(near.min), self.cell_at(near.max)];
        if (last[0] - first[0]).min(last[1] - first[1]) > 1
            && bounds.longest_side() > self.side.max(1e3 * bounds.rounding())
        {
            self.mark(a, bounds.centre());
            return self.mark(bounds.centre(), b);
        }
        for row in first[1]..=last[1] {
            for cell in &self.cells[row * self.size[0]..][first[0]..=last[0]] {
                cell.store(MIXED, Ordering::Relaxed);
            }
        }
    }

    /// The one overlay feature that holds a box, or none if it meets none. `None` if the map cannot tell.
    #[inline]
    pub fn holder(&self, locate: Locate, bounds: &Rect) -> Result<Option<Option<usize>>> {
        let [first, last] = [self.cell_at(bounds.min), self.cell_at(bounds.max)];
        if !self.extent.covers(bounds) || last[0] > first[0] + 1 || last[1] > first[1] + 1 {
            return Ok(None);
        }
        let mut found = BARE;
        for (column, row) in (first[1]..=last[1]).flat_map(|row| (first[0]..=last[0]).map(move |column| (column, row)))
        {
            found = match self.cells[row * self.size[0] + column].load(Ordering::Relaxed) {
                UNKNOWN => self.look_up(locate, column, row)?,
                known => known,
            };
            if found == MIXED || found == SEVERAL {
                return Ok(None);
            }
        }
        Ok(Some((found != BARE).then_some(found as usize)))
    }

    /// Settles a cell, and the clear ones connected to it. All of them get one answer, whichever of them is asked first.
    fn look_up(&self, locate: Locate, column: usize, row: usize) -> Result<u32> {
        let [left, bottom] = [column, row].map(|at| at / BLOCK * BLOCK);
        let rows = self.cells.chunks(self.size[0]).skip(bottom).take(BLOCK);
        let block = rows.map(|cells| &cells[left..cells.len().min(left + BLOCK)]);
        let mut clear = Patch::default();
        for (bits, cells) in clear.iter_mut().zip(block.clone()) {
            *bits = cells.iter().rfold(0, |bits, cell| bits << 1 | u16::from(cell.load(Ordering::Relaxed) != MIXED));
        }
        let patch = connected(&clear, column - left, row - bottom);
        let first_row = patch.iter().take_while(|&&bits| bits == 0).count();
        let first = [left + patch[first_row].trailing_zeros() as usize, bottom + first_row];
        let centre = [0, 1].map(|axis| self.extent.min[axis] + (first[axis] as f64 + 0.5) * self.side);
        // The last row and column may reach past the extent, where no edge was marked.
        let found = holder_among(locate(self.extent.clamp(centre))?);
        for (bits, cells) in patch.into_iter().zip(block) {
            for (_, cell) in cells.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1) {
                cell.store(found, Ordering::Relaxed);
            }
        }
        Ok(found)
    }
}

/// The `clear` cells that can be reached from one of them, through the sides of cells.
fn connected(clear: &Patch, column: usize, row: usize) -> Patch {
    let mut patch = Patch::default();
    patch[row] = 1 << column;
    loop {
        let grown: Patch = std::array::from_fn(|row| {
            let [below, bits, above] = [row.saturating_sub(1), row, (row + 1).min(BLOCK - 1)].map(|row| patch[row]);
            (bits | bits << 1 | bits >> 1 | below | above) & clear[row]
        });
        if grown == patch {
            return patch;
        }
        patch = grown;
    }
}

fn holder_among(places: Vec<(usize, Location)>) -> u32 {
    let mut found = BARE;
    for (number, place) in places {
        match place {
            Location::Outside => {}
            Location::Inside if found == BARE => found = number as u32,
            _ => found = SEVERAL,
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_goes_round_a_wall_and_not_through_a_corner() {
        let patch = |rows: [u16; 4]| -> Patch { std::array::from_fn(|row| rows.get(row).copied().unwrap_or(0)) };
        let clear = patch([0b0101, 0b0101, 0b0111, 0b1000]);
        assert_eq!(connected(&clear, 0, 0), patch([0b0101, 0b0101, 0b0111, 0]));
        assert_eq!(connected(&clear, 3, 3), patch([0, 0, 0, 0b1000]));
    }
}
