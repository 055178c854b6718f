//! Cutting a feature on one grid after another, each in its own CRS.

use crate::crs::{Crs, Reprojected, Reprojection};
use crate::error::{Context, Result};
use crate::geom::cells::lattice::{Cell, Lattice, OUTSIDE};
use crate::geom::cells::polygon::PolygonCutter;
use crate::geom::cells::walk::{LineCutter, Node, OnPiece};
use crate::geom::densify::densify;
use crate::geom::heights::Heights;
use crate::geom::{Dims, Kind, Rect, Shape, segment, valid};

/// A grid, as the features' CRS sees it.
pub struct PlacedGrid {
    pub lattice: Lattice,
    /// The grid's own CRS.
    pub crs: Option<Crs>,
    foreign: Option<Foreign>,
}

/// The way to a grid's CRS and back.
struct Foreign {
    there: Reprojection,
    back: Reprojection,
    /// Boxes around the grid in the features' CRS, if it has a place there.
    surroundings: Option<Vec<Rect>>,
}

impl PlacedGrid {
    pub fn new(lattice: Lattice, own: Option<Crs>, features: Option<&Crs>) -> Result<Self> {
        let foreign = Reprojection::between(features, own.as_ref())?.map(|there| -> Result<Foreign> {
            let back = Reprojection::new(&there.to, &there.from)?;
            // The box of a large grid, reprojected, can miss ground that it covers.
            let footprint = Some(lattice.footprint().bounds())
                .filter(|bounds| bounds.longest_side() < there.to.world_width() / 8.0);
            let boxes = footprint.and_then(|footprint| back.boxes(&footprint));
            Ok(Foreign {
                surroundings: boxes
                    .map(|boxes| boxes.iter().map(|area| area.grown(0.05 * area.longest_side())).collect()),
                there,
                back,
            })
        });
        Ok(Self { foreign: foreign.transpose()?, lattice, crs: own.or(features.cloned()) })
    }

    pub fn is_foreign(&self) -> bool {
        self.foreign.is_some()
    }

    /// About how many pieces a feature will give.
    pub fn estimate(&self, shape: &Shape) -> f64 {
        let Some(foreign) = &self.foreign else { return self.lattice.estimate(shape) };
        let mut shape = shape.clone();
        if foreign.is_near(&shape) && foreign.there.points(&mut shape.xy) { self.lattice.estimate(&shape) } else { 1.0 }
    }

    /// Passes on the grid's rim, and its inner lines if few enough are `near` to be told apart, in the features' CRS.
    pub fn draw(&self, near: &Rect, draw: &mut dyn FnMut(&Shape)) {
        const MAX_LINES: f64 = 150.0;
        let lattice = &self.lattice;
        let grid = self.lattice.bounds();
        let near = self.foreign.as_ref().and_then(|foreign| foreign.there.boxes(near)?.pop()).unwrap_or(*near);
        let seen = Rect::around(&near.corners().map(|corner| grid.clamp(lattice.to_cells(corner))));
        for axis in 0..2 {
            let lines = seen.min[axis].ceil() as i64..=seen.max[axis] as i64;
            let rim = [0, lattice.size[axis]].into_iter().filter(|line| lines.contains(line));
            for line in if seen.longest_side() <= MAX_LINES { lines.clone().collect::<Vec<_>>() } else { rim.collect() }
            {
                let mut from = seen.min;
                let mut to = seen.max;
                let mut shape = Shape::default();
                from[axis] = line as f64;
                to[axis] = line as f64;
                shape
                    .xy
                    .extend((0..=16).map(|step| lattice.to_world(segment::along(from, to, f64::from(step) / 16.0))));
                shape.end_path();
                shape.end_part(Kind::Line);
                if self.foreign.as_ref().is_none_or(|foreign| foreign.back.points(&mut shape.xy)) {
                    draw(&shape);
                }
            }
        }
    }
}

impl Foreign {
    fn is_near(&self, shape: &Shape) -> bool {
        let bounds = shape.bounds();
        self.surroundings.as_ref().is_none_or(|areas| areas.iter().any(|area| area.meets(&bounds)))
    }

