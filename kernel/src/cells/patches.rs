//! Tracing the patches of a raster, which are its equal cells that touch by a side, into polygons.
//!
//! Rows come in turn, as runs. A union-find joins runs into patches, and each straight stretch between the same two values is
//! a segment of the patch on each side. A patch is given out with the first row that it has no cell in, so only the open ones are
//! held. Neighbours get the same segments, so the polygons are a coverage, with vertices only at corners and junctions.

use std::ops::Range;

use super::grid::AffineGrid;
use crate::{Form, Kind, Shape};

/// Equal cells of one row, which start where the run before ends. NaN is missing.
#[derive(Clone, Copy, Debug)]
pub struct CellRun {
    pub end: u32,
    pub value: f64,
}

/// Whether two cells are equal, or both missing.
#[inline]
pub fn are_alike(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// Lengthens a row to `end` with cells of that value.
#[inline]
pub fn extend_row(row: &mut Vec<CellRun>, end: u32, value: f64) {
    match row.last_mut() {
        Some(last) if are_alike(last.value, value) => last.end = end,
        _ => row.push(CellRun { end, value }),
    }
}

/// The place of each run of one row with that of each run of the next that it touches, and the columns where they do.
#[inline]
pub(super) fn contacts<'a>(
    above: &'a [CellRun],
    below: &'a [CellRun],
) -> impl Iterator<Item = (usize, usize, Range<u32>)> + 'a {
    let (mut upper, mut lower, mut start) = (0, 0, 0);
    std::iter::from_fn(move || {
        let end = above.get(upper)?.end.min(below.get(lower)?.end);
        let contact = (upper, lower, std::mem::replace(&mut start, end)..end);
        upper += usize::from(above[upper].end == end);
        lower += usize::from(below[lower].end == end);
        Some(contact)
    })
}

/// A row and a column of the grid's corners.
type Corner = [u32; 2];

/// A patch whose outline is not yet joined into rings.
#[derive(Default)]
pub struct Patch {
    pub value: f64,
    /// The row and column of its first cell.
    pub first: Corner,
    /// Each has the patch on its left, in cell space.
    segments: Vec<[Corner; 2]>,
}

impl Patch {
    /// The number of its polygon's edges.
    pub fn edge_count(&self) -> usize {
        self.segments.len()
    }

    /// Its valid polygon, with a shell that runs counter-clockwise.
    pub fn polygon(self, grid: &AffineGrid) -> Shape {
        let sorted = SortedSegments::of(self.segments);
        let segments = &sorted.all;
        let (mut polygon, mut is_used) = (Shape::default(), vec![false; segments.len()]);
        polygon.xy.reserve(segments.len() + segments.len() / 4);
        polygon.form = Form::Single;
        let step = |[from, to]: [Corner; 2]| [0, 1].map(|axis| i64::from(to[axis]) - i64::from(from[axis]));
        let position = |[row, column]: Corner| grid.to_world([column.into(), row.into()]);
        // The least segment is along the first cell, and so starts the shell.
        for start in 0..segments.len() {
            let mut at = start;
            while !std::mem::replace(&mut is_used[at], true) {
                let segment = segments[at];
                polygon.xy.push(position(segment[0]));
                at = sorted.first_from(segment[1]);
                // Where the patch touches itself at a corner, a turn away from it keeps each ring simple.
                let ([down, across], [next_down, next_across]) = (step(segment), step(segments[at]));
                let has_choice = segments.get(at + 1).is_some_and(|other| other[0] == segment[1]);
                at += usize::from(has_choice && across * next_down - down * next_across > 0);
            }
            if !polygon.open_path().is_empty() {
                polygon.xy.push(position(segments[start][0]));
                polygon.end_path();
            }
        }
        polygon.end_part(Kind::Polygon);
        if !grid.keeps_winding() {
            polygon.reverse();
        }
        polygon
    }
}

/// Segments by their first corners, with an index of bands of rows. A ring stays among a few bands at a time, and so in the cache.
struct SortedSegments {
    all: Vec<[Corner; 2]>,
    first_row: u32,
    /// A band has two to this power rows.
    shift: u32,
    /// Where each band starts in `all`, and the last ends.
    starts: Vec<usize>,
}

