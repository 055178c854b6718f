//! The two sides of a raster that goes round the world. In another CRS they may be one line, and the patches along it neighbours.

use ogrcut_kernel::cells::grid::AffineGrid;
use ogrcut_kernel::{LongitudePeriod, Shape};

/// Whether the first and the last column of a grid meet on the globe.
pub fn has_seam(grid: &AffineGrid, period: LongitudePeriod) -> bool {
    let [first, last] = [0.0, grid.size[0] as f64].map(|column| grid.to_world([column, 0.0]));
    let meet_when_shifted = |shift: f64| grid.to_cells([first[0] + shift, first[1]]) == grid.to_cells(last);
    period.shifts()[1..].iter().copied().any(meet_when_shifted)
}

/// A patch with a vertex at each row where it runs along the seam, so that it matches whatever is on the other side.
pub fn noded_along_seam(patch: &Shape, grid: &AffineGrid) -> Shape {
    patch.rebuilt(|ring, _, out| {
        out.xy.push(patch.path(ring)[0]);
        for &[from, to] in patch.path(ring).array_windows() {
            let [[column, first], [next_column, last]] = [from, to].map(|end| grid.to_cells(end).map(f64::round));
            if column == next_column && [0.0, grid.size[0] as f64].contains(&column) {
                let rows = (1..(last - first).abs() as u32).map(|step| first + f64::from(step).copysign(last - first));
                out.xy.extend(rows.map(|row| grid.to_world([column, row])));
            }
            out.xy.push(to);
        }
    })
}
