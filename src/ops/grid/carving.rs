//! Cutting a polygon in its own CRS, along the lines of a grid in another.
//!
//! This is slower than taking the polygon to the grid, but its pieces are faces of the polygon itself. So they sum to it
//! even around a pole, or where the grid's lines bend sharply.

use super::PlacedGrid;
use super::foreign::GridCrs;
use crate::crs::Densifier;
use crate::error::Error;
use crate::error::{Context, Result};
use ogrcut_kernel::cells::grid::{Cell, OUTSIDE, floor};
use ogrcut_kernel::cells::walk::OnPiece;
use ogrcut_kernel::clip::faces;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Indexed, Kind, Location, LongitudePeriod, Rect, Shape, Xy, measure, segment};

/// The most cells that are carved at once, unless one row has more.
const MAX_CELLS: f64 = 20_000.0;
/// A line is followed past a pole in steps down to this share of a short step: about a millimetre.
const FINEST_STEP: f64 = 1e-5;

/// A line may stray from its course by this share of a cell, if that is more than a millimetre.
const MAX_STRAY: f64 = 1e-5;

pub struct Carving<'a> {
    grid: &'a PlacedGrid,
    foreign: &'a GridCrs,
    polygon: &'a Shape,
    heights: Option<Heights<'a>>,
    /// The cells that the polygon may meet, in cell space.
    reach: Rect,
}

impl<'a> Carving<'a> {
    /// `None` if the polygon has no place in the grid's CRS.
    pub fn new(grid: &'a PlacedGrid, foreign: &'a GridCrs, polygon: &'a Shape) -> Option<Self> {
        let there = &foreign.there;
        let mut outline = Densifier::new(there).densify(polygon).xy;
        if !there.points(&mut outline) {
            return None;
        }
        // The outline does not show that a polygon holds a pole, or the grid itself.
        let index = Indexed::of(polygon);
        let holds = |point: Xy| {
            let mut point = [point];
            foreign.back.points(&mut point) && index.locate(point[0]) != Location::Outside
        };
        if let Some(LongitudePeriod(world)) = there.to.period() {
            for latitude in [-world / 4.0, world / 4.0].into_iter().filter(|&latitude| holds([0.0, latitude])) {
                outline.extend([[-world / 2.0, latitude], [world / 2.0, latitude]]);
            }
        }
        let cells = grid.lattice.bounds();
        outline.extend(
            cells.corners().into_iter().map(|corner| grid.lattice.to_world(corner)).filter(|&corner| holds(corner)),
        );
        let reaches =
            grid.lattices().map(|lattice| lattice.cell_bounds(&outline).grown(1.0)).filter(|reach| reach.meets(&cells));
        let reach = reaches.fold(Rect::EMPTY, |all, reach| {
            all.union(&Rect::spanning(cells.clamp(reach.min.map(floor)), cells.clamp(reach.max.map(f64::ceil))))
        });
        Some(Self { grid, foreign, polygon, heights: Heights::of(polygon), reach })
    }

    /// Pieces come row by row, then what lies outside.
    pub fn cut(&self, on_piece: OnPiece<Error>) -> Result<()> {
        if self.reach.is_empty() {
            return on_piece(OUTSIDE, self.polygon);
        }
        let Rect { min, max } = self.reach;
        let sides = [(0, min[0]), (0, max[0])].into_iter().filter(|_| !self.goes_round());
        let edge = sides.chain([(1, min[1]), (1, max[1])]);
        let (outside, inside): (Vec<_>, _) =
            self.carve([self.polygon.flat()], edge, &self.reach)?.into_iter().partition(|(cell, _)| *cell == OUTSIDE);
        self.cut_band(inside, self.reach, on_piece)?;
        self.pass(outside, on_piece)
    }

    /// Whether the cells go right round the globe. Their first and last sides are then one meridian, which is cut like an inner
    /// line: by itself it would only slit a polygon that holds a pole.
    fn goes_round(&self) -> bool {
        let [step, skew, ..] = self.grid.lattice.transform;
        let is_full = |LongitudePeriod(world)| ((self.reach.width() * step).abs() - world).abs() < 1e-6 * step.abs();
        skew == 0.0 && self.foreign.there.to.period().is_some_and(is_full)
    }

