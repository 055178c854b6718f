//! Drawing a layer's features on a grid, window by window. Windows are the same for any threads and memory, and so is the raster.

mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ogrcut_kernel::cells::cover::FractionWalker;
use ogrcut_kernel::cells::grid::AffineGrid;
use ogrcut_kernel::cells::scanline::Scanner;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::{Form, Indexed, Kind, LongitudePeriod, Shape, topology};

use crate::error::{Result, Stream};
use crate::io::raster::geotiff::{TILE, Tile};
use crate::layer::{HeldShapes, IndexedLayer};
use crate::runtime::{Run, ordered};
pub use values::Values;

/// The tiles of one window, across and down.
const WINDOW_TILES: [usize; 2] = [4, 2];
/// A feature of more vertices is cut down to each window first.
const LARGE: usize = 2048;
/// A cell that is covered by less is only touched.
const TOUCHED: f64 = 1e-9;

/// Which cells a polygon takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Centre,
    AllTouched,
    /// Each gets the share of it that any polygon covers.
    Coverage,
}

pub struct Rasterizer {
    pub layer: Arc<IndexedLayer>,
    pub grid: AffineGrid,
    /// Set if the grid is in longitude and latitude.
    pub period: Option<LongitudePeriod>,
    pub rule: Rule,
    pub values: Values,
}

/// The cells of a window, row by row.
struct Canvas<const N: usize> {
    width: usize,
    cells: Vec<[u8; N]>,
}

impl<const N: usize> Canvas<N> {
    #[inline]
    fn fill(&mut self, row: usize, columns: Range<usize>, value: [u8; N]) {
        self.cells[row * self.width..][columns].fill(value);
    }
}

impl Rasterizer {
    /// The tiles that have anything in them.
    pub fn tiles(self: &Arc<Self>, run: &Run) -> Stream<Tile> {
        let (this, [width, height]) = (self.clone(), self.grid.size.map(|cells| cells as usize));
        let [across, down] = WINDOW_TILES.map(|tiles| tiles * TILE);
        let origins = (0..height)
            .step_by(down)
            .flat_map(move |row| (0..width).step_by(across).map(move |column| Ok([column, row])));
        let advance = run.stage("rasterize", Some((width.div_ceil(across) * height.div_ceil(down)) as u64));
        let size = self.values.data_type.primitive_width().unwrap_or(1);
        let draw = [Self::window::<1>, Self::window::<2>, Self::window::<4>, Self::window::<8>][size.ilog2() as usize];
        let windows = ordered::map(run, origins, move |origin: [usize; 2]| {
            draw(&this, origin, [across.min(width - origin[0]), down.min(height - origin[1])]).inspect(|_| advance(1))
        });
        Box::new(windows.flat_map(|tiles| match tiles {
            Ok(tiles) => tiles.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }))
    }

    fn window<const N: usize>(&self, origin: [usize; 2], size: [usize; 2]) -> Result<Vec<Tile>> {
        let (window, mut numbers) = (self.grid.window(origin, size), Vec::new());
        let mut bounds = window.surroundings(1.0).bounds();
        if let Some(period) = self.period.filter(|period| period.is_on_globe(&window.footprint().bounds())) {
            // A margin that passes a pole would make the window look like planar data, which does not wrap.
            bounds.min[1] = bounds.min[1].max(-period.0 / 4.0);
            bounds.max[1] = bounds.max[1].min(period.0 / 4.0);
        }
        self.layer.numbers_around(&bounds, &mut numbers);
        if numbers.is_empty() {
            return Ok(Vec::new());
        }
        let shifts =
            self.period.filter(|_| self.layer.wraps_to(&bounds)).map_or(vec![0.0], |period| period.shifts().into());
        let windows: Vec<AffineGrid> = shifts.into_iter().map(|shift| window.shifted(shift)).collect();
        let ([width, height], blank) = (size.map(|cells| cells.next_multiple_of(TILE)), self.values.blank::<N>());
        let mut canvas = Canvas { width, cells: vec![blank; width * height] };
        if self.rule == Rule::Coverage {
            self.draw_coverage(&windows, &numbers, &mut canvas)?;
        } else {
            self.draw_features(&windows, &numbers, &mut canvas)?;
        }
        let mut tiles = Vec::new();
        for (row, column) in
            (0..height).step_by(TILE).flat_map(|row| (0..width).step_by(TILE).map(move |column| (row, column)))
        {
            let lines = || (row..row + TILE).map(|row| &canvas.cells[row * width + column..][..TILE]);
            if lines().flatten().any(|cell| *cell != blank) {
                let cells = lines().map(|line| line.as_flattened()).collect::<Vec<_>>().concat();
                tiles.push(([(origin[0] + column) / TILE, (origin[1] + row) / TILE], cells));
            }
        }
        Ok(tiles)
    }

