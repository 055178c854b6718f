//! Cutting a feature on one grid after another, each in its own CRS.

use super::PlacedGrid;
use super::carving::Carving;
use super::foreign::GridCrs;
use crate::crs::ContinuousPart;
use crate::error::Error;
use crate::error::{Context, Result};
use ogrcut_kernel::cells::grid::{AffineGrid, Cell, OUTSIDE};
use ogrcut_kernel::cells::polygon::PolygonCutter;
use ogrcut_kernel::cells::walk::{LineCutter, Node, OnPiece};
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::tolerances::ADDS_UP;
use ogrcut_kernel::{Kind, Shape, measure, valid};

/// Pieces are held until their sum is known, up to this many vertices. A polygon with more is cut twice.
const MAX_HELD: usize = 1 << 19;

/// Cuts parts on one grid, with buffers that it reuses.
#[derive(Default)]
pub struct PartCutter {
    lines: LineCutter,
    polygons: PolygonCutter,
    part: Shape,
    /// Set when a part near a grid had no place in its CRS, and so was left whole.
    pub was_unplaced: bool,
}

impl PartCutter {
    fn cut_on(&mut self, lattice: &AffineGrid, shape: &Shape, part: usize, on_piece: OnPiece<Error>) -> Result<()> {
        if shape.kind(part) == Kind::Line {
            return self.lines.cut(lattice, shape, part, on_piece);
        }
        self.part.reset(shape.dims);
        self.part.append_part(shape, part);
        self.polygons.cut(lattice, &self.part, on_piece)
    }

    /// What lies outside `lattice` is cut on its `repeats`.
    fn cut_on_periods(
        &mut self,
        lattice: &AffineGrid,
        repeats: &[AffineGrid],
        shape: &Shape,
        part: usize,
        on_piece: OnPiece<Error>,
    ) -> Result<()> {
        let Some(next) = repeats.iter().position(|repeat| repeat.meets(&shape.part_bounds(part))) else {
            return self.cut_on(lattice, shape, part, on_piece);
        };
        self.cut_on(lattice, shape, part, &mut |cell, piece| match cell {
            OUTSIDE => Self::default().cut_on_periods(&repeats[next], &repeats[next + 1..], piece, 0, on_piece),
            _ => on_piece(cell, piece),
        })
    }

    pub fn cut(&mut self, grid: &PlacedGrid, shape: &Shape, part: usize, on_piece: OnPiece<Error>) -> Result<()> {
        if shape.kind(part) == Kind::Point {
            return self.place_point(grid, shape, part, on_piece);
        }
        let Some(foreign) = &grid.foreign else {
            return self.cut_on_periods(&grid.lattice, &grid.repeats, shape, part, on_piece);
        };
        let part = shape.part(part);
        if !foreign.is_near(&part) {
            return on_piece(OUTSIDE, &part);
        }
        if part.kind(0) != Kind::Polygon {
            return match foreign.carry_over(&part) {
                Some(moved) => self.cut_in_grid_crs(grid, foreign, &part, &moved, on_piece),
                None => self.leave_whole(&part, on_piece),
            };
        }
        let moved = (!foreign.is_cut_open(&part.bounds())).then(|| foreign.carry_over(&part)).flatten();
        if moved.is_none()
            && let Some(continuous_parts) = foreign.there.continuous_parts(&part)?
        {
            return continuous_parts.iter().try_for_each(|ContinuousPart { land, clear }| {
                self.cut_polygon(grid, foreign, land, foreign.carry_over(clear), on_piece)
            });
        }
        self.cut_polygon(grid, foreign, &part, moved, on_piece)
    }

    fn place_point(&mut self, grid: &PlacedGrid, shape: &Shape, part: usize, on_piece: OnPiece<Error>) -> Result<()> {
        self.part.reset(shape.dims);
        self.part.append_part(shape, part);
        let mut point = [self.part.xy[0]];
        let is_near = grid.foreign.as_ref().is_none_or(|foreign| foreign.is_near(&self.part));
        let is_placed = is_near && grid.foreign.as_ref().is_none_or(|foreign| foreign.there.points(&mut point));
        self.was_unplaced |= is_near && !is_placed;
        on_piece(if is_placed { grid.cell_of(point[0]) } else { OUTSIDE }, &self.part)
    }