    /// `faces` lie within the rows of `band`.
    fn cut_band(&self, faces: Vec<(Cell, Shape)>, band: Rect, on_piece: OnPiece<Error>) -> Result<()> {
        if faces.is_empty() {
            return Ok(());
        }
        let faces = faces.into_iter().map(|(_, face)| face);
        if band.width() * band.height() > MAX_CELLS && band.height() > 1.0 {
            let middle = floor(band.centre()[1]);
            let (before, after) =
                self.carve(faces, [(1, middle)], &band)?.into_iter().partition(|(cell, _)| (cell[1] as f64) < middle);
            self.cut_band(before, Rect { max: [band.max[0], middle], ..band }, on_piece)?;
            return self.cut_band(after, Rect { min: [band.min[0], middle], ..band }, on_piece);
        }
        let inner =
            |axis: usize| (band.min[axis] as i64 + 1..band.max[axis] as i64).map(move |line| (axis, line as f64));
        let seam = self.goes_round().then_some((0, band.min[0]));
        let mut pieces = self.carve(faces, inner(0).chain(seam).chain(inner(1)), &band)?;
        pieces.sort_by_key(|&([column, row], _)| (row, column));
        self.pass(pieces, on_piece)
    }

    fn pass(&self, pieces: Vec<(Cell, Shape)>, on_piece: OnPiece<Error>) -> Result<()> {
        pieces.into_iter().try_for_each(|(cell, mut piece)| {
            if let Some(heights) = &self.heights {
                heights.apply(&mut piece);
            }
            on_piece(cell, &piece)
        })
    }

    /// The faces of `polygons` between grid lines, each with a cell that it has land in. A line is given by its axis and
    /// number, and runs across `band`.
    fn carve(
        &self,
        polygons: impl IntoIterator<Item = Shape>,
        lines: impl IntoIterator<Item = (usize, f64)>,
        band: &Rect,
    ) -> Result<Vec<(Cell, Shape)>> {
        let mut blade = Shape::default();
        for (axis, line) in lines {
            self.add_line(axis, line, band, &mut blade);
        }
        let blade = Indexed::owning(blade);
        let mut found = Vec::new();
        for polygon in polygons {
            let faces = faces::faces(&polygon, &[&blade]).or_fail()?.unwrap_or(polygon);
            for face in faces.parts().map(|part| faces.part(part)) {
                let mut point = [measure::deep_point(&face, 0)];
                found.push((
                    if self.foreign.there.points(&mut point) { self.grid.cell_of(point[0]) } else { OUTSIDE },
                    face,
                ));
            }
        }
        Ok(found)
    }

    /// Adds a grid line in the polygon's CRS, with a vertex at each corner.
    fn add_line(&self, axis: usize, line: f64, band: &Rect, blade: &mut Shape) {
        let back = &self.foreign.back;
        // Cells that are centred on a pole reach past it, where there is no place. Their sides end at the pole.
        let pole = back.from.period().map_or(f64::INFINITY, |LongitudePeriod(world)| world / 4.0);
        let corner = |along: i64| {
            let [x, y] =
                self.grid.lattice.to_world(if axis == 0 { [line, along as f64] } else { [along as f64, line] });
            [x, y.clamp(-pole, pole)]
        };
        let mut path = Shape::default();
        path.xy.extend((band.min[1 - axis] as i64..=band.max[1 - axis] as i64).map(corner));
        path.end_path();
        path.end_part(Kind::Line);
        let mut densifier = Densifier { shortest: FINEST_STEP * back.from.short_step(), ..Densifier::new(back) };
        let cell_in_steps = self.grid.lattice.signed_cell_area().abs().sqrt() / back.from.short_step();
        densifier.max_stray = densifier.max_stray.max(MAX_STRAY * cell_in_steps * back.to.short_step());
        let points = densifier.densify(&path).xy;
        let place = |point| {
            let mut point = [point];
            back.points(&mut point).then_some(point[0])
        };
        let placed: Vec<Option<Xy>> = points.into_iter().map(place).collect();
        let period = back.to.period();
        let world = back.to.world_width();
        // A line is broken where it has no place, or is split across a projected map.
        let goes_on = |a: &Option<Xy>, b: &Option<Xy>| {
            a.zip(*b).is_some_and(|(a, b)| period.is_some() || segment::distance(a, b) < world / 4.0)
        };
        for run in placed.chunk_by(goes_on).filter(|run| run.len() > 1) {
            let run: Vec<Xy> = run.iter().flatten().copied().collect();
            for first_shift in period.map_or(vec![0.0], |period| period.shifts().into()) {
                let mut last = run[0][0] + first_shift;
                blade.xy.extend(run.iter().map(|&[x, y]| {
                    last = x + period.map_or(0.0, |period| period.shift_towards(x, last));
                    [last, y]
                }));
                blade.end_path();
                blade.end_part(Kind::Line);
            }
        }
    }
}
