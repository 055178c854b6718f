//! The cells under a feature, with their weights. It is found once for all the rasters of a grid.

use std::ops::Range;

use crate::crs::Geodesic;
use crate::error::Result;
use crate::geom::cells::cover::{CoverWalker, Covered};
use crate::geom::cells::lattice::{Lattice, OUTSIDE};
use crate::geom::{Kind, Shape, Xy, measure};
use crate::ops::grid::PlacedGrid;
use crate::ops::grid::cutter::PartCutter;

/// The true size of cells is taken to follow a parabola for this share of the world's width: about 200 km.
const SMOOTH_SHARE: f64 = 1.0 / 200.0;

/// Cells of one row that have the same weight.
#[derive(Clone)]
pub struct Strip {
    pub row: usize,
    pub columns: Range<usize>,
    pub weight: f64,
    /// The terms of [`Self::size_in`].
    size: [f64; 3],
}

impl Strip {
    /// The true size of the feature in one of the cells, if sizes were asked for.
    #[inline]
    pub fn size_in(&self, column: usize) -> f64 {
        let step = (column - self.columns.start) as f64;
        self.size[0] + step * (self.size[1] + step * self.size[2])
    }
}

/// Measures on one grid. With no CRS on the Earth, sizes are planar.
pub struct Scales {
    pub of_features: Option<Geodesic>,
    pub of_grid: Option<Geodesic>,
    pub wants_sizes: bool,
}

/// Finds footprints, with buffers that it reuses.
#[derive(Default)]
pub struct FootprintFinder {
    /// Row by row.
    pub strips: Vec<Strip>,
    /// It cuts lines, and the rare polygons that cannot be taken to the grid's CRS in one piece.
    pub cutter: PartCutter,
    walker: CoverWalker,
}

impl FootprintFinder {
    /// Of a collection, only the members of the highest dimension count.
    pub fn find(&mut self, grid: &PlacedGrid, scales: &Scales, shape: &Shape) -> Result<()> {
        self.strips.clear();
        let Some(kind) = shape.top_kind() else { return Ok(()) };
        match &grid.foreign {
            Some(foreign) if !foreign.is_near(shape) => {}
            None if kind == Kind::Polygon => self.cover(grid, scales, shape),
            Some(foreign)
                if kind == Kind::Polygon
                    && let Some(moved) = foreign.polygons_abroad(shape) =>
            {
                self.cover(grid, scales, &moved)
            }
            _ => self.cut(grid, scales, shape, kind)?,
        }
        if !self.strips.is_empty() {
            grid.mark_met();
        }
        self.strips.sort_by_key(|strip| strip.row);
        Ok(())
    }

    fn cover(&mut self, grid: &PlacedGrid, scales: &Scales, polygons: &Shape) {
        let bounds = polygons.bounds();
        for lattice in grid.lattices().filter(|lattice| lattice.meets(&bounds)) {
            let own = grid.columns_first_met_on(lattice);
            self.walker.walk(lattice, polygons, |covered| {
                let columns = covered.columns.start.max(own.start)..covered.columns.end.min(own.end);
                add_cells(&mut self.strips, grid, scales, &Covered { columns, ..covered });
            });
        }
    }

    fn cut(&mut self, grid: &PlacedGrid, scales: &Scales, shape: &Shape, kind: Kind) -> Result<()> {
        shape.parts_of(kind).try_for_each(|part| {
            self.cutter.cut(grid, shape, part, &mut |cell, piece| {
                if cell == OUTSIDE {
                    return Ok(());
                }
                let size = match &scales.of_features {
                    Some(geodesic) if kind != Kind::Point => geodesic.size(piece, kind).unwrap_or(0.0),
                    _ => measure::size(piece, kind),
                };
                let [column, row] = cell.map(|index| index as usize);
                let whole_cell = || cell_sizes(&grid.lattice, scales, [[column as f64 + 0.5, row as f64 + 0.5]])[0];
                let weight = if kind == Kind::Polygon { (size / whole_cell()).min(1.0) } else { size };
                self.strips.push(Strip { row, columns: column..column + 1, weight, size: [size, 0.0, 0.0] });
                Ok(())
            })
        })
    }
}

/// The true size that a cell would have at the scale of each of some places in cell space.
fn cell_sizes<const N: usize>(lattice: &Lattice, scales: &Scales, places: [Xy; N]) -> [f64; N] {
    let points = places.map(|place| lattice.to_world(place));
    let area_scales = scales.of_grid.as_ref().map_or([1.0; N], |geodesic| geodesic.area_scales(points));
    area_scales.map(|scale| scale * lattice.signed_cell_area().abs())
}

fn add_cells(strips: &mut Vec<Strip>, grid: &PlacedGrid, scales: &Scales, covered: &Covered) {
    let Covered { row, ref columns, fraction, centre } = *covered;
    let strip = |columns: Range<i64>, size| Strip {
        row: row as usize,
        columns: columns.start as usize..columns.end as usize,
        weight: fraction,
        size,
    };
    if !scales.wants_sizes {
        return strips.extend((!columns.is_empty()).then(|| strip(columns.clone(), [0.0; 3])));
    }
    // Two points, as far apart as the covered part is spread, follow the scale through a tall cell.
    let spread = fraction.min(1.0) / 12_f64.sqrt();
    let size_at = |column: f64| {
        let places = [-spread, spread].map(|down| [column + centre[0], row as f64 + centre[1] + down]);
        fraction * cell_sizes(&grid.lattice, scales, places).iter().sum::<f64>() / 2.0
    };
    let [a, _, _, d, ..] = grid.lattice.transform;
    let smooth = grid.crs.as_ref().map_or(f64::INFINITY, |crs| SMOOTH_SHARE * crs.world_width() / a.hypot(d));
    let longest = smooth.clamp(1.0, 1e9) as i64;
    for first in columns.clone().step_by(longest as usize) {
        let end = columns.end.min(first + longest);
        let start = size_at(first as f64);
        let span = (end - first - 1) as f64;
        let size = if span == 0.0 {
            [start, 0.0, 0.0]
        } else {
            let [middle, last] = [0.5, 1.0].map(|share| size_at(first as f64 + share * span) - start);
            [start, (4.0 * middle - last) / span, (2.0 * last - 4.0 * middle) / (span * span)]
        };
        strips.push(strip(first..end, size));
    }
}