impl SortedSegments {
    fn of(segments: Vec<[Corner; 2]>) -> Self {
        let rows = segments.iter().map(|[[row, _], _]| *row);
        let (first_row, last_row) = (rows.clone().min().unwrap_or(0), rows.max().unwrap_or(0));
        // There are no more bands than segments, so a tall, plain patch costs little.
        let shift = ((last_row - first_row) as usize / segments.len().max(1) + 1).next_power_of_two().ilog2();
        let band_of = |row: u32| ((row - first_row) >> shift) as usize;
        let mut starts = vec![0; band_of(last_row) + 2];
        segments.iter().for_each(|[[row, _], _]| starts[band_of(*row)] += 1);
        (1..starts.len()).for_each(|band| starts[band] += starts[band - 1]);
        let mut all = vec![[[0; 2]; 2]; segments.len()];
        for segment in segments.into_iter().rev() {
            let place = &mut starts[band_of(segment[0][0])];
            *place -= 1;
            all[*place] = segment;
        }
        starts.array_windows().for_each(|&[start, end]| all[start..end].sort_by_key(|segment| order(segment[0])));
        Self { all, first_row, shift, starts }
    }

    /// The place of the first that starts at a corner.
    #[inline]
    fn first_from(&self, corner: Corner) -> usize {
        let band = ((corner[0] - self.first_row) >> self.shift) as usize;
        let in_band = &self.all[self.starts[band]..self.starts[band + 1]];
        self.starts[band] + in_band.partition_point(|segment| order(segment[0]) < order(corner))
    }
}

#[inline]
fn order([row, column]: Corner) -> u64 {
    u64::from(row) << 32 | u64::from(column)
}

const NO_PATCH: u32 = u32::MAX;

/// What is known of a run: its patch, and the row since which the line at its start has parted the same two values.
#[derive(Clone, Copy)]
struct Traced {
    patch: u32,
    since: u32,
}

struct Slot {
    /// Itself, unless it has been merged into another.
    parent: u32,
    last_row: u32,
    patch: Patch,
}

/// Takes the rows of a raster, and gives its patches.
pub struct Tracer {
    width: u32,
    row: u32,
    /// The last row. It has one more missing cell than the raster, which closes its last run.
    runs: Vec<CellRun>,
    traced: Vec<Traced>,
    slots: Vec<Slot>,
    open: Vec<u32>,
    free: Vec<u32>,
}

impl Tracer {
    pub fn new(width: u32) -> Self {
        let (runs, traced) =
            (vec![CellRun { end: width + 1, value: f64::NAN }], vec![Traced { patch: NO_PATCH, since: 0 }]);
        Self { width, row: 0, runs, traced, slots: Vec::new(), open: Vec::new(), free: Vec::new() }
    }

    /// Takes the next row, and adds the patches that ended before it. After the last row, an empty one ends them all.
    pub fn push(&mut self, mut runs: Vec<CellRun>, ended: &mut Vec<Patch>) {
        extend_row(&mut runs, self.width + 1, f64::NAN);
        let (above, upper) = (std::mem::take(&mut self.runs), std::mem::take(&mut self.traced));
        let (row, mut lower) = (self.row, vec![Traced { patch: NO_PATCH, since: self.row }; runs.len()]);
        for (up, down, _) in contacts(&above, &runs).filter(|&(up, down, _)| above[up].value == runs[down].value) {
            lower[down].patch = self.merged(upper[up].patch, lower[down].patch);
        }
        let start_of = |runs: &[CellRun], at: usize| at.checked_sub(1).map_or(0, |before| runs[before].end);
        let before = |runs: &[CellRun], at: usize| at.checked_sub(1).map_or(f64::NAN, |before| runs[before].value);
        for (down, run) in runs.iter().enumerate().filter(|(_, run)| !run.value.is_nan()) {
            let patch = match lower[down].patch {
                NO_PATCH => {
                    self.opened(Patch { value: run.value, first: [row, start_of(&runs, down)], segments: Vec::new() })
                }
                known => self.root(known),
            };
            (lower[down].patch, self.slots[patch as usize].last_row) = (patch, row);
        }
        for (up, down, Range { start, end }) in contacts(&above, &runs) {
            let is_same = are_alike(above[up].value, runs[down].value);
            if !is_same {
                self.add([[row, start], [row, end]], lower[down].patch, upper[up].patch);
            }
            if start != start_of(&above, up) {
                continue;
            }
            if is_same && start == start_of(&runs, down) && are_alike(before(&above, up), before(&runs, down)) {
                lower[down].since = upper[up].since;
            } else {
                let left = up.checked_sub(1).map_or(NO_PATCH, |before| upper[before].patch);
                self.add([[upper[up].since, start], [row, start]], left, upper[up].patch);
            }
        }
        let Self { slots, open, free, .. } = self;
        open.retain(|&number| {
            let slot = &mut slots[number as usize];
            let stays = slot.parent == number && slot.last_row == row;
            ended.extend((slot.parent == number && !stays).then(|| std::mem::take(&mut slot.patch)));
            free.extend((!stays).then_some(number));
            stays
        });
        (self.runs, self.traced, self.row) = (runs, lower, row + 1);
    }

