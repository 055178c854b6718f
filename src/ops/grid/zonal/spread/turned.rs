//! Grids that are turned against each other, or in two CRSs.
//!
//! The weights' cells are divided until they are about as small as the values'. Each then counts as an upright box on the
//! grid of the values. The total is exact, and each share is in its place to within a fraction of a cell.
//! A feature as small as a building is cut at the weights' cells instead, and each piece is laid on the values as it is.

use std::ops::Range;

use super::Receive;
use crate::crs::Reprojection;
use crate::error::{Context, Result};
use crate::ops::grid::PlacedGrid;
use crate::ops::grid::zonal::cells::CellReader;
use ogrcut_kernel::cells::cover::{CoverWalker, Covered};
use ogrcut_kernel::cells::grid::{AffineGrid, floor};
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::{Indexed, LongitudePeriod, Rect, Shape, Xy, measure, segment};

/// The divided cells are worked on in squares of up to this side, each of which is mapped by its corners alone.
const MAX_SIDE: i64 = 64;
/// The share of a cell by which that may misplace the middle of a square.
const MAX_ERROR: f64 = 0.02;

/// The least number of divided cells across a feature, so that those on its outline count for little.
const MIN_ACROSS: f64 = 24.0;

pub struct Turned<'a> {
    pub weights: &'a AffineGrid,
    /// The columns of that which count.
    pub own: Range<i64>,
    pub values: &'a PlacedGrid,
    pub there: Option<&'a Reprojection>,
}

/// The weights of a window of the values' grid.
#[derive(Default)]
struct Window {
    origin: [i64; 2],
    width: usize,
    /// The world, in cells. No weight falls off it.
    world: Option<Rect>,
    sums: Vec<f64>,
}

