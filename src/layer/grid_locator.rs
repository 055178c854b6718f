//! A point-in-polygon shortcut for a great many small features. It is a grid over the overlay. Its cells that no edge passes
//! make connected components, which remember the polygon that holds them. Any other box gets no answer, and is searched for as usual.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::Result;
use ogrcut_kernel::cells::components::{CellMask, Components, WORD};
use ogrcut_kernel::{Location, Rect, Shape, Xy, segment};

/// With fewer features, or fewer than this share of the overlay's vertices, making the map costs more than it saves.
const MIN_ROWS: u64 = 50_000;
const VERTICES_PER_ROW: usize = 4;
const CELLS_PER_ROW: f64 = 8.0;
const MAX_CELLS: f64 = 8e6;

/// A box over more cells than this along a side is quicker searched for.
const MAX_SPAN: usize = 8;

/// The cells of this many edges are marked at once.
const RUN_EDGES: usize = 6;

// What a component holds, if not the number of the one overlay feature that covers it.
const UNKNOWN: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;
const BARE: u32 = u32::MAX - 2;

/// Tells where a point lies against each overlay feature that is near it, by number.
type Locate<'a> = &'a dyn Fn(Xy) -> Result<Vec<(usize, Location)>>;

pub struct GridLocator {
    cells: SquareCells,
    /// Of the cells that no edge passes, and what each holds.
    components: Components,
    holders: Vec<AtomicU32>,
}

struct SquareCells {
    extent: Rect,
    /// The side of a cell, and the number of columns and rows.
    side: f64,
    size: [usize; 2],
}

impl SquareCells {
    #[inline]
    fn cell_at(&self, point: Xy) -> [usize; 2] {
        let along = |axis: usize| {
            (((point[axis] - self.extent.min[axis]) / self.side) as u32 as usize).min(self.size[axis] - 1)
        };
        [along(0), along(1)]
    }

    /// The last row and column may reach past the extent, where no edge is marked. This point does not.
    fn point_in(&self, cell: [usize; 2]) -> Xy {
        self.extent.clamp([0, 1].map(|axis| self.extent.min[axis] + (cell[axis] as f64 + 0.5) * self.side))
    }

    /// Marks the cells that some edges may pass through. Most runs of short ones stay within two cells, and are marked as one.
    fn mark_run(&self, path: &[Xy], mask: &mut CellMask) {
        let bounds = Rect::around(path);
        let [first, last] = [self.cell_at(bounds.min), self.cell_at(bounds.max)];
        if (last[0] - first[0]) + (last[1] - first[1]) <= 1 {
            return self.mark(bounds.min, bounds.max, mask);
        }
        path.windows(2).for_each(|edge| self.mark(edge[0], edge[1], mask));
    }

    /// Marks the cells that an edge may pass through.
    fn mark(&self, a: Xy, b: Xy, mask: &mut CellMask) {
        let bounds = Rect::spanning(a, b);
        let near = bounds.grown(64.0 * bounds.rounding());
        if !near.meets(&self.extent) {
            return;
        }
        let [first, last] = [self.cell_at(near.min), self.cell_at(near.max)];
        if (last[0] - first[0]).min(last[1] - first[1]) > 1
            && bounds.longest_side() > self.side.max(1e3 * bounds.rounding())
        {
            self.mark(a, bounds.centre(), mask);
            return self.mark(bounds.centre(), b, mask);
        }
        mask.mark(first, last);
    }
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
        let count = (CELLS_PER_ROW * rows as f64).min(MAX_CELLS);
        // A row of cells takes at least a word, so a thin extent gets fewer.
        let side = (extent.width() * extent.height() / count).sqrt().max(WORD as f64 * extent.longest_side() / count);
        if vertices > VERTICES_PER_ROW * rows as usize || side < 1e4 * extent.rounding() || side == 0.0 {
            return None;
        }
        let size = [extent.width(), extent.height()].map(|length| (length / side) as usize + 1);
        let (cells, mut mask) = (SquareCells { extent: *extent, side, size }, CellMask::new(size));
        each_shape(&mut |shape| {
            for ring in shape.paths().map(|path| shape.path(path)) {
                // A ring that is not closed will be, once it is repaired.
                cells.mark(ring[ring.len() - 1], ring[0], &mut mask);
                segment::runs(ring, RUN_EDGES).for_each(|run| cells.mark_run(run, &mut mask));
            }
        })
        .ok()?;
        let components = Components::of_unmarked(&mask);
        Some(Self { holders: (0..components.count()).map(|_| AtomicU32::new(UNKNOWN)).collect(), cells, components })
    }

    /// The one overlay feature that holds a box, or none if it meets none. `None` if the map cannot tell.
    #[inline]
    pub fn holder(&self, locate: Locate, bounds: &Rect) -> Result<Option<Option<usize>>> {
        let [first, last] = [self.cells.cell_at(bounds.min), self.cells.cell_at(bounds.max)];
        if !self.cells.extent.covers(bounds) || (0..2).any(|axis| last[axis] >= first[axis] + MAX_SPAN) {
            return Ok(None);
        }
        let Some(component) = self.components.of_clear_box(first, last) else { return Ok(None) };
        let mut found = self.holders[component].load(Ordering::Relaxed);
        if found == UNKNOWN {
            // The same point is tested whichever box asks first, so the same features are looked at in every run.
            found = holder_among(locate(self.cells.point_in(self.components.first_cell(component)))?);
            self.holders[component].store(found, Ordering::Relaxed);
        }
        Ok((found != SEVERAL).then(|| (found != BARE).then_some(found as usize)))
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
