//! A regular grid under any affine transform, and the way from coordinates to cell space and back. A position within
//! rounding of a grid line is put on it, so that every caller agrees on which cell owns an edge.
//!
//! In cell space, column `i` spans `i <= u < i + 1` and row `j` spans `j <= v < j + 1`.

use crate::tolerances::ON_GRID_LINE;
use crate::{Kind, Rect, Shape, Xy, measure};

/// Column and row.
pub type Cell = [i64; 2];

pub const OUTSIDE: Cell = [-1, -1];

/// Past this, rounding is a real share of a cell.
const MAX_SNAP: f64 = 1e-3;

#[derive(Clone, Debug, PartialEq)]
pub struct AffineGrid {
    /// x = a·u + b·v + c and y = d·u + e·v + f.
    pub transform: [f64; 6],
    pub size: [i64; 2],
    pub snap: f64,
    determinant: f64,
    is_upright: bool,
}

impl AffineGrid {
    pub fn new(transform: [f64; 6], size: [u64; 2]) -> Result<Self, String> {
        let [a, b, _, d, e, _] = transform;
        let determinant = a * e - b * d;
        if !determinant.is_normal() || transform.iter().any(|term| !term.is_finite()) {
            return Err("its cells have no area; the order is A B C D E F, with x = A*col + B*row + C and y = D*col + E*row + F".into());
        }
        if size.contains(&0) {
            return Err("it has no cells".into());
        }
        let size = size.map(|cells| cells.min(i64::MAX as u64) as i64);
        let mut lattice = Self { transform, size, snap: ON_GRID_LINE, determinant, is_upright: b == 0.0 && d == 0.0 };
        let narrowest = determinant.abs() / a.hypot(d).max(b.hypot(e));
        lattice.snap = ON_GRID_LINE.max(lattice.footprint().bounds().rounding() / narrowest);
        if lattice.snap > MAX_SNAP {
            return Err("its cells are too small to tell apart at its coordinates; check that the cell size is in the layer's units".into());
        }
        Ok(lattice)
    }

    /// Square cells that cover `extent`, north up. With `aligned`, their edges are at multiples of `side`, and the
    /// east and south edges of the extent are inside too.
    pub fn covering(extent: &Rect, side: f64, aligned: bool) -> Result<Self, String> {
        let snap = ON_GRID_LINE.max(extent.rounding() / side);
        let [left, bottom, right, top] = extent.sides();
        let (left, top) = if aligned {
            ((left / side + snap).floor() * side, (top / side - snap).ceil() * side)
        } else {
            (left, top)
        };
        let cells = |span: f64| if aligned { (span / side + 2.0 * snap).floor() + 1.0 } else { (span / side - snap).ceil() } as u64;
        Self::new([side, 0.0, left, 0.0, -side, top], [cells(right - left), cells(top - bottom)])
    }

    /// Whether two grids have the same cells, to within the snapping distance.
    pub fn same_as(&self, other: &Self) -> bool {
        let corners = self.bounds().corners();
        self.size == other.size && corners.iter().all(|&corner| self.to_cells(other.to_world(corner)) == corner)
    }

    pub fn bounds(&self) -> Rect {
        Rect { min: [0.0; 2], max: self.size.map(|cells| cells as f64) }
    }

    pub fn footprint(&self) -> Shape {
        Shape::quadrilateral(self.bounds().corners().map(|corner| self.to_world(corner)))
    }

    /// Negative if rings turn the other way in cell space.
    pub fn signed_cell_area(&self) -> f64 {
        self.determinant
    }

    /// Whether rings keep their sense of turning in cell space.
    pub fn keeps_winding(&self) -> bool {
        self.determinant > 0.0
    }

    #[inline]
    pub fn to_world(&self, [u, v]: Xy) -> Xy {
        let [a, b, c, d, e, f] = self.transform;
        [a * u + b * v + c, d * u + e * v + f]
    }