impl Turned<'_> {
    /// From places on a `lattice` to those on the grid of the values, all on one longitude period. False if any has none.
    fn carry(&self, lattice: &AffineGrid, places: &mut [Xy]) -> bool {
        places.iter_mut().for_each(|place| *place = lattice.to_world(*place));
        if !self.there.is_none_or(|there| there.points(places)) {
            return false;
        }
        let values = &self.values.lattice;
        let period = self.values.crs.as_ref().and_then(|crs| crs.period()).filter(|_| !self.values.repeats.is_empty());
        let middle = values.to_world(values.bounds().centre())[0];
        let on_period = |[x, y]: Xy| [x + period.map_or(0.0, |period| period.shift_towards(x, middle)), y];
        places.iter_mut().for_each(|place| *place = values.to_cells(on_period(*place)));
        true
    }

    /// The longitude period that places are carried to, in the cells of the values, if those are in longitude and latitude.
    fn world(&self) -> Option<Rect> {
        let values = &self.values.lattice;
        let LongitudePeriod(width) = self.values.crs.as_ref()?.period().filter(|_| !self.values.repeats.is_empty())?;
        let middle = values.to_world(values.bounds().centre())[0];
        Some(values.cell_bounds(&[[middle - width / 2.0, -width / 4.0], [middle + width / 2.0, width / 4.0]]))
    }

    /// Whether polygons lie on a few cells of the values, all together.
    fn is_on_few_values(&self, polygons: &Shape) -> bool {
        let mut places: Vec<Xy> = polygons.xy.iter().map(|&vertex| self.weights.to_cells(vertex)).collect();
        let most = (MAX_SIDE as f64).min(self.values.lattice.size[0] as f64 / 2.0).max(1.0);
        self.carry(self.weights, &mut places) && Rect::around(&places).longest_side() <= most
    }

    /// How many cells of the values one of the weights spans along each axis, as is usual within a box of them. One place
    /// alone may be a pole, or on the side of a map.
    fn usual_span(&self, reach: &Rect) -> [f64; 2] {
        const SHARES: [f64; 3] = [0.17, 0.47, 0.83];
        let grid = self.weights.bounds();
        let [min, max] = [reach.min, reach.max].map(|corner| grid.clamp(corner));
        let span_at = |shares: [f64; 2]| {
            let place = [0, 1].map(|axis| min[axis] + shares[axis] * (max[axis] - min[axis]));
            let mut probe = [place, segment::moved(place, [1.0, 0.0], 1e-3), segment::moved(place, [0.0, 1.0], 1e-3)];
            self.carry(self.weights, &mut probe)
                .then(|| [1, 2].map(|end| 1e3 * segment::distance(probe[0], probe[end])))
        };
        let mut spans: Vec<_> = SHARES.iter().flat_map(|&x| SHARES.map(|y| [x, y])).filter_map(span_at).collect();
        spans.sort_by(|a, b| (a[0] * a[1]).total_cmp(&(b[0] * b[1])));
        spans.get(spans.len().saturating_sub(1) / 2).copied().unwrap_or([1.0; 2])
    }

    pub fn spread(&self, polygons: &Shape, reader: &mut CellReader, receive: Receive) -> Result<()> {
        let reach = self.weights.cell_bounds(&polygons.xy);
        let [columns, rows] = [0, 1].map(|axis| floor(reach.min[axis]) as i64..floor(reach.max[axis]) as i64 + 1);
        if reach.longest_side() <= 1.0 && self.is_on_few_values(polygons) {
            let columns = columns.start.max(self.own.start)..columns.end.min(self.own.end);
            return self.spread_pieces(
                polygons,
                [columns, rows.start.max(0)..rows.end.min(self.weights.size[1])],
                reader,
                receive,
            );
        }
        let parts = self.usual_span(&reach);
        let parts =
            parts.map(|cells| (0.75 * cells).max(MIN_ACROSS / reach.longest_side()).ceil().clamp(1.0, 4096.0) as i64);
        let ([a, b, c, d, e, f], [across, down]) = (self.weights.transform, parts.map(|parts| parts as f64));
        let size = [0, 1].map(|axis| (self.weights.size[axis] * parts[axis]) as u64);
        let finer = AffineGrid::new([a / across, b / down, c, d / across, e / down, f], size).or_fail()?;
        let mut runs: Vec<Covered> = Vec::new();
        CoverWalker::default().walk(&finer, polygons, |run| {
            let columns =
                run.columns.start.max(self.own.start * parts[0])..run.columns.end.min(self.own.end * parts[0]);
            let pieces = (columns.start / MAX_SIDE..)
                .map(|at| columns.start.max(at * MAX_SIDE)..columns.end.min((at + 1) * MAX_SIDE));
            runs.extend(pieces.take_while(|piece| !piece.is_empty()).map(|columns| Covered { columns, ..run.clone() }));
        });
        let square_of = |run: &Covered| (run.row / MAX_SIDE, run.columns.start / MAX_SIDE);
        runs.sort_by_key(square_of);
        let window = Window { world: self.world(), ..Window::default() };
        let mut work = Work { turned: self, finer, parts, reader, receive, weights: Vec::new(), window };
        runs.chunk_by(|a, b| square_of(a) == square_of(b)).try_for_each(|runs| work.square(runs))
    }

    /// For polygons within those few columns and rows of the weights.
    fn spread_pieces(
        &self,
        polygons: &Shape,
        [columns, rows]: [Range<i64>; 2],
        reader: &mut CellReader,
        receive: Receive,
    ) -> Result<()> {
        let (values, bounds) = (&self.values.lattice, self.weights.cell_bounds(&polygons.xy));
        let (mut weight, mut walker, mut covered) = (Vec::new(), CoverWalker::default(), Vec::new());
        for (column, row) in rows.flat_map(|row| columns.clone().map(move |column| (column, row))) {
            reader.read(row as usize, column as usize..column as usize + 1, &mut weight)?;
            if weight[0] == 0.0 || weight[0].is_nan() {
                continue;
            }
            let cell = Rect::from_sides([column, row, column + 1, row + 1].map(|at| at as f64));
            let mut piece = if cell.covers(&bounds) {
                polygons.flat()
            } else {
                let cell = Shape::quadrilateral(cell.corners().map(|corner| self.weights.to_world(corner)));
                overlay::clip_polygons(&Indexed::of(polygons), &[&Indexed::of(&cell)], Keep::Inside)?
            };
            piece.xy.iter_mut().for_each(|vertex| *vertex = self.weights.to_cells(*vertex));
            let amount = weight[0] * measure::area(&piece);
            if piece.is_empty() || !self.carry(self.weights, &mut piece.xy) || measure::area(&piece) == 0.0 {
                continue;
            }
            let density = amount / measure::area(&piece);
            piece.xy.iter_mut().for_each(|vertex| *vertex = values.to_world(*vertex));
            walker.walk(values, &piece, |run| covered.push(run));
            for run in covered.drain(..) {
                receive(
                    run.row as usize,
                    run.columns.start as usize,
                    &vec![density * run.fraction; run.columns.count()],
                )?;
            }
        }
        Ok(())
    }
}

struct Work<'a, 'r> {
    turned: &'a Turned<'a>,
    finer: AffineGrid,
    /// Into how many a cell of the weights is divided along each axis.
    parts: [i64; 2],
    reader: &'a mut CellReader<'r>,
    receive: Receive<'a>,
    weights: Vec<f64>,
    window: Window,
}