    /// `part` in the grid's CRS, with short edges. Z says where on `part` each vertex is: a vertex number and a fraction.
    fn carry_over(&self, part: &Shape) -> Option<Shape> {
        let mut numbered = part.clone();
        numbered.dims = Dims { z: true, m: false };
        numbered.zm = (0..part.xy.len()).map(|vertex| [vertex as f64, 0.0]).collect();
        let step = self.there.from.short_step();
        let mut moved = densify(&numbered, step, &part.bounds().grown(step));
        (self.there.shape(&mut moved) != Reprojected::Failed).then_some(moved)
    }

    /// A piece of `moved` in the CRS of `part`. The vertices of `part` come back bit for bit, cuts lie on its own
    /// edges, and the vertices that were added on the way are left behind.
    fn bring_back(&self, piece: &Shape, lattice: &Lattice, part: &Shape, origins: Option<&Heights>) -> Result<Shape> {
        let mut out = Shape::with_dims(if origins.is_some() { Dims::default() } else { part.dims });
        for vertices in piece.paths().map(|path| piece.vertices_of(path)) {
            let ends = [vertices.start, vertices.end - 1];
            for vertex in vertices {
                let mut xy = [piece.xy[vertex]];
                let origin = origins.map_or(Some(piece.zm_at(vertex)), |origins| origins.on_boundary(xy[0]));
                match origin.map(|[origin, _]| (origin as usize, origin.fract())) {
                    Some((from, 0.0)) => out.push(part.xy[from], part.zm_at(from)),
                    Some((from, t))
                        if ends.contains(&vertex) || (origins.is_some() && Node::at(lattice, xy[0]).is_on_a_line()) =>
                    {
                        out.push(segment::along(part.xy[from], part.xy[from + 1], t), part.zm_along(from, t));
                    }
                    Some(_) => {}
                    None if self.back.points(&mut xy) => out.push(xy[0], [0.0; 2]),
                    None => return Err(format!("a cell's corner cannot be reprojected to {}", self.back.to)).or_fail(),
                }
            }
            out.end_path();
        }
        out.end_part(piece.kind(0));
        valid::valid_anew(out).or_fail()
    }
}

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
    fn cut_in_place(&mut self, lattice: &Lattice, shape: &Shape, part: usize, on_piece: OnPiece) -> Result<()> {
        if shape.kind(part) == Kind::Line {
            return self.lines.cut(lattice, shape, part, on_piece);
        }
        self.part.reset(shape.dims);
        self.part.append_part(shape, part);
        match shape.kind(part) {
            Kind::Polygon => self.polygons.cut(lattice, &self.part, on_piece),
            _ => on_piece(lattice.cell_at(lattice.to_cells(self.part.xy[0])), &self.part),
        }
    }

    fn cut(&mut self, grid: &PlacedGrid, shape: &Shape, part: usize, on_piece: OnPiece) -> Result<()> {
        let Some(foreign) = &grid.foreign else { return self.cut_in_place(&grid.lattice, shape, part, on_piece) };
        let part = shape.part(part);
        if !foreign.is_near(&part) {
            return on_piece(OUTSIDE, &part);
        }
        let Some(moved) = foreign.carry_over(&part) else {
            self.was_unplaced = true;
            return on_piece(OUTSIDE, &part);
        };
        let is_polygon = part.kind(0) == Kind::Polygon;
        let origins = Heights::of(&moved).filter(|_| is_polygon);
        let heights = Heights::of(&part).filter(|_| is_polygon);
        let mut to_cut = moved.clone();
        if is_polygon {
            to_cut.flatten();
            to_cut = valid::valid_anew(to_cut).or_fail()?;
        }
        to_cut.parts().try_for_each(|number| {
            self.cut_in_place(&grid.lattice, &to_cut, number, &mut |cell, piece| {
                let mut pieces = foreign.bring_back(piece, &grid.lattice, &part, origins.as_ref())?;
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
