//! Two upright grids in one CRS. The lines of both make one finer grid, whose cells each lie in one cell of either; so this
//! is exact.

use std::ops::Range;

use super::Receive;
use crate::error::Result;
use crate::ops::grid::zonal::cells::CellReader;
use ogrcut_kernel::cells::cover::{Covered, FractionWalker};
use ogrcut_kernel::cells::grid::AffineGrid;
use ogrcut_kernel::{Kind, Shape, Xy, segment};

/// Lines that are within this share of a cell are one.
const SAME_LINE: f64 = 1e-9;

/// The finer grid along one axis, in the cells of the weights.
struct Axis {
    /// Ascending.
    lines: Vec<f64>,
    /// For each step between two lines: its cell of the weights, its cell of the values, and its length.
    steps: Vec<(usize, usize, f64)>,
}

impl Axis {
    /// `cells` are those that there are of each grid, and `reach` is what is wanted.
    fn new([weights, values]: [&AffineGrid; 2], axis: usize, cells: [Range<i64>; 2], reach: [f64; 2]) -> Self {
        let [own, other] =
            [weights, values].map(|lattice| [lattice.transform[4 * axis], lattice.transform[2 + 3 * axis]]);
        let (scale, offset) = (other[0] / own[0], (other[1] - own[1]) / own[0]);
        let (first, last) =
            segment::sorted(offset + scale * cells[1].start as f64, offset + scale * cells[1].end as f64);
        let (from, to) = (reach[0].max(first).max(cells[0].start as f64), reach[1].min(last).min(cells[0].end as f64));
        let (low, high) = segment::sorted((from - offset) / scale, (to - offset) / scale);
        let theirs = (low.ceil() as i64..=high as i64).map(|line| offset + scale * line as f64);
        let ours = (from.ceil() as i64..=to as i64).map(|line| line as f64);
        let mut lines: Vec<f64> =
            ours.chain(theirs).chain([from, to]).filter(|line| (from..=to).contains(line)).collect();
        lines.sort_by(f64::total_cmp);
        let least = SAME_LINE * scale.abs().min(1.0).min(to - from);
        lines.dedup_by(|next, line| *next - *line <= least);
        let step = |&[from, to]: &[f64; 2]| {
            let middle = (from + to) / 2.0;
            let [own, other] = [(middle, &cells[0]), ((middle - offset) / scale, &cells[1])];
            let cell = |(place, cells): (f64, &Range<i64>)| (place as i64).clamp(cells.start, cells.end - 1) as usize;
            (cell(own), cell(other), to - from)
        };
        Self { steps: lines.array_windows().map(step).collect(), lines }
    }

    /// A place, in steps. Beyond the lines it is on the first or the last.
    #[inline]
    fn in_steps(&self, place: f64) -> f64 {
        let step = self.lines.partition_point(|&line| line <= place).clamp(1, self.steps.len()) - 1;
        step as f64 + ((place - self.lines[step]) / self.steps[step].2).clamp(0.0, 1.0)
    }
}

/// Polygons in the steps of the finer grid, with a vertex wherever an edge crosses a line.
fn in_steps(polygons: &Shape, weights: &AffineGrid, axes: &[Axis; 2]) -> Shape {
    let (mut out, mut stops) = (Shape::default(), Vec::<(f64, Xy)>::new());
    let stepped = |place: Xy| [0, 1].map(|axis| axes[axis].in_steps(place[axis]));
    for part in polygons.parts() {
        for ring in polygons.paths_of(part) {
            let mut from = weights.to_cells(polygons.path(ring)[0]);
            for to in polygons.path(ring).iter().map(|&vertex| weights.to_cells(vertex)) {
                for (axis, Axis { lines, .. }) in axes.iter().enumerate() {
                    let (low, high) = segment::sorted(from[axis], to[axis]);
                    for number in
                        (lines.partition_point(|&line| line <= low)..lines.len()).take_while(|&at| lines[at] < high)
                    {
                        let along = (lines[number] - from[axis]) / (to[axis] - from[axis]);
                        let mut stop = [number as f64; 2];
                        stop[1 - axis] = axes[1 - axis].in_steps(segment::along(from, to, along)[1 - axis]);
                        stops.push((along, stop));
                    }
                }
                stops.sort_by(|a, b| a.0.total_cmp(&b.0));
                out.xy.extend(stops.drain(..).map(|stop| stop.1).chain([stepped(to)]));
                from = to;
            }
            out.end_path();
        }
        out.end_part(Kind::Polygon);
    }
    out
}

/// `lattices` and their `columns` that count are those of the weights and then of the values.
pub fn spread(
    lattices: [&AffineGrid; 2],
    columns: [Range<i64>; 2],
    polygons: &Shape,
    reader: &mut CellReader,
    receive: Receive,
) -> Result<()> {
    let reach = lattices[0].cell_bounds(&polygons.xy);
    let cells = [columns, lattices.map(|lattice| 0..lattice.size[1])];
    let axes = [0, 1].map(|axis| Axis::new(lattices, axis, cells[axis].clone(), [reach.min[axis], reach.max[axis]]));
    let Ok(finer) =
        AffineGrid::new([1.0, 0.0, 0.0, 0.0, 1.0, 0.0], axes.each_ref().map(|axis| axis.steps.len() as u64))
    else {
        return Ok(());
    };
    if axes.iter().any(|axis| axis.steps.is_empty()) {
        return Ok(());
    }
    let mut covered: Vec<Covered> = Vec::new();
    FractionWalker::default().walk_like(
        &finer,
        &in_steps(polygons, lattices[0], &axes),
        polygons,
        lattices[0],
        |run| covered.push(run),
    );
    let [across, down] = axes.map(|axis| axis.steps);
    let span = |runs: &[Covered], cell: fn(&(usize, usize, f64)) -> usize| {
        let ends =
            runs.iter().flat_map(|run| [run.columns.start, run.columns.end - 1]).map(|at| cell(&across[at as usize]));
        ends.clone().min().unwrap_or(0)..ends.max().map_or(0, |last| last + 1)
    };
    let (mut weights, mut sums) = (Vec::new(), Vec::new());
    for in_value_row in covered.chunk_by(|a, b| down[a.row as usize].1 == down[b.row as usize].1) {
        let columns = span(in_value_row, |step| step.1);
        sums.clear();
        sums.resize(columns.len(), 0.0);
        for runs in in_value_row.chunk_by(|a, b| a.row == b.row && a.columns.end == b.columns.start) {
            let ((row, _, height), read) = (down[runs[0].row as usize], span(runs, |step| step.0));
            reader.read(row, read.clone(), &mut weights)?;
            for run in runs {
                for &(from, to, width) in &across[run.columns.start as usize..run.columns.end as usize] {
                    let weight = weights[from - read.start] * (width * height * run.fraction);
                    sums[to - columns.start] += if weight.is_nan() { 0.0 } else { weight };
                }
            }
        }
        let mut first = columns.start;
        for alike in sums.chunk_by(|a, b| (*a == 0.0) == (*b == 0.0)) {
            if alike[0] != 0.0 {
                receive(down[in_value_row[0].row as usize].1, first, alike)?;
            }
            first += alike.len();
        }
    }
    Ok(())
}