    /// A feature, or of a large one what lies about the window.
    fn near<'a>(&self, number: usize, shape: &'a Shape, window: &AffineGrid) -> Result<Cow<'a, Shape>> {
        if shape.xy.len() <= LARGE || shape.form == Form::Collection {
            return Ok(Cow::Borrowed(shape));
        }
        let (feature, frame) = (self.layer.get(number)?, Indexed::owning(window.surroundings(2.0)));
        let [subject, mask] = if shape.has(Kind::Polygon) { [&frame, &*feature] } else { [&*feature, &frame] };
        Ok(Cow::Owned(overlay::clip(subject, &[mask], Keep::Inside)?))
    }

    /// Later features are drawn over earlier ones.
    fn draw_features<const N: usize>(
        &self,
        windows: &[AffineGrid],
        numbers: &[usize],
        canvas: &mut Canvas<N>,
    ) -> Result<()> {
        let (mut buffer, mut scanner, mut walker) = (Shape::default(), Scanner::default(), FractionWalker::default());
        let pole = self.period.map(|period| period.0 / 4.0);
        let pole = pole.filter(|pole| {
            self.rule == Rule::Centre && windows[0].surroundings(0.0).xy.iter().any(|[_, y]| y.abs() > *pole)
        });
        for &number in numbers {
            let Some(value) = self.values.of_feature(number) else { continue };
            let whole = self.layer.shape(number, &mut buffer)?;
            for window in windows {
                let mut shape = self.near(number, whole, window)?;
                if let Some(pole) = pole.filter(|&pole| shape.xy.iter().any(|[_, y]| y.abs() == pole)) {
                    // A centre that is on a pole has no other side to belong to.
                    let beyond = pole + 1e3 * window.snap * window.transform[4].abs();
                    let on_pole = shape.to_mut().xy.iter_mut().filter(|[_, y]| y.abs() == pole);
                    on_pole.for_each(|[_, y]| *y = beyond.copysign(*y));
                }
                let mut fill = |row, columns| canvas.fill(row, columns, value);
                for part in shape.parts() {
                    match (shape.kind(part), shape.outline(part)) {
                        (Kind::Polygon, _) if self.rule == Rule::Centre => {
                            scanner.polygon(window, &shape, part, &mut fill)
                        }
                        (Kind::Polygon, _) => walker.walk(window, &shape.part(part), |covered| {
                            if covered.fraction > TOUCHED {
                                fill(
                                    covered.row as usize,
                                    covered.columns.start as usize..covered.columns.end as usize,
                                );
                            }
                        }),
                        (_, &[point]) => scanner.edge(window, point, point, &mut fill),
                        (_, line) => line
                            .array_windows()
                            .filter(|[a, b]| a != b)
                            .for_each(|&[a, b]| scanner.edge(window, a, b, &mut fill)),
                    }
                }
            }
        }
        Ok(())
    }

    fn draw_coverage<const N: usize>(
        &self,
        windows: &[AffineGrid],
        numbers: &[usize],
        canvas: &mut Canvas<N>,
    ) -> Result<()> {
        let (mut buffer, mut polygons) = (Shape::default(), Vec::new());
        for &number in numbers {
            let whole = self.layer.shape(number, &mut buffer)?;
            for window in windows.iter().filter(|window| window.meets(&whole.bounds())) {
                let mut near = self.near(number, whole, window)?.polygons();
                near.xy.iter_mut().for_each(|[x, _]| *x -= window.transform[2] - windows[0].transform[2]);
                polygons.extend((!near.is_empty()).then_some(near));
            }
        }
        let united = topology::union(&polygons.iter().collect::<Vec<_>>(), 0.0)?;
        FractionWalker::default().walk(&windows[0], &united, |covered| {
            if let Some(&share) = (covered.fraction.min(1.0) as f32).to_ne_bytes().first_chunk() {
                canvas.fill(covered.row as usize, covered.columns.start as usize..covered.columns.end as usize, share);
            }
        });
        Ok(())
    }
}
