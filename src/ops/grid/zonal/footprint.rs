//! The cells under a feature, with their weights. It is found once for all the rasters of a grid.

use std::ops::Range;

use crate::crs::{Crs, Geodesy, PointCache};
use crate::error::Result;
use crate::ops::grid::PlacedGrid;
use crate::ops::grid::cutter::PartCutter;
use ogrcut_kernel::cells::cover::{CoverWalker, Covered, FractionWalker};
use ogrcut_kernel::cells::grid::{AffineGrid, OUTSIDE};
use ogrcut_kernel::{Kind, Shape, Xy, measure, segment, valid};

/// The true size of cells is taken to follow a parabola for this share of the world's width: about 200 km.
const SMOOTH_SHARE: f64 = 1.0 / 200.0;
/// Cells whose sizes differ by less than this share are of one size.
const ALIKE: f64 = 1e-8;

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
    #[inline]
    fn of(Covered { row, columns, fraction, .. }: &Covered, size: [f64; 3]) -> Self {
        Self { row: *row as usize, columns: columns.start as usize..columns.end as usize, weight: *fraction, size }
    }

    /// The true size of the feature in one of the cells, if sizes were asked for.
    #[inline]
    pub fn size_in(&self, column: usize) -> f64 {
        let step = (column - self.columns.start) as f64;
        self.size[0] + step * (self.size[1] + step * self.size[2])
    }

    /// That size, if it is the same in all. A whole cell's is cut to eight digits, so that a plain mean comes out plain.
    #[inline]
    pub fn even_weight(&self) -> Option<f64> {
        let shortened = |size: f64| f64::from_bits((size.to_bits() + (1 << 23)) >> 24 << 24);
        (self.size[1..] == [0.0; 2] && self.weight > 0.0).then(|| self.weight * shortened(self.size[0] / self.weight))
    }
}

/// Measures on one grid.
pub struct Scales {
    pub of_features: Geodesy,
    pub of_grid: Geodesy,
    pub wants_sizes: bool,
}

/// Finds footprints on one grid, with buffers that it reuses.
#[derive(Default)]
pub struct FootprintFinder {
    /// Row by row.
    pub strips: Vec<Strip>,
    /// Set if the feature is near the grid, and none of it has a place in its CRS.
    pub is_unplaced: bool,
    /// It cuts lines, and the polygons that go round a pole of a grid in longitude and latitude.
    cutter: PartCutter,
    cover_walker: CoverWalker,
    /// For cells of one size, in which it does not matter where the covered part lies.
    fraction_walker: FractionWalker,
    reprojected: PointCache,
}

impl FootprintFinder {
    /// Of a collection, only the members of the highest dimension count.
    pub fn find(&mut self, grid: &PlacedGrid, scales: &Scales, shape: &Shape) -> Result<()> {
        self.strips.clear();
        self.is_unplaced = false;
        // A vertical line has no length to weigh its cell by, and counts as the point that it is in the plane.
        let flat = valid::vertical_lines_as_points(shape);
        let shape = flat.as_ref().unwrap_or(shape);
        let Some(kind) = shape.top_kind() else { return Ok(()) };
        match (&grid.foreign, kind) {
            (Some(foreign), _) if !foreign.is_near(shape) => {}
            (None, Kind::Polygon) => self.cover(grid, scales, shape),
            (Some(foreign), Kind::Polygon)
                if let Some(moved) = foreign.polygons_in_grid_crs(shape, &grid.lattice, &mut self.reprojected) =>
            {
                self.cover(grid, scales, &moved)
            }
            (Some(foreign), Kind::Polygon) if !foreign.there.to.is_geographic() => {
                let moved = foreign.pieces_in_grid_crs(shape, &grid.lattice)?;
                self.is_unplaced = moved.is_empty();
                self.cover(grid, scales, &moved);
            }
            _ => shape.parts_of(kind).try_for_each(|part| self.cut_as_far_as_placed(grid, scales, shape, part))?,
        }
        if !self.strips.is_empty() {
            grid.mark_met();
            self.is_unplaced = false;
        }
        self.strips.sort_by_key(|strip| strip.row);
        Ok(())
    }

    fn cover(&mut self, grid: &PlacedGrid, scales: &Scales, polygons: &Shape) {
        let bounds = polygons.bounds();
        let even_scale = if scales.wants_sizes { scales.of_grid.even_area_scale(&bounds) } else { Some(0.0) };
        for lattice in grid.lattices().filter(|lattice| !polygons.is_empty() && lattice.meets(&bounds)) {
            let own = grid.columns_first_met_on(lattice);
            let own_part = |covered: Covered| {
                let columns = covered.columns.start.max(own.start)..covered.columns.end.min(own.end);
                (!columns.is_empty()).then_some(Covered { columns, ..covered })
            };
            if let Some(cell_size) = even_scale.map(|scale| scale * lattice.signed_cell_area().abs()) {
                self.fraction_walker.walk(lattice, polygons, |covered| {
                    if let Some(covered) = own_part(covered) {
                        self.strips.push(Strip::of(&covered, [covered.fraction * cell_size, 0.0, 0.0]));
                    }
                });
            } else {
                let sizer = Sizer::new(grid, scales);
                self.cover_walker.walk(lattice, polygons, |covered| {
                    if let Some(covered) = own_part(covered) {
                        sizer.add_cells(&mut self.strips, &covered);
                    }
                });
            }
        }
    }