    fn opened(&mut self, patch: Patch) -> u32 {
        let number = self.free.pop().unwrap_or(self.slots.len() as u32);
        let slot = Slot { parent: number, last_row: self.row, patch };
        match self.slots.get_mut(number as usize) {
            Some(old) => *old = slot,
            None => self.slots.push(slot),
        }
        self.open.push(number);
        number
    }

    #[inline]
    fn root(&mut self, mut number: u32) -> u32 {
        while self.slots[number as usize].parent != number {
            let parent = self.slots[number as usize].parent;
            self.slots[number as usize].parent = self.slots[parent as usize].parent;
            number = parent;
        }
        number
    }

    /// The one patch that two are, of which the second may be none.
    #[inline]
    fn merged(&mut self, a: u32, b: u32) -> u32 {
        let a = self.root(a);
        let b = if b == NO_PATCH { a } else { self.root(b) };
        if a == b {
            return a;
        }
        let size = |number: u32| self.slots[number as usize].patch.segments.len();
        let (large, small) = if size(a) >= size(b) { (a, b) } else { (b, a) };
        let Patch { first, mut segments, .. } = std::mem::take(&mut self.slots[small as usize].patch);
        self.slots[small as usize].parent = large;
        let patch = &mut self.slots[large as usize].patch;
        patch.first = patch.first.min(first);
        patch.segments.append(&mut segments);
        large
    }

    /// Adds a segment to the patches on its two sides.
    #[inline]
    fn add(&mut self, [from, to]: [Corner; 2], left: u32, right: u32) {
        for (patch, segment) in [(left, [from, to]), (right, [to, from])] {
            if patch != NO_PATCH {
                let root = self.root(patch);
                self.slots[root as usize].patch.segments.push(segment);
            }
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::testing::wkt_of;

    /// Each digit is a cell, and anything else a missing one.
    pub fn runs_of(text: &str) -> Vec<CellRun> {
        let mut runs = Vec::new();
        text.chars()
            .zip(1..)
            .for_each(|(cell, end)| extend_row(&mut runs, end, cell.to_digit(10).map_or(f64::NAN, f64::from)));
        runs
    }

    fn traced(rows: &[&str]) -> Vec<String> {
        let (mut tracer, mut patches) = (Tracer::new(rows[0].len() as u32), Vec::new());
        rows.iter().chain(&[""]).for_each(|row| tracer.push(runs_of(row), &mut patches));
        patches.sort_by_key(|patch| patch.first);
        let grid = AffineGrid::new([1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [9, 9]).unwrap();
        patches.into_iter().map(|patch| wkt_of(&patch.polygon(&grid))).collect()
    }

    #[test]
    fn a_straight_side_has_a_vertex_only_where_its_neighbour_changes() {
        assert_eq!(
            traced(&["1111", "22.."]),
            ["POLYGON ((0 0,4 0,4 1,2 1,0 1,0 0))", "POLYGON ((0 1,2 1,2 2,0 2,0 1))"]
        );
    }

    #[test]
    fn a_patch_that_touches_itself_has_a_hole() {
        assert_eq!(traced(&["111", "1.1", "11."]), ["POLYGON ((0 0,3 0,3 2,2 2,2 3,0 3,0 0),(1 1,1 2,2 2,2 1,1 1))"]);
    }
}