    /// The place in cell space, snapped to any grid line that it is on.
    #[inline]
    pub fn to_cells(&self, [x, y]: Xy) -> Xy {
        let [a, b, c, d, e, f] = self.transform;
        let x = x - c;
        let y = y - f;
        let place = if self.is_upright {
            [x / a, y / e]
        } else {
            [(e * x - b * y) / self.determinant, (a * y - d * x) / self.determinant]
        };
        place.map(|ordinate| {
            let line = nearest_whole(ordinate);
            if (ordinate - line).abs() <= self.snap { line } else { ordinate }
        })
    }

    /// The box around some positions, in cell space.
    #[inline]
    pub fn cell_bounds(&self, points: &[Xy]) -> Rect {
        points.iter().fold(Rect::EMPTY, |reach, &xy| reach.union(&Rect::at(self.to_cells(xy))))
    }

    /// Whether a box, in coordinates, may have a place on the grid.
    #[inline]
    pub fn meets(&self, bounds: &Rect) -> bool {
        self.cell_bounds(&bounds.corners()).meets(&self.bounds())
    }

    /// The cells of so many columns and rows from an `origin`, as a grid of their own.
    pub fn window(&self, origin: [usize; 2], size: [usize; 2]) -> Self {
        let ([a, b, _, d, e, _], [c, f]) = (self.transform, self.to_world(origin.map(|at| at as f64)));
        Self { transform: [a, b, c, d, e, f], size: size.map(|cells| cells as i64), ..*self }
    }

    /// Its outline, with a `margin` of that many cells.
    pub fn surroundings(&self, margin: f64) -> Shape {
        Shape::quadrilateral(self.bounds().grown(margin).corners().map(|corner| self.to_world(corner)))
    }

    /// The same grid, moved along x.
    pub fn shifted(&self, by: f64) -> Self {
        let mut shifted = self.clone();
        shifted.transform[2] += by;
        shifted
    }

    /// Puts a point that was interpolated onto grid line `line` of `axis` exactly there, where the line allows it.
    #[inline]
    pub fn settle(&self, mut xy: Xy, axis: usize, line: f64) -> Xy {
        if self.is_upright {
            xy[axis] = self.to_world([line; 2])[axis];
        }
        xy
    }

    #[inline]
    pub fn cell_at(&self, place: Xy) -> Cell {
        let inside = (0..2).all(|axis| place[axis] >= 0.0 && place[axis] < self.size[axis] as f64);
        if inside { place.map(|ordinate| ordinate as i64) } else { OUTSIDE }
    }

    /// About how many pieces a shape will give.
    pub fn estimate(&self, shape: &Shape) -> f64 {
        let within = |xy| self.bounds().clamp(self.to_cells(xy));
        let of = |part| {
            let reach = Rect::around(&shape.part_bounds(part).corners().map(within));
            let cells = (reach.width() + 1.0) * (reach.height() + 1.0);
            if cells < 4.0 {
                return cells;
            }
            let steps = |path: &[Xy]| {
                let step = |(sum, last): (f64, Xy), next: Xy| {
                    (sum + (next[0] - last[0]).abs() + (next[1] - last[1]).abs(), next)
                };
                path.iter().map(|&xy| within(xy)).fold((1.0, within(path[0])), step).0
            };
            let along: f64 = shape.paths_of(part).map(|path| steps(shape.path(path))).sum();
            let filled = || along + measure::part_area(shape, part).abs() / self.determinant.abs();
            if shape.kind(part) == Kind::Polygon { cells.min(filled()) } else { along }
        };
        shape.parts().map(of).sum()
    }
}

/// Rounds without a library call: adding a number this large leaves no room for a fraction.
#[inline]
pub fn nearest_whole(ordinate: f64) -> f64 {
    const NO_FRACTION: f64 = 6_755_399_441_055_744.0;
    (ordinate + NO_FRACTION) - NO_FRACTION
}

#[inline]
pub fn floor(ordinate: f64) -> f64 {
    let whole = nearest_whole(ordinate);
    if whole > ordinate { whole - 1.0 } else { whole }
}