    fn cut_as_far_as_placed(&mut self, grid: &PlacedGrid, scales: &Scales, shape: &Shape, part: usize) -> Result<()> {
        if self.cut(grid, scales, shape, part)? {
            return Ok(());
        }
        self.is_unplaced = true;
        match (&grid.foreign, shape.kind(part)) {
            (Some(foreign), Kind::Line) => {
                foreign.piecemeal(&shape.part(part), Kind::Line, &mut |piece| self.cut(grid, scales, piece, 0))
            }
            _ => Ok(()),
        }
    }

    /// False if the part has no place in the grid's CRS.
    fn cut(&mut self, grid: &PlacedGrid, scales: &Scales, shape: &Shape, part: usize) -> Result<bool> {
        let kind = shape.kind(part);
        self.cutter.cut(grid, shape, part, &mut |cell, piece| {
            if cell == OUTSIDE {
                return Ok(());
            }
            let size = scales.of_features.size(piece, kind).unwrap_or_else(|| measure::size(piece, kind));
            let [column, row] = cell.map(|index| index as usize);
            let whole_cell = || cell_size(&grid.lattice, &scales.of_grid, [column as f64 + 0.5, row as f64 + 0.5]);
            let weight = if kind == Kind::Polygon { (size / whole_cell()).min(1.0) } else { size };
            self.strips.push(Strip { row, columns: column..column + 1, weight, size: [size, 0.0, 0.0] });
            Ok(())
        })?;
        Ok(!std::mem::take(&mut self.cutter.was_unplaced))
    }
}

/// The true size that a cell would have at the scale of a place in cell space.
#[inline]
fn cell_size(lattice: &AffineGrid, geodesy: &Geodesy, place: Xy) -> f64 {
    let scale = geodesy.area_scale(lattice.to_world(place));
    (if scale > 0.0 { scale } else { scale_beside(lattice, geodesy, place) }) * lattice.signed_cell_area().abs()
}

/// A cell on the edge of a projection's domain has land, though a place in it may be off the map.
#[cold]
fn scale_beside(lattice: &AffineGrid, geodesy: &Geodesy, place: Xy) -> f64 {
    const CELLS: [f64; 6] = [1e-3, 0.01, 0.1, 0.3, 1.0, 50.0];
    const WAYS: [Xy; 4] = [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
    let around = CELLS.into_iter().flat_map(|cells| WAYS.map(|way| segment::moved(place, way, cells)));
    let mut scales = around.map(|place| geodesy.area_scale(lattice.to_world(place)));
    geodesy.is_projection().then(|| scales.find(|&scale| scale > 0.0)).flatten().unwrap_or(0.0)
}

/// Gives covered cells their true sizes, where those differ.
struct Sizer<'a> {
    lattice: &'a AffineGrid,
    geodesy: &'a Geodesy,
    /// The most cells of a row whose sizes follow a parabola. `None` if all of a row are alike.
    smooth: Option<usize>,
}

impl<'a> Sizer<'a> {
    fn new(grid: &'a PlacedGrid, scales: &'a Scales) -> Self {
        let [a, _, _, d, ..] = grid.lattice.transform;
        let smooth = |crs: &Crs| (SMOOTH_SHARE * crs.world_width() / a.hypot(d)).clamp(1.0, 1e9) as usize;
        Self {
            lattice: &grid.lattice,
            geodesy: &scales.of_grid,
            smooth: grid.crs.as_ref().filter(|crs| !crs.has_true_latitudes() || d != 0.0).map(smooth),
        }
    }

    fn add_cells(&self, strips: &mut Vec<Strip>, covered: &Covered) {
        let Covered { row, ref columns, fraction, centre } = *covered;
        // Two points, as far apart as the covered part is spread, follow the scale through a tall cell.
        let spread = fraction.min(1.0) / 12_f64.sqrt();
        let size_at = |column: f64| {
            let at =
                |down: f64| cell_size(self.lattice, self.geodesy, [column + centre[0], row as f64 + centre[1] + down]);
            fraction * (at(-spread) + at(spread)) / 2.0
        };
        let Some(longest) = self.smooth.filter(|_| columns.end > columns.start + 1) else {
            return strips.push(Strip::of(covered, [size_at(columns.start as f64), 0.0, 0.0]));
        };
        for first in columns.clone().step_by(longest) {
            let end = columns.end.min(first + longest as i64);
            let (start, span) = (size_at(first as f64), (end - first - 1) as f64);
            let [middle, last] = [0.5, 1.0].map(|share| size_at(first as f64 + share * span) - start);
            let size = if middle.abs().max(last.abs()) <= ALIKE * start {
                [start + middle, 0.0, 0.0]
            } else {
                [start, (4.0 * middle - last) / span, (2.0 * last - 4.0 * middle) / (span * span)]
            };
            strips.push(Strip::of(&Covered { columns: first..end, ..*covered }, size));
        }
    }
}