impl Work<'_, '_> {
    /// Halves the box around some runs until its corners place all of it.
    fn square(&mut self, runs: &[Covered]) -> Result<()> {
        let corners = |run: &Covered| {
            Rect::from_sides([run.columns.start, run.row, run.columns.end, run.row + 1].map(|at| at as f64))
        };
        let around = runs.iter().fold(Rect::EMPTY, |all, run| all.union(&corners(run)));
        let (Rect { min, max }, is_one_cell) = (around, around.longest_side() <= 1.0);
        let mut places = [min, [max[0], min[1]], [min[0], max[1]], max, around.centre()];
        let is_placed = !runs.is_empty() && self.turned.carry(&self.finer, &mut places);
        let [top, bottom] = [0, 2].map(|left| segment::along(places[left], places[left + 1], 0.5));
        if is_placed && segment::distance(segment::along(top, bottom, 0.5), places[4]) <= MAX_ERROR {
            return self.add(runs, &around, [places[0], places[1], places[2], places[3]]);
        }
        if runs.is_empty() || is_one_cell {
            // On the edge of a projection's domain, only what is covered of a cell has a place.
            return runs.chunks(1).try_for_each(|run| {
                let mut middle = [segment::moved(min, run[0].centre, 1.0)];
                if self.turned.carry(&self.finer, &mut middle) {
                    self.add(run, &around, [middle[0]; 4])
                } else {
                    Ok(())
                }
            });
        }
        let axis = usize::from(around.height() > around.width());
        let middle = around.centre()[axis] as i64;
        for half in [0..middle, middle..i64::MAX] {
            let within = |run: &Covered| match axis {
                0 => Some(Covered {
                    columns: run.columns.start.max(half.start)..run.columns.end.min(half.end),
                    ..run.clone()
                }),
                _ => half.contains(&run.row).then(|| run.clone()),
            };
            self.square(&runs.iter().filter_map(within).filter(|run| !run.columns.is_empty()).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// `corners` are where those of the box `around` the runs lie on the grid of the values.
    fn add(&mut self, runs: &[Covered], around: &Rect, corners: [Xy; 4]) -> Result<()> {
        let Self { turned, parts, reader, weights, window, .. } = self;
        let per_cell = |end: usize, cells: f64| segment::step(corners[0], corners[end]).map(|length| length / cells);
        let [across, down] = [per_cell(1, around.width()), per_cell(2, around.height())];
        let half = [0, 1].map(|axis| (across[axis].hypot(down[axis]) / 2.0).max(1e-9));
        let reach = Rect::around(&corners).grown(half[0].max(half[1]) + 1.0);
        if !reach.meets(&turned.values.lattice.bounds()) {
            return Ok(());
        }
        window.reset(&reach);
        for run in runs {
            let read = (run.columns.start / parts[0]) as usize..((run.columns.end - 1) / parts[0] + 1) as usize;
            reader.read((run.row / parts[1]) as usize, read.clone(), weights)?;
            let height = (run.row as f64 + run.centre[1] - around.min[1]) / around.height();
            let [left, right] = [0, 1].map(|side| segment::along(corners[side], corners[side + 2], height));
            let (share, step) =
                (run.fraction / (parts[0] * parts[1]) as f64, segment::step(left, right).map(|it| it / around.width()));
            // What is covered of a cell on the outline counts as a point, which is within the feature.
            let half = if run.fraction < 1.0 - 1e-9 { [1e-9; 2] } else { half };
            for (cell, &weight) in
                (read.start as i64..).zip(&*weights).filter(|(_, weight)| **weight != 0.0 && !weight.is_nan())
            {
                for column in (cell * parts[0]).max(run.columns.start)..((cell + 1) * parts[0]).min(run.columns.end) {
                    window.add(
                        segment::moved(left, step, column as f64 + run.centre[0] - around.min[0]),
                        half,
                        weight * share,
                    );
                }
            }
        }
        self.window.pass_on(self.turned.values.lattice.size, self.receive)
    }
}

impl Window {
    fn reset(&mut self, reach: &Rect) {
        self.origin = reach.min.map(|at| floor(at) as i64);
        let [width, height] = [0, 1].map(|axis| (floor(reach.max[axis]) as i64 + 1 - self.origin[axis]) as usize);
        self.width = width;
        self.sums.clear();
        self.sums.resize(width * height, 0.0);
    }

    /// Shares a weight among the cells under a box.
    #[inline]
    fn add(&mut self, centre: Xy, half: Xy, weight: f64) {
        let (centre, half) = self.world.map_or((centre, half), |world| {
            let centre = world.grown(-1e-6).clamp(centre);
            (
                centre,
                [0, 1].map(|axis| half[axis].min(centre[axis] - world.min[axis]).min(world.max[axis] - centre[axis])),
            )
        });
        let [(left, right), (top, bottom)] = [0, 1]
            .map(|axis| (centre[axis] - self.origin[axis] as f64, half[axis]))
            .map(|(at, half)| (at - half, at + half));
        let density = weight / ((right - left) * (bottom - top));
        for row in top as usize..bottom as usize + 1 {
            let in_row = density * (bottom.min(row as f64 + 1.0) - top.max(row as f64));
            for column in left as usize..right as usize + 1 {
                self.sums[row * self.width + column] +=
                    in_row * (right.min(column as f64 + 1.0) - left.max(column as f64));
            }
        }
    }

    /// Those of its cells that are on a grid of that `size`, and have any weight.
    fn pass_on(&self, size: [i64; 2], receive: Receive) -> Result<()> {
        let [from, to] = [0, size[0]].map(|column| (column - self.origin[0]).clamp(0, self.width as i64) as usize);
        for (sums, row) in
            self.sums.chunks(self.width).zip(self.origin[1]..).filter(|(_, row)| (0..size[1]).contains(row))
        {
            let sums = &sums[from..to];
            if let (Some(first), Some(last)) =
                (sums.iter().position(|&sum| sum != 0.0), sums.iter().rposition(|&sum| sum != 0.0))
            {
                receive(row as usize, (self.origin[0] + (from + first) as i64) as usize, &sums[first..=last])?;
            }
        }
        Ok(())
    }
}