    /// Where it has `moved` to, if that works, or else in its own CRS.
    fn cut_polygon(
        &mut self,
        grid: &PlacedGrid,
        foreign: &GridCrs,
        polygon: &Shape,
        moved: Option<Shape>,
        on_piece: OnPiece<Error>,
    ) -> Result<()> {
        if let Some(moved) = moved
            && self.cut_if_it_adds_up(grid, foreign, polygon, &moved, on_piece)?
        {
            return Ok(());
        }
        match Carving::new(grid, foreign, polygon) {
            Some(carving) => carving.cut(on_piece),
            None => self.leave_whole(polygon, on_piece),
        }
    }

    fn leave_whole(&mut self, part: &Shape, on_piece: OnPiece<Error>) -> Result<()> {
        self.was_unplaced = true;
        on_piece(OUTSIDE, part)
    }

    /// False, with no piece passed on, unless the pieces sum to the `polygon`.
    fn cut_if_it_adds_up(
        &mut self,
        grid: &PlacedGrid,
        foreign: &GridCrs,
        polygon: &Shape,
        moved: &Shape,
        on_piece: OnPiece<Error>,
    ) -> Result<bool> {
        let mut held = Shape::with_dims(polygon.dims);
        let mut cells = Vec::new();
        let mut sum = 0.0;
        let trial = self.cut_in_grid_crs(grid, foreign, polygon, moved, &mut |cell, piece| {
            sum += measure::area(piece);
            if held.xy.len() <= MAX_HELD {
                held.append(piece);
                cells.push(cell);
            }
            Ok(())
        });
        let whole = measure::area(polygon);
        let slack = ADDS_UP * whole + polygon.bounds().hairline() * measure::perimeter(polygon);
        if trial.is_err() || cells.is_empty() || (sum - whole).abs() > slack {
            return Ok(false);
        }
        if held.xy.len() > MAX_HELD {
            self.cut_in_grid_crs(grid, foreign, polygon, moved, on_piece)?;
        } else {
            cells.into_iter().enumerate().try_for_each(|(part, cell)| on_piece(cell, &held.part(part)))?;
        }
        Ok(true)
    }

    /// Cuts a `part` that has been `moved` to the grid's CRS, and brings the pieces back.
    fn cut_in_grid_crs(
        &mut self,
        grid: &PlacedGrid,
        foreign: &GridCrs,
        part: &Shape,
        moved: &Shape,
        on_piece: OnPiece<Error>,
    ) -> Result<()> {
        let is_polygon = part.kind(0) == Kind::Polygon;
        let origins = Heights::of(moved).filter(|_| is_polygon);
        let heights = Heights::of(part).filter(|_| is_polygon);
        let to_cut = if is_polygon { &valid::valid_anew(moved.flat()).or_fail()? } else { moved };
        to_cut.parts().try_for_each(|number| {
            self.cut_on_periods(&grid.lattice, &grid.repeats, to_cut, number, &mut |cell, piece| {
                let is_on_a_line = |xy| grid.lattices().any(|lattice| Node::at(lattice, xy).is_on_a_line());
                let mut pieces = foreign.bring_back(piece, is_on_a_line, part, origins.as_ref())?;
                if let Some(heights) = &heights {
                    heights.apply(&mut pieces);
                }
                pieces.parts().try_for_each(|piece| on_piece(cell, &pieces.part(piece)))
            })
        })
    }
}

/// Takes each piece, with its cell in every grid.
pub type OnPieceOfAll<'a> = &'a mut dyn FnMut(&[Cell], &Shape) -> Result<()>;

/// Cuts every part of `shape` on all `grids`. There is a cutter for each grid, and `cells` is scratch.
pub fn cut_on_all(
    grids: &[PlacedGrid],
    cutters: &mut [PartCutter],
    cells: &mut Vec<Cell>,
    shape: &Shape,
    on_piece: OnPieceOfAll,
) -> Result<()> {
    let ([grid, finer @ ..], [cutter, others @ ..]) = (grids, cutters) else { return on_piece(cells, shape) };
    shape.parts().try_for_each(|part| {
        cutter.cut(grid, shape, part, &mut |cell, piece| {
            cells.push(cell);
            let outcome = if finer.is_empty() {
                on_piece(cells, piece)
            } else {
                cut_on_all(finer, others, cells, piece, on_piece)
            };
            cells.pop();
            outcome
        })
    })
}
